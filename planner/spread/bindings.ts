/**
 * Where the successors of evicted pods will really run. Each binds at once to the schedulable node that kube-scheduler
 * scores best, whatever the plan says. Only one that fits on none stays Pending, and is steered to a new node.
 */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, PodId, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { applyPlan, snapshotNodeOf } from '../apply-plan.ts';
import { plan } from '../plan.ts';
import type { Rescheduling } from '../reschedule.ts';
import { buildSimulator } from '../scheduling/build-simulator.ts';
import { hardestFirst } from '../scheduling/class-order.ts';
import { FreeCapacityIndex } from '../scheduling/free-capacity-index.ts';
import { demandOf, type PodClass } from '../scheduling/pod-classes.ts';
import { admits, type SimNode, type Simulator } from '../scheduling/simulator.ts';
import { domainOf, mostInDomain, type SpreadGroup } from './groups.ts';
import { type FeasibleNode, schedulerScores } from './scheduler-scores.ts';

/** kube-scheduler scores at least this many of the nodes that a pod fits. */
const MAX_SCORED = 100;
/** A pod whose spread is not at risk matters only for the capacity that it takes. */
const MAX_SCORED_ROUGHLY = 20;
/** Scores this close may come out in either order, so the node that is worse for the spread is taken to win. */
const TIE_MARGIN = 3;

/** The order in which the pods of one node come back. Small pods first fragment the capacity that large ones need. */
export type PodOrder = 'small-first' | 'large-first' | 'listed';
const DIRECTION = { 'small-first': 1, 'large-first': -1, listed: 0 };

export interface Bindings {
  nodeOf: ReadonlyMap<PodId, SnapshotNode>;
  /** No pod is left Pending. */
  allAtOnce: boolean;
  /** The schedulable nodes that the pod fits before any pod has moved. */
  nodesFitting: (pod: PodRecord) => SnapshotNode[];
}

/** The pods of each group in each domain, as the pods move. */
class PeerCounts {
  readonly #groupsOf = new Map<PodId, { group: SpreadGroup; counts: Map<string, number> }[]>();

  /** `from` are the nodes that `moved` leave. Those count for nothing, as kube-scheduler skips terminating pods. */
  constructor(groups: readonly SpreadGroup[], moved: readonly PodRecord[], from: ReadonlyMap<string, SnapshotNode>) {
    const [ids, left] = [new Set(moved.map(podId)), new Set(moved.map(({ nodeName }) => nodeName))];
    for (const group of groups) {
      const entry = { group, counts: new Map(group.counts) };
      for (const pod of group.pods)
        if (left.has(pod.nodeName) && ids.has(podId(pod)))
          getOrCreate(this.#groupsOf, podId(pod), () => []).push(entry);
    }
    for (const pod of moved) this.add(pod, from.get(pod.nodeName ?? ''), -1);
  }

  add(pod: PodRecord, node: Pick<SnapshotNode, 'name' | 'labels'> | undefined, count = 1): void {
    for (const { group, counts } of this.#groupsOf.get(podId(pod)) ?? []) {
      const domain = domainOf(group.topologyKey, node);
      if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + count);
    }
  }

  has(pod: PodRecord): boolean {
    return this.#groupsOf.has(podId(pod));
  }

  /** The index of the node that the pod binds to. */
  choose(pod: PodRecord, feasible: readonly FeasibleNode[]): number {
    const own = this.#groupsOf.get(podId(pod));
    const byKey = own && new Map(own.map(({ group, counts }) => [group.topologyKey, counts]));
    const scores = schedulerScores(pod, feasible, byKey && ((key, domain) => byKey.get(key)?.get(domain) ?? 0));
    const best = Math.max(...scores);
    const stacks = ({ node }: FeasibleNode) =>
      own?.some(
        ({ group, counts }) => (counts.get(domainOf(group.topologyKey, node) ?? '') ?? 0) >= mostInDomain(group),
      );
    const worse = feasible.findIndex((each, n) => scores[n]! >= best - TIE_MARGIN && stacks(each));
    return worse >= 0 ? worse : scores.indexOf(best);
  }
}

