/** Which workloads of the input still have pods to make, and how many. */
import type { V1ObjectMeta, V1Pod } from '@kubernetes/client-node';
import type { Labels } from '../../model/catalog/offering.ts';
import { ANNOTATION } from '../../model/kubernetes/keys.ts';
import { someOf } from '../../model/text/wording.ts';
import { UserError } from '../../model/text/errors.ts';
import { DIRECT_CONTROLLERS, INDIRECT_CONTROLLERS, type PodSet, type WorkloadObject } from './controllers.ts';
import type { InputObject, Input } from './input.ts';
import { scalersIn } from './scalers.ts';

/** More than three times the 150,000 pods that Kubernetes supports. */
const MAX_PODS = 500_000;

type Entry = InputObject<{ metadata: V1ObjectMeta }>;

/** Each function is given only objects of its own kind. */
const CONTROLLERS = { ...DIRECT_CONTROLLERS, ...INDIRECT_CONTROLLERS } as unknown as Readonly<
  Record<string, (entry: Entry, input: Input) => PodSet[]>
>;

export const WORKLOAD_KINDS = Object.keys(CONTROLLERS);

export interface Workload extends InputObject<WorkloadObject> {
  /** That of its pods' controller. */
  kind: string;
  /** That of the object in the input, such as a CronJob. */
  writtenAs?: string;
  replicas: number;
  labels?: Labels;
}

const controllerOf = (metadata: V1ObjectMeta | undefined) =>
  metadata?.ownerReferences?.find(({ controller }) => controller !== false);

function ownerOf({ namespace, object }: Entry): string | undefined {
  const owner = controllerOf(object.metadata);
  return owner && `${owner.kind}/${namespace}/${owner.name}`;
}

/** `Kind/namespace/name` of the workloads that a pod may belong to. */
function ownersOf(pod: Entry, input: Input): string[] {
  const { namespace, name, object } = pod;
  const owner = controllerOf(object.metadata);
  // A StatefulSet adopts the pods that have its names.
  if (!owner) return /-\d+$/.test(name) ? [`StatefulSet/${namespace}/${name.replace(/-\d+$/, '')}`] : [];
  if (owner.kind !== 'ReplicaSet') return [ownerOf(pod)!];
  const set = input.get<WorkloadObject>('ReplicaSet', namespace, owner.name);
  // A dump may leave the ReplicaSets out. A Deployment or a Rollout names each after itself and a hash.
  const kind = object.metadata.labels?.['rollouts-pod-template-hash'] ? 'Rollout' : 'Deployment';
  return [ownerOf(pod)!, (set ? ownerOf(set) : `${kind}/${namespace}/${owner.name?.replace(/-[^-]+$/, '')}`) ?? ''];
}

/** The workloads whose pods are in the input, or are counted for another object of it. */
function accountedFor(input: Input, pods: readonly InputObject<V1Pod & Entry['object']>[]): Set<string | undefined> {
  const keys = new Set<string | undefined>();
  for (const pod of pods) {
    // A finished pod is part of a Job's work. Other workloads replace it.
    const finished = /^(Succeeded|Failed)$/.test(pod.object.status?.phase ?? '');
    for (const owner of ownersOf(pod, input)) if (!finished || owner.startsWith('Job/')) keys.add(owner);
  }
  for (const { namespace, name, object } of input.all<WorkloadObject>('ReplicaSet')) {
    const owner = controllerOf(object.metadata);
    if (owner && input.has(owner.kind, namespace, owner.name)) keys.add(`ReplicaSet/${namespace}/${name}`);
  }
  for (const kind of ['Job', 'RayCluster']) for (const made of input.all<WorkloadObject>(kind)) keys.add(ownerOf(made));
  return keys;
}

export function workloadsWithoutPods(input: Input): Workload[] {
  const pods = input.all<V1Pod & Entry['object']>('Pod');
  const [accounted, scalers] = [accountedFor(input, pods), scalersIn(input)];
  const isDump = pods.some(({ object }) => object.metadata.uid);

  const workloads: Workload[] = [];
  let total = pods.length;
  for (const [writtenAs, podSetsOf] of Object.entries(CONTROLLERS)) {
    for (const entry of input.all<Entry['object']>(writtenAs)) {
      const { metadata } = entry.object;
      const key = `${writtenAs}/${entry.namespace}/${entry.name}`;
      if (accounted.has(key) || metadata.deletionTimestamp) continue;
      // A dump has the pods of such a workload if it has any at that moment.
      if (isDump && metadata.uid && writtenAs in INDIRECT_CONTROLLERS) continue;
      for (const { kind, replicas: written, suffix, labels, spec } of podSetsOf(entry, input)) {
        const replicas = scalers.get(key)?.(written) ?? written;
        if (replicas === 0) continue;
        if ((total += replicas) > MAX_PODS) {
          const most = MAX_PODS.toLocaleString('en');
          throw new UserError(`${entry.origin}: its ${replicas} pods take the input past the limit of ${most} pods`);
        }
        const name = suffix ? `${entry.name}-${suffix}` : entry.name;
        workloads.push({ ...entry, name, object: { metadata, spec }, kind, writtenAs, replicas, labels });
      }
    }
  }
  return workloads;
}

const READ_FROM_PODS_ONLY = [ANNOTATION.spread, ANNOTATION.onDemand, ANNOTATION.safeToEvict];

/** A sentence for each key that some workloads have on themselves, and not in their pod templates. */
export function misplacedAnnotations(input: Input): string[] {
  const has = (metadata: V1ObjectMeta | undefined, key: string) =>
    (metadata?.annotations?.[key] ?? metadata?.labels?.[key]) !== undefined;
  return READ_FROM_PODS_ONLY.flatMap((key) => {
    const ids = ['StatefulSet', 'Deployment', 'ReplicaSet', 'ReplicationController', 'Job'].flatMap((kind) =>
      input
        .all<WorkloadObject>(kind)
        // A Deployment copies its annotations to its ReplicaSets.
        .filter(({ object: { metadata } }) => has(metadata, key) && controllerOf(metadata)?.kind !== 'Deployment')
        .filter(({ object }) => !has(object.spec.template.metadata, key))
        .map(({ namespace, name }) => `${namespace}/${kind}/${name}`),
    );
    return ids.length > 0 ? `${key} of ${someOf(ids)} is ignored: it belongs in spec.template.metadata.` : [];
  });
}
