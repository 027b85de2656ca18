/** How kube-scheduler's default profile scores the nodes that a pod fits, as far as that bears on its spread. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { softTermsOf } from '../../model/kubernetes/pods/replicas.ts';
import type { RuleNode } from '../rules/rule-node.ts';
import { termMatches } from '../rules/node-affinity.ts';
import { tolerates } from '../../model/kubernetes/taint.ts';
import { domainOf } from './groups.ts';

export interface FeasibleNode {
  node: RuleNode;
  /** For CPU and memory: the share that would be left with the pod on it. */
  spare: number[];
}

/** How many of the pod's peers are in a domain. */
export type PeerCount = (topologyKey: string, domain: string) => number;

const DEFAULT_CONSTRAINTS: { topologyKey: string; maxSkew: number }[] = [
  { topologyKey: LABEL.hostname, maxSkew: 3 },
  { topologyKey: LABEL.zone, maxSkew: 5 },
];
const WEIGHT = { spread: 2, nodeAffinity: 2, taints: 3 };

/**
 * A shape does not tell a `ScheduleAnyway` constraint from an anti-affinity of weight 100. Both are scored as the
 * former, which spreads less, and which like any constraint of the pod's own replaces the default ones.
 */
function constraintsOf(pod: PodRecord): typeof DEFAULT_CONSTRAINTS {
  const { spread, preferredPods = [] } = pod.shape;
  const hasOwn = spread !== undefined || preferredPods.some(({ weight }) => weight === -100);
  const soft = softTermsOf(pod).map(({ topologyKey }) => ({ topologyKey, maxSkew: 1 }));
  return [...(hasOwn ? [] : DEFAULT_CONSTRAINTS), ...soft];
}

/** The plugin PodTopologySpread. */
function spreadScores(pod: PodRecord, feasible: readonly FeasibleNode[], peersIn: PeerCount): number[] {
  const sums = feasible.map(() => 0);
  for (const { topologyKey, maxSkew } of constraintsOf(pod)) {
    const domains = feasible.map(({ node }) => domainOf(topologyKey, node));
    const weight = Math.log(new Set(domains).size + 2);
    domains.forEach((domain, n) => {
      if (domain !== undefined) sums[n]! += peersIn(topologyKey, domain) * weight + maxSkew - 1;
    });
  }
  const raw = sums.map(Math.round);
  const [least, most] = [Math.min(...raw), Math.max(...raw)];
  return raw.map((score) => (most === 0 ? 100 : (100 * (most + least - score)) / most));
}

/** NodeResourcesFit with LeastAllocated, and NodeResourcesBalancedAllocation. */
function resourceScore([cpu = 1, memory = 1]: readonly number[]): number {
  return 100 * ((cpu + memory) / 2) + 100 * (1 - Math.abs(cpu - memory) / 2);
}

/** TaintToleration and NodeAffinity. */
function preferenceScore({ shape: { tolerations, preferredNodes = [] } }: PodRecord, node: RuleNode): number {
  const tolerated = node.taints.every((taint) => tolerates(tolerations, taint));
  const matched = preferredNodes.filter((term) => termMatches(term, node)).length / (preferredNodes.length || 1);
  return 100 * (WEIGHT.taints * Number(tolerated) + WEIGHT.nodeAffinity * matched);
}

/** One score for each of `feasible`. Without `peersIn`, the pod has no peers. */
export function schedulerScores(pod: PodRecord, feasible: readonly FeasibleNode[], peersIn?: PeerCount): number[] {
  const spread = peersIn && spreadScores(pod, feasible, peersIn);
  return feasible.map(
    ({ node, spare }, n) => resourceScore(spare) + preferenceScore(pod, node) + WEIGHT.spread * (spread?.[n] ?? 0),
  );
}
