/** Images, subnets and security groups that are chosen by name or tag. */
import { describe, expect, test } from '@jest/globals';
import { ACCOUNT } from '../../../lab/aws/account.ts';
import { matchesFilter } from '../../../model/clouds/aws/wildcards.ts';
import { eventually } from './instance-cloud-contract.ts';
import { refusal, sample, startRig } from './rig.ts';

const STRANGER = '111122223333';

test.each([
  ['shop-private-*', 'shop-private-a', true],
  ['shop-private-*', 'my-shop-private-a', false],
  ['*Private*', 'shop-private-a', false],
  ['*', '', true],
  ['*', undefined, false],
  ['database?', 'databases', true],
  ['database?', 'database', true],
  ['database?', 'databases2', false],
  ['a.c*', 'abc', false],
  [String.raw`\*a\?\\`, '*a?\\', true],
  [String.raw`\*`, 'a', false],
  [`${'*a'.repeat(50)}b`, 'a'.repeat(250), false],
])('the pattern %s and the value %j match: %s', (pattern, value, matches) => {
  expect(matchesFilter(pattern, value)).toBe(matches);
});

test('subnets and security groups are selected with wildcards', async () => {
  const aws = { subnetTags: { Name: 'subnet-1*' }, securityGroupTags: { role: '*u?te*' } };
  const { cloud, request, join } = await startRig({ aws });
  await join();
  const { call } = await cloud.prepare(await request());
  expect(call.input.LaunchTemplateConfigs[0].Overrides).toMatchObject([{ SubnetId: 'subnet-1b' }]);
});

describe('an image that is selected', () => {
  async function bootedWith(selector, listings) {
    const { simulator, join } = await startRig({ aws: { images: { amd64: selector } } });
    const ids = listings.map((listing) => simulator.images.add({ name: 'node-1.34-a', ...listing }));
    return ids.indexOf((await join()).instance.image);
  }

  const released = { tags: { stage: 'released' } };

  test.each([
    ['is the newest, over several pages', { name: 'node-{version}-*' }, [{}, {}, {}, { name: 'node-1.35-a' }], 2],
    ["is never a stranger's", { name: 'node-*' }, [{ owner: 'amazon' }, { owner: STRANGER }], 0],
    ["is never a stranger's by its tags", released, [released, { ...released, owner: STRANGER }, {}], 0],
    ['is of an owner that is named', { name: 'node-*', owners: [Number(STRANGER)] }, [{ owner: STRANGER }, {}], 0],
    ['is available, and of the architecture', { name: 'node-*' }, [{}, { state: 'pending' }, { arch: 'arm64' }], 0],
    ['is not deprecated if another is not', { name: 'node-*' }, [{}, { deprecated: true }], 0],
    ['may be deprecated otherwise', { name: 'node-*' }, [{ owner: 'amazon', deprecated: true }], 0],
    ['is the newest of any selector', [{ name: 'old' }, released], [{ name: 'old' }, released, {}], 1],
  ])('%s', async (_name, selector, listings, index) => {
    expect(await bootedWith(selector, listings)).toBe(index);
  });

  test('must exist, and the error names the owners', async () => {
    const { cloud, request, simulator } = await startRig({ aws: { images: { amd64: { name: 'node-*' } } } });
    simulator.images.add({ name: 'node-1', owner: STRANGER });
    expect(await cloud.prepare(await request())).toEqual(refusal('no amd64 image matches {"owners":["self","amazon"]'));
  });

  test('is followed, so that a newer one drifts the nodes', async () => {
    const document = { aws: { images: { amd64: { name: 'node-*' } } }, sweep: { interval: '1s' } };
    const { cloud, profile, simulator } = await startRig(document);
    for (const name of ['node-1', 'node-2']) {
      const id = simulator.images.add({ name });
      await eventually(async () => expect(await cloud.currentImage(profile, 'm5.large')).toMatchObject({ id }));
    }
  });
});

test.each([
  [undefined, ['g7e.2xlarge']],
  ['/aws/service/bottlerocket/aws-k8s-{version}-nvidia/x86_64/1.50.0/image_id', ['g7e.2xlarge']],
  ['ami-0595', ['g7.2xlarge', 'g7e.2xlarge']],
])("g7 is offered only with an image of the user's own: %s", async (nvidia, names) => {
  const types = ['g7.2xlarge', 'g7e.2xlarge'].map((name) => ({ ...sample('g5.2xlarge'), name }));
  const { cloud, profile } = await startRig({ aws: { images: { nvidia } } }, { types });
  const offered = (await cloud.instanceTypes(profile)).filter(({ offerings }) => offerings.length > 0);
  expect(offered.map(({ name }) => name)).toEqual(names);
});

test.each([
  ['amazon', refusal('is too old for g7.2xlarge')],
  [ACCOUNT, expect.objectContaining({ kind: 'prepared' })],
])('g7 is not launched from an image that turns out to be one of AWS: %s', async (owner, outcome) => {
  const types = [{ ...sample('g5.2xlarge'), name: 'g7.2xlarge' }];
  const { cloud, request, simulator } = await startRig({ aws: { images: { nvidia: { name: 'gpu' } } } }, { types });
  simulator.images.add({ name: 'gpu', owner });
  expect(await cloud.prepare(await request({ instanceType: 'g7.2xlarge' }))).toEqual(outcome);
});
