/** Each cloud's provider and SDK against its simulator, with no cluster. A new provider is like a restarted process. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { pino } from 'pino';
import { loadCloud } from '../../../activities/load-cloud.ts';
import { startSimulator } from '../../../lab/clouds.ts';
import { forLiveCluster, parseConfig } from '../../../model/config/document.ts';
import { typeIn } from '../../../model/catalog/profile-catalogs.ts';
import { CatalogLoader } from '../../../workers/dispatcher/state/profile-catalogs.ts';
import { configMap } from '../../support/catalog-config-map.ts';
import { dataOf, read } from '../../unit/stored/v2/files.ts';

const CLUSTER = {
  name: 'lab',
  endpoint: 'https://127.0.0.1:6443',
  certificateAuthority: 'Y2E=',
  serviceCidr: '10.100.0.0/16',
  version: '1.34',
};

const silent = pino({ level: 'silent' });

const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function startCloud(name) {
  const directory = await mkdtemp(join(tmpdir(), 'neap-cloud-'));
  const host = { boot: () => undefined, halt: () => undefined };
  const simulator = await startSimulator(name, { cluster: CLUSTER, host, directory, pageSize: 1000 });
  cleanUps.push(() => simulator.stop().then(() => rm(directory, { recursive: true })));
  Object.assign(process.env, simulator.env);

  function configWith(document = {}) {
    const blocks = Object.entries(simulator.config).map(([key, own]) => [
      key,
      typeof own === 'object' ? { ...own, ...document[key] } : own,
    ]);
    const text = JSON.stringify({ cluster: CLUSTER.name, ...document, ...Object.fromEntries(blocks) });
    return forLiveCluster(parseConfig(text, 'test'), 'test');
  }

  const provider = (config, catalogStore?) => loadCloud({ config: () => config, log: silent, catalogStore });
  return { simulator, configWith, provider };
}

/** Beside the prices, the calls that list what each cloud sells. */
const TYPE_LISTS = {
  eks: ['DescribeInstances', 'DescribeInstanceTypes', 'DescribeInstanceTypeOfferings'],
  gke: ['machineTypes.list'],
  aks: ['ListSkus'],
  oke: ['ListShapes', 'GetNodePoolOptions'],
};

test.each(Object.keys(TYPE_LISTS))('on %s a restart during an outage gives the same types and prices', async (name) => {
  const { simulator, configWith, provider } = await startCloud(name);
  const config = configWith();
  const typesWith = async (store) => (await provider(config, store)).instanceTypes(config.profiles[0]);
  const held = configMap();
  const first = held.store();
  const before = await typesWith(first);
  expect(before.some(({ offerings }) => offerings.some(({ capacityType }) => capacityType === 'spot'))).toBe(true);
  expect(held.writes).toBe(0);
  await first.save();

  simulator.faults.losePriceList();
  await expect(typesWith(undefined)).rejects.toThrow(/503|unavailable/i);
  for (const action of TYPE_LISTS[name]) simulator.faults.fail(action, { code: 'Down', status: 503 }, Infinity);
  const second = held.store();
  expect(await typesWith(second)).toEqual(before);
  expect(Object.fromEntries(second.failing)).toEqual(
    Object.fromEntries(Object.keys(held.data).map((key) => [key, true])),
  );
});

test.each([
  ['eks', 219, 'c5.2xlarge', 8000, 340_000],
  ['gke', 31, 'e2-highcpu-4', 4000, 98_940],
  ['aks', 19, 'Standard_D2s_v5', 2000, 96_000],
  ['oke', 215, 'VM.Standard.E4.Flex-1o-16g', 2000, 49_000],
])('on %s a catalog of format version 2 serves during an outage', async (name, count, type, cpu, priceMicros) => {
  const { simulator, configWith, provider } = await startCloud(name);
  const config = configWith(name === 'eks' ? { aws: { maxSpotInterruptionPercent: 10 } } : {});
  const held = configMap();
  held.data = { ...dataOf('neap-catalog'), ...read('catalogs.yaml')[name] };
  simulator.faults.losePriceList();
  for (const action of TYPE_LISTS[name]) simulator.faults.fail(action, { code: 'Down', status: 503 }, Infinity);

  const types = await (await provider(config, held.store())).instanceTypes(config.profiles[0]);
  expect(types).toHaveLength(count);
  const { capacity, offerings } = types.find((each) => each.name === type);
  expect([capacity.cpu, offerings[0].priceMicros]).toEqual([cpu, priceMicros]);
  const withSpot = types.filter((each) => each.offerings.some(({ capacityType }) => capacityType === 'spot'));
  if (name === 'eks') expect(withSpot.map((each) => each.name)).toEqual(['c5.large']);
});

const AZURE_SUBNET = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/pods';
const misspelt = [{ key: 'node.kubernetes.io/instance-type', values: ['m5.larg'] }];

test.each([
  ['eks', { aws: { subnets: ['subnet-9z'] } }, 'has no subnet'],
  ['eks', { aws: { securityGroupTags: { role: 'typo' } } }, 'aws.securityGroupTags'],
  ['eks', { aws: { images: { amd64: 'ami-0bad' } } }, 'check aws.images'],
  ['eks', { aws: { images: { amd64: '/no/such/parameter' } } }, 'publishes no image'],
  ['eks', { aws: { userData: `#!${'x'.repeat(16_000)}` } }, 'EC2 allows 16384'],
  ['eks', { requirements: misspelt }, 'meets its requirements'],
  ['gke', { gcp: { zones: ['europe-west1-b'] } }, 'europe-west1-b in gcp.zones'],
  ['aks', { azure: { podSubnet: AZURE_SUBNET } }, 'uses no pod subnets'],
  ['oke', { oci: { availabilityDomains: ['Uocm:PHX-AD-9'] } }, 'PHX-AD-9'],
])('on %s, a broken profile passes the check at start and disables itself alone (%#)', async (name, broken, text) => {
  const { configWith, provider } = await startCloud(name);
  const config = configWith({ profiles: [{ name: 'broken', ...broken }, { name: 'sound' }] });
  const cloud = await provider(config);
  await cloud.check({ buys: false });
  const [bad, good] = await new CatalogLoader(cloud).catalogs(config, []);
  expect([bad.disabled?.message, good.disabled]).toEqual([expect.stringContaining(text), undefined]);
  expect(typeIn(bad, good.instanceTypes[0].name)).toBeDefined();
});
