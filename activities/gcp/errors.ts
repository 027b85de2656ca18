/** Google's errors, classed by what the caller does next. */
import * as z from 'zod';
import type { Shortfall } from '../../model/clouds/provider.ts';
import { messageOf } from '../../model/text/errors.ts';
import type { PoolCall } from '../../model/clouds/pool-provider.ts';
import { isTimeout } from '../pools/outcomes.ts';

const MAX_CHARACTERS = 400;

/** Transient errors, returned before any work was done, with how long each tends to last. The first match counts. */
const PASSING: [signs: RegExp, afterMs: number][] = [
  [/concurrent operations/i, 30_000],
  [/CLUSTER_ALREADY_HAS_OPERATION|incompatible operation|try again once it/i, 10_000],
  [/rate_?limit_?exceeded|resourceNotReady/i, 2000],
];

const CAUSES: [signs: RegExp, cause: Shortfall['cause']][] = [
  // A reservation that is full, gone or not ready. One that does not match the pool is a fault of the configuration.
  [
    /Specified reservations? .* do(es)? not (exist|have available)|reservation to be in READY|find the given reservation/,
    'capacity',
  ],
  [/IP_SPACE_EXHAUSTED|IP space of .* is exhausted/i, 'addresses'],
  [/RESOURCE_POOL_EXHAUSTED|INSUFFICIENT_CAPACITY|GCE_STOCKOUT|does not have enough resources/i, 'capacity'],
  [/QUOTA|quotaExceeded|[Ii]nsufficient .*quota|Quota '/, 'quota'],
  // As the result of an operation these errors are final, and another offering may succeed.
  [/^(INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED|RATE_LIMIT_EXCEEDED|RESOURCE_OPERATION_RATE_EXCEEDED)/, 'capacity'],
];

/**
 * By the quota metric that the message names. One that is not listed, such as that of a GPU model, applies only to the
 * instance type.
 */
const QUOTAS: [signs: RegExp, extent: Shortfall['extent']][] = [
  [/\b(PREEMPTIBLE_CPUS|CPUS_ALL_REGIONS)\b/, 'region'],
  [/\b(\w+_)?CPUS(_PER_VM_FAMILY)?\b/, 'quota-group'],
];

/**
 * - `passing`: nothing was done, and the same call may work later.
 * - `credentials`: there were none, or Google did not accept them, so nothing was done.
 * - `missing`, `exists`, `rejected`: Google said no, and did nothing.
 * - `unknown`: the call may or may not have been carried out.
 */
export type FaultKind = 'passing' | 'credentials' | 'missing' | 'exists' | 'rejected' | 'unknown';

/** A failed call. It keeps no `cause`, because the libraries' errors hold the request with its token. */
export class GcpFault extends Error {
  override readonly name = 'GcpFault';
  readonly kind: FaultKind;
  readonly afterMs?: number;

  constructor(kind: FaultKind, message: string, afterMs?: number) {
    super(oneLine(message));
    this.kind = kind;
    this.afterMs = afterMs;
  }
}

/** No response came at all. */
export class GcpUnreachable extends GcpFault {}

function oneLine(text: string): string {
  return text
    .replace(/(Bearer\s+|ya29\.)\S+/g, '[token]')
    .replace(/\s+/g, ' ')
    .slice(0, MAX_CHARACTERS);
}

/** `text` is an error's code and its message. */
export function gcpShortfallOf(text: string): Shortfall {
  const cause = CAUSES.find(([signs]) => signs.test(text))?.[1] ?? 'configuration';
  const extent = cause === 'quota' && QUOTAS.find(([signs]) => signs.test(text))?.[1];
  return { cause, message: oneLine(text), ...(extent && { extent }) };
}

const reasons = z.array(z.object({ reason: z.string().optional() })).default([]);
const errorBody = z.object({
  error: z.object({ message: z.string(), status: z.string().optional(), errors: reasons, details: reasons }),
});

/** From the body, or else from what the container client has made of it. */
function refusalIn(error: unknown): { status?: number; text?: string } {
  const { httpStatusCode, reason, message, response } = error as {
    httpStatusCode?: number;
    reason?: string;
    message?: string;
    response?: { status: number; data?: unknown };
  };
  if (httpStatusCode !== undefined) {
    const garbled = /the response body (is not|was empty)/.test(message ?? '');
    return { status: httpStatusCode, text: garbled ? undefined : `${reason ?? httpStatusCode}: ${message}` };
  }
  const body = errorBody.safeParse(response?.data).data?.error;
  const code = body && ([...body.errors, ...body.details].find((each) => each.reason)?.reason ?? body.status);
  return { status: response?.status, text: body && `${code ?? response?.status}: ${body.message}` };
}

const KINDS: Record<number, FaultKind> = { 401: 'credentials', 404: 'missing' };

export function gcpFaultOf(action: string, error: unknown): GcpFault {
  const { status, text } = refusalIn(error);
  if (status === undefined) return new GcpUnreachable('unknown', `${action} got no answer: ${messageOf(error)}`);
  // A response that is not Google's comes from a proxy, which may have forwarded the call.
  if (text === undefined) return new GcpFault('unknown', `${action} got status ${status}, and no reason`);
  const message = `${action}: ${text}`;
  if (status >= 500 || isTimeout(status)) return new GcpFault('unknown', message);
  const passing = PASSING.find(([signs]) => signs.test(text));
  if (passing) return new GcpFault('passing', message, passing[1]);
  // GKE also answers 429 for an exhausted CPU quota, which waiting does not fix.
  if (status === 429 && !/insufficient .*quota/i.test(text)) return new GcpFault('passing', message, 2000);
  if (status === 409) return new GcpFault(/already ?exists/i.test(text) ? 'exists' : 'passing', message);
  return new GcpFault(KINDS[status] ?? 'rejected', message);
}

export const isKind = (error: unknown, kind: FaultKind): boolean => error instanceof GcpFault && error.kind === kind;

export const unlessMissing = <T>(read: Promise<T>): Promise<T | undefined> =>
  read.catch((error: unknown) => {
    if (isKind(error, 'missing')) return undefined;
    throw error;
  });

/**
 * Classifies the error of a call that changes something. `done` is the error which means that an earlier call did it.
 */
export function failedGcpCall(error: unknown, done?: FaultKind): PoolCall {
  const { kind, message, afterMs } = error instanceof GcpFault ? error : new GcpFault('unknown', messageOf(error));
  if (kind === done) return { kind: 'started' };
  switch (kind) {
    case 'passing':
    case 'credentials':
      return { kind: 'retry', message, afterMs };
    case 'unknown':
      return { kind: 'unknown', message };
    case 'missing':
      return { kind: 'refused', shortfall: { cause: 'stale', message } };
    default:
      return { kind: 'refused', shortfall: gcpShortfallOf(message) };
  }
}
