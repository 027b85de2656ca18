import { describe, expect, test } from '@jest/globals';
import type { V1ContainerPort, V1PodAffinityTerm, V1PodSpec } from '@kubernetes/client-node';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  boundTo,
  container,
  daemonSet,
  FULL_ZONES,
  L,
  node,
  podTerm,
  reasons,
  relations,
  replicas,
  S,
  snapshot,
  profileCatalog,
  typesBought,
  when,
  zonesBought,
} from '../builders.ts';

describe('host ports', () => {
  const holding = (port: Partial<V1ContainerPort>): Partial<V1PodSpec> => ({
    containers: [container({ cpu: '100m' }, { ports: [{ containerPort: 1, hostPort: 8080, ...port }] })],
  });
  const beside = (own: Partial<V1ContainerPort>, daemon: Partial<V1ContainerPort>) =>
    plan(
      snapshot({ pending: replicas(1, 'web', holding(own)), daemonSets: [daemonSet('proxy', {}, holding(daemon))] }),
    );

  test('a clash with a DaemonSet buys nothing, and is named', () => {
    expect(reasons(beside({}, {}))).toEqual([
      'no-fit: its host port 8080/TCP is taken by the DaemonSet kube-system/proxy',
    ]);
  });

  test.each([
    [{ protocol: 'UDP' }, {}, 1],
    [{ hostIP: '10.0.0.1' }, { hostIP: '10.0.0.2' }, 1],
    [{ hostIP: '10.0.0.1' }, { hostIP: '10.0.0.1' }, 0],
    [{ hostIP: '10.0.0.1' }, {}, 0],
    [{}, { hostIP: '10.0.0.1' }, 0],
  ])('%j beside %j buys %d', (own, daemon, count) => expect(beside(own, daemon).nodes).toHaveLength(count));

  test('pods with the same port get a node each, also by the host network', () => {
    const direct = { ...holding({ containerPort: 8080, hostPort: undefined }), hostNetwork: true };
    const pending = [...replicas(2, 'a', holding({})), ...replicas(1, 'b', direct)];
    const bound = boundTo('n', replicas(1, 'c', holding({})));
    expect(typesBought(plan(snapshot({ pending, bound, nodes: [node('n', L)] })))).toEqual(['S', 'S', 'S']);
  });
});

describe('pod affinity', () => {
  const backend = boundTo('b', replicas(1, 'backend', {}, { namespace: 'data' }));
  const objects = { Namespace: [{ name: 'data', labels: { tier: 'db' } }] };

  test.each<[Partial<V1PodAffinityTerm>, string]>([
    [{}, ''],
    [{ namespaces: ['data'] }, 'b'],
    [{ namespaceSelector: {} }, 'b'],
    [{ namespaceSelector: { matchLabels: { tier: 'db' } }, namespaces: ['other'] }, 'b'],
    [{ namespaceSelector: { matchLabels: { tier: 'web' } }, namespaces: ['data'] }, 'b'],
    [{ namespaceSelector: { matchExpressions: [when('kubernetes.io/metadata.name', 'NotIn', 'data')] } }, ''],
  ])('with %j, a pod follows one in another namespace to the zones "%s"', (more, zones) => {
    const near = [podTerm('backend', LABEL.zone, more)];
    const pending = replicas(1, 'proxy', { ...relations({ near }), nodeSelector: { [LABEL.profile]: 'q' } });
    const given = {
      pending,
      bound: backend,
      nodes: FULL_ZONES,
      objects,
      catalogs: [profileCatalog([S], { name: 'q' })],
    };
    expect(zonesBought(plan(snapshot(given)))).toBe(zones);
  });

  test('a pod with nobody to join is told whom it seeks', () => {
    const pending = replicas(1, 'proxy', relations({ near: [podTerm('backend', LABEL.zone)] }));
    expect(reasons(plan(snapshot({ pending })))).toEqual([
      `no-fit: its pod affinity is not met: no new node would share its ${LABEL.zone} with pods with app In [backend] in the namespace default`,
    ]);
  });

  test('the first of a group that seeks itself goes anywhere, and the others follow', () => {
    const group = (key: string) => replicas(6, 'mpi', relations({ near: [podTerm('mpi', key)] }), { cpu: '1500m' });
    expect(zonesBought(plan(snapshot({ pending: group(LABEL.zone) })))).toBe('aaaaaa');
    const onOneNode = plan(snapshot({ pending: group(LABEL.hostname) }));
    expect(typesBought(onOneNode)).toEqual(['L']);
    expect(onOneNode.unschedulable).toHaveLength(1);
  });

  test('a pending pod goes to the zone where its follower can be', () => {
    const follower = { ...relations({ near: [podTerm('db', LABEL.zone)] }), nodeSelector: { [LABEL.zone]: 'c' } };
    expect(zonesBought(plan(snapshot({ pending: [...replicas(1, 'db'), ...replicas(1, 'web', follower)] })))).toBe(
      'cc',
    );
  });

  test('a pod with affinity costs its targets no more than its own requests', () => {
    const follower = replicas(1, 'agent', relations({ near: [podTerm('web', LABEL.hostname)] }), { cpu: '1' });
    const made = plan(snapshot({ pending: [...replicas(81, 'web', {}, { cpu: '1' }), ...follower] }));
    expect(typesBought(made)).toEqual([...Array(10).fill('L'), 'S']);
    expect(made.unschedulable).toEqual([]);
  });

  test('each web server gets a node that is large enough for its cache too', () => {
    const apart = (app: string) => [podTerm(app, LABEL.hostname)];
    const pending = [
      ...replicas(3, 'cache', relations({ apart: apart('cache') }), { cpu: '1500m' }),
      ...replicas(3, 'web', relations({ apart: apart('web'), near: apart('cache') }), { cpu: '2' }),
    ];
    const made = plan(snapshot({ pending }));
    expect(typesBought(made)).toEqual(['M', 'M', 'M']);
    expect(made.unschedulable).toEqual([]);
  });
});

