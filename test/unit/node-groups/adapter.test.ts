import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import { nodeGroupCloud } from '../../../activities/node-groups/cloud.ts';
import { groupsInDoubt } from '../../../activities/node-groups/sizes.ts';
import { poolActivities } from '../../../activities/pools/pool-activities.ts';
import { catalogDocument, parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { priceNoteOf } from '../../../model/catalog/estimated-prices.ts';
import { profileCatalogOf } from '../../../model/catalog/profile-catalog.ts';
import { withReported } from '../../../model/catalog/reported-allocatable.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { machineRef } from '../../../model/clouds/machine-ref.ts';
import { labelsToRelease } from '../../../model/clouds/node-groups/adoption.ts';
import { groupName } from '../../../model/clouds/node-groups/name.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { MachineInventory } from '../../../workers/dispatcher/state/machines.ts';
import { configMap } from '../../support/catalog-config-map.ts';
import { nodeOfMachine } from '../pools/node-groups.ts';

const GIB = 2 ** 30;
const SIZE = { cpu: 4000, memory: 16 * GIB };
const ZONE = 'topology.kubernetes.io/zone';
const FAILED = { cause: 'capacity', message: 'sold out' };

const configOf = (document = {}) =>
  forLiveCluster(parseConfig(JSON.stringify({ cluster: 'lab', cloud: 'clusterapi', ...document }), 'test'), 'test');
const machine = (name, more = {}) => ({ name, providerId: `metal://${name}`, state: 'running', ...more });
const node = (name, more = {}) =>
  nodeOfMachine({
    nodeName: name,
    providerId: `metal://${name}`,
    labels: {},
    taints: [],
    capacity: SIZE,
    allocatable: SIZE,
    ...more,
  });

/** A group may have a `template`, which is null if the cloud has none, and a `price`. */
function start(given, { nodes = [], document = {}, sendsDeltas = false } = {}) {
  const groups = given.map((each) => ({
    id: 'a',
    min: 0,
    max: 9,
    target: each.machines?.length ?? 0,
    machines: [],
    ...each,
  }));
  const [calls, config] = [[], configOf(document)];
  const record = (...call) => calls.push(call) && Promise.resolve({ kind: 'started' });
  const api = {
    check: async () => undefined,
    diagnose: async () => [],
    sendsDeltas,
    groups: async () => [...groups],
    group: async (id) => groups.find((each) => each.id === id),
    template: async ({ template }) =>
      template === null ? undefined : { labels: {}, taints: [], capacity: SIZE, ...template },
    price: async ({ price }) => price,
    grow: (_group, to) => record('grow', to),
    remove: (_group, machines) => record('remove', ...machines.map(({ name }) => name)),
    lowerTarget: (_group, to) => record('lower', to),
  };
  const state = configMap();
  const kube = { ...state.kube, pages: () => [{ items: nodes }] };
  const infos = [];
  const log = Object.assign(pino({ level: 'silent' }), { info: (_fields, line) => infos.push(line) });
  const cloud = nodeGroupCloud(api, { config: () => config, kube, log });
  const catalog = async (index = 0) =>
    profileCatalogOf(config.profiles[index], await cloud.instanceTypes(config.profiles[index]), config);
  const inDoubt = async () => groupsInDoubt({ config: () => config, kube }, await cloud.api.pools(), () => false);
  return { cloud, groups, calls, config, catalog, api, state, inDoubt, infos };
}

test('names and machine ids of any form become label values that differ and never change', () => {
  expect([{ id: 'web-a' }, { id: 'https://cloud/Groups/web a' }, { id: '///' }].map(groupName)).toEqual([
    'web-a',
    'https-cloud-Groups-web-a-4afb9a6c1f22',
    '732c4e971163',
  ]);
  const ids = ['x://a/b', 'x://a_b', 'X://A/B', `x://1${'a'.repeat(99)}`, `x://2${'a'.repeat(99)}`].map(machineIdOf);
  expect(new Set(ids.filter((id) => /^\w([-\w]{0,61}\w)?$/.test(id))).size).toBe(5);
});

test.each([
  [{ labels: { team: 'a' } }, 'profiles[0].labels'],
  [{ taints: [{ key: 'a', effect: 'NoSchedule' }] }, 'profiles[0].taints'],
  [{ kubelet: { maxPods: 20 } }, 'profiles[0].kubelet.maxPods'],
  [{ kubelet: { cpuCFSQuota: false } }, 'profiles[0].kubelet.cpuCFSQuota'],
  [{ sysctls: { 'vm.swappiness': '1' } }, 'profiles[0].sysctls'],
])('a profile with %j is refused', (settings, path) => {
  expect(() => configOf({ profiles: [{ name: 'default', ...settings }] })).toThrow(path);
});

test('no requirement and no dollar cap is implied', () => {
  expect(configOf()).toMatchObject({ profiles: [{ requirements: [] }], limits: { dollarsPerHour: undefined } });
});

test('with no dollar cap, the log and the doctor say what the maximum sizes allow', async () => {
  const groups = [
    { id: 'told', max: 10, price: 50_000 },
    { id: 'set', max: 2 },
    { id: 'left', refusal: 'it is paused' },
  ];
  const prices = { overrides: [{ types: ['set'], price: 1 }] };
  const said = async (document) => {
    const { cloud, infos } = start(groups, { document });
    await cloud.check();
    return [...infos, (await cloud.diagnose())[0].detail];
  };
  expect(await said({ prices })).toEqual(Array(2).fill(expect.stringContaining('sizes allow $2.50/h')));
  expect(await said({})).toEqual(Array(2).fill(expect.stringContaining('allow an estimated $0.88')));
  expect(await said({ limits: { dollarsPerHour: 1 } })).toEqual([undefined]);
});

test("a price is the configuration's, the provider's or an estimate, and only the last is called one", async () => {
  const spot = { labels: { 'karpenter.sh/capacity-type': 'spot' } };
  const gpu = { capacity: { ...SIZE, 'nvidia.com/gpu': 2 } };
  const groups = [
    { id: 'told', price: 50_000 },
    { id: 'set' },
    { id: 'plain' },
    { id: 'spot', template: spot },
    { id: 'gpu', template: gpu },
  ];
  const { catalog, config } = start(groups, { document: { prices: { overrides: [{ types: ['set'], price: 0.07 }] } } });
  const { instanceTypes } = await catalog();
  expect(instanceTypes.flatMap(({ offerings }) => offerings.map(({ priceMicros }) => priceMicros))).toEqual([
    50_000, 70_000, 192_000, 96_000, 1_592_000,
  ]);
  const recorded = parseCatalog(JSON.stringify(catalogDocument(instanceTypes)), 'test');
  expect(priceNoteOf([{ instanceTypes: recorded }], config.prices)).toMatch(
    /known for plain, spot.* gpu, so .* \$0\.032 a CPU/,
  );
  expect(priceNoteOf([{ instanceTypes: instanceTypes.slice(0, 2) }], config.prices)).toBeUndefined();
});

test('a group goes to the heaviest profile that allows it, and is left alone if none does or its cloud refuses', async () => {
  const team = (id, value, more = {}) => ({ id, template: { labels: { team: value } }, ...more });
  const profiles = [
    { name: 'light', requirements: [{ key: 'team', values: ['x', 'y'] }] },
    { name: 'heavy', weight: 1, requirements: [{ key: 'team', values: ['y'] }] },
    { name: 'none', requirements: [{ key: 'team', values: ['w'] }] },
  ];
  const groups = [team('a', 'x'), team('b', 'y'), team('c', 'z'), team('d', 'w', { refusal: 'it is all or nothing' })];
  const { cloud, config } = start(groups, { document: { profiles } });
  expect((await cloud.api.pools()).map(({ name, profile }) => `${name} ${profile}`)).toEqual(['a light', 'b heavy']);
  expect([await cloud.api.pool('c'), await cloud.api.pool('d')]).toEqual(['foreign', 'foreign']);
  await expect(cloud.checkProfile(config.profiles[2])).rejects.toThrow('d (it is all or nothing)');
});

test("live nodes complete a template with what they all have, and not with one node's own or passing marks", async () => {
  const [gpu, wait] = ['gpu', 'example.com/wait'].map((key) => ({ key, effect: 'NoSchedule' }));
  const passing = ['node.kubernetes.io/disk-pressure', 'neap.sh/hold', 'ToBeDeletedByClusterAutoscaler'];
  const taints = [gpu, ...passing.map((key) => ({ key, effect: 'NoSchedule' }))];
  const allocatable = { cpu: 3900, memory: 14 * GIB };
  const nodes = [
    node('m1', { labels: { [ZONE]: 'a', disk: 'ssd', rack: '1', 'neap.sh/mode': 'x' }, taints, allocatable }),
    node('m2', {
      labels: { [ZONE]: 'b', disk: 'ssd', rack: '2', 'neap.sh/mode': 'x' },
      taints: [...taints, { key: 'own', effect: 'NoSchedule' }],
      allocatable,
    }),
    node('stranger', { labels: { [ZONE]: 'c' } }),
  ];
  const template = { labels: { team: 'x' }, taints: [wait], attachLimits: { csi: 7 } };
  const document = { profiles: [{ name: 'default', startupTaints: [wait] }] };
  const [type] = (await start([{ machines: [machine('m1'), machine('m2')], template }], { nodes, document }).catalog())
    .instanceTypes;
  expect(type.labels).toEqual({ team: 'x', disk: 'ssd', 'neap.sh/instance-type': 'a', 'neap.sh/pool': 'a' });
  expect(type).toMatchObject({
    taints: [gpu],
    allocatable: { ...allocatable, 'attachable-volumes-csi-csi': 7 },
    offerings: [{ zone: 'a' }, { zone: 'b' }],
  });
});

test.each([
  ['kubelet', 'spot'],
  ['neap', 'on-demand'],
])('a group whose nodes got neap.sh/capacity-type: spot from %s counts as %s', async (manager, capacityType) => {
  const labelled = node('m1', { labels: { 'neap.sh/capacity-type': 'spot' } });
  const fieldsV1 = { 'f:metadata': { 'f:labels': { 'f:neap.sh/capacity-type': {} } } };
  labelled.metadata.managedFields = [{ manager, fieldsV1 }];
  const { cloud } = start([{ machines: [machine('m1')] }], { nodes: [labelled] });
  expect(await cloud.list()).toMatchObject([{ capacityType }]);
});

test('nodes of an earlier template, of another size, tell nothing about the next', async () => {
  const template = { capacity: { cpu: 16_000, memory: 64 * GIB } };
  const { catalog } = start([{ machines: [machine('m1')], template }], {
    nodes: [node('m1', { labels: { old: 'x' } })],
  });
  const [type] = withReported((await catalog()).instanceTypes, () => SIZE);
  expect([type.allocatable.cpu, type.labels.old]).toEqual([16_000, undefined]);
});

test('a machine that is being created counts once it has a Node, and one that failed without a Node is ending', async () => {
  const machines = [
    machine('bare', { state: 'creating', providerId: undefined }),
    machine('placeholder', { state: 'creating' }),
    machine('joined', { state: 'creating' }),
    machine('failed', { failure: FAILED }),
    machine('ill', { failure: { ...FAILED, message: 'ill' } }),
  ];
  const pool = await start([{ machines }], { nodes: [node('joined'), node('ill')] }).cloud.api.pool('a');
  expect([pool.machines.map(({ providerId, state }) => `${providerId} ${state}`), pool.failure]).toEqual([
    ['metal://joined running', 'metal://failed terminating', 'metal://ill running'],
    FAILED,
  ]);
});

const slow = (name) => machine(name, { state: 'creating', providerId: undefined });
const joined = machine('joined', { state: 'creating' });

test.each([
  ['the failed machine alone', { machines: [slow('x'), { ...slow('y'), failure: FAILED }, joined] }, [['remove', 'y']]],
  ['first what has no machine', { target: 5, machines: [slow('x'), joined] }, [['lower', 2]]],
  ['then those without a Node', { machines: [slow('x'), slow('y'), joined, machine('m')] }, [['remove', 'x', 'y']]],
  ['no more than the minimum allows', { min: 2, machines: [slow('x'), slow('y'), joined] }, [['remove', 'x']]],
  ['nothing below the minimum', { min: 3, target: 5, machines: [joined] }, [['lower', 3]]],
  ['nothing from a busy group', { busy: 'it is rolling out', machines: [slow('x')] }, []],
])('taking back gives up %s', async (_what, group, expected) => {
  const { cloud, calls } = start([group], { nodes: [node('joined')] });
  await cloud.api.takeBack(await cloud.api.pool('a'));
  expect(calls).toEqual(expected);
});

describe('a group with machines and no Node may serve another cluster', () => {
  afterEach(() => void jest.restoreAllMocks());

  function emptyGroup() {
    const rig = start([{}]);
    const { api } = rig.cloud;
    const has = (...names) =>
      Object.assign(rig.groups[0], { target: names.length, machines: names.map((name) => machine(name)) });
    const grow = async (to) => api.grow(await api.pool('a'), { to });
    const remove = async (name) => api.remove(await api.pool('a'), [machineIdOf(`metal://${name}`)]);
    return { ...rig, has, grow, remove };
  }

  test('unless Neap asked for all of them', async () => {
    const { has, grow, inDoubt } = emptyGroup();
    await grow(1);
    has('m');
    await grow(2);
    has('m', 'n');
    expect(await inDoubt()).toEqual([]);
    has('m', 'n', 'theirs');
    expect(await inDoubt()).toEqual(['a']);
  });

  test.each([
    ['Neap has removed its own', ({ remove }) => remove('m')],
    ["it came before Neap's own was removed", ({ has, remove }) => has('m', 'theirs') && remove('m')],
    ['Neap raised the group once more', ({ has, grow }) => has('m', 'theirs') && grow(3)],
    [
      'a later sweep has seen the group empty',
      ({ has, inDoubt }) => has() && jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000) && inDoubt(),
    ],
  ])("if someone else's machine is left and %s", async (_when, meanwhile) => {
    const group = emptyGroup();
    await group.grow(1);
    group.has('m');
    await meanwhile(group);
    group.has('theirs');
    expect(await group.inDoubt()).toEqual(['a']);
  });

  test("if the cloud refused Neap's own", async () => {
    const { api, has, grow, inDoubt } = emptyGroup();
    api.grow = async () => ({ kind: 'refused', shortfall: FAILED });
    await grow(1);
    has('theirs');
    expect(await inDoubt()).toEqual(['a']);
  });

  test('so nothing is bought that cannot be recorded first', async () => {
    const { state, grow, calls } = emptyGroup();
    state.down = true;
    expect([await grow(1), calls]).toMatchObject([{ kind: 'retry' }, []]);
  });
});

