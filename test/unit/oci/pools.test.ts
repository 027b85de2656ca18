import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { createOkeApi } from '../../../activities/oci/oke.ts';
import { viewOf } from '../../../activities/oci/pool-view.ts';
import { poolActivities } from '../../../activities/pools/pool-activities.ts';
import { poolCloud } from '../../../activities/pools/pool-cloud.ts';
import { startOkeSimulator } from '../../../lab/oci/simulator.ts';
import { waitFor } from '../../../lab/wait.ts';
import { allowedTypes } from '../../../model/catalog/profile-catalog.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { startPoolRig } from '../pools/contract.ts';

const start = (document) => startPoolRig({ startSimulator: startOkeSimulator, createApi: createOkeApi }, document);
const count = ({ calls }, action) => calls.filter((call) => call.action === action).length;
const ended = (simulator) => simulator.instances().filter(({ state }) => /shutting-down|terminated/.test(state));

/** One machine, a target of three, and OKE still trying. */
async function shortPool() {
  const rig = await start();
  const pool = await rig.poolOf(1);
  rig.simulator.faults.stockOut({});
  const call = await rig.api.grow(pool, rig.growth(pool, 2));
  return { ...rig, call, short: await rig.until(pool.name, (now) => now.failure) };
}

/** A take-back reads the pool twice. */
async function heldInLastRead(api, { faults }, pool) {
  faults.hold('GetNodePool').release();
  const hold = faults.hold('GetNodePool');
  const takingBack = api.takeBack(pool);
  await hold.reached;
  return { takingBack, hold };
}

test('a stock-out is named early, and nothing is taken back while OKE may still bring machines', async () => {
  const { api, simulator, short, call, finish, running } = await shortPool();
  expect(short.failure).toEqual({
    cause: 'capacity',
    extent: 'family-in-zone',
    message: expect.stringContaining('Out of host capacity'),
  });
  await finish(call);
  const release = simulator.occupy(short.name);
  expect((await api.takeBack({ ...short, busy: false })).kind).toBe('retry');
  release();
  simulator.faults.clear();
  simulator.repair(short.name);
  await waitFor('the late machines', () => simulator.live().length === 3);
  await api.takeBack({ ...short, busy: false });
  expect(running(await api.pool(short.name))).toHaveLength(3);
  expect([count(simulator, 'UpdateNodePool'), ended(simulator)]).toEqual([2, []]);
});

test('a repair that begins while the pool is being read stops a take-back, though the ETag is the same', async () => {
  const { api, simulator, short, call, finish } = await shortPool();
  await finish(call);
  const { takingBack, hold } = await heldInLastRead(api, simulator, short);
  simulator.repair(short.name);
  hold.release();
  expect((await takingBack).kind).toBe('retry');
  expect(count(simulator, 'UpdateNodePool')).toBe(2);
});

test('a repair that begins and ends while the pool is being read stops a take-back too', async () => {
  const { api, simulator, short, call, finish, until, running } = await shortPool();
  await finish(call);
  simulator.faults.clear();
  const { takingBack, hold } = await heldInLastRead(api, simulator, short);
  simulator.repair(short.name);
  await until(short.name, (now) => !now.busy && running(now).length === 3);
  hold.release();
  expect((await takingBack).kind).toBe('retry');
  expect([simulator.pools()[0].target, ended(simulator)]).toEqual([3, []]);
});

test('a failed launch that has an OCID is no machine, and one that never registered is', () => {
  const node = (id, more) => ({ id: `ocid1.instance.oc1.phx.${id}`, lifecycleState: 'CREATING', ...more });
  const nodes = [
    node('a', { nodeError: { code: 'InternalError', message: 'Out of host capacity.' } }),
    node('b', { nodeError: { code: 'GetWorkRequestGeneric', message: '1 nodes(s) register timeout.' } }),
  ];
  const nodePool = { id: 'pool', lifecycleState: 'ACTIVE', nodeConfigDetails: { size: 2 }, nodes };
  expect(viewOf('np', { nodePool, etag: '1' }, { working: false, firstSeenMs: () => 0 })).toMatchObject({
    pool: { machines: [{ id: 'b', state: 'running' }], failure: { cause: 'capacity' }, busy: false },
    stillborn: [nodes[0].id],
  });
});

