import { aksInstanceType, isConfidential, NO_ZONE } from '../../model/clouds/azure/instance-type.ts';
import { isPremiumByName } from '../../model/clouds/azure/sku-labels.ts';
import type { Profile } from '../../model/config/config.ts';
import type { CapacityType, InstanceType, Offering } from '../../model/catalog/offering.ts';
import { derived } from '../cached.ts';
import { type InterruptionRates, wantsInterruptionRates, withInterruptionRate } from '../catalog/interruption-rates.ts';
import { type AksCluster, aksSizingOf } from './cluster.ts';
import { priceKey, type AzurePrices } from './prices.ts';
import type { SoldSize } from './sizes.ts';

interface Market {
  cluster: () => Promise<AksCluster>;
  sizes: () => Promise<SoldSize[]>;
  prices: () => Promise<AzurePrices>;
  evictionRates: () => Promise<InterruptionRates>;
}

/**
 * A size that has zones can be had without one too, which the planner takes as a fallback. One whose zones are all
 * closed to the subscription would be bought without a zone for any pod, so only a cluster that has such nodes gets it.
 */
function zonesOf(size: SoldSize, azure: Profile['azure'], zoneless: boolean): string[] {
  if (azure.poolType === 'VirtualMachines') return [NO_ZONE];
  if (azure.ultraSsd) return size.ultraSsdZones;
  return size.zones.length > 0 || zoneless ? [...new Set([...size.zones, NO_ZONE])] : [];
}

/** Empty if the VM size cannot honour the profile's settings. */
function offeringsOf(
  size: SoldSize,
  prices: AzurePrices,
  azure: Profile['azure'],
  { diskGiB, zoneless }: { diskGiB: number; zoneless: boolean },
): Offering[] {
  if (azure.artifactStreaming && size.arch !== 'amd64') return [];
  if (azure.osDiskType === 'Ephemeral' && size.ephemeralGiB < diskGiB) return [];
  const plain = azure.poolType === 'VirtualMachines';
  const capacityTypes: CapacityType[] = size.spot && !plain ? ['on-demand', 'spot'] : ['on-demand'];
  return zonesOf(size, azure, zoneless).flatMap((zone) =>
    capacityTypes.flatMap((capacityType) => {
      const priceMicros = prices.get(priceKey(size.name, capacityType));
      return priceMicros === undefined ? [] : { zone, capacityType, priceMicros };
    }),
  );
}

/** Confidential sizes get another node image, so they are bought only by a profile that names them or their class. */
const wantsConfidential = ({ requirements }: Profile) =>
  requirements.some(
    ({ operator, values }) =>
      operator === 'In' && values.some((value) => value === 'confidential' || isConfidential(value)),
  );

/** Of two sizes at one price the planner takes the first, and a premium one can take any pod that comes later. */
const premiumFirst = (a: SoldSize, b: SoldSize) => Number(isPremiumByName(b.name)) - Number(isPremiumByName(a.name));

/** Joins sizes, zones and prices for a profile, and does so again only when one of them has changed. */
export function createAksCatalog(market: Market): (profile: Profile) => Promise<readonly InstanceType[]> {
  const joined = derived<readonly InstanceType[]>();

  return async (profile) => {
    const cluster = await market.cluster();
    const [sizes, prices, rates] = await Promise.all([
      market.sizes(),
      market.prices(),
      wantsInterruptionRates(profile) ? market.evictionRates() : undefined,
    ]);
    const node = {
      region: cluster.region,
      nodeResourceGroup: cluster.nodeResourceGroup,
      network: cluster.network,
      zoneless: cluster.zoneless,
      osSku: profile.azure.osSku,
      ultraSsd: profile.azure.ultraSsd,
      artifactStreaming: profile.azure.artifactStreaming,
      ...aksSizingOf(profile, cluster),
    };

    const confidential = wantsConfidential(profile);

    return joined(JSON.stringify([node, profile.azure, confidential, !rates]), [sizes, prices, rates], () =>
      sizes
        .filter(({ name }) => confidential || !isConfidential(name))
        .toSorted(premiumFirst)
        .map((size) => aksInstanceType(size, offeringsOf(size, prices, profile.azure, node), node))
        .map((type) => ({ ...type, offerings: withInterruptionRate(type.offerings, type.name.toLowerCase(), rates) }))
        .filter(({ offerings }) => offerings.length > 0),
    );
  };
}
