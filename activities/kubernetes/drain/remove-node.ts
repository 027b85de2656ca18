import type { V1Node } from '@kubernetes/client-node';
import type { Config } from '../../../model/config/config.ts';
import { OUTSIDE_TERMINATION } from '../../../model/history/node-entries.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { nodeWorkflowId } from '../../../model/messages/names.ts';
import type { EvictionTools } from '../../dependencies.ts';
import { withEvictor } from './evictor.ts';
import { releaseFinalizer } from './finalizer.ts';
import { type EventText, recordNodeEvent } from '../events.ts';
import { podPath, podsOn } from '../pods.ts';
import { findNode, nodePath, isNewNode, type KnownNodeTarget } from '../nodes/nodes.ts';

/** Deletes the Node of a machine that is gone, and the pods that no kubelet is left to end. */
export async function removeNode(
  tools: EvictionTools & { config: Config },
  target: KnownNodeTarget,
  events: EventText[] = [],
  { cause, why } = OUTSIDE_TERMINATION,
): Promise<void> {
  const { kube } = tools;
  const node = await findNode(kube, target, { search: true });
  if (node && isNewNode(tools.config, target, node)) return;
  const name = node?.metadata?.name ?? target.nodeName;
  if (name === undefined) return;
  // The machine may have ended before the workflow's last Events were recorded.
  for (const event of events) await recordNodeEvent(tools, { name, uid: node?.metadata?.uid }, event);
  if (node) {
    // Someone else's finalizer may keep the Node. The phase then tells the sweep that it needs no workflow.
    await releaseFinalizer(kube, nodeRecord(node), 'terminating');
    await kube.delete(nodePath(name), { uid: node.metadata?.uid });
  }

  const pods = await podsOn(kube, name);
  // Read after the pods: if a new machine has taken the name, they may be its own.
  const namesake = await kube.get<V1Node>(nodePath(name));
  if (namesake && namesake.metadata?.uid !== node?.metadata?.uid) return;
  const machine = target.machine.id;
  await withEvictor(tools, { machine, node: name, cause, why, workflowId: nodeWorkflowId(machine) }, (evictor) =>
    Promise.all(
      pods.map((pod) => {
        const record = podRecord(pod);
        // The others have finished, were already told to stop, or belong to the node.
        return record && !record.terminating && !record.nodeBound
          ? evictor.delete({ pod, record }, 'its machine has gone', 0)
          : kube.delete(podPath(pod.metadata), { uid: pod.metadata?.uid, gracePeriodSeconds: 0 });
      }),
    ),
  );
}
