/** Each setting beside its default, on the same nodes. */
import { expect, test } from '@jest/globals';
import { Evictions } from '../../../../planner/disruption/evictions.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { L } from '../builders.ts';
import { chosen, input, HOUR, kinds, NOW, served } from './inputs.ts';

/** The moves, or else what keeps the first node. */
const outcome = (found) => (found.disruptions.length > 0 ? chosen(found) : kinds(found, 'n0')).join();
const settled = (given) => planDisruptions({ ...given, history: planDisruptions(given).history, nowMs: NOW + 600_000 });
const roomy = (cpu, pod = {}) => [{ type: L, pods: [served('web', cpu, pod)] }];
const evicted = (hours, count) => ({
  evictions: [{ workload: 'default/Deployment/web', firstMs: NOW - hours * HOUR, lastMs: NOW - hours * HOUR, count }],
});

test('only evictLocalStorage: false keeps an expired node for an emptyDir', () => {
  const nodes = roomy('1', { spec: { volumes: [{ name: 'tmp', emptyDir: {} }] } });
  const under = (more) => outcome(planDisruptions(input({ disruption: { expireAfter: '1h', ...more } }, nodes)));
  expect([{ evictLocalStorage: false }, {}, { evictLocalStorage: true }].map(under)).toEqual([
    'local-storage',
    'expiry n0',
    'expiry n0',
  ]);
});

test('repairBrake sets how many nodes may be unhealthy before repairs stop', () => {
  const dead = { ready: false, conditions: [{ type: 'Ready', status: 'Unknown', sinceMs: NOW - HOUR }] };
  const nodes = [dead, dead, {}, {}, {}].map((node, n) => ({ node, pods: [served(`app${n}`, '1500m')] }));
  const under = (disruption) => outcome(planDisruptions(input({ disruption }, nodes)));
  expect([{}, { repairBrake: '40%' }, { repairBrake: 2 }].map(under)).toEqual(['brake', 'repair n0', 'repair n0']);
});

test('a window holds only for the reasons that it names', () => {
  const freezing = (reasons) => {
    const windows = [{ kind: 'freeze', schedule: '0 11 * * *', duration: '2h', reasons }];
    return outcome(planDisruptions(input({ disruption: { expireAfter: '1h', windows } }, roomy('7'))));
  };
  expect([undefined, ['expiry'], ['drift']].map(freezing)).toEqual(['window', 'window', 'expiry n0']);
});

test('evictionsPerDay sets when consolidation leaves a workload alone', () => {
  const under = (disruption) => outcome(settled(input({ disruption }, roomy('1'), evicted(5, 2))));
  expect([{}, { evictionsPerDay: 3 }, { evictionsPerDay: '300%' }].map(under)).toEqual([
    'eviction-cap',
    'consolidation n0',
    'consolidation n0',
  ]);
});

test('evictions that replaced a drifted or expired node do not count for evictionsPerDay', () => {
  const after = (...causes) => {
    const log = new Evictions([]);
    for (const cause of causes) log.add('default/Deployment/web', NOW - 5 * HOUR, cause);
    return outcome(settled(input({}, roomy('1'), { evictions: log.records(NOW) })));
  };
  expect(after('drift', 'consolidation', 'expiry')).toBe('consolidation n0');
  expect(after('drift', 'consolidation', 'interruption')).toBe('eviction-cap');
});

test('cooldown sets how long consolidation leaves a pod that a drain has moved', () => {
  const nodes = roomy('1', { metadata: { creationTimestamp: new Date(NOW - HOUR / 2) } });
  const under = (disruption) => outcome(settled(input({ disruption }, nodes, evicted(0.5, 1))));
  expect([{}, { cooldown: '1h' }].map(under)).toEqual(['consolidation n0', 'cooldown']);
});

test('a swap that saves 73% is made only if minSavingPercent asks for less', () => {
  const under = (minSavingPercent) => chosen(settled(input({ disruption: { minSavingPercent } }, roomy('1'))));
  expect([70, 75].map(under)).toEqual([['consolidation n0'], []]);
});

/** What becomes of a full node that a cheaper twin could replace, some minutes after its cluster had `peak` pods. */
function tempted({ minutes, peak = 1, percent = 10, disruption = {} }) {
  const withPods = (count) => input({ disruption }, [{ type: L, pods: Array(count).fill(served('web', '7')) }]);
  const given = withPods(1);
  const cheaper = (offering) => ({ ...offering, priceMicros: Math.round(offering.priceMicros * (1 - percent / 100)) });
  given.snapshot.catalogs[0].instanceTypes.push({ ...L, name: 'twin', offerings: L.offerings.map(cheaper) });
  const { history } = planDisruptions({ ...given, history: planDisruptions(withPods(peak)).history });
  return outcome(planDisruptions({ ...given, history, nowMs: NOW + minutes * 60_000 }));
}

test.each([
  [{ minutes: 29, peak: 2 }, 'no-saving'],
  [{ minutes: 30, peak: 2 }, 'consolidation n0'],
  [{ minutes: 359 }, 'no-saving'],
  [{ minutes: 360 }, 'consolidation n0'],
  [{ minutes: 360, percent: 4 }, 'no-saving'],
  [{ minutes: 360, disruption: { minSavingPercent: 20 } }, 'no-saving'],
])('a small saving needs a steady cluster and no threshold of its own: %j gives %s', (given, expected) => {
  expect(tempted(given)).toBe(expected);
});

test("a shared node is underutilized by the bin-packing threshold, in place of the cluster's", () => {
  const disruption = { consolidation: 'WhenUnderutilized' };
  const under = (placement) => outcome(settled(input({ disruption, placement }, roomy('2'))));
  const low = { utilizationPercent: 20 };
  expect([{}, { binPacking: low }, { binSelection: low }].map(under)).toEqual([
    'consolidation n0',
    'policy',
    'consolidation n0',
  ]);
});
