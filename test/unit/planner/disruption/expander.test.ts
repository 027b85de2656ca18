import { expect, test } from '@jest/globals';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { plan } from '../../../../planner/plan.ts';
import { L, M, pods, S, snapshot, profileCatalog, typesBought } from '../builders.ts';
import { chosen, input, served } from './inputs.ts';

const GROUP_L = { ...L, labels: { 'neap.sh/pool': 'L' } };
const onL = (app, more = {}) => ({ type: GROUP_L, pods: [served(app, '1')], ...more });

function search(nodes, hasExpander) {
  const asked = input({}, nodes);
  const history = planDisruptions(asked).history;
  const nowMs = asked.nowMs + 3_600_000;
  return planDisruptions({ ...asked, history, nowMs, snapshot: { ...asked.snapshot, hasExpander } });
}

test("consolidation does not swap a node of the expander's group for a cheaper one", () => {
  expect(search([onL('web')], false).disruptions).toMatchObject([{ buy: [{ instanceType: 'S' }] }]);
  const kept = search([onL('web')], true);
  expect(chosen(kept)).toEqual([]);
  expect(kept.stays.get('n0').blockers[0].detail).toContain('with an expander no node is bought for a saving');
});

test('it still removes a node whose pods fit on the others', () => {
  expect(search([onL('web'), onL('db')], true).disruptions).toMatchObject([{ reason: 'consolidation', buy: [] }]);
});

test('a node that has to be replaced gets a successor from its own group', () => {
  const drifted = [onL('web', { drift: { kind: 'settings', target: 'new' } })];
  expect([false, true].map((has) => search(drifted, has).disruptions[0].buy[0].instanceType)).toEqual(['S', 'L']);
});

test('a preferred group outranks weights, and gives way to a limit', () => {
  const catalogs = [profileCatalog([S], { name: 'heavy', weight: 50 }), profileCatalog([M], { name: 'light' })];
  const asked = snapshot({ catalogs, pending: pods(4, 'web', { cpu: '2' }), preferredGroups: [['M']] });
  expect(typesBought(plan(asked))).toEqual(['M', 'M']);
  const limits = { cluster: {}, profiles: { light: { nodes: 1 } } };
  expect(typesBought(plan({ ...asked, limits }))).toEqual(['M', 'S', 'S']);
});

test('replicas keep their second zone, although the preferred group is in one', () => {
  const inZone = (zone) => ({ ...S, name: zone, offerings: S.offerings.filter((each) => each.zone === zone) });
  const pending = input({}, [{ pods: [served('web', '1'), served('web', '1')] }]).snapshot.bound;
  const asked = snapshot({ catalogs: [profileCatalog(['a', 'b', 'c'].map(inZone))], preferredGroups: [['c']] });
  expect(typesBought(plan({ ...asked, pending: pending.map((pod) => ({ ...pod, nodeName: undefined })) }))).toEqual([
    'a',
    'c',
  ]);
});
