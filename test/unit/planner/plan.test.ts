import { describe, expect, test } from '@jest/globals';
import type { Backoff } from '../../../model/catalog/backoff.ts';
import { GPU_RESOURCE } from '../../../model/kubernetes/keys.ts';
import { addUsage, noUsage, type Limits } from '../../../model/catalog/limits.ts';
import { toMicros } from '../../../model/catalog/money.ts';
import { usageOf } from '../../../model/catalog/offering.ts';
import { plan } from '../../../planner/plan.ts';
import {
  afterBuying,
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
  ZONES,
} from './builders.ts';

describe('price', () => {
  test('two small nodes are bought where one large node costs more', () => {
    const dear = instanceType('dear', 2.5, { cpu: '4' });
    expect(
      typesBought(plan(snapshot({ pending: pods(4, 'p', { cpu: '1' }), catalogs: [profileCatalog([S, dear])] }))),
    ).toEqual(['S', 'S']);
  });

  test('pods that complement each other share nodes', () => {
    const pending = [
      ...pods(40, 'cpu', { cpu: '3', memory: '2Gi' }),
      ...pods(40, 'memory', { cpu: '1', memory: '6Gi' }),
    ];
    expect(typesBought(plan(snapshot({ pending })))).toEqual(Array(20).fill('L'));
  });

  test.each([4, 4000])('equal cost goes to fewer nodes, for %d pods', (count) => {
    const double = instanceType('double', 2, { cpu: '4' });
    const made = plan(snapshot({ pending: pods(count, 'p', { cpu: '1' }), catalogs: [profileCatalog([S, double])] }));
    expect(typesBought(made)).toEqual(Array(count / 4).fill('double'));
  });

  test('nodes even out over the zones that cost the same', () => {
    const made = plan(snapshot({ pending: pods(5, 'p', { cpu: '8' }), nodes: [node('in-a', S)] }));
    expect(made.nodes.map(({ zone }) => zone).sort()).toEqual(['a', 'b', 'b', 'c', 'c']);
  });

  test('a cheaper zone takes them all', () => {
    const offerings = L.offerings.map((offering) => ({ ...offering, priceMicros: offering.zone === 'b' ? 1 : 2 }));
    const made = plan(
      snapshot({ pending: pods(3, 'p', { cpu: '8' }), catalogs: [profileCatalog([{ ...L, offerings }])] }),
    );
    expect(made.nodes.map(({ zone }) => zone)).toEqual(['b', 'b', 'b']);
  });
});

describe('capacity that is already paid for', () => {
  test('is used first, on schedulable nodes before upcoming ones and never on tainted ones', () => {
    const nodes = [node('a', L, { state: 'closed' }), node('b', S, { state: 'upcoming' }), node('c', M)];
    const bound = [pod('old', { cpu: '3' }, { nodeName: 'c' }), pod('stray', { cpu: '3' }, { nodeName: 'gone' })];
    const made = plan(snapshot({ pending: pods(4, 'p', { cpu: '1' }), nodes, bound }));
    expect(made.placements).toEqual([
      { node: 'c', pods: ['default/p-0'] },
      { node: 'b', pods: ['default/p-1', 'default/p-2'] },
    ]);
    expect(typesBought(made)).toEqual(['S']);
  });

  test('is kept for a DaemonSet pod that has yet to arrive, and not twice once it has', () => {
    const given = {
      pending: pods(2, 'p', { cpu: '1' }),
      nodes: [node('n', S, { state: 'upcoming' })],
      daemonSets: [daemonSet('logs', { cpu: '1' })],
    };
    const arrived = { ...pod('logs-x', { cpu: '1' }, { nodeName: 'n' }), daemonSet: 'kube-system/logs' };
    for (const bound of [[], [arrived]]) {
      expect(plan(snapshot({ ...given, bound })).placements).toEqual([{ node: 'n', pods: ['default/p-0'] }]);
    }
  });

  test('on a GPU node goes to the GPU pod first', () => {
    const G = instanceType('G', 9, { cpu: '2', [GPU_RESOURCE]: '1' });
    const pending = [pod('web', { cpu: '2' }), pod('gpu', { cpu: '1', [GPU_RESOURCE]: '1' })];
    expect(plan(snapshot({ pending, nodes: [node('a', G), node('b', S)] }))).toMatchObject({
      nodes: [],
      unschedulable: [],
    });
  });

  test('follows planned pods that first fit would miss, also once some of them are bound', () => {
    const pending = [...pods(2, 'big', { cpu: '3500m' }), ...pods(4, 'small', { cpu: '2250m' })];
    const before = snapshot({ pending, catalogs: [profileCatalog([L])] });
    const next = afterBuying(before, plan(before));
    expect(next.nodes).toHaveLength(2);
    expect(plan(next).nodes).toEqual([]);
    expect(
      plan({ ...next, pending: pending.slice(1), bound: [{ ...pending[0]!, nodeName: 'bought-1' }] }).nodes,
    ).toEqual([]);
  });
});

