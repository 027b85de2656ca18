import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { describeScope } from '../../../model/catalog/backoff.ts';
import { configSchema } from '../../../model/config/config.ts';
import { quotaFindings } from '../../../model/quotas/summary.ts';
import { OfferingBackoffs } from '../../../workers/dispatcher/backoff/offerings.ts';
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
  const state = { nowMs: 0, reads: 0, limit: 8, error: undefined, reached: false, raised: [], logs: [] };
  const types = [M];
  const cloud = {
    instanceTypes: async () => types,
    async quotas() {
      state.reads++;
      if (state.error) throw state.error;
      return [quota(state.limit)];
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
