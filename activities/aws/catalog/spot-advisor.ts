/** AWS's public figures on how often each spot type is interrupted, and what it saves. */
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import type { Config, NodeSettings } from '../../../model/config/config.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { PriceMicros } from '../../../model/catalog/money.ts';
import type { InterruptionRates } from '../../catalog/interruption-rates.ts';
import { REQUEST_TIMEOUT_MS, tlsOptions } from '../clients.ts';

type Aws = NodeSettings['aws'];

/** By instance type. `interruptionPercent` is the upper end of its range. */
export type Advice = ReadonlyMap<string, { interruptionPercent: number; savingPercent: number }>;

const PUBLIC_ORIGIN = 'https://spot-bid-advisor.s3.amazonaws.com';

/** By a range's index. The file's own `max` values do not match its labels. */
const RANGES = [5, 10, 15, 20];

const fileSchema = z.object({ spot_advisor: z.record(z.string(), z.unknown()) });
const regionSchema = z.object({ Linux: z.record(z.string(), z.object({ s: z.number(), r: z.int() })) });

async function download(aws: Config['aws']): Promise<unknown> {
  const url = new URL(aws.spotAdvisorUrl ?? new URL('/spot-advisor-data.json', aws.endpoint ?? PUBLIC_ORIGIN));
  const options = { ...tlsOptions(aws), signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? https : http).get(url, options, resolve).on('error', reject);
  });
  if (response.statusCode === 200) return json(response);
  response.resume();
  throw new Error(`HTTP ${response.statusCode}`);
}

export async function readSpotAdvice(aws: Config['aws'], region: string): Promise<Advice> {
  const file = await download(aws).catch((error: unknown) =>
    Promise.reject(new Error(`cannot read the Spot Advisor's data: ${messageOf(error)}`)),
  );
  const types = Object.entries(
    regionSchema.safeParse(fileSchema.safeParse(file).data?.spot_advisor[region]).data?.Linux ?? {},
  );
  if (types.length === 0) throw new Error(`the Spot Advisor's data lists no type for ${region}`);
  return new Map(types.map(([name, { s, r }]) => [name, { savingPercent: s, interruptionPercent: RANGES[r] ?? 100 }]));
}

export const interruptionRatesIn = (advice: Advice): InterruptionRates =>
  new Map(advice.entries().map(([name, { interruptionPercent }]) => [name, interruptionPercent]));

export const needsAdvice = (aws: Aws): boolean =>
  aws.maxSpotInterruptionPercent !== undefined || aws.minSpotSavingPercent !== undefined;

export const filtersSpot = (aws: Aws): boolean => needsAdvice(aws) || aws.maxSpotPriceRatio !== undefined;

/** A type for which the Spot Advisor has no data fails every filter. */
export function allowsSpot(
  aws: Aws,
  advice: ReturnType<Advice['get']>,
  { spot, onDemand = 0 }: { spot: PriceMicros; onDemand?: PriceMicros },
): boolean {
  const { maxSpotPriceRatio: ratio, maxSpotInterruptionPercent = 100, minSpotSavingPercent = 0 } = aws;
  if (ratio !== undefined && spot > Math.round(onDemand * ratio)) return false;
  if (!needsAdvice(aws)) return true;
  if (!advice) return false;
  return advice.interruptionPercent <= maxSpotInterruptionPercent && advice.savingPercent >= minSpotSavingPercent;
}
