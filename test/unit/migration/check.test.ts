import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { Input } from '../../../cli/input/input.ts';
import { settingsOf } from '../../../cli/input/settings.ts';
import { ObserverLog } from '../../../cli/live/observer-log.ts';
import { checkReportOf, checkTable } from '../../../cli/migrate/check-report.ts';
import { assess } from '../../../cli/plan/assessment.ts';
import { daemonSet, deployment, disruptionBudget, pod } from '../../../lab/workloads.ts';
import { configSchema } from '../../../model/config/config.ts';
import { instanceType } from '../planner/builders.ts';

const POOL = 'karpenter.sh/nodepool';
const SIZE = { cpu: '8', memory: '16Gi' };

const sold = (name, price, zone, capacityType, arch = 'amd64') =>
  instanceType(name, price, SIZE, { arch, offerings: [{ zone, capacityType, priceMicros: price }] });
const TYPES = [sold('steady', 300_000, 'a', 'on-demand'), sold('cheap', 100_000, 'b', 'spot')];

const node = (name, labels = {}, annotations = {}) => ({
  kind: 'Node',
  metadata: {
    name,
    annotations,
    labels: {
      ...{ [POOL]: 'general', 'karpenter.sh/capacity-type': 'on-demand', 'topology.kubernetes.io/zone': 'a' },
      ...{ 'kubernetes.io/arch': 'amd64', 'node.kubernetes.io/instance-type': 'steady', ...labels },
    },
  },
  status: { allocatable: { ...SIZE, pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] },
});

function running(kind, app, nodeName, { spec, ...options } = {}) {
  const made = pod(`${app}-${nodeName}`, { cpu: '100m', labels: { app }, ...options, spec: { nodeName, ...spec } });
  const ownerReferences = kind ? [{ kind, name: app, controller: true }] : [];
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
  return { ...made, metadata: { ...made.metadata, ownerReferences }, status };
}

const withProfiles = (...profiles) => settingsOf({ config: configSchema.parse({ profiles }), types: TYPES });
const GENERAL = { name: 'general', labels: { [POOL]: 'general' } };
const SPOT = { key: 'neap.sh/capacity-type', values: ['spot'] };

const check = (objects, settings = withProfiles(GENERAL), choice = {}) =>
  checkReportOf(Input.ofCluster(objects), settings, choice);
const listed = ({ findings }) => findings.map(({ outcome, cause, subject }) => `${outcome} ${cause} ${subject}`);

const selecting = (key, value) => ({ spec: { nodeSelector: { [key]: value } } });
const STRANDED = [
  node('old-1', { team: 'x', tier: 'y' }),
  node('old-2', { team: 'x' }),
  running('ReplicaSet', 'web', 'old-1', selecting('team', 'x')),
  running('ReplicaSet', 'web', 'old-2', selecting('team', 'x')),
  running('StatefulSet', 'db', 'old-1', selecting('tier', 'y')),
  running('ReplicaSet', 'fine', 'old-1', selecting(POOL, 'general')),
  daemonSet('falco', selecting('team', 'x')),
  running('DaemonSet', 'falco', 'old-1'),
];

test('it lists every workload of a node that would be stranded, and a DaemonSet that no new node would run', async () => {
  const report = await check(STRANDED);
  expect(listed(report)).toEqual([
    'stranded daemon-set DaemonSet default/falco',
    'stranded no-fit ReplicaSet default/web',
    'stranded no-fit StatefulSet default/db',
  ]);
  expect(report).toMatchObject({ ok: false, nodes: ['old-1', 'old-2'], pods: 4, newNodes: 1, hourlyCost: 0.3 });
  expect(report.findings[1]).toMatchObject({ nodes: ['old-1', 'old-2'], detail: expect.stringContaining('team=x') });
  expect(checkTable(report)).toMatch(/^ReplicaSet default\/web +2 +no-fit +.*team=x[^]*^Remedy for no-fit: Give a/m);

  const mended = withProfiles({ ...GENERAL, labels: { ...GENERAL.labels, team: 'x', tier: 'y' } });
  expect(await check(STRANDED, mended)).toMatchObject({ ok: true, findings: [] });
});

