/** Neap's own nodes as the search for nodes to remove takes them, and the images that they are compared with. */
import { type CurrentImage, hasOutdatedImage } from '../../../model/clouds/provider.ts';
import type { Config } from '../../../model/config/config.ts';
import type { Drift } from '../../../model/disruption/drift.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { DisruptionInput, ManagedNode } from '../../../planner/disruption/input.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { TermContext } from '../context.ts';
import type { KnownMachine } from '../../../planner/snapshot/machines.ts';
import { driftFromProfile } from '../../../planner/disruption/node-drift.ts';

/** By profile and instance type: the image that such a machine would get now. */
export type Images = ReadonlyMap<string, ReadonlyMap<string, CurrentImage | undefined>>;

export async function currentImages(
  { cloud, config }: Pick<TermContext, 'cloud' | 'config'>,
  users: readonly { profile: string; instanceType?: string }[],
): Promise<Images> {
  const byProfile = Map.groupBy(users, ({ profile }) => profile);
  const images = config().profiles.map(async (profile) => {
    const types = new Set(byProfile.get(profile.name)?.flatMap(({ instanceType }) => instanceType ?? []));
    const byType = [...types].map(async (type) => [type, await cloud.currentImage(profile, type)] as const);
    return [profile.name, new Map(await Promise.all(byType))] as const;
  });
  return new Map(await Promise.all(images));
}

export const imageIdsOf = (images: Images): DisruptionInput['images'] =>
  new Map(
    images
      .entries()
      .map(([profile, byType]) => [profile, new Map(byType.entries().map(([type, image]) => [type, image?.id]))]),
  );

function imageDrift(machine: KnownMachine, images: Images): Drift | undefined {
  const { profile, instanceType, image } = machine;
  const current = images.get(profile)?.get(instanceType);
  return image && current && hasOutdatedImage(machine, current)
    ? { kind: 'image', image, target: current.id }
    : undefined;
}

interface Sources {
  config: Config;
  cache: Pick<TermContext['cache'], 'lastUsedMs'>;
  images: Images;
  isResting: (machineId: string) => boolean;
}

export function managedNodesOf(state: ClusterState, { config, cache, images, isResting }: Sources): ManagedNode[] {
  const nodes = state.owned().map(({ machine, node }): ManagedNode => {
    const { id, profile, capacityType } = machine;
    // An adopted Node may lack the capacity type labels, and on AKS they outlast a reservation.
    const labels = { ...node.labels, [LABEL.capacityType]: capacityType, [LABEL.karpenterCapacityType]: capacityType };
    const asBought = { node: { ...node, labels }, profile };
    return {
      node: { ...node, whyAnnotation: undefined },
      machineId: id,
      profile,
      usage: state.usageOf(machine),
      // OKE reports no launch time, so there `launchedAtMs` is when this process first saw the machine. The Node may be
      // older.
      bornMs: Math.min(machine.launchedAtMs ?? Infinity, node.createdMs),
      lastUsedMs: cache.lastUsedMs(node.name),
      drift: driftFromProfile(asBought, config, state.catalogs, imageDrift(machine, images)),
      image: machine.image,
      instanceType: machine.instanceType,
      resting: machine.terminating === true || isResting(id),
    };
  });
  return [...nodes];
}
