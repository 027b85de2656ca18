/** Writes and removes what steers a scale-in: the deletion costs of pods, and the taint of deletion candidates. */
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { isCandidateAs } from '../../model/disruption/scale-in.ts';
import { ANNOTATION, DELETION_CANDIDATE_TAINT } from '../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import { costPatchFor, deletionCostOf } from '../../model/kubernetes/pods/deletion-cost.ts';
import { ignoring, type KubeClient } from './api/client.ts';
import { retryOnConflict } from './api/conflicts.ts';
import { editNode } from './nodes/nodes.ts';
import { podPath } from './pods.ts';
import { taintsWithout } from './nodes/taints.ts';

const UNDONE = 'the change was accepted but not stored, as when a mutating webhook undoes it';

/**
 * Gives the pod this cost or, without one, removes Neap's. The patch holds only for the version that was read, so a cost
 * that its owner sets at the same moment is never lost. Returns whether the pod was changed.
 */
export function setDeletionCost(
  kube: KubeClient,
  pod: { namespace?: string; name?: string; uid?: string },
  cost?: number,
): Promise<boolean> {
  return retryOnConflict<boolean>(`pod ${pod.namespace}/${pod.name}`, async () => {
    const { metadata } = (await kube.get<V1Pod>(podPath(pod))) ?? {};
    const annotations = metadata && metadata.uid === pod.uid && costPatchFor(deletionCostOf(metadata), cost);
    if (!annotations) return false;
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations } };
    const stored = await kube.patch<V1Pod>(podPath(pod), patch).catch(ignoring(404, 409));
    if (!stored) return 'conflict';
    const isStored = ([key, value]: [string, string | null]) => (stored.metadata?.annotations?.[key] ?? null) === value;
    if (!Object.entries(annotations).every(isStored)) throw new Error(UNDONE);
    return true;
  });
}

/** Makes the Node a deletion candidate for this reason or, without one, ends that. Returns it as it was, if changed. */
export async function setDeletionCandidate(
  kube: KubeClient,
  { name, uid }: { name: string; uid: string },
  reason?: string,
): Promise<V1Node | undefined> {
  const edited = await editNode(kube, name, (node) => {
    if (node.metadata?.uid !== uid || isCandidateAs(nodeRecord(node), reason)) return undefined;
    const others = taintsWithout(node, DELETION_CANDIDATE_TAINT.key);
    return {
      metadata: { annotations: { [ANNOTATION.deletionCandidate]: reason ?? null } },
      spec: { taints: reason === undefined ? others : [...others, DELETION_CANDIDATE_TAINT] },
    };
  });
  if (edited && !isCandidateAs(nodeRecord(edited.after), reason)) throw new Error(UNDONE);
  return edited?.before;
}
