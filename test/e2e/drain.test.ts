import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { deployment, disruptionBudget, pod } from '../../lab/workloads.ts';
import { fullTest } from '../support/tiers.ts';
import { isTainted, onlyTypes, startWorld } from '../support/world.ts';

const profiles = [{ name: 'default', requirements: onlyTypes('m5.xlarge') }];

let world, lab;
beforeAll(async () => {
  world = await startWorld();
  lab = world.lab;
  await world.start('run');
});
afterEach(() => world.backToZero());
afterAll(() => world?.stop());

fullTest(
  'evicts critical pods last, gives each pod its whole grace period, and leaves DaemonSet pods to the end',
  async () => {
    await world.configure({ profiles, drain: { timeout: '1s' } });
    const node = await world.deploy(
      deployment('slow', {
        cpu: 1,
        annotations: { 'lab.neap.sh/stop-seconds': '6' },
        spec: { terminationGracePeriodSeconds: 3600 },
      }),
    );
    await world.deploy(deployment('dns', { spec: { priorityClassName: 'system-cluster-critical' } }));
    const podsHere = () => lab.kube.list('/api/v1/pods', { fieldSelector: `spec.nodeName=${node.metadata.name}` });
    await world.workflowOf(node).signal('drain');

    await world.waiting(node, /pods to stop: default\/slow/);
    const during = await podsHere();
    const leaving = during.filter(({ metadata }) => metadata.deletionTimestamp);
    expect(leaving.map(({ metadata }) => [metadata.labels.app, metadata.deletionGracePeriodSeconds])).toEqual([
      ['slow', 3600],
    ]);
    expect(during.map(({ metadata }) => metadata.labels.app)).toContain('dns');
    expect((await world.node(node.metadata.name)).metadata.labels).toHaveProperty([
      'node.kubernetes.io/exclude-from-external-load-balancers',
    ]);

    await world.waiting(node, /pods to stop: default\/dns/);
    expect(
      (await podsHere()).filter(({ metadata }) => metadata.namespace === 'kube-system' && !metadata.deletionTimestamp),
    ).toHaveLength(2);
    expect(await world.workflowOf(node).result()).toBe('Removed: an operator asked for it.');
    await world.running('slow', 1);
  },
);

test('rolls back a drain that a budget blocks, and then leaves the node alone for as long as it has pods', async () => {
  await world.configure({ profiles, drain: { timeout: '2s', retryAfter: '1h' } });
  await lab.apply(disruptionBudget('web', { app: 'web', maxUnavailable: 0 }));
  const node = await world.deploy(deployment('web', { cpu: 1 }));
  const [before] = await lab.pods('web');
  const { name } = node.metadata;
  await world.workflowOf(node).signal('drain');

  expect(await world.event(name, 'DrainRolledBack')).toBe(
    'Rolled the drain back: it waited 2s for PodDisruptionBudget default/web to allow an eviction.',
  );
  const after = await world.nodeIn('ready', name);
  expect(isTainted(after)).toBe(false);
  expect(after.metadata.labels).toEqual(node.metadata.labels);
  expect((await lab.pods('web')).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])).toEqual([
    [before.metadata.uid, undefined],
  ]);

  await world.blocker(name, /the next is not tried before/);
  await lab.scale('web', 0);
  await world.nodeGone(name);
});

fullTest('waits for volumes to detach before it terminates', async () => {
  await world.configure({ profiles });
  const node = await world.deploy(deployment('web', { cpu: 1 }));
  const attachment = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'VolumeAttachment',
    metadata: { name: 'data' },
    spec: { attacher: 'ebs.csi.aws.com', nodeName: node.metadata.name, source: { persistentVolumeName: 'data' } },
  };
  await lab.apply(attachment);
  await lab.scale('web', 0);

  await world.waiting(node, /volumes to detach: data/);
  expect(world.cloud.live().map(({ state }) => state)).toEqual(['running']);
  await lab.remove(attachment);
  await world.nodeGone(node.metadata.name);
});

fullTest('refuses to drain a node with a protected pod, a bare pod, or a pod that Neap depends on', async () => {
  await world.configure({ profiles, drain: { essentialPods: [{ labels: { role: 'database' } }] } });
  const node = await world.deploy(deployment('web', { cpu: 1 }));
  const blockers = [
    [
      deployment('job', { annotations: { 'neap.sh/do-not-evict': 'true' } }),
      /pod default\/job-\S+ is protected by neap\.sh\/do-not-evict/,
    ],
    [
      deployment('frontend', { labels: { 'app.kubernetes.io/name': 'temporal' } }),
      /pod default\/frontend-\S+ is one that Neap itself depends on/,
    ],
    [
      deployment('postgres', { labels: { role: 'database' } }),
      /pod default\/postgres-\S+ is one that Neap itself depends on/,
    ],
    [pod('bare'), /pod default\/bare has no controller/],
  ];
  for (const [manifest, reason] of blockers) {
    await lab.apply(manifest);
    await world.running(manifest.metadata.name, 1);
    const { code, stdout } = await world.neap.command(['drain', node.metadata.name]);
    expect([code, stdout]).toEqual([1, expect.stringMatching(reason)]);
    await lab.remove(manifest);
    await world.running(manifest.metadata.name, 0);
  }
  expect(await world.events(node.metadata.name, 'Draining')).toEqual([]);
});

fullTest('does not evict, again and again, a pod that tolerates the drain taint', async () => {
  await world.configure({ profiles, limits: { nodes: 1 }, drain: { timeout: '2s', retryAfter: '0' } });
  const node = await world.deploy(deployment('sticky', { cpu: 1, spec: { tolerations: [{ operator: 'Exists' }] } }));
  await world.workflowOf(node).signal('drain');

  expect(await world.event(node.metadata.name, 'DrainRolledBack')).toMatch(/tolerates the drain taint/);
  const created = await lab.kube.list('/api/v1/events', { fieldSelector: 'reason=SuccessfulCreate' });
  expect(created.filter(({ message }) => message.includes('sticky'))).toHaveLength(2);
});
