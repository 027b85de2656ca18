/** Chooses the old nodes that a migration empties next, and those that must take no pods meanwhile. */
import type { Blocker } from '../../model/disruption/blockers.ts';
import { isEssential } from '../../model/disruption/essential-pods.ts';
import { podId, wouldMove } from '../../model/kubernetes/pods/pod.ts';
import { hasMigrationTaint } from '../../model/migration/old-nodes.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { MIGRATION_TAINT } from '../../model/kubernetes/keys.ts';
import { type Candidate, candidatesOf } from '../disruption/candidate.ts';
import type { DisruptionInput, ManagedNode } from '../disruption/input.ts';
import type { DisruptionPlanBuilder } from '../disruption/plan-builder.ts';
import { inTurn, MAX_TRIES, NOT_TRIED, planReplacement, tryToReplace } from '../disruption/replacements.ts';
import { plan } from '../plan.ts';
import { withNodesClosed } from '../reschedule.ts';
import { daemonSetBlocker, forOldNode } from './blockers.ts';
import { strandedDaemonSets } from './daemon-sets.ts';

const WHY = 'a migration moves its pods to nodes that Neap manages';

/** After a drain, its pods' successors have yet to be bound, and their PodDisruptionBudgets hold the next one back. */
const SETTLE_MS = 300_000;

const AWAITS_TAINTS: Blocker = {
  kind: 'waiting',
  detail: `the old nodes are getting the taint ${MIGRATION_TAINT.key}, so that its pods do not move to them`,
  remedy: 'Wait.',
};

/** A node that the operator has set aside is left alone, and so is one on which Neap itself may have to start again. */
function taintable(nodes: readonly ManagedNode[], { snapshot, config }: DisruptionInput): Set<string> {
  const names = new Set(nodes.flatMap(({ node }) => (node.protectedBy || node.paused ? [] : node.name)));
  for (const pod of snapshot.bound)
    if (names.has(pod.nodeName ?? '') && wouldMove(pod) && isEssential(pod, config)) names.delete(pod.nodeName!);
  return names;
}

/** Those of `old` that would take a pending pod for which nothing can be bought. */
function neededNodes(snapshot: Snapshot, old: ReadonlySet<string>): Set<string> {
  const stuck = new Set(plan(withNodesClosed(snapshot, old)).unschedulable.map(({ pod }) => pod));
  const { placements } = plan({
    ...snapshot,
    pending: snapshot.pending.filter((pod) => stuck.has(podId(pod))),
    nodes: snapshot.nodes.map((node) =>
      hasMigrationTaint(node)
        ? { ...node, taints: node.taints.filter(({ key }) => key !== MIGRATION_TAINT.key) }
        : node,
    ),
  });
  return new Set(placements.map(({ node }) => node));
}

/** New Jobs would keep such a node for ever. */
const awaitsOnlyJobs = (blockers: readonly Blocker[] = []) =>
  blockers.some(({ kind }) => kind === 'job') && blockers.every(({ kind }) => kind === 'job' || kind === 'waiting');

/**
 * Returns the names of the nodes that are to have the migration's taint. They have it only while some node can be
 * emptied, so a migration that waits for a window or for an operator takes no capacity away.
 */
export function planMigration(builder: DisruptionPlanBuilder): Set<string> {
  const { input } = builder;
  if (!input.migration) return new Set();
  const { nodes, running, withoutDaemonSets = [] } = input.migration;
  const old = taintable(nodes, input);
  // No other disruption may count on them either.
  builder.snapshot = withNodesClosed(builder.snapshot, old);
  if (!running) return new Set();

  const toTaint = old.difference(neededNodes(input.snapshot, old));
  const areTainted = nodes.every(({ node }) => !toTaint.has(node.name) || hasMigrationTaint(node));
  const candidates = candidatesOf({ ...input, nodes }).sort((a, b) => a.pods.length - b.pods.length);
  const daemonPods = candidates.flatMap((candidate) => candidate.daemonPods);
  const stranded = strandedDaemonSets(input.snapshot, new Set(daemonPods.map(({ daemonSet }) => daemonSet)));
  for (const id of withoutDaemonSets) stranded.delete(id);
  const daemonSetBlockers = ({ daemonPods }: Candidate) =>
    daemonPods.flatMap(({ daemonSet = '' }) => {
      const why = stranded.get(daemonSet);
      return why ? daemonSetBlocker(daemonSet, why) : [];
    });

  let isUnderWay = input.disruptions.some(({ reason }) => reason === 'migration');
  let tries = 0;
  for (const candidate of inTurn(candidates, input)) {
    const blockers = [...builder.blockers(candidate, 'migration').map(forOldNode), ...daemonSetBlockers(candidate)];
    if (blockers.length === 0 && tries++ >= MAX_TRIES) blockers.push(NOT_TRIED);
    if (blockers.length === 0 && !areTainted) {
      const noRoom = planReplacement(builder.snapshot, candidate).blockers;
      isUnderWay ||= noRoom.length === 0;
      blockers.push(...(noRoom.length > 0 ? noRoom : [AWAITS_TAINTS]));
    }
    if (!builder.keep(candidate, blockers, WHY) && tryToReplace(builder, candidate, { reason: 'migration', why: WHY }))
      isUnderWay = true;
  }
  const isSettling = input.evictions.some(({ replacement, lastMs }) => replacement && input.nowMs < lastMs + SETTLE_MS);
  const wantsTaint = ({ node }: ManagedNode) =>
    isUnderWay || (isSettling && hasMigrationTaint(node)) || awaitsOnlyJobs(builder.stays.get(node.name)?.blockers);
  return toTaint.intersection(new Set(nodes.filter(wantsTaint).map(({ node }) => node.name)));
}
