/** Planning deals in counts by class. This says which pods those are. */
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Simulator, SimNode } from './simulator.ts';
import type { PodClass } from './pod-classes.ts';

interface PodAssignment {
  podsOn: Map<SimNode, PodRecord[]>;
  unplaced: Map<PodClass, PodRecord[]>;
}

/** A class may hold several keys, and a node gets the keys that it was bought for. */
function assignPlanned(
  { simNodes, demand }: Simulator,
  due: Map<SimNode, Map<PodClass, number>>,
  podsOn: PodAssignment['podsOn'],
) {
  const assigned = new Set<PodRecord>();
  const withPlan = simNodes.filter(({ plannedPods, placed }) => plannedPods && placed.size > 0);
  if (withPlan.length === 0) return assigned;
  const byKey = demand.classes.map(({ pods }) => Map.groupBy(pods.toReversed(), ({ shape }) => shape.key));
  for (const simNode of withPlan.reverse()) {
    const placements = due.get(simNode)!;
    for (const [key, count] of Object.entries(simNode.plannedPods ?? {})) {
      let wanted = count;
      for (const [podClass, free] of placements) {
        const alike = byKey[podClass.index]!.get(key) ?? [];
        const taken = alike.splice(alike.length - Math.min(wanted, free, alike.length)).reverse();
        for (const pod of taken) assigned.add(pod);
        podsOn.get(simNode)!.push(...taken);
        placements.set(podClass, free - taken.length);
        wanted -= taken.length;
      }
    }
  }
  return assigned;
}

export function assignPods(cluster: Simulator): PodAssignment {
  const due = new Map(
    cluster.simNodes.map((simNode) => [simNode, simNode.plannedPods ? new Map(simNode.placed) : simNode.placed]),
  );
  const podsOn = new Map(cluster.simNodes.map((simNode): [SimNode, PodRecord[]] => [simNode, []]));
  const assigned = assignPlanned(cluster, due, podsOn);
  const rest = cluster.demand.classes.map(({ pods }) =>
    (assigned.size > 0 ? pods.filter((pod) => !assigned.has(pod)) : pods).toReversed(),
  );
  for (const [simNode, placements] of due) {
    const pods = podsOn.get(simNode)!;
    for (const [{ index }, count] of placements) for (let n = 0; n < count; n++) pods.push(rest[index]!.pop()!);
  }
  const refused = cluster.demand.classes.filter(({ index }) => rest[index]!.length > 0);
  return { podsOn, unplaced: new Map(refused.map((podClass) => [podClass, rest[podClass.index]!.reverse()])) };
}
