import { describe, expect, test } from '@jest/globals';
import { configSchema } from '../../../../model/config/config.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { pdbRecord } from '../../../../model/kubernetes/pdb.ts';
import type { PodRecord } from '../../../../model/kubernetes/pods/pod.ts';
import { consolidate } from '../../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../../planner/plan.ts';
import { afterBuying, instanceType, node, pod, podTerm, reasons, relations } from '../builders.ts';
import { S, snapshot, profileCatalog, typesBought } from '../builders.ts';
import { app, clusterWith, nth, outline, termsOf } from './rig.ts';

const gpuType = (resource: string, more = {}) =>
  instanceType('G', 10, { cpu: '16', memory: '64Gi', [resource]: '1' }, more);
const G = gpuType('nvidia.com/gpu', { labels: { [LABEL.gpuModel]: 't4' } });
const training = (resource = 'nvidia.com/gpu', spec = {}): PodRecord => ({
  ...pod('train', { cpu: '1', [resource]: '1' }, spec),
  labels: { app: 'train' },
  workload: { id: 'train', kind: 'Job' },
});
const service = (more: Partial<PodRecord> = {}, spec = {}): PodRecord => ({ ...app(1, 'web', '1', spec)[0], ...more });
const job = (spec = {}) => service({ workload: { id: 'web', kind: 'Job' } }, spec);
const rules = (config: object, budgets = []) => ({ evictionRules: { config: configSchema.parse(config), budgets } });
const world = (other: PodRecord, given = {}) =>
  snapshot({ catalogs: [profileCatalog([S, G])], pending: [training(), other], ...given });
const bought = (other: PodRecord, given = {}) => typesBought(plan(world(other, given))).join('+');

describe('the spare CPU of a new GPU node', () => {
  test('goes to a pod that can be moved later', () => {
    expect(bought(service())).toBe('G');
    expect(bought({ ...job(), safeToEvict: true })).toBe('G');
    expect(bought(job(), rules({ disruption: { evictJobs: true } }))).toBe('G');
  });

  test.each([
    ['a Job', job()],
    ['a bare pod', service({ workload: undefined })],
    ['a protected pod', service({ protectedBy: 'neap.sh/do-not-evict' })],
    ['a pod with its only data on the node', service({ localVolume: 'data', dataVolume: 'data' })],
    ['a pod that Neap depends on', service({ namespace: 'temporal' })],
  ])('does not go to %s', (_what, other) => {
    expect(bought(other)).toBe('G+S');
  });

  test('does not go to a pod whose budget never allows an eviction', () => {
    const budget = (desiredHealthy: number) =>
      pdbRecord({
        spec: { selector: { matchLabels: { app: 'web' } }, maxUnavailable: 2 - desiredHealthy },
        status: { desiredHealthy, expectedPods: 2, currentHealthy: 0, disruptionsAllowed: 0 },
      });
    expect([2, 1].map((desired) => bought(service(), rules({}, [budget(desired)])))).toEqual(['G+S', 'G']);
  });

  test('goes to a Job where the profile has releaseGpuNodes off', () => {
    expect(bought(job(), rules({ profiles: [{ name: 'default', disruption: { releaseGpuNodes: false } }] }))).toBe('G');
  });

  test('goes to no other pod where only empty nodes are removed', () => {
    expect(bought(service(), rules({ disruption: { consolidation: 'WhenEmpty' } }))).toBe('G+S');
  });

  test.each(['amd.com/gpu', 'aws.amazon.com/neuron', 'google.com/tpu'])(
    'is kept from a Job with %s too',
    (resource) => {
      expect(
        bought(job(), { catalogs: [profileCatalog([S, gpuType(resource)])], pending: [training(resource), job()] }),
      ).toBe('G+S');
    },
  );

  test('is kept from a Job that tolerates its taint', () => {
    const tolerant = { tolerations: [{ operator: 'Exists' }] };
    const tainted = { ...G, taints: [{ key: 'nvidia.com/gpu', effect: 'NoSchedule' }] };
    const pending = [training(undefined, tolerant), job(tolerant)];
    expect(bought(job(), { catalogs: [profileCatalog([S, tainted])], pending })).toBe('G+S');
  });
});

describe('a Job that needs no GPU', () => {
  test('does not get a type with DRA GPUs, however cheap', () => {
    const devices = [{ driver: 'gpu.example.com', count: 1, attributes: {}, capacity: {} }];
    const given = { catalogs: [profileCatalog([S, instanceType('D', 0.5, { cpu: '2', memory: '4Gi' }, { devices })])] };
    expect([job(), service()].map((each) => bought(each, { ...given, pending: [each] }))).toEqual(['S', 'D']);
  });

  test('gets a GPU node that it selects, or that holds a pod that it has to be near', () => {
    expect(bought(job({ nodeSelector: { [LABEL.gpuModel]: 't4' } }))).toBe('G');
    expect(bought(job(relations({ near: [podTerm('train', LABEL.hostname)] })))).toBe('G');
  });

  test.each([
    ['no other type is on sale', { catalogs: [profileCatalog([G])] }],
    ['the limits allow one node', { limits: { cluster: { nodes: 1 }, profiles: {} } }],
  ])('gets a GPU node if %s, and the next plan buys nothing', (_when, given) => {
    const first = world(job(), given);
    const made = plan(first);
    expect([typesBought(made), made.unschedulable]).toEqual([['G'], []]);
    expect(plan(afterBuying(first, made))).toMatchObject({ nodes: [], unschedulable: [] });
  });

  test('that fits nowhere is told of the largest type, and keeps no other Job on a GPU node', () => {
    const made = plan(world(job(), { pending: [training(), job(), pod('huge', { cpu: '900' })] }));
    expect(typesBought(made)).toEqual(['G', 'S']);
    expect(reasons(made)).toEqual(['no-fit: needs 900 CPUs; the largest allowed type has 16']);
  });

  test('is not planned onto an upcoming GPU node, but takes one that kube-scheduler would give it at once', () => {
    const on = (state) => bought(job(), { pending: [job()], nodes: [node('gpu', G, { state, profile: 'default' })] });
    expect([on('upcoming'), on('open')]).toEqual(['S', '']);
  });
});

test('consolidation moves pods onto a GPU node only while it has GPU work', () => {
  const proposed = (onGpuNode: PodRecord[]) => {
    const cluster = clusterWith(
      [
        [S, [service()]],
        [G, onGpuNode],
      ],
      { catalogs: [profileCatalog([S, G])] },
    );
    return outline(consolidate(termsOf(cluster, { only: [nth(1)] })));
  };
  expect([proposed([training()]), proposed(app(1, 'api', '1')), proposed([])]).toEqual([['1 > nothing'], [], []]);
});
