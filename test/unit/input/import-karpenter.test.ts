import { expect, test } from '@jest/globals';
import { importOf } from '../../../cli/import/import.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { fileOf, folderOf, object, planOf, template } from './files.ts';
import { imported, is } from './import-rig.ts';

const EC2 = 'karpenter.k8s.aws/instance-';
const SKU = 'karpenter.azure.com/sku-';
const ARCH = 'kubernetes.io/arch';
const family = (...names: string[]) => is(`${EC2}family`, 'In', ...names);

const pool = (requirements: object[] = [], { name = 'web', labels = {}, ...spec } = {}) =>
  object('NodePool', name, {
    template: { metadata: { labels }, spec: { nodeClassRef: { name: 'own' }, requirements } },
    ...spec,
  });
const ec2 = (spec = {}, status = {}) => ({
  ...object('EC2NodeClass', 'own', { amiSelectorTerms: [{ alias: 'al2023@latest' }], ...spec }),
  status,
});
const aks = (spec = {}) => object('AKSNodeClass', 'own', spec);

async function boughtFor(objects: object[], podSpec = {}) {
  const config = parseConfig(JSON.stringify((await imported(objects)).config), 'imported');
  const { nodes } = await planOf(fileOf(object('Pod', 'a', template(podSpec).spec)), { config });
  return nodes.map(({ instanceType, capacityType }) => `${instanceType} ${capacityType}`);
}

const ON_DEMAND = is('karpenter.sh/capacity-type', 'In', 'on-demand');

test.each([
  ['burstable types', [is(`${EC2}category`, 'In', 't'), ON_DEMAND], {}, 't3.small on-demand'],
  ['metal', [is(`${EC2}size`, 'In', 'metal'), ON_DEMAND], {}, 'm5.metal on-demand'],
  ['spot, unless it is excluded', [is('beta.kubernetes.io/instance-type', 'In', 'm5.large')], {}, 'm5.large spot'],
  ['Graviton by its maker', [is(`${EC2}cpu-manufacturer`, 'In', 'aws'), ON_DEMAND], {}, 'c7g.medium on-demand'],
  [
    'a node for a pod that selects it',
    [family('m5')],
    { nodeSelector: { 'karpenter.sh/nodepool': 'web' } },
    'm5.large spot',
  ],
])('the profile of a NodePool buys %s', async (_name, requirements, podSpec, bought) => {
  expect(await boughtFor([pool(requirements), ec2()], podSpec)).toEqual([bought]);
});

test("a template's label that describes the machine restricts the profile, and no mark of Karpenter's is worn", async () => {
  const labels = {
    [`${EC2}family`]: 'r5',
    team: '',
    'karpenter.k8s.aws/ec2nodeclass': 'own',
    'node-role.kubernetes.io/a': '',
  };
  const { profile, lost } = await imported([
    pool([], { labels }),
    ec2({ tags: { 'karpenter.sh/nodepool': 'a', b: '' } }),
  ]);
  expect(profile.requirements[0]).toEqual(is('neap.sh/instance-family', 'In', 'r5'));
  expect([profile.labels, profile.aws.tags]).toEqual([{ team: '', 'karpenter.sh/nodepool': 'web' }, { b: '' }]);
  expect(lost.map((setting) => setting.split('/').at(-1))).toEqual(['ec2nodeclass', 'a', 'nodepool']);
});

test('the loss of arm64 for pods with no selector is noted only where it happens', async () => {
  const notes = async (...requirements: object[]) => (await imported([pool(requirements), ec2()])).notes.join();
  expect(await notes(is(ARCH, 'In', 'amd64', 'arm64'))).toContain('no longer get arm64 nodes from web');
  expect(await notes(family('m5', 'm7g'))).toContain('no longer get arm64');
  expect(await notes(family('m7g'))).not.toContain('arm64');
});

const AMI = { amiFamily: 'AL2023', amiSelectorTerms: [{ id: 'ami-1' }] };
const resolved = (id: string, arch: string, ...more: object[]) => ({
  id,
  requirements: [is(ARCH, 'In', arch), ...more],
});
const PLAIN = is(`${EC2}category`, 'In', 'c', 'm');
const SELECTOR = [{ name: 'golden-*', owners: ['111122223333'] }];
const AL2023 = '/aws/service/eks/optimized-ami/{version}/amazon-linux-2023/x86_64/nvidia';

