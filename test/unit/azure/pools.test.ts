import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { startRig } from './rig.ts';

const BRIEFLY = { timeoutMs: 20_000 };
const SUBNET = '/subscriptions/s/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/v/subnets';
const callsSince = (simulator, before) =>
  simulator
    .mutations()
    .slice(before)
    .map(({ action }) => action);

async function settle({ api, running }, name) {
  const step = async () => {
    const pool = await api.pool(name);
    if (pool.target > running(pool).length) await api.takeBack(pool);
    return pool.target === running(pool).length && !pool.busy && pool;
  };
  return waitFor('the target to come down', step, BRIEFLY);
}

test('each setting reaches the wire, and outlives a change of the count', async () => {
  const azure = {
    osSku: 'AzureLinux',
    osDiskType: 'Ephemeral',
    diskGiB: 32,
    ultraSsd: true,
    artifactStreaming: true,
    subnet: `${SUBNET}/nodes`,
    podSubnet: `${SUBNET}/pods`,
    tags: { team: 'ml' },
  };
  const profile = {
    name: 'tuned',
    azure,
    kubelet: { maxPods: 40 },
    taints: [{ key: 'team', effect: 'NoExecute' }],
    sysctls: { 'net.ipv4.tcp_keepalive_intvl': 30, 'net.ipv4.tcp_tw_reuse': 1 },
    sysfs: { '/sys/kernel/mm/transparent_hugepage/enabled': 'never' },
  };
  const { simulator, poolOf, types } = await startRig({ profiles: [profile] });
  const { name, machines } = await poolOf(1);

  expect(simulator.agentPools.get(name).settings).toMatchObject({
    mode: 'User',
    enableAutoScaling: false,
    vmSize: 'Standard_F2s_v2',
    osSKU: 'AzureLinux',
    osDiskType: 'Ephemeral',
    osDiskSizeGB: 32,
    enableUltraSSD: true,
    artifactStreamingProfile: { enabled: true },
    vnetSubnetID: azure.subnet,
    podSubnetID: azure.podSubnet,
    maxPods: 40,
    nodeTaints: ['team=:NoExecute'],
    linuxOSConfig: {
      transparentHugePageEnabled: 'never',
      sysctls: { netIpv4TcpkeepaliveIntvl: 30, netIpv4TcpTwReuse: true },
    },
    tags: { team: 'ml', 'neap.sh_cluster': 'lab', 'neap.sh_profile': 'tuned', 'neap.sh_price': '0.0846' },
  });
  expect(machines).toMatchObject([{ priceMicros: 84_600, providerId: simulator.live()[0].providerId }]);
  expect(new Set(types.map(({ labels }) => labels['neap.sh/instance-family']))).toEqual(
    new Set(['Fs_v2', 'NCas_T4_v3']),
  );
  expect(new Set(types.flatMap(({ offerings }) => offerings.map(({ zone }) => zone)))).toEqual(
    new Set(['eastus-1', 'eastus-3']),
  );
});

test('a pool of plain VMs has no zone, and grows, takes back and removes by name', async () => {
  const rig = await startRig({ azure: { poolType: 'VirtualMachines' } });
  const { api, simulator, poolOf, growth, finish, types } = rig;
  expect(types[0].offerings).toMatchObject([{ zone: '0', capacityType: 'on-demand' }]);
  const pool = await poolOf(1);
  simulator.faults.stockOut({}, 1);
  expect((await finish(await api.grow(pool, growth(pool, 3)))).cause).toBe('capacity');
  const settled = await settle(rig, pool.name);
  expect([settled.target, settled.zone, simulator.live().length]).toEqual([2, '0', 2]);

  await finish(await api.remove(settled, [pool.machines[0].id]));
  expect(simulator.live()).toMatchObject([{ id: settled.machines[1].id }]);
});

