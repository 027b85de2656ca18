/** Prices for machines whose cloud states none, and the words that say so wherever dollars are shown. */
import type { Config } from '../config/config.ts';
import { gpusIn } from '../kubernetes/gpus.ts';
import type { Resources } from '../kubernetes/quantity.ts';
import { someOf } from '../text/wording.ts';
import { toMicros } from './money.ts';
import type { CapacityType, InstanceType, Offering } from './offering.ts';

const ESTIMATED_SPOT_RATIO = 0.5;

export function estimatedPrice(
  capacity: Resources,
  capacityType: CapacityType,
  { estimate, spotRatio = ESTIMATED_SPOT_RATIO }: Config['prices'],
): Pick<Offering, 'priceMicros' | 'estimated'> {
  const { cpu = 0, memory = 0 } = capacity;
  const dollars =
    (cpu / 1000) * estimate.cpu + (memory / 2 ** 30) * estimate.memoryGiB + gpusIn(capacity) * estimate.gpu;
  return { priceMicros: toMicros(dollars * (capacityType === 'spot' ? spotRatio : 1)), estimated: true };
}

export const hasEstimatedPrice = (type: InstanceType | undefined): boolean =>
  type?.nodeGroup !== undefined && type.offerings.some(({ estimated }) => estimated);

type Catalogs = readonly { instanceTypes: readonly InstanceType[] }[];

export const hasEstimatedPrices = (catalogs: Catalogs): boolean =>
  catalogs.some(({ instanceTypes }) => instanceTypes.some(hasEstimatedPrice));

/**
 * A sentence to show beside any dollars that come from these catalogs, or undefined if every price is known. The leader
 * publishes it as `priceNote` in the status.
 */
export function priceNoteOf(
  catalogs: Catalogs,
  { estimate: { cpu, memoryGiB, gpu } }: Config['prices'],
): string | undefined {
  const types = catalogs.flatMap(({ instanceTypes }) => instanceTypes.filter(hasEstimatedPrice));
  if (types.length === 0) return undefined;
  const names = someOf([...new Set(types.map(({ name }) => name))]);
  return `Dollars are estimates: no price is known for ${names}, so an hour counts $${cpu} a CPU, $${memoryGiB} a GiB and $${gpu} a GPU (prices.estimate).`;
}
