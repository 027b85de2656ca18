/** The spot interruptions that Neap has seen, by spot pool: an instance type in a zone. */
import * as z from 'zod';
import { storedMs } from '../stored/time.ts';

const HALF_LIFE_MS = 6 * 3_600_000;
/** For this long after an interruption, no running pod is moved into the pool by choice. */
const RECENT_MS = 30 * 60_000;
const MOST_PERCENT = 300;
/** These keep the list well within a ConfigMap. */
const MAX_POOLS = 200;
const MAX_MACHINES = 2000;

export const interruptionRecordsSchema = z.array(
  z.object({
    instanceType: z.string(),
    zone: z.string(),
    /** As of `lastMs`. The loss of all the pool's machines adds 100. */
    percent: z.number().min(0),
    lastMs: storedMs,
    /** The ids of the machines that were counted lately. A new leader sees their notices again. */
    machines: z.array(z.string()),
  }),
);

export type InterruptionRecord = z.output<typeof interruptionRecordsSchema>[number];

export const interruptedPoolsSchema = z.array(
  z.object({ instanceType: z.string(), zone: z.string(), percent: z.number().min(0), recent: z.boolean() }),
);

/** What the planner is told. `percent` is whole, so that the planner's input does not change in every round. */
export type InterruptedPool = z.output<typeof interruptedPoolsSchema>[number];

interface InPool {
  instanceType: string;
  zone: string;
}

export const spotPoolKey = ({ instanceType, zone }: InPool): string => `${instanceType} in ${zone}`;

const percentAt = ({ percent, lastMs }: InterruptionRecord, nowMs: number) =>
  percent * 0.5 ** (Math.max(0, nowMs - lastMs) / HALF_LIFE_MS);

const isRecent = ({ lastMs }: InterruptionRecord, nowMs: number) => nowMs < lastMs + RECENT_MS;

const stillCounts = (record: InterruptionRecord, nowMs: number) =>
  isRecent(record, nowMs) || percentAt(record, nowMs) >= 1;

export const interruptedPools = (records: readonly InterruptionRecord[], nowMs: number): InterruptedPool[] =>
  records
    .filter((record) => stillCounts(record, nowMs))
    .map((record) => ({
      instanceType: record.instanceType,
      zone: record.zone,
      percent: Math.round(percentAt(record, nowMs)),
      recent: isRecent(record, nowMs),
    }));

/**
 * Counts the machine as its share of the pool, since a large pool loses some machines even at a low rate. `inPool` are
 * the ids of Neap's machines there. Returns `records` itself if the machine has been counted.
 */
export function withInterruption(
  records: readonly InterruptionRecord[],
  machine: InPool & { id: string },
  inPool: readonly string[],
  nowMs: number,
): readonly InterruptionRecord[] {
  const { id, instanceType, zone } = machine;
  const before = records.find((record) => spotPoolKey(record) === spotPoolKey(machine));
  if (before?.machines.includes(id)) return records;
  const machines = [...(before && isRecent(before, nowMs) ? before.machines : []), id];
  const added = 100 / new Set([...inPool, ...machines]).size;
  const percent = Math.min(MOST_PERCENT, (before ? percentAt(before, nowMs) : 0) + added);
  const kept = records
    .filter((record) => record !== before && stillCounts(record, nowMs))
    .map((record) => (isRecent(record, nowMs) ? record : { ...record, machines: [] }))
    .concat({ instanceType, zone, percent, lastMs: nowMs, machines })
    .slice(-MAX_POOLS);
  const mostEach = Math.floor(MAX_MACHINES / kept.filter((record) => isRecent(record, nowMs)).length);
  return kept.map((record) => ({ ...record, machines: record.machines.slice(-mostEach) }));
}
