import { expect, test } from '@jest/globals';
import { planningFieldsOf } from '../../cli/live/planning-fields.ts';
import { catalogDocument } from '../../model/catalog/catalog-file.ts';
import { daemonSetRecord, podRecord } from '../../model/kubernetes/pods/pod.ts';
import { sampleInstanceTypes } from '../../model/clouds/aws/sample-catalog.ts';
import { SUPPORTING_KINDS } from '../../model/kubernetes/supporting-objects.ts';
import { asking, list, neap, object, podsIn, typesIn } from './rig.ts';

const SECRET = 'hunter2';
const resources = { requests: { cpu: '1' } };
const labelSelector = { matchLabels: { app: 'web' } };
const container = { name: 'main', resources, ports: [{ containerPort: 80, hostPort: 80 }], command: [SECRET] };
const metadata = {
  ...{ name: 'web-0', namespace: 'shop', uid: '1', labels: { app: 'web' }, creationTimestamp: '2026-01-01T00:00:00Z' },
  ownerReferences: [{ kind: 'Pod', name: 'web', uid: '2', controller: true }],
  managedFields: [{ manager: SECRET }],
  annotations: {
    'kubectl.kubernetes.io/last-applied-configuration': SECRET,
    'node.elotl.co/instance-offerings': 'spot',
    'karpenter.sh/do-not-disrupt': 'true',
    'autoscaling.x-k8s.io/consume-provisioning-request': 'gang',
    'resource.kubernetes.io/pod-claim-name': 'gpu',
    'volume.kubernetes.io/selected-node': 'a',
    'storageclass.kubernetes.io/is-default-class': 'true',
  },
};
const spec = {
  containers: [
    { ...container, env: [{ name: 'KEY', value: SECRET }], readinessProbe: { exec: { command: [SECRET] } } },
  ],
  initContainers: [{ ...container, restartPolicy: 'Always' }],
  ephemeralContainers: [container],
  ...{ priority: 5, overhead: { cpu: '10m' }, nodeSelector: { team: 'a' }, tolerations: [{ operator: 'Exists' }] },
  affinity: {
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: 'a' }] },
  },
  topologySpreadConstraints: [{ labelSelector, topologyKey: 'b', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }],
  resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'one' }],
  volumes: [
    { name: 'a', persistentVolumeClaim: { claimName: 'data' } },
    { name: 'socket', hostPath: { path: '/var/run/docker.sock' } },
    { name: 'file', hostPath: { path: SECRET, type: 'File' } },
    { name: 'b', hostPath: { path: SECRET } },
    { name: 'c', csi: { volumeAttributes: { key: SECRET } } },
    { name: 'd', ephemeral: { volumeClaimTemplate: { spec: { storageClassName: 'fast' } } } },
  ],
};
const status = {
  phase: 'Running',
  conditions: [{ type: 'Ready', status: 'True', message: SECRET }],
  containerStatuses: [
    { name: 'main', resources: { requests: { cpu: '2' } }, state: { terminated: { message: SECRET } } },
  ],
};
const config = [{ opaque: { parameters: SECRET } }];
const devices = { requests: [{ name: 'a', exactly: { deviceClassName: 'gpu' } }], config };
const allocation = { devices: { results: [{ driver: 'd', pool: 'p', device: '0' }], config } };
const claimRef = { namespace: 'shop', name: 'data' };

