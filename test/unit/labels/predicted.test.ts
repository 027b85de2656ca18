import { describe, expect, test } from '@jest/globals';
import { specOf } from '../../../activities/aws/catalog/specs.ts';
import { daemonSet, deployment } from '../../../lab/workloads.ts';
import { catalogDocument, parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { placementOf } from '../../../model/catalog/dedicated-nodes.ts';
import { expectedLabels, missingLabels } from '../../../model/catalog/nodes/expected-labels.ts';
import { launchLabels } from '../../../model/catalog/offering.ts';
import { withReported } from '../../../model/catalog/reported-allocatable.ts';
import { asNodeOf } from '../../../model/clouds/aws/distribution.ts';
import { ec2InstanceType } from '../../../model/clouds/aws/instance-type.ts';
import { sampleInstanceTypes } from '../../../model/clouds/aws/sample-catalog.ts';
import { configSchema } from '../../../model/config/config.ts';
import { driftOf, settingsStamp } from '../../../model/disruption/drift.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { isStartupTaint } from '../../../model/kubernetes/taint.ts';
import { fileOf, planOf } from '../input/files.ts';

const INSTANCE = 'karpenter.k8s.aws/instance-';
const CAPACITY = 'karpenter.sh/capacity-type';
const TYPES = sampleInstanceTypes();
const typeNamed = (name, types = TYPES) => types.find((type) => type.name === name);
const configOf = (profile) => configSchema.parse({ profiles: [{ name: 'own', ...profile }] });
const WITH_SPOT = configOf({ requirements: [{ key: 'neap.sh/capacity-type', values: ['spot', 'on-demand'] }] });

const requiring = (key, operator, ...values) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key, operator, values }] }],
      },
    },
  },
});
const bought = async (objects, config?) => (await planOf(fileOf(objects), { config })).nodes;
const web = (spec, more = {}) => deployment('web', { cpu: 1, spec, ...more });

