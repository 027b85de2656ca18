/** The writes for steering: the hold taint on a new node, and the toleration that lets its planned pods through. */
import type { V1Node } from '@kubernetes/client-node';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { ANNOTATION, HOLD_TAINT } from '../../../model/kubernetes/keys.ts';
import { CORDON_TAINT_KEY, hasStarted, type Hold, nodeRecord } from '../../../model/kubernetes/node.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { Taint } from '../../../model/kubernetes/taint.ts';
import { ignoring, type KubeClient } from '../api/client.ts';
import { findNode, nodePath, type NodeTarget } from './nodes.ts';
import { podPath } from '../pods.ts';

/** Several controllers write to a Node in its first seconds. */
const ARRIVAL_TRIES = 5;

/**
 * Changes or removes the hold in one write, so that the node is never schedulable in between. Undefined on a conflict.
 */
export function moveHold(
  kube: KubeClient,
  node: V1Node,
  to: Exclude<Hold, 'new'> | undefined,
): Promise<V1Node | undefined> {
  const { name, cordoned, hold } = nodeRecord(node);
  const uncordon = hold === 'cordoned' && to !== 'cordoned';
  const taints = (node.spec?.taints ?? []).filter(
    ({ key }) => key !== HOLD_TAINT.key && !(uncordon && key === CORDON_TAINT_KEY),
  );
  if (to === 'steering') taints.push({ ...HOLD_TAINT, value: machineIdOf(node.spec?.providerID) });
  // A cordon set by someone else is not annotated as Neap's, or Neap would remove it later.
  const cordon = to === 'cordoned' && !cordoned;
  const patch = {
    metadata: {
      resourceVersion: node.metadata?.resourceVersion,
      annotations: { [ANNOTATION.cordoned]: cordon ? 'true' : null },
    },
    spec: { taints, unschedulable: cordon || cordoned || null },
  };
  return kube.patch<V1Node>(nodePath(name), patch).catch(ignoring(404, 409));
}

/**
 * Cordons a node that could not register with the hold taint. One that its workflow has already seen usable is left
 * schedulable, because nothing would uncordon it.
 */
export async function holdOnArrival(kube: KubeClient, target: NodeTarget): Promise<void> {
  for (let tries = 0; tries < ARRIVAL_TRIES; tries++) {
    const live = await findNode(kube, target, { search: false });
    const node = live && nodeRecord(live);
    if (!node || node.hold || hasStarted(node) || (await moveHold(kube, live, 'cordoned'))) return;
  }
}

/** Adding a toleration is one of the few changes that a pod allows. A pod that has gone needs none. */
export async function addToleration(kube: KubeClient, pod: PodRecord, taint: Taint): Promise<void> {
  const toleration = { ...taint, operator: 'Equal' };
  const hasList = pod.shape.tolerations !== undefined || pod.steeredTo !== undefined;
  const body = [
    {
      op: 'add',
      ...(hasList
        ? { path: '/spec/tolerations/-', value: toleration }
        : { path: '/spec/tolerations', value: [toleration] }),
    },
  ];
  await kube.request('PATCH', podPath(pod), { body, contentType: 'application/json-patch+json' }).catch(ignoring(404));
}

export const tolerateHold = (kube: KubeClient, pod: PodRecord, machineId: string): Promise<void> =>
  addToleration(kube, pod, { ...HOLD_TAINT, value: machineId });
