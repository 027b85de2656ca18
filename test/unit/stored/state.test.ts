/** The ConfigMaps, the Lease, the snapshot and the catalog of format version 1 open whole. */
import { afterEach, expect, jest, test } from '@jest/globals';
import { Lease } from '../../../activities/kubernetes/api/lease.ts';
import { readState } from '../../../activities/kubernetes/state.ts';
import { readStatus } from '../../../activities/kubernetes/status.ts';
import { Input } from '../../../cli/input/input.ts';
import { settingsOf } from '../../../cli/input/settings.ts';
import { snapshotOf } from '../../../cli/input/snapshot.ts';
import { catalogDocument, parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { driftOf } from '../../../model/disruption/drift.ts';
import { variantSettingsKey } from '../../../model/catalog/node-variant.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { poolKey } from '../../../planner/provisioning/pools.ts';
import { Rollouts } from '../../../planner/disruption/rollouts/canary.ts';
import { Evictions } from '../../../planner/disruption/evictions.ts';
import { AllocatableLearner } from '../../../workers/dispatcher/provisioning/learned-allocatable.ts';
import { PodShapeBackoffs } from '../../../workers/dispatcher/backoff/pod-shapes.ts';
import { ProfileBreaker } from '../../../workers/dispatcher/backoff/profile-breaker.ts';
import { configOf, named, pathOf, read, textOf, WRITTEN_MS } from './files.ts';
import { storedState } from '../../../model/stored/state.ts';

const FILES = {
  '/api/v1/namespaces/neap/configmaps/neap-state': 'state.yaml',
  '/api/v1/namespaces/neap/configmaps/neap-status': 'status.yaml',
  '/apis/coordination.k8s.io/v1/namespaces/neap/leases/neap-dispatcher': 'lease.yaml',
};
const kube = { get: async (path) => FILES[path] && read(FILES[path]), patch: async () => ({}) };
const ignore = () => undefined;

afterEach(() => jest.restoreAllMocks());

test('the pause and the fleet are remembered', async () => {
  expect(await readState(kube, 'neap')).toMatchObject({
    paused: true,
    pausedSince: '2026-12-01T12:00:00.000Z',
    fleetId: '0193a1f2-7c4e-7b1a-9d3e-5f6a7b8c9d0e',
  });
});

// The reader drops a list that it cannot parse, and a field that it does not know, without a word.
test.each(['backoffs', 'allocatable', 'devices', 'fruitless', 'joins', 'halts', 'evictions'])(
  'the list %s comes back whole',
  async (key) => {
    expect((await readState(kube, 'neap'))[key]).toMatchObject(JSON.parse(read('state.yaml').data[key]));
  },
);

test('an entry that cannot be read is dropped alone', () => {
  const known = { scope: { zone: 'a' }, cause: 'capacity', message: 'none left', untilMs: 1 };
  const backoffs = JSON.stringify([{ ...known, cause: 'weather' }, known, null]);
  expect(storedState({ data: { backoffs, halts: '[{' } })).toMatchObject({ backoffs: [known], halts: [] });
});

test('what was learned still applies to the same pods and profiles', async () => {
  jest.spyOn(Date, 'now').mockReturnValue(WRITTEN_MS);
  const state = await readState(kube, 'neap');
  const config = configOf('eks');
  const [profile] = config.profiles;
  const pod = podRecord(named('pods.yaml', 'api-steered'));

  expect(new PodShapeBackoffs(state.fruitless, ignore).isBackedOff(pod.shape.key)).toBe(true);
  expect(new Evictions(state.evictions).countOf(pod.workload.id, WRITTEN_MS)).toBe(2);

  const instanceTypes = [{ name: 'm5.large', capacity: {}, allocatable: {} }];
  const [corrected] = new AllocatableLearner(state.allocatable, ignore).correct({
    profile,
    instanceTypes,
  }).instanceTypes;
  expect(corrected.allocatable).toEqual({ cpu: 1850, memory: 6_500_000_000, pods: 58 });

  const probation = new ProfileBreaker(state.joins, { config: () => config, save: ignore, underWay: () => [] });
  expect(probation.followConfig()).toEqual([]);
  expect([probation.isProbing('general'), probation.isProbing('gpu')]).toEqual([false, true]);

  const nodes = [{ profile: 'general', drift: driftOf({ 'neap.sh/settings': 'v1-000000000000' }, profile), node: {} }];
  const input = {
    config,
    nodes,
    disruptions: [],
    nowMs: WRITTEN_MS,
    history: { halts: state.halts },
    snapshot: { bound: [] },
  };
  expect(new Rollouts(input, () => true).blocker(nodes[0]).detail).toContain('halted: eks-sick');
});

test('the status comes back whole', async () => {
  expect(await readStatus(kube, 'neap')).toMatchObject(JSON.parse(read('status.yaml').data['status.json']));
});

test("the next term is above the Lease's", async () => {
  const lease = new Lease(kube, { namespace: 'neap', identity: 'dispatcher-a' });
  expect(await lease.nextTerm(0)).toBe(8);
});

test('a snapshot opens whole', async () => {
  const input = await Input.read([pathOf('snapshot.json')]);
  expect([input.nowMs, input.skipped.size]).toEqual([WRITTEN_MS, 0]);
  const { knowledge } = input.recording;
  const written = JSON.parse(textOf('snapshot.json')).items.at(-1);
  const { catalogs, supplies, devices, backoffs, upcoming, used } = written.knowledge;
  expect(knowledge).toMatchObject({ supplies, devices, backoffs, upcoming, used });
  expect(knowledge.catalogs.map(catalogDocument)).toMatchObject(catalogs);
  expect(knowledge.config).toMatchObject({ cluster: 'shop', cloud: 'gke', pools: { max: 20 } });
  expect(supplies.map(({ variant }) => variant)).toEqual([
    variantSettingsKey(undefined),
    variantSettingsKey({ destination: 'any' }),
  ]);

  const snapshot = await snapshotOf(input, settingsOf({}, knowledge));
  const inUse = { profile: 'general', instanceType: 'n2-standard-4', zone: 'us-central1-a', capacityType: 'on-demand' };
  expect(snapshot).toMatchObject({
    pending: [{ name: 'batch-pending', shape: { requests: { cpu: 3000 } } }],
    nodes: [{ name: 'gke-ready', state: 'open', profile: 'general' }, { state: 'upcoming' }],
    limits: { cluster: { priceMicros: 25_000_000 } },
    used: { cluster: { nodes: 2, priceMicros: 388_472 } },
    backoffs: [{ cause: 'capacity' }],
    pools: { room: 19, minSavingPercent: 15 },
  });
  expect([...snapshot.pools.existing]).toEqual([poolKey(inUse)]);
  expect(snapshot.catalogs[0].instanceTypes).toMatchObject([
    { name: 'n2-standard-4', allocatable: { cpu: 3900, memory: 12 * 2 ** 30 }, devices: devices[0].devices },
  ]);
});

test('a catalog opens whole', () => {
  const types = parseCatalog(textOf('catalog.json'), 'catalog.json');
  expect(catalogDocument(types)).toMatchObject(JSON.parse(textOf('catalog.json')));
  expect(types[0]).toMatchObject({
    name: 'Standard_D2s_v5',
    capacity: { cpu: 2000, memory: 8 * 2 ** 30 },
    allocatable: { cpu: 1900, pods: 110 },
    offerings: [{ priceMicros: 96_000 }, { zone: 'eastus-1', capacityType: 'spot', priceMicros: 28_800 }],
  });
});
