/** The subscription's quotas of vCPUs: one for each family, one for the region, and one for spot. */
import type { OfferingKey } from '../../model/catalog/offering.ts';
import { ApiError } from '../faults.ts';
import type { Machines } from '../pools/machines.ts';
import type { Route } from '../pools/rest-server.ts';
import type { Charges } from '../quotas.ts';
import { familyOf, REGION, SIZES, SUBSCRIPTION } from './market.ts';
import { pageOf } from './wire.ts';

const USAGES = `/subscriptions/${SUBSCRIPTION}/providers/Microsoft.Compute/locations/${REGION}/usages`;
const TITLES: Record<string, string> = {
  availabilitySets: 'Availability Sets',
  cores: 'Total Regional vCPUs',
  lowPriorityCores: 'Total Regional Low-priority vCPUs',
};

type Ordered = Pick<OfferingKey, 'instanceType' | 'capacityType'> & { vcpus: number };

const chargesOf = ({ instanceType, capacityType, vcpus }: Ordered): Charges =>
  capacityType === 'spot' ? { lowPriorityCores: vcpus } : { [familyOf(instanceType)]: vcpus, cores: vcpus };

/** What AKS says to a request for `more` vCPUs, if they would exceed a quota. */
export function quotaRefusal(machines: Machines, more: Ordered): ApiError | undefined {
  const name = machines.quotas.exceededBy(chargesOf(more), () => machines.live().map(chargesOf));
  const which = { cores: 'Total Regional Cores', lowPriorityCores: 'LowPriorityCores' }[name ?? ''] ?? `${name} Cores`;
  const message = `Operation could not be completed as it results in exceeding approved ${which} quota in ${REGION}.`;
  return name === undefined ? undefined : new ApiError('OperationNotAllowed', message);
}

export const usagesRoute = (machines: Machines): Route => ({
  method: 'GET',
  path: new RegExp(`^${USAGES}$`),
  action: 'ListUsages',
  run(call) {
    const { quotas } = machines;
    const live = machines.live().map(chargesOf);
    const names = new Set([...Object.keys(TITLES), ...SIZES.map(({ name }) => familyOf(name))]);
    const usages = [...names].map((value) => ({
      name: {
        value,
        localizedValue: TITLES[value] ?? value.replace(/^standard(.*)Family$/, 'Standard $1 Family vCPUs'),
      },
      unit: 'Count',
      limit: quotas.limitOf(value),
      currentValue: quotas.usedOf(value, live),
    }));
    return { json: pageOf(call, USAGES, usages, 5) };
  },
});
