/** Chooses the nodes that new pods should avoid, so that they run empty as their own pods end or are scaled in. */
import { isDeletionCandidate } from '../../model/disruption/scale-in.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { isReplica, PREFERRED_NODES } from '../../model/kubernetes/pods/replicas.ts';
import type { RatedNode } from './waste.ts';

const MIN_WASTE = 0.15;
/** A candidate counts as this much more wasteful, so that similar nodes do not take turns. */
const HEAD_START = 0.05;

export const rankingWaste = ({ waste, candidate }: RatedNode): number =>
  waste + (isDeletionCandidate(candidate.node) ? HEAD_START : 0);

const zoneOf = ({ candidate }: RatedNode) => candidate.node.labels[LABEL.zone];

/**
 * Takes the most wasteful of `removable` for as long as the other `peers` could hold the pods of all, and then one
 * more. kube-scheduler weighs the taint above its own spreading, so replicas keep an untainted node in every zone.
 */
export function deletionCandidatesIn(
  peers: readonly RatedNode[],
  removable: readonly RatedNode[],
  isSpread: boolean,
): RatedNode[] {
  const free = [0, 1].map((d) => peers.reduce((sum, { capacity, load }) => sum + capacity[d]! - load[d]!, 0));
  const hasReplicas = isSpread && peers.some(({ candidate }) => candidate.pods.some(isReplica));
  const untainted = Map.groupBy(peers, zoneOf);
  const chosen: RatedNode[] = [];
  for (const node of removable) {
    const left = peers.length - chosen.length;
    if (rankingWaste(node) < MIN_WASTE || free.some((amount) => amount < 0)) break;
    if (left <= (hasReplicas ? PREFERRED_NODES : 1)) break;
    const inZone = untainted.get(zoneOf(node))!;
    if (hasReplicas && inZone.length === 1) continue;
    inZone.pop();
    free.forEach((_amount, d) => (free[d]! -= node.capacity[d]!));
    chosen.push(node);
  }
  return chosen;
}
