import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { Input } from '../../../cli/input/input.ts';
import { settingsOf } from '../../../cli/input/settings.ts';
import { ObserverLog } from '../../../cli/live/observer-log.ts';
import { assess } from '../../../cli/plan/assessment.ts';
import { pageOf } from '../../../cli/report/page.ts';
import { parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { configSchema } from '../../../model/config/config.ts';
import { fileOf, object } from './files.ts';

const type = (name, cpu, price) => ({
  ...{ name, arch: 'amd64', allocatable: { cpu, memory: '32Gi', pods: 110 } },
  offerings: [
    { zone: 'a', capacityType: 'on-demand', price },
    { zone: 'a', capacityType: 'spot', price: price / 10 },
  ],
});
const types = parseCatalog(JSON.stringify({ instanceTypes: [type('small', 2, 1), type('large', 8, 3)] }), 'test');

const OWN = { 'neap.sh/profile': 'default' };
const GROUP = { 'karpenter.sh/nodepool': 'general' };
const PROTECTED = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };

const node = (name, labels = {}) => ({
  ...object(
    'Node',
    name,
    {},
    { labels: { 'node.kubernetes.io/instance-type': 'large', 'topology.kubernetes.io/zone': 'a', ...labels } },
  ),
  status: { allocatable: { cpu: 8, memory: '32Gi', pods: 110 } },
});

const pod = (name, nodeName, cpu, metadata = {}, spec = {}) =>
  object(
    'Pod',
    name,
    { nodeName, containers: [{ name: 'main', resources: { requests: { cpu } } }], ...spec },
    { labels: { app: name }, ownerReferences: [{ kind: 'ReplicaSet', name, controller: true }], ...metadata },
  );

const assessed = async (objects, config?) =>
  assess(await Input.read([fileOf(objects)]), settingsOf({ types, config: config && configSchema.parse(config) }));
const afresh = ({ comparison }) => comparison.neap.priceMicros / 1e6;
const gains = ({ savings }) =>
  Object.fromEntries(savings.causes.map(({ cause, hourlySaving }) => [cause, hourlySaving]));
const textOf = (assessment) => pageOf(assessment, 'test').replace(/(<[^>]*>\s*)+/g, ' ');

test('pods that move onto a node of unknown price save only what they would on nodes of Neap', async () => {
  const unpriced = node('unpriced', { 'node.kubernetes.io/instance-type': 'unknown' });
  const assessment = await assessed([node('a'), pod('web', 'a', 1), unpriced]);
  expect(assessment.savings).toMatchObject({ remove: ['a'], hourlySaving: 3, deliverableHourlySaving: 2 });
  expect(textOf(assessment)).toMatch(/Saving on offer \$1,460.00 a month.*Given back .* −\$730.00/s);
  expect(assessment.report.notes.join()).toMatch(/only while Neap does not replace 1 node of others \(unpriced\)/);
});

test('pods that move onto spot, which no profile allows, save only what they would on demand', async () => {
  const spot = node('spot', { 'karpenter.sh/capacity-type': 'spot' });
  const { savings } = await assessed([node('a'), pod('web', 'a', 1), spot, pod('api', 'spot', 6)]);
  expect(savings).toMatchObject({ remove: ['a'], hourlySaving: 3, deliverableHourlySaving: 0.3 });
});

test("among Neap's own nodes the whole saving is deliverable", async () => {
  const assessment = await assessed([node('a', OWN), node('b', OWN), pod('web', 'a', 1), pod('api', 'b', 6)]);
  expect(assessment.savings).toMatchObject({ hourlySaving: 3, deliverableHourlySaving: 3 });
  expect(assessment.report.notes.join()).not.toMatch(/others/);
});

