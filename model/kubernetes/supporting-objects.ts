/** The objects besides pods, Nodes and DaemonSets that decide where a pod can run. */
import type { V1LimitRange, V1Namespace, V1PriorityClass, V1RuntimeClass } from '@kubernetes/client-node';
import { claimTemplateRecord, deviceClaimRecord, deviceClassRecord } from './device-claims.ts';
import { RESOURCE_API, sliceRecord } from './devices.ts';
import { csiDriverRecord, storageCapacityRecord } from './storage-capacity.ts';
import { claimRecord, csiNodeRecord, storageClassRecord, volumeRecord } from './storage.ts';
import { type TemplateRecord, templateRecord } from './pods/template-record.ts';

/** The API server fills `default` from `max`, and `defaultRequest` from `default` and then `min`. A file may not have. */
function limitRangeRecord({ metadata, spec }: V1LimitRange) {
  const defaultRequests: Record<string, string> = {};
  for (const item of spec?.limits ?? []) {
    if (item.type !== 'Container') continue;
    // The client library renames the field; the API and files do not.
    const limits = item._default ?? (item as { default?: Record<string, string> }).default;
    Object.assign(defaultRequests, item.min, item.max, limits, item.defaultRequest);
  }
  return { namespace: metadata?.namespace ?? 'default', name: metadata?.name ?? '', defaultRequests };
}

/** By kind: where the API server lists it, and what is kept of it. The dispatcher and `neap plan` both go by this. */
export const SUPPORTING_KINDS = {
  Namespace: {
    path: '/api/v1/namespaces',
    slim: ({ metadata }: V1Namespace) => ({ name: metadata?.name ?? '', labels: metadata?.labels ?? {} }),
  },
  PersistentVolume: { path: '/api/v1/persistentvolumes', slim: volumeRecord },
  PersistentVolumeClaim: { path: '/api/v1/persistentvolumeclaims', slim: claimRecord },
  StorageClass: { path: '/apis/storage.k8s.io/v1/storageclasses', slim: storageClassRecord },
  CSINode: { path: '/apis/storage.k8s.io/v1/csinodes', slim: csiNodeRecord },
  // The roles of release 0.1.0 do not allow these two.
  CSIDriver: { path: '/apis/storage.k8s.io/v1/csidrivers', slim: csiDriverRecord, mayBeForbidden: true },
  CSIStorageCapacity: {
    path: '/apis/storage.k8s.io/v1/csistoragecapacities',
    slim: storageCapacityRecord,
    mayBeForbidden: true,
  },
  LimitRange: { path: '/api/v1/limitranges', slim: limitRangeRecord },
  RuntimeClass: {
    path: '/apis/node.k8s.io/v1/runtimeclasses',
    slim: ({ metadata, overhead, scheduling }: Partial<V1RuntimeClass>) => ({
      name: metadata?.name ?? '',
      overhead: overhead?.podFixed,
      nodeSelector: scheduling?.nodeSelector,
      tolerations: scheduling?.tolerations,
    }),
  },
  PriorityClass: {
    path: '/apis/scheduling.k8s.io/v1/priorityclasses',
    slim: ({ metadata, value = 0, globalDefault, preemptionPolicy }: V1PriorityClass) => ({
      name: metadata?.name ?? '',
      value,
      globalDefault: globalDefault === true,
      preemptionPolicy,
    }),
  },
  ReplicaSet: { path: '/apis/apps/v1/replicasets', slim: templateRecord },
  StatefulSet: { path: '/apis/apps/v1/statefulsets', slim: templateRecord },
  Job: { path: '/apis/batch/v1/jobs', slim: templateRecord },
  // A cluster before 1.34 serves none of these.
  DeviceClass: { path: `${RESOURCE_API}/deviceclasses`, slim: deviceClassRecord, optional: true },
  ResourceClaim: { path: `${RESOURCE_API}/resourceclaims`, slim: deviceClaimRecord, optional: true },
  ResourceClaimTemplate: { path: `${RESOURCE_API}/resourceclaimtemplates`, slim: claimTemplateRecord, optional: true },
  ResourceSlice: { path: `${RESOURCE_API}/resourceslices`, slim: sliceRecord, optional: true },
} as const;

export type SupportingKind = keyof typeof SUPPORTING_KINDS;

export type SupportingObjects = {
  readonly [Kind in SupportingKind]?: readonly NonNullable<ReturnType<(typeof SUPPORTING_KINDS)[Kind]['slim']>>[];
} & {
  /** Only from files, which may leave out the ReplicaSets. */
  readonly Deployment?: readonly TemplateRecord[];
};
