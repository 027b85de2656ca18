import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeTools } from '../../../activities/dependencies.ts';
import { announceOnNode } from '../../../activities/kubernetes/events.ts';
import { hasDrainTaint, setTaint } from '../../../activities/kubernetes/nodes/taints.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { keepsNode } from '../../../model/disruption/reasons.ts';
import { DRAIN_TAINT } from '../../../model/kubernetes/keys.ts';
import { interruptionOf, type NodeRecord } from '../../../model/kubernetes/node.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';

const LOOK_MS = 1000;

type Tools = KubeTools & Pick<TermContext, 'cache'>;

/** A node whose evictions have begun keeps its taint, which is what gets its detached pods attached again. */
const isOnlyTainted = (node: NodeRecord) =>
  hasDrainTaint(node) &&
  keepsNode(node.leavingFor) &&
  node.phase !== 'draining' &&
  !node.deleting &&
  interruptionOf(node) === undefined;

async function removeTaint(tools: Tools, node: NodeRecord): Promise<void> {
  const machine = claimedMachine(node);
  if (!machine || !(await setTaint(tools.kube, { machineId: machine.id, nodeName: node.name }, DRAIN_TAINT, false)))
    return;
  const message = `Removed the taint ${DRAIN_TAINT.key}: the node stays, and no pod is moved while scaling is stopped.`;
  await announceOnNode(tools, node, { type: 'Normal', reason: 'TaintLifted', message });
}

/**
 * One disruption may taint most of a cluster's nodes, and no budget counts them. While scaling is stopped, no timer
 * ends that, and no node can be bought for the pods that the taints keep off.
 */
export async function keepRebalanceTaintsOff(tools: Tools, signal: AbortSignal): Promise<never> {
  for (; ; await sleep(LOOK_MS, undefined, { signal })) {
    for (const node of [...tools.cache.nodes.items.values()].filter(isOnlyTainted)) {
      signal.throwIfAborted();
      await removeTaint(tools, node).catch((error: unknown) =>
        tools.log.warn({ node: node.name }, `Could not remove the taint ${DRAIN_TAINT.key}: ${messageOf(error)}`),
      );
    }
  }
}
