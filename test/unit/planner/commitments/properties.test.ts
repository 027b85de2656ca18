import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { toDollars } from '../../../../model/catalog/money.ts';
import { typeNameOf } from '../../../../model/catalog/offering.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { applyPlan } from '../../../../planner/apply-plan.ts';
import { billOf } from '../../../../planner/commitments/cluster-bill.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../../planner/plan.ts';
import { pods, snapshot, ZONES } from '../builders.ts';
import { app, clusterWith, type Layout, termsOf } from '../consolidation/rig.ts';
import { committed, named, ON_DEMAND, WITH_SPOT } from './rig.ts';

const SEED = 16;
const NAMES = ['c', 'm'].flatMap((family) => ['large', 'xlarge', '2xlarge'].map((size) => `${family}.${size}`));

interface Machine {
  instanceType: string;
  zone: string;
  capacityType: string;
}

const commitments = fc.record({
  reservedInstances: fc
    .array(
      fc.record({
        instanceType: fc.constantFrom(...NAMES),
        count: fc.integer({ min: 1, max: 3 }),
        zone: fc.constantFrom(undefined, ...ZONES),
      }),
      { minLength: 1, maxLength: 2 },
    )
    .map((all) => all.map((each, n) => ({ ...each, name: `reserved-${n}`, price: 0.5 }))),
  savingsPlans: fc
    .array(
      fc.record({
        dollarsPerHour: fc.integer({ min: 1, max: 30 }).map((tenths) => tenths / 10),
        discountPercent: fc.constantFrom(20, 50),
        families: fc.constantFrom(undefined, ['m']),
      }),
      { maxLength: 1 },
    )
    .map((all) => all.map((each) => ({ ...each, name: 'plan' }))),
});

type Written = typeof commitments extends fc.Arbitrary<infer T> ? T : never;

/** The bill in dollars, worked out one vCPU at a time. It shares no code with Neap. */
function referenceBill(machines: readonly Machine[], { reservedInstances, savingsPlans }: Written): number {
  const cpusIn = (type: string) => ({ large: 2, xlarge: 4, '2xlarge': 8, '24xlarge': 96 })[type.slice(2)];
  const cpus = machines.flatMap(({ instanceType, zone, capacityType }) =>
    Array.from({ length: cpusIn(instanceType) }, () => ({
      ...{ instanceType, zone, family: instanceType[0], isSpot: capacityType === 'spot' },
      owed: (instanceType[0] === 'c' ? 0.4 : 0.5) * (capacityType === 'spot' ? 0.4 : 1),
    })),
  );
  const open = () => cpus.filter(({ isSpot, owed }) => !isSpot && owed > 0);
  let fees = 0;
  for (const each of reservedInstances.toSorted((a, b) => Number(!a.zone) - Number(!b.zone))) {
    const matching = open().filter(({ instanceType, zone, family }) =>
      each.zone ? instanceType === each.instanceType && zone === each.zone : family === each.instanceType[0],
    );
    for (const cpu of matching.slice(0, each.count * cpusIn(each.instanceType))) cpu.owed = 0;
    fees += each.count * each.price;
  }
  for (const { dollarsPerHour, discountPercent, families } of savingsPlans) {
    let worth = dollarsPerHour / (1 - discountPercent / 100);
    for (const cpu of open().filter(({ family }) => families?.includes(family) ?? true)) {
      const taken = Math.min(worth, cpu.owed);
      [cpu.owed, worth] = [cpu.owed - taken, worth - taken];
    }
    fees += dollarsPerHour;
  }
  return cpus.reduce((sum, { owed }) => sum + owed, fees);
}

const machinesIn = ({ nodes }: Snapshot): Machine[] =>
  nodes.map(({ labels }) => ({
    instanceType: typeNameOf(labels),
    zone: labels[LABEL.zone],
    capacityType: labels[LABEL.capacityType],
  }));

