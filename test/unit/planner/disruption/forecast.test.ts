import { describe, expect, test } from '@jest/globals';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { forecastOf } from '../../../../planner/forecast/demand.ts';
import { planRound } from '../../../../planner/round.ts';
import {
  boundTo,
  fullNode,
  instanceType,
  L,
  pod,
  pods,
  podTerm,
  relations,
  replicas,
  snapshot,
  profileCatalog,
} from '../builders.ts';
import { chosen, input, NOW, served } from './inputs.ts';

const MINUTE = 60_000;

/** One sample a minute for the last hour. `cpusAt` is given the minute, from -60 to -1. */
const samplesOf = (cpusAt) =>
  Array.from({ length: 60 }, (_, n) => {
    const all = 1000 * cpusAt(n - 60);
    return { atMs: NOW + (n - 60) * MINUTE, all, services: all };
  });
const forecast = (cpusAt) =>
  forecastOf(samplesOf(cpusAt), snapshot({ pending: [pod('all', { cpu: String(cpusAt(0)) })] }), NOW);

/** A search on nodes that have been as they are for an hour, in which the total has gone as `cpusAt` says. */
function search(settings, nodes, cpusAt) {
  const { history } = planDisruptions({ ...input(settings, nodes), nowMs: NOW - 60 * MINUTE });
  return planDisruptions({ ...input(settings, nodes), history: { ...history, demand: samplesOf(cpusAt) } });
}
const details = ({ stays }, name) => stays.get(name).blockers.map(({ detail }) => detail);

describe('the forecast', () => {
  test('expects a steady rise to go on', () => {
    expect(forecast((minute) => 100 + minute)).toMatchObject({ growth: 20_000, isChurning: true });
  });

  test.each([
    ['one burst', (minute) => (minute < -3 ? 10 : 500)],
    ['two bursts', (minute) => (minute < -25 ? 10 : minute < -3 ? 250 : 500)],
    ['no change', () => 10],
  ])('expects nothing from %s', (_what, cpusAt) => {
    expect(forecast(cpusAt)).toMatchObject({ growth: undefined, isChurning: false });
  });

  test.each([
    ['dips that its own evictions make', true, (minute) => 100 - (minute % 2), false],
    ['surge pods of its own drains', true, (minute) => 100 + (minute % 2), false],
    ['the same dips without an eviction', false, (minute) => 100 - (minute % 2), true],
    ['a fall that lasts through a drain', true, (minute) => 100 - minute, true],
  ])('judges %s', (_what, evicts, cpusAt, churning) => {
    let given, history;
    for (let minute = 0; minute <= 10; minute++) {
      const nowMs = NOW + minute * MINUTE;
      const evictions = evicts ? [{ workload: 'default/Deployment/web', firstMs: NOW, lastMs: nowMs, count: 1 }] : [];
      given = input({}, [{ pods: [served('web', String(cpusAt(minute)))] }], { nowMs, evictions, history });
      ({ history } = planDisruptions(given));
    }
    expect(forecastOf(history.demand, given.snapshot, given.nowMs).isChurning).toBe(churning);
  });
});

describe('a purchase', () => {
  const types = [instanceType('small', 1, { cpu: '2', memory: '4Gi' }), L];
  const bought = (pending, growth, more) =>
    planRound({
      snapshot: snapshot({ pending, catalogs: [profileCatalog(types)], ...more }),
      leavingGroups: [],
      nowMs: NOW,
      growth,
    }).round.pending.nodes;
  const lone = pod('lone', { cpu: '1200m' });
  const growth = { cpu: 5000, memory: 0 };

  test('has room for the expected pods, and is booked for the real one', () => {
    expect(bought([lone])).toMatchObject([{ instanceType: 'small' }]);
    expect(bought([lone], growth)).toMatchObject([
      { instanceType: 'L', pods: ['default/lone'], plannedPods: { [lone.shape.key]: 1 }, roomToGrow: 5000 },
    ]);
  });

  test('stays small if the larger node is no cheaper for its size, or is over a limit', () => {
    expect(bought([pod('snug', { cpu: '2' })], { cpu: 3000, memory: 0 })).toMatchObject([{ instanceType: 'small' }]);
    const limits = { cluster: { milliCpu: 4000 }, profiles: {} };
    expect(bought([lone], growth, { limits })).toMatchObject([{ instanceType: 'small' }]);
  });

  const running = (records) => ({ nodes: [fullNode('old', {})], bound: boundTo('old', records) });

  test('has no room for pods that its taint would keep off', () => {
    const taints = [{ key: 'team', value: 'db', effect: 'NoSchedule' }];
    const db = pod('db', { cpu: '1200m' }, { tolerations: [{ key: 'team', operator: 'Exists' }] });
    const cluster = { catalogs: [profileCatalog(types, { taints })], ...running(pods(50, 'web', { cpu: '1' })) };
    expect(bought([db], growth, cluster)).toMatchObject([{ instanceType: 'small' }]);
  });

  test.each([
    ['a host port', { containers: [{ resources: { requests: { cpu: '1' } }, ports: [{ hostPort: 7777 }] }] }],
    ['anti-affinity', relations({ apart: [podTerm('game', 'kubernetes.io/hostname')] })],
  ])('has no room for pods that %s keeps to one a node', (_what, spec) => {
    const [next, ...others] = replicas(50, 'game', spec, { cpu: '1' });
    expect(bought([next], growth, running(others))).toMatchObject([{ instanceType: 'small' }]);
  });

  test('has no room for more pods than the node may run', () => {
    const tiny = pods(1000, 'tiny', { cpu: '10m' });
    expect(bought([tiny.pop()], growth, running(tiny))).toMatchObject([{ instanceType: 'small' }]);
  });

  test('is not of a type that is far dearer for its size, however little its own pod requests', () => {
    const dear = instanceType('dear', 40, { cpu: '16', memory: '512Gi' });
    const cluster = { catalogs: [profileCatalog([...types, dear])], ...running(pods(50, 'web', { cpu: '1' })) };
    const [node] = bought([pod('idle', { cpu: '10m' })], { cpu: 12_000, memory: 0 }, cluster);
    expect(node.instanceType).toBe('L');
  });

  test('has that room even while another pod fits nothing', () => {
    expect(bought([lone, pod('huge', { cpu: '900' })], growth)).toMatchObject([{ instanceType: 'L' }]);
  });

  test('is never made for expected pods alone', () => {
    expect(bought([], growth)).toEqual([]);
  });
});

