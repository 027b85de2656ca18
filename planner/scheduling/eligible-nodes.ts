/**
 * Thousands of pods of different sizes may share one hostname anti-affinity, host port or hostname spread. Each would
 * try every node that those before it have taken. Here they share what they have found out, and pass over those nodes.
 */
import type { Simulator, SimNode } from './simulator.ts';
import type { PodClass } from './pod-classes.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { limitsSharing } from '../rules/rule.ts';

/** A list takes as much memory as there are nodes, which only pays if many classes use it. */
const LEAST_CLASSES = 16;
/** A class of more pods does better to look through the nodes once, for all of them. */
const MAX_PODS = 8;

/** Equal for classes on which these checks give equal verdicts. */
const signatureOf = ({ checks, countedIn }: PodClass) =>
  checks
    .map(({ kind, topologyGroup, most, minDomains }) => [
      kind,
      topologyGroup.id,
      most,
      minDomains,
      kind === 'spread' && countedIn.includes(topologyGroup),
    ])
    .join(' ');

export class EligibleNodes {
  readonly #cluster: Simulator;
  readonly #simNodes: readonly SimNode[];
  readonly #signatures = new Map<PodClass, string>();
  /** By signature and state. At a node that is ruled out: the index of a later one, with none eligible between them. */
  readonly #skips = new Map<string, number[]>();

  /** `simNodes` may grow at its end. No pod may be taken off `cluster`. */
  constructor(cluster: Simulator, simNodes: readonly SimNode[], classes: readonly PodClass[]) {
    this.#cluster = cluster;
    this.#simNodes = simNodes;
    const small = classes.filter(
      ({ checks, pods }) => pods.length <= MAX_PODS && checks.length > 0 && checks.every(limitsSharing),
    );
    if (small.length < LEAST_CLASSES) return;
    for (const [signature, alike] of Map.groupBy(small, signatureOf))
      if (alike.length >= LEAST_CLASSES) for (const podClass of alike) this.#signatures.set(podClass, signature);
  }

  /** Whether the class shares its findings with others. If not, `find` tries every node. */
  covers(podClass: PodClass): boolean {
    return this.#signatures.has(podClass);
  }

  /** The first node on which the rules between pods allow one more of the class, and that is `wanted`. */
  find(podClass: PodClass, wanted: (simNode: SimNode) => boolean): SimNode | undefined {
    const [cluster, simNodes] = [this.#cluster, this.#simNodes];
    if (!this.covers(podClass))
      return simNodes.find((simNode) => wanted(simNode) && !cluster.failedCheck(podClass, simNode));
    const skips = this.#skipsOf(podClass);
    for (let at = nextEligible(skips, 0); at < simNodes.length; at = nextEligible(skips, at + 1)) {
      if (!wanted(simNodes[at]!)) continue;
      if (!cluster.failedCheck(podClass, simNodes[at]!)) return simNodes[at];
      skips[at] = at + 1;
    }
    return undefined;
  }

  /** All such nodes, in their order. */
  filter(podClass: PodClass, wanted: (simNode: SimNode) => boolean): SimNode[] {
    const [cluster, simNodes] = [this.#cluster, this.#simNodes];
    if (!this.covers(podClass))
      return simNodes.filter((simNode) => wanted(simNode) && !cluster.failedCheck(podClass, simNode));
    const skips = this.#skipsOf(podClass);
    const found: SimNode[] = [];
    for (let at = nextEligible(skips, 0); at < simNodes.length; at = nextEligible(skips, at + 1)) {
      if (cluster.failedCheck(podClass, simNodes[at]!)) skips[at] = at + 1;
      else if (wanted(simNodes[at]!)) found.push(simNodes[at]!);
    }
    return found;
  }

  /** Counts only grow, so a refusal stands, except that a spread relents when its emptiest domain fills up. */
  #skipsOf(podClass: PodClass): number[] {
    const { topologyCounts } = this.#cluster;
    const floors = podClass.checks.map(({ kind, topologyGroup, minDomains = 0 }) =>
      kind === 'spread' && topologyCounts.domainCount(topologyGroup.topology) >= minDomains
        ? topologyCounts.least(topologyGroup)
        : 0,
    );
    const skips = getOrCreate(this.#skips, `${this.#signatures.get(podClass)} ${floors.join()}`, () => []);
    while (skips.length < this.#simNodes.length) skips.push(0);
    return skips;
  }
}

/** Shortens the way for the next search. */
function nextEligible(skips: number[], from: number): number {
  let found = from;
  while (skips[found]) found = skips[found]!;
  for (let at = from; at < found;) {
    const next = skips[at]!;
    skips[at] = found;
    at = next;
  }
  return found;
}
