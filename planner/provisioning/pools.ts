/** On a cloud with node pools, a new pool takes minutes to make, and there can be only so many. */
import type { ProfileOffering } from '../../model/catalog/backoff.ts';
import { type NodeVariant, variantKey } from '../../model/catalog/node-variant.ts';
import type { InstanceType, Offering } from '../../model/catalog/offering.ts';
import type { Profile } from '../../model/config/config.ts';
import type { Plan, Pools } from '../../model/snapshot.ts';
import type { FilteredCatalog } from './filter-types.ts';

export type Reprice = (catalog: FilteredCatalog) => FilteredCatalog;

export const poolKey = ({
  profile,
  lane: nodeVariant,
  instanceType,
  zone,
  capacityType,
  reservationId,
}: ProfileOffering & { lane?: NodeVariant }): string =>
  [profile, instanceType, zone, reservationId ?? capacityType, variantKey(nodeVariant)].join('/');

interface OnOffer {
  profile: Profile;
  nodeVariant: NodeVariant | undefined;
  type: InstanceType;
  offering: Offering;
}

/** The `poolKey` of a node that is bought this way. */
export const poolKeyOf = ({ profile, nodeVariant, type, offering }: OnOffer): string =>
  poolKey({ profile: profile.name, lane: nodeVariant, instanceType: type.name, ...offering });

/** `allowed` are the new pools that may be used. Default: any. */
export function surcharged(
  catalog: FilteredCatalog,
  { existing, minSavingPercent }: Pools,
  allowed?: ReadonlySet<string>,
): FilteredCatalog {
  const { profile, nodeVariant, instanceTypes } = catalog;
  const types = instanceTypes.map((type) => ({
    ...type,
    offerings: type.offerings.flatMap((offering) => {
      const key = poolKeyOf({ profile, nodeVariant, type, offering });
      if (existing.has(key)) return offering;
      // With no surcharge at all, an existing pool still wins a tie.
      const priceMicros = Math.floor((offering.priceMicros * 100) / (100 - minSavingPercent)) + 1;
      return (allowed?.has(key) ?? true) ? { ...offering, priceMicros, listMicros: offering.priceMicros } : [];
    }),
  }));
  return { ...catalog, instanceTypes: types };
}

/**
 * Plans as if new pools cost more. If that still takes too many, plans again with those that serve the most pods, of
 * which those count first that no existing pool can hold.
 */
export function withinPools(pools: Pools, plan: (reprice: Reprice) => Plan): Plan {
  const among = (allowed?: ReadonlySet<string>) => plan((each) => surcharged(each, pools, allowed));
  const free = among();
  const wanted = [...Map.groupBy(free.nodes, poolKey)].filter(([key]) => !pools.existing.has(key));
  if (wanted.length <= pools.room) return free;

  const without = among(new Set());
  const unplacedIds = new Set(without.unschedulable.map(({ pod }) => pod));
  const chosen = wanted
    .map(([key, nodes]) => ({ key, pods: nodes.flatMap(({ pods }) => pods) }))
    .map(({ key, pods }) => ({ key, served: pods.length, saved: pods.filter((pod) => unplacedIds.has(pod)).length }))
    .sort((a, b) => b.saved - a.saved || b.served - a.served)
    .slice(0, pools.room);
  const made = chosen.length > 0 ? among(new Set(chosen.map(({ key }) => key))) : without;
  const alreadyUnschedulable = new Map(free.unschedulable.map((refusal) => [refusal.pod, refusal]));
  const reason = 'it needs a new node pool, and the cluster has as many as pools.max or its cloud allows';
  return {
    ...made,
    unschedulable: made.unschedulable.map(
      ({ pod }) => alreadyUnschedulable.get(pod) ?? { pod, cause: 'limit', reason },
    ),
  };
}

/** The pools once these nodes have been bought. */
export function poolsAfter(pools: Pools, { nodes }: Plan): Pools {
  const existing = pools.existing.union(new Set(nodes.map(poolKey)));
  return { ...pools, existing, room: Math.max(0, pools.room - (existing.size - pools.existing.size)) };
}
