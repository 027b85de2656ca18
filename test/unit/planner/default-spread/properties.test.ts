import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  afterBuying,
  boundTo,
  L,
  M,
  podTerm,
  relations,
  S,
  snapshot,
  spread,
  profileCatalog,
  ZONES,
} from '../builders.ts';
import { countsOf, nodeIn, preferApart, workload } from './rig.ts';
import { casesFor } from '../../../support/tiers.ts';

const RUNS = { seed: 110, numRuns: casesFor(100) };

const SPECS = {
  plain: () => ({}),
  prefersApart: preferApart,
  apart: (app: string) => relations({ apart: [podTerm(app, LABEL.hostname)] }),
  ownSpread: (app: string) => spread(app),
};

const services = fc.array(
  fc.record({
    count: fc.integer({ min: 1, max: 9 }),
    cpu: fc.constantFrom('100m', '400m', '1', '1500m'),
    kind: fc.constantFrom('ReplicaSet', 'ReplicaSet', 'StatefulSet'),
    rules: fc.constantFrom('plain', 'plain', 'prefersApart', 'apart', 'ownSpread'),
    hasBoundPod: fc.boolean(),
  }),
  { minLength: 1, maxLength: 7 },
);

const clusters = fc.record({
  services,
  zones: fc.integer({ min: 1, max: 3 }),
  /** Each zone is dearer than the last by so many millionths of a dollar. */
  markup: fc.constantFrom(0, 0, 100_000),
  starting: fc.integer({ min: 0, max: 2 }),
});

function snapshotOf({ services, zones, markup, starting }) {
  const types = [S, M, L].map((type) => ({
    ...type,
    offerings: type.offerings
      .slice(0, zones)
      .map((each, n) => ({ ...each, priceMicros: each.priceMicros + n * markup })),
  }));
  const podsOf = ({ count, cpu, kind, rules }, n) =>
    workload(count, `app${n}`, { cpu, kind, spec: SPECS[rules](`app${n}`) });
  return snapshot({
    catalogs: [profileCatalog(types)],
    pending: services.flatMap(podsOf),
    bound: services.flatMap((each, n) => (each.hasBoundPod ? boundTo('full', podsOf(each, n).slice(0, 1)) : [])),
    nodes: [
      nodeIn('a', 'full', { allocatable: {} }),
      ...Array.from({ length: starting }, (_, n) => nodeIn(ZONES[n % zones], `starting-${n}`, { state: 'upcoming' })),
    ],
  });
}

test('with nothing in the way, every workload is spread and a second plan buys nothing', () => {
  fc.assert(
    fc.property(clusters, (cluster) => {
      const before = snapshotOf(cluster);
      const made = plan(before);
      const again = afterBuying(before, made);
      const second = plan(again);
      expect([made.unschedulable, second.nodes]).toEqual([[], []]);
      cluster.services.forEach(({ count, kind, rules, hasBoundPod }, n) => {
        const replicas = count + Number(hasBoundPod);
        for (const { nodes, zones } of [countsOf(before, made, `app${n}`), countsOf(again, second, `app${n}`)]) {
          expect(nodes[0]).toBeLessThanOrEqual(Math.ceil(replicas / 2));
          if (rules === 'prefersApart') expect(nodes.length).toBeGreaterThanOrEqual(Math.min(3, replicas));
          if (cluster.zones === 1 || rules === 'ownSpread') continue;
          expect(zones[0]).toBeLessThanOrEqual(Math.ceil(replicas / 2));
          if (kind === 'StatefulSet') expect(zones[0] - (zones[cluster.zones - 1] ?? 0)).toBeLessThanOrEqual(1);
        }
      });
    }),
    RUNS,
  );
});

test('under a limit, no more pods wait than without the spread, and a second plan buys nothing', () => {
  const limits = fc.oneof(
    fc.record({ nodes: fc.integer({ min: 0, max: 5 }) }),
    fc.record({ priceMicros: fc.integer({ min: 1, max: 15 }).map((dollars) => dollars * 1e6) }),
  );
  fc.assert(
    fc.property(clusters, limits, (cluster, limit) => {
      const before = { ...snapshotOf(cluster), limits: { cluster: limit, profiles: {} } };
      const made = plan(before);
      const stacked = plan({ ...before, spread: { zones: false, nodes: false } });
      expect(made.unschedulable.length).toBeLessThanOrEqual(stacked.unschedulable.length);
      expect(plan(afterBuying(before, made)).nodes).toEqual([]);
    }),
    RUNS,
  );
});
