import { describe, expect, test } from '@jest/globals';
import { toMicros } from '../../../../model/catalog/money.ts';
import { totalPrice } from '../../../../model/collections/sums.ts';
import { configSchema } from '../../../../model/config/config.ts';
import { spotSettingsOf } from '../../../../model/config/spot.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { annotationFaults } from '../../../../model/kubernetes/pods/annotation-faults.ts';
import { plan } from '../../../../planner/plan.ts';
import { poolKey } from '../../../../planner/provisioning/pools.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { planAll } from '../../../../planner/round.ts';
import { VirtualCluster } from '../../../support/virtual-cluster.ts';
import { afterBuying, snapshot } from '../builders.ts';
import { A, asPlan, B, C, D, job, keeping, mostInOnePool, nodesByPool, podsByPool } from './rig.ts';
import { selling, service, SPOT_ONLY, spotType } from './rig.ts';

const planFor = (pending, catalogs, more = {}) => plan(snapshot({ pending, catalogs, ...more }));

/** Each batch of pods arrives once the last one runs. */
function grown(batches, given) {
  const cluster = new VirtualCluster(snapshot(given));
  for (const pods of batches) {
    cluster.pods.push(...pods);
    cluster.provision();
    cluster.openAll();
  }
  return cluster;
}

describe("a pool's share of the spot capacity", () => {
  const work = job(36, 'work');

  test('is a third, on the cheapest pools, at their real prices', () => {
    const made = planFor(work, selling([A, B, C, D]));
    expect(nodesByPool(made)).toEqual({ 'A/a': 3, 'B/a': 3, 'C/a': 3 });
    expect(totalPrice(made.nodes)).toBe(toMicros(12 * (0.3 + 0.32 + 0.34)));
  });

  test('is not limited with spot.diversify off', () => {
    expect(nodesByPool(planFor(work, selling([A, B, C], { diversify: false })))).toEqual({ 'A/a': 9 });
  });

  test('gives way to the price of a choice that is over twice as dear, and never moves pods to on-demand', () => {
    expect(nodesByPool(planFor(work, selling([A, spotType('X', 4, 0.7)])))).toEqual({ 'A/a': 9 });
    expect(nodesByPool(planFor(work, selling([spotType('X', 4, 0.9)])))).toEqual({ 'X/a': 9 });
  });

  test('lets one node be one node, and puts two in two pools', () => {
    expect(nodesByPool(planFor(job(4, 'work'), selling([A, B, C])))).toEqual({ 'A/a': 1 });
    expect(nodesByPool(planFor(job(8, 'work'), selling([A, B, C])))).toEqual({ 'A/a': 1, 'B/a': 1 });
  });

  test('splits a large node unless small ones cost over twice as much', () => {
    const large = spotType('large', 36, 0.2);
    expect(nodesByPool(planFor(work, selling([large, A, B, C])))).toEqual({ 'A/a': 3, 'B/a': 3, 'C/a': 3 });
    expect(nodesByPool(planFor(work, selling([spotType('large', 36, 0.14), A, B, C])))).toEqual({ 'large/a': 1 });
  });

  test('holds for a trickle of purchases', () => {
    const batches = Array.from({ length: 12 }, (_, n) => job(4, `work${n}`));
    const byPool = nodesByPool(asPlan(grown(batches, { catalogs: selling([A, B, C, D]) })));
    expect(mostInOnePool(byPool)).toBe(4);
  });

  test('counts the nodes that are on their way', () => {
    const first = snapshot({ pending: job(4, 'first'), catalogs: selling([A, B, C]) });
    const next = afterBuying(first, plan(first));
    expect(nodesByPool(plan({ ...next, pending: [...next.pending, ...job(4, 'second')] }))).toEqual({ 'B/a': 1 });
  });

  test('holds for a fixed number of nodes, where the limits allow it', () => {
    const fixed = (more) =>
      nodesByPool(planAll(snapshot({ catalogs: selling([A, B, C], {}, { replicas: 6 }), ...more }), 0));
    expect(fixed({})).toEqual({ 'A/a': 2, 'B/a': 2, 'C/a': 2 });
    expect(fixed({ limits: { cluster: { priceMicros: toMicros(24 * 0.3) }, profiles: {} } })).toEqual({ 'A/a': 6 });
  });

  test('gives way to a spending limit', () => {
    const limits = { cluster: { priceMicros: toMicros(36 * 0.3) }, profiles: {} };
    const made = planFor(work, selling([A, B, C]), { limits });
    expect([made.unschedulable, nodesByPool(made)]).toEqual([[], { 'A/a': 9 }]);
  });

  test.each([
    [0, 1],
    [2, 1],
    [3, 2],
    [9, 3],
  ])('leaves two node pools spare: with room for %i more it uses %i', (room, used) => {
    const existing = new Set([poolKey({ profile: 'default', instanceType: 'A', zone: 'a', capacityType: 'spot' })]);
    const made = planFor(work, selling([A, B, C, D]), { pools: { existing, room, minSavingPercent: 10 } });
    expect([made.unschedulable, Object.keys(nodesByPool(made)).length]).toEqual([[], used]);
  });
});

