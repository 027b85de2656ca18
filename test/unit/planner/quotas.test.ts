import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { cpusOf } from '../../../model/catalog/backoff.ts';
import type { InstanceType } from '../../../model/catalog/offering.ts';
import { sumOf } from '../../../model/collections/sums.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { OpenLaunch } from '../../../model/messages/fleet.ts';
import { type Quota, reaches, takenBy } from '../../../model/quotas/quota.ts';
import type { PlannedNode, Snapshot } from '../../../model/snapshot.ts';
import { plan } from '../../../planner/plan.ts';
import { quotaRoomOf } from '../../../planner/quotas/room.ts';
import { planRound } from '../../../planner/round.ts';
import type { KnownMachine, ReservedLaunch } from '../../../planner/snapshot/machines.ts';
import { withAlternatives } from '../../../planner/spot/alternatives.ts';
import {
  boundTo,
  instanceType,
  L,
  M,
  node,
  pods,
  podTerm,
  reasons,
  relations,
  S,
  snapshot,
  spread,
  profileCatalog,
  typesBought,
  ZONES,
  zonesBought,
} from './builders.ts';
import { workload } from './default-spread/rig.ts';

const DEAR = instanceType('D', 3, { cpu: '4', memory: '8Gi' });

function quota(name: string, limit: number, types: InstanceType[], more: Partial<Quota> = {}): Quota {
  const figures = { name, unit: 'vCPUs', capacityTypes: ['on-demand'], limit, used: 0, ...more } as const;
  return { ...figures, takes: takenBy(types, figures, cpusOf) };
}

const under = (quotas: Quota[], given: Partial<Snapshot>) =>
  snapshot({ ...given, quotaRoom: { quotas, left: quotas.map(({ limit, used }) => limit - used) } });

const takenOf = (each: Quota, nodes: readonly PlannedNode[]) =>
  sumOf(nodes, (planned) => (reaches(each, planned) ? (each.takes.get(planned.instanceType) ?? 0) : 0));

describe('a plan', () => {
  const pending = pods(3, 'web', { cpu: '4' });
  const both = [profileCatalog([M, DEAR])];

  test('uses what is left of a cheap family, and buys another for the rest', () => {
    const made = plan(under([quota('m', 10, [M], { used: 4 })], { pending, catalogs: both }));
    expect(typesBought(made)).toEqual(['D', 'D', 'M']);
  });

  test('names the quota that bars every type', () => {
    const made = plan(under([quota('m', 0, [M]), quota('all', 8, [M, DEAR])], { pending, catalogs: both }));
    expect(typesBought(made)).toEqual(['D', 'D']);
    expect(reasons(made)).toEqual([`limit: a node for it would exceed the cloud's quota "all" (8 vCPUs)`]);
  });

  test("names the cheapest type's quota when each has its own", () => {
    expect(reasons(plan(under([quota('d', 2, [DEAR]), quota('m', 0, [M])], { pending, catalogs: both })))).toEqual([
      `limit: the cheapest node for it, M, would exceed the cloud's quota "m" (0 vCPUs), and the others would exceed a quota too`,
    ]);
  });

  test('pays more for each pod if more pods then fit the quota', () => {
    const wasteful = instanceType('W', 1, { cpu: '16', memory: '4Gi' });
    const given = {
      pending: pods(4, 'web', { cpu: '1', memory: '4Gi' }),
      catalogs: [profileCatalog([wasteful, DEAR])],
    };
    expect(typesBought(plan(under([quota('all', 16, [wasteful, DEAR])], given)))).toEqual(['D', 'D']);
  });

  test('goes to the zones whose quotas have room', () => {
    const quotas = [0, 8, 4].map((limit, n) => quota('m', limit, [M], { zone: ZONES[n] }));
    expect(zonesBought(plan(under(quotas, { pending, catalogs: [profileCatalog([M])] })))).toBe('bbc');
  });

  test('takes a reserved machine whatever the quotas say', () => {
    const reservation = { count: 3, available: 3 };
    const offering = { zone: 'a', capacityType: 'reserved', priceMicros: 0, reservationId: 'r', reservation } as const;
    const type = { ...M, offerings: [...M.offerings, offering] };
    const requirements = [{ key: LABEL.capacityType, operator: 'In', values: ['on-demand', 'reserved'] }];
    const made = plan(
      under([quota('m', 0, [type])], { pending, catalogs: [profileCatalog([type], { requirements })] }),
    );
    expect(made.nodes.map(({ capacityType }) => capacityType)).toEqual(['reserved', 'reserved', 'reserved']);
  });
});