test.each([
  ['Pod', { spec, status }],
  ...['ReplicaSet', 'StatefulSet', 'Job'].map((kind) => [kind, { spec: { template: { metadata, spec } } }]),
  ['DaemonSet', { spec: { template: { metadata, spec } } }],
  [
    'PersistentVolume',
    { spec: { claimRef, capacity: { storage: '1Gi' }, csi: { driver: 'd', volumeHandle: SECRET } } },
  ],
  ['PersistentVolume', { spec: { awsElasticBlockStore: { volumeID: SECRET } } }],
  [
    'PersistentVolumeClaim',
    { spec: { volumeName: 'v', accessModes: ['ReadWriteOnce'], dataSource: { name: SECRET } } },
  ],
  ['StorageClass', { provisioner: 'd', volumeBindingMode: 'WaitForFirstConsumer', parameters: { key: SECRET } }],
  ['CSIDriver', { spec: { storageCapacity: true, tokenRequests: [{ audience: SECRET }] } }],
  [
    'CSIStorageCapacity',
    { storageClassName: 'c', nodeTopology: labelSelector, capacity: '2Gi', maximumVolumeSize: '1Gi' },
  ],
  ['ResourceClaim', { spec: { devices }, status: { allocation } }],
  ['ResourceClaimTemplate', { spec: { spec: { devices } } }],
  ['DeviceClass', { spec: { selectors: [{ cel: { expression: 'true' } }], config } }],
])('of a %s, a snapshot keeps all that the planner reads and no secret', (kind, body) => {
  const whole = { metadata, ...body };
  const kept = planningFieldsOf(kind, whole);
  const record = { Pod: podRecord, DaemonSet: daemonSetRecord }[kind] ?? SUPPORTING_KINDS[kind].slim;
  expect(record(kept)).toEqual(record(whole));
  expect(JSON.stringify(kept)).not.toContain(SECRET);
});

const NONE = { nodes: 0, milliCpu: 0, memoryBytes: 0, gpus: 0, priceMicros: 0 };
const types = sampleInstanceTypes({}).filter(({ name }) => ['m5.large', 'm5.xlarge'].includes(name));
const written = { profile: 'default', variant: '', catalog: 0, reported: {} };

const snapshot = (known = {}, more = {}) => ({
  ...{ apiVersion: 'neap.sh/v1', kind: 'Snapshot', takenAt: '2026-01-01T00:00:00Z', ...more },
  knowledge: {
    ...{ config: {}, catalogs: [catalogDocument(types)], supplies: [written], devices: [], backoffs: [], upcoming: [] },
    ...{ used: { cluster: NONE, profiles: {} }, ...known },
  },
});

const plan = (...items) =>
  neap(['plan', '-f', '-', '-o', 'json'], list(object('Pod', 'p', { spec: asking(1) }), ...items));
const upcoming = { name: 'i-1', labels: {}, taints: [], allocatable: { cpu: 2000, pods: 10 }, state: 'upcoming' };

test.each([
  [{}, ['m5.large']],
  [{ backoffs: [{ scope: { instanceType: 'm5.large' }, cause: 'quota', message: '', untilMs: 1 }] }, ['m5.xlarge']],
  [{ supplies: [{ ...written, reported: { 'm5.large': { cpu: 900 } } }] }, ['m5.xlarge']],
  [{ upcoming: [upcoming] }, []],
  [{ config: { limits: { nodes: 1 } }, used: { cluster: { ...NONE, nodes: 1 }, profiles: {} } }, []],
])('what Neap knew decides the plan: %j', (known, bought) => {
  expect(typesIn(JSON.parse(plan(snapshot(known)).stdout))).toEqual(bought);
});

test('the workloads of a snapshot add no pods to it', () => {
  const workloads = ['ReplicaSet', 'StatefulSet', 'Job'].map((kind) =>
    planningFieldsOf(kind, { metadata: { name: 'web' }, spec: { replicas: 3, template: { spec: asking(1) } } }),
  );
  expect(podsIn(JSON.parse(plan(snapshot(), ...workloads).stdout))).toEqual(['default/p']);
});

test.each([
  [[snapshot({}, { apiVersion: 'neap.sh/v2' })], 'a later neap wrote this'],
  [[snapshot(), snapshot()], 'a second snapshot'],
  [[snapshot({ supplies: [{ ...written, catalog: 1 }] })], 'must name only catalogs that are there'],
])('a snapshot that cannot be read is refused (%#)', (items, message) => {
  expect(plan(...items)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