test('the dispatcher uses a Node whose provider id a machine that was being removed had until the last listing', async () => {
  const { cloud, groups } = start([{ machines: [machine('m', { state: 'deleting' })] }]);
  const inventory = new MachineInventory(cloud);
  const isEnding = async (nodeIsEnding) => {
    const [listed] = await inventory.refresh(60_000);
    inventory.noteNode(machineRef(listed), nodeIsEnding);
    return inventory.machines.get(listed.id).terminating;
  };
  expect(await isEnding(false)).toBe(true);
  groups[0].machines = [machine('m')];
  expect([await isEnding(true), await isEnding(false)]).toEqual([true, false]);
});

test('a target is not lowered while a Ready Node shows that a cached list lacks a machine', async () => {
  const { cloud, calls, config } = start([{ target: 2, machines: [machine('m')] }], { sendsDeltas: true });
  const items = [node('m'), node('unlisted')];
  const { takeBack } = poolActivities({ cloud, kube: { pages: () => [{ items }] }, config: () => config });
  expect([(await takeBack('a')).kind, calls]).toEqual(['retry', []]);
  items.pop();
  expect([(await takeBack('a')).kind, calls]).toEqual(['started', [['lower', 1]]]);
});

test("the dispatcher forgets a disabled group's machines at once, and accepts a provider id that is used again", async () => {
  const { cloud, groups } = start([{ machines: [machine('m', { createdAtMs: 1 })] }]);
  const inventory = new MachineInventory(cloud);
  const known = async (...machines) => {
    if (groups[0]) groups[0].machines = machines;
    await inventory.refresh(60_000, new Map([[machineIdOf('metal://m'), {}]]));
    return [...inventory.machines.values()].map(({ launchedAtMs, terminating }) => [launchedAtMs, terminating]);
  };
  expect(await known(machine('m', { createdAtMs: 1, state: 'deleting' }))).toEqual([[1, true]]);
  expect(await known()).toEqual([]);
  expect(await known(machine('m', { createdAtMs: 1 }))).toEqual([]);
  expect(await known(machine('m', { createdAtMs: 2 }))).toEqual([[2, false]]);
  groups.pop();
  expect(await known()).toEqual([]);
});

