/** The exact simulation of removing a set of nodes. Nothing is proposed that has not passed here. */
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { Bill } from '../../model/commitments/bill.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { totalPrice } from '../../model/collections/sums.ts';
import { planSpare } from '../capacity/headroom.ts';
import { settledBillOf } from '../commitments/cluster-bill.ts';
import { replacing } from '../commitments/savings.ts';
import { withNodesTainted, reschedule, type Rescheduling } from '../reschedule.ts';
import { keepSpread, lossesOf, type SpreadChange } from '../spread/keep-spread.ts';
import { checkSpotRemoval } from '../spot/removal-check.ts';
import { returnsAfter, type ReturnsLeft } from '../spot/return-pace.ts';
import type { WorkBudget } from './work-budget.ts';
import { minSavingOf, candidateNames, nodePenaltyOf, type PricedCandidate } from './candidates.ts';
import { capBlocker, floorBlocker, removalLimitsAfter, type RemovalLimits } from './removal-limits.ts';
import { podMovingFromItsDisk, podsMovingToArm64, hasEnoughSlack } from './slack-check.ts';
import {
  arm64Blocker,
  diskBlocker,
  HOLDS_HEADROOM,
  unschedulableBlocker,
  LEFT_TO_EXPANDER,
  lighterProfile,
  savingBlocker,
  spreadBlocker,
  TOO_TIGHT,
} from './blockers.ts';
import type { ConsolidationInput } from './input.ts';

/**
 * A removal that has taken more than this is not planned again with other nodes tainted. A few more taints do little
 * for so many pods, and the time is better spent on a smaller set of nodes.
 */
const RETRY_STEPS = 600_000;

/** What the headroom lacks: the price of the nodes that it needs, and its pods that none can be bought for. */
interface Shortfall {
  priceMicros: PriceMicros;
  pods: number;
}

/** The cluster as the removals so far leave it. */
export interface SearchState {
  snapshot: Snapshot;
  removalLimits: RemovalLimits;
  returnsLeft: ReturnsLeft;
  headroom: readonly PodRecord[];
  shortfall: Shortfall;
  /** If there are commitments. The nodes of later removals are on it, even where `snapshot` has them tainted. */
  bill?: Bill;
  /** Only the first removal has any: a later one's taints would change the plans of those before it. */
  taintable?: ReadonlySet<string>;
}

export interface Simulation {
  kind: 'removal';
  candidates: readonly PricedCandidate[];
  alsoTainted: string[];
  plan: Plan;
  /** In effective cost. */
  savingMicros: PriceMicros;
  listSavingMicros: PriceMicros;
  allowanceMicros: PriceMicros;
  /** The saving minus `nodePenaltyOf` its nodes. Sets of nodes are compared by this. */
  gainMicros: PriceMicros;
  /** The on-demand candidates whose pods move to spot. */
  returning: readonly PricedCandidate[];
  next: SearchState;
}

interface Refusal {
  kind: 'refusal';
  blocker: Blocker;
  plan?: Plan;
  /** The candidates that caused the refusal. The others might be removable without them. */
  blocking?: readonly PricedCandidate[];
}

function shortfallOf(snapshot: Snapshot, headroom: readonly PodRecord[]): Shortfall {
  const { nodes, unschedulable } = planSpare(snapshot, headroom);
  return { priceMicros: totalPrice(nodes), pods: unschedulable.length };
}

export const initialSearchState = ({
  snapshot,
  headroom,
  evictionsLeft,
  spareNodes,
  returnsLeft = new Map(),
  taintable,
}: ConsolidationInput): SearchState => ({
  snapshot,
  removalLimits: { evictionsLeft, spareNodes },
  returnsLeft,
  headroom,
  taintable,
  shortfall: shortfallOf(snapshot, headroom),
  bill: settledBillOf(snapshot),
});

/**
 * A limit or a back-off makes a plan fall back on a profile of lower weight. That is acceptable for pending pods, but
 * not for these, which have a node.
 */
