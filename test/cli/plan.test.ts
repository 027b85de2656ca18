import { spawnSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import {
  asking,
  CATALOG,
  file,
  folder,
  list,
  NEAP,
  neapPlan,
  object,
  ownedBy,
  planned,
  podsIn,
  type,
  typesIn,
  workload,
} from './rig.ts';

const web = (replicas, podSpec = asking(1)) => workload('Deployment', 'web', { replicas }, podSpec);
const node = (name, cpu, spec = {}, labels = {}) =>
  object('Node', name, { spec, status: { allocatable: { cpu, memory: '8Gi', pods: 110 } } }, { labels });

test('JSON gives the new nodes, their pods, the cost and the reasons', () => {
  const huge = workload('Deployment', 'huge', {}, asking(900));
  expect(planned(list(web(1), huge, workload('DaemonSet', 'agent', {}, asking('500m'))))).toMatchObject({
    hourlyCost: 1,
    monthlyCost: 730,
    lowerBound: 0.4,
    planMs: expect.any(Number),
    nodes: [
      { instanceType: 'small', capacityType: 'on-demand', price: 1, pods: ['default/web-0'], fill: { cpu: 0.75 } },
    ],
    unschedulable: [{ pod: 'default/huge-0', reason: expect.stringContaining('needs 900 CPUs') }],
  });
});

test('the table shows fill, the monthly total, the lower bound and refusals by reason', () => {
  const input = list(web(9), workload('Deployment', 'huge', { replicas: 5 }, asking(900)), object('Service', 'web'));
  const { status, stdout } = neapPlan(['-f', '-', '--catalog', CATALOG], input);
  expect(status).toBe(0);
  expect(stdout).toMatch(/1 +large +on-demand +3.0000 +3.0000 +\d +\d+%/);
  expect(stdout).toContain('3 new nodes for 9 pods: $5.00/h, $3,650.00 a month.');
  expect(stdout).toContain('48.1% above the lower bound of $3.375/h');
  expect(stdout).toMatch(/5 unschedulable pods:\n.*and 2 more\n +needs 900 CPUs/);
  expect(stdout).toContain('skipped: Service (1)');
});

test('with no catalog it says that it uses the sample, and no limit applies', () => {
  const { stdout, stderr } = neapPlan(['-f', '-', '-o', 'json'], web(2000));
  expect(stderr).toContain('sample catalog');
  expect(JSON.parse(stdout).hourlyCost).toBeGreaterThan(25);
  expect(neapPlan(['-f', '-'], web(1)).stdout).toContain('sample catalog');
});

test("a configuration needs no cluster, and its limits count Neap's existing nodes", () => {
  const config = file('limit.yaml', 'limits: { nodes: 2 }\nprices: { nodeFee: 0.5 }');
  const own = node('own', 0, {}, { 'neap.sh/profile': 'default', 'node.kubernetes.io/instance-type': 'small' });
  const plan = planned(list(web(20), own, node('other', 0)), '--config', config);
  expect(plan).toMatchObject({ hourlyCost: 3.5, nodes: [{ instanceType: 'large' }] });
  expect(plan.unschedulable[0].reason).toContain('limits.nodes');
});

test('a catalog is not filtered by class or architecture, while arm64 and spot must still be asked for', () => {
  const spot = { offerings: [{ zone: 'a', capacityType: 'spot', price: 0.01 }] };
  const catalog = file('mixed.json', {
    instanceTypes: [
      type('burst', 2, 1, { labels: { 'neap.sh/instance-class': 'burstable' } }),
      type('arm', 2, 0.5, { arch: 'arm64' }),
      type('spot', 2, 0, spot),
    ],
  });
  const onArm = workload('Job', 'build', {}, asking(1, { nodeSelector: { 'kubernetes.io/arch': 'arm64' } }));
  expect(typesIn(planned(list(web(1), onArm), '--catalog', catalog))).toEqual(['arm', 'burst']);
});

test('existing nodes take pods, less what is bound there and a DaemonSet that is yet to start', () => {
  const plan = planned(
    list(
      web(3),
      node('roomy', 4),
      node('cordoned', 64, { unschedulable: true }),
      object('Pod', 'old', { spec: asking(1, { nodeName: 'roomy' }) }),
      object('Pod', 'done', { spec: asking(2, { nodeName: 'roomy' }), status: { phase: 'Succeeded' } }),
      workload('DaemonSet', 'agent'),
    ),
  );
  expect(plan.placements).toEqual([{ node: 'roomy', pods: ['default/web-0', 'default/web-1'] }]);
  expect(podsIn(plan)).toEqual(['default/web-2']);
});

test('a workload is counted once, whichever of its ReplicaSet and pods the input holds', () => {
  const replicaSet = workload('ReplicaSet', 'web-5d9', { replicas: 2 }, asking(1), ownedBy('Deployment', 'web'));
  const pod = object('Pod', 'web-5d9-x', { spec: asking(1) }, ownedBy('ReplicaSet', 'web-5d9'));
  expect(podsIn(planned(list(web(2), replicaSet)))).toEqual(['default/web-0', 'default/web-1']);
  expect(podsIn(planned(list(replicaSet)))).toEqual(['default/web-5d9-0', 'default/web-5d9-1']);
  expect(podsIn(planned(list(web(2), replicaSet, pod)))).toEqual(['default/web-5d9-x']);
  expect(podsIn(planned(list(web(2), pod)))).toEqual(['default/web-5d9-x']);
});

test('a Job has as many pods as can run at once', () => {
  const plan = planned(
    list(
      workload('Job', 'plain'),
      workload('Job', 'few', { parallelism: 5, completions: 2 }),
      { ...workload('Job', 'late', { parallelism: 5, completions: 9 }), status: { succeeded: 8 } },
      workload('Job', 'held', { suspend: true }),
      { ...workload('Job', 'over'), status: { conditions: [{ type: 'Failed', status: 'True' }] } },
      { ...workload('Job', 'foreign'), apiVersion: 'batch.volcano.sh/v1alpha1' },
    ),
  );
  expect(podsIn(plan)).toEqual(['default/few-0', 'default/few-1', 'default/late-0', 'default/plain-0']);
});

test('two workloads of one name get distinct pods', () => {
  expect(podsIn(planned(list(web(1), workload('StatefulSet', 'web'))))).toEqual(['default/web-0', 'default/web-1']);
});

test("pods get their namespace's default requests", () => {
  const limits = object('LimitRange', 'defaults', { spec: { limits: [{ type: 'Container', default: { cpu: 5 } }] } });
  expect(typesIn(planned(list(web(1, { containers: [{ name: 'main' }] }), limits)))).toEqual(['large']);
});

test("a StatefulSet's claims keep its pods to the zones of their StorageClass", () => {
  const allowedTopologies = [{ matchLabelExpressions: [{ key: 'topology.kubernetes.io/zone', values: ['b'] }] }];
  const storage = { provisioner: 'ebs.csi.aws.com', volumeBindingMode: 'WaitForFirstConsumer', allowedTopologies };
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { storageClassName: 'fast' } }];
  const database = workload('StatefulSet', 'db', { replicas: 2, volumeClaimTemplates }, asking(2));
  const { nodes } = planned(list(database, object('StorageClass', 'fast', storage)));
  expect(nodes.map(({ zone }) => zone)).toEqual(['b', 'b']);
});

