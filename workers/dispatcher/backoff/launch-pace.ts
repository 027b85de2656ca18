import type { ProfileOffering } from '../../../model/catalog/backoff.ts';
import type { Millis } from '../../../model/text/duration.ts';
import type { PlannedPods } from '../../../model/snapshot.ts';

/**
 * Launches follow each other without a pause until this many in a row, over at least this long, have made no machine.
 */
const FREE = { failures: 10, ms: 30_000 };
/** Together with the ten seconds until the next plan, this still gives each pod a new launch within 30 s. */
const PAUSE_MS = 15_000;
/** Failures that are further apart are not in a row. */
const FORGET_MS = 120_000;

type Bought = Pick<ProfileOffering, 'profile' | 'capacityType' | 'reservationId'>;

/**
 * One key for each pod shape. A node bought for `replicas` or `minNodes` has no planned pods, and gets the empty shape.
 */
function keysOf({ profile, capacityType, reservationId }: Bought, plannedPods: readonly PlannedPods[]): string[] {
  const shapes = new Set(plannedPods.flatMap((ofMachine) => Object.keys(ofMachine)));
  return [...(shapes.size > 0 ? shapes : [''])].map((shape) => `${profile} ${reservationId ?? capacityType} ${shape}`);
}

/**
 * Spaces out the launches of pods for which the cloud refuses everything. They would otherwise go through thousands of
 * offerings as fast as plans can be made. Other pods, profiles and capacity types are not delayed.
 */
export class LaunchPace {
  readonly #failures = new Map<string, { count: number; firstMs: number; lastMs: number }>();

  note(bought: Bought, plannedPods: readonly PlannedPods[], made: number, atMs: number): void {
    for (const [key, { lastMs }] of this.#failures) if (lastMs + FORGET_MS < atMs) this.#failures.delete(key);
    for (const key of keysOf(bought, plannedPods)) {
      const { count = 0, firstMs = atMs } = this.#failures.get(key) ?? {};
      if (made > 0) this.#failures.delete(key);
      else this.#failures.set(key, { count: count + 1, firstMs, lastMs: atMs });
    }
  }

  isDue(bought: Bought, plannedPods: readonly PlannedPods[], nowMs: number, longestPause: Millis): boolean {
    return keysOf(bought, plannedPods).some((key) => {
      const { count = 0, firstMs = 0, lastMs = 0 } = this.#failures.get(key) ?? {};
      return count < FREE.failures || lastMs - firstMs < FREE.ms || nowMs >= lastMs + Math.min(PAUSE_MS, longestPause);
    });
  }
}
