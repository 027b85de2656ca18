import { describe, expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { describeRelease, releaseNode } from '../../../activities/kubernetes/nodes/release.ts';
import { planningFieldsOf } from '../../../cli/live/planning-fields.ts';
import { formatAnswer } from '../../../cli/why/answer.ts';
import { whyNode } from '../../../cli/why/node.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { ANNOTATION, DELETION_CANDIDATE_TAINT, POD_DELETION_COST } from '../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { PlannerReplica } from '../../../workers/dispatcher/clients/planner-replica.ts';
import { createMetrics } from '../../../workers/dispatcher/reporting/metrics.ts';
import { ScaleInFollower } from '../../../workers/dispatcher/scale-in/follower.ts';
import { ClusterCache } from '../../../workers/dispatcher/state/cluster-cache.ts';
import { waitFor } from '../../../lab/wait.ts';
import { Readable } from 'node:stream';
import { FakeCluster, planNow } from './fake-term.ts';
import { S } from '../planner/builders.ts';

const OWN_TAINT = { key: 'example.com/own', effect: 'NoSchedule' };
const REASON = 'its pods fit on the other nodes';
const ours = (cost) => ({ [POD_DELETION_COST]: String(cost), [ANNOTATION.deletionCost]: String(cost) });

const podObject = (name, nodeName, annotations = {}) => ({
  metadata: {
    ...{ name, uid: name, namespace: 'default', annotations, resourceVersion: '1' },
    ownerReferences: [{ kind: 'ReplicaSet', name: name.split('-')[0], controller: true }],
  },
  spec: { nodeName, containers: [{ name: 'main' }] },
});

/** An API server that keeps Nodes and pods by name and checks versions, a cache of it, and a clock. */
class Cluster {
  nowMs = Date.UTC(2030, 0, 1);
  config = parseConfig('', 'test');
  objects = new Map();
  /** The names of the objects that a patch was sent for, in order. */
  patched = [];
  events = [];
  warnings = [];
  metrics = createMetrics(new Registry());
  cache = { current: true, paused: false, nodes: { items: new Map() }, pods: { items: new Map() } };
  /** Called with each patch before it is applied. */
  admit = () => undefined;

  kube = {
    get: async (path) => structuredClone(this.objects.get(path.split('/').at(-1))),
    create: async (_path, { involvedObject, reason, message }) =>
      void this.events.push({ name: involvedObject.name, reason, message }),
    patch: async (path, patch) => {
      const name = path.split('/').at(-1);
      this.patched.push(name);
      this.admit(name, patch);
      const { resourceVersion, annotations } = patch.metadata;
      if (resourceVersion && resourceVersion !== this.objects.get(name).metadata.resourceVersion)
        throw new ApiError(409, {});
      Object.assign(this.objects.get(name).spec, patch.spec);
      return structuredClone(this.annotate(name, annotations));
    },
  };

  constructor() {
    for (const name of ['a', 'b']) this.addNode(name);
    this.lead();
  }

  lead(signal = new AbortController().signal) {
    const log = { debug() {}, info() {}, warn: (_fields, message) => this.warnings.push(message) };
    const { cache, kube, metrics } = this;
    const [config, now] = [() => this.config, () => this.nowMs];
    this.follower = new ScaleInFollower({ cache, kube, metrics, log, config, now, signal });
  }

  addNode(name, profile = 'default') {
    const labels = { 'neap.sh/profile': profile };
    const metadata = { name, uid: name, labels, annotations: { [ANNOTATION.phase]: 'ready' }, resourceVersion: '1' };
    this.objects.set(name, { metadata, spec: { providerID: 'aws:///a/i-0123456789abcdef0', taints: [OWN_TAINT] } });
  }

  addPods(nodeName, ...names) {
    for (const name of names) this.objects.set(name, podObject(name, nodeName));
  }

  annotate(name, changes = {}) {
    const { metadata } = this.objects.get(name);
    const merged = Object.entries({ ...metadata.annotations, ...changes });
    metadata.annotations = Object.fromEntries(merged.filter(([, value]) => value !== null));
    metadata.resourceVersion += '1';
    return this.objects.get(name);
  }

  plan(costs = {}, candidates = {}) {
    this.planned = {
      deletionCosts: new Map(Object.entries(costs)),
      deletionCandidates: new Map(Object.entries(candidates)),
    };
  }

  sync() {
    for (const [name, object] of this.objects)
      if (object.spec.containers) this.cache.pods.items.set(name, podRecord(object));
      else this.cache.nodes.items.set(name, nodeRecord(object));
  }

  /** Lets the seconds pass, each with a search if there is a plan. Returns the names of the objects patched. */
  async run(seconds = 1) {
    this.patched = [];
    for (let n = 0; n < seconds; n++, this.nowMs += 1000) {
      this.sync();
      if (this.planned) this.follower.note(this.planned);
      await this.follower.passOverPods();
      await this.follower.passOverNodes();
    }
    return this.patched;
  }

  annotationsOf = (name) => this.objects.get(name).metadata.annotations;

  /** The names of the objects that have any of Neap's marks. */
  marked = () => [...this.objects].filter(([, each]) => JSON.stringify(each).includes('deletion-c')).map(([n]) => n);

  async writes() {
    const values = (await this.metrics.scaleInWrites.get()).values.filter(({ value }) => value > 0);
    return Object.fromEntries(values.map(({ labels, value }) => [`${labels.kind} ${labels.outcome}`, value]));
  }
}

/** Node `a` is a candidate, and its pod has a cost. */
async function steered() {
  const cluster = new Cluster();
  cluster.addPods('a', 'web-1');
  cluster.addPods('b', 'web-2');
  cluster.plan({ 'web-1': -5 }, { a: REASON });
  await cluster.run();
  expect(cluster.marked()).toEqual(['a', 'web-1']);
  return cluster;
}

const numbered = (count, name) => Array.from({ length: count }, (_, n) => name(n));

describe("a pod's record", () => {
  test.each([
    [{}, undefined],
    [ours(-5), { value: -5, isOurs: true }],
    [{ [POD_DELETION_COST]: '-5' }, { value: -5, isOurs: false }],
    [
      { ...ours(-5), [POD_DELETION_COST]: '100' },
      { value: 100, isOurs: false },
    ],
    [{ [POD_DELETION_COST]: 'high' }, { value: 0, isOurs: false }],
    [{ [ANNOTATION.deletionCost]: '-5' }, undefined],
  ])('with %j has the cost %j, in a snapshot too, and the same shape', (annotations, expected) => {
    const pod = podObject('web-1', 'a', annotations);
    expect(podRecord(pod).deletionCost).toEqual(expected);
    expect(podRecord(planningFieldsOf('Pod', pod)).deletionCost).toEqual(expected);
    expect(podRecord(pod).shape).toBe(podRecord(podObject('web-2', 'a')).shape);
  });

  const versions = [{}, ours(-5), ours(-7), {}, { [POD_DELETION_COST]: '9' }].map((annotations) =>
    podObject('web-1', 'a', annotations),
  );

  test("reaches the planner's thread with Neap's cost, but only a user's cost outdates a plan", () => {
    const replica = new PlannerReplica();
    const seen = versions.map((pod) => {
      replica.apply([['Pod', 'web-1', podRecord(pod)]]);
      return [replica.version, replica.complete({ nodes: [] }).bound[0].deletionCost?.value];
    });
    expect(seen.map(([version]) => version)).toEqual([1, 1, 1, 1, 2]);
    expect(seen.map(([, cost]) => cost)).toEqual([undefined, -5, -7, undefined, 9]);
  });

  test("sets off a plan when a user's cost changes, and not when Neap's does", async () => {
    const kube = {
      pages: () => [{ items: [], metadata: { resourceVersion: '1' } }],
      open: async () => Readable.from(versions.map((object) => `${JSON.stringify({ type: 'MODIFIED', object })}\n`)),
    };
    const cache = new ClusterCache({ kube, config: () => parseConfig('', 'test'), log: console });
    const [stop, changes] = [new AbortController(), []];
    cache.on('change', () => {
      changes.push(cache.pods.items.get('default/web-1').deletionCost?.value);
      if (changes.at(-1) === 9) stop.abort();
    });
    await cache.pods.run(stop.signal);
    expect(changes).toEqual([undefined, 9]);
  });
});

describe('following a plan', () => {
  test('the marks are written once, with an Event, and `neap why` gives the reason', async () => {
    const cluster = await steered();
    expect(cluster.annotationsOf('web-1')).toEqual(ours(-5));
    expect(cluster.objects.get('a').spec.taints).toEqual([OWN_TAINT, DELETION_CANDIDATE_TAINT]);
    expect(await cluster.run(600)).toEqual([]);
    expect(cluster.events).toEqual([
      { name: 'a', reason: 'DeletionCandidate', message: expect.stringContaining(REASON) },
    ]);
    const answer = await whyNode(cluster.objects.get('a'), { neapNamespace: async () => undefined });
    expect(formatAnswer(answer, cluster.nowMs)).toContain(`It is a deletion candidate: ${REASON}.`);
    expect(await cluster.writes()).toEqual({ 'pod written': 1, 'node written': 1 });
  });

  test("between two plans, a copy of Neap's cost that a pod comes with is removed within half a minute", async () => {
    const cluster = await steered();
    cluster.planned = undefined;
    cluster.addPods('a', 'clone-1');
    cluster.annotate('clone-1', { [ANNOTATION.deletionCost]: '-5' });
    expect(await cluster.run(31)).toEqual(['clone-1']);
    expect(cluster.annotationsOf('clone-1')).toEqual({});
  });

  test("a leader's searches reach the follower", async () => {
    const cluster = new FakeCluster();
    cluster.addNode(S);
    const parts = await cluster.lead();
    const plans = [];
    parts.scaleIn.note = (plan) => plans.push(plan);
    await planNow(parts);
    expect((await waitFor('a search', () => plans[0])).deletionCosts).toBeInstanceOf(Map);
    cluster.stop();
  });

  test('ten pods and five Nodes are written a second, the lowest costs first', async () => {
    const cluster = new Cluster();
    const [pods, nodes] = [numbered(25, (n) => `web-${n}`), numbered(7, (n) => `node${n}`)];
    cluster.addPods('a', ...pods);
    for (const name of nodes) cluster.addNode(name);
    const costs = Object.fromEntries(pods.map((name, n) => [name, -1 - n]));
    cluster.plan(costs, Object.fromEntries(nodes.map((name) => [name, REASON])));
    expect(await cluster.run()).toEqual([...pods.slice(15).reverse(), ...nodes.slice(0, 5)]);
    expect(await cluster.run()).toEqual([...pods.slice(5, 15).reverse(), ...nodes.slice(5)]);
    expect(await cluster.run(60)).toEqual(pods.slice(0, 5).reverse());
  });

  test('costs are rewritten only when their order within a workload changes', async () => {
    const cluster = new Cluster();
    cluster.addPods('a', 'web-1', 'web-2', 'web-3', 'api-1');
    cluster.plan({ 'web-1': -20, 'web-2': -10, 'api-1': -15 });
    await cluster.run(60);
    cluster.plan({ 'web-1': -9, 'web-2': -8, 'api-1': -100 });
    expect(await cluster.run(60)).toEqual([]);
    // The new cost would be the highest of the three, and has to be the lowest.
    cluster.plan({ 'web-1': -3, 'web-2': -2, 'web-3': -4, 'api-1': -1 });
    expect((await cluster.run(60)).sort()).toEqual(['web-1', 'web-2', 'web-3']);
    expect(['web-1', 'web-2', 'web-3'].map(cluster.annotationsOf)).toEqual([ours(-3), ours(-2), ours(-4)]);
  });

  test('a plan that wavers every second causes two writes in half a minute', async () => {
    const cluster = await steered();
    const patched = [];
    for (let second = 0; second < 300; second++) {
      cluster.plan(...(second % 2 ? [{ 'web-1': -5 }, { a: REASON }] : []));
      patched.push(...(await cluster.run()));
    }
    for (const name of ['a', 'web-1']) expect(patched.filter((each) => each === name).length).toBeLessThanOrEqual(20);
  });

  test('a changed reason is written after five minutes, with no Event', async () => {
    const cluster = await steered();
    cluster.plan({ 'web-1': -5 }, { a: 'it costs more' });
    expect(await cluster.run(290)).toEqual([]);
    expect(await cluster.run(20)).toEqual(['a']);
    expect(cluster.annotationsOf('a')[ANNOTATION.deletionCandidate]).toBe('it costs more');
    expect(cluster.events).toHaveLength(1);
  });

  test("a taint that is added while Neap writes its own is kept, and a pod's namesake is left alone", async () => {
    const cluster = new Cluster();
    const late = { key: 'example.com/late', effect: 'NoSchedule' };
    cluster.admit = () => cluster.patched.length === 1 && cluster.annotate('a').spec.taints.push(late);
    cluster.plan({}, { a: REASON });
    await cluster.run();
    expect(cluster.objects.get('a').spec.taints).toEqual([OWN_TAINT, late, DELETION_CANDIDATE_TAINT]);

    cluster.addPods('a', 'web-1');
    cluster.sync();
    cluster.objects.get('web-1').metadata.uid = 'other';
    cluster.follower.note({ ...cluster.planned, deletionCosts: new Map([['web-1', -5]]) });
    await cluster.follower.passOverPods();
    expect(cluster.annotationsOf('web-1')).toEqual({});
  });
});

describe("a user's own cost", () => {
  const OWN = { [POD_DELETION_COST]: '100' };

  test.each(['100', '0', '-5'])('of %s is neither overwritten nor removed', async (value) => {
    const cluster = new Cluster();
    cluster.addPods('a', 'web-1');
    cluster.annotate('web-1', { [POD_DELETION_COST]: value });
    cluster.plan({ 'web-1': -5 });
    expect(await cluster.run(60)).toEqual([]);
    cluster.plan();
    expect(await cluster.run(60)).toEqual([]);
  });

  test("that replaces Neap's stays the user's, even if it later takes Neap's old value", async () => {
    const cluster = await steered();
    cluster.annotate('web-1', OWN);
    await cluster.run();
    expect(cluster.annotationsOf('web-1')).toEqual(OWN);
    cluster.annotate('web-1', { [POD_DELETION_COST]: '-5' });
    cluster.plan();
    await cluster.run(60);
    expect(cluster.annotationsOf('web-1')).toEqual({ [POD_DELETION_COST]: '-5' });
  });

  test.each([
    ['write', {}, { 'web-1': -5 }],
    ['removal', ours(-5), {}],
  ])("survives when it is set between Neap's read and its %s", async (_what, before, costs) => {
    const cluster = new Cluster();
    cluster.addPods('a', 'web-1');
    cluster.annotate('web-1', before);
    cluster.admit = () => cluster.patched.length === 1 && cluster.annotate('web-1', OWN);
    cluster.plan(costs);
    expect(await cluster.run()).toContain('web-1');
    expect(cluster.annotationsOf('web-1')).toEqual(OWN);
  });
});

describe('refused writes', () => {
  const refusing = (pattern) => (name) => {
    if (pattern.test(name)) throw new ApiError(403, { message: 'denied by policy' });
  };

  test('are backed off for that workload alone, logged once, and made when they are allowed', async () => {
    const cluster = new Cluster();
    const locked = numbered(50, (n) => `locked-${n}`);
    cluster.addPods('a', ...locked, 'web-1');
    cluster.admit = refusing(/^locked/);
    cluster.plan({ ...Object.fromEntries(locked.map((name) => [name, -9])), 'web-1': -1 }, { a: REASON });
    expect(await cluster.run()).toEqual(['locked-0', 'web-1', 'a']);
    expect(await cluster.run(600)).toHaveLength(5);
    expect(cluster.warnings).toEqual([expect.stringMatching(/pod default\/locked-0: denied by policy/)]);
    expect((await cluster.writes())['pod failed']).toBe(6);
    cluster.admit = () => undefined;
    await cluster.run(60);
    expect(cluster.marked()).toHaveLength(52);
  });

  test('slow down to ten a minute if all are refused, and still let every workload have its turn', async () => {
    const cluster = new Cluster();
    const pods = numbered(100, (n) => `app${n}-0`);
    cluster.addPods('a', ...pods);
    cluster.admit = refusing(/./);
    cluster.plan(Object.fromEntries(pods.map((name) => [name, -1])));
    const early = await cluster.run(120);
    const late = await cluster.run(300);
    expect([late.length, new Set([...early, ...late]).size, cluster.warnings.length]).toEqual([50, 100, 1]);
  });

  test('include those that a mutating webhook undoes', async () => {
    const cluster = new Cluster();
    cluster.addPods('a', 'web-1');
    cluster.admit = (_name, patch) => Object.assign(patch, { spec: {}, metadata: {} });
    cluster.plan({ 'web-1': -5 }, { a: REASON });
    expect(await cluster.run(600)).toHaveLength(12);
    expect([cluster.warnings.length, cluster.events]).toEqual([2, []]);
  });
});

describe('cleaning up', () => {
  const configure = (yaml) => (cluster) => (cluster.config = parseConfig(yaml, 'test'));

  test.each([
    ['the plan drops them', (cluster) => cluster.plan()],
    ['the key is switched off', configure('disruption: { steerScaleIn: false }')],
    ['it is off for the profile', configure('profiles: [{ name: default, disruption: { steerScaleIn: false } }]')],
    ['the node is protected', (cluster) => cluster.annotate('a', { [ANNOTATION.doNotRemove]: 'true' })],
    ['the node is paused', (cluster) => cluster.annotate('a', { [ANNOTATION.paused]: 'true' })],
    ['the fleet is paused', (cluster) => (cluster.cache.paused = true)],
  ])('the marks go at once when %s', async (_when, change) => {
    const cluster = await steered();
    change(cluster);
    await cluster.run();
    expect([cluster.marked(), cluster.objects.get('a').spec.taints]).toEqual([[], [OWN_TAINT]]);
    expect(cluster.events.map(({ reason }) => reason)).toEqual(['DeletionCandidate', 'NotDeletionCandidate']);
    expect(await cluster.writes()).toMatchObject({ 'pod removed': 1, 'node removed': 1 });
  });

  test.each([
    ['a leader', () => undefined],
    ['a new leader', (cluster) => cluster.lead()],
  ])('%s whose searches fail keeps the marks for five minutes', async (_who, change) => {
    const cluster = await steered();
    cluster.planned = undefined;
    change(cluster);
    expect(await cluster.run(295)).toEqual([]);
    await cluster.run(10);
    expect(cluster.marked()).toEqual([]);
  });

  test('a new leader with the same plan writes nothing', async () => {
    const cluster = await steered();
    cluster.lead();
    expect(await cluster.run(60)).toEqual([]);
  });

  test('a node keeps its marks while it is drained, and loses them if it stays', async () => {
    const cluster = await steered();
    cluster.annotate('a', { [ANNOTATION.phase]: 'draining' });
    cluster.plan();
    expect(await cluster.run(60)).toEqual([]);
    cluster.annotate('a', { [ANNOTATION.phase]: 'ready' });
    await cluster.run();
    expect(cluster.marked()).toEqual([]);
  });

  test('the marks go while scaling is stopped', async () => {
    const cluster = await steered();
    const stop = new AbortController();
    cluster.sync();
    cluster.lead(stop.signal);
    const running = cluster.follower.keepAllOff();
    await waitFor('no marks', () => cluster.marked().length === 0);
    stop.abort();
    await expect(running).rejects.toThrow(/aborted/);
  });

  test('an uninstall removes the taint, its reason, and the annotation of a wait for Jobs', async () => {
    const cluster = await steered();
    cluster.annotate('b', { [ANNOTATION.awaitingJobs]: '{"reason":"drift","sinceMs":1}' });
    expect(describeRelease(cluster.objects.get('b'))).toEqual([`annotation ${ANNOTATION.awaitingJobs}`]);
    for (const name of ['a', 'b']) {
      await releaseNode(cluster, name);
      expect(cluster.annotationsOf(name)).toEqual({ [ANNOTATION.phase]: 'ready' });
      expect(cluster.objects.get(name).spec.taints).toEqual([OWN_TAINT]);
    }
  });
});
