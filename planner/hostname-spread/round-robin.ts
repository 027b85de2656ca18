/** Places pods on the nodes in turn, as their spread over hostnames will make kube-scheduler do. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { AvailableOfferings } from '../provisioning/available-offerings.ts';
import { heaviestThenCheapest, type OfferingOption } from '../provisioning/offerings.ts';
import { mostPreferred } from '../rules/preferences.ts';
import { excessOver } from '../rules/topology/default-spread.ts';
import type { TopologyGroup } from '../rules/topology/groups.ts';
import { addNewNode } from '../scheduling/build-simulator.ts';
import { hardestFirst } from '../scheduling/class-order.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { bindsAtOnce, type SimNode, type Simulator } from '../scheduling/simulator.ts';
import { spreadCountAt } from '../scheduling/spread-slots.ts';
import { type HostSpreads, isOverZones } from './stackable.ts';

/** One option for each zone that the pods should use, the zone that has the fewest of them first. */
function optionsByZone(cluster: Simulator, classes: readonly PodClass[], available: AvailableOfferings) {
  const first = classes[0]!;
  const preferred = mostPreferred(first.shape, available.optionsFor(first), ({ template }) => template.node);
  const ranked = preferred.toSorted(heaviestThenCheapest);
  const wantsZones = classes.some(
    (each) => each.checks.some(isOverZones) || each.preferences.length > 0 || cluster.capsOf(each)?.zones[0],
  );
  const crowding = ({ template }: OfferingOption) =>
    spreadCountAt(first, cluster.topologyCounts, template) +
    (cluster.capsOf(first)?.zones ?? []).reduce(
      (sum, { topologyGroup }) => sum + cluster.replicaCounts.count(topologyGroup, template),
      0,
    );
  return [...Map.groupBy(ranked, ({ offering }) => offering.zone).values()]
    .map((inZone) => inZone[0]!)
    .filter((option) => wantsZones || heaviestThenCheapest(option, ranked[0]!) === 0)
    .sort((a, b) => crowding(a) - crowding(b));
}

/** For classes that the node rules judge alike. New nodes have no size here: they get one once they have their pods. */
export class RoundRobin {
  readonly #classes: readonly PodClass[];
  readonly #spreads: HostSpreads;
  readonly options: readonly OfferingOption[];
  /** Pairs of a pod and a node that it has looked at. */
  steps = 0;

  constructor(cluster: Simulator, classes: readonly PodClass[], spreads: HostSpreads, available: AvailableOfferings) {
    this.#classes = hardestFirst(classes);
    this.#spreads = spreads;
    this.options = optionsByZone(cluster, this.#classes, available);
  }

  /** The fewest new nodes that the spreads over hostnames allow, given the nodes that exist. */
  fewestNodes(base: Simulator): number {
    const cluster = base.fork();
    const domains = this.#classes.reduce((most, each) => Math.max(most, this.#spreads.get(each)!.minDomains ?? 1), 1);
    if (domains > this.#classes.reduce((sum, { index }) => sum + base.left[index]!, 0)) return Infinity;
    const added = Array.from({ length: domains }, () => addNewNode(cluster, this.options[0]!));
    this.#place(cluster, (podClass, simNode) => {
      const local = podClass.checks.filter(({ topologyGroup }) => topologyGroup.topology.local);
      return !cluster.failedCheck(podClass, simNode, local);
    });
    let fewest = 0;
    for (const [topologyGroup, classes] of Map.groupBy(this.#classes, (each) => this.#groupOf(each))) {
      const left = classes.reduce((sum, { index }) => sum + cluster.left[index]!, 0);
      const onEach = Math.max(1, cluster.topologyCounts.count(topologyGroup, added[0]!));
      if (left > 0) fewest = Math.max(fewest, domains + Math.ceil(left / onEach));
    }
    return fewest;
  }

  /** `from` with so many more nodes, and all the pods placed. Undefined if some have no place. */
  withNodes(from: Simulator, count: number): Simulator | undefined {
    const cluster = from.fork();
    const nodesIn = this.#newNodesByZone(cluster);
    for (let n = 0; n < count; n++) {
      const option = this.options.reduce((best, next) =>
        nodesIn.get(next.offering.zone)! < nodesIn.get(best.offering.zone)! ? next : best,
      );
      nodesIn.set(option.offering.zone, nodesIn.get(option.offering.zone)! + 1);
      addNewNode(cluster, option);
    }
    this.steps += cluster.simNodes.length;
    // With more nodes in one zone than in another, some orders of binding end with no node that both spreads allow.
    if (new Set(nodesIn.values()).size > 1 && this.#classes.some(({ checks }) => checks.some(isOverZones)))
      return undefined;
    const keepsDefaultSpread = (podClass: PodClass, simNode: SimNode) => {
      const { nodes = [], zones = [] } = cluster.capsOf(podClass) ?? {};
      if (excessOver(nodes, cluster.replicaCounts, simNode) > 0) return false;
      return this.options.length < 2 || excessOver(zones, cluster.replicaCounts, simNode) === 0;
    };
    this.#place(
      cluster,
      (podClass, simNode) =>
        !cluster.failedCheck(podClass, simNode) &&
        (bindsAtOnce(podClass, simNode) || keepsDefaultSpread(podClass, simNode)),
    );
    return this.#classes.every(({ index }) => cluster.left[index] === 0) ? cluster : undefined;
  }

  #groupOf(podClass: PodClass): TopologyGroup {
    return this.#spreads.get(podClass)!.topologyGroup;
  }

  /** Those that the spread counts, whether they are starting or yet to be bought. */
  #newNodesByZone({ simNodes, topologyCounts }: Simulator): Map<string, number> {
    const nodesIn = new Map(this.options.map(({ offering }) => [offering.zone, 0]));
    for (const simNode of simNodes) {
      const zone = simNode.node.labels[LABEL.zone] ?? '';
      const isNew = simNode.option !== undefined || simNode.upcoming;
      if (isNew && topologyCounts.isCounted(this.#groupOf(this.#classes[0]!), simNode))
        nodesIn.set(zone, (nodesIn.get(zone) ?? 0) + 1);
    }
    return nodesIn;
  }

  /** A spread's pods are given up on as soon as one of them finds no node. */
  #place(cluster: Simulator, allows: (podClass: PodClass, simNode: SimNode) => boolean): void {
    const { simNodes, left } = cluster;
    for (const simNode of simNodes) if (simNode.option) simNode.free.fill(Infinity);
    const stuck = new Set<TopologyGroup>();
    let next = 0;
    for (const podClass of this.#classes) {
      const topologyGroup = this.#groupOf(podClass);
      for (let refusals = 0; left[podClass.index]! > 0 && !stuck.has(topologyGroup); this.steps++) {
        const simNode = simNodes[next++ % simNodes.length];
        if (simNode && cluster.suits(podClass, simNode) && allows(podClass, simNode)) {
          cluster.place(podClass, simNode);
          refusals = 0;
        } else if (++refusals >= simNodes.length) stuck.add(topologyGroup);
      }
    }
  }
}
