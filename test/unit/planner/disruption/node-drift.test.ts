import { expect, test } from '@jest/globals';
import { parseConfig } from '../../../../model/config/document.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../../model/kubernetes/node.ts';
import { driftFromProfile, driftsOf } from '../../../../planner/disruption/node-drift.ts';

const own = (name, labels = {}) => ({
  node: nodeRecord({ metadata: { name, labels } }),
  machineId: `id-${name}`,
  profile: 'default',
});

test.each([
  ['eks', 'settings'],
  ['clusterapi', undefined],
])('on %s, a node with the stamp of other settings has the drift %s', (cloud, kind) => {
  const config = parseConfig(`cloud: ${cloud}`, 'test');
  expect(driftFromProfile(own('a', { [LABEL.settings]: 'v1-other' }), config, [])?.kind).toBe(kind);
});

test('a DaemonSet that does not fit counts as drift only where there is no other', () => {
  const unfit = [{ pod: { daemonSet: 'kube-system/agent' } }];
  const nodes = [own('a'), { ...own('b'), drift: { kind: 'profile-removed' } }, own('c')];
  expect(Object.fromEntries(driftsOf(nodes, new Map(Object.entries({ a: unfit, b: unfit }))))).toEqual({
    'id-a': { kind: 'daemon-set', daemonSets: ['kube-system/agent'] },
    'id-b': { kind: 'profile-removed' },
  });
});