test('the observer names them all too', async () => {
  const lines = [];
  const log = pino({}, { write: (line) => lines.push(JSON.parse(line)) });
  const [input, settings] = [Input.ofCluster(STRANDED), withProfiles(GENERAL)];
  new ObserverLog(log, new Registry()).write(await assess(input, settings), await checkReportOf(input, settings));
  const of = (name) => lines.filter(({ event }) => event === name);
  expect(of('WouldStrand').map(({ subject }) => subject)).toEqual([
    'DaemonSet default/falco',
    'ReplicaSet default/web',
    'StatefulSet default/db',
  ]);
  const counted = of('CountedAsItIs').flatMap(({ pods }) => pods);
  expect(counted.sort()).toEqual(['default/db-old-1', 'default/web-old-1', 'default/web-old-2']);
});

test('it says when the capacity type, architecture, zone or NodePool would change, or a DaemonSet be left behind', async () => {
  const notIn = { matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['cheap'] }] };
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [notIn] } } };
  const objects = [
    node('old', { 'kubernetes.io/arch': 'arm64', tier: 'dear' }),
    running('ReplicaSet', 'web', 'old', { spec: { affinity } }),
    daemonSet('falco', selecting(POOL, 'general')),
    running('DaemonSet', 'falco', 'old'),
  ];
  const spot = { name: 'spot', weight: 10, labels: { [POOL]: 'spot' }, requirements: [SPOT] };
  const { ok, findings } = await check(objects, withProfiles(GENERAL, spot));
  expect([ok, Object.fromEntries(findings.map(({ cause, detail }) => [cause, detail]))]).toEqual([
    true,
    {
      'capacity-type': 'its capacity type would change from 1 × on-demand to 1 × spot',
      architecture: 'its architecture would change from 1 × arm64 to 1 × amd64',
      zone: 'its zone would change from a to b',
      'node-pool': 'its NodePool would change from 1 × general to 1 × spot',
      label: expect.stringMatching(/^its node affinity names tier, which its new nodes would lack/),
      'daemon-set': expect.stringMatching(/^it would no longer run beside ReplicaSet default\/web: .*nodepool=general/),
    },
  ]);
});

test('it lists what would keep a node from being emptied', async () => {
  const report = await check([
    node('old', {}, { 'karpenter.sh/do-not-disrupt': 'true' }),
    running(undefined, 'debug', 'old'),
    running('Job', 'batch', 'old'),
    running('StatefulSet', 'history', 'old', { namespace: 'temporal' }),
    running('StatefulSet', 'db', 'old'),
    disruptionBudget('db', { app: 'db', maxUnavailable: 0 }),
    running('ReplicaSet', 'theirs', 'old', { annotations: { 'neap.sh/ignore': 'true' } }),
  ]);
  expect(listed(report)).toEqual([
    'blocked job Job default/batch',
    'blocked protected Node old',
    'blocked bare-pod Pod default/debug-old',
    'blocked no-room ReplicaSet default/theirs',
    'blocked pod-disruption-budget StatefulSet default/db',
    'blocked essential-pod StatefulSet temporal/history',
  ]);
});

test('it names a budget of 0, for which the migration would wait for ever', async () => {
  const objects = [node('old-1'), node('old-2'), node('other', { [POOL]: 'other' })];
  const withBudget = (nodes, reasons) => withProfiles({ ...GENERAL, disruption: { budgets: [{ nodes, reasons }] } });
  expect(await check(objects, withBudget('0%', ['drift']))).toMatchObject({
    ok: false,
    findings: [{ outcome: 'blocked', cause: 'budget', subject: 'Profile general', nodes: ['old-1', 'old-2'] }],
  });
  expect(listed(await check(objects, withBudget(0, ['empty', 'consolidation'])))).toEqual([]);
  expect(listed(await check(objects, withBudget('1%', ['drift'])))).toEqual([]);
  const config = configSchema.parse({ disruption: { budgets: [{ nodes: 0 }] } });
  expect(listed(await check(objects, settingsOf({ config, types: TYPES })))).toEqual(['blocked budget Cluster']);
});

test('it checks only the chosen nodes, and says when pods would move to a foreign node that stays', async () => {
  const objects = [node('old-1'), node('old-2'), running('ReplicaSet', 'web', 'old-1')];
  expect(listed(await check(objects, undefined, { names: ['old-1'] }))).toEqual([
    'changed foreign-node ReplicaSet default/web',
  ]);
  await expect(check(objects, undefined, { names: ['old-3'] })).rejects.toThrow('there is no Node named old-3');
});

test('manifests without Nodes are checked too', async () => {
  const objects = [
    deployment('web', selecting('team', 'x')),
    deployment('fine'),
    daemonSet('falco', selecting('a', 'b')),
  ];
  expect(listed(await check(objects))).toEqual([
    'stranded daemon-set DaemonSet default/falco',
    'stranded no-fit Deployment default/web',
  ]);
});
