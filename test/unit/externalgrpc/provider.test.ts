/** What is particular to the protocol and its servers. `nodeGroupContract` has what all clouds with node groups share. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { pino } from 'pino';
import { createExternalGrpcApi } from '../../../activities/externalgrpc/api.ts';
import { machinesOf } from '../../../activities/externalgrpc/machines.ts';
import { nodeGroupCloud } from '../../../activities/node-groups/cloud.ts';
import { startExternalGrpcSimulator } from '../../../lab/externalgrpc/simulator.ts';
import { simGroup } from '../../../lab/node-groups/specs.ts';
import { waitFor } from '../../../lab/wait.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';

const INCREASE = 'NodeGroupIncreaseSize';
const GPU_TAINT = { key: 'nvidia.com/gpu', effect: 'NoSchedule' };
const GROUPS = [
  simGroup({ name: 'web', size: 2, max: 10, priceMicros: 123_400 }),
  simGroup({ name: 'gpu', gpus: 1, taints: [GPU_TAINT] }),
];

const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function start(habits = {}, refreshInterval = '0') {
  const directory = await mkdtemp(join(tmpdir(), 'neap-externalgrpc-'));
  const host = { boot() {}, halt() {} };
  const simulator = await startExternalGrpcSimulator({ cluster: undefined, host, directory, groups: GROUPS });
  cleanUps.push(() => simulator.stop().then(() => rm(directory, { recursive: true })));
  Object.assign(simulator.service.habits, habits);
  const externalgrpc = { ...(simulator.config.externalgrpc as object), refreshInterval };
  const document = JSON.stringify({ cluster: 'lab', cloud: 'externalgrpc', externalgrpc });
  const config = forLiveCluster(parseConfig(document, 'test'), 'test');
  const nodes = [];
  const selected = (selector) =>
    nodes.filter(({ metadata }) => selector === `neap.sh/pool=${metadata.labels?.['neap.sh/pool']}`);
  const kube = {
    pages: (_path, { labelSelector = '' } = {}) => [{ items: labelSelector ? selected(labelSelector) : nodes }],
  } as never;
  const tools = { config: () => config, kube, log: pino({ level: 'silent' }) };
  const api = createExternalGrpcApi(tools);
  const count = (action) => simulator.calls.filter((call) => call.action === action).length;
  return { simulator, faults: simulator.faults, api, tools, nodes, count, web: () => api.group('web') };
}

describe.each(['old', 'new'])('with the %s encoding', (encoding) => {
  test('templates, prices and options are read', async () => {
    const options = { gpu: { zeroOrMax: true }, web: { provisionSeconds: 3600 } };
    const { api } = await start({ encoding, options });
    const [web, gpu] = await api.groups();
    const template = await api.template(web);

    expect(template.labels).toMatchObject({ 'topology.kubernetes.io/zone': 'zone-a' });
    expect(template.capacity).toEqual({ cpu: 4000, memory: 16 * 2 ** 30, pods: 110 });
    expect(template.allocatable.memory).toBe(16 * 2 ** 30 - 100 * 2 ** 20);
    expect(await api.template(gpu)).toMatchObject({ taints: [GPU_TAINT], capacity: { 'nvidia.com/gpu': 1 } });
    expect(await api.price(web, template)).toBe(123_400);
    expect([web.refusal, gpu.refusal]).toEqual([undefined, expect.stringContaining('zeroOrMaxNodeScaling')]);
    expect((await api.diagnose()).filter(({ outcome }) => outcome === 'warning')).toMatchObject([
      { what: expect.stringContaining('web'), detail: expect.stringContaining('1h to join') },
    ]);
  });
});

test('a server may leave out every optional call', async () => {
  const { api, web } = await start({ unimplemented: ['template', 'options', 'price'] });

  expect(await web()).toMatchObject({ target: 2, refusal: undefined });
  expect(await api.template(await web())).toBeUndefined();
  expect(await api.price(await web(), { labels: {}, taints: [], capacity: {} })).toBeUndefined();
  expect((await api.diagnose()).map(({ outcome }) => outcome)).toEqual(['ok', 'unknown', 'unknown', 'unknown']);
});

test('a server that cannot be read is named, at start and by the doctor', async () => {
  const { api, faults } = await start();
  faults.fail('Refresh', { code: 'UNKNOWN', status: 500, message: 'bad token' }, 2);
  const said = /cannot read the node groups from 127.0.0.1:\d+ with mutual TLS: Refresh: UNKNOWN: bad token/;

  await expect(api.check()).rejects.toMatchObject({ name: 'UserError', message: expect.stringMatching(said) });
  expect((await api.diagnose())[0]).toMatchObject({ outcome: 'failed', detail: expect.stringMatching(said) });
});

test('the server is refreshed once in an interval, around a change, and when it has restarted', async () => {
  const { api, simulator, count, web } = await start({}, '1m');
  await api.groups();
  await api.groups();
  const seen = await web();
  expect([count('Refresh'), count('NodeGroupNodes')]).toEqual([1, 3]);

  await api.grow(seen, 3);
  expect((await api.groups())[0].machines).toHaveLength(3);
  simulator.service.forget();
  expect(await web()).toMatchObject({ target: 3 });
});

test('a group that cannot be read is busy and keeps its machines, and the others go on', async () => {
  const { api, faults } = await start();
  const fail = () => faults.fail('NodeGroupNodes', { code: 'UNKNOWN', status: 500, message: 'no such pool' });
  const before = await api.groups();

  fail();
  const after = await api.groups();

  expect(after.flatMap(({ busy }) => busy ?? [])).toEqual([expect.stringContaining('no such pool')]);
  expect(after.map(({ machines }) => machines.length)).toEqual(before.map(({ machines }) => machines.length));
  faults.loseReply('NodeGroupNodes');
  expect((await api.groups()).flatMap(({ busy }) => busy ?? [])).toContainEqual(expect.stringContaining('UNAVAILABLE'));
  faults.loseReply('NodeGroups');
  await expect(api.groups()).rejects.toThrow('UNAVAILABLE');
});

test.each([
  ['NodeGroupNodes', 2],
  ['NodeGroupTargetSize', 10],
])('a group for which %s has failed since the start keeps its Nodes, and counts as %d', async (action, target) => {
  const { api, tools, faults, nodes } = await start();
  const labels = { 'neap.sh/pool': 'web', 'neap.sh/profile': 'own' };
  nodes.push({ metadata: { name: 'web-1', labels }, spec: { providerID: 'metal://1' } });
  faults.fail(action, { code: 'UNKNOWN', status: 500, message: 'no such pool' }, 99);
  const cloud = nodeGroupCloud(api, tools);
  const web = async () => (await cloud.api.pools()).find(({ name }) => name === 'web');

  const machines = [{ providerId: 'metal://1', state: 'running' }];
  expect(await web()).toMatchObject({ target, machines, profile: 'own', busy: true, failure: expect.anything() });
  await expect(cloud.api.pool('web')).rejects.toThrow('no such pool');
  expect(await api.diagnose()).toContainEqual(
    expect.objectContaining({ what: 'read node group web', outcome: 'failed' }),
  );

  faults.clear();
  expect(await web()).toMatchObject({ target: 2, machines: [{}, {}], busy: false, failure: undefined });
});

describe('an increase', () => {
  test('is not sent if the target has changed behind the cache, or if the server cannot be reached', async () => {
    const { api, simulator, faults, count, web } = await start({}, '1m');
    const seen = await web();
    faults.loseReply('Refresh');
    expect(await api.grow(seen, 4)).toMatchObject({ kind: 'retry' });
    simulator.resize('web', 3);
    expect(await api.grow(seen, 4)).toMatchObject({ kind: 'retry' });
    expect(count(INCREASE)).toBe(0);
  });

  test('that fails after making some machines is in doubt, with its cause', async () => {
    const { api, faults, web } = await start({ shortfall: 'error' });
    faults.stockOut({}, 1);

    expect(await api.grow(await web(), 5)).toMatchObject({
      kind: 'unknown',
      shortfall: { cause: 'capacity', message: expect.stringContaining('no such machine left') },
    });
    expect(await web()).toMatchObject({ target: 3 });
  });

  test.each([
    ['PERMISSION_DENIED', 'refused', 'configuration'],
    ['INTERNAL', 'unknown', 'capacity'],
    ['RESOURCE_EXHAUSTED', 'unknown', 'capacity'],
    ['UNAVAILABLE', 'unknown', undefined],
    ['no reply', 'unknown', undefined],
  ])('that ends with %s is %s, with the cause %s, and is sent once', async (code, kind, cause) => {
    const { api, faults, count, web } = await start();
    if (code === 'no reply') faults.loseReply(INCREASE);
    else faults.fail(INCREASE, { code, status: 500 });

    const call = await api.grow(await web(), 3);

    expect([call.kind, 'shortfall' in call ? call.shortfall.cause : undefined]).toEqual([kind, cause]);
    expect(count(INCREASE)).toBe(1);
  });
});

test("a removal carries the Node's name, labels and annotations, or a made-up Node for a machine with none", async () => {
  const { api, simulator, faults, nodes, web } = await start();
  await waitFor('the machines to run', () => simulator.live().every(({ state }) => state === 'running'));
  faults.stockOut({});
  await api.grow(await web(), 3);
  const group = await web();
  const [kept, drained, failed] = group.machines;
  const metadata = { name: 'web-2', labels: { 'cloud/node-id': '7' }, annotations: { 'cloud/machine': 'm' } };
  nodes.push({ metadata: { name: 'other' }, spec: { providerID: 'elsewhere://1' } }, { metadata: { name: 'bare' } });
  nodes.push({ metadata, spec: { providerID: drained.providerId } });

  expect(await api.remove(group, [drained, failed])).toEqual({ kind: 'started' });

  const annotations = { 'k8s.io/cluster-autoscaler/fake-node-reason': 'create-error' };
  expect(simulator.service.deleted).toEqual([
    { providerID: drained.providerId, ...metadata },
    { providerID: failed.providerId, name: failed.providerId, labels: {}, annotations },
  ]);
  expect(simulator.live().filter(({ state }) => state === 'running')).toMatchObject([{ providerId: kept.providerId }]);
});

test('a machine that a cached list still shows after its removal is not removed again', async () => {
  const { api, simulator, web } = await start({ cacheMs: 600_000 });
  const [drained] = (await web()).machines;
  expect(await api.remove(await web(), [drained])).toEqual({ kind: 'started' });

  expect(await api.remove(await web(), [drained])).toMatchObject({ kind: 'retry' });
  expect(simulator.instances().filter(({ endedAtMs }) => endedAtMs)).toHaveLength(1);
});

test('the target is not lowered below the machines that have come since it was read', async () => {
  const { api, simulator, faults, web } = await start({ shortfall: 'silent' });
  faults.stockOut({});
  await api.grow(await web(), 5);
  const seen = await web();
  expect(seen.machines).toHaveLength(2);
  faults.clear();
  simulator.resize('web', 2);
  simulator.resize('web', 3);
  faults.stockOut({});
  simulator.resize('web', 5);

  expect(await api.lowerTarget(seen, 2)).toEqual({ kind: 'started' });

  expect(await web()).toMatchObject({ target: 3 });
  expect(simulator.instances().filter(({ endedAtMs }) => endedAtMs)).toEqual([]);
});

describe('an instance', () => {
  const instance = (id, state?, error = {}) => ({
    id,
    status: state === undefined ? null : { state, error: { code: '', message: '', errorClass: 0, ...error } },
  });

  test.each([
    [instance('vultr://7'), 'running', undefined],
    [instance('aws:///us-east-1a/i-placeholder-web-3'), 'creating', undefined],
    [instance('hcloud://7', 3), 'deleting', undefined],
    [instance('hcloud://7', 0, { code: 'no-code-hcloud', errorClass: 99 }), 'running', undefined],
    [instance('x', 2, { code: 'STOCKOUT', errorClass: 1 }), 'creating', 'capacity'],
    [instance('x', 2, { code: 'QUOTA_EXCEEDED', errorClass: 1 }), 'creating', 'quota'],
    [instance('x', 2, { code: 'IP_SPACE_EXHAUSTED', errorClass: 99 }), 'creating', 'addresses'],
    [instance('x', 2, { code: 'constructor', errorClass: 99 }), 'creating', 'configuration'],
    [instance('x', 2, { message: 'out of quota', errorClass: 1 }), 'creating', 'capacity'],
  ])('%j is %s, with the failure %s', (given, state, cause) => {
    const [machine] = machinesOf([given]);
    expect([machine.state, machine.failure?.cause]).toEqual([state, cause]);
  });

  test('that is listed twice counts twice only while it has no id of its own', () => {
    const twice = [instance('do://', 2), instance('do://', 2), instance('do://1', 1), instance('do://1', 1)];
    expect(machinesOf(twice).map(({ name }) => name)).toEqual(['do://', 'do://#1', 'do://1']);
  });
});
