/** Azure's errors, classed by what the caller does next. */
import type { Shortfall } from '../../model/clouds/provider.ts';
import { messageOf } from '../../model/text/errors.ts';
import type { PoolCall } from '../../model/clouds/pool-provider.ts';
import { isTimeout } from '../pools/outcomes.ts';

const MAX_MESSAGE_LENGTH = 500;
const MAX_WAIT_MS = 600_000;

/** Links lose their queries, which may be signed. */
export const oneLine = (text: string): string =>
  text
    .replace(/(https?:\/\/[^\s?]+)\?\S+/g, '$1')
    .replace(/eyJ[-\w]+\.[-\w.]+/g, '[token]')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, MAX_MESSAGE_LENGTH);

/** Codes, then messages, each innermost first, since the informative error is often nested. */
export function wordsOf(error: unknown): string {
  const codes = new Set<string>();
  const messages = new Set<string>();
  const visit = (part: unknown): void => {
    if (typeof part !== 'object' || part === null) return;
    const { code, subcode, message, ...rest } = part as Record<string, unknown>;
    Object.values(rest).forEach(visit);
    for (const each of [subcode, code]) if (typeof each === 'string' && each) codes.add(each);
    if (typeof message === 'string' && message) messages.add(message);
  };
  visit(error);
  return [[...codes].join(', '), [...messages].join(' ')].filter(Boolean).join(': ');
}

/** It holds neither the request nor the SDK's error, since both carry the token. */
export class AzureFault extends Error {
  override readonly name = 'AzureFault';
  /** `unsent`: the request never left. `unanswered`: it may have been carried out. */
  readonly status: number | 'unsent' | 'unanswered';
  /** All that Azure said, where `message` is cut short. */
  readonly words: string;
  readonly afterMs?: number;

  constructor(status: AzureFault['status'], words: string, retryAfter?: string) {
    super(oneLine(words));
    this.status = status;
    this.words = words;
    if (Number(retryAfter) > 0) this.afterMs = Math.min(Number(retryAfter) * 1000, MAX_WAIT_MS);
  }
}

export const hasStatus = (error: unknown, ...statuses: AzureFault['status'][]): error is AzureFault =>
  error instanceof AzureFault && statuses.includes(error.status);

/** `OperationNotAllowed` is a quota or a conflict, and only its text tells which. */
const SHORTAGES: [RegExp, Shortfall['cause']][] = [
  [/InsufficientVCPUQuota|QuotaExceeded|Cores quota|LowPriorityCores/i, 'quota'],
  [/AllocationFailed|Overconstrained\w*AllocationRequest|SkuNotAvailable|AvailabilityZoneNotSupported/i, 'capacity'],
  [/InsufficientSubnetSize|SubnetIsFull/i, 'addresses'],
];
/** Spot has one quota for the region. On-demand has one for each family, and one for all of them together. */
const QUOTAS: [RegExp, Shortfall['extent']][] = [
  [/LowPriorityCores|Total Regional|regional vcpu quota/i, 'region'],
  [/Family/i, 'quota-group'],
];
const CONFLICT = /in[- ]?progress|EtagMismatch|PreconditionFailed|AnotherOperation|\bConflict\b/i;
const PASSING = /AKSOperationPreempted|Cancell?ed|Internal\w*Error|Throttled|TooManyRequests/i;

export const shortageIn = (words: string): Shortfall['cause'] | undefined =>
  SHORTAGES.find(([pattern]) => pattern.test(words))?.[1];

export function azureShortfallOf(words: string): Shortfall {
  const cause = shortageIn(words) ?? (PASSING.test(words) ? 'stale' : 'configuration');
  const extent = cause === 'quota' && QUOTAS.find(([pattern]) => pattern.test(words))?.[1];
  return { cause, message: oneLine(words), ...(extent && { extent }) };
}

/** Classifies the error of a call that changes something. */
export function failedAzureCall(error: unknown): PoolCall {
  if (!(error instanceof AzureFault)) return { kind: 'unknown', message: oneLine(messageOf(error)) };
  const { status, message, words, afterMs } = error;
  if (status === 'unsent' || status === 429 || status === 412) return { kind: 'retry', message, afterMs };
  if (status === 'unanswered' || isTimeout(status) || status >= 500) return { kind: 'unknown', message };
  if (!shortageIn(words) && CONFLICT.test(words)) return { kind: 'retry', message, afterMs };
  return { kind: 'refused', shortfall: azureShortfallOf(words) };
}
