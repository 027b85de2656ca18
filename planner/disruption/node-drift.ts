/** Whether a node has drifted, for the dispatcher and for `neap validate` alike. */
import { profileIn, variantOfNode } from '../../model/catalog/node-variant.ts';
import { expectedLabels } from '../../model/catalog/nodes/expected-labels.ts';
import { hasNodeGroups } from '../../model/clouds/names.ts';
import type { Config } from '../../model/config/config.ts';
import { type Drift, driftOf } from '../../model/disruption/drift.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import type { ProfileCatalog } from '../../model/snapshot.ts';
import type { ManagedNode, UnfitPod } from './input.ts';

/**
 * How the node differs from what its profile would buy now. `ofImage` is set if its image has been superseded. A node
 * group decides what its nodes are like, so there a replacement would be no different.
 */
export function driftFromProfile(
  { node, profile }: { node: NodeRecord; profile: string },
  config: Config,
  catalogs: readonly ProfileCatalog[],
  ofImage?: Drift,
): Drift | undefined {
  if (hasNodeGroups(config.cloud)) return undefined;
  const target = profileIn(config, profile, variantOfNode(node.labels));
  return driftOf(node.labels, target, () => expectedLabels(node, catalogs)) ?? ofImage;
}

/** A node that is as its profile asks has still drifted if it has no room for the pods of some DaemonSets. */
export function driftWithDaemonSets(
  { drift }: Pick<ManagedNode, 'drift'>,
  unfit: readonly UnfitPod[] = [],
): Drift | undefined {
  if (drift !== undefined || unfit.length === 0) return drift;
  return { kind: 'daemon-set', daemonSets: unfit.flatMap(({ pod }) => pod.daemonSet ?? []).sort() };
}

/** By machine id. A DaemonSet counts at once here, although it is some time before the node is replaced for it. */
export const driftsOf = (
  nodes: readonly ManagedNode[],
  unfitPods: ReadonlyMap<string, readonly UnfitPod[]>,
): Map<string, Drift> =>
  new Map(
    nodes.flatMap((own) => {
      const drift = driftWithDaemonSets(own, unfitPods.get(own.node.name));
      return drift ? [[own.machineId, drift] as const] : [];
    }),
  );
