/** Nodes that are launched to reach a node count: a profile's `replicas` or `minNodes`. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PlannedNode, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { settledBillOf, withEffectivePrices } from '../commitments/cluster-bill.ts';
import { machineOf, marginalPrices } from '../commitments/marginal-prices.ts';
import { admits } from '../scheduling/simulator.ts';
import { demandOf } from '../scheduling/pod-classes.ts';
import { lastResorts, surchargedForGuesses } from '../provisioning/widened-backoffs.ts';
import { type OfferingOption, offeringsOf } from '../provisioning/offerings.ts';
import { plannedNode } from '../plan.ts';
import { poolKeyOf, surcharged } from '../provisioning/pools.ts';
import { hasRoom, AvailableOfferings } from '../provisioning/available-offerings.ts';
import { noRoomIn } from '../reservations/options.ts';
import { outsideFullPools } from '../spot/fixed-nodes.ts';
import { SPARE_NODE_POOLS } from '../spot/pool-capacity.ts';
import { spotPoolOf, spotPoolOfOption } from '../spot/pool-rule.ts';
import { withInterruptionPrices } from '../spot/interruption-prices.ts';
import { sparePod } from './headroom.ts';
import { spareInGroups } from './node-groups.ts';

export interface Floor {
  nodes: PlannedNode[];
  /** By profile: why it cannot have all its nodes now. */
  short: Map<string, string>;
}

/** By profile: the nodes that count towards its number. */
export const stayingNodes = ({ nodes }: Snapshot): Map<string | undefined, SnapshotNode[]> =>
  Map.groupBy(nodes, ({ profile }) => profile);

/** By profile, and by `groupKey`: by how many its number of nodes may fall. */
export function spareNodes(snapshot: Snapshot): Map<string, number> {
  const staying = stayingNodes(snapshot);
  const ofProfiles = snapshot.catalogs.flatMap(({ profile: { name, replicas, minNodes } }) => {
    const floor = replicas ?? minNodes;
    return floor === undefined ? [] : [[name, Math.max(0, (staying.get(name)?.length ?? 0) - floor)] as const];
  });
  return new Map([...ofProfiles, ...spareInGroups(snapshot)]);
}

export const LEAST_POD = sparePod('least', { cpu: 1, memory: 1 });

const whyClosed = ({ backoff, offering }: OfferingOption) => backoff?.message ?? noRoomIn(offering.reservationId ?? '');

/** The zones of the profile's nodes that are on their way out. */
const vacatedZones = ({ nodes }: Snapshot, name: string) =>
  nodes
    .filter(({ profile, labels }) => !profile && labels[LABEL.profile] === name)
    .map(({ labels }) => labels[LABEL.zone]);

/**
 * Each node is the cheapest available in its zone that fits a pod beside its DaemonSets. Pods may be tied to a zone, so
 * a zone that a node is leaving comes first; then the zone with the fewest nodes; then the one that pending pods need.
 */
