import { expect, test } from '@jest/globals';
import type { V1PodSpec } from '@kubernetes/client-node';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  afterBuying,
  boundTo,
  FULL_ZONES,
  fullNode,
  L,
  node,
  reasons,
  replicas,
  S,
  snapshot,
  spread,
  profileCatalog,
  typesBought,
  zonesBought,
} from '../builders.ts';

/** One running pod for each letter, on the node of that name. */
const running = (nodes: string, labels = {}) =>
  [...nodes].flatMap((name) => boundTo(name, replicas(1, 'web', {}, { labels })));
const planned = (given: Partial<Snapshot>) => plan(snapshot({ nodes: FULL_ZONES, ...given }));
const soldOut = (zone: string) => [{ scope: { zone }, cause: 'capacity' as const, message: 'sold out', untilMs: 1 }];

const taint = { key: 'pool', effect: 'NoSchedule' };
const inPool: Partial<V1PodSpec> = { nodeSelector: { [LABEL.profile]: 'pool' }, tolerations: [taint] };

test('each zone gets its share, on the cheapest nodes for it', () => {
  const made = planned({ pending: replicas(24, 'web', spread('web'), { cpu: '1' }), nodes: [] });
  expect(made.nodes.map(({ instanceType, zone }) => instanceType + zone).sort()).toEqual(['La', 'Lb', 'Lc']);
});

test('the emptiest zones are filled first, and terminating pods do not count', () => {
  const leaving = running('ccc').map((pod) => ({ ...pod, terminating: true }));
  expect(
    zonesBought(planned({ pending: replicas(3, 'web', spread('web')), bound: [...running('aab'), ...leaving] })),
  ).toBe('bcc');
});

test('with matchLabelKeys, only its own revision counts', () => {
  const revision = (hash: string) => ({ 'pod-template-hash': hash });
  const pending = replicas(1, 'web', spread('web', { matchLabelKeys: ['pod-template-hash'] }), {
    labels: revision('new'),
  });
  const bound = [...running('bbcc', revision('old')), ...running('ab', revision('new'))];
  expect(zonesBought(planned({ pending, bound }))).toBe('c');
});

test('domains that the inclusion policies rule out do not count', () => {
  const given = (policy: string) => ({
    pending: replicas(1, 'web', {
      ...inPool,
      ...spread('web', { topologyKey: 'slot', nodeAffinityPolicy: policy, nodeTaintsPolicy: policy }),
    }),
    bound: running('a'),
    nodes: [fullNode('a', { slot: '1', [LABEL.profile]: 'pool' }, { taints: [taint] }), fullNode('b', { slot: '2' })],
    catalogs: [
      profileCatalog([S], { name: 'pool', taints: [taint], labels: { slot: '1' } }),
      profileCatalog([S], { labels: { slot: '2' } }),
    ],
  });
  expect(planned(given('Honor')).nodes).toMatchObject([{ profile: 'pool' }]);
  expect(planned(given('Ignore')).nodes).toEqual([]);
});

test('minDomains is met from zero, and with too few domains each holds only maxSkew', () => {
  const given = (count: number, minDomains: number) => ({
    pending: replicas(count, 'web', { ...inPool, ...spread('web', { minDomains }) }),
    catalogs: [profileCatalog([S], { name: 'pool', taints: [taint] })],
  });
  expect(zonesBought(planned(given(3, 3)))).toBe('abc');
  expect(zonesBought(planned(given(6, 3)))).toBe('aabbcc');
  expect(reasons(planned(given(6, 4)))).toEqual([
    `no-fit: its topology spread of pods with app In [web] would exceed maxSkew 1 with minDomains 4 in every ${LABEL.zone} that it could have`,
  ]);
});

test('a zone that is sold out holds the others back only if it has a node', () => {
  const given = { pending: replicas(6, 'web', spread('web')), backoffs: soldOut('c') };
  expect(zonesBought(planned({ ...given, nodes: [] }))).toBe('aaabbb');
  const held = planned(given);
  expect(zonesBought(held)).toBe('ab');
  expect(held.unschedulable.map(({ cause }) => cause)).toEqual(Array(4).fill('backoff'));
});

test('no node is bought in a zone into which a spread could not follow', () => {
  const inTwoZones = { ...L, offerings: L.offerings.slice(0, 2) };
  const pending = [...replicas(4, 'big', spread('big'), { cpu: '8' }), ...replicas(3, 'small', {}, { cpu: '2' })];
  const made = planned({ pending, nodes: [], catalogs: [profileCatalog([S, inTwoZones])] });
  expect(made.unschedulable).toEqual([]);
  expect(zonesBought(made)).not.toContain('c');
});

test('free capacity in one zone is used as the others catch up, in the next plan too', () => {
  const given = snapshot({
    pending: replicas(12, 'web', spread('web'), { cpu: '1' }),
    nodes: [...FULL_ZONES, node('roomy', L)],
  });
  const made = plan(given);
  expect(zonesBought(made)).toBe('bbbbcccc');
  expect(plan(afterBuying(given, made))).toMatchObject({ nodes: [], unschedulable: [] });
});

test('a limit cuts all zones alike', () => {
  const pending = replicas(90, 'web', spread('web'), { cpu: '4' });
  expect(zonesBought(planned({ pending, limits: { cluster: { nodes: 3 }, profiles: {} } }))).toBe('aabbcc');
});

test('over hostnames, a new node takes maxSkew pods', () => {
  const pending = replicas(6, 'web', spread('web', { topologyKey: LABEL.hostname, maxSkew: 2 }));
  expect(typesBought(planned({ pending }))).toEqual(['S', 'S', 'S']);
});

test.each([
  ['Ignore', 0],
  ['Honor', 1],
])(
  'with nodeTaintsPolicy %s, a pod from a tainted node has %d places beside its replicas',
  (nodeTaintsPolicy, count) => {
    const pending = boundTo('c', replicas(1, 'web', spread('web', { topologyKey: LABEL.hostname, nodeTaintsPolicy })));
    const nodes = [node('a', L), node('b', L), node('c', L, { state: 'closed' })];
    expect(planned({ pending, bound: running('ab'), nodes }).placements).toHaveLength(count);
  },
);

test('a key that no profile sets is named', () => {
  expect(reasons(planned({ pending: replicas(1, 'web', spread('web', { topologyKey: 'rack' })) }))).toEqual([
    'no-fit: its topology spread needs the node label rack',
  ]);
});
