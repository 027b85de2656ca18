import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { zoneIdOf } from '../../../lab/aws/account.ts';
import { waitFor } from '../../../lab/wait.ts';
import { daemonSet, deployment } from '../../../lab/workloads.ts';
import { startWorld } from '../../support/world.ts';

const CAPACITY = 'karpenter.sh/capacity-type';
const FAMILY = 'karpenter.k8s.aws/instance-family';

let world, lab;

beforeAll(async () => {
  world = await startWorld();
  ({ lab } = world);
  await world.start('run');
});
afterEach(async () => {
  lab.kubelets.surprise = undefined;
  await lab.kube.request('DELETE', '/apis/apps/v1/namespaces/default/daemonsets');
  await world.backToZero();
});
afterAll(() => world?.stop());

const requiring = (...matchExpressions) => ({
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
  },
});

test("a pod and a DaemonSet that were written for Karpenter run, on the one node that's bought", async () => {
  const requirements = [
    { key: CAPACITY, values: ['spot', 'on-demand'] },
    { key: 'neap.sh/capacity-type', operator: 'Exists' },
  ];
  await world.configure({
    profiles: [{ name: 'moved', labels: { 'karpenter.sh/nodepool': 'general' }, requirements }],
  });
  const bought = world.ledger();
  await lab.apply(daemonSet('agent', { cpu: 1, spec: { nodeSelector: { 'karpenter.sh/nodepool': 'general' } } }));
  const spec = requiring(
    { key: CAPACITY, operator: 'NotIn', values: ['spot'] },
    { key: 'karpenter.k8s.aws/instance-cpu-manufacturer', operator: 'In', values: ['intel'] },
    { key: 'topology.k8s.aws/zone-id', operator: 'In', values: [zoneIdOf('us-east-1b')] },
    { key: 'failure-domain.beta.kubernetes.io/region', operator: 'Exists' },
  );
  await world.deploy(deployment('web', { cpu: 1, spec }));
  await world.running('agent', 1);
  expect(bought()).toMatchObject([{ zone: 'us-east-1b', capacityType: 'on-demand' }]);
});

test('a node that registers without the labels gets them before a pod that avoids them is bound, and stays', async () => {
  await world.configure({ profiles: [{ name: 'old', requirements: [{ key: FAMILY, values: ['m5'] }] }] });
  lab.kubelets.surprise = (machine) => ({
    ...machine,
    labels: Object.fromEntries(Object.entries(machine.labels).filter(([key]) => !/^(karpenter|eks)\./.test(key))),
  });
  const bought = world.ledger();
  await lab.apply(deployment('shy', { cpu: '100m', spec: requiring({ key: FAMILY, operator: 'DoesNotExist' }) }));
  const { metadata } = await world.deploy(deployment('web', { cpu: 1 }));
  expect(metadata.labels).toMatchObject({ [FAMILY]: 'm5', 'eks.amazonaws.com/capacityType': 'ON_DEMAND' });

  const labels = { 'karpenter.sh/nodepool': 'general' };
  await world.configure({ profiles: [{ name: 'old', labels, requirements: [{ key: FAMILY, values: ['m5'] }] }] });
  await waitFor(
    'the NodePool label',
    async () => (await world.node(metadata.name)).metadata.labels['karpenter.sh/nodepool'],
  );
  await world.sweepPassed();
  expect((await lab.pods('shy')).map(({ spec }) => spec.nodeName)).toEqual([undefined]);
  expect(await world.workflows("WorkflowType = 'disruption' AND ExecutionStatus = 'Running'")).toEqual([]);
  expect(bought()).toMatchObject([{ state: 'running' }]);
});

// The pods differ in size, because misses are counted by the pod's shape.
test.each([
  ['label', { cpu: 1.5, labels: { 'example.com/agent': 'yes' } }],
  ['static-pod', { cpu: 1.4, staticPods: [{ name: 'agent', requests: { cpu: '1' } }] }],
])('an unknown %s that takes room costs one machine that is too small', async (name, { cpu, labels, staticPods }) => {
  await world.configure({ profiles: [{ name }] });
  lab.kubelets.surprise = (machine) => ({ ...machine, labels: { ...machine.labels, ...labels }, staticPods });
  await lab.apply(daemonSet('agent', { cpu: 1, spec: { nodeSelector: { 'example.com/agent': 'yes' } } }));
  const bought = world.ledger();
  const sizes = () => bought().map(({ instanceType }) => instanceType.replace(/.*\./, ''));
  await world.deploy(deployment(name, { cpu }));
  expect(sizes()).toEqual(['large', 'xlarge']);

  // With no node left, and for a type that has never been bought.
  await world.backToZero();
  await world.deploy(deployment('db', { cpu, memory: '12Gi' }));
  expect(sizes()).toEqual(['large', 'xlarge', 'xlarge']);
});

test('a label that an operator puts on every node buys no machine', async () => {
  await world.configure({ profiles: [{ name: 'by-hand' }] });
  await lab.apply(deployment('web', { replicas: 2, cpu: 1.3 }));
  for (const { spec } of await world.running('web', 2)) {
    await world.nodeIn('ready', spec.nodeName);
    const body = { metadata: { labels: { special: 'yes' } } };
    const options = { body, query: { fieldManager: 'kubectl-label' }, contentType: 'application/merge-patch+json' };
    await lab.kube.request('PATCH', `/api/v1/nodes/${spec.nodeName}`, options);
  }
  const bought = world.ledger();
  await lab.apply(deployment('picky', { cpu: 1.5, spec: { nodeSelector: { special: 'yes' } } }));
  const [{ metadata }] = await waitFor(
    'its pod',
    async () => (await lab.pods('picky')).length > 0 && lab.pods('picky'),
  );
  expect(await world.event(metadata.name, 'NoNodeBought')).toContain('special');
  expect(bought()).toEqual([]);
});
