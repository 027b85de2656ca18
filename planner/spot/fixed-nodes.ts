/** The limit on a pool's share, for the nodes that a profile's `replicas` or `minNodes` calls for. It goes by their number. */
import { spotSettingsOf } from '../../model/config/spot.ts';
import type { OfferingOption } from '../provisioning/offerings.ts';
import { POOL_SHARE, SURCHARGE } from './pool-capacity.ts';
import { spotPoolOfOption } from './pool-rule.ts';

/**
 * `cheapest`, or one of `others` if its pool has its share of the `wanted` nodes. `held` is the pool of each node that
 * the profile has.
 */
export function outsideFullPools(
  cheapest: OfferingOption,
  others: () => readonly OfferingOption[],
  held: readonly (string | undefined)[],
  wanted: number,
): OfferingOption {
  const most = Math.max(1, Math.floor(wanted * POOL_SHARE));
  const hasRoom = (pool: string | undefined) => held.filter((each) => each === pool).length < most;
  const own = spotPoolOfOption(cheapest);
  if (own === undefined || hasRoom(own) || !spotSettingsOf(cheapest.profile).diversify) return cheapest;
  const isChoice = (option: OfferingOption) =>
    option.offering.capacityType === 'spot' &&
    option.offering.priceMicros <= SURCHARGE.full * cheapest.offering.priceMicros &&
    hasRoom(spotPoolOfOption(option));
  return others().find(isChoice) ?? cheapest;
}
