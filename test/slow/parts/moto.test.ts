/** The production provider against a second EC2, which does not share the lab's assumptions. */
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { text } from 'node:stream/consumers';
import {
  CopyImageCommand,
  CreateSecurityGroupCommand,
  CreateSubnetCommand,
  CreateTagsCommand,
  CreateVpcCommand,
  DescribeImagesCommand,
  DescribeInstancesCommand,
  DescribeLaunchTemplateVersionsCommand,
  EC2Client,
  RunInstancesCommand,
} from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { RKE2 } from '../../../lab/aws/account.ts';
import { runRke2Agent } from '../../../lab/aws/boot/rke2-agent.ts';
import { startAwsSimulator } from '../../../lab/aws/simulator.ts';
import { slotOf } from '../../../model/catalog/attach-limits.ts';
import { EFA_RESOURCE } from '../../../model/clouds/aws/attachments.ts';
import { TAG } from '../../../model/kubernetes/keys.ts';
import { EBS_DRIVER } from '../../../model/kubernetes/storage.ts';
import { startMoto } from '../../support/moto.ts';
import { launch, machinesOf } from '../../unit/aws/instance-cloud-contract.ts';
import { CLUSTER, cloudOn } from '../../unit/aws/rig.ts';

const TYPES = ['m5.large', 'c6a.xlarge', 'g5.48xlarge', 'p4d.24xlarge'];
const TOKEN = 'a-token';
const kube = {
  get: async (path) => (path.includes('/secrets/') ? { metadata: {}, data: { token: btoa(TOKEN) } } : undefined),
};

let moto, prices, front, ec2, cloud, profile, subnet, group, image;

/** moto has no Pricing API, so the lab's stands in. It also does not page its 1,200 types, so it is asked for a few. */
async function startFront() {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const asked = await text(request);
    const few = TYPES.map((name, index) => `&InstanceType.${index + 1}=${name}`).join('');
    const body = /Action=Describe(InstanceTypes|SpotPriceHistory)&/.test(asked) ? asked + few : asked;
    const { endpoint } = headers['x-amz-target']?.startsWith('AWSPriceListService') ? prices : moto;
    forward(endpoint + url, { method, headers: { ...headers, 'content-length': Buffer.byteLength(body) } }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    )
      .on('error', () => response.destroy())
      .end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

const tagged = (ResourceType, tags) => [
  { ResourceType, Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) },
];

beforeAll(async () => {
  moto = await startMoto();
  prices = await startAwsSimulator({ cluster: CLUSTER, host: {} });
  front = await startFront();
  ec2 = new EC2Client(moto.client);
  const { VpcId } = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }))).Vpc;
  const place = { VpcId, CidrBlock: '10.0.0.0/20', AvailabilityZone: 'us-east-1b' };
  const TagSpecifications = tagged('subnet', { Name: 'shop-private-b' });
  subnet = (await ec2.send(new CreateSubnetCommand({ ...place, TagSpecifications }))).Subnet.SubnetId;
  group = (await ec2.send(new CreateSecurityGroupCommand({ VpcId, GroupName: 'nodes', Description: 'nodes' }))).GroupId;
  const Filters = [{ Name: 'architecture', Values: ['x86_64'] }];
  const [{ ImageId: SourceImageId }] = (await ec2.send(new DescribeImagesCommand({ Filters }))).Images;
  const copy = new CopyImageCommand({ Name: 'shop-node-1', SourceImageId, SourceRegion: 'us-east-1' });
  image = (await ec2.send(copy)).ImageId;
  await ec2.send(new CreateTagsCommand({ Resources: [image], Tags: [{ Key: 'stage', Value: 'released' }] }));
  const aws = {
    subnetTags: { Name: 'shop-private-*' },
    securityGroups: [group],
    images: { amd64: { name: 'shop-node-*', tags: { stage: 'released' } } },
    tags: { team: 'shop' },
  };
  const at = { region: 'us-east-1', endpoint: `http://127.0.0.1:${front.address().port}` };
  ({ cloud, profile } = cloudOn(at, { cloud: 'rke2', rke2: RKE2, aws }, kube));
}, 900_000);

afterAll(async () => {
  front?.close().closeAllConnections();
  await Promise.all([moto?.stop(), prices?.stop()]);
});

const requestFor = (id, changes = {}) => ({
  ...{ id, count: 1, instanceType: 'm5.large', zone: 'us-east-1b', capacityType: 'on-demand', priceMicros: 96_000 },
  ...{ profile: profile.name, labels: { team: 'shop' }, taints: [], settings: profile, ...changes },
});