test('a node group that no profile can stand in for saves nothing until a profile has its label', async () => {
  const objects = ['a', 'b'].flatMap((name) => [node(name, GROUP), pod(name, name, 1, {}, { nodeSelector: GROUP })]);
  const without = await assessed(objects);
  expect([without.savings.remove, afresh(without), gains(without)]).toEqual([[], 6, { 'no-profile': 5 }]);
  const imported = await assessed(objects, { profiles: [{ name: 'general', labels: GROUP }] });
  expect(imported.savings.deliverableHourlySaving).toBe(5);
});

test('a Windows node is neither removed nor counted', async () => {
  const { savings, comparison } = await assessed([node('a', { 'kubernetes.io/os': 'windows' })]);
  expect([savings.remove, comparison.today.nodes]).toEqual([[], 0]);
});

const NEVER = object('PodDisruptionBudget', 'web', { maxUnavailable: 0, selector: { matchLabels: { app: 'web' } } });

test.each([
  ['protected', 2, [pod('web', 'a', 1, PROTECTED)]],
  ['bare-pod', 2, [pod('web', 'a', 1, { ownerReferences: [] })]],
  ['essential-pod', 3, [pod('web', 'a', 1, { namespace: 'temporal' })]],
  ['local-storage', 2, [pod('web', 'a', 1, {}, { volumes: [{ name: 'data', hostPath: { path: '/data' } }] })]],
  ['pod-disruption-budget', 2, [pod('web', 'a', 1), NEVER]],
])('a node that stays for the cause %s is paid for afresh too, and lifting it saves $%i', async (cause, gain, pods) => {
  const assessment = await assessed([node('a'), ...pods]);
  expect([afresh(assessment), gains(assessment)]).toEqual([3, { [cause]: gain }]);
});

test.each([
  ['job', {}, { restartPolicy: 'Never' }],
  ['policy', { disruption: { consolidation: 'WhenEmpty' } }, {}],
  ['no-saving', { disruption: { minSavingPercent: 90 } }, {}],
  ['eviction-cap', { disruption: { evictionsPerDay: 0 } }, {}],
])('lifting the cause %s saves what the search then finds', async (cause, config, spec) => {
  expect(gains(await assessed([node('a', OWN), pod('web', 'a', 1, {}, spec)], config))).toEqual({ [cause]: 2 });
});

test('a node that two causes keep is under both, and lifting either saves nothing on it', async () => {
  const twice = pod('both', 'a', 8, { ...PROTECTED, labels: { app: 'web' } });
  const assessment = await assessed([node('a'), node('b'), twice, pod('api', 'b', 1, PROTECTED), NEVER]);
  expect(assessment.savings.causes).toMatchObject([
    { cause: 'protected', nodes: ['a', 'b'], hourlySaving: 2 },
    { cause: 'pod-disruption-budget', nodes: ['a'], hourlySaving: 0 },
  ]);
});

test('the observer counts a blocked node on both sides, and says what lifting the blocker would save', async () => {
  const lines = [];
  const log = new ObserverLog({ info: ({ event }, message) => lines.push(`${event}: ${message}`) }, new Registry());
  log.write(await assessed([node('a'), pod('web', 'a', 1, PROTECTED)]), {
    findings: [],
  });
  expect(lines.filter((line) => !line.startsWith('Note'))).toEqual([
    'Blocked: The cause protected keeps 1 node: a. Lifting it would save $1,460.00 a month.',
    expect.stringMatching(/^CountedAsItIs: Counting a at today's price, because pod default\/web is protected/),
    expect.stringMatching(/^Cost: .* Neap would run them on 1 node at \$3.00\/h\.$/),
  ]);
});

test('a cost that the limit would not let Neap reach comes with a note', async () => {
  const notesAt = async (dollarsPerHour) =>
    (await assessed([node('a', OWN), pod('web', 'a', 7)], { limits: { dollarsPerHour } })).report.notes;
  expect([await notesAt(2), await notesAt(3)]).toEqual([[expect.stringContaining('stops buying at $2.00/h')], []]);
});
