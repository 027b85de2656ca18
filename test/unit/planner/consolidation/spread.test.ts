import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { pricedCandidatesOf } from '../../../../planner/consolidation/candidates.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { initialSearchState, simulateRemoval } from '../../../../planner/consolidation/simulate.ts';
import { WorkBudget } from '../../../../planner/consolidation/work-budget.ts';
import type { VirtualCluster } from '../../../support/virtual-cluster.ts';
import { L, M, podTerm, S, spread, ZONES } from '../builders.ts';
import { app, clusterWith, kindsOfStay, type Layout, nth, outline, termsOf } from './rig.ts';

const OFF = { spread: { zones: false, nodes: false } };

const oneInEach = (zones: string[], pods, type = S): Layout[] => zones.map((zone) => [type, pods, { zone }]);

const preferApart = (name: string, topologyKey: string) => ({
  affinity: {
    podAntiAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: podTerm(name, topologyKey) }],
    },
  },
});

/** How many of the workload's pods each zone or node has, the most first. */
function shares(cluster: VirtualCluster, id: string, key: string = LABEL.zone): number[] {
  const pods = cluster.pods.filter(({ workload }) => workload?.id === id);
  const byDomain = Map.groupBy(pods, ({ nodeName }) => cluster.machines.get(nodeName).node.labels[key]);
  return [...byDomain.values()].map(({ length }) => length).sort((a, b) => b - a);
}

function settle(cluster: VirtualCluster): void {
  for (let round = 0; round < 10; round++) {
    const { proposals } = consolidate({ ...termsOf(cluster), taintable: new Set(cluster.machines.keys()) });
    if (proposals.length === 0) return;
    cluster.carryOut(proposals);
  }
  throw new Error('consolidation does not settle');
}

describe('the default spread', () => {
  test('keeps two replicas in two zones, and says so', () => {
    const layouts = oneInEach(['a', 'b'], app(1, 'web', '500m'));
    const result = consolidate(termsOf(clusterWith(layouts)));
    expect([outline(result), kindsOfStay(result)]).toEqual([[], ['spread']]);
    expect(outline(consolidate(termsOf(clusterWith(layouts, OFF))))).toEqual(['1 > nothing']);
  });

  test("keeps them there although their own constraint's maxSkew would allow one zone", () => {
    const pods = app(1, 'web', '500m', spread('web', { topologyKey: LABEL.zone, maxSkew: 2 }));
    const cluster = clusterWith(oneInEach(['a', 'b'], pods));
    expect(cluster.pods[0].shape.spread).toHaveLength(1);
    settle(cluster);
    expect(shares(cluster, 'web')).toEqual([1, 1]);
  });

  test('does not hold for a workload that has opted out', () => {
    const pods = app(1, 'web', '500m').map((pod) => ({ ...pod, spread: false }));
    expect(outline(consolidate(termsOf(clusterWith(oneInEach(['a', 'b'], pods)))))).toEqual(['1 > nothing']);
  });

  test('lets three replicas shrink to two zones, and a StatefulSet keep all three', () => {
    const web = clusterWith(oneInEach(ZONES, app(1, 'web', '500m')));
    settle(web);
    expect(shares(web, 'web')).toEqual([2, 1]);

    const brokers = app(1, 'kafka', '500m').map((pod) => ({ ...pod, workload: { id: 'kafka', kind: 'StatefulSet' } }));
    const kafka = clusterWith(oneInEach(ZONES, brokers));
    settle(kafka);
    expect(shares(kafka, 'kafka')).toEqual([1, 1, 1]);
  });

  test('replaces two large nodes by two small ones in two zones', () => {
    const cluster = clusterWith(oneInEach(['a', 'b'], [...app(1, 'web', '500m'), ...app(2, 'api', '250m')], L));
    settle(cluster);
    expect([cluster.types, shares(cluster, 'web'), shares(cluster, 'api')]).toEqual([
      ['S', 'S'],
      [1, 1],
      [2, 2],
    ]);
  });

  test('still shrinks the node of a workload that is stacked already', () => {
    const cluster = clusterWith([[L, app(2, 'web', '500m')]], { limits: { cluster: { nodes: 2 }, profiles: {} } });
    settle(cluster);
    expect(cluster.types).toEqual(['S']);
  });

  test('taints a node that stays, where kube-scheduler would put the pod beside its peer', () => {
    const cluster = clusterWith(oneInEach(['a', 'b'], app(1, 'web', '500m'), L));
    const terms = termsOf(cluster, { only: [nth(1)] });
    expect(kindsOfStay(consolidate(terms))).toEqual(['spread']);

    const { proposals } = consolidate({ ...terms, taintable: new Set([nth(2)]) });
    expect(proposals).toMatchObject([{ remove: [nth(1)], alsoTainted: [nth(2)], buy: [{ instanceType: 'S' }] }]);
    cluster.carryOut(proposals);
    expect([cluster.types, shares(cluster, 'web')]).toEqual([
      ['L', 'S'],
      [1, 1],
    ]);
  });

  test('does not plan a removal again with more nodes tainted once it has used up its share of the work', () => {
    const cluster = clusterWith(oneInEach(['a', 'b'], app(1, 'web', '500m'), L));
    const terms = { ...termsOf(cluster, { only: [nth(1)] }), taintable: new Set([nth(2)]) };
    const candidates = pricedCandidatesOf(terms.snapshot, terms.candidates);
    const kindAt = (perPlan) => {
      const workBudget = Object.assign(new WorkBudget(terms.snapshot), { perPlan });
      return simulateRemoval(initialSearchState(terms), candidates, workBudget).kind;
    };
    expect([kindAt(1000), kindAt(400_000)]).toEqual(['removal', 'refusal']);
  });

  test('does not count on a nearly full node in the right zone while an empty one in the wrong zone scores better', () => {
    const cluster = clusterWith([
      [S, app(1, 'web', '500m'), { zone: 'a' }],
      [S, [...app(1, 'web', '500m'), ...app(1, 'db', '1500m')], { zone: 'b' }],
      [L, app(1, 'cron', '100m'), { zone: 'b' }],
      [M, app(1, 'cache', '3500m'), { zone: 'c' }],
    ]);
    expect(kindsOfStay(consolidate(termsOf(cluster, { only: [nth(1)] })))).toEqual(['spread']);
  });
});

