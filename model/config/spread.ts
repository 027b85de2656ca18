/** Whether replicated workloads are spread without asking for it. */
import * as z from 'zod';

export const spreadSchema = z.strictObject({
  zones: z
    .boolean()
    .default(true)
    .describe("Plan no more than half of a workload's replicas, rounded up, in one zone, and a StatefulSet's evenly."),
  nodes: z
    .boolean()
    .default(true)
    .describe("Plan no more than half of a workload's replicas, rounded up, on one node."),
});

export type SpreadSettings = z.output<typeof spreadSchema>;

/** Its keys have no descriptions, since the reference page has them under `spread`. */
export const profileSpreadSchema = z
  .strictObject({ zones: z.boolean(), nodes: z.boolean() })
  .partial()
  .prefault({})
  .meta({ description: "Any key of `spread`, for the pods on this profile's nodes.", repeats: true });
