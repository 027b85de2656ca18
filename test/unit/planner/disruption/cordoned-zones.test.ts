import { expect, test } from '@jest/globals';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { plan } from '../../../../planner/plan.ts';
import { planAll } from '../../../../planner/round.ts';
import { withZonesCordoned } from '../../../../planner/snapshot/build-snapshot.ts';
import { L, node, pod, reasons, S, snapshot, profileCatalog } from '../builders.ts';
import { chosen, HOUR, input, kinds, NOW, served } from './inputs.ts';

const CORDON = { zone: 'a', by: 'operator', reason: 'power work', untilMs: NOW + HOUR };
const cordoned = (given) => withZonesCordoned(given, [CORDON]);
const search = (given) => planDisruptions({ ...given, snapshot: cordoned(given.snapshot) });
const zones = (nodes) => nodes.map(({ zone }) => zone);

test('a pending pod gets neither the free room of a cordoned zone nor a new node there', () => {
  const given = snapshot({ pending: [pod('web', { cpu: '1' })], nodes: [node('roomy', L)] });
  expect(plan(given).placements).toHaveLength(1);
  const made = plan(cordoned(given));
  expect([made.placements, zones(made.nodes)]).toEqual([[], ['b']]);
});

test('a pod that can run only there is told who cordoned the zone, why, and until when', () => {
  const pending = [pod('db', { cpu: '1' }, { nodeSelector: { [LABEL.zone]: 'a' } })];
  expect(reasons(plan(cordoned(snapshot({ pending })))).join()).toContain(
    'zone a is cordoned by an operator until 2026-03-04T13:00:00Z (power work)',
  );
});

test('a minimum number of nodes is bought in the other zones', () => {
  const given = cordoned(snapshot({ catalogs: [profileCatalog([S], { minNodes: 4 })] }));
  expect(zones(planAll(given, NOW).nodes).sort()).toEqual(['b', 'b', 'c', 'c']);
});

test('a drifted node is replaced outside the zone, although it has room for the pods', () => {
  const drifted = { zone: 'b', drift: { kind: 'settings', target: 'x' }, pods: [served('web', '1')] };
  const given = input({ disruption: { consolidation: 'WhenEmpty' } }, [
    drifted,
    { type: L, pods: [served('db', '1')] },
  ]);
  expect(planDisruptions(given).disruptions[0].buy).toEqual([]);
  expect(zones(search(given).disruptions[0].buy)).toEqual(['b']);
});

test('consolidation moves nothing into the zone', () => {
  const kept = { type: L, node: { protectedBy: 'x' }, pods: [served('db', '1')] };
  const given = input({ disruption: { consolidateAfter: 0 } }, [{ zone: 'b', pods: [served('web', '100m')] }, kept]);
  expect([chosen(planDisruptions(given)), chosen(search(given))]).toEqual([['consolidation n0'], []]);
});

test("the brake keeps a failed zone's machines, and no longer holds up a repair elsewhere", () => {
  const conditions = [{ type: 'Ready', status: 'Unknown', sinceMs: NOW - HOUR / 2 }];
  const hung = (zone) => ({ zone, node: { ready: false, conditions } });
  const healthy = Array.from({ length: 5 }, (_, n) => ({ zone: 'b', pods: [served(`app${n}`, '1500m')] }));
  const given = input({ disruption: { budgets: [] } }, [hung('a'), hung('a'), hung('a'), hung('b'), ...healthy]);
  expect(chosen(planDisruptions(given))).toEqual([]);
  expect([chosen(search(given)), kinds(search(given), 'n0')]).toEqual([['repair n3'], ['brake']]);
});
