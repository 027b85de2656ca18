/** Keeps the writes that steer a scale-in to a steady rate, and backs off those that fail. */
import { retryDelay } from '../../../model/retry-delay.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';

export const PASS_MS = 1000;
/** An object gets no new mark for this long after a write, so a plan that wavers causes few writes. */
const REST_MS = 30_000;
const BACKOFF = { firstMs: 10_000, maxMs: 3_600_000 };
/** For all writes, after a whole pass of failures, as when a permission is missing. */
const COMMON_BACKOFF = { firstMs: 2000, maxMs: 60_000 };

export interface Write {
  uid: string;
  /** As in "Could not update …". */
  what: string;
  /** Writes with the same scope are backed off together: a policy that refuses one pod refuses its whole workload. */
  scope: string;
  /** A removal never waits for the object's rest to end. */
  isRemoval: boolean;
  /** In place of `REST_MS`. */
  restMs?: number;
  /** Resolves to whether the object was changed. */
  send: () => Promise<boolean>;
}

type Context = Pick<TermContext, 'log' | 'metrics' | 'now' | 'signal'>;

export class PacedWrites {
  readonly #context: Context;
  readonly #kind: 'pod' | 'node';
  readonly #perPass: number;
  /** By uid, the oldest first. */
  readonly #writtenMs = new Map<string, number>();
  readonly #backoffs = new Map<string, { failures: number; untilMs: number }>();
  #common = { failures: 0, untilMs: 0 };

  constructor(context: Context, kind: 'pod' | 'node', perPass: number) {
    this.#context = context;
    this.#kind = kind;
    this.#perPass = perPass;
  }

  /** Sends the first few that are due, one after the other. Those that have failed before come last. Never throws. */
  async pass(writes: readonly Write[]): Promise<void> {
    const { now, signal } = this.#context;
    this.#forgetOld();
    if (now() < this.#common.untilMs) return;
    const { fresh = [], again = [] } = Object.groupBy(writes, ({ scope }) =>
      this.#backoffs.has(scope) ? 'again' : 'fresh',
    );
    let [sent, failed] = [0, 0];
    for (const write of [...fresh, ...again]) {
      if (sent === this.#perPass || signal.aborted) break;
      if (!this.#isDue(write)) continue;
      sent++;
      if (!(await this.#send(write))) failed++;
    }
    const { failures } = this.#common;
    if (failed === this.#perPass)
      this.#common = { failures: failures + 1, untilMs: now() + retryDelay(COMMON_BACKOFF, failures) };
    else if (failed < sent) this.#common = { failures: 0, untilMs: 0 };
  }

  #isDue({ uid, scope, isRemoval, restMs = REST_MS }: Write): boolean {
    const restedMs = isRemoval ? 0 : (this.#writtenMs.get(uid) ?? -Infinity) + restMs;
    return this.#context.now() >= Math.max(restedMs, this.#backoffs.get(scope)?.untilMs ?? 0);
  }

  /** Returns false if it failed. */
  async #send({ uid, what, scope, isRemoval, send }: Write): Promise<boolean> {
    const { log, metrics, now } = this.#context;
    const kind = this.#kind;
    try {
      if (await send()) metrics.scaleInWrites.inc({ kind, outcome: isRemoval ? 'removed' : 'written' });
      this.#backoffs.delete(scope);
      this.#writtenMs.delete(uid);
      this.#writtenMs.set(uid, now());
      return true;
    } catch (error) {
      metrics.scaleInWrites.inc({ kind, outcome: 'failed' });
      log[this.#backoffs.size === 0 ? 'warn' : 'debug'](
        { event: 'ScaleInWriteFailed' },
        `Could not update ${what}: ${messageOf(error)}. Neap tries again at growing intervals, and scales as usual. To stop these writes, set disruption.steerScaleIn: false.`,
      );
      const { failures = 0 } = this.#backoffs.get(scope) ?? {};
      this.#backoffs.set(scope, { failures: failures + 1, untilMs: now() + retryDelay(BACKOFF, failures) });
      return false;
    }
  }

  #forgetOld(): void {
    const oldMs = this.#context.now() - BACKOFF.maxMs;
    for (const [scope, { untilMs }] of this.#backoffs) if (untilMs < oldMs) this.#backoffs.delete(scope);
    for (const [uid, writtenMs] of this.#writtenMs) {
      if (writtenMs >= oldMs) break;
      this.#writtenMs.delete(uid);
    }
  }
}