describe("a pool's share of a workload", () => {
  const dear = spotType('X', 4, 0.8);

  test('is half, rounded up, even in one zone and at a much higher price', () => {
    const made = planFor([...service(3, 'web'), ...service(2, 'api')], selling([A, dear]));
    expect([mostInOnePool(podsByPool(made, 'web')), podsByPool(made, 'api')]).toEqual([2, { 'A/a': 1, 'X/a': 1 }]);
  });

  test('sends half to on-demand if there is one pool, and gives way if that is not allowed', () => {
    expect(podsByPool(planFor(service(8, 'web'), selling([A])), 'web')).toEqual({ 'A/a': 4, 'on-demand': 4 });
    expect(podsByPool(planFor(service(8, 'web'), selling([A], {}, SPOT_ONLY)), 'web')).toEqual({ 'A/a': 8 });
  });

  test('is not worth a machine that costs many times as much', () => {
    const made = planFor(service(2, 'web'), selling([A, spotType('huge', 192, 0.3)], {}, SPOT_ONLY));
    expect(Object.keys(nodesByPool(made))).toEqual(['A/a']);
  });

  test('is kept among the types that the pods select', () => {
    const types = [A, B, C, D].map((type) => ({ ...type, labels: { fast: String(type === A || type === C) } }));
    const pods = service(4, 'web', { spec: { nodeSelector: { fast: 'true' } } });
    expect(podsByPool(planFor(pods, selling(types, {}, SPOT_ONLY)), 'web')).toEqual({ 'A/a': 2, 'C/a': 2 });
  });

  test('counts the replicas that run', () => {
    const web = service(8, 'web', { cpu: '3' });
    const cluster = grown([web.slice(0, 1), web.slice(1, 2), web.slice(2)], { catalogs: selling([A, dear]) });
    expect(podsByPool(asPlan(cluster), 'web')).toEqual({ 'A/a': 4, 'X/a': 4 });
  });

  test('is not limited for a Job, or a workload that opts out', () => {
    const pods = [...job(4, 'work'), ...service(4, 'web', { annotations: { 'neap.sh/spread': 'false' } })];
    expect(nodesByPool(planFor(pods, selling([A, dear])))).toEqual({ 'A/a': 2 });
  });
});

