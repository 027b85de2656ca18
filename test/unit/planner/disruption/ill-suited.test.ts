import { expect, test } from '@jest/globals';
import { planDisruptions } from '../../../../planner/disruption/plan-disruptions.ts';
import { planRound } from '../../../../planner/round.ts';
import { ClusterState } from '../../../../planner/snapshot/cluster-state.ts';
import { prepareRound } from '../../../../workers/dispatcher/round-input.ts';
import { instanceType, L, pod, S } from '../builders.ts';
import { HOUR, input, NOW, served } from './inputs.ts';

/** As many CPUs as `L`, and far dearer for its memory. */
const DEAR = instanceType('dear', 12, { cpu: '8', memory: '256Gi' });
const CLOSED = { key: 'neap.sh/awaiting-jobs', effect: 'NoSchedule' };

const job = (ageMs, spec = {}) =>
  served('batch', '2', {
    metadata: { creationTimestamp: new Date(NOW - ageMs) },
    spec: { restartPolicy: 'Never', ...spec },
  });

function cluster(node, settings = {}) {
  const given = input(settings, [node, { pods: [served('web', '2')] }]);
  given.snapshot.catalogs = given.snapshot.catalogs.map((catalog) => ({ ...catalog, instanceTypes: [S, L, DEAR] }));
  return given;
}
const effectOn = (...given) => planDisruptions(cluster(...given)).jobWaits.get('n0')?.effect;

test('a dear node that only a small Job keeps is closed at once', () => {
  expect(effectOn({ type: DEAR, pods: [job(60_000)] })).toBe('NoSchedule');
});

test.each([
  ['is only underfilled', { type: L, pods: [job(60_000)] }],
  ['has a Job that shows no sign of ending', { type: DEAR, pods: [job(7 * HOUR)] }],
  [
    'has a Job that asks for its type',
    { type: DEAR, pods: [job(60_000, { nodeSelector: { 'node.kubernetes.io/instance-type': 'dear' } })] },
  ],
  ['is never consolidated', { type: DEAR, pods: [job(60_000)] }, { disruption: { consolidation: 'WhenEmpty' } }],
])('a node stays open if it %s', (_what, node, settings = {}) => {
  expect(effectOn(node, settings)).toBeUndefined();
});

test('a closed node takes a pod that would need another like it, and not one that a cheap node can run', () => {
  const planFor = (pending) => {
    const given = cluster({ type: DEAR, pods: [job(60_000)], node: { taints: [CLOSED] } });
    const closedToSave = new Map([['n0', DEAR.offerings[0].priceMicros]]);
    return planRound({ ...given, snapshot: { ...given.snapshot, pending: [pending] }, closedToSave }).round.pending;
  };
  expect(planFor(pod('big', { memory: '200Gi' }))).toMatchObject({ nodes: [], placements: [{ node: 'n0' }] });
  expect(planFor(pod('small', { cpu: '2' }))).toMatchObject({ nodes: [{ instanceType: 'S' }], placements: [] });
});

test('a closed node is not counted on for pods that have long failed to bind there', () => {
  const marks = { taints: [CLOSED], jobWait: { reason: 'consolidation', sinceMs: NOW }, providerId: 'aws:///a/i-0' };
  const { config, snapshot, nodes } = cluster({ type: DEAR, node: marks });
  const machine = { id: 'i-0', profile: 'default', instanceType: 'dear', zone: 'a', capacityType: 'on-demand' };
  const known = { nodes: [nodes[0].node], machines: new Map([['i-0', machine]]), launches: [] };
  const state = new ClusterState({ config, catalogs: snapshot.catalogs, ...known, nowMs: NOW });
  const cache = { daemonSets: { items: new Map() }, budgets: { items: new Map() }, cordonedZones: [] };
  const reopenable = (rejected) => {
    const sources = {
      tracker: {},
      backoffs: { inForce: () => [] },
      interruptions: {},
      disruptions: { all: [] },
      gangs: { demands: () => ({ demands: [] }) },
      provisioner: { eligiblePods: [] },
      growth: () => undefined,
      lastPlan: () => ({ rejectedNodes: new Set(rejected) }),
    };
    return [...prepareRound(state, { cache, now: () => NOW }, sources).input.closedToSave.keys()];
  };
  expect([reopenable([]), reopenable(['n0'])]).toEqual([['n0'], []]);
});
