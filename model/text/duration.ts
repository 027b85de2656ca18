export type Millis = number;

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const UNITS = { d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: 1000, ms: 1 } as const;
const PART = /(\d{1,20}(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/gy;

/** Reads `90s`, `1h30m` or `0`, as Kubernetes writes durations, plus days. */
export function parseDuration(written: string): Millis | undefined {
  const text = written.trim();
  if (text === '0') return 0;
  if (text === '' || text.replace(PART, '') !== '') return undefined;
  const parts = [...text.matchAll(PART)].map(([, count, unit]) => Number(count) * UNITS[unit as keyof typeof UNITS]);
  return Math.round(parts.reduce((sum, part) => sum + part));
}

/** `1h30m`, `45s`, `250ms`. A duration of a second or more is rounded to whole seconds. */
export function formatDuration(duration: Millis): string {
  if (duration < 1000) return `${Math.round(duration)}ms`;
  let rest = Math.round(duration / 1000) * 1000;
  let text = '';
  for (const [unit, size] of Object.entries(UNITS)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text;
}
