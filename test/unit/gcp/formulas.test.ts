import { describe, expect, test } from '@jest/globals';
import { instanceNames } from '../../../activities/gcp/changes.ts';
import { gcpFaultOf } from '../../../activities/gcp/errors.ts';
import { managedInstanceOf } from '../../../activities/gcp/groups.ts';
import { machineOf } from '../../../activities/gcp/machine-types.ts';
import { gcePriceOf, ratesOf } from '../../../activities/gcp/prices.ts';
import { SKUS } from '../../../lab/gcp/stock.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { gke } from '../../../model/clouds/gcp/cloud.ts';
import { gcpNodeSchema } from '../../../model/clouds/gcp/config.ts';
import { settingsStamp } from '../../../model/disruption/drift.ts';
import { gkeNodeResources } from '../../../model/clouds/gcp/allocatable.ts';
import { gpuModelOf, pairingsOf, suits } from '../../../model/clouds/gcp/machines.ts';

const [MIB, GIB] = [2 ** 20, 2 ** 30];
const machine = (machineType, vcpus, gib, more = {}) => ({
  machineType,
  arch: 'amd64',
  vcpus,
  memoryMiB: gib * 1024,
  ...more,
});

describe('allocatable', () => {
  const room = (of, sizing = {}) =>
    gkeNodeResources(of, { maxPods: 110, diskGiB: 100, ephemeralSsds: 0, ...sizing }).allocatable;

  test("is a little below that of the node in Google's example", () => {
    const { cpu, memory } = room(machine('e2-standard-4', 4, 16));
    expect(cpu).toBe(3920);
    expect(13_498_416 * 1024 - memory).toBeGreaterThan(0);
    expect(13_498_416 * 1024 - memory).toBeLessThan(50 * MIB);
  });

  test('a shared core keeps 940m', () => {
    expect(room(machine('e2-medium', 2, 4, { sharedCore: true })).cpu).toBe(940);
  });

  test('from 1.37 the reserves are capped by the number of pods, and at one core', () => {
    const large = machine('c4d-standard-384', 384, 128);
    const [old, lean] = [room(large), room(large, { leanReserves: true })];
    expect([old.cpu, lean.cpu, (lean.memory - old.memory) / MIB]).toEqual([382_970, 383_000, 9544 - 2150]);
  });

  test('huge pages are offered, and taken off the memory', () => {
    const large = machine('c3-standard-8', 8, 32);
    const paged = room(large, { hugePages2Mi: 512, hugePages1Gi: 2 });
    expect(paged).toMatchObject({
      'hugepages-2Mi': GIB,
      'hugepages-1Gi': 2 * GIB,
      memory: room(large).memory - 3 * GIB,
    });
  });

  test('storage is the boot disk, or the local SSDs, less their reserves', () => {
    const storage = (sizing) => Math.floor(room(machine('n2-standard-4', 4, 16), sizing)['ephemeral-storage'] / GIB);
    expect([storage({}), storage({ ephemeralSsds: 1 }), storage({ ephemeralSsds: 4 })]).toEqual([43, 280, 1223]);
  });
});

