import { describe, expect, test } from '@jest/globals';
import type { V1PodSpec } from '@kubernetes/client-node';
import { admitted } from '../../../model/kubernetes/pods/defaults.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { SUPPORTING_KINDS } from '../../../model/kubernetes/supporting-objects.ts';
import { demandOf } from '../../../planner/scheduling/pod-classes.ts';
import { plan } from '../../../planner/plan.ts';
import {
  container,
  daemonSet,
  instanceType,
  L,
  M,
  node,
  pod,
  pods,
  podTerm,
  reasons,
  relations,
  replicas,
  resources,
  S,
  snapshot,
  profileCatalog,
  typesBought,
} from './builders.ts';

describe('admission', () => {
  const limitRange = (namespace: string, item: object) =>
    SUPPORTING_KINDS.LimitRange.slim({ metadata: { namespace }, spec: { limits: [{ type: 'Container', ...item }] } });
  const besideDaemon = (objects: object, spec = {}) =>
    typesBought(
      plan(snapshot({ pending: [pod('p', { cpu: '1500m' })], daemonSets: [daemonSet('d', {}, spec)], objects })),
    );

  test.each([
    ['kube-system', { defaultRequest: { cpu: '1' } }, 'M'],
    ['kube-system', { default: { cpu: '1' } }, 'M'],
    ['kube-system', { default: { cpu: '1' }, defaultRequest: { cpu: '100m' } }, 'S'],
    ['other', { defaultRequest: { cpu: '1' } }, 'S'],
  ])('a LimitRange in %s with %j makes a bare DaemonSet need %s', (namespace, item, type) => {
    expect(besideDaemon({ LimitRange: [limitRange(namespace, item)] })).toEqual([type]);
  });

  test("a DaemonSet takes on its RuntimeClass's overhead and selector", () => {
    const kata = (more = {}) => ({ RuntimeClass: [{ name: 'kata', overhead: { cpu: '1' }, ...more }] });
    expect(besideDaemon(kata(), { runtimeClassName: 'kata' })).toEqual(['M']);
    expect(besideDaemon(kata({ nodeSelector: { vm: 'yes' } }), { runtimeClassName: 'kata' })).toEqual(['S']);
  });

  test("a container's own limit outranks the default request", () => {
    const spec = { containers: [{ name: 'main', resources: { limits: { cpu: '2' } } }] };
    const LimitRange = [limitRange('ns', { defaultRequest: { cpu: '1', memory: '1Gi' } })];
    expect(admitted(spec, 'ns', { LimitRange }).containers[0]!.resources!.requests).toEqual({
      cpu: '2',
      memory: '1Gi',
    });
  });

  test('a pod gets the priority of its class, or of the global default', () => {
    const PriorityClass = [
      SUPPORTING_KINDS.PriorityClass.slim({ metadata: { name: 'usual' }, value: 5, globalDefault: true }),
      SUPPORTING_KINDS.PriorityClass.slim({ metadata: { name: 'spare' }, value: -20, preemptionPolicy: 'Never' }),
    ];
    expect(admitted({ containers: [] }, 'ns', { PriorityClass }).priority).toBe(5);
    expect(admitted({ containers: [], priorityClassName: 'spare' }, 'ns', { PriorityClass })).toMatchObject({
      priority: -20,
      preemptionPolicy: 'Never',
    });
  });

  test("a DaemonSet's record holds nothing from the environment or the command", () => {
    const containers = [container({}, { env: [{ name: 'TOKEN', value: 'hunter2' }], args: ['hunter2'] })];
    expect(JSON.stringify(daemonSet('d', {}, { containers }))).not.toContain('hunter2');
  });
});

describe('allocatable', () => {
  test('counts in place of the size that a type is sold as', () => {
    const reserved = { ...M, allocatable: resources({ cpu: '4', memory: '7.6Gi', pods: '110' }) };
    const given = { pending: [pod('p', { memory: '7.8Gi' })], catalogs: [profileCatalog([reserved, L])] };
    expect(typesBought(plan(snapshot(given)))).toEqual(['L']);
  });

  test.each([
    [{ 'hugepages-2Mi': '1Gi' }, ['M']],
    [{ memory: '7Gi' }, ['L']],
    [{ 'ephemeral-storage': '30Gi' }, ['M']],
    [{ 'hugepages-1Gi': '1Gi' }, []],
  ])('for %j leads to %j', (requests, types) => {
    const special = instanceType('M', 1.9, {
      cpu: '4',
      memory: '6Gi',
      'hugepages-2Mi': '2Gi',
      'ephemeral-storage': '50Gi',
    });
    expect(
      typesBought(plan(snapshot({ pending: [pod('p', requests)], catalogs: [profileCatalog([S, special, L])] }))),
    ).toEqual(types);
  });
});

