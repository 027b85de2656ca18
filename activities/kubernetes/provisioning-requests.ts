/** The live reads and the writes that decide a ProvisioningRequest. */
import type { V1APIGroupList, V1Node } from '@kubernetes/client-node';
import type { Config } from '../../model/config/config.ts';
import type { RequestRef } from '../../model/messages/gang.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { isLeaving, nodeRecord } from '../../model/kubernetes/node.ts';
import {
  type RequestAnswer,
  conditionsAfter,
  type ProvisioningRequest,
  REQUEST_API,
  type RequestStage,
  stageOf,
} from '../../model/kubernetes/provisioning-request.ts';
import { formatTime } from '../../model/text/wording.ts';
import type { KubeTools } from '../dependencies.ts';
import type { KubeClient } from './api/client.ts';
import { recordEvent } from './events.ts';
import { readAwaited } from './nodes/readiness.ts';
import { awaitsUseHooks } from '../../model/kubernetes/readiness.ts';

export const REQUESTS_PATH = `/apis/${REQUEST_API}/provisioningrequests`;

const pathOf = ({ namespace, name }: RequestRef) =>
  `/apis/${REQUEST_API}/namespaces/${namespace}/provisioningrequests/${name}`;

async function findRequest(kube: KubeClient, ref: RequestRef): Promise<ProvisioningRequest | undefined> {
  const found = await kube.get<ProvisioningRequest>(pathOf(ref)).catch(async (error: unknown) => {
    // Once the CRD is deleted the answer is a plain 404, as from a proxy that has lost its route.
    const { groups } = await kube.request<V1APIGroupList>('GET', '/apis');
    if (groups.some(({ versions }) => versions.some(({ groupVersion }) => groupVersion === REQUEST_API))) throw error;
    return undefined;
  });
  return found?.metadata?.uid === ref.uid && !found.metadata.deletionTimestamp ? found : undefined;
}

export async function requestStage(kube: KubeClient, ref: RequestRef): Promise<RequestStage | 'gone'> {
  const found = await findRequest(kube, ref);
  return found ? stageOf(found.status?.conditions ?? []) : 'gone';
}

const hasNode = async (kube: KubeClient, hostname: string) =>
  (await kube.list('/api/v1/nodes', { labelSelector: `${LABEL.hostname}=${hostname}` })).length > 0;

/**
 * Sets the request's condition and returns its stage, which differs from `answer.stage` if another write came first.
 */
export async function answerRequest(
  { kube, log }: KubeTools,
  ref: RequestRef,
  answer: RequestAnswer,
): Promise<RequestStage | 'gone'> {
  const found = await findRequest(kube, ref);
  if (!found) return 'gone';
  const { generation, resourceVersion } = found.metadata ?? {};
  const before = found.status?.conditions ?? [];
  const lastTransitionTime = formatTime(Date.now());
  const conditions = conditionsAfter(before, answer, { lastTransitionTime, observedGeneration: generation });
  const { stage, reason, message, details, lostHostname } = answer;
  if (!conditions || (lostHostname !== undefined && (await hasNode(kube, lostHostname)))) return stageOf(before);

  // In one write, because Kueue reads the details only when it first sees the condition.
  const status = { conditions, provisioningClassDetails: details };
  await kube.patch(`${pathOf(ref)}/status`, { metadata: { resourceVersion }, status });
  const type = stage === 'failed' || stage === 'revoked' ? 'Warning' : 'Normal';
  await recordEvent({ kube, log }, { ...ref, apiVersion: REQUEST_API }, { type, reason, message });
  return stage;
}

/** The nodes among `names` that could not take a pod now, even without their hold taint. */
export async function unusableNodes(kube: KubeClient, config: Config, names: string[]): Promise<string[]> {
  const unusable = new Set(names);
  for await (const { items } of kube.pages<V1Node>('/api/v1/nodes')) {
    for (const node of items.filter(({ metadata }) => unusable.has(metadata?.name ?? '')).map(nodeRecord)) {
      const profile = config.profiles.find(({ name }) => name === node.labels[LABEL.profile]);
      const up = profile && node.phase !== 'ready' ? !(await readAwaited(kube, config, node)) : node.ready;
      if (
        up &&
        !awaitsUseHooks(node, config, Date.now()) &&
        !node.cordoned &&
        !isLeaving(node) &&
        node.phase !== 'terminating'
      )
        unusable.delete(node.name);
    }
  }
  return [...unusable];
}
