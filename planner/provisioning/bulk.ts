/** The usual way to buy: all classes at once, through the search. */
import { roomUnder } from '../rules/topology/default-spread.ts';
import type { Simulator, NodeOrder } from '../scheduling/simulator.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { domainGroupsOf } from './domain-groups.ts';
import { chooseZones, type DraftNode } from './choose-zones.ts';
import { evenOut } from './even-out.ts';
import { problemOf } from './packing-problem.ts';
import { nothingAvailable } from './incremental.ts';
import { packReservedFirst } from '../reservations/reserved-first.ts';
import type { AvailableOfferings } from './available-offerings.ts';

/** With more classes to spread, the nodes of a packing that ignores zones can rarely be given zones that suit all. */
const FEW_CLASSES = 4;

function orderOf({ option, pods }: DraftNode): NodeOrder {
  const counts = new Map<PodClass, number>();
  for (const [{ podClass }, count] of pods) counts.set(podClass, (counts.get(podClass) ?? 0) + count);
  return { option, counts };
}

function keepsZoneCaps(orders: readonly NodeOrder[], cluster: Simulator): boolean {
  const replicaCounts = cluster.replicaCounts.fork();
  return orders.every(({ option: { template }, counts }) =>
    counts.entries().every(([podClass, count]) => {
      const zones = cluster.capsOf(podClass)?.zones ?? [];
      if (count > roomUnder(zones, replicaCounts, template, count)) return false;
      for (const { topologyGroup } of zones) replicaCounts.change(topologyGroup, template, count);
      return true;
    }),
  );
}

/** All the nodes to buy, with those that `cluster` has already. Undefined if it finds none to add. */
export function provisionInBulk(
  cluster: Simulator,
  available: AvailableOfferings,
  classes: readonly PodClass[],
  withPreferences: boolean,
): NodeOrder[] | undefined {
  if (classes.length === 0 || nothingAvailable(available)) return undefined;
  const ordersUnder = (spread: Simulator['spread']): NodeOrder[] => {
    const domainGroups = domainGroupsOf(cluster.fork(spread), available, classes, withPreferences);
    if (domainGroups.length === 0) return [];
    const { items, tiers } = problemOf(domainGroups, available.offerings, cluster);
    const evenly = domainGroups.length > new Set(domainGroups.map(({ podClass }) => podClass)).size;
    const packedNodes = packReservedFirst(items, tiers, available, evenly);
    const drafts = chooseZones(packedNodes, domainGroups, cluster, available);
    evenOut(drafts, cluster);
    return drafts.map(orderOf);
  };
  const zoned = classes.filter((podClass) => cluster.capsOf(podClass)?.zones[0]);
  // Dividing the pods among zones first can only cost more.
  const undivided =
    zoned.length > 0 && classes.length <= FEW_CLASSES && classes.every(({ checks }) => checks.length === 0)
      ? ordersUnder({ ...cluster.spread, caps: cluster.spread.caps.map((caps) => caps && { ...caps, zones: [] }) })
      : [];
  const orders = undivided.length > 0 && keepsZoneCaps(undivided, cluster) ? undivided : ordersUnder(cluster.spread);
  return orders.length > 0 ? [...cluster.orders, ...orders] : undefined;
}
