/** Keeps the cloud's quotas read, beside the rounds. No round waits for it, and without its figures plans know no quota. */
import { setTimeout as sleep } from 'node:timers/promises';
import { quotaReader } from '../../../activities/catalog/quotas.ts';
import type { Config } from '../../../model/config/config.ts';
import { describeQuota, type Quota, quotaName, type QuotaReading } from '../../../model/quotas/quota.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';
import { QuotaTrials } from './quota-trials.ts';

const LOOK_MS = 1000;
const USUAL_GAP_MS = 60_000;
/** While a quota keeps a pod waiting. */
const SHORT_GAP_MS = 10_000;
/** After the second failure in a row: a permission that is missing stays so, and each try is in the audit log. */
const FAILING_GAP_MS = 300_000;
/** The pause after a read is at least this multiple of the time that it took. A large account takes many calls. */
const REST_FACTOR = 10;
/** Figures of this age are no longer used. */
const STALE_MS = 300_000;

type Context = Pick<TermContext, 'config' | 'log' | 'now' | 'signal'> & { cloud: Parameters<typeof quotaReader>[0] };

interface Hooks {
  /** Whether the quota, by its `describeQuota`, keeps a pod from getting a node. */
  isReached: (quota: string) => boolean;
  /** Called after each read that worked, with the quotas that are larger than before, or have more room than at their trial. */
  onRead: (raised: readonly Quota[]) => void;
}

export class QuotaFollower {
  readonly #context: Context;
  readonly #hooks: Hooks;
  readonly #read: ReturnType<typeof quotaReader>;
  readonly #trials = new QuotaTrials();
  #reading: QuotaReading | undefined;
  #failure: { message: string; times: number } | undefined;
  #last: { endedMs: number; tookMs: number; config: Config } | undefined;

  constructor(context: Context, hooks: Hooks) {
    this.#context = context;
    this.#hooks = hooks;
    this.#read = quotaReader(context.cloud);
  }

  /** Undefined while there are no recent figures. */
  get current(): QuotaReading | undefined {
    return this.#reading && this.#context.now() < this.#reading.readAtMs + STALE_MS ? this.#reading : undefined;
  }

  /** What plans stay within: `current` without the quotas on trial. */
  get heeded(): QuotaReading | undefined {
    const [reading, nowMs] = [this.current, this.#context.now()];
    if (!reading || !this.#trials.isRunning(nowMs)) return reading;
    return { ...reading, quotas: reading.quotas.filter((quota) => !this.#trials.isLeftOut(quota, nowMs)) };
  }

  /** Why the last read failed. */
  get failure(): string | undefined {
    return this.#failure?.message;
  }

  async run(): Promise<void> {
    for (;;) {
      await this.readIfDue();
      await sleep(LOOK_MS, undefined, { signal: this.#context.signal });
    }
  }

  /** Does not throw. */
  async readIfDue(): Promise<void> {
    const { log, now } = this.#context;
    const [config, readAtMs] = [this.#context.config(), now()];
    if (this.#last?.config === config && readAtMs < this.#last.endedMs + this.#gapMs(this.#last.tookMs)) return;
    try {
      const quotas = await this.#read(config);
      const before = new Map(this.#reading?.quotas.map((quota) => [quotaName(quota), quota.limit]));
      if (this.#failure) log.info({ event: 'QuotasRead' }, "The cloud's quotas can be read again");
      [this.#reading, this.#failure] = [{ quotas, readAtMs }, undefined];
      const raised = quotas.filter(
        (quota) => this.#trials.hasEased(quota) || quota.limit > (before.get(quotaName(quota)) ?? Infinity),
      );
      this.#trials.observe(quotas, this.#hooks.isReached, now());
      this.#hooks.onRead(raised);
    } catch (error) {
      const message = messageOf(error);
      if (!this.#failure)
        log.warn({ event: 'QuotasUnread' }, `Could not read the cloud's quotas; purchases go on: ${message}`);
      this.#failure = { message, times: (this.#failure?.times ?? 0) + 1 };
    }
    this.#last = { endedMs: now(), tookMs: now() - readAtMs, config };
  }

  #gapMs(tookMs: number): number {
    if (this.#failure) return this.#failure.times > 1 ? FAILING_GAP_MS : USUAL_GAP_MS;
    const keepsPodsWaiting = this.#reading?.quotas.some((quota) => this.#hooks.isReached(describeQuota(quota)));
    return Math.max(keepsPodsWaiting ? SHORT_GAP_MS : USUAL_GAP_MS, Math.min(REST_FACTOR * tookMs, STALE_MS / 2));
  }
}
