/** The pod count of each topology group in each domain. */
import type { RuleNode } from '../rule-node.ts';
import type { TopologyGroup, Topology } from './groups.ts';

/** A node that exists or could be bought. */
export interface TopologyNode {
  node: RuleNode;
  /** By topology, as far as they have been asked for. Null where it is in none. */
  domains: (string | null | undefined)[];
  /** For a node that is only being considered: what its DaemonSet pods would add. */
  expected?: readonly TopologyGroup[];
}

export function domainOf({ node, domains }: TopologyNode, topology: Topology): string | null {
  const known = domains[topology.id];
  return known === undefined ? (domains[topology.id] = topology.domainOf(node) ?? null) : known;
}

/** Equal for places that lie in the same domains. */
export const cellOf = (place: TopologyNode, topologies: readonly Topology[]): string =>
  topologies.length === 1
    ? (domainOf(place, topologies[0]!) ?? '')
    : topologies.map((topology) => domainOf(place, topology)).join('\n');

export class TopologyCounts {
  /** Domains without a counted pod are left out. */
  #counts: (Map<string, number> | undefined)[] = [];
  /** Which of `#counts` no fork shares. The others are copied before their first change. */
  #owned: (boolean | undefined)[] = [];
  #domains: (Set<string> | undefined)[] = [];
  /** The lowest of `#counts` and how many domains have it, until the last of those grows. */
  readonly #lowest: ({ count: number; domains: number } | undefined)[] = [];

  fork(): TopologyCounts {
    const copy = new TopologyCounts();
    copy.#counts = this.#counts.slice();
    this.#owned = [];
    copy.#domains = this.#domains.map((domains) => domains && new Set(domains));
    return copy;
  }

  #toChange(id: number): Map<string, number> {
    if (this.#owned[id] && this.#counts[id]) return this.#counts[id];
    this.#owned[id] = true;
    return (this.#counts[id] = new Map(this.#counts[id]));
  }

  /** Makes the place's domain one that exists. */
  open(topology: Topology, place: TopologyNode): void {
    const domain = domainOf(place, topology);
    if (domain !== null) (this.#domains[topology.id] ??= new Set()).add(domain);
  }

  add({ id, topology }: TopologyGroup, place: TopologyNode): void {
    const domain = domainOf(place, topology);
    if (domain === null) return;
    const counts = this.#toChange(id);
    const before = counts.get(domain) ?? 0;
    counts.set(domain, before + 1);
    const lowest = this.#lowest[id];
    if (lowest && (before === 0 || (before === lowest.count && --lowest.domains === 0))) this.#lowest[id] = undefined;
  }

  /** Undoes an `add`. */
  remove({ id, topology }: TopologyGroup, place: TopologyNode): void {
    const domain = domainOf(place, topology);
    if (domain === null || !this.#counts[id]) return;
    const counts = this.#toChange(id);
    const left = counts.get(domain)! - 1;
    if (left > 0) counts.set(domain, left);
    else counts.delete(domain);
    if (counts.size === 0) this.#counts[id] = undefined;
    this.#lowest[id] = undefined;
  }

  /** Adds several pods at once, or takes them off. */
  change({ id, topology }: TopologyGroup, place: TopologyNode, pods: number): void {
    const domain = domainOf(place, topology);
    if (domain === null) return;
    const counts = this.#toChange(id);
    const after = (counts.get(domain) ?? 0) + pods;
    if (after > 0) counts.set(domain, after);
    else counts.delete(domain);
    this.#lowest[id] = undefined;
  }

  isCounted({ topology }: TopologyGroup, place: TopologyNode): boolean {
    return domainOf(place, topology) !== null;
  }

  /** By how many pods the domains exceed `level`, in all. */
  above({ id }: TopologyGroup, level: number): number {
    let pods = 0;
    for (const count of this.#counts[id]?.values() ?? []) pods += Math.max(0, count - level);
    return pods;
  }

  count(topologyGroup: TopologyGroup, place: TopologyNode): number {
    const domain = domainOf(place, topologyGroup.topology);
    if (domain === null) return 0;
    return (this.#counts[topologyGroup.id]?.get(domain) ?? 0) + (place.expected?.includes(topologyGroup) ? 1 : 0);
  }

  isZeroEverywhere({ id }: TopologyGroup): boolean {
    return this.#counts[id] === undefined;
  }

  exists(topology: Topology, domain: string): boolean {
    return this.#domains[topology.id]?.has(domain) ?? false;
  }

  domainCount({ id }: Topology): number {
    return this.#domains[id]?.size ?? 0;
  }

  /** The count of the emptiest domain that exists. */
  least({ id, topology }: TopologyGroup): number {
    const counts = this.#counts[id];
    if (!counts || counts.size < this.domainCount(topology)) return 0;
    return (this.#lowest[id] ??= lowestOf(counts.values())).count;
  }
}

function lowestOf(counts: Iterable<number>): { count: number; domains: number } {
  let [count, domains] = [Infinity, 0];
  for (const each of counts) {
    if (each < count) [count, domains] = [each, 0];
    if (each === count) domains++;
  }
  return { count, domains };
}
