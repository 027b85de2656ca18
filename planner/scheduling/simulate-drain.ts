/**
 * A plan packs with foresight, and kube-scheduler does not: a recreated pod binds at once to the emptiest schedulable
 * node.
 */
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import type { Simulator, SimNode } from './simulator.ts';
import type { PodClass } from './pod-classes.ts';
import { isHostnameSpread } from '../rules/rule.ts';
import { cellOf } from '../rules/topology/counts.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { FreeCapacityIndex } from './free-capacity-index.ts';
import { hardestFirst } from './class-order.ts';

/** kube-scheduler also scores only some of a large cluster's nodes, and goes on from there for the next pod. */
const MAX_SCORED = 100;

/** kube-scheduler spreads a controller's pods by default, and gives that twice the weight of free capacity. */
const STACKING_PENALTY = 2;

/** Node by node and, on each, the small pods first: they fragment the capacity that the large ones need. */
function inEvictionOrder(classes: readonly PodClass[], pods: readonly PodRecord[]): PodClass[] {
  const easiestFirst = hardestFirst(classes).reverse();
  const rankOf = new Map(easiestFirst.flatMap(({ pods }, rank) => pods.map((pod) => [pod, rank] as const)));
  return [...Map.groupBy(pods, ({ nodeName }) => nodeName).values()]
    .flatMap((onNode) => onNode.flatMap((pod) => rankOf.get(pod) ?? []).sort((a, b) => a - b))
    .map((rank) => easiestFirst[rank]!);
}

interface Opening {
  simNode: SimNode;
  /** Its allocatable, in the scored resources. */
  whole: number[];
  /** Equal for nodes that every rule across nodes judges alike. */
  cell: number;
}

function openings({ simNodes, demand }: Simulator, { nodes }: Snapshot, scored: readonly string[]): Opening[] {
  const sizes = new Map(nodes.filter(({ state }) => state === 'open').map((node) => [node.name, node.allocatable]));
  const wide = demand.topologies.filter(({ local }) => !local);
  const cells = new Map<string, number>();
  return simNodes.flatMap((simNode) => {
    const allocatable = sizes.get(simNode.node.name);
    if (!allocatable) return [];
    const cell = getOrCreate(cells, cellOf(simNode, wide), () => cells.size);
    return { simNode, whole: scored.map((resource) => allocatable[resource] || 1), cell };
  });
}

/**
 * Places each pending pod that some schedulable node takes when its turn comes. A node counts as emptier by the share
 * `bonus`. With `leavesToPlan`, a pod that awaits its node is not placed beyond its caps.
 */
export function simulateDrain(
  cluster: Simulator,
  snapshot: Snapshot,
  classes = cluster.waiting,
  bonus?: (simNode: SimNode) => number,
  leavesToPlan = false,
): void {
  const { resources } = cluster.demand;
  const scored = ['cpu', 'memory'].filter((resource) => resources.includes(resource));
  const dimensions = scored.map((resource) => resources.indexOf(resource));
  const open = openings(cluster, snapshot, scored);
  const freeIndex = new FreeCapacityIndex(open.map(({ simNode }) => simNode));
  const spareAfter = ({ size }: PodClass, { simNode, whole }: Opening) => {
    let spare = (bonus?.(simNode) ?? 0) * Math.max(1, dimensions.length);
    for (let n = 0; n < dimensions.length; n++)
      spare += (simNode.free[dimensions[n]!]! - size[dimensions[n]!]!) / whole[n]!;
    return spare;
  };
  /** Free capacity only shrinks, so a class that has found none need not look again. */
  const withoutNode = new Set<PodClass>();
  let start = 0;
  for (const podClass of inEvictionOrder(classes, snapshot.pending)) {
    if (withoutNode.has(podClass)) continue;
    const wide = podClass.checks.filter(({ topologyGroup }) => !topologyGroup.topology.local);
    const passesInCell: (boolean | undefined)[] = [];
    let [best, most, found] = [-1, -Infinity, 0];
    start = freeIndex.circle(podClass.size, start, (at) => {
      const { simNode, cell } = open[at]!;
      if (passesInCell[cell] === false || !cluster.suits(podClass, simNode)) return true;
      if (!(passesInCell[cell] ??= !cluster.failedCheck(podClass, simNode, wide))) return true;
      if (leavesToPlan && podClass.awaitsNode && !cluster.withinCaps(podClass, simNode)) return true;
      const spare = spareAfter(podClass, open[at]!) - (cluster.withinCaps(podClass, simNode) ? 0 : STACKING_PENALTY);
      if (spare > most && !cluster.failedCheck(podClass, simNode)) [best, most] = [at, spare];
      return ++found < MAX_SCORED || best < 0;
    });
    if (passesInCell.length === 0) withoutNode.add(podClass);
    if (best < 0) continue;
    cluster.place(podClass, open[best]!.simNode);
    freeIndex.refresh(best);
  }
}

/** Every new node changes where a spread over hostnames may go, so its pods are left to the plan. */
export function simulateDrainBeforeLaunch(cluster: Simulator, snapshot: Snapshot): void {
  const foreseeable = ({ checks }: PodClass) => !checks.some(isHostnameSpread);
  simulateDrain(cluster, snapshot, cluster.waiting.filter(foreseeable), undefined, true);
}
