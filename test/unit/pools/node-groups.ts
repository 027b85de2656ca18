/** What every cloud with node groups must do, through its real provider and the shared adapter. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { pino } from 'pino';
import { loadCloud } from '../../../activities/load-cloud.ts';
import { startSimulator } from '../../../lab/clouds.ts';
import { simGroup } from '../../../lab/node-groups/specs.ts';
import { waitFor } from '../../../lab/wait.ts';
import { nodeLabels } from '../../../model/catalog/offering.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { configMap } from '../../support/catalog-config-map.ts';

const CLUSTER = { name: 'lab', endpoint: '', certificateAuthority: '', serviceCidr: '', version: '1.34' };
const BRIEFLY = { timeoutMs: 20_000 };
const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

const written = ({ cpu, ...others }) => ({
  cpu: `${cpu}m`,
  ...Object.fromEntries(Object.entries(others).map(([name, amount]) => [name, String(amount)])),
});

export const nodeOfMachine = ({ nodeName, providerId, labels, taints, capacity, allocatable }) => ({
  metadata: { name: nodeName, labels },
  spec: { providerID: providerId, taints },
  status: {
    capacity: written(capacity),
    allocatable: written(allocatable),
    conditions: [{ type: 'Ready', status: 'True' }],
  },
});

async function start(cloudName, specs) {
  const directory = await mkdtemp(join(tmpdir(), 'neap-groups-'));
  const nodes = new Map();
  const host = { boot: (each) => nodes.set(each.providerId, nodeOfMachine(each)), halt: (id) => nodes.delete(id) };
  const simulator = await startSimulator(cloudName, { cluster: CLUSTER, host, directory, groups: specs.map(simGroup) });
  cleanUps.push(() => simulator.stop().then(() => rm(directory, { recursive: true })));
  await waitFor('the first Nodes', () => nodes.size === simulator.groups().reduce((sum, { size }) => sum + size, 0));

  const text = JSON.stringify({ cluster: 'lab', ...simulator.config });
  const config = forLiveCluster(parseConfig(text, 'test'), 'test');
  const state = configMap().kube;
  const kube = {
    ...state,
    get: async (path) =>
      path.includes('/configmaps/')
        ? state.get()
        : nodes.values().find(({ metadata }) => path.endsWith(`/nodes/${metadata.name}`)),
    pages: () => [{ items: [...nodes.values()] }],
    list: async () => [...nodes.values()],
  };
  const cloud = await loadCloud({ config: () => config, kube, log: pino({ level: 'silent' }) });
  const group = (name) => simulator.groups().find((each) => each.name === name);
  const until = (name, holds) =>
    waitFor(
      `group ${name} to be as expected`,
      () => cloud.api.pool(group(name).pool).then((pool) => holds(pool) && pool),
      BRIEFLY,
    );
  const holding = (name, count) => until(name, (pool) => pool.target === count && running(pool).length === count);
  return { cloud, api: cloud.api, simulator, nodes, profile: config.profiles[0], group, until, holding };
}

const running = ({ machines }) => machines.filter(({ state }) => state === 'running');
const ids = (machines) => machines.map(({ id }) => id).sort();
const growth = ({ target }, count) => ({ from: target, to: target + count, token: '' });

export function nodeGroupContract(cloudName): void {
  test('each group is a type of the default profile, and its machine joins as it was planned', async () => {
    const taints = [{ key: 'team', value: 'ml', effect: 'NoSchedule' }];
    const specs = [
      { name: 'a' },
      { name: 'twin' },
      { name: 'b', spot: true, arch: 'arm64', labels: { x: 'y' }, taints },
    ];
    const { cloud, api, simulator, nodes, profile, group, holding } = await start(cloudName, specs);
    await cloud.check();
    await cloud.checkProfile(profile);
    const types = await cloud.instanceTypes(profile);
    expect(types.map(({ name }) => name).sort()).toEqual(specs.map(({ name }) => group(name).pool).sort());
    expect(await cloud.instanceTypes({ ...profile })).toBe(types);
    expect((await cloud.diagnose()).filter(({ outcome }) => outcome === 'failed')).toEqual([]);
    expect(simulator.mutations()).toEqual([]);

    const empty = await holding('b', 0);
    expect(await api.grow(empty, growth(empty, 1))).toMatchObject({ kind: 'started' });
    const [machine] = (await holding('b', 1)).machines;
    const node = await waitFor('its Node', () => nodes.get(machine.providerId));
    const type = types.find(({ name }) => name === machine.instanceType);
    expect(machine).toMatchObject({ id: machineIdOf(node.spec.providerID), pool: type.name, capacityType: 'spot' });
    const hostname = { 'kubernetes.io/hostname': node.metadata.name };
    expect({ ...nodeLabels(profile, type, type.offerings[0]), ...hostname }).toMatchObject(node.metadata.labels);
    expect(type).toMatchObject({ arch: 'arm64', taints, allocatable: { cpu: 4000, pods: 110 } });
  });

  test('exactly the named machines are removed, and never past the minimum or the maximum', async () => {
    const { api, simulator, group, holding } = await start(cloudName, [{ name: 'a', min: 2, size: 4, max: 5 }]);
    const full = await holding('a', 4);
    const [kept, first, second, last] = ids(full.machines);
    expect(await api.grow(full, growth(full, 2))).toMatchObject({ kind: 'refused' });
    expect(await api.remove(full, [kept, first, second])).toMatchObject({ kind: 'refused' });
    expect(await api.remove(full, ['someone-elses'])).toMatchObject({ kind: 'refused' });
    expect([await api.delete(full), simulator.mutations()]).toMatchObject([{ kind: 'refused' }, []]);

    expect(await api.remove(full, [first, second])).toMatchObject({ kind: 'started' });
    expect(ids(running(await holding('a', 2)))).toEqual([kept, last]);
    await waitFor('the two to end', () => simulator.live().length === 2);
    expect([ids(simulator.live()), group('a').target]).toEqual([[kept, last], 2]);
  });

  test('after a stock-out only the machines that never came are taken back', async () => {
    const { api, simulator, group, until, holding } = await start(cloudName, [{ name: 'a', size: 1 }]);
    simulator.faults.stockOut({}, 1);
    const before = await holding('a', 1);
    await api.grow(before, growth(before, 3));
    const short = await until('a', (pool) => pool.failure && running(pool).length === 2);
    for (let pool = short; pool.target > 2; pool = await until('a', ({ target }) => target < pool.target))
      expect(await api.takeBack(pool)).toMatchObject({ kind: 'started' });
    expect(ids(running(await holding('a', 2)))).toEqual(ids(running(short)));
    expect([simulator.instances().filter(({ endedAtMs }) => endedAtMs), group('a').target]).toEqual([[], 2]);
  });

  test("a group that is no longer enabled is someone else's, and its machine is not taken for gone", async () => {
    const { cloud, api, simulator, until, holding } = await start(cloudName, [{ name: 'a', size: 1 }, { name: 'b' }]);
    const [machine] = (await holding('a', 1)).machines;
    simulator.updateGroup('a', { enabled: false });
    await until('a', (pool) => pool === 'foreign');
    expect([await cloud.look(machine), (await api.pools()).length]).toEqual([{ state: 'foreign' }, 1]);
  });

  test('a group without a template is known by its nodes, and keeps its last one', async () => {
    const specs = [
      { name: 'known', size: 2, hasTemplate: false, cpus: 8, zones: ['zone-a', 'zone-b'] },
      { name: 'unknown', hasTemplate: false },
    ];
    const { cloud, profile, group, holding } = await start(cloudName, specs);
    expect((await holding('known', 2)).group).toMatchObject({ min: 1, keepsLastNode: true });
    expect(await cloud.instanceTypes(profile)).toMatchObject([
      { name: group('known').pool, capacity: { cpu: 8000 }, offerings: [{ zone: 'zone-a' }, { zone: 'zone-b' }] },
    ]);
  });

  test('the cluster is told by the Nodes of its groups', async () => {
    const { cloud, nodes, holding } = await start(cloudName, [{ name: 'a', size: 1 }]);
    await holding('a', 1);
    const { hasAnyNode } = await cloud.describeCluster();
    expect([await hasAnyNode([...nodes.keys()]), await hasAnyNode(['metal://rack/7'])]).toEqual([true, false]);
  });
}
