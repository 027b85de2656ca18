import { describe, expect, test } from '@jest/globals';
import { configSchema } from '../../../model/config/config.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { conditionsAfter, requestRecord, stageOf } from '../../../model/kubernetes/provisioning-request.ts';
import { gangReadinessOf } from '../../../planner/gangs/readiness.ts';
import { reviewRequest } from '../../../planner/gangs/requests.ts';
import { planRound } from '../../../planner/round.ts';
import { LostNodes } from '../../../workers/dispatcher/gangs/lost-nodes.ts';
import { podTemplate, request, topology } from '../../support/gangs.ts';
import { L, node, pod, reasons, S, snapshot, profileCatalog, typesBought } from './builders.ts';
import { nodeIn } from './default-spread/rig.ts';

const { gangs: settings } = configSchema.parse({});
const IN_ZONE = topology('required', LABEL.zone);
const STAMP = { lastTransitionTime: new Date(0).toISOString() };
const said = (before, stage) => conditionsAfter(before, { stage, reason: 'R', message: stage }, STAMP);

/** Each set is `[count, annotations]`, of pods that fill an S. */
function claimOf(sets, status?) {
  const templates = sets.map(([, annotations], n) => [
    `default/t${n}`,
    podTemplate(`t${n}`, { cpu: '2', annotations }).template,
  ]);
  const made = request('train', 1);
  made.spec.podSets = sets.map(([count], n) => ({ podTemplateRef: { name: `t${n}` }, count }));
  const context = { settings, templates: new Map(templates), objects: {}, nowMs: 0 };
  return reviewRequest(requestRecord({ ...made, status }), { bound: [], pending: [], former: [] }, context).claim;
}

function planOf(claim, given = {}, held?) {
  const input = snapshot({ catalogs: [profileCatalog([S])], ...given });
  const gangs = [{ ...claim, key: 'g', name: 'g', held }];
  return planRound({ snapshot: input, leavingGroups: [], gangs, nowMs: 0 }).round.gangs.get('g');
}

const zones = ({ nodes }) =>
  nodes
    .map(({ zone }) => zone)
    .sort()
    .join('');
const placedOn = ({ placements }) => placements.map(({ node }) => node).sort();
const nodesIn = (...names) => names.map((name) => nodeIn(name[0], name, {}, S));
const soldOut = (...all) =>
  all.map((zone) => ({ scope: { zone }, cause: 'capacity', message: 'sold out', untilMs: 1 }));

describe('a required topology', () => {
  test('puts a gang into one zone, which would otherwise be bought across all', () => {
    expect(zones(planOf(claimOf([[3]])))).toBe('abc');
    expect(zones(planOf(claimOf([[3, IN_ZONE]])))).toBe('aaa');
  });

  test('takes the zone in which the least has to be bought, and counts on no node elsewhere', () => {
    const made = planOf(claimOf([[3, IN_ZONE]]), { nodes: nodesIn('a1', 'c1', 'c2') });
    expect([zones(made), placedOn(made)]).toEqual(['c', ['c1', 'c2']]);
  });

  test("stays with the gang's own nodes, and leaves them only when their zone has nothing more", () => {
    const [claim, nodes] = [claimOf([[3, IN_ZONE]]), nodesIn('b1', 'c1', 'c2')];
    expect(zones(planOf(claim, { nodes }, ['b1']))).toBe('bb');
    expect(zones(planOf(claim, { nodes, backoffs: soldOut('b') }, ['b1']))).toBe('c');
  });

  test('buys nothing if no one zone can hold the gang', () => {
    const made = planOf(claimOf([[3, IN_ZONE]]), {
      nodes: nodesIn('a1', 'b1', 'b2'),
      backoffs: soldOut('a', 'b', 'c'),
    });
    expect(made.nodes).toEqual([]);
    expect(reasons(made).join()).toContain(
      `they must share a value of ${LABEL.zone}, and in the best one, b: every offering`,
    );
  });

  test('is checked too', () => {
    const checked = (...names) => planOf({ ...claimOf([[2, IN_ZONE]]), kind: 'check' }, { nodes: nodesIn(...names) });
    expect([checked('a1', 'b1'), checked('a1', 'b1', 'b2')].map(placedOn)).toEqual([[], ['b1', 'b2']]);
  });

  test('holds for each pod set apart, unless they have one group name', () => {
    const nodes = nodesIn('a1', 'a2', 'b1', 'b2');
    const named = { ...IN_ZONE, 'kueue.x-k8s.io/podset-group-name': 'replica' };
    expect(
      zones(
        planOf(
          claimOf([
            [2, IN_ZONE],
            [2, IN_ZONE],
          ]),
          { nodes },
        ),
      ),
    ).toBe('');
    expect(
      zones(
        planOf(
          claimOf([
            [2, named],
            [2, named],
          ]),
          { nodes },
        ),
      ),
    ).toBe('aa');
  });

  test("may name a profile's label, and buys no two nodes for a label that it cannot predict", () => {
    const claim = claimOf([[2, topology('required', 'rack')]]);
    const racks = ['r1', 'r2'].map((rack) => profileCatalog([S], { name: rack, labels: { rack } }));
    const limits = { cluster: {}, profiles: { r1: { nodes: 1 } } };
    expect(planOf(claim, { catalogs: racks, limits }).nodes.map(({ profile }) => profile)).toEqual(['r2', 'r2']);
    expect(reasons(planOf(claim))).toEqual([
      'no-fit: they must share a value of the label rack, which neither the nodes nor the profiles have',
    ]);
  });

  test('on a label that the cloud gives is met by one node that holds the whole set', () => {
    const racked = (name, rack, more = {}) => {
      const bare = node(name, L, more);
      return { ...bare, labels: { ...bare.labels, ...(rack && { rack }) } };
    };
    const planned = (count, nodes, held?) => {
      const made = planOf(
        claimOf([[count, topology('required', 'rack')]]),
        { catalogs: [profileCatalog([S, L])], nodes },
        held,
      );
      return [...typesBought(made), ...placedOn(made)].join();
    };
    expect([planned(1, []), planned(4, []), planned(5, [])]).toEqual(['S', 'L', '']);
    expect(planned(4, [racked('other', 'r1')])).toBe('other');
    expect(planned(4, [racked('own', undefined, { state: 'upcoming' })], ['own'])).toBe('own');
    expect(planned(4, [racked('own', 'r1')], ['own'])).toBe('own');
    expect(planned(4, [racked('own')], ['own'])).toBe('');
  });

  test('of one node, or of one node for each slice, buys nodes that are large enough', () => {
    const dear = { ...L, offerings: L.offerings.map((each) => ({ ...each, priceMicros: 9e6 })) };
    const bought = (set) => typesBought(planOf(claimOf([set]), { catalogs: [profileCatalog([S, dear])] })).join('');
    const slices = { ...topology('slice-required', LABEL.hostname), 'kueue.x-k8s.io/podset-slice-size': '4' };
    expect([[3], [3, topology('required', LABEL.hostname)], [8, slices]].map(bought)).toEqual(['SSS', 'L', 'LL']);
  });
});

