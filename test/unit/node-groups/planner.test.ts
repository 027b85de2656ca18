import { expect, test } from '@jest/globals';
import { instanceTypeOf } from '../../../model/clouds/node-groups/instance-type.ts';
import { configSchema } from '../../../model/config/config.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { plan } from '../../../planner/plan.ts';
import { planRound } from '../../../planner/round.ts';
import { groupRoomsOf, maximaOf } from '../../../planner/snapshot/group-room.ts';
import { pods, reasons, resources, snapshot, profileCatalog, typesBought } from '../planner/builders.ts';
import { chosen, HOUR, input, NOW, served } from '../planner/disruption/inputs.ts';

const { prices } = configSchema.parse({});
const typeOf = (id, cpu, zones = ['a']) =>
  instanceTypeOf(
    { id },
    { labels: {}, taints: [], capacity: resources({ cpu, memory: '8Gi' }), zones },
    undefined,
    prices,
  );
const [SMALL, TWIN, LARGE] = [typeOf('small', '2'), typeOf('twin', '2'), typeOf('large', '8')];

const room = (nodes, more = {}) => ({
  ...{ min: 0, max: 10, target: nodes.length, machines: nodes.length, coming: 0, nodes: new Set(nodes) },
  ...more,
});
const withGroups = (rooms) => {
  const groups = new Map(Object.entries(rooms));
  return { groups, quotaRoom: maximaOf(groups) };
};

/** All the nodes are of the group `small`, the only one. */
function inSmall(limits, nodes, settings = {}) {
  const given = input(
    settings,
    nodes.map((node) => ({ type: SMALL, ...node })),
  );
  const small = room(
    given.nodes.map(({ node }) => node.name),
    limits,
  );
  return { ...given, snapshot: { ...given.snapshot, catalogs: [profileCatalog([SMALL])], ...withGroups({ small }) } };
}
const detailsOf = ({ stays }) => [...stays.values()].flatMap(({ blockers }) => blockers.map(({ detail }) => detail));

test('each group is filled to its maximum and no further, and a pod that is left is told', () => {
  const rooms = withGroups({ small: room(['x'], { max: 2 }), twin: room([], { max: 3, coming: 1 }) });
  const made = plan(
    snapshot({ pending: pods(5, 'web', { cpu: '2' }), catalogs: [profileCatalog([SMALL, TWIN])], ...rooms }),
  );
  expect(typesBought(made).sort()).toEqual(['small', 'twin', 'twin']);
  expect(reasons(made)[0]).toMatch(/^limit: .* the maximum size \(\d\) of node group (small|twin), and no other group/);
});

test('nothing is bought from a busy group', () => {
  const rooms = withGroups({ small: room([], { busy: 'it is rolling out' }), large: room([]) });
  const made = plan(
    snapshot({ pending: pods(1, 'web', { cpu: '1' }), catalogs: [profileCatalog([SMALL, LARGE])], ...rooms }),
  );
  expect(typesBought(made)).toEqual(['large']);
});

test.each([
  ['a machine with no Node here', { id: 'm' }, undefined, 'large'],
  ['a machine with a Node', { id: 'here' }, undefined, 'small'],
  ['a machine that had a Node', { id: 'm', joined: true }, undefined, 'small'],
  ['a machine that a launch has', { id: 'm' }, { machineIds: ['m'], awaited: 0 }, 'small'],
  ['a machine that a launch awaits', { id: 'm' }, { machineIds: [], awaited: 1 }, 'small'],
])(
  'when the cheaper group has only %s, the choice shows whether it may be elsewhere',
  (_what, machine, launch, type) => {
    const pools = ['small', 'large'].map((name) => ({ name, target: 1, group: { min: 0, max: 9 } }));
    const machines = new Map([[machine.id, { ...machine, pool: 'small' }]]);
    const launches = launch ? [{ ...launch, reservation: { pool: 'small' } }] : [];
    const groups = groupRoomsOf(pools, { machines, launches, unclaimed: [] }, (id) => (id === 'here' ? id : undefined));
    const rooms = withGroups(Object.fromEntries(groups));
    const made = plan(
      snapshot({ pending: pods(1, 'web', { cpu: '1' }), catalogs: [profileCatalog([SMALL, LARGE])], ...rooms }),
    );
    expect(typesBought(made)).toEqual([type]);
  },
);

