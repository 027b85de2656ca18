import { expect, test } from '@jest/globals';
import { parseConfig } from '../../model/config/document.ts';
import { file, list, neap, object } from './rig.ts';

const imported = (input, ...args) => JSON.parse(neap(['import', '-f', '-', '-o', 'json', ...args], input).stdout);
const lostIn = ({ notCarried }) => notCarried.map(({ setting }) => setting.replace(/.*: /, ''));
const is = (key, operator, ...values) => ({ key, operator, values });

const pool = (name, node = {}, spec = {}) =>
  object('NodePool', name, { spec: { template: { spec: { nodeClassRef: { name: 'own' }, ...node } }, ...spec } });
const nodeClass = (spec = {}) =>
  object('EC2NodeClass', 'own', { spec: { amiSelectorTerms: [{ alias: 'al2023@latest' }], ...spec } });

test('a NodePool and its EC2NodeClass become a profile', () => {
  const requirements = [
    is('kubernetes.io/os', 'In', 'linux'),
    is('karpenter.sh/capacity-type', 'In', 'spot', 'on-demand'),
    is('karpenter.k8s.aws/instance-generation', 'Gte', '5'),
    is('team', 'In', 'data'),
  ];
  const taints = [{ key: 'dedicated', value: 'data', effect: 'NoSchedule' }];
  const budgets = [{ nodes: '20%' }, { nodes: '0', schedule: '0 9 * * mon-fri', duration: '8h', reasons: ['Drifted'] }];
  const disruption = { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '1m', budgets };
  const node = { requirements, taints, expireAfter: '48h', terminationGracePeriod: '1h' };
  const parts = ['#!/bin/sh\necho one\n', 'apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n'];
  const result = imported(
    list(
      pool('data.large', node, { disruption, weight: 10, limits: { cpu: 1000, 'nvidia.com/gpu': 4 } }),
      nodeClass({
        instanceProfile: 'nodes',
        kubelet: { maxPods: 58 },
        subnetSelectorTerms: [{ tags: { discovery: 'test' } }],
        securityGroupSelectorTerms: [{ id: 'sg-1' }, { id: 'sg-2' }],
        blockDeviceMappings: [
          { deviceName: '/dev/xvda', ebs: { volumeSize: '100Gi', volumeType: 'gp3', encrypted: true } },
          { deviceName: '/dev/xvdf', ebs: { volumeSize: '1Ti', snapshotID: 'snap-01' } },
        ],
        userData: `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n--B\nContent-Type: text/x-shellscript\n\n${parts[0]}\n--B\nContent-Type: application/node.eks.aws\n\n${parts[1]}\n--B--\n`,
      }),
    ),
  );
  expect(result.notCarried).toEqual([]);
  const [
    {
      aws: { userData, ...aws },
      ...profile
    },
  ] = result.config.profiles;
  expect(userData.map((part) => part.trim())).toEqual(parts.map((part) => part.trim()));
  expect(aws).toEqual({
    imageFamily: 'al2023',
    instanceProfile: 'nodes',
    subnetTags: { discovery: 'test' },
    securityGroups: ['sg-1', 'sg-2'],
    diskGiB: 100,
    disk: { type: 'gp3' },
    blockDevices: [{ device: '/dev/xvdf', sizeGiB: 1024, snapshot: 'snap-01' }],
  });
  expect(profile).toEqual({
    name: 'data-large',
    requirements: [
      is('neap.sh/capacity-type', 'In', 'spot', 'on-demand'),
      is('neap.sh/instance-generation', 'Gt', '4'),
      is('kubernetes.io/arch', 'In', 'amd64', 'arm64'),
      is('neap.sh/instance-class', 'NotIn', 'confidential'),
    ],
    labels: { 'karpenter.sh/nodepool': 'data.large', team: 'data' },
    taints,
    weight: 10,
    limits: { cpu: 1000, gpus: 4 },
    kubelet: { maxPods: 58 },
    disruption: {
      ...{
        consolidation: 'Balanced',
        emptyFor: '1m',
        consolidateAfter: '1m',
        expireAfter: '48h',
        forceExpireAfter: '2d1h',
      },
      budgets: [{ nodes: '20%', reasons: ['empty', 'consolidation', 'drift'] }],
      windows: [{ kind: 'freeze', schedule: '0 9 * * mon-fri', duration: '8h', reasons: ['drift'] }],
    },
  });
});