describe('a round', () => {
  const round = (limit: number, given: Partial<Snapshot>, more = {}) =>
    planRound({
      snapshot: under([quota('m', limit, [M])], { catalogs: [profileCatalog([M])], ...given }),
      leavingGroups: [],
      nowMs: 0,
      ...more,
    }).round;

  test('gives a gang nothing unless the quota that pending pods leave holds all of it', () => {
    const gangs = [{ key: 'g', name: 'g', kind: 'buy', pods: pods(2, 'train', { cpu: '4' }) }];
    const planned = (limit: number) =>
      round(limit, { pending: pods(1, 'web', { cpu: '4' }) }, { gangs }).gangs.get('g')!;
    expect(typesBought(planned(12))).toEqual(['M', 'M']);
    expect(planned(8).nodes).toEqual([]);
    expect(reasons(planned(8)).join()).toContain('quota "m"');
  });

  test('buys no replacement beyond the quota', () => {
    const given = { nodes: [node('old', M)], bound: boundTo('old', workload(1, 'web', { cpu: '4' })) };
    const bought = (limit: number) => round(limit, given, { leavingGroups: [['old']] }).leavingGroups[0]!.nodes.length;
    expect([bought(3), bought(4)]).toEqual([0, 1]);
  });

  test('stops short of minNodes, and says why', () => {
    const { minNodes } = round(8, { catalogs: [profileCatalog([M], { minNodes: 3 })] });
    expect(minNodes.nodes).toHaveLength(2);
    expect(minNodes.short.get('default')).toBe(`the cloud's quota "m" (8 vCPUs) is reached`);
  });

  test('offers a larger spot type as an alternative only if the quota has room for it', () => {
    const spot = (type: InstanceType, priceMicros: number): InstanceType => ({
      ...type,
      offerings: [{ zone: 'a', capacityType: 'spot', priceMicros }],
    });
    const types = [spot(M, 1000), spot(L, 1100)];
    const requirements = [{ key: LABEL.capacityType, operator: 'In', values: ['spot'] }];
    const given = { pending: pods(1, 'web', { cpu: '4' }), catalogs: [profileCatalog(types, { requirements })] };
    const alternatives = (limit: number) => {
      const input = under([quota('spot', limit, types, { capacityTypes: ['spot'] })], given);
      return withAlternatives(planRound({ snapshot: input, leavingGroups: [], nowMs: 0 })).pending.nodes[0]!
        .alternatives;
    };
    expect(alternatives(7)).toBeUndefined();
    expect(alternatives(8)).toMatchObject([{ instanceType: 'L' }]);
  });

  test('never exceeds a quota, whatever rules its pods have', () => {
    const rules = [
      () => ({}),
      (app: string) => spread(app),
      (app: string) => spread(app, { topologyKey: LABEL.hostname }),
      (app: string) => relations({ apart: [podTerm(app, LABEL.hostname)] }),
      (app: string) => relations({ near: [podTerm(app, LABEL.zone)] }),
    ];
    const apps = fc.array(
      fc.tuple(fc.integer({ min: 1, max: 9 }), fc.constantFrom(...rules), fc.constantFrom('500m', '1', '3')),
      { minLength: 1, maxLength: 3 },
    );
    const quotas = fc.array(
      fc.tuple(fc.nat(20), fc.subarray([S, M, L], { minLength: 1 }), fc.constantFrom(undefined, ...ZONES)),
      { minLength: 1, maxLength: 4 },
    );
    fc.assert(
      fc.property(apps, quotas, (workloads, figures) => {
        const pending = workloads.flatMap(([count, rule, cpu], n) =>
          workload(count, `app${n}`, { cpu, spec: rule(`app${n}`) }),
        );
        const all = figures.map(([limit, types, zone], n) => quota(`q${n}`, limit, types, { zone }));
        const { nodes } = plan(under(all, { pending }));
        expect(all.filter((each) => takenOf(each, nodes) > each.limit)).toEqual([]);
      }),
      { numRuns: 150, seed: 1 },
    );
  });
});

describe('the room in a quota', () => {
  const bought = { instanceType: 'M', zone: 'a', capacityType: 'on-demand' } as const;
  const machine = (launchedAtMs: number, more = {}) => ({ ...bought, launchedAtMs, ...more }) as KnownMachine;
  const launch = (awaited: number, alternatives?: string[]) =>
    ({ awaited, reservation: { ...bought, alternatives } as OpenLaunch }) as ReservedLaunch;

  test.each<[string, number, KnownMachine[], ReservedLaunch[], number]>([
    ['counts a machine once that the cloud has counted', 20, [machine(900)], [], 80],
    ['takes off a machine that was launched after the read', 20, [machine(1100)], [], 76],
    ["counts Neap's machines while the cloud's figure lags", 0, [machine(900), machine(900)], [], 92],
    ['does not hold a terminating machine against it', 0, [machine(900, { terminating: true })], [], 100],
    ['takes off the machines that are still to come', 20, [], [launch(3)], 68],
    ['counts a launch as its largest alternative', 20, [], [launch(2, ['S', 'L'])], 64],
    ['leaves out another capacity type', 20, [machine(1100, { capacityType: 'spot' })], [], 80],
  ])('%s', (_name, used, machines, launches, left) => {
    const reading = { quotas: [quota('all', 100, [S, M, L], { used })], readAtMs: 1000 };
    const buying = { machines: new Map(machines.map((each, n) => [`${n}`, each])), launches, unclaimed: [] };
    expect(quotaRoomOf(reading, buying).left).toEqual([left]);
  });
});
