/**
 * The end and the reason of a pause or a protection, on a Node or in the state ConfigMap.
 *
 * The end is written in the mark's own value. So whoever overwrites that value makes the mark open-ended, and a release
 * that knows of no ends still reads it as set.
 */
import { parseDuration } from '../text/duration.ts';
import { formatTime, printable } from '../text/wording.ts';

export interface Mark {
  /** Without it, the mark stays until it is lifted. */
  untilMs?: number;
  reason?: string;
}

/** The optional argument of the signals `pause`, `pauseEvictions` and `protect`. */
export interface MarkRequest {
  /** A duration, such as `2h`. */
  for?: string;
  reason?: string;
}

export const LONGEST_MARK_REASON = 200;
export const MARK_DURATION = { leastMs: 1000, mostMs: 30 * 86_400_000 };

/** Half of a surrogate pair is not valid JSON to every reader. */
const asReason = (written: unknown): string | undefined =>
  (typeof written === 'string' && printable(written.slice(0, LONGEST_MARK_REASON)).toWellFormed().trim()) || undefined;

const markOf = (untilMs: number | undefined, reason: string | undefined): Mark => ({
  ...(untilMs !== undefined && { untilMs }),
  ...(reason !== undefined && { reason }),
});

export const hasDetails = (mark: Mark | undefined): mark is Mark => (mark?.untilMs ?? mark?.reason) !== undefined;

export const hasEnded = (mark: Mark | undefined, nowMs: number): boolean => (mark?.untilMs ?? Infinity) <= nowMs;

export const untilValue = (untilMs: number): string => `until ${new Date(untilMs).toISOString()}`;

/** Only exactly what `untilValue` writes has an end. */
export function untilIn(value: string | undefined): number | undefined {
  if (!value?.startsWith('until ')) return undefined;
  const untilMs = Date.parse(value.slice('until '.length));
  return !Number.isNaN(untilMs) && value === untilValue(untilMs) ? untilMs : undefined;
}

export const markValue = ({ untilMs }: Mark): string => (untilMs === undefined ? 'true' : untilValue(untilMs));

/** Any value but `false` sets a mark. */
export const readMark = (value: string | undefined, reason: string | undefined): Mark | undefined =>
  (value ?? 'false').trim().toLowerCase() === 'false' ? undefined : markOf(untilIn(value), asReason(reason));

/** Reads a signal's argument, which may be anything. What cannot be read as a duration asks for no end. */
export function requestedMark(sent: unknown, nowMs: number): Mark {
  const request: Partial<Record<keyof MarkRequest, unknown>> =
    typeof sent === 'string' ? { reason: sent } : (sent ?? {});
  const ms = (typeof request.for === 'string' && parseDuration(request.for.slice(0, 100))) || 0;
  const isInRange = ms >= MARK_DURATION.leastMs && ms <= MARK_DURATION.mostMs;
  return markOf(isInRange ? nowMs + ms : undefined, asReason(request.reason));
}

/** The longer of the two holds, with its reason. So a request never shortens what is in force. */
export function longerMark(current: Mark | undefined, asked: Mark): Mark {
  if ((current?.untilMs ?? Infinity) > (asked.untilMs ?? Infinity) && current) return current;
  return markOf(asked.untilMs, asked.reason ?? current?.reason);
}

/** What is in force after a request to set the mark, to lift it (`false`), or to leave it alone (`undefined`). */
export function markAfter(current: Mark | undefined, asked: Mark | false | undefined, nowMs: number): Mark | undefined {
  if (asked === false) return undefined;
  const lasting = hasEnded(current, nowMs) ? undefined : current;
  return asked === undefined || hasEnded(asked, nowMs) ? lasting : longerMark(lasting, asked);
}

/** Follows a word such as "paused", as in "paused until 2026-03-01T12:00:00Z (database failover)". */
export const describeMark = ({ untilMs, reason }: Mark = {}): string =>
  (untilMs === undefined ? '' : ` until ${formatTime(untilMs)}`) + (reason === undefined ? '' : ` (${reason})`);