test("a machine that has taken another's provider id is not removed in its place", async () => {
  const { cloud, groups, calls, config } = start([{ machines: [machine('m', { createdAtMs: 1 })] }]);
  const kube = { pages: () => [{ items: [] }], get: async () => undefined };
  const { removeFromPool } = poolActivities({ cloud, kube, config: () => config });
  const remove = (ref) => removeFromPool('a', [{ machine: ref, cause: 'never-usable' }]);
  const [old] = (await cloud.list()).map(machineRef);
  groups[0].machines = [machine('m', { createdAtMs: 2 })];

  expect([await remove(old), calls]).toMatchObject([{ refused: [old.id], leaving: [] }, []]);
  expect(await cloud.look(old)).toEqual({ state: 'foreign' });
  expect(await cloud.look({ id: old.id, pool: 'a' })).toEqual({ state: 'running', createdAtMs: 2 });
  await remove(machineRef((await cloud.list())[0]));
  expect(calls).toEqual([['remove', 'm']]);
});

test.each(['the group', 'the Node'])('a removal that cannot read %s says that it made no call', async (what) => {
  const { cloud, api, calls, config } = start([{ machines: [machine('m')] }], { sendsDeltas: true });
  const [ref] = (await cloud.list()).map(machineRef);
  const fail = () => Promise.reject(new Error('no answer'));
  if (what === 'the group') api.group = fail;
  const kube = { pages: () => [{ items: [] }], get: what === 'the Node' ? fail : async () => undefined };
  const { removeFromPool } = poolActivities({ cloud, kube, config: () => config });

  const call = await removeFromPool('a', [{ machine: ref, cause: 'operator' }]);
  expect([call, calls]).toEqual([{ kind: 'retry', message: 'no answer', leaving: [], refused: [ref.id] }, []]);
});

test('the time at which one process first saw a machine is not taken for its creation time', async () => {
  const { cloud } = start([{ machines: [machine('m')] }]);
  expect(machineRef((await cloud.list())[0])).not.toHaveProperty('createdAtMs');
});

test.each([
  ['kubelet', false],
  ['neap', true],
])('a released Node that got its capacity type from %s loses it: %s', (manager, loses) => {
  const keys = ['neap.sh/pool', 'neap.sh/capacity-type'];
  const fieldsV1 = { 'f:metadata': { 'f:labels': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) } };
  const released = labelsToRelease({ metadata: { managedFields: [{ manager, fieldsV1 }] } });
  expect(keys.map((key) => released.includes(key))).toEqual([true, loses]);
});

test('an estimate goes by the rates of prices.estimate', async () => {
  const groups = [{ id: 'gpu', template: { capacity: { ...SIZE, 'nvidia.com/gpu': 2 } } }];
  const { catalog } = start(groups, { document: { prices: { estimate: { cpu: 1, memoryGiB: 0.01, gpu: 10 } } } });
  expect((await catalog()).instanceTypes[0].offerings).toMatchObject([{ priceMicros: 24_160_000 }]);
});
