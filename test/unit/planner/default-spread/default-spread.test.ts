import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { claimRecord, storageClassRecord } from '../../../../model/kubernetes/storage.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { plan } from '../../../../planner/plan.ts';
import { reschedule } from '../../../../planner/reschedule.ts';
import { planRound } from '../../../../planner/round.ts';
import {
  afterBuying,
  boundTo,
  L,
  M,
  podTerm,
  relations,
  S,
  snapshot,
  spread,
  profileCatalog,
  when,
} from '../builders.ts';
import { countsOf, nodeIn, preferApart, workload } from './rig.ts';

function planned(given: Partial<Snapshot>, app = 'web') {
  const before = snapshot(given);
  const made = plan(before);
  expect(made.unschedulable).toEqual([]);
  expect(plan(afterBuying(before, made)).nodes).toEqual([]);
  return { made, ...countsOf(before, made, app) };
}

const onlyIn = (...zones: string[]) => [
  profileCatalog([S, M, L], { requirements: [when(LABEL.zone, 'In', ...zones)] }),
];
const limits = (cluster: object) => ({ cluster, profiles: {} });
const FULL = { allocatable: {} };

describe('a purchase', () => {
  test.each([
    [2, [1, 1]],
    [5, [3, 2]],
  ])('has at most half of %d replicas on a node and in a zone', (count, halves) => {
    const { made, nodes, zones } = planned({ pending: workload(count, 'web') });
    expect([nodes, zones, made.stacked]).toEqual([halves, halves, undefined]);
  });

  test('serves many small services with two nodes', () => {
    const pending = [1, 2, 3, 4, 5, 6].flatMap((n) => workload(2, `app${n}`));
    expect(planned({ pending }).made.nodes).toHaveLength(2);
  });

  test('uses every zone where that costs nothing', () => {
    expect(planned({ pending: workload(48, 'web', { cpu: '1' }) }).zones).toEqual([16, 16, 16]);
  });

  test('counts the bound pods, and not those that are terminating', () => {
    const [old, leaving] = [boundTo('x', workload(2, 'web')), boundTo('y', workload(2, 'web'))];
    const { made } = planned({
      pending: workload(2, 'web'),
      nodes: [nodeIn('a', 'x', FULL), nodeIn('b', 'y', FULL)],
      bound: [...old, ...leaving.map((pod) => ({ ...pod, terminating: true }))],
      catalogs: onlyIn('a', 'b'),
    });
    expect(made.nodes.map(({ zone }) => zone)).toEqual(['b']);
  });

  test('spreads the new revision of a rollout, which will be all that is left', () => {
    const nodes = [nodeIn('a', 'x', FULL), nodeIn('b', 'y', FULL)];
    const bound = ['x', 'y'].flatMap((name) => boundTo(name, workload(1, 'web')));
    const { made } = planned({ pending: workload(2, 'web', { revision: 'v2' }), nodes, bound });
    expect(new Set(made.nodes.map(({ zone }) => zone)).size).toBe(2);
  });

  test('keeps two revisions off one node in a cluster with one zone', () => {
    const pending = ['v1', 'v2'].flatMap((revision) => workload(1, 'web', { revision }));
    expect(planned({ pending, catalogs: onlyIn('a') }).nodes).toEqual([1, 1]);
  });

  test.each([
    [3, [1, 1, 1]],
    [4, [2, 1, 1]],
    [8, [3, 3, 2]],
  ])('spreads a StatefulSet of %d evenly', (count, zones) => {
    expect(planned({ pending: workload(count, 'web', { kind: 'StatefulSet' }) }).zones).toEqual(zones);
  });

  test.each([
    ['a Job', { kind: 'Job' }, {}],
    ['pods that run to completion', { kind: 'Workflow', spec: { restartPolicy: 'Never' } }, {}],
    ['a workload that opts out', { annotations: { 'neap.sh/spread': 'false' } }, {}],
    ['pods that seek each other', { spec: relations({ near: [podTerm('web', LABEL.hostname)] }) }, {}],
    ['a cluster that opts out', {}, { spread: { zones: false, nodes: false } }],
    ['a profile that opts out', {}, { catalogs: [profileCatalog([S], { spread: { zones: false, nodes: false } })] }],
  ])('is not spread for %s', (_name, options, given) => {
    expect(planned({ pending: workload(4, 'web', options), ...given }).nodes).toEqual([4]);
  });

  test('is spread on a profile that opts in', () => {
    const given = {
      spread: { zones: false, nodes: false },
      catalogs: [profileCatalog([S], { spread: { nodes: true } })],
    };
    expect(planned({ pending: workload(4, 'web'), ...given }).nodes).toEqual([2, 2]);
  });
});

