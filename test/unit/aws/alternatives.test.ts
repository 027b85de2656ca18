import { expect, test } from '@jest/globals';
import { toDollars } from '../../../model/catalog/money.ts';
import { LABEL, TAG } from '../../../model/kubernetes/keys.ts';
import { withoutAddOns } from '../../support/booted-machine.ts';
import { eventually, launch, machinesOf, prepared, settle } from './instance-cloud-contract.ts';
import { sample, startRig } from './rig.ts';

const NAMES = ['c5.large', 'm5.large', 'r5.large'];

async function offering(count, names = NAMES) {
  const rig = await startRig({}, { types: [...NAMES, 'm7g.large'].map(sample) });
  const [planned, ...others] = await Promise.all(
    names.map((instanceType) =>
      rig.request({ instanceType, count, capacityType: 'spot', priceMicros: sample(instanceType).spotMicros }),
    ),
  );
  const alternatives = others.map(({ instanceType, priceMicros, labels }) => ({ instanceType, priceMicros, labels }));
  return { ...rig, order: { ...planned, alternatives } };
}

test('each machine has the labels, the size and the price of its own type', async () => {
  const { cloud, order, faults, simulator, kubelets, profile } = await offering(3);
  faults.stockOut({ instanceType: 'c5.large' }, 1);
  faults.stockOut({ instanceType: 'm5.large' }, 1);
  const call = await prepared(cloud, order);
  expect(call.input.SpotOptions).toEqual({ AllocationStrategy: 'price-capacity-optimized' });

  const { machines, shortfall, refusals } = await settle(cloud, order, call);
  const priced = NAMES.map((instanceType) => ({ instanceType, priceMicros: sample(instanceType).spotMicros }));
  expect(machines).toMatchObject(priced);
  expect(await cloud.list(order.id)).toMatchObject(priced);
  expect(shortfall).toBeUndefined();
  expect(refusals).toMatchObject(NAMES.slice(0, 2).map((instanceType) => ({ instanceType, cause: 'capacity' })));

  await eventually(() => expect(kubelets.size).toBe(3));
  const types = await cloud.instanceTypes(profile);
  for (const { providerId, instanceType, tags, priceMicros } of simulator.instances()) {
    const type = types.find(({ name }) => name === instanceType);
    expect(kubelets.get(providerId)).toMatchObject({
      labels: { ...type.labels, ...type.spot.labels, [LABEL.typeName]: instanceType },
      allocatable: withoutAddOns(type.allocatable),
    });
    expect(tags).toMatchObject({ [TAG.price]: String(toDollars(priceMicros)), [TAG.launch]: order.id });
  }
});

test('a call whose reply was lost buys nothing more when it is repeated', async () => {
  const { cloud, order, faults, made } = await offering(2);
  faults.stockOut({ instanceType: 'c5.large' });
  faults.loseReply('CreateFleet');
  const call = await prepared(cloud, order);
  expect((await settle(cloud, order, call)).kind).toBe('unknown');
  const machines = machinesOf(await settle(cloud, order, call));
  expect([machines.map(({ id }) => id), machines[0].instanceType]).toEqual([made(), 'm5.large']);
});

test('when all are sold out, each is named', async () => {
  const { cloud, order, faults } = await offering(1);
  faults.stockOut({ capacityType: 'spot' });
  expect(await launch(cloud, order)).toMatchObject({
    machines: [],
    shortfall: { cause: 'capacity', message: expect.stringContaining('c5.large') },
    refusals: NAMES.map((instanceType) => ({ instanceType })),
  });
});

test('a type that needs another image, or that EC2 does not know, is left out', async () => {
  const { cloud, order } = await offering(1, ['c5.large', 'm7g.large', 'm6i.large']);
  const { input } = await prepared(cloud, order);
  expect(input.LaunchTemplateConfigs).toMatchObject([{ Overrides: [{ InstanceType: 'c5.large' }] }]);
  expect(input.TagSpecifications[0].Tags.map(({ Key }) => Key)).toContain(TAG.price);
});
