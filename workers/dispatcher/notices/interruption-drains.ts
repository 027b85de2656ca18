import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Dependencies } from '../../../activities/dependencies.ts';
import { announceOnNode } from '../../../activities/kubernetes/events.ts';
import { evictPods } from '../../../activities/kubernetes/drain/eviction.ts';
import { hasDrainTaint, setTaint } from '../../../activities/kubernetes/nodes/taints.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { DRAIN_TAINT } from '../../../model/kubernetes/keys.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { interruptionOf, type NodeRecord } from '../../../model/kubernetes/node.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';

const TICK_MS = 1000;
/** How long the node's workflow has to begin the drain. */
const WORKFLOW_FIRST_MS = 5000;
const NODES_AT_ONCE = 10;

type Parts = Pick<Dependencies, 'kube' | 'config' | 'history' | 'log'> & { cache: ClusterCache };

/** Nothing runs on a stopped machine, and it may be started again. */
const isBeingTaken = (node: NodeRecord) =>
  interruptionOf(node) !== undefined && node.notice?.cause !== 'stopped' && node.phase !== 'terminating';

/** A drain for another cause does not count: it is paced, and may be for only some of the pods. */
const workflowHasBegun = ({ phase, leavingFor }: NodeRecord) => phase === 'draining' && leavingFor === 'interruption';

/**
 * Drains the nodes that the cloud is about to take, where their workflows do not. A spot notice gives two minutes at
 * most, which cannot be spent waiting for Temporal or a worker. Returns when `held` is aborted.
 */
export async function drainInterruptedNodes(parts: Parts, isDegraded: () => boolean, held: AbortSignal): Promise<void> {
  const { cache, log } = parts;
  let seenMs = new Map<string, number>();
  while (await sleep(TICK_MS, true, { signal: held }).catch(() => false)) {
    const taken = [...cache.nodes.items.values().filter(isBeingTaken)];
    seenMs = new Map(taken.map(({ uid }) => [uid, seenMs.get(uid) ?? Date.now()]));
    await pLimit(NODES_AT_ONCE).map(taken, async (node) => {
      const [machine, sinceMs] = [claimedMachine(node), seenMs.get(node.uid)!];
      const neglected = !workflowHasBegun(node) && Date.now() >= sinceMs + WORKFLOW_FIRST_MS;
      if (!machine || held.aborted || !(neglected || isDegraded())) return;
      await drainOnce(parts, node, machine, sinceMs).catch((error: unknown) =>
        log.warn({ node: node.name }, `Could not drain the interrupted node: ${messageOf(error)}`),
      );
    });
  }
}

async function drainOnce(parts: Parts, node: NodeRecord, machine: MachineRef, sinceMs: number): Promise<void> {
  const { kube, cache, config } = parts;
  const why = interruptionOf(node);
  const target = { machine, nodeName: node.name, nodeUid: node.uid, cause: 'interruption', why } as const;
  if (
    !hasDrainTaint(node) &&
    (await setTaint(kube, { machineId: machine.id, nodeName: node.name }, DRAIN_TAINT, true))
  ) {
    const message = `Evicting the pods without waiting for the node's workflow: ${why}.`;
    await announceOnNode(parts, node, { type: 'Warning', reason: 'DrainingWithoutWorkflow', message });
  }
  const hasPods = [...cache.podsOn(node.name)].some((pod) => !pod.nodeBound && !pod.terminating);
  if (hasPods) await evictPods(parts, config(), target, sinceMs);
}
