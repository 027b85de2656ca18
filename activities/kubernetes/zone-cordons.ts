/** The writes for zones that are out of use: their record in the state ConfigMap, and the taint on their Nodes. */
import { ZONE_TAINT } from '../../model/kubernetes/keys.ts';
import type { Taint } from '../../model/kubernetes/taint.ts';
import type { ZoneCordon } from '../../model/stored/zone-cordon.ts';
import type { KubeClient } from './api/client.ts';
import { editNode } from './nodes/nodes.ts';
import { updateState } from './state.ts';
import { taintsWithout } from './nodes/taints.ts';

/** The CLI and the dispatcher both write the list. */
export const updateCordons = (kube: KubeClient, namespace: string, change: (stored: ZoneCordon[]) => ZoneCordon[]) =>
  updateState(kube, namespace, 'cordonedZones', change);

/** Replaces the Node's zone taint, or takes it off. */
export async function setZoneTaint(kube: KubeClient, nodeName: string, taint: Taint | undefined): Promise<void> {
  await editNode(kube, nodeName, (node) => {
    const others = taintsWithout(node, ZONE_TAINT.key);
    return { spec: { taints: taint ? [...others, taint] : others } };
  });
}
