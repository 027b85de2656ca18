/**
 * Extended resources that an add-on advertises some time after a node is Ready. A node that is bought for pods that
 * request one gets a label, and waits for the resource. Otherwise those pods would seem to need another node.
 */
import type { Labels } from '../catalog/offering.ts';
import { CLOUD_DEFINITIONS } from '../clouds/names.ts';
import type { PodRecord } from './pods/pod.ts';
import type { Resources } from './quantity.ts';

const AWAITED = [
  ...new Map(CLOUD_DEFINITIONS.flatMap(({ awaitedResources = {} }) => Object.entries(awaitedResources))),
];

export const isAwaitedResource = (resource: string): boolean => AWAITED.some(([name]) => name === resource);

/** Undefined if the pods request none. */
export function awaitingLabelsFor(pods: readonly PodRecord[]): Labels | undefined {
  const requested = AWAITED.filter(([resource]) => pods.some(({ shape }) => shape.requests[resource]));
  return requested.length > 0 ? Object.fromEntries(requested.map(([, label]) => [label, 'true'])) : undefined;
}

export const missingResourceOf = (node: { labels: Labels; allocatable: Resources }): string | undefined =>
  AWAITED.find(([resource, label]) => label in node.labels && !node.allocatable[resource])?.[0];
