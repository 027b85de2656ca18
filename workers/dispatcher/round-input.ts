/** Builds the planner's input from the state of the cluster. It changes nothing, so any loop may call it at any time. */
import { isClosedForJobs } from '../../model/disruption/jobs.ts';
import { evictsPods } from '../../model/disruption/reasons.ts';
import { interruptionOf } from '../../model/kubernetes/node.ts';
import { cordonsInForce } from '../../model/stored/zone-cordon.ts';
import type { RoundInput } from '../../planner/round.ts';
import { buildSnapshot, withoutZoneTaints } from '../../planner/snapshot/build-snapshot.ts';
import type { ClusterState } from '../../planner/snapshot/cluster-state.ts';
import type { OfferingBackoffs } from './backoff/offerings.ts';
import type { SpotInterruptions } from './backoff/spot-interruptions.ts';
import type { CapacityBuffers } from './buffers/follower.ts';
import type { WithHeader } from './clients/planner-replica.ts';
import type { InFlightDisruptions } from './disruption/in-flight.ts';
import { type LeavingGroup, leavingGroupsOf, leavingNodeNames, onlyPodsOf } from './disruption/leaving-nodes.ts';
import type { GangDemands } from './gangs/gang-demand.ts';
import type { Gangs } from './gangs/gangs.ts';
import type { Provisioner } from './provisioning/provisioner.ts';
import type { ClusterView } from './state/cluster-view.ts';
import type { LaunchTracker } from './state/launch-tracker.ts';
import type { PlanSummary } from './state/plan-summary.ts';
import type { QuotaFollower } from './state/quotas.ts';

export interface RoundSources {
  tracker: Pick<LaunchTracker, 'pools'>;
  backoffs: Pick<OfferingBackoffs, 'inForce'>;
  quotas?: Pick<QuotaFollower, 'heeded'>;
  interruptions: Pick<SpotInterruptions, 'pools'>;
  disruptions: Pick<InFlightDisruptions, 'all'>;
  gangs: Pick<Gangs, 'demands'>;
  buffers?: Pick<CapacityBuffers, 'demands'>;
  provisioner: Pick<Provisioner, 'eligiblePods'>;
  /** As the last search for disruptions expects it. */
  growth: () => RoundInput['growth'];
  lastPlan?: () => Pick<PlanSummary, 'rejectedNodes'>;
}

export interface PreparedRound {
  input: WithHeader<RoundInput>;
  /** In the order of `input.leavingGroups`. */
  leavingGroups: LeavingGroup[];
  gangDemands: GangDemands;
}

export function prepareRound(
  state: ClusterState,
  { cache, now }: { cache: Pick<ClusterView, 'daemonSets' | 'budgets' | 'cordonedZones'>; now: () => number },
  {
    tracker,
    backoffs,
    quotas,
    interruptions,
    disruptions,
    gangs,
    buffers,
    provisioner,
    growth,
    lastPlan,
  }: RoundSources,
): PreparedRound {
  const nowMs = now();
  const allLeaving = leavingGroupsOf(state, disruptions.all, nowMs);
  // A pod that lands on a node that is being removed as empty cancels that removal, so it needs no other node.
  const leavingGroups = allLeaving.filter(({ disruption }) => !disruption || evictsPods(disruption.reason));
  const gangDemands = gangs.demands(state);
  const onlyPods = new Map(allLeaving.flatMap(onlyPodsOf));
  const built = buildSnapshot(state, {
    pending: provisioner.eligiblePods.filter((pod) => !gangDemands.withholds(pod)),
    leaving: new Set(allLeaving.flatMap(leavingNodeNames)).difference(onlyPods),
    daemonSets: [...cache.daemonSets.items.values()],
    budgets: cache.budgets.items.values(),
    backoffs: backoffs.inForce(),
    interruptions: interruptions.pools,
    pools: tracker.pools,
    quotas: quotas?.heeded,
    cordonedZones: cordonsInForce(cache.cordonedZones, nowMs),
  });
  const demands = buffers?.demands ?? [];
  const snapshot = withoutZoneTaints(demands.length > 0 ? { ...built, buffers: demands } : built);
  const forced = leavingGroups
    .flatMap(({ leavingNodes }) => leavingNodes.map(({ node }) => node))
    .filter((node) => node.leavingFor === 'operator' || interruptionOf(node) !== undefined)
    .map(({ name }) => name);
  const nextToSave = leavingGroups
    .flatMap(({ disruption, leavingNodes }) => (disruption?.reason === 'consolidation' ? leavingNodes : []))
    .flatMap(({ node }) => (node.phase === 'replacing' ? node.name : []));
  // No search reopens a node for pods that have long failed to bind there, so they need another.
  const closedToSave = new Map(
    state
      .owned()
      .filter(({ node }) => !lastPlan?.().rejectedNodes.has(node.name))
      .filter(({ node }) => node.jobWait?.reason === 'consolidation' && isClosedForJobs(node))
      .map(({ machine, node }) => [node.name, state.priceOf(machine.id)]),
  );
  const names = leavingGroups.map(leavingNodeNames);
  return {
    input: {
      snapshot,
      leavingGroups: names,
      forced,
      nextToSave,
      onlyPods,
      gangs: gangDemands.demands,
      closedToSave,
      growth: growth(),
      nowMs,
    },
    leavingGroups,
    gangDemands,
  };
}
