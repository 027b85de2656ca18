import { describe, expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { pod } from '../../../lab/workloads.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import {
  boundClaim,
  claim,
  csiNode,
  DRIVER,
  mounting,
  required,
  spread,
  storageClass,
  when,
} from '../../support/scheduler/manifests.ts';
import { typesOf, useStage, zonesOf } from '../../support/scheduler/stage.ts';
import { testSince } from '../../support/tiers.ts';
import { S } from '../../unit/planner/builders.ts';

const stage = useStage(['job-controller']);

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();
const small = (zone, profile) => ({ instanceType: 'S', zone, profile });

/** A node with no CPU to spare, and pods on it with these labels. */
const fullNode = (name, machine, residents = [], options = {}) => [
  stage.node(name, machine),
  pod(`${name}-filler`, { cpu: 2, spec: { nodeName: name } }),
  ...residents.map((labels, n) =>
    pod(`${name}-${n}`, { ...options, labels, spec: { nodeName: name, ...options.spec } }),
  ),
];

const WEB = { app: 'web' };
const web = (name, spec, labels) => pod(name, { cpu: 1, labels: { ...WEB, ...labels }, spec });
const SKEWED = "didn't match pod topology spread constraints";

describe('topology spread', () => {
  const taints = [{ key: 'reserved', effect: 'NoSchedule' }];
  const inReserved = {
    nodeSelector: { [LABEL.profile]: 'reserved' },
    tolerations: [{ key: 'reserved', operator: 'Exists' }],
  };

  test('with matchLabelKeys a pod counts only its own revision', async () => {
    const [old, next] = ['old', 'next'].map((hash) => ({ ...WEB, 'pod-template-hash': hash }));
    await stage.given(
      fullNode('a', small('a'), [next]),
      fullNode('b', small('b'), [old, old, next]),
      fullNode('c', small('c'), [old, old]),
      web('web', spread('web', { matchLabelKeys: ['pod-template-hash'] }), next),
    );
    const plan = await stage.plan();
    expect(zonesOf(plan)).toEqual(['c']);
    expect(await stage.refusalOn(small('a'))).toMatch(SKEWED);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });

  test('domains that the pod cannot use do not count as empty', async () => {
    const others = times(9, (n) => ({ name: `slot-${n + 2}`, labels: { slot: String(n + 2) } }));
    stage.sell({ profiles: [{ name: 'reserved', labels: { slot: '1' }, taints }, ...others] });
    const bySlot = spread('web', { topologyKey: 'slot', nodeAffinityPolicy: 'Honor', nodeTaintsPolicy: 'Honor' });
    await stage.given(
      fullNode('one', small('a', 'reserved'), [WEB]),
      stage.node('two', small('a', 'slot-2')),
      web('web', { ...inReserved, ...bySlot }),
    );
    const plan = await stage.plan();
    expect(plan.nodes).toMatchObject([{ profile: 'reserved' }]);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });

  test('minDomains opens a node in each zone for a profile that has none', async () => {
    stage.sell({ profiles: [{ name: 'reserved', taints }, { name: 'other' }] });
    const byZone = spread('web', { minDomains: 3, nodeTaintsPolicy: 'Honor' });
    await stage.given(times(3, (n) => web(`web-${n}`, { ...inReserved, ...byZone })));
    const plan = await stage.plan();
    expect(zonesOf(plan)).toEqual(['a', 'b', 'c']);

    await stage.open([{ instanceType: 'M', zone: 'a', profile: 'reserved' }]);
    expect(await stage.schedule()).toEqual([expect.stringContaining(SKEWED), expect.stringContaining(SKEWED)]);
    expect(await stage.pendingAfter({ nodes: plan.nodes.filter(({ zone }) => zone !== 'a') })).toEqual([]);
  });

  test("a volume's zone narrows where the pod goes, and not what is counted", async () => {
    await stage.given(
      fullNode('a', small('a'), [WEB]),
      fullNode('b', small('b'), [WEB, WEB]),
      fullNode('c', small('c'), [WEB]),
      boundClaim('data', { zones: ['a'] }),
      web('web', { ...spread('web', { minDomains: 3 }), ...mounting('data') }),
    );
    const plan = await stage.plan();
    expect(zonesOf(plan)).toEqual(['a']);
    expect(await stage.refusalOn(small('c'))).toMatch(/(PersistentVolume's|volume) node affinity/);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });
});

describe('pod affinity', () => {
  const profiles = [{ name: 'back' }, { name: 'front' }];
  const term = (app, scope) => [{ topologyKey: LABEL.zone, labelSelector: { matchLabels: { app } }, ...scope }];
  const backend = (namespace, spec) => fullNode('back', small('b', 'back'), [{ app: 'backend' }], { namespace, spec });
  const proxy = (affinity) => pod('proxy', { cpu: 1, spec: { nodeSelector: { [LABEL.profile]: 'front' }, affinity } });
  const nearBackend = (scope) => proxy({ podAffinity: required(term('backend', scope)) });
  const team = (operator, value) => ({ namespaceSelector: { matchExpressions: [when('team', operator, value)] } });

  test.each([
    ['names no namespace, and so means its own', 'default', {}],
    ['has an empty namespace selector', 'shop', { namespaceSelector: {} }],
    ['lists the namespace, beside a selector that misses it', 'shop', { namespaces: ['shop'], ...team('In', 'blue') }],
    ['selects the namespace, beside a list that misses it', 'shop', { namespaces: ['bank'], ...team('NotIn', 'blue') }],
  ])("a pod follows another profile's pod to its zone if the term %s", async (_, namespace, scope) => {
    stage.sell({ profiles });
    await stage.given(backend(namespace), nearBackend(scope));
    const plan = await stage.plan();
    expect(plan.nodes).toMatchObject([{ profile: 'front', zone: 'b' }]);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });

  test.each([
    ['names no namespace', {}],
    ['selects other namespaces', team('In', 'blue')],
  ])("nothing is bought to follow another namespace's pod if the term %s", async (_, scope) => {
    stage.sell({ profiles });
    await stage.given(backend('shop'), nearBackend(scope));
    expect(await stage.plan()).toMatchObject({ nodes: [], unschedulable: [{ pod: 'default/proxy', cause: 'no-fit' }] });
    expect(await stage.refusalOn(small('b', 'front'))).toMatch("didn't match pod affinity rules");
  });

  // A fault of 1.34.3. Once the lab's scheduler is mended this fails, and random-pod.ts need not avoid such selectors.
  testSince(34)(
    'the planner honours a namespace selector with only NotIn, which the scheduler takes to match all',
    async () => {
      stage.sell({ profiles });
      await stage.given(backend('shop'), nearBackend(team('NotIn', 'red')));
      expect(await stage.plan()).toMatchObject({
        nodes: [],
        unschedulable: [{ pod: 'default/proxy', cause: 'no-fit' }],
      });
      expect(await stage.pendingAfter({ nodes: [small('b', 'front')] })).toEqual([]);
    },
  );

  test("a running pod's anti-affinity keeps a newcomer out of its zone", async () => {
    stage.sell({ profiles: [profiles[0], { name: 'front', requirements: [{ key: LABEL.zone, values: ['b', 'c'] }] }] });
    const affinity = { podAntiAffinity: required(term('proxy', { namespaces: ['default'] })) };
    await stage.given(backend('shop', { affinity }), proxy());
    // Otherwise the emptier zone would be chosen, and that is now b.
    await stage.given(times(2, (n) => fullNode(`other-${n}`, small('c', 'back'))));
    const plan = await stage.plan();
    expect(zonesOf(plan)).toEqual(['c']);
    expect(await stage.refusalOn(small('b', 'front'))).toMatch('existing pods anti-affinity');
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });
});

describe('volumes', () => {
  const onlyIn = (...values) => [{ name: 'default', requirements: [{ key: LABEL.zone, values }] }];
  const app = pod('app', { cpu: 1, spec: mounting('data') });

  test("any one term of a volume's node affinity will do", async () => {
    stage.sell({ profiles: onlyIn('b') });
    await stage.given(boundClaim('data', { zones: ['a', 'b', 'c'] }), app);
    const plan = await stage.plan();
    expect(zonesOf(plan)).toEqual(['b']);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });

  test("any one of a StorageClass's allowed topologies will do", async () => {
    stage.sell({ profiles: onlyIn('b', 'c') });
    const data = claim('data', { storageClassName: 'zonal' });
    await stage.given(storageClass('zonal', { zones: [['a'], ['c']] }), data, app);
    const plan = await stage.plan();
    expect(zonesOf(plan)).toEqual(['c']);
    expect(await stage.refusalOn(small('b'))).toMatch("didn't find available persistent volumes");

    // The scheduler names its choice on the claim, and then waits for a provisioner, which the lab lacks.
    const [opened] = await stage.open(plan.nodes);
    const chosen = async () => (await stage.read(data)).metadata.annotations?.['volume.kubernetes.io/selected-node'];
    await stage.schedule(chosen);
    expect(await chosen()).toBe(opened.metadata.name);
  });

  test('an attach limit that is known from one node sizes the whole purchase', async () => {
    const attachLimits = { [DRIVER]: 10 };
    stage.sell({ types: [S] });
    await stage.given(
      fullNode('known', small('a')),
      csiNode('known', attachLimits),
      times(100, (n) => [...boundClaim(`data-${n}`), pod(`app-${n}`, { cpu: '10m', spec: mounting(`data-${n}`) })]),
    );
    const plan = await stage.plan();
    expect(plan.nodes).toHaveLength(10);

    const [last, ...nine] = plan.nodes;
    const left = await stage.pendingAfter({ nodes: nine }, { attachLimits });
    expect(left).toEqual(times(10, () => expect.stringContaining('exceed max volume count')));
    expect(await stage.pendingAfter({ nodes: [last] }, { attachLimits })).toEqual([]);
  });
});

describe('which pods count', () => {
  const victim = pod('victim', { cpu: 2, spec: { nodeName: 'busy' } });
  const named = (pods, name) => pods.find(({ metadata }) => metadata.name === name);

  test("a preemptor keeps its room on the nominated node, and the victim's replacement gets a new one", async () => {
    const preemptor = pod('preemptor', { cpu: 3, spec: { priorityClassName: 'urgent' } });
    await stage.given(stage.node('busy', { instanceType: 'M' }), victim, preemptor);
    await stage.schedule(
      (pods) => named(pods, 'preemptor').status.nominatedNodeName && named(pods, 'victim').metadata.deletionTimestamp,
    );
    await stage.given(pod('replacement', { cpu: 2 }));
    const plan = await stage.plan();
    expect(plan.nodes).toMatchObject([{ instanceType: 'S', pods: ['default/replacement'] }]);

    await stage.remove(victim);
    expect(await stage.pendingAfter(plan)).toEqual([]);
    expect((await stage.read(preemptor)).spec.nodeName).toBe('busy');
  });

  test('a pod that may not preempt gets a new node, whatever its priority', async () => {
    const patient = pod('patient', { cpu: 3, spec: { priorityClassName: 'patient' } });
    await stage.given(stage.node('busy', { instanceType: 'M' }), victim, patient);
    const plan = await stage.plan();
    expect(typesOf(plan)).toEqual(['M']);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });

  test('a gated pod is no demand until its last gate is removed', async () => {
    const schedulingGates = [{ name: 'example.com/quota' }, { name: 'example.com/review' }];
    const gated = times(10, (n) => pod(`gated-${n}`, { cpu: 2, spec: { schedulingGates } }));
    await stage.given(gated);
    expect(await stage.plan()).toEqual({ nodes: [], placements: [], unschedulable: [] });

    await stage.patch(gated[0], { spec: { schedulingGates: null } });
    await stage.patch(gated[1], { spec: { schedulingGates: schedulingGates.slice(1) } });
    const plan = await stage.plan();
    expect(plan.nodes).toMatchObject([{ instanceType: 'S', pods: ['default/gated-0'] }]);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });

  test('the pods of an indexed Job are one class, although each has its own hostname, labels and token', async () => {
    const count = 100;
    const { spec } = pod('shard', { cpu: '160m', spec: { restartPolicy: 'Never' } });
    await stage.given({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'shard' },
      spec: { completionMode: 'Indexed', completions: count, parallelism: count, template: { spec } },
    });
    await waitFor("the Job's pods", async () => (await stage.pods()).length === count);
    const plan = await stage.plan();
    expect(typesOf(plan)).toEqual(['L', 'L']);
    expect(new Set(plan.nodes.flatMap(({ plannedPods }) => Object.keys(plannedPods))).size).toBe(1);
    expect(await stage.pendingAfter(plan)).toEqual([]);
  });
});
