import { describe, expect, test } from '@jest/globals';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { L } from '../builders.ts';
import { HOUR, input, NOW, served } from './inputs.ts';

const UNSPREAD = { spread: { zones: false, nodes: false } };
const TAINT = { key: 'neap.sh/deletion-candidate', effect: 'PreferNoSchedule' };

/** A node of 8 CPUs with this many pods of one CPU. */
const holding = (count, more = {}, app = 'web') => ({
  type: L,
  pods: Array.from({ length: count }, () => served(app, '1')),
  ...more,
});
function scaleInOf(settings, nodes) {
  const given = input(settings, nodes);
  return planDisruptions({ ...given, snapshot: { ...given.snapshot, spread: given.config.spread } }).scaleIn;
}
const candidates = (...given) => [...scaleInOf(...given).deletionCandidates.keys()];
/** The nodes of the pods that have a cost, in the order in which a scale-in takes them. */
const order = ({ deletionCosts }) => [...deletionCosts].sort(([, a], [, b]) => a - b).map(([uid]) => uid.split('-')[0]);
const job = (ageMs) =>
  served('batch', '1', { metadata: { creationTimestamp: new Date(NOW - ageMs) }, spec: { restartPolicy: 'Never' } });

describe('deletion candidates', () => {
  test('are the most wasteful nodes, and a full cluster has none', () => {
    expect(candidates(UNSPREAD, [holding(8), holding(2), holding(7)])).toEqual(['n1']);
    expect(candidates(UNSPREAD, [holding(8), holding(8), holding(7)])).toEqual([]);
  });

  test('leave a node for new pods', () => {
    expect(candidates(UNSPREAD, [holding(1), holding(2), holding(3)])).toEqual(['n0', 'n1']);
  });

  test('do not take turns with a node that is nearly as wasteful', () => {
    const nearlyAsEmpty = { type: L, pods: [served('web', '3'), served('web', '1200m')], node: { taints: [TAINT] } };
    expect(candidates(UNSPREAD, [holding(4), nearlyAsEmpty])).toEqual(['n1']);
  });

  test('leave replicas an untainted node in every zone', () => {
    const nodes = [holding(1, { zone: 'a' }), holding(2, { zone: 'b' }), holding(8, { zone: 'b' })];
    expect(candidates({}, [...nodes, holding(8, { zone: 'c' })])).toEqual(['n1']);
  });

  test.each([
    ['is protected', {}, holding(2, { node: { protectedBy: 'neap.sh/do-not-remove' } })],
    ['has a Job that has run for hours', {}, { type: L, pods: [job(2 * HOUR)] }],
    ['is needed for minNodes', { profiles: [{ name: 'default', minNodes: 2 }] }, holding(2)],
    ['has the steering turned off', { disruption: { steerScaleIn: false } }, holding(2)],
  ])('are not a node that %s', (_what, settings, node) => {
    const found = scaleInOf({ ...UNSPREAD, ...settings }, [holding(8), node]);
    expect([found.deletionCandidates.size, found.deletionCosts.size]).toEqual([0, 0]);
  });

  test('stay as they are for ten minutes while pods are being moved, also under a new leader', () => {
    const disruptions = [{ reason: 'consolidation', why: '', members: [], atOnce: 1 }];
    const given = input({ disruption: { consolidation: 'WhenEmpty' } }, [holding(8), holding(2, {}, 'api')], {
      disruptions,
    });
    const search = (more) => planDisruptions({ ...given, snapshot: { ...given.snapshot, ...UNSPREAD }, ...more });
    const { history } = search();
    const after = (minutes) => [
      ...search({ history, nowMs: NOW + minutes * 60_000 }).scaleIn.deletionCandidates.keys(),
    ];
    expect([after(9), after(10)]).toEqual([[], ['n1']]);
  });

  test('may have a Job that has just begun', () => {
    expect(candidates(UNSPREAD, [holding(8), { type: L, pods: [job(60_000)] }])).toEqual(['n1']);
  });
});

describe('deletion costs', () => {
  test('send a scale-in to the most wasteful node first, and leave the pods of full nodes alone', () => {
    const found = scaleInOf(UNSPREAD, [holding(8), holding(3), holding(2)]);
    expect(order(found)).toEqual(['n2', 'n2', 'n1', 'n1', 'n1']);
    expect(Math.max(...found.deletionCosts.values())).toBeLessThan(0);
  });

  test('never leave more than half of a workload in one zone', () => {
    const full = (count, zone) => ({ type: L, zone, pods: [...holding(count).pods, served(zone, `${8 - count}`)] });
    const found = order(scaleInOf({}, [holding(3, { zone: 'a' }), full(3, 'b')]));
    const left = { n0: 3, n1: 3 };
    for (const node of found.slice(0, 4)) {
      left[node]--;
      expect(Math.abs(left.n0 - left.n1)).toBeLessThanOrEqual(1);
    }
    expect([found[0], found.length >= 4]).toEqual(['n0', true]);
  });

  test('do not leave a workload on one node whose pods can have no cost', () => {
    const given = input({ spread: { zones: false } }, [holding(3), holding(1), holding(2)]);
    const snapshot = { ...given.snapshot, spread: given.config.spread };
    const found = order(planDisruptions({ ...given, snapshot, nodes: given.nodes.slice(1) }).scaleIn);
    expect(found).toEqual(['n1']);
  });

  test("stay off a workload that has a cost of the user's own", () => {
    const own = served('web', '1', {
      metadata: { annotations: { 'controller.kubernetes.io/pod-deletion-cost': '5' } },
    });
    const nodes = [{ type: L, pods: [own, ...holding(7).pods] }, holding(2), holding(2, {}, 'api')];
    expect(new Set(order(scaleInOf(UNSPREAD, nodes)))).toEqual(new Set(['n2']));
  });
});