describe("Karpenter's labels", () => {
  const described = (info) => {
    const spec = specOf({
      SupportedVirtualizationTypes: ['hvm'],
      SupportedRootDeviceTypes: ['ebs'],
      VCpuInfo: { DefaultVCpus: 96 },
      MemoryInfo: { SizeInMiB: 1_179_648 },
      ...info,
      ProcessorInfo: { SupportedArchitectures: ['x86_64'], Manufacturer: 'Intel', SustainedClockSpeedInGhz: 2.95 },
      NetworkInfo: {
        DefaultNetworkCardIndex: 0,
        Ipv4AddressesPerInterface: 50,
        NetworkCards: [0, 1].map((NetworkCardIndex) => ({
          ...{ NetworkCardIndex, MaximumNetworkInterfaces: 15, BaselineBandwidthInGbps: 100 },
        })),
      },
    });
    const { labels } = asNodeOf('eks', new Map())(ec2InstanceType(spec, [], { region: 'r' }), spec);
    const own = Object.entries(labels).filter(([key]) => key.startsWith(INSTANCE));
    return Object.fromEntries(own.map(([key, value]) => [key.slice(INSTANCE.length), value]));
  };

  test("follow from EC2's description of a type", () => {
    const gpu = { Name: 'RTX PRO 6000', Manufacturer: 'NVIDIA', Count: 8, MemoryInfo: { SizeInMiB: 40_960 } };
    expect(
      described({
        ...{ InstanceType: 'p4d.24xlarge', Hypervisor: 'nitro', GpuInfo: { Gpus: [gpu] } },
        EbsInfo: { EbsOptimizedSupport: 'default', EbsOptimizedInfo: { MaximumBandwidthInMbps: 19_000 } },
        InstanceStorageInfo: { NvmeSupport: 'required', TotalSizeInGB: 8000 },
      }),
    ).toEqual({
      ...{ category: 'p', family: 'p4d', generation: '4', size: '24xlarge', cpu: '96', memory: '1179648' },
      ...{ 'capability-flex': 'false', tenancy: 'default', hypervisor: 'nitro', 'local-nvme': '8000' },
      ...{ 'cpu-manufacturer': 'intel', 'cpu-sustained-clock-speed-mhz': '2950' },
      ...{ 'network-bandwidth': '200000', 'ebs-bandwidth': '19000', 'encryption-in-transit-supported': 'false' },
      ...{ 'gpu-name': 'rtx-pro-6000', 'gpu-manufacturer': 'nvidia', 'gpu-count': '8', 'gpu-memory': '40960' },
    });
  });

  test('call a Neuron device an accelerator, and leave out disks that are not NVMe and optional EBS bandwidth', () => {
    const labels = described({
      InstanceType: 'inf2-flex.metal',
      NeuronInfo: { NeuronDevices: [{ Name: 'Inferentia2', Count: 6 }] },
      EbsInfo: { EbsOptimizedSupport: 'supported', EbsOptimizedInfo: { MaximumBandwidthInMbps: 500 } },
      InstanceStorageInfo: { NvmeSupport: 'unsupported', TotalSizeInGB: 80 },
    });
    expect(labels).toMatchObject({ hypervisor: '', 'capability-flex': 'true', 'accelerator-name': 'inferentia2' });
    expect(labels).toMatchObject({ 'accelerator-manufacturer': 'aws', 'accelerator-count': '6' });
    expect(Object.keys(labels).filter((key) => /gpu|nvme|ebs/.test(key))).toEqual([]);
  });

  test.each([
    [requiring(CAPACITY, 'NotIn', 'spot'), { capacityType: 'on-demand' }],
    [{ nodeSelector: { 'eks.amazonaws.com/capacityType': 'ON_DEMAND' } }, { capacityType: 'on-demand' }],
    [{ nodeSelector: { 'eks.amazonaws.com/capacityType': 'SPOT' } }, { capacityType: 'spot' }],
    [requiring(`${INSTANCE}generation`, 'Gt', '6'), { instanceType: 'c7i.large' }],
    [requiring(`${INSTANCE}local-nvme`, 'Gt', '100'), { instanceType: 'm6id.large' }],
    [{ nodeSelector: { 'beta.kubernetes.io/instance-type': 'r5.large' } }, { instanceType: 'r5.large' }],
    [{ nodeSelector: { 'failure-domain.beta.kubernetes.io/zone': 'us-east-1c' } }, { zone: 'us-east-1c' }],
    [{ nodeSelector: { 'topology.ebs.csi.aws.com/zone': 'us-east-1b' } }, { zone: 'us-east-1b' }],
  ])('and those that others add choose the node: %j', async (spec, node) => {
    expect(await bought([web(spec)], WITH_SPOT)).toMatchObject([node]);
  });

  test("serve in a profile's requirements", async () => {
    const config = configOf({ requirements: [{ key: `${INSTANCE}cpu-manufacturer`, values: ['intel'] }] });
    expect((await bought([web({})], config))[0].instanceType).toMatch(/^c(5|6i)\.large$/);
  });

  test('bring their DaemonSets, for which room is kept', async () => {
    const agent = daemonSet('agent', { cpu: 1, spec: requiring(CAPACITY, 'Exists') });
    expect(await bought([web({}), agent])).toMatchObject([{ instanceType: 'c6a.xlarge' }]);
  });

  test("do not keep a large pod from a dedicated node, unless the NodePool is no profile's", () => {
    const config = configOf({ labels: { 'karpenter.sh/nodepool': 'batch' } });
    const modeOf = (nodeSelector) =>
      placementOf(deployment('big', { cpu: 64, spec: { nodeSelector } }).spec.template, undefined, config).mode;
    expect(modeOf({ 'karpenter.sh/nodepool': 'batch', [CAPACITY]: 'on-demand' })).toBe('bin-selection');
    expect(modeOf({ 'karpenter.sh/nodepool': 'other' })).toBe('bin-packing');
  });
});

