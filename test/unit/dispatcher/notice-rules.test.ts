import { expect, test } from '@jest/globals';
import { noticeOf, readNotice } from '../../../model/clouds/notice.ts';
import { afterAnnouncement, afterHealth, doubtAbout } from '../../../workers/dispatcher/notices/notice-rules.ts';

const news = (kind, atMs = 50, eventId = 'e') => ({ kind, machineId: 'i-1', atMs, detail: kind, eventId });
const health = (changes = {}) => ({
  power: 'on',
  checks: { kind: 'passing' },
  maintenance: { kind: 'none' },
  ...changes,
});
const FAILING = { checks: { kind: 'failing', detail: 'fails', sinceMs: 7 } };
const SCHEDULED = { maintenance: { kind: 'scheduled', detail: 'retires' } };
const OVER = { maintenance: { kind: 'over' } };

test('a notice is never made milder, and a duplicate keeps its time', () => {
  const reclaim = afterAnnouncement(afterAnnouncement(undefined, news('rebalance', 10)), news('reclaim', 20));
  expect(reclaim).toMatchObject({ kind: 'interruption', sinceMs: 20 });
  for (const kind of ['reclaim', 'rebalance', 'maintenance', 'maintenance-over'])
    expect(afterAnnouncement(reclaim, news(kind))).toBe(reclaim);
  for (const changes of [{}, FAILING, SCHEDULED, OVER]) expect(afterHealth(reclaim, health(changes), 99)).toBe(reclaim);
});

test('a machine is impaired from its first failed check until all pass', () => {
  const impaired = afterHealth(undefined, health(FAILING), 99);
  expect(impaired).toMatchObject({ kind: 'impaired', sinceMs: 7 });
  expect(afterHealth(impaired, health({ checks: { ...FAILING.checks, sinceMs: 80 } }), 99)).toBe(impaired);
  expect(afterHealth(impaired, health({ checks: { kind: 'unknown' } }), 99)).toBe(impaired);
  expect(afterHealth(impaired, health(), 99)).toBeUndefined();
});

test('cancelled maintenance is withdrawn, and uncovers a failing check', () => {
  const scheduled = afterHealth(undefined, health({ ...SCHEDULED, ...FAILING }), 99);
  expect(scheduled.kind).toBe('maintenance');
  expect(afterHealth(scheduled, health(OVER), 100)).toBeUndefined();
  expect(afterHealth(scheduled, health({ ...OVER, ...FAILING }), 100)).toMatchObject({ kind: 'impaired', sinceMs: 7 });
});

test("announced maintenance outlasts a status that does not list it, and another event's end", () => {
  const announced = afterAnnouncement(undefined, news('maintenance'));
  expect(afterHealth(announced, health(), 99)).toBe(announced);
  expect(afterAnnouncement(announced, news('maintenance-over', 60, 'other'))).toBe(announced);
  expect(afterAnnouncement(announced, news('maintenance-over'))).toBeUndefined();
  expect(afterHealth(announced, health(OVER), 99)).toBeUndefined();
  expect(afterHealth(announced, health(SCHEDULED), 99)).toMatchObject({ cause: 'scheduled', sinceMs: 50 });
});

test('nothing withdraws a rebalance recommendation, or a notice that was written by hand', () => {
  for (const notice of [noticeOf('rebalance', '', 1), readNotice('{"kind":"maintenance","detail":"","sinceMs":1}')])
    for (const changes of [SCHEDULED, OVER]) expect(afterHealth(notice, health(changes), 99)).toBe(notice);
});

test('only the status, and no message, makes a machine count as stopped', () => {
  expect(afterAnnouncement(undefined, news('stopping'))).toBeUndefined();
  expect(afterHealth(undefined, health({ power: 'stopped' }), 99)).toMatchObject({ kind: 'interruption' });
});

test.each([
  ['reclaim', 'spot', 1, undefined],
  ['reclaim', 'spot', 11, 'its time is long past'],
  ['reclaim', 'on-demand', 1, 'it is not a spot machine'],
  ['rebalance', 'on-demand', 1, 'it is not a spot machine'],
  ['rebalance', 'spot', 600, undefined],
  ['maintenance', 'on-demand', 600, undefined],
])('the doubt about a %s of a %s machine, %i minutes old, is: %s', (kind, capacityType, minutes, doubt) => {
  expect(doubtAbout(news(kind, 0), { capacityType }, minutes * 60_000)).toBe(doubt);
});
