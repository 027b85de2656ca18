import { describe, expect, test } from '@jest/globals';
import { toDollars, toMicros } from '../../../../model/catalog/money.ts';
import type { InstanceType } from '../../../../model/catalog/offering.ts';
import { Bill } from '../../../../model/commitments/bill.ts';
import { commitmentsInForce } from '../../../../model/commitments/in-force.ts';
import { configSchema } from '../../../../model/config/config.ts';
import { problemsIn } from '../../../../model/config/validation.ts';
import { GPU_RESOURCE, LABEL } from '../../../../model/kubernetes/keys.ts';
import { withReservedOfferings } from '../../../../model/reservations/catalog.ts';
import { instanceType, profileCatalog } from '../builders.ts';
import { committed, named, reserved, savingsPlan, TYPES } from './rig.ts';

const machine = (type: string | InstanceType, more: object = {}) => {
  const found = typeof type === 'string' ? named(type) : type;
  return { type: found, ...found.offerings[0], ...more };
};

const billFor = (commitments: object, machines: ReturnType<typeof machine>[], more: object = {}) =>
  Bill.of(committed(commitments, more), [profileCatalog([...TYPES, ...machines.map(({ type }) => type)])]).with(
    machines,
  );

const covered = (...given: Parameters<typeof billFor>) => toDollars(billFor(...given).coveredMicros);

const ofFamily = (name: string, family: string, price: number, size: Record<string, string>, labels = {}) =>
  instanceType(name, price, size, { labels: { [LABEL.family]: family, ...labels } });

describe('the bill', () => {
  test('has the whole commitment on it, used or not', () => {
    const bill = billFor(reserved('m.large', 3), [machine('m.large'), machine('c.large')]);
    expect([bill.listMicros, bill.effectiveMicros].map(toDollars)).toEqual([1.8, 2.6]);
    expect(bill.uses).toEqual([{ name: 'reserved', feeMicros: 1.8e6, unusedMicros: 1.2e6, coveredMicros: 1e6 }]);
  });

  test("has only the cluster's share of a commitment", () => {
    const bill = billFor(savingsPlan(10, { sharePercent: '10%' }), [machine('m.2xlarge')]);
    expect([bill.coveredMicros, bill.effectiveMicros].map(toDollars)).toEqual([2, 3]);
  });

  test.each(['spot', 'reserved'])('covers no %s machine', (capacityType) => {
    expect(covered({ ...savingsPlan(10), ...reserved('m.large', 1) }, [machine('m.large', { capacityType })])).toBe(0);
  });

  describe('with a capacity reservation for two machines, which two profiles select', () => {
    const billWith = (commitments: object, machines: number, more = {}) => {
      const type = withReservedOfferings(named('m.large'), [
        { id: 'cr', instanceType: 'm.large', zone: 'a', count: 2, available: 1, ...more },
      ]);
      const profiles = [profileCatalog([type]), profileCatalog([type], { name: 'other' })];
      return Bill.of(committed(commitments), profiles).with(Array.from({ length: machines }, () => machine(type)));
    };

    test('leaves the nodes only what the reservation does not take, running or not', () => {
      const bill = billWith(reserved('m.large', 3), 2);
      expect([bill.coveredMicros, bill.effectiveMicros].map(toDollars)).toEqual([1, 1.6]);
      expect(bill.uses).toEqual([{ name: 'reserved', feeMicros: 1.8e6, unusedMicros: 0, coveredMicros: 3e6 }]);
    });

    test('promises the next node nothing of a commitment that the reservation uses up', () => {
      const bill = billWith(savingsPlan(1), 0);
      expect([bill.isUsedUp, bill.coverageOfNext()(machine('m.large'))]).toEqual([true, 0]);
    });

    test('spends no zonal Reserved Instance on it, and nothing on a Capacity Block', () => {
      expect(billWith(reserved('m.large', 2, { zone: 'a' }), 2).coveredMicros).toBe(2e6);
      expect(billWith(reserved('m.large', 2), 2, { reclaimsAtMs: 1 }).coveredMicros).toBe(2e6);
    });
  });

  test('does not cover the fee for each node', () => {
    const priced = machine('m.large', { priceMicros: toMicros(1.25) });
    expect(covered(reserved('m.large', 1), [priced], { prices: { nodeFee: 0.25 } })).toBe(1);
  });

  test('applies a regional Reserved Instance to other sizes, and to part of a larger one', () => {
    expect(covered(reserved('m.xlarge', 1), [machine('m.large'), machine('m.large', { zone: 'b' })])).toBe(2);
    expect(covered(reserved('m.large', 1), [machine('m.2xlarge')])).toBe(1);
    expect(covered(reserved('m.medium', 1), [machine('m.large')])).toBe(0.5);
    expect(covered(reserved('m.large', 1, { sizeFlexible: false }), [machine('m.2xlarge')])).toBe(0);
  });

  test('keeps a Reserved Instance for a GPU family to its size, as EC2 does', () => {
    const large = instanceType('g5.2xlarge', 1.2, { cpu: '8', memory: '32Gi' });
    expect(covered(reserved('g5.xlarge', 2), [machine(large)])).toBe(0);
  });

  test('applies a zonal Reserved Instance to its size in its zone, before the regional ones', () => {
    const zonal = { name: 'zonal', instanceType: 'm.large', count: 1, price: 0.6, zone: 'a' };
    expect(covered({ reservedInstances: [zonal] }, [machine('m.xlarge'), machine('m.large', { zone: 'b' })])).toBe(0);
    const both = { reservedInstances: [...reserved('m.large', 1).reservedInstances, zonal] };
    expect(covered(both, [machine('m.large'), machine('m.large', { zone: 'b' })])).toBe(2);
  });

  test("applies an Azure reservation by the ratio of the sizes' vCPUs, constrained or not", () => {
    const small = ofFamily('Standard_E2s_v5', 'Es_v5', 1, { cpu: '2', memory: '16Gi' });
    const constrained = ofFamily('Standard_E8-2s_v5', 'Es_v5', 4, { cpu: '2', memory: '64Gi' });
    expect(covered(reserved(small.name, 3), [machine(small), machine(constrained)])).toBe(3);
  });

  test('applies Reserved Instances, then plans for a family, then the other plans', () => {
    const plans = [
      { name: 'compute', dollarsPerHour: 1, discountPercent: 50 },
      { name: 'family', dollarsPerHour: 0.4, discountPercent: 60, families: ['m'] },
    ];
    const machines = [machine('m.xlarge'), machine('c.large')];
    const { uses } = billFor({ savingsPlans: plans, ...reserved('m.large', 1) }, machines);
    expect(uses.map(({ name, coveredMicros, unusedMicros }) => [name, coveredMicros, unusedMicros])).toEqual([
      ['reserved', 1e6, 0],
      ['family', 1e6, 0],
      ['compute', 0.8e6, 0.6e6],
    ]);
  });

  test('spends a savings plan on the greatest discount first', () => {
    const plan = savingsPlan(0.45, { discountPercentByFamily: { m: 75 } });
    expect(covered(plan, [machine('c.large'), machine('m.large')])).toBe(1.4);
  });

  test("applies Google's vCPUs, memory and GPUs each by itself, and a flexible commitment to what is left", () => {
    const standard = ofFamily('n1-standard-4', 'n1', 0.19, { cpu: '4', memory: '15Gi' });
    const size = { cpu: '4', memory: '15Gi', [GPU_RESOURCE]: '1' };
    const withGpu = ofFamily('n1-standard-4-t4', 'n1', 0.54, size, { [LABEL.gpuModel]: 't4' });
    const use = (more: object) => ({ committedUse: [{ name: 'use', family: 'n1', dollarsPerHour: 0.1, ...more }] });
    expect(covered(use({ cpu: 4 }), [machine(standard)])).toBeCloseTo(0.1264, 3);
    expect(covered(use({ cpu: 8, memory: '15Gi' }), [machine(standard)])).toBe(0.19);
    expect(covered(use({ cpu: 4, family: 'n2' }), [machine(standard)])).toBe(0);
    expect(covered(use({ gpus: 1, gpuModel: 't4' }), [machine(withGpu)])).toBeCloseTo(0.35, 3);
    expect(covered(use({ gpus: 1, gpuModel: 'v100' }), [machine(withGpu)])).toBe(0);
    const flexibleCommittedUse = [{ name: 'flexible', dollarsPerHour: 5, discountPercent: 28 }];
    expect(covered({ ...use({ cpu: 4 }), flexibleCommittedUse }, [machine(withGpu)])).toBeCloseTo(0.19, 3);
  });
});