test('a place that is being filled has null for its id, and makes the pool busy', () => {
  const nodes = [{ id: null, privateIp: null, nodeError: null, lifecycleState: 'CREATING' }];
  const nodePool = { id: 'pool', lifecycleState: 'ACTIVE', nodeConfigDetails: { size: 1 }, nodes };
  expect(viewOf('np', { nodePool, etag: '1' }, { working: false, firstSeenMs: () => 0 })).toMatchObject({
    pool: { target: 1, machines: [], busy: true },
    stillborn: [],
  });
});

test('a Node has the bare shape as its instance type, and is still mapped to its size', async () => {
  const { poolOf, specFor, kubelets, simulator } = await start();
  const spec = specFor({ wanted: ({ name }) => name === 'VM.Standard.E5.Flex-3o-24g' });
  await poolOf(1, spec);
  const [node] = kubelets.values();
  expect(node.labels['node.kubernetes.io/instance-type']).toBe('VM.Standard.E5.Flex');
  expect(node.allocatable.pods).toBe(62);
  expect(claimedMachine(node)).toMatchObject({ instanceType: spec.instanceType, zone: 'PHX-AD-1', pool: spec.name });
  expect(simulator.live()).toMatchObject([{ instanceType: spec.instanceType, priceMicros: spec.priceMicros }]);
});

test('a removal takes one node to a call, and says which', async () => {
  const { api, config, simulator, poolOf, finish } = await start();
  const { name, machines } = await poolOf(3);
  const noNodes = { get: async () => undefined, pages: () => [] };
  const { removeFromPool } = poolActivities({ cloud: poolCloud(api), kube: noNodes, config: () => config });
  const targets = machines.slice(0, 2).map((machine) => ({ machine, cause: 'operator' }));
  const call = await removeFromPool(name, targets);
  await finish(call);
  expect(call).toMatchObject({ leaving: [machines[0].id], refused: [] });
  expect([simulator.pools()[0].target, ended(simulator).length]).toEqual([2, 1]);
});

test('the size is not lowered for a machine that OKE does not list, until its Node is no longer Ready', async () => {
  const { api, config, simulator, poolOf } = await start();
  const { name, machines } = await poolOf(2);
  const ready = { type: 'Ready', status: 'True' };
  const node = {
    metadata: { name: 'a' },
    spec: { providerID: machines[1].providerId },
    status: { conditions: [ready] },
  };
  const kube = { pages: () => [{ items: [node] }] };
  const { takeBack } = poolActivities({ cloud: poolCloud(api), kube, config: () => config });
  simulator.faults.hide(machines[1].id);
  expect(await takeBack(name)).toEqual({ kind: 'retry', message: expect.stringContaining('machine of node a') });
  expect(simulator.pools()[0].target).toBe(2);
  ready.status = 'Unknown';
  expect((await takeBack(name)).kind).toBe('started');
});

test("a preempted machine is listed as gone, and OKE's replacement as ours", async () => {
  const { api, simulator, poolOf, specFor, until } = await start();
  const pool = await poolOf(1, specFor({ capacityType: 'spot' }));
  await api.pools();
  simulator.preempt(pool.machines[0].id);
  await until(pool.name, (now) => !now.busy && now.machines.length === 2);
  expect((await api.pools())[0]).toMatchObject({ target: 1, machines: [{ state: 'gone' }, { state: 'running' }] });
});

test('a listing does not read a quiet pool again', async () => {
  const { api, simulator, poolOf } = await start();
  await poolOf(1);
  const first = await api.pools();
  const reads = count(simulator, 'GetNodePool');
  expect([await api.pools(), count(simulator, 'GetNodePool')]).toEqual([first, reads]);
});

