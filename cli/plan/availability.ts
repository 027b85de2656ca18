/** The worst losses of a finished plan and the cost of its spread, with the words that the table and the page use. */
import { formatCost, toMicros } from '../../model/catalog/money.ts';
import { sumOf, totalPrice } from '../../model/collections/sums.ts';
import { wouldMove } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import { planAll } from '../../planner/round.ts';
import type { Planned } from './assessment.ts';
import { type Loss, type Losses, lossesAfterRemoving, lossesWith } from './losses.ts';
import type { SavingsReport } from './savings.ts';
import { type SpreadCost, spreadCostOf } from './spread-cost.ts';

export interface Availability {
  worstLoss: Losses;
  /** Absent if the input is too large to be planned twice. */
  spreadCost?: SpreadCost;
}

/** In the cluster as the plan leaves it. */
export function lossesAfter({ snapshot, made, report, nowMs }: Planned): Losses {
  const drained = (report.consolidation?.moves ?? []).filter(({ evictions }) => evictions > 0);
  const removals = drained.map(({ remove }) => remove);
  return removals.length > 0 ? lossesAfterRemoving(snapshot, removals, nowMs) : lossesWith(snapshot, made);
}

/** With `--consolidate` the price is that of the whole cluster afterwards, and otherwise that of the new nodes. */
function spreadCostOfPlan({ snapshot, made, report, adopted, savingsFor, nowMs }: Planned): SpreadCost | undefined {
  const today = sumOf(adopted?.nodes ?? [], ({ usage }) => usage.priceMicros);
  const less = (savings?: SavingsReport) => today - toMicros(savings?.hourlySaving ?? 0);
  const priceOf = (other: Snapshot) => totalPrice(planAll(other, nowMs).nodes) + less(savingsFor(other));
  const planned = adopted ? [...snapshot.pending, ...snapshot.bound.filter(wouldMove)] : snapshot.pending;
  return spreadCostOf(snapshot, planned, totalPrice(made.nodes) + less(report.consolidation), priceOf);
}

export const availabilityOf = (planned: Planned): Availability => ({
  worstLoss: lossesAfter(planned),
  spreadCost: spreadCostOfPlan(planned),
});

const PLACES: Record<keyof Losses, string> = { node: 'node', zone: 'zone', spotPool: 'spot pool' };

/** Each loss with the word for what is lost. */
export const listLosses = (losses: Losses): { place: string; loss: Loss }[] =>
  Object.entries(PLACES).flatMap(([key, place]) => {
    const loss = losses[key as keyof Losses];
    return loss ? { place, loss } : [];
  });

export function describeWorkloadsHit({ workloads, workloadsDown }: Loss): string {
  if (workloads.length === 0) return 'no replicated workload has a pod there';
  const first = workloads.slice(0, Math.min(3, workloadsDown || Infinity));
  const shares = someOf(first.map(({ workload, lost, replicas }) => `${workload} (${lost} of ${replicas})`));
  if (workloadsDown === 0) return `every replicated workload keeps a pod; hit hardest: ${shares}`;
  const more = workloadsDown > first.length ? ` and ${workloadsDown - first.length} more` : '';
  return `${counted(workloadsDown, 'replicated workload')} would have no pod left: ${shares}${more}`;
}

/** As in "Spreading the replicas adds …". */
export const describeSpreadCost = ({ hourlyCost, percent }: SpreadCost): string =>
  hourlyCost > 0 ? `${formatCost(hourlyCost)} (${percent.toFixed(1)}%)` : 'nothing';

export const SPREAD_COST_UNKNOWN =
  'The input is too large to plan it a second time for the cost of spreading the replicas.';
