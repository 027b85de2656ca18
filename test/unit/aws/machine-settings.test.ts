/** The settings of a machine and its kubelet, from the configuration to the simulated EC2 and the node. */
import { describe, expect, test } from '@jest/globals';
import { parse as parseToml } from 'smol-toml';
import { CLUSTER_SECURITY_GROUP } from '../../../lab/aws/account.ts';
import { mimeParts } from '../../../lab/aws/boot/nodeadm.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { settingsStamp } from '../../../model/disruption/drift.ts';
import { GIB, MIB } from '../../../model/kubernetes/quantity.ts';
import { settingsKey } from '../../../workers/dispatcher/provisioning/learned-allocatable.ts';
import { roomOn, withoutAddOns } from '../../support/booted-machine.ts';
import { launch, prepared } from './instance-cloud-contract.ts';
import { CLUSTER, cloudOn, refusal, sample, startRig, startRke2Rig } from './rig.ts';
import { runScript } from './sandbox.ts';

const own = (profile) => ({ profiles: [{ name: 'own', ...profile }] });
const profileOf = (profile, more = {}) => parseConfig(JSON.stringify({ ...own(profile), ...more }), 'test').profiles[0];
const offered = async ({ cloud, profile }) =>
  (await cloud.instanceTypes(profile)).filter(({ offerings }) => offerings.length > 0);

const FAMILIES = {
  al2023: (profile, settings) => startRig(own(profile), settings),
  bottlerocket: (profile, settings) => startRig({ ...own(profile), aws: { imageFamily: 'bottlerocket' } }, settings),
  rke2: (profile, settings) => startRke2Rig(own(profile), settings),
};

describe.each(Object.entries(FAMILIES))('on %s', (family, start) => {
  test("the kubelet's settings reach it, and the plan knows what they leave", async () => {
    const sizing = {
      podsPerCore: 10,
      systemReserved: { 'ephemeral-storage': '2Gi' },
      kubeReserved: { memory: '1Gi', 'ephemeral-storage': '3Gi' },
    };
    const kubelet = {
      evictionHard: { 'memory.available': '500Mi', 'nodefs.available': '25%' },
      evictionSoft: { 'memory.available': '10%' },
      evictionSoftGracePeriod: { 'memory.available': '1m30s' },
      evictionMaxPodGracePeriod: 60,
      clusterDNS: ['10.0.1.100'],
      imageGCHighThresholdPercent: 70,
      imageGCLowThresholdPercent: 0,
      cpuCFSQuota: false,
    };
    const { join, userData } = await start({ kubelet: { ...sizing, ...kubelet } });
    const { node, type } = await join();
    expect(roomOn(node)).toEqual(withoutAddOns(type.allocatable));
    expect(node.allocatable).toMatchObject({
      pods: 20,
      memory: (7577 - 1024 - 500) * MIB,
      'ephemeral-storage': (80 * GIB - 128 * MIB) * 0.75 - 5 * GIB,
    });

    const hard = { ...kubelet.evictionHard, 'nodefs.inodesFree': '5%' };
    const periods = { 'memory.available': '90s' };
    if (family === 'al2023') {
      expect(node.kubelet.config).toMatchObject({ ...kubelet, evictionHard: hard, evictionSoftGracePeriod: periods });
    } else if (family === 'bottlerocket') {
      expect(parseToml(userData()).settings.kubernetes).toMatchObject({
        'eviction-hard': hard,
        'eviction-soft': kubelet.evictionSoft,
        'eviction-soft-grace-period': periods,
        'eviction-max-pod-grace-period': 60,
        'cluster-dns-ip': '10.0.1.100',
        'image-gc-high-threshold-percent': '70',
        'image-gc-low-threshold-percent': '0',
        'cpu-cfs-quota-enforced': false,
      });
    } else {
      expect(node.kubelet.flags.slice(-8)).toEqual([
        '--eviction-hard=memory.available<500Mi,nodefs.available<25%,nodefs.inodesFree<5%',
        '--eviction-soft=memory.available<10%',
        '--eviction-soft-grace-period=memory.available=90s',
        '--eviction-max-pod-grace-period=60',
        '--cluster-dns=10.0.1.100',
        '--image-gc-high-threshold=70',
        '--image-gc-low-threshold=0',
        '--cpu-cfs-quota=false',
      ]);
    }
  });

  test('pods get the instance store of a type that has one, and the usual disk on another', async () => {
    const types = [sample('m6id.2xlarge'), sample('m5.large')];
    const { join } = await start({ aws: { instanceStore: true } }, { types });
    const sizes = [];
    for (const { name: instanceType } of types) {
      const { node, type } = await join({ instanceType });
      expect(roomOn(node)).toEqual(withoutAddOns(type.allocatable));
      sizes.push(Math.floor(node.allocatable['ephemeral-storage'] / GIB));
    }
    expect(sizes).toEqual([393, 70]);
  });
});