test("a chart's claims need no StorageClass in the input", () => {
  const volumeClaimTemplates = [
    { metadata: { name: 'data' }, spec: { storageClassName: 'fast' } },
    { metadata: { name: 'log' }, spec: {} },
  ];
  const plan = planned(workload('StatefulSet', 'db', { volumeClaimTemplates }));
  expect(podsIn(plan)).toEqual(['default/db-0']);
  expect(plan.notes).toEqual([expect.stringContaining('no StorageClass')]);
});

test("a spread by pod-template-hash counts the Deployment's new pods and not an older revision's", () => {
  const spread = {
    maxSkew: 1,
    topologyKey: 'topology.kubernetes.io/zone',
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: { app: 'web' } },
    matchLabelKeys: ['pod-template-hash'],
  };
  const labels = { app: 'web', 'pod-template-hash': 'older' };
  const older = ['x', 'y'].map((name) => object('Pod', name, { spec: asking(1, { nodeName: 'full' }) }, { labels }));
  const full = node('full', 2, {}, { 'topology.kubernetes.io/zone': 'a' });
  const { nodes } = planned(list(web(2, asking(1, { topologySpreadConstraints: [spread] })), full, ...older));
  expect(nodes.map(({ zone }) => zone).sort()).toEqual(['a', 'b']);
});

test('a long plan reaches a pipe whole, and a reader that leaves early is no error', () => {
  expect(podsIn(planned(web(20_000)))).toHaveLength(20_000);
  const script = 'set -o pipefail; "$0" "$1" plan -f "$2" --catalog catalog.json -o json | head -n 1';
  const args = ['-c', script, process.execPath, NEAP, file('many.json', web(20_000))];
  expect(spawnSync('bash', args, { cwd: folder, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stdout: '{\n',
    stderr: '',
  });
});

test('it loads no client for Temporal, Kubernetes or a cloud', () => {
  const hook = `import { registerHooks } from 'node:module';
    registerHooks({
      load(url, context, next) {
        const loaded = next(url, context);
        // The bundle names each module that it holds in a comment.
        console.error(url, ...(String(loaded.source).match(/^.. node_modules.*/gm) ?? []));
        return loaded;
      },
    });`;
  const args = ['--import', `./${file('hook.mjs', hook)}`, NEAP, 'plan', '-f', file('web.json', web(1))];
  const { stderr } = spawnSync(process.execPath, args, { cwd: folder, encoding: 'utf8' });
  expect(stderr).toContain('commander');
  expect(stderr).not.toMatch(/@temporalio|@kubernetes|@aws-sdk/);
});

test('no more memory is bought than limits.memory allows', () => {
  const plan = planned(web(20), '--config', file('memory.yaml', 'limits: { memory: 32Gi }'));
  expect(typesIn(plan)).toEqual(['large']);
  expect(plan.unschedulable[0].reason).toContain('limits.memory');
});

test('nothing is bought for pods below pods.minPriority', () => {
  const ranked = (name, priority) => workload('Deployment', name, {}, asking(2, { priority }));
  const config = file('priority.yaml', 'pods: { minPriority: 100 }');
  const plan = planned(list(ranked('low', 99), ranked('high', 100)), '--config', config);
  expect(podsIn(plan)).toEqual(['default/high-0']);
});
