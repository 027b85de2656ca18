import { expect, test } from '@jest/globals';
import { planRound } from '../../../planner/round.ts';
import { RoundCache } from '../../../workers/dispatcher/provisioning/round-cache.ts';
import { daemonSet, instanceType, node, pod, pods, S, snapshot, profileCatalog } from '../planner/builders.ts';

const MORNING_MS = Date.parse('2030-01-07T08:00:00Z');
const HOUR_MS = 3_600_000;
const BACKOFF = { scope: { zone: 'a' }, cause: 'capacity', message: 'sold out', untilMs: MORNING_MS + 1000 };
const headroom = [
  { pods: 1, requests: { cpu: '1' }, during: { schedule: '0 12 * * *', duration: '1h', timeZone: 'UTC' } },
];
const HELD = snapshot({
  pending: pods(3, 'web', { cpu: '2' }),
  nodes: [node('one', S)],
  catalogs: [profileCatalog([S], { headroom })],
  backoffs: [BACKOFF],
  limits: { cluster: { nodes: 0 }, profiles: {} },
});

/** Asks for the round of `HELD`, and then for one with these changes. Each input is a copy, as a thread gets it. */
function plansMade({ mirrorVersion = 1, input = {}, ...changes }) {
  let plans = 0;
  const cache = new RoundCache((input) => (plans++, planRound(input)));
  const first = { snapshot: HELD, leavingGroups: [], gangs: [], nowMs: MORNING_MS };
  const second = { ...first, snapshot: { ...HELD, ...changes }, ...input };
  cache.get(structuredClone(first), 1);
  const { planned, reused } = cache.get(structuredClone(second), mirrorVersion);
  expect(reused).toBe(plans === 1);
  return { plans, round: planned.round, fresh: planRound(second).round };
}

test.each([
  ['nothing has changed', {}],
  ['time has passed', { input: { nowMs: MORNING_MS + HOUR_MS } }],
  ['the scheduler has new words', { pending: HELD.pending.map((each) => ({ ...each, unschedulable: '0/9 nodes' })) }],
  ['the pods come in another order', { pending: HELD.pending.toReversed() }],
  ['a back-off has been extended', { backoffs: [{ ...BACKOFF, untilMs: MORNING_MS + HOUR_MS }] }],
])('a round is not planned again when %s', (_, changes) => {
  const { plans, round } = plansMade(changes);
  expect(plans).toBe(1);
  expect(round.pending.unschedulable).toHaveLength(2);
});

test.each([
  ['a pod has come', { pending: [...HELD.pending, pod('new', { cpu: '1' })] }],
  ['a pod has gone', { pending: HELD.pending.slice(1) }],
  ['a pod has another size', { pending: HELD.pending.with(2, pod('web-2', { cpu: '1' })) }],
  ['a pod has been nominated', { pending: HELD.pending.with(2, { ...HELD.pending[2], nominatedNode: 'one' }) }],
  ['a bound pod or a supporting object has changed', { mirrorVersion: 2 }],
  ['a node has been closed', { nodes: [node('one', S, { state: 'closed' })] }],
  ['a node is leaving', { input: { leavingGroups: [['one']] } }],
  ['a node has to go whatever happens', { input: { forced: ['one'] } }],
  ['a gang has come', { input: { gangs: [{ key: 'g', name: 'g', kind: 'buy', pods: [pod('g', {})] }] } }],
  ['a DaemonSet has come', { daemonSets: [daemonSet('agent', { cpu: '1' })] }],
  ['a limit has been raised', { limits: { cluster: { nodes: 1 }, profiles: {} } }],
  ['less is in use', { used: { ...HELD.used, cluster: { ...HELD.used.cluster, nodes: -1 } } }],
  ['a profile has changed', { catalogs: [profileCatalog([S], { headroom, weight: 5 })] }],
  [
    'a price has changed',
    { catalogs: [profileCatalog([instanceType('S', 2, { cpu: '2', memory: '4Gi' })], { headroom })] },
  ],
  ['a back-off has ended', { backoffs: [] }],
  ['a node pool has been made', { pools: { existing: new Set(['pool']), room: 1, minSavingPercent: 0 } }],
  ['the time for some headroom has come', { input: { nowMs: MORNING_MS + 4.5 * HOUR_MS } }],
])('a round is planned again when %s', (_, changes) => {
  const { plans, round, fresh } = plansMade(changes);
  expect(plans).toBe(2);
  expect(round).toEqual(fresh);
});

test('a plan that throws is tried again', () => {
  let plans = 0;
  const cache = new RoundCache(() => {
    throw new Error(`failure ${++plans}`);
  });
  const input = { snapshot: HELD, leavingGroups: [], nowMs: MORNING_MS };
  expect(() => cache.get(input, 1)).toThrow('failure 1');
  expect(() => cache.get(input, 1)).toThrow('failure 2');
});
