import type { LearnedAllocatable } from '../../activities/kubernetes/state.ts';
import type { Cloud } from '../../model/cloud.ts';
import type { Config, Profile } from '../../model/config.ts';
import { type Lane, variantKey } from '../../model/lane.ts';
import type { InstanceType } from '../../model/offering.ts';
import type { PodRecord } from '../../model/pod.ts';
import { suppliesOf } from '../../model/supplies.ts';
import { settingsKey } from '../../workers/dispatcher/allocatable.ts';
import { blameCatalog } from '../cloud.ts';
import type { Catalogs } from '../input/settings.ts';

/** The cloud's types and list prices, for each profile and each kind of node that `pods` ask for. */
export async function askCatalogs(
  cloud: Cloud,
  config: Config,
  pods: Iterable<PodRecord>,
  learned: readonly LearnedAllocatable[] = [],
): Promise<Catalogs> {
  const catalogs: (readonly InstanceType[])[] = [];
  const supplies: Catalogs['supplies'] = [];
  const ask = async (profile: Profile, lane: Lane | undefined) => {
    const types = await cloud.instanceTypes(profile);
    if (!catalogs.includes(types)) catalogs.push(types);
    const prefix = `${settingsKey(profile)}/`;
    const own = learned.filter(({ key }) => key.startsWith(prefix));
    const reported = Object.fromEntries(own.map(({ key, resources }) => [key.slice(prefix.length), resources]));
    supplies.push({ profile: profile.name, variant: variantKey(lane), catalog: catalogs.indexOf(types), reported });
    return types;
  };
  await suppliesOf(config, ask, pods).catch(blameCatalog);
  return { catalogs, supplies };
}