describe("RKE2's script for the instance store", () => {
  const LINK = '/dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_AWS';

  async function run(disks: string[]) {
    const { cloud, request, userData } = await FAMILIES.rke2(
      { aws: { instanceStore: true } },
      { types: [sample('m6id.large')] },
    );
    await prepared(cloud, await request({ instanceType: 'm6id.large' }));
    const files = { '/var/lib/cloud/data/instance-id': 'i-0abc', '/var/lib/kubelet/kept': 'text' };
    return runScript((await mimeParts(userData()))[0].text, {
      ...files,
      ...Object.fromEntries(disks.map((disk) => [disk, ''])),
    });
  }

  test.each([
    [[`${LINK}1`], `${LINK}1`, []],
    [
      [`${LINK}1`, `${LINK}2`],
      '/dev/md/neap',
      [`mdadm --create /dev/md/neap --run --level=0 --raid-devices=2 ${LINK}1 ${LINK}2`],
    ],
  ])('makes one file system of %j', async (disks, device, array) => {
    const { status, calls, read } = await run(disks);
    expect([status, calls.filter((call) => /^(mdadm|mkfs|mount)/.test(call))]).toEqual([
      0,
      [
        ...array,
        `mkfs.xfs -q -K -L neap-disks ${device}`,
        `mount -o noatime ${device} /var/lib/neap-disks`,
        'mount --bind /var/lib/neap-disks/kubelet /var/lib/kubelet',
        'mount --bind /var/lib/neap-disks/containerd /var/lib/rancher/rke2/agent/containerd',
        'mount --bind /var/lib/neap-disks/pods /var/log/pods',
      ],
    ]);
    expect([read('/var/lib/neap-disks/kubelet/kept'), read('/etc/fstab').match(/nofail/g).length]).toEqual(['text', 4]);
  });

  test('starts no agent if the disks are missing', async () => {
    const { output, calls } = await run([]);
    expect([output, calls.filter((call) => /mkfs|start/.test(call))]).toEqual([
      expect.stringContaining('no instance-store disk'),
      [],
    ]);
  });
});

describe('the launch', () => {
  test('works in an account that puts tags in instance metadata by default', async () => {
    const { join, template } = await startRig({}, { metadataTags: true });
    await join();
    expect(template().MetadataOptions).toMatchObject({ HttpTokens: 'required', HttpPutResponseHopLimit: 1 });
  });

  test('has the metadata options, monitoring and public address that are set', async () => {
    const aws = {
      metadata: { hopLimit: 2, tokens: 'optional', ipv6: true },
      detailedMonitoring: true,
      publicIp: false,
    };
    const { join, template } = await startRig({ aws });
    await join();
    expect(template()).toMatchObject({
      MetadataOptions: { HttpPutResponseHopLimit: 2, HttpTokens: 'optional', HttpProtocolIpv6: 'enabled' },
      Monitoring: { Enabled: true },
      NetworkInterface: [{ AssociatePublicIpAddress: false, SecurityGroupId: [CLUSTER_SECURITY_GROUP] }],
    });
  });

  const P4D = sample('p4d.24xlarge');
  const FOUR = ['efa', 'efa-only', 'efa-only', 'efa-only'];
  const forEfaPods = { 'neap.sh/efa': 'true' };

  test.each([
    [{}, {}, P4D, []],
    [{}, forEfaPods, P4D, FOUR],
    [{ efa: true, publicIp: true }, {}, P4D, FOUR],
    [{ efa: true }, {}, { ...P4D, efaInterfaces: 3 }, ['interface', ...FOUR.slice(1)]],
    [{ efa: true }, {}, sample('m5.large'), []],
  ])('with %j and the labels %j gets the right EFA interfaces (%#)', async (aws, labels, type, interfaces) => {
    const { join, template } = await startRig({ aws }, { types: [type] });
    await join({ instanceType: type.name, labels });
    expect(template().NetworkInterface.map(({ InterfaceType }) => InterfaceType)).toEqual(interfaces);
  });
});

