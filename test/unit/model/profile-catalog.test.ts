import { expect, test } from '@jest/globals';
import { aksInstanceType } from '../../../model/clouds/azure/instance-type.ts';
import { catalogDocument, parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { toDollars } from '../../../model/catalog/money.ts';
import { profileCatalogOf } from '../../../model/catalog/profile-catalog.ts';
import { plan } from '../../../planner/plan.ts';
import { instanceType, L, M, pod, reasons, S, snapshot, typesBought } from '../planner/builders.ts';

const configOf = (written) => parseConfig(JSON.stringify(written), 'neap.yaml');

function supplied(written, types = [S, M, L], profile = 0) {
  const config = configOf(written);
  return profileCatalogOf(config.profiles[profile], types, config);
}

const offering = (zone, capacityType, dollars) => ({ zone, capacityType, priceMicros: dollars * 1e6 });
const priced = (name, ...offerings) => instanceType(name, 0, { cpu: '2', memory: '4Gi' }, { offerings });
const CATALOG = [
  priced('m5.large', offering('a', 'on-demand', 1), offering('b', 'on-demand', 1), offering('a', 'spot', 0.25)),
  priced('c5.large', offering('a', 'on-demand', 2)),
];
const pricesWith = (prices) =>
  supplied({ prices }, CATALOG).instanceTypes.flatMap(({ offerings }) =>
    offerings.map((o) => toDollars(o.priceMicros)),
  );

test.each([
  ['nothing', {}, [1, 1, 0.25, 2]],
  ['a price by type', { overrides: [{ types: ['c5.large'], price: 0.5 }] }, [1, 1, 0.25, 0.5]],
  ['a discount by family', { overrides: [{ families: ['m5'], discountPercent: 20 }] }, [0.8, 0.8, 0.2, 2]],
  [
    'a discount by capacity type',
    { overrides: [{ capacityType: 'on-demand', discountPercent: 50 }] },
    [0.5, 0.5, 0.25, 1],
  ],
  [
    'a price by requirement',
    { overrides: [{ requirements: [{ key: 'topology.kubernetes.io/zone', values: ['b'] }], price: 0 }] },
    [1, 0, 0.25, 2],
  ],
  [
    'the first override that applies',
    { overrides: [{ families: ['c5'], price: 3 }, { discountPercent: 10 }] },
    [0.9, 0.9, 0.225, 3],
  ],
  ['a spot ratio only where spot has no price', { spotRatio: 0.4 }, [1, 1, 0.25, 0.4, 2, 0.8]],
  ['a fee that no discount lowers', { nodeFee: 0.1, overrides: [{ discountPercent: 100 }] }, [0.1, 0.1, 0.1, 0.1]],
])('prices follow %s', (_name, prices, expected) => {
  expect(pricesWith(prices)).toEqual(expected);
});

test('a fee for each node makes one large node cheaper than two small ones', () => {
  const types = [S, instanceType('double', 2.1, { cpu: '4', memory: '8Gi' })];
  const pending = [pod('a', { cpu: '2' }), pod('b', { cpu: '2' })];
  const bought = (prices) => typesBought(plan(snapshot({ pending, catalogs: [supplied({ prices }, types)] })));
  expect([bought({}), bought({ nodeFee: 0.2 })]).toEqual([['S', 'S'], ['double']]);
});

test("types above the cap on size stay listed with nothing to buy, and a profile's cap replaces the cluster's", () => {
  const written = { maxNodeSize: { cpu: 2 }, profiles: [{ name: 'a' }, { name: 'b', maxNodeSize: { cpu: 4 } }] };
  const offered = (profile) => supplied(written, [S, M, L], profile).instanceTypes.map((type) => type.offerings.length);
  expect([offered(0), offered(1)]).toEqual([
    [3, 0, 0],
    [3, 3, 0],
  ]);
  expect(supplied({ maxNodeSize: { memory: '4Gi' } }).instanceTypes[1].offerings).toEqual([]);
});

test('declared huge pages come out of ordinary memory, and an extended resource does not', () => {
  const resources = { 'hugepages-2Mi': '2Gi', 'example.com/dongle': 2 };
  const catalogs = [supplied({ profiles: [{ name: 'huge', resources }] }, [M, L])];
  const planFor = (requests) => plan(snapshot({ pending: [pod('a', requests)], catalogs }));
  expect(typesBought(planFor({ 'hugepages-2Mi': '1Gi', 'example.com/dongle': '2', memory: '6Gi' }))).toEqual(['M']);
  expect(typesBought(planFor({ memory: '7Gi' }))).toEqual(['L']);
  expect(reasons(planFor({ 'example.com/other': '1' }))).toEqual([expect.stringContaining('example.com/other')]);
});

test('a type whose memory the huge pages would use up is not bought', () => {
  const [small] = supplied({ profiles: [{ name: 'huge', resources: { 'hugepages-1Gi': '4Gi' } }] }).instanceTypes;
  expect(small.offerings).toEqual([]);
});

test('the same inputs give the same array, and a new configuration gives a new one', () => {
  const [config, changed, types] = [configOf({}), configOf({ prices: { nodeFee: 1 } }), [S]];
  const of = (config) => profileCatalogOf(config.profiles[0], types, config).instanceTypes;
  expect(of(config)).toBe(of(config));
  expect(of(changed)[0].offerings[0].priceMicros).toBe(2e6);
});

test('the least priority to buy for is -10 unless it is set', () => {
  expect([configOf({}), configOf({ pods: { minPriority: -3 } })].map(({ pods }) => pods.minPriority)).toEqual([
    -10, -3,
  ]);
});

test.each([
  [{ prices: { overrides: [{ types: ['a'] }] } }, 'prices.overrides[0] must give either price or discountPercent'],
  [{ prices: { overrides: [{ discountPercent: 120 }] } }, 'discountPercent must be at most 100'],
  [{ prices: { spotRatio: 40 } }, 'prices.spotRatio must be at most 1'],
  [{ profiles: [{ name: 'a', resources: { cpu: 4 } }] }, 'profiles[0].resources.cpu must be huge pages'],
  [{ profiles: [{ name: 'a', resources: { 'a.io/b': 'two' } }] }, 'resources.a.io/b must be a Kubernetes quantity'],
])('%j is refused', (written, message) => {
  expect(() => configOf(written)).toThrow(message);
});

test.each([
  ['MC_shop_prod_eastus', 'MC_shop_prod_eastus'],
  ['MC_shop(prod)', 'MC_shop-prod-z'],
  [`MC_${'a'.repeat(59)}_eastus`, `MC_${'a'.repeat(59)}z`],
])('a catalog of AKS can be read back, with the node resource group %s', (nodeResourceGroup, label) => {
  const size = { name: 'Standard_D2s_v5', arch: 'amd64', vcpus: 2, memoryMiB: 8192 };
  const type = aksInstanceType(size, [], { region: 'eastus', nodeResourceGroup, maxPods: 30, diskGiB: 128 });
  const [read] = parseCatalog(JSON.stringify(catalogDocument([type])), 'catalog.json');
  expect(read.labels['kubernetes.azure.com/cluster']).toBe(label);
});

test('types with more GPUs than maxNodeSize.gpus have nothing to buy', () => {
  const types = ['1', '4'].map((gpus) =>
    instanceType(`g${gpus}`, 1, { cpu: '2', memory: '4Gi', 'nvidia.com/gpu': gpus }),
  );
  const offered = (gpus) =>
    supplied({ maxNodeSize: { gpus } }, [S, ...types]).instanceTypes.filter(({ offerings }) => offerings.length > 0);
  expect(
    [0, 1, 4].map((gpus) =>
      offered(gpus)
        .map(({ name }) => name)
        .join(),
    ),
  ).toEqual(['S', 'S,g1', 'S,g1,g4']);
});