describe("the pods' own soft spread", () => {
  test.each([
    ['ScheduleAnyway by zone', spread('web', { whenUnsatisfiable: 'ScheduleAnyway' })],
    ['ScheduleAnyway by hostname', spread('web', { whenUnsatisfiable: 'ScheduleAnyway', topologyKey: LABEL.hostname })],
    ['preferred anti-affinity by zone', preferApart('web', LABEL.zone)],
    ['preferred anti-affinity by hostname', preferApart('web', LABEL.hostname)],
  ])('%s keeps three replicas on three nodes', (_name, spec) => {
    const result = consolidate(termsOf(clusterWith(oneInEach(ZONES, app(1, 'web', '500m', spec)))));
    expect([outline(result), kindsOfStay(result)]).toEqual([[], ['spread']]);
  });

  test('by hostname needs no more than three nodes', () => {
    const cluster = clusterWith(
      oneInEach([...ZONES, ...ZONES], app(1, 'web', '500m', preferApart('web', LABEL.hostname))),
    );
    settle(cluster);
    expect(shares(cluster, 'web', LABEL.hostname)).toEqual([2, 2, 2]);
  });

  test('holds across workloads of one pod that select each other', () => {
    const [member] = app(1, 'zk', '500m', preferApart('zk', LABEL.zone));
    const cluster = clusterWith(
      ZONES.map((zone): Layout => [S, [{ ...member, workload: { id: `zk-${zone}`, kind: 'Deployment' } }], { zone }]),
    );
    expect(outline(consolidate(termsOf(cluster)))).toEqual([]);
  });
});

const services = fc.array(
  fc.record({
    first: fc.nat(8),
    replicas: fc.integer({ min: 2, max: 5 }),
    cpu: fc.constantFrom('100m', '200m', '300m'),
  }),
  { minLength: 6, maxLength: 12 },
);

test('an oversized cluster gets much cheaper, and no zone ends with over half of a workload', () => {
  const property = fc.property(
    services,
    fc.array(fc.constantFrom(M, L), { minLength: 9, maxLength: 9 }),
    (all, types) => {
      const layouts = types.map((type, n): Layout => [type, [], { zone: ZONES[n % 3] }]);
      all.forEach(({ first, replicas, cpu }, id) =>
        app(replicas, `app${id}`, cpu).forEach((pod, n) => layouts[(first + n) % 9][1].push(pod)),
      );
      const cluster = clusterWith(layouts);
      const before = cluster.priceMicros;
      settle(cluster);
      expect(cluster.priceMicros).toBeLessThan(0.6 * before);
      all.forEach(({ replicas }, id) =>
        expect(shares(cluster, `app${id}`)[0]).toBeLessThanOrEqual(Math.ceil(replicas / 2)),
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 20, endOnFailure: true });
});
