import { expect, test } from '@jest/globals';
import { configSchema } from '../../../model/config/config.ts';
import { interruptionOf, nodeRecord } from '../../../model/kubernetes/node.ts';
import { readNotice } from '../../../model/clouds/notice.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { isDisposable } from '../../../model/disruption/stopped-machine.ts';
import { afterHealth } from '../../../workers/dispatcher/notices/notice-rules.ts';
import { NOW, served } from '../planner/disruption/inputs.ts';

const hostPath = { volumes: [{ name: 'data', hostPath: { path: '/data' } }] };

test.each([
  ['only replaceable pods', {}, true],
  ['local data', { pod: { spec: hostPath } }, false],
  ['the data of a deleted pod', { pod: { spec: hostPath, metadata: { deletionTimestamp: new Date(NOW) } } }, false],
  ['local data that may be lost', { pod: { spec: hostPath }, disruption: { evictLocalStorage: true } }, true],
  ['a protected pod', { pod: { metadata: { annotations: { 'neap.sh/do-not-evict': 'true' } } } }, false],
  ['a pod with no controller', { pod: { metadata: { ownerReferences: [] } } }, false],
  ['repairs switched off', { disruption: { repair: false } }, false],
  ['a protected Node', { node: { protectedBy: 'neap.sh/do-not-remove' } }, false],
  ['a paused Node', { node: { paused: true } }, false],
  ['a paused fleet', { fleetPaused: true }, false],
])('whether a stopped machine with %s may be terminated at once', (_what, given, expected) => {
  const { pod, node, disruption, fleetPaused = false } = given;
  const pods = [podRecord(served('web', '1', pod))];
  const stopped = { node: { ...nodeRecord({}), ...node }, profile: 'default', pods, fleetPaused };
  expect(isDisposable(stopped, configSchema.parse({ disruption }), NOW)).toBe(expected);
});

test('one that may not is unhealthy from its stop until it is started, or becomes disposable', () => {
  const health = (power) => ({ power, checks: { kind: 'unknown' }, maintenance: { kind: 'none' } });
  const notice = readNotice(JSON.stringify(afterHealth(undefined, health('stopped'), 10, false)));
  expect([notice.kind, interruptionOf({ notice })]).toEqual(['impaired', undefined]);
  expect(afterHealth(notice, health('stopped'), 20, false)).toBe(notice);
  expect(afterHealth(notice, health('on'), 20, false)).toBeUndefined();
  expect(afterHealth(notice, health('stopped'), 20, true).kind).toBe('interruption');
});
