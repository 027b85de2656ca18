import { expect, test } from '@jest/globals';
import { fileOf, object, planOf, template } from './files.ts';

const TEMPLATE = template();
const web = (replicas?: number) => object('Deployment', 'web', { replicas, template: TEMPLATE });
const hpa = (spec: object, kind = 'Deployment') =>
  object('HorizontalPodAutoscaler', 'a', { scaleTargetRef: { kind, name: 'web' }, maxReplicas: 5, ...spec });
const keda = (spec: object, annotations = {}) => ({
  ...object('ScaledObject', 'a', { scaleTargetRef: { name: 'web' }, ...spec }, { annotations }),
  apiVersion: 'keda.sh/v1alpha1',
});
const rollout = (spec: object) => ({ ...object('Rollout', 'web', spec), apiVersion: 'argoproj.io/v1alpha1' });
const job = (spec = {}) => ({ template: TEMPLATE, ...spec });
const cron = (spec = {}, metadata = {}) =>
  object('CronJob', 'web', { jobTemplate: { spec: job({ parallelism: 2 }) }, ...spec }, metadata);
const ownedBy = (kind: string, name: string) => ({ uid: 'u', ownerReferences: [{ kind, name, controller: true }] });
const pod = (metadata: object) => object('Pod', 'live', TEMPLATE.spec, metadata);
const ray = (...groups: object[]) => ({
  headGroupSpec: { template: TEMPLATE },
  workerGroupSpecs: groups.map((group, index) => ({ groupName: `g${index}`, template: TEMPLATE, ...group })),
});
const reference = (more = {}) => ({ workloadRef: { kind: 'Deployment', name: 'web', ...more } });

test.each([
  ["an HPA's minimum", [web(), hpa({ minReplicas: 3 })], 3],
  ["replicas within an HPA's range", [web(4), hpa({ minReplicas: 3 })], 4],
  ["an HPA's maximum", [web(9), hpa({})], 5],
  ['a workload at zero, which an HPA leaves alone', [web(0), hpa({ minReplicas: 3 })], 0],
  ['an HPA of another kind of workload', [web(), hpa({ minReplicas: 3 }, 'StatefulSet')], 1],
  ["KEDA's minimum, even from zero", [web(0), keda({ minReplicaCount: 2 })], 2],
  ['KEDA paused', [web(), keda({ minReplicaCount: 2 }, { 'autoscaling.keda.sh/paused-replicas': '4' })], 4],
  [
    "a ScaledJob's minimum",
    [object('ScaledJob', 'a', { minReplicaCount: 2, jobTargetRef: job({ parallelism: 2 }) })],
    4,
  ],
  ['a Rollout with an HPA', [rollout({ template: TEMPLATE }), hpa({ minReplicas: 3 }, 'Rollout')], 3],
  ['a Rollout of a Deployment', [web(0), rollout({ replicas: 3, template: { spec: {} }, ...reference() })], 3],
  ['a Rollout that scales its Deployment down', [web(2), rollout(reference({ scaleDown: 'onsuccess' }))], 1],
  ['a ReplicationController', [object('ReplicationController', 'a', { replicas: 2, template: TEMPLATE })], 2],
  ['one run of a CronJob', [cron()], 2],
  ['a suspended CronJob', [cron({ suspend: true })], 0],
  ['a CronJob beside its Job', [cron(), object('Job', 'web-1', job(), ownedBy('CronJob', 'web'))], 1],
  ['a CronJob that is not running in a dump', [cron({}, { uid: 'u' }), pod({ uid: 'u' })], 1],
  ['a new CronJob beside a dump', [cron(), pod({ uid: 'u' })], 3],
  [
    'a JobSet',
    [
      object('JobSet', 'a', {
        replicatedJobs: [{ name: 'b', replicas: 3, template: { spec: job({ parallelism: 2 }) } }],
      }),
    ],
    6,
  ],
  [
    'a RayCluster',
    [object('RayCluster', 'a', ray({ minReplicas: 2 }, { replicas: 9, maxReplicas: 2, numOfHosts: 2 }))],
    7,
  ],
  [
    'a RayService',
    [object('RayService', 'a', { rayClusterConfig: ray({ replicas: 1 }, { replicas: 1, suspend: true }) })],
    2,
  ],
  ['a RayJob', [object('RayJob', 'a', { rayClusterSpec: ray({ replicas: 2 }) })], 3],
  [
    'a RayCluster whose pods are there',
    [object('RayCluster', 'a', ray({ replicas: 2 })), pod(ownedBy('RayCluster', 'a'))],
    1,
  ],
  [
    'a Rollout beside its ReplicaSet',
    [
      rollout({ replicas: 3, template: TEMPLATE }),
      object('ReplicaSet', 'web-1', { replicas: 3, template: TEMPLATE }, ownedBy('Rollout', 'web')),
    ],
    3,
  ],
  [
    'a Rollout whose pods are there',
    [
      rollout({ replicas: 3, template: TEMPLATE }),
      pod({ ...ownedBy('ReplicaSet', 'web-1'), labels: { 'rollouts-pod-template-hash': '1' } }),
    ],
    1,
  ],
])('%s is priced as the pods that will run', async (_name, objects, count) => {
  const { pods, unschedulable } = await planOf(fileOf(objects));
  expect([pods.length, unschedulable]).toEqual([count, []]);
});