describe('a placement group', () => {
  const types = [sample('m5.large'), sample('t3.large')];

  test.each(['cluster', 'pg-00000000000000001'])('%s takes only some types, in the zone where it is', async (group) => {
    const rig = await startRig({ aws: { placementGroup: group } }, { types });
    await rig.join({ zone: 'us-east-1c' });
    const [type, ...others] = await offered(cloudOn(rig.simulator, { aws: { placementGroup: group } }));
    expect([type.name, new Set(type.offerings.map(({ zone }) => zone)), others]).toEqual([
      'm5.large',
      new Set(['us-east-1c']),
      [],
    ]);
  });

  test('for spreading takes every type, and seven machines in a zone', async () => {
    const rig = await startRig({ aws: { placementGroup: 'spread' } }, { types });
    expect(await offered(rig)).toHaveLength(2);
    const { machines, shortfall } = await launch(rig.cloud, await rig.request({ count: 8 }));
    expect([machines.length, shortfall.cause]).toEqual([7, 'capacity']);
  });

  test('that does not exist is named', async () => {
    const { cloud, request, profile } = await startRig({ aws: { placementGroup: 'typo' } });
    await expect(cloud.checkProfile(profile)).rejects.toThrow('there is no placement group typo');
    expect(await cloud.prepare(await request())).toEqual(refusal('check aws.placementGroup'));
  });
});

describe('the pod network', () => {
  const withCni = (env) => ({
    get: async (path) => {
      const containers = [{ name: 'aws-node', env: Object.entries(env).map(([name, value]) => ({ name, value })) }];
      return path.includes('daemonsets') ? { items: [{ spec: { template: { spec: { containers } } } }] } : undefined;
    },
  });

  test.each([
    [{ ENABLE_POD_ENI: 'false' }, {}, 29],
    [{ ENABLE_POD_ENI: 'true' }, {}, 20],
    [{ AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: 'true' }, {}, 20],
    [{ AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: 'true', ENABLE_POD_ENI: 'true' }, {}, 11],
    [{ ENABLE_POD_ENI: 'true' }, { reservedInterfaces: 0 }, 29],
    [{}, { reservedInterfaces: 1 }, 20],
  ])('with %j and %j gives an m5.large %d pods', async (env, aws, pods) => {
    const { node, type } = await (await startRig({ aws }, {}, withCni(env))).join();
    expect([node.allocatable.pods, type.allocatable.pods]).toEqual([pods, pods]);
  });

  const IPV6 = { cluster: { ...CLUSTER, serviceCidr: 'fd12:3456:789a::/108' }, ipv6: true };

  test.each(['al2023', 'bottlerocket'])('of an IPv6 cluster is joined from %s, on Nitro only', async (family) => {
    const types = [sample('m5.large'), { ...sample('c5.large'), xen: true }];
    const rig = await FAMILIES[family]({}, { ...IPV6, types });
    const { node, type } = await rig.join();
    expect([node.allocatable.pods, type.allocatable.pods]).toEqual([110, 110]);
    expect((await offered(rig)).map(({ name }) => name)).toEqual(['m5.large']);
    expect(rig.userData()).toContain(family === 'al2023' ? '"fd12:3456:789a::/108"' : '"fd12:3456:789a::a"');
  });

  test('of an IPv6 cluster cannot be denied', async () => {
    const { cloud, request } = await startRig({ aws: { ipv6: false } }, IPV6);
    expect(await cloud.prepare(await request())).toEqual(refusal('aws.ipv6 cannot be false'));
  });

  test("of a dual-stack RKE2 cluster shows in its Nodes' ranges", async () => {
    const { join, template, cluster } = await startRke2Rig({}, { ipv6: true });
    cluster.podCIDRs.push('2001:db8:42::/64');
    await join();
    expect(template().NetworkInterface).toMatchObject([{ Ipv6AddressCount: 1 }]);
  });
});