/** The least bill for `cpus` vCPUs, over every set of the small sizes in the zones that could matter. */
function leastBill(cpus: number, written: Written, withSpot: boolean): number {
  const zonal = written.reservedInstances.filter(({ zone }) => zone);
  const choices: Machine[] = [
    ...zonal.map(({ instanceType, zone }) => ({ instanceType, zone, capacityType: 'on-demand' })),
    ...['c.large', 'm.large'].map((instanceType) => ({ instanceType, zone: 'a', capacityType: 'on-demand' })),
    ...(withSpot ? [{ instanceType: 'c.large', zone: 'a', capacityType: 'spot' }] : []),
  ];
  const search = (chosen: Machine[], left: number, from: number): number =>
    left <= 0
      ? referenceBill(chosen, written)
      : Math.min(
          ...choices
            .slice(from)
            .map((next, n) => search([...chosen, next], left - named(next.instanceType).capacity.cpu / 1000, from + n)),
        );
  return search([], cpus, 0);
}

describe('for any commitments', () => {
  test('a plan costs what an independent bill says, and never more than the plan at list prices', () => {
    const workloads = fc.array(fc.tuple(fc.integer({ min: 1, max: 8 }), fc.integer({ min: 3, max: 40 })), {
      minLength: 1,
      maxLength: 3,
    });
    const property = fc.property(commitments, workloads, fc.boolean(), (written, sizes, withSpot) => {
      const pending = sizes.flatMap(([count, tenths], n) => app(count, `app-${n}`, `${100 * tenths}m`));
      const blind = snapshot({ catalogs: withSpot ? WITH_SPOT : ON_DEMAND, pending });
      const given = { ...blind, commitments: committed(written) };
      const made = plan(given);
      const paid = referenceBill(made.nodes, written);
      expect(made.unschedulable).toEqual([]);
      expect(toDollars(billOf(applyPlan(given, made)).effectiveMicros)).toBeCloseTo(paid, 5);
      expect(paid).toBeLessThanOrEqual(referenceBill(plan(blind).nodes, written) + 1e-9);
    });
    fc.assert(property, { seed: SEED, numRuns: 100 });
  });

  test('a plan for equal pods is as cheap as the best that brute force finds', () => {
    const property = fc.property(commitments, fc.integer({ min: 1, max: 16 }), fc.boolean(), (written, cpus, spot) => {
      const pending = pods(cpus, 'web', { cpu: '1' });
      const made = plan(snapshot({ catalogs: spot ? WITH_SPOT : ON_DEMAND, pending, commitments: committed(written) }));
      expect(referenceBill(made.nodes, written)).toBeCloseTo(leastBill(cpus, written, spot), 5);
    });
    fc.assert(property, { seed: SEED, numRuns: 100 });
  });

  test('each consolidation lowers the independent bill, and they come to an end', () => {
    const nodes = fc.array(fc.tuple(fc.constantFrom(...NAMES), fc.integer({ min: 1, max: 2 })), {
      minLength: 1,
      maxLength: 6,
    });
    let moves = 0;
    const property = fc.property(commitments, nodes, fc.boolean(), (written, running, withSpot) => {
      const layouts = running.map(([type, cpu], n): Layout => [named(type), app(1, `app-${n}`, `${cpu}`)]);
      const given = { catalogs: withSpot ? WITH_SPOT : ON_DEMAND, commitments: committed(written) };
      const cluster = clusterWith(layouts, given);
      const paid = () => referenceBill(machinesIn(cluster.snapshot()), written);
      for (let round = 0; ; round++, moves++) {
        const [before, { proposals }] = [paid(), consolidate(termsOf(cluster))];
        if (proposals.length === 0) break;
        expect(round).toBeLessThan(5);
        cluster.carryOut(proposals);
        expect(paid()).toBeLessThan(before - 1e-6);
      }
    });
    fc.assert(property, { seed: SEED, numRuns: 40 });
    expect(moves).toBeGreaterThan(20);
  });
});
