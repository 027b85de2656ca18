/**
 * All that needs capacity, planned in stages. Each stage sees what the earlier ones took, so nothing is promised twice.
 */
import type { PriceMicros } from '../model/catalog/money.ts';
import type { PodRecord } from '../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../model/snapshot.ts';
import { endOfStretchMs } from '../model/config/schedule.ts';
import { applyPlan } from './apply-plan.ts';
import { fillFloor, type Floor } from './capacity/floor.ts';
import { fillGroups } from './capacity/group-floor.ts';
import { headroomPods, planHeadroom } from './capacity/headroom.ts';
import { hasOrderedSets, nextReplicasOf } from './capacity/next-replicas.ts';
import type { Amounts } from './forecast/demand.ts';
import { upsized } from './forecast/upsize.ts';
import { type GangDemand, GangPlan } from './gangs/gang-plan.ts';
import { plan } from './plan.ts';
import { reopeningIfWorthIt } from './provisioning/reopen.ts';
import { withNodesClosed, withNodesTainted, reschedule, reschedulePods } from './reschedule.ts';
import { withSpreadRechecked } from './spread/recheck.ts';

export interface RoundInput {
  snapshot: Snapshot;
  /** Groups of nodes that are leaving, by name, the most pressing first. */
  leavingGroups: readonly (readonly string[])[];
  /** Those of them that the cloud takes, or that an operator has ordered out. */
  forced?: readonly string[];
  /** By name, those of them that stay: the uids of the only pods that they lose. They share no group with others. */
  onlyPods?: ReadonlyMap<string, readonly string[]>;
  /** Those of them that are next to be drained for a saving. */
  nextToSave?: readonly string[];
  /** The most pressing first. */
  gangs?: readonly GangDemand[];
  /** By name, the prices of the nodes that take no pods only so that their Jobs end and they can be consolidated. */
  closedToSave?: ReadonlyMap<string, PriceMicros>;
  /** How much more the pods are expected to request soon. */
  growth?: Amounts;
  /** What an expander has chosen for the pending pods. */
  preferredGroups?: Snapshot['preferredGroups'];
  /** All that a round reads from it has to show in `timetableState`. */
  nowMs: number;
}

export interface Round {
  /** In place of the nodes that leave a node group which is at its minimum size. */
  groups?: Floor;
  replicas: Floor;
  pending: Plan;
  /** For the pods that StatefulSets will make once their pending ones are Ready. */
  nextReplicas: Plan;
  /** For the pods that are still on each of the `leavingGroups`. */
  leavingGroups: Plan[];
  /** By `GangDemand.key`. */
  gangs: Map<string, Plan>;
  minNodes: Floor;
  headroom: Plan;
}

export interface PlannedRound {
  round: Round;
  /** With everything in place but the headroom's pods. */
  after: Snapshot;
  headroom: readonly PodRecord[];
}

/** `snapshot` with the nodes of the floor, and with its pending pods still pending. */
export const withFloor = (snapshot: Snapshot, { nodes }: Floor): Snapshot => ({
  ...applyPlan(snapshot, { nodes, placements: [], unschedulable: [] }),
  pending: snapshot.pending,
});

