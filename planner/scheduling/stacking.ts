/** Says where a plan's default spread had to give way. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { sumOf } from '../../model/collections/sums.ts';
import type { Stacking } from '../../model/snapshot.ts';
import type { Cap } from '../rules/topology/default-spread.ts';
import { domainOf } from '../rules/topology/counts.ts';
import type { TopologyGroup } from '../rules/topology/groups.ts';
import type { SimNode, Simulator } from './simulator.ts';

/** A StatefulSet is measured by half too: not every zone that exists may be one that it can use. */
const mostUnder = ({ replicas, parts, topologyGroup }: Cap) =>
  Math.ceil(replicas / (topologyGroup.topology.local ? parts : 2));

export function stackingIn({ simNodes, replicaCounts }: Simulator): Stacking[] {
  const found = new Map<TopologyGroup, Map<string | null, Stacking>>();
  const check = (cap: Cap, workload: string, simNode: SimNode, pods: number) => {
    const { topologyGroup } = cap;
    const over = replicaCounts.count(topologyGroup, simNode) - mostUnder(cap);
    if (over <= 0) return;
    const { topology } = topologyGroup;
    const stacking = getOrCreate(
      getOrCreate(found, topologyGroup, () => new Map()),
      domainOf(simNode, topology),
      () => ({ workload, topologyKey: topology.keys[0]!, excess: 0 }),
    );
    stacking.excess = Math.min(over, stacking.excess + pods);
  };
  for (const simNode of simNodes) {
    simNode.placed.forEach((pods, { caps }) => {
      if (!caps) return;
      check(caps.nodes[0]!, caps.workload, simNode, pods);
      if (caps.zones[0]) check(caps.zones[0], caps.workload, simNode, pods);
    });
  }
  return [...found.values()].flatMap((byDomain) => [...byDomain.values()]);
}

/** How many pods the simulation puts beyond their workloads' default spread. */
export const podsStackedIn = (cluster: Simulator): number => sumOf(stackingIn(cluster), ({ excess }) => excess);
