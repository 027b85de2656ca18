/** The subscription's quotas of vCPUs in the region. */
import { list } from '@azure/arm-compute/api/usage';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { type Quota, takenBy } from '../../model/quotas/quota.ts';
import { type Azure, everyPage } from './clients.ts';
import type { SoldSize } from './sizes.ts';

/** A regular VM counts against its family's quota and the region's. A spot VM counts against the one for spot alone. */
const REGIONAL = 'cores';
const SPOT = 'lowprioritycores';

export async function readAzureQuotas(
  { compute }: Azure,
  { region, sizes }: { region: string; sizes: readonly SoldSize[] },
  types: readonly InstanceType[],
): Promise<Quota[]> {
  const byName = new Map(sizes.map((size) => [size.name, size]));
  // The two lists do not always spell a family alike.
  const keyOf = (name = '') => name.toLowerCase().replaceAll(' ', '');
  const byFamily = Map.groupBy(types, ({ name }) => keyOf(byName.get(name)?.quota?.family));
  const vcpusOf = ({ name }: InstanceType) => byName.get(name)?.quota?.vcpus ?? byName.get(name)?.vcpus;

  return (await everyPage(list(compute, region))).flatMap(({ name, limit, currentValue: used }) => {
    const key = keyOf(name.value);
    const counted = key === REGIONAL || key === SPOT ? types : key && byFamily.get(key);
    if (!counted || !(limit >= 0 && used >= 0)) return [];
    const capacityTypes = [key === SPOT ? 'spot' : 'on-demand'] as const;
    const takes = takenBy(counted, { capacityTypes }, vcpusOf);
    return { name: name.localizedValue ?? name.value ?? key, unit: 'vCPUs', capacityTypes, limit, used, takes };
  });
}