describe('machines', () => {
  test.each([
    ['n1-standard-8', 8, 'nvidia-tesla-v100', 8, 'us-central1-a', [1, 2, 4, 8]],
    ['n1-standard-32', 32, 'nvidia-tesla-v100', 8, 'us-central1-a', [4, 8]],
    ['n1-standard-64', 64, 'nvidia-tesla-t4', 4, 'us-central1-a', [4]],
    ['n1-standard-8', 8, 'nvidia-tesla-t4', 2, 'us-central1-a', [1, 2]],
    ['n1-standard-96', 96, 'nvidia-tesla-p100', 4, 'us-central1-c', [4]],
    ['n1-standard-96', 96, 'nvidia-tesla-p100', 4, 'us-east1-c', []],
    ['n1-standard-8', 8, 'nvidia-l4', 8, 'us-central1-a', []],
    ['n2-standard-8', 8, 'nvidia-tesla-t4', 4, 'us-central1-a', []],
  ])('%s (%i vCPUs) with %s, up to %i in %s, takes %j', (name, vcpus, accelerator, count, zone, counts) => {
    const pairings = pairingsOf(machine(name, vcpus, vcpus * 3.75), [{ accelerator, count }], zone);
    expect(pairings.map(({ gpus }) => gpus.count)).toEqual(counts);
  });

  test('GPU models are spelt as on EKS', () => {
    expect(['nvidia-tesla-t4', 'nvidia-a100-80gb', 'nvidia-l4'].map(gpuModelOf)).toEqual(['t4', 'a100', 'l4']);
  });

  test.each([
    ['n4-standard-4', 4, { diskType: 'pd-ssd' }, false],
    ['e2-standard-4', 4, { diskType: 'hyperdisk-balanced' }, false],
    ['c3-standard-4', 4, { diskType: 'pd-ssd', hugePages1Gi: 2 }, true],
    ['n2-standard-4', 4, { hugePages1Gi: 2 }, false],
    ['n2-standard-2', 2, { hugePages2Mi: 3000 }, false],
    ['n2-standard-32', 32, { localSsds: 2 }, false],
    ['n2-standard-32', 32, { localSsds: 4 }, true],
    ['n2-standard-4', 4, { localSsds: 3 }, false],
    ['e2-standard-4', 4, { localSsds: 1 }, false],
  ])('%s (%i vCPUs) with %j: %s', (name, vcpus, settings, suited) => {
    expect(suits(machine(name, vcpus, vcpus * 4), settings)).toBe(suited);
  });

  test('a type is left out if it is retired, has a TPU, or does not list its GPUs or SSDs', () => {
    const type = (name, more = {}) => machineOf({ name, guestCpus: 8, memoryMb: 32_768, ...more });
    expect([
      type('n1-standard-8', { deprecated: { state: 'DEPRECATED' } }),
      type('ct5lp-hightpu-1t', { accelerators: [{ guestAcceleratorType: 'ct5lp', guestAcceleratorCount: 1 }] }),
      type('g2-standard-8'),
      type('c3-standard-8-lssd'),
      type('c4a-standard-8-lssd', { bundledLocalSsds: { partitionCount: 2 } }),
    ]).toMatchObject([undefined, undefined, undefined, undefined, { arch: 'arm64', bundledSsds: 2 }]);
  });

  test.each([
    ['CREATING', undefined, false, 'empty'],
    ['CREATING', 'STAGING', false, 'starting'],
    ['CREATING', 'STAGING', true, 'empty'],
    ['CREATING', 'RUNNING', true, 'running'],
    ['RECREATING', undefined, false, 'running'],
    ['RECREATING', undefined, true, 'empty'],
    ['NONE', 'TERMINATED', false, 'running'],
    ['DELETING', 'RUNNING', false, 'terminating'],
  ])(
    'a place that is %s, with a VM that is %s and a failed attempt: %s, is %s',
    (currentAction, instanceStatus, failed, state) => {
      const lastAttempt = { errors: { errors: failed ? [{ code: 'QUOTA_EXCEEDED', message: '' }] : [] } };
      expect(managedInstanceOf({ name: 'a', currentAction, instanceStatus, lastAttempt }).state).toBe(state);
    },
  );

  test('names follow from the token, differ, and fit behind the longest prefix', () => {
    const names = instanceNames('g'.repeat(58), 'token', 1000);
    expect([new Set(names).size, new Set(names.map(({ length }) => length))]).toEqual([1000, new Set([63])]);
    expect(instanceNames('g'.repeat(58), 'token', 1)).toEqual([names[0]]);
    expect(names).not.toContain(instanceNames('g'.repeat(58), 'another', 1)[0]);
  });
});

