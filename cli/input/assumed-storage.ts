/** The claims, volumes and StorageClasses that a cluster would have once the input was applied to it. */
import type { V1PersistentVolumeClaim, V1Pod, V1PodSpec, V1StorageClass } from '@kubernetes/client-node';
import { type Storage, withClaimsBound } from './claim-binding.ts';
import type { Input } from './input.ts';
import { claimsOf } from './workload-pods.ts';
import type { Workload } from './workloads.ts';

const ephemeralClaims = (namespace: string, pod: string, spec: V1PodSpec | undefined): V1PersistentVolumeClaim[] =>
  (spec?.volumes ?? []).flatMap(({ name, ephemeral }) =>
    ephemeral ? { metadata: { namespace, name: `${pod}-${name}` }, spec: ephemeral.volumeClaimTemplate?.spec } : [],
  );

/**
 * A Helm chart names StorageClasses and expects the cluster to have them. If the input holds none at all, each class
 * that a claim asks for is assumed to create its volumes in whichever zone the pod runs.
 */
function assumedClasses(claims: readonly V1PersistentVolumeClaim[]): V1StorageClass[] {
  // An empty name asks for a volume that has no class.
  const unbound = claims.filter(({ spec }) => !spec?.volumeName && spec?.storageClassName !== '');
  return [...new Set(unbound.map(({ spec }) => spec?.storageClassName))].map((name) => ({
    metadata: {
      name: name ?? '(default)',
      annotations: { 'storageclass.kubernetes.io/is-default-class': String(name === undefined) },
    },
    provisioner: '(assumed)',
    volumeBindingMode: 'WaitForFirstConsumer',
  }));
}

/** `workloads` are those whose pods are yet to be made, with the names of those pods. */
export function storageOf(input: Input, workloads: readonly { workload: Workload; names: string[] }[]): Storage {
  const all = <T>(kind: keyof Storage) => input.all<T>(kind).map(({ object }) => object);
  const made = [
    ...workloads.flatMap(({ workload, names }) => [
      ...claimsOf(workload, names),
      ...names.flatMap((pod) => ephemeralClaims(workload.namespace, pod, workload.object.spec.template.spec)),
    ]),
    ...input.all<V1Pod>('Pod').flatMap(({ namespace, name, object }) =>
      // The claim of a pod that a cluster has is that cluster's too, even if it was not dumped.
      ephemeralClaims(namespace, name, object.spec).map(({ metadata, spec }) => ({
        metadata: { ...metadata, uid: object.metadata?.uid },
        spec,
      })),
    ),
  ].filter(({ metadata }) => !input.has('PersistentVolumeClaim', metadata!.namespace!, metadata!.name!));

  const storage = withClaimsBound({
    PersistentVolumeClaim: [...all<V1PersistentVolumeClaim>('PersistentVolumeClaim'), ...made],
    PersistentVolume: all('PersistentVolume'),
    StorageClass: all('StorageClass'),
  });
  if (input.recording || storage.StorageClass.length > 0) return storage;
  return { ...storage, StorageClass: assumedClasses(storage.PersistentVolumeClaim) };
}
