import { z } from 'zod';
import { CAPACITY_TYPES, type OfferingKey } from './offering.ts';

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

/** Offerings that are not bought for a while. A field that is left out of `scope` matches anything. */
export interface Backoff {
  scope: Partial<ProfileOffering>;
  cause: BackoffCause;
  message: string;
  untilMs: number;
}

export const backoffsSchema = z.array(
  z.object({
    scope: z
      .object({
        profile: z.string(),
        instanceType: z.string(),
        zone: z.string(),
        capacityType: z.enum(CAPACITY_TYPES),
      })
      .partial(),
    cause: z.enum(BACKOFF_CAUSES),
    message: z.string(),
    untilMs: z.number(),
  }),
);

export function covers({ scope }: Backoff, offering: ProfileOffering): boolean {
  return (
    (scope.instanceType ?? offering.instanceType) === offering.instanceType &&
    (scope.zone ?? offering.zone) === offering.zone &&
    (scope.capacityType ?? offering.capacityType) === offering.capacityType &&
    (scope.profile ?? offering.profile) === offering.profile
  );
}
