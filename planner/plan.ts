import { truncated } from '../model/text/message-length.ts';
import { paidFor, reservationOf } from '../model/catalog/offering.ts';
import type { Bill } from '../model/commitments/bill.ts';
import { awaitingLabelsFor } from '../model/kubernetes/awaited-resources.ts';
import { podId, type PodRecord } from '../model/kubernetes/pods/pod.ts';
import type { PlannedPods, Plan, PlannedNode, Snapshot, Unschedulable } from '../model/snapshot.ts';
import { buyAtMarginalPrices, spendingCommitments } from './commitments/marginal-prices.ts';
import { buyGivingWay } from './provisioning/give-way.ts';
import { stackingIn } from './scheduling/stacking.ts';
import { provision } from './provisioning/provision.ts';
import type { Simulator, NodeOrder } from './scheduling/simulator.ts';
import { demandOf } from './scheduling/pod-classes.ts';
import { buyAroundGuesses, surchargedForGuesses } from './provisioning/widened-backoffs.ts';
import { buildSimulator } from './scheduling/build-simulator.ts';
import { offeringsOf, type OfferingOption } from './provisioning/offerings.ts';
import { type Reprice, withinPools } from './provisioning/pools.ts';
import { unschedulableReasons } from './provisioning/unschedulable-reasons.ts';
import { assignPods } from './scheduling/assign-pods.ts';
import { placePods, placeAnywhere } from './scheduling/place-pods.ts';
import { AvailableOfferings } from './provisioning/available-offerings.ts';
import { preferring } from './expander/preference.ts';
import { avoidingGpuNodes } from './gpus/avoid-gpu-nodes.ts';
import { withInterruptionPrices } from './spot/interruption-prices.ts';
import { withinPoolShares } from './spot/pool-shares.ts';
import { countingVolumesOnce } from './volumes/free-volumes.ts';
import { withinWorkloadLimits } from './spot/workload-limits.ts';

type PlaceFirst = (cluster: Simulator, snapshot: Snapshot) => void;

/**
 * Finds each pending pod a node, or the reason why it has none. The same snapshot always gives the same plan. If the
 * free capacity is not enough, `placeFirst` places the pods that kube-scheduler will bind before any new node joins.
 */
export function plan(snapshot: Snapshot, placeFirst?: PlaceFirst): Plan {
  if (snapshot.pending.length === 0) return { nodes: [], placements: [], unschedulable: [] };
  return countingVolumesOnce(snapshot, (given) => planByPrice(given, placeFirst));
}

function planByPrice(snapshot: Snapshot, placeFirst: PlaceFirst | undefined): Plan {
  const { pools } = snapshot;
  return spendingCommitments(snapshot, (bill) =>
    avoidingGpuNodes(snapshot, (given) =>
      withinWorkloadLimits(given, (asked) =>
        pools
          ? withinPools(pools, (reprice) => planAt(asked, placeFirst, bill, reprice))
          : planAt(asked, placeFirst, bill),
      ),
    ),
  );
}

function planAt(snapshot: Snapshot, placeFirst: PlaceFirst | undefined, bill?: Bill, reprice?: Reprice): Plan {
  const demand = demandOf(snapshot);
  const base = buildSimulator(snapshot.nodes, demand);
  let placed = placePods(base, []);
  if (placeFirst && placed.waiting.length > 0) {
    placeFirst(base, snapshot);
    placed = placePods(base, []);
  }

  const priced: Reprice = (catalog) =>
    surchargedForGuesses(
      withInterruptionPrices(reprice?.(catalog) ?? catalog, snapshot.interruptions),
      snapshot.backoffs,
    );
  const offerings =
    placed.waiting.length > 0 ? preferring(offeringsOf(snapshot, demand, priced), snapshot.preferredGroups) : [];
  const availableAfter = (orders: readonly NodeOrder[]) => new AvailableOfferings(offerings, snapshot, orders);
  const cluster = buyGivingWay(base, placed, availableAfter([]), (base, placed) => {
    const buy = (start: Simulator) =>
      buyAroundGuesses(offerings, snapshot.backoffs, {
        placed: start,
        availableAfter,
        buy: (from) => provision(base, from, availableAfter),
      });
    const bought = bill ? buyAtMarginalPrices(placed, { bill, base, offerings, buy }) : buy(placed);
    return withinPoolShares(bought, { snapshot, base, offerings, buy });
  });
  placeAnywhere(
    cluster,
    demand.classes.filter(({ expendable }) => expendable),
  );

  const { podsOn, unplaced } = assignPods(cluster);
  const made: Plan = { nodes: [], placements: [], unschedulable: [] };
  for (const [{ node, option }, planned] of podsOn) {
    const pods = [...(demand.nominated.get(node.name) ?? []), ...planned];
    if (option) made.nodes.push(plannedNode(option, pods));
    else if (pods.length > 0) made.placements.push({ node: node.name, pods: pods.map(podId) });
  }
  const available = availableAfter(unplaced.size > 0 ? cluster.orders : []);
  const refused = [...unplaced].flatMap(([podClass, pods]) =>
    unschedulableReasons(podClass, pods, { snapshot, cluster, available }),
  );
  const stacked = stackingIn(cluster);
  return {
    ...made,
    unschedulable: [...demand.barred, ...refused].map(withShortReason),
    ...(stacked[0] && { stacked }),
  };
}

const withShortReason = (refusal: Unschedulable): Unschedulable => ({ ...refusal, reason: truncated(refusal.reason) });

export function countByShape(pods: Iterable<PodRecord>): PlannedPods {
  const plannedPods: Record<string, number> = {};
  for (const { shape } of pods) plannedPods[shape.key] = (plannedPods[shape.key] ?? 0) + 1;
  return plannedPods;
}

export function plannedNode(
  { profile, nodeVariant, type, offering }: OfferingOption,
  pods: readonly PodRecord[],
): PlannedNode {
  const { zone, capacityType } = offering;
  const awaiting = awaitingLabelsFor(pods);
  return {
    profile: profile.name,
    ...(nodeVariant && { lane: nodeVariant }),
    instanceType: type.name,
    zone,
    capacityType,
    ...reservationOf(offering),
    priceMicros: paidFor(offering),
    pods: pods.map(podId),
    plannedPods: countByShape(pods),
    ...(awaiting && { awaiting }),
  };
}
