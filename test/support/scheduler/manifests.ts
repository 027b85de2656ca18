/** API objects and parts of pod specs, beside those of `lab/workloads.ts`. */
import { LABEL } from '../../../model/kubernetes/keys.ts';

export const DRIVER = 'ebs.csi.aws.com';

export const when = (key, operator, ...values) => ({ key, operator, ...(values.length > 0 && { values }) });
export const container = (name, requests, more = {}) => ({ name, image: name, resources: { requests }, ...more });
export const sidecar = (name, requests, more = {}) => container(name, requests, { restartPolicy: 'Always', ...more });
export const required = (terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });

/** One list of conditions for each term. */
export const nodeTerms = (...terms) => ({ nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })) });
export const nodeAffinity = (...terms) => ({ affinity: { nodeAffinity: required(nodeTerms(...terms)) } });

export const spread = (app, more = {}) => ({
  topologySpreadConstraints: [
    {
      topologyKey: LABEL.zone,
      maxSkew: 1,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app } },
      ...more,
    },
  ],
});

export const mounting = (...claims) => ({
  volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
});

export const terminating = (pod) => ({
  ...pod,
  metadata: { ...pod.metadata, deletionTimestamp: '2025-01-01T00:00:00Z' },
});

export const node = (name, allocatable, labels = {}, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { [LABEL.hostname]: name, ...labels } },
  spec,
  status: { capacity: allocatable, allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
});

/** `limits` holds the most attached volumes of each driver; `undefined` for a driver that has no limit. */
export const csiNode = (name, limits) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSINode',
  metadata: { name },
  spec: {
    drivers: Object.entries(limits).map(([driver, count]) => ({
      name: driver,
      nodeID: name,
      ...(count !== undefined && { allocatable: { count } }),
    })),
  },
});

/** `zones` has one list for each term of its allowed topologies. */
export const storageClass = (name, { zones = [], ...more } = {}) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name },
  provisioner: DRIVER,
  volumeBindingMode: 'WaitForFirstConsumer',
  allowedTopologies: zones.map((values) => ({ matchLabelExpressions: [{ key: LABEL.zone, values }] })),
  ...more,
});

export const csiDriver = (name, storageCapacity = true) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIDriver',
  metadata: { name },
  spec: { storageCapacity },
});

/** `sizes` has `capacity`, `maximumVolumeSize` or both. */
export const storageCapacity = (name, storageClassName, matchLabels, sizes) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIStorageCapacity',
  metadata: { name },
  storageClassName,
  nodeTopology: matchLabels && { matchLabels },
  ...sizes,
});

export const claim = (name, { annotations, ...spec } = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, annotations },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
});

/** It has one affinity term for each of `zones`. */
export const volume = (name, { zones = [], labels, driver = DRIVER, ...spec } = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name, labels },
  spec: {
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: '1Gi' },
    csi: { driver, volumeHandle: name },
    ...(zones.length > 0 && {
      nodeAffinity: { required: nodeTerms(...zones.map((zone) => [when(LABEL.zone, 'In', zone)])) },
    }),
    ...spec,
  },
});

/** A claim and its volume, as the binding controller leaves them. */
export function boundClaim(name, { accessModes = ['ReadWriteOnce'], ...options } = {}) {
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  return [
    { ...claim(name, { volumeName: name, accessModes, annotations }), status: { phase: 'Bound' } },
    volume(name, { ...options, accessModes, claimRef: { namespace: 'default', name } }),
  ];
}
