/**
 * Whether the cluster is steady, so that a small saving is worth its evictions. While the load changes, such a saving is
 * soon undone. At the day's peak, it uses up the evictions that the fall in load will need.
 */
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { DAY_MS, type Millis } from '../../model/text/duration.ts';

const TOLERANCE = 0.02;
/** A cluster with no more than this share of the day's peak has had its fall. */
const FALLEN = 2 / 3;
/** In multiples of `consolidateAfter`. By default they come to half an hour and to six hours, which outlasts a peak. */
const STEADY_FOR = { afterFall: 3, otherwise: 36 };

/** The most pods of the last day. */
export interface Peak {
  pods: number;
  atMs: number;
}

export const nextPeak = (before: Peak | undefined, pods: number, nowMs: number): Peak =>
  before && before.pods > pods && nowMs < before.atMs + DAY_MS ? before : { pods, atMs: nowMs };

/** In pods, without those of DaemonSets and Jobs. */
export interface ClusterLoad {
  /** The number when it last changed by more than `TOLERANCE`. */
  pods: number;
  sinceMs: number;
  peak: Peak;
}

export function nextClusterLoad(
  before: ClusterLoad | undefined,
  bound: readonly PodRecord[],
  nowMs: number,
): ClusterLoad {
  const pods = bound.filter((pod) => !pod.nodeBound && !pod.terminating && !pod.runsToCompletion).length;
  const level = before && Math.abs(pods - before.pods) <= TOLERANCE * before.pods ? before : { pods, sinceMs: nowMs };
  return { ...level, peak: nextPeak(before?.peak, pods, nowMs) };
}

export const steadyFromMs = ({ pods, sinceMs, peak }: ClusterLoad, consolidateAfter: Millis): number =>
  sinceMs + consolidateAfter * STEADY_FOR[pods <= FALLEN * peak.pods ? 'afterFall' : 'otherwise'];
