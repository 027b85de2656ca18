import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { toMicros } from '../../../../model/catalog/money.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { instanceType, L, M, pods, S, spread, profileCatalog, ZONES } from '../builders.ts';
import { app, clusterWith, kindsOfStay, type Layout, nth, outline, policy, termsOf } from './rig.ts';

/** Exempt from the default spread, since these tests are about prices. */
const web = (count: number, cpu = '1') => app(count, 'web', cpu).map((pod) => ({ ...pod, spread: false }));
const times = (count: number, layout: Layout) => Array.from({ length: count }, () => layout);
const selling = (...types) => ({ catalogs: [profileCatalog(types)] });
const proposed = (layouts: Layout[], given = {}, terms = {}) =>
  consolidate(termsOf(clusterWith(layouts, given), terms));

describe('proposals', () => {
  test('a node is deleted when its pods fit on another', () => {
    const { proposals, stays } = proposed([
      [M, web(1)],
      [M, web(3)],
    ]);
    expect(proposals).toEqual([
      {
        remove: [nth(1)],
        alsoTainted: [],
        returnsFrom: [],
        buy: [],
        savingMicros: toMicros(1.9),
        allowanceMicros: toMicros(1.52),
        evictions: 1,
        why: 'its pods fit on the remaining nodes, which saves $1.90/h for 1 eviction',
      },
    ]);
    expect([...stays]).toMatchObject([[nth(2), { kind: 'kept-on-purpose' }]]);
  });

  test('a node is swapped for a cheaper one', () => {
    expect(outline(proposed([[L, web(2)]]))).toEqual(['1 > S']);
  });

  test('a large node is split into cheaper ones', () => {
    expect(outline(proposed([[L, web(6)]]))).toEqual(['1 > M+S']);
  });

  test('many nodes are replaced by many where no single one could go', () => {
    const wide = instanceType('wide', 2, { cpu: '6', memory: '16Gi' });
    expect(outline(proposed(times(4, [M, web(1, '3')]), selling(M, wide)))).toEqual(['4 > wide+wide']);
  });

  test('a well-packed node is not swept into the removal of wasteful ones', () => {
    const twin = instanceType('twin', 3.6, { cpu: '8', memory: '16Gi' });
    const { proposals } = proposed([[L, web(8)], ...times(3, [L, web(1)])], selling(S, M, L, twin));
    expect(proposals.flatMap(({ remove }) => remove).sort()).toEqual([nth(2), nth(3), nth(4)]);
  });

  test('a pod that can go nowhere holds only its own node', () => {
    const pinned = app(1, 'pinned', '100m', { nodeSelector: { [LABEL.hostname]: nth(1) } });
    const { proposals, stays } = proposed([[L, [...pinned, ...web(7)]], ...times(2, [L, web(1)])]);
    expect(proposals.flatMap(({ remove }) => remove).sort()).toEqual([nth(2), nth(3)]);
    expect(stays.get(nth(1))).toMatchObject({ kind: 'no-room', detail: expect.stringContaining('default/pinned-0') });
  });

  test.each([1, 10])(
    'with %i proposals allowed, half-full nodes go together and no pod moves twice',
    (maxProposals) => {
      const cluster = clusterWith(times(100, [L, web(4)]), selling(L));
      const { proposals } = consolidate(termsOf(cluster, { maxProposals }));
      expect(proposals.map(({ remove }) => remove.length)).toEqual(maxProposals === 1 ? [50] : [17, 17, 16]);
      cluster.carryOut(proposals);
      expect([cluster.machines.size, Math.max(...cluster.evictions.values())]).toEqual([50, 1]);
      expect(consolidate(termsOf(cluster)).proposals).toEqual([]);
    },
  );

  test('where a call cannot try every node, the rotation reaches each', () => {
    const stuck = (n) => app(1, `stuck${n}`, '1', { nodeSelector: { [LABEL.hostname]: nth(n + 1) } });
    const terms = termsOf(clusterWith(Array.from({ length: 300 }, (_, n): Layout => [L, stuck(n)])));
    const tried = (rotation: number) =>
      [...consolidate({ ...terms, rotation }).stays].filter(([, { kind }]) => kind === 'no-room').map(([name]) => name);
    const turns = [0, 4, 8].map(tried);
    expect(turns[0].length).toBeLessThan(300);
    expect(new Set(turns.flat()).size).toBe(300);
  });
});

describe('slack', () => {
  const crumbs = () =>
    clusterWith(
      [
        [M, [...app(1, 'big', '3'), ...app(1, 'small', '1')]],
        [M, web(1)],
        [M, web(3)],
      ],
      selling(M),
    );

  test('a deletion that needs a tighter packing than the scheduler makes is refused', () => {
    const { proposals, stays } = consolidate(termsOf(crumbs(), { only: [nth(1)] }));
    expect(proposals).toEqual([]);
    expect(stays.get(nth(1))).toMatchObject({ kind: 'no-room', detail: expect.stringContaining('tightly') });
  });

  test('a drain that has begun is not held to that', () => {
    expect(reschedule(crumbs().snapshot(), [nth(1)]).plan).toMatchObject({ nodes: [], unschedulable: [] });
  });

  test('replacements are bought for the pods that the first to be evicted leave over', () => {
    const cluster = clusterWith(
      [
        [M, app(3, 'small', '1')],
        [M, app(1, 'big', '3')],
        [M, web(1)],
      ],
      { spread: { zones: false, nodes: false } },
    );
    const { nodes } = reschedule(cluster.snapshot(), [nth(1), nth(2)]).plan;
    expect(nodes.flatMap(({ pods }) => pods)).toEqual([`default/big-0-of-${nth(2)}`]);
  });
});