export function fillFloor(snapshot: Snapshot, key: 'replicas' | 'minNodes'): Floor {
  const staying = stayingNodes(snapshot);
  const catalogs = snapshot.catalogs.filter(
    ({ profile }) => (profile[key] ?? 0) > (staying.get(profile.name)?.length ?? 0),
  );
  const floor: Floor = { nodes: [], short: new Map() };
  if (catalogs.length === 0) return floor;

  const demand = demandOf({ ...snapshot, bound: [], pending: [LEAST_POD, ...snapshot.pending] });
  const least = demand.classes.find(({ pods }) => pods.includes(LEAST_POD))!;
  const wanted = ({ template }: OfferingOption) =>
    demand.classes.filter((podClass) => admits(template, podClass)).length;
  const { pools, backoffs } = snapshot;
  const offerings = offeringsOf({ ...snapshot, catalogs }, demand, (each) =>
    surchargedForGuesses(
      withInterruptionPrices(pools ? surcharged(each, pools) : each, snapshot.interruptions),
      backoffs,
    ),
  );
  const resorts = lastResorts(offerings, backoffs);
  const penalty = (option: OfferingOption) => resorts.get(option)?.penalty ?? 0;
  const available = new AvailableOfferings(offerings, snapshot);
  const inUse = new Set(pools?.existing);
  const hasPool = (option: OfferingOption, spare = 0) =>
    !pools || inUse.has(poolKeyOf(option)) || inUse.size + spare < pools.existing.size + pools.room;
  const isOpen = (option: OfferingOption) => !option.backoff && available.roomFor(option) > 0;
  const allowanceOf = (option: OfferingOption) => available.withinLimits(option);
  const before = settledBillOf(snapshot);
  let bill = before;
  for (const { profile, options, emptyReason } of available.offerings.filter(
    ({ constraintsKey }) => constraintsKey === '',
  )) {
    const zones = (staying.get(profile.name) ?? []).map(({ labels }) => labels[LABEL.zone]);
    const usable = options
      .filter((option) => hasRoom(option, least))
      .sort((a, b) => penalty(a) - penalty(b) || a.offering.priceMicros - b.offering.priceMicros);
    const byZone = [...Map.groupBy(usable, ({ offering }) => offering.zone).values()];
    const countInDomain = ({ offering }: OfferingOption) => zones.filter((zone) => zone === offering.zone).length;
    const vacated = vacatedZones(snapshot, profile.name);
    const staysPut = ({ offering }: OfferingOption) => Number(vacated.includes(offering.zone));

    const spotPools = (staying.get(profile.name) ?? []).map(({ labels }) => spotPoolOf(labels));
    const canBuy = (option: OfferingOption) => isOpen(option) && hasPool(option) && allowanceOf(option).count > 0;
    const bestOf = (inZone: readonly OfferingOption[]) => {
      const cheapest = inZone.find(canBuy);
      if (!cheapest) return [];
      // The nodes that are still to come must fit within the limits too.
      const isAsGood = (option: OfferingOption) =>
        penalty(option) === penalty(cheapest) &&
        isOpen(option) &&
        hasPool(option, SPARE_NODE_POOLS) &&
        allowanceOf(option).count >= profile[key]! - zones.length;
      return outsideFullPools(cheapest, () => inZone.filter(isAsGood), spotPools, profile[key]!);
    };

    while (zones.length < (profile[key] ?? 0)) {
      const priceOf = marginalPrices(bill);
      if (bill) for (const inZone of byZone) inZone.sort((a, b) => penalty(a) - penalty(b) || priceOf(a) - priceOf(b));
      const [option] = byZone
        .flatMap(bestOf)
        .sort(
          (a, b) =>
            penalty(a) - penalty(b) ||
            staysPut(b) - staysPut(a) ||
            countInDomain(a) - countInDomain(b) ||
            wanted(b) - wanted(a) ||
            priceOf(a) - priceOf(b),
        );
      if (!option) {
        const open = usable.find(isOpen);
        const limit = open && (allowanceOf(open).count > 0 ? 'the limit of node pools' : allowanceOf(open).limit);
        const why = open ? `${limit} is reached` : usable[0] && whyClosed(usable[0]);
        floor.short.set(profile.name, why ?? emptyReason ?? 'no type meets its requirements and holds its DaemonSets');
        break;
      }
      available.charge(option);
      bill = bill?.with([machineOf(option)]);
      inUse.add(poolKeyOf(option));
      zones.push(option.offering.zone);
      spotPools.push(spotPoolOfOption(option));
      if (staysPut(option)) vacated.splice(vacated.indexOf(option.offering.zone), 1);
      floor.nodes.push(plannedNode(option, []));
    }
  }
  return before ? { ...floor, nodes: withEffectivePrices(floor.nodes, before, snapshot.catalogs) } : floor;
}
