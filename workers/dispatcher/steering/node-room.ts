/** What a held node still has room for, by the Node's own figures rather than the plan's. */
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { admittedDaemonSet, type DaemonSetRecord, podId, type PodShape } from '../../../model/kubernetes/pods/pod.ts';
import { daemonSetsOn } from '../../../planner/rules/daemon-sets.ts';
import { deduct, fits, resourcesAsked, sizeOf, vectorOf } from '../../../planner/rules/resources.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';

type Cache = Pick<ClusterCache, 'daemonSets' | 'podsOn' | 'supportingObjects'>;

/** Whether all of `pods` fit beside those that are bound to the node. */
export function hasRoomFor(cache: Cache, node: NodeRecord, pods: readonly { shape: PodShape }[]): boolean {
  const resources = resourcesAsked(pods.map(({ shape }) => shape.requests));
  const free = vectorOf(resources, node.allocatable);
  for (const { shape } of cache.podsOn(node.name)) deduct(free, sizeOf(resources, shape.requests));
  return pods.every(({ shape }) => {
    const size = sizeOf(resources, shape.requests);
    const fitted = fits(size, free);
    deduct(free, size);
    return fitted;
  });
}

export function admittedDaemonSets(cache: Cache): DaemonSetRecord[] {
  const objects = cache.supportingObjects;
  return [...cache.daemonSets.items.values()].map((each) => admittedDaemonSet(each, objects));
}

/** Those of `daemonSets` that should have a pod bound to the node, and do not yet. */
export function missingDaemonSets(
  cache: Cache,
  node: NodeRecord,
  daemonSets: readonly DaemonSetRecord[],
): DaemonSetRecord[] {
  const present = new Set([...cache.podsOn(node.name)].map(({ daemonSet }) => daemonSet));
  return daemonSetsOn(node, daemonSets).filter((daemonSet) => !present.has(podId(daemonSet)));
}
