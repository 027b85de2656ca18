import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { describeScope } from '../../../model/catalog/backoff.ts';
import { configSchema } from '../../../model/config/config.ts';
import { quotaFindings } from '../../../model/quotas/summary.ts';
import { OfferingBackoffs } from '../../../workers/dispatcher/backoff/offerings.ts';
import { QuotaTrials } from '../../../workers/dispatcher/state/quota-trials.ts';
import { QuotaFollower } from '../../../workers/dispatcher/state/quotas.ts';
import { L, M } from '../planner/builders.ts';

const config = configSchema.parse({});
const quota = (limit, more = {}) => ({
  name: 'm',
  unit: 'vCPUs',
  capacityTypes: ['on-demand'],
  limit,
  used: 0,
  takes: new Map([['M', 4]]),
  ...more,
});

function startFollower() {
  const state = { nowMs: 0, reads: 0, limit: 8, used: 0, error: undefined, reached: false, raised: [], logs: [] };
  const types = [M];
  const cloud = {
    instanceTypes: async () => types,
    async quotas() {
      state.reads++;
      if (state.error) throw state.error;
      return [quota(state.limit, { used: state.used })];
    },
  };
  const log = pino({}, { write: (line) => state.logs.push(JSON.parse(line).event) });
  const follower = new QuotaFollower(
    { cloud, config: () => config, log, now: () => state.nowMs },
    { isReached: () => state.reached, onRead: (raised) => state.raised.push(...raised.map(({ limit }) => limit)) },
  );
  /** Returns how many reads it made in that time. */
  async function pass(seconds) {
    const before = state.reads;
    for (let n = 0; n < seconds; n++, state.nowMs += 1000) await follower.readIfDue();
    return state.reads - before;
  }
  return { state, follower, pass };
}

test('quotas are read every minute, and every ten seconds while one keeps a pod waiting', async () => {
  const { state, pass } = startFollower();
  expect(await pass(120)).toBe(2);
  state.reached = true;
  expect(await pass(60)).toBe(6);
});

test('only a quota that has grown is reported as raised', async () => {
  const { state, pass } = startFollower();
  for (const limit of [8, 4, 16, 16]) {
    state.limit = limit;
    await pass(60);
  }
  expect(state.raised).toEqual([16]);
});

test('plans leave out for a minute a quota that has kept a pod waiting for five, and the status does not', async () => {
  const { state, follower, pass } = startFollower();
  const countsAfter = async (seconds, reached) => {
    state.reached = reached;
    await pass(seconds);
    return [follower.heeded.quotas.length, follower.current.quotas.length];
  };
  await countsAfter(200, true);
  await countsAfter(100, false);
  expect(await countsAfter(290, true)).toEqual([1, 1]);
  expect(await countsAfter(20, true)).toEqual([0, 1]);
  expect(await countsAfter(60, false)).toEqual([1, 1]);
  expect(await countsAfter(290, true)).toEqual([1, 1]);
  expect(await countsAfter(20, true)).toEqual([0, 1]);
});

test('a second quota that bars the pod joins the trial, and does not prolong it', () => {
  const [trials, quotas] = [new QuotaTrials(), ['region', 'family', 'other'].map((name) => quota(0, { name }))];
  const leftOutAfter = (seconds, reached) => {
    trials.observe(quotas, (described) => described.includes(reached), seconds * 1000);
    return quotas.filter((each) => trials.isLeftOut(each, seconds * 1000)).map(({ name }) => name);
  };
  expect(leftOutAfter(0, 'region')).toEqual([]);
  expect(leftOutAfter(300, 'region')).toEqual(['region']);
  expect(leftOutAfter(310, 'family')).toEqual(['region', 'family']);
  expect(leftOutAfter(360, 'region')).toEqual([]);
});

test('room that others free counts as a raise once, and only after a trial', async () => {
  const { state, pass } = startFollower();
  const raisedAfter = async (seconds, changes) => {
    Object.assign(state, changes);
    await pass(seconds);
    return state.raised.length;
  };
  await raisedAfter(60, { used: 8 });
  expect(await raisedAfter(60, { used: 6 })).toBe(0);
  expect(await raisedAfter(320, { reached: true })).toBe(0);
  expect(await raisedAfter(180, { reached: false, used: 2 })).toBe(1);
});

test('figures outlast a short outage and not a long one, which is logged once and tried seldom', async () => {
  const { state, follower, pass } = startFollower();
  await pass(1);
  state.error = new Error('denied');
  await pass(200);
  expect([follower.current.quotas.length, follower.failure]).toEqual([1, 'denied']);
  expect(await pass(900)).toBe(3);
  expect([follower.current, state.logs]).toEqual([undefined, ['QuotasUnread']]);

  state.error = undefined;
  await pass(300);
  expect([follower.current.quotas.length, follower.failure]).toEqual([1, undefined]);
});

test('a raised quota ends the back-offs that it may have caused, and no others', () => {
  const backoff = (cause, scope) => ({ cause, scope, message: '', untilMs: 1000 });
  const kept = [
    backoff('quota', { instanceType: 'L', capacityType: 'on-demand' }),
    backoff('quota', { capacityType: 'spot' }),
    backoff('capacity', { instanceType: 'M', zone: 'a' }),
  ];
  const guess = { ...backoff('quota', { capacityType: 'on-demand' }), guess: 2, refusals: 1, forgetAtMs: 2000 };
  const backoffs = new OfferingBackoffs(
    { backoffs: [...kept, backoff('quota', { capacityType: 'on-demand', minCpus: 4 })], widenedBackoffs: [guess] },
    { save() {}, saveWidened() {}, typeOf: (name) => ({ M, L })[name], derived: () => [], now: () => 0 },
  );
  backoffs.liftFor([quota(16)]);
  expect(backoffs.inForce().map(({ scope }) => describeScope(scope))).toEqual(
    kept.map(({ scope }) => describeScope(scope)),
  );
});

test('the doctor warns of quotas that are zero or have no room for a machine', () => {
  const findings = quotaFindings([
    quota(64, { name: 'roomy', used: 8 }),
    quota(0, { name: 'none' }),
    quota(10, { name: 'full', used: 8 }),
  ]);
  expect(findings.map(({ outcome, what, detail }) => `${outcome} ${what}: ${detail}`)).toEqual([
    'warning read 3 quotas: these are zero, so Neap buys none of their types: none',
    'warning find room in the quota full: 8 of 10 vCPUs are used',
    'ok find room in the quota roomy: 8 of 64 vCPUs are used',
  ]);
});
