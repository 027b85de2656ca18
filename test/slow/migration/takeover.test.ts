/** The path of docs/getting-started/trial.md, under the chart's roles. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Watch } from '../../../activities/kubernetes/api/watch.ts';
import { BEHAVIOUR } from '../../../lab/kubelet/pod-life.ts';
import { waitFor } from '../../../lab/wait.ts';
import { daemonSet, deployment, disruptionBudget, statefulSet } from '../../../lab/workloads.ts';
import { isServing, ZONE } from '../../support/availability/objects.ts';
import { runPod } from '../../support/local-pods.ts';
import { watchReadiness } from '../../support/readiness.ts';
import { complaintsOf, install, prepareForRelease } from '../../support/release.ts';
import { phaseOf, startWorld } from '../../support/world.ts';
import { addOldNode, EMPTIED, isOwn, marked, marksOn, POOL } from './old-nodes.ts';

const OLD = { 'old-1': 'us-east-1a', 'old-2': 'us-east-1b', 'old-3': 'us-east-1c', 'old-4': 'us-east-1a' };

const KARPENTER = [
  {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name: 'general' },
    spec: {
      template: {
        spec: {
          nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
          requirements: [
            { key: 'kubernetes.io/arch', operator: 'In', values: ['amd64'] },
            { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['on-demand', 'spot'] },
            { key: 'karpenter.k8s.aws/instance-category', operator: 'In', values: ['c', 'm', 'r'] },
          ],
        },
      },
      limits: { cpu: 100 },
      disruption: {
        consolidationPolicy: 'WhenEmptyOrUnderutilized',
        consolidateAfter: '1h',
        budgets: [{ nodes: '2' }],
      },
    },
  },
  {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name: 'default' },
    spec: { role: 'KarpenterNodeRole-lab', amiSelectorTerms: [{ alias: 'al2023@latest' }] },
  },
];

/** As Istio's injector leaves a pod. */
function meshed(manifest) {
  const { metadata, spec } = manifest.spec.template;
  metadata.annotations = { ...metadata.annotations, [BEHAVIOUR.readySeconds]: '1' };
  spec.volumes = [
    { name: 'istio-envoy', emptyDir: { medium: 'Memory' } },
    { name: 'istio-data', emptyDir: {} },
  ];
  spec.containers.push({
    name: 'istio-proxy',
    image: 'proxyv2',
    resources: { requests: { cpu: '100m', memory: '128Mi' } },
    volumeMounts: spec.volumes.map(({ name }) => ({ name, mountPath: `/var/lib/${name}` })),
  });
  return manifest;
}

const notSpot = { matchExpressions: [{ key: 'karpenter.sh/capacity-type', operator: 'NotIn', values: ['spot'] }] };
const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [notSpot] } } };
const onPool = { spec: { nodeSelector: { [POOL]: 'general' } } };
const onCategory = { spec: { nodeSelector: { 'karpenter.k8s.aws/instance-category': 'm' } } };

/** Each replica has a disk in one zone. */
function withDisks(manifest) {
  const spec = {
    accessModes: ['ReadWriteOnce'],
    storageClassName: 'disk',
    resources: { requests: { storage: '1Gi' } },
  };
  manifest.spec.volumeClaimTemplates = [{ metadata: { name: 'data' }, spec }];
  return manifest;
}

const DISKS = [...new Set(Object.values(OLD))].map((zone, n) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: `disk-${n}` },
  spec: {
    accessModes: ['ReadWriteOnce'],
    storageClassName: 'disk',
    capacity: { storage: '1Gi' },
    claimRef: { namespace: 'default', name: `data-db-${n}` },
    hostPath: { path: '/disk' },
    nodeAffinity: {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }] },
    },
  },
}));

/** Each with the fewest Ready pods that it may have. */
const SERVICES = [
  [meshed(deployment('web', { cpu: '500m', replicas: 6, ...onPool })), 5],
  [meshed(deployment('payments', { cpu: '400m', replicas: 3, spec: { affinity } })), 2],
  [withDisks(meshed(statefulSet('db', { cpu: '600m', replicas: 3, ...onCategory }))), 2],
  [meshed(deployment('search', { cpu: '200m', replicas: 4 })), 3],
  [meshed(deployment('admin', { cpu: '100m' })), 1],
];
const BUDGETS = [
  disruptionBudget('web', { app: 'web', minAvailable: 5 }),
  disruptionBudget('payments', { app: 'payments', maxUnavailable: 1 }),
  disruptionBudget('db', { app: 'db', maxUnavailable: 1 }),
];

let world, lab, release, config;
beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  await prepareForRelease(lab);
  await Promise.all(Object.entries(OLD).map(([name, zone]) => addOldNode(lab, name, { zone })));
  await lab.apply(...DISKS);
  await lab.apply(daemonSet('falco', { cpu: '50m', ...onPool }), ...SERVICES.map(([manifest]) => manifest), ...BUDGETS);
  await waitFor('every pod to be Ready', async () => (await lab.pods()).filter(isServing).length === 17 + 4);
});
afterAll(() => world?.stop());

async function check(settings) {
  await world.neap.configure(settings);
  const args = ['migrate', 'check', '-l', POOL, '-c', world.neap.configPath, '-o', 'json'];
  const { code, stdout } = await world.neap.command(args);
  const { findings } = JSON.parse(stdout);
  return { code, held: findings.filter(({ outcome }) => outcome !== 'changed').map(({ subject }) => subject) };
}