describe('pod anti-affinity', () => {
  const alone = (key: string, more = {}) => relations({ apart: [podTerm('db', key, more)] });

  test('replicas get a node each, and other pods fill those nodes', () => {
    const pending = [
      ...replicas(3, 'db', alone(LABEL.hostname), { cpu: '1' }),
      ...replicas(3, 'web', {}, { cpu: '1' }),
    ];
    expect(typesBought(plan(snapshot({ pending })))).toEqual(['S', 'S', 'S']);
  });

  test('there are only as many replicas as zones', () => {
    const made = plan(snapshot({ pending: replicas(4, 'db', alone(LABEL.zone)) }));
    expect(zonesBought(made)).toBe('abc');
    expect(reasons(made)).toEqual([
      `no-fit: its pod anti-affinity is not met: every ${LABEL.zone} that it could have is taken by pods with app In [db]`,
    ]);
  });

  test("a running pod's terms repel a newcomer that has none", () => {
    const bound = ['a', 'b'].flatMap((zone) => boundTo(zone, replicas(1, 'loner', alone(LABEL.zone))));
    const given = { pending: replicas(1, 'db'), bound, nodes: FULL_ZONES };
    expect(zonesBought(plan(snapshot(given)))).toBe('c');
    const pending = replicas(1, 'db', { nodeSelector: { [LABEL.zone]: 'a' } });
    expect(reasons(plan(snapshot({ ...given, pending })))[0]).toContain('the anti-affinity of default/loner-0-on-a');
  });

  test.each([
    ['matchLabelKeys', 1],
    ['mismatchLabelKeys', 0],
  ])('with %s, the node of another tenant takes %d', (field, count) => {
    const given = {
      pending: replicas(1, 'db', alone(LABEL.hostname, { [field]: ['tenant'] }), { labels: { tenant: 'x' } }),
      bound: boundTo('n', replicas(1, 'db', {}, { labels: { tenant: 'y' } })),
      nodes: [node('n', L)],
    };
    expect(plan(snapshot(given)).placements).toHaveLength(count);
  });

  test("a DaemonSet's pods count before they exist", () => {
    const daemonSets = [
      { ...daemonSet('db', {}, { nodeSelector: { [LABEL.instanceType]: 'S' } }), labels: { app: 'db' } },
    ];
    const pending = replicas(1, 'web', alone(LABEL.hostname, { namespaces: ['kube-system'] }));
    const nodes = [node('n', S, { state: 'upcoming' })];
    expect(typesBought(plan(snapshot({ pending, daemonSets, nodes })))).toEqual(['M']);
  });

  test('a pod that is to be moved does not repel itself', () => {
    const pending = boundTo('a', replicas(1, 'db', alone(LABEL.zone)));
    const nodes = [node('a', S, { state: 'closed' }), node('spare', S)];
    expect(plan(snapshot({ pending, bound: pending, nodes })).placements).toMatchObject([{ node: 'spare' }]);
  });
});
