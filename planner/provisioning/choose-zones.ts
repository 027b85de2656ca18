/** Gives each packed node its zone, among those in which it costs the same. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Cap, roomUnder } from '../rules/topology/default-spread.ts';
import type { TopologyCounts, TopologyNode } from '../rules/topology/counts.ts';
import type { TopologyGroup } from '../rules/topology/groups.ts';
import { compareRanks } from '../scheduling/place-replicas.ts';
import type { Simulator } from '../scheduling/simulator.ts';
import { QuotaLedger } from '../quotas/ledger.ts';
import { type AvailableOfferings, quotaUserOf } from './available-offerings.ts';
import type { DomainGroup } from './domain-group.ts';
import type { OfferingOption, ProfileOfferings } from './offerings.ts';
import type { PackedNode } from './pack-within-limits.ts';

/** A node to buy, while its zone and its pods may still change. */
export interface DraftNode {
  option: OfferingOption;
  pods: Map<DomainGroup, number>;
}

/** Among so few nodes each counts, and a second pass lets the first react to where the later ones went. */
const FEW_NODES = 200;

/** The options that differ from one only in their zone, and cost no more. */
function alternativesIn(offerings: readonly ProfileOfferings[]): (option: OfferingOption) => OfferingOption[] {
  const known = new Map<OfferingOption, OfferingOption[]>();
  const find = (option: OfferingOption) => {
    const { options } = offerings.find(({ templates }) => templates.includes(option.template))!;
    // The options of a type are next to each other.
    let first = options.indexOf(option);
    let end = first;
    while (first > 0 && options[first - 1]!.type === option.type) first--;
    while (end < options.length && options[end]!.type === option.type) end++;
    return options
      .slice(first, end)
      .filter(
        ({ offering, backoff, capacityForPods }) =>
          !backoff &&
          offering.capacityType === option.offering.capacityType &&
          offering.reservationId === option.offering.reservationId &&
          offering.priceMicros <= option.offering.priceMicros &&
          capacityForPods.every((amount, d) => amount >= option.capacityForPods[d]!),
      );
  };
  return (option) => getOrCreate(known, option, () => find(option));
}

/** The pods of one class on a node, if they have caps on zones. */
interface Replicas {
  zones: readonly Cap[];
  count: number;
  /** A later class on the node is of the same workload. */
  followed: boolean;
}

function replicasOn({ pods }: DraftNode): Replicas[] {
  const all: Replicas[] = [];
  const lastOf = new Map<TopologyGroup, Replicas>();
  pods.forEach((count, { podClass: { caps } }) => {
    if (!caps?.zones[0]) return;
    const replicas = { zones: caps.zones, count, followed: false };
    const earlier = lastOf.get(caps.zones[0].topologyGroup);
    if (earlier) earlier.followed = true;
    lastOf.set(caps.zones[0].topologyGroup, replicas);
    all.push(replicas);
  });
  return all;
}

function countIn(counts: TopologyCounts, { zones, count }: Replicas, place: TopologyNode, sign: 1 | -1): void {
  for (const { topologyGroup } of zones) counts.change(topologyGroup, place, sign * count);
}

/** How many of a node's pods would exceed their caps there, and how much of their workloads they would join. */
function crowdingAt(counts: TopologyCounts, onNode: readonly Replicas[], place: TopologyNode) {
  let excess = 0;
  let joined = 0;
  for (const replicas of onNode) {
    const { zones, count } = replicas;
    excess += count - roomUnder(zones, counts, place, count);
    joined += (count * counts.count(zones[0]!.topologyGroup, place)) / zones[0]!.replicas ** 2;
    if (replicas.followed) countIn(counts, replicas, place, 1);
  }
  for (const replicas of onNode) if (replicas.followed) countIn(counts, replicas, place, -1);
  return { excess, joined };
}

/** Moves a node's share of the quotas to another zone, and says whether they had room for it there. */
function quotaMover(packedNodes: readonly PackedNode[], { quotas }: AvailableOfferings) {
  const ledger = quotas?.isZonal ? new QuotaLedger(quotas) : undefined;
  if (ledger) for (const { option } of packedNodes) ledger.charge(quotaUserOf(option));
  return (from: OfferingOption, to: OfferingOption) => ledger?.swap(quotaUserOf(from), quotaUserOf(to)) ?? true;
}

/** Each node goes where its replicas have the least company and, where that leaves a choice, to the fewest nodes. */
export function chooseZones(
  packedNodes: readonly PackedNode[],
  domainGroups: readonly DomainGroup[],
  cluster: Simulator,
  available: AvailableOfferings,
): DraftNode[] {
  const moves = quotaMover(packedNodes, available);
  const nodesIn = new Map<string | undefined, number>();
  const count = (zone: string | undefined) => nodesIn.get(zone) ?? 0;
  const note = (zone: string | undefined, nodes = 1) => nodesIn.set(zone, count(zone) + nodes);
  for (const { node } of cluster.simNodes) note(node.labels[LABEL.zone]);
  // Nodes with little choice go first, so that the others can even things out.
  const drafts = packedNodes
    .toSorted((a, b) => a.binType.options.length - b.binType.options.length)
    .map(({ binType, option: charged, counts }): DraftNode => {
      const option = binType.options.reduce(
        (best, next) => (count(next.offering.zone) < count(best.offering.zone) && moves(best, next) ? next : best),
        charged,
      );
      note(option.offering.zone);
      const pods = new Map<DomainGroup, number>();
      counts.forEach((count, item) => pods.set(domainGroups[item]!, count));
      return { option, pods };
    });

  const spread = drafts.map((draft) => ({ draft, onNode: replicasOn(draft) })).filter(({ onNode }) => onNode[0]);
  if (spread.length === 0) return drafts;
  const counts = cluster.replicaCounts.fork();
  const alternativesTo = alternativesIn(available.offerings);
  const countAll = (onNode: readonly Replicas[], { template }: OfferingOption, sign: 1 | -1) => {
    for (const replicas of onNode) countIn(counts, replicas, template, sign);
  };
  const rankOf = (onNode: readonly Replicas[], { template, offering }: OfferingOption) => {
    const { excess, joined } = crowdingAt(counts, onNode, template);
    return [excess, joined, count(offering.zone)];
  };
  const move = (draft: DraftNode, onNode: readonly Replicas[]) => {
    const groups = [...draft.pods.keys()];
    countAll(onNode, draft.option, -1);
    note(draft.option.offering.zone, -1);
    let best = rankOf(onNode, draft.option);
    for (const option of alternativesTo(draft.option)) {
      if (option === draft.option || !groups.every(({ allowed }) => allowed.has(option.template))) continue;
      const rank = rankOf(onNode, option);
      if (compareRanks(rank, best) < 0 && moves(draft.option, option)) [draft.option, best] = [option, rank];
    }
    countAll(onNode, draft.option, 1);
    note(draft.option.offering.zone);
  };
  for (const { draft, onNode } of spread) countAll(onNode, draft.option, 1);
  for (let passes = spread.length > FEW_NODES ? 1 : 2; passes > 0; passes--)
    for (const { draft, onNode } of spread) move(draft, onNode);
  return drafts;
}
