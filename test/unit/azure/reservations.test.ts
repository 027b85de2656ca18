import { describe, expect, test } from '@jest/globals';
import { groupIdOf } from '../../../lab/azure/reservations.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { reservationContract, startReservedRig } from '../pools/reservations.ts';
import { AKS } from './rig.ts';

const sample = { instanceType: 'Standard_D4s_v5', zone: 'eastus-1' };
const provider = { ...AKS, block: 'azure', key: 'capacityReservationGroups', listAction: 'ListReservations', sample };
const reservation = (fields = {}) => ({ name: 'web', ...sample, count: 2, ...fields });
const start = (fields = {}, azure = {}) => startReservedRig(provider, [reservation(fields)], azure);
const GROUP = groupIdOf(reservation());

describe('the contract', () => reservationContract(provider));

test('a group gives an offering for each size and zone, whatever the case of its id', async () => {
  const members = [
    reservation(),
    reservation({ name: 'b', group: 'web', zone: 'eastus-3', count: 4 }),
    reservation({ name: 'c', group: 'web', instanceType: 'Standard_E2s_v5', usedByOthers: 5 }),
  ];
  const rig = await startReservedRig(provider, members, { capacityReservationGroups: [GROUP, GROUP.toUpperCase()] });
  const offered = await rig.offered();
  expect(offered.map(({ instanceType, zone, reservation }) => [instanceType, zone, reservation.available])).toEqual([
    ['Standard_D4s_v5', 'eastus-1', 2],
    ['Standard_D4s_v5', 'eastus-3', 4],
    ['Standard_E2s_v5', 'eastus-1', 0],
  ]);
  const spec = rig.reservedSpec(1);
  await rig.poolOf(1, spec);
  rig.simulator.agentPools.get(spec.name).settings.capacityReservationGroupID = GROUP.toLowerCase();
  expect((await rig.another().pools())[0].machines).toMatchObject([{ reservationId: spec.reservationId }]);
});

test.each(['VirtualMachineScaleSets', 'VirtualMachines'])(
  'a regional reservation is used by a pool of %s in no zone',
  async (poolType) => {
    const rig = await start({ zone: '0' }, { poolType });
    const { machines } = await rig.poolOf(1, rig.reservedSpec());
    expect(machines).toMatchObject([{ zone: '0', capacityType: 'reserved' }]);
    expect((await rig.offered())[0].reservation.available).toBe(1);
  },
);

test.each([
  [{ location: 'westus2' }, {}, /it is in westus2, and the cluster is in eastus/],
  [{ reservationType: 'Block' }, {}, /of the type Block/],
  [{ provisioningState: 'Failed' }, {}, /no capacity, and its provisioning state is Failed/],
  [{}, { ultraSsd: true }, /no Ultra Disks/],
  [{}, { poolType: 'VirtualMachines' }, /plain VMs have no zone/],
  [{}, { osDiskType: 'Ephemeral' }, /does not allow Standard_D4s_v5/],
  [{}, { capacityReservationGroups: [GROUP.replace('0001/', '0002/')] }, /another subscription/],
])('a reservation with %j is not offered to a profile with %j, and doctor says why', async (fields, azure, why) => {
  const rig = await start(fields, azure);
  expect(await rig.offered()).toEqual([]);
  expect(await rig.failures()).toMatchObject([{ detail: expect.stringMatching(why) }]);
});

test('doctor names the identity and the permission that joining a group needs', async () => {
  const rig = await start();
  rig.simulator.agentPools.reservations.clusterIdentity = 'SystemAssigned';
  rig.simulator.grants = [{ actions: ['*'], notActions: ['Microsoft.Compute/capacityReservationGroups/deploy/*'] }];
  expect(await rig.offered()).toEqual([]);
  expect(await rig.failures()).toMatchObject([
    { what: expect.stringContaining('Microsoft.Compute/capacityReservationGroups/deploy/action') },
    { what: 'use reservation group web', detail: expect.stringContaining('needs a user-assigned one') },
  ]);
});

test('a scale-up past the count is not sent, since Azure would allocate it at the on-demand price', async () => {
  const rig = await start();
  const pool = await rig.poolOf(1, rig.reservedSpec());
  expect(await rig.api.grow(pool, rig.growth(pool, 2))).toMatchObject({
    kind: 'refused',
    shortfall: { cause: 'capacity', message: expect.stringContaining('has room for 1 VM, not for 2') },
  });
  rig.simulator.faults.fail('GetReservationGroup', { code: 'InternalError', status: 500 });
  expect(await rig.api.grow(pool, rig.growth(pool, 1))).toMatchObject({ kind: 'retry' });
  expect(rig.simulator.pools()).toEqual([{ name: pool.name, target: 1 }]);
});

test('a pool that AKS has made without its group is not grown', async () => {
  const rig = await start();
  const pool = await rig.poolOf(0, rig.reservedSpec());
  delete rig.simulator.agentPools.get(pool.name).settings.capacityReservationGroupID;
  expect(await rig.api.grow(pool, rig.growth(pool, 1))).toMatchObject({ shortfall: { cause: 'configuration' } });
});

test('as many machines are on demand as the reservation is over-allocated, until there is room again', async () => {
  const rig = await start({ count: 3 });
  const pool = await rig.poolOf(3, rig.reservedSpec());
  const [member] = rig.simulator.reservations;
  const api = rig.another();
  member.count = 2;
  expect(await rig.capacityTypes(api)).toEqual(['on-demand', 'reserved', 'reserved']);
  member.usedByOthers = 1;
  expect(await rig.capacityTypes(api)).toEqual(['on-demand', 'on-demand', 'reserved']);

  member.usedByOthers = 0;
  await rig.finish(await rig.api.remove(pool, [pool.machines[0].id]));
  await rig.until(pool.name, ({ machines, busy }) => !busy && machines.length === 2);
  expect(await rig.capacityTypes(api)).toEqual(['reserved', 'reserved']);
});

test.each(['web', `${GROUP}/capacityReservations/web`])('the configuration refuses "%s" as a group', (id) => {
  const document = JSON.stringify({ cloud: 'aks', azure: { capacityReservationGroups: [id] } });
  expect(() => parseConfig(document, 'test')).toThrow(/must be a capacity reservation group's resource id/);
});