test('a pool is found by its tag whatever it is called, and a 404 does not make it gone', async () => {
  const { api, simulator, poolOf } = await start();
  const { name, machines } = await poolOf(1);
  simulator.record(name).details.name = 'renamed';
  simulator.addForeignPool(name);
  expect(await api.pool(name)).toMatchObject({ name, machines });
  for (const action of ['GetNodePool', 'ListNodePools']) {
    simulator.faults.fail(action, { code: 'NotAuthorizedOrNotFound', status: 404 });
    await expect(api.pool(name)).rejects.toThrow(/^could not .*NotAuthorizedOrNotFound/);
  }
});

test('a pool whose shape was changed from outside is not grown', async () => {
  const { api, simulator, poolOf, growth } = await start();
  const pool = await poolOf(0);
  simulator.record(pool.name).details.nodeShapeConfig.ocpus = 64;
  expect(await api.grow(pool, growth(pool, 1))).toMatchObject({ shortfall: { cause: 'configuration' } });
  expect((await api.pool(pool.name)).broken).toBe(true);
});

test("with no settings, a pool gets the owner's network and the newest image of the cluster's version", async () => {
  const { simulator, poolOf } = await start();
  const { details } = simulator.record((await poolOf(0)).name);
  expect(details.nodeSourceDetails.imageId).toMatch(/oraclelinux810202609160oke13411330$/);
  expect(details.nodeConfigDetails).toMatchObject({
    nsgIds: ['ocid1.networksecuritygroup.oc1.phx.workers'],
    placementConfigs: [{ availabilityDomain: 'Uocm:PHX-AD-1', subnetId: 'ocid1.subnet.oc1.phx.workers' }],
    nodePoolPodNetworkOptionDetails: { podSubnetIds: ['ocid1.subnet.oc1.phx.pods'], maxPodsPerNode: 31 },
  });
});

test('each setting reaches the wire', async () => {
  const oci = {
    availabilityDomains: ['Uocm:PHX-AD-3'],
    subnet: 'ocid1.subnet.oc1.phx.a',
    securityGroups: ['ocid1.networksecuritygroup.oc1.phx.a'],
    podSubnets: ['ocid1.subnet.oc1.phx.b'],
    podSecurityGroups: ['ocid1.networksecuritygroup.oc1.phx.b'],
    images: { amd64: 'ocid1.image.oc1.phx.own' },
    diskGiB: 200,
    kmsKey: 'ocid1.key.oc1.phx.a',
    encryptInTransit: true,
    sshPublicKey: 'ssh-ed25519 AAAA me',
    tags: { team: 'a' },
    definedTags: { Finance: { centre: '42' } },
  };
  const kubelet = { maxPods: 20, kubeReserved: { cpu: '300m' }, systemReserved: { memory: '200Mi' } };
  const kernel = { sysctls: { 'vm.max_map_count': 262144 }, sysfs: { '/sys/kernel/mm/ksm/run': 1 } };
  const { simulator, poolOf, kubelets, types } = await start({ oci, profiles: [{ name: 'a', kubelet, ...kernel }] });
  const pool = await poolOf(1);
  const { details } = simulator.record(pool.name);
  const tags = { freeformTags: { team: 'a', 'neap-cluster': 'lab' }, definedTags: oci.definedTags };
  expect(details).toMatchObject({
    ...tags,
    sshPublicKey: oci.sshPublicKey,
    nodeSourceDetails: { imageId: oci.images.amd64, bootVolumeSizeInGBs: 200 },
    nodeConfigDetails: {
      ...tags,
      nsgIds: oci.securityGroups,
      kmsKeyId: oci.kmsKey,
      isPvEncryptionInTransitEnabled: true,
      placementConfigs: [{ availabilityDomain: 'Uocm:PHX-AD-3', subnetId: oci.subnet }],
      nodePoolPodNetworkOptionDetails: { podSubnetIds: oci.podSubnets, podNsgIds: oci.podSecurityGroups },
    },
  });
  expect(atob(details.nodeMetadata.user_data)).toMatch(/vm\.max_map_count = 262144[^]*\/sys\/kernel\/mm\/ksm\/run/);
  const [{ allocatable }] = kubelets.values();
  expect(allocatable).toMatchObject({ cpu: 1600, pods: 20 });
  const type = types.find(({ name }) => name === pool.instanceType);
  expect(type.allocatable).toEqual({ ...allocatable, 'attachable-volumes-csi-blockvolume.csi.oraclecloud.com': 32 });
});