test('a group in no zone serves no pod that asks for a zone label', () => {
  const term = { matchExpressions: [{ key: 'topology.kubernetes.io/zone', operator: 'Exists' }] };
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } };
  const pending = [...pods(1, 'any', { cpu: '1' }), ...pods(1, 'zonal', { cpu: '1' }, { affinity })];
  const made = plan(snapshot({ pending, catalogs: [profileCatalog([typeOf('nowhere', '2', [])])] }));
  expect(made).toMatchObject({ nodes: [{ pods: ['default/any-0'] }], unschedulable: [{ pod: 'default/zonal-0' }] });
});

test('empty nodes go until the minimum is left, counting those that are leaving already', () => {
  const given = inSmall({ min: 2 }, [{}, {}, {}, {}]);
  const found = planDisruptions(given);
  expect(chosen(found)).toEqual(['empty n0,n1']);
  expect(detailsOf(found)).toEqual(Array(2).fill('node group small would fall below its minimum size of 2'));
  expect(chosen(planDisruptions({ ...given, leavingGroups: [['n3']] }))).toEqual(['empty n0']);
});

test.each([
  [0, 3],
  [3, 1],
  [4, 0],
])('with a minimum of %i, consolidation removes %i of four nodes', (min, removed) => {
  const nodes = [0, 1, 2, 3].map((n) => ({ pods: [served(`app${n}`, '100m')] }));
  const { disruptions } = planDisruptions(
    inSmall({ min }, nodes, { disruption: { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] } }),
  );
  expect(disruptions.flatMap(({ members }) => members)).toHaveLength(removed);
});

test('a dead node at the minimum is repaired with a successor in its group, and stays if the maximum allows none', () => {
  const dead = { node: { ready: false, conditions: [{ type: 'Ready', status: 'Unknown', sinceMs: NOW - HOUR }] } };
  const repaired = planDisruptions(inSmall({ min: 2 }, [dead, {}]));
  expect(repaired.disruptions).toMatchObject([{ reason: 'repair', buy: [{ instanceType: 'small' }] }]);

  const kept = planDisruptions(inSmall({ min: 2, max: 2 }, [dead, {}]));
  expect([chosen(kept), detailsOf(kept)[0]]).toEqual([[], expect.stringMatching(/minimum size, and the maximum size/)]);
});

test('a successor is bought once, and never for a group that is merely below its minimum', () => {
  const bought = (limits, leavingGroups) => planRound({ ...inSmall(limits, [{}]), leavingGroups }).round.groups.nodes;
  expect(bought({ min: 1 }, [['n0']])).toHaveLength(1);
  expect([bought({ min: 1, coming: 1 }, [['n0']]), bought({ min: 3 }, [])]).toEqual([[], []]);
});

test('no node of a busy group is removed', () => {
  const found = planDisruptions(inSmall({ busy: 'it is rolling out' }, [{}]));
  expect([chosen(found), detailsOf(found)]).toEqual([[], [expect.stringContaining('it is rolling out')]]);
});

test.each([
  ['before its target shows the launch', 1, 2],
  ['once its target shows the launch', 3, 2],
  ['when someone has raised it further', 4, 1],
])("a launch takes a group's room once, %s", (_when, target, left) => {
  const machines = new Map([
    ['m1', { id: 'm1', pool: 'small' }],
    ['m2', { id: 'm2', pool: 'small', terminating: true }],
  ]);
  const buying = { machines, launches: [{ reservation: { pool: 'small' }, awaited: 2 }], unclaimed: [] };
  const rooms = groupRoomsOf([{ name: 'small', target, group: { min: 0, max: 5 } }], buying, (id) => id);
  expect(maximaOf(rooms).left).toEqual([left]);
});
