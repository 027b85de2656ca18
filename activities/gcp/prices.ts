/** The Billing Catalog prices cores, memory, GPUs and disks, and names them only in free text. */
import * as z from 'zod';
import { gceFamilyOf, type GceMachine, LOCAL_SSD_GIB } from '../../model/clouds/gcp/machines.ts';
import { type PriceMicros, toMicros } from '../../model/catalog/money.ts';
import type { CapacityType } from '../../model/catalog/offering.ts';
import type { Google } from './google.ts';

const COMPUTE_ENGINE = '6F81-5844-456A';
const HOURS: Record<string, number> = { h: 1, 'GiBy.h': 1, 'GBy.h': 1, 'GiBy.mo': 730 };

/** Dollars per hour for one core, GPU or GiB, by capacity type and part: `spot n2 core`. */
export type Rates = ReadonlyMap<string, number>;

const money = z.object({ units: z.coerce.number().default(0), nanos: z.number().default(0) });
const expression = z.object({
  usageUnit: z.string().default(''),
  tieredRates: z.array(z.object({ unitPrice: money.optional() })).default([]),
});
const sku = z.object({
  description: z.string().default(''),
  category: z.object({ usageType: z.string().optional() }).optional(),
  serviceRegions: z.array(z.string()).default([]),
  pricingInfo: z
    .array(z.object({ effectiveTime: z.string().optional(), pricingExpression: expression.optional() }))
    .default([]),
});
type Sku = z.output<typeof sku>;

const FAMILIES: Record<string, string> = {
  'Compute optimized': 'c2',
  'Memory-optimized': 'm1',
  'Memory Optimized Upgrade Premium for Memory-optimized': 'm2-premium',
  M4Ultramem224: 'm4-ultramem-224',
};

const ACCELERATORS: Record<string, string> = {
  'Nvidia Tesla T4': 'nvidia-tesla-t4',
  'Nvidia Tesla P4': 'nvidia-tesla-p4',
  'Nvidia Tesla P100': 'nvidia-tesla-p100',
  'Nvidia Tesla V100': 'nvidia-tesla-v100',
  'Nvidia Tesla A100': 'nvidia-tesla-a100',
  'Nvidia Tesla A100 80GB': 'nvidia-a100-80gb',
  'Nvidia L4': 'nvidia-l4',
  'Nvidia H100 80GB': 'nvidia-h100-80gb',
  'RTX 6000 96GB': 'nvidia-rtx-pro-6000',
};

/** Whole names must match, so that custom, sole-tenant, reserved and committed machines do not. */
function partOf(description: string): string | undefined {
  const name = description.replace(/^Spot Preemptible | attached to Spot Preemptible VMs|( running)? in [A-Z].*$/g, '');
  if (name === 'SSD backed Local Storage') return 'ssd';
  const [, stem = '', part] = /^(.+?)(?: Instance)? (Core|Ram|Local SSD)$/.exec(name) ?? [];
  if (!part) return ACCELERATORS[name.replace(/ GPU$/, '')];
  const family = FAMILIES[stem] ?? /^([A-Z]\d[A-Z]?)(?: (?:AMD|Arm|Predefined|Memory-optimized))?$/.exec(stem)?.[1];
  return family && `${family} ${part.replace('Local ', '')}`.toLowerCase();
}

/** The price in force, at its most expensive tier, since a free tier is soon used up. Zero if there is none. */
function rateOf({ pricingInfo }: Sku): number {
  const current = pricingInfo.findLast(({ effectiveTime }) => !(Date.parse(effectiveTime ?? '') > Date.now() + 60_000));
  const { usageUnit = '', tieredRates = [] } = current?.pricingExpression ?? {};
  const dollars = tieredRates.map(({ unitPrice }) => (unitPrice ? unitPrice.units + unitPrice.nanos / 1e9 : 0));
  return Math.max(0, ...dollars) / (HOURS[usageUnit] ?? Infinity);
}

/**
 * The description takes precedence: a spot price that is filed as on-demand must not be used as the on-demand price.
 */
function capacityTypeOf({ description, category }: Sku): CapacityType | undefined {
  if (description.includes('Spot Preemptible')) return 'spot';
  return category?.usageType === 'OnDemand' ? 'on-demand' : undefined;
}

/** Of several prices for one part, the highest counts. */
export function ratesOf(skus: readonly Sku[], region: string): Rates {
  const rates = new Map<string, number>();
  for (const each of skus.filter(({ serviceRegions }) => serviceRegions.includes(region))) {
    const capacityType = capacityTypeOf(each);
    const part = partOf(each.description);
    const key = `${capacityType} ${part}`;
    if (capacityType && part && rateOf(each) > (rates.get(key) ?? 0)) rates.set(key, rateOf(each));
  }
  return rates;
}

export async function readRates(google: Google): Promise<Rates> {
  const query = { currencyCode: 'USD', pageSize: 5000 };
  const path = `services/${COMPUTE_ENGINE}/skus`;
  const skus = await google.list('skus.list', { service: 'cloudbilling', path, query, timeoutMs: 60_000 }, sku, 'skus');
  const rates = ratesOf(skus, google.region);
  if (rates.size === 0) throw new Error(`skus.list listed no prices for ${google.region}`);
  return rates;
}

/** The guest sees two vCPUs on each. */
const BILLED_CORES: Record<string, number> = { 'e2-micro': 0.25, 'e2-small': 0.5, 'e2-medium': 1 };

/** Undefined unless every part has a price. */
export function gcePriceOf(
  { machineType, vcpus, memoryMiB, gpus }: GceMachine,
  localSsds: number,
  capacityType: CapacityType,
  rates: Rates,
): PriceMicros | undefined {
  const family = gceFamilyOf(machineType);
  const own = machineType === 'm4-ultramem-224' ? machineType : family;
  const parts = (family === 'm2' ? ['m1', 'm2-premium'] : [own]).flatMap((billed): [string, number][] => [
    [`${billed} core`, BILLED_CORES[machineType] ?? vcpus],
    [`${billed} ram`, memoryMiB / 1024],
  ]);
  if (gpus) parts.push([gpus.accelerator, gpus.count]);
  if (localSsds > 0) parts.push([family.startsWith('c4') ? `${family} ssd` : 'ssd', localSsds * LOCAL_SSD_GIB]);
  const dollars = parts.reduce(
    (sum, [part, amount]) => sum + amount * (rates.get(`${capacityType} ${part}`) ?? NaN),
    0,
  );
  return toMicros(dollars) || undefined;
}
