import { ANNOTATION } from '../../../model/kubernetes/keys.ts';
import { type Notice, readNotice } from '../../../model/clouds/notice.ts';
import { ignoring, type KubeClient } from '../api/client.ts';
import { retryOnConflict } from '../api/conflicts.ts';
import { findNode, nodePath, type NodeTarget } from './nodes.ts';

type Revision = { kind: 'no-node' | 'unchanged' } | { kind: 'changed'; before?: Notice; after?: Notice };

/** Revises the notice on the live Node. `revise` returns its argument to leave it as it is. */
export function reviseNotice(
  kube: KubeClient,
  target: NodeTarget,
  revise: (current: Notice | undefined) => Notice | undefined,
): Promise<Revision> {
  return retryOnConflict<Revision>(`node ${target.nodeName}`, async () => {
    const { metadata } = (await findNode(kube, target, { search: false })) ?? {};
    if (!metadata?.name) return { kind: 'no-node' };
    const before = readNotice(metadata.annotations?.[ANNOTATION.notice]);
    const after = revise(before);
    if (after === before) return { kind: 'unchanged' };

    // The resourceVersion keeps this from overwriting a more severe notice that was written meanwhile.
    const annotations = { [ANNOTATION.notice]: after ? JSON.stringify(after) : null };
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations } };
    const written = await kube.patch(nodePath(metadata.name), patch).catch(ignoring(404, 409));
    return written ? { kind: 'changed', before, after } : 'conflict';
  });
}
