/** The total that the pods have requested over the last hour, and what that suggests for the next minutes. */
import { sumOf } from '../../model/collections/sums.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { wouldMove, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';

export interface Amounts {
  cpu: number;
  memory: number;
}

/** In milli-CPUs, like every figure here that names no resource. */
export interface DemandSample {
  atMs: number;
  all: number;
  /** Without Jobs, whose coming and going would hide a slow trend. */
  services: number;
  /** Neap had just evicted a pod, so the total may lack its successor, or have a surge pod too many. */
  evicting?: true;
}

export interface Forecast {
  /** The oldest first. */
  samples: DemandSample[];
  /** What the pods request now. */
  total: Amounts;
  /** How much more they are expected to request, if the total has been rising steadily. */
  growth?: number;
  /** Pods keep coming or going. */
  isChurning: boolean;
  /** Neap has just evicted a pod, whose successor may not run yet. */
  isEvicting: boolean;
  /** The largest recent rise in CPU. Undefined while the samples do not reach back far enough to tell. */
  recentRise?: number;
}

const SAMPLE_MS = 5000;
/** A trend counts if it shows in three periods in a row, and is expected to last for one more. */
const PERIODS_MS = [10_000, 30_000, 90_000, 5 * MINUTE_MS, 10 * MINUTE_MS, 20 * MINUTE_MS];
const KEPT_MS = 3 * PERIODS_MS.at(-1)!;
const CHURN = { withinMs: 30 * MINUTE_MS, changes: 4 };
/** A StatefulSet makes a successor only when the evicted pod has stopped. */
const SUCCESSOR_WITHIN_MS = 2 * MINUTE_MS;
const RISE = { withinMs: 15 * MINUTE_MS, overMs: 2 * MINUTE_MS };

export const requested = (pods: readonly PodRecord[], resource: keyof Amounts): number =>
  sumOf(pods, ({ shape }) => shape.requests[resource] ?? 0);

function nextSamples(before: readonly DemandSample[], sample: DemandSample): DemandSample[] {
  const oldest = before.findLastIndex(({ atMs }) => atMs <= sample.atMs - KEPT_MS);
  const isCrowded = before.length > 1 && sample.atMs - before.at(-2)!.atMs < SAMPLE_MS;
  return [...before.slice(Math.max(oldest, 0), isCrowded ? -1 : undefined), sample];
}

/**
 * The median rise of the three periods, each of which must show one. So one burst of pods, however large, is no
 * trend.
 */
function growthOf(samples: readonly DemandSample[], series: 'all' | 'services'): number[] {
  const nowMs = samples.at(-1)!.atMs;
  return PERIODS_MS.flatMap((periodMs) => {
    const ends = [0, 1, 2, 3].flatMap(
      (n) => samples.findLast(({ atMs }) => atMs <= nowMs - n * periodMs)?.[series] ?? [],
    );
    const rises = ends.slice(1).map((start, n) => ends[n]! - start);
    return rises.length === 3 && Math.min(...rises) > 0 ? rises.sort((a, b) => a - b)[1]! : [];
  });
}

function recentRiseOf(samples: readonly DemandSample[]): number | undefined {
  const fromMs = samples.at(-1)!.atMs - RISE.withinMs;
  if (samples[0]!.atMs > fromMs) return undefined;
  let rise = 0;
  for (let end = samples.length - 1; samples[end]!.atMs > fromMs; end--) {
    const { atMs, all } = samples[end]!;
    // A sample stands until the next one.
    for (let start = end - 1; start >= 0 && samples[start + 1]!.atMs > atMs - RISE.overMs; start--)
      rise = Math.max(rise, all - samples[start]!.all);
  }
  return rise;
}

/**
 * Leaves out the changes that Neap's own evictions make: those after which the total is soon back where it was, or
 * still may be. Otherwise a long drain would look like pods that come and go.
 */
function withoutEvictions(samples: readonly DemandSample[]): DemandSample[] {
  const kept: DemandSample[] = [];
  for (const [n, sample] of samples.entries()) {
    const level = kept.at(-1)?.all ?? sample.all;
    const endMs = sample.atMs + SUCCESSOR_WITHIN_MS;
    const recovers = () =>
      endMs > samples.at(-1)!.atMs || samples.slice(n).some(({ atMs, all }) => atMs <= endMs && all === level);
    if (!(sample.evicting && sample.all !== level && recovers())) kept.push(sample);
  }
  return kept;
}

function isChurning(samples: readonly DemandSample[], nowMs: number): boolean {
  const fromMs = nowMs - CHURN.withinMs;
  const changes = samples.filter(({ atMs, all }, n) => atMs > fromMs && all !== (samples[n - 1]?.all ?? all));
  // A burst takes some seconds, and counts once.
  return new Set(changes.map(({ atMs }) => Math.floor(atMs / MINUTE_MS))).size >= CHURN.changes;
}

/** `before` are the `samples` of the last forecast. */
export function forecastOf(
  before: readonly DemandSample[],
  { bound, pending }: Snapshot,
  nowMs: number,
  lastEvictionMs = -Infinity,
): Forecast {
  const pods = bound.concat(pending).filter((pod) => wouldMove(pod) && !pod.detached);
  const services = pods.filter(({ runsToCompletion }) => !runsToCompletion);
  const isEvicting = nowMs < lastEvictionMs + SUCCESSOR_WITHIN_MS;
  const samples = nextSamples(before, {
    atMs: nowMs,
    all: requested(pods, 'cpu'),
    services: requested(services, 'cpu'),
    ...(isEvicting && { evicting: true }),
  });
  return {
    samples,
    total: { cpu: samples.at(-1)!.all, memory: requested(pods, 'memory') },
    growth: Math.max(0, ...growthOf(samples, 'all'), ...growthOf(samples, 'services')) || undefined,
    isChurning: isChurning(withoutEvictions(samples), nowMs),
    isEvicting,
    recentRise: recentRiseOf(samples),
  };
}
