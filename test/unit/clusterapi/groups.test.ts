import { readFile, utimes, writeFile } from 'node:fs/promises';
import { describe, expect, jest, test } from '@jest/globals';
import { Management } from '../../../activities/clusterapi/management.ts';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { createGroup } from '../../../lab/clusterapi/manifests.ts';
import { simGroup } from '../../../lab/node-groups/specs.ts';
import { CAPACITY_PREFIX, KEY } from '../../../model/clouds/clusterapi/objects.ts';
import { UserError } from '../../../model/text/errors.ts';
import { namesOf, startRig } from './rig.ts';

const GIB = 2 ** 30;
const VERSIONS = ['v1beta1', 'v1beta2'];

test("finds the enabled groups of each kind, and neither a MachineDeployment's sets nor another Cluster's", async () => {
  const { api, addGroup, updateGroup, store, annotate } = await startRig({ min: 1, max: 20, size: 12 });
  addGroup({ name: 'bare', size: 1 }, 'MachineSet');
  addGroup({ name: 'cloudy', size: 2 }, 'MachinePool');
  addGroup({ name: 'fixed', size: 1 });
  addGroup({ name: 'off', max: 0 });
  updateGroup('fixed', { enabled: false });
  createGroup(store, 'other', simGroup({ name: 'theirs' }), 'MachineDeployment');
  const summary = async () => (await api.groups()).map((each) => [each.id, each.name, each.min, each.machines.length]);
  expect(await summary()).toEqual([
    ['MachineDeployment/clusters/workers', 'workers', 1, 12],
    ['MachineSet/clusters/bare', 'bare_set', 0, 1],
    ['MachinePool/clusters/cloudy', 'cloudy_pool', 0, 2],
  ]);
  const others = [
    'MachineDeployment/clusters/theirs',
    'MachineDeployment/clusters/fixed',
    'MachineSet/clusters/workers-1',
  ];
  expect(await Promise.all(others.map((id) => api.group(id)))).toEqual([undefined, undefined, undefined]);
  annotate({ [KEY.minSize]: null });
  expect((await summary())[0][2]).toBe(0);
});

test('a group must have all the labels of one selector', async () => {
  const selectors = [{ color: 'green', shape: 'square' }, { owner: 'jim' }];
  const { api, addGroup, store } = await startRig({ settings: { selectors } });
  const labelled = { a: { color: 'green' }, b: { color: 'green', shape: 'square' }, c: { owner: 'jim' } };
  for (const [name, labels] of Object.entries(labelled)) {
    addGroup({ name });
    store.patch('machinedeployments', name, { metadata: { labels } });
  }
  expect(namesOf(await api.groups())).toEqual(['b', 'c']);
});

describe.each(VERSIONS)('in %s', (version) => {
  test('a failed Machine says why, and is removed by name', async () => {
    const { api, read, faults, settled } = await startRig({ version, size: 1 });
    const before = await read();
    faults.stockOut({});
    await api.grow(before, 2);
    await settled();
    const group = await read();
    const failed = group.machines.filter(({ failure }) => failure);
    const message = expect.stringMatching(/^Machine workers-\S+ failed: InsufficientResources: the zone/);
    expect(failed).toMatchObject([{ state: 'creating', failure: { cause: 'capacity', message } }]);
    expect((await api.remove(group, failed)).kind).toBe('started');
    expect(await settled()).toEqual(namesOf(before.machines));
  });

  test('a group is busy while it rolls out, and takes no change', async () => {
    const { api, read, occupy, settled, mutations } = await startRig({ version, size: 2 });
    const before = await read();
    const release = occupy('workers');
    expect((await read()).busy).toBe('it is rolling out');
    const calls = [await api.grow(before, 3), await api.remove(before, before.machines.slice(1))];
    expect([calls.map(({ kind }) => kind), mutations()]).toEqual([['retry', 'retry'], []]);
    release();
    await settled();
    expect(await read()).toMatchObject({ busy: undefined, target: 2 });
  });

  test("the template's status gives the size and the architecture", async () => {
    const { api, read } = await startRig({ version, cpus: 8, arch: 'arm64', gpus: 2 });
    expect(await api.template(await read())).toMatchObject({
      capacity: { cpu: 8000, memory: 32 * GIB, 'nvidia.com/gpu': 2 },
      labels: { 'kubernetes.io/arch': 'arm64', 'topology.kubernetes.io/zone': 'zone-a' },
    });
  });
});

