/** The one exact implementation of the rules: nodes, what is on them, and whether one more pod may join. */
import { sumOf } from '../../model/collections/sums.ts';
import type { PlannedPods } from '../../model/snapshot.ts';
import type { Demand, PodClass } from './pod-classes.ts';
import type { Footprint } from './footprints.ts';
import type { SimNodeSpec } from './sim-node-spec.ts';
import { TopologyCounts, type TopologyNode } from '../rules/topology/counts.ts';
import type { OfferingOption } from '../provisioning/offerings.ts';
import { type Caps, countReplicas, excessOver } from '../rules/topology/default-spread.ts';
import { accepts } from '../rules/node-rules.ts';
import { preferenceScore } from '../rules/preferences.ts';
import { deduct, fits, timesFitting, type Vector } from '../rules/resources.ts';
import type { Check } from '../rules/rule.ts';

export interface SimNode extends SimNodeSpec {
  free: Vector;
  /** The shared volumes that are attached to it. */
  attached: readonly string[];
  /** Placed by this plan. */
  placed: Map<PodClass, number>;
  /** On a node of the snapshot: those of its planned pods that are not bound yet. */
  plannedPods?: PlannedPods;
  /** On a node of the snapshot: it takes no pod yet, or only those that are steered to it. */
  upcoming?: boolean;
  /** On a node to buy. */
  option?: OfferingOption;
}

/** A node to buy, and the pods that it is meant for. */
export interface NodeOrder {
  option: OfferingOption;
  counts: ReadonlyMap<PodClass, number>;
}

export const admits = (candidate: SimNodeSpec, { group, constraints }: PodClass): boolean =>
  (candidate.admits[group] ??= accepts(candidate.node, constraints));

/** What the pod would take of the node, which is less if some of its volumes are there already. */
export function sizeOn({ attached }: Pick<SimNode, 'attached'>, { size, shared }: Footprint): Vector {
  if (shared.length === 0) return size;
  const total = [...size];
  for (const { claim, dimension } of shared) if (!attached.includes(claim)) total[dimension]!++;
  return total;
}

/** Whether more than its size and the node rules bears on a pod of the class. */
export const dependsOnOtherPods = ({ checks, countedIn, shared }: PodClass): boolean =>
  checks.length + countedIn.length + shared.length > 0;

/** kube-scheduler would give the node such a pod before any new node has joined, whatever the plan says. */
export const bindsAtOnce = ({ awaitsNode }: PodClass, { upcoming, option }: SimNode): boolean =>
  !awaitsNode && !upcoming && !option;

/** How far the default spread is insisted on. */
interface SpreadPolicy {
  /** By class: its own caps, looser ones, or none. */
  caps: readonly (Caps | undefined)[];
  /** The new nodes that a pod could wait for. Absent while that is not known. */
  onSale?: (podClass: PodClass) => readonly TopologyNode[];
}

/** A plan copies every node several times, and most have nothing placed on them. */
const copyOf = (simNode: SimNode): SimNode => {
  const copy = { ...simNode };
  copy.free = simNode.free.slice();
  copy.placed = simNode.placed.size > 0 ? new Map(simNode.placed) : new Map<PodClass, number>();
  return copy;
};

export class Simulator {
  readonly demand: Demand;
  readonly topologyCounts: TopologyCounts;
  /** For the default spread. */
  readonly replicaCounts: TopologyCounts;
  readonly spread: SpreadPolicy;
  /** The nodes that take pods, in the order in which their capacity is used. */
  readonly simNodes: SimNode[];
  /** The pods without a node, by class. */
  readonly left: number[];

  constructor(demand: Demand, from?: Simulator, spread = from?.spread) {
    this.demand = demand;
    this.spread = spread ?? { caps: demand.classes.map(({ caps }) => caps) };
    this.replicaCounts = from?.replicaCounts.fork() ?? new TopologyCounts();
    this.topologyCounts = from?.topologyCounts.fork() ?? new TopologyCounts();
    this.simNodes = from?.simNodes.map(copyOf) ?? [];
    this.left = from ? [...from.left] : demand.classes.map(({ pods }) => pods.length);
  }

  fork(spread?: SpreadPolicy): Simulator {
    return new Simulator(this.demand, this, spread);
  }

  /** The classes that have pods without a node, and may cause a purchase. */
  get waiting(): PodClass[] {
    return this.demand.classes.filter(({ index, expendable }) => !expendable && this.left[index]! > 0);
  }

