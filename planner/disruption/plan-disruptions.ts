import { planScaleIn } from '../scale-in/plan-scale-in.ts';
import { planMigration } from '../migration/migrate.ts';
import { planRebalancing } from '../rebalance/rebalance.ts';
import { roomToBuy } from '../forecast/free-capacity.ts';
import { planRound } from '../round.ts';
import { DisruptionPlanBuilder } from './plan-builder.ts';
import { candidatesOf } from './candidate.ts';
import { unfitPodsOf } from './daemon-sets/unfit-pods.ts';
import { groupEmptyNodes, removeEmptyNodes } from './emptiness.ts';
import type { DisruptionInput, DisruptionPlan } from './input.ts';
import { illSuitedNodes } from './jobs/ill-suited.ts';
import { rateNodes } from '../scale-in/waste.ts';
import { planJobWaits } from './jobs/waits.ts';
import { replaceDue } from './replacements.ts';
import { planConsolidation } from './consolidation.ts';
import { removeSurplus } from './surplus.ts';
import { driftsOf } from './node-drift.ts';

/** Chooses the nodes to remove now, and says of every other why it stays. Nodes that are due get the budgets first. */
export function planDisruptions(input: DisruptionInput, planned = planRound(input)): DisruptionPlan {
  const unfitPods = unfitPodsOf(input);
  const candidates = candidatesOf(input, unfitPods);
  const builder = new DisruptionPlanBuilder(input, planned, candidates);
  const fixed = new Map(
    input.config.profiles.flatMap(({ name, replicas }) => (replicas === undefined ? [] : [[name, replicas]])),
  );
  const open = () => candidates.filter((candidate) => !builder.isChosen(candidate));
  const openIn = (name: string) => open().filter(({ profile }) => profile === name);

  replaceDue(builder, candidates);
  const oldNodesToTaint = planMigration(builder);
  for (const [name, replicas] of fixed) removeSurplus(builder, name, replicas, openIn(name));
  // Before the empty nodes go, since the pods may need one of them.
  const rebalancing = planRebalancing(builder, open());
  const elastic = open().filter(({ profile }) => !fixed.has(profile));
  const { empty = [], busy = [] } = Object.groupBy(elastic, ({ empty }) => (empty ? 'empty' : 'busy'));
  removeEmptyNodes(builder, empty);
  planConsolidation(builder, busy);
  const rated = rateNodes(elastic).filter(({ candidate }) => !builder.isChosen(candidate));
  const jobWaits = planJobWaits(builder, open(), illSuitedNodes(builder, rated));
  const scaleIn = planScaleIn(builder, rated);
  for (const [name, blockers] of rebalancing.blockers) builder.stays.get(name)?.blockers.push(...blockers);
  // Last, so that a pod for which the node is not to be replaced stands in the way of no other removal.
  for (const { name, unfit = [] } of open()) {
    const blockers = unfit.flatMap(({ dueMs = Infinity, blocker }) => (builder.reached(dueMs) ? [] : blocker));
    const stay = builder.stays.get(name) ?? { blockers: [] };
    if (blockers.length > 0) builder.stays.set(name, { ...stay, blockers: [...stay.blockers, ...blockers] });
  }

  return {
    disruptions: groupEmptyNodes(builder.disruptions),
    stays: builder.stays,
    jobWaits,
    scaleIn,
    unfitPods,
    drifts: driftsOf(input.nodes, unfitPods),
    oldNodesToTaint,
    growth: roomToBuy(builder.forecast, open()),
    history: {
      searches: (input.history?.searches ?? 0) + 1,
      loads: new Map(candidates.map(({ node, load }) => [node.uid, load])),
      peaks: builder.peaks,
      demand: builder.forecast.samples,
      lastSimulation: builder.lastSimulation,
      candidatesChosenMs: builder.candidatesChosenMs,
      jobsJudgedMs: builder.jobsJudgedMs,
      clusterLoad: builder.clusterLoad,
      stacks: rebalancing.stacks,
      wasRebalancing:
        builder.allDisruptions.some(({ reason }) => reason === 'rebalance') ||
        (input.history?.wasRebalancing && builder.deferral !== undefined),
      halts: builder.rollouts.halts,
      firstRemovals: builder.rollouts.firstRemovals,
      deferral: builder.deferral,
      returnedMs: builder.returnedMs,
      stoppingSinceMs: builder.slowDrains.stoppingSinceMs,
      unfitSinceMs: new Map([...unfitPods.values()].flat().map(({ pod, sinceMs }) => [pod.uid, sinceMs])),
      brakeReleasedMs: builder.brake.releasedMs,
    },
    lookAgainMs: builder.lookAgainMs,
  };
}