test('the notes say how a CronJob is priced, and that a Rollout lacks its template', async () => {
  const { notes } = await planOf(fileOf([cron(), rollout(reference())]));
  expect(notes.join('\n')).toMatch(/CronJob .* all the time: default\/web\.\n.*workloadRef .*: default\/web\./);
});

const SIZE = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } };
const claim = (name: string, spec = {}, metadata = {}) =>
  object('PersistentVolumeClaim', name, { ...SIZE, storageClassName: 'disks', ...spec }, metadata);
const user = (name: string) =>
  object('Pod', name, template({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }] }).spec);
const disks = (provisioner = 'ebs.csi.aws.com', more = {}) => ({
  ...object('StorageClass', 'disks'),
  provisioner,
  ...more,
});
const BY_HAND = disks('kubernetes.io/no-provisioner');
const volume = (zone: string, storage = '10Gi', spec = {}) =>
  object(
    'PersistentVolume',
    `in-${zone}`,
    { storageClassName: 'disks', accessModes: SIZE.accessModes, capacity: { storage }, ...spec },
    { labels: { 'topology.kubernetes.io/zone': `us-east-1${zone}` } },
  );
const IN_C = {
  allowedTopologies: [{ matchLabelExpressions: [{ key: 'topology.kubernetes.io/zone', values: ['us-east-1c'] }] }],
};

test.each([
  ['is provisioned where its Immediate class allows', [disks(undefined, IN_C), claim('a')], 'c'],
  [
    'takes the smallest volume that suits it',
    [BY_HAND, claim('a'), volume('a', '5Gi'), volume('b', '20Gi'), volume('c')],
    'c',
  ],
  [
    'is provisioned by a driver that publishes its capacity',
    [disks(undefined, IN_C), object('CSIDriver', 'ebs.csi.aws.com', { storageCapacity: true }), claim('a')],
    'c',
  ],
  ['takes a volume although its class is not in the input', [claim('a'), volume('c')], 'c'],
  [
    'takes a volume of no class',
    [claim('a', { storageClassName: '' }), volume('c', '10Gi', { storageClassName: '' })],
    'c',
  ],
  [
    'takes the volume that is reserved for it',
    [BY_HAND, claim('a'), volume('b'), volume('c', '1Ti', { claimRef: { namespace: 'default', name: 'a' } })],
    'c',
  ],
  [
    'takes only a volume that its selector allows',
    [BY_HAND, claim('a', { selector: { matchLabels: volume('c').metadata.labels } }), volume('b'), volume('c')],
    'c',
  ],
  ['does not get the volume that another has taken', [BY_HAND, claim('b'), claim('a'), volume('c')], undefined],
  ['does not get a volume of another mode', [BY_HAND, claim('a', { volumeMode: 'Block' }), volume('c')], undefined],
  ['stays unbound if it comes from a cluster', [disks(), claim('a', {}, { uid: 'u' }), volume('c')], undefined],
])('a claim %s', async (_name, objects, zone) => {
  const { nodes, unschedulable } = await planOf(fileOf([...objects, user('a')]));
  expect(nodes.map((node) => node.zone.at(-1))).toEqual(zone ? [zone] : []);
  expect(unschedulable.map(({ reason }) => reason)).toEqual(zone ? [] : [expect.stringContaining('is not bound')]);
});

test('the claims that are made from templates bind too', async () => {
  const spec = { ...SIZE, storageClassName: 'disks' };
  const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec } } }];
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec }];
  const set = object('StatefulSet', 'db', { replicas: 2, template: template({ volumes }), volumeClaimTemplates });
  expect((await planOf(fileOf([disks(), set]))).pods).toEqual(['db-0', 'db-1']);
});
