import { isDeepStrictEqual } from 'node:util';
import { Worker } from 'node:worker_threads';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';
import { compactHeader, type Change } from './planner-replica.ts';
import type { JobResult, JobInput, Jobs, JobRequest } from './planner-entry.ts';

const CHANGES_PER_MESSAGE = 500;
const GATHER_MS = 200;
/** By default each thread would keep 200 MiB for its short-lived objects. */
const YOUNG_HEAP_MIB = 48;

/**
 * Runs the planner off the main thread, where a long plan would hold up the watches and cost the Lease. The thread has
 * its own copy of the Nodes, the bound pods and the supporting objects: sending them with each job would take longer than the job.
 */
export class PlannerThread {
  readonly #cache: ClusterCache;
  readonly #changes: Change[] = [];
  /** The thread answers in the order in which it was asked. */
  readonly #awaited: PromiseWithResolvers<unknown>[] = [];
  #thread: Worker;
  /** The catalogs that the thread has. */
  #catalogs: readonly ProfileCatalog[] | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(cache: ClusterCache) {
    this.#cache = cache;
    this.#thread = this.#start();
    cache.on('mirrored', (change) => this.#note(change));
  }

  /** The job sees the cache as it is at this call, so take `input` in the same turn of the event loop. */
  async run<Job extends keyof Jobs>(job: Job, input: JobInput<Job>, signal: AbortSignal) {
    signal.throwIfAborted();
    this.#flush();
    this.#send(input.snapshot.catalogs);
    const snapshot = compactHeader({ ...input.snapshot, catalogs: [] }, this.#cache.nodes.items);
    this.#thread.postMessage({ job, input: { ...input, snapshot } } satisfies JobRequest);
    const answer = Promise.withResolvers<unknown>();
    const giveUp = () => answer.reject(signal.reason);
    this.#awaited.push(answer);
    signal.addEventListener('abort', giveUp);
    return (await answer.promise.finally(() => signal.removeEventListener('abort', giveUp))) as ReturnType<Jobs[Job]>;
  }

  async stop(): Promise<void> {
    await this.#thread.terminate();
  }

  /** Only when they have changed: a copy takes longer than a small plan, and the planner caches by their identity. */
  #send(catalogs: readonly ProfileCatalog[]): void {
    if (!isDeepStrictEqual(catalogs, this.#catalogs)) this.#thread.postMessage({ catalogs } satisfies JobRequest);
    this.#catalogs = catalogs;
  }

  #note(change: Change): void {
    if (this.#changes.push(change) >= CHANGES_PER_MESSAGE) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), GATHER_MS).unref();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#changes.length > 0) this.#thread.postMessage({ changes: this.#changes.splice(0) } satisfies JobRequest);
  }

  #start(): Worker {
    return new Worker(new URL('./planner-entry.js', import.meta.url), {
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MIB },
    })
      .on('message', (answer: JobResult) => {
        const awaited = this.#awaited.shift();
        if ('error' in answer) awaited?.reject(answer.error);
        else awaited?.resolve(answer.result);
      })
      .on('error', (error) => {
        for (const awaited of this.#awaited.splice(0)) awaited.reject(error);
        this.#thread = this.#start();
        this.#catalogs = undefined;
        for (const change of this.#cache.mirrored()) this.#note(change);
      });
  }
}