function lowerWeightRefusal(
  { catalogs }: Snapshot,
  candidates: readonly PricedCandidate[],
  made: Plan,
): Refusal | undefined {
  const weights = new Map(catalogs.map(({ profile }) => [profile.name, profile.weight]));
  const weightOf = (profile: string) => weights.get(profile) ?? -Infinity;
  const profileFor = new Map(made.nodes.flatMap(({ profile, pods }) => pods.map((pod) => [pod, profile] as const)));
  const demoted = candidates.flatMap((candidate) => {
    const to = candidate.podsToMove
      .map((pod) => profileFor.get(podId(pod)))
      .find((profile) => profile !== undefined && weightOf(profile) < weightOf(candidate.profile));
    return to === undefined ? [] : { candidate, blocker: lighterProfile(candidate.profile, to) };
  });
  return (
    demoted[0] && { kind: 'refusal', blocker: demoted[0].blocker, blocking: demoted.map(({ candidate }) => candidate) }
  );
}

function unschedulableRefusal(candidates: readonly PricedCandidate[], { unschedulable }: Plan): Refusal | undefined {
  if (!unschedulable[0]) return undefined;
  const unplacedIds = new Set(unschedulable.map(({ pod }) => pod));
  const blocking = candidates.filter(({ podsToMove }) => podsToMove.some((pod) => unplacedIds.has(podId(pod))));
  return { kind: 'refusal', blocker: unschedulableBlocker(unschedulable[0]), blocking };
}

function arm64Refusal(candidates: readonly PricedCandidate[], moved: readonly PodRecord[]): Refusal | undefined {
  if (!moved[0]) return undefined;
  const from = new Set(moved.map(({ nodeName }) => nodeName));
  const blocking = candidates.filter(({ name }) => from.has(name));
  return { kind: 'refusal', blocker: arm64Blocker(podId(moved[0])), blocking };
}

function diskRefusal(
  candidates: readonly PricedCandidate[],
  moved: { pod: PodRecord; instanceType: string } | undefined,
): Refusal | undefined {
  if (!moved) return undefined;
  const blocking = candidates.filter(({ name }) => name === moved.pod.nodeName);
  return { kind: 'refusal', blocker: diskBlocker(podId(moved.pod), moved.instanceType), blocking };
}

function spreadRefusal(candidates: readonly PricedCandidate[], losses: readonly SpreadChange[], plan: Plan): Refusal {
  const from = new Set(
    losses.flatMap(({ moves }) => moves.flatMap(({ pod, from, to }) => (from === to ? [] : pod.nodeName))),
  );
  const blocking = candidates.filter(({ name }) => from.has(name));
  return { kind: 'refusal', blocker: spreadBlocker(losses[0]!.group), plan, blocking };
}

/** A removal that cannot gain more than `toBeat` is refused before the expensive checks. */
export function simulateRemoval(
  state: SearchState,
  candidates: readonly PricedCandidate[],
  workBudget: WorkBudget,
  toBeat = -Infinity,
): Simulation | Refusal {
  const capped = capBlocker(state.removalLimits, candidates);
  if (capped) return { kind: 'refusal', blocker: capped };

  const names = candidateNames(candidates);
  const mayRetry = workBudget.allow(RETRY_STEPS);
  const plan = (snapshot: Snapshot) => {
    const rescheduling = reschedule(snapshot, names);
    workBudget.charge(rescheduling.pods, rescheduling.plan);
    return rescheduling;
  };
  const first = plan(state.snapshot);
  const plain = judge(state, candidates, first, { workBudget, toBeat });
  if (plain.kind === 'refusal') return plain;

  const onPrediction = ({ pods }: Rescheduling) => workBudget.charge(pods);
  const outcome = keepSpread(state.snapshot, { plan, first, taintable: state.taintable, onPrediction, mayRetry });
  const { rescheduling, alsoTainted, averted } = outcome;
  if (rescheduling.plan.nodes.length === 0 && !outcome.allAtOnce) {
    workBudget.charge(rescheduling.pods);
    if (!hasEnoughSlack(rescheduling.asked, rescheduling.pods))
      return { kind: 'refusal', blocker: TOO_TIGHT, plan: first.plan };
  }
  if (lossesOf(outcome).length > 0) return spreadRefusal(candidates, lossesOf(outcome), first.plan);
  if (alsoTainted.length === 0) return plain;
  const result = judge(state, candidates, rescheduling, { workBudget, toBeat });
  return result.kind === 'removal' ? { ...result, alsoTainted } : spreadRefusal(candidates, averted, first.plan);
}

