import type { V1PersistentVolumeClaim, V1Pod, V1PodDisruptionBudget } from '@kubernetes/client-node';
import type { KubeClient } from './api/client.ts';
import { type PdbRecord, pdbRecord, pdbsPath } from '../../model/kubernetes/pdb.ts';
import type { Reads } from './api/cached-reads.ts';

/** By this long after its grace period a pod has been killed, and only a finalizer or a dead kubelet keeps its record. */
const KILLED_AFTER_MS = 60_000;

export const podPath = ({ namespace, name }: { namespace?: string; name?: string } = {}): string =>
  `/api/v1/namespaces/${namespace}/pods/${name}`;

export const podsOn = (kube: KubeClient, nodeName: string): Promise<V1Pod[]> =>
  kube.list('/api/v1/pods', { fieldSelector: `spec.nodeName=${nodeName}` });

/** A pod's `deletionTimestamp` is the end of its grace period. */
export const isPastGrace = ({ metadata }: V1Pod, byMs = 0): boolean =>
  metadata?.deletionTimestamp !== undefined && new Date(metadata.deletionTimestamp).getTime() + byMs < Date.now();

export const isKilled = (pod: V1Pod): boolean => isPastGrace(pod, KILLED_AFTER_MS);

export const pdbsIn = async (kube: Reads, namespace: string): Promise<PdbRecord[]> =>
  (await kube.list<V1PodDisruptionBudget>(pdbsPath(namespace))).map(pdbRecord);

export const readClaim = (kube: Reads, namespace: string, name: string): Promise<V1PersistentVolumeClaim | undefined> =>
  kube.get(`/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`);
