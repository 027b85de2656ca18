import { expect, test } from '@jest/globals';
import {
  CAUSES,
  drainsWithoutReplacement,
  evictsPods,
  isDeferrable,
  isUnstoppable,
  isUrgent,
  traitsOf,
  waitsForReplacement,
} from '../../../model/disruption/reasons.ts';

test('only the removal of an empty node and the return of a gang evict nothing', () => {
  expect(CAUSES.filter((cause) => !evictsPods(cause))).toEqual(['empty', 'gang']);
});

test('savings and newer nodes can be deferred, broken machines are urgent, and an interruption cannot be stopped', () => {
  expect(CAUSES.filter(isDeferrable)).toEqual([
    'consolidation',
    'surplus',
    'expiry',
    'drift',
    'rebalance',
    'migration',
  ]);
  expect(CAUSES.filter(isUrgent)).toEqual(['repair', 'maintenance']);
  expect(CAUSES.filter(isUnstoppable)).toEqual(['interruption']);
});

test("of the drains that wait for a replacement, only an operator's and a dead node's go ahead without one", () => {
  const waiting = CAUSES.filter(waitsForReplacement);
  expect(waiting).toEqual([
    'consolidation',
    'surplus',
    'expiry',
    'drift',
    'repair',
    'maintenance',
    'rebalance',
    'migration',
    'operator',
    'foreign-drain',
  ]);
  expect(waiting.filter((cause) => drainsWithoutReplacement(cause, true))).toEqual(['operator']);
  expect(waiting.filter((cause) => drainsWithoutReplacement(cause, false))).toEqual(['repair', 'operator']);
});

test('nodes are replaced for maintenance first, then for repair, expiry and drift', () => {
  const ordered = CAUSES.filter((cause) => traitsOf(cause).order !== undefined);
  ordered.sort((a, b) => traitsOf(a).order - traitsOf(b).order);
  expect(ordered).toEqual(['maintenance', 'repair', 'expiry', 'drift']);
});

test.each(['from-a-newer-release', 'constructor'])('the unknown cause %s needs a replacement', (cause) => {
  expect(traitsOf(cause)).toEqual({ evicts: true, replacement: 'required', urgency: 'normal' });
});
