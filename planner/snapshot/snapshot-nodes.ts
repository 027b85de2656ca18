/** The nodes of a snapshot: every Node, and what each machine that is on its way to being one is expected to be like. */
import { catalogForVariant, type NodeVariant, profileIn, variantOfNode } from '../../model/catalog/node-variant.ts';
import { type InstanceType, nodeLabels, nodeTaints, type OfferingKey } from '../../model/catalog/offering.ts';
import { withinPodLimit } from '../../model/catalog/pod-limit.ts';
import { typeIn } from '../../model/catalog/profile-catalogs.ts';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import { poolOf } from '../../model/clouds/pool-provider.ts';
import type { Config, Profile } from '../../model/config/config.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import { isStartupTaint } from '../../model/kubernetes/taint.ts';
import type { PlannedPods, ProfileCatalog, SnapshotNode } from '../../model/snapshot.ts';
import type { Buying, Progress, Unfilled } from './machines.ts';

interface Cluster extends Buying {
  config: Config;
  catalogs: readonly ProfileCatalog[];
  nodes: readonly NodeRecord[];
  hasNode: (machineId: string) => boolean;
  progress: (machineId: string) => Progress;
  nowMs: number;
}

type OrderedOffering = OfferingKey & { profile: string; lane?: NodeVariant };

/** What a machine that is bought this way will be like as a node. */
export const upcomingNode = (
  name: string,
  profile: Profile,
  type: InstanceType,
  offering: OfferingKey,
): SnapshotNode => ({
  name,
  labels: { ...nodeLabels(profile, type, offering), [LABEL.hostname]: name },
  taints: nodeTaints(profile, type, offering),
  allocatable: withinPodLimit(type.allocatable, profile),
  state: 'upcoming',
  profile: profile.name,
});

function expectedNode(
  { catalogs }: Cluster,
  name: string,
  bought: OrderedOffering,
  plannedPods?: PlannedPods,
): SnapshotNode | undefined {
  const catalog = catalogForVariant(catalogs, bought);
  const type = catalog && typeIn(catalog, bought.instanceType);
  return catalog && type && { ...upcomingNode(name, catalog.profile, type, bought), plannedPods };
}

function existingNode(cluster: Cluster, node: NodeRecord, plannedPods: PlannedPods | undefined): SnapshotNode {
  const { name, labels, taints, allocatable } = node;
  const machine = cluster.machines.get(machineIdOf(node.providerId) ?? '');
  const progress = machine && cluster.progress(machine.id);
  const expected =
    machine && progress === 'starting' && !node.cordoned
      ? expectedNode(cluster, name, { ...machine, lane: variantOfNode(labels) }, plannedPods)
      : undefined;
  if (!expected) {
    const schedulable = node.ready && !node.cordoned && !node.deleting && !machine?.terminating;
    const profile = progress === 'failed' || machine?.terminating ? undefined : machine?.profile;
    return { name, labels, taints, allocatable, state: schedulable ? 'open' : 'closed', plannedPods, profile };
  }
  const settings = (machine && catalogForVariant(cluster.catalogs, machine))?.profile;
  // Until its device plugin is up, an extended resource is absent, or zero, or not yet multiplied by GPU sharing.
  const least = (resource: string) => (resource.includes('/') && expected.allocatable[resource]) || 1;
  const reported = Object.entries(allocatable).filter(([resource, amount]) => amount >= least(resource));
  const merged = { ...expected.allocatable, ...Object.fromEntries(reported) };
  return {
    ...expected,
    labels: { ...expected.labels, ...labels },
    taints: taints.filter((taint) => !isStartupTaint(taint, settings?.startupTaints ?? [])),
    allocatable: settings ? withinPodLimit(merged, settings) : merged,
  };
}

/**
 * Unclaimed machines count as upcoming nodes until the pool's workflow would lower the target size again. Only the
 * labels of the pool's Nodes tell which node variant it has.
 */
function unclaimedNodes(cluster: Cluster, { pool, count, sinceMs }: Unfilled): (SnapshotNode | undefined)[] {
  const { config, nodes, nowMs } = cluster;
  if (pool.failure || pool.broken || nowMs > sinceMs + config.launch.registrationTimeout) return [];
  const bought = {
    ...pool,
    lane: variantOfNode(nodes.find(({ labels }) => labels[LABEL.pool] === pool.name)?.labels ?? {}),
  };
  const profile = profileIn(config, pool.profile, bought.lane);
  const { cloud, cluster: name } = config;
  if (!profile || !name || poolOf({ cloud, cluster: name }, profile, pool) !== pool.name) return [];
  return Array.from({ length: count }, (_, index) => expectedNode(cluster, `${pool.name}/${index}`, bought));
}

/** The Nodes come first. Those named in `leaving` take no pods, even if they are not tainted yet. */
export function snapshotNodesOf(cluster: Cluster, leaving: ReadonlySet<string>): SnapshotNode[] {
  const podsOfMachine = new Map<string, PlannedPods | undefined>();
  const variants = new Map<string, NodeVariant | undefined>();
  const upcoming: (SnapshotNode | undefined)[] = [];
  for (const { reservation, machineIds, plannedPods, awaited } of cluster.launches) {
    machineIds.forEach((id, index) => podsOfMachine.set(id, plannedPods[index]));
    for (const id of machineIds) variants.set(id, reservation.lane);
    for (let index = machineIds.length; index < machineIds.length + awaited; index++) {
      const expected = expectedNode(cluster, `${reservation.id}/${index}`, reservation, plannedPods[index]);
      const { alternatives } = reservation;
      upcoming.push(expected && alternatives ? { ...expected, alternatives } : expected);
    }
  }
  for (const machine of cluster.machines.values()) {
    const { id } = machine;
    if (cluster.hasNode(id) || cluster.progress(id) !== 'starting') continue;
    upcoming.push(expectedNode(cluster, id, { ...machine, lane: variants.get(id) }, podsOfMachine.get(id)));
  }
  upcoming.push(...cluster.unclaimed.flatMap((missing) => unclaimedNodes(cluster, missing)));
  const existing = cluster.nodes.map((node): SnapshotNode => {
    const { name, labels, taints, allocatable } = node;
    if (leaving.has(name)) return { name, labels, taints, allocatable, state: 'closed' };
    return existingNode(cluster, node, podsOfMachine.get(machineIdOf(node.providerId) ?? ''));
  });
  return [...existing, ...upcoming.filter((node) => node !== undefined)];
}