describe('the configuration', () => {
  test('has a commitment in force until its end', () => {
    const inForce = (end: string, now: string) =>
      commitmentsInForce(configSchema.parse({ commitments: savingsPlan(1, { end }) }), Date.parse(now)) !== undefined;
    expect(inForce('2027-03-31', '2027-03-30T23:59:59Z')).toBe(true);
    expect(inForce('2027-03-31', '2027-03-31T00:00:00Z')).toBe(false);
    expect(inForce('2027-03-31T14:00:00+02:00', '2027-03-31T12:00:00Z')).toBe(false);
  });

  test.each([
    [savingsPlan(1, { end: '2027-02-30' }), 'savingsPlans[0].end must be a date, such as 2027-03-31'],
    [savingsPlan(1, { end: '2027-03-31T14:00:00' }), 'savingsPlans[0].end must be a date, such as 2027-03-31'],
    [savingsPlan(1, { sharePercent: 120 }), 'savingsPlans[0].sharePercent must be a percentage from 0 to 100'],
    [savingsPlan(1, { discountPercent: 100 }), 'savingsPlans[0].discountPercent must be below 100'],
    [savingsPlan(1, { discountPercent: undefined }), 'savingsPlans[0].discountPercent must be a percentage'],
    [reserved('m.large', 0), 'reservedInstances[0].count must be at least 1'],
    [reserved('m.large', 1, { zone: 'a', sizeFlexible: true }), 'reservedInstances[0].sizeFlexible must not be true'],
    [{ ...savingsPlan(1), ...reserved('m.large', 1, { name: 'plan' }) }, 'reservedInstances[0].name must be unique'],
    [{ committedUse: [{ name: 'a', family: 'n2', dollarsPerHour: 1 }] }, 'committedUse[0] must give cpu, memory or'],
  ])('refuses %j', (commitments, message) => {
    const problems = problemsIn(configSchema, { commitments }).map(({ text }) => text);
    expect(problems).toEqual([expect.stringContaining(`commitments.${message}`)]);
  });
});
