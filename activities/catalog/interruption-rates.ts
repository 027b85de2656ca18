/** A cloud's own figures on spot interruptions. They only refine a plan, so no catalog waits long or fails for them. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { mayBuySpot } from '../../model/catalog/disabled-profiles.ts';
import type { Offering } from '../../model/catalog/offering.ts';
import type { Profile } from '../../model/config/config.ts';
import { spotSettingsOf } from '../../model/config/spot.ts';
import { messageOf } from '../../model/text/errors.ts';
import { cached } from '../cached.ts';
import { HOUR_MS } from '../../model/text/duration.ts';

/** By instance type: a percentage. */
export type InterruptionRates = ReadonlyMap<string, number>;

/** The clouds' highest range is "over 20%". A type that their lists lack is taken to be in it. */
export const HIGHEST_RANGE_PERCENT = 30;
const FIRST_WAIT_MS = 2000;

export const wantsInterruptionRates = (profile: Profile): boolean =>
  mayBuySpot(profile) && spotSettingsOf(profile).priceInterruptions;

/** Reads them every hour. Empty until a read has worked, and after that the last good ones. */
export function cachedInterruptionRates(
  log: Logger,
  load: () => Promise<InterruptionRates>,
): () => Promise<InterruptionRates> {
  let known: InterruptionRates = new Map();
  let firstWait: Promise<void> | undefined;
  const read = cached(log, {
    what: 'spot interruption rates',
    maxAge: HOUR_MS,
    load: () =>
      load().catch((error: unknown) => {
        log.warn({ reason: messageOf(error) }, "Could not read the cloud's spot interruption rates; trying in an hour");
        return known;
      }),
  });
  return async () => {
    await Promise.race([
      read().then((rates) => (known = rates)),
      (firstWait ??= sleep(FIRST_WAIT_MS, undefined, { ref: false })),
    ]);
    return known;
  };
}

export const withInterruptionRate = (
  offerings: readonly Offering[],
  type: string,
  rates: InterruptionRates | undefined,
): readonly Offering[] =>
  rates?.size
    ? offerings.map((offering) =>
        offering.capacityType === 'spot'
          ? { ...offering, interruptionPercent: Math.min(rates.get(type) ?? Infinity, HIGHEST_RANGE_PERCENT) }
          : offering,
      )
    : offerings;