describe('policies', () => {
  const twoPercentOff = selling(L, instanceType('off', 3.626, { cpu: '8', memory: '16Gi' }));

  test('Balanced moves no busy node for 2%', () => {
    const result = proposed(times(5, [L, web(8)]), twoPercentOff);
    expect([outline(result), kindsOfStay(result)]).toEqual([[], ['no-saving']]);
  });

  test('WhenUnderutilized takes any saving', () => {
    const disruption = { consolidation: 'WhenUnderutilized' };
    expect(outline(proposed([[L, web(8)]], twoPercentOff, { disruption }))).toEqual(['1 > off']);
  });

  test.each([
    [0.045, ['1 > M']],
    [0.046, []],
  ])('at %d for each eviction, 40 pods and $1.80 give %j', (evictionPrice, moves) => {
    expect(outline(proposed([[L, web(40, '100m')]], {}, { disruption: { evictionPrice } }))).toEqual(moves);
  });

  test('the strictest policy holds for a proposal with nodes of several policies', () => {
    const terms = termsOf(clusterWith(times(2, [M, web(4)])), { disruption: { consolidation: 'WhenUnderutilized' } });
    expect(outline(consolidate(terms))).toEqual(['2 > L']);
    terms.candidates[0].policy = policy();
    expect(outline(consolidate(terms))).toEqual([]);
  });

  test('a node that was bought at a higher price is not swapped for one of the same offering', () => {
    const terms = termsOf(clusterWith([[M, web(4)]]));
    terms.candidates[0].usage.priceMicros *= 2;
    expect(consolidate(terms).proposals).toEqual([]);
  });
});

describe('what must be kept', () => {
  test("a workload's evictions stay within what it has left", () => {
    const result = proposed(times(4, [L, web(2)]), {}, { evictionsLeft: new Map([['web', 3]]) });
    expect(outline(result)).toEqual(['1 > nothing']);
    expect(kindsOfStay(result)).toContain('eviction-cap');
  });

  test('a profile at its floor loses no node, and may still get a cheaper one', () => {
    const atFloor = { spareNodes: new Map([['default', 0]]) };
    expect(kindsOfStay(proposed(times(2, [S, web(1)]), {}, atFloor))).toEqual(['kept-on-purpose']);
    expect(outline(proposed([[L, web(1)]], {}, atFloor))).toEqual(['1 > S']);
  });

  test('headroom keeps its node, or is paid for out of the saving', () => {
    const kept = proposed(times(2, [S, web(1)]), {}, { headroom: pods(2, 'spare', { cpu: '1' }) });
    expect([outline(kept), kindsOfStay(kept)]).toEqual([[], ['kept-on-purpose']]);
    const { proposals } = proposed([[L, web(2)]], {}, { headroom: pods(2, 'spare', { cpu: '1' }) });
    expect(proposals).toMatchObject([{ savingMicros: toMicros(1.7), allowanceMicros: toMicros(3.7 - 0.74 - 1) }]);
  });

  test('headroom is paid for whatever the lowest priority that nodes are bought for', () => {
    const urgent = app(2, 'web', '1', { priority: 5 });
    const { proposals } = proposed([[L, urgent]], { minPriority: 1 }, { headroom: pods(2, 'spare', { cpu: '1' }) });
    expect(proposals).toMatchObject([{ savingMicros: toMicros(1.7) }]);
  });

  test('a replacement must fit under the limits beside the old node', () => {
    const { stays } = proposed([[L, web(1)]], { limits: { cluster: { nodes: 1 }, profiles: {} } });
    expect(stays.get(nth(1))).toMatchObject({ kind: 'no-room', detail: expect.stringContaining('limits.nodes (1)') });
  });

  test('a backed-off offering is no replacement', () => {
    const backoffs = [{ scope: { instanceType: 'S' }, cause: 'capacity', message: 'none left', untilMs: 1 }];
    expect(outline(proposed([[L, web(1)]], { backoffs }))).toEqual(['1 > M']);
  });

  test('pods do not leave a heavier profile for a cheaper one, not even while it is at its limit', () => {
    const profiles = { catalogs: [profileCatalog([L], { name: 'reserved', weight: 10 }), profileCatalog()] };
    const layouts: Layout[] = [[L, web(1), { profile: 'reserved' }]];
    expect(outline(proposed(layouts, profiles))).toEqual([]);
    const full = proposed(layouts, { ...profiles, limits: { cluster: {}, profiles: { reserved: { nodes: 1 } } } });
    expect(full.stays.get(nth(1)).detail).toContain('lower weight');
  });
});

describe('spreads', () => {
  const oneEach = (more) =>
    times(3, [S, app(1, 'web', '100m', spread('web', { topologyKey: LABEL.hostname, ...more }))]);

  test('a tainted node is still an empty hostname under nodeTaintsPolicy Ignore, so nothing moves', () => {
    expect(proposed(oneEach({})).proposals).toEqual([]);
  });

  test('under Honor the cluster shrinks, and stays so', () => {
    const cluster = clusterWith(oneEach({ nodeTaintsPolicy: 'Honor' }), { spread: { zones: false, nodes: false } });
    cluster.carryOut(consolidate(termsOf(cluster)).proposals);
    expect([cluster.types, cluster.pending, consolidate(termsOf(cluster)).proposals]).toEqual([['S'], [], []]);
  });

  test('each zone of a hard spread keeps a node', () => {
    const cluster = clusterWith(ZONES.map((zone) => [L, app(2, 'web', '1', spread('web')), { zone }]));
    cluster.carryOut(consolidate(termsOf(cluster)).proposals);
    expect(cluster.types).toEqual(['S', 'S', 'S']);
    expect(
      cluster
        .snapshot()
        .nodes.map(({ labels }) => labels[LABEL.zone])
        .sort(),
    ).toEqual(ZONES);
  });
});
