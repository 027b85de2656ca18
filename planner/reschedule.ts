/** Plans where the pods of nodes that are to be removed will run, before any of them is evicted. */
import { LABEL } from '../model/kubernetes/keys.ts';
import type { Labels } from '../model/catalog/offering.ts';
import { withinPodLimit } from '../model/catalog/pod-limit.ts';
import { withRequests } from '../model/kubernetes/pods/shape.ts';
import type { PodRecord } from '../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../model/snapshot.ts';
import { requestsWhenRecreated } from '../model/kubernetes/pods/workload-templates.ts';
import { applyPlan } from './apply-plan.ts';
import { plan } from './plan.ts';
import { simulateDrainBeforeLaunch } from './scheduling/simulate-drain.ts';
import { avoidingReclaimedPools } from './spot/interruption-prices.ts';

export interface Rescheduling {
  /** What it is planned on: the nodes are tainted, and the pods are pending. */
  asked: Snapshot;
  plan: Plan;
  /** The pods that it is for, as they will come back. */
  pods: readonly PodRecord[];
  /** Made on demand, since most simulations end without it. */
  after: () => Snapshot;
  /**
   * Some pod would have no node if pods were placed as kube-scheduler is likely to. The plan is then for the best
   * placement.
   */
  needsTightPacking: boolean;
}

/**
 * A terminating pod's replacement exists already and is planned by itself, except in a StatefulSet, where it waits for
 * the name.
 */
export const needsRescheduling = ({ nodeBound, terminating, workload }: PodRecord): boolean =>
  !nodeBound && workload !== undefined && (!terminating || workload.kind === 'StatefulSet');

/**
 * A tainted node (state `closed`) takes no pods. It is still a domain of the spreads that ignore taints, as while it
 * drains.
 */
export const withNodesTainted = (snapshot: Snapshot, names: ReadonlySet<string>): Snapshot => ({
  ...snapshot,
  nodes: snapshot.nodes.map((node) => (names.has(node.name) ? { ...node, state: 'closed', profile: undefined } : node)),
});

/**
 * Neap's own nodes as a purchase would plan them, so that moving pods does not undo the limit on pods. The same object
 * if no node allows more.
 */
export function withPodLimits(snapshot: Snapshot): Snapshot {
  const profiles = new Map(snapshot.catalogs.map(({ profile }) => [profile.name, profile]));
  const nodes = snapshot.nodes.map((node) => {
    const profile = profiles.get(node.profile ?? '');
    const allocatable = profile ? withinPodLimit(node.allocatable, profile) : node.allocatable;
    return allocatable === node.allocatable ? node : { ...node, allocatable };
  });
  return nodes.some((node, n) => node !== snapshot.nodes[n]) ? { ...snapshot, nodes } : snapshot;
}

/** For nodes that are tainted for a while and stay, so that they still count for their profiles. */
export const withNodesClosed = (snapshot: Snapshot, names: ReadonlySet<string>): Snapshot => ({
  ...snapshot,
  nodes: snapshot.nodes.map((node) => (names.has(node.name) ? { ...node, state: 'closed' } : node)),
});

/** `labels` are those of its node, and absent if it is forced out, with or without a node to go to. */
export const keepingArchitecture = (pod: PodRecord, labels: Labels | undefined): PodRecord => ({
  ...pod,
  runsOnAmd64: labels?.[LABEL.arch] === 'amd64' || undefined,
  awaitsNode: labels !== undefined || undefined,
});

/** The pod that takes its place is not terminating, and has ephemeral volumes of its own. */
export function asReplacement(pod: PodRecord): PodRecord {
  if (pod.shape.ephemeralClaims) return { ...pod, terminating: false, getsNewVolumes: true };
  return pod.terminating ? { ...pod, terminating: false } : pod;
}

/** `asReplacement`, with the requests that it will have. */
export function recreated(pod: PodRecord, { objects }: Snapshot): PodRecord {
  const requests = objects && requestsWhenRecreated(pod, objects);
  return asReplacement(requests ? { ...pod, shape: withRequests(pod, requests) } : pod);
}

/** Pods whose priority is too low to launch a node for do not keep a node from being removed either. */
const unplaced = ({ unschedulable }: Plan) => unschedulable.filter(({ cause }) => cause !== 'ineligible');

/**
 * `names` are in the order in which they will be drained. The pods of those that are `forced` out are evicted whatever
 * the plan says, so they get any capacity that a pending pod would.
 */
export function reschedule(snapshot: Snapshot, names: readonly string[], forced: readonly string[] = []): Rescheduling {
  // The expander chose these groups when the pods were pending.
  const own = snapshot.hasExpander && snapshot.nodes.filter(({ name }) => names.includes(name));
  const preferredGroups = own ? [own.flatMap(({ labels }) => labels[LABEL.pool] ?? [])] : undefined;
  return rescheduleFrom(withNodesTainted(snapshot, new Set(names)), names, forced, needsRescheduling, preferredGroups);
}

/** For nodes that stay, and lose only the pods with these `uids`. */
export function reschedulePods(snapshot: Snapshot, names: readonly string[], uids: readonly string[]): Rescheduling {
  const moves = (pod: PodRecord) => uids.includes(pod.uid) && needsRescheduling(pod);
  return rescheduleFrom(withNodesClosed(snapshot, new Set(names)), names, [], moves);
}

function rescheduleFrom(
  snapshot: Snapshot,
  names: readonly string[],
  forced: readonly string[],
  moves: (pod: PodRecord) => boolean,
  preferredGroups?: Snapshot['preferredGroups'],
): Rescheduling {
  const leaving = new Set(names);
  const podsOn = Map.groupBy(
    snapshot.bound.filter((pod) => leaving.has(pod.nodeName ?? '') && moves(pod)),
    ({ nodeName }) => nodeName,
  );
  const chosen = leaving.difference(new Set(forced));
  const labelsOf = new Map(
    snapshot.nodes.filter(({ name }) => chosen.has(name)).map(({ name, labels }) => [name, labels]),
  );
  const pods = [...leaving].flatMap((name) =>
    (podsOn.get(name) ?? []).map((pod) => keepingArchitecture(recreated(pod, snapshot), labelsOf.get(name))),
  );
  const asked = { ...snapshot, pending: pods };
  const limited = withPodLimits(chosen.size > 0 ? avoidingReclaimedPools(asked) : asked);
  // The first pods to be evicted will take the free capacity, so nodes are bought for the ones that they leave over.
  const likely = plan(preferredGroups ? { ...limited, preferredGroups } : limited, simulateDrainBeforeLaunch);
  const needsTightPacking = unplaced(likely).length > 0;
  // A drain does not wait for the limit on pods where no node can be bought.
  const made = needsTightPacking && (likely.placements.length > 0 || limited !== asked) ? plan(asked) : likely;
  return {
    asked,
    plan: { ...made, unschedulable: unplaced(made) },
    pods,
    after: () => applyPlan(asked, made),
    needsTightPacking,
  };
}
