import type { Cloud } from '../../model/clouds/provider.ts';
import type { Config, Profile } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { type NodeVariant, variantSettingsKey } from '../../model/catalog/node-variant.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { profileCatalogsOf } from '../../model/catalog/profile-catalogs.ts';
import { settingsKey } from '../../workers/dispatcher/provisioning/learned-allocatable.ts';
import { blameCatalog } from '../cloud.ts';
import type { Catalogs } from '../input/settings.ts';
import type { LearnedAllocatable } from '../../model/stored/state.ts';

/** A profile check that fails to run is ignored, since these commands may have fewer permissions than Neap itself. */
async function askAbout(cloud: Cloud, profile: Profile): Promise<{ types: readonly InstanceType[]; fault?: string }> {
  const checked = await cloud.checkProfile(profile).catch((error: unknown) => error);
  const fault = checked instanceof UserError ? checked.message : undefined;
  try {
    return { types: await cloud.instanceTypes(profile), fault };
  } catch (error) {
    if (fault === undefined) throw error;
    return { types: [], fault };
  }
}

/** The cloud's types and list prices, for each profile and each kind of node that `pods` ask for. */
export async function askCatalogs(
  cloud: Cloud,
  config: Config,
  pods: Iterable<PodRecord>,
  learned: readonly LearnedAllocatable[] = [],
): Promise<Catalogs> {
  const catalogs: (readonly InstanceType[])[] = [];
  const supplies: Catalogs['supplies'] = [];
  const ask = async (profile: Profile, nodeVariant: NodeVariant | undefined) => {
    const { types, fault } = await askAbout(cloud, profile);
    if (types.length > 0 && !catalogs.includes(types)) catalogs.push(types);
    const catalog = types.length > 0 ? catalogs.indexOf(types) : undefined;
    const prefix = `${settingsKey(profile)}/`;
    const own = learned.filter(({ key }) => key.startsWith(prefix));
    const reported = Object.fromEntries(own.map(({ key, resources }) => [key.slice(prefix.length), resources]));
    supplies.push({ profile: profile.name, variant: variantSettingsKey(nodeVariant), catalog, reported, fault });
    return types;
  };
  await profileCatalogsOf(config, ask, pods).catch(blameCatalog);
  return { catalogs, supplies };
}
