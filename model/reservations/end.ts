/** What Neap does as a capacity reservation nears its end. */
import type { CapacityReservation } from '../catalog/offering.ts';
import { MINUTE_MS } from '../text/duration.ts';

/** How long before the cloud begins to terminate the machines of a Capacity Block each step comes. */
export const BEFORE_RECLAIM = {
  lastLaunch: 40 * MINUTE_MS,
  /** Each node is replaced first, and drained at its workloads' pace. */
  replacement: 30 * MINUTE_MS,
  /** The nodes that are left are drained, with or without a replacement. */
  drain: 10 * MINUTE_MS,
};

/** A launch may begin this long after it was planned. */
const LAST_LAUNCH_BEFORE_END = 5 * MINUTE_MS;

export const takesLaunches = (
  { endsAtMs = Infinity, reclaimsAtMs = Infinity }: Partial<CapacityReservation>,
  nowMs: number,
): boolean => nowMs < Math.min(endsAtMs - LAST_LAUNCH_BEFORE_END, reclaimsAtMs - BEFORE_RECLAIM.lastLaunch);
