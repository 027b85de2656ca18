/** `neap why`: everything that keeps a node in the cluster, or a pod off one. */
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { nodePath } from '../../activities/kubernetes/nodes.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { type NodeStatus, nodeStatusQuery } from '../../model/node-messages.ts';
import { nodeWorkflowId } from '../../model/workflow-names.ts';
import { connectTemporal } from '../../workers/temporal-client.ts';
import { withCluster } from '../cluster.ts';
import { findNamespace } from '../namespace.ts';
import type { OperateOptions } from '../operate.ts';
import { type Answer, formatAnswer } from './answer.ts';
import { type Sources, whyNode } from './node.ts';
import { whyPod } from './pod.ts';

const QUERY_TIMEOUT_MS = 10_000;
const NAME = '([a-z0-9][-.a-z0-9]*)';
const SUBJECT = new RegExp(`^(?:nodes?/${NAME}|pods?/(?:${NAME}/)?${NAME})$`, 'i');

export interface WhyOptions extends OperateOptions {
  neapNamespace?: string;
}

export async function whyCommand(written: string, options: WhyOptions): Promise<void> {
  const [subject, nodeName, namespace = 'default', podName] = SUBJECT.exec(written.trim()) ?? [];
  if (!subject) throw new UserError(`ask about node/NAME or pod/NAMESPACE/NAME, not "${written}"`);
  const answer = await withCluster(options, (kube) => {
    const sources = {
      kube,
      neapNamespace: async () => options.neapNamespace ?? findNamespace(kube),
      statusOf: (id: string) => statusOf(id, options),
    };
    return nodeName ? aboutNode(nodeName, sources) : aboutPod(namespace, podName ?? '', sources);
  });
  console.log(options.output === 'json' ? JSON.stringify(answer, undefined, 2) : formatAnswer(answer, Date.now()));
}

async function aboutNode(name: string, sources: Sources): Promise<Answer> {
  const node = await sources.kube.get<V1Node>(nodePath(name));
  if (!node) throw new UserError(`the cluster has no Node named ${name}`);
  return whyNode(node, sources);
}

async function aboutPod(namespace: string, name: string, sources: Sources): Promise<Answer> {
  const pod = await sources.kube.get<V1Pod>(`/api/v1/namespaces/${namespace}/pods/${name}`);
  if (!pod) throw new UserError(`namespace ${namespace} has no pod named ${name}`);
  return whyPod(pod, sources);
}

async function statusOf(machineId: string, options: OperateOptions): Promise<NodeStatus> {
  const temporal = await connectTemporal({ address: options.temporalAddress, namespace: options.temporalNamespace });
  const workflowId = nodeWorkflowId(machineId);
  try {
    return await temporal.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () =>
      temporal.workflow.getHandle(workflowId).query(nodeStatusQuery),
    );
  } catch (error) {
    throw new UserError(`cannot ask ${workflowId} what it waits for: ${messageOf(error)}`);
  } finally {
    await temporal.connection.close();
  }
}
