/**
 * A quick estimate of the saving from removing each node by itself, on one simulator that is restored after each. The
 * exact simulation plans the whole cluster, which a large cluster can afford for only a few nodes. This picks those.
 */
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { admits, type Simulator, type SimNode } from '../scheduling/simulator.ts';
import type { Demand, PodClass } from '../scheduling/pod-classes.ts';
import { buildSimulator } from '../scheduling/build-simulator.ts';
import type { ProfileOfferings } from '../provisioning/offerings.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { FreeCapacityIndex } from '../scheduling/free-capacity-index.ts';
import { deduct, fits } from '../rules/resources.ts';
import { hardestFirst } from '../scheduling/class-order.ts';
import type { PricedCandidate } from './candidates.ts';

/** How many nodes with enough free capacity are tried for one pod. */
const MAX_DESTINATIONS = 200;

export class Prefilter {
  readonly #cluster: Simulator;
  readonly #offerings: readonly ProfileOfferings[];
  readonly #simNodes: Map<string, SimNode>;
  readonly #podClasses: ReadonlyMap<PricedCandidate, PodClass[]>;
  readonly #ranks: Map<PodClass, number>;
  readonly #freeIndex: FreeCapacityIndex;
  readonly #destinations = new Map<PodClass, SimNode[]>();

  /** `demand` has the pods of `podClasses` as pending. */
  constructor(
    { nodes }: Snapshot,
    demand: Demand,
    offerings: readonly ProfileOfferings[],
    podClasses: ReadonlyMap<PricedCandidate, PodClass[]>,
  ) {
    this.#cluster = buildSimulator(nodes, demand);
    this.#offerings = offerings;
    this.#podClasses = podClasses;
    this.#simNodes = new Map(this.#cluster.simNodes.map((simNode) => [simNode.node.name, simNode]));
    this.#ranks = new Map(hardestFirst(demand.classes).map((podClass, rank) => [podClass, rank]));
    for (const [{ name }, pods] of podClasses) {
      const simNode = this.#simNodes.get(name);
      if (simNode) for (const pod of pods) this.#shift(pod, simNode, 1);
    }
    this.#freeIndex = new FreeCapacityIndex(this.#cluster.simNodes);
  }

  /**
   * The saving if its pods went to other nodes by first fit, and one new node held the rest. Undefined if the node
   * itself takes no pods, since it is then not in the simulator.
   */
  savingOf(candidate: PricedCandidate): PriceMicros | undefined {
    const own = this.#simNodes.get(candidate.name);
    if (!own) return undefined;
    const pods = this.#podClasses.get(candidate)!.toSorted((a, b) => this.#ranks.get(a)! - this.#ranks.get(b)!);
    // Before any pod is moved, because the results are cached.
    const destinations = pods.map((pod) => this.#destinationsOf(pod));
    for (const pod of pods) this.#shift(pod, own, -1);
    const placements = pods.map((pod, n) => {
      const placement = destinations[n]!.find((simNode) => simNode !== own && this.#cluster.allows(pod, simNode));
      if (placement) this.#shift(pod, placement, 1);
      return placement;
    });
    pods.forEach((pod, n) => {
      if (placements[n]) this.#shift(pod, placements[n], -1);
      this.#shift(pod, own, 1);
    });
    return candidate.priceMicros - this.#priceOfNodeFor(pods.filter((_pod, n) => !placements[n]));
  }

  #shift({ size, countedIn }: PodClass, simNode: SimNode, count: 1 | -1): void {
    deduct(simNode.free, size, count);
    for (const topologyGroup of countedIn)
      this.#cluster.topologyCounts[count > 0 ? 'add' : 'remove'](topologyGroup, simNode);
  }

  #destinationsOf(pod: PodClass): SimNode[] {
    return getOrCreate(this.#destinations, pod, () =>
      this.#freeIndex.find(pod.size, (simNode) => this.#cluster.suits(pod, simNode), MAX_DESTINATIONS),
    );
  }

  #priceOfNodeFor(pods: readonly PodClass[]): PriceMicros {
    if (pods.length === 0) return 0;
    const load = this.#cluster.demand.resources.map(() => 0);
    for (const { size } of pods) deduct(load, size, -1);
    const prices = this.#offerings
      .flatMap(({ templates }) => templates)
      .filter((template) => pods.every((pod) => admits(template, pod)))
      .map(({ options }) => options.find(({ capacityForPods, backoff }) => !backoff && fits(load, capacityForPods)));
    return prices.reduce((least, option) => Math.min(least, option?.offering.priceMicros ?? Infinity), Infinity);
  }
}