describe('consolidation', () => {
  const spread = { zones: false, nodes: false };

  test('waits while growth is about to fill the free capacity', () => {
    const nodes = [{ type: L, pods: [served('web', '3')] }];
    expect(chosen(search({}, nodes, () => 3))).toEqual(['consolidation n0']);
    const growing = search({}, nodes, (minute) => 3 + (minute + 1) / 5 - 0.2);
    expect([chosen(growing), details(growing, 'n0')]).toEqual([
      [],
      [expect.stringMatching(/will soon need the free capacity/)],
    ]);
  });

  test('keeps no free capacity for a pod that can run nowhere', () => {
    const given = input({}, [{ type: L, pods: [served('web', '3')] }]);
    const stuck = { ...given, snapshot: { ...given.snapshot, pending: [pod('huge', { cpu: '900' })] } };
    const { history } = planDisruptions({ ...stuck, nowMs: NOW - 60 * MINUTE });
    const demand = samplesOf((minute) => history.demand[0].all / 1000 - (minute % 2) / 10);
    expect(chosen(planDisruptions({ ...stuck, history: { ...history, demand } }))).toEqual(['consolidation n0']);
  });

  test('empties a full node into free capacity only while no pods come and go', () => {
    const roomy = { type: L, pods: [served('db', '1')], node: { protectedBy: 'neap.sh/do-not-remove' } };
    const nodes = [{ pods: [served('web', '2')] }, roomy];
    expect(chosen(search({ spread }, nodes, () => 3))).toEqual(['consolidation n0']);
    const churning = search({ spread }, nodes, (minute) => 3 - (minute % 2));
    expect([chosen(churning), details(churning, 'n0')]).toEqual([[], [expect.stringMatching(/well used/)]]);
  });

  test('is not simulated again for some minutes after it has found nothing, unless the configuration changes', () => {
    const nodes = [{ type: L, pods: [served('web', '3')] }];
    const strict = { disruption: { minSavingPercent: 90 } };
    const { history } = search(strict, nodes, () => 3);
    const after = (minutes, settings) =>
      planDisruptions({ ...input(settings, nodes), history, nowMs: NOW + minutes * MINUTE });
    expect([1, 5].map((minutes) => after(minutes, strict).history.lastSimulation.atMs)).toEqual([
      NOW,
      NOW + 5 * MINUTE,
    ]);
    expect(details(after(1, strict), 'n0')).toEqual([expect.stringMatching(/would not save enough/)]);
    expect(chosen(after(1, {}))).toEqual(['consolidation n0']);
  });
});

describe('an empty node', () => {
  const emptyFor = (minutes) => [{ lastUsedMs: NOW - minutes * MINUTE }];
  const arrivals = (minute) => (minute === -4 ? 1 : 0);

  test('goes after a minute if no pods have come lately, and otherwise after five', () => {
    expect(chosen(search({}, emptyFor(1), () => 0))).toEqual(['empty n0']);
    expect(chosen(search({}, emptyFor(4), arrivals))).toEqual([]);
    expect(chosen(search({}, emptyFor(5), arrivals))).toEqual(['empty n0']);
  });

  test('is kept for five minutes by a new leader, and for as long as emptyFor says', () => {
    expect(chosen(planDisruptions(input({}, emptyFor(4))))).toEqual([]);
    expect(chosen(search({ disruption: { emptyFor: '3m' } }, emptyFor(2), () => 0))).toEqual([]);
  });
});
