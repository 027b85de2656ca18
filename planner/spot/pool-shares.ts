/**
 * Keeps a spot pool to a third of its profile's spot capacity. The nodes beyond that are dropped from the plan, and
 * their pods are packed again with the pool at a higher price. So a pod gets the full pool rather than a much dearer
 * one, or none.
 */
import { paidFor } from '../../model/catalog/offering.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { spotSettingsOf } from '../../model/config/spot.ts';
import type { Pools, Snapshot } from '../../model/snapshot.ts';
import type { OfferingOption, ProfileOfferings } from '../provisioning/offerings.ts';
import { poolKeyOf } from '../provisioning/pools.ts';
import { placePods } from '../scheduling/place-pods.ts';
import type { NodeOrder, Simulator } from '../scheduling/simulator.ts';
import { podsStackedIn } from '../scheduling/stacking.ts';
import {
  isStaying,
  POOL_SHARE,
  PoolCapacity,
  SPARE_NODE_POOLS,
  type SpotNode,
  spotNodesAmong,
  SURCHARGE,
  vcpusOf,
} from './pool-capacity.ts';
import { spotPoolOfOption } from './pool-rule.ts';

/** Each round fills at least one more pool. */
const MAX_ROUNDS = 8;

/** For a spot option. */
const spotNodeOf = (option: OfferingOption): SpotNode => ({
  profile: option.profile.name,
  pool: spotPoolOfOption(option)!,
  cpus: vcpusOf(option.type.allocatable),
});

const isSpot = ({ offering }: OfferingOption) => offering.capacityType === 'spot';

const newNodePools = (orders: readonly NodeOrder[], pools: Pools | undefined) =>
  new Set(pools && orders.map(({ option }) => poolKeyOf(option)).filter((key) => !pools.existing.has(key)));

/** `planned` has the whole plan, and `held` what has been kept of it. */
function surchargeOf(option: OfferingOption, planned: PoolCapacity, held: PoolCapacity): number {
  const node = spotNodeOf(option);
  const [share, inPool] = [POOL_SHARE * planned.totalOf(node.profile), held.inPoolOf(node)];
  return (node.cpus > share ? SURCHARGE.large : 1) * (inPool > 0 && inPool + node.cpus > share ? SURCHARGE.full : 1);
}

/** Options belong to one plan, and orders refer to them, so their prices are changed in place and then restored. */
export function atSurcharges<T>(
  offerings: readonly ProfileOfferings[],
  factorOf: (option: OfferingOption) => number,
  work: () => T,
): T {
  const templates = offerings.flatMap((each) => each.templates).map((template) => ({ template, ...template }));
  const before = offerings.flatMap(({ options }) => options).map((option) => ({ option, offering: option.offering }));
  for (const { option, offering } of before) {
    const priceMicros = Math.round(offering.priceMicros * factorOf(option));
    option.offering = { ...offering, priceMicros, listMicros: paidFor(offering) };
  }
  for (const { template, options } of templates)
    template.options = options.toSorted((a, b) => a.offering.priceMicros - b.offering.priceMicros);
  const result = work();
  for (const { option, offering } of before) option.offering = offering;
  for (const { template, options } of templates) template.options = options;
  return result;
}

const priceOf = ({ option }: NodeOrder) => option.offering.priceMicros;

interface Buying {
  snapshot: Snapshot;
  base: Simulator;
  offerings: readonly ProfileOfferings[];
  /** Provisions for the pods that wait in `from`. */
  buy: (from: Simulator) => Simulator;
}

/** Returns `first` itself, unless a plan that places the same pods has less capacity beyond the pools' shares. */
export function withinPoolShares(first: Simulator, { snapshot, base, offerings, buy }: Buying): Simulator {
  const diversifying = new Set(
    offerings.map(({ profile }) => profile).filter((each) => spotSettingsOf(each).diversify),
  );
  const counts = (option: OfferingOption) => isSpot(option) && diversifying.has(option.profile);
  if (!first.orders.some(({ option }) => counts(option))) return first;

  const { pools } = snapshot;
  const existing = spotNodesAmong(snapshot.nodes.filter(isStaying));
  const capacityWith = (orders: readonly NodeOrder[]) =>
    new PoolCapacity([...existing, ...orders.flatMap(({ option }) => (counts(option) ? spotNodeOf(option) : []))]);
  const mostNodePools = Math.max(newNodePools(first.orders, pools).size, (pools?.room ?? 0) - SPARE_NODE_POOLS);
  /** The highest surcharge at which each option has been on offer. A node that was chosen in spite of it stays. */
  const charged = new Map<OfferingOption, number>();

  let best = first;
  /** What the first plan costs with its surcharges. A dearer one is no better. */
  let mostMicros = sumOf(first.orders, priceOf);
  for (let round = 0, cluster = first; round < MAX_ROUNDS; round++) {
    const { orders } = cluster;
    const [planned, held] = [capacityWith(orders), capacityWith([])];
    const dropped = new Set<NodeOrder>();
    for (const order of orders.filter(({ option }) => counts(option))) {
      const surcharge = surchargeOf(order.option, planned, held);
      if (round === 0) mostMicros += (surcharge - 1) * priceOf(order);
      if (surcharge > (charged.get(order.option) ?? 1)) dropped.add(order);
      else held.add(spotNodeOf(order.option));
    }
    if (dropped.size === 0) break;

    const kept = orders.filter((order) => !dropped.has(order));
    const opened = newNodePools(kept, pools);
    const lacksNodePool = (option: OfferingOption) =>
      pools && opened.size >= mostNodePools && ![pools.existing, opened].some((set) => set.has(poolKeyOf(option)));
    const factorOf = (option: OfferingOption) => {
      // To move pods out of the profile's spot capacity would leave the full pool with a larger share of it.
      const factor = counts(option)
        ? Math.max(charged.get(option) ?? 1, surchargeOf(option, planned, held))
        : SURCHARGE.full * SURCHARGE.large;
      charged.set(option, factor);
      return lacksNodePool(option) ? factor * SURCHARGE.noNodePool : factor;
    };
    cluster = atSurcharges(offerings, factorOf, () => buy(placePods(base, kept)));
    if (cluster.left.some((count, index) => count > first.left[index]!)) break;
    if (newNodePools(cluster.orders, pools).size > mostNodePools) break;
    if (sumOf(cluster.orders, priceOf) > mostMicros || podsStackedIn(cluster) > podsStackedIn(first)) continue;
    if (capacityWith(cluster.orders).excess < capacityWith(best.orders).excess) best = cluster;
  }
  return best;
}
