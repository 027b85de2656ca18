import { describe, expect, test } from '@jest/globals';
import type { V1PodSpec } from '@kubernetes/client-node';
import { GPU_RESOURCE, LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  affinity,
  container,
  daemonSet,
  instanceType,
  L,
  M,
  node,
  pod,
  pods,
  reasons,
  S,
  snapshot,
  profileCatalog,
  typesBought,
  when,
} from '../builders.ts';

const planOne = (cpu: string, spec: Partial<V1PodSpec> = {}, given: Partial<Snapshot> = {}) =>
  plan(snapshot({ pending: [pod('p', { cpu }, spec)], ...given }));

const dedicated = { key: 'dedicated', value: 'db', effect: 'NoSchedule' };
const G = instanceType('G', 9, { cpu: '4', memory: '16Gi', [GPU_RESOURCE]: '1' });

describe('resources', () => {
  test('a pod with a large init container fits only a large node', () => {
    expect(typesBought(planOne('1', { initContainers: [container({ cpu: '7' })] }))).toEqual(['L']);
  });

  test('overhead keeps a pod off a node that its containers would fit', () => {
    expect(typesBought(planOne('1900m', { overhead: { cpu: '250m' } }, { nodes: [node('n', S)] }))).toEqual(['M']);
  });

  test('pod slots run out, and DaemonSets take theirs', () => {
    const few = instanceType('few', 1, { cpu: '8', pods: '5' });
    const given = { pending: pods(12, 'p', {}), catalogs: [profileCatalog([few])], daemonSets: [daemonSet('d', {})] };
    expect(plan(snapshot(given)).nodes.map(({ pods }) => pods.length)).toEqual([4, 4, 4]);
  });

  test('a GPU node is bought for a GPU pod, and other pods use its spare CPU', () => {
    const movable = pods(3, 'web', { cpu: '1' }).map((each) => ({ ...each, safeToEvict: true }));
    const pending = [pod('gpu', { cpu: '1', [GPU_RESOURCE]: '1' }), ...movable];
    expect(typesBought(plan(snapshot({ pending, catalogs: [profileCatalog([S, M, G])] })))).toEqual(['G']);
  });

  test.each([
    [{ cpu: '900' }, 'needs 900 CPUs; the largest allowed type has 8'],
    [{ cpu: '1', memory: '30Gi' }, 'needs 30Gi of memory; the largest allowed type has 16Gi'],
    [{ 'example.com/fpga': '1' }, 'needs 1 of example.com/fpga; no allowed type has any'],
    [{ cpu: '6', [GPU_RESOURCE]: '1' }, 'needs 1 of nvidia.com/gpu; no allowed type with 6 CPUs has any'],
  ])('a pod that asks for %j is told what is short', (requests, reason) => {
    const made = plan(snapshot({ pending: [pod('p', requests)], catalogs: [profileCatalog([S, L, G])] }));
    expect(reasons(made)).toEqual([`no-fit: ${reason}`]);
  });

  test('a pod that only the DaemonSets crowd out is told so', () => {
    expect(reasons(planOne('8', {}, { daemonSets: [daemonSet('d', { cpu: '250m' })] }))).toEqual([
      'no-fit: needs 8 CPUs; the largest allowed type has 7.75 once DaemonSets have their share',
    ]);
  });
});

describe('DaemonSets', () => {
  const bought = (...daemonSets: Snapshot['daemonSets']) => typesBought(planOne('1500m', {}, { daemonSets }));

  test('one with a limit and no request takes the limit', () => {
    expect(bought(daemonSet('d', {}, { containers: [{ name: 'c', resources: { limits: { cpu: '1' } } }] }))).toEqual([
      'M',
    ]);
  });

  test('each is charged only to the types that it selects', () => {
    const on = (type: string, cpu: string) =>
      daemonSet(type, { cpu }, { nodeSelector: { [LABEL.instanceType]: type } });
    expect(bought(on('S', '200m'), on('L', '2'))).toEqual(['S']);
  });

  test('any of its affinity terms brings it to a node', () => {
    const terms = affinity([when('x', 'Exists')], [when(LABEL.os, 'In', 'linux')]);
    expect(bought(daemonSet('d', { cpu: '1' }, terms))).toEqual(['M']);
  });

  test('NotIn matches a label that is absent', () => {
    expect(bought(daemonSet('d', { cpu: '1' }, affinity([when('x', 'NotIn', 'y')])))).toEqual(['M']);
  });

  test('a zone that one weighs on is avoided', () => {
    const daemonSets = [daemonSet('d', { cpu: '1' }, affinity([when(LABEL.zone, 'In', 'a', 'b')]))];
    expect(planOne('1500m', {}, { daemonSets }).nodes).toMatchObject([{ instanceType: 'S', zone: 'c' }]);
  });

  test.each([
    ['does not tolerate', dedicated, undefined, 'S'],
    ['tolerates with all others', dedicated, [{ operator: 'Exists' }], 'M'],
    ['its controller tolerates for it', { key: 'node.kubernetes.io/pid-pressure', effect: 'NoSchedule' }, [], 'M'],
  ])('under a taint that it %s', (_, taint, tolerations, type) => {
    const daemonSets = [daemonSet('d', { cpu: '1' }, { tolerations })];
    const given = { daemonSets, catalogs: [profileCatalog([S, M], { taints: [taint] })] };
    expect(typesBought(planOne('1500m', { tolerations: [{ operator: 'Exists' }] }, given))).toEqual([type]);
  });
});

