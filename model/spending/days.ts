/** Dollars by UTC day. */
import { type PriceMicros, toDollars } from '../catalog/money.ts';
import { getOrCreate } from '../collections/get-or-create.ts';
import { addAmount, type Amounts } from './series.ts';
import { DAY_MS, HOUR_MS } from '../text/duration.ts';

/** By the time at which the day begins. */
export type Days = Map<number, Amounts>;

export interface Span {
  fromMs: number;
  toMs: number;
}

export const dayOf = (atMs: number): number => atMs - (atMs % DAY_MS);

export const dollarsOver = ({ fromMs, toMs }: Span, price: PriceMicros): number =>
  (toDollars(price) * (toMs - fromMs)) / HOUR_MS;

export function addToDay(days: Days, atMs: number, series: string, dollars: number): void {
  if (dollars <= 0) return;
  const amounts = getOrCreate(days, dayOf(atMs), (): Amounts => new Map());
  addAmount(amounts, series, dollars);
}

/** Adds what a price comes to over a span, to each day its part. */
export function accrue(days: Days, span: Span, series: string, price: PriceMicros): void {
  for (let { fromMs } = span; fromMs < span.toMs; fromMs = dayOf(fromMs) + DAY_MS) {
    const toMs = Math.min(span.toMs, dayOf(fromMs) + DAY_MS);
    addToDay(days, fromMs, series, dollarsOver({ fromMs, toMs }, price));
  }
}
