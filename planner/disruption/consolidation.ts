/** Decides which busy nodes consolidation may consider, and fits its proposals into the budgets. */
import { hasEstimatedPrices } from '../../model/catalog/estimated-prices.ts';
import { shareOf } from '../../model/config/values.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { hasHotTaint } from '../../model/disruption/hot-nodes.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { podId } from '../../model/kubernetes/pods/pod.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { formatTime } from '../../model/text/wording.ts';
import { spareNodes } from '../capacity/floor.ts';
import { consolidate } from '../consolidation/consolidate.ts';
import { OTHERS_FIRST } from '../consolidation/blockers.ts';
import { avoidingReclaimedPools } from '../spot/interruption-prices.ts';
import { returnsAllowed } from '../spot/return-pace.ts';
import { type DisruptionPlanBuilder, disruptionNodeOf } from './plan-builder.ts';
import { type Candidate, leavingNodes, utilizationOf } from './candidate.ts';
import { Evictions } from './evictions.ts';
import { podsByWorkload } from './history.ts';
import { needsFreeCapacity } from '../forecast/free-capacity.ts';
import { SearchBackoff } from '../consolidation/search-backoff.ts';
import { steadyFromMs } from '../consolidation/steadiness.ts';

/** A node that awaits its Jobs has had its wait, and the end of a Job does not start another. */
const waitEndsMs = ({ policy, load, node }: Candidate) =>
  (policy.consolidation === 'Balanced' ? load.steadySinceMs : (load.lowSinceMs ?? Infinity)) +
  (node.jobWait?.reason === 'consolidation' ? 0 : policy.consolidateAfter);

function policyBlocker(candidate: Candidate, builder: DisruptionPlanBuilder): Blocker | undefined {
  const { consolidation, consolidateAfter, utilizationPercent } = candidate.policy;
  const byPolicy = (detail: string): Blocker => ({
    kind: 'policy',
    detail,
    remedy: 'Set disruption.consolidation to Balanced.',
  });
  if (consolidation === 'WhenEmpty') return byPolicy('it has pods, and its policy is WhenEmpty');
  const endMs = waitEndsMs(candidate);
  if (endMs === Infinity) return byPolicy(`its pods request at least ${utilizationPercent}% of it`);
  if (builder.reached(endMs)) return undefined;
  const state = consolidation === 'Balanced' ? 'steady' : `below ${utilizationPercent}%`;
  return {
    kind: 'waiting',
    detail: `its load has not been ${state} for ${formatDuration(consolidateAfter)} yet`,
    remedy: 'Wait, or lower disruption.consolidateAfter.',
  };
}

export function cooldownBlocker(
  { pods, policy }: Pick<Candidate, 'pods' | 'policy'>,
  evictions: Evictions,
  builder: DisruptionPlanBuilder,
): Blocker | undefined {
  const untilMs = Math.max(...pods.map((pod) => evictions.cooldownEndsMs(pod, policy.cooldown)));
  const pod = pods.find((each) => evictions.cooldownEndsMs(each, policy.cooldown) === untilMs);
  if (!pod || builder.reached(untilMs)) return undefined;
  return {
    kind: 'cooldown',
    pod: podId(pod),
    detail: `pod ${podId(pod)} came after a drain, and is in its cooldown until ${formatTime(untilMs)}`,
    remedy: 'Wait, or lower disruption.cooldown.',
  };
}

