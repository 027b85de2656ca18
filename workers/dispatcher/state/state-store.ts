import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../../model/text/errors.ts';
import { nextRetryDelay } from '../../../model/retry-delay.ts';
import type { StoredState } from '../../../model/stored/state.ts';

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 15_000;

type Change = Partial<StoredState>;

interface StoreOptions {
  /** Resolves to `fenced`, having written nothing, if a later term has the ConfigMap. */
  write: (change: Change) => Promise<StoredState | 'fenced'>;
  log: Pick<Logger, 'warn'>;
  /** Aborted when the term ends. */
  signal: AbortSignal;
  onFenced: () => void;
}

/** One term's writer of the state ConfigMap. It retries until the term ends, and writes only each key's last value. */
export class StateStore {
  readonly #options: StoreOptions;
  readonly #unsaved = new Map<keyof StoredState, Change>();
  readonly #failing = new Set<keyof StoredState>();
  #lastPass = Promise.resolve();
  #running = false;
  #fenced = false;

  constructor(options: StoreOptions) {
    this.#options = options;
  }

  save<Key extends keyof StoredState>(key: Key, value: StoredState[Key]): void {
    this.#unsaved.set(key, { [key]: value });
    if (!this.#running) void this.#run();
  }

  saver<Key extends keyof StoredState>(key: Key): (value: StoredState[Key]) => void {
    return (value) => this.save(key, value);
  }

  /** Tries once, now, to write all that is unsaved. What fails is retried in the background. */
  flush(): Promise<void> {
    return (this.#lastPass = this.#lastPass.then(() => this.#pass()));
  }

  get #over(): boolean {
    return this.#fenced || this.#options.signal.aborted;
  }

  async #run(): Promise<void> {
    const { signal } = this.#options;
    this.#running = true;
    for (let retryMs = FIRST_RETRY_MS; this.#unsaved.size > 0 && !this.#over;) {
      await this.flush();
      if (this.#failing.size === 0) continue;
      await sleep(retryMs, undefined, { signal }).catch(() => undefined);
      retryMs = nextRetryDelay(retryMs, MAX_RETRY_MS);
    }
    this.#running = false;
  }

  /** One write for each key, so that a value which the API server refuses holds up no other. */
  async #pass(): Promise<void> {
    const { write, log, onFenced } = this.#options;
    for (const [key, change] of [...this.#unsaved]) {
      if (this.#over) return;
      try {
        this.#fenced = (await write(change)) === 'fenced';
        this.#failing.delete(key);
        if (this.#fenced) onFenced();
        else if (this.#unsaved.get(key) === change) this.#unsaved.delete(key);
      } catch (error) {
        if (!this.#failing.has(key)) log.warn(`Could not save the state's ${key}; retrying: ${messageOf(error)}`);
        this.#failing.add(key);
      }
    }
  }
}
