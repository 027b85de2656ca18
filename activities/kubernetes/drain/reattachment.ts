/** Returns detached pods to their ReplicaSets after a drain was rolled back. */
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { isProtected } from '../../../model/kubernetes/pods/protection.ts';
import { podId, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { EvictionTools, KubeTools } from '../../dependencies.ts';
import { detachedPods, reattach, type Reattachment } from './detachment.ts';
import { recordPodEvent } from '../events.ts';
import { nodePath } from '../nodes/nodes.ts';
import { withEvictor } from './evictor.ts';
import { readState } from '../state.ts';
import { hasDrainTaint } from '../nodes/taints.ts';

/** A pod that cannot be reattached, say because a policy engine refuses the write, is left to the next sweep. */
async function tryReattach(tools: KubeTools, pod: V1Pod): Promise<Reattachment> {
  const { namespace = 'default', name = '', uid = '' } = pod.metadata ?? {};
  const outcome = await reattach(tools.kube, pod).catch((error: unknown) => {
    tools.log.warn(`Could not give pod ${namespace}/${name} back to its ReplicaSet: ${messageOf(error)}`);
    return 'kept' as const;
  });
  const message = 'Gave the pod back to its ReplicaSet: its node is no longer being drained.';
  if (outcome === 'reattached')
    await recordPodEvent(tools, { namespace, name, uid }, { type: 'Normal', reason: 'Reattached', message });
  return outcome;
}

/** Called before the drain taint is removed, so that after a crash in between the taint causes another attempt. */
export async function reattachOn(tools: KubeTools, nodeName: string): Promise<void> {
  for (const pod of await detachedPods(tools.kube, nodeName)) await tryReattach(tools, pod);
}

/** For the sweep: reattaches or evicts the detached pods on nodes that are not being drained. Returns their names. */
export async function reattachStrays(tools: EvictionTools, namespace: string): Promise<string[]> {
  const { kube } = tools;
  const settled: string[] = [];
  for (const pod of await detachedPods(kube)) {
    const found = pod.spec?.nodeName ? await kube.get<V1Node>(nodePath(pod.spec.nodeName)) : undefined;
    const node = found && nodeRecord(found);
    if (!node || hasDrainTaint(node)) continue;
    const outcome = await tryReattach(tools, pod);
    const record = podRecord(pod);
    if (!record || outcome === 'kept') continue;
    if (outcome === 'surplus') {
      const held = isProtected(record, Date.now()) || node.protectedBy !== undefined || node.paused;
      const { paused, evictionPause } = await readState(kube, namespace);
      if (held || paused || evictionPause) continue;
      const why = 'a surge pod has taken its place, and its ReplicaSet has gone';
      const motive = { machine: machineIdOf(node.providerId), node: node.name, cause: 'surge', why };
      if (await withEvictor(tools, motive, (evictor) => evictor.evict({ pod, record }))) continue;
    }
    settled.push(podId(record));
  }
  return settled;
}