test.each([
  ['of GPU types', [family('g5')], AMI, [], { nvidia: 'ami-1' }],
  [
    'of GPU types that are chosen by a label',
    [is(`${EC2}gpu-name`, 'In', 't4'), is(`${EC2}gpu-manufacturer`, 'In', 'nvidia'), is(ARCH, 'In', 'amd64')],
    AMI,
    [],
    { nvidia: 'ami-1' },
  ],
  ['of Graviton types', [is('node.kubernetes.io/instance-type', 'In', 'c6gn.large')], AMI, [], { arm64: 'ami-1' }],
  ['of Neuron and AMD types', [family('inf2', 'g4ad')], AMI, [], { neuron: 'ami-1', amd: 'ami-1' }],
  [
    'of all but some categories',
    [is(`${EC2}category`, 'NotIn', 'm', 'g', 'gr', 'p', 'inf', 'trn'), is(ARCH, 'In', 'amd64')],
    AMI,
    [],
    { amd64: 'ami-1' },
  ],
  ['by its status', [PLAIN], AMI, [resolved('ami-1', 'arm64')], { arm64: 'ami-1' }],
  [
    'among several, by their status',
    [family('m5', 'm7g', 'g5')],
    { ...AMI, amiSelectorTerms: [{ id: 'ami-1' }, { id: 'ami-2' }, { id: 'ami-3' }] },
    [
      resolved('ami-3', 'amd64', is(`${EC2}gpu-count`, 'Exists')),
      resolved('ami-2', 'arm64'),
      resolved('ami-1', 'amd64'),
    ],
    { amd64: 'ami-1', arm64: 'ami-2', nvidia: 'ami-3' },
  ],
  [
    'by name',
    [PLAIN],
    { ...AMI, amiSelectorTerms: [{ name: 'golden-*', owner: '111122223333' }] },
    [],
    { amd64: SELECTOR, arm64: SELECTOR },
  ],
  [
    'by a name that tells its architecture',
    [PLAIN],
    { ...AMI, amiSelectorTerms: [{ name: 'a-x86_64-*' }] },
    [],
    { amd64: [{ name: 'a-x86_64-*' }] },
  ],
  [
    'by the paths of parameters',
    [PLAIN],
    { ...AMI, amiSelectorTerms: [{ ssmParameter: '/a/arm64' }, { ssmParameter: '/a/x86_64' }] },
    [],
    { amd64: '/a/x86_64', arm64: '/a/arm64' },
  ],
  [
    'by a release of AL2023',
    [family('g5')],
    { amiSelectorTerms: [{ alias: 'al2023@v20260801' }] },
    [],
    { nvidia: `${AL2023}/amazon-eks-node-al2023-x86_64-nvidia-{version}-v20260801/image_id` },
  ],
  [
    'by a release of Bottlerocket',
    [family('m7g')],
    { amiSelectorTerms: [{ alias: 'bottlerocket@v1.40.0' }] },
    [],
    { arm64: '/aws/service/bottlerocket/aws-k8s-{version}/arm64/1.40.0/image_id' },
  ],
])('a pinned image %s is filed under the hardware that boots it', async (_name, requirements, spec, amis, images) => {
  const { profile, lost, profiles } = await imported([pool(requirements), ec2(spec, { amis })]);
  expect([profile.aws.images, lost]).toEqual([images, []]);
  expect(profiles[0].canBuy).not.toBe('no');
});

test('hardware for which a class has no image is not bought with the newest one', async () => {
  const amis = [
    resolved('ami-1', 'amd64', is(`${EC2}gpu-count`, 'DoesNotExist'), is(`${EC2}accelerator-count`, 'DoesNotExist')),
  ];
  const { profile } = await imported([pool(), ec2(AMI, { amis })]);
  expect(profile.aws).toMatchObject({ images: { amd64: 'ami-1' }, accelerators: [] });
  expect(await boughtFor([pool(), ec2(AMI, { amis })], { nodeSelector: { [ARCH]: 'arm64' } })).toEqual([]);
});

test('an image whose architecture cannot be known is listed as not carried', async () => {
  const { profile, lost } = await imported([pool([PLAIN]), ec2(AMI)]);
  expect([profile.aws.images, lost]).toEqual([undefined, ['spec.amiSelectorTerms']]);
});

test('Neuron types are asked for only where the NodePool allows them', async () => {
  const accelerators = async (requirement: object) =>
    (await imported([pool([requirement]), ec2()])).profile.aws.accelerators;
  expect(await accelerators(is(`${EC2}category`, 'In', 'inf'))).toEqual(['neuron']);
  expect(await accelerators(is(`${EC2}accelerator-name`, 'In', 'trainium'))).toEqual(['neuron']);
  expect(await accelerators(PLAIN)).toBeUndefined();
});

