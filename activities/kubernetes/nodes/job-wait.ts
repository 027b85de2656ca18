import type { V1Node } from '@kubernetes/client-node';
import { isMarkedAs, type JobWaitMarks } from '../../../model/disruption/jobs.ts';
import { ANNOTATION, JOB_TAINT_KEY } from '../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import type { KubeClient } from '../api/client.ts';
import { editNode } from './nodes.ts';
import { taintsWithout } from './taints.ts';

/** Writes or removes the annotation and the taint `neap.sh/awaiting-jobs`. Returns the Node if that changed it. */
export async function markJobWait(
  kube: KubeClient,
  { name, uid }: { name: string; uid: string },
  marks: JobWaitMarks,
): Promise<V1Node | undefined> {
  const edited = await editNode(kube, name, (node) => {
    if (node.metadata?.uid !== uid || isMarkedAs(nodeRecord(node), marks)) return undefined;
    const { wait, effect } = marks;
    const others = taintsWithout(node, JOB_TAINT_KEY);
    return {
      metadata: { annotations: { [ANNOTATION.awaitingJobs]: wait ? JSON.stringify(wait) : null } },
      spec: { taints: effect ? [...others, { key: JOB_TAINT_KEY, effect }] : others },
    };
  });
  return edited?.after;
}
