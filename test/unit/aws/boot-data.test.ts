import { describe, expect, test } from '@jest/globals';
import { parse as parseToml } from 'smol-toml';
import { mimeParts } from '../../../lab/aws/boot/nodeadm.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { settingsStamp } from '../../../model/disruption/drift.ts';
import { GIB, MIB } from '../../../model/kubernetes/quantity.ts';
import { settingsKey } from '../../../workers/dispatcher/provisioning/learned-allocatable.ts';
import { roomOn, withoutAddOns } from '../../support/booted-machine.ts';
import { refusal, startRig, startRke2Rig } from './rig.ts';
import { runScript } from './sandbox.ts';

const BOTTLEROCKET = { imageFamily: 'bottlerocket' };
const AWKWARD = `a 'b' "c" $(:>stray) \`:>stray\` \\n %s; NEAP_END #$&`;

const FAMILIES = {
  al2023: (profile: object) => startRig({ profiles: [{ name: 'own', ...profile }] }),
  bottlerocket: (profile: object) => startRig({ aws: BOTTLEROCKET, profiles: [{ name: 'own', ...profile }] }),
  rke2: (profile: object) => startRke2Rig({ profiles: [{ name: 'own', ...profile }] }),
};

const profileOf = (profile: object) =>
  parseConfig(JSON.stringify({ profiles: [{ name: 'own', ...profile }] }), 'test').profiles[0];

describe.each(Object.keys(FAMILIES))('%s', (family) => {
  const start = FAMILIES[family];

  test('reservations and the disk reach the kubelet, and the catalog follows them', async () => {
    const kubelet = { maxPods: 40, kubeReserved: { memory: '1G' }, systemReserved: { cpu: '250m', memory: '512Mi' } };
    const { node, type } = await (await start({ kubelet, aws: { diskGiB: 200 } })).join();
    expect(roomOn(node)).toEqual(withoutAddOns(type.allocatable));
    expect(node.allocatable).toMatchObject({ cpu: 1680, memory: (7577 - 512 - 100) * MIB - 1e9, pods: 40 });
    expect(node.capacity['ephemeral-storage']).toBeGreaterThan(199 * GIB);
  });

  test('ARM and GPU types get images of their own', async () => {
    const { join } = await start({});
    const [arm, gpu] = [await join({ instanceType: 'm7g.large' }), await join({ instanceType: 'g5.xlarge' })];
    expect([arm.node.labels['kubernetes.io/arch'], gpu.node.gpus]).toEqual(['arm64', 1]);
  });

  test('labels and taints that look like other things stay text', async () => {
    const words = ['yes', 'off', '1e3', '0777', 'null', 'a.b', 'NEAP_END', 'neap-boot-data', 'constructor'];
    const labels = Object.fromEntries(words.map((word) => [word, word]));
    const taints = [
      ...words.map((key) => ({ key, value: key, effect: 'NoSchedule' })),
      { key: 'yes', effect: 'NoExecute' },
    ];
    const { node } = await (await start({})).join({ labels, taints });
    expect(node.labels).toMatchObject(labels);
    expect(new Set(node.taints)).toEqual(new Set(taints));
  });

  test('a taint that would end its flag is refused', async () => {
    const { cloud, request } = await start({});
    const taints = [{ key: 'a', value: 'b:NoSchedule,c', effect: 'NoSchedule' }];
    expect(await cloud.prepare(await request({ taints }))).toEqual(refusal('is not a valid node taint'));
  });
});

test('a type that its reservations would fill is not sold', async () => {
  const { cloud, profile } = await FAMILIES.al2023({ kubelet: { systemReserved: { cpu: 2 } } });
  expect((await cloud.instanceTypes(profile)).map(({ name }) => name)).toEqual(['g5.xlarge']);
});

