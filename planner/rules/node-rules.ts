import { allocatedClaims } from './allocated-claims.ts';
import { architecture } from './architecture.ts';
import { diskTypes } from './disk-types.ts';
import { instanceConstraints } from './instance-constraints.ts';
import { nodeAffinity } from './node-affinity.ts';
import { nodeSelector } from './node-selector.ts';
import type { Constraints, NodeRule, Rejection } from './rule.ts';
import type { RuleNode } from './rule-node.ts';
import { gpuAvoidance } from '../gpus/avoidance-rule.ts';
import { spotPools } from '../spot/pool-rule.ts';
import { taints } from './taints.ts';
import { volumeAffinity } from './volume-affinity.ts';

/** In the order of explanation: a node that fails a later rule came closer. */
const RULES: readonly NodeRule[] = [
  instanceConstraints,
  nodeSelector,
  nodeAffinity,
  architecture,
  taints,
  volumeAffinity,
  diskTypes,
  allocatedClaims,
  spotPools,
  gpuAvoidance,
];

export function firstRejection(pod: Constraints, node: RuleNode): (Rejection & { passed: number }) | undefined {
  for (let passed = 0; passed < RULES.length; passed++) {
    const rejection = RULES[passed]!.reject(pod, node);
    if (rejection) return { ...rejection, passed };
  }
  return undefined;
}

export const passes = (rule: NodeRule, pod: Constraints, node: RuleNode): boolean =>
  rule.accepts ? rule.accepts(pod, node) : !rule.reject(pod, node);

export function accepts(node: RuleNode, pod: Constraints): boolean {
  for (const rule of RULES) if (!passes(rule, pod, node)) return false;
  return true;
}

export const labelsRead = (pod: Constraints): string[] => RULES.flatMap((rule) => rule.labelsRead(pod));
