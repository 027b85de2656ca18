import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import type { Backoff } from '../../../../model/catalog/backoff.ts';
import { toMicros } from '../../../../model/catalog/money.ts';
import { totalPrice } from '../../../../model/collections/sums.ts';
import { GPU_RESOURCE, LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../../planner/plan.ts';
import { planAll, planRound } from '../../../../planner/round.ts';
import { instanceType, L, M, pods, podTerm, reasons, relations, replicas, S, snapshot } from '../builders.ts';
import { spread, when, zonesBought } from '../builders.ts';
import { app, clusterWith, termsOf } from '../consolidation/rig.ts';
import { bought, reservation, selecting } from './rig.ts';

const TWO = [selecting([reservation('cr-1', 2)])];
const planFor = (count: number, given: Partial<Snapshot> = {}) =>
  plan(snapshot({ catalogs: TWO, pending: pods(count, 'job', { cpu: '4' }), ...given }));
const only = (capacityType: string) => ({ nodeSelector: { [LABEL.capacityType]: capacityType } });

describe('a plan', () => {
  test('takes a reserved machine for nothing, although a smaller type would do', () => {
    const made = plan(snapshot({ catalogs: TWO, pending: pods(1, 'web', { cpu: '100m' }) }));
    expect(made.nodes).toMatchObject([{ capacityType: 'reserved', reservationId: 'cr-1', zone: 'a', priceMicros: 0 }]);
  });

  test('fills the reservation, and buys the cheapest nodes for the rest', () => {
    expect(bought(planFor(6))).toEqual(['L', 'L', 'cr-1', 'cr-1']);
  });

  test('keeps the counts of two reservations for one type and zone apart', () => {
    const catalogs = [selecting([reservation('cr-1', 2), reservation('cr-2', 5, { available: 1 })])];
    expect(bought(planFor(4, { catalogs }))).toEqual(['M', 'cr-1', 'cr-1', 'cr-2']);
  });

  test('gives the reserved machines to the pods that would cost the most elsewhere', () => {
    const catalogs = [selecting([reservation('cr-1', 1)], {}, [S, M])];
    const made = plan(
      snapshot({ catalogs, pending: [...pods(1, 'big', { cpu: '4' }), ...pods(3, 's', { cpu: '100m' })] }),
    );
    expect(bought(made)).toEqual(['S', 'cr-1']);
  });

  test('shares one count between the profiles that select a reservation', () => {
    const catalogs = ['x', 'y'].map((name) => selecting([reservation('cr-1', 3)], { name }, [M]));
    const pending = ['x', 'y'].flatMap((name) =>
      pods(2, name, { cpu: '4' }, { nodeSelector: { [LABEL.profile]: name } }),
    );
    expect(bought(plan(snapshot({ catalogs, pending })))).toEqual(['M', 'cr-1', 'cr-1', 'cr-1']);
  });

  test('shares one count between the stages of a round', () => {
    const catalogs = [
      selecting([reservation('cr-1', 2)], { minNodes: 5, requirements: [when(LABEL.zone, 'In', 'a')] }),
    ];
    const made = planAll(snapshot({ catalogs, pending: pods(1, 'job', { cpu: '4' }) }), 0);
    expect(bought(made)).toEqual(['S', 'S', 'S', 'cr-1', 'cr-1']);
  });

  test('goes by the room that the snapshot gives', () => {
    expect(bought(planFor(2, { reservationRoom: new Map([['cr-1', 1]]) }))).toEqual(['M', 'cr-1']);
    expect(bought(planFor(2, { reservationRoom: new Map([['cr-1', 0]]) }))).toEqual(['L']);
  });

  test('serves first the pods that can run only on reserved machines, and says why the last has none', () => {
    const pending = [...pods(4, 'any', { cpu: '2' }), ...pods(3, 'choosy', { cpu: '3' }, only('reserved'))];
    const made = plan(snapshot({ catalogs: TWO, pending }));
    expect(made.unschedulable).toHaveLength(1);
    expect(reasons(made)).toEqual([
      'backoff: it can run only on reserved capacity, and capacity reservation cr-1 is full, or about to end',
    ]);
  });

  test('follows a selector on the capacity type or on the reservation', () => {
    const catalogs = [selecting([reservation('cr-1', 2), reservation('cr-2', 2)])];
    const pending = [
      ...pods(1, 'paid', { cpu: '4' }, only('on-demand')),
      ...pods(1, 'named', { cpu: '4' }, { nodeSelector: { [LABEL.reservation]: 'cr-2' } }),
    ];
    expect(bought(plan(snapshot({ catalogs, pending })))).toEqual(['M', 'cr-2']);
  });

  test('keeps a zone spread, with the reservation for its own zone', () => {
    const made = plan(snapshot({ catalogs: TWO, pending: replicas(3, 'web', spread('web'), { cpu: '1' }) }));
    expect([zonesBought(made), bought(made)]).toEqual(['abc', ['S', 'S', 'cr-1']]);
  });

  test('is not held up by the limit on dollars, and obeys the others', () => {
    const limited = (cluster: object) => bought(planFor(3, { limits: { cluster, profiles: {} } }));
    expect(limited({ priceMicros: toMicros(0.5) })).toEqual(['cr-1', 'cr-1']);
    expect(limited({ nodes: 1 })).toHaveLength(1);
  });

  test('runs as many pods under a limit on nodes as it would without the reservation', () => {
    const made = planFor(4, { limits: { cluster: { nodes: 2 }, profiles: {} } });
    expect([bought(made), made.unschedulable]).toEqual([['L', 'L'], []]);
  });

  test('avoids a reservation that is backed off, and uses one in a zone that is short of other machines', () => {
    const backoff = (scope: Backoff['scope'], guess?: number): Partial<Snapshot> => ({
      backoffs: [{ scope, cause: 'capacity', message: 'no', untilMs: Infinity, guess }],
    });
    expect(bought(planFor(1, backoff({ reservationId: 'cr-1' })))).toEqual(['M']);
    expect(bought(planFor(1, backoff({ reservationId: 'cr-2' })))).toEqual(['cr-1']);
    expect(bought(planFor(1, backoff({ zone: 'a' }, 3)))).toEqual(['cr-1']);
  });

  test('keeps a reservation of GPU machines for the pods that need them', () => {
    const gpu = instanceType('G', 30, { cpu: '8', memory: '16Gi', [GPU_RESOURCE]: '1' });
    const catalogs = [selecting([reservation('cr-gpu', 2, { instanceType: 'G' })], {}, [S, gpu])];
    const planOf = (requests: Record<string, string>) => plan(snapshot({ catalogs, pending: pods(1, 'p', requests) }));
    expect(bought(planOf({ cpu: '1' }))).toEqual(['S']);
    expect(bought(planOf({ [GPU_RESOURCE]: '1' }))).toEqual(['cr-gpu']);
  });

  test('takes no reserved GPU machine for a spread over hostnames, or for expected growth', () => {
    const gpu = instanceType('G', 30, { cpu: '8', memory: '16Gi', [GPU_RESOURCE]: '1' });
    const catalogs = [selecting([reservation('cr-gpu', 2, { instanceType: 'G' })], {}, [S, gpu])];
    const stacked = app(9, 'web', '100m', spread('web', { topologyKey: LABEL.hostname }));
    const growing = snapshot({ catalogs, pending: pods(1, 'p', { cpu: '2' }) });
    const { round } = planRound({ snapshot: growing, leavingGroups: [], growth: { cpu: 4000, memory: 0 }, nowMs: 0 });
    expect([plan(snapshot({ catalogs, pending: stacked })), round.pending].map(bought)).toEqual([
      ['S', 'S', 'S'],
      ['S'],
    ]);
  });

  test('never exceeds a count, and places every pod, whatever the pods and their rules', async () => {
    const rules = [{}, spread('w'), relations({ apart: [podTerm('w', LABEL.hostname)] })];
    const workloads = fc.array(fc.tuple(fc.integer({ min: 1, max: 8 }), fc.integer({ min: 1, max: 40 }), fc.nat(3)), {
      minLength: 1,
      maxLength: 4,
    });
    const check = (counts: number[], given: [number, number, number][]) => {
      const all = counts.map((count, n) => reservation(`cr-${n}`, count, { instanceType: 'SML'[n], zone: 'aab'[n] }));
      const pending = given.flatMap(([count, cpu, rule], n) => {
        const near = relations({ near: [podTerm(`w${n}`, LABEL.hostname)] });
        const spec = JSON.parse(JSON.stringify(rules[rule] ?? (n === 0 ? near : {})).replaceAll('"w"', `"w${n}"`));
        return replicas(count, `w${n}`, spec, { cpu: `${rule === 3 ? 500 : cpu * 100}m` });
      });
      const made = plan(snapshot({ catalogs: [selecting(all)], pending }));
      for (const { id, count } of all)
        expect(bought(made).filter((each) => each === id).length).toBeLessThanOrEqual(count);
      expect(made.unschedulable).toEqual([]);
    };
    await fc.assert(fc.property(fc.array(fc.nat(3), { minLength: 3, maxLength: 3 }), workloads, check), {
      numRuns: 60,
    });
  });
});

describe('consolidation', () => {
  const inReservation = { ...TWO[0].instanceTypes[1], offerings: TWO[0].instanceTypes[1].offerings.slice(-1) };
  const eager = { disruption: { consolidation: 'WhenUnderutilized' } };

  test('moves pods onto reserved machines that are free, and no more than there are', () => {
    const layouts = ['a', 'b', 'c'].map((name): [typeof M, ReturnType<typeof app>] => [M, app(1, name, '4')]);
    const { proposals } = consolidate(
      termsOf(clusterWith(layouts, { catalogs: [selecting([reservation('cr-1', 2)], {}, [M])] })),
    );
    expect(proposals.flatMap(({ buy }) => bought({ nodes: buy }))).toEqual(['cr-1', 'cr-1']);
    expect(proposals.flatMap(({ remove }) => remove)).toHaveLength(2);
    expect(totalPrice(proposals.flatMap(({ buy }) => buy))).toBe(0);
  });

  test('leaves a reserved node that is nearly empty, alone or beside others', () => {
    const full = { catalogs: TWO, reservationRoom: new Map([['cr-1', 0]]) };
    const cluster = clusterWith(
      [
        [inReservation, app(1, 'a', '100m')],
        [inReservation, app(1, 'b', '100m')],
        [L, app(1, 'c', '4')],
        [L, app(1, 'd', '4')],
      ],
      full,
    );
    const { proposals } = consolidate(termsOf(cluster, eager));
    expect(proposals.flatMap(({ remove }) => remove)).not.toEqual([]);
    expect(proposals.flatMap(({ remove }) => remove).filter((name) => name < 'node-00003')).toEqual([]);
  });
});
