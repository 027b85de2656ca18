import { expect, test } from '@jest/globals';
import { SchedulerProgress } from '../../../workers/dispatcher/steering/scheduler-progress.ts';

const podOf = (uid, key) => ({ uid, shape: { key } });
const [ours, alike, other, another] = [podOf('1', 'gpu'), podOf('2', 'gpu'), podOf('3', 'web'), podOf('4', 'web')];
const USABLE_MS = 1000;

/** Looks once a second, from the moment that the node is usable. */
function advances(...looks) {
  const backlog = new SchedulerProgress();
  return looks.map((pending, index) => {
    backlog.look(pending, USABLE_MS + 1000 * index);
    return backlog.advancedFor([ours], USABLE_MS);
  });
}

test('a pod of any shape that was pending when the node became usable is progress, once, when it leaves', () => {
  expect(advances([ours, other], [ours, other], [ours], [ours])).toEqual([false, false, true, false]);
});

test('a later pod is progress only if it is like those that the node is held for', () => {
  expect(advances([ours], [ours, other, alike], [ours, alike], [ours])).toEqual([false, false, false, true]);
});

test('a pod that leaves is seen while another takes its place', () => {
  expect(advances([ours, other], [ours, another], [ours])).toEqual([false, true, false]);
});
