/**
 * The other instance types that a cloud may deliver in place of a planned spot node. It knows which of its pools have
 * capacity to spare, and Neap does not.
 */
import { acceleratorOf } from '../../model/catalog/accelerators.ts';
import { spotPoolKey } from '../../model/catalog/interruptions.ts';
import { addUsage, allowanceFor, largestUsage, NO_USAGE, USAGE_KEYS } from '../../model/catalog/limits.ts';
import { variantKey } from '../../model/catalog/node-variant.ts';
import { paidFor, typeNameOf } from '../../model/catalog/offering.ts';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { spotSettingsOf } from '../../model/config/spot.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, PlannedNode, Snapshot } from '../../model/snapshot.ts';
import { canonicalJson } from '../../model/stored/canonical-json.ts';
import { quotaUserOf, usageOfOption } from '../provisioning/available-offerings.ts';
import { type OfferingOption, offeringsOf, type ProfileOfferings } from '../provisioning/offerings.ts';
import { poolKey } from '../provisioning/pools.ts';
import { surchargedForGuesses } from '../provisioning/widened-backoffs.ts';
import { QuotaLedger } from '../quotas/ledger.ts';
import type { PlannedRound, Round } from '../round.ts';
import { daemonSetsOn } from '../rules/daemon-sets.ts';
import { preferredLabelKeys } from '../rules/preferences.ts';
import { fits } from '../rules/resources.ts';
import { type Demand, demandOf, type PodClass } from '../scheduling/pod-classes.ts';
import { admits, sizeOn } from '../scheduling/simulator.ts';
import { withInterruptionPrices } from './interruption-prices.ts';
import { spotPoolOfOption } from './pool-rule.ts';

/** Each needs a launch template of its own. */
const MAX_ALTERNATIVES = 4;
const MAX_PRICE_RATIO = 1.15;
/** A pool's share of the spot capacity is counted in vCPUs, and so are the cloud's quotas. */
const MAX_CPU_RATIO = 2;

const acceleratorsOf = ({ type }: OfferingOption) =>
  canonicalJson([
    acceleratorOf(type.labels),
    type.labels[LABEL.gpuModel],
    { ...type.capacity, cpu: 0, memory: 0 },
    type.devices,
  ]);

const daemonSetsOf = ({ template }: OfferingOption, { daemonSets }: Demand) =>
  daemonSetsOn(template.node, daemonSets).map(podId).join();

/** What does not depend on the pods. Prices are compared both as they are paid and as the planner weighs them. */
const resembles = (planned: OfferingOption, other: OfferingOption, demand: Demand): boolean =>
  !other.backoff &&
  other.type.arch === planned.type.arch &&
  paidFor(other.offering) <= MAX_PRICE_RATIO * paidFor(planned.offering) &&
  other.offering.priceMicros <= MAX_PRICE_RATIO * planned.offering.priceMicros &&
  usageOfOption(other).milliCpu <= MAX_CPU_RATIO * usageOfOption(planned).milliCpu &&
  acceleratorsOf(other) === acceleratorsOf(planned) &&
  // Another DaemonSet could take a pod's host port, or be one that it must not run beside.
  daemonSetsOf(other, demand) === daemonSetsOf(planned, demand);

/** `pods` has the class of each pod. The rules between pods hold as planned as long as the node stays in its domains. */
function holdsPods(planned: OfferingOption, other: OfferingOption, pods: readonly PodClass[], demand: Demand): boolean {
  const classes = [...new Set(pods)];
  const keys = [
    ...demand.topologies.flatMap(({ keys }) => keys),
    ...classes.flatMap(({ shape }) => preferredLabelKeys(shape)),
  ];
  const sizes = pods.map((podClass) => sizeOn({ attached: [] }, podClass));
  const total = demand.resources.map((_, d) => sizes.reduce((sum, size) => sum + size[d]!, 0));
  return (
    fits(total, other.capacityForPods) &&
    classes.every((podClass) => admits(other.template, podClass)) &&
    keys.every((key) => other.template.node.labels[key] === planned.template.node.labels[key])
  );
}

/** The pools that have machines, may be about to get some, or have just lost one. */
function poolsToAvoid({ nodes, interruptions = [] }: Snapshot): Set<string> {
  const inUse = nodes
    .filter(({ labels }) => capacityTypeOf(labels) === 'spot')
    .flatMap(({ labels, alternatives = [] }) =>
      [typeNameOf(labels), ...alternatives].map((instanceType) => ({ instanceType, zone: labels[LABEL.zone] ?? '' })),
    );
  return new Set([...inUse, ...interruptions.filter(({ recent }) => recent)].map(spotPoolKey));
}

/** Planned nodes of one offering whose pods ask the same of an instance, and the types that each of them could be. */
interface Batch {
  planned: OfferingOption;
  /** The cheapest first. */
  candidates: { option: OfferingOption; nodes: PlannedNode[] }[];
  chosen: Map<PlannedNode, OfferingOption[]>;
}

function batchOf(
  nodes: readonly (readonly [PlannedNode, PodClass[]])[],
  offerings: readonly ProfileOfferings[],
  demand: Demand,
): Batch | [] {
  const [{ profile, lane, instanceType, zone }, [podClass]] = nodes[0]!;
  const inZone = offerings
    .filter((each) => each.profile.name === profile && each.constraintsKey === podClass!.constraints.constraintsKey)
    .flatMap(({ options }) => options)
    .filter(({ offering }) => offering.zone === zone && offering.capacityType === 'spot')
    .filter(({ nodeVariant }) => variantKey(nodeVariant) === variantKey(lane));
  const planned = inZone.find(({ type }) => type.name === instanceType);
  if (!planned) return [];
  const candidates = inZone
    .filter((other) => other !== planned && resembles(planned, other, demand))
    .sort((a, b) => a.offering.priceMicros - b.offering.priceMicros)
    .map((option) => ({
      option,
      nodes: nodes.flatMap(([node, pods]) => (holdsPods(planned, option, pods, demand) ? node : [])),
    }));
  return { planned, candidates, chosen: new Map() };
}

