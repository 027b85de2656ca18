/** What was spent and saved on each of the last days, from the totals that the leader has stored. */
import { dayOf } from '../../model/spending/days.ts';
import {
  checkVersion,
  daysOf,
  monthOf,
  monthsIn,
  readCheckpoint,
  readMonth,
  type SpendingData,
} from '../../model/spending/format.ts';
import { sumAmounts, type Totals, totalsOf } from '../../model/spending/series.ts';
import { DAY_MS, formatDuration, type Millis } from '../../model/text/duration.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';

/** The leader updates the totals at least every few minutes. */
const STALE_MS = 10 * 60_000;

export interface Period {
  /** `2030-01-31` or `2030-01`, in UTC. */
  date: string;
  totals: Totals;
}

export interface SpendingReport {
  /** Undefined if the checkpoint is missing. */
  throughMs: number | undefined;
  days: Period[];
  months: Period[];
  totals: Totals;
  /** What makes the figures incomplete, as sentences. */
  warnings: string[];
  /** Set if prices are estimates. */
  priceNote?: string;
}

const dateOf = (atMs: number) => new Date(atMs).toISOString().slice(0, 10);

/** `since` is rounded up to whole days, of which today is the last. What is damaged is left out, with a warning. */
export function spendingReportOf(data: SpendingData, since: Millis, nowMs: number): SpendingReport {
  const warnings: string[] = [];
  const orWarn = <Value>(read: () => Value, consequence: string): Value | undefined => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return void warnings.push(`${consequence}: ${messageOf(error)}.`);
    }
  };
  checkVersion(data);
  const throughMs = orWarn(() => readCheckpoint(data), 'Nothing more is counted')?.throughMs;
  if (throughMs !== undefined && nowMs > throughMs + STALE_MS)
    warnings.push(`The last ${formatDuration(nowMs - throughMs)} have not been counted yet; is a dispatcher leading?`);

  const count = Math.ceil(since / DAY_MS);
  const starts = Array.from({ length: count }, (_, index) => dayOf(nowMs) - (count - 1 - index) * DAY_MS);
  const stored = new Map(
    monthsIn(data)
      .filter((month) => month >= monthOf(starts[0]!))
      .flatMap((month) => [...(orWarn(() => daysOf(month, readMonth(data, month)), 'A month is left out') ?? [])]),
  );
  const amountsOf = (days: number[]) => sumAmounts(days.flatMap((day) => stored.get(day) ?? []));
  const periodsBy = (nameOf: (atMs: number) => string) =>
    [...Map.groupBy(starts, nameOf)].map(([date, days]) => ({ date, totals: totalsOf(amountsOf(days)) }));
  return {
    throughMs,
    days: periodsBy(dateOf),
    months: periodsBy(monthOf),
    totals: totalsOf(amountsOf(starts)),
    warnings,
  };
}

const toMillionths = (_key: string, value: unknown): unknown => {
  if (value instanceof Map) return Object.fromEntries(value);
  return typeof value === 'number' ? Number(value.toFixed(6)) : value;
};

export function spendingJsonOf({ throughMs, days, totals, warnings, priceNote }: SpendingReport): string {
  const countedUntil = throughMs === undefined ? null : new Date(throughMs).toISOString();
  const rows = days.map(({ date, totals }) => ({ date, ...totals }));
  return JSON.stringify({ countedUntil, warnings, priceNote, totals, days: rows }, toMillionths, 2);
}