/** Pods on nodes that are leaving count as evicted already. Where profiles differ, the lowest cap holds. */
export function evictionsLeft(
  { input, disruptions, peaks }: DisruptionPlanBuilder,
  eligible: readonly Candidate[],
  evictions: Evictions,
) {
  const leaving = leavingNodes(input, disruptions);
  const podsOf = podsByWorkload(input.snapshot.bound);
  const left = new Map<string, number>();
  for (const [cap, alike] of Map.groupBy(eligible, ({ policy }) => policy.evictionsPerDay)) {
    for (const id of new Set(alike.flatMap(({ pods }) => pods.flatMap(({ workload }) => workload?.id ?? [])))) {
      const pods = podsOf.get(id) ?? [];
      const used =
        evictions.countOf(id, input.nowMs) + pods.filter(({ nodeName = '' }) => leaving.has(nodeName)).length;
      left.set(id, Math.max(0, Math.min(left.get(id) ?? Infinity, shareOf(cap, peaks.get(id)?.pods ?? 0) - used)));
    }
  }
  return left;
}

const UNUSABLE: Blocker = {
  kind: 'waiting',
  detail: 'it is not Ready',
  remedy: 'Wait for it to recover or be repaired.',
};

const HOT: Blocker = {
  kind: 'waiting',
  detail: 'it is hot, so its pods need more than they request',
  remedy: 'Wait for it to cool, or raise their requests.',
};

const OTHERS_SETTLE: Blocker = {
  kind: 'budget',
  detail: 'the load of other nodes is still changing, and they are considered together',
  remedy: 'Wait, or lower disruption.consolidateAfter.',
};

const unusedPrice = (group: readonly Candidate[]) =>
  sumOf(group, ({ usage, load }) => usage.priceMicros * Math.max(0, 1 - load.level));

/** Evicted pods use up their PodDisruptionBudget until their successors are bound and Ready. */
const endsWithSuccessors = ({ kind, passing }: Blocker) =>
  kind === 'waiting' || (kind === 'pod-disruption-budget' && passing === true);

/**
 * When load falls, nodes pass `consolidateAfter` at different times. Consolidating the first few would spread their
 * pods over the others, which the cooldown would then keep. And while a consolidation or a rebalance is under way, it
 * is not known where its pods will land. So this waits for both, up to a limit.
 */
function awaitsOthers(
  builder: DisruptionPlanBuilder,
  eligible: readonly Candidate[],
  candidates: readonly Candidate[],
): boolean {
  const { nowMs, history, config, nodes } = builder.input;
  const stillWaiting = candidates.filter((each) => {
    const blockers = builder.stays.get(each.name)?.blockers ?? [];
    if (waitEndsMs(each) > nowMs && blockers.every(({ kind }) => kind === 'waiting')) return true;
    return builder.forecast.isEvicting && blockers.length > 0 && blockers.every(endsWithSuccessors);
  });
  // Where pods keep coming and going, some node is always waiting.
  const isWorthIt = !builder.forecast.isChurning && unusedPrice(stillWaiting) > unusedPrice(eligible) / 10;
  const awaited = isWorthIt ? stillWaiting : [];
  const { sinceMs = nowMs, undisruptedSinceMs = nowMs } = history?.deferral ?? {};
  const drainedByMs = sinceMs + config.drain.timeout;
  // A resting node is no candidate and cannot be tainted, so it would attract the evicted pods.
  const isDisrupted =
    builder.isMovingPods() || nodes.some(({ resting, node }) => resting && node.ready && node.phase !== 'terminating');
  // Time spent waiting for a disruption does not count for the nodes whose load it has changed.
  const fromMs = Math.min(isDisrupted ? nowMs : undisruptedSinceMs, drainedByMs);
  const untilMs = Math.max(
    ...awaited.map(({ policy }) => fromMs + 1.5 * policy.consolidateAfter),
    isDisrupted ? drainedByMs : sinceMs,
  );
  if (builder.reached(untilMs)) return false;
  builder.deferral = isDisrupted ? { sinceMs } : { sinceMs, undisruptedSinceMs };
  return true;
}

