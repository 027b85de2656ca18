/** Resource Manager's conventions: pages, errors and rate limits. */
import { ApiError, THROTTLED } from '../faults.ts';
import type { Call, Reply } from '../pools/rest-server.ts';

export function pageOf<T>({ query, origin }: Call, path: string, items: T[], size: number) {
  const from = Number(query.get('$skip') ?? 0);
  const next = new URLSearchParams({ ...Object.fromEntries(query), $skip: String(from + size) });
  const nextLink = from + size < items.length ? `${origin}${path}?${next.toString()}` : undefined;
  return { value: items.slice(from, from + size), nextLink };
}

class Throttled extends ApiError {
  readonly afterSeconds: number;

  constructor(afterSeconds: number) {
    super(THROTTLED, 'The request limit has been exceeded.', 429);
    this.afterSeconds = afterSeconds;
  }
}

export function refusal(error: ApiError): Reply {
  const { code, message, status } = error;
  if (code !== THROTTLED) return { status, json: { error: { code, message } } };
  const headers = { 'retry-after': String(error instanceof Throttled ? error.afterSeconds : 1) };
  return { status: 429, headers, json: { code: 'Throttled', message } };
}

/** Throws once a key has had its burst, until it has earned another call. */
export function rateLimit(burst: number, refillMs: number): (key?: string) => void {
  const fullAtMs = new Map<string, number>();
  return (key = '') => {
    const owedMs = Math.max(0, (fullAtMs.get(key) ?? 0) - Date.now());
    const waitMs = owedMs - (burst - 1) * refillMs;
    if (waitMs > 0) throw new Throttled(Math.ceil(waitMs / 1000));
    fullAtMs.set(key, Date.now() + owedMs + refillMs);
  };
}
