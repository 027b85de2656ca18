/**
 * A catalog has thousands of offerings, but the rules read few labels. Offerings that agree on those form one group.
 * A catalog outlasts many plans, so its groups are kept for as long as it is.
 */
import {
  type InstanceType,
  nodeLabels,
  nodeTaints,
  type Offering,
  type ZoneLabels,
} from '../../model/catalog/offering.ts';
import { withinPodLimit } from '../../model/catalog/pod-limit.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { Profile } from '../../model/config/config.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import type { ProfileCatalog } from '../../model/snapshot.ts';
import { isGpuType } from '../gpus/gpu-nodes.ts';
import { type RuleNode, UNNAMED } from '../rules/rule-node.ts';

/** What the rules of one plan can see of a node. */
export interface LabelsRead {
  keys: ReadonlySet<string>;
  /** Whether it has GPUs. */
  gpus: boolean;
}

interface LabelGroups {
  /** One node for each group that the profile's requirements allow. */
  allowed: readonly RuleNode[];
  excluded: readonly RuleNode[];
  /** The types that have an allowed offering, with those offerings and the index of each one's group in `allowed`. */
  types: readonly { type: InstanceType; allocatable: Resources; offerings: { offering: Offering; group: number }[] }[];
  /** The allowed offerings, numbered in the order of `types`. */
  cheapestFirst: readonly number[];
}

const EXCLUDED = -1;
/** Pods decide which labels are read, so a catalog keeps only the groupings that were used last. */
const MAX_KEPT = 16;

export function newNode(profile: Profile, type: InstanceType, offering: Offering): RuleNode {
  const labels = { [LABEL.hostname]: UNNAMED, ...nodeLabels(profile, type, offering) };
  const taints = nodeTaints(profile, type, offering);
  return { name: UNNAMED, labels, taints, archIsChoice: false, fresh: true, hasGpus: isGpuType(type) };
}

/** Only the zone, the capacity type and the reservation vary within a type, so the other labels are looked at once for each type. */
function groupsOf({ profile, instanceTypes }: ProfileCatalog, read: LabelsRead): LabelGroups {
  const keys = new Set([...read.keys, ...profile.requirements.map(({ key }) => key)]);
  const allowed: RuleNode[] = [];
  const excluded: RuleNode[] = [];
  const numbered = (node: RuleNode) => {
    if (selects(profile.requirements, node.labels)) return allowed.push(node) - 1;
    excluded.push(node);
    return EXCLUDED;
  };
  const byLabels = new Map<string, Map<string, Partial<Record<string, number>>>>();
  const readByZone = new Map<ZoneLabels, string>();
  const zoneSignatureOf = (zoneLabels: ZoneLabels) =>
    JSON.stringify(
      Object.entries(zoneLabels).flatMap(([zone, labels]) =>
        Object.entries(labels).flatMap(([key, value]) => (keys.has(key) ? [zone, key, value] : [])),
      ),
    );
  const all = instanceTypes.map((type) => {
    const labels = nodeLabels(profile, type, { zone: '', capacityType: 'on-demand' });
    // A pod may read thousands of labels, and a type has only a few.
    const present = Object.keys(labels).filter((key) => keys.has(key));
    const gpus = read.gpus && isGpuType(type);
    const signature = JSON.stringify([present.sort(), present.map((key) => labels[key]), type.taints, type.spot, gpus]);
    const { zoneLabels } = type;
    const ofZones = zoneLabels ? getOrCreate(readByZone, zoneLabels, () => zoneSignatureOf(zoneLabels)) : '[]';
    const byZone = getOrCreate(byLabels, signature + ofZones, () => new Map());
    const offerings = type.offerings.map((offering) => {
      const inZone = getOrCreate(byZone, offering.zone, () => ({}));
      const kind = offering.reservationId === undefined ? offering.capacityType : `in ${offering.reservationId}`;
      return { offering, group: (inZone[kind] ??= numbered(newNode(profile, type, offering))) };
    });
    const allocatable = withinPodLimit(type.allocatable, profile);
    return { type, allocatable, offerings: offerings.filter(({ group }) => group !== EXCLUDED) };
  });
  const types = all.filter(({ offerings }) => offerings.length > 0);
  const prices = types.flatMap(({ offerings }) => offerings.map(({ offering }) => offering.priceMicros));
  return { allowed, excluded, types, cheapestFirst: [...prices.keys()].sort((a, b) => prices[a]! - prices[b]!) };
}

const known = new WeakMap<readonly InstanceType[], WeakMap<Profile, Map<string, LabelGroups>>>();

export function labelGroupsOf(catalog: ProfileCatalog, read: LabelsRead): LabelGroups {
  const byProfile = known.get(catalog.instanceTypes) ?? new WeakMap<Profile, Map<string, LabelGroups>>();
  const kept = byProfile.get(catalog.profile) ?? new Map<string, LabelGroups>();
  known.set(catalog.instanceTypes, byProfile.set(catalog.profile, kept));
  const signature = JSON.stringify([read.gpus, [...read.keys].sort()]);
  const groups = kept.get(signature) ?? groupsOf(catalog, read);
  kept.delete(signature);
  kept.set(signature, groups);
  if (kept.size > MAX_KEPT) kept.delete(kept.keys().next().value!);
  return groups;
}
