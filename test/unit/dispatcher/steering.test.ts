import { setImmediate as turn } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { ANNOTATION, HOLD_TAINT, LABEL, ZONE_TAINT } from '../../../model/kubernetes/keys.ts';
import { daemonSetRecord } from '../../../model/kubernetes/pods/pod.ts';
import { Steering } from '../../../workers/dispatcher/steering/steering.ts';
import { NO_PLAN } from '../../../workers/dispatcher/state/plan-summary.ts';
import { container, pod, replicas, S, spread } from '../planner/builders.ts';
import { FakeCluster } from './fake-term.ts';

let cluster, steering, tracker, node, plan, web, writes;
beforeEach(async () => {
  cluster = new FakeCluster('steering: {timeout: 30s}');
  node = cluster.addNode(S, { hold: 'steering' });
  const { name, providerId } = node;
  [web] = ['web-0', 'web-1'].map((each) => cluster.addPod(pod(each, { cpu: '1' })));
  [plan, writes] = [NO_PLAN, []];
  const kube = {
    get: async () => ({
      metadata: { name, annotations: node.hold === 'cordoned' ? { [ANNOTATION.cordoned]: 'true' } : {} },
      spec: { providerID: providerId, taints: [{ ...HOLD_TAINT, value: name }] },
    }),
    patch: async (_path, { spec }) =>
      writes.push(spec.unschedulable ? 'cordon' : spec.taints.length === 0 ? 'hold removed' : 'taint'),
    request: async (_method, path) => writes.push(`toleration for ${path.split('/').at(-1)}`),
  };
  tracker = {
    launches: [],
    awaitsGang: () => false,
    podsBoughtFor: () => ({ [web.shape.key]: 1 }),
    replacedBy: () => ['i-old'],
  };
  steering = new Steering({ ...(await cluster.lead()).context, kube }, { tracker, lastPlan: () => plan });
  steering.watchNodes();
});
afterEach(() => cluster.stop());

async function writesAfter(ms) {
  cluster.nowMs += ms;
  steering.tick();
  await turn();
  return writes.splice(0);
}

test('only the planned number of pods get the toleration, and the hold ends after steering.timeout', async () => {
  expect(await writesAfter(0)).toEqual(['toleration for web-0']);
  expect(await writesAfter(30_000)).toEqual([]);
  expect(await writesAfter(1)).toEqual(['hold removed']);
});

test('the hold ends as soon as the planned pods are bound', async () => {
  await writesAfter(0);
  cluster.cache.pending.delete('default/web-0');
  web.nodeName = 'i-1';
  expect(await writesAfter(250)).toEqual(['hold removed']);
});

test('the last plan overrides what the node was bought for', async () => {
  plan = { ...NO_PLAN, plannedPods: new Map([['i-1', { [web.shape.key]: 2 }]]) };
  expect(await writesAfter(0)).toEqual(['toleration for web-0', 'toleration for web-1']);
});

test('a replacement stays held for as long as the node that it replaces is leaving', async () => {
  plan = { ...NO_PLAN, leavingMachines: new Set(['i-old']) };
  await writesAfter(0);
  expect(await writesAfter(600_000)).toEqual([]);
  plan = NO_PLAN;
  expect(await writesAfter(30_001)).toEqual(['hold removed']);
});

test.each([
  ['stays until steering.timeout for a replica', {}, []],
  ['ends for a pod that is not spread', { spread: false }, ['hold removed']],
])('the hold %s whose own node is still starting', async (_name, fields, expected) => {
  await writesAfter(0);
  cluster.cache.pending.delete('default/web-0');
  web.nodeName = 'i-1';
  const workload = { id: 'default/Deployment/web', kind: 'Deployment' };
  for (const each of cluster.cache.pods.items.values()) Object.assign(each, { workload, ...fields });
  plan = { ...NO_PLAN, plannedPods: new Map(['i-1', 'i-2'].map((name) => [name, { [web.shape.key]: 1 }])) };
  expect(await writesAfter(250)).toEqual(expected);
  if (expected.length === 0) expect(await writesAfter(30_001)).toEqual(['hold removed']);
});

test('the hold outlasts a slow boot if a replica would have its volume made in the wrong zone', async () => {
  await writesAfter(0);
  cluster.cache.pending.delete('default/web-0');
  web.nodeName = 'i-1';
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data-kafka-1' } }];
  const workload = { id: 'default/StatefulSet/kafka', kind: 'StatefulSet' };
  const broker = cluster.addPod({ ...pod('kafka-1', { cpu: '1' }, { volumes }), workload });
  plan = { ...NO_PLAN, plannedPods: new Map([['i-2', { [broker.shape.key]: 1 }]]) };
  await writesAfter(250);
  expect(await writesAfter(290_000)).toEqual([]);
  expect(await writesAfter(10_001)).toEqual(['hold removed']);
});

test('a replacement is not held while evicted pods could land on a node in a cordoned zone instead', async () => {
  plan = { ...NO_PLAN, leavingMachines: new Set(['i-old']) };
  cluster.addNode(S, { taints: [{ ...ZONE_TAINT, effect: 'PreferNoSchedule' }] });
  expect(await writesAfter(0)).toEqual(['hold removed']);
});

/** As the watch would show the write. */
function holdBecomes(hold) {
  const before = { ...node };
  node.hold = hold;
  cluster.cache.listenUntil = (_signal, listeners) => listeners.node(node, before);
  steering.watchNodes();
}

test('the pods that were steered to a node are forgotten when its hold ends, though another is still held', async () => {
  expect(await writesAfter(0)).toEqual(['toleration for web-0']);
  const other = cluster.addNode(S, { hold: 'steering' });
  steering.watchNodes();
  holdBecomes(undefined);
  // Only what was remembered of the first node could hide that the pod now tolerates the other.
  web.steeredTo = other.name;
  expect(await writesAfter(250)).toEqual([]);
});

