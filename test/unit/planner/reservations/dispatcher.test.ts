import { describe, expect, test } from '@jest/globals';
import { describeScope } from '../../../../model/catalog/backoff.ts';
import { catalogDocument, parseCatalog } from '../../../../model/catalog/catalog-file.ts';
import { toMicros } from '../../../../model/catalog/money.ts';
import { configSchema } from '../../../../model/config/config.ts';
import { nodeLabels } from '../../../../model/catalog/offering.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { billOf } from '../../../../planner/commitments/cluster-bill.ts';
import { savingBound } from '../../../../planner/commitments/savings.ts';
import { pricedCandidatesOf } from '../../../../planner/consolidation/candidates.ts';
import { buildSnapshot } from '../../../../planner/snapshot/build-snapshot.ts';
import { ClusterState } from '../../../../planner/snapshot/cluster-state.ts';
import { OfferingBackoffs } from '../../../../workers/dispatcher/backoff/offerings.ts';
import { beforeReclaim } from '../../../../workers/dispatcher/notices/notice-rules.ts';
import { MachineInventory } from '../../../../workers/dispatcher/state/machines.ts';
import { M } from '../builders.ts';
import { policy } from '../consolidation/rig.ts';
import { reservation, selecting } from './rig.ts';

const MINUTE = 60_000;
const config = configSchema.parse({});
const RESERVED = { profile: 'default', instanceType: 'M', zone: 'a', capacityType: 'reserved', reservationId: 'cr-1' };

describe('the room in a reservation', () => {
  function stateWith(said: object, { launchedAt = [], awaited = 0, nowMs = 200 } = {}) {
    const machines = launchedAt.map((launchedAtMs, n) => [`i-${n}`, { ...RESERVED, id: `i-${n}`, launchedAtMs }]);
    const launch = { reservation: { ...RESERVED, id: 'l', count: awaited }, machineIds: [], awaited };
    const catalogs = [selecting([reservation('cr-1', 10, { readAtMs: 100, ...said })])];
    return new ClusterState({ config, catalogs, nodes: [], machines: new Map(machines), launches: [launch], nowMs });
  }
  const room = (...given: Parameters<typeof stateWith>) =>
    stateWith(...given)
      .reservationRoom()
      .get('cr-1');

  test('is what the cloud has said, less the machines launched since and those on order', () => {
    expect(room({ available: 6 }, { launchedAt: [50, 60] })).toBe(6);
    expect(room({ available: 6 }, { launchedAt: [50, 150], awaited: 2 })).toBe(3);
    expect(room({ available: 1 }, { awaited: 2 })).toBe(0);
  });

  test("leaves out all of Neap's machines, even if the cloud's figure lags", () => {
    expect(room({ available: 10 }, { launchedAt: [50, 60, 70] })).toBe(7);
  });

  test('is none shortly before the end', () => {
    const at = (nowMs: number, said: object) => room(said, { nowMs });
    const [ordinary, block] = [{ endsAtMs: 100 * MINUTE }, { endsAtMs: 100 * MINUTE, reclaimsAtMs: 70 * MINUTE }];
    expect([at(94 * MINUTE, ordinary), at(95 * MINUTE, ordinary)]).toEqual([10, 0]);
    expect([at(29 * MINUTE, block), at(30 * MINUTE, block)]).toEqual([10, 0]);
  });

  test('a machine costs nothing while it is in it, and the on-demand price afterwards', () => {
    const inventory = new MachineInventory(undefined);
    const price = () => stateWith({}).usageOf(inventory.machines.get('i-1')).priceMicros;
    inventory.add({ ...RESERVED, id: 'i-1', priceMicros: 0 });
    expect(price()).toBe(0);
    inventory.add({ id: 'i-1', capacityType: 'on-demand' });
    expect([price(), inventory.machines.get('i-1').reservationId]).toEqual([toMicros(1.9), undefined]);
  });
});

