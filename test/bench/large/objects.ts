/** Objects as an API server sends them, with all that Neap has no use for. */
import { hash } from 'node:crypto';
import { LABEL, NODE_FINALIZER } from '../../../model/kubernetes/keys.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';

const BORN = new Date(Date.now() - 86_400_000).toISOString().replace(/\.\d+/, '');
const condition = (type, status = 'True') => ({ type, status, lastProbeTime: null, lastTransitionTime: BORN });
const uidOf = (name) => hash('md5', name).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const fieldsOf = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`f:field${n}`, { '.': {} }]));
const MANAGED_FIELDS = ['controller', 'kubelet'].map((manager) => ({
  manager,
  operation: 'Update',
  time: BORN,
  fieldsV1: fieldsOf(40),
}));
const ENV = Array.from({ length: 12 }, (_, n) => ({ name: `SETTING_NUMBER_${n}`, value: `the value of setting ${n}` }));
const IMAGES = Array.from({ length: 25 }, (_, n) => ({
  names: [`image-${n}@sha256:${hash('sha256', `${n}`)}`],
  sizeBytes: 1e8,
}));
const TOLERATIONS = ['not-ready', 'unreachable'].map((key) => ({
  key: `node.kubernetes.io/${key}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));

const metadataOf = (name, more) => ({
  name,
  uid: uidOf(name),
  resourceVersion: '1',
  creationTimestamp: BORN,
  managedFields: MANAGED_FIELDS,
  ...more,
});

function podSpecOf({ name, milliCpu, memoryMiB, spreads, apart }) {
  const labelSelector = { matchLabels: { app: name } };
  const requests = { cpu: `${milliCpu}m`, memory: `${memoryMiB}Mi` };
  const spread = { maxSkew: 1, topologyKey: LABEL.zone, whenUnsatisfiable: 'DoNotSchedule', labelSelector };
  const podAntiAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: LABEL.hostname, labelSelector }],
  };
  return {
    containers: [
      { name: 'main', image: `${name}:1.0`, env: ENV, ports: [{ containerPort: 8080 }], resources: { requests } },
    ],
    volumes: [{ name: 'kube-api-access', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } }],
    tolerations: TOLERATIONS,
    schedulerName: 'default-scheduler',
    topologySpreadConstraints: spreads ? [spread] : undefined,
    affinity: apart ? { podAntiAffinity } : undefined,
  };
}

/** Without a node, the scheduler has refused it. */
export function podOf({ service, suffix, nodeName }) {
  const { name, namespace, daemon } = service;
  const revision = uidOf(name).slice(0, 8);
  const owner = daemon ? { kind: 'DaemonSet', name } : { kind: 'ReplicaSet', name: `${name}-${revision}` };
  const running = {
    phase: 'Running',
    conditions: ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) =>
      condition(type),
    ),
    containerStatuses: [
      { name: 'main', ready: true, imageID: IMAGES[0].names[0], state: { running: { startedAt: BORN } } },
    ],
  };
  const refused = { ...condition('PodScheduled', 'False'), reason: 'Unschedulable', message: 'Insufficient cpu.' };
  return {
    metadata: metadataOf(`${owner.name}-${suffix}`, {
      namespace,
      labels: { app: name, team: namespace, 'pod-template-hash': revision },
      ownerReferences: [{ apiVersion: 'apps/v1', ...owner, controller: true }],
    }),
    spec: { ...podSpecOf(service), nodeName },
    status: nodeName ? running : { phase: 'Pending', conditions: [refused] },
  };
}

export function nodeOf({ machine, type, annotations }) {
  const { nodeName, providerId } = machine;
  const { cpu, memory, pods } = type.allocatable;
  const allocatable = { cpu: `${cpu}m`, memory: `${memory}`, pods: `${pods}` };
  const labels = { ...nodeLabels({ name: 'default', labels: {} }, type, machine), [LABEL.hostname]: nodeName };
  const pressures = ['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) => condition(type, 'False'));
  return {
    metadata: metadataOf(nodeName, { labels, annotations, finalizers: [NODE_FINALIZER] }),
    spec: { providerID: providerId },
    status: { allocatable, capacity: allocatable, conditions: [...pressures, condition('Ready')], images: IMAGES },
  };
}

export const csiNodeOf = ({ machine }) => ({
  metadata: metadataOf(machine.nodeName, {}),
  spec: {
    drivers: [{ name: 'ebs.csi.aws.com', nodeID: machine.id, allocatable: { count: 25 }, topologyKeys: [LABEL.zone] }],
  },
});

export const daemonSetOf = (service) => ({
  metadata: metadataOf(service.name, { namespace: service.namespace }),
  spec: { template: { metadata: { labels: { app: service.name } }, spec: podSpecOf(service) } },
});

export const budgetOf = ({ name, namespace, replicas }) => ({
  metadata: metadataOf(name, { namespace }),
  spec: { maxUnavailable: 1, selector: { matchLabels: { app: name } } },
  status: { disruptionsAllowed: 1, currentHealthy: replicas, desiredHealthy: replicas - 1, expectedPods: replicas },
});
