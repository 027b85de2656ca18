/** What narrows the offerings: subnets, spot filters and accelerators. */
import { describe, expect, test } from '@jest/globals';
import { createEc2Cloud } from '../../../activities/aws/ec2-cloud.ts';
import type { FleetCall } from '../../../activities/aws/launch/fleet.ts';
import { plainImageParameter } from '../../../lab/aws/account.ts';
import { ADVISOR_PATH } from '../../../lab/aws/spot-advisor.ts';
import { waitFor } from '../../../lab/wait.ts';
import { eksKubeletSizing } from '../../../model/clouds/aws/allocatable.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { stillAwaited } from '../../../model/kubernetes/readiness.ts';
import { withoutAddOns } from '../../support/booted-machine.ts';
import { configMap } from '../../support/catalog-config-map.ts';
import { launch, machinesOf, prepared } from './instance-cloud-contract.ts';
import { refusal, sample, silent, startRig } from './rig.ts';

const offered = async ({ cloud, profile }, passes = Boolean) =>
  (await cloud.instanceTypes(profile)).filter(({ offerings }) => offerings.some(passes)).map(({ name }) => name);

describe('by tag', () => {
  test('subnets must have all of the tags, and security groups add to those given by id', async () => {
    const subnetTags = { 'kubernetes.io/role/elb': 1, Name: '*' };
    const aws = { subnetTags, securityGroups: ['sg-0c1a57e2'], securityGroupTags: { role: 'extra' } };
    const { cloud, request, template } = await startRig({ aws });
    const { input } = (await prepared(cloud, await request())) as FleetCall;
    expect(input.LaunchTemplateConfigs[0].Overrides[0].SubnetId).toBe('subnet-1b');
    expect(template().SecurityGroupId).toEqual(['sg-0c1a57e2', 'sg-0e87a000']);
  });

  test('tags that match nothing are refused, and never fall back on a default', async () => {
    const subnets = await startRig({ aws: { subnetTags: { Name: 'typo' } } });
    await expect(subnets.cloud.checkProfile(subnets.profile)).rejects.toThrow('profile default has no subnet');
    const { cloud, request } = await startRig({ aws: { securityGroupTags: { role: 'typo' } } });
    expect(await cloud.prepare(await request())).toEqual(refusal('matches aws.securityGroupTags'));
  });
});

describe('free addresses', () => {
  test.each([
    [{}, 25, ['m5.large', 'm7g.large']],
    [{}, 19, []],
    [{ prefixDelegation: true }, 32, []],
    [{ addressesPerNode: 1 }, 1, ['g5.xlarge', 'm5.large', 'm7g.large']],
  ])('with %j, a zone with %i is offered for %j', async (aws, addresses, names) => {
    const rig = await startRig({ aws });
    rig.simulator.shrinkSubnet('subnet-0b', addresses);
    expect(await offered(rig, ({ zone }) => zone === 'us-east-1b')).toEqual(names);
    expect(await offered(rig, ({ zone }) => zone === 'us-east-1a')).toHaveLength(3);
  });

  test('a launch counts them again, and buys only the machines that fit', async () => {
    const { cloud, request, simulator } = await startRig();
    simulator.shrinkSubnet('subnet-0b', 200);
    await cloud.check();
    simulator.shrinkSubnet('subnet-0b', 45);
    const creation = await launch(cloud, await request({ count: 5 }));
    expect(machinesOf(creation)).toHaveLength(2);
    expect(creation).toMatchObject({ shortfall: { cause: 'addresses' } });
    simulator.shrinkSubnet('subnet-0b', 5);
    expect(await cloud.prepare(await request())).toEqual({
      kind: 'refused',
      shortfall: { cause: 'addresses', message: 'subnet-0b has 3 free addresses, and each m5.large needs 20' },
    });
  });

  test("of a zone's subnets, the emptiest is taken", async () => {
    const { cloud, request, simulator } = await startRig({ aws: { subnets: ['subnet-0b', 'subnet-1b'] } });
    simulator.shrinkSubnet('subnet-1b', 0);
    const { input } = (await prepared(cloud, await request())) as FleetCall;
    expect(input.LaunchTemplateConfigs[0].Overrides[0].SubnetId).toBe('subnet-0b');
  });
});

describe('prefix delegation', () => {
  test.each([
    ['m7g.medium', {}, 98],
    ['m5.large', {}, 110],
    ['m5.8xlarge', {}, 250],
    ['m5.large', { xen: true }, 29],
  ])('lets %s %j hold %i pods', (name, changes, pods) => {
    expect(eksKubeletSizing({ ...sample(name), ...changes }, { prefixDelegation: true }).maxPods).toBe(pods);
  });

  test('reaches the kubelet', async () => {
    const { node, type } = await (await startRig({ aws: { prefixDelegation: true } })).join();
    expect(node.allocatable).toEqual({ ...withoutAddOns(type.allocatable), pods: 110 });
  });
});