const patchCluster = (patch) => (rig) => rig.store.patch('clusters', 'lab', patch);
const inTopology = (entry) => (rig) => {
  rig.change({ metadata: { labels: { [KEY.topologyDeployment]: 'md-0' } } });
  patchCluster({ spec: { topology: { workers: { machineDeployments: [{ name: 'other', replicas: 1 }, entry] } } } })(
    rig,
  );
};

test.each([
  [{}, (rig) => rig.annotate({ [KEY.paused]: '' }), { busy: 'it is paused' }],
  [{}, patchCluster({ spec: { paused: true } }), { busy: 'its Cluster is paused' }],
  [{}, (rig) => rig.annotate({ [KEY.maxSize]: 'ten' }), { refusal: expect.stringContaining('whole numbers') }],
  [{ max: 3 }, (rig) => rig.annotate({ [KEY.minSize]: '4' }), { refusal: expect.stringContaining('no larger') }],
  [
    {},
    (rig) => rig.annotate({ [KEY.replicasManagedBy]: '' }),
    { refusal: expect.stringContaining('another autoscaler') },
  ],
  [{}, inTopology({ name: 'md-0', replicas: 0 }), { refusal: expect.stringContaining('topology') }],
  [{}, inTopology({ name: 'md-0' }), {}],
  [
    { version: 'v1beta1' },
    patchCluster({ status: { v1beta2: 0 } }),
    { refusal: expect.stringContaining('before 1.9') },
  ],
  [{ kind: 'MachinePool' }, () => {}, {}],
  [
    { kind: 'MachinePool', settings: { machinePoolKinds: undefined } },
    () => {},
    { refusal: expect.stringContaining('cannot remove a named machine: LabMachinePool is not known') },
  ],
  [
    { kind: 'MachinePool' },
    (rig) => rig.store.patch('labmachinepools', 'workers', { status: { infrastructureMachineKind: null } }),
    { refusal: expect.stringContaining('the pool has no Machines') },
  ],
  [
    { kind: 'MachinePool' },
    (rig) => rig.store.delete('labmachinepools', 'workers'),
    { refusal: expect.stringContaining('not found') },
  ],
])('says why a group cannot be scaled (%#)', async (options, act, expected) => {
  const rig = await startRig(options);
  act(rig);
  const { busy, refusal } = await rig.read();
  expect({ busy, refusal }).toEqual(expected);
});

test('a MachinePool is busy until its infrastructure can be read, and holds up no other group', async () => {
  const { api, addGroup } = await startRig();
  addGroup({ name: 'cloudy' }, 'MachinePool');
  const down = new ApiError(500, { message: 'the conversion webhook failed' });
  jest.spyOn(Management.prototype, 'infrastructure').mockRejectedValueOnce(down);
  const reasons = async () => (await api.groups()).map(({ busy, refusal }) => busy ?? refusal);
  expect(await reasons()).toEqual([undefined, expect.stringContaining('the conversion webhook failed')]);
  expect(await reasons()).toEqual([undefined, undefined]);
});