describe('prices', () => {
  const rates = ratesOf(SKUS, 'us-central1');
  const l4 = { gpus: { accelerator: 'nvidia-l4', count: 1 } };
  const sku = (description, ...prices) => ({
    description,
    category: { usageType: 'OnDemand' },
    serviceRegions: ['r'],
    pricingInfo: prices.map(([effectiveTime, nanos]) => ({
      effectiveTime,
      pricingExpression: { usageUnit: 'h', tieredRates: [{ unitPrice: { units: 0, nanos } }] },
    })),
  });

  test.each([
    [machine('e2-standard-4', 4, 16), 134_023],
    [machine('e2-medium', 2, 4), 33_506],
    [machine('n2-highmem-4', 4, 32), 262_028],
    [machine('c2-standard-4', 4, 16), 208_808],
    [machine('t2a-standard-2', 2, 8), 77_000],
    [machine('g2-standard-4', 4, 16, l4), 706_832],
  ])('the parts add up to the list price: %j', (of, micros) => {
    expect(gcePriceOf(of, 0, 'on-demand', rates)).toBe(micros);
  });

  test('a machine with one part unpriced has no price', () => {
    const v100 = machine('n1-standard-4', 4, 15, { gpus: { accelerator: 'nvidia-tesla-v100', count: 1 } });
    expect(gcePriceOf(v100, 0, 'on-demand', rates)).toBeUndefined();
  });

  test('the price in force counts, and one of zero or one yet to come does not', () => {
    const skus = [
      sku('N2D AMD Instance Core running in Americas', ['2020-01-01', 9e8], ['2021-01-01', 5e8], ['2999-01-01', 1e8]),
      sku('C4A Arm Instance Core running in Sao Paulo', ['2020-01-01', 0]),
      sku('N4 Instance Core running in Americas', ['2999-01-01', 1e8]),
      sku('Spot Preemptible C3 Instance Core running in Americas', ['2020-01-01', 1e8]),
      sku('Reserved A2 Instance Core running in Americas', ['2020-01-01', 1e8]),
      sku('Nvidia Tesla A100 80GB GPU running in Americas', ['2020-01-01', 25e7]),
    ];
    expect(Object.fromEntries(ratesOf(skus, 'r'))).toEqual({
      'on-demand n2d core': 0.5,
      'spot c3 core': 0.1,
      'on-demand nvidia-a100-80gb': 0.25,
    });
  });
});

test("an answer that is not Google's leaves the outcome unknown, and no token is quoted", () => {
  expect(gcpFaultOf('get', { response: { status: 404, data: '<html>' } }).kind).toBe('unknown');
  const data = { error: { message: 'bad header:\nBearer abc.def' } };
  expect(gcpFaultOf('get', { response: { status: 400, data } }).message).toBe('get: 400: bad header: [token]');
});

describe('configuration', () => {
  const profileOf = (own) =>
    parseConfig(JSON.stringify({ cloud: 'gke', profiles: [{ name: 'a', ...own }] }), 'test').profiles[0];
  const manyLabels = Object.fromEntries(Array.from({ length: 11 }, (_, index) => [`k${index}`, 'v'.repeat(63)]));

  test.each([
    [{ kubelet: { kubeReserved: { cpu: 1 } } }, /kubelet.kubeReserved.*cannot be set/],
    [{ kubelet: { maxPods: 4 } }, /kubelet.maxPods.*from 8/],
    [{ sysctls: { 'kernel.panic': 1 } }, /kernel.panic.*not a sysctl that GKE sets/],
    [{ sysfs: { '/sys/block/sda/queue/scheduler': 'none' } }, /scheduler.*cannot be set/],
    [{ sysfs: { '/sys/kernel/mm/transparent_hugepage/enabled': 'defer' } }, /one of always, madvise, never/],
    [{ labels: { 'cloud.google.com/gke-spot': 'true' } }, /gke-spot.*keeps for itself/],
    [{ labels: manyLabels }, /labels.*at most 524 characters/],
    [{ gcp: { metadata: { 'startup-script': 'true' } } }, /GKE reserves/],
    [{ gcp: { tags: { 'neap-cluster': 'other' } } }, /must not start with goog- or neap-/],
  ])('refuses %j', (own, message) => {
    expect(() => profileOf(own)).toThrow(message);
  });

  test('the stamp is pinned, and covers every key but the zones and the reservations', () => {
    const stamped = gke.driftFields(profileOf({ gcp: { diskGiB: 50 } }));
    expect(['zones', 'reservations', ...Object.keys(stamped)]).toEqual(Object.keys(gcpNodeSchema.shape));
    expect(gke.driftFields(profileOf({ gcp: { zones: ['us-central1-a'] } }))).toBeUndefined();
    const gcp = {
      diskGiB: 50,
      networkTags: ['b', 'a'],
      metadata: { b: '1', a: '2' },
      secureBoot: true,
      tags: { a: 'b' },
    };
    expect(settingsStamp(profileOf({ gcp }))).toBe('v1-c97f93f2cab8');
  });
});
