import type { AllowedSpotPools, AvoidedGpuNodes } from '../../model/kubernetes/pods/pod.ts';
import type { NodeConstraints } from '../../model/kubernetes/pods/shape.ts';
import type { NodeTerm } from '../../model/kubernetes/selector.ts';
import type { VolumeAffinity } from '../../model/kubernetes/storage.ts';
import type { RuleNode } from './rule-node.ts';
import type { TopologyCounts, TopologyNode } from './topology/counts.ts';
import type { TopologyGroup } from './topology/groups.ts';

export interface Disk {
  driver: string;
  type: string;
}

export interface Constraints extends NodeConstraints {
  /** Where its volumes can be attached. */
  reach?: VolumeAffinity;
  /** The types of its volumes' disks, where not every node attaches them. */
  disks?: readonly Disk[];
  /** Where the devices of its allocated ResourceClaims can be used. */
  pins?: readonly { title: string; nodes: readonly NodeTerm[] }[];
  constraintsKey?: string;
  /** It is to be moved off an amd64 node. */
  runsOnAmd64?: boolean;
  spotPools?: AllowedSpotPools;
  avoidedGpuNodes?: AvoidedGpuNodes;
}

export interface Rejection {
  /** For the pod's owner. */
  reason: string;
  /** How many conditions failed. A refusal is explained by the node that came closest. */
  misses: number;
}

/** A rule whose verdict does not depend on what else runs on the node. */
export interface NodeRule {
  reject(pod: Constraints, node: RuleNode): Rejection | undefined;
  /** The verdict alone, for a rule whose reason takes much longer to find. It must agree with `reject`. */
  accepts?: (pod: Constraints, node: RuleNode) => boolean;
  /** Offerings that agree on these labels are judged once for all. */
  labelsRead(pod: Constraints): string[];
}

/** One condition of a pod on the other pods in a node's domain. */
export interface Check {
  /** Once an `apart` check fails on a node it fails for good. The others may pass when more pods are placed. */
  kind: 'apart' | 'near' | 'spread';
  topologyGroup: TopologyGroup;
  /** The most counted pods that an empty domain is sure to take. */
  most: number;
  /** Of a spread: with fewer domains than this, the emptiest counts as holding no pod. */
  minDomains?: number;
  /** `countedIn` are the topology groups that count the pod itself. */
  passes(topologyCounts: TopologyCounts, place: TopologyNode, countedIn: readonly TopologyGroup[]): boolean;
  /** Why it fails there, for the pod's owner. */
  reason(place: TopologyNode): string;
}

export const apart = (topologyGroup: TopologyGroup, reason: Check['reason']): Check => ({
  kind: 'apart',
  topologyGroup,
  most: 1,
  passes: (topologyCounts, place) => topologyCounts.count(topologyGroup, place) === 0,
  reason,
});

export const isHostnameSpread = ({ kind, topologyGroup }: Check): boolean =>
  kind === 'spread' && topologyGroup.topology.local;

export const isApartOnNode = ({ kind, topologyGroup }: Check): boolean =>
  kind === 'apart' && topologyGroup.topology.local;

/** Whether it limits which pods, or how many, may share one node. */
export const limitsSharing = (check: Check): boolean => isHostnameSpread(check) || isApartOnNode(check);
