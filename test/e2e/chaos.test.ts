import { expect, test } from '@jest/globals';
import { runChaos } from '../support/faults/chaos.ts';
import { fullTest } from '../support/tiers.ts';

const holds = async (seed) => expect(await runChaos(seed, { steps: 4 })).toEqual([]);

test('the invariants hold under the faults of seed 2', () => holds(2), 420_000);
fullTest('the invariants hold under the faults of seed 3', () => holds(3), 420_000);
