import { afterEach, describe, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { toMicros } from '../../../model/catalog/money.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { planRound } from '../../../planner/round.ts';
import { withAlternatives } from '../../../planner/spot/alternatives.ts';
import {
  affinity,
  daemonSet,
  instanceType,
  node,
  pod,
  pods,
  snapshot,
  profileCatalog,
  when,
} from '../planner/builders.ts';
import { FakeCluster, planNow } from './fake-term.ts';

const spot = (name, price, size = {}, more = {}) =>
  instanceType(
    name,
    price,
    { cpu: '4', memory: '8Gi', ...size },
    {
      offerings: [{ zone: 'a', capacityType: 'spot', priceMicros: toMicros(price) }],
      ...more,
    },
  );
const [PLANNED, TWIN, WIDE] = [spot('planned', 1), spot('twin', 1.05), spot('wide', 1.1, { cpu: '8' })];
const ON_SPOT = { requirements: [{ key: LABEL.capacityType, values: ['spot'] }] };
const web = (spec = {}) => pod('web', { cpu: '3', memory: '6Gi' }, spec);

function offered(types, { profile = {}, ...given } = {}) {
  const catalog = profileCatalog([PLANNED, ...types], { ...ON_SPOT, ...profile });
  const input = {
    snapshot: snapshot({ pending: [web()], catalogs: [catalog], ...given }),
    leavingGroups: [],
    nowMs: 0,
  };
  return withAlternatives(planRound(input)).pending.nodes.map(({ instanceType, alternatives = [] }) =>
    [instanceType, ...alternatives.map((other) => other.instanceType)].join(),
  );
}

describe('a spot node', () => {
  test('is offered the four cheapest types that hold its pods', () => {
    const many = [5, 4, 3, 2, 1].map((n) => spot(`t${n}`, 1 + n / 100));
    expect(offered(many)).toEqual(['planned,t1,t2,t3,t4']);
  });

  const named = (name) => [when(LABEL.instanceType, 'In', name)];
  const preferring = {
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 1, preference: { matchExpressions: named('planned') } },
    ],
  };
  const twinPool = { instanceType: 'twin', zone: 'a', capacityType: 'spot' };
  test.each([
    ['costs much more', [spot('other', 1.2)], {}],
    ['is too small', [spot('other', 1.05, { memory: '4Gi' })], {}],
    ['has too few pod slots', [spot('other', 1.05, { pods: '1' })], { pending: pods(2, 'web', { cpu: '1500m' }) }],
    ['is far larger', [spot('other', 1.05, { cpu: '16' })], {}],
    ['has a GPU', [spot('other', 1.05, { 'nvidia.com/gpu': '1' })], {}],
    ['has a taint', [spot('other', 1.05, {}, { taints: [{ key: 'x', effect: 'NoSchedule' }] })], {}],
    ['the pod rules out', [TWIN], { pending: [web(affinity(named('planned')))] }],
    ['the pod likes less', [TWIN], { pending: [web({ affinity: { nodeAffinity: preferring } })] }],
    ['gets another DaemonSet', [TWIN], { daemonSets: [daemonSet('agent', { cpu: '10m' }, affinity(named('twin')))] }],
    ['the profile rules out', [TWIN], { profile: { requirements: [...ON_SPOT.requirements, ...named('planned')] } }],
    ['is backed off', [TWIN], { backoffs: [{ scope: twinPool, cause: 'capacity', message: '', untilMs: 1 }] }],
    ['was just reclaimed', [TWIN], { interruptions: [{ ...twinPool, percent: 0, recent: true }] }],
    ['has machines already', [TWIN], { nodes: [node('full', TWIN, { allocatable: {} })] }],
    [
      'is offered to a launch under way',
      [TWIN],
      { nodes: [node('coming', WIDE, { allocatable: {}, alternatives: ['twin'] })] },
    ],
    [
      'would exceed the limit in dollars',
      [TWIN],
      { limits: { cluster: { priceMicros: toMicros(1.01) }, profiles: {} } },
    ],
    ['would exceed the limit in CPUs', [WIDE], { limits: { cluster: {}, profiles: { default: { milliCpu: 6000 } } } }],
    ['its profile does not want', [TWIN], { profile: { spot: { alternatives: false } } }],
    ['would be another node pool', [TWIN], { pools: { existing: new Set(), room: 9, minSavingPercent: 0 } }],
  ])('is offered no type that %s', (_name, types, given) => {
    expect(offered(types, given)).toEqual(['planned']);
  });

  test('is offered no other architecture, even if its pods could run there', () => {
    const requirements = [...ON_SPOT.requirements, when(LABEL.arch, 'In', 'amd64', 'arm64')];
    const pending = [web(affinity([when(LABEL.arch, 'In', 'amd64', 'arm64')]))];
    expect(offered([spot('arm', 1.05, {}, { arch: 'arm64' })], { pending, profile: { requirements } })).toEqual([
      'planned',
    ]);
  });

  test('shares no alternative with the nodes of another pool', () => {
    const not = (name, other) => pod(name, { cpu: '3' }, affinity([when(LABEL.instanceType, 'NotIn', ...other)]));
    const pending = [not('one', ['second', 'planned']), not('two', ['first', 'planned'])];
    const types = [spot('first', 1), spot('second', 1), TWIN, spot('triplet', 1.06)];
    const all = offered(types, { pending }).flatMap((each) => each.split(','));
    expect(all.sort()).toEqual(['first', 'second', 'triplet', 'twin']);
  });
});