describe("a pod's own rules", () => {
  test.each([
    ['a zone', { nodeSelector: { [LABEL.zone]: 'b' } }],
    ['affinity to its own zone', relations({ near: [podTerm('web', LABEL.zone)] })],
  ])('outrank the zones but leave two nodes: %s', (_name, spec) => {
    expect(planned({ pending: workload(4, 'web', { spec }) })).toMatchObject({ nodes: [2, 2], zones: [4] });
  });

  describe.each([
    ['required', relations({ near: [podTerm('cache', LABEL.zone)] })],
    [
      'preferred',
      {
        affinity: {
          podAffinity: {
            preferredDuringSchedulingIgnoredDuringExecution: [
              { weight: 1, podAffinityTerm: podTerm('cache', LABEL.zone) },
            ],
          },
        },
      },
    ],
  ])('with %s affinity to the zone of another workload', (_name, spec) => {
    test.each([
      [1, [4]],
      [2, [2, 2]],
    ])('follow its %d pending pods', (count, zones) => {
      const pending = [...workload(count, 'cache'), ...workload(4, 'web', { spec })];
      expect(planned({ pending })).toMatchObject({ nodes: [2, 2], zones });
    });

    test.each([[['b']], [['b', 'c']]])('follow its running pods into %j', (zones) => {
      const nodes = zones.map((zone) => nodeIn(zone, zone, FULL));
      const bound = workload(zones.length, 'cache').flatMap((pod, n) => boundTo(zones[n]!, [pod]));
      const { made } = planned({ pending: workload(4, 'web', { spec }), nodes, bound });
      expect(new Set(made.nodes.map(({ zone }) => zone))).toEqual(new Set(zones));
    });
  });

  test('do not put all replicas in one zone by being soft', () => {
    const spec = spread('web', { topologyKey: LABEL.zone, whenUnsatisfiable: 'ScheduleAnyway' });
    const nodes = [nodeIn('a', 'x'), nodeIn('a', 'y'), nodeIn('b', 'z')];
    expect(planned({ pending: workload(4, 'web', { spec }), nodes }).zones).toEqual([2, 2]);
  });

  test('do not put two replicas on one node by being loose', () => {
    const spec = spread('web', { topologyKey: LABEL.hostname, maxSkew: 5 });
    expect(planned({ pending: workload(2, 'web', { spec }) }).nodes).toEqual([1, 1]);
  });

  test.each([
    [2, ['a', 'b', 'c'], [1, 1]],
    [4, ['a', 'b', 'c'], [2, 1, 1]],
    [4, ['a'], [2, 1, 1]],
    [9, ['a', 'b', 'c'], [3, 3, 3]],
    [9, ['a'], [3, 3, 3]],
  ])('get %d pods that prefer to be apart up to three nodes in %j', (count, zones, nodes) => {
    const pending = workload(count, 'web', { spec: preferApart('web') });
    expect(planned({ pending, catalogs: onlyIn(...zones) }).nodes).toEqual(nodes);
  });

  test('count a ScheduleAnyway spread over hostnames as that preference', () => {
    const spec = spread('web', { topologyKey: LABEL.hostname, whenUnsatisfiable: 'ScheduleAnyway' });
    expect(planned({ pending: workload(3, 'web', { spec }) }).nodes).toEqual([1, 1, 1]);
  });

  test('spread such pods evenly over the nodes that are bought anyway', () => {
    const pending = [
      ...workload(6, 'web', { spec: preferApart('web') }),
      ...workload(6, 'big', { cpu: '7', kind: 'Job' }),
    ];
    expect(planned({ pending }).nodes).toEqual([1, 1, 1, 1, 1, 1]);
  });
});

