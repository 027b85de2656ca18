/** What a gang's plan means for it. */
import type { Labels } from '../../model/catalog/offering.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { GangReadiness } from '../../model/messages/gang.ts';
import type { Plan, SnapshotNode } from '../../model/snapshot.ts';
import { counted } from '../../model/text/wording.ts';
import type { GangRequest } from './gang-request.ts';

interface Progress {
  /** The nodes that were bought for it, and whether each is usable. */
  held: ReadonlyMap<string, boolean>;
  /** How many machines its first plan bought. */
  machines: number;
}

const DETAILED = [LABEL.zone, LABEL.instanceType, LABEL.capacityType, LABEL.profile];

/** Those of these labels in which all the nodes agree. */
function sharedLabels(nodes: readonly SnapshotNode[], keys: readonly string[]): Labels {
  const shared = keys.flatMap((key) => {
    const [value, ...others] = new Set(nodes.map(({ labels }) => labels[key]));
    return value === undefined || others.length > 0 ? [] : [[key, value] as const];
  });
  return Object.fromEntries(shared);
}

/** `coming` may need the plan's nodes to be bought. */
export function gangReadinessOf(
  { kind, pods, topology = [] }: Pick<GangRequest, 'kind' | 'pods' | 'topology'>,
  { nodes, placements, unschedulable }: Plan,
  cluster: readonly SnapshotNode[],
  { held, machines }: Progress = { held: new Map(), machines: 0 },
): GangReadiness {
  const [refused] = unschedulable;
  if (refused) {
    const why = kind === 'check' ? 'the nodes that are Ready have too little' : refused.reason;
    return { kind: 'short', detail: `room for ${unschedulable.length} of its ${counted(pods.length, 'pod')}: ${why}` };
  }
  const nodeNames = placements.map(({ node }) => node);
  const used = new Set(nodeNames);
  // No scheduler ever refuses pods that do not exist, so only this stops the purchase of node after useless node.
  const useless = [...held].filter(([name, usable]) => usable && !used.has(name));
  if (nodes.length > 0 && useless.length > machines)
    return {
      kind: 'short',
      detail: `nodes that hold its pods: those bought so far, such as ${useless[0]?.[0]}, do not`,
    };

  const open = new Set(cluster.filter(({ state }) => state === 'open').map(({ name }) => name));
  const ready = nodes.length === 0 && nodeNames.every((name) => held.get(name) ?? open.has(name));
  if (!ready) return { kind: 'coming', detail: 'its nodes to be usable' };
  const own = cluster.filter(({ name }) => used.has(name));
  return { kind: 'whole', nodeNames, details: sharedLabels(own, [...DETAILED, ...topology.map(({ key }) => key)]) };
}
