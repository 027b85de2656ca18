/** The only way in which Neap evicts or deletes a pod, so that the pod, its workload and the history always say why. */
import type { V1OwnerReference, V1Pod, V1ReplicaSet } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { controllerRefOf } from '../../../model/kubernetes/owner.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { briefly } from '../../briefly.ts';
import type { EvictionTools } from '../../dependencies.ts';
import { cachedReads, type Reads } from '../api/cached-reads.ts';
import { ApiError } from '../api/client.ts';
import { type EventText, recordEvent, recordPodEvent } from '../events.ts';
import { podPath } from '../pods.ts';
import { detachedFrom } from './detachment.ts';
import { appsPath } from './workloads.ts';

const EVENTS_AT_ONCE = 4;

export interface LeavingPod {
  pod: V1Pod;
  record: PodRecord;
}

export interface EvictionMotive {
  machine?: string;
  node: string;
  /** A removal's cause, or another word of that sort. */
  cause: string;
  why: string;
  workflowId?: string;
  /** Takes the place of the usual Event on the pod. */
  podEvent?: EventText;
}

export interface Evictor {
  /** Returns what has to happen before the pod can be evicted, as in "waiting for …", or undefined if it is on its way. */
  evict: (pod: LeavingPod) => Promise<string | undefined>;
  /** Whatever its PodDisruptionBudget says. `because` is why it is not evicted. */
  delete: (pod: LeavingPod, because: string, gracePeriodSeconds?: number) => Promise<void>;
}

/** The Events are written beside the evictions, and are waited for only briefly, after the last of them. */
export async function withEvictor<T>(
  tools: EvictionTools,
  motive: EvictionMotive,
  use: (evictor: Evictor) => Promise<T>,
): Promise<T> {
  const { kube, history } = tools;
  const [reads, limit] = [cachedReads(kube), pLimit(EVENTS_AT_ONCE)];
  const writes: Promise<void>[] = [];
  const announce = (leaving: LeavingPod, verb: Verb, why: string) => {
    writes.push(
      history.record(entryFor(leaving, verb, { ...motive, why })),
      limit(() => recordEvents(tools, reads, leaving, verb, { ...motive, why })),
    );
  };
  try {
    return await use({
      async evict(leaving) {
        const outcome = await requestEviction(tools, leaving.record);
        if (outcome.kind === 'evicted') announce(leaving, 'Evicted', motive.why);
        return outcome.kind === 'refused' ? outcome.waitingFor : undefined;
      },
      async delete(leaving, because, gracePeriodSeconds) {
        const { record } = leaving;
        await kube.delete(podPath(record), { uid: record.uid, gracePeriodSeconds });
        announce(leaving, 'Deleted', `${motive.why}, and ${because}`);
      },
    });
  } finally {
    await briefly(Promise.all(writes));
  }
}

type Verb = 'Evicted' | 'Deleted';
type Outcome = { kind: 'evicted' | 'gone' } | { kind: 'refused'; waitingFor: string };

async function requestEviction({ kube }: EvictionTools, pod: PodRecord): Promise<Outcome> {
  const { name, namespace, uid } = pod;
  try {
    await kube.create(`${podPath(pod)}/eviction`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name, namespace },
      deleteOptions: { preconditions: { uid } },
    });
    return { kind: 'evicted' };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.code === 404 || error.code === 409) return { kind: 'gone' };
    const cause = error.status.details?.causes?.find(({ reason }) => reason === 'DisruptionBudget');
    const budget = /disruption budget (\S+)/i.exec(cause?.message ?? '')?.[1];
    const waitingFor = budget
      ? `PodDisruptionBudget ${namespace}/${budget} to allow an eviction`
      : `the eviction of pod ${podId(pod)} to be accepted (${error.message})`;
    return { kind: 'refused', waitingFor };
  }
}

function entryFor({ pod, record }: LeavingPod, verb: Verb, { machine, node, cause, why, workflowId }: EvictionMotive) {
  const deployment = detachedFrom(pod);
  const workload = deployment ? `${record.namespace}/Deployment/${deployment}` : record.workload?.id;
  return {
    kind: 'eviction' as const,
    what: `${verb} pod ${podId(record)}`,
    reason: why,
    ...{ cause, machine, node, workflowId },
    pods: [podId(record)],
    workloads: workload === undefined ? undefined : [workload],
    // The dispatcher and a workflow may both evict a pod of an interrupted node.
    key: record.uid,
  };
}

async function recordEvents(
  tools: EvictionTools,
  reads: Reads,
  { pod, record }: LeavingPod,
  verb: Verb,
  { node, cause, why, workflowId, podEvent }: EvictionMotive,
): Promise<void> {
  const type = podEvent?.type ?? (verb === 'Deleted' ? 'Warning' : 'Normal');
  const by = workflowId === undefined ? '' : `, by workflow ${workflowId}`;
  const saying = (whom: string) => `Neap ${verb.toLowerCase()} ${whom} from node ${node} (${cause}${by}): ${why}.`;
  await recordPodEvent(tools, record, podEvent ?? { type, reason: verb, message: saying('this pod') });
  const workload = await workloadOf(reads, pod);
  if (!workload) return;
  const event = { type, reason: `Pod${verb}`, message: saying(`pod ${record.name}`) };
  await recordEvent(tools, { ...workload, namespace: record.namespace }, event);
}

/** What the pod's owner would look at: its controller, or that of its ReplicaSet. */
async function workloadOf(reads: Reads, pod: V1Pod): Promise<V1OwnerReference | undefined> {
  const { namespace, ownerReferences } = pod.metadata ?? {};
  const owner = controllerRefOf(pod.metadata);
  if (!owner) return ownerReferences?.find(({ kind, name }) => kind === 'Deployment' && name === detachedFrom(pod));
  if (owner.kind !== 'ReplicaSet') return owner;
  const set = await reads.get<V1ReplicaSet>(appsPath(namespace, 'replicasets', owner.name)).catch(() => undefined);
  return controllerRefOf(set?.metadata) ?? owner;
}