test('a scale-up that lingers is aborted, and its failed VMs go by name, with no lower count', async () => {
  const rig = await startRig();
  const { api, simulator, poolOf, growth, until } = rig;
  const pool = await poolOf(1);
  simulator.agentPools.lingers = true;
  simulator.faults.stockOut({}, 1);
  await api.grow(pool, growth(pool, 3));
  expect(await until(pool.name, ({ failure }) => failure)).toMatchObject({
    busy: true,
    failure: { cause: 'capacity' },
  });

  const before = simulator.mutations().length;
  expect((await settle(rig, pool.name)).target).toBe(2);
  expect([callsSince(simulator, before), simulator.live().length]).toEqual([['AbortOperation', 'DeleteMachines'], 2]);
});

test("a lost VM's place is taken back at once, but never during someone's upgrade or on a list that lags", async () => {
  const rig = await startRig();
  const { api, simulator, poolOf, until } = rig;
  const { name, machines } = await poolOf(3);
  simulator.terminate(machines[0].id);
  const short = await until(name, (pool) => pool.machines.length === 2);
  expect(short).toMatchObject({ target: 3, failure: { cause: 'stale' } });

  const before = simulator.mutations().length;
  const release = simulator.occupy(name);
  expect((await api.takeBack(short)).kind).toBe('retry');
  release();
  simulator.faults.hide(machines[2].id);
  expect(await api.takeBack(short)).toMatchObject({ kind: 'retry', message: expect.stringContaining('do not agree') });
  simulator.faults.clear();

  expect((await settle(rig, name)).target).toBe(2);
  expect([callsSince(simulator, before), simulator.live().length]).toEqual([['UpdateAgentPool'], 2]);
});

test('a change between the read and the PUT is caught by the ETag', async () => {
  const { api, simulator, poolOf, growth, until, running } = await startRig();
  const pool = await poolOf(1);
  const read = simulator.faults.hold('GetAgentPool');
  const call = api.grow(pool, growth(pool, 1));
  await read.reached;
  const { settings } = simulator.agentPools.get(pool.name);
  settings.count = 4;
  simulator.occupy(pool.name)();
  read.release();
  expect(await call).toMatchObject({ kind: 'retry', message: expect.stringContaining('PreconditionFailed') });
  expect((await until(pool.name, (now) => running(now).length === 1)).target).toBe(4);
});

test("once a pool's PUTs are spent, the wait that Azure names is passed on", async () => {
  const { api, poolOf, specFor, growth } = await startRig();
  const pool = await poolOf(0);
  for (let puts = 1; puts < 20; puts++) await api.create(specFor(), randomUUID());
  const call = await api.grow(pool, growth(pool, 1));
  expect(call.kind).toBe('retry');
  expect(call.afterMs).toBeGreaterThan(30_000);
});

test('a pool is not grown while AKS autoscales it, nor taken for gone when the cluster is not found', async () => {
  const { api, simulator, poolOf, growth } = await startRig();
  const pool = await poolOf(0);
  simulator.agentPools.get(pool.name).settings.enableAutoScaling = true;
  expect(await api.grow(pool, growth(pool, 1))).toMatchObject({ shortfall: { cause: 'configuration' } });

  for (const action of ['GetAgentPool', 'ListAgentPools'])
    simulator.faults.fail(action, { code: 'ResourceGroupNotFound', status: 404 });
  await expect(api.pool(pool.name)).rejects.toThrow('ResourceGroupNotFound');
});

test('fifty questions about one pool cost two reads, and listings reuse the VMs of a still pool', async () => {
  const { api, simulator, poolOf } = await startRig();
  const { name } = await poolOf(1);
  const before = simulator.calls.length;
  await Promise.all(Array.from({ length: 50 }, () => api.pool(name)));
  await api.pools();
  expect(simulator.calls.slice(before).map(({ action }) => action)).toEqual([
    ...['GetAgentPool', 'ListScaleSetVms', 'GetAgentPool', 'ListScaleSetVms'],
    'ListAgentPools',
  ]);
  expect(await api.maxPools()).toBe(99);
});

test("a deleted pool's scale set is forgotten with the next listing", async () => {
  const { api, simulator, poolOf, finish } = await startRig();
  await finish(await api.delete(await poolOf(0)));
  expect(await api.pools()).toEqual([]);

  const before = simulator.calls.length;
  await poolOf(0);
  const reads = simulator.calls.slice(before).filter(({ action }) => action.startsWith('ListScaleSet'));
  expect(reads[0].action).toBe('ListScaleSets');
});