const REFUSALS = [
  [429, 'TooManyRequests', 'Slow down.', { kind: 'retry' }],
  [409, 'IncorrectState', 'Busy.', { kind: 'retry' }],
  [400, 'LimitExceeded', 'Too many nodes.', { shortfall: { cause: 'quota' } }],
  [400, 'InvalidParameter', 'Not enough IP addresses in the subnet.', { shortfall: { cause: 'addresses' } }],
  [404, 'NotAuthorizedOrNotFound', 'Two\nlines', { shortfall: { message: 'NotAuthorizedOrNotFound: Two lines' } }],
  [500, 'InternalError', 'Out of host capacity.', { shortfall: { cause: 'capacity' } }],
  [500, 'InternalError', 'Oops.', { kind: 'unknown' }],
];

test('each refusal is classed, after one call', async () => {
  const { api, simulator, specFor } = await start();
  const outcomes = [];
  for (const [status, code, message] of REFUSALS) {
    simulator.faults.fail('CreateNodePool', { status, code, message });
    outcomes.push(await api.create(specFor(), randomUUID()));
  }
  expect(outcomes).toMatchObject(REFUSALS.map((row) => row[3]));
  expect(simulator.mutations()).toHaveLength(REFUSALS.length);
});

test('check and diagnose say what to mend', async () => {
  const { api, config, simulator } = await start();
  const check = (oci) =>
    createOkeApi(() => ({ ...config, oci: { ...config.oci, ...oci } }), pino({ level: 'silent' })).check();
  await expect(check({ clusterId: undefined })).rejects.toThrow('oci.clusterId is missing');
  await expect(check({ clusterId: 'ocid1.cluster.oc1.phx.other' })).rejects.toThrow('check oci.clusterId');
  await expect(check({ configProfile: 'OTHER' })).rejects.toThrow('cannot use profile OTHER');
  simulator.faults.fail('ListWorkRequests', { code: 'NotAuthorizedOrNotFound', status: 404 });
  expect((await api.diagnose()).filter(({ outcome }) => outcome === 'failed')).toMatchObject([
    { what: expect.stringContaining('read cluster-work-requests') },
  ]);
});

test('ARM and GPU pools each get the image that is set for their kind', async () => {
  const images = { arm64: 'ocid1.image.oc1.phx.arm', nvidia: 'ocid1.image.oc1.phx.gpu' };
  const { api, simulator, specFor } = await start({ oci: { images } });
  const imageOf = async (wanted) => {
    const spec = specFor({ wanted });
    await api.create(spec, randomUUID());
    return simulator.record(spec.name).details.nodeSourceDetails.imageId;
  };
  expect(await imageOf(({ arch }) => arch === 'arm64')).toBe(images.arm64);
  expect(await imageOf(({ capacity }) => capacity['nvidia.com/gpu'] > 0)).toBe(images.nvidia);
});

test('nothing is offered as reserved', async () => {
  const requirements = [{ key: 'neap.sh/capacity-type', values: ['reserved'] }];
  const { types, profile } = await start({ profiles: [{ name: 'a', requirements }] });
  expect(types.length).toBeGreaterThan(0);
  expect(allowedTypes({ profile, instanceTypes: types })).toEqual([]);
});
