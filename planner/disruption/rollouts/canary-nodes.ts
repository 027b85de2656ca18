/** What the nodes that have not drifted show of a profile's present settings and image. */
import { policyOf } from '../../../model/config/config.ts';
import { hasStarted } from '../../../model/kubernetes/node.ts';
import type { DisruptionInput, ManagedNode } from '../input.ts';
import { unhealthyConditionOf } from '../health.ts';

/** `idle`: it has no pods. `unready`: none of its pods is Ready. `working`: one is. */
type Outcome = 'starting' | 'unhealthy' | 'idle' | 'unready' | 'working';

export type CanaryNodes = Record<Outcome, ManagedNode[]>;

/** With `image`, only the nodes that run it count: one image says nothing of another. */
export type CanariesByProfile = (profile: string, image?: string) => CanaryNodes;

export function canaryNodesOf({ config, nodes, snapshot }: DisruptionInput): CanariesByProfile {
  const hasReadyPod = new Map<string | undefined, boolean>();
  for (const { nodeName, nodeBound, ready = false } of snapshot.bound)
    if (!nodeBound && !hasReadyPod.get(nodeName)) hasReadyPod.set(nodeName, ready);
  const current = Map.groupBy(
    nodes.filter(({ drift, node }) => !drift && node.phase !== 'terminating'),
    ({ profile }) => profile,
  );
  return (profile, image) => {
    const policy = policyOf(config, profile);
    const alike = (current.get(profile) ?? []).filter((own) => image === undefined || own.image === image);
    const found = Object.groupBy(alike, ({ node }): Outcome => {
      if (!hasStarted(node)) return 'starting';
      if (unhealthyConditionOf(node, policy)) return 'unhealthy';
      // A node can be Ready and still run nothing, for want of a driver or a route.
      return !hasReadyPod.has(node.name) ? 'idle' : hasReadyPod.get(node.name) ? 'working' : 'unready';
    });
    return { starting: [], unhealthy: [], idle: [], unready: [], working: [], ...found };
  };
}

/** Since when the longest healthy of the nodes has been so. */
export const healthySinceMs = (nodes: readonly ManagedNode[]): number =>
  Math.min(
    ...nodes.map(({ node }) =>
      Math.max(node.createdMs, node.conditions.find(({ type }) => type === 'Ready')?.sinceMs ?? 0),
    ),
  );

export const hasFailed = ({ unhealthy, working }: CanaryNodes): boolean =>
  unhealthy.length > 0 && unhealthy.length >= working.length;

export const hasPassed = (canaries: CanaryNodes, canaryFor: number, nowMs: number): boolean =>
  !hasFailed(canaries) && healthySinceMs(canaries.working) + canaryFor <= nowMs;
