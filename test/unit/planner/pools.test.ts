import { expect, test } from '@jest/globals';
import { catalogDocument, parseCatalog } from '../../../model/catalog/catalog-file.ts';
import { configSchema } from '../../../model/config/config.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { poolName } from '../../../model/clouds/pool-provider.ts';
import { fillFloor } from '../../../planner/capacity/floor.ts';
import { plan } from '../../../planner/plan.ts';
import { poolsInUse } from '../../../planner/snapshot/pools-in-use.ts';
import { instanceType, L, pod, pods, reasons, S, snapshot, profileCatalog, typesBought } from './builders.ts';

const pools = (existing, room = 10) => ({
  existing: new Set(existing.map((type) => `default/${type}/b/on-demand/`)),
  room,
  minSavingPercent: 10,
});
const rival = (price) => instanceType('rival', price, { cpu: '2', memory: '4Gi' });
const one = pods(1, 'web', { cpu: '2' });

test('an existing pool is kept unless another type saves enough, and plans show list prices', () => {
  const against = (price) =>
    plan(snapshot({ pending: one, catalogs: [profileCatalog([S, rival(price)])], pools: pools(['S']) })).nodes;
  expect(against(0.95)).toMatchObject([{ instanceType: 'S', zone: 'b', priceMicros: 1_000_000 }]);
  expect(against(0.85)).toMatchObject([{ instanceType: 'rival', priceMicros: 850_000 }]);
});

test('no more pools are made than the limit allows, and a pod that needs another is told', () => {
  const inZone = (zone, count) =>
    pods(count, zone, { cpu: '2' }, { nodeSelector: { 'topology.kubernetes.io/zone': zone } });
  const made = plan(
    snapshot({
      pending: [...inZone('a', 1), ...inZone('b', 1), ...inZone('c', 2)],
      catalogs: [profileCatalog([S])],
      pools: pools(['S'], 1),
    }),
  );
  expect(made.nodes.map(({ zone }) => zone).sort()).toEqual(['b', 'c', 'c']);
  expect(reasons(made)).toEqual([expect.stringMatching(/^limit: it needs a new node pool/)]);
});

test('the last pool goes to a pod that needs it, before pods that it would only make cheaper', () => {
  const inZone = (zone) => ({ nodeSelector: { 'topology.kubernetes.io/zone': zone } });
  const pending = [...pods(3, 'many', { cpu: '2' }, inZone('b')), pod('one', { cpu: '2' }, inZone('c'))];
  const made = plan(snapshot({ pending, catalogs: [profileCatalog([S, rival(0.5)])], pools: pools(['S'], 1) }));
  expect([typesBought(made).sort(), reasons(made)]).toEqual([['S', 'S', 'S', 'rival'], []]);
});

test('a limit counts what a new pool costs, and not its surcharge', () => {
  const limits = { cluster: { priceMicros: 1_000_000 }, profiles: {} };
  expect(
    typesBought(plan(snapshot({ pending: one, catalogs: [profileCatalog([S])], pools: pools([]), limits }))),
  ).toEqual(['S']);
});

test('a floor keeps to the pools that the limit allows', () => {
  const floor = (given) =>
    fillFloor(snapshot({ catalogs: [profileCatalog([S], { minNodes: 3 })], pools: given }), 'minNodes');
  expect(floor(pools(['S'], 0)).nodes.map(({ zone }) => zone)).toEqual(['b', 'b', 'b']);
  expect(floor(pools([], 1)).nodes).toMatchObject(Array(3).fill({ zone: 'a', priceMicros: 1_000_000 }));
  expect([...floor(pools([], 0)).short.values()]).toEqual(['the limit of node pools is reached']);
});

const ARM_TAINT = { key: 'kubernetes.io/arch', value: 'arm64', effect: 'NoSchedule' };
const SPOT = { labels: { priority: 'spot' }, taints: [{ key: 'spot', effect: 'NoSchedule' }] };
const withSpot = {
  ...L,
  spot: SPOT,
  offerings: [...L.offerings, { zone: 'a', capacityType: 'spot', priceMicros: 100_000 }],
};

