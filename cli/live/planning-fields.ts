/** What planning reads of each kind. It lists what is kept, so a field that Kubernetes adds later cannot leak a secret. */
import type { KubernetesObject } from '@kubernetes/client-node';
import { pdbsPath } from '../../model/kubernetes/pdb.ts';
import { MARK_KEYS, POD_DELETION_COST } from '../../model/kubernetes/keys.ts';
import { holdsNoData } from '../../model/kubernetes/pods/local-storage.ts';
import { REPLICAS_KEYS } from '../../model/kubernetes/pods/template-record.ts';
import { CONSUME_KEYS } from '../../model/kubernetes/provisioning-request.ts';
import { namesDiskType } from '../../model/kubernetes/storage.ts';
import { SUPPORTING_KINDS, type SupportingKind } from '../../model/kubernetes/supporting-objects.ts';
import { isMapping } from '../../model/collections/mapping.ts';

/** `true` keeps a field whole. A mapping applies to an object, or to each one in a list. */
type Kept = true | ((value: Record<string, unknown>) => unknown) | Fields;
interface Fields {
  [key: string]: Kept;
}

function keep(value: unknown, kept: Kept): unknown {
  if (kept === true) return value;
  if (Array.isArray(value)) return value.map((item) => keep(item, kept));
  if (!isMapping(value)) return undefined;
  if (typeof kept === 'function') return kept(value);
  const result: Record<string, unknown> = {};
  for (const key in kept) if (value[key] !== undefined) result[key] = keep(value[key], kept[key]!);
  return result;
}

const whole = (...keys: string[]): Fields => Object.fromEntries(keys.map((key) => [key, true]));

const READ_PREFIXES = ['neap.sh/', 'node.elotl.co/', 'pod.elotl.co/', 'cluster-autoscaler.kubernetes.io/'];
const READ_ANNOTATIONS = new Set([
  ...CONSUME_KEYS,
  ...MARK_KEYS,
  ...REPLICAS_KEYS,
  POD_DELETION_COST,
  'kubernetes.io/config.mirror',
  'resource.kubernetes.io/pod-claim-name',
  'storageclass.kubernetes.io/is-default-class',
  'volume.beta.kubernetes.io/storage-class',
  'volume.kubernetes.io/selected-node',
  'internal.yunikorn.apache.org/placeholder',
  ...['app-id', 'task-group-name', 'placeholder'].map((key) => `yunikorn.apache.org/${key}`),
]);

const isRead = (key: string) => READ_ANNOTATIONS.has(key) || READ_PREFIXES.some((prefix) => key.startsWith(prefix));

const metadata: Fields = {
  ...whole('name', 'namespace', 'uid', 'labels', 'creationTimestamp', 'deletionTimestamp'),
  annotations: (all) => Object.fromEntries(Object.entries(all).filter(([key]) => isRead(key))),
  ownerReferences: whole('kind', 'name', 'uid', 'controller'),
};

const diskType: Kept = (all) => Object.fromEntries(Object.entries(all).filter(([key]) => namesDiskType(key)));
const claimSpec = whole('volumeName', 'storageClassName', 'resources', 'accessModes', 'volumeMode', 'selector');
const container = {
  ...whole('name', 'resources', 'restartPolicy'),
  ports: whole('containerPort', 'hostPort', 'hostIP', 'protocol'),
  volumeMounts: whole('name', 'readOnly'),
};

const podSpec: Fields = {
  ...whole('nodeName', 'nodeSelector', 'affinity', 'tolerations', 'topologySpreadConstraints', 'schedulingGates'),
  ...whole('resources', 'overhead', 'resourceClaims', 'hostNetwork', 'runtimeClassName'),
  ...whole('priority', 'priorityClassName', 'preemptionPolicy', 'schedulerName', 'restartPolicy'),
  containers: container,
  initContainers: container,
  volumes: {
    name: true,
    persistentVolumeClaim: whole('claimName'),
    ephemeral: { volumeClaimTemplate: { spec: claimSpec } },
    emptyDir: whole('medium'),
    hostPath: ({ type, path }) => ({ type, path: typeof path === 'string' && holdsNoData(path) ? path : undefined }),
  },
};

