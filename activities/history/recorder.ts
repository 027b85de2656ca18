/** Sends entries to the `history` workflow. Each process has one recorder. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { recordSignal, takeBatch } from '../../model/history/batches.ts';
import { bounded, type HistoryEntry } from '../../model/history/entry.ts';
import { HISTORY_ID, TASK_QUEUE } from '../../model/messages/names.ts';
import { messageOf } from '../../model/text/errors.ts';
import { briefly } from '../briefly.ts';

/** What is kept while Temporal is away. */
const LONGEST_QUEUE = 20_000;
/** Entries that arrive meanwhile share the next signal. */
const PAUSE_MS = 100;
const RETRY_MS = 2000;
const SIGNAL_TIMEOUT_MS = 10_000;

export type NewEntry = Omit<HistoryEntry, 'atMs'> & { atMs?: number };

export class HistoryRecorder {
  readonly #temporal: Client;
  readonly #log: Pick<Logger, 'warn'>;
  readonly #queue: HistoryEntry[] = [];
  /** Resolves when the queue is next empty. Undefined while nothing is being sent. */
  #sent?: PromiseWithResolvers<void>;
  #failing = false;
  #dropped = 0;

  constructor(temporal: Client, log: Pick<Logger, 'warn'>) {
    this.#temporal = temporal;
    this.#log = log;
  }

  /**
   * Never rejects. It resolves once Temporal has the entries, but waits two seconds at most, and not at all while
   * Temporal is known to be away. They are then sent later, unless the process ends first.
   */
  async record(...entries: readonly NewEntry[]): Promise<void> {
    if (entries.length === 0) return;
    for (const { atMs = Date.now(), ...entry } of entries) {
      if (this.#queue.length < LONGEST_QUEUE) this.#queue.push(bounded({ atMs, ...entry }));
      else this.#dropped++;
    }
    if (!this.#sent) {
      this.#sent = Promise.withResolvers();
      void this.#sendAll();
    }
    await this.flush();
  }

  /** Waits as `record` does, for all that has been recorded. */
  async flush(): Promise<void> {
    if (this.#sent && this.#queue.length > 0 && !this.#failing) await briefly(this.#sent.promise);
  }

  async #sendAll(): Promise<void> {
    while (this.#queue.length > 0) {
      await this.#send(takeBatch(this.#queue.slice(0, 500)));
      if (this.#queue.length === 0) {
        this.#sent?.resolve();
        this.#sent = Promise.withResolvers();
      }
      await sleep(this.#failing ? RETRY_MS : PAUSE_MS, undefined, { ref: false });
    }
    this.#sent = undefined;
  }

  /** The batch stays in the queue until it is stored. One that is stored twice is shown once. */
  async #send(batch: HistoryEntry[]): Promise<void> {
    try {
      await this.#temporal.withDeadline(Date.now() + SIGNAL_TIMEOUT_MS, () =>
        this.#temporal.workflow.signalWithStart('history', {
          workflowId: HISTORY_ID,
          taskQueue: TASK_QUEUE.workflows,
          signal: recordSignal,
          signalArgs: [batch],
        }),
      );
      this.#queue.splice(0, batch.length);
      if (this.#dropped > 0) this.#log.warn(`The history lacks ${this.#dropped} entries that Temporal did not take`);
      [this.#failing, this.#dropped] = [false, 0];
    } catch (error) {
      if (!this.#failing) this.#log.warn(`Cannot record the history, and will try again: ${messageOf(error)}`);
      this.#failing = true;
    }
  }
}
