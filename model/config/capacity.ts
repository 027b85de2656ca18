/** Capacity that a profile keeps although no pod asks for it. */
import * as z from 'zod';
import * as value from './values.ts';
import { timetableFields } from './schedule.ts';

const MAX_NODES = 5000;
const MAX_SPARE_PODS = 10_000;

const nodes = value.count.pipe(z.number().max(MAX_NODES)).optional();

const headroomSchema = z
  .strictObject({
    pods: value.count
      .pipe(z.number().max(MAX_SPARE_PODS))
      .optional()
      .describe('Keep free capacity for this many more pods.'),
    requests: value.resources.optional().describe('What each of those pods requests.'),
    percent: value.percent
      .optional()
      .describe(
        "Instead of `pods` and `requests`: keep free capacity for this percentage of what the profile's pods request.",
      ),
    nodeSelector: value.labels.default({}).describe('The labels of the nodes on which to keep that capacity.'),
    during: z.strictObject(timetableFields).optional().describe('When to keep it. Default: always.'),
  })
  .refine(
    ({ pods, requests, percent }) =>
      percent === undefined
        ? pods !== undefined && Object.keys(requests ?? {}).length > 0
        : pods === undefined && requests === undefined,
    'must give either pods and requests, or percent',
  );

export type Headroom = z.output<typeof headroomSchema>;

export const capacityFields = {
  replicas: nodes.describe('Keep exactly this many nodes, spread over the zones, whatever the pods ask for.'),
  minNodes: nodes.describe('Keep at least this many nodes.'),
  headroom: z
    .array(headroomSchema)
    .default([])
    .describe("Free capacity to keep on the profile's nodes. The entries add up."),
};

export function checkCapacity(
  { replicas, minNodes, headroom }: z.output<z.ZodObject<typeof capacityFields>>,
  context: z.RefinementCtx,
): void {
  if (replicas === undefined || (minNodes === undefined && headroom.length === 0)) return;
  const message = 'must be left out beside minNodes or headroom, which are for a profile that grows and shrinks';
  context.addIssue({ code: 'custom', path: ['replicas'], message });
}
