/** Valid inputs of `neap import`: lists of objects, and Helm values. */
const object = (apiVersion, kind, spec, metadata = {}) => ({
  ...{ apiVersion, kind, spec },
  metadata: { name: 'web', ...metadata },
});
const list = (items) => ({ apiVersion: 'v1', kind: 'List', items });

const KARPENTER = [
  object('karpenter.sh/v1', 'NodePool', {
    weight: 10,
    limits: { cpu: '100', memory: '400Gi' },
    disruption: {
      consolidationPolicy: 'WhenEmpty',
      consolidateAfter: '5m',
      budgets: [{ nodes: '10%' }, { nodes: '0', schedule: '0 9 * * 1-5', duration: '8h', reasons: ['Drifted'] }],
    },
    template: {
      metadata: { labels: { team: 'web' } },
      spec: {
        nodeClassRef: { name: 'web' },
        expireAfter: '720h',
        taints: [{ key: 'team', value: 'web', effect: 'NoSchedule' }],
        requirements: [
          { key: 'karpenter.k8s.aws/instance-family', operator: 'In', values: ['m5', 'c6i'] },
          { key: 'karpenter.k8s.aws/instance-cpu', operator: 'Gt', values: ['2'] },
        ],
      },
    },
  }),
  object('karpenter.k8s.aws/v1', 'EC2NodeClass', {
    role: 'nodes',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: [{ tags: { tier: 'private' } }],
    securityGroupSelectorTerms: [{ id: 'sg-0123456789abcdef0' }],
    blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs: { volumeSize: '100Gi', volumeType: 'gp3' } }],
    kubelet: { maxPods: 50, kubeReserved: { cpu: '200m' }, evictionHard: { 'memory.available': '5%' } },
    userData: '#!/bin/bash\necho ready\n',
  }),
];

const AUTOSCALER_FLAGS = [
  './cluster-autoscaler',
  '--cloud-provider=aws',
  '--scale-down-unneeded-time=10m',
  '--cores-total=0:320',
  '--max-nodes-total=50',
];
const CLUSTER_AUTOSCALER = [
  object('apps/v1', 'Deployment', {
    template: { spec: { containers: [{ name: 'main', image: 'cluster-autoscaler', command: AUTOSCALER_FLAGS }] } },
  }),
  {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      name: 'a',
      labels: { 'eks.amazonaws.com/nodegroup': 'web', 'node.kubernetes.io/instance-type': 'm5.large' },
    },
    spec: { providerID: 'aws:///us-east-1a/i-0a1b2c3d4e5f60001', taints: [{ key: 'team', effect: 'NoSchedule' }] },
  },
];

const configMap = (name, data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const ON_CLUSTER_API = [
  object('apps/v1', 'Deployment', {
    template: {
      spec: {
        containers: [
          {
            command: ['/cluster-autoscaler', '--cloud-provider=clusterapi', '--expander=priority,least-waste'],
            args: ['--node-group-auto-discovery=clusterapi:namespace=shop,tier=web', '--memory-total=0:6400'],
          },
        ],
      },
    },
  }),
  object('cluster.x-k8s.io/v1beta2', 'MachineDeployment', {}, { namespace: 'shop' }),
  configMap('cluster-autoscaler-status', { status: 'nodeGroups:\n- name: MachineDeployment/shop/spot-a\n' }),
  configMap('cluster-autoscaler-priority-expander', { priorities: '10:\n- /web\n50:\n- ^Machine.*/spot-.*\n' }),
];

const LUNA = {
  labels: 'elotl-luna=true, team=ml',
  nodeTags: 'team=ml',
  binSelectPodCpuThreshold: 3,
  binSelectPodMemoryThreshold: '8Gi',
  binPackingNodePricing: 'spot,on-demand',
  maxPodsPerNode: 40,
  clusterGPULimit: 8,
  pendingPodReasonRegexp: 'Insufficient (cpu|memory)',
  scaleDown: { nodeUnneededDuration: '2m', nodeTTL: '0s' },
  aws: {
    subnets: 'subnet-0a,subnet-0b',
    blockDeviceMappings: JSON.stringify([{ DeviceName: '/dev/xvdb', Ebs: { VolumeSize: 200 } }]),
    maxSpotInterruptBucket: 1,
    imageSsmQueryGeneric: '/images/k8s-%s/latest',
  },
};

export const IMPORTS = [...[KARPENTER, CLUSTER_AUTOSCALER, ON_CLUSTER_API].map(list), LUNA];
