/** Oracle's public price list. OCPUs, memory and GPUs are separate parts, which only their names tie to a shape. */
import * as z from 'zod';
import { type PriceMicros, toMicros } from '../../model/catalog/money.ts';
import type { ShapeSize } from '../../model/clouds/oci/instance-type.ts';
import { reading } from './errors.ts';

const PUBLIC_LIST = 'https://apexapps.oracle.com/pls/apex/cetools/api/v1/products/?currencyCode=USD';
const TIMEOUT_MS = 30_000;

/** Dollars per unit and hour, by the part's name in `plain` spelling. */
type PriceList = ReadonlyMap<string, number>;

const partSchema = z.object({
  displayName: z.string(),
  metricName: z.string().regex(/per hour/i),
  currencyCodeLocalizations: z.array(
    z.object({
      currencyCode: z.string(),
      prices: z.array(z.object({ model: z.string(), value: z.number() })).default([]),
    }),
  ),
});

/** The price list is inconsistent in its spaces, its dashes and its prefix. */
const plain = (name: string) =>
  (name.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(' ').replace(/^(oci|oracle cloud infrastructure) /, '');

export function readPrices(url = PUBLIC_LIST): Promise<PriceList> {
  return reading("read Oracle's price list", async () => {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const list = z.object({ items: z.array(z.unknown()) }).safeParse(await response.json());
    const prices = new Map<string, number>();
    for (const part of list.data?.items.flatMap((item) => partSchema.safeParse(item).data ?? []) ?? []) {
      const name = plain(part.displayName);
      const tiers = part.currencyCodeLocalizations
        .flatMap(({ currencyCode, prices }) => (currencyCode === 'USD' ? prices : []))
        .flatMap(({ model, value }) => (model === 'PAY_AS_YOU_GO' ? value : []));
      // The most expensive tier, since A1's first tier is free.
      const price = Math.max(prices.get(name) ?? 0, ...tiers);
      if (price > 0 && name.startsWith('compute ')) prices.set(name, price);
    }
    if (prices.size === 0) throw new Error('it has no prices for compute');
    return prices;
  });
}

/** Shapes with parts that are not known here, such as local NVMe disks, match nothing and are not offered. */
const PARTS: [shape: RegExp, part: string, billed: 'ocpu and memory' | 'ocpu' | 'gpu'][] = [
  [/^..\.Standard\.([AE]\d+(?:\.Ax)?)\.\w+$/, 'standard $1', 'ocpu and memory'],
  [/^..\.Standard3\.\w+$/, 'standard x9', 'ocpu and memory'],
  [/^..\.Optimized3\.\w+$/, 'optimized x9', 'ocpu and memory'],
  [/^VM\.Standard2\.\d+$/, 'virtual machine standard x7', 'ocpu'],
  [/^BM\.Standard2\.\d+$/, 'bare metal standard x7', 'ocpu'],
  [/^VM\.DenseIO2\.\d+$/, 'virtual machine dense i/o x7', 'ocpu'],
  [/^BM\.DenseIO2\.\d+$/, 'bare metal dense i/o x7', 'ocpu'],
  [/^VM\.GPU2\.\d+$/, 'virtual machine gpu standard x7', 'gpu'],
  [/^BM\.GPU2\.\d+$/, 'bare metal gpu standard x7', 'gpu'],
  [/^..\.GPU3\.\d+$/, 'gpu standard v2', 'gpu'],
  [/^BM\.GPU4\.\d+$/, 'gpu e3', 'gpu'],
  [/^..\.GPU\.([-\w]+)\.\d+$/, 'gpu $1', 'gpu'],
];

/** On demand. Undefined unless every part has a price. */
export function shapePriceOf(prices: PriceList, { shape, ocpus, memoryGiB, gpus }: ShapeSize): PriceMicros | undefined {
  const row = PARTS.find(([pattern]) => pattern.test(shape));
  if (!row) return undefined;
  const [pattern, part, billed] = row;
  const rate = (unit = '') => prices.get(plain(`compute ${shape.replace(pattern, part)} ${unit}`)) ?? NaN;
  const dollars = {
    'ocpu and memory': ocpus * rate('ocpu') + memoryGiB * rate('memory'),
    ocpu: ocpus * rate(),
    gpu: (gpus?.count ?? 0) * rate(),
  }[billed];
  return dollars > 0 ? toMicros(dollars) : undefined;
}

/** No API says which shapes can be preemptible. Those that can cost half. */
export const preemptiblePrice = (shape: string, onDemand: PriceMicros): PriceMicros | undefined =>
  /^VM\.(Standard\.(E[3-6]|A[14])|Standard[23]|Optimized3|DenseIO2|GPU[23])\.\w+$/.test(shape)
    ? Math.ceil(onDemand / 2)
    : undefined;
