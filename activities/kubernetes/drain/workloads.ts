/** Reads the controller of a pod, and counts its replicas. */
import type { V1Deployment, V1Pod, V1ReplicaSet, V1StatefulSet } from '@kubernetes/client-node';
import type { Replica, ReplicaCount } from '../../../model/disruption/pace.ts';
import { isForOneNode } from '../../../model/disruption/surge.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { controllerRefOf } from '../../../model/kubernetes/owner.ts';
import { selectsItself } from '../../../model/kubernetes/pods/affinity.ts';
import { type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { selectorOf } from '../../../model/kubernetes/selector.ts';
import type { Millis } from '../../../model/text/duration.ts';
import type { Reads } from '../api/cached-reads.ts';
import { readClaim } from '../pods.ts';

export type Controller =
  | { kind: 'Deployment'; object: V1Deployment }
  | { kind: 'StatefulSet'; object: V1StatefulSet }
  | { kind: 'ReplicaSet'; object: V1ReplicaSet };

/** Kubernetes' default for both `maxUnavailable` and `maxSurge`. */
const DEFAULT_SHARE = '25%';
/** The default `progressDeadlineSeconds`, and the value that stands for no deadline. Neither says how long a start takes. */
const UNTELLING_DEADLINES = [600, 2 ** 31 - 1];

export const appsPath = (namespace: string | undefined, resource: string, name: string): string =>
  `/apis/apps/v1/namespaces/${namespace}/${resource}/${encodeURIComponent(name)}`;

const timeOf = (time: Date | undefined) => new Date(time ?? 0).getTime();
const readiness = ({ status }: V1Pod) => status?.conditions?.find(({ type }) => type === 'Ready');

/** Undefined for a kind whose number of replicas cannot be read, and for a controller that is being deleted. */
export async function controllerOf(
  kube: Reads,
  pod: V1Pod,
  { namespace, workload }: PodRecord,
): Promise<Controller | undefined> {
  const read = async (kind: Controller['kind'], name: string) => {
    const object = await kube.get<Controller['object']>(appsPath(namespace, `${kind.toLowerCase()}s`, name));
    return object && !object.metadata?.deletionTimestamp ? ({ kind, object } as Controller) : undefined;
  };
  const owner = controllerRefOf(pod.metadata);
  if (owner?.kind !== 'StatefulSet' && owner?.kind !== 'ReplicaSet') return undefined;
  // Other controllers name their ReplicaSets as a Deployment does.
  const deployed =
    workload?.kind === 'Deployment' ? await read('Deployment', workload.id.replace(/.*\//, '')) : undefined;
  if (deployed) return deployed;
  const direct = await read(owner.kind, owner.name);
  // Another API group may have a kind of the same name.
  return direct?.object.metadata?.uid === owner.uid ? direct : undefined;
}

/** Selectors overlap: a canary's pods, or a Job's, often carry the same labels. So the caller checks the owners. */
export function podsSelectedBy(kube: Reads, { metadata, spec }: Controller['object']): Promise<V1Pod[]> {
  const labelSelector = selectorOf(spec?.selector)
    ?.map(({ key, operator, values }) =>
      values.length > 0
        ? `${key} ${operator.toLowerCase()} (${values.join()})`
        : operator === 'Exists'
          ? key
          : `!${key}`,
    )
    .join();
  return kube.list<V1Pod>(`/api/v1/namespaces/${metadata?.namespace}/pods`, { labelSelector });
}

/** Ready, and for as long as its controller's `minReadySeconds` asks. */
export function isAvailable(pod: V1Pod, { spec }: Controller['object']): boolean {
  const ready = readiness(pod);
  if (ready?.status !== 'True') return false;
  return !spec?.minReadySeconds || timeOf(ready.lastTransitionTime) + spec.minReadySeconds * 1000 <= Date.now();
}

const scaled = (share: number | string, whole: number) =>
  typeof share === 'number' ? share : (parseInt(share) * whole) / 100;

/** Whether a rollout of the Deployment may run more pods than its `replicas`. */
export const allowsSurge = ({ spec }: V1Deployment): boolean =>
  spec?.strategy?.type !== 'Recreate' && scaled(spec?.strategy?.rollingUpdate?.maxSurge ?? DEFAULT_SHARE, 1) > 0;

/** What can be told without listing the pods. */
export function limitsOfRollout(
  { kind, object }: Controller,
  timeout: Millis,
): Pick<ReplicaCount, 'desired' | 'maxUnavailable' | 'startTime' | 'gracePeriod'> {
  const { replicas: desired = 1, minReadySeconds = 0, template } = object.spec ?? {};
  const { strategy, progressDeadlineSeconds: deadline = 0 } = (kind === 'Deployment' && object.spec) || {};
  // `Recreate` keeps two versions from running together. It does not ask for a drain to stop every pod at once.
  const share = kind === 'StatefulSet' ? 1 : (strategy?.rollingUpdate?.maxUnavailable ?? DEFAULT_SHARE);
  return {
    desired,
    // Even at 100%, one pod stays until a successor has shown that it can start.
    maxUnavailable: Math.max(Math.min(Math.floor(scaled(share, desired)), desired - 1), 1),
    startTime: Math.max(timeout, UNTELLING_DEADLINES.includes(deadline) ? 0 : deadline * 1000) + minReadySeconds * 1000,
    gracePeriod: (template?.spec?.terminationGracePeriodSeconds ?? 30) * 1000,
  };
}

export async function countReplicas(kube: Reads, controller: Controller, timeout: Millis): Promise<ReplicaCount> {
  const { kind, object } = controller;
  const { namespace, name, uid } = object.metadata ?? {};
  const own = (await podsSelectedBy(kube, object)).filter((pod) => {
    const workload = podRecord(pod)?.workload;
    if (!workload) return false;
    return kind === 'Deployment'
      ? workload.id === `${namespace}/${kind}/${name}`
      : controllerRefOf(pod.metadata)?.uid === uid;
  });
  const staying = own.filter(({ metadata }) => !metadata?.deletionTimestamp);
  const limits = limitsOfRollout(controller, timeout);
  return {
    ...limits,
    // A StatefulSet scales down one pod at a time, and the pod that is stopping is that one.
    desired: kind === 'StatefulSet' ? Math.max(limits.desired, own.length) : limits.desired,
    pods: staying.map((pod) => replicaOf(pod, object)),
    rollingOut: isRollingOut(controller, staying),
  };
}

/** Why all the controller's pods must be on one node, if they must. `pod` is one of them. */
export async function tieToOneNode(kube: Reads, { object }: Controller, pod: PodRecord): Promise<string | undefined> {
  const { namespace, shape } = pod;
  const attracts = shape.podAffinity?.some((term) => term.topologyKey === LABEL.hostname && selectsItself(pod, term));
  if (attracts) return 'their affinity keeps them on one node';
  // A StatefulSet's own claims are not in its template.
  for (const { persistentVolumeClaim } of object.spec?.template?.spec?.volumes ?? []) {
    if (!persistentVolumeClaim) continue;
    const { claimName } = persistentVolumeClaim;
    const claim = await readClaim(kube, namespace, claimName);
    if (isForOneNode(claim?.spec?.accessModes ?? [])) return `they share the ReadWriteOnce claim ${claimName}`;
  }
  return undefined;
}

const replicaOf = (pod: V1Pod, controller: Controller['object']): Replica => ({
  uid: pod.metadata?.uid ?? '',
  createdMs: timeOf(pod.metadata?.creationTimestamp),
  available: isAvailable(pod, controller),
  changedMs: timeOf(readiness(pod)?.lastTransitionTime ?? pod.metadata?.creationTimestamp),
});

function isRollingOut({ kind, object }: Controller, pods: V1Pod[]): boolean {
  // The controller has yet to act on the last change, which may start a rollout.
  if ((object.status?.observedGeneration ?? Infinity) < (object.metadata?.generation ?? 0)) return true;
  if (kind === 'ReplicaSet') return false;
  if (kind === 'StatefulSet') {
    const { type, rollingUpdate } = object.spec?.updateStrategy ?? {};
    const revision = object.status?.updateRevision;
    const isDue = ({ metadata }: V1Pod) =>
      metadata?.labels?.['controller-revision-hash'] !== revision &&
      Number(metadata?.name?.replace(/.*-/, '')) >= (rollingUpdate?.partition ?? 0);
    return type !== 'OnDelete' && pods.some(isDue);
  }
  const gaveUp = object.status?.conditions?.some(({ type, status }) => type === 'Progressing' && status === 'False');
  const revisions = new Set(pods.map(({ metadata }) => metadata?.labels?.[LABEL.templateHash]));
  return revisions.size > 1 && !object.spec?.paused && !gaveUp;
}
