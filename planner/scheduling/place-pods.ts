/**
 * Places the pending pods one at a time, each only where the exact rules allow it at that moment. Nodes to buy are
 * treated as upcoming nodes with planned pods, so this is both the check of the nodes to launch and what the next plan
 * will do.
 */
import type { Simulator, NodeOrder, SimNode } from './simulator.ts';
import type { PodClass } from './pod-classes.ts';
import { EligibleNodes } from './eligible-nodes.ts';
import { addNewNode } from './build-simulator.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { FreeCapacityIndex } from './free-capacity-index.ts';
import { dependsOnOrder, hardestFirst, untilStable } from './class-order.ts';
import { ReplicaPlacement, zoneIndexesOf } from './place-replicas.ts';
import { roomUnder } from '../rules/topology/default-spread.ts';
import { isApartOnNode } from '../rules/rule.ts';
import { SpreadSlots } from './spread-slots.ts';

/** Assigns up to `count` pods of the class to the node, and says how many. */
type Assign = (podClass: PodClass, simNode: SimNode, count: number) => number;

/** Assigns the planned pods of the snapshot's nodes, which are counted by shape, class by class. */
function assignPlannedPods(cluster: Simulator, assign: Assign): void {
  const planned = cluster.simNodes.filter(({ plannedPods }) => plannedPods);
  if (planned.length === 0) return;
  const classesOf = new Map<string, Set<PodClass>>();
  for (const podClass of cluster.waiting) {
    for (const { shape } of podClass.pods)
      classesOf.set(shape.key, (classesOf.get(shape.key) ?? new Set()).add(podClass));
  }
  const beyondCaps: { simNode: SimNode; classes: Iterable<PodClass>; due: number }[] = [];
  // The planned pods of a schedulable node may have come and gone. Those of an upcoming node have not.
  for (const simNode of planned.reverse()) {
    for (const [key, count] of Object.entries(simNode.plannedPods ?? {})) {
      const classes = classesOf.get(key) ?? [];
      let due = count;
      for (const podClass of classes) {
        const caps = cluster.capsOf(podClass);
        const room = caps ? roomUnder([...caps.nodes, ...caps.zones], cluster.replicaCounts, simNode, due) : due;
        if (due > 0) due -= assign(podClass, simNode, room);
      }
      // The spread had to give way when the node was bought.
      if (due > 0 && simNode.upcoming) beyondCaps.push({ simNode, classes, due });
    }
  }
  for (const entry of beyondCaps)
    for (const podClass of entry.classes) if (entry.due > 0) entry.due -= assign(podClass, entry.simNode, entry.due);
}

/** Places the planned pods whose order does not matter, and queues the others. */
function placePlannedPods(cluster: Simulator, orders: readonly NodeOrder[]): Map<PodClass, SpreadSlots> {
  const queued = new Map<PodClass, { simNode: SimNode; turn: number }[]>();
  const assign: Assign = (podClass, simNode, most) => {
    if (!dependsOnOrder(podClass)) return cluster.fill(podClass, simNode, most);
    if (!cluster.suits(podClass, simNode)) return 0;
    const queue = getOrCreate(queued, podClass, () => []);
    // The pods of a drain come a few at a time, and which of their places they may take depends on their spread.
    const count = simNode.upcoming ? most : Math.max(0, Math.min(most, cluster.left[podClass.index]! - queue.length));
    for (let turn = 0; turn < count; turn++) queue.push({ simNode, turn });
    return count;
  };
  const bought = orders.map(({ option }) => addNewNode(cluster, option));
  for (let n = orders.length - 1; n >= 0; n--) {
    orders[n]!.counts.forEach((count, podClass) => {
      // The packing caps each class by itself, and a workload may have several.
      const room = roomUnder(cluster.capsOf(podClass)?.nodes ?? [], cluster.replicaCounts, bought[n]!, count);
      assign(podClass, bought[n]!, dependsOnOrder(podClass) ? count : room);
    });
  }
  assignPlannedPods(cluster, assign);
  return new Map(
    hardestFirst([...queued.keys()]).map((podClass) => {
      const inTurn = queued.get(podClass)!.sort((a, b) => a.turn - b.turn);
      const simNodes = inTurn.map(({ simNode }) => simNode);
      return [podClass, new SpreadSlots(cluster, podClass, simNodes)];
    }),
  );
}