test('a preferred topology is met where it can be, in a zone if its own label is unknown, and never at the cost of the gang', () => {
  const preferring = (key) => claimOf([[3, topology('preferred', key)]]);
  expect([LABEL.zone, 'rack'].map((key) => zones(planOf(preferring(key))))).toEqual(['aaa', 'aaa']);
  const scattered = { nodes: nodesIn('a1', 'b1', 'c1'), backoffs: soldOut('a', 'b', 'c') };
  expect(placedOn(planOf(preferring(LABEL.zone), scattered))).toEqual(['a1', 'b1', 'c1']);
  const begun = planOf(preferring(LABEL.zone), { nodes: nodesIn('a1', 'a2'), backoffs: soldOut('a') }, ['a1', 'a2']);
  expect(begun.nodes).toHaveLength(1);
});

test("the details name what the gang's nodes share, and the booking stays in that zone", () => {
  const [claim, nodes] = [claimOf([[2, IN_ZONE]]), nodesIn('b1', 'b2')];
  const { details } = gangReadinessOf(claim, planOf(claim, { nodes }), nodes);
  expect(details).toEqual({
    [LABEL.zone]: 'b',
    [LABEL.instanceType]: 'S',
    [LABEL.capacityType]: 'on-demand',
    [LABEL.profile]: 'default',
  });
  const apart = nodesIn('a1', 'b1');
  expect(gangReadinessOf(claim, planOf(claimOf([[2]]), { nodes: apart }), apart).details).not.toHaveProperty([
    LABEL.zone,
  ]);

  const booked = claimOf([[2, IN_ZONE]], { conditions: said([], 'provisioned'), provisioningClassDetails: details });
  expect(placedOn(planOf(booked, { nodes: nodesIn('a1', 'a2', 'b1') }))).toEqual(['b1']);
});

describe('CapacityRevoked', () => {
  test('follows only Provisioned or BookingExpired, and is final', () => {
    const provisioned = said([], 'provisioned');
    expect(said([], 'revoked')).toBeUndefined();
    expect([provisioned, said(provisioned, 'expired')].map((before) => stageOf(said(before, 'revoked')))).toEqual([
      'revoked',
      'revoked',
    ]);
    expect(said(said(provisioned, 'revoked'), 'expired')).toBeUndefined();
  });

  test('is due once a pod has waited without a break for a hostname that no node has', () => {
    const waiting = (nodeSelector) => [{ ...pod('w', { cpu: '1' }, { nodeSelector }), uid: 'w', unschedulable: '' }];
    const after = (pods, ...steps) => {
      const lost = new LostNodes();
      steps.forEach((nodes, n) => lost.observe(pods, nodes, n * 1000));
      return lost.revocation(pods, 2000, (steps.length - 1) * 1000)?.lostHostname;
    };
    const tied = waiting({ [LABEL.hostname]: 'a1' });
    expect(after(tied, [], [], [])).toBe('a1');
    expect(after(tied, [], [])).toBeUndefined();
    expect(after(tied, [], nodesIn('a1'), [], [])).toBeUndefined();
    expect(after(waiting({ [LABEL.zone]: 'a' }), [], [], [])).toBeUndefined();
  });
});
