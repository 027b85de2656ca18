/** Machines and pools that were tagged in format version 1 are still ours. The clients are stubs, and send nothing. */
import { EC2Client } from '@aws-sdk/client-ec2';
import { expect, test } from '@jest/globals';
import { listMachines, lookAtMachine } from '../../../activities/aws/inventory.ts';
import { AksInventory } from '../../../activities/azure/inventory.ts';
import { readPool } from '../../../activities/gcp/inventory.ts';
import { markOf } from '../../../activities/gcp/labels.ts';
import { viewOf } from '../../../activities/oci/pool-view.ts';
import { ourName } from '../../../activities/oci/tags.ts';
import { named, read } from './files.ts';

const providerIdOf = (node) => named('nodes.yaml', node).spec.providerID;

test('an EC2 instance', async () => {
  const stored = read('clouds/ec2-instance.yaml');
  const instance = { ...stored, LaunchTime: new Date(stored.LaunchTime) };
  const has = ({ Name, Values }) => stored.Tags.some(({ Key, Value }) => Name === `tag:${Key}` && Values[0] === Value);
  const send = async ({ input: { Filters = [] } }) => ({
    Reservations: [{ Instances: Filters.every(has) ? [instance] : [] }],
  });
  // The SDK's paginator checks the class.
  const ec2 = Object.assign(Object.create(EC2Client.prototype), { send });

  const launchId = '5f2b8c1d9e3a7046';
  const offering = { instanceType: 'm5.large', zone: 'us-east-1a', capacityType: 'on-demand' };
  expect(await listMachines(ec2, { cluster: 'shop', launchId }, async () => 0)).toMatchObject([
    { providerId: providerIdOf('eks-kept'), profile: 'general', ...offering, priceMicros: 96_000, launchId },
  ]);
  expect(await lookAtMachine(ec2, 'shop', stored.InstanceId)).toEqual({ state: 'running' });
  expect(await lookAtMachine(ec2, 'other', stored.InstanceId)).toEqual({ state: 'foreign' });
});

test('a GKE pool', async () => {
  const stored = read('clouds/gke-pool.yaml');
  const providerId = providerIdOf('gke-used');
  const place = { name: providerId.split('/').at(-1), currentAction: 'NONE', instanceStatus: 'RUNNING' };
  const google = {
    project: 'shop-project',
    cluster: 'shop',
    container: async () => ({ ...stored, instanceGroupUrls: ['/zones/us-central1-a/instanceGroupManagers/group'] }),
    rest: async () => ({ name: 'group', targetSize: 1 }),
    list: async (action) => (action.endsWith('listManagedInstances') ? [place] : []),
  };

  const key = { profile: 'general', instanceType: 'n2-standard-4', zone: 'us-central1-a', capacityType: 'spot' };
  expect(await readPool(google, 'nplm0iv2fflt')).toMatchObject({
    ...key,
    machines: [{ ...key, providerId, pool: 'nplm0iv2fflt', priceMicros: 92_120 }],
  });
  expect(await readPool({ ...google, cluster: 'other' }, 'nplm0iv2fflt')).toBe('foreign');
  const marks = ['location', 'pool', 'zone', 'minor'].map((mark) => markOf(stored, mark));
  expect(marks).toEqual(['us-central1', 'nplm0iv2fflt', 'us-central1-a', '34']);
});

test.each([
  ['npjoegk5ipml', 'aks-cordoned', { profile: 'general', zone: 'eastus-1', capacityType: 'spot' }, 28_800],
  ['npchdsjbv9ll', 'aks-retiring', { profile: 'vms', zone: '0', capacityType: 'on-demand' }, 96_000],
])('the AKS pool %s', async (name, node, key, priceMicros) => {
  const providerId = providerIdOf(node);
  const client = (body) => ({ path: () => ({ get: async () => ({ status: '200', body }) }), subscriptionId: '0' });
  const aks = client(read('clouds/aks-pools.yaml').find((pool) => pool.name === name));
  // It stands for the scale set and for its VM.
  const resource = { id: providerId.replace('azure://', ''), name: `aks-${name}-12345678-vms` };
  const compute = client({ value: [resource] });
  const cluster = async () => ({ region: 'eastus', nodeResourceGroup: 'mc_shop' });
  const readAs = (owner) =>
    new AksInventory({ aks, compute, resourceGroup: 'shop', cluster: owner }, cluster).readAtOnce(name);

  expect((await readAs('shop')).pool).toMatchObject({
    ...key,
    instanceType: 'Standard_D2s_v5',
    machines: [{ ...key, providerId, pool: name, priceMicros }],
  });
  expect(await readAs('other')).toBe('foreign');
});

test('an OKE pool', () => {
  const nodePool = read('clouds/oke-pool.yaml');
  expect([ourName('shop', nodePool), ourName('other', nodePool)]).toEqual(['np0uiqcukxb7', undefined]);
  const key = { profile: 'general', instanceType: 'VM.Standard.E4.Flex-2o-4g', zone: 'PHX-AD-1', capacityType: 'spot' };
  expect(viewOf('np0uiqcukxb7', { nodePool }, { working: false, firstSeenMs: () => 0 }).pool).toMatchObject({
    ...key,
    broken: false,
    machines: [{ ...key, providerId: providerIdOf('oke-new'), priceMicros: 28_000 }],
  });
});
