/** How much is staked on spot machines, and on any one pool of them. */
import * as z from 'zod';
import * as value from './values.ts';

const onDemandShare = value.share.refine(
  ({ amount, percent }) => !percent || amount <= 100,
  'must be no more than 100%',
);

const rateSchema = z.strictObject({
  types: value.someNames.optional().describe('Applies to these instance types.'),
  families: value.someNames.optional().describe('Applies to these families.'),
  zones: value.someNames.optional().describe('Applies to these zones.'),
  percent: value.percent.describe('The percentage of such spot machines that are interrupted in a month.'),
});

const FIELDS = {
  diversify: z
    .boolean()
    .default(true)
    .describe(
      "Plan no more than half of a workload's replicas, or a third of a profile's spot vCPUs, in one spot pool (type and zone).",
    ),
  alternatives: z
    .boolean()
    .default(true)
    .describe(
      'On EC2, offer each spot launch up to four more types that hold its pods, and let EC2 choose among them.',
    ),
  onDemand: onDemandShare
    .prefault(0)
    .describe(
      "How many of each workload's replicas are kept off spot nodes: a count, or a percentage, which is rounded up.",
    ),
  priceInterruptions: z
    .boolean()
    .default(true)
    .describe('When choosing what to buy, count a spot pool as dearer by its interruption rate.'),
  interruptionRates: z
    .array(rateSchema)
    .default([])
    .describe("Your own interruption rates, in place of the catalog's. The first entry that applies counts."),
  returnNodes: value.share
    .prefault('25%')
    .describe(
      "The most on-demand nodes whose pods consolidation moves to spot in one step: a count, or a percentage of the profile's nodes, which is rounded up.",
    ),
  returnEvery: value.time('5m', 'The least time between two such steps. With `0s`, the return to spot is not paced.'),
};

export const spotSchema = z.strictObject(FIELDS);

export type SpotSettings = z.output<typeof spotSchema>;

type Overrides = { [Key in keyof SpotSettings]: z.ZodOptional<z.ZodType<SpotSettings[Key]>> };

/** Its keys have no descriptions, since the reference page has them under `spot`. */
export const profileSpotSchema = z
  .strictObject(
    Object.fromEntries<z.ZodType>(
      Object.entries(FIELDS).map(([key, field]) => [key, field.unwrap().optional()]),
    ) as Overrides,
  )
  .prefault({})
  .meta({ description: 'Any key of `spot`, for this profile.', repeats: true });

const DEFAULTS = spotSchema.parse({});

/** A profile of a parsed configuration has inherited the cluster's settings already. */
export const spotSettingsOf = ({ spot }: { spot?: Partial<SpotSettings> }): SpotSettings => ({ ...DEFAULTS, ...spot });

/** What a pod's `neap.sh/on-demand` asks for. `fault` completes "… is ignored: it …". */
export type OnDemandRequest = { share: SpotSettings['onDemand'] } | { fault: string };

export function onDemandRequestOf(written: string | undefined): OnDemandRequest | undefined {
  if (written === undefined) return undefined;
  const share = onDemandShare.safeParse(written).data;
  if (share) return { share };
  const shown = JSON.stringify(String(written).slice(0, 40));
  return { fault: `must be a number of replicas or a percentage up to 100%, such as "2" or "30%", not ${shown}` };
}
