/** What Neap writes on a node that it did not buy, apart from the taint and the phase of a drain. */
import type { V1Node } from '@kubernetes/client-node';
import { describeRemoval } from '../../../model/clouds/node-owners.ts';
import type { Config } from '../../../model/config/config.ts';
import { ANNOTATION, LABEL, MIGRATION_TAINT } from '../../../model/kubernetes/keys.ts';
import { type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { foreignIdOf } from '../../../model/migration/foreign-machine.ts';
import { hasMigrationTaint, isForeign } from '../../../model/migration/old-nodes.ts';
import { ignoring, type KubeClient } from '../api/client.ts';
import { checkEmpty, type RemovalBlocker, type RemovalTarget } from '../drain/removal-check.ts';
import { nodePath } from './nodes.ts';
import { setTaint } from './taints.ts';
import { OUR_EXCLUSION } from './patch.ts';

export const setMigrationTaint = (kube: KubeClient, { name, uid }: NodeRecord, on: boolean) =>
  setTaint(kube, { machineId: foreignIdOf(uid), nodeName: name }, MIGRATION_TAINT, on);

/** They say why a migration has not emptied the node yet. */
export const WAIT_ANNOTATIONS = [ANNOTATION.why, ANNOTATION.noDrainBefore, ANNOTATION.gaveUp];

export const hasMigrationMarks = (node: NodeRecord): boolean =>
  isForeign(node) && (hasMigrationTaint(node) || (node.whyAnnotation ?? node.gaveUp) !== undefined);

export async function clearMigrationMarks(kube: KubeClient, node: NodeRecord): Promise<void> {
  await setMigrationTaint(kube, node, false);
  const annotations = Object.fromEntries(WAIT_ANNOTATIONS.map((key) => [key, null]));
  await kube.patch(nodePath(node.name), { metadata: { annotations } }).catch(ignoring(404));
}

/** Pods may land on it again, so it must not pass for empty if it is cordoned later. */
export const isUncordonedAgain = ({ emptied, cordoned }: NodeRecord): boolean => emptied !== undefined && !cordoned;

/** It rejoins its load balancers too, unless another drain has begun. */
export async function forgetEmptied(kube: KubeClient, { name, labels, phase }: NodeRecord): Promise<void> {
  const rejoins = phase === undefined && labels[LABEL.excludeFromLoadBalancers] === OUR_EXCLUSION;
  const metadata = {
    annotations: { [ANNOTATION.emptied]: null },
    labels: { [LABEL.excludeFromLoadBalancers]: rejoins ? null : undefined },
  };
  await kube.patch(nodePath(name), { metadata }).catch(ignoring(404));
}

/**
 * Takes the place of a termination, after the same last check. `removal` says how the node's owner removes it. The drain
 * taint stays, so that the call can be repeated.
 */
export async function cordonEmptyNode(
  kube: KubeClient,
  config: Config,
  target: RemovalTarget,
): Promise<{ kind: 'emptied'; removal: string } | RemovalBlocker> {
  const blocker = await checkEmpty(kube, config, target);
  if (blocker) return blocker;
  const found = await kube.get<V1Node>(nodePath(target.nodeName ?? ''));
  if (!found || found.metadata?.uid !== target.nodeUid) return { kind: 'changed' };
  const node = nodeRecord(found);
  const emptied: NodeRecord['emptied'] = node.cordoned ? (node.emptied ?? 'was-cordoned') : 'cordoned';
  const patch = {
    metadata: { resourceVersion: found.metadata?.resourceVersion, annotations: { [ANNOTATION.emptied]: emptied } },
    spec: { unschedulable: true },
  };
  const written = await kube.patch(nodePath(node.name), patch).catch(ignoring(404, 409));
  return written ? { kind: 'emptied', removal: describeRemoval(node) } : { kind: 'changed' };
}
