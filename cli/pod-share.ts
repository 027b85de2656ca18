import { GPU_RESOURCES } from '../model/kubernetes/gpus.ts';
import type { PodRecord } from '../model/kubernetes/pods/pod.ts';
import type { Resources } from '../model/kubernetes/quantity.ts';
import { sumOf } from '../model/collections/sums.ts';

/** The resources by which a node's price is divided among its pods. */
export const pricedResources = (allocatable: Resources) =>
  ['cpu', 'memory', ...GPU_RESOURCES].filter((resource) => allocatable[resource]);

/** A pod's share of its node's price: the mean of its shares of those resources, so that all shares add up to one at most. */
export function podShare({ shape }: PodRecord, allocatable: Resources): number {
  const resources = pricedResources(allocatable);
  return sumOf(resources, (each) => (shape.requests[each] ?? 0) / allocatable[each]! / resources.length);
}
