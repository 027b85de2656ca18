import {
  type Backoff,
  type BackoffScope,
  coversOffering,
  coversType,
  guessesInForce,
  LAST_RESORT,
  type ProfileOffering,
  sameSubject,
  type WidenedBackoff,
} from '../../../model/catalog/backoff.ts';
import type { Millis } from '../../../model/text/duration.ts';
import type { InstanceType } from '../../../model/catalog/offering.ts';
import { type RefusedLaunch, wideningsOf } from './refusal-scopes.ts';

/**
 * The longest that a widened back-off lasts, and how long its refusals are remembered, as multiples of the cause's
 * setting under `backoff`.
 */
const LONGEST = 10;
const REMEMBERED = 20;
/** Keeps the list well within a ConfigMap. */
const MAX_KEPT = 200;

/**
 * Counts the refusals in each scope that may be unavailable as a whole, such as a zone or all spot capacity, until a
 * launch in it works.
 */
export class WidenedBackoffs {
  #list: WidenedBackoff[];
  readonly #save: (list: WidenedBackoff[]) => void;

  constructor(stored: WidenedBackoff[], save: (list: WidenedBackoff[]) => void) {
    this.#list = stored;
    this.#save = save;
  }

  inForce(nowMs: number): Backoff[] {
    return guessesInForce(this.#list, nowMs);
  }

  /** The quotas that have lately refused a request of several machines whole. */
  refusedRequests(nowMs: number): { scope: BackoffScope; refusedCpus: number }[] {
    return this.#list.flatMap(({ scope, refusedCpus, untilMs }) =>
      refusedCpus !== undefined && nowMs < untilMs ? { scope, refusedCpus } : [],
    );
  }

  noteRefusal(refused: RefusedLaunch, onPools: boolean, duration: Millis): void {
    const { offering, type, cause, message, orderedMs, atMs } = refused;
    let list = this.#list.filter(({ forgetAtMs }) => atMs < forgetAtMs).map((each) => prolonged(each, refused));
    const doubted = list
      .filter(({ guess, lastRefusalMs }) => guess >= LAST_RESORT && lastRefusalMs <= orderedMs)
      .filter(({ scope, untilMs }) => atMs < untilMs && scopeContains(scope, offering, type))
      .map(({ scope }) => scope);
    for (const { scope, firstStrength, oncePerAttempt, refusedCpus } of wideningsOf(refused, onPools, doubted)) {
      const before = list.find((other) => sameSubject(other, { scope, cause }));
      if (oncePerAttempt && before && orderedMs < before.lastRefusalMs) continue;
      const durationMs = nextDuration(before, atMs, duration);
      const lasting = before && atMs < before.untilMs ? before : undefined;
      const refusals = (before?.refusals ?? 0) + 1;
      const fewest = Math.min(refusedCpus ?? Infinity, lasting?.refusedCpus ?? Infinity);
      list = list
        .filter((other) => other !== before)
        .concat({
          ...{ scope, cause, message, refusals, durationMs },
          guess: firstStrength + refusals - 1,
          lastRefusalMs: atMs,
          untilMs: atMs + durationMs,
          forgetAtMs: atMs + REMEMBERED * duration,
          ...(fewest < Infinity && { refusedCpus: fewest }),
        });
    }
    this.#replace(list.slice(-MAX_KEPT));
  }

  /**
   * Ends the back-offs that cover the offering. A success from before the last refusal, which a new leader hears of
   * again, ends nothing.
   */
  noteSuccess(offering: ProfileOffering, type: InstanceType | undefined, atMs: number): void {
    const isDisproved = ({ scope, lastRefusalMs, refusedCpus }: WidenedBackoff) =>
      lastRefusalMs <= atMs && refusedCpus === undefined && scopeContains(scope, offering, type);
    if (this.#list.some(isDisproved)) this.#replace(this.#list.filter((each) => !isDisproved(each)));
  }

  lift(ends: (backoff: Backoff) => boolean): void {
    const kept = this.#list.filter((each) => !ends(each));
    if (kept.length < this.#list.length) this.#replace(kept);
  }

  #replace(list: WidenedBackoff[]): void {
    this.#list = list;
    this.#save(list);
  }
}

export const scopeContains = (
  scope: BackoffScope,
  offering: ProfileOffering,
  type: InstanceType | undefined,
): boolean => type !== undefined && coversType(scope, type) && coversOffering(scope, offering.profile, offering);

/**
 * Extends a back-off by the time that a launch took to be refused. Otherwise it would run out during the slow attempt
 * that it led to, and the next attempt would repeat the first.
 */
function prolonged(widened: WidenedBackoff, { orderedMs, atMs }: RefusedLaunch): WidenedBackoff {
  const { untilMs, durationMs, lastRefusalMs, forgetAtMs } = widened;
  if (untilMs <= orderedMs) return widened;
  const latestMs = Math.min(atMs + durationMs, (lastRefusalMs + forgetAtMs) / 2);
  return { ...widened, untilMs: Math.max(untilMs, Math.min(untilMs + atMs - orderedMs, latestMs)) };
}

/** A back-off that has run out and is followed by another refusal lasts twice as long. */
function nextDuration(before: WidenedBackoff | undefined, atMs: number, duration: Millis): Millis {
  if (!before || before.guess < LAST_RESORT) return duration;
  const last = before.durationMs;
  return Math.min(Math.max(duration, atMs < before.untilMs ? last : 2 * last), LONGEST * duration);
}