describe('preemption', () => {
  const victim = { ...pod('victim', { cpu: '2' }, { nodeName: 'n' }), terminating: true };
  const urgent = (spec: Partial<V1PodSpec> = {}) =>
    podRecord({
      metadata: { name: 'urgent' },
      spec: { containers: [container({ cpu: '3' })], priority: 100, ...spec },
      status: { nominatedNodeName: 'n' },
    })!;
  const nodes = [node('n', M)];

  test("a nominated pod holds its capacity, and the victim's replacement gets a node", () => {
    const made = plan(snapshot({ pending: [pod('replacement', { cpu: '2' }), urgent()], bound: [victim], nodes }));
    expect(made).toMatchObject({
      placements: [{ node: 'n', pods: ['default/urgent'] }],
      nodes: [{ instanceType: 'S', pods: ['default/replacement'] }],
    });
  });

  test('a nomination that a stronger pod has overtaken holds nothing', () => {
    const bound = [pod('stronger', { cpu: '2' }, { nodeName: 'n', priority: 200 })];
    expect(typesBought(plan(snapshot({ pending: [urgent()], bound, nodes })))).toEqual(['M']);
  });

  test('a pod that may not preempt gets a node', () => {
    const bound = [pod('weak', { cpu: '4' }, { nodeName: 'n', priority: -100 })];
    expect(typesBought(plan(snapshot({ pending: [urgent({ preemptionPolicy: 'Never' })], bound, nodes })))).toEqual([
      'M',
    ]);
  });
});

test('gated pods take no capacity and cause no purchase', () => {
  const made = plan(
    snapshot({ pending: pods(10, 'p', { cpu: '1' }, { schedulingGates: [{ name: 'quota' }] }), nodes: [node('n', L)] }),
  );
  expect(made).toMatchObject({ nodes: [], placements: [] });
  expect(reasons(made)).toEqual(['ineligible: it waits for its scheduling gates: quota']);
});

test('pods of low priority get only the capacity that others leave', () => {
  const given = {
    pending: [...pods(2, 'low', { cpu: '1' }, { priority: -11 }), pod('p', { cpu: '1' })],
    nodes: [node('n', S)],
  };
  const made = plan(snapshot(given));
  expect(made).toMatchObject({ nodes: [], placements: [{ pods: ['default/p', 'default/low-0'] }] });
  expect(reasons(made)).toEqual(['ineligible: its priority, -11, is below -10, the lowest for which nodes are bought']);
  expect(typesBought(plan(snapshot({ ...given, minPriority: -11 })))).toEqual(['S']);
});

describe('the pods of an indexed Job', () => {
  const INDEX = 'batch.kubernetes.io/job-completion-index';
  const job = Array.from({ length: 300 }, (_, n) =>
    podRecord({
      metadata: { name: `job-${n}`, labels: { app: 'job', [INDEX]: `${n}` } },
      spec: {
        containers: [container({ cpu: '1' })],
        hostname: `job-${n}`,
        volumes: [{ name: `token-${n}`, projected: {} }],
      },
    })!,
  );

  test('share a key and a class', () => {
    expect(new Set(job.map(({ shape }) => shape.key)).size).toBe(1);
    expect(demandOf(snapshot({ pending: job })).classes).toHaveLength(1);
  });

  test('are told apart only as far as a selector reads their index', () => {
    const apart = [podTerm('job', LABEL.hostname, { labelSelector: { matchLabels: { [INDEX]: '0' } } })];
    const { classes } = demandOf(snapshot({ pending: [...job, ...replicas(2, 'watcher', relations({ apart }))] }));
    expect(classes.map(({ pods }) => pods.length).sort()).toEqual([1, 2, 299]);
  });
});

test('pods that differ in labels or namespace have keys of their own, and one class while no rule cares', () => {
  const pending = [...replicas(1, 'a'), ...replicas(1, 'b'), ...replicas(1, 'a', {}, { namespace: 'other' })];
  expect(new Set(pending.map(({ shape }) => shape.key)).size).toBe(3);
  expect(demandOf(snapshot({ pending })).classes).toHaveLength(1);
});
