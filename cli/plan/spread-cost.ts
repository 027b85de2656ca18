/** What the default spread adds to a plan's price, found by planning once more without it. */
import { type PriceMicros, toDollars } from '../../model/catalog/money.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { isReplica, replicatedWorkloads } from '../../model/kubernetes/pods/replicas.ts';
import type { Snapshot } from '../../model/snapshot.ts';

/** Planning takes seconds beyond either, and the figure is not worth doubling that. */
const MAX_PODS = 20_000;
const MAX_KINDS = 1000;

/** Dollars per hour. */
export interface SpreadCost {
  /** Never negative: the search is not exact, and sometimes finds a cheaper plan with the spread than without. */
  hourlyCost: number;
  /** The share that this adds to the price without the spread, in percent. */
  percent: number;
}

const OFF = { zones: false, nodes: false };

export const withoutSpread = (snapshot: Snapshot): Snapshot => ({
  ...snapshot,
  spread: OFF,
  catalogs: snapshot.catalogs.map((catalog) => ({ ...catalog, profile: { ...catalog.profile, spread: OFF } })),
});

function spreadsAny({ spread, catalogs, bound, pending }: Snapshot, planned: readonly PodRecord[]): boolean {
  const isOn = [spread ?? { nodes: true }, ...catalogs.map(({ profile }) => profile.spread)]
    .flatMap((settings) => Object.values(settings))
    .includes(true);
  if (!isOn || !planned.some(isReplica)) return false;
  const replicated = replicatedWorkloads([...bound, ...pending]);
  return planned.some(({ workload }) => replicated.has(workload?.id ?? ''));
}

/**
 * `planned` are the pods that the plan may place or move, `priceMicros` is its price, and `priceOf` makes the same plan
 * for another snapshot. Undefined if the input is too large to be planned twice.
 */
export function spreadCostOf(
  snapshot: Snapshot,
  planned: readonly PodRecord[],
  priceMicros: PriceMicros,
  priceOf: (snapshot: Snapshot) => PriceMicros,
): SpreadCost | undefined {
  if (planned.length > MAX_PODS || new Set(planned.map(({ shape }) => shape.specKey)).size > MAX_KINDS)
    return undefined;
  const without = spreadsAny(snapshot, planned) ? priceOf(withoutSpread(snapshot)) : priceMicros;
  const extra = Math.max(0, priceMicros - without);
  return { hourlyCost: toDollars(extra), percent: without > 0 ? Number(((100 * extra) / without).toFixed(1)) : 0 };
}