test("the machine's settings are carried, and Karpenter's own instance profile never is", async () => {
  const kubelet = { evictionHard: { 'memory.available': '5%' }, clusterDNS: ['10.0.0.10'], podsPerCore: 4 };
  const spec = {
    ...{
      role: 'nodes',
      kubelet,
      instanceStorePolicy: 'RAID0',
      detailedMonitoring: true,
      associatePublicIPAddress: false,
    },
    metadataOptions: {
      httpEndpoint: 'enabled',
      httpProtocolIPv6: 'disabled',
      httpPutResponseHopLimit: 2,
      httpTokens: 'required',
    },
    placementGroupSelector: { name: 'close' },
    subnetSelectorTerms: [{ tags: { Name: 'shop-*' } }],
    securityGroupSelectorTerms: [{ name: 'nodes' }, { id: 'sg-2' }],
  };
  const status = {
    instanceProfile: 'shop_123',
    securityGroups: [{ id: 'sg-1' }, { id: 'sg-2' }],
    subnets: [{ id: 'subnet-1' }],
  };
  const { profile, notCarried } = await imported([pool([PLAIN]), ec2(spec, status)]);
  expect(profile.kubelet).toEqual(kubelet);
  expect(profile.aws).toEqual({
    ...{
      imageFamily: 'al2023',
      instanceStore: true,
      detailedMonitoring: true,
      publicIp: false,
      placementGroup: 'close',
    },
    ...{ metadata: { hopLimit: 2 }, subnetTags: { Name: 'shop-*' }, securityGroups: ['sg-1', 'sg-2'] },
  });
  expect(notCarried).toEqual([
    { setting: 'EC2NodeClass own: spec.role', reason: expect.stringMatching(/shop_123 .* --node-role nodes,/) },
  ]);
});

test('kubelet settings that clash with a default are listed, and do not fail the import', async () => {
  expect((await imported([pool(), ec2({ kubelet: { imageGCHighThresholdPercent: 50 } })])).lost).toEqual([
    'spec.kubelet.imageGCHighThresholdPercent',
  ]);
});

test("Azure's requirements restrict the profile, and its class is carried", async () => {
  const requirements = [
    is(`${SKU}family`, 'In', 'D'),
    is('kubernetes.azure.com/sku-memory', 'Gte', '8192'),
    is(`${SKU}storage-ultra-ssd`, 'In', 'true'),
  ];
  const spec = {
    ...{
      imageFamily: 'AzureLinux',
      osDiskSizeGB: 64,
      maxPods: 50,
      fipsMode: 'FIPS',
      tags: { 'a/b': 'c' },
      gpu: { mode: 'Driver' },
    },
    kubelet: { cpuCFSQuota: true, cpuManagerPolicy: 'static' },
    linuxOSConfig: {
      sysctls: { netIPv4TCPTwReuse: true, vmMaxMapCount: 262_144 },
      transparentHugePageEnabled: 'never',
    },
  };
  const { config, profile, lost } = await imported([pool(requirements), aks(spec)]);
  expect([config.cloud, lost]).toEqual(['aks', ['spec.fipsMode', 'spec.kubelet.cpuManagerPolicy']]);
  expect(profile.requirements.slice(0, 2)).toEqual([requirements[0], is(`${SKU}memory`, 'Gt', '8191')]);
  expect(profile.labels).toEqual({ 'karpenter.sh/nodepool': 'web' });
  expect(profile).toMatchObject({
    azure: { osSku: 'AzureLinux', diskGiB: 64, tags: { a_b: 'c' }, ultraSsd: true },
    kubelet: { maxPods: 50 },
    sysctls: { 'net.ipv4.tcp_tw_reuse': 1, 'vm.max_map_count': 262_144 },
    sysfs: { '/sys/kernel/mm/transparent_hugepage/enabled': 'never' },
  });
});

test("EKS Auto Mode's labels and class are carried, and what its nodes have built in is named", async () => {
  const requirements = [
    is('eks.amazonaws.com/instance-category', 'In', 'm'),
    is('eks.amazonaws.com/compute-type', 'In', 'auto'),
  ];
  const spec = { ephemeralStorage: { size: '160Gi', iops: 4000 }, snatPolicy: 'Random', networkPolicy: 'DefaultDeny' };
  const { profile, lost, defaults } = await imported([pool(requirements), object('NodeClass', 'own', spec)]);
  expect(profile.requirements[0]).toEqual(is('neap.sh/instance-category', 'In', 'm'));
  expect(profile.labels).toEqual({ 'karpenter.sh/nodepool': 'web' });
  expect(profile.aws).toEqual({ imageFamily: 'bottlerocket', diskGiB: 160, disk: { iops: 4000 } });
  expect(lost).toEqual(['spec.template.spec.requirements[1]', 'spec.networkPolicy']);
  expect(defaults.join()).toContain('need the add-ons');
});

