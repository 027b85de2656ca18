/** Profiles that cannot buy, and what follows from that. */
import { type Backoff, LAST_RESORT } from './backoff.ts';
import type { CapacityType } from './offering.ts';
import type { Profile } from '../config/config.ts';
import { LABEL } from '../kubernetes/keys.ts';
import { holds } from '../kubernetes/selector.ts';
import type { Disablement, Snapshot, ProfileCatalog } from '../snapshot.ts';

const allows = ({ requirements }: Profile, capacityType: CapacityType) =>
  requirements.every((each) => each.key !== LABEL.capacityType || holds(each, { [LABEL.capacityType]: capacityType }));

export const mayBuySpot = (profile: Profile): boolean => allows(profile, 'spot');

/** Whether spot is all that it may buy, apart from any capacity reservations. */
export const isSpotOnly = (profile: Profile): boolean => mayBuySpot(profile) && !allows(profile, 'on-demand');

/**
 * Why no node may be planned from the profile's catalog. If its requirements match no type, the planner names the one
 * that is not met. If the cloud refuses its launches, only another launch can show that it has been fixed.
 */
export const reasonNotToBuy = ({ disabled }: ProfileCatalog): string | undefined =>
  disabled?.cause === 'requirements' || disabled?.cause === 'refused' ? undefined : disabled?.message;

/** The back-off of a profile whose settings the cloud has refused, with no launch that worked since. */
function settingsRefusal(profile: Profile, backoffs: readonly Backoff[]): Backoff | undefined {
  const capacityType = isSpotOnly(profile) ? 'spot' : 'on-demand';
  return backoffs.find(
    ({ cause, scope }) =>
      cause === 'configuration' &&
      scope.profile === profile.name &&
      scope.capacityType === capacityType &&
      Object.keys(scope).length === 2,
  );
}

/** For a fault that no check can see, such as a missing subnet of a pool. One refusal may be about one type alone. */
export function disabledByRefusals(catalog: ProfileCatalog, backoffs: readonly Backoff[]): ProfileCatalog {
  const { guess = 0, message } = settingsRefusal(catalog.profile, backoffs) ?? {};
  if (catalog.disabled || guess < LAST_RESORT) return catalog;
  const disabled: Disablement = {
    cause: 'refused',
    message: `the cloud keeps refusing its settings, so it is tried only for pods that no other profile suits (${message})`,
  };
  return { ...catalog, disabled };
}

/** Why a profile's nodes are not replaced for drift: the settings that they differ from may be what has broken it. */
export function reasonNotToDrift(
  { catalogs: catalog, backoffs }: Pick<Snapshot, 'catalogs' | 'backoffs'>,
  name: string,
): string | undefined {
  const own = catalog.find(({ profile }) => profile.name === name);
  if (own?.disabled) return `profile ${name} is disabled, and can buy no node in its place`;
  return own && settingsRefusal(own.profile, backoffs) && `the cloud has refused the settings of profile ${name}`;
}
