import { type EC2Client, paginateDescribeSpotPriceHistory } from '@aws-sdk/client-ec2';
import { paginateGetProducts, type PricingClient } from '@aws-sdk/client-pricing';
import * as z from 'zod';
import { type PriceMicros, toMicros } from '../../../model/catalog/money.ts';
import { AwsFault, callAwsPaged } from '../errors.ts';
import { placeKey } from './specs.ts';

export type Ec2Prices = ReadonlyMap<string, PriceMicros>;

/** Undefined for zero too: AWS lists at zero what it does not sell that way. */
export function parsePrice(dollars: string | undefined): PriceMicros | undefined {
  const price = toMicros(Number(dollars));
  return Number.isFinite(price) && price > 0 ? price : undefined;
}

const dimension = z.object({ pricePerUnit: z.object({ USD: z.string() }) });
const product = z.object({
  product: z.object({ attributes: z.object({ instanceType: z.string() }) }),
  terms: z.object({ OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), dimension) })) }),
});

function pricesIn(document: string): [string, PriceMicros][] {
  const { data } = product.safeParse(JSON.parse(document));
  if (!data) return [];
  return Object.values(data.terms.OnDemand)
    .flatMap((term) => Object.values(term.priceDimensions))
    .flatMap(({ pricePerUnit }) => parsePrice(pricePerUnit.USD) ?? [])
    .map((price) => [data.product.attributes.instanceType, price]);
}

/** By instance type. Of several prices for one type, the highest counts. */
export async function readOnDemandPrices(pricing: PricingClient, region: string): Promise<Ec2Prices> {
  const query = (kind: { productFamily: string; tenancy: string }) => {
    const terms = {
      ...kind,
      regionCode: region,
      operatingSystem: 'Linux',
      preInstalledSw: 'NA',
      capacitystatus: 'Used',
      marketoption: 'OnDemand',
    };
    const Filters = Object.entries(terms).map(([Field, Value]) => ({ Type: 'TERM_MATCH' as const, Field, Value }));
    const pages = paginateGetProducts({ client: pricing, pageSize: 100 }, { ServiceCode: 'AmazonEC2', Filters });
    return callAwsPaged('GetProducts', pages, (page) => {
      const documents = (page.PriceList ?? []) as unknown[];
      return documents.map(String).flatMap(pricesIn);
    });
  };
  const [virtual, metal] = await Promise.all([
    query({ productFamily: 'Compute Instance', tenancy: 'Shared' }),
    query({ productFamily: 'Compute Instance (bare metal)', tenancy: 'Dedicated' }),
  ]).catch((error: unknown) => {
    if (!(error instanceof AwsFault) || error.kind !== 'network') throw error;
    throw new AwsFault(
      error.kind,
      error.code,
      `${error.message}; with no route to the Pricing API, set aws.pricesFile`,
    );
  });
  if (virtual.length === 0) throw new Error(`GetProducts listed no prices for ${region}`);
  return new Map([...virtual, ...metal].sort(([, a], [, b]) => a - b));
}

/** By `placeKey`. */
export async function readSpotPrices(ec2: EC2Client): Promise<Ec2Prices> {
  // A history that starts now holds the price in force, and sometimes the one before it.
  const pages = paginateDescribeSpotPriceHistory(
    { client: ec2, pageSize: 1000 },
    { ProductDescriptions: ['Linux/UNIX'], StartTime: new Date() },
  );
  const history = await callAwsPaged('DescribeSpotPriceHistory', pages, (page) => page.SpotPriceHistory);
  const prices = new Map<string, PriceMicros>();
  for (const entry of history.sort((a, b) => Number(a.Timestamp) - Number(b.Timestamp))) {
    const key = placeKey(entry.InstanceType, entry.AvailabilityZone);
    const price = parsePrice(entry.SpotPrice);
    if (price === undefined) prices.delete(key);
    else prices.set(key, price);
  }
  return prices;
}
