import type { Readable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesObject, V1Status } from '@kubernetes/client-node';
import { formatDuration } from '../../../model/text/duration.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { nextRetryDelay } from '../../../model/retry-delay.ts';
import { ApiError, isUnserved, type KubeClient, type Query } from './client.ts';

export interface WatchOptions<Raw, Slim> {
  path: string;
  query?: Query;
  /** Reduces an object to what is kept of it. Undefined leaves the object out. */
  slim: (object: Raw) => Slim | undefined;
  /** Called after the store has changed. A re-list may report objects that have not. */
  onChange?: (after: Slim | undefined, before: Slim | undefined, key: string) => void;
  /** Told of each failure. The watch carries on by itself. */
  onError: (error: unknown) => void;
  /** A stream that has sent nothing for this long is treated as broken. */
  silenceMs?: number;
  /** The cluster need not serve this kind. While it does not, the store is empty and counts as current. */
  optional?: boolean;
  /** The same while the kind is forbidden, of which `onError` is told once. */
  mayBeForbidden?: boolean;
}

type WatchEvent<Raw> =
  { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: Raw } | { type: 'ERROR'; object: V1Status };

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;
const UNSERVED_RETRY_MS = 10_000;

/** Keeps a store of slim records in step with the API server: lists in pages, watches, and recovers from anything. */
export class Watch<Raw extends KubernetesObject, Slim> {
  /** By `namespace/name`, or by name alone for objects that have no namespace. */
  readonly items = new Map<string, Slim>();
  readonly #client: KubeClient;
  readonly #options: WatchOptions<Raw, Slim>;
  #resourceVersion: string | undefined;
  #attempt = new AbortController();
  #awaitingList: (() => void)[] = [];
  #retryMs = FIRST_RETRY_MS;
  #current = false;
  #wasForbidden = false;

  constructor(client: KubeClient, options: WatchOptions<Raw, Slim>) {
    this.#client = client;
    this.#options = options;
  }

  /** Whether the store is complete and the watch is keeping it up to date. */
  get current(): boolean {
    return this.#current;
  }

  /** Resolves once the store reflects a listing that began after this call. A stopped watch makes none. */
  refresh(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#awaitingList.push(resolve);
    this.#attempt.abort();
    return promise;
  }

  /** Runs until `stop` is aborted. Never rejects. */
  async run(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      this.#attempt = new AbortController();
      const signal = AbortSignal.any([stop, this.#attempt.signal]);
      try {
        // A listing is not cut short by `refresh()`, or frequent calls would let none finish.
        if (this.#resourceVersion === undefined || this.#awaitingList.length > 0) await this.#list(stop);
        await this.#follow(signal);
      } catch (error) {
        if (stop.aborted) break;
        if (signal.aborted && this.#resourceVersion !== undefined) continue;
        this.#fail(error);
      }
      await sleep(this.#retryMs * (0.5 + Math.random() / 2), undefined, { signal: stop }).catch(() => undefined);
    }
    this.#current = false;
  }

  #fail(error: unknown): void {
    const code = error instanceof ApiError ? error.code : undefined;
    if (isUnserved(error) && this.#options.optional) return this.#takeAsUnserved();
    if (code === 403 && this.#options.mayBeForbidden) {
      if (!this.#wasForbidden) this.#options.onError(error);
      this.#wasForbidden = true;
      return this.#takeAsUnserved();
    }
    this.#current = false;
    this.#retryMs = nextRetryDelay(this.#retryMs, LONGEST_RETRY_MS);
    // 410: our version is too old, which is routine. 504: it is newer than the server's, as after a restore.
    if (code === 410 || code === 504) this.#resourceVersion = undefined;
    if (code !== 410) this.#options.onError(error);
  }

  #takeAsUnserved(): void {
    for (const key of [...this.items.keys()]) this.#store(key, undefined);
    this.#resourceVersion = undefined;
    this.#current = true;
    this.#retryMs = UNSERVED_RETRY_MS;
    for (const resolve of this.#awaitingList.splice(0)) resolve();
  }

  async #list(signal: AbortSignal): Promise<void> {
    const waiting = this.#awaitingList.length;
    const unseen = new Set(this.items.keys());
    let resourceVersion: string | undefined;
    this.#resourceVersion = undefined;
    for await (const page of this.#client.pages<Raw>(this.#options.path, this.#options.query, signal)) {
      for (const object of page.items) {
        const key = keyOf(object);
        unseen.delete(key);
        this.#store(key, object);
      }
      resourceVersion = page.metadata.resourceVersion;
    }
    for (const key of unseen) this.#store(key, undefined);
    this.#resourceVersion = resourceVersion;
    this.#current = true;
    for (const resolve of this.#awaitingList.splice(0, waiting)) resolve();
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { path, query, silenceMs = 150_000 } = this.#options;
    const silent = new AbortController();
    const silence = setTimeout(() => silent.abort(), silenceMs);
    // A kind that never changes gets no bookmarks either, so the server is asked to end the stream before it looks
    // broken.
    const timeoutSeconds = String(Math.ceil((silenceMs * 0.8) / 1000));
    try {
      const response = await this.#client.open('GET', path, {
        query: {
          ...query,
          timeoutSeconds,
          watch: 'true',
          allowWatchBookmarks: 'true',
          resourceVersion: this.#resourceVersion,
        },
        signal: AbortSignal.any([signal, silent.signal]),
      });
      this.#current = true;
      for await (const lines of wholeLines(response)) {
        silence.refresh();
        for (const line of lines) this.#apply(JSON.parse(line) as WatchEvent<Raw>);
        // A burst of events would hold up every timer until its end.
        await setImmediate();
      }
    } catch (error) {
      throw silent.signal.aborted
        ? new Error(`the watch of ${path} was silent for ${formatDuration(silenceMs)}`)
        : error;
    } finally {
      clearTimeout(silence);
    }
  }

  #apply(event: WatchEvent<Raw>): void {
    if (event.type === 'ERROR') throw new ApiError(event.object.code ?? 500, event.object);
    if (event.type !== 'BOOKMARK')
      this.#store(keyOf(event.object), event.type === 'DELETED' ? undefined : event.object);
    this.#resourceVersion = event.object.metadata?.resourceVersion;
    // Only an event proves that the stream works: a server may accept every watch and then fail it.
    this.#retryMs = FIRST_RETRY_MS;
  }

  #store(key: string, object: Raw | undefined): void {
    try {
      const before = this.items.get(key);
      const after = object && this.#options.slim(object);
      if (after === undefined) this.items.delete(key);
      else this.items.set(key, after);
      if (after !== undefined || before !== undefined) this.#options.onChange?.(after, before, key);
    } catch (error) {
      // One object that cannot be handled must not stop the watch of all the others.
      this.#options.onError(new Error(`${key}: ${messageOf(error)}`));
    }
  }
}

/** Unlike `readline`, drops a last line that was cut short. The next stream sends that event again. */
async function* wholeLines(stream: Readable): AsyncGenerator<string[]> {
  let rest = '';
  for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() ?? '';
    yield lines;
  }
}

function keyOf({ metadata }: KubernetesObject): string {
  return metadata?.namespace ? `${metadata.namespace}/${metadata.name}` : (metadata?.name ?? '');
}
