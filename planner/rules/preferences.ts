/** A pod's soft constraints. They narrow the choice of what to launch, but never to nothing. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PodShape } from '../../model/kubernetes/pods/pod.ts';
import { tolerates } from '../../model/kubernetes/taint.ts';
import type { TopologyCounts, TopologyNode } from './topology/counts.ts';
import type { TopologyGroups, TopologyGroup } from './topology/groups.ts';
import { keysOf, termMatches } from './node-affinity.ts';
import type { RuleNode } from './rule-node.ts';

/** Preferred pod affinity to the counted pods or, with a negative weight, anti-affinity. */
export interface Preference {
  topologyGroup: TopologyGroup;
  weight: number;
}

/** Preferences by hostname would take a node for each pod, so the default spread meets them in part. */
export const preferencesOf = ({ preferredPods = [] }: PodShape, topologyGroups: TopologyGroups): Preference[] =>
  preferredPods
    .filter(({ term }) => term.topologyKey !== LABEL.hostname)
    .map(({ weight, term }) => ({
      weight,
      topologyGroup: topologyGroups.selected(topologyGroups.byLabel(term.topologyKey), [term], false),
    }));

export const preferenceScore = (
  preferences: readonly Preference[],
  topologyCounts: TopologyCounts,
  place: TopologyNode,
): number =>
  preferences.reduce((sum, { topologyGroup, weight }) => sum + weight * topologyCounts.count(topologyGroup, place), 0);

/** Tests for a node, the most important first. */
export function nodePreferences({ preferredNodes = [], tolerations }: PodShape): ((node: RuleNode) => boolean)[] {
  return [
    ({ taints }) => taints.every((taint) => tolerates(tolerations, taint)),
    ...preferredNodes.map((term) => (node: RuleNode) => termMatches(term, node)),
  ];
}

export const preferredLabelKeys = ({ preferredNodes = [] }: PodShape): string[] => keysOf(preferredNodes);

/** Those that pass `test`, or all of them if none does. */
export function preferring<T>(all: readonly T[], test: (each: T) => boolean): readonly T[] {
  const passing = all.filter(test);
  return passing.length > 0 ? passing : all;
}

/** Narrows `all` by each of the pod's `nodePreferences` in turn. */
export const mostPreferred = <T>(shape: PodShape, all: readonly T[], nodeOf: (each: T) => RuleNode): readonly T[] =>
  nodePreferences(shape).reduce((kept, prefers) => preferring(kept, (each) => prefers(nodeOf(each))), all);
