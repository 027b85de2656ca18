/** The evictions of the last day, by workload. */
import { DAY_MS, type Millis } from '../../model/text/duration.ts';
import { keepsNode, type RemovalCause } from '../../model/disruption/reasons.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';

/** Evictions this close together share a record. */
const MERGE_MS = 10 * 60_000;
/** An eviction is noticed after it happens, by another clock, and a pod's creation time is cut to the second. */
const LEEWAY_MS = 5000;

/** Stored, so fields are only added. */
export interface EvictionRecord {
  workload: string;
  firstMs: number;
  lastMs: number;
  count: number;
  /** They were made to spread the workload again. */
  rebalance?: boolean;
  /** They were made to replace a drifted or expired node, or by a migration. */
  replacement?: boolean;
}

export class Evictions {
  readonly #byWorkload: Map<string, EvictionRecord[]>;

  constructor(records: readonly EvictionRecord[]) {
    this.#byWorkload = Map.groupBy(records, ({ workload }) => workload);
  }

  /** The oldest first. */
  records(nowMs: number): EvictionRecord[] {
    for (const workload of this.#byWorkload.keys()) {
      const recent = this.#recent(workload, nowMs);
      if (recent.length > 0) this.#byWorkload.set(workload, recent);
      else this.#byWorkload.delete(workload);
    }
    return [...this.#byWorkload.values()].flat().sort((a, b) => a.lastMs - b.lastMs);
  }

  add(workload: string, nowMs: number, cause?: RemovalCause): void {
    const kind = {
      ...(keepsNode(cause) && { rebalance: true }),
      ...((cause === 'drift' || cause === 'expiry' || cause === 'migration') && { replacement: true }),
    };
    const records = this.#recent(workload, nowMs);
    const last = records.at(-1);
    const isAlike = last?.rebalance === kind.rebalance && last?.replacement === kind.replacement;
    if (last && isAlike && nowMs < last.firstMs + MERGE_MS)
      records[records.length - 1] = { ...last, lastMs: nowMs, count: last.count + 1 };
    else records.push({ workload, firstMs: nowMs, lastMs: nowMs, count: 1, ...kind });
    this.#byWorkload.set(workload, records);
  }

  /**
   * Those that count for `evictionsPerDay`. Nodes that are replaced one by one end up badly packed, so a rollout must not
   * use up the evictions that would mend that.
   */
  countOf(workload: string, nowMs: number): number {
    return this.#recent(workload, nowMs).reduce((sum, { count, replacement }) => sum + (replacement ? 0 : count), 0);
  }

  /** Nothing links a pod to the one that it replaced, so all that its workload has made since count as moved. */
  cooldownEndsMs({ workload, createdMs = 0 }: PodRecord, cooldown: Millis): number {
    const before = this.#byWorkload
      .get(workload?.id ?? '')
      ?.findLast(({ firstMs }) => firstMs - LEEWAY_MS <= createdMs);
    return before ? before.lastMs + cooldown : 0;
  }

  #recent(workload: string, nowMs: number): EvictionRecord[] {
    return this.#byWorkload.get(workload)?.filter(({ lastMs }) => lastMs + DAY_MS > nowMs) ?? [];
  }
}