/** Binds each pod that some schedulable node takes when its turn comes. */
function bindAtOnce(cluster: Simulator, asked: Snapshot, groups: readonly SpreadGroup[], order: PodOrder) {
  const nodes = new Map(asked.nodes.map((node) => [node.name, node]));
  const open = cluster.simNodes.filter(({ upcoming }) => !upcoming);
  const [freeIndex, atFirst] = [new FreeCapacityIndex(open), new FreeCapacityIndex(open)];
  const peers = new PeerCounts(groups, asked.pending, nodes);
  const { classes, resources } = cluster.demand;
  const classOf = new Map(classes.flatMap((podClass) => podClass.pods.map((pod) => [podId(pod), podClass] as const)));
  const spareOn = ({ size }: PodClass, { node, free }: SimNode) =>
    ['cpu', 'memory'].map((resource) => {
      const d = resources.indexOf(resource);
      return d < 0 ? 1 : (free[d]! - size[d]!) / (nodes.get(node.name)!.allocatable[resource] || 1);
    });

  const nodeOf = new Map<PodId, SnapshotNode>();
  let start = 0;
  const ranks = new Map<PodClass | undefined, number>(hardestFirst(classes).map((podClass, rank) => [podClass, rank]));
  const rankOf = (pod: PodRecord) => ranks.get(classOf.get(podId(pod))) ?? 0;
  const byNode = Map.groupBy(asked.pending, ({ nodeName }) => nodeName);
  for (const pod of byNode
    .values()
    .flatMap((pods) => pods.sort((a, b) => DIRECTION[order] * (rankOf(b) - rankOf(a))))) {
    const podClass = classOf.get(podId(pod));
    if (!podClass) continue;
    const most = peers.has(pod) ? MAX_SCORED : MAX_SCORED_ROUGHLY;
    const found: number[] = [];
    start = freeIndex.circle(podClass.size, start, (at) => {
      if (cluster.allows(podClass, open[at]!)) found.push(at);
      return found.length < most;
    });
    if (found.length === 0) continue;
    const feasible = found.map((at) => ({ node: open[at]!.node, spare: spareOn(podClass, open[at]!) }));
    const at = found[peers.choose(pod, feasible)]!;
    cluster.place(podClass, open[at]!);
    freeIndex.refresh(at);
    peers.add(pod, open[at]!.node);
    nodeOf.set(podId(pod), nodes.get(open[at]!.node.name)!);
  }

  const nodesFitting = (pod: PodRecord) => {
    const podClass = classOf.get(podId(pod));
    const fitting: SnapshotNode[] = [];
    if (podClass)
      atFirst.circle(podClass.size, 0, (at) => {
        if (admits(open[at]!, podClass)) fitting.push(nodes.get(open[at]!.node.name)!);
        return true;
      });
    return fitting;
  };
  return { nodeOf, nodesFitting, allAtOnce: nodeOf.size === asked.pending.length };
}

/** `groups` are those of the pods that move. A pod that gets no node is left out. */
export function predictBindings(
  { asked, plan: made }: Rescheduling,
  groups: readonly SpreadGroup[],
  order: PodOrder,
): Bindings {
  const bindings = bindAtOnce(buildSimulator(asked.nodes, demandOf(asked)), asked, groups, order);
  const { nodeOf } = bindings;
  const left = asked.pending.filter((pod) => !nodeOf.has(podId(pod)));
  if (left.length === 0) return bindings;

  const bought = made.nodes.map((planned, n) => ({
    ...snapshotNodeOf(planned, `planned/${asked.nodes.length + n}`, asked).node,
    plannedPods: planned.plannedPods,
  }));
  const nodes = [...asked.nodes, ...bought];
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const follow = (placements: Plan['placements']) => {
    for (const { node, pods } of placements)
      for (const id of pods) if (!nodeOf.has(id)) nodeOf.set(id, byName.get(node)!);
  };
  if (nodeOf.size > 0) {
    const placements = [...nodeOf].map(([id, { name }]) => ({ node: name, pods: [id] }));
    const bound = applyPlan(asked, { nodes: [], placements, unschedulable: [] });
    follow(plan({ ...bound, nodes, pending: left, limits: { cluster: { nodes: 0 }, profiles: {} } }).placements);
  }
  follow([...made.placements, ...made.nodes.map(({ pods }, n) => ({ node: bought[n]!.name, pods }))]);
  return bindings;
}
