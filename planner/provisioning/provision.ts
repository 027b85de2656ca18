/**
 * The ways to find nodes for the waiting pods. Each result is checked by the simulator, and the next way gets the pods
 * that are left.
 */
import { dependsOnOtherPods, type NodeOrder, podsWaiting, type Simulator } from '../scheduling/simulator.ts';
import { provisionInBulk } from './bulk.ts';
import { provisionIncrementally, needsAffinityTarget, affinityTargets } from './incremental.ts';
import { withFewerNodes } from '../hostname-spread/fewer-nodes.ts';
import { placePods } from '../scheduling/place-pods.ts';
import type { AvailableOfferings } from './available-offerings.ts';

type AvailableAfter = (orders: readonly NodeOrder[]) => AvailableOfferings;
type Attempt = (cluster: Simulator, available: AvailableOfferings) => NodeOrder[] | undefined;

const packable = ({ waiting }: Simulator) => waiting.filter((podClass) => !needsAffinityTarget(podClass));

/** Pods that the packing put on a node beyond their workload's cap have their preferences still. */
const refusedByCaps = (cluster: Simulator) =>
  packable(cluster).filter(
    (podClass) => cluster.capsOf(podClass) && cluster.left[podClass.index]! < podClass.pods.length,
  );

const ATTEMPTS: readonly Attempt[] = [
  // First, because the packing search would leave no capacity beside the pods that they have affinity to.
  (cluster, available) =>
    provisionIncrementally(
      cluster,
      available,
      cluster.waiting.filter(needsAffinityTarget),
      affinityTargets(cluster.waiting),
    ),
  // With the pods' preferences, and then without.
  (cluster, available) => provisionInBulk(cluster, available, packable(cluster), true),
  (cluster, available) => provisionInBulk(cluster, available, refusedByCaps(cluster), true),
  (cluster, available) => provisionInBulk(cluster, available, packable(cluster), false),
  // For the other pods, what the search could not buy cannot be bought.
  (cluster, available) => provisionIncrementally(cluster, available, cluster.waiting.filter(dependsOnOtherPods)),
];

/** Whatever is left after so many is the next plan's work. */
const MAX_CYCLES = 6;

/**
 * A new node can displace planned pods, by adding a domain that their spread must count, so an attempt may be a step
 * back. Only a state in which fewer pods wait is kept. It stops after a cycle without one, which the next plan would
 * repeat.
 */
function attemptAll(base: Simulator, placed: Simulator, availableAfter: AvailableAfter): Simulator {
  let best = placed;
  for (let cycle = 0; cycle < MAX_CYCLES; cycle++) {
    const start = best;
    let cluster = start;
    for (const attempt of ATTEMPTS) {
      if (podsWaiting(best) === 0) return best;
      const orders = attempt(cluster, availableAfter(cluster.orders));
      if (orders) cluster = placePods(base, orders);
      if (podsWaiting(cluster) < podsWaiting(best)) best = cluster;
    }
    if (best === start) break;
  }
  return best;
}

/** `placed` is `base` with the pods that need no further node. */
export function provision(base: Simulator, placed: Simulator, availableAfter: AvailableAfter): Simulator {
  const pack = (from: Simulator, start: Simulator) => attemptAll(from, start, availableAfter);
  return withFewerNodes({ base, placed, packed: pack(base, placed), provision: pack, availableAfter });
}