test('NodeOverlays set prices by their weight, and resources where they cover a whole profile', async () => {
  const overlay = (name: string, requirement: object, spec: object) =>
    object('NodeOverlay', name, { requirements: [requirement], ...spec });
  const { config, notCarried } = await imported([
    ...[pool([family('m5', 'c5')]), pool([family('r5')], { name: 'db' }), ec2()],
    overlay('a', family('m5', 'c5'), { priceAdjustment: '-10%', capacity: { 'example.com/fuse': 1 } }),
    overlay('b', family('m5'), { weight: 5, price: '0.05', capacity: { 'example.com/dongle': 1 } }),
    overlay('c', is('karpenter.sh/nodepool', 'In', 'db'), {
      priceAdjustment: '+5%',
      capacity: { 'hugepages-2Mi': '1Gi' },
    }),
  ]);
  expect(config.prices.overrides).toEqual([
    { requirements: [is('neap.sh/instance-family', 'In', 'm5')], price: '0.05' },
    { requirements: [is('neap.sh/instance-family', 'In', 'm5', 'c5')], discountPercent: 10 },
  ]);
  expect(config.profiles.map(({ resources }) => resources)).toEqual([
    { 'example.com/fuse': 1 },
    { 'hugepages-2Mi': '1Gi' },
  ]);
  expect(notCarried.map(({ setting }) => setting)).toEqual([
    'NodeOverlay b: spec.capacity',
    'NodeOverlay c: spec.priceAdjustment',
  ]);
});

test.each([
  [
    'yes',
    'allows 8 types',
    [
      pool([family('m5'), is(`${EC2}size`, 'NotIn', 'metal'), is('topology.kubernetes.io/zone', 'In', 'eu-west-1a')]),
      ec2(),
    ],
  ],
  ['yes', 'Standard_D4s_v5', [pool([is(`${SKU}name`, 'In', 'Standard_D4s_v5')]), aks()]],
  ['unknown', '--catalog', [pool([family('i4i')]), ec2()]],
  ['no', 'limits.cpu is 0', [pool([], { limits: { cpu: 0 } }), ec2()]],
  ['no', 'instance-cpu contradict', [pool([is(`${EC2}cpu`, 'Gt', '8'), is(`${EC2}cpu`, 'Lt', '9')]), ec2()]],
  ['no', 'no type has', [pool([family('m7g'), is(ARCH, 'In', 'amd64')]), ec2()]],
  ['no', 'aws.images.amd', [pool([family('g4ad')]), ec2()]],
  ['no', 'selects none', [pool([is('karpenter.sh/capacity-type', 'In', 'reserved')]), ec2()]],
])('whether a profile can buy something is %s, with "%s"', async (canBuy, detail, objects) => {
  expect((await imported(objects)).profiles).toEqual([
    { profile: 'web', canBuy, detail: expect.stringContaining(detail) },
  ]);
});

test('a catalog settles whether a profile can buy something', async () => {
  const offerings = [{ zone: 'a', capacityType: 'on-demand', price: 1 }];
  const type = { name: 'i4i.large', arch: 'amd64', allocatable: { cpu: 2, memory: '8Gi', pods: 29 }, offerings };
  const named = (name: string) => pool([is('node.kubernetes.io/instance-type', 'In', name)], { name });
  const { profiles } = await imported([named('i4i.large'), named('i4i.huge'), ec2()], {
    catalog: fileOf({ instanceTypes: [type] }),
  });
  expect(profiles.map(({ canBuy }) => canBuy)).toEqual(['yes', 'no']);
});

test('what else a folder holds is skipped and named', async () => {
  const folder = folderOf({
    'pool.json': [pool(), ec2()],
    'kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n',
    'values.yaml': 'replicas: 2\n',
  });
  const { notes, notCarried } = await importOf({ filename: [folder] });
  expect(notCarried).toEqual([]);
  expect(notes.slice(-2)).toEqual([
    'Kinds that were skipped: Kustomization.',
    expect.stringMatching(/values\.yaml\.$/),
  ]);
});
