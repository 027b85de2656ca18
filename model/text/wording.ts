export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** `a, b, c and 4 more`. */
export function someOf(names: readonly string[], max = 3): string {
  return names.slice(0, max).join(', ') + (names.length > max ? ` and ${names.length - max} more` : '');
}

export const formatPercent = (share: number): string => `${Math.round(100 * share)}%`;

/** Drops the fraction of a second from an ISO 8601 time. */
export const toTheSecond = (time: string): string => time.replace(/\.\d+Z$/, 'Z');

/** `2026-01-31T09:30:00Z`. */
export const formatTime = (timeMs: number): string => toTheSecond(new Date(timeMs).toISOString());

/** Replaces control characters, so that text from a cluster or a file cannot send escape codes to the terminal. */
export const printable = (line: string): string => line.replace(/\p{Cc}/gu, ' ');

/** Each list of lines that is not empty, with a blank line between them, safe to print. */
export const paragraphs = (sections: readonly (readonly string[])[]): string =>
  sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map(printable).join('\n'))
    .join('\n\n');