describe('a machine that has left its reservation, and whose Node is still labelled reserved', () => {
  const catalogs = [selecting([reservation('cr-1', 1, { available: 0 })])];
  const labels = nodeLabels(catalogs[0].profile, M, RESERVED);
  const node = nodeRecord({ metadata: { name: 'n', labels }, spec: { providerID: 'aws:///a/i-0123456789abcdef0' } });
  const machine = { ...RESERVED, id: 'i-0123456789abcdef0', capacityType: 'on-demand', reservationId: undefined };
  // The reservation takes the other.
  const commitments = { reservedInstances: [{ name: 'two', instanceType: 'M', count: 2, price: 1 }] };
  const state = new ClusterState({
    config: configSchema.parse({ commitments }),
    catalogs,
    nodes: [{ ...node, phase: 'ready', ready: true }],
    machines: new Map([[machine.id, machine]]),
    launches: [],
    nowMs: 0,
  });
  const snapshot = { ...buildSnapshot(state, { pending: [], daemonSets: [], backoffs: [] }), bound: [] };

  test('uses a commitment, and saves nothing while that pays for it', () => {
    expect(billOf(snapshot).uses).toMatchObject([{ unusedMicros: 0, coveredMicros: toMicros(3.8) }]);
    expect(savingBound(snapshot)([{ name: 'n', labels, priceMicros: toMicros(1.9) }], toMicros(1.9))).toBe(0);
  });

  test('has the on-demand price for consolidation', () => {
    const candidate = { name: 'n', profile: 'default', usage: state.usageOf(machine), policy: policy() };
    expect(pricedCandidatesOf(snapshot, [candidate])).toMatchObject([{ priceMicros: toMicros(1.9) }]);
  });
});

test.each(['eks', 'gke'])('on %s, refusals of a reservation back off nothing else', (cloud) => {
  const hooks = { config: () => ({ ...config, cloud }), typeOf: () => M, derived: () => [], now: () => 5 };
  const saving = { save: () => undefined, saveWidened: () => undefined };
  const backoffs = new OfferingBackoffs({ backoffs: [], widenedBackoffs: [] }, { ...hooks, ...saving });
  for (const shortfall of [{ cause: 'capacity' }, { cause: 'capacity' }, { cause: 'quota', extent: 'region' }]) {
    const result = { machines: [], shortfall: { ...shortfall, message: 'no' }, finishedAtMs: 5 };
    backoffs.noteLaunch({ reservation: { ...RESERVED, count: 1, notAfterMs: 10 * MINUTE }, plannedPods: [] }, result);
  }
  expect(backoffs.inForce().map(({ scope }) => describeScope(scope))).toEqual([
    'M, a, reserved, capacity reservation cr-1',
    'M, reserved, capacity reservation cr-1',
  ]);
});

test("a block's node is first replaced and then drained, and an extension takes back the first step", () => {
  const machine = { reservationId: 'cr-1', reclaimsAtMs: 60 * MINUTE };
  expect(beforeReclaim(undefined, machine, 29 * MINUTE)).toBeUndefined();
  const ending = beforeReclaim(undefined, machine, 30 * MINUTE);
  expect(ending).toMatchObject({ kind: 'maintenance', detail: expect.stringMatching(/cr-1.*1970-01-01T01:00:00Z/) });
  expect(beforeReclaim(ending, machine, 49 * MINUTE)).toBe(ending);
  expect(beforeReclaim(ending, machine, 50 * MINUTE)).toMatchObject({ kind: 'interruption', sinceMs: 50 * MINUTE });
  expect(beforeReclaim(ending, { ...machine, reclaimsAtMs: 600 * MINUTE }, 40 * MINUTE)).toBeUndefined();
  expect(beforeReclaim(ending, {}, 50 * MINUTE)).toBe(ending);
});

describe('a catalog file', () => {
  const catalogWith = (...offerings: object[]) => {
    const type = { name: 'M', arch: 'amd64', allocatable: { cpu: 4, memory: '8Gi', pods: 9 }, offerings };
    return parseCatalog(JSON.stringify({ instanceTypes: [type] }), 'catalog.json');
  };
  const reserved = (given?: object) => ({ zone: 'a', capacityType: 'reserved', price: 2, reservation: given });

  test('keeps its reservations when it is written and read again', () => {
    const block = { id: 'cr-2', count: 3, available: 1, reclaimsAt: '2030-01-01T11:00:00Z' };
    const types = catalogWith(reserved({ id: 'cr-1', count: 2 }), reserved(block));
    expect(types[0].offerings).toMatchObject([
      { reservationId: 'cr-1', reservation: { count: 2, available: 2 } },
      { reservationId: 'cr-2', reservation: { available: 1, reclaimsAtMs: Date.parse(block.reclaimsAt) } },
    ]);
    expect(parseCatalog(JSON.stringify(catalogDocument(types)), 'again')).toEqual(types);
  });

  test.each([
    [[reserved()], 'give its id and count'],
    [[{ ...reserved({ id: 'a', count: 1 }), capacityType: 'spot' }], 'needs the capacityType reserved'],
    [[reserved({ id: 'a', count: 1, available: 2 })], 'must be at most count'],
    [[reserved({ id: 'a', count: 1 }), reserved({ id: 'a', count: 2 })], 'is a second price for a'],
  ])('with %j is refused', (offerings, message) => {
    expect(() => catalogWith(...offerings)).toThrow(message);
  });
});
