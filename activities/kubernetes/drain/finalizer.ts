import { otherFinalizers } from '../../../model/kubernetes/finalizer.ts';
import { ANNOTATION, NODE_FINALIZER } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { KubeClient } from '../api/client.ts';
import { editNode } from '../nodes/nodes.ts';

/**
 * Removes only Neap's finalizer. With `phase`, it also writes that annotation, in case another finalizer keeps the
 * Node.
 */
export async function releaseFinalizer(
  kube: KubeClient,
  { name, uid }: Pick<NodeRecord, 'name' | 'uid'>,
  phase?: 'terminating',
): Promise<void> {
  await editNode(kube, name, ({ metadata }) => {
    if (metadata?.uid !== uid) return undefined;
    const hasPhase = phase === undefined || metadata.annotations?.[ANNOTATION.phase] === phase;
    if (hasPhase && !metadata.finalizers?.includes(NODE_FINALIZER)) return undefined;
    return {
      metadata: { finalizers: otherFinalizers(metadata.finalizers), annotations: { [ANNOTATION.phase]: phase } },
    };
  });
}
