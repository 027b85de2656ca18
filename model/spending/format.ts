/**
 * The ConfigMap `neap-spending`. It has a `version`, a `checkpoint`, and a key for each month, such as `2030-01`.
 * Unlike Neap's other state it cannot be learned again, so nothing that cannot be read is skipped or replaced.
 */
import * as z from 'zod';
import { readJson } from '../config/validation.ts';
import { UserError } from '../text/errors.ts';
import type { Days } from './days.ts';
import type { Amounts } from './series.ts';
import { DAY_MS } from '../text/duration.ts';

export const SPENDING_NAME = 'neap-spending';
export const VERSION = '1';

export type SpendingData = Readonly<Record<string, string>>;

const amount = z.number().nonnegative();
const time = z.int().nonnegative().max(Date.UTC(9999, 0));
const mapOf = <Value>(value: z.ZodType<Value>) =>
  z.record(z.string(), value).transform((record) => new Map(Object.entries(record)));

/** The hash of its id, its price, its price on demand, and 1 if consolidation is removing it. */
const runningSchema = z.tuple([z.string(), amount, amount, z.literal([0, 1])]);

const creditSchema = z.object({ untilMs: time, paidMicros: amount, onDemandMicros: amount });

const checkpointSchema = z.object({
  /** Every machine in `running` has been counted up to this time. */
  throughMs: time,
  /** Nothing before this time is counted any more, so a machine that ended before it need not be remembered. */
  floorMs: time,
  /** By profile series. */
  running: mapOf(z.array(runningSchema)),
  /** By the hash of its id, up to when a machine that has ended was counted. */
  ended: mapOf(time),
  consolidation: z.object({ credits: z.array(creditSchema), owedDollars: amount }),
  /** What the Prometheus counters show. */
  counters: mapOf(amount),
});

export type Checkpoint = z.output<typeof checkpointSchema>;
export type Credit = z.output<typeof creditSchema>;

/** By series, the dollars of each day, from the first of the month on. */
export type Month = Map<string, number[]>;
const monthSchema = mapOf(z.array(amount).max(31));

export const monthOf = (atMs: number): string => new Date(atMs).toISOString().slice(0, 7);

/** The oldest first. */
export const monthsIn = (data: SpendingData): string[] =>
  Object.keys(data)
    .filter((key) => /^\d{4}-(0[1-9]|1[0-2])$/.test(key))
    .sort();

/** To a billionth, since a few seconds of a small pod cost less than a millionth of a dollar. */
export const rounded = (dollars: number): number => Number(dollars.toFixed(9));

export const encode = (value: Checkpoint | Month): string =>
  JSON.stringify(value, (_key, each: unknown): unknown => (each instanceof Map ? Object.fromEntries(each) : each));

function readKey<Value>(schema: z.ZodType<Value>, data: SpendingData, key: string): Value | undefined {
  const value = readJson(schema, data[key]);
  if (value === undefined && data[key] !== undefined)
    throw new UserError(`the key ${key} of the ConfigMap ${SPENDING_NAME} is damaged; repair it or remove it`);
  return value;
}

export function checkVersion(data: SpendingData): void {
  if (data.version === VERSION || Object.keys(data).length === 0) return;
  const found = data.version === undefined ? 'no version' : `version ${JSON.stringify(data.version.slice(0, 20))}`;
  throw new UserError(`the ConfigMap ${SPENDING_NAME} has ${found}, and this release of Neap reads version ${VERSION}`);
}

/** Undefined if nothing has been counted yet. Throws a `UserError` if it is damaged, or of another version. */
export function readCheckpoint(data: SpendingData): Checkpoint | undefined {
  checkVersion(data);
  return readKey(checkpointSchema, data, 'checkpoint');
}

/** Throws a `UserError` if it is damaged. */
export const readMonth = (data: SpendingData, month: string): Month =>
  readKey(monthSchema, data, month) ?? new Map<string, number[]>();

export function daysOf(month: string, rows: Month): Days {
  const days: Days = new Map();
  for (const [series, row] of rows)
    row.forEach((dollars, index) => {
      const dayMs = Date.parse(month) + index * DAY_MS;
      if (dollars > 0) days.set(dayMs, (days.get(dayMs) ?? (new Map() as Amounts)).set(series, dollars));
    });
  return days;
}