/** Checks all that does not depend on where kube-scheduler binds the pods by their spread. */
function judge(
  state: SearchState,
  candidates: readonly PricedCandidate[],
  rescheduling: Rescheduling,
  { workBudget, toBeat }: { workBudget: WorkBudget; toBeat: number },
): Simulation | Refusal {
  const made = rescheduling.plan;
  const unplaceable = unschedulableRefusal(candidates, made) ?? lowerWeightRefusal(state.snapshot, candidates, made);
  if (unplaceable) return unplaceable;

  const refuse = (blocker: Blocker): Refusal => ({ kind: 'refusal', blocker, plan: made });
  if (state.snapshot.hasExpander && made.nodes.length > 0) return refuse(LEFT_TO_EXPANDER);
  const [minSaving, nodePenalty] = [minSavingOf(candidates), nodePenaltyOf(candidates)];
  const falls = (saving: PriceMicros) => saving < minSaving || saving - nodePenalty <= toBeat;
  const {
    savingMicros: difference,
    listSavingMicros,
    bill,
  } = replacing(state.bill, state.snapshot, candidates, made.nodes);
  if (falls(difference)) return refuse(savingBlocker(difference, listSavingMicros));
  const floored = floorBlocker(state.removalLimits, candidates, made.nodes);
  if (floored) return refuse(floored);

  const after = rescheduling.after();
  const shortfall = shortfallOf(after, state.headroom);
  if (state.headroom.length > 0) workBudget.charge(state.headroom);
  const refill = Math.max(0, shortfall.priceMicros - state.shortfall.priceMicros);
  const savingMicros = difference - refill;
  if (shortfall.pods > state.shortfall.pods || falls(savingMicros)) return refuse(HOLDS_HEADROOM);

  if (rescheduling.needsTightPacking) return refuse(TOO_TIGHT);
  const tainted = { ...rescheduling.asked, pending: [] };
  const bought = after.nodes.slice(tainted.nodes.length);
  const misplaced =
    arm64Refusal(candidates, podsMovingToArm64(tainted, bought, rescheduling.pods)) ??
    diskRefusal(candidates, podMovingFromItsDisk(tainted, bought, rescheduling.pods));
  if (misplaced) return misplaced;
  const { returnsLeft } = state;
  const spot = checkSpotRemoval({ tainted, after, candidates, pods: rescheduling.pods, plan: made, returnsLeft });
  if (spot.objection) return { kind: 'refusal', ...spot.objection };

  return {
    kind: 'removal',
    candidates,
    alsoTainted: [],
    plan: made,
    savingMicros,
    listSavingMicros: listSavingMicros - refill,
    allowanceMicros: totalPrice(made.nodes) + savingMicros - minSaving,
    gainMicros: savingMicros - nodePenalty,
    returning: spot.returning,
    next: {
      ...state,
      snapshot: after,
      taintable: undefined,
      returnsLeft: returnsAfter(returnsLeft, spot.returning),
      removalLimits: removalLimitsAfter(state.removalLimits, candidates, made.nodes),
      shortfall,
      bill,
    },
  };
}

/**
 * Simulates the removals as they would run: in order, with the nodes of all of them tainted. Undefined if one fails.
 */
export function simulateInOrder(
  first: SearchState,
  sets: readonly (readonly PricedCandidate[])[],
  workBudget: WorkBudget,
): Simulation[] | undefined {
  const snapshot = withNodesTainted(first.snapshot, new Set(sets.flatMap(candidateNames)));
  let state: SearchState = { ...first, snapshot, taintable: undefined };
  const removals: Simulation[] = [];
  for (const candidates of sets) {
    const removal = simulateRemoval(state, candidates, workBudget);
    if (removal.kind === 'refusal') return undefined;
    removals.push(removal);
    state = removal.next;
  }
  return removals;
}
