/** Binds pods one at a time, by the planner's rules and by kube-scheduler's default scores, which the planner lacks. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import type { SimNode } from '../../planner/scheduling/simulator.ts';
import { demandOf } from '../../planner/scheduling/pod-classes.ts';
import { buildSimulator } from '../../planner/scheduling/build-simulator.ts';

const zoneOf = ({ labels }) => labels[LABEL.zone];

/** The default constraints, over hostnames and zones, of a pod that has none. `homes` has a node for each replica. */
function spreadScores({ shape }: PodRecord, simNodes: SimNode[], homes: SnapshotNode[]): number[] {
  if (shape.spread) return simNodes.map(() => 0);
  const zones = new Set(simNodes.map(({ node }) => zoneOf(node))).size;
  const [onNode, inZone] = [Map.groupBy(homes, ({ name }) => name), Map.groupBy(homes, zoneOf)];
  const crowds = simNodes.map(
    ({ node }) =>
      (onNode.get(node.name)?.length ?? 0) * Math.log(simNodes.length + 2) +
      (inZone.get(zoneOf(node))?.length ?? 0) * Math.log(zones + 2) +
      6,
  );
  const [least, most] = [Math.min(...crowds), Math.max(...crowds)];
  return crowds.map((crowd) => (most + least - crowd) / most);
}

export function scheduled(snapshot: Snapshot): Plan['placements'] {
  const open = new Map(snapshot.nodes.filter(({ state }) => state === 'open').map((node) => [node.name, node]));
  if (snapshot.pending.length === 0 || open.size === 0) return [];
  const nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const demand = demandOf(snapshot);
  const cluster = buildSimulator(snapshot.nodes, demand);
  const classOf = new Map(demand.classes.flatMap((podClass) => podClass.pods.map((pod) => [pod, podClass])));
  const simNodes = new Map(
    cluster.simNodes.filter(({ node }) => open.has(node.name)).map((simNode) => [simNode.node.name, simNode]),
  );
  const scored = [...demand.resources.entries()].filter(([, name]) => name === 'cpu' || name === 'memory');
  const replicas = Map.groupBy(snapshot.bound, ({ workload }) => workload?.id);

  return snapshot.pending.flatMap((pod) => {
    const podClass = classOf.get(pod);
    const allowed = [...simNodes.values()].filter((simNode) => podClass && cluster.allows(podClass, simNode));
    if (allowed.length === 0) return [];
    const siblings = replicas.get(pod.workload?.id) ?? [];
    // A replica counts even if its node is tainted.
    const homes = siblings.flatMap(({ nodeName }) => nodes.get(nodeName) ?? []);
    const scores = spreadScores(pod, allowed, homes).map((spread, n) => {
      const { free, node } = allowed[n];
      const [a = 1, b = a] = scored.map(
        ([d, name]) => (free[d] - podClass.size[d]) / open.get(node.name).allocatable[name],
      );
      const [leastAllocated, balanced] = [(a + b) / 2, 1 - Math.abs(a - b) / 2];
      return 2 * spread + leastAllocated + balanced;
    });
    const simNode = allowed[scores.indexOf(Math.max(...scores))];
    cluster.place(podClass, simNode);
    replicas.set(pod.workload?.id, [...siblings, { ...pod, nodeName: simNode.node.name }]);
    return { node: simNode.node.name, pods: [podId(pod)] };
  });
}
