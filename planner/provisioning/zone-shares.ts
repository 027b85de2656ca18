/**
 * Divides a spread workload's pods among the zones, so that any packing keeps its caps. Every share is packed by itself
 * and ends in a node that is poorly filled, so there are as few as the caps allow: usually one half for the first zone,
 * and one for any of the others. `chooseZones` evens the nodes out over all zones afterwards.
 */
import { type Caps, excessOver, roomUnder } from '../rules/topology/default-spread.ts';
import { PREFERRED_NODES } from '../../model/kubernetes/pods/replicas.ts';
import { domainOf } from '../rules/topology/counts.ts';
import { compareRanks } from '../scheduling/place-replicas.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import type { Simulator } from '../scheduling/simulator.ts';
import { heaviestThenCheapest, type NodeTemplate, type OfferingOption } from './offerings.ts';

interface ZoneShare {
  count: number;
  templates: readonly NodeTemplate[];
}

/** What a class can buy in one zone. */
interface Zone {
  name: string;
  templates: NodeTemplate[];
  best: OfferingOption;
  /** Zones with a lighter profile or far higher prices have a higher one, and get only the pods that they must. */
  tier: number[];
}

/** A zone whose cheapest node for a pod costs this many times another's lacks the types that suit the pod. */
const FAR_DEARER = 1.5;

function zonesOf({ demand }: Simulator, options: readonly OfferingOption[]) {
  const byZone = Map.groupBy(options, ({ template }) => domainOf(template, demand.spread.zones));
  const exempt = byZone.get(null) ?? [];
  const found = [...byZone].flatMap(([name, inZone]) =>
    name === null
      ? []
      : { name, templates: inZone.map(({ template }) => template), best: inZone.toSorted(heaviestThenCheapest)[0]! },
  );
  const zones = found.map((zone): Zone => {
    const { profile, offering } = zone.best;
    const dear = found.some(
      ({ best }) =>
        best.profile.weight === profile.weight && best.offering.priceMicros * FAR_DEARER < offering.priceMicros,
    );
    return { ...zone, tier: [-profile.weight, Number(dear)] };
  });
  return { zones, exempt };
}

/** One order for all classes, so that their shares meet on the same nodes: the cheapest, then the least used, first. */
function zoneOrder({ simNodes, demand, left }: Simulator, zonesByClass: ReadonlyMap<PodClass, readonly Zone[]>) {
  const ranks = new Map([...zonesByClass.values()].flat().map(({ name }) => [name, [0, 0, 0]]));
  for (const [{ index }, zones] of zonesByClass) {
    for (const { name, best } of zones) {
      ranks.get(name)![0]! -= left[index]!;
      ranks.get(name)![1]! += left[index]! * best.offering.priceMicros;
    }
  }
  for (const simNode of simNodes) {
    const rank = ranks.get(domainOf(simNode, demand.spread.zones) ?? '');
    if (rank) rank[2]!++;
  }
  return (a: Zone, b: Zone) => compareRanks(a.tier, b.tier) || compareRanks(ranks.get(a.name)!, ranks.get(b.name)!);
}

/** `mayFloat`: no other class depends on which zones these pods end up in. */
function sharesOf(
  cluster: Simulator,
  caps: Caps,
  pods: number,
  zones: readonly Zone[],
  mayFloat: boolean,
): ZoneShare[] {
  const { replicaCounts } = cluster;
  const given = new Map<Zone, number>();
  const give = (zone: Zone, count: number) => {
    for (const { topologyGroup } of caps.zones) replicaCounts.change(topologyGroup, zone.best.template, count);
    given.set(zone, (given.get(zone) ?? 0) + count);
    pods -= count;
  };
  const fixed = () => [...given].map(([{ templates }, count]) => ({ count, templates }));
  const roomIn = ({ best }: Zone) => roomUnder(caps.zones, replicaCounts, best.template);
  const isAsGood = (a: Zone, b: Zone | undefined) => b !== undefined && compareRanks(a.tier, b.tier) === 0;
  // Pods that get three nodes may as well get three zones.
  const inThree = caps.apart && isAsGood(zones[0]!, zones[PREFERRED_NODES - 1]);
  const even = caps.zones[0]!.parts > 2;

  while (pods === 1 || (pods > 0 && !even && !inThree)) {
    const open = zones.filter((zone) => !given.has(zone) && roomIn(zone) > 0);
    if (!open[0]) break;
    const roomy = open.filter((zone) => roomIn(zone) >= pods);
    if (!isAsGood(open[0], roomy[0])) give(open[0], roomIn(open[0]));
    else if (!mayFloat) give(roomy[0]!, pods);
    else return [...fixed(), { count: pods, templates: roomy.flatMap(({ templates }) => templates) }];
  }
  const rankOf = ({ best: { template } }: Zone, n: number) => [
    excessOver(caps.zones, replicaCounts, template),
    Number(!even && n >= PREFERRED_NODES),
    replicaCounts.count(caps.zones[0]!.topologyGroup, template),
  ];
  while (pods > 0) {
    const ranks = zones.map(rankOf);
    give(zones[ranks.reduce((best, rank, n) => (compareRanks(rank, ranks[best]!) < 0 ? n : best), 0)]!, 1);
  }
  return fixed();
}

/** For classes that have caps on zones. Changes `cluster`: its counts of replicas come to include these pods. */
export function zoneShares(
  cluster: Simulator,
  optionsByClass: ReadonlyMap<PodClass, readonly OfferingOption[]>,
): Map<PodClass, ZoneShare[]> {
  const found = new Map([...optionsByClass].map(([podClass, options]) => [podClass, zonesOf(cluster, options)]));
  const inOrder = zoneOrder(cluster, new Map([...found].map(([podClass, { zones }]) => [podClass, zones])));
  const choosiestFirst = [...found].sort(([, a], [, b]) => a.zones.length - b.zones.length);
  const lastOf = new Map(choosiestFirst.map(([podClass]) => [podClass.caps!.workload, podClass]));
  const shares = new Map<PodClass, ZoneShare[]>();
  for (const [podClass, { zones, exempt }] of choosiestFirst) {
    const [caps, count] = [cluster.capsOf(podClass)!, cluster.left[podClass.index]!];
    const anywhere = exempt.map(({ template }) => template);
    const divided =
      zones.length > 0
        ? sharesOf(cluster, caps, count, zones.sort(inOrder), lastOf.get(caps.workload) === podClass)
        : [{ count, templates: [] }];
    shares.set(
      podClass,
      divided.map(({ count, templates }) => ({ count, templates: [...templates, ...anywhere] })),
    );
  }
  return shares;
}