describe('a launch with alternatives', () => {
  let cluster;
  afterEach(() => cluster.stop());

  async function launched() {
    cluster = new FakeCluster(`profiles: [${JSON.stringify({ name: 'default', ...ON_SPOT })}]`);
    cluster.types = [PLANNED, TWIN, WIDE];
    cluster.addPod(web());
    const leader = await cluster.lead();
    await planNow(leader);
    return { leader, order: cluster.outbox.launches[0] };
  }
  const finished = async ({ tracker }, order, result) => {
    cluster.finish(order, result);
    await waitFor('the launch to end', () => !tracker.awaitsAnswer);
  };
  const avoided = ({ backoffs }) => backoffs.stored().map(({ scope, cause }) => `${scope.instanceType} ${cause}`);
  const soldOut = (instanceType) => ({ instanceType, cause: 'capacity', message: 'none left' });

  test('reserves the dearest and the largest, and carries the labels of each', async () => {
    const { order } = await launched();
    expect(cluster.fleet.open).toMatchObject([{ count: 1, each: { milliCpu: 8000, priceMicros: toMicros(1.1) } }]);
    expect(order.request.alternatives.map(({ labels }) => labels[LABEL.typeName])).toEqual(['twin', 'wide']);
  });

  test('counts as what arrived, buys nothing more, and backs off only what was sold out', async () => {
    const { leader, order } = await launched();
    const machine = cluster.addMachine(WIDE, order.request.id);
    expect(leader.tracker.mayDeliver(machine)).toBe(true);
    await finished(leader, order, { machines: [machine], refusals: [soldOut('planned')] });
    await planNow(leader);
    expect(leader.tracker.snapshot().snapshotNodes()).toMatchObject([{ allocatable: WIDE.allocatable }]);
    expect(avoided(leader)).toEqual(['planned capacity']);
    await planNow(await cluster.lead());
    expect(cluster.outbox.launches).toHaveLength(1);
  });

  test('blames the type that arrived if the machine never joins', async () => {
    const { leader, order } = await launched();
    await finished(leader, order, { machines: [cluster.addMachine(TWIN, order.request.id)] });
    cluster.nowMs += cluster.config.launch.registrationTimeout + 1;
    await planNow(leader);
    expect(avoided(leader)).toEqual(['twin registration']);
  });
});
