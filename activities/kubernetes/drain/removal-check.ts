import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { type Config, policyOf } from '../../../model/config/config.ts';
import { DRAIN_TAINT } from '../../../model/kubernetes/keys.ts';
import { type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import {
  type Blocker,
  causeBlocker,
  EVICTIONS_PAUSED,
  outranksDeadline,
  podBlocker,
  unmanagedBlocker,
} from '../../../model/disruption/blockers.ts';
import { podId, type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import {
  evictsPods,
  isUnstoppable,
  keepsNode,
  type RemovalCause,
  stopsWithEvictions,
} from '../../../model/disruption/reasons.ts';
import type { DrainOverrides } from '../../../model/messages/node.ts';
import { selects } from '../../../model/kubernetes/selector.ts';
import { tolerates } from '../../../model/kubernetes/taint.ts';
import { isForeignId } from '../../../model/migration/foreign-machine.ts';
import { reasonNotToEmpty } from '../../../model/migration/old-nodes.ts';
import { reasonNotToMigrate } from '../../../model/migration/phases.ts';
import type { KubeClient } from '../api/client.ts';
import { findNode, type NodeTarget } from '../nodes/nodes.ts';
import { isKilled, isPastGrace, pdbsIn, podsOn } from '../pods.ts';
import { readAwaited } from '../nodes/readiness.ts';
import { readState } from '../state.ts';
import { hasDrainTaint } from '../nodes/taints.ts';
import type { StoredState } from '../../../model/stored/state.ts';

export interface RemovalTarget extends NodeTarget {
  /** The Node that the workflow knows of; absent if it knows of none. */
  nodeUid?: string;
  cause: RemovalCause;
  /** For the Events of the evicted pods, as in "Removing the node: …". */
  why?: string;
  /** The workflow that has the pods evicted. The dispatcher has none. */
  workflowId?: string;
  /** From then on, pods that cannot be evicted are deleted. */
  forceAtMs?: number;
  overrides?: DrainOverrides;
  /** For a cause that keeps the node: the uids of the only pods that leave. */
  pods?: readonly string[];
}

export type RemovalBlocker =
  /** `blocker` is set if a pod is the cause. */
  | { kind: 'blocked'; reason: string; blocker?: Blocker }
  | { kind: 'paused'; what: 'fleet' | 'node' }
  /** The Node is not as the workflow believes. */
  | { kind: 'changed' };

export interface PodOnNode {
  pod: V1Pod;
  record: PodRecord;
  /** Only an interruption or a hard deadline lets a drain continue despite a blocker. */
  blocker?: Blocker;
}

interface Allowed {
  kind: 'allowed';
  node?: NodeRecord;
  tainted: boolean;
  /** The pods that have to go before the machine may. */
  leaving: PodOnNode[];
  /** Those that end with the machine, such as DaemonSet and mirror pods. */
  staying: PodOnNode[];
}

/** Reads, live, everything that can forbid a node's removal. Every destructive step begins with it. */
export async function checkRemoval(
  kube: KubeClient,
  config: Config,
  target: RemovalTarget,
): Promise<Allowed | RemovalBlocker> {
  const [found, fleet] = await Promise.all([
    findNode(kube, target, { search: true }),
    readState(kube, config.namespace),
  ]);
  const node = found && nodeRecord(found);
  if (node?.uid !== target.nodeUid) return { kind: 'changed' };
  const foreignBlocker = isForeignId(target.machine.id) ? foreignNodeBlocker(node, target, fleet) : undefined;
  if (foreignBlocker) return foreignBlocker;
  const taken = isUnstoppable(target.cause) && node?.notice?.cause !== 'stopped';
  const nodeBlocker = taken ? undefined : protectionOrPause(node, fleet.paused);
  if (nodeBlocker) return nodeBlocker;
  if (!found || !node) return { kind: 'allowed', tainted: false, leaving: [], staying: [] };

  if (target.cause === 'never-usable' && (await readAwaited(kube, config, node)) === undefined) {
    return { kind: 'blocked', reason: 'the node has become usable' };
  }

  const policy = policyFor(config, target);
  const removal = { cause: target.cause, policy, jobWait: node.jobWait, nowMs: Date.now() };
  const pods = (await podsOn(kube, node.name)).flatMap((pod): PodOnNode[] => {
    const record = podRecord(pod);
    if (!record || isDead(pod, node)) return [];
    const blocker =
      podBlocker(record, config, policy, removal.nowMs) ??
      causeBlocker(record, removal) ??
      unmanagedBlocker(pod, record, target.cause, config);
    // Deleting a Node cannot be undone, and accepts the loss of its bare pods and local data.
    return [{ pod, record, blocker: blocker && node.deleting && !outranksDeadline(blocker) ? undefined : blocker }];
  });
  const isSpared = ({ record }: PodOnNode) => keepsNode(target.cause) && !target.pods?.includes(record.uid);
  const [podObjection] = pods.flatMap((pod) => (isSpared(pod) ? [] : (blockerOfPod(pod, target) ?? [])));
  if (podObjection) return podObjection;
  const returned = await returnedAfterDeletion(kube, found, pods);
  const stays = (pod: PodOnNode) => pod.record.nodeBound || returned.has(pod) || isSpared(pod);
  const leaving = pods.filter((pod) => !stays(pod));
  // A drain that has nothing left to evict may finish.
  if (fleet.evictionPause && stopsWithEvictions(target.cause) && leaving.some(({ record }) => !record.terminating))
    return { kind: 'blocked', reason: EVICTIONS_PAUSED.detail };
  return {
    kind: 'allowed',
    node,
    tainted: hasDrainTaint(node),
    leaving,
    staying: pods.filter(stays),
  };
}

/**
 * Pods that tolerate the drain taint and came to a deleted Node would keep it for ever, since each that is evicted comes
 * back. They end with the machine, unless a disruption budget covers them.
 */
async function returnedAfterDeletion(
  kube: KubeClient,
  { metadata }: V1Node,
  pods: PodOnNode[],
): Promise<Set<PodOnNode>> {
  const returned = new Set<PodOnNode>();
  if (!metadata?.deletionTimestamp) return returned;
  const deletedMs = new Date(metadata.deletionTimestamp).getTime();
  const candidates = pods.filter(
    ({ pod, record, blocker }) =>
      !blocker &&
      !record.nodeBound &&
      !record.terminating &&
      tolerates(pod.spec?.tolerations, DRAIN_TAINT) &&
      new Date(pod.metadata?.creationTimestamp ?? 0).getTime() > deletedMs,
  );
  for (const [namespace, some] of Map.groupBy(candidates, ({ record }) => record.namespace)) {
    const budgets = await pdbsIn(kube, namespace);
    for (const pod of some)
      if (!budgets.some(({ selector }) => selects(selector, pod.record.labels))) returned.add(pod);
  }
  return returned;
}

/** The last check before a machine is terminated. Undefined if nothing blocks it. */
export async function checkTermination(
  kube: KubeClient,
  config: Config,
  target: RemovalTarget,
): Promise<RemovalBlocker | undefined> {
  if (keepsNode(target.cause)) return { kind: 'blocked', reason: `a ${target.cause} terminates no machine` };
  if (isForeignId(target.machine.id)) return { kind: 'blocked', reason: 'Neap did not buy the machine' };
  return checkEmpty(kube, config, target);
}

/** Undefined if the node is tainted, has no pod left that must go, and may still be removed. */
export async function checkEmpty(
  kube: KubeClient,
  config: Config,
  target: RemovalTarget,
): Promise<RemovalBlocker | undefined> {
  const check = await checkRemoval(kube, config, target);
  if (check.kind !== 'allowed') return check;
  return check.node && (!check.tainted || check.leaving.length > 0) ? { kind: 'changed' } : undefined;
}

function policyFor(config: Config, { machine, overrides }: RemovalTarget) {
  const policy = policyOf(config, machine.profile);
  const evictLocalStorage = overrides?.deleteEmptyDirData === true || policy.evictLocalStorage;
  return { ...policy, evictLocalStorage, force: overrides?.force };
}

/** A foreign Node that is being deleted is its owner's to drain, and counts as gone. */
function foreignNodeBlocker(
  node: NodeRecord | undefined,
  { cause }: RemovalTarget,
  { migration }: StoredState,
): RemovalBlocker | undefined {
  if (!node || node.deleting) return { kind: 'changed' };
  const reason = reasonNotToEmpty(node) ?? (cause === 'migration' ? reasonNotToMigrate(migration) : undefined);
  return reason === undefined ? undefined : { kind: 'blocked', reason };
}

function protectionOrPause(node: NodeRecord | undefined, fleetPaused: boolean): RemovalBlocker | undefined {
  if (node?.protectedBy) return { kind: 'blocked', reason: `the node is protected by ${node.protectedBy}` };
  return fleetPaused || node?.paused ? { kind: 'paused', what: fleetPaused ? 'fleet' : 'node' } : undefined;
}

function isDead(pod: V1Pod, { ready, notice }: NodeRecord): boolean {
  // Nothing runs on a stopped machine, and no cloud will end it. One that was started again would be Ready.
  if (notice?.cause === 'stopped' && !ready) return true;
  // An unreachable kubelet never confirms that a pod has stopped.
  return ready ? isKilled(pod) : isPastGrace(pod);
}

function blockerOfPod({ record, blocker }: PodOnNode, { cause, forceAtMs }: RemovalTarget): RemovalBlocker | undefined {
  if (isUnstoppable(cause)) return undefined;
  if (blocker && (forceAtMs === undefined || outranksDeadline(blocker)))
    return { kind: 'blocked', reason: blocker.detail, blocker };
  return !evictsPods(cause) && !record.terminating && !record.nodeBound
    ? { kind: 'blocked', reason: `pod ${podId(record)} has arrived` }
    : undefined;
}