describe('spot filters', () => {
  const types = [
    { ...sample('c5.large'), interruptionRange: 4, spotMicros: 17_000 },
    { ...sample('m5.large'), interruptionRange: 1, spotMicros: 48_000 },
    { ...sample('r5.large'), spotMicros: 100_000 },
  ];
  const isSpot = ({ capacityType }) => capacityType === 'spot';

  test.each([
    [{}, ['c5.large', 'm5.large', 'r5.large'], 0],
    [{ maxSpotPriceRatio: 0.5 }, ['c5.large', 'm5.large'], 0],
    [{ maxSpotInterruptionPercent: 10 }, ['m5.large'], 1],
    [{ maxSpotInterruptionPercent: 5 }, [], 1],
    [{ minSpotSavingPercent: 60 }, ['c5.large'], 1],
  ])('%j leaves %j', async (aws, names, downloads) => {
    const rig = await startRig({ aws }, { types });
    expect(await offered(rig, isSpot)).toEqual(names);
    expect(await offered(rig)).toHaveLength(3);
    expect(rig.simulator.calls.filter(({ action }) => action === 'SpotAdvisor')).toHaveLength(downloads);
  });

  const ratesOf = async ({ cloud, profile }) =>
    (await cloud.instanceTypes(profile)).map(({ offerings }) => offerings.find(isSpot).interruptionPercent);
  const profiles = [{ name: 'spot', requirements: [{ key: 'neap.sh/capacity-type', values: ['spot'] }] }];

  test("a profile that allows spot gets the Advisor's rates, and the highest for a type that it lacks", async () => {
    const rig = await startRig({ profiles }, { types });
    await waitFor('the rates', async () => (await ratesOf(rig))[0]);
    expect(await ratesOf(rig)).toEqual([30, 10, 30]);
  });

  test('spot is bought without rates if the Advisor is away', async () => {
    const rig = await startRig({ profiles }, { types });
    rig.simulator.faults.throttle('SpotAdvisor', 1);
    expect(await ratesOf(rig)).toEqual([undefined, undefined, undefined]);
  });

  test('go by the figures at spotAdvisorUrl', async () => {
    const mirror = await startRig({}, { types: [{ ...types[0], interruptionRange: 0 }] });
    const spotAdvisorUrl = new URL(ADVISOR_PATH, mirror.simulator.endpoint).href;
    const rig = await startRig({ aws: { maxSpotInterruptionPercent: 10, spotAdvisorUrl } }, { types });
    expect(await offered(rig, isSpot)).toEqual(['c5.large']);
  });

  test('without the Advisor, a profile that filters by it buys no spot', async () => {
    const rig = await startRig({ aws: { maxSpotInterruptionPercent: 20 } }, { types });
    rig.simulator.faults.throttle('SpotAdvisor', 1);
    expect([await offered(rig, isSpot), (await offered(rig)).length]).toEqual([[], 3]);
    expect(rig.logs.join()).toContain("cannot read the Spot Advisor's data: HTTP 503");
  });

  test("go by the stored Spot Advisor's data after a restart without it", async () => {
    const types = [{ ...sample('m5.large'), interruptionRange: 0 }];
    const { config, profile, simulator } = await startRig({ aws: { maxSpotInterruptionPercent: 5 } }, { types });
    const spotTypes = (store) =>
      createEc2Cloud(() => config, silent, undefined, store)
        .instanceTypes(profile)
        .then((found) => found.filter(({ offerings }) => offerings.some((each) => each.capacityType === 'spot')));
    const held = configMap();
    const first = held.store();
    await spotTypes(first);
    await first.save();
    simulator.faults.losePriceList();
    expect(await spotTypes(held.store())).toHaveLength(1);
  });

  test('are refused beside assumed spot prices, which would undo them', async () => {
    const { cloud, profile } = await startRig({ aws: { maxSpotPriceRatio: 0.5 }, prices: { spotRatio: 0.4 } });
    await expect(cloud.checkProfile(profile)).rejects.toThrow('prices.spotRatio');
  });
});

describe('accelerators', () => {
  const base = sample('g5.xlarge');
  const types = [
    { ...base, name: 'g4ad.xlarge', gpus: { kind: 'amd', count: 1, model: 'Radeon Pro V520' } },
    base,
    { ...base, name: 'inf2.xlarge', gpus: { kind: 'neuron', count: 1, model: 'Inferentia2', coresEach: 2 } },
  ];
  const amd = plainImageParameter('amd64');

  test.each([
    [{}, ['g5.xlarge']],
    [{ accelerators: ['neuron'] }, ['inf2.xlarge']],
    [{ images: { amd } }, ['g4ad.xlarge', 'g5.xlarge']],
  ])('%j offers %j', async (aws, names) => {
    expect(await offered(await startRig({ aws }, { types }))).toEqual(names);
  });

  test.each([
    ['g4ad.xlarge', amd, { 'amd.com/gpu': 1 }],
    [
      'inf2.xlarge',
      '/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/neuron/recommended/image_id',
      { 'aws.amazon.com/neuron': 1, 'aws.amazon.com/neuroncore': 2 },
    ],
  ])('%s boots its own image, and is awaited until its devices show', async (instanceType, parameter, devices) => {
    const { cloud, profile, join, simulator } = await startRig(
      { aws: { accelerators: ['amd', 'neuron'], images: { amd } } },
      { types },
    );
    const { labels } = (await cloud.instanceTypes(profile)).find(({ name }) => name === instanceType);
    const { node, type, instance } = await join({ instanceType, labels });
    expect(instance.image).toBe(simulator.images.at(parameter).id);
    expect(withoutAddOns(type.allocatable)).toEqual({ ...node.allocatable, ...devices });

    const config = { profiles: [], launch: { registrationTimeout: 0 } };
    const facts = { published: [], learned: [], nowMs: 0 };
    const conditions = [{ type: 'Ready', status: 'True' }];
    const awaited = (allocatable: object) =>
      stillAwaited(
        nodeRecord({ metadata: { labels: node.labels }, status: { conditions, allocatable } }),
        config,
        facts,
      );
    expect(awaited({ 'nvidia.com/gpu': '1' })).toBe(`a device plugin to advertise ${Object.keys(devices)[0]}`);
    expect(awaited(devices)).toBeUndefined();
  });
});
