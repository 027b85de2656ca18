import type { Profile } from '../../../model/config/config.ts';
import { isSpotOnly } from '../../../model/catalog/disabled-profiles.ts';
import { imageSourceOf } from '../../../model/clouds/aws/images.ts';
import { ec2InstanceType } from '../../../model/clouds/aws/instance-type.ts';
import { asNodeOf } from '../../../model/clouds/aws/distribution.ts';
import { nodeSizingOf } from '../../../model/clouds/aws/allocatable.ts';
import type { InstanceType, Offering } from '../../../model/catalog/offering.ts';
import { withReservedOfferings } from '../../../model/reservations/catalog.ts';
import { derived } from '../../cached.ts';
import { wantsInterruptionRates, withInterruptionRate } from '../../catalog/interruption-rates.ts';
import { type PlacementGroup, placementGroupOf } from '../launch/placement-group.ts';
import { addressesNeeded, usableSubnets } from '../network.ts';
import { withPodNetwork } from '../pod-network.ts';
import type { Ec2Prices } from './prices.ts';
import { selectsReservations, usableReservations } from './reservations.ts';
import { placeKey, type SoldSpec } from './specs.ts';
import { allowsSpot, needsAdvice } from './spot-advisor.ts';
import type { Tools } from '../tools.ts';

/**
 * No instance type needs more free IP addresses by default. Higher counts are capped at this, so that the catalog does
 * not change with each pod.
 */
const PLENTY_OF_ADDRESSES = 128;

interface Market {
  places: ReadonlySet<string>;
  onDemand: Ec2Prices;
  spot: Ec2Prices;
}

function offeringsOf({ name, usageClasses }: SoldSpec, zones: readonly string[], market: Market): Offering[] {
  return zones
    .filter((zone) => market.places.has(placeKey(name, zone)))
    .flatMap((zone) => {
      const prices = [
        ['on-demand', market.onDemand.get(name)],
        ['spot', market.spot.get(placeKey(name, zone))],
      ] as const;
      return prices.flatMap(([capacityType, priceMicros]) =>
        priceMicros !== undefined && usageClasses.includes(capacityType) ? [{ zone, capacityType, priceMicros }] : [],
      );
    });
}

/** Only Nitro types take IPv6 prefixes, or serve their metadata over IPv6. */
function isLaunchable(spec: SoldSpec, zone: string, aws: Profile['aws'], group: PlacementGroup | undefined): boolean {
  if (spec.xen && (aws.ipv6 === true || aws.metadata?.ipv6 === true)) return false;
  return !group || ((spec.placementStrategies?.includes(group.strategy) ?? true) && zone === (group.zone ?? zone));
}

/** Joins specs, zones and prices for a profile, and does so again only when one of them has changed. */
export function createEc2Catalog(tools: Tools): (profile: Profile) => Promise<readonly InstanceType[]> {
  const { discovery, config, log } = tools;
  const joined = derived<readonly InstanceType[]>();

  return async (written) => {
    const profile = await withPodNetwork(tools, written);
    const { aws } = profile;
    const { cloud, prices } = config();
    const region = await discovery.region();
    const [cluster, subnets, specs, places, onDemand, spot, advice, rates, reservations, group] = await Promise.all([
      discovery.cluster(),
      usableSubnets(tools, aws),
      discovery.specs(),
      discovery.places(),
      discovery.onDemandPrices(),
      discovery.spotPrices(),
      needsAdvice(aws) ? discovery.spotAdvice() : undefined,
      wantsInterruptionRates(profile) ? discovery.interruptionRates() : undefined,
      selectsReservations(aws) ? discovery.reservations() : undefined,
      placementGroupOf(discovery.placementGroup, aws),
    ]);
    // Throw, because an empty catalog would be reported as a problem with the profile's requirements.
    if (spot.size === 0 && prices.spotRatio === undefined && isSpotOnly(profile) && !reservations)
      throw new Error('no spot price is known (ec2:DescribeSpotPriceHistory)');
    const plenty = aws.addressesPerNode ?? (cluster.eks ? PLENTY_OF_ADDRESSES : 1);
    // In each zone the subnet with the most free addresses comes last, and so overwrites the others.
    const usable = subnets.toReversed();
    const free = new Map(usable.map(({ zone, freeAddresses }) => [zone, Math.min(freeAddresses, plenty)]));
    const zones = [...free.keys()].sort();
    const node = { region, ...nodeSizingOf(cloud, profile) };

    const key = JSON.stringify([
      node,
      !rates,
      { ...aws, tags: undefined, userData: undefined, userDataTemplate: undefined },
    ]);
    const sources = [
      specs,
      places,
      onDemand,
      spot,
      advice,
      rates,
      reservations,
      group,
      zones.map((zone) => `${zone} ${free.get(zone)}`).join(),
    ];
    return joined(key, sources, () => {
      const crowded = new Set<string>();
      const mayBuy = (spec: SoldSpec, { zone, capacityType, priceMicros }: Offering) => {
        const hasRoom = (free.get(zone) ?? 0) >= Math.min(addressesNeeded(cluster, aws, spec), plenty);
        if (!hasRoom) crowded.add(zone);
        const both = { spot: priceMicros, onDemand: onDemand.get(spec.name) };
        return (
          hasRoom &&
          isLaunchable(spec, zone, aws, group) &&
          (capacityType !== 'spot' || allowsSpot(aws, advice?.get(spec.name), both))
        );
      };
      const reserved = reservations ? usableReservations(reservations, aws).filter(({ zone }) => free.has(zone)) : [];
      const asNode = asNodeOf(cloud, new Map(subnets.map(({ zone, zoneId }) => [zone, zoneId])));
      const types = [...specs.values()].flatMap((spec) => {
        const sold = ec2InstanceType(spec, offeringsOf(spec, zones, { places, onDemand, spot }), node);
        const type = withReservedOfferings(asNode(sold, spec), reserved);
        // A kubelet whose reservations exceed the machine does not start.
        if (type.offerings.length === 0 || !type.allocatable.memory || !type.allocatable.cpu) return [];
        // A type that may not be bought stays in the list, because the machines that exist are looked up in it.
        const offerings = imageSourceOf(cloud, aws, spec) ? type.offerings.filter((each) => mayBuy(spec, each)) : [];
        return { ...type, offerings: withInterruptionRate(offerings, spec.name, rates) };
      });
      if (crowded.size > 0)
        log.warn(
          { profile: profile.name, zones: [...crowded] },
          'Leaving out types for which subnets lack free addresses',
        );
      return types;
    });
  };
}
