import { describe, expect, test } from '@jest/globals';
import { configSchema } from '../../../../model/config/config.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { allowing } from '../../../support/refusing-cloud.ts';
import { clusterWith, nth, termsOf } from '../consolidation/rig.ts';
import { input, kinds, NOW, served } from '../disruption/inputs.ts';
import {
  A,
  asPlan,
  B,
  C,
  keeping,
  mostInOnePool,
  nodesByPool,
  podsByPool,
  selling,
  service,
  SPOT_ONLY,
  spotType,
} from './rig.ts';

const onSpot = (type, pods) => [type, pods, type.offerings[1]];
const singles = (count, name, cpu = '1') =>
  Array.from({ length: count }, (_, n) => service(1, `${name}${n}`, { cpu })[0]);
const detailOf = (cluster, name, more) =>
  consolidate(termsOf(cluster, { only: [name], ...more })).stays.get(name)?.detail;

function settle(cluster) {
  for (let round = 0; round < 10; round++) {
    const { proposals } = consolidate(termsOf(cluster));
    if (proposals.length === 0) return asPlan(cluster);
    cluster.carryOut(proposals);
  }
  throw new Error('consolidation does not come to rest');
}

describe('consolidation', () => {
  test('shrinks three pools alike', () => {
    const layouts = [A, B, C].flatMap((type) =>
      [0, 1, 2, 3, 4, 5].map((n) => onSpot(type, singles(2, `${type.name}${n}-`))),
    );
    const { nodes } = settle(clusterWith(layouts, { catalogs: selling([A, B, C]) }));
    expect(nodes.length).toBeLessThanOrEqual(10);
    expect(mostInOnePool(nodesByPool({ nodes }))).toBeLessThanOrEqual(4);
  });

  test('lets a small cluster shrink to one node', () => {
    const layouts = [A, B, C].map((type) => onSpot(type, singles(1, type.name)));
    expect(settle(clusterWith(layouts, { catalogs: selling([A, B, C]) })).nodes).toHaveLength(1);
  });

  test('does not gather the capacity in one pool, unless spot.diversify is off', () => {
    const layouts = [...[0, 1, 2].map((n) => onSpot(A, singles(2, `a${n}-`))), onSpot(B, singles(1, 'b'))];
    const cluster = (spot) => clusterWith(layouts, { catalogs: selling([A, B, C], spot) });
    expect(detailOf(cluster({}), nth(4))).toMatch(/too much of the spot capacity of profile default .* pool A in a/);
    expect(detailOf(cluster({ diversify: false }), nth(4))).toBeUndefined();
  });

  test('does not gather a workload in one pool', () => {
    const [X, Y] = [spotType('X', 4, 0.3), spotType('Y', 4, 0.9)];
    const web = service(4, 'web');
    const layouts = [onSpot(X, web.slice(0, 1)), onSpot(X, web.slice(1, 2)), onSpot(Y, web.slice(2))];
    expect(podsByPool(settle(clusterWith(layouts, { catalogs: selling([X, Y], {}, SPOT_ONLY) })), 'web')).toEqual({
      'X/a': 2,
      'Y/a': 2,
    });
  });

  test('keeps the on-demand share, which kube-scheduler would put on free spot capacity', () => {
    const cluster = (share) => {
      const [first, second, third] = service(3, 'web', keeping(share));
      const large = spotType('large', 16, 0.3);
      return clusterWith([[large, [first]], onSpot(B, [second]), onSpot(C, [third])], {
        catalogs: selling([A, B, C, large]),
      });
    };
    expect(detailOf(cluster('1'), nth(1))).toMatch(/Deployment default\/web less spread over spot and on-demand/);
    expect(detailOf(cluster('0'), nth(1))).toBeUndefined();
  });

  test('moves the on-demand share to a smaller on-demand node', () => {
    const large = spotType('large', 16, 0.3);
    const web = service(2, 'web', { cpu: '3', ...keeping('1') });
    const cluster = clusterWith([[large, [web[0]]], onSpot(A, [web[1]])], { catalogs: selling([A, large]) });
    expect(
      settle(cluster)
        .nodes.map((node) => `${node.instanceType} ${node.capacityType}`)
        .sort(),
    ).toEqual(['A on-demand', 'A spot']);
  });
});

describe('the return to spot', () => {
  /** Eight full on-demand nodes. */
  function fallenBack(spot, more = {}) {
    const settings = {
      spot,
      disruption: { consolidateAfter: '0s', budgets: [] },
      profiles: [{ name: 'default', requirements: [allowing('spot', 'on-demand')] }],
    };
    const given = input(
      settings,
      Array.from({ length: 8 }, (_, n) => ({ type: A, pods: [served(`app${n}`, '4')] })),
    );
    const catalogs = [{ profile: configSchema.parse(settings).profiles[0], instanceTypes: [A, B, C] }];
    return { ...given, snapshot: { ...given.snapshot, catalogs, ...more } };
  }
  const removed = ({ disruptions }) => disruptions.flatMap(({ members }) => members).length;

  test('takes a quarter of the nodes every five minutes', () => {
    const first = planDisruptions(fallenBack({}));
    const after = (minutes) =>
      planDisruptions({ ...fallenBack({}), history: first.history, nowMs: NOW + minutes * 60_000 });
    expect([first, after(4), after(5)].map(removed)).toEqual([2, 0, 2]);
    expect([kinds(after(4), 'n0'), after(4).lookAgainMs]).toEqual([['budget'], NOW + 5 * 60_000]);
  });

  test('follows spot.returnNodes, and is not paced with a spot.returnEvery of 0s', () => {
    expect(
      [{ returnNodes: 1 }, { returnEvery: '0s' }].map((spot) => removed(planDisruptions(fallenBack(spot)))),
    ).toEqual([1, 8]);
  });

  test('buys nothing in a pool that was reclaimed lately', () => {
    const reclaimed = (...types) => ({
      interruptions: types.map((instanceType) => ({ instanceType, zone: 'a', percent: 1, recent: true })),
    });
    const bought = (...types) =>
      nodesByPool({
        nodes: planDisruptions(fallenBack({}, reclaimed(...types))).disruptions.flatMap(({ buy }) => buy),
      });
    expect([bought('A'), bought('A', 'B', 'C')]).toEqual([{ 'B/a': 1, 'C/a': 1 }, {}]);
  });

  test("does not use such a pool's free capacity either", () => {
    const interruptions = [{ instanceType: 'B', zone: 'a', percent: 1, recent: true }];
    const cluster = clusterWith([[A, singles(1, 'a')], onSpot(B, singles(1, 'b'))], {
      catalogs: selling([A, B]),
      interruptions,
    });
    expect(detailOf(cluster, nth(1))).toMatch(/spot pool B in a, where a machine was reclaimed lately/);
  });
});