describe('the capacity annotations', () => {
  const prefixed = (values) =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [CAPACITY_PREFIX + key, value]));

  test('take precedence over the template, and add devices and attach limits', async () => {
    const { api, read, annotate, change } = await startRig();
    const labels = { 'node-role.kubernetes.io/ml': '', 'a.node.cluster.x-k8s.io/tier': 'low', 'not-copied': 'x' };
    const taints = ['team', 'other'].map((key) => ({ key, value: 'old', effect: 'NoSchedule', propagation: 'Always' }));
    change({ spec: { template: { metadata: { labels }, spec: { taints } } } });
    annotate(
      prefixed({
        memory: '128G',
        'ephemeral-disk': '100Gi',
        maxPods: '200',
        'gpu-count': '2',
        'dra-driver': 'gpu.nvidia.com',
        'csi-driver': 'ebs.csi.aws.com=25, efs.csi.aws.com=0',
        labels: 'team=ml,a.node.cluster.x-k8s.io/tier=high',
        taints: 'team=ml:NoSchedule,bare:NoExecute',
      }),
    );
    expect(await api.template(await read())).toEqual({
      capacity: { cpu: 4000, memory: 128e9, 'ephemeral-storage': 100 * GIB, pods: 200 },
      labels: {
        'kubernetes.io/arch': 'amd64',
        'kubernetes.io/os': 'linux',
        'node-role.kubernetes.io/ml': '',
        'a.node.cluster.x-k8s.io/tier': 'high',
        team: 'ml',
      },
      taints: [
        { key: 'team', value: 'ml', effect: 'NoSchedule' },
        { key: 'other', value: 'old', effect: 'NoSchedule' },
        { key: 'bare', effect: 'NoExecute' },
      ],
      devices: [{ driver: 'gpu.nvidia.com', count: 2, attributes: { 'gpu.nvidia.com/type': 'gpu' }, capacity: {} }],
      attachLimits: { 'ebs.csi.aws.com': 25 },
    });
  });

  test('stand in for a template that Neap may not read, if they give the size', async () => {
    const { api, read, annotate, simulator } = await startRig();
    simulator.api.denied.add('get infrastructure');
    await expect(api.template(await read())).rejects.toThrow('cannot get resource "labmachinetemplates"');
    annotate(prefixed({ cpu: '1500m', memory: '1Gi' }));
    expect((await api.template(await read())).capacity).toEqual({ cpu: 1500, memory: GIB });
  });

  test.each([
    ['cpu', 'many'],
    ['taints', 'team=ml'],
    ['labels', 'team'],
    ['csi-driver', 'ebs=-1'],
    ['gpu-count', '2G'],
  ])('are refused by name if %s is "%s"', async (key, value) => {
    const { api, read, annotate } = await startRig();
    annotate(prefixed({ [key]: value }));
    await expect(api.template(await read())).rejects.toThrow(`${CAPACITY_PREFIX}${key} must be`);
  });
});

describe('the management cluster', () => {
  test.each([
    [{ settings: { clusterName: 'other' } }, 'has no Cluster clusters/other'],
    [{ settings: { namespace: 'other' } }, 'refuses Neap'],
    [{ settings: { kubeconfig: '/nonexistent' } }, 'clusterapi.kubeconfig: '],
    [{ version: 'v1alpha4' }, 'does not serve cluster.x-k8s.io in v1beta2 or v1beta1'],
  ])('is checked at the start (%#)', async (options, message) => {
    const { api } = await startRig(options);
    const error = await api.check().catch((thrown) => thrown);
    expect([error instanceof UserError, error.message]).toEqual([true, expect.stringContaining(message)]);
    expect(await api.diagnose()).toMatchObject([{ outcome: 'failed' }]);
  });

  test('may renew its credentials and withdraw a version while Neap runs', async () => {
    const { api, simulator, config } = await startRig({ version: 'v1beta1' });
    await api.groups();
    const { kubeconfig } = config.clusterapi;
    await writeFile(kubeconfig, (await readFile(kubeconfig, 'utf8')).replace(simulator.api.token, 'renewed'));
    await utimes(kubeconfig, 1, 1);
    Object.assign(simulator.api, { token: 'renewed', version: 'v1beta2' });
    await expect(api.groups()).rejects.toThrow();
    expect(namesOf(await api.groups())).toEqual(['workers']);
  });

  test('is asked by the diagnosis about each write, and each template is read', async () => {
    const { api, simulator } = await startRig();
    simulator.api.denied.add('patch machinedeployments/scale').add('get infrastructure');
    expect((await api.diagnose()).filter(({ outcome }) => outcome !== 'ok')).toMatchObject([
      { outcome: 'failed', detail: expect.stringContaining('may not patch machinedeployments/scale.cluster.x-k8s.io') },
      { outcome: 'warning', what: 'read the template of workers' },
    ]);
  });
});