describe('giving way', () => {
  test('to a limit of one node leaves no pod pending, and says so', () => {
    const { made, nodes } = planned({ pending: workload(6, 'web', { cpu: '1' }), limits: limits({ nodes: 1 }) });
    expect(nodes).toEqual([6]);
    expect(made.stacked).toEqual(
      [LABEL.hostname, LABEL.zone].map((topologyKey) => ({
        workload: 'default/Deployment/web',
        topologyKey,
        excess: 3,
      })),
    );
  });

  test('to a limit of two nodes still uses two zones', () => {
    const pending = workload(6, 'web', { cpu: '1', kind: 'StatefulSet', spec: preferApart('web') });
    expect(planned({ pending, limits: limits({ nodes: 2 }) })).toMatchObject({ nodes: [3, 3], zones: [3, 3] });
  });

  test("to one profile's limit leaves the other profiles' workloads spread", () => {
    const on = (name: string) => ({ cpu: '1', spec: { nodeSelector: { [LABEL.profile]: name } } });
    const given = {
      pending: [...workload(6, 'tight', on('scarce')), ...workload(2, 'web', on('default'))],
      catalogs: [profileCatalog(), profileCatalog([S, M, L], { name: 'scarce' })],
      limits: { cluster: {}, profiles: { scarce: { nodes: 1 } } },
    };
    expect(planned(given).zones).toEqual([1, 1]);
  });

  test('to the only zone on sale uses the capacity that is on its way there', () => {
    const nodes = [nodeIn('b', 'far', FULL), ...['x', 'y'].map((name) => nodeIn('a', name, { state: 'upcoming' }))];
    const { made, ...counts } = planned({ pending: workload(4, 'web'), nodes, catalogs: onlyIn('a') });
    expect([made.nodes, counts.nodes]).toEqual([[], [2, 2]]);
  });
});

describe('free capacity', () => {
  test('on a schedulable node is used beyond the caps, since kube-scheduler would not wait', () => {
    const { made, nodes } = planned({ pending: workload(4, 'web'), nodes: [nodeIn('a', 'x')] });
    expect([made.nodes, nodes]).toEqual([[], [4]]);
  });

  test('on several is used within the caps', () => {
    const nodes = [nodeIn('a', 'x'), nodeIn('a', 'y'), nodeIn('b', 'z')];
    expect(planned({ pending: workload(4, 'web'), nodes }).zones).toEqual([2, 2]);
  });

  test('on a node that is still starting takes only its share', () => {
    const { made, zones } = planned({ pending: workload(4, 'web'), nodes: [nodeIn('a', 'x', { state: 'upcoming' })] });
    expect([made.nodes.length, zones]).toEqual([1, [2, 2]]);
  });

  test('beside its sibling is not for a drained pod, unless that is forced out', () => {
    const bound = ['x', 'y'].flatMap((name) => boundTo(name, workload(1, 'web')));
    const before = snapshot({ bound, nodes: [nodeIn('a', 'x'), nodeIn('b', 'y')], catalogs: onlyIn('a', 'b') });
    expect(reschedule(before, ['y']).plan.nodes).toMatchObject([{ zone: 'b' }]);
    expect(reschedule(before, ['y'], ['y']).plan).toMatchObject({ nodes: [], placements: [{ node: 'x' }] });
    expect(reschedule({ ...before, catalogs: [] }, ['y']).plan).toMatchObject({ unschedulable: [], nodes: [] });
  });
});

describe('the first pod of an OrderedReady StatefulSet', () => {
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data-web-0' } }];
  const starting = (orderedReplicas: number, given: Partial<Snapshot> = {}) =>
    snapshot({
      pending: workload(1, 'web', { kind: 'StatefulSet', spec: { volumes } }),
      objects: {
        StatefulSet: [{ namespace: 'default', name: 'web', sizes: { containers: [] }, orderedReplicas }],
        PersistentVolumeClaim: [claimRecord({ metadata: { name: 'data-web-0' }, spec: { storageClassName: 'disk' } })],
        StorageClass: [
          storageClassRecord({
            metadata: { name: 'disk' },
            provisioner: 'csi',
            volumeBindingMode: 'WaitForFirstConsumer',
          }),
        ],
      },
      ...given,
    });
  const bought = (before: Snapshot) => {
    const { round } = planRound({ snapshot: before, leavingGroups: [], nowMs: 0 });
    return [...round.pending.nodes, ...round.nextReplicas.nodes];
  };

  test.each([
    [1, 1],
    [2, 2],
    [50, 3],
  ])('of %d gets nodes in %d zones, once', (replicas, zones) => {
    const before = starting(replicas);
    const nodes = bought(before);
    expect([nodes.length, new Set(nodes.map(({ zone }) => zone)).size]).toEqual([zones, zones]);
    expect(bought(afterBuying(before, { nodes, placements: [], unschedulable: [] }))).toEqual([]);
  });

  test('gets one node where the spread is off', () => {
    expect(bought(starting(3, { spread: { zones: false, nodes: true } }))).toHaveLength(1);
  });
});