test.each(['al2023', 'rke2'])('on %s, kernel settings are written as they were given', async (family) => {
  const path = '/sys/kernel/mm/transparent_hugepage/enabled';
  const { join, userData } = await FAMILIES[family]({
    sysctls: { 'kernel.core_pattern': AWKWARD },
    sysfs: { [path]: AWKWARD },
  });
  await join();
  const [{ text }] = await mimeParts(userData());
  const { status, output, read, calls, strayFiles } = runScript(text, {
    [path]: '',
    '/var/lib/cloud/data/instance-id': 'i-0',
  });
  expect({ status, output, strayFiles }).toEqual({ status: 0, output: '', strayFiles: [] });
  expect(read('/etc/sysctl.d/99-neap.conf')).toBe(`kernel.core_pattern = ${AWKWARD}\n`);
  expect(calls[0]).toBe('sysctl -p /etc/sysctl.d/99-neap.conf');
  expect(read(path)).toBe(`${AWKWARD}\n`);
});

test("on AL2023, the user's parts come first and whole, whatever they hold", async () => {
  const parts = ['#!/bin/sh\n--neap-boot-data--\n', '#cloud-config\n# größer\n', 'kind: NodeConfig\nspec: {}\n'];
  const { join, userData } = await FAMILIES.al2023({ aws: { userData: parts } });
  await join();
  const found = await mimeParts(userData());
  const config = 'application/node.eks.aws';
  expect(found.map(({ type }) => type)).toEqual(['text/x-shellscript', 'text/cloud-config', config, config]);
  expect(found.slice(0, 3).map(({ text }) => text.trimEnd())).toEqual(parts.map((part) => part.trimEnd()));
});

test("on Bottlerocket, the user's TOML is merged with Neap's", async () => {
  const toml =
    '[settings.kubernetes]\nregistry-qps = 9\nratio = 1.0\n[settings.kernel.sysctl]\n"vm.a" = "1"\n"vm.b" = "1"';
  const { join, userData } = await FAMILIES.bottlerocket({ sysctls: { 'vm.b': AWKWARD }, aws: { userData: toml } });
  await join();
  expect(parseToml(userData(), { integersAsBigInt: true }).settings).toMatchObject({
    kubernetes: { 'registry-qps': 9n, ratio: 1, 'max-pods': 29n, 'cluster-dns-ip': '10.100.0.10' },
    kernel: { sysctl: { 'vm.a': '1', 'vm.b': AWKWARD } },
  });
});

describe('a template', () => {
  const taints = [{ key: 'neap.sh/hold', effect: 'NoSchedule' }];

  test('for Bottlerocket gets tables, and makes the node that was planned', async () => {
    const userDataTemplate = `[settings.kubernetes]
      cluster-name = "{{neap.clusterName}}"
      api-server = "{{neap.apiServer}}"
      cluster-certificate = "{{neap.certificateAuthority}}"
      max-pods = {{neap.maxPods}}
      node-labels = {{neap.labels}}
      node-taints = {{neap.taints}}`;
    const { join } = await FAMILIES.bottlerocket({ kubelet: { maxPods: 50 }, aws: { userDataTemplate } });
    const { node, type } = await join({ taints });
    expect(node).toMatchObject({
      taints,
      labels: { 'neap.sh/profile': 'own' },
      allocatable: withoutAddOns(type.allocatable),
    });
  });

  test("for a shell gets the kubelet's flags, and other braces are left alone", async () => {
    const userDataTemplate = '#!/bin/sh\necho {{neap.labels}} "{{neap.taints}}" {{ds.meta_data}}';
    const { cloud, request, userData } = await FAMILIES.al2023({ aws: { userDataTemplate } });
    await cloud.prepare(await request({ labels: { b: '', a: '1' }, taints }));
    expect(runScript(userData(), {}).output).toBe('a=1,b= neap.sh/hold:NoSchedule {{ds.meta_data}}\n');
  });
});

test('disks are encrypted, end with the machine, and have their settings', async () => {
  const disk = { iops: 6000, throughput: 500, kmsKey: 'alias/nodes', snapshot: 'snap-01' };
  const blockDevices = [{ device: '/dev/xvdf', sizeGiB: 500, type: 'st1' }];
  const { join, template } = await FAMILIES.bottlerocket({ aws: { disk, blockDevices } });
  await join();
  const always = { VolumeType: 'gp3', Encrypted: true, DeleteOnTermination: true };
  const ofPods = { VolumeSize: 80, Iops: 6000, Throughput: 500, KmsKeyId: 'alias/nodes', SnapshotId: 'snap-01' };
  expect(template().BlockDeviceMapping).toEqual([
    { DeviceName: '/dev/xvda', Ebs: { ...always, KmsKeyId: 'alias/nodes' } },
    { DeviceName: '/dev/xvdf', Ebs: { ...always, VolumeType: 'st1', VolumeSize: 500 } },
    { DeviceName: '/dev/xvdb', Ebs: { ...always, ...ofPods } },
  ]);
});

