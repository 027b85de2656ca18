import { expect, test } from '@jest/globals';
import { checkBeforeDrain } from '../../../activities/kubernetes/drain/before-drain-check.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { served } from '../planner/disruption/inputs.ts';

const config = parseConfig('{}', 'test');
const machine = { id: 'i-1', providerId: 'aws:///a/i-1', profile: 'default', zone: 'a' };

/** Of a node with one pod, whose PodDisruptionBudget allows no eviction now and wants `desiredHealthy` of two pods. */
function check(desiredHealthy, target) {
  const node = { metadata: { name: 'n', uid: 'u' }, spec: { providerID: machine.providerId } };
  const pod = served('web', '1', { metadata: { name: 'web', uid: 'p' }, spec: { nodeName: 'n' } });
  const budget = {
    metadata: { name: 'web' },
    spec: { selector: {}, maxUnavailable: 2 - desiredHealthy },
    status: { disruptionsAllowed: 0, currentHealthy: desiredHealthy, desiredHealthy, expectedPods: 2 },
  };
  const lists = { pods: [pod], poddisruptionbudgets: [budget] };
  const kube = {
    get: async (path) => (path.endsWith('/nodes/n') ? node : undefined),
    list: async (path) => lists[path.split('/').at(-1)] ?? [],
  };
  return checkBeforeDrain(kube, config, { machine, nodeName: 'n', nodeUid: 'u', ...target });
}

test('a voluntary drain does not begin under a budget that never allows an eviction', async () => {
  expect(await check(2, { cause: 'drift' })).toEqual({
    kind: 'blocked',
    reason: 'PodDisruptionBudget default/web never allows an eviction',
  });
});

test.each([
  ['the budget is only spent for now', 1, { cause: 'drift' }],
  ['it has a hard deadline', 2, { cause: 'expiry', forceAtMs: Date.now() + 60_000 }],
  ['an operator asked for it', 2, { cause: 'operator' }],
  ['the cloud is taking the machine', 2, { cause: 'interruption' }],
])('a drain may begin if %s, and the result holds no pod', async (_why, desiredHealthy, target) => {
  expect(await check(desiredHealthy, target)).toEqual({ kind: 'allowed' });
});