/** Counts the nodes as the largest and dearest of their types, if the limits and quotas allow that. Changes `charged`. */
function chargeFor(
  batch: Batch,
  { option, nodes }: Batch['candidates'][number],
  { limits }: Snapshot,
  charged: Pick<Snapshot, 'used' | 'quotaRoom'>,
) {
  const { used, quotaRoom } = charged;
  const [extra, quotas] = [{ ...NO_USAGE }, quotaRoom && new QuotaLedger(quotaRoom)];
  const asAnyOf = (others: readonly OfferingOption[]) => ({
    ...quotaUserOf(batch.planned),
    alternatives: others.map(({ type }) => type.name),
  });
  for (const node of nodes) {
    const chosen = batch.chosen.get(node) ?? [];
    if (quotas?.swap(asAnyOf(chosen), asAnyOf([...chosen, option])) === false) return false;
    const before = largestUsage([batch.planned, ...chosen].map(usageOfOption));
    const after = largestUsage([before, usageOfOption(option)]);
    for (const key of USAGE_KEYS) extra[key] += after[key] - before[key];
  }
  if (allowanceFor(limits, used, option.profile.name, extra).count === 0) return false;
  addUsage(used, option.profile.name, extra);
  charged.quotaRoom = quotas;
  return true;
}

/**
 * Deals the unused pools out in turns, each to one batch. So whatever the cloud picks, no pool gets more of a workload
 * than the plan gave to one.
 */
function choose(batches: readonly Batch[], after: Snapshot): Map<PlannedNode, OfferingOption[]> {
  const [taken, charged] = [poolsToAvoid(after), { used: structuredClone(after.used), quotaRoom: after.quotaRoom }];
  for (let turn = 0; turn < MAX_ALTERNATIVES; turn++) {
    for (const batch of batches) {
      for (const candidate of batch.candidates) {
        const { option, nodes } = candidate;
        const pool = spotPoolOfOption(option)!;
        if (nodes.length === 0 || taken.has(pool) || !chargeFor(batch, candidate, after, charged)) continue;
        taken.add(pool);
        for (const node of nodes) getOrCreate(batch.chosen, node, () => []).push(option);
        break;
      }
    }
  }
  return new Map(batches.flatMap(({ chosen }) => [...chosen]));
}

/** All the pods that the round puts on each node, which may be more than it was bought for. */
function podsOn(
  nodes: readonly PlannedNode[],
  { round, after, headroom }: PlannedRound,
): Map<PlannedNode, PodRecord[]> {
  const byFirstPod = new Map(nodes.map((node) => [node.pods[0], node]));
  const spare = new Map(headroom.map((pod) => [podId(pod), pod]));
  const spareOn = new Map(round.headroom.placements.map(({ node, pods }) => [node, pods]));
  const upcoming = new Set(after.nodes.filter(({ state }) => state === 'upcoming').map(({ name }) => name));
  const placed = Map.groupBy(
    after.bound.filter(({ nodeName = '' }) => upcoming.has(nodeName)),
    ({ nodeName = '' }) => nodeName,
  );
  return new Map(
    [...placed].flatMap(([name, pods]) => {
      const node = pods.map((pod) => byFirstPod.get(podId(pod))).find((found) => found);
      const kept = (spareOn.get(name) ?? []).flatMap((id) => spare.get(id) ?? []);
      return node ? [[node, [...pods, ...kept]] as const] : [];
    }),
  );
}

/**
 * The round, with alternatives for the spot nodes of pending pods and of leaving nodes. A node pool has one type, and
 * the machines of a gang should be alike, so those get none.
 */
export function withAlternatives(planned: PlannedRound): Round {
  const { round, after } = planned;
  const allowed = new Set(
    after.catalogs.flatMap(({ profile }) => (spotSettingsOf(profile).alternatives ? profile.name : [])),
  );
  const spot = [round.pending, ...round.leavingGroups]
    .flatMap(({ nodes }) => nodes)
    .filter(({ capacityType, profile }) => capacityType === 'spot' && allowed.has(profile));
  if (after.pools || spot.length === 0) return round;

  const placed = podsOn(spot, planned);
  const demand = demandOf({ ...after, pending: [...placed.values()].flat() });
  const classOf = new Map(demand.classes.flatMap((podClass) => podClass.pods.map((pod) => [pod, podClass] as const)));
  const classed = [...placed]
    .filter(([, pods]) => pods.every((pod) => classOf.has(pod)))
    .map(([node, pods]) => [node, pods.map((pod) => classOf.get(pod)!)] as const);
  const offerings = offeringsOf(after, demand, (catalog) =>
    surchargedForGuesses(withInterruptionPrices(catalog, after.interruptions), after.backoffs),
  );
  const alike = Map.groupBy(classed, ([node, [first]]) => `${poolKey(node)} ${first!.constraints.constraintsKey}`);
  const chosen = choose(
    [...alike.values()].flatMap((nodes) => batchOf(nodes, offerings, demand)),
    after,
  );

  const widened = (plan: Plan): Plan => ({
    ...plan,
    nodes: plan.nodes.map((node) => {
      const alternatives = chosen
        .get(node)
        ?.map(({ type, offering }) => ({ instanceType: type.name, priceMicros: paidFor(offering) }));
      return alternatives ? { ...node, alternatives } : node;
    }),
  });
  return { ...round, pending: widened(round.pending), leavingGroups: round.leavingGroups.map(widened) };
}