export function planConsolidation(builder: DisruptionPlanBuilder, candidates: readonly Candidate[]): void {
  const { input, budgets } = builder;
  const evictions = new Evictions(input.evictions);
  // A few rebalanced pods would otherwise hold back the consolidation of every node that they landed on.
  const ofDrains = new Evictions(input.evictions.filter(({ rebalance }) => !rebalance));
  const eligible = candidates.filter((candidate) => {
    const blockers = [
      ...builder.blockers(candidate, 'consolidation'),
      // Otherwise a saving would move the pods to new nodes that the rollout does not trust yet.
      candidate.drift && candidate.policy.drift ? builder.rollouts.blocker(candidate) : undefined,
      policyBlocker(candidate, builder),
      cooldownBlocker(candidate, ofDrains, builder),
      candidate.node.ready ? undefined : UNUSABLE,
      hasHotTaint(candidate.node) ? HOT : undefined,
    ].filter((blocker) => blocker !== undefined);
    return !builder.keep(candidate, blockers);
  });
  if (eligible.length === 0) return;
  if (awaitsOthers(builder, eligible, candidates))
    return eligible.forEach((each) => builder.keep(each, [OTHERS_SETTLE]));

  const reached = (timeMs: number) => builder.reached(timeMs);
  const isSteady = ({ policy }: Candidate) => reached(steadyFromMs(builder.clusterLoad, policy.consolidateAfter));
  const backoff = new SearchBackoff(input, eligible, { steady: eligible.some(isSteady), reached });
  const { due } = backoff;
  for (const candidate of new Set(eligible).difference(new Set(due)))
    builder.keep(candidate, [backoff.blockerOf(candidate)]);
  if (due.length === 0) return;

  const slotsFor = (group: readonly Candidate[]) =>
    [...new Set(group.map(({ profile }) => profile))].map((profile) => budgets.slots('consolidation', profile));
  const maxProposals = Math.min(budgets.disruptionsLeft, Math.max(...slotsFor(due)));
  const { proposals, stays } = consolidate({
    snapshot: avoidingReclaimedPools(builder.snapshot),
    candidates: due.map((each) => ({ ...each, steady: isSteady(each), utilization: utilizationOf(each) })),
    headroom: builder.headroom,
    isChurning: builder.forecast.isChurning,
    needsFreeCapacity: needsFreeCapacity(builder.forecast, candidates),
    evictionsLeft: evictionsLeft(builder, due, evictions),
    spareNodes: spareNodes(builder.snapshot),
    returnsLeft: returnsAllowed(input.config, input.nodes, builder.returnedMs, reached),
    taintable: builder.taintable(),
    rotation: input.history?.searches,
    maxProposals,
  });

  // Where a budget allows no drain, nothing has been simulated.
  if (maxProposals > 0) builder.lastSimulation = backoff.after(stays, proposals.length > 0);
  const byName = new Map(eligible.map((candidate) => [candidate.name, candidate]));
  for (const [index, { remove, alsoTainted, why, allowanceMicros, buy, returnsFrom }] of proposals.entries()) {
    const members = remove.map((name) => byName.get(name)!);
    const slots = Math.min(...slotsFor(members));
    // Each proposal builds on those before it.
    if (slots === 0) break;
    const atOnce = Math.min(members.length, Math.max(1, Math.floor(slots / (proposals.length - index))));
    for (const profile of returnsFrom) builder.returnedMs.set(profile, input.nowMs);
    builder.choose(
      {
        reason: 'consolidation',
        why: hasEstimatedPrices(builder.snapshot.catalogs) ? `${why} (at estimated prices)` : why,
        members: members.map(disruptionNodeOf),
        atOnce,
        allowanceMicros,
        buy,
      },
      alsoTainted,
    );
  }
  for (const candidate of due.filter((each) => !builder.isChosen(each))) {
    const own = stays.get(candidate.name);
    const blockers = own ? [own] : budgets.blockers('consolidation', candidate.profile);
    // Its proposal may have been held back by the budget of another profile.
    builder.keep(candidate, blockers.length > 0 ? blockers : [OTHERS_FIRST]);
  }
}
