/** Reads the quotas that bear on what the profiles may buy. */
import type { InstanceType } from '../../model/catalog/offering.ts';
import { allowedTypes, profileCatalogOf } from '../../model/catalog/profile-catalog.ts';
import type { Cloud } from '../../model/clouds/provider.ts';
import type { Config } from '../../model/config/config.ts';
import type { Quota } from '../../model/quotas/quota.ts';
import { derived } from '../cached.ts';

/** A type is listed once for each profile that allows it. A profile whose types cannot be had buys nothing anyway. */
export function quotaReader(cloud: Pick<Cloud, 'instanceTypes' | 'quotas'>): (config: Config) => Promise<Quota[]> {
  const allowed = derived<InstanceType[]>();
  return async (config) => {
    const ofProfiles = config.profiles.map(async (profile) => {
      const types = await cloud.instanceTypes(profile).catch(() => []);
      return allowed(profile.name, [types, config], () => allowedTypes(profileCatalogOf(profile, types, config)));
    });
    const types = (await Promise.all(ofProfiles)).flat();
    return types.length > 0 ? (await cloud.quotas(types)).filter(({ takes }) => takes.size > 0) : [];
  };
}
