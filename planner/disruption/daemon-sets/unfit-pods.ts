/** Finds the DaemonSet pods that their nodes have no room for, and says when that is a reason to replace the node. */
import { policyOf } from '../../../model/config/config.ts';
import type { Blocker } from '../../../model/disruption/blockers.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { Resources } from '../../../model/kubernetes/quantity.ts';
import { sumOf } from '../../../model/collections/sums.ts';
import { formatDuration } from '../../../model/text/duration.ts';
import { sharePort } from '../../rules/host-ports.ts';
import { accepts } from '../../rules/node-rules.ts';
import { describeAmount } from '../../rules/resources.ts';
import type { DisruptionInput, ManagedNode, UnfitPod } from '../input.ts';

export const requestsWithSlot = (requests: Resources): Resources => ({ ...requests, pods: 1 });

/** A resource of which `wanted` needs more than `others` leave. */
export function lackedResource(allocatable: Resources, wanted: Resources, others: readonly Resources[]) {
  const free = (resource: string) => (allocatable[resource] ?? 0) - sumOf(others, (each) => each[resource] ?? 0);
  return Object.entries(wanted).find(([resource, amount]) => amount > 0 && amount > free(resource));
}

/** The DaemonSet controller pins each pod to its node by this field. */
const pinnedNode = ({ shape }: PodRecord) =>
  shape.nodeAffinity?.[0]?.fields.find(({ key, operator }) => key === 'metadata.name' && operator === 'In')?.values[0];

/** Undefined if room is being made for the pod, or if more room would not let it in. */
function lackOfRoom(pod: PodRecord, node: NodeRecord, bound: readonly PodRecord[]): string | undefined {
  if (pod.terminating || pod.nominatedNode || !accepts(node, pod.shape)) return undefined;
  // In a rollout with a surge, the node still runs the DaemonSet.
  if (bound.some(({ daemonSet, shape }) => daemonSet === pod.daemonSet || sharePort(shape, pod.shape)))
    return undefined;
  const staying = bound.flatMap(({ terminating, shape }) => (terminating ? [] : [requestsWithSlot(shape.requests)]));
  const lacked = lackedResource(node.allocatable, requestsWithSlot(pod.shape.requests), staying);
  return lacked && describeAmount(...lacked);
}

export const describeUnfit = ({ pod, needs }: Pick<UnfitPod, 'pod' | 'needs'>): string =>
  `pod ${podId(pod)} of DaemonSet ${pod.daemonSet} needs ${needs}, which is more than the node has left`;

export const MAKE_ROOM = 'Lower its requests, or give it a priority class that lets it preempt other pods.';

/**
 * A node is replaced only for a change that came after its purchase. Any later node was planned with room for the
 * DaemonSet, as its replacement would be. This rules out a loop, whatever the planner cannot see, under any leader.
 */
function verdictOn(
  found: Omit<UnfitPod, 'dueMs' | 'blocker'>,
  changedMs: number,
  { node, profile, bornMs }: ManagedNode,
  { config, daemonSetDriftSinceMs = 0 }: DisruptionInput,
): Pick<UnfitPod, 'dueMs' | 'blocker'> {
  const { drift, repairAfter } = policyOf(config, profile);
  const blocker = (kind: Blocker['kind'], why: string, remedy: string): Blocker => ({
    kind,
    detail: `${describeUnfit(found)}; ${why}`,
    remedy,
  });
  const leftToOperator = (why: string) => ({
    blocker: blocker('daemon-set', why, `${MAKE_ROOM} To try a new node, run: neap drain ${node.name}`),
  });
  if (!drift) return { blocker: blocker('daemon-set', 'disruption.drift is off', MAKE_ROOM) };
  // A node may have been planned just before the change, and launched after it. No replacement comes within the wait.
  if (bornMs >= changedMs + repairAfter)
    return leftToOperator('the node was bought after the DaemonSet last changed, so a new one might be no better');
  if (changedMs < daemonSetDriftSinceMs)
    return leftToOperator('the DaemonSet last changed before Neap began to replace nodes for DaemonSets');
  const why = `that has not lasted for ${formatDuration(repairAfter)} yet`;
  return {
    dueMs: Math.max(found.sinceMs, changedMs) + repairAfter,
    blocker: blocker('waiting', why, 'Wait, or lower disruption.repairAfter.'),
  };
}

/** By the name of the node. */
export function unfitPodsOf(input: DisruptionInput): Map<string, UnfitPod[]> {
  const { refusedDaemonPods = [], snapshot, history, nowMs } = input;
  if (refusedDaemonPods.length === 0) return new Map();
  const refusedOn = Map.groupBy(refusedDaemonPods, ({ pod }) => pinnedNode(pod));
  const boundTo = Map.groupBy(snapshot.bound, ({ nodeName }) => nodeName);
  const unfit = new Map<string, UnfitPod[]>();
  for (const own of input.nodes) {
    const { node } = own;
    if (node.phase !== 'ready' || !node.ready || node.hold) continue;
    const pods = (refusedOn.get(node.name) ?? []).flatMap(({ pod, changedMs }) => {
      const needs = lackOfRoom(pod, node, boundTo.get(node.name) ?? []);
      if (needs === undefined) return [];
      const found = { pod, needs, sinceMs: history?.unfitSinceMs?.get(pod.uid) ?? nowMs };
      return { ...found, ...verdictOn(found, changedMs, own, input) };
    });
    if (pods.length > 0) unfit.set(node.name, pods);
  }
  return unfit;
}

/** Those that the node is to be replaced for by now. */
export const duePods = (unfit: readonly UnfitPod[], nowMs: number): UnfitPod[] =>
  unfit.filter(({ dueMs = Infinity }) => dueMs <= nowMs);
