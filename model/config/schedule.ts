/** Recurring periods: each begins on a cron schedule, in a named time zone, and has a duration. */
import { Cron } from 'croner';
import * as z from 'zod';
import { duration } from './values.ts';
import type { Millis } from '../text/duration.ts';

interface Schedule {
  schedule: string;
  duration: Millis;
  timeZone: string;
}

const cronOf = (schedule: string, timezone: string) => new Cron(schedule, { timezone, mode: '5-part' });

function works(attempt: () => unknown): boolean {
  try {
    return attempt() !== null;
  } catch {
    return false;
  }
}

export const timetableFields = {
  schedule: z
    .string()
    // With a colon, the library would read it as one date.
    .refine(
      (schedule) => !schedule.includes(':') && works(() => cronOf(schedule, 'UTC').nextRun()),
      'must be a cron schedule of five fields that matches a future time, such as "0 22 * * mon-fri"',
    )
    .describe('When it begins: a cron schedule of five fields.'),
  duration: duration(60_000).describe('How long it lasts each time.'),
  timeZone: z
    .string()
    .refine(
      (timeZone) => works(() => new Intl.DateTimeFormat('en', { timeZone })),
      'must be the name of a time zone, such as Europe/Berlin or UTC',
    )
    .default('UTC')
    .describe('The time zone of the schedule.'),
};

/** When it first begins after `afterMs`. */
export const nextStartMs = ({ schedule, timeZone }: Schedule, afterMs: number): number =>
  cronOf(schedule, timeZone).nextRun(new Date(afterMs))?.getTime() ?? Infinity;

/** When the earliest period that covers this moment ends. Undefined if none covers it. */
export function endOfStretchMs(recurring: Schedule, nowMs: number): number | undefined {
  const startMs = nextStartMs(recurring, nowMs - recurring.duration);
  return startMs <= nowMs ? startMs + recurring.duration : undefined;
}