test('the taints that a cloud adds keep off the pods that do not tolerate them', () => {
  const requirements = [{ key: 'neap.sh/capacity-type', operator: 'Exists' }];
  const bought = (tolerations) =>
    typesBought(
      plan(
        snapshot({
          pending: [pod('web', { cpu: '1' }, { tolerations })],
          catalogs: [profileCatalog([S, { ...rival(0.5), taints: [ARM_TAINT] }, withSpot], { requirements })],
        }),
      ),
    );
  expect([[], [ARM_TAINT], SPOT.taints].map(bought)).toEqual([['S'], ['rival'], ['L']]);
});

test('an exported catalog reads back the same', () => {
  const types = [{ ...S, taints: [ARM_TAINT], allocatable: { cpu: 1930, memory: 7_238_123_457, pods: 29 } }, withSpot];
  expect(parseCatalog(JSON.stringify(catalogDocument(types)), 'export')).toEqual(types);
});

test("a pool's name is pinned, and follows the settings that are baked into it", () => {
  const name = (profile = {}) =>
    poolName('prod', profileCatalog([], profile).profile, {
      instanceType: 'e2-standard-2',
      zone: 'a',
      capacityType: 'spot',
    });
  expect(name()).toBe('np2sbvbvb9h1');
  expect(name({ weight: 3, limits: { nodes: 2 } })).toBe(name());
  expect(name({ startupTaints: [{ key: 'x', effect: 'NoSchedule' }] })).not.toBe(name());
});

test.each([
  ['aws:///us-east-1a/i-0abc', 'i-0abc'],
  ['gce://shop/us-central1-a/gke-prod-np1-x7k2', 'gke-prod-np1-x7k2'],
  [
    'azure:///subscriptions/s/resourceGroups/MC_a/providers/Microsoft.Compute/virtualMachineScaleSets/aks-np1-123-vmss/virtualMachines/12',
    'aks-np1-123-vmss_12',
  ],
  [
    'azure:///subscriptions/s/resourcegroups/mc_a/providers/microsoft.compute/virtualMachines/aks-np1-123-vms2',
    'aks-np1-123-vms2',
  ],
  [`oci://ocid1.instance.oc1.iad.${'a1'.repeat(30)}`, 'a1'.repeat(30)],
  ['ocid1.instance.oc1.phx.abc', 'abc'],
  ['kind://docker/kind/worker', 'kind-docker-kind-worker-f3ebcf3d8633'],
  ['', undefined],
])('%s is machine %s', (providerId, id) => expect(machineIdOf(providerId)).toBe(id));

test.each([
  ['spot', { type: 'PreemptScheduled', status: 'True' }, 'interruption'],
  ['spot', { type: 'PreemptionScheduled', status: 'True' }, 'interruption'],
  ['spot', { type: 'Ready', status: 'False', message: 'node is shutting down' }, 'interruption'],
  ['spot', { type: 'VMEventScheduled', status: 'True', message: 'Freeze Scheduled' }, undefined],
  ['on-demand', { type: 'Ready', status: 'False', message: 'node is shutting down' }, undefined],
])('on a %s node of a pool, %j means %s', (capacityType, condition, kind) => {
  const labels = { 'neap.sh/pool': 'np1', 'neap.sh/capacity-type': capacityType };
  expect(nodeRecord({ metadata: { labels }, status: { conditions: [condition] } }).notice?.kind).toBe(kind);
});

/** What is bought for a pod, with these settings and one pool of S, on a cloud that allows `most` pools. */
function boughtBesidePool(settings, price, most = 100) {
  const config = configSchema.parse({ cluster: 'prod', pools: settings });
  const offering = { profile: 'default', instanceType: 'S', zone: 'b', capacityType: 'on-demand' };
  const listed = [{ ...offering, name: poolName('prod', config.profiles[0], offering) }];
  const inUse = poolsInUse({ listed, most }, [], { nodes: [], pending: one }, config);
  return typesBought(
    plan(snapshot({ pending: one, catalogs: [profileCatalog([S, rival(price)])], pools: inUse })),
  ).join();
}

test("no pool is made beyond pools.max, or beyond the cloud's own limit", () => {
  expect([1, 2].map((max) => boughtBesidePool({ max }, 0.5))).toEqual(['S', 'rival']);
  expect(boughtBesidePool({ max: 2 }, 0.5, 1)).toBe('S');
});

test('a new pool that saves 30% is made only if pools.minSavingPercent asks for less', () => {
  expect([25, 35].map((minSavingPercent) => boughtBesidePool({ minSavingPercent }, 0.7))).toEqual(['rival', 'S']);
});
