/** What forbids a pod's eviction, and for how long. */
import type { V1ObjectMeta, V1PodStatus } from '@kubernetes/client-node';
import type { Millis } from '../../text/duration.ts';
import { DO_NOT_DISRUPT, marksOn } from '../keys.ts';

export interface PodProtection {
  /** The key of the annotation or label that forbids its eviction. Ask `isProtected` whether it still does. */
  protectedBy?: string;
  /** Absent if the protection has no end. */
  protectedUntilMs?: number;
}

const UNITS: Record<string, Millis> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, us: 1e-3, µs: 1e-3, ns: 1e-6 };
const PART = /(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(h|ms|m|s|us|µs|ns)/g;
/** Go holds a duration in 63 bits of nanoseconds. */
const LONGEST: Millis = 2 ** 63 / 1e6;

/** A positive duration as Go reads it, which is how Karpenter does. */
function goDuration(written: string): Millis | undefined {
  const text = written.replace(/^\+/, '');
  if (text.replace(PART, '') !== '') return undefined;
  const total = [...text.matchAll(PART)].reduce((sum, [, count, unit]) => sum + Number(count) * UNITS[unit!]!, 0);
  return total > 0 && total < LONGEST ? Math.ceil(total) : undefined;
}

/** Karpenter counts a duration from the pod's start. Without a start, or with a value that is no duration, there is no end. */
export function protectionOf(metadata: V1ObjectMeta, status: V1PodStatus | undefined): PodProtection {
  let longest: PodProtection = { protectedBy: undefined };
  for (const { key, value } of marksOn(metadata, 'doNotEvict')) {
    const duration = key === DO_NOT_DISRUPT ? goDuration(value) : undefined;
    const untilMs = new Date(status?.startTime ?? NaN).getTime() + (duration ?? NaN);
    if (Number.isNaN(untilMs)) return { protectedBy: key };
    if (untilMs > (longest.protectedUntilMs ?? -Infinity)) longest = { protectedBy: key, protectedUntilMs: untilMs };
  }
  return longest;
}

export const isProtected = ({ protectedBy, protectedUntilMs }: PodProtection, nowMs: number): boolean =>
  protectedBy !== undefined && (protectedUntilMs === undefined || nowMs < protectedUntilMs);
