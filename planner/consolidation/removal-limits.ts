/** How many evictions each workload has left, and how many nodes each profile and node group can spare. */
import type { Blocker } from '../../model/disruption/blockers.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PlannedNode } from '../../model/snapshot.ts';
import { atMinimum, groupKey } from '../capacity/node-groups.ts';
import type { PricedCandidate } from './candidates.ts';
import { atFloor, evictionCap } from './blockers.ts';
import type { ConsolidationInput } from './input.ts';

export type RemovalLimits = Pick<ConsolidationInput, 'evictionsLeft' | 'spareNodes'>;
type Counts = ReadonlyMap<string, number>;

function counts(keys: readonly string[], into = new Map<string, number>(), each = 1): Map<string, number> {
  for (const key of keys) into.set(key, (into.get(key) ?? 0) + each);
  return into;
}

const evictionsBy = (candidates: readonly PricedCandidate[]) =>
  counts(
    candidates.flatMap(({ evicted, uncapped }) =>
      uncapped ? [] : evicted.flatMap(({ workload }) => workload?.id ?? []),
    ),
  );

const profilesOf = (nodes: readonly { profile: string }[]) => nodes.map(({ profile }) => profile);

const nodesLost = (candidates: readonly PricedCandidate[], bought: readonly PlannedNode[]) =>
  counts(
    candidates.flatMap(({ labels }) => (LABEL.pool in labels ? groupKey(labels) : [])),
    counts(profilesOf(bought), counts(profilesOf(candidates)), -1),
  );

const overdrawn = (left: Counts, taken: Counts) =>
  taken.entries().find(([key, count]) => count > Math.max(0, left.get(key) ?? Infinity))?.[0];

/** A node that is yet to be bought makes no other one spare. */
function take(left: Map<string, number>, taken: Counts): Map<string, number> {
  for (const [key, count] of taken) if (left.has(key) && count > 0) left.set(key, left.get(key)! - count);
  return left;
}

export function capBlocker(
  { evictionsLeft }: RemovalLimits,
  candidates: readonly PricedCandidate[],
): Blocker | undefined {
  const workload = overdrawn(evictionsLeft, evictionsBy(candidates));
  return workload === undefined ? undefined : evictionCap(workload);
}

export function floorBlocker(
  { spareNodes }: RemovalLimits,
  candidates: readonly PricedCandidate[],
  bought: readonly PlannedNode[],
): Blocker | undefined {
  const key = overdrawn(spareNodes, nodesLost(candidates, bought));
  if (key === undefined) return undefined;
  const group = candidates.find(({ labels }) => groupKey(labels) === key)?.labels[LABEL.pool];
  return group === undefined ? atFloor(key) : atMinimum(group, undefined);
}

export const removalLimitsAfter = (
  removalLimits: RemovalLimits,
  candidates: readonly PricedCandidate[],
  bought: readonly PlannedNode[],
): RemovalLimits => ({
  evictionsLeft: take(new Map(removalLimits.evictionsLeft), evictionsBy(candidates)),
  spareNodes: take(new Map(removalLimits.spareNodes), nodesLost(candidates, bought)),
});

/** Those of `candidates`, taken in order, that could all be removed with no replacement. */
export function withinRemovalLimits(
  removalLimits: RemovalLimits,
  candidates: readonly PricedCandidate[],
): PricedCandidate[] {
  const left = { evictionsLeft: new Map(removalLimits.evictionsLeft), spareNodes: new Map(removalLimits.spareNodes) };
  return candidates.filter((candidate) => {
    if (capBlocker(left, [candidate]) ?? floorBlocker(left, [candidate], [])) return false;
    take(left.evictionsLeft, evictionsBy([candidate]));
    take(left.spareNodes, nodesLost([candidate], []));
    return true;
  });
}