export function planRound(input: RoundInput): PlannedRound {
  const staying = new Set(input.onlyPods?.keys());
  let snapshot = withNodesTainted(input.snapshot, new Set(input.leavingGroups.flat()).difference(staying));
  if (staying.size > 0) snapshot = withNodesClosed(snapshot, staying);
  const gangs = new GangPlan(input.gangs ?? [], snapshot);
  snapshot = gangs.withoutHeld(snapshot);
  // First, so that the pods of the nodes that leave can use these.
  const groups = snapshot.groups && fillGroups(snapshot);
  if (groups) snapshot = withFloor(snapshot, groups);
  const replicas = fillFloor(snapshot, 'replicas');
  snapshot = withFloor(snapshot, replicas);

  const advised = input.preferredGroups ? { ...snapshot, preferredGroups: input.preferredGroups } : snapshot;
  const pending = upsized(advised, reopeningIfWorthIt(advised, input.closedToSave, plan), input.growth);
  const served = applyPlan(snapshot, pending);
  const successors = nextReplicasOf(snapshot, served);
  snapshot = gangs.placeBooked(served);

  const leavingGroups = input.leavingGroups.map((names) => {
    const uids = input.onlyPods?.get(names[0] ?? '');
    const rescheduling = uids ? reschedulePods(snapshot, names, uids) : reschedule(snapshot, names, input.forced);
    const next = new Set(input.nextToSave).intersection(new Set(names));
    const made = next.size > 0 ? withSpreadRechecked(snapshot, rescheduling, next) : rescheduling.plan;
    snapshot = rescheduling.after();
    return made;
  });

  snapshot = gangs.planUnbooked(snapshot);

  const nextReplicas = plan({ ...snapshot, pending: successors });
  snapshot = applyPlan(snapshot, { ...nextReplicas, placements: [] });

  const spare = headroomPods(snapshot, input.nowMs);
  const headroom = planHeadroom(snapshot, spare);
  snapshot = applyPlan(snapshot, { ...headroom, placements: [] });

  // Last, because every node bought so far counts towards it.
  const minNodes = fillFloor(snapshot, 'minNodes');
  return {
    round: { groups, replicas, pending, nextReplicas, leavingGroups, gangs: gangs.plans, minNodes, headroom },
    after: withFloor(snapshot, minNodes),
    headroom: spare,
  };
}

/** Equal at two times if the same input gives the same round at both: it says which headroom is in force. */
export const timetableState = ({ catalogs }: Pick<Snapshot, 'catalogs'>, nowMs: number): boolean[] =>
  catalogs.flatMap(({ profile }) =>
    profile.headroom.map(({ during }) => !during || endOfStretchMs(during, nowMs) !== undefined),
  );

/** The nodes that real pods are about to land on. kube-scheduler keeps the pending ones off `rejectedNodes`. */
export const wantedNodes = (
  { pending, nextReplicas, leavingGroups }: Round,
  rejectedNodes?: ReadonlySet<string>,
): Set<string> =>
  new Set([
    ...pending.placements.map(({ node }) => node).filter((node) => !rejectedNodes?.has(node)),
    ...[nextReplicas, ...leavingGroups].flatMap(({ placements }) => placements.map(({ node }) => node)),
  ]);

export const keepsCapacity = ({ catalogs, buffers }: Pick<Snapshot, 'catalogs' | 'buffers'>): boolean =>
  buffers !== undefined ||
  catalogs.some(({ profile: { replicas, minNodes, headroom } }) => (replicas ?? minNodes ?? 0) + headroom.length > 0);

/** A round in which no node leaves, as one plan: the nodes for the pending pods, and those that profiles keep. */
export function planAll(snapshot: Snapshot, nowMs: number): Plan {
  if (!keepsCapacity(snapshot) && !hasOrderedSets(snapshot)) return plan(snapshot);
  // Without `groups`, so that no node is planned in place of a group's Node that has no profile.
  const { round, after: settled } = planRound({
    snapshot: { ...snapshot, groups: undefined },
    leavingGroups: [],
    nowMs,
  });
  const placed = new Map(round.pending.placements.map(({ node, pods }) => [node, pods]));
  // The nodes for `replicas` are the first that the round adds to the snapshot.
  const fixed = round.replicas.nodes.map((node, index) => ({
    ...node,
    pods: placed.get(settled.nodes[snapshot.nodes.length + index]!.name) ?? [],
  }));
  const existing = new Set(snapshot.nodes.map(({ name }) => name));
  return {
    ...round.pending,
    nodes: [
      ...fixed,
      ...round.pending.nodes,
      ...[...round.nextReplicas.nodes, ...round.headroom.nodes].map((node) => ({ ...node, pods: [] })),
      ...round.minNodes.nodes,
    ],
    placements: round.pending.placements.filter(({ node }) => existing.has(node)),
  };
}
