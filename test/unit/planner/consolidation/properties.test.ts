import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { toMicros } from '../../../../model/catalog/money.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../../planner/plan.ts';
import { withNodesTainted, reschedule } from '../../../../planner/reschedule.ts';
import { VirtualCluster } from '../../../support/virtual-cluster.ts';
import { daemonSet, instanceType, podTerm, relations, snapshot, spread, profileCatalog } from '../builders.ts';
import { app, termsOf } from './rig.ts';
import { casesFor } from '../../../support/tiers.ts';

const between = (min: number, max: number) => fc.integer({ min, max });
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });

const RULES = {
  none: () => ({}),
  zones: (name) => spread(name),
  hosts: (name) => spread(name, { topologyKey: LABEL.hostname, nodeTaintsPolicy: 'Honor' }),
  apart: (name) => relations({ apart: [podTerm(name, LABEL.hostname)] }),
  pinned: () => ({ nodeSelector: { [LABEL.zone]: 'b' } }),
};

const cases = fc.record({
  types: fc.array(fc.tuple(between(3, 16), between(80, 130)), { minLength: 1, maxLength: 4 }),
  apps: fc.array(
    fc.record({
      count: between(2, 14),
      milliCpu: between(1, 25).map((tenths) => 100 * tenths),
      rule: fc.constantFrom('none', ...Object.keys(RULES)),
      lostPercent: between(0, 80),
      evictionsLeft: maybe(between(0, 12)),
    }),
    { minLength: 2, maxLength: 6 },
  ),
  disruption: fc.constantFrom({}, { evictionPrice: 0.05 }, { consolidation: 'WhenUnderutilized' }),
  spareNodes: maybe(between(0, 4)),
  headroom: fc.constantFrom(0, 0, 3),
  maxProposals: between(1, 4),
});

/** Bought for a peak, one service after another, of which a part has since gone. */
function shrunk({ types, apps }): VirtualCluster {
  const onSale = types.map(([cpu, rate], n) => instanceType(`t${n}`, (cpu * rate) / 1000, { cpu: `${cpu}` }));
  const base = snapshot({ catalogs: [profileCatalog(onSale)], daemonSets: [daemonSet('agent', { cpu: '200m' })] });
  const cluster = new VirtualCluster(base);
  apps.forEach(({ count, milliCpu, rule }, n) => {
    const pods = app(count, `app${n}`, `${milliCpu}m`, RULES[rule](`app${n}`));
    cluster.pods.push(...pods.map((pod) => ({ ...pod, uid: pod.name })));
    cluster.provision();
    cluster.openAll();
  });
  apps.forEach(({ count, lostPercent }, n) => cluster.scaleDown(`app${n}`, Math.floor((count * lostPercent) / 100)));
  cluster.removeEmpty();
  return cluster;
}

const limitedTerms = (cluster: VirtualCluster, { apps, spareNodes, headroom, maxProposals, disruption }) =>
  termsOf(cluster, {
    maxProposals,
    disruption,
    headroom: app(headroom, 'spare', '1'),
    spareNodes: new Map(spareNodes === undefined ? [] : [['default', spareNodes]]),
    evictionsLeft: new Map(
      apps.flatMap(({ evictionsLeft: left }, n) => (left === undefined ? [] : [[`app${n}`, left]])),
    ),
  });

const priceOf = (nodes) => nodes.reduce((sum, { priceMicros }) => sum + priceMicros, 0);

/** `holds` gives the number of proposals that it saw, so that a run without any cannot pass. */
async function always(holds: (given) => number): Promise<void> {
  let seen = 0;
  await fc.assert(
    fc.property(cases, (given) => void (seen += holds(given))),
    { seed: 1, numRuns: casesFor(60), endOnFailure: true },
  );
  expect(seen).toBeGreaterThan(casesFor(15));
}

test('proposals are what reschedule plans, pay for themselves, and do not depend on nodes that go', async () => {
  await always((given) => {
    const cluster = shrunk(given);
    const terms = limitedTerms(cluster, given);
    const { proposals } = consolidate(terms);
    const leaving = new Set(proposals.flatMap(({ remove }) => remove));
    const headroomCost = (state) => priceOf(plan({ ...state, pending: terms.headroom }).nodes);
    const { consolidation, evictionPrice = 0.002, minSavingPercent = 20 } = terms.candidates[0].policy;
    let state = withNodesTainted(terms.snapshot, leaving);
    for (const { remove, buy, savingMicros, allowanceMicros, evictions } of proposals) {
      const { plan, after } = reschedule(state, remove);
      expect(plan).toMatchObject({ nodes: buy, unschedulable: [] });
      expect(plan.placements.filter(({ node }) => leaving.has(node))).toEqual([]);
      const price = priceOf(remove.map((name) => cluster.machines.get(name).usage));
      const least = Math.max(toMicros(evictionPrice) * evictions, (price * minSavingPercent) / 100);
      expect(price - allowanceMicros).toBeGreaterThanOrEqual(consolidation === 'Balanced' ? least : 1);
      expect(priceOf(buy)).toBeLessThanOrEqual(allowanceMicros);
      expect(savingMicros).toBeLessThanOrEqual(price - priceOf(buy));
      state = after();
    }
    const promised = proposals.reduce((sum, { savingMicros }) => sum + savingMicros, 0);
    const freed = priceOf([...leaving].map((name) => cluster.machines.get(name).usage));
    const spent = priceOf(proposals.flatMap(({ buy }) => buy)) + headroomCost(state) - headroomCost(terms.snapshot);
    expect(freed - spent).toBeGreaterThanOrEqual(promised);
    return proposals.length;
  });
});

test('proposals keep within the caps, and every candidate either goes once or has a reason to stay', async () => {
  await always((given) => {
    const cluster = shrunk(given);
    const terms = limitedTerms(cluster, given);
    const { proposals, stays } = consolidate(terms);
    const removed = proposals.flatMap(({ remove }) => remove);
    expect([...removed, ...stays.keys()].sort()).toEqual([...cluster.machines.keys()]);
    expect(proposals.length).toBeLessThanOrEqual(given.maxProposals);
    expect(removed.length - proposals.flatMap(({ buy }) => buy).length).toBeLessThanOrEqual(
      given.spareNodes ?? Infinity,
    );
    const evicted = removed.flatMap((name) => cluster.podsOn(name));
    for (const [id, left] of terms.evictionsLeft)
      expect(evicted.filter(({ workload }) => workload.id === id).length).toBeLessThanOrEqual(left);
    expect(consolidate(terms)).toEqual({ proposals, stays });
    return proposals.length;
  });
});

test('carried out again and again, consolidation strands no pod, nearly always lowers the price, and ends', async () => {
  // The scheduler here scores in ways that no plan foresees, and can undo a move.
  let fruitless = 0;
  await always((given) => {
    const cluster = shrunk(given);
    const waiting = cluster.pending.length;
    for (let round = 0; ; round++) {
      const before = cluster.priceMicros;
      const terms = termsOf(cluster, { disruption: given.disruption, maxProposals: given.maxProposals });
      const { proposals } = consolidate({ ...terms, snapshot: { ...terms.snapshot, pending: [] } });
      if (proposals.length === 0) return round;
      cluster.carryOut(proposals);
      if (cluster.priceMicros >= before) fruitless++;
      expect(cluster.pending.length).toBeLessThanOrEqual(waiting);
      expect(round).toBeLessThan(15);
    }
  });
  expect(fruitless).toBeLessThanOrEqual(1);
});