function bind(each) {
  cluster.cache.pending.delete(`default/${each.name}`);
  each.nodeName = node.name;
}

/** A launch whose one machine has no Node yet. */
const starting = (plannedPods, zone = 'b') => ({
  reservation: { zone },
  plannedPods: [plannedPods],
  machineIds: ['i-9'],
  awaited: 0,
  resolved: new Set(),
});

describe('a node that has become usable', () => {
  const addAgent = (cpu) => {
    const template = { spec: { containers: [container({ cpu })] } };
    cluster.cache.daemonSets.items.set('agent', daemonSetRecord({ metadata: { name: 'agent' }, spec: { template } }));
  };
  beforeEach(() => {
    tracker.replacedBy = () => [];
    holdBecomes('cordoned');
  });

  test('is opened for its pods in one step', async () => {
    expect((await writesAfter(0)).sort()).toEqual(['taint', 'toleration for web-0']);
  });

  test('lets its pods go ahead of a late DaemonSet pod, and then waits for that before it opens for all', async () => {
    addAgent('500m');
    expect(await writesAfter(0)).toEqual(['toleration for web-0']);
    expect(await writesAfter(400)).toEqual(['taint']);
    holdBecomes('steering');
    bind(web);
    expect(await writesAfter(6000)).toEqual(['cordon']);
    holdBecomes('cordoned');
    expect(await writesAfter(4999)).toEqual([]);
    expect(await writesAfter(1)).toEqual(['taint']);
    holdBecomes('steering');
    expect(await writesAfter(0)).toEqual(['hold removed']);
  });

  test('waits 5 s for a DaemonSet pod whose capacity its pods would take', async () => {
    addAgent('1500m');
    await writesAfter(0);
    expect(await writesAfter(4999)).toEqual([]);
    expect(await writesAfter(1)).toEqual(['taint']);
  });
});

describe('while a replica waits for another node', () => {
  const workload = { id: 'default/Deployment/api', kind: 'Deployment' };
  /** `zones` are those of the workload's running replicas. */
  async function writesWith({ cpu = '500m', zones, waiting = 1, launchZone }) {
    await writesAfter(0);
    bind(web);
    const all = replicas(zones.length + waiting, 'api', {}, { cpu });
    for (const [n, each] of all.entries()) {
      const host = zones[n] && cluster.addNode(S, { labels: { [LABEL.zone]: zones[n] } });
      cluster.addPod({ ...each, workload }, host?.name);
    }
    tracker.launches = [starting({ [all[0].shape.key]: waiting }, launchZone)];
    return writesAfter(250);
  }

  test.each([
    ['it would not fit', { cpu: '1500m', zones: ['a'] }],
    ['it is the only one', { zones: [] }],
    ['the zone would still hold only half', { zones: ['a', 'b', 'c'] }],
    ['its own node is in the same zone', { zones: ['a', 'a', 'a'], launchZone: 'a' }],
  ])('the hold ends if %s', async (_name, given) => {
    expect(await writesWith(given)).toEqual(['hold removed']);
  });

  test.each([
    ['the zone', { zones: ['a', 'a', 'b'] }],
    ['the node', { zones: [], waiting: 2, launchZone: 'a' }],
  ])('the hold stays if %s would have more than half', async (_name, given) => {
    expect(await writesWith(given)).toEqual([]);
  });
});

describe('pods that spread over hostnames, more than maxSkew to a node,', () => {
  function book(...keys) {
    const topologySpreadConstraints = keys.flatMap(
      (topologyKey) => spread('api', { topologyKey }).topologySpreadConstraints,
    );
    const [first] = replicas(4, 'api', { topologySpreadConstraints }).map((each) => cluster.addPod(each));
    tracker.podsBoughtFor = () => ({ [first.shape.key]: 2 });
    tracker.launches = [starting(tracker.podsBoughtFor())];
  }
  const STEERED = ['toleration for api-0', 'toleration for api-1'];

  test('keep their node held while another of theirs is starting, but not for ever', async () => {
    book(LABEL.hostname);
    expect(await writesAfter(0)).toEqual(STEERED);
    expect(await writesAfter(300_000)).toEqual([]);
    expect(await writesAfter(30_001)).toEqual(['hold removed']);
  });

  test('are let onto all their nodes together if they spread over zones too', async () => {
    book(LABEL.hostname, LABEL.zone);
    expect(await writesAfter(0)).toEqual([]);
    expect(await writesAfter(60_000)).toEqual([]);
    tracker.launches[0].resolved.add('i-9');
    expect(await writesAfter(250)).toEqual(STEERED);
  });
});

test.each([
  ['steering is off', 'false', {}],
  ['no pod is planned for it', 'true', {}],
  ['its pods are waiting', 'true', undefined],
])('a new node stays cordoned until its hooks have answered, also if %s', async (_name, enabled, plannedPods) => {
  cluster.configure(`steering: {enabled: ${enabled}}\nprofiles: [{name: default, hooks: {beforeUse: [{name: a}]}}]`);
  if (plannedPods) tracker.podsBoughtFor = () => plannedPods;
  Object.assign(node, { hold: 'cordoned', phase: 'initializing' });
  expect(await writesAfter(0)).toEqual([]);
  node.hooks = { point: 'before-use', awaited: [{ name: 'a', untilMs: Infinity }] };
  expect(await writesAfter(3_600_000)).toEqual([]);
  node.hooks.awaited = [];
  expect((await writesAfter(0)).at(-1)).toMatch(/^(hold removed|taint)$/);
});
