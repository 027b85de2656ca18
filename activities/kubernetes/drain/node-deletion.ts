import type { V1Node } from '@kubernetes/client-node';
import { otherFinalizers } from '../../../model/kubernetes/finalizer.ts';
import type { KubeClient } from '../api/client.ts';
import type { Waiting } from './eviction.ts';
import { findNode, nodePath } from '../nodes/nodes.ts';
import type { RemovalTarget } from './removal-check.ts';

/** A finalizer that nothing clears must not keep an empty machine running. */
const FINALIZER_TIMEOUT_MS = 120_000;

/**
 * For a cloud with `deletesNodeFirst`. Deletes the Node while its machine still runs, since the finalizers of others
 * may need the machine. Neap's own finalizer stays until the machine has terminated. The caller has made the last
 * check. Undefined once the machine may be terminated.
 */
export async function deleteNodeFirst(kube: KubeClient, target: RemovalTarget): Promise<Waiting | undefined> {
  const { nodeUid: uid } = target;
  if (uid === undefined) return undefined;
  const name = (await findNode(kube, target, { search: true }))?.metadata?.name;
  if (name === undefined) return undefined;
  await kube.delete(nodePath(name), { uid });

  const { metadata } = (await kube.get<V1Node>(nodePath(name))) ?? {};
  // A Node that has registered anew has not been checked, and has no time of deletion.
  const deletedMs = new Date(metadata?.deletionTimestamp ?? Date.now()).getTime();
  const cleared = !metadata || (metadata.uid === uid && otherFinalizers(metadata.finalizers).length === 0);
  if (cleared || Date.now() > deletedMs + FINALIZER_TIMEOUT_MS) return undefined;
  return { kind: 'waiting', waitingFor: "the Node's finalizers", stalled: false, podsLeft: 0 };
}
