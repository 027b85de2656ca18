import { expect, test } from '@jest/globals';
import { object } from './files.ts';
import { imported, is } from './import-rig.ts';

const TYPE = 'node.kubernetes.io/instance-type';
const GROUP = 'eks.amazonaws.com/nodegroup';

let count = 0;
const node = (labels: object, taints: object[] = [], providerID = 'aws:///us-east-1a/i-1') => {
  const name = `n${++count}`;
  const automatic = { 'kubernetes.io/hostname': name, 'topology.ebs.csi.aws.com/zone': 'a', [TYPE]: 'm5.large' };
  return object('Node', name, { providerID, taints }, { labels: { ...automatic, ...labels } });
};

const deployment = (...flags: string[]) => {
  const container = { command: ['./cluster-autoscaler'], args: flags, env: [{ name: 'SECRET', value: 'hunter2' }] };
  return object('Deployment', 'autoscaler', { template: { spec: { containers: [container] } } });
};

const DEDICATED = { key: 'dedicated', value: 'batch', effect: 'NoSchedule' };
const STARTING = { key: 'example.com/starting', effect: 'NoExecute' };
const BATCH = { [GROUP]: 'Batch_Spot', 'eks.amazonaws.com/capacityType': 'SPOT', team: 'data' };

const NODES = [
  node({ [GROUP]: 'web' }, [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }]),
  node({ ...BATCH, debug: 'true' }, [DEDICATED, STARTING]),
  node({ ...BATCH, [TYPE]: 'c7g.large' }, [
    DEDICATED,
    { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' },
  ]),
  node({ [GROUP]: 'windows', 'kubernetes.io/os': 'windows' }),
  node({ 'karpenter.sh/nodepool': 'a' }),
  node({ 'eks.amazonaws.com/compute-type': 'fargate' }),
];

test('each node group becomes a profile with the types, labels and taints that its nodes share', async () => {
  const { config, notCarried } = await imported([deployment('--startup-taint=example.com/starting'), ...NODES]);
  expect(config.profiles).toEqual([
    {
      name: 'web',
      requirements: [is(TYPE, 'In', 'm5.large'), is('neap.sh/capacity-type', 'In', 'on-demand')],
      aws: { imageFamily: 'al2023' },
    },
    {
      name: 'batch-spot',
      requirements: [is(TYPE, 'In', 'c7g.large', 'm5.large'), is('neap.sh/capacity-type', 'In', 'spot')],
      labels: { team: 'data' },
      taints: [DEDICATED],
      startupTaints: [STARTING],
      aws: { imageFamily: 'al2023' },
    },
  ]);
  expect(notCarried.map(({ setting }) => setting)).toEqual([
    `Node group web: labels.${GROUP}`,
    `Node group Batch_Spot: labels.${GROUP}`,
    'Node group Batch_Spot: labels.debug',
    'Node group windows',
  ]);
});

test('the flags become limits, policy, sizes and weights, and the others are listed', async () => {
  const flags = `--v=4 --cloud-provider=aws --max-nodes-total 40 --cores-total=0:320 --memory-total=0:1024
    --scale-down-utilization-threshold=0.65 --scale-down-unneeded-time=5m --skip-nodes-with-local-storage=false
    --expendable-pods-priority-cutoff -5 --max-node-provision-time=8m --expander=priority,least-waste
    --nodes=2:10:eks-web-1a2b --nodes=0:3:eks-gone-3c4d --scan-interval=30s --invented`.split(/\s+/);
  const priorities = {
    ...object('ConfigMap', 'cluster-autoscaler-priority-expander'),
    data: { priorities: '50: [.*Spot.*]\n10: [.*]' },
  };
  const result = await imported([deployment(...flags), priorities, ...NODES.slice(0, 2)]);
  expect(result.config).toMatchObject({
    limits: { nodes: 40, cpu: 320, memory: '1024Gi' },
    disruption: { consolidation: 'WhenUnderutilized', utilizationPercent: 65, emptyFor: '5m', evictLocalStorage: true },
    pods: { minPriority: '-5' },
    launch: { registrationTimeout: '8m' },
    profiles: [{ minNodes: 2, limits: { nodes: 10 }, weight: 10 }, { weight: 50 }],
  });
  expect(result.lost.filter((name) => name.startsWith('--'))).toEqual(['--nodes[1]', '--scan-interval', '--invented']);
  expect(JSON.stringify(result)).not.toContain('hunter2');
});

test('the sizes of a group that is named by its URL are carried', async () => {
  const url = 'https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/gke-shop-api-1a2b-grp';
  const nodes = [node({ 'cloud.google.com/gke-nodepool': 'api' }, [], 'gce://project/zone/name')];
  const { profile } = await imported([deployment(`--nodes=2:10:${url}`), ...nodes]);
  expect(profile).toMatchObject({ minNodes: 2, limits: { nodes: 10 } });
});

test('with scale-down off, no profile removes a node for a saving', async () => {
  const { profile } = await imported([deployment('--scale-down-enabled=false'), NODES[0]]);
  expect(profile.disruption.budgets).toEqual([{ nodes: 0, reasons: ['empty', 'consolidation'] }]);
});

test("a cloud's own autoscaler is imported from the Nodes alone, without the labels that the cloud keeps", async () => {
  const labels = {
    'cloud.google.com/gke-nodepool': 'api',
    'cloud.google.com/gke-spot': 'true',
    [TYPE]: 'n2-standard-4',
    a: 'b',
  };
  const { config, profile, lost } = await imported([node(labels, [], 'gce://project/zone/name')]);
  expect([config.cloud, profile.labels, lost]).toEqual(['gke', { a: 'b' }, ['labels.cloud.google.com/gke-nodepool']]);
  expect(profile.requirements[1]).toEqual(is('neap.sh/capacity-type', 'In', 'spot'));
});

test('nodes that name no group are grouped by their labels and taints', async () => {
  const { config } = await imported([
    node({ a: '1', id: 'x' }),
    node({ a: '1', id: 'y' }),
    node({ a: '1', id: 'z' }, [DEDICATED]),
  ]);
  expect(config.profiles.map(({ name, taints }) => [name, taints])).toEqual([
    ['nodes', undefined],
    ['nodes-2', [DEDICATED]],
  ]);
});

test('the Deployment without the Nodes is refused', async () => {
  await expect(imported([deployment()])).rejects.toThrow('kubectl get nodes');
});

test('labels that were set by hand in the domain of an agent are carried or listed', async () => {
  const labels = { [GROUP]: 'gpu', 'nvidia.com/gpu.present': 'true', 'kubernetes.io/lifecycle': 'spot' };
  const { config, notCarried } = await imported([node(labels)]);
  expect(config.profiles[0].labels).toEqual({ 'nvidia.com/gpu.present': 'true' });
  expect(notCarried.map(({ setting }) => setting)).toContain('Node group gpu: labels.kubernetes.io/lifecycle');
});
