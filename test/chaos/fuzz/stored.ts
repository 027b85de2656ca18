/** Valid inputs of what Neap stores in the cluster, where anyone with access can change it. */
import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';

export const stored = (path) => readFileSync(new URL(`../../stored/v1/${path}`, import.meta.url), 'utf8');

const AT_MS = Date.UTC(2026, 11, 1);
const UNTIL = `until ${new Date(AT_MS).toISOString()}`;
const asData = (values) =>
  Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
  );
const annotationsOf = (objects) => objects.flatMap(({ metadata }) => metadata.annotations ?? []);

export const [PODS, NODES] = ['pods.yaml', 'nodes.yaml'].map((path) => load(stored(path)));

export const POD_ANNOTATIONS = [
  ...annotationsOf(PODS),
  { 'karpenter.sh/do-not-disrupt': '1h30m', 'controller.kubernetes.io/pod-deletion-cost': '-5' },
  { 'neap.sh/on-demand': '50%', 'neap.sh/pod-deletion-cost': '-5', 'neap.sh/instance-type-regexp': '^(m5|c6i)\\.' },
  asData({ 'yunikorn.apache.org/task-groups': [{ name: 'workers', minMember: 4 }] }),
];

export const NODE_ANNOTATIONS = [
  ...annotationsOf(NODES),
  { 'neap.sh/paused': UNTIL, 'neap.sh/paused-reason': 'a failover' },
  asData({ 'neap.sh/awaiting-jobs': { reason: 'drift', sinceMs: AT_MS } }),
  asData({ 'neap.sh/notice': { kind: 'maintenance', detail: 'it is retired', sinceMs: AT_MS, cause: 'scheduled' } }),
];

const offering = { instanceType: 'm5.large', zone: 'us-east-1a' };
const cluster = { uid: 'a1', cluster: 'shop', location: 'us-east-1' };

/** Each has one key of the ConfigMap `neap-state`. */
export const STATES = Object.entries({
  ...load(stored('state.yaml')).data,
  ...asData({
    evictionsPaused: UNTIL,
    binding: { ...cluster, former: [cluster], generation: 2 },
    cordonedZones: [{ zone: 'us-east-1a', by: 'operator', reason: 'an outage', untilMs: AT_MS }],
    interruptions: [{ ...offering, percent: 50, lastMs: AT_MS, machines: ['i-1'] }],
    widenedBackoffs: [
      {
        ...{ scope: { family: 'm5', minCpus: 4 }, cause: 'capacity', message: 'refused', untilMs: AT_MS },
        ...{ guess: 1, refusals: 3, lastRefusalMs: AT_MS, durationMs: 60_000, forgetAtMs: AT_MS },
      },
    ],
    daemonSetDriftSinceMs: AT_MS,
    migration: {
      ...{ id: 'a1', phase: 'stopped', startedMs: AT_MS, changedMs: AT_MS, newestNodeMs: AT_MS, nodes: 3 },
      ...{ selector: [{ key: 'team', operator: 'In', values: ['web'] }], owners: [{ kind: 'NodePool', name: 'web' }] },
    },
  }),
}).map(([key, value]) => ({ [key]: value instanceof Date ? value.toISOString() : value }));

export const SPENDING = asData({
  version: '1',
  checkpoint: {
    ...{ throughMs: AT_MS, floorMs: AT_MS, ended: { x1: AT_MS }, counters: { idle: 7 } },
    running: { 'profile/on-demand/default': [['JThrHUG85j', 1e6, 1e6, 0]] },
    consolidation: { credits: [{ untilMs: AT_MS, paidMicros: 2e6, onDemandMicros: 2e6 }], owedDollars: 0.5 },
  },
  '2026-12': { idle: [3, 4], 'profile/spot/default': [5, 6], 'namespace/shop': [2, 2], 'saved/spot': [1, 1] },
});
