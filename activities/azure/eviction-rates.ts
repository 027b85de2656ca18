/** The eviction rates of spot VMs, from Azure Resource Graph. It has them only in queries that name no subscription. */
import * as z from 'zod';
import { HIGHEST_RANGE_PERCENT, type InterruptionRates } from '../catalog/interruption-rates.ts';
import type { Azure } from './clients.ts';

const PATH = '/providers/Microsoft.ResourceGraph/resources';
const MAX_PAGES = 20;

const pageSchema = z.object({
  data: z.array(z.object({ size: z.string(), range: z.string() })),
  $skipToken: z.string().nullish(),
});

/** Resource Graph pages only results that have `id`. */
const queryFor = (region: string) =>
  `SpotResources | where type =~ 'microsoft.compute/skuspotevictionrate/location' and location =~ '${region}'` +
  ' | project id, size = tostring(sku.name), range = tostring(properties.evictionRate)';

/** A range is written as `5-10` or `20+`. Its upper end counts. */
const percentOf = (range: string) => Number(/^\d+-(\d+)$/.exec(range)?.[1] ?? HIGHEST_RANGE_PERCENT);

/** By VM size, in lower case. */
export async function readEvictionRates({ compute }: Azure, region: string): Promise<InterruptionRates> {
  const rates = new Map<string, number>();
  for (let page = 0, $skipToken: string | undefined; page === 0 || ($skipToken && page < MAX_PAGES); page++) {
    const reply = await compute.pathUnchecked(PATH).post({
      queryParameters: { 'api-version': '2022-10-01' },
      body: { query: queryFor(region), options: { resultFormat: 'objectArray', $top: 1000, $skipToken } },
    });
    const found = pageSchema.parse(reply.body);
    for (const { size, range } of found.data) rates.set(size.toLowerCase(), percentOf(range));
    $skipToken = found.$skipToken ?? undefined;
  }
  return rates;
}