describe('the on-demand share', () => {
  const onDemand = (made, name) => podsByPool(made, name)['on-demand'] ?? 0;
  const big = { cpu: '3' };

  test.each([
    ['2', 2],
    ['30%', 3],
    ['1%', 1],
    ['100%', 10],
    ['50', 10],
    ['0', 0],
    ['lots', 4],
  ])('neap.sh/on-demand: %s keeps %i of ten replicas, where the profile keeps four', (share, count) => {
    const made = planFor(service(10, 'web', { ...big, ...keeping(share) }), selling([A, B, C], { onDemand: 4 }));
    expect([onDemand(made, 'web'), made.unschedulable]).toEqual([count, []]);
  });

  test("of a profile is for services, and a Job's annotation counts", () => {
    const pods = [...service(1, 'one', big), ...job(3, 'work', big), ...job(3, 'asks', { ...big, ...keeping('2') })];
    const made = planFor(pods, selling([A, B, C], { onDemand: '10%' }));
    expect(['one', 'work', 'asks'].map((name) => onDemand(made, name))).toEqual([1, 0, 2]);
  });

  test('comes from a profile of lower weight', () => {
    const catalogs = [
      ...selling([A, B, C], { onDemand: 1 }, { ...SPOT_ONLY, weight: 9 }),
      ...selling([A], {}, { name: 'rest', requirements: [] }),
    ];
    expect(onDemand(planFor(service(4, 'web', big), catalogs), 'web')).toBe(1);
  });

  test('is bought once, and the new ReplicaSet of a rollout gets its own', () => {
    const first = snapshot({ pending: service(6, 'web', { ...big, ...keeping('2') }), catalogs: selling([A, B, C]) });
    expect(plan(afterBuying(first, plan(first))).nodes).toEqual([]);

    const next = service(6, 'web', { ...big, ...keeping('2'), revision: 'r2' });
    const cluster = grown([first.pending, next.slice(0, 3), next.slice(3)], first);
    expect([onDemand(asPlan(cluster), 'web-r1'), onDemand(asPlan(cluster), 'web-r2')]).toEqual([2, 2]);
  });

  test('is kept when its node is replaced', () => {
    const cluster = grown([service(4, 'web', { ...big, ...keeping('1') })], { catalogs: selling([A, B, C]) });
    const [name] = [...cluster.machines].find(([, { node }]) => node.labels[LABEL.capacityType] === 'on-demand');
    expect(nodesByPool(reschedule(cluster.snapshot(), [name]).plan)).toEqual({ 'on-demand': 1 });
  });

  test.each([
    ['the profile sells none', { catalogs: selling([A, B, C], {}, SPOT_ONLY) }],
    [
      'it is sold out',
      { backoffs: [{ scope: { capacityType: 'on-demand' }, cause: 'capacity', message: '', untilMs: 1 }] },
    ],
    ['it would use up the spending limit', { limits: { cluster: { priceMicros: toMicros(6) }, profiles: {} } }],
  ])('leaves no pod Pending if %s', (_, more) => {
    const made = planFor(service(4, 'web', { ...big, ...keeping('2') }), selling([A, B, C]), more);
    expect([made.unschedulable, onDemand(made, 'web')]).toEqual([[], 0]);
  });

  test.each(['', '-1', '1.5', '101%', 'true'])('of %j is named once as malformed', (share) => {
    expect(annotationFaults(service(3, 'web', keeping(share))).map(({ message }) => message)).toEqual([
      `neap.sh/on-demand of default/Deployment/web is ignored: it must be a number of replicas or a percentage up to 100%, such as "2" or "30%", not "${share}".`,
    ]);
  });

  test("in the configuration is the cluster's unless a profile has its own, and at most 100%", () => {
    const profiles = [{ name: 'a' }, { name: 'b', spot: { onDemand: 0 } }];
    const config = configSchema.parse({ spot: { onDemand: '20%' }, profiles });
    expect(config.profiles.map((profile) => spotSettingsOf(profile).onDemand.amount)).toEqual([20, 0]);
    expect(() => configSchema.parse({ spot: { onDemand: '120%' } })).toThrow('must be no more than 100%');
  });
});

describe('an interruption rate', () => {
  const one = job(1, 'work');
  const shaky = spotType('A', 4, 0.3, { interruptionPercent: 20 });
  const seen = (percent) => ({ interruptions: [{ instanceType: 'A', zone: 'a', percent, recent: false }] });

  test.each([
    ['in the catalog', selling([shaky, B]), {}, 'B/a'],
    ['in the configuration', selling([A, B], { interruptionRates: [{ types: ['A'], percent: 20 }] }), {}, 'B/a'],
    [
      'of another zone',
      selling([A, B], { interruptionRates: [{ types: ['A'], zones: ['b'], percent: 20 }] }),
      {},
      'A/a',
    ],
    ['of its family', selling([A, B], { interruptionRates: [{ families: ['A'], percent: 20 }] }), {}, 'B/a'],
    ['that the configuration lowers', selling([shaky, B], { interruptionRates: [{ percent: 5 }] }), {}, 'A/a'],
    ['that Neap has seen', selling([A, B]), seen(10), 'B/a'],
    ['that has faded', selling([A, B]), seen(5), 'A/a'],
    ['that makes spot dearer than on-demand', selling([A]), seen(300), 'on-demand'],
    ['with spot.priceInterruptions off', selling([shaky, B], { priceInterruptions: false }), seen(99), 'A/a'],
  ])('%s decides the pool', (_, catalogs, more, pool) => {
    expect(nodesByPool(planFor(one, catalogs, more))).toEqual({ [pool]: 1 });
  });

  test('is in neither the price that is reported nor the one that limits count', () => {
    const limits = { cluster: { priceMicros: toMicros(1.2) }, profiles: {} };
    expect(planFor(one, selling([shaky]), { limits, ...seen(50) }).nodes).toMatchObject([
      { priceMicros: toMicros(1.2) },
    ]);
  });
});
