import { isForeign } from '../../../model/migration/old-nodes.ts';
import type { Plan, SnapshotHeader } from '../../../model/snapshot.ts';
import { daemonSetBlocker } from '../../../planner/migration/blockers.ts';
import { strandedDaemonSets } from '../../../planner/migration/daemon-sets.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';
import type { LeavingGroup } from './leaving-nodes.ts';

/**
 * Why an operator's drain of a foreign node may not go on: its pods would move to Neap's nodes, and a DaemonSet that runs
 * beside them would run on none of those. A migration checks this before it starts a disruption.
 */
export function strandedDaemonSet(
  cache: Pick<ClusterCache, 'migration' | 'nodes' | 'podsOn' | 'supportingObjects'>,
  { kind, leavingNodes }: LeavingGroup,
  { nodes, placements }: Plan,
  snapshot: SnapshotHeader,
): string | undefined {
  if (kind !== 'foreign-drain') return undefined;
  const targets = placements.map(({ node }) => cache.nodes.items.get(node));
  if (nodes.length === 0 && targets.every((node) => node && isForeign(node))) return undefined;

  const names = leavingNodes.flatMap(({ node }) => (node.phase === 'draining' ? [] : node.name));
  const running = new Set(names.flatMap((name) => [...cache.podsOn(name)].map(({ daemonSet }) => daemonSet)));
  for (const id of cache.migration?.withoutDaemonSets ?? []) running.delete(id);
  const [stranded] = strandedDaemonSets({ ...snapshot, bound: [], objects: cache.supportingObjects }, running);
  if (!stranded) return undefined;
  const command = `neap migrate start ${names.join(' ')} --without-daemonset ${stranded[0]}`;
  return `${daemonSetBlocker(...stranded).detail}. If the new nodes do not need it, run: ${command}`;
}