const instanceOf = async (id) =>
  (await ec2.send(new DescribeInstancesCommand({ InstanceIds: [id] }))).Reservations[0].Instances[0];

test("the catalog is made of EC2's recorded descriptions", async () => {
  await cloud.check();
  const types = await cloud.instanceTypes(profile);
  expect(types.map(({ name }) => name).sort()).toEqual(TYPES.toSorted());
  const allocatable = Object.fromEntries(types.map((type) => [type.name, type.allocatable]));
  expect(allocatable).toMatchObject({
    'm5.large': { [slotOf(EBS_DRIVER)]: 26 },
    'g5.48xlarge': { [slotOf(EBS_DRIVER)]: 8, [EFA_RESOURCE]: 1, 'nvidia.com/gpu': 8 },
    'p4d.24xlarge': { [slotOf(EBS_DRIVER)]: 27, [EFA_RESOURCE]: 4 },
  });
  expect(types.find(({ name }) => name === 'm5.large')).toMatchObject({
    capacity: { cpu: 2000, memory: 8 * 2 ** 30 },
    offerings: expect.arrayContaining([{ zone: 'us-east-1b', capacityType: 'on-demand', priceMicros: 96_000 }]),
  });
});

test('machines are launched with their tags, listed by launch, and terminated one by one', async () => {
  const bought = machinesOf(await launch(cloud, requestFor('first', { count: 2 })));
  const [spot] = machinesOf(
    await launch(cloud, requestFor('second', { instanceType: 'c6a.xlarge', capacityType: 'spot' })),
  );
  const byId = (machines) =>
    machines.map((each) => ({ ...each, launchedAtMs: 0 })).sort((a, b) => (a.id < b.id ? -1 : 1));
  expect(bought).toHaveLength(2);
  expect(byId(await cloud.list('first'))).toMatchObject(byId(bought));
  expect(byId(await cloud.list())).toMatchObject(byId([...bought, spot]));

  const [gone, kept] = bought;
  const { Tags, ...instance } = await instanceOf(gone.id);
  expect(instance).toMatchObject({ ImageId: image, SubnetId: subnet, InstanceType: 'm5.large' });
  expect(Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value]))).toMatchObject({
    [TAG.cluster]: CLUSTER.name,
    [TAG.launch]: 'first',
    [TAG.profile]: profile.name,
    [`kubernetes.io/cluster/${CLUSTER.name}`]: 'owned',
    team: 'shop',
  });

  await cloud.terminate(gone.id);
  expect(await cloud.look(gone)).toMatchObject({ state: 'gone' });
  expect(await cloud.look(kept)).toMatchObject({ state: 'running' });
  expect((await instanceOf(gone.id)).State.Name).toBe('terminated');
});

test('a launch template is made once, holds boot data that joins, and is deleted when unused', async () => {
  const request = requestFor('third', { labels: { team: 'search' } });
  const [first, second] = [await cloud.prepare(request), await cloud.prepare(request)];
  const [{ LaunchTemplateSpecification: template }] = first.call.input.LaunchTemplateConfigs;
  expect(second.call.input).toEqual(first.call.input);
  const { LaunchTemplateVersions } = await ec2.send(
    new DescribeLaunchTemplateVersionsCommand({ LaunchTemplateName: template.LaunchTemplateName, Versions: ['1'] }),
  );
  const { UserData, ...data } = LaunchTemplateVersions[0].LaunchTemplateData;
  expect(data).toMatchObject({ SecurityGroupIds: [group], MetadataOptions: { HttpTokens: 'required' } });
  expect(await runRke2Agent(atob(UserData), 'us-east-1b', TOKEN)).toMatchObject({ labels: { team: 'search' } });
  expect(await cloud.removeLeftovers(0)).toContain(template.LaunchTemplateName);
});

test("another cluster's machine is neither listed nor taken for one of ours", async () => {
  const TagSpecifications = tagged('instance', { [TAG.cluster]: 'another' });
  const run = new RunInstancesCommand({
    ImageId: image,
    SubnetId: subnet,
    MinCount: 1,
    MaxCount: 1,
    TagSpecifications,
  });
  const [{ InstanceId: id }] = (await ec2.send(run)).Instances;
  expect((await cloud.list()).map((machine) => machine.id)).not.toContain(id);
  expect(await cloud.look({ id })).toEqual({ state: 'foreign' });
});