const TEMPLATE = '{{neap.labels}} {{neap.taints}}';
test.each([
  [{ sysfs: { '/sys/a': '1' }, aws: BOTTLEROCKET }, 'sysfs cannot be set on Bottlerocket'],
  [{ aws: { ...BOTTLEROCKET, userData: '#!/bin/sh\necho' } }, 'must be TOML for Bottlerocket, and line 2 is not'],
  [
    { aws: { ...BOTTLEROCKET, userData: 'settings.kubernetes.max-pods = 9' } },
    'must not set settings.kubernetes.max-pods',
  ],
  [{ aws: { userData: 'echo hello' } }, 'aws.userData[0] must start with "#!"'],
  [{ aws: { userData: '{kind: NodeConfig, spec: {kubelet: {config: {maxPods: 9}}}}' } }, 'must not set spec.kubelet'],
  [{ aws: { userDataTemplate: '{{neap.labels}}' } }, 'must use {{neap.taints}}'],
  [{ aws: { userDataTemplate: `${TEMPLATE} {{neap.tokenBase64}}` } }, 'has {{neap.tokenBase64}}, which is not one of'],
  [{ kubelet: { maxPods: 9 }, aws: { userDataTemplate: TEMPLATE } }, 'must use {{neap.maxPods}}'],
  [{ sysctls: { 'a.b': 1 }, aws: { userDataTemplate: TEMPLATE } }, 'sysctls cannot be set beside aws.userDataTemplate'],
  [{ aws: { blockDevices: [{ device: '/dev/xvda', sizeGiB: 9 }] } }, 'blockDevices[0] is the disk for pods'],
  [{ aws: { blockDevices: [{ device: '/dev/xvdf' }] } }, 'must give sizeGiB or snapshot'],
  [{ aws: { disk: { type: 'io2' } } }, 'aws.disk.iops must be given for io2'],
  [{ aws: { disk: { snapshot: 'snap-01' } } }, 'cannot be set for a root disk'],
  [{ aws: { accelerators: ['amd'] } }, 'aws.images.amd must be given'],
  [{ aws: { maxSpotInterruptionPercent: 7 } }, 'must be one of 5, 10, 15, 20'],
])('refuses %j', (profile, message) => {
  expect(() => profileOf(profile)).toThrow(message);
});

describe('stored hashes', () => {
  const plain = profileOf({});
  const baked = {
    ...BOTTLEROCKET,
    subnetTags: { b: 1, a: 2 },
    securityGroupTags: { a: '*' },
    prefixDelegation: true,
    disk: { iops: 4000 },
    blockDevices: [{ device: '/dev/xvdf', sizeGiB: 9 }],
    userData: '#!/bin/sh',
  };

  test('the stamp of the settings that a machine cannot follow is pinned', () => {
    expect(settingsStamp(profileOf({ aws: { ...baked, userData: 'settings.motd = "a"' } }))).toBe('v1-eaa64bbaf642');
  });

  test.each(Object.entries({ ...baked, userDataTemplate: TEMPLATE }))('%s changes the stamp', (key, value) => {
    expect(settingsStamp(profileOf({ aws: { [key]: value } }))).not.toBe(settingsStamp(plain));
  });

  test('defaults that are written out, a pinned image and what only steers buying leave it alone', () => {
    const aws = { imageFamily: 'al2023', prefixDelegation: false, images: { amd64: 'ami-01' }, maxSpotPriceRatio: 0.5 };
    expect(settingsStamp(profileOf({ aws }))).toBe(settingsStamp(plain));
  });

  test('what was learned of allocatable is kept, until a setting changes it', () => {
    expect(settingsKey(plain)).toBe('own/9acca908');
    const changes = [
      { kubelet: { systemReserved: { cpu: 1 } } },
      { aws: BOTTLEROCKET },
      { aws: { prefixDelegation: true } },
    ];
    expect(changes.map(profileOf).map(settingsKey)).not.toContain(settingsKey(plain));
  });
});
