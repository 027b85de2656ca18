/** A pod can hold a megabyte of conditions, and what is said about it must still fit a log line and an Event. */

/** Leaves room for an Event's opening words within its 1,024 characters. */
export const LONGEST_REASON = 950;

/** Cuts the end off a text that is too long, and shows that it did. */
export const truncated = (text: string, maxLength = LONGEST_REASON): string =>
  text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text;

/** How many conditions, terms or values of one list a message names. */
export const MAX_LISTED = 5;

/**
 * The first few of `all`, and a count of the others: `a, b, c, d, e, 95 more`. Only those few are described. With
 * `count`, `all` need hold only those.
 */
export function firstFew<T>(
  all: readonly T[],
  describe: (each: T) => string,
  separator: string,
  count = all.length,
): string {
  const listed = all.slice(0, MAX_LISTED).map(describe);
  if (count > MAX_LISTED) listed.push(`${count - MAX_LISTED} more`);
  return listed.join(separator);
}
