/** One pod with thousands of conditions. Work is counted as the number of times that the planner reads a part of its shape. */
import { expect, test } from '@jest/globals';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { LONGEST_REASON } from '../../../model/text/message-length.ts';
import { demandOf } from '../../../planner/scheduling/pod-classes.ts';
import { plan } from '../../../planner/plan.ts';
import { refusalLines } from '../../../workers/dispatcher/reporting/pod-events.ts';
import {
  affinity,
  instanceType,
  node,
  pod,
  podTerm,
  reasons,
  relations,
  S,
  snapshot,
  profileCatalog,
  typesBought,
  when,
} from './builders.ts';

const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const TYPES = many(60, (n) => instanceType(`type-${n}`, 1 + n, { cpu: '2', memory: '4Gi' }));
const NODES = many(60, (n) => node(`node-${n}`, S));
const ofType = (...names) => when(LABEL.instanceType, 'In', ...names);
const labelled = (n) => when(`example.com/label-${n}`, 'In', 'yes');
const spreadOver = (topologyKey) => ({ maxSkew: 1, topologyKey, whenUnsatisfiable: 'DoNotSchedule' });

/** Specs that no node suits, by the number of their conditions. */
const UNMET = {
  'node affinity terms': (count) => affinity(...many(count, (n) => [ofType(`other-${n}`)])),
  'values in one term': (count) => affinity([ofType(...many(count, (n) => `other-${n}`))]),
  'pod affinity terms': (count) => relations({ near: many(count, (n) => podTerm(`app-${n}`, LABEL.zone)) }),
  'pod affinity keys': (count) => relations({ near: many(count, (n) => podTerm('app', `key-${n}`)) }),
  'selector labels': (count) => ({ nodeSelector: Object.fromEntries(many(count, (n) => [`label-${n}`, 'yes'])) }),
  'conditions in one term': (count) => affinity(many(count, labelled)),
  spreads: (count) => ({
    ...affinity(many(count, labelled)),
    topologySpreadConstraints: many(count, (n) => spreadOver(`key-${n}`)),
  }),
};

function planCounting(spec) {
  let reads = 0;
  const proxies = new WeakMap();
  const counting = (value) => {
    if (typeof value !== 'object' || value === null) return value;
    const get = (target, key) => (reads++, counting(target[key]));
    if (!proxies.has(value)) proxies.set(value, new Proxy(value, { get }));
    return proxies.get(value);
  };
  const large = pod('large', { cpu: '1' }, spec);
  const pending = [{ ...large, shape: counting(large.shape) }];
  return { made: plan(snapshot({ pending, nodes: NODES, catalogs: [profileCatalog(TYPES)] })), reads };
}

test.each(Object.entries(UNMET))(
  'a pod with many %s has each read only a few times, and gets a short reason',
  (_, specOf) => {
    const { made, reads } = planCounting(specOf(600));
    // There are 120 nodes and types to try, and a condition has about ten parts.
    expect(reads / 600).toBeLessThan(120);
    expect(made.unschedulable).toHaveLength(1);
    expect(made.unschedulable[0].reason.length).toBeLessThan(400);
  },
);

test('a reason names the first few terms and values, and counts the others', () => {
  const zones = many(7, (n) => `z${n}`);
  const spec = affinity([when('zone', 'In', ...zones)], ...many(1999, (n) => [when(`k${n}`, 'Exists')]));
  expect(reasons(plan(snapshot({ pending: [pod('large', {}, spec)] })))).toEqual([
    'no-fit: its node affinity is not met: zone In [z0, z1, z2, z3, z4, 2 more], or k0 Exists, or k1 Exists, or k2 Exists, or k3 Exists, or 1995 more',
  ]);
});

test.each([
  ['a value', ofType('type-7')],
  ['one of many values', ofType(...many(100, (n) => `other-${n}`), 'type-7')],
  [
    'all other values being ruled out',
    when(LABEL.instanceType, 'NotIn', ...TYPES.toSpliced(7, 1).map(({ name }) => name)),
  ],
])('the one term of 2,000 that is met, by %s, is found', (_, met) => {
  const spec = affinity(...many(1999, (n) => [labelled(n), ofType('type-0')]), [met]);
  expect(typesBought(plan(snapshot({ pending: [pod('large', {}, spec)], catalogs: [profileCatalog(TYPES)] })))).toEqual(
    ['type-7'],
  );
});

test('a reason is cut short when even a few conditions are too long, or there are many profiles', () => {
  const long = (n) => when(`example.com/label-${n}`, 'In', ...many(5, (v) => `${v}`.repeat(63)));
  const profiles = many(80, (n) =>
    profileCatalog([S], { name: `p${n}`, taints: [{ key: `team-${n}`, effect: 'NoSchedule' }] }),
  );
  const pending = [pod('wordy', {}, affinity(many(5, long))), pod('plain', {})];
  const { unschedulable } = plan(snapshot({ pending, catalogs: profiles }));
  expect(unschedulable.map(({ reason }) => [reason.length, reason.at(-1)])).toEqual(
    many(2, () => [LONGEST_REASON, '…']),
  );
});

test('resources that nothing offers add one dimension to the plan, however many a pod asks for', () => {
  const special = instanceType('special', 9, { cpu: '2', 'example.com/offered': '1' });
  const pending = [
    pod('greedy', Object.fromEntries(many(2000, (n) => [`example.com/r${n}`, '1']))),
    pod('modest', { cpu: '1', 'example.com/offered': '1' }),
  ];
  const given = snapshot({ pending, catalogs: [profileCatalog([S, special])] });
  expect(demandOf(given).resources).toEqual(['cpu', 'example.com/offered', 'example.com/r0', 'pods']);
  const made = plan(given);
  expect(typesBought(made)).toEqual(['special']);
  expect(reasons(made)).toEqual(['no-fit: needs 1 of example.com/r0; no allowed type has any']);
});

test('the log gets a few short lines, however many and long the reasons are', () => {
  const refused = many(3000, (n) => ({ pod: `default/p${n}`, cause: 'scheduler', reason: `${n}`.padEnd(5000, '.') }));
  const lines = refusalLines([...refused, refused[70]]);
  expect(lines).toHaveLength(21);
  expect(lines[0]).toMatch(/^No node for 2 pods such as default\/p70: 70\.+…$/);
  expect(lines.at(-1)).toBe('No node for 2980 other pods either; each has an Event that says why');
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThan(1024);
});