  get orders(): NodeOrder[] {
    return this.simNodes.flatMap(({ option, placed }) => (option ? { option, counts: placed } : []));
  }

  /** A node that takes no pods is still a domain, and its pods still count. */
  addNode(simNode: SimNode, residents: readonly Footprint[], takesPods = true): void {
    for (const topology of this.demand.topologies) this.topologyCounts.open(topology, simNode);
    for (const resident of residents) this.#occupy(resident, simNode);
    if (takesPods) this.simNodes.push(simNode);
  }

  /** The first rule between pods that keeps the pod away, of all or of `among`. */
  failedCheck(podClass: PodClass, place: TopologyNode, among = podClass.checks): Check | undefined {
    for (const check of among) if (!check.passes(this.topologyCounts, place, podClass.countedIn)) return check;
    return undefined;
  }

  /** Whether the node rules let the pod in and there is enough free capacity. */
  suits(podClass: PodClass, simNode: SimNode): boolean {
    return fits(sizeOn(simNode, podClass), simNode.free) && admits(simNode, podClass);
  }

  /** kube-scheduler's verdict on one more pod of the class. */
  allows(podClass: PodClass, simNode: SimNode): boolean {
    return this.suits(podClass, simNode) && !this.failedCheck(podClass, simNode);
  }

  capsOf({ index }: PodClass): Caps | undefined {
    return this.spread.caps[index];
  }

  /** Whether one more pod of the class there keeps its default spread. */
  withinCaps(podClass: PodClass, place: TopologyNode): boolean {
    const caps = this.capsOf(podClass);
    const counts = this.replicaCounts;
    return !caps || (excessOver(caps.zones, counts, place) === 0 && excessOver(caps.nodes, counts, place) === 0);
  }

  /** Whether a pod of the class should leave the node's capacity unused, because a new node would spread it better. */
  waitsForBetter(podClass: PodClass, simNode: SimNode): boolean {
    if (podClass.expendable || bindsAtOnce(podClass, simNode) || this.withinCaps(podClass, simNode)) return false;
    if (!this.spread.onSale) return true;
    const { nodes, zones } = this.capsOf(podClass)!;
    const inZone = (place: TopologyNode) => excessOver(zones, this.replicaCounts, place);
    const toBeat = excessOver(nodes, this.replicaCounts, simNode) > 0 ? Infinity : inZone(simNode);
    const scoreAt = (place: TopologyNode) => preferenceScore(podClass.preferences, this.topologyCounts, place);
    const isBetter = (place: TopologyNode) =>
      inZone(place) < toBeat && (toBeat === Infinity || scoreAt(place) >= scoreAt(simNode));
    return this.spread.onSale(podClass).some((place) => isBetter(place) && !this.failedCheck(podClass, place));
  }

  place(podClass: PodClass, simNode: SimNode): void {
    this.#occupy(podClass, simNode);
    this.#note(podClass, simNode, 1);
  }

  /** Places up to `most` waiting pods, for as long as the rules allow, and says how many. */
  fill(podClass: PodClass, simNode: SimNode, most: number): number {
    const wanted = Math.min(most, this.left[podClass.index]!);
    let count = 0;
    if (dependsOnOtherPods(podClass)) {
      for (; count < wanted && this.allows(podClass, simNode); count++) this.place(podClass, simNode);
    } else if (admits(simNode, podClass)) {
      count = Math.min(wanted, timesFitting(podClass.size, simNode.free));
      if (count === 0) return 0;
      deduct(simNode.free, podClass.size, count);
      this.#note(podClass, simNode, count);
    }
    return count;
  }

  #note(podClass: PodClass, simNode: SimNode, count: number): void {
    const { placed } = simNode;
    countReplicas(podClass.caps, this.replicaCounts, simNode, count);
    placed.set(podClass, (placed.get(podClass) ?? 0) + count);
    this.left[podClass.index]! -= count;
  }

  #occupy(footprint: Footprint, simNode: SimNode): void {
    deduct(simNode.free, sizeOn(simNode, footprint));
    for (const topologyGroup of footprint.countedIn) this.topologyCounts.add(topologyGroup, simNode);
    for (const { claim } of footprint.shared)
      if (!simNode.attached.includes(claim)) simNode.attached = [...simNode.attached, claim];
  }
}

/** How many pods have no place yet. */
export const podsWaiting = ({ waiting, left }: Simulator): number => sumOf(waiting, ({ index }) => left[index]!);
