/** What Neap does about nodes whose measured CPU or memory use is too high. */
import * as z from 'zod';
import * as value from './values.ts';

const level = value.percent.pipe(z.number().min(10, 'must be a percentage from 10 to 100'));

export const hotNodesSchema = z.strictObject({
  enabled: z
    .boolean()
    .default(false)
    .describe(
      'Taint overloaded nodes and evict pods from them, by measured CPU and memory use. Needs the `metrics.k8s.io` API.',
    ),
  cpuTaintPercent: level
    .prefault(80)
    .describe('Taint a node with `neap.sh/hot` when it uses this percentage of its allocatable CPU.'),
  cpuEvictPercent: level
    .prefault(95)
    .describe(
      'Evict a pod when a node uses this percentage of its allocatable CPU. Never less than `cpuTaintPercent`.',
    ),
  memoryTaintPercent: level
    .prefault(85)
    .describe('Taint a node with `neap.sh/hot` when it uses this percentage of its allocatable memory.'),
  memoryEvictPercent: level
    .prefault(95)
    .describe(
      'Evict a pod when a node uses this percentage of its allocatable memory. Never less than `memoryTaintPercent`.',
    ),
  evict: z.boolean().default(true).describe('With `false`, hot nodes are tainted but no pod is evicted.'),
  hotFor: value.time(
    '1m',
    'How long use must stay at or above a threshold before the node is tainted, and before each eviction.',
  ),
  coolMarginPercent: value.percent
    .prefault(10)
    .describe(
      'A node counts as cool this many percentage points below both taint thresholds, or at half of them if that is higher.',
    ),
  coolFor: value.time('3m', 'How long a node must stay cool before its taint is removed.'),
  minExcessPercent: value.percent
    .prefault(5)
    .describe("Evict only a pod that exceeds its request by at least this share of the node's allocatable."),
  evictionGap: value.time('15m', 'The minimum time between two evictions from one workload, across all nodes.'),
  evictionsPerWorkload: value.count
    .prefault(3)
    .describe(
      "After this many evictions, a workload's pods are not evicted again until it has overloaded no node for a day.",
    ),
  interval: value.time('15s', 'How often the metrics are read.', 200),
  metricsTimeout: value.time('3m', 'Remove the taint from a node whose newest metrics are older than this.', 1000),
});

export type HotNodeSettings = z.output<typeof hotNodesSchema>;

/** Its keys have no descriptions, since the reference page has them under `hotNodes`. */
export const profileHotNodesSchema = z
  .strictObject({
    enabled: z.boolean(),
    cpuTaintPercent: level,
    cpuEvictPercent: level,
    memoryTaintPercent: level,
    memoryEvictPercent: level,
    evict: z.boolean(),
  })
  .partial()
  .prefault({})
  .meta({ description: '`enabled`, `evict` and the four thresholds of `hotNodes`, for this profile.', repeats: true });
