/**
 * The packing search cannot cap a workload's pods in a pool. So the pools are dealt into two sets, and each pod is held
 * to one of them: with at most half of a workload in either set, no pool can get more.
 */
import { spotPoolKey } from '../../model/catalog/interruptions.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { AllowedSpotPools, PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { type OfferingOption, offeringsOf } from '../provisioning/offerings.ts';
import { poolKeyOf } from '../provisioning/pools.ts';
import { spotPoolOf } from './pool-rule.ts';
import { demandOf } from '../scheduling/pod-classes.ts';
import { admits } from '../scheduling/simulator.ts';

export type PoolHalves = readonly [AllowedSpotPools, AllowedSpotPools];

/** Similar types are neighbours in this order, so that both sets get every size and shape of machine. */
function inDealingOrder(options: readonly OfferingOption[], { pools }: Snapshot): OfferingOption[] {
  const hasNodePool = (option: OfferingOption) => Number(pools?.existing.has(poolKeyOf(option)) ?? false);
  const amount = ({ type }: OfferingOption, resource: string) => type.capacity[resource] ?? 0;
  const devices = ({ type }: OfferingOption) => Object.keys(type.capacity).filter((name) => name.includes('/')).length;
  return options.toSorted(
    (a, b) =>
      b.profile.weight - a.profile.weight ||
      hasNodePool(b) - hasNodePool(a) ||
      devices(a) - devices(b) ||
      amount(a, 'cpu') - amount(b, 'cpu') ||
      amount(a, 'memory') - amount(b, 'memory') ||
      a.offering.priceMicros - b.offering.priceMicros,
  );
}

function halvesFor(pod: PodRecord, snapshot: Snapshot, id: number): PoolHalves {
  // A volume ties only its own pod to a zone, and the sets are for the whole workload.
  const shape = { ...pod.shape, claims: undefined };
  const asked = { ...snapshot, bound: [], pending: [{ ...pod, shape, spotPools: undefined }] };
  const demand = demandOf(asked);
  const usable = offeringsOf(asked, demand)
    .flatMap(({ options }) => options)
    .filter(({ offering, backoff }) => offering.capacityType === 'spot' && !backoff)
    .filter(({ template }) => demand.classes.every((podClass) => admits(template, podClass)));
  const byZone = Map.groupBy(inDealingOrder(usable, snapshot), ({ offering }) => offering.zone);
  const lists = [...byZone].map(([zone, options]) =>
    options.map(({ type }) => spotPoolKey({ instanceType: type.name, zone })),
  );
  lists.push(snapshot.nodes.flatMap(({ labels }) => spotPoolOf(labels) ?? []));

  const sets = [new Set<string>(), new Set<string>()] as const;
  lists.forEach((keys, turn) => {
    for (const key of keys) if (!sets.some((set) => set.has(key))) sets[turn++ % 2]!.add(key);
  });
  return [
    { name: `${id}a`, keys: sets[0] },
    { name: `${id}b`, keys: sets[1] },
  ];
}

/** Pods that ask the same of a node share their sets, so that they can share nodes. */
export function poolHalvesFinder(snapshot: Snapshot): (pod: PodRecord) => PoolHalves {
  const known = new Map<string, PoolHalves>();
  return (pod) => {
    const { nodeSelector, nodeAffinity, tolerations, wishes, requests } = pod.shape;
    const devices = Object.keys(requests).filter((name) => name.includes('/'));
    const signature = JSON.stringify([nodeSelector, nodeAffinity, tolerations, wishes, devices]);
    return getOrCreate(known, signature, () => halvesFor(pod, snapshot, known.size));
  };
}
