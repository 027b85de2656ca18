import { keepsNode } from '../../../model/disruption/reasons.ts';
import { isLeaving, type NodeRecord } from '../../../model/kubernetes/node.ts';
import { isEmptied } from '../../../model/migration/old-nodes.ts';
import type { TermContext } from '../context.ts';

const isDraining = (node: NodeRecord) => isLeaving(node) && !keepsNode(node.leavingFor);

/**
 * Times each drain whose start this term has seen, from the node's taint until it is terminated or the drain is rolled
 * back.
 */
export function timeDrains({
  cache,
  metrics,
  now,
  signal,
}: Pick<TermContext, 'cache' | 'metrics' | 'now' | 'signal'>): void {
  const sinceMs = new Map<string, number>();
  const onNode = (after: NodeRecord | undefined, before: NodeRecord | undefined) => {
    if (!before) return;
    const leaving = after !== undefined && isDraining(after);
    if (leaving && !isDraining(before)) sinceMs.set(before.uid, now());
    const startMs = sinceMs.get(before.uid);
    if (leaving || startMs === undefined) return;
    sinceMs.delete(before.uid);
    const outcome = after && after.phase !== 'terminating' ? (isEmptied(after) ? 'emptied' : 'kept') : 'removed';
    metrics.drainSeconds.observe({ reason: before.leavingFor ?? 'interruption', outcome }, (now() - startMs) / 1000);
  };
  cache.listenUntil(signal, { node: onNode });
}