describe('the configuration', () => {
  const hashes = (profile) => [settingsStamp(profileOf(profile)), settingsKey(profileOf(profile))];

  test('gives each setting that cannot change on a running machine a stamp of its own', () => {
    const aws = [
      ...['instanceStore', 'publicIp', 'efa', 'ipv6', 'detailedMonitoring'].map((key) => ({ [key]: true })),
      ...[{ hopLimit: 2 }, { tokens: 'optional' }, { ipv6: true }].map((metadata) => ({ metadata })),
      ...[{ publicIp: false }, { reservedInterfaces: 1 }, { placementGroup: 'a' }, {}],
    ];
    const kubelet = [
      ...['1Gi', '2Gi'].map((threshold) => ({ evictionHard: { 'memory.available': threshold } })),
      ...[{ clusterDNS: ['10.0.0.10'] }, { cpuCFSQuota: false }, { podsPerCore: 4 }, { imageGCLowThresholdPercent: 1 }],
    ];
    const all = [...aws.map((aws) => ({ aws })), ...kubelet.map((kubelet) => ({ kubelet }))];
    expect(new Set(all.flatMap(hashes)).size).toBe(2 * all.length);
  });

  test('drifts no node for a default that is spelled out, or for another order of keys', () => {
    const aws = { instanceStore: false, detailedMonitoring: false, metadata: { hopLimit: 1, tokens: 'required' } };
    expect(hashes({ aws, kubelet: { podsPerCore: 0 } })).toEqual(hashes({}));
    expect(hashes({ aws: { reservedInterfaces: 0, ipv6: false } })).toEqual(hashes({}));
    const thresholds = [
      ['memory.available', '1Gi'],
      ['pid.available', '5%'],
    ];
    const [one, other] = [thresholds, thresholds.toReversed()].map((each) => ({
      evictionHard: Object.fromEntries(each),
    }));
    expect(hashes({ kubelet: one })).toEqual(hashes({ kubelet: other }));
  });

  const userDataTemplate = '{{neap.labels}} {{neap.taints}}';

  test.each([
    [{ kubelet: { evictionHard: { 'memory.free': '1Gi' } } }, {}, 'evictionHard.memory.free'],
    [{ kubelet: { evictionHard: { 'memory.available': '1Gi,x' } } }, {}, 'must be a quantity over 0 or a percentage'],
    [{ kubelet: { evictionHard: { 'memory.available': '101%' } } }, {}, 'must be a quantity over 0 or a percentage'],
    [
      { kubelet: { evictionSoft: { 'memory.available': '1Gi' } } },
      {},
      'evictionSoftGracePeriod.memory.available must be given',
    ],
    [{ kubelet: { imageGCHighThresholdPercent: 70 } }, {}, 'must be under the high threshold of 70, and is 80'],
    [{ kubelet: { clusterDNS: ['dns.local'] } }, {}, 'clusterDNS[0] must be an IP address'],
    [{ kubelet: { cpuCFSQuota: false } }, { cloud: 'gke' }, 'kubelet.cpuCFSQuota cannot be set on GKE'],
    [
      { kubelet: { kubeReserved: { 'ephemeral-storage': '1Gi' } } },
      { cloud: 'oke' },
      'ephemeral-storage cannot be set on OKE',
    ],
    [
      { kubelet: { cpuCFSQuota: false }, aws: { userDataTemplate } },
      {},
      'cpuCFSQuota cannot be set beside aws.userDataTemplate',
    ],
    [{ aws: { reservedInterfaces: 1, userDataTemplate } }, {}, 'must use {{neap.maxPods}}'],
    [{ aws: { images: { amd64: { owners: ['self'] } } } }, {}, 'must give a name, tags or both'],
    [{ aws: { images: { amd64: { name: 'a', owners: ['*'] } } } }, {}, 'owners'],
    [{ aws: { images: { amd64: 'ubuntu' } } }, {}, 'must be an id'],
  ])('refuses %j %j', (profile, more, message) => {
    expect(() => profileOf(profile, more)).toThrow(message);
  });
});
