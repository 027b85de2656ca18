export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** `a, b, c and 4 more`. */
export function someOf(names: readonly string[], most = 3): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export const percent = (share: number): string => `${Math.round(100 * share)}%`;

/** Names and messages from a cluster or a file must not be able to steer the terminal. */
export const printable = (line: string): string => line.replace(/\p{Cc}/gu, ' ');