/** If only a node's own pods bear on the class, each node that allows one pod takes one, and no more nodes are needed. */
function simNodesFor(podClass: PodClass, cluster: Simulator, freeIndex: FreeCapacityIndex): SimNode[] {
  const { size, checks, index } = podClass;
  return checks.every(isApartOnNode)
    ? freeIndex.find(size, (simNode) => cluster.allows(podClass, simNode), cluster.left[index])
    : freeIndex.find(size, (simNode) => cluster.suits(podClass, simNode));
}

/** First fit. Pods that still wait for their planned place keep it, and may get it once others have been placed. */
export function placeAnywhere(
  cluster: Simulator,
  classes: readonly PodClass[],
  planned = new Map<PodClass, SpreadSlots>(),
): void {
  const reserved = new Set([...planned.values()].flatMap(({ simNodes }) => simNodes));
  const unreserved = cluster.simNodes.filter((simNode) => !reserved.has(simNode));
  const spare = new FreeCapacityIndex(unreserved);
  const eligible = new EligibleNodes(cluster, unreserved, classes);
  const spareNodes = { freeIndex: spare, eligible, byZone: zoneIndexesOf(cluster, unreserved) };
  const slots = new Map<PodClass, SpreadSlots | ReplicaPlacement>();
  untilStable(hardestFirst(classes), (podClass) => {
    const own = planned.get(podClass);
    if (own?.fill(true)) return true;
    if (cluster.left[podClass.index]! <= (own?.count ?? 0)) return false;
    if (cluster.capsOf(podClass))
      return getOrCreate(slots, podClass, () => new ReplicaPlacement(cluster, podClass, spareNodes)).fill();
    if (eligible.covers(podClass)) {
      const simNode = eligible.find(podClass, (simNode) => cluster.suits(podClass, simNode));
      if (simNode) cluster.place(podClass, simNode);
      return simNode !== undefined;
    }
    if (!slots.has(podClass))
      slots.set(podClass, new SpreadSlots(cluster, podClass, simNodesFor(podClass, cluster, spare)));
    return slots.get(podClass)!.fill();
  });
}

const asOrdered = (got: NodeOrder['counts'], ordered: NodeOrder['counts']) =>
  got.size === ordered.size && got.entries().every(([podClass, count]) => ordered.get(podClass) === count);

/** Placements that keep changing are still valid, so the last one stands. */
const MAX_REPEATS = 4;

/**
 * `base` with the nodes of `orders` and as many pods as it will take. A node that ends up empty is not bought. If the
 * nodes get other pods than they were meant for, they are placed again by those, as the next plan will place them.
 */
export function placePods(base: Simulator, orders: readonly NodeOrder[], repeats = MAX_REPEATS): Simulator {
  const cluster = base.fork();
  // First fit would not find a tight plan again, and would buy for the pods that it left over.
  const planned = placePlannedPods(cluster, orders);
  untilStable([...planned.keys()], (podClass) => planned.get(podClass)!.fill(true));
  for (const podClass of planned.keys()) if (cluster.left[podClass.index] === 0) planned.delete(podClass);
  if ([...planned.values()].some(({ count }) => count > 0)) placeAnywhere(cluster, cluster.waiting, planned);
  placeAnywhere(cluster, cluster.waiting);
  const used = cluster.orders.filter(({ counts }) => counts.size > 0);
  if (used.length < orders.length) return placePods(base, used, repeats);
  const settled = used.every(({ counts }, n) => asOrdered(counts, orders[n]!.counts));
  return settled || repeats === 0 ? cluster : placePods(base, used, repeats - 1);
}
