/** Millionths of a US dollar per hour. Whole numbers, so that sums against a limit are exact. */
export type PriceMicros = number;

export const toMicros = (dollars: number): PriceMicros => Math.round(dollars * 1e6);
export const toDollars = (price: PriceMicros): number => price / 1e6;

/** `$0.096/h`, `$12.50/h`. */
export function formatPrice(price: PriceMicros): string {
  return `$${toDollars(price)
    .toFixed(4)
    .replace(/0{1,2}$/, '')}/h`;
}

export const HOURS_PER_MONTH = 730;

/** `$70.08`. */
export const formatDollars = (dollars: number): string =>
  dollars.toLocaleString('en', { style: 'currency', currency: 'USD' });

export const monthly = (dollarsPerHour: number): string => formatDollars(dollarsPerHour * HOURS_PER_MONTH);

export const formatMonth = (dollarsPerHour: number): string => `${monthly(dollarsPerHour)} a month`;

/** `$0.096/h`, from dollars. */
export const formatHour = (dollarsPerHour: number): string => formatPrice(toMicros(dollarsPerHour));

/** `$0.096/h, $70.08 a month`. */
export const formatCost = (dollarsPerHour: number): string =>
  `${formatHour(dollarsPerHour)}, ${formatMonth(dollarsPerHour)}`;
