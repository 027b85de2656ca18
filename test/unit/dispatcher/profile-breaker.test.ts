import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { coversType } from '../../../model/catalog/backoff.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { joinVersion, ProfileBreaker } from '../../../workers/dispatcher/backoff/profile-breaker.ts';
import { storedState } from '../../../model/stored/state.ts';

const MINUTE = 60_000;
beforeEach(() => void jest.useFakeTimers({ now: MINUTE }));
afterEach(() => void jest.useRealTimers());

const configWith = (settings = '') => parseConfig(`profiles: [{name: p, ${settings}}, {name: q}]`, 'test');
const planned = (profile, zone, priceMicros) => ({
  pods: [['a'], ['b']],
  order: { request: { profile, zone, priceMicros, count: 2 }, bookings: [{}, {}] },
});

function start() {
  const lab = {
    config: configWith(),
    stored: '[]',
    underWay: [] as number[],
    machines: 0,
    probation: undefined as ProfileBreaker,
    restart() {
      lab.probation = new ProfileBreaker(storedState({ data: { joins: lab.stored } }).joins, {
        config: () => lab.config,
        save: (list) => (lab.stored = JSON.stringify(list)),
        underWay: () => lab.underWay,
      });
      lab.probation.followConfig();
    },
    /** Orders a batch now. Those that join do so in a minute, and the rest are given up on after fifteen. */
    batch({ join = 0, fail = 0 }) {
      const orderedMs = Date.now();
      jest.advanceTimersByTime(MINUTE);
      if (join > 0) lab.probation.noteUsable('p', orderedMs, Date.now());
      jest.advanceTimersByTime(14 * MINUTE);
      for (let n = 0; n < fail; n++) lab.probation.noteFailure('p', orderedMs, `i-${++lab.machines}`, 'no Node');
      return orderedMs;
    },
    waitOut() {
      const waitMs = lab.probation.backoffs()[0].untilMs - Date.now();
      jest.advanceTimersByTime(waitMs);
      return waitMs / MINUTE;
    },
  };
  lab.restart();
  return lab;
}

test('one bad batch trips its own profile, and so do three single machines', () => {
  const [batch, singles] = [start(), start()];
  batch.batch({ fail: 50 });
  expect(batch.probation.backoffs()).toMatchObject([{ scope: { profile: 'p' }, cause: 'probe' }]);
  expect(batch.probation.failuresOf('p')).toEqual({ count: 50, lastMs: Date.now(), message: 'no Node' });
  const tripped = [1, 2, 3].map(() => singles.batch({ fail: 1 }) && singles.probation.isProbing('p'));
  expect(tripped).toEqual([false, false, true]);
});

test('a few failures among many successes do not count, even for a new leader', () => {
  const lab = start();
  const orderedMs = lab.batch({ join: 95, fail: 5 });
  lab.restart();
  for (const id of ['a', 'b', 'c']) lab.probation.noteFailure('p', orderedMs, id, 'no Node');
  expect(lab.probation.failuresOf('p')).toBeUndefined();
});

test('the wait doubles with each failed probe, up to half an hour, across restarts, until one joins', () => {
  const lab = start();
  lab.batch({ fail: 10 });
  const waits = Array.from({ length: 7 }, () => {
    const minutes = lab.waitOut();
    lab.batch({ fail: 1 });
    lab.restart();
    return minutes;
  });
  expect(waits).toEqual([1, 2, 4, 8, 16, 30, 30]);
  lab.waitOut();
  lab.batch({ join: 1 });
  expect([lab.probation.isProbing('p'), lab.probation.failuresOf('p')]).toEqual([false, undefined]);
});

test('a new leader neither counts a failure twice nor takes an old success for a new one', () => {
  const lab = start();
  const first = lab.batch({ join: 1 });
  const second = lab.batch({ fail: 2 });
  lab.restart();
  lab.probation.noteUsable('p', first, first + MINUTE + 1000);
  lab.probation.noteFailure('p', second, 'i-2', 'no Node');
  expect(lab.probation.failuresOf('p').count).toBe(2);
});

test('one machine is bought when a probe is due, the kinds taking turns, and none while it is out', () => {
  const lab = start();
  const plan = [planned('p', 'a', 9), planned('p', 'b', 1), planned('q', 'a', 1)];
  const bought = () =>
    lab.probation.allowedNow(plan).map(({ order: { request } }) => request.count + request.profile + request.zone);
  expect(bought()).toEqual(['2pa', '2pb', '2qa']);
  lab.batch({ fail: 3 });
  expect(bought()).toEqual(['2qa']);
  lab.waitOut();
  expect(bought()).toEqual(['2qa', '1pb']);
  lab.batch({ fail: 1 });
  lab.waitOut();
  expect(bought()).toEqual(['2qa', '1pa']);
  lab.underWay = [Date.now()];
  expect(bought()).toEqual(['2qa']);
});

test('the first failure of a batch is not bought again until the rest have had a moment to fail too', () => {
  const lab = start();
  lab.underWay = [lab.batch({ fail: 1 })];
  expect(lab.probation.allowedNow([planned('p', 'a', 1)])).toEqual([]);
  jest.advanceTimersByTime(11_000);
  expect(lab.probation.allowedNow([planned('p', 'a', 1)])).toHaveLength(1);
});

test("a change to the profile's machines starts afresh, whatever becomes of earlier orders; one to its limits does not", () => {
  const lab = start();
  const orderedMs = lab.batch({ fail: 3 });
  lab.config = configWith('limits: {nodes: 5}');
  expect(lab.probation.followConfig()).toEqual([]);
  lab.config = configWith('aws: {instanceProfile: other}');
  expect(lab.probation.followConfig()).toEqual(['p']);
  lab.probation.noteFailure('p', orderedMs, 'late', 'no Node');
  expect(lab.probation.failuresOf('p')).toBeUndefined();
});

test('the version of the settings stays the same, in whatever order they are written', () => {
  const versions = ['labels: {a: x, b: z}', 'labels: {b: z, a: x}']
    .map(configWith)
    .map((config) => joinVersion(config.profiles[0], config));
  expect(versions).toEqual(['1d8dcb819753', '1d8dcb819753']);
});

test('failures of GPU machines alone hold up no other machine, under a new leader too', () => {
  const lab = start();
  const fail = (hasGpus) => lab.probation.noteFailure('p', Date.now(), `i-${++lab.machines}`, 'no plugin', hasGpus);
  const [plain, gpu] = [0, 1].map((gpus) => {
    const { pods, order } = planned('p', 'a', 100 + gpus);
    return { pods, order: { ...order, each: { gpus } } };
  });
  const allowed = () =>
    lab.probation.allowedNow([plain, gpu]).map(({ order }) => [order.each.gpus, order.request.count]);
  const backedOff = () =>
    [0, 1].map((gpus) => coversType(lab.probation.backoffs()[0].scope, { capacity: { 'nvidia.com/gpu': gpus } }));
  [true, true, true].forEach(fail);
  lab.restart();
  expect([backedOff(), allowed()]).toEqual([[false, true], [[0, 2]]]);
  lab.waitOut();
  expect(allowed()).toEqual([
    [0, 2],
    [1, 1],
  ]);

  fail(false);
  expect([backedOff(), allowed()]).toEqual([[true, true], []]);
});