describe('limits', () => {
  const within = (cluster: Limits, count: number, given = {}) =>
    plan(snapshot({ pending: pods(count, 'p', { cpu: '1' }), limits: { cluster, profiles: {} }, ...given }));

  test('a plan is trimmed, smaller types use what is left, and the other pods are told the limit', () => {
    const made = within({ priceMicros: toMicros(5) }, 24);
    expect(typesBought(made)).toEqual(['L', 'S']);
    expect(made.unschedulable).toHaveLength(14);
    expect(reasons(made)).toEqual(['limit: a node for it would exceed limits.dollarsPerHour ($5.00/h) of the cluster']);
  });

  test('machines that exist count', () => {
    const used = noUsage();
    addUsage(used, 'default', usageOf(L, 1));
    expect(typesBought(within({ milliCpu: 12_000 }, 8, { used }))).toEqual(['M']);
  });

  test('a limit on nodes leads to larger ones, even at a higher price', () => {
    const dear = instanceType('dear', 6, { cpu: '8' });
    expect(typesBought(within({ nodes: 2 }, 16, { catalogs: [profileCatalog([S, dear])] }))).toEqual(['dear', 'dear']);
  });

  test('a profile at its limit gives way to a more expensive one', () => {
    const made = within({}, 6, {
      catalogs: [
        profileCatalog([S], { name: 'cheap' }),
        profileCatalog([instanceType('dear', 5, { cpu: '4' })], { name: 'spare' }),
      ],
      limits: { cluster: {}, profiles: { cheap: { nodes: 1 } } },
    });
    expect(made.nodes.map(({ profile }) => profile).sort()).toEqual(['cheap', 'spare']);
    expect(made.unschedulable).toEqual([]);
  });
});

describe('back-offs', () => {
  const soldOut = (scope: Backoff['scope']): Backoff => ({ scope, cause: 'capacity', message: 'sold out', untilMs: 1 });
  const avoiding = (backoffs: Backoff[]) => plan(snapshot({ pending: [pod('p', { cpu: '3' })], backoffs }));

  test('another zone is tried, then another type', () => {
    const zones = ZONES.map((zone) => soldOut({ instanceType: 'M', zone }));
    expect(avoiding(zones.slice(0, 2)).nodes).toMatchObject([{ instanceType: 'M', zone: 'c' }]);
    expect(typesBought(avoiding(zones))).toEqual(['L']);
  });

  test("a pod with nothing left is given the cloud's message", () => {
    expect(reasons(avoiding([soldOut({ instanceType: 'M' }), soldOut({ instanceType: 'L' })]))).toEqual([
      'backoff: every offering that fits is backed off; the cheapest, M (a, on-demand), for capacity: sold out',
    ]);
  });
});

test('an impossible pod holds up no other', () => {
  const made = plan(snapshot({ pending: [pod('huge', { cpu: '900' }), pod('web', { cpu: '1' })] }));
  expect(made).toMatchObject({ nodes: [{ pods: ['default/web'] }], unschedulable: [{ pod: 'default/huge' }] });
});

test('with no catalog, pods are told so', () => {
  expect(reasons(plan(snapshot({ pending: [pod('p', {})], catalogs: [] })))).toEqual([
    'no-fit: no profile has anything to buy',
  ]);
});
