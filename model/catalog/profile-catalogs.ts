/**
 * All that can be launched: each profile's instance types, for its shared nodes and for each node variant that pods ask
 * for.
 */
import { definitionOf } from '../clouds/names.ts';
import type { Config, Profile } from '../config/config.ts';
import { type NodeVariant, variantOfPod, modeOf, variantSettingsKey, withSettings } from './node-variant.ts';
import type { InstanceType } from './offering.ts';
import type { PodRecord } from '../kubernetes/pods/pod.ts';
import type { Disablement, ProfileCatalog } from '../snapshot.ts';
import { profileCatalogOf } from './profile-catalog.ts';

type Catalog = (
  profile: Profile,
  nodeVariant: NodeVariant | undefined,
) => readonly InstanceType[] | Promise<readonly InstanceType[]>;

/** The caches further on go by identity. */
const profiles = new WeakMap<Profile, Map<string, Profile>>();

/** Only some clouds have the node settings that an annotation can ask for, so elsewhere no pod need be looked at. */
function variantsAsked({ cloud }: Config, pods: Iterable<PodRecord>): Map<string, NodeVariant> {
  if (definitionOf(cloud).hasNodeGroups) return new Map();
  const dedicated = { destination: 'any' };
  const nodeVariants = new Map<string, NodeVariant>([[variantSettingsKey(dedicated), dedicated]]);
  if (!definitionOf(cloud).podRequestedSettings) return nodeVariants;
  for (const { shape } of pods) {
    const nodeVariant = shape.wishes && variantOfPod(shape);
    if (nodeVariant) nodeVariants.set(variantSettingsKey(nodeVariant), nodeVariant);
  }
  return nodeVariants;
}

export function profileCatalogsOf(
  config: Config,
  catalog: Catalog,
  pods: Iterable<PodRecord>,
): Promise<ProfileCatalog[]> {
  const nodeVariants = [...variantsAsked(config, pods)];
  const variantOf = async (written: Profile, nodeVariant: NodeVariant | undefined): Promise<ProfileCatalog> => {
    const known = profiles.get(written) ?? new Map<string, Profile>();
    const profile = known.get(variantSettingsKey(nodeVariant)) ?? withSettings(written, config, nodeVariant);
    profiles.set(written, known.set(variantSettingsKey(nodeVariant), profile));
    return {
      ...profileCatalogOf(profile, await catalog(profile, nodeVariant), config),
      mode: modeOf(config, nodeVariant),
      ...(profile.held !== undefined && { disabled: { cause: 'configuration', message: profile.held } }),
    };
  };
  return Promise.all(
    config.profiles.map(async (profile) => ({
      ...(await variantOf(profile, undefined)),
      variants: new Map(
        await Promise.all(
          nodeVariants.map(async ([key, nodeVariant]) => [key, await variantOf(profile, nodeVariant)] as const),
        ),
      ),
    })),
  );
}

/** The catalog, marked as disabled. If it has no types, its existing machines are looked up in `fallbackTypes`. */
export function disabledCatalog(
  catalog: ProfileCatalog,
  disabled: Disablement,
  fallbackTypes: readonly InstanceType[] | undefined,
  config: Config,
): ProfileCatalog {
  const disable = (each: ProfileCatalog): ProfileCatalog => ({
    ...each,
    ...(fallbackTypes && each.instanceTypes.length === 0 && profileCatalogOf(each.profile, fallbackTypes, config)),
    disabled: each.profile.held === undefined ? disabled : each.disabled,
  });
  const variants = [...(catalog.variants ?? [])].map(([key, variant]) => [key, disable(variant)] as const);
  return { ...disable(catalog), variants: new Map(variants) };
}

const typeIndexes = new WeakMap<readonly InstanceType[], Map<string, InstanceType>>();

export function typeIn({ instanceTypes }: ProfileCatalog, name: string): InstanceType | undefined {
  if (!typeIndexes.has(instanceTypes))
    typeIndexes.set(instanceTypes, new Map(instanceTypes.map((type) => [type.name, type])));
  return typeIndexes.get(instanceTypes)?.get(name);
}