describe('selectors and affinity', () => {
  const types = [S, { ...M, labels: { generation: '5' } }, { ...L, labels: { generation: '7' } }];

  test.each([
    [when('generation', 'In', '7', '9'), 'L'],
    [when('generation', 'NotIn', '5'), 'S'],
    [when('generation', 'Exists'), 'M'],
    [when('generation', 'DoesNotExist'), 'S'],
    [when('generation', 'Gt', '5'), 'L'],
    [when('generation', 'Lt', '7'), 'M'],
    [when(LABEL.hostname, 'Exists'), 'S'],
    [when('metadata.name', 'NotIn', 'old'), 'S'],
  ])('%j buys %s', (condition, type) => {
    expect(typesBought(planOne('1', affinity([condition]), { catalogs: [profileCatalog(types)] }))).toEqual([type]);
  });

  test('a pod that names a node goes there, and nothing is bought in its place', () => {
    const spec = affinity([when('metadata.name', 'In', 'two')]);
    expect(planOne('1', spec, { nodes: [node('one', S), node('two', S)] }).placements).toMatchObject([{ node: 'two' }]);
    expect(reasons(planOne('1', spec))).toEqual(['no-fit: its node affinity is not met: metadata.name In [two]']);
  });

  test('an empty term matches nothing', () => {
    expect(reasons(planOne('1', affinity([])))).toEqual([
      'no-fit: its node affinity has no conditions, so it matches no node',
    ]);
  });

  test('the reason names only the part of a selector that is not met', () => {
    expect(reasons(planOne('1', { nodeSelector: { [LABEL.zone]: 'b', disk: 'ssd' } }))).toEqual([
      'no-fit: its nodeSelector is not met: disk=ssd',
    ]);
  });
});

describe('profiles', () => {
  const db = profileCatalog([S], { name: 'db', labels: { role: 'db' }, taints: [dedicated] });

  test('a tainted profile serves only the pods that tolerate it, and each profile says why not', () => {
    const [nodeSelector, given] = [{ role: 'db' }, { catalogs: [profileCatalog(), db] }];
    expect(planOne('1', { nodeSelector, tolerations: [dedicated] }, given).nodes).toMatchObject([{ profile: 'db' }]);
    expect(reasons(planOne('1', { nodeSelector }, given))).toEqual([
      'no-fit: profile default: its nodeSelector is not met: role=db. profile db: it does not tolerate the taint dedicated=db:NoSchedule',
    ]);
  });

  test('start-up taints and PreferNoSchedule bar no pod', () => {
    const profile = { startupTaints: [dedicated], taints: [{ key: 'rather-not', effect: 'PreferNoSchedule' }] };
    expect(typesBought(planOne('1', {}, { catalogs: [profileCatalog([S], profile)] }))).toEqual(['S']);
  });

  test('requirements narrow the types and the zones', () => {
    const requirements = [when(LABEL.instanceType, 'NotIn', 'S'), when(LABEL.zone, 'In', 'c')];
    const made = planOne('1', {}, { catalogs: [profileCatalog([S, M], { requirements })] });
    expect(made.nodes).toMatchObject([{ instanceType: 'M', zone: 'c' }]);
  });

  test('a profile whose requirements leave nothing says which one', () => {
    const made = planOne('1', {}, { catalogs: [profileCatalog([S], { requirements: [when(LABEL.zone, 'In', 'z')] })] });
    expect(reasons(made)).toEqual([`no-fit: nothing on sale meets the profile's requirements: ${LABEL.zone} In [z]`]);
  });
});

describe('architecture', () => {
  const arm = instanceType('arm', 0.5, { cpu: '2', memory: '4Gi' }, { arch: 'arm64' });
  const offering = (...archs: string[]) => ({
    catalogs: [profileCatalog([S, arm], { requirements: [when(LABEL.arch, 'In', ...archs)] })],
  });

  test.each([
    ['says nothing', {}, 'S'],
    ['selects arm64', { nodeSelector: { [LABEL.arch]: 'arm64' } }, 'arm'],
    ['admits both', affinity([when(LABEL.arch, 'In', 'amd64', 'arm64')]), 'arm'],
    ['selects arm64 by the beta label', { nodeSelector: { [LABEL.betaArch]: 'arm64' } }, 'arm'],
    ['rules out amd64 by the beta label', affinity([when(LABEL.betaArch, 'NotIn', 'amd64')]), 'arm'],
    ['names an arm64 type by the beta label', { nodeSelector: { [LABEL.betaInstanceType]: 'arm' } }, 'arm'],
    ['names an arm64 type', { nodeSelector: { [LABEL.instanceType]: 'arm' } }, 'arm'],
    [
      'names only amd64, in one term of two',
      affinity([when(LABEL.arch, 'In', 'amd64')], [when(LABEL.os, 'Exists')]),
      'S',
    ],
  ])('given both, a pod that %s', (_, spec, type) => {
    expect(typesBought(planOne('1', spec, offering('amd64', 'arm64')))).toEqual([type]);
  });

  test('given only arm64, any pod gets it', () => {
    expect(typesBought(planOne('1', {}, offering('arm64')))).toEqual(['arm']);
  });

  test('a pod that only an arm64 type is large enough for is told how to get one', () => {
    const types = [S, { ...L, arch: 'arm64' as const }];
    const given = { catalogs: [profileCatalog(types, { requirements: [when(LABEL.arch, 'Exists')] })] };
    expect(reasons(planOne('6', {}, given))).toEqual([
      `no-fit: needs 6 CPUs; the largest allowed type has 2 (arm64 types are only for pods that select ${LABEL.arch})`,
    ]);
  });
});