const containerStatus = whole('name', 'resources', 'allocatedResources');
const deviceClaimSpec = { devices: whole('requests', 'constraints') };

const sizes = whole('name', 'resources', 'restartPolicy');
const template: Fields = {
  metadata: whole('labels'),
  spec: { ...whole('resources', 'overhead', 'runtimeClassName'), containers: sizes, initContainers: sizes },
};

/**
 * A workload is kept only for its pod template. Its replica count is set to zero, since its pods are listed themselves.
 */
const workload = (count: 'replicas' | 'parallelism'): Fields => ({
  spec: (spec) => ({ [count]: 0, template: keep(spec.template, template) }),
  status: whole('updateRevision'),
});

const FIELDS: Record<SupportingKind | 'Node' | 'Pod' | 'DaemonSet' | 'PodDisruptionBudget', Fields> = {
  Node: {
    metadata: {
      ...metadata,
      managedFields: { ...whole('manager', 'time'), fieldsV1: { 'f:metadata': whole('f:labels') } },
    },
    spec: whole('providerID', 'unschedulable', 'taints'),
    status: { ...whole('capacity', 'allocatable'), conditions: whole('type', 'status', 'lastTransitionTime') },
  },
  Pod: {
    metadata: { ...metadata, generation: true, managedFields: whole('subresource') },
    spec: podSpec,
    status: {
      ...whole('phase', 'startTime', 'nominatedNodeName'),
      conditions: whole('type', 'status', 'reason'),
      containerStatuses: containerStatus,
      initContainerStatuses: containerStatus,
    },
  },
  DaemonSet: { spec: { template: { metadata: whole('labels'), spec: podSpec } } },
  PodDisruptionBudget: {
    spec: true,
    status: whole('observedGeneration', 'disruptionsAllowed', 'currentHealthy', 'desiredHealthy', 'expectedPods'),
  },
  ReplicaSet: workload('replicas'),
  StatefulSet: workload('replicas'),
  Job: workload('parallelism'),
  Namespace: {},
  PersistentVolume: {
    spec: {
      ...whole('nodeAffinity', 'storageClassName', 'capacity', 'accessModes', 'volumeMode'),
      ...{
        csi: { driver: true, volumeAttributes: diskType },
        awsElasticBlockStore: {},
        gcePersistentDisk: {},
        azureDisk: {},
      },
      claimRef: whole('namespace', 'name'),
    },
  },
  PersistentVolumeClaim: { spec: claimSpec },
  StorageClass: { ...whole('provisioner', 'volumeBindingMode', 'allowedTopologies'), parameters: diskType },
  CSINode: { spec: { drivers: whole('name', 'allocatable') } },
  CSIDriver: { spec: whole('storageCapacity') },
  CSIStorageCapacity: whole('storageClassName', 'nodeTopology', 'capacity', 'maximumVolumeSize'),
  LimitRange: whole('spec'),
  RuntimeClass: whole('overhead', 'scheduling'),
  PriorityClass: whole('value', 'globalDefault', 'preemptionPolicy'),
  DeviceClass: { spec: whole('selectors') },
  ResourceClaim: {
    spec: deviceClaimSpec,
    status: {
      allocation: { nodeSelector: true, devices: { results: whole('driver', 'pool', 'device', 'adminAccess') } },
    },
  },
  ResourceClaimTemplate: { spec: { spec: deviceClaimSpec } },
  ResourceSlice: whole('spec'),
};

export type LiveKind = keyof typeof FIELDS;

export const LISTINGS: Record<
  LiveKind,
  { path: string; query?: Record<string, string>; optional?: boolean; mayBeForbidden?: boolean }
> = {
  Node: { path: '/api/v1/nodes' },
  Pod: { path: '/api/v1/pods', query: { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' } },
  DaemonSet: { path: '/apis/apps/v1/daemonsets' },
  PodDisruptionBudget: { path: pdbsPath() },
  ...SUPPORTING_KINDS,
};

export function planningFieldsOf(kind: LiveKind, object: KubernetesObject): KubernetesObject {
  const apiVersion = LISTINGS[kind].path.split('/').slice(2, -1).join('/');
  return { apiVersion, kind, ...(keep(object, { metadata, ...FIELDS[kind] }) as object) };
}
