/** How many Ready pods of a workload with no PodDisruptionBudget may be evicted now. */
import type { Millis } from '../text/duration.ts';

export interface Replica {
  uid: string;
  createdMs: number;
  /** Ready, and for as long as `minReadySeconds` asks. */
  available: boolean;
  /** When it last became Ready, or ceased to be. */
  changedMs: number;
}

/** A workload, counted from its pods and not from its status, which lags them. */
export interface ReplicaCount {
  desired: number;
  /** At least one. */
  maxUnavailable: number;
  /** Those that are not terminating. */
  pods: readonly Replica[];
  /** Its controller is replacing pods, and is about to use any allowance itself. */
  rollingOut: boolean;
  /** How long a new pod may take to become available before it counts as failed. */
  startTime: Millis;
  gracePeriod: Millis;
}

/** The last paced eviction of a workload, by any drain. Stored, so fields may be added but never changed. */
export interface LastEviction {
  atMs: number;
  /** How many available pods the workload lacked just before. */
  shortfall: number;
  /** The creation time of its newest pod just before. Any later pod is a successor. */
  newestMs: number;
  /** It was broken already, and the eviction went beyond its `maxUnavailable`. */
  broken: boolean;
}

/** A drain, which must end even if the workload is broken. Other evictions never go beyond the pace. */
export interface PacedDrain {
  /** When it began to evict. */
  sinceMs: number;
  /** It only saves money, so it never goes beyond the pace, and is rolled back instead. */
  saving: boolean;
}

export type Pace =
  | { kind: 'allowed'; count: number; eviction: LastEviction }
  /** Pods are starting, or have not yet had the time to. */
  | { kind: 'waiting' }
  /** More evictions would do lasting harm. `why` follows the workload's name. */
  | { kind: 'stuck'; why: string };

const newestOf = (pods: readonly Replica[]) => pods.reduce((newest, pod) => Math.max(newest, pod.createdMs), 0);

/** Whether the pods that replace those of the last eviction may still be starting. */
export const isRecent = (
  last: LastEviction | undefined,
  { startTime, gracePeriod }: Pick<ReplicaCount, 'startTime' | 'gracePeriod'>,
  nowMs: number,
): last is LastEviction => last !== undefined && nowMs < last.atMs + gracePeriod + startTime;

export function paceOf(
  workload: ReplicaCount,
  last: LastEviction | undefined,
  drain: PacedDrain | undefined,
  nowMs: number,
): Pace {
  const { desired, maxUnavailable, pods, rollingOut } = workload;
  const available = pods.filter((pod) => pod.available);
  // Pods beyond the desired number add nothing: their controller is about to delete that many, and may pick others.
  const shortfall = Math.max(desired - available.length, 0);
  const allowance = maxUnavailable - shortfall;
  const allow = (count: number, broken: boolean): Pace => {
    // The time is also the record's version, so it must change even if this worker's clock is behind.
    const atMs = Math.max(nowMs, (last?.atMs ?? 0) + 1);
    return { kind: 'allowed', count, eviction: { atMs, shortfall, newestMs: newestOf(pods), broken } };
  };
  if (allowance > 0 && !rollingOut) return allow(allowance, false);
  if (!drain || !hasStalled(workload, shortfall, last, drain.sinceMs, nowMs)) return { kind: 'waiting' };
  if (allowance > 0) return allow(allowance, false);

  const successorsFailed = last && shortfall > last.shortfall && newestOf(available) <= last.newestMs;
  if (successorsFailed && !last.broken)
    return { kind: 'stuck', why: 'has no Ready pod in place of the last one that was evicted' };
  if (drain.saving) return { kind: 'stuck', why: 'already lacks as many Ready pods as its rollout allows' };
  return allow(1, true);
}

/** Whether the workload is not going to get any better by itself. */
function hasStalled(
  workload: ReplicaCount,
  shortfall: number,
  last: LastEviction | undefined,
  waitingSinceMs: number,
  nowMs: number,
): boolean {
  const { pods, startTime } = workload;
  const unavailable = pods.filter((pod) => !pod.available);
  const longBroken =
    unavailable.length >= Math.max(shortfall, 1) &&
    unavailable.every(({ changedMs }) => nowMs >= changedMs + startTime);
  if (isRecent(last, workload, nowMs)) return shortfall <= last.shortfall && (last.broken || longBroken);
  // Pods that cannot be created, or that are Ready now and then, never look broken for long. A rollout or scale-up
  // that is getting on has ever newer available pods.
  const progressMs = Math.max(waitingSinceMs, newestOf(pods.filter((pod) => pod.available)));
  return longBroken || nowMs >= progressMs + startTime;
}
