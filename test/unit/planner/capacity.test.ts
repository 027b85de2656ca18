import { expect, test } from '@jest/globals';
import { parseConfig } from '../../../model/config/document.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { planAll, planRound } from '../../../planner/round.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { daemonSet, M, pods } from './builders.ts';
import { chosen, input, kinds, NOW, served } from './disruption/inputs.ts';

const withProfile = (profile, nodes = [], settings = {}) =>
  input({ profiles: [{ name: 'default', ...profile }], disruption: { budgets: [] }, ...settings }, nodes);
const round = (given, more = {}) => planRound({ ...given, snapshot: { ...given.snapshot, ...more } }).round;
const bought = ({ nodes }) => nodes.map(({ instanceType, zone }) => instanceType + zone).sort();

test('replicas fills the emptiest zones with the cheapest type that holds the DaemonSets', () => {
  const given = withProfile({ replicas: 4 }, [{ zone: 'a' }, { zone: 'a' }]);
  expect(bought(round(given).replicas)).toEqual(['Sb', 'Sc']);
  expect(bought(round(given, { daemonSets: [daemonSet('agent', { cpu: '2' })] }).replicas)).toEqual(['Mb', 'Mc']);
});

test('replicas passes over a zone that is backed off, and names a limit that stops it', () => {
  const backoffs = [{ scope: { zone: 'a' }, cause: 'capacity', message: 'none left', untilMs: NOW + 1 }];
  const { replicas } = round(withProfile({ replicas: 3 }, [], { limits: { nodes: 2 } }), { backoffs });
  expect([bought(replicas), replicas.short.get('default')]).toEqual([
    ['Sb', 'Sc'],
    'limits.nodes (2) of the cluster is reached',
  ]);
});

test('pods use the nodes of a fixed profile, and get no more', () => {
  const { pending } = round(withProfile({ replicas: 1 }), { pending: pods(2, 'web', { cpu: '1500m' }) });
  expect([pending.nodes, pending.placements.length, pending.unschedulable.length]).toEqual([[], 1, 1]);
});

test('surplus nodes go from the fullest zone, the emptiest first', () => {
  const nodes = [{ zone: 'b' }, { zone: 'a', pods: [served('web', '1')] }, { zone: 'a' }];
  expect(chosen(planDisruptions(withProfile({ replicas: 2 }, nodes)))).toEqual(['surplus n2']);
});

test('no working node is given up as surplus while dead ones make up the number', () => {
  const dead = { node: { ready: false, conditions: [{ type: 'Ready', status: 'Unknown', sinceMs: NOW }] } };
  expect(chosen(planDisruptions(withProfile({ replicas: 3 }, [{}, {}, {}, dead, dead])))).toEqual([]);
});

test('a fixed node is replaced in its own zone, and a missing one where pods wait', () => {
  const inZone = { nodeSelector: { 'topology.kubernetes.io/zone': 'c' } };
  const nodes = [
    { zone: 'a', bornMs: NOW },
    { zone: 'c', pods: [served('db', '1', { spec: inZone })] },
  ];
  const { disruptions: moves } = planDisruptions(
    withProfile({ replicas: 2, disruption: { expireAfter: '1h' } }, nodes),
  );
  expect(bought({ nodes: moves[0].buy })).toEqual(['Sc']);
  const pending = pods(1, 'db', { cpu: '1' }, inZone);
  expect(bought(round(withProfile({ replicas: 2 }, [{ zone: 'a' }]), { pending }).replicas)).toEqual(['Sc']);
});

test('one plan holds the nodes that profiles keep, with the pods that they take', () => {
  const { snapshot } = withProfile({ replicas: 2 });
  const made = planAll({ ...snapshot, pending: pods(1, 'web', { cpu: '1' }) }, NOW);
  expect([made.nodes.map((node) => node.pods), made.placements]).toEqual([[['default/web-0'], []], []]);
});

test('one plan loses no pod where a node group at its minimum has a Node of no profile', () => {
  const { snapshot } = withProfile({ minNodes: 1 }, [{ pods: [served('db', '2')] }]);
  const nodes = snapshot.nodes.map((node) => ({
    ...node,
    labels: { ...node.labels, [LABEL.pool]: 'S' },
    profile: undefined,
  }));
  const groups = new Map([['S', { min: 1, max: 9, target: 1, machines: 1, coming: 0, nodes: new Set(['n0']) }]]);
  const made = planAll({ ...snapshot, nodes, groups, pending: pods(1, 'web', { cpu: '1' }) }, NOW);
  expect(made.nodes.map((node) => node.pods)).toEqual([['default/web-0']]);
});

test('nodes bought for pods count towards minNodes, and the cheapest empty ones are kept for it', () => {
  const { pending, minNodes } = round(withProfile({ minNodes: 2 }), { pending: pods(1, 'web', { cpu: '3' }) });
  expect([pending.nodes.length, minNodes.nodes.length]).toEqual([1, 1]);
  const found = planDisruptions(withProfile({ minNodes: 1 }, [{}, { type: M }]));
  expect([chosen(found), kinds(found, 'n0')]).toEqual([['empty n1'], ['kept-on-purpose']]);
});

test('headroom as a percentage follows what the pods request', () => {
  const full = { pods: [served('web', '1'), served('web', '1')] };
  const spare = (nodes) =>
    round(withProfile({ headroom: [{ percent: 50 }] }, nodes)).headroom.nodes.flatMap((node) => node.pods).length;
  expect([spare([]), spare([full]), spare([full, full, full])]).toEqual([0, 1, 3]);
});

test('headroom is kept where its nodeSelector says, though there is free capacity elsewhere', () => {
  const spare = (nodeSelector) =>
    bought(
      round(withProfile({ headroom: [{ pods: 1, requests: { cpu: 2 }, nodeSelector }] }, [{ zone: 'a' }])).headroom,
    );
  expect([spare({}), spare({ 'topology.kubernetes.io/zone': 'c' })]).toEqual([[], ['Sc']]);
});

test('headroom does not buy a type again that an empty node has shown to be too small', () => {
  const profile = {
    headroom: [{ pods: 1, requests: { cpu: 2 } }],
    requirements: [{ key: 'topology.kubernetes.io/zone', values: ['a'] }],
  };
  const given = withProfile(profile, [{ node: { allocatable: { cpu: 1900, pods: 10 } } }]);
  const { headroom } = round(given);
  expect(kinds(planDisruptions(given), 'n0')).toEqual(['kept-on-purpose']);
  expect([headroom.nodes, headroom.unschedulable[0].reason]).toEqual([[], 'an empty S turned out not to hold it']);
});

test.each([
  ['profiles: [{name: a, replicas: 1, minNodes: 1}]', /profiles\[0\]\.replicas.*left out beside minNodes/],
  ['profiles: [{name: a, headroom: [{pods: 1}]}]', /headroom\[0\].*either pods and requests, or percent/],
  ['disruption: {budgets: [{nodes: lots}]}', /budgets\[0\]\.nodes.*such as 3 or 10%/],
  ['disruption: {windows: [{kind: allow, schedule: "0 25 * * *", duration: 1h}]}', /schedule.*cron schedule/],
  ['disruption: {windows: [{kind: allow, schedule: "0 0 31 2 *", duration: 1h}]}', /schedule.*matches a future time/],
  [
    'disruption: {windows: [{kind: allow, schedule: "0 2 * * *", duration: 1h, timeZone: Mars}]}',
    /timeZone.*Europe\/Berlin/,
  ],
])('refuses %s', (text, message) => expect(() => parseConfig(text, 'neap.yaml')).toThrow(message));
