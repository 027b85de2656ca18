/** On-demand prices from a file, for a cluster that cannot reach the Pricing API. `neap prices` writes it. */
import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { toDollars, toMicros } from '../../../model/catalog/money.ts';
import { parseDocument } from '../../../model/config/document.ts';
import { validate } from '../../../model/config/validation.ts';
import { messageOf, UserError } from '../../../model/text/errors.ts';
import type { Ec2Prices } from './prices.ts';

const fileSchema = z.strictObject({
  region: z.string(),
  /** When the prices were read. */
  date: z.iso.date().optional(),
  /** Dollars per hour, by instance type. */
  onDemand: z
    .record(z.string(), z.number().min(0.000001).max(100_000))
    .refine((prices) => Object.keys(prices).length > 0, 'must hold at least one price'),
});

export function pricesDocument(region: string, prices: Ec2Prices): z.input<typeof fileSchema> {
  const onDemand = [...prices]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, price]) => [name, toDollars(price)] as const);
  return { region, date: new Date().toISOString().slice(0, 10), onDemand: Object.fromEntries(onDemand) };
}

export async function readPricesFile(path: string, region: string): Promise<{ prices: Ec2Prices; date?: string }> {
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    throw new UserError(`cannot read aws.pricesFile: ${messageOf(error)}`);
  });
  const file = validate(fileSchema, parseDocument(text, path), path);
  if (file.region !== region)
    throw new UserError(`${path} has the prices of ${file.region}; write it with neap prices --region ${region}`);
  const prices = new Map(Object.entries(file.onDemand).map(([name, dollars]) => [name, toMicros(dollars)]));
  return { prices, date: file.date };
}
