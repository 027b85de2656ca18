import { expect, test } from '@jest/globals';
import { listForSweep } from '../../../activities/sweep-listing.ts';

/** The pools that a sweep wakes, when the pool and each of its machines has a workflow. */
async function wokenWith(target, states) {
  const machines = states.map((state, index) => ({ id: `machine-${index}`, pool: 'np1', state }));
  const workflows = ['pool/np1', ...machines.map(({ id }) => `node/${id}`)].map((workflowId) => ({ workflowId }));
  const { pools } = await listForSweep({
    cloud: { sells: 'pools', api: { pools: async () => [{ name: 'np1', target, machines }] } },
    kube: { pages: () => [] },
    temporal: { workflow: { list: () => workflows } },
    config: () => ({ cloud: 'oke' }),
  });
  return pools;
}

test.each([
  [1, [], ['np1']],
  [0, [], ['np1']],
  [1, ['running'], []],
  // OKE goes on listing a machine that has ended, and need not replace it.
  [1, ['gone'], ['np1']],
  [2, ['running', 'terminating'], ['np1']],
  [1, ['running', 'terminating'], ['np1']],
  [1, ['running', 'gone'], []],
])('of a pool with the target size %d and the machines %j, the sweep wakes %j', async (target, states, woken) => {
  expect(await wokenWith(target, states)).toEqual(woken);
});
