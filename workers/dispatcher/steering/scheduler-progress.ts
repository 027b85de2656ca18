import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';

/**
 * Watches which pods stop pending, to tell a scheduler that has not reached some pods yet from one that will not bind
 * them.
 */
export class SchedulerProgress {
  /** By uid. */
  #pending = new Map<string, { shape: string; sinceMs: number }>();
  /** The shapes of the pods that left between the last two looks, and when the oldest was first seen. */
  #leftShapes = new Set<string>();
  #oldestLeftMs = Infinity;

  look(pending: Iterable<PodRecord>, nowMs: number): void {
    const left = this.#pending;
    this.#pending = new Map();
    for (const { uid, shape } of pending) {
      this.#pending.set(uid, left.get(uid) ?? { shape: shape.key, sinceMs: nowMs });
      left.delete(uid);
    }
    this.#leftShapes = new Set(left.values().map(({ shape }) => shape));
    this.#oldestLeftMs = left.values().reduce((oldest, { sinceMs }) => Math.min(oldest, sinceMs), Infinity);
  }

  /**
   * Whether the last look saw progress for pods whose node has been usable since `usableSinceMs`. The scheduler takes
   * one pod at a time, so any pod that was pending by then may be ahead of them. Later pods count only if they have the
   * same shape, since pods that spread over zones bind in turns. If all pods counted, a busy cluster would keep a
   * useless node tainted.
   */
  advancedFor(pods: PodRecord[], usableSinceMs: number): boolean {
    return this.#oldestLeftMs <= usableSinceMs || pods.some(({ shape }) => this.#leftShapes.has(shape.key));
  }
}
