import { expect, test } from '@jest/globals';
import { overdueShortfall } from '../../../workflows/pool/overdue.ts';

const growing = { operation: { what: 'grow from 1 to 3' }, growsUntilMs: 2000 };

test.each([
  ['a scale-up whose machines are awaited', { raise: {}, growsUntilMs: 2000 }, 'expired'],
  ['a scale-up whose operation is finishing', growing, 'expired'],
  ['a scale-up that has failed', { ...growing, failure: { cause: 'capacity' } }, 'capacity'],
  ['a scale-up that is past its deadline', { ...growing, growsUntilMs: 500 }, 'capacity'],
  ["someone else's operation", { growsUntilMs: 2000 }, 'capacity'],
])('a launch that has waited too long behind %s', (_what, state, cause) => {
  expect(overdueShortfall('np1', state, true, 1000).cause).toBe(cause);
});
