/** The order in which a scale-in should delete a Deployment's pods, as deletion costs. */
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { podsByWorkload } from '../disruption/history.ts';
import { domainOf, mostInDomain, type SpreadGroup, spreadGroupsOf } from '../spread/groups.ts';

/** Bounds the writes. The next search gives costs to the pods that come after these. */
const MAX_PER_WORKLOAD = 50;
/** In a workload that scales in, this many pods have a cost even if no node is wasteful, to keep it spread. */
const FOR_SPREAD = 2;

interface Steering {
  /** By name, from 0: the nodes that should lose their pods first. */
  ranks: ReadonlyMap<string | undefined, number>;
  /** The names of the nodes whose pods may get a cost. */
  steered: ReadonlySet<string | undefined>;
  /** Whether a workload has been seen to scale in. */
  hasShrunk: (workload: string, pods: number) => boolean;
}

/**
 * A cost outranks the ReplicaSet controller's own preference for doubled-up pods. So wherever one pod fewer would leave
 * a node or zone with more than its share, the next pod is one from there. If only `unsteered` pods are there, the
 * order ends, and the controller chooses.
 */
function deletionOrder(
  { ranked, unsteered }: { ranked: PodRecord[]; unsteered: readonly PodRecord[] },
  groups: readonly SpreadGroup[],
  nodes: ReadonlyMap<string | undefined, SnapshotNode>,
  isWanted: (pod: PodRecord) => boolean,
  least: number,
): PodRecord[] {
  const left = groups.map((group) => ({ ...group, pods: [...group.pods], counts: new Map(group.counts) }));
  const domainFor = ({ topologyKey }: SpreadGroup, pod: PodRecord) =>
    domainOf(topologyKey, nodes.get(pod.nodeName)) ?? '';
  const order: PodRecord[] = [];
  while (order.length < MAX_PER_WORKLOAD && ranked[0] && (order.length < least || isWanted(ranked[0]))) {
    let choices = ranked;
    for (const group of left) {
      group.pods.pop();
      const most = Math.max(1, mostInDomain(group));
      if (group.counts.values().every((count) => count <= most)) continue;
      const isOver = (pod: PodRecord) => (group.counts.get(domainFor(group, pod)) ?? 0) > most;
      const over = choices.filter(isOver);
      if (over.length > 0) choices = over;
      else if (unsteered.some(isOver) && !ranked.some(isOver)) return order;
    }
    const [next] = ranked.splice(ranked.indexOf(choices[0]!), 1) as [PodRecord];
    for (const group of left)
      group.counts.set(domainFor(group, next), (group.counts.get(domainFor(group, next)) ?? 0) - 1);
    order.push(next);
  }
  return order;
}

/** By pod uid. A workload in which a user has set any cost is left to that user. */
export function deletionCostsOf(snapshot: Snapshot, { ranks, steered, hasShrunk }: Steering): Map<string, number> {
  const nodes = new Map<string | undefined, SnapshotNode>(snapshot.nodes.map((node) => [node.name, node]));
  const groups = Map.groupBy(spreadGroupsOf(snapshot), ({ workload }) => workload);
  const rankOf = ({ nodeName }: PodRecord) => ranks.get(nodeName) ?? ranks.size;
  const costs = new Map<string, number>();
  for (const [id, pods] of podsByWorkload(snapshot.bound)) {
    const kind = pods[0]!.workload?.kind;
    if (!id || pods.length < 2 || (kind !== 'Deployment' && kind !== 'ReplicaSet')) continue;
    if (pods.some(({ deletionCost }) => deletionCost?.isOurs === false)) continue;
    const ranked = pods
      .filter(({ nodeName }) => steered.has(nodeName))
      .sort((a, b) => rankOf(a) - rankOf(b) || (a.uid < b.uid ? -1 : 1));
    const least = hasShrunk(id, pods.length) ? FOR_SPREAD : 0;
    const unsteered = pods.filter(({ nodeName }) => !steered.has(nodeName) && nodes.get(nodeName)?.state === 'open');
    const isWanted = ({ nodeName }: PodRecord) => ranks.has(nodeName);
    const order = deletionOrder({ ranked, unsteered }, groups.get(id) ?? [], nodes, isWanted, least);
    order.forEach(({ uid }, index) => costs.set(uid, index - order.length));
  }
  return costs;
}
