import { expect, test } from '@jest/globals';
import { mustBeLeftAlone } from '../../../activities/unknown-machine.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';

const NOW = Date.parse('2026-03-04T12:00:00Z');

function isLeftAlone(status, minutes, { state = 'missing', pool = undefined } = {}) {
  const conditions = [{ type: 'Ready', status, lastTransitionTime: new Date(NOW - minutes * 60_000) }];
  return mustBeLeftAlone(nodeRecord({ status: { conditions } }), { id: 'i-1', pool }, { state }, NOW);
}

test('the Node of an instance that the cloud does not know is left alone until it has been silent for an hour', () => {
  expect([isLeftAlone('True', 600), isLeftAlone('False', 600), isLeftAlone('Unknown', 59)]).toEqual([true, true, true]);
  expect(isLeftAlone('Unknown', 60)).toBe(false);
});

test('there is no wait when the cloud says that the machine has ended, or its pool has let it go', () => {
  expect([{ state: 'gone' }, { pool: 'np1' }].map((known) => isLeftAlone('Unknown', 0, known))).toEqual([false, false]);
  expect(isLeftAlone('Unknown', 600, { state: 'foreign' })).toBe(true);
});
