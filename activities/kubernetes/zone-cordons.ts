/** The writes for zones that are out of use: their record in the state ConfigMap, and the taint on their Nodes. */
import type { V1Node } from '@kubernetes/client-node';
import { ZONE_TAINT } from '../../model/kubernetes/keys.ts';
import type { Taint } from '../../model/kubernetes/taint.ts';
import type { ZoneCordon } from '../../model/stored/zone-cordon.ts';
import { ignoring, type KubeClient } from './api/client.ts';
import { nodePath } from './nodes.ts';
import { updateState } from './state.ts';

/** The CLI and the dispatcher both write the list. */
export const updateCordons = (kube: KubeClient, namespace: string, change: (stored: ZoneCordon[]) => ZoneCordon[]) =>
  updateState(kube, namespace, 'cordonedZones', change);

/** Replaces the Node's zone taint, or takes it off. After a conflict, the caller's next look tries again. */
export async function setZoneTaint(kube: KubeClient, nodeName: string, taint: Taint | undefined): Promise<void> {
  const found = await kube.get<V1Node>(nodePath(nodeName));
  if (!found) return;
  const others = (found.spec?.taints ?? []).filter(({ key }) => key !== ZONE_TAINT.key);
  const patch = {
    metadata: { resourceVersion: found.metadata?.resourceVersion },
    spec: { taints: taint ? [...others, taint] : others },
  };
  await kube.patch(nodePath(nodeName), patch).catch(ignoring(404, 409));
}
