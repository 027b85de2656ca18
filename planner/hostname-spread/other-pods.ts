/** The nodes for the pods that are not stacked. Each such node that a spread counts has to take its share too. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { ProfileOfferings } from '../provisioning/offerings.ts';
import { deduct, type Vector } from '../rules/resources.ts';
import { placePods } from '../scheduling/place-pods.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { admits, podsWaiting, type Simulator } from '../scheduling/simulator.ts';
import type { HostSpreads } from './stackable.ts';

/** Packings with capacity kept free. Each keeps the share that suits the number of nodes in the one before. */
const REPEATS = 2;

export interface Packing {
  base: Simulator;
  /** `base` with the pods that need no new node. */
  placed: Simulator;
  provision: (base: Simulator, placed: Simulator) => Simulator;
}

/** It leaves the stacked classes what they have on the nodes that exist. In the result they all wait again. */
function packWithout({ base, placed, provision }: Packing, spreads: HostSpreads): Simulator {
  const reserve = ({ simNodes }: Simulator, sign: 1 | -1) =>
    placed.simNodes.forEach((simNode, n) => {
      for (const [podClass, count] of simNode.placed) {
        const added = count - (base.simNodes[n]!.placed.get(podClass) ?? 0);
        if (spreads.has(podClass)) deduct(simNodes[n]!.free, podClass.size, sign * added);
      }
    });
  const without = base.fork();
  reserve(without, 1);
  for (const { index } of spreads.keys()) without.left[index] = 0;
  const others = provision(without, placePods(without, []));
  reserve(others, -1);
  for (const { index } of spreads.keys()) others.left[index] = base.left[index]!;
  return others;
}

/** How many pods of each class one of so many nodes takes on average, with each spread's share rounded up. */
function sharesOf({ left }: Simulator, spreads: HostSpreads, nodes: number): [PodClass, number][] {
  const bySpread = Map.groupBy(spreads.keys(), (podClass) => spreads.get(podClass)!.topologyGroup);
  return [...bySpread.values()].flatMap((classes) => {
    const pods = classes.reduce((sum, { index }) => sum + left[index]!, 0);
    const part = pods > 0 ? Math.ceil(pods / nodes) / pods : 0;
    return classes.map((podClass): [PodClass, number] => [podClass, part * left[podClass.index]!]);
  });
}

/** Runs `pack` while each option seems smaller by the shares that it would take. `offerings` ends as it was given. */
function keepingFree(offerings: readonly ProfileOfferings[], shares: [PodClass, number][], pack: () => Simulator) {
  const whole = offerings.flatMap(({ options }) => options.map((option) => [option, option.capacityForPods] as const));
  for (const template of offerings.flatMap(({ templates }) => templates)) {
    const kept = template.overhead.map(() => 0);
    for (const [podClass, pods] of shares) if (admits(template, podClass)) deduct(kept, podClass.size, -pods);
    for (const option of template.options)
      option.capacityForPods = option.capacityForPods.map((amount, d) => Math.max(0, amount - Math.ceil(kept[d]!)));
  }
  // Options of equal capacity are told by the identity of their vectors.
  const known = new Map<string, Vector>();
  for (const [option] of whole)
    option.capacityForPods = getOrCreate(known, option.capacityForPods.join(), () => option.capacityForPods);
  const packed = pack();
  for (const [option, capacity] of whole) option.capacityForPods = capacity;
  return packed;
}

/** A tight packing, whose nodes will have to grow, and some that have kept capacity free. */
export function packingsOfOthers(
  packing: Packing,
  spreads: HostSpreads,
  offerings: readonly ProfileOfferings[],
): Simulator[] {
  const tight = packWithout(packing, spreads);
  const packings = [tight];
  const tried = new Set([0]);
  for (let nodes = tight.orders.length; !tried.has(nodes) && packings.length <= REPEATS;) {
    tried.add(nodes);
    const roomy = keepingFree(offerings, sharesOf(packing.placed, spreads, nodes), () => packWithout(packing, spreads));
    if (podsWaiting(roomy) > podsWaiting(tight)) break;
    packings.push(roomy);
    nodes = roomy.orders.length;
  }
  return packings;
}