test('all that is not carried is listed, whether it is unknown, unwanted or refused', () => {
  const requirements = [
    { ...is('karpenter.sh/capacity-type', 'In', 'reserved', 'spot'), minValues: 2 },
    is('karpenter.k8s.aws/instance-nitro-enclaves-supported', 'In', 'true'),
  ];
  const budgets = [{ nodes: '5', schedule: '@daily', duration: '1h' }];
  const result = imported(
    list(
      pool(
        'a',
        { requirements, invented: { deep: 1 } },
        { disruption: { budgets }, limits: { cpu: 'lots', memory: '1Ti' } },
      ),
      pool('windows', { requirements: [is('kubernetes.io/os', 'In', 'windows')] }),
      nodeClass({
        role: 'nodes',
        kubelet: { maxPods: 20, serializeImagePulls: true },
        tags: { 'aws:own': 'a', team: 'b' },
      }),
      object('EC2NodeClass', 'unused', { spec: { role: 'nodes' } }),
    ),
  );
  expect(lostIn(result).sort()).toEqual(
    [
      'EC2NodeClass unused',
      'NodePool windows',
      'spec.disruption.budgets[0]',
      'spec.kubelet.serializeImagePulls',
      'spec.limits.cpu',
      'spec.role',
      'spec.tags.aws:own',
      'spec.template.spec.invented',
      'spec.template.spec.requirements[0].minValues',
      'spec.template.spec.requirements[1]',
    ].sort(),
  );
  expect(result.config.profiles).toMatchObject([
    {
      requirements: expect.arrayContaining([is('neap.sh/capacity-type', 'In', 'reserved', 'spot')]),
      limits: { memory: '1Ti' },
      aws: { tags: { team: 'b' } },
    },
  ]);
});

test('capacity reservations are carried for the NodePools that allow them', () => {
  const capacityReservationSelectorTerms = [
    { id: 'cr-0123' },
    { tags: { team: 'ml' }, ownerID: '012345678901' },
    { tags: { team: 'any' }, instanceMatchCriteria: 'open' },
  ];
  const only = (capacityType: string) => ({ requirements: [is('karpenter.sh/capacity-type', 'In', capacityType)] });
  const result = imported(
    list(pool('a', only('reserved')), pool('b', only('on-demand')), nodeClass({ capacityReservationSelectorTerms })),
  );
  expect(result.config.profiles.map(({ aws }) => aws?.capacityReservations)).toEqual([
    [{ id: 'cr-0123' }, { tags: { team: 'ml' }, ownerId: '012345678901' }],
    undefined,
  ]);
  expect(lostIn(result)).toEqual(['spec.capacityReservationSelectorTerms[2]']);
});

test('an image that Neap cannot boot is left behind with its boot data', () => {
  const result = imported(
    list(pool('a'), nodeClass({ amiFamily: 'AL2', amiSelectorTerms: [{ id: 'ami-1' }], userData: '#!/bin/sh' })),
  );
  expect([result.config.profiles[0].aws.images, lostIn(result)]).toEqual([
    undefined,
    ['spec.amiSelectorTerms', 'spec.amiFamily', 'spec.userData'],
  ]);
});

test('the YAML is a configuration, and a name cannot break out of its comment', () => {
  const input = list(pool('a', { 'x\nlimits: { nodes: 0 }': 1 }), nodeClass());
  const { stdout, stderr } = neap(['import', '-f', '-', '--cluster', 'production'], input);
  expect(parseConfig(stdout, 'it')).toMatchObject({ cluster: 'production', profiles: [{ name: 'a' }] });
  expect(parseConfig(stdout, 'it').limits).toEqual({});
  expect(stderr).toContain('1 setting could not be carried over');
});

