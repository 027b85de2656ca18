import type { Millis } from '../../../model/text/duration.ts';
import { shapeFamilyOf } from '../../../model/kubernetes/pods/shape.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { PlannedPods } from '../../../model/snapshot.ts';
import { retryDelay } from '../../../model/retry-delay.ts';
import type { Arrival } from '../state/tracked-launch.ts';
import type { PodShapeBackoff } from '../../../model/stored/state.ts';

/**
 * A miss is a node that a pod did not run on although it was bought for it. One is allowed, since that is how a wrong
 * estimate of an instance type is corrected.
 */
const MISSES_ALLOWED = 1;
const MAX_BACKOFF_MS = 6 * 3_600_000;
const FORGET_MS = 24 * 3_600_000;
const MAX_ENTRIES = 1000;

/** What the latest plan says, by shape key. */
interface Evidence {
  podsOn: (nodeName: string) => Iterable<PodRecord> | undefined;
  /** Shapes that have pending pods. */
  pending: ReadonlySet<string>;
  /** Shapes that the plan would buy for. */
  buying: ReadonlySet<string>;
  /** Whether the plan puts pods of the shape on the node, and the scheduler has not had long enough to disagree. */
  expects: (nodeName: string, shape: string) => boolean;
  /** Shapes that the scheduler keeps refusing, although they seem to fit. */
  refused: ReadonlySet<string>;
}

/** Stops purchases for pods that keep failing to run on the nodes bought for them, whatever the cause. */
export class PodShapeBackoffs {
  readonly #shapes: Map<string, PodShapeBackoff>;
  /**
   * By node name. `open`: the shapes planned for it that have neither run nor missed yet. `missed`: those that missed,
   * and may still run there.
   */
  readonly #watched = new Map<
    string,
    { plannedPods: PlannedPods; open: Set<string>; missed: Set<string>; orderedMs: number }
  >();
  readonly #seen = new WeakMap<object, Set<string>>();
  readonly #save: (list: PodShapeBackoff[]) => void;
  readonly #now: () => number;

  constructor(stored: PodShapeBackoff[], save: (list: PodShapeBackoff[]) => void, now = Date.now) {
    this.#now = now;
    this.#shapes = new Map(stored.map((entry) => [entry.shape, entry]));
    this.#save = save;
  }

  isBackedOff(shape: string): boolean {
    return this.#now() < (this.#shapes.get(shapeFamilyOf(shape))?.untilMs ?? 0);
  }

  watch(arrivals: readonly Arrival[]): void {
    for (const { launch, node, plannedPods } of arrivals) {
      const seen = this.#seen.get(launch) ?? new Set();
      if (!seen.has(node.uid))
        this.#watched.set(node.name, {
          plannedPods,
          open: new Set(Object.keys(plannedPods)),
          missed: new Set(),
          orderedMs: launch.trackedSinceMs,
        });
      this.#seen.set(launch, seen.add(node.uid));
    }
  }

  /** Returns whether a shape has just been backed off, in which case the plan must not be acted on. */
  judge(evidence: Evidence, firstBackoffMs: Millis): boolean {
    const before = JSON.stringify([...this.#shapes.values()]);
    let backedOff = false;
    for (const [name, { plannedPods, open, missed, orderedMs }] of this.#watched) {
      const pods = evidence.podsOn(name);
      const here = new Set([...(pods ?? [])].filter(({ nodeBound }) => !nodeBound).map(({ shape }) => shape.key));
      // Other pods may have taken the node's capacity, which is no fault of the pods that it was bought for.
      const taken = [...here].some((shape) => !(shape in plannedPods));
      for (const shape of missed)
        if (here.has(shape) && missed.delete(shape)) this.#shapes.delete(shapeFamilyOf(shape));
      for (const shape of open) {
        if (here.has(shape)) this.#shapes.delete(shapeFamilyOf(shape));
        else if (pods && !taken && evidence.pending.has(shape)) {
          if (evidence.expects(name, shape) || !(evidence.buying.has(shape) || evidence.refused.has(shape))) continue;
          backedOff = this.#miss(shapeFamilyOf(shape), orderedMs, firstBackoffMs) || backedOff;
          missed.add(shape);
        }
        open.delete(shape);
      }
      if (!pods || open.size + missed.size === 0) this.#watched.delete(name);
    }
    for (const { shape, lastMissMs } of this.#shapes.values())
      if (lastMissMs + FORGET_MS < this.#now()) this.#shapes.delete(shape);
    const list = [...this.#shapes.values()];
    if (JSON.stringify(list) !== before) this.#save(list.slice(-MAX_ENTRIES));
    return backedOff;
  }

  #miss(shape: string, orderedMs: number, firstBackoffMs: Millis): boolean {
    const { misses: earlier = 0, lastMissMs = 0 } = this.#shapes.get(shape) ?? {};
    // Nodes that were ordered together fail together, and are one miss.
    if (orderedMs < lastMissMs) return false;
    const misses = earlier + 1;
    const backoffMs =
      misses > MISSES_ALLOWED
        ? retryDelay({ firstMs: firstBackoffMs, maxMs: MAX_BACKOFF_MS }, misses - MISSES_ALLOWED - 1)
        : 0;
    this.#shapes.set(shape, { shape, misses, lastMissMs: this.#now(), untilMs: this.#now() + backoffMs });
    return backoffMs > 0;
  }
}
