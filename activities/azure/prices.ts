/** Linux list prices from the Retail Prices API, which takes no credentials. */
import * as z from 'zod';
import { messageOf } from '../../model/text/errors.ts';
import { type PriceMicros, toMicros } from '../../model/catalog/money.ts';
import type { CapacityType } from '../../model/catalog/offering.ts';
import { oneLine } from './errors.ts';

const TIMEOUT_MS = 60_000;
const MAX_PAGES = 500;
/**
 * The API has been seen to end its pages early with no error. A table that shrinks below this share of the last one
 * counts as truncated.
 */
const LEAST_SHARE = 0.8;

/** By `priceKey`. */
export type AzurePrices = ReadonlyMap<string, PriceMicros>;

export const priceKey = (size: string, capacityType: CapacityType): string => `${size.toLowerCase()} ${capacityType}`;

const pageSchema = z.object({ Items: z.array(z.unknown()), NextPageLink: z.string().nullish() });
const rowSchema = z.object({
  armSkuName: z.string().min(1),
  retailPrice: z.number(),
  currencyCode: z.literal('USD'),
  unitOfMeasure: z.literal('1 Hour'),
  type: z.literal('Consumption'),
  productName: z.string().refine((name) => !/Windows|Cloud ?Services|Dedicated ?Host/i.test(name)),
  meterName: z.string().refine((name) => !name.includes('Low Priority')),
  skuName: z.string(),
  effectiveStartDate: z.string().transform(Date.parse),
  effectiveEndDate: z.string().transform(Date.parse).nullish(),
});

/** Of the rows in force for one VM size, the newest counts, and of those the most expensive. */
export function pricesIn(items: unknown[], nowMs: number): AzurePrices {
  const rows = items
    .flatMap((item) => rowSchema.safeParse(item).data ?? [])
    .filter((row) => row.effectiveStartDate <= nowMs && (row.effectiveEndDate ?? Infinity) > nowMs)
    .filter((row) => toMicros(row.retailPrice) > 0)
    .sort((a, b) => a.effectiveStartDate - b.effectiveStartDate || a.retailPrice - b.retailPrice);
  return new Map(
    rows.map(({ armSkuName, skuName, retailPrice }) => [
      priceKey(armSkuName, / Spot$/.test(skuName) ? 'spot' : 'on-demand'),
      toMicros(retailPrice),
    ]),
  );
}

async function readPage(url: URL): Promise<z.output<typeof pageSchema>> {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await response.text();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const page = pageSchema.safeParse(JSON.parse(body)).data;
  if (!page) throw new Error('its reply is not a page of prices');
  return page;
}

async function readRows(endpoint: string, region: string): Promise<unknown[]> {
  const filter = `serviceName eq 'Virtual Machines' and armRegionName eq '${region}' and priceType eq 'Consumption'`;
  let url = new URL(`/api/retail/prices?api-version=2023-01-01-preview&$filter=${filter}`, endpoint);
  const { origin } = url;
  const rows: unknown[] = [];
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { Items, NextPageLink } = await readPage(url);
    rows.push(...Items);
    if (!NextPageLink) return rows;
    url = new URL(NextPageLink);
    if (url.origin !== origin) throw new Error(`its next page is at ${url.origin}`);
  }
  throw new Error('its pages do not end');
}

/** Throws rather than give a table that is much shorter than the last one that it gave. */
export function priceReader(endpoint = 'https://prices.azure.com'): (region: string) => Promise<AzurePrices> {
  let lastSize = 0;
  return async (region) => {
    const rows = await readRows(endpoint, region).catch((error: unknown) => {
      throw new Error(oneLine(`cannot read prices from ${new URL(endpoint).origin}: ${messageOf(error)}`));
    });
    const prices = pricesIn(rows, Date.now());
    if (prices.size === 0) throw new Error(`Azure listed no prices for ${region}`);
    if (prices.size < lastSize * LEAST_SHARE)
      throw new Error(`Azure listed only ${prices.size} prices for ${region}, after ${lastSize}`);
    lastSize = prices.size;
    return prices;
  };
}