test("Luna's values are laid over each other as in Helm, and no value is repeated in the list", () => {
  const disks = [{ DeviceName: '/dev/xvdb', Ebs: { VolumeSize: 200, SnapshotId: 'snap-02' } }];
  const base = file('luna.yaml', {
    labels: 'elotl-luna=true, team=ml',
    binSelectPodCpuThreshold: 3,
    binPackingNodeCpu: '3250m',
    binPackingNodePricing: 'spot,on-demand',
    maxPodsPerNode: 40,
    binSelectMaxPodsPerNode: 20,
    scaleDown: { nodeUnneededDuration: '2m', nodeTTL: '0s' },
    aws: { isBottlerocketImage: true, blockDeviceMappings: JSON.stringify(disks), maxSpotInterruptBucket: 1 },
    azure: { Password: 'hunter2' },
  });
  const over = file('luna-over.yaml', { aws: { imageSsmQueryGeneric: '/images/k8s-%s/latest' }, clusterGPULimit: 8 });
  const { stdout } = neap(['import', '-o', 'json', '-f', base, over]);
  expect(stdout).not.toContain('hunter2');
  expect(lostIn(JSON.parse(stdout))).toEqual(['binPackingNodeCpu', 'azure']);
  expect(JSON.parse(stdout).config).toEqual({
    cloud: 'eks',
    pods: { labels: { 'elotl-luna': 'true', team: 'ml' } },
    limits: { gpus: 8 },
    profiles: [{ name: 'default', requirements: [{ key: 'neap.sh/capacity-type', values: ['on-demand', 'spot'] }] }],
    placement: {
      binPacking: { maxPods: 40, capacityTypes: ['spot', 'on-demand'] },
      binSelection: { cpu: 3, maxPods: 20, capacityTypes: ['on-demand'] },
    },
    disruption: { emptyFor: '2m', consolidateAfter: '2m' },
    aws: {
      ...{ imageFamily: 'bottlerocket', maxSpotInterruptionPercent: 10, diskGiB: 200, disk: { snapshot: 'snap-02' } },
      images: { amd64: '/images/k8s-{version}/latest' },
    },
  });
});

test.each([
  ['aws.userData', { userData: 'echo hello' }],
  ['aws.blockDeviceMappings[0].DeviceName', { blockDeviceMappings: [{ DeviceName: '/dev/xvdf' }] }],
  [
    'aws.blockDeviceMappings[0].Ebs.SnapshotId',
    { blockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { SnapshotId: 'snap-01' } }] },
  ],
])("Luna's %s is left behind if the cloud would refuse it, and the rest is carried", (setting, aws) => {
  const result = imported({ aws: { clusterLocation: 'us-east-1', ...aws } });
  expect(lostIn(result)).toEqual([setting]);
  expect(result.config.aws).toEqual({ region: 'us-east-1' });
});

test.each([
  ['', 'holds no NodePool and no Helm values'],
  ['replicaCount: 2', "none of Luna's Helm values"],
  [list(nodeClass()), 'holds no NodePool'],
  ['just words', 'holds plain text'],
  [`# ${'x'.repeat(5 * 2 ** 20)}`, '4 MiB at most'],
])('bad input is one line (%#)', (input, message) => {
  expect(neap(['import', '-f', '-'], input)).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("--cloud names the cloud, and so where Luna's node tags go", () => {
  const { config } = imported({ nodeTags: 'team=ml' }, '--cloud', 'aks');
  expect(config).toMatchObject({ cloud: 'aks', azure: { tags: { team: 'ml' } } });
});

test('--cloud names the cloud of a NodePool', () => {
  expect(imported(pool('a'), '--cloud', 'gke').config).toMatchObject({ cloud: 'gke', profiles: [{ name: 'a' }] });
});
