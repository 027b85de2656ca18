import { expect, test } from '@jest/globals';
import { runChaos } from '../support/faults/chaos.ts';
import { fullTest } from '../support/tiers.ts';

const holds = async (seed) => expect((await runChaos(seed, { steps: 4 })).violations).toEqual([]);

test('the invariants hold under the faults of seed 6, on EC2', () => holds(6), 420_000);
fullTest('the invariants hold under the faults of seed 7, on GKE', () => holds(7), 420_000);
