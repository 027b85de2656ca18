import { describe, expect, test } from '@jest/globals';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { raisesBill } from '../../../../planner/commitments/savings.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { app, clusterWith, type Layout, nth, outline, termsOf } from '../consolidation/rig.ts';
import { committed, named, ON_DEMAND, reserved, savingsPlan, WITH_SPOT } from './rig.ts';

const running = (type: string, cpu: string, name = 'web', place = {}): Layout => [
  named(type),
  app(1, name, cpu),
  place,
];
const SPOT = { capacityType: 'spot', priceMicros: 320_000 };

const clusterOf = (layouts: Layout[], commitments: object | undefined, catalogs: Snapshot['catalogs'] = ON_DEMAND) =>
  clusterWith(layouts, { catalogs, commitments: commitments && committed(commitments) });

describe('with commitments, consolidation', () => {
  test('evicts no pod to save what is paid anyway, and says so', () => {
    const layouts = [running('m.2xlarge', '1')];
    expect(outline(consolidate(termsOf(clusterOf(layouts, undefined))))).toEqual(['1 > c.large']);
    const { proposals, stays } = consolidate(termsOf(clusterOf(layouts, savingsPlan(2))));
    expect(proposals).toEqual([]);
    expect(stays.get(nth(1)).detail).toMatch(/^a commitment pays for it/);
  });

  test('moves to spot only what the savings plan does not cover', () => {
    const layouts = ['a', 'b', 'c'].map((name) => running('c.large', '2', name));
    const cluster = clusterOf(layouts, savingsPlan(0.8), WITH_SPOT);
    const { proposals } = consolidate(termsOf(cluster));
    expect(proposals).toMatchObject([{ buy: [{ capacityType: 'spot' }], evictions: 1, savingMicros: 480_000 }]);
    cluster.carryOut(proposals);
    expect(consolidate(termsOf(cluster)).proposals).toEqual([]);
  });

  test('shrinks a covered node if others can use what that frees', () => {
    const cluster = clusterOf([running('c.2xlarge', '2', 'a'), running('c.2xlarge', '8', 'b')], savingsPlan(1.6));
    expect(consolidate(termsOf(cluster)).proposals).toMatchObject([{ remove: [nth(1)], savingMicros: 2_400_000 }]);
  });

  test('moves onto an unused commitment, although the list price rises, and then rests', () => {
    const cluster = clusterOf([running('c.large', '2', 'a'), running('c.large', '2', 'b')], reserved('m.large', 1));
    const { proposals } = consolidate(termsOf(cluster));
    expect(proposals.map(({ why }) => why)).toEqual([
      'its pods fit on 1 new m.large, which saves $0.80/h after commitments ($0.20/h more at list prices) for 1 eviction',
    ]);
    cluster.carryOut(proposals);
    expect(cluster.types).toEqual(['c.large', 'm.large']);
    expect(consolidate(termsOf(cluster)).proposals).toEqual([]);
  });

  test('gives up a move from spot once the covered type has sold out', () => {
    const cluster = clusterOf([running('c.large', '2', 'web', SPOT)], reserved('m.large', 1));
    expect(outline(consolidate(termsOf(cluster)))).toEqual(['1 > m.large']);
    const wouldLose = (backoffs: Snapshot['backoffs']) => {
      const { asked, plan } = reschedule({ ...cluster.snapshot(), backoffs }, [nth(1)]);
      return raisesBill(asked, [nth(1)], plan.nodes);
    };
    const soldOut = ['m.large', 'm.xlarge'].map((instanceType) => ({
      scope: { instanceType },
      cause: 'capacity' as const,
      message: 'sold out',
      untilMs: Infinity,
    }));
    expect([wouldLose([]), wouldLose(soldOut)]).toEqual([false, true]);
  });
});
