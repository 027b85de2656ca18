/**
 * AKS gives a whole subscription 60 calls on node pools at once, and then one a second. The subscription's other clusters
 * and tools need those too, so each process of Neap's keeps to a share.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { AzureFault } from './errors.ts';

export const DEFAULT_CALLS_PER_MINUTE = 15;
/** A change never waits, and may overdraw the budget. Reads make up for this many of its calls at most. */
const MOST_OVERDRAWN = 4;
const SHARED = 'shared';

/** Calls with the same result are throttled together. A PUT has its pool's own limit, which the pool's workflow waits for. */
function limitOf(method: string, path: string): string {
  if (method !== 'PUT' && /\/agentPools(\/|$)/i.test(path)) return SHARED;
  return `${method} ${path.replace(/(?<=\/operations)\/[^/]+$/i, '')}`;
}

export class CallBudget {
  readonly #perMinute: number;
  /** When the budget will be whole again. */
  #fullAtMs = 0;
  /** By limit: until when Azure has asked for no more calls. */
  readonly #throttled = new Map<string, { untilMs: number; words: string }>();

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  /** How many calls may be made now. Negative if overdrawn. */
  get left(): number {
    return this.#perMinute - Math.max(0, this.#fullAtMs - performance.now()) / this.#msPerCall;
  }

  get #msPerCall(): number {
    return 60_000 / this.#perMinute;
  }

  /** Resolves when a call has been earned. */
  async earned(): Promise<void> {
    if (this.left < 1) await sleep((1 - this.left) * this.#msPerCall);
  }

  /** Counts a call that is about to be sent. Throws, as Azure would, until a `Retry-After` has passed. */
  spend(method: string, path: string): void {
    const [limit, nowMs] = [limitOf(method, path), performance.now()];
    for (const [each, { untilMs }] of this.#throttled) if (untilMs <= nowMs) this.#throttled.delete(each);
    const throttled = this.#throttled.get(limit);
    if (throttled) throw new AzureFault(429, throttled.words, String(Math.ceil((throttled.untilMs - nowMs) / 1000)));
    if (limit === SHARED) this.#leave(Math.max(this.left - 1, -MOST_OVERDRAWN));
  }

  /** Others are using the shared limit up, so whatever was saved is forfeit. */
  noteFault(method: string, path: string, { status, afterMs, words }: AzureFault): void {
    if (status !== 429 || method === 'PUT') return;
    const limit = limitOf(method, path);
    if (afterMs !== undefined) this.#throttled.set(limit, { untilMs: performance.now() + afterMs, words });
    if (limit === SHARED) this.#leave(Math.min(this.left, 0));
  }

  #leave(calls: number): void {
    this.#fullAtMs = performance.now() + (this.#perMinute - calls) * this.#msPerCall;
  }
}
