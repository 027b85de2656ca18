import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Millis } from '../model/text/duration.ts';
import { messageOf } from '../model/text/errors.ts';

const RETRY_AFTER_MS = 30_000;
const MAX_WAIT_MS = 2000;

export interface Cached<T> {
  (): Promise<T>;
  /** Reads the source now, and returns the last good value if that fails or is slow. */
  latest(): Promise<T>;
}

/** A copy of the last good value that outlives the process. */
export interface Stored<T> {
  /** Does not throw. */
  read(): Promise<T | undefined>;
  noteLoaded(value: T): void;
  noteFailure(): void;
}

interface Source<T> {
  what: string;
  maxAge: Millis | (() => Millis);
  load: () => Promise<T>;
  /** Used if the first load fails or is slow. */
  stored?: Stored<T>;
  /** Used until the first load works, if nothing is stored. Without it, the caller gets the error. */
  fallback?: T;
}

/**
 * Only the first read waits. After that, a read of an old value returns it and starts a refresh in the background. A
 * failed refresh keeps the last good value, and one that finds no change keeps the same object.
 */
export function cached<T extends object | string>(log: Logger, source: Source<T>): Cached<T> {
  let value: T | undefined;
  let readAtMs = 0;
  let failed = false;
  let loading: Promise<T> | undefined;

  async function restore(): Promise<T | undefined> {
    const isUnknown = () => value === undefined || value === source.fallback;
    const stored = isUnknown() ? await source.stored?.read() : undefined;
    if (stored !== undefined && isUnknown()) value = stored;
    return value;
  }

  async function refresh(): Promise<T> {
    try {
      const fresh = await source.load();
      if (value === undefined || !isDeepStrictEqual(fresh, value)) value = fresh;
      failed = false;
      source.stored?.noteLoaded(value);
    } catch (error) {
      source.stored?.noteFailure();
      value = (await restore()) ?? source.fallback;
      if (value === undefined) throw error;
      failed = true;
      log.warn({ reason: messageOf(error) }, `Could not refresh ${source.what}; using the last known value`);
    }
    readAtMs = Date.now();
    return value;
  }

  const load = () => (loading ??= refresh().finally(() => (loading = undefined)));
  const maxAge = () => (typeof source.maxAge === 'number' ? source.maxAge : source.maxAge());
  const isDue = () => Date.now() >= readAtMs + (failed ? RETRY_AFTER_MS : maxAge());

  async function first(): Promise<T> {
    const loaded = load();
    if (!source.stored) return loaded;
    const early = await Promise.race([loaded, sleep(MAX_WAIT_MS, undefined, { ref: false })]);
    return early ?? (await restore()) ?? loaded;
  }

  async function read(): Promise<T> {
    if (value === undefined) return first();
    if (isDue()) void load();
    return value;
  }

  async function latest(): Promise<T> {
    if (value === undefined || failed) return read();
    return Promise.race([load(), sleep(MAX_WAIT_MS, value, { ref: false })]);
  }

  return Object.assign(read, { latest });
}

/** One cached value for each key that is asked for. */
export function cachedEach<T extends object | string>(
  log: Logger,
  sourceOf: (key: string) => Source<T>,
): (key: string) => Cached<T> {
  const kept = new Map<string, Cached<T>>();
  return (key) => {
    const one = kept.get(key) ?? cached(log, sourceOf(key));
    kept.set(key, one);
    return one;
  };
}

/** Keeps what was last built for each key, and builds again only when one of `inputs` is no longer the same value. */
export function derived<T>(): (key: string, inputs: readonly unknown[], build: () => T) => T {
  const kept = new Map<string, { inputs: readonly unknown[]; value: T }>();
  return (key, inputs, build) => {
    const last = kept.get(key);
    if (last?.inputs.length === inputs.length && last.inputs.every((input, index) => input === inputs[index]))
      return last.value;
    const value = build();
    kept.set(key, { inputs, value });
    return value;
  };
}
