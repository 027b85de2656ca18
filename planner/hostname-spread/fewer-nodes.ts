/**
 * The packing search gives a new node at most `maxSkew` pods of a spread over hostnames, which is safe whatever the
 * other nodes hold. But skew is measured against the emptiest node. Where every node that counts can take its share,
 * a few nodes do, and this looks for the cheapest number of them.
 */
import { PREFERRED_NODES } from '../../model/kubernetes/pods/replicas.ts';
import type { AvailableOfferings } from '../provisioning/available-offerings.ts';
import type { TopologyGroup } from '../rules/topology/groups.ts';
import { placePods } from '../scheduling/place-pods.ts';
import { type NodeOrder, podsWaiting, type Simulator } from '../scheduling/simulator.ts';
import { type Packing, packingsOfOthers } from './other-pods.ts';
import { RoundRobin } from './round-robin.ts';
import { sizeNodes } from './size-nodes.ts';
import { type HostSpreads, stackableClasses } from './stackable.ts';

/** Pairs of a pod and a node to look at, for one packing of the other pods. */
const BUDGET = 300_000;
/** Cost rises and falls with the number of nodes, as their shares cross the sizes of the types. */
const TRIES_PAST_BEST = 9;
/** Node counts are tried one by one at first, and later in steps of this share. */
const STEP = 0.1;

interface Provisioning extends Packing {
  /** What `provision` makes of `base` and `placed`. */
  packed: Simulator;
  availableAfter: (orders: readonly NodeOrder[]) => AvailableOfferings;
}

const priceOf = (orders: readonly NodeOrder[]) =>
  orders.reduce((sum, { option }) => sum + option.offering.priceMicros, 0);

const nodesWith = ({ simNodes, topologyCounts }: Simulator, topologyGroup: TopologyGroup) =>
  simNodes.filter((simNode) => topologyCounts.count(topologyGroup, simNode) > 0);

/** Whether the spread, rather than the size of the pods, may be what decides how many nodes are bought. */
function drivesNodeCount(packed: Simulator, topologyGroup: TopologyGroup): boolean {
  const counted = packed.simNodes.filter((each) => each.option && packed.topologyCounts.isCounted(topologyGroup, each));
  const used = nodesWith(packed, topologyGroup).filter(({ option }) => option);
  return used.length > 1 && 2 * used.length >= counted.length;
}

interface Candidate {
  cluster: Simulator;
  orders: NodeOrder[];
}

function cheapestCount(
  roundRobin: RoundRobin,
  from: Simulator,
  range: { least: number; most: number },
  size: (cluster: Simulator) => NodeOrder[] | undefined,
): Candidate | undefined {
  let best: Candidate | undefined;
  let sinceBest = 0;
  const lastStep = roundRobin.steps + BUDGET;
  const zones = roundRobin.options.length;
  for (let count = range.least; count <= range.most && sinceBest < TRIES_PAST_BEST;) {
    const cluster = roundRobin.withNodes(from, count);
    const orders = cluster && size(cluster);
    if (cluster && orders && (!best || priceOf(orders) < priceOf(best.orders)))
      [best, sinceBest] = [{ cluster, orders }, 0];
    else if (orders) sinceBest++;
    if (roundRobin.steps > lastStep) break;
    // Only one count in `zones` gives each zone the same number of nodes, so a failure moves on to the next remainder.
    const step = zones * Math.floor((count * STEP) / zones);
    count += cluster ? Math.max(1, step) : step + 1;
  }
  return best;
}

/** One for the classes that share their node rules. Those with the least choice come first. */
function roundRobinsOf({ base, packed }: Provisioning, spreads: HostSpreads, available: AvailableOfferings) {
  return [...Map.groupBy(spreads.keys(), ({ group }) => group).values()]
    .sort((a, b) => available.optionsFor(a[0]!).length - available.optionsFor(b[0]!).length)
    .map((classes) => {
      const roundRobin = new RoundRobin(base, classes, spreads, available);
      // Whoever asks for a hard spread gets no fewer nodes than a preference would give.
      const wanted = [...new Set(classes.map((podClass) => spreads.get(podClass)!.topologyGroup))].map(
        (group) => [group, Math.min(PREFERRED_NODES, nodesWith(packed, group).length)] as const,
      );
      const isSpread = (cluster: Simulator) =>
        wanted.every(([group, nodes]) => nodesWith(cluster, group).length >= nodes);
      return { roundRobin, isSpread, fewest: roundRobin.fewestNodes(base) };
    });
}

/** `packed`, unless stacking the spreads runs more pods or costs less. */
export function withFewerNodes(provisioning: Provisioning): Simulator {
  const { base, placed, packed, provision, availableAfter } = provisioning;
  if (placed.waiting.length === 0 || placed.orders.length > 0) return packed;
  const stackable = stackableClasses(base.demand.classes);
  const groups = [...new Set(stackable.values().map(({ topologyGroup }) => topologyGroup))];
  const isShort = packed.waiting.some((podClass) => stackable.has(podClass));
  if (!isShort && !groups.some((topologyGroup) => drivesNodeCount(packed, topologyGroup))) return packed;

  const available = availableAfter([]);
  const spreads = new Map([...stackable].filter(([podClass]) => available.optionsFor(podClass).length > 0));
  const roundRobins = roundRobinsOf(provisioning, spreads, available);
  const most = packed.orders.length + (isShort ? podsWaiting(packed) : 0);
  if (roundRobins.length === 0 || roundRobins.some(({ fewest }) => fewest >= most)) return packed;

  const stackOn = (others: Simulator) =>
    roundRobins.reduce<Candidate | undefined>(
      (before, { roundRobin, isSpread, fewest }) => {
        if (!before) return undefined;
        const had = before.cluster.orders.length;
        const size = (cluster: Simulator) =>
          isSpread(cluster) ? sizeNodes(cluster.orders, available.fork()) : undefined;
        return cheapestCount(roundRobin, before.cluster, { least: Math.max(0, fewest - had), most: most - had }, size);
      },
      { cluster: others, orders: [] },
    );
  const [best] = packingsOfOthers(provisioning, spreads, available.offerings)
    .flatMap((others) => stackOn(others) ?? [])
    .sort((a, b) => priceOf(a.orders) - priceOf(b.orders));
  if (!best || (podsWaiting(packed) === 0 && priceOf(best.orders) >= priceOf(packed.orders))) return packed;
  const stacked = provision(base, placePods(base, best.orders));
  const gain = podsWaiting(packed) - podsWaiting(stacked) || priceOf(packed.orders) - priceOf(stacked.orders);
  return gain > 0 ? stacked : packed;
}
