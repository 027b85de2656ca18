import * as z from 'zod';
import { gpusIn } from '../kubernetes/gpus.ts';
import { LABEL } from '../kubernetes/keys.ts';
import { CAPACITY_TYPES, type InstanceType, type OfferingKey } from './offering.ts';
import { quotaGroupOf } from '../quotas/quota-group.ts';
import { counted } from '../text/wording.ts';
import { storedMs } from '../stored/time.ts';

const BACKOFF_CAUSES = [
  'capacity',
  'quota',
  'addresses',
  'configuration',
  'registration',
  'interruption',
  'probe',
] as const;
export type BackoffCause = (typeof BACKOFF_CAUSES)[number];

export type ProfileOffering = OfferingKey & { profile: string };

export const backoffScopeSchema = z
  .object({
    profile: z.string(),
    instanceType: z.string(),
    zone: z.string(),
    capacityType: z.enum(CAPACITY_TYPES),
    reservationId: z.string(),
    family: z.string(),
    quotaGroup: z.string(),
    arch: z.string(),
    /** Only the types with at least this many vCPUs. */
    minCpus: z.number(),
    /** Only the types with at least this many GPUs. */
    minGpus: z.number(),
  })
  .partial();

/** A field that is left out matches anything. */
export type BackoffScope = z.output<typeof backoffScopeSchema>;

/**
 * From this strength on, a widened back-off makes its offerings the last resort. Below it, it only raises their price.
 */
export const LAST_RESORT = 2;

/** Offerings that are not bought for a while. */
export interface Backoff {
  scope: BackoffScope;
  cause: BackoffCause;
  message: string;
  untilMs: number;
  /**
   * Set if the back-off was widened beyond what the cloud has said, and is a guess: its strength, from 1. Its offerings
   * are still bought for pods that nothing else can run.
   */
  guess?: number;
}

const backoffSchema = z.object({
  scope: backoffScopeSchema,
  cause: z.enum(BACKOFF_CAUSES),
  message: z.string(),
  untilMs: storedMs,
  guess: z.number().optional(),
});

export const backoffsSchema = z.array(backoffSchema);

export const widenedBackoffsSchema = z.array(
  backoffSchema.extend({
    /** Below 1 until there have been enough refusals. */
    guess: z.number(),
    /** Since the last launch within the scope that got all its machines. */
    refusals: z.number(),
    lastRefusalMs: storedMs,
    /** For how long the last refusal has put it in force. */
    durationMs: storedMs,
    /** A refusal after `untilMs` and before this doubles the time. */
    forgetAtMs: storedMs,
    /** The fewest vCPUs that a quota has refused as one request, on a cloud that gives all or none. */
    refusedCpus: z.number().optional(),
  }),
);

/** The refusals that a scope has met, as they are stored. */
export type WidenedBackoff = z.output<typeof widenedBackoffsSchema>[number];

export const cpusOf = ({ capacity }: InstanceType): number => (capacity.cpu ?? 0) / 1000;

/** Whether the scope may hold some offering of the type. */
export const coversType = (scope: BackoffScope, type: InstanceType): boolean =>
  (scope.instanceType ?? type.name) === type.name &&
  (scope.family === undefined || scope.family === type.labels[LABEL.family]) &&
  (scope.arch ?? type.arch) === type.arch &&
  (scope.minCpus ?? 0) <= cpusOf(type) &&
  (scope.minGpus ?? 0) <= gpusIn(type.capacity) &&
  (scope.quotaGroup === undefined || scope.quotaGroup === quotaGroupOf(type));

/** Whether the scope matches the profile, zone and capacity type. `coversType` checks the instance type. */
export const coversOffering = (
  scope: BackoffScope,
  profile: string,
  { zone, capacityType, reservationId }: Omit<OfferingKey, 'instanceType'>,
): boolean =>
  (scope.zone ?? zone) === zone &&
  (scope.capacityType ?? capacityType) === capacityType &&
  (scope.reservationId ?? reservationId) === reservationId &&
  (scope.profile ?? profile) === profile;

/** What a cloud is short of says nothing about the machines that it has set aside in a capacity reservation. */
export const sparesReservations = ({ cause, scope }: Backoff): boolean =>
  scope.reservationId === undefined && (cause === 'capacity' || cause === 'quota');

export function describeScope(scope: BackoffScope): string {
  const { profile, instanceType, family, quotaGroup, arch, minCpus, minGpus, zone, capacityType } = scope;
  const parts = [
    profile && `profile ${profile}`,
    instanceType,
    family && `family ${family}`,
    quotaGroup && `quota group ${quotaGroup}`,
    arch,
    minCpus && `${minCpus} vCPUs or more`,
    minGpus && `${counted(minGpus, 'GPU')} or more`,
    zone,
    capacityType,
    scope.reservationId && `capacity reservation ${scope.reservationId}`,
  ];
  return parts.filter(Boolean).join(', ');
}

export const sameSubject = (a: Pick<Backoff, 'scope' | 'cause'>, b: Pick<Backoff, 'scope' | 'cause'>): boolean =>
  a.cause === b.cause && describeScope(a.scope) === describeScope(b.scope);

/**
 * A family that was refused repeatedly keeps a price surcharge after its back-off ends. Otherwise each new try of a
 * capacity type would go to the same cheapest offering, and never find those that are in stock.
 */
export function guessesInForce(widened: readonly WidenedBackoff[], nowMs: number): Backoff[] {
  return widened.flatMap(({ scope, cause, message, untilMs, guess, refusals, forgetAtMs }) => {
    if (guess < 1 || nowMs >= forgetAtMs) return [];
    const said = { scope, cause, message: `a guess after ${counted(refusals, 'refusal')}: ${message}` };
    if (nowMs < untilMs) return { ...said, untilMs, guess };
    return scope.family !== undefined && refusals > 1 ? { ...said, untilMs: forgetAtMs, guess: 1 } : [];
  });
}

/** For a purchase that only saves money, and can wait: what would be the last resort is not bought at all. */
export const withoutLastResorts = (backoffs: readonly Backoff[]): Backoff[] =>
  backoffs.map((backoff) => ((backoff.guess ?? 0) >= LAST_RESORT ? { ...backoff, guess: undefined } : backoff));
