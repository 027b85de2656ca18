import { describe, expect, test } from '@jest/globals';
import type { Backoff } from '../../../../model/catalog/backoff.ts';
import { LABEL } from '../../../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../../../model/snapshot.ts';
import { plan } from '../../../../planner/plan.ts';
import {
  boundTo,
  FULL_ZONES,
  M,
  pods,
  podTerm,
  replicas,
  S,
  snapshot,
  spread,
  profileCatalog,
  typesBought,
  when,
  zonesBought,
} from '../builders.ts';

const soldOut = (scope: Backoff['scope']): Backoff[] => [{ scope, cause: 'capacity', message: 'sold out', untilMs: 1 }];
const profiles = (given: Partial<Snapshot>) =>
  plan(snapshot(given))
    .nodes.map(({ profile }) => profile)
    .sort();

describe('preferences', () => {
  const preferring = (...zones: string[]) => ({
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: zones.map((zone, n) => ({
          weight: n + 1,
          preference: { matchExpressions: [when(LABEL.zone, 'In', zone)] },
        })),
      },
    },
  });

  test('the heaviest node preference that can be met is', () => {
    const pending = replicas(1, 'web', preferring('b', 'c', 'nowhere'));
    expect(zonesBought(plan(snapshot({ pending })))).toBe('c');
    expect(zonesBought(plan(snapshot({ pending, backoffs: soldOut({ zone: 'c' }) })))).toBe('b');
  });

  test('a PreferNoSchedule taint is avoided until the other profile is at its limit', () => {
    const shy = profileCatalog([S], { name: 'shy', taints: [{ key: 'spare', effect: 'PreferNoSchedule' }] });
    const given = { pending: pods(3, 'p', { cpu: '2' }), catalogs: [shy, profileCatalog([M])] };
    expect(profiles(given)).toEqual(['default', 'default']);
    expect(profiles({ ...given, limits: { cluster: {}, profiles: { default: { nodes: 1 } } } })).toEqual([
      'default',
      'shy',
    ]);
  });

  test('a ScheduleAnyway spread uses the zones that are on sale', () => {
    const given = {
      pending: replicas(6, 'web', spread('web', { whenUnsatisfiable: 'ScheduleAnyway' })),
      nodes: FULL_ZONES,
    };
    expect(zonesBought(plan(snapshot(given)))).toBe('aabbcc');
    expect(zonesBought(plan(snapshot({ ...given, backoffs: soldOut({ zone: 'a' }) })))).toBe('bbbccc');
  });

  test('preferred pod affinity and anti-affinity choose the zone, and buy no node for each pod', () => {
    const wishing = (kind: string, app: string, key: string) =>
      replicas(2, 'web', {
        affinity: {
          [kind]: {
            preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: podTerm(app, key) }],
          },
        },
      });
    const given = { nodes: FULL_ZONES, bound: ['a', 'b', 'b'].flatMap((zone) => boundTo(zone, replicas(1, 'db'))) };
    expect(zonesBought(plan(snapshot({ ...given, pending: wishing('podAffinity', 'db', LABEL.zone) })))).toBe('bb');
    expect(zonesBought(plan(snapshot({ ...given, pending: wishing('podAntiAffinity', 'db', LABEL.zone) })))).toBe('cc');
    expect(typesBought(plan(snapshot({ pending: wishing('podAntiAffinity', 'web', LABEL.hostname) })))).toEqual(['S']);
  });
});

describe('profile weights', () => {
  const given = {
    pending: pods(2, 'p', { cpu: '2' }),
    catalogs: [profileCatalog([S]), profileCatalog([{ ...S, offerings: M.offerings }], { name: 'heavy', weight: 1 })],
  };

  test('the heaviest profile wins although it is more expensive', () =>
    expect(profiles(given)).toEqual(['heavy', 'heavy']));

  test('it gives way when backed off or at its limit', () => {
    expect(profiles({ ...given, backoffs: soldOut({ profile: 'heavy' }) })).toEqual(['default', 'default']);
    expect(profiles({ ...given, limits: { cluster: {}, profiles: { heavy: { nodes: 1 } } } })).toEqual([
      'default',
      'heavy',
    ]);
  });
});

test('a profile that allows both gets spot, and on-demand while spot is backed off', () => {
  const offerings = [...S.offerings, { zone: 'b', capacityType: 'spot' as const, priceMicros: 1 }];
  const both = profileCatalog([{ ...S, offerings }], {
    requirements: [when(LABEL.capacityType, 'In', 'spot', 'on-demand')],
  });
  const given = { pending: replicas(1, 'web'), catalogs: [both] };
  expect(plan(snapshot(given)).nodes).toMatchObject([{ capacityType: 'spot' }]);
  expect(plan(snapshot({ ...given, backoffs: soldOut({ capacityType: 'spot' }) })).nodes).toMatchObject([
    { capacityType: 'on-demand' },
  ]);
});
