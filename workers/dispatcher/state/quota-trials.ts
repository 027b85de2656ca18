/**
 * Which quota counts a machine, and by how much, is Neap's reading of the cloud's documents. So that a mistake cannot
 * keep a pod waiting for good, plans leave out for a moment a quota that has long done so. The cloud then decides, and
 * the back-off after its refusal spaces the trials out.
 */
import { describeQuota, type Quota, quotaName } from '../../../model/quotas/quota.ts';

const WAIT_MS = 300_000;
const TRIAL_MS = 60_000;

const roomIn = ({ limit, used }: Quota) => limit - used;

/** Quotas are kept by their `quotaName`. */
export class QuotaTrials {
  #reachedSinceMs = new Map<string, number>();
  #trial = { names: new Set<string>(), untilMs: 0 };
  /** The room that each quota had when it was last left out. */
  readonly #tried = new Map<string, number>();

  /** Takes each reading. `isReached` says by its `describeQuota` whether a quota keeps a pod from getting a node. */
  observe(quotas: readonly Quota[], isReached: (quota: string) => boolean, nowMs: number): void {
    const reached = quotas.filter((quota) => isReached(describeQuota(quota)));
    const before = this.#reachedSinceMs;
    this.#reachedSinceMs = new Map(reached.map(quotaName).map((name) => [name, before.get(name) ?? nowMs]));
    if (nowMs >= this.#trial.untilMs) {
      if (!this.#reachedSinceMs.values().some((sinceMs) => nowMs - sinceMs >= WAIT_MS)) return;
      this.#trial = { names: new Set(), untilMs: nowMs + TRIAL_MS };
    }
    // A second quota that bars the same pod shows only once the first is left out, and joins its trial.
    for (const quota of reached) {
      this.#trial.names.add(quotaName(quota));
      this.#tried.set(quotaName(quota), roomIn(quota));
    }
    this.#reachedSinceMs.clear();
  }

  isRunning(nowMs: number): boolean {
    return nowMs < this.#trial.untilMs;
  }

  isLeftOut(quota: Quota, nowMs: number): boolean {
    return this.isRunning(nowMs) && this.#trial.names.has(quotaName(quota));
  }

  /** True once, when the quota has more room than at its trial. The back-off that the trial caused should then end. */
  hasEased(quota: Quota): boolean {
    return roomIn(quota) > (this.#tried.get(quotaName(quota)) ?? Infinity) && this.#tried.delete(quotaName(quota));
  }
}
