/**
 * While pods trickle in, a node that fits only those that are pending is small, dear for its size, and full before it
 * has booted. So a node that is being bought anyway gets room for the pods that are expected to follow.
 */
import { sumOf } from '../../model/collections/sums.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { withRequests } from '../../model/kubernetes/pods/shape.ts';
import type { Plan, PlannedNode, Snapshot } from '../../model/snapshot.ts';
import { applyPlan, snapshotNodeOf } from '../apply-plan.ts';
import { countByShape, plan } from '../plan.ts';
import { type Amounts, requested } from './demand.ts';
import { expectedPodsOn, keepsOthersOff, needsDevices } from './expected-pods.ts';

/** If the nodes that are starting leave less than this share of the growth, no other is enlarged. */
const LEAST_LEFT = 0.5;
/** Once it is full, the larger node may cost at most this share of what the smaller one does for each CPU requested. */
const MOST_PER_CPU = 0.9;
/** Nor may it cost more than this many times the smaller nodes that would hold the same, were those full too. */
const MOST_FOR_ITS_SIZE = 2;

const RESOURCES = ['cpu', 'memory'] as const;

/** The forecast is for the whole cluster, so it says nothing of pods that need special nodes or devices. */
const isOrdinary = (pod: PodRecord) => !needsDevices(pod) && !pod.shape.wishes && !keepsOthersOff(pod.shape);

/** The CPU that will be left on the nodes that are starting. Room for less than `least` counts for nothing. */
function spareOnUpcoming({ nodes, bound }: Snapshot, least: number): number {
  const upcoming = nodes.filter(({ state }) => state === 'upcoming');
  const podsOn = Map.groupBy(upcoming.length > 0 ? bound : [], ({ nodeName }) => nodeName);
  const spare = upcoming.map(
    ({ name, allocatable }) => (allocatable.cpu ?? 0) - requested(podsOn.get(name) ?? [], 'cpu'),
  );
  return sumOf(spare, (cpu) => (cpu < least ? 0 : cpu));
}

interface Room extends Amounts {
  pods: number;
}

/** Undefined if no node of the same profile has that room at a better price. */
function withRoom(snapshot: Snapshot, small: PlannedNode, pods: PodRecord[], room: Room): PlannedNode | undefined {
  // One pod stands for the expected ones too, so that the node is chosen under all of that pod's rules.
  const [first, ...others] = pods as [PodRecord, ...PodRecord[]];
  const { requests } = first.shape;
  const grown = { cpu: (requests.cpu ?? 0) + room.cpu, memory: (requests.memory ?? 0) + room.memory };
  const pending = [{ ...first, shape: withRequests(first, { ...requests, ...grown }) }, ...others];
  const { nodes, stacked } = plan({ ...snapshot, pending });
  const [large] = nodes;
  if (large?.pods.length !== pods.length || large.profile !== small.profile || stacked) return undefined;
  // Any reserved machine would pass for a better price, even one with GPUs that other pods will need.
  if (large.reservationId !== small.reservationId) return undefined;

  const allocatableOf = (node: PlannedNode) => snapshotNodeOf(node, '', snapshot).node.allocatable;
  const fillOf = (node: PlannedNode) =>
    Math.max(...RESOURCES.map((name) => requested(pending, name) / (allocatableOf(node)[name] ?? 0)));
  if (pods.length + room.pods > (allocatableOf(large).pods ?? Infinity)) return undefined;
  if (large.priceMicros * fillOf(large) > MOST_FOR_ITS_SIZE * small.priceMicros * fillOf(small)) return undefined;
  const usableCpu = requested(pending, 'cpu') / fillOf(large);
  const isCheaper = (priceOf: (node: PlannedNode) => number) =>
    priceOf(large) * requested(pods, 'cpu') <= MOST_PER_CPU * priceOf(small) * usableCpu;
  // A commitment may cover the smaller node and not the larger.
  if (!isCheaper((node) => node.priceMicros) || !isCheaper((node) => node.effectiveMicros ?? node.priceMicros))
    return undefined;
  return { ...large, plannedPods: countByShape(pods), roomToGrow: room.cpu };
}

/** Only the plan's last node is enlarged, by what the other new nodes leave of `growth`. */
export function upsized(snapshot: Snapshot, made: Plan, growth: Amounts | undefined): Plan {
  const last = made.nodes.at(-1);
  if (!last || last.lane || !growth) return made;
  // What is left of a limit is for the pods that exist.
  if (made.unschedulable.some(({ cause }) => cause === 'limit')) return made;
  const own = new Set(last.pods);
  const pods = snapshot.pending.filter((pod) => own.has(podId(pod)));
  if (pods.length === 0 || !pods.every(isOrdinary)) return made;
  // The larger node may be in another zone, away from the pods that were planned to be near its own.
  if (made.nodes.length > 1 && snapshot.pending.some(({ shape }) => shape.podAffinity)) return made;
  const expected = expectedPodsOn(snapshotNodeOf(last, '', snapshot).node, snapshot);
  const [cpu, memory] = [expected.share * growth.cpu, expected.share * growth.memory];
  if (cpu < 1) return made;

  const others = made.nodes.slice(0, -1);
  const after = applyPlan(snapshot, { ...made, nodes: others });
  const left = 1 - spareOnUpcoming(after, requested(pods, 'cpu') / pods.length) / cpu;
  for (const share of left < LEAST_LEFT ? [] : [left, left / 2, left / 4]) {
    const room = { cpu: Math.round(share * cpu), memory: Math.round(share * memory) };
    const large = withRoom(after, last, pods, { ...room, pods: room.cpu / expected.averageCpu });
    if (large) return { ...made, nodes: [...others, large] };
  }
  return made;
}
