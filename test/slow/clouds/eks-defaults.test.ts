/** What a node gets on EKS if its profile names no subnets, security groups or instance profile. */
import { describe, expect, test } from '@jest/globals';
import { chooseSubnets, generatorOf } from '../../../activities/aws/defaults/choice.ts';
import { createEc2Cloud } from '../../../activities/aws/ec2-cloud.ts';
import { CLUSTER_SECURITY_GROUP, NODE_GROUP_PROFILE, NODE_SECURITY_GROUP } from '../../../lab/aws/account.ts';
import { TAG } from '../../../model/kubernetes/keys.ts';
import { configMap } from '../../support/catalog-config-map.ts';
import { launch } from '../../unit/aws/instance-cloud-contract.ts';
import { silent, startRig } from '../../unit/aws/rig.ts';

const DENIED = { code: 'AccessDeniedException', status: 403 };
const OWN_PROFILE = 'neap-lab-us-east-1';
const PRIVATE = ['subnet-0a', 'subnet-0b', 'subnet-0c'];
const EXTRA_GROUP = 'sg-0e87a000';

async function start(settings = {}, document = {}) {
  const rig = await startRig(document, { layout: 'terraform', ...settings });
  const { simulator, config, profile } = rig;
  const stored = configMap();

  /** What a process that starts now gives a node in each zone. It saves what it has found, as the leader does. */
  async function defaults() {
    const store = stored.store();
    const cloud = createEc2Cloud(() => config, silent, { get: async () => undefined }, store);
    const types = await cloud.instanceTypes(profile);
    const zones = [...new Set(types.flatMap(({ offerings }) => offerings.map(({ zone }) => zone)))];
    const prepared = await Promise.all(zones.map(async (zone) => cloud.prepare(await rig.request({ zone }))));
    const configs = prepared.map(({ call }) => call.input.LaunchTemplateConfigs[0]);
    const { data } = simulator
      .templates()
      .find(({ name }) => name === configs[0].LaunchTemplateSpecification.LaunchTemplateName);
    await store.save();
    const instanceProfile = Object.values(data.IamInstanceProfile)[0].replace(/.*\//, '');
    return {
      subnets: configs.map(({ Overrides }) => Overrides[0].SubnetId),
      groups: data.SecurityGroupId,
      instanceProfile,
    };
  }

  function addOwn(node, { ageMs = 86_400_000, profile = 'default' } = {}) {
    const tags = { [TAG.cluster]: 'lab', [TAG.profile]: profile };
    const instance = simulator.addOtherNode({ instanceProfile: OWN_PROFILE, ...node, tags });
    instance.launchedAtMs -= ageMs;
    return instance;
  }

  const removeNodeGroup = () => simulator.otherNodes.forEach(({ id }) => simulator.terminate(id));
  const problems = async () =>
    (await rig.cloud.diagnose())
      .filter(({ what, outcome }) => ['failed', 'warning'].includes(outcome) && !what.includes('sqs:'))
      .map(({ outcome, detail }) => `${outcome}: ${detail}`);
  return { ...rig, defaults, addOwn, removeNodeGroup, problems };
}

describe('subnets and security groups', () => {
  test("on the Terraform module's cluster they are the nodes', in every zone of their node group", async () => {
    const { defaults, join, problems } = await start();
    expect(await defaults()).toEqual({ subnets: PRIVATE, groups: [NODE_SECURITY_GROUP], instanceProfile: OWN_PROFILE });
    expect((await join({ zone: 'us-east-1c' })).node).toBeDefined();
    expect(await problems()).toEqual([]);
  });

  test('a public subnet that assigns no addresses is not taken for a private one', async () => {
    const { defaults } = await start({ layout: 'terraform-public' });
    expect((await defaults()).subnets).toEqual(PRIVATE);
  });

  test("where eksctl has put the nodes into public subnets, Neap's stay in the private ones", async () => {
    const { defaults, simulator, removeNodeGroup } = await start({ layout: 'eksctl' });
    removeNodeGroup();
    simulator.addOtherNode({ subnet: 'subnet-1a', tags: {} });
    expect(await defaults()).toMatchObject({ subnets: PRIVATE, groups: [CLUSTER_SECURITY_GROUP] });
  });

  test('nodes that work with no route out show that such subnets will do', async () => {
    const { defaults, simulator, removeNodeGroup, problems } = await start();
    removeNodeGroup();
    simulator.addOtherNode({ subnet: 'subnet-2a', tags: {} });
    expect((await defaults()).subnets).toEqual(['subnet-2a', 'subnet-2b', 'subnet-2c']);
    expect(await problems()).toEqual([]);
  });

  test("a bastion with the cluster's tag, and machines that have yet to join, are no guide", async () => {
    const { defaults, simulator, addOwn } = await start();
    simulator.terminate(simulator.otherNodes[1].id);
    simulator.addOtherNode({ subnet: 'subnet-2b', securityGroups: [EXTRA_GROUP], tags: {} }).launchedAtMs = 0;
    for (const subnet of ['subnet-2a', 'subnet-2c'])
      addOwn({ subnet, securityGroups: [CLUSTER_SECURITY_GROUP] }, { ageMs: 60_000 });
    expect(await defaults()).toMatchObject({ subnets: PRIVATE, groups: [NODE_SECURITY_GROUP] });
  });

  test('they outlast the nodes that they were taken from, and a restart', async () => {
    const { defaults, removeNodeGroup } = await start();
    const before = await defaults();
    removeNodeGroup();
    expect([await defaults(), await defaults()]).toEqual([before, before]);
  });

  test("with nothing stored they are those of Neap's own nodes, but not of a profile that sets them", async () => {
    const profiles = [
      { name: 'default' },
      { name: 'pci', aws: { securityGroups: [EXTRA_GROUP], subnets: ['subnet-0c'] } },
    ];
    const { defaults, removeNodeGroup, addOwn } = await start({}, { profiles });
    removeNodeGroup();
    addOwn({ subnet: 'subnet-0a' });
    for (const ageMs of [1e9, 2e9])
      addOwn({ subnet: 'subnet-0c', securityGroups: [EXTRA_GROUP] }, { profile: 'pci', ageMs });
    expect(await defaults()).toMatchObject({ subnets: ['subnet-0a'], groups: [NODE_SECURITY_GROUP] });
  });

  test("on Fargate alone they are those of Fargate's pods", async () => {
    const { defaults, removeNodeGroup, problems } = await start({ hasFargate: true });
    removeNodeGroup();
    expect(await defaults()).toMatchObject({ subnets: PRIVATE, groups: [CLUSTER_SECURITY_GROUP] });
    expect(await problems()).toEqual([]);
  });

  test.each([
    ['eksctl', PRIVATE],
    ['terraform', ['subnet-0a', 'subnet-0b']],
  ])('a policy that lacks the newer reads still works on a cluster from %s', async (layout, subnets) => {
    const { defaults, simulator, problems } = await start({ layout });
    for (const action of ['DescribeNodegroup', 'DescribeRouteTables']) simulator.faults.fail(action, DENIED, Infinity);
    expect((await defaults()).subnets).toEqual(subnets);
    expect(await problems()).toEqual([
      expect.stringMatching(/^warning: DescribeNodegroup/),
      expect.stringMatching(/^warning: DescribeRouteTables/),
    ]);
  });

  test('nothing is guessed while the nodes cannot be listed', async () => {
    const { defaults, simulator } = await start();
    simulator.faults.throttle('DescribeInstances', 1);
    await expect(defaults()).rejects.toThrow('DescribeInstances');
    const known = await defaults();
    simulator.faults.throttle('DescribeInstances', 100);
    expect(await defaults()).toEqual(known);
  });

  test('a subnet in a Local Zone is never a default', () => {
    const all = [{ id: 'edge', isAtEdge: true }, { id: 'usual' }];
    expect(chooseSubnets(all, { subnets: [] }, { working: new Set(['edge', 'usual']) })).toEqual(['usual']);
  });
});

describe('the instance profile', () => {
  test("a new installation does not borrow the node group's, and says what makes its own", async () => {
    const { cloud, request, problems } = await start({ lacksOwnProfile: true });
    expect(await problems()).toEqual([expect.stringMatching(/^failed: .*neap-lab-us-east-1; neap permissions makes/)]);
    expect(await launch(cloud, await request())).toMatchObject({ machines: [], shortfall: { cause: 'configuration' } });
  });

  test('an installation whose machines have a borrowed one keeps it, with or without machines, and is warned', async () => {
    const { defaults, addOwn, simulator, problems, cloud, logs } = await start({ lacksOwnProfile: true });
    const { id } = addOwn({ subnet: 'subnet-0a', instanceProfile: NODE_GROUP_PROFILE });
    expect((await defaults()).instanceProfile).toBe(NODE_GROUP_PROFILE);
    const advice = /belongs to EKS.*set aws.instanceProfile to neap-lab-us-east-1/;
    expect(await problems()).toEqual([expect.stringMatching(advice)]);
    await cloud.check();
    expect(logs).toContainEqual(expect.stringMatching(advice));
    simulator.terminate(id);
    expect((await defaults()).instanceProfile).toBe(NODE_GROUP_PROFILE);
  });

  test('one that was borrowed from self-managed nodes is kept after those have gone', async () => {
    const { defaults, addOwn, simulator } = await start({ lacksOwnProfile: true });
    const node = { subnet: 'subnet-0a', instanceProfile: 'lab-other-nodes' };
    const { id } = simulator.addOtherNode({ ...node, tags: {} });
    addOwn(node);
    await defaults();
    simulator.terminate(id);
    expect((await defaults()).instanceProfile).toBe('lab-other-nodes');
  });

  test('so is one whose other nodes had gone before this process started', async () => {
    const { defaults, addOwn } = await start({ lacksOwnProfile: true });
    addOwn({ subnet: 'subnet-0a', instanceProfile: 'lab-other-nodes' });
    expect((await defaults()).instanceProfile).toBe('lab-other-nodes');
  });

  test("once a machine has Neap's own, nothing is borrowed again", async () => {
    const { defaults, addOwn } = await start();
    for (const instanceProfile of [NODE_GROUP_PROFILE, NODE_GROUP_PROFILE, OWN_PROFILE])
      addOwn({ subnet: 'subnet-0a', instanceProfile });
    expect((await defaults()).instanceProfile).toBe(OWN_PROFILE);
  });

  test.each([
    ['arn:aws:iam::000000000000:instance-profile/karpenter/us-east-1/prod/1b7e/prod_1', 'Karpenter'],
    ['prod_15263850527659382734', 'Karpenter'],
    [NODE_GROUP_PROFILE, 'EKS'],
    ['prod_2', undefined],
    ['eks-nodes', undefined],
  ])('%s was generated by %s', (name, generator) => expect(generatorOf(name, 'prod')).toBe(generator));
});

describe('the doctor', () => {
  test.each([
    [
      { securityGroups: [CLUSTER_SECURITY_GROUP] },
      /^failed: the other nodes \(sg-0de5a000\) admit no DNS from sg-0c1a57e2/,
    ],
    [{ subnets: ['subnet-0a', 'subnet-2b'] }, /^warning: there is no default route in subnet-2b in us-east-1b,/],
    [{ subnets: ['subnet-1a'] }, /^failed: nodes in subnet-1a .* no public address/],
    [{ instanceProfile: NODE_GROUP_PROFILE }, /^warning: eks-.* belongs to EKS/],
  ])('finds what is wrong with %j', async (aws, problem) => {
    expect(await (await start({}, { aws })).problems()).toEqual([expect.stringMatching(problem)]);
  });

  test('accepts settings that differ from the defaults and work', async () => {
    const aws = {
      securityGroups: [NODE_SECURITY_GROUP, EXTRA_GROUP],
      subnets: ['subnet-1a'],
      publicIp: true,
      instanceProfile: 'lab-other-nodes',
    };
    expect(await (await start({}, { aws })).problems()).toEqual([]);
  });

  test("names Neap's running machines that are cut off", async () => {
    const { addOwn, problems } = await start();
    const { id } = addOwn({ subnet: 'subnet-0a', securityGroups: [CLUSTER_SECURITY_GROUP] });
    expect(await problems()).toEqual([expect.stringContaining(`no DNS from ${id}; replace them with neap drain`)]);
  });
});
