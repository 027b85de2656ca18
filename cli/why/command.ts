/** `neap why`: explains why a node is not removed, or why a pod has no node. */
import type { V1Pod } from '@kubernetes/client-node';
import type { Client } from '@temporalio/client';
import { readStatus } from '../../activities/kubernetes/status.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { type NodeStatus, nodeStatusQuery } from '../../model/messages/node.ts';
import { nodeWorkflowId } from '../../model/messages/names.ts';
import { isOverdue } from '../../model/stored/status.ts';
import { toTheSecond } from '../../model/text/wording.ts';
import { type ClusterOptions, nodeNamed, withCluster } from '../cluster.ts';
import { findNamespace } from '../namespace.ts';
import { print, printJson } from '../output.ts';
import { type TemporalOptions, withTemporal } from '../temporal.ts';
import { formatAnswer, type WhyAnswer, type WhySources } from './answer.ts';
import { whyNode } from './node.ts';
import { whyPod } from './pod.ts';

const QUERY_TIMEOUT_MS = 10_000;
const NAME = '([a-z0-9][-.a-z0-9]*)';
const SUBJECT = new RegExp(`^(?:nodes?/${NAME}|pods?/(?:${NAME}/)?${NAME})$`, 'i');

export interface WhyOptions extends ClusterOptions, TemporalOptions {
  neapNamespace?: string;
  output: 'text' | 'json';
}

export async function whyCommand(written: string, options: WhyOptions): Promise<void> {
  const [subject, nodeName, namespace = 'default', podName = ''] = SUBJECT.exec(written.trim()) ?? [];
  if (!subject) throw new UserError(`ask about node/NAME or pod/NAMESPACE/NAME, not "${written}"`);
  const answer = await withCluster(options, (kube) => {
    let found: Promise<string | undefined> | undefined;
    return answerAbout(nodeName ? { nodeName } : { namespace, podName }, {
      kube,
      neapNamespace: async () => options.neapNamespace ?? (found ??= findNamespace(kube)),
      statusOf: (id) => withTemporal(options, (temporal) => statusOf(temporal, id)),
    });
  });
  if (options.output === 'json') printJson(answer);
  else print(formatAnswer(answer, Date.now()));
}

type Subject = { nodeName: string } | { namespace: string; podName: string };

export async function answerAbout(subject: Subject, sources: WhySources): Promise<WhyAnswer> {
  const answer = await ('nodeName' in subject
    ? whyNode(await nodeNamed(sources.kube, subject.nodeName), sources)
    : aboutPod(subject.namespace, subject.podName, sources));
  // Whoever may read a Node or a pod need not be allowed to read the status.
  const { stale, priceNote } = await fromStatus(sources).catch(() => ({ stale: undefined, priceNote: undefined }));
  return { ...answer, stale, priceNote: answer.hourlyCost === undefined ? undefined : priceNote };
}

/** Annotations and Events stay when Neap stops. Only the status tells whether a leader still keeps them up. */
async function fromStatus({ kube, neapNamespace }: WhySources): Promise<Pick<WhyAnswer, 'stale' | 'priceNote'>> {
  const namespace = await neapNamespace();
  const status = namespace === undefined ? undefined : await readStatus(kube, namespace);
  if (!status) return { stale: 'no dispatcher has published a status' };
  const { stopped, updatedAt, priceNote } = status;
  if (stopped !== undefined) return { stale: `scaling has stopped: ${stopped}`, priceNote };
  const stale = isOverdue(status, Date.now())
    ? `no dispatcher has reported since ${toTheSecond(updatedAt)}`
    : undefined;
  return { stale, priceNote };
}

async function aboutPod(namespace: string, name: string, sources: WhySources): Promise<WhyAnswer> {
  const pod = await sources.kube.get<V1Pod>(`/api/v1/namespaces/${namespace}/pods/${name}`);
  if (!pod) throw new UserError(`namespace ${namespace} has no pod named ${name}`);
  return whyPod(pod, sources);
}

async function statusOf(temporal: Client, machineId: string): Promise<NodeStatus> {
  const workflowId = nodeWorkflowId(machineId);
  try {
    return await temporal.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () =>
      temporal.workflow.getHandle(workflowId).query(nodeStatusQuery),
    );
  } catch (error) {
    throw new UserError(`cannot ask ${workflowId} what it waits for: ${messageOf(error)}`);
  }
}