describe('a node of an earlier release', () => {
  const [before] = configOf({}).profiles;
  const [profile] = configOf({
    labels: { 'karpenter.sh/nodepool': 'general' },
    requirements: [{ key: `${INSTANCE}generation`, operator: 'Gt', values: ['5'] }],
  }).profiles;
  const catalogs = [{ profile, instanceTypes: TYPES }];
  const oldNode = (type, more = {}) => {
    const all = launchLabels(before, typeNamed(type), { zone: 'us-east-1a', capacityType: 'on-demand' });
    const own = Object.entries(all).filter(([key]) => !/^(karpenter|eks)\./.test(key));
    const labels = { ...Object.fromEntries(own), 'neap.sh/settings': settingsStamp(before), ...more };
    return nodeRecord({ metadata: { labels }, spec: { providerID: 'aws:///us-east-1a/i-1' } });
  };
  const drift = (node) => driftOf(node.labels, profile, () => expectedLabels(node, catalogs));

  test('is due the descriptive labels, and none that others set', () => {
    const missing = missingLabels(oldNode('m6i.large', { [`${INSTANCE}size`]: 'mine' }), catalogs, 'eks');
    expect(missing).toMatchObject({ [CAPACITY]: 'on-demand', 'eks.amazonaws.com/capacityType': 'ON_DEMAND' });
    expect(missing).toMatchObject({ 'karpenter.sh/nodepool': 'general', [`${INSTANCE}family`]: 'm6i' });
    expect(Object.keys(missing).filter((key) => /topology|beta|size/.test(key))).toEqual([]);
    expect(missingLabels(oldNode('m6i.large', missing), catalogs, 'eks')).toEqual({ [`${INSTANCE}size`]: 'large' });
  });

  test('is no longer called reserved once its reservation has ended', () => {
    const node = oldNode('m6i.large', { [CAPACITY]: 'reserved' });
    expect(missingLabels(node, catalogs, 'eks')[CAPACITY]).toBe('on-demand');
  });

  test('drifts once its profile names another NodePool than the one that it was given in place', () => {
    const inPool = (name) => drift(oldNode('m6i.large', { 'karpenter.sh/nodepool': name }))?.kind;
    expect([inPool('general'), inPool('earlier')]).toEqual([undefined, 'settings']);
  });

  test('drifts only if it would not meet the requirements with them', () => {
    expect(drift(oldNode('m6i.large'))).toBeUndefined();
    expect(drift(oldNode('m5.large'))).toMatchObject({ kind: 'requirement' });
  });
});

test('replicas that avoid each other by the beta zone label get a zone each', async () => {
  const term = {
    labelSelector: { matchLabels: { app: 'web' } },
    topologyKey: 'failure-domain.beta.kubernetes.io/zone',
  };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  const nodes = await bought([web({ affinity }, { replicas: 3, cpu: '100m', spread: false })]);
  expect(nodes.map(({ zone }) => zone).sort()).toEqual(['us-east-1a', 'us-east-1b', 'us-east-1c']);
});

test('a launch asks for no label that would differ by zone, or that a kubelet may not set', () => {
  const labels = launchLabels({ name: 'own', labels: {} }, TYPES[0], TYPES[0].offerings[0]);
  expect(Object.keys(labels).filter((key) => /zone|beta.*instance/.test(key))).toEqual(['topology.kubernetes.io/zone']);
});

test("RKE2's kube-proxy stays off the allocatable in a catalog file, and once a node has reported its own", () => {
  const types = parseCatalog(JSON.stringify(catalogDocument(sampleInstanceTypes({}, 'rke2'))), 'test');
  expect(typeNamed('c6a.large', types).allocatable).toMatchObject({ cpu: 1680, pods: 28 });
  const corrected = withReported(types, ({ name }) => (name === 'c6a.large' ? { cpu: 1900, pods: 29 } : undefined));
  expect(typeNamed('c6a.large', corrected).allocatable).toMatchObject({ cpu: 1650, pods: 28 });
  expect(typeNamed('m5.large', corrected).allocatable.cpu).toBe(1650);
});

test("the Node Readiness Controller's taints are start-up taints", () => {
  const isStartup = (key) => isStartupTaint({ key, effect: 'NoSchedule' }, []);
  expect(['readiness.k8s.io/cni', 'example.com/readiness.k8s.io'].map(isStartup)).toEqual([true, false]);
});

test.each([
  ['eks', 1],
  ['rke2', 0],
])('on %s, a GPU pod in a manifest with no toleration gets %i tainted nodes', async (cloud, count) => {
  const config = { ...configOf({ taints: [{ key: 'nvidia.com/gpu', effect: 'NoSchedule' }] }), cloud };
  const infer = deployment('infer', { cpu: 1, gpus: 1 });
  expect(await bought([infer], config)).toHaveLength(count);
  const admitted = { kind: 'Pod', metadata: { name: 'live', uid: 'u' }, spec: infer.spec.template.spec };
  expect(await bought([admitted], config)).toEqual([]);
});
