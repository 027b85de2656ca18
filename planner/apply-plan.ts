/** The cluster as it will be once a plan has been carried out, so that the next plan cannot use the same capacity. */
import { sumOf } from '../model/collections/sums.ts';
import { catalogForVariant } from '../model/catalog/node-variant.ts';
import { addUsage, copyOfUsage } from '../model/catalog/limits.ts';
import { usageOf } from '../model/catalog/offering.ts';
import { podId, without } from '../model/kubernetes/pods/pod.ts';
import type { Plan, PlannedNode, Snapshot } from '../model/snapshot.ts';
import { groupsAfter } from './capacity/node-groups.ts';
import { poolsAfter } from './provisioning/pools.ts';
import { quotaRoomAfter } from './quotas/room.ts';
import { reservationRoomAfter } from './reservations/room.ts';
import { upcomingNode } from './snapshot/snapshot-nodes.ts';

/**
 * `plan` was made for `snapshot`. The pods that it could not place stay where they were, and none is pending any more.
 */
export function applyPlan(snapshot: Snapshot, plan: Plan): Snapshot {
  if (plan.nodes.length + plan.placements.length === 0) return { ...snapshot, pending: [] };
  const used = copyOfUsage(snapshot.used);
  const bought = plan.nodes.map((planned, index) => {
    const { node, usage } = snapshotNodeOf(planned, `planned/${snapshot.nodes.length + index}`, snapshot);
    addUsage(used, planned.profile, usage);
    return { node, pods: planned.pods };
  });

  const placements = [...plan.placements, ...bought.map(({ node, pods }) => ({ node: node.name, pods }))];
  const destinations = new Map(placements.flatMap(({ node, pods }) => pods.map((id) => [id, node] as const)));
  const placed = snapshot.pending.filter((pod) => destinations.has(podId(pod)));
  const staying = without(
    snapshot.bound,
    placed.filter(({ nodeName }) => nodeName),
  );
  return {
    ...snapshot,
    pending: [],
    bound: staying.concat(
      placed.map((pod) => ({ ...pod, nodeName: destinations.get(podId(pod)), terminating: false })),
    ),
    nodes: [...snapshot.nodes, ...bought.map(({ node }) => node)],
    used,
    quotaRoom: snapshot.quotaRoom && quotaRoomAfter(snapshot.quotaRoom, plan),
    reservationRoom: reservationRoomAfter(snapshot, plan),
    pools: snapshot.pools && poolsAfter(snapshot.pools, plan),
    groups: groupsAfter(snapshot.groups, plan),
  };
}

export function snapshotNodeOf(planned: PlannedNode, name: string, { catalogs }: Pick<Snapshot, 'catalogs'>) {
  const source = catalogForVariant(catalogs, planned);
  const type = source?.instanceTypes.find(({ name }) => name === planned.instanceType);
  if (!source || !type) throw new Error('the plan has a node that the catalog does not offer');
  return { node: upcomingNode(name, source.profile, type, planned), usage: usageOf(type, planned.priceMicros) };
}

/** How many pods the plan puts beyond their workloads' default spread. */
export const podsStackedBy = ({ stacked = [] }: Plan): number => sumOf(stacked, ({ excess }) => excess);