test('the check finds what the default profile would strand, and nothing once the NodePool is imported', async () => {
  expect(await check({})).toEqual({ code: 1, held: ['DaemonSet default/falco', 'Deployment default/web'] });

  writeFileSync(join(lab.directory, 'karpenter.json'), JSON.stringify({ kind: 'List', items: KARPENTER }));
  const imported = await world.neap.command(['import', '-f', 'karpenter.json', '--cluster', 'lab', '-o', 'json']);
  expect(imported).toMatchObject({ code: 0 });
  config = JSON.parse(imported.stdout).config;
  expect(await check(config)).toEqual({ code: 0, held: [] });
  expect(lab.cloud.instances()).toEqual([]);
});

test('the migration empties the old nodes with no service below its budget, although the worker is killed', async () => {
  const values = { worker: { replicas: 1 }, dispatcher: { replicas: 1 } };
  const nodeSelector = { 'kubernetes.io/hostname': 'system' };
  release = await install(lab, { ...values, nodeSelector, config: { ...config, ...lab.config } });
  const generations = async () => {
    const kinds = ['deployments', 'statefulsets', 'daemonsets'];
    const lists = await Promise.all(kinds.map((kind) => lab.kube.list(`/apis/apps/v1/namespaces/default/${kind}`)));
    return lists.flat().map(({ metadata }) => metadata.generation);
  };
  const before = { generations: await generations(), uids: new Set((await lab.pods()).map((pod) => pod.metadata.uid)) };
  const readiness = await Promise.all(SERVICES.map(([{ metadata }]) => watchReadiness(lab, metadata.name)));
  const [hopped, draining, stop] = [new Set(), new Set(), new AbortController()];
  let mostDraining = 0;
  const follow = (path, slim) => new Watch(lab.kube, { path, slim, onError: console.error }).run(stop.signal);
  const watching = Promise.all([
    follow('/api/v1/namespaces/default/pods', ({ metadata, spec }) => {
      if (spec.nodeName in OLD && !before.uids.has(metadata.uid)) hopped.add(metadata.name);
    }),
    follow('/api/v1/nodes', (node) => {
      draining[!isOwn(node) && phaseOf(node) ? 'add' : 'delete'](node.metadata.name);
      mostDraining = Math.max(mostDraining, draining.size);
    }),
  ]);

  const inCluster = await release.dispatcher.exec('neap', 'migrate', 'check', '-l', POOL);
  expect(inCluster).toMatch(/^Checked 4 nodes[^]*Nothing is stranded or blocked/);
  expect(await release.worker.exec('neap', 'migrate', 'start', '-l', POOL)).toMatch(/is running: 0 of 4 nodes/);
  const isMidway = async () => {
    const { emptied, others = [] } = Object.groupBy(await lab.nodes(), (node) =>
      marksOn(node).includes('neap.sh/emptied') ? 'emptied' : 'others',
    );
    return emptied && others.some((node) => !isOwn(node) && phaseOf(node) === 'draining');
  };
  await waitFor('a drain after the first', isMidway, { timeoutMs: 180_000 });
  await world.kill(release.worker);
  const query = { labelSelector: 'app.kubernetes.io/component=worker' };
  const worker = await runPod(lab, (await lab.kube.list('/api/v1/namespaces/neap/pods', query))[0]);

  const progress = await worker.exec('neap', 'migrate', 'status', '--watch');
  expect(progress).toMatch(
    /is done: 4 of 4 nodes[^]*NodePool general: old-1, old-2, old-3, old-4[^]*kubectl delete node/,
  );
  for (const name of Object.keys(OLD)) await marked(world, name, EMPTIED);
  await waitFor('every pod to be Ready again', async () => {
    const pods = (await lab.pods()).filter(({ metadata }) => metadata.labels.app !== 'falco');
    return pods.length === 17 && pods.every((pod) => isServing(pod) && !(pod.spec.nodeName in OLD));
  });
  stop.abort();
  await watching;

  const least = (await Promise.all(readiness.map((end) => end()))).map((seen) => seen.least);
  expect(SERVICES.filter(([, budget], n) => least[n] < budget).map(([{ metadata }]) => metadata.name)).toEqual([]);
  expect([[...hopped], await generations()]).toEqual([[], before.generations]);
  expect(mostDraining).toBeLessThanOrEqual(2);

  const own = new Map((await lab.nodes()).filter(isOwn).map(({ metadata }) => [metadata.name, metadata.labels]));
  const hosts = async (app) => (await lab.pods(app)).map(({ spec }) => spec.nodeName).filter((name) => own.has(name));
  await waitFor('falco on every new node', async () => (await hosts('falco')).length === own.size);
  expect(new Set((await hosts('payments')).map((name) => own.get(name)['neap.sh/capacity-type']))).toEqual(
    new Set(['on-demand']),
  );
  for (const app of ['web', 'payments', 'db', 'search']) expect(new Set(await hosts(app)).size).toBeGreaterThan(1);

  expect(await world.event('old-1', 'Emptied')).toContain("belongs to Karpenter's NodePool general");
  expect(await worker.exec('neap', 'why', 'node/old-1')).toMatch(/has been emptied and cordoned/);
  await waitFor('the status', async () => /The migration is done/.test(await worker.exec('neap', 'status')));
  expect(complaintsOf([...release.running, worker])).toEqual([]);
}, 600_000);
