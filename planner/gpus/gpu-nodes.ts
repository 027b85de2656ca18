/** Which nodes have GPUs, and which pods have a use for such a node. Here a GPU is any accelerator. */
import { acceleratorOf, namesAccelerator } from '../../model/catalog/accelerators.ts';
import { type InstanceType, type Labels, nodeLabels, nodeTaints, typeNameOf } from '../../model/catalog/offering.ts';
import type { PodRecord, PodShape } from '../../model/kubernetes/pods/pod.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import type { ProfileCatalog, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { accepts } from '../rules/node-rules.ts';
import { type RuleNode, UNNAMED } from '../rules/rule-node.ts';

function includesGpus(resources: Resources): boolean {
  for (const name in resources) if (name.includes('/') && resources[name]! > 0 && namesAccelerator(name)) return true;
  return false;
}

const showsGpus = ({ labels, allocatable }: { labels: Labels; allocatable: Resources }) =>
  acceleratorOf(labels) !== undefined || includesGpus(allocatable);

export const isGpuType = (type: InstanceType): boolean =>
  showsGpus(type) || (type.devices?.some(({ driver }) => namesAccelerator(driver)) ?? false);

const knownTypes = new WeakMap<readonly InstanceType[], InstanceType[]>();

/** Cached by list, since every plan asks. */
export function gpuTypesIn({ instanceTypes }: ProfileCatalog): readonly InstanceType[] {
  if (!knownTypes.has(instanceTypes)) knownTypes.set(instanceTypes, instanceTypes.filter(isGpuType));
  return knownTypes.get(instanceTypes)!;
}

/** A claim may be for any device, and is given the benefit of the doubt. */
const usesGpus = ({ requests, deviceClaims }: PodShape): boolean =>
  deviceClaims !== undefined || includesGpus(requests);

/** Neap's GPU nodes that it could remove, which those of a profile with a fixed number of nodes are not. */
export function gpuNodesOf({ nodes, catalogs, objects }: Snapshot): SnapshotNode[] {
  const elastic = new Set(catalogs.flatMap(({ profile }) => (profile.replicas === undefined ? profile.name : [])));
  const published = new Set(
    objects?.ResourceSlice?.filter(({ driver }) => namesAccelerator(driver)).map(({ nodeName }) => nodeName),
  );
  const declared = new Set(
    catalogs.flatMap((catalog) =>
      gpuTypesIn(catalog)
        .filter(({ devices }) => devices)
        .map(({ name }) => `${catalog.profile.name} ${name}`),
    ),
  );
  return nodes.filter(
    (node) =>
      elastic.has(node.profile ?? '') &&
      (showsGpus(node) ||
        published.has(node.name) ||
        (declared.size > 0 && declared.has(`${node.profile} ${typeNameOf(node.labels)}`))),
  );
}

/** Only for the rules that a pod itself states. */
function nodesWithoutGpus({ profile, instanceTypes }: ProfileCatalog): RuleNode[] {
  return instanceTypes
    .filter((type) => !isGpuType(type))
    .flatMap((type) =>
      type.offerings.map((offering) => ({
        name: UNNAMED,
        labels: nodeLabels(profile, type, offering),
        taints: nodeTaints(profile, type, offering),
      })),
    )
    .filter(({ labels }) => selects(profile.requirements, labels));
}

const knownNodes = new WeakMap<ProfileCatalog, RuleNode[]>();

/** Whether a pod uses GPUs, prefers a node that has them, or may run on no other node that is on sale. */
export function gpuWishFinder({ catalogs }: Pick<Snapshot, 'catalogs'>): (pod: PodRecord) => boolean {
  const others = (catalog: ProfileCatalog) => {
    if (!knownNodes.has(catalog)) knownNodes.set(catalog, nodesWithoutGpus(catalog));
    return knownNodes.get(catalog)!;
  };
  const prefersGpus = ({ preferredNodes = [] }: PodShape) =>
    preferredNodes.some(({ labels }) =>
      labels.some(({ key, operator }) => namesAccelerator(key) && operator !== 'NotIn' && operator !== 'DoesNotExist'),
    );
  const selectsGpus = (shape: PodShape) =>
    !catalogs.some((catalog) => others(catalog).some((node) => accepts(node, shape)));
  const known = new Map<string, boolean>();
  return ({ shape }) => {
    if (!known.has(shape.specKey))
      known.set(
        shape.specKey,
        usesGpus(shape) || !!shape.wishes?.gpuModels || prefersGpus(shape) || selectsGpus(shape),
      );
    return known.get(shape.specKey)!;
  };
}

/** The names of those of `gpuNodes` that are usable, and on which no pod but a DaemonSet's has a use for a GPU node. */
export function idleGpuNodes(snapshot: Snapshot, gpuNodes = gpuNodesOf(snapshot)): Set<string> {
  const idle = new Set(gpuNodes.filter(({ state }) => state !== 'upcoming').map(({ name }) => name));
  const wantsGpus = gpuWishFinder(snapshot);
  for (const pod of idle.size > 0 ? snapshot.bound : [])
    if (!pod.nodeBound && idle.has(pod.nodeName!) && wantsGpus(pod)) idle.delete(pod.nodeName!);
  return idle;
}
