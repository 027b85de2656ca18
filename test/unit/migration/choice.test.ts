import { expect, test } from '@jest/globals';
import { choiceOf } from '../../../cli/migrate/choice.ts';
import { ownerOf } from '../../../model/clouds/node-owners.ts';
import { configSchema } from '../../../model/config/config.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { describeExpression } from '../../../model/kubernetes/selector.ts';
import { newNodesOf } from '../../../model/migration/new-nodes.ts';
import { faultInChoice, foreignMachineOf, isLeftToEmpty } from '../../../model/migration/old-nodes.ts';
import { parseSelector } from '../../../model/migration/selector-text.ts';

const POOL = 'karpenter.sh/nodepool';

const node = (name, labels = {}, more = {}) => ({ ...nodeRecord({ metadata: { name, labels } }), ...more });
const names = (nodes) => nodes.map(({ name }) => name);

test('a selector is written as for kubectl', () => {
  const selector = parseSelector('a, !b,c=1,d==2, e != 3,x.io/f in (4, 5),g notin (6),h=');
  expect(selector.map(describeExpression)).toEqual([
    ...['a Exists', 'b DoesNotExist', 'c In [1]', 'd In [2]', 'e NotIn [3]'],
    ...['x.io/f In [4, 5]', 'g NotIn [6]', 'h In []'],
  ]);
});

test.each(['', 'a,', '=b', '!a=b', 'a in ()', 'a in (b', 'a=b c', 'a=$(b)', 'a>1'])('"%s" is no selector', (text) => {
  expect(() => parseSelector(text)).toThrow(/in the selector is not one of/);
});

test('a very long selector is refused', () => {
  expect(() => parseSelector('a,'.repeat(6000))).toThrow('10000 characters at most');
});

test('a selector chooses only foreign Linux workers that were there at the start and still hold pods', () => {
  const migration = { selector: parseSelector(POOL), newestNodeMs: 1000 };
  const nodes = [
    node('old', { [POOL]: 'a' }),
    node('uncordoned-again', { [POOL]: 'a' }, { emptied: 'cordoned' }),
    node('emptied', { [POOL]: 'a' }, { emptied: 'cordoned', cordoned: true }),
    node('own', { [POOL]: 'a', 'neap.sh/profile': 'a' }),
    node('own-without-its-profile', { [POOL]: 'a', 'neap.sh/settings': 'v1-0' }),
    node('own-without-any-label', { [POOL]: 'a' }, { hasFinalizer: true }),
    node('windows', { [POOL]: 'a', 'kubernetes.io/os': 'windows' }),
    node('control', { [POOL]: 'a', 'node-role.kubernetes.io/control-plane': '' }),
    node('later', { [POOL]: 'a' }, { createdMs: 2000 }),
    node('deleted', { [POOL]: 'a' }, { deleting: true }),
    node('other'),
  ];
  expect(names(nodes.filter((each) => isLeftToEmpty(migration, each)))).toEqual(['old', 'uncordoned-again']);
  expect(faultInChoice({ names: ['old', 'typo'] }, nodes)).toBe('there is no Node named typo');
  expect(faultInChoice({ names: ['own'] }, nodes)).toBe("Neap does not empty own: it is one of Neap's own");
});

test("a new node of the old group means that its autoscaler still buys, and one of another tool's does not", () => {
  const owners = [ownerOf({ labels: { [POOL]: 'a' } })];
  const joined = Object.entries({
    same: { [POOL]: 'a' },
    sibling: { [POOL]: 'b' },
    own: { [POOL]: 'a', 'neap.sh/profile': 'a' },
    system: { 'eks.amazonaws.com/nodegroup': 'system' },
  }).map(([name, labels]) => node(name, labels, { createdMs: 2000 }));
  const { certain, possible } = newNodesOf({ names: ['old'], newestNodeMs: 1000, owners }, [
    node('earlier', { [POOL]: 'a' }),
    ...joined,
  ]);
  expect([names(certain), names(possible)]).toEqual([['same'], ['sibling']]);
});

test('an old node follows the profile whose labels it has', () => {
  const { profiles } = configSchema.parse({
    profiles: [{ name: 'plain' }, { name: 'gpu', labels: { [POOL]: 'gpu' } }],
  });
  const profileOf = (pool) => foreignMachineOf(node('old', { [POOL]: pool }), profiles).profile;
  expect([profileOf('gpu'), profileOf('other')]).toEqual(['gpu', '']);
});

test("an old node follows its NodePool's profile, even if that has gained a label since the import", () => {
  const { profiles } = configSchema.parse({
    profiles: [
      { name: 'team', labels: { team: 'x' } },
      { name: 'general', labels: { [POOL]: 'general', tier: 'y' } },
      { name: 'general-x', labels: { [POOL]: 'general', tier: 'z', team: 'x' } },
    ],
  });
  const profileOf = (labels) => foreignMachineOf(node('old', { [POOL]: 'general', ...labels }), profiles).profile;
  expect([profileOf({}), profileOf({ team: 'x' }), profileOf({ team: 'x', tier: 'z' })]).toEqual([
    'general',
    'general',
    'general-x',
  ]);
});

test('--selector and --without-daemonset become the stored choice', () => {
  expect(choiceOf([], { selector: `${POOL}=general`, withoutDaemonset: ['kube-system/agent'] })).toEqual({
    selector: [{ key: POOL, operator: 'In', values: ['general'] }],
    withoutDaemonSets: ['kube-system/agent'],
  });
  expect(() => choiceOf(['old'], { withoutDaemonset: ['agent'] })).toThrow('takes NAMESPACE/NAME, not "agent"');
});
