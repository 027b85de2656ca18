/** Finds the DaemonSets that would be left behind with the old nodes. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { nodeLabels, nodeTaints } from '../../model/catalog/offering.ts';
import { allowedTypes } from '../../model/catalog/profile-catalog.ts';
import { admittedDaemonSet, type DaemonSetRecord, podId } from '../../model/kubernetes/pods/pod.ts';
import { isForeign } from '../../model/migration/old-nodes.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { firstRejection } from '../rules/node-rules.ts';
import { type RuleNode, UNNAMED } from '../rules/rule-node.ts';

function* nodesOnSale({ catalogs }: Snapshot): Generator<RuleNode> {
  for (const catalog of catalogs) {
    const { profile } = catalog;
    for (const type of allowedTypes(catalog))
      for (const offering of type.offerings) {
        const labels = { ...nodeLabels(profile, type, offering), [LABEL.hostname]: UNNAMED };
        yield { name: UNNAMED, labels, taints: nodeTaints(profile, type, offering) };
      }
  }
}

/** Why the node that comes closest does not suit it. Undefined if some node does. */
function refusalBy(nodes: Iterable<RuleNode>, { shape }: DaemonSetRecord): string | undefined {
  let closest: ReturnType<typeof firstRejection>;
  for (const node of nodes) {
    const rejection = firstRejection(shape, node);
    if (!rejection) return undefined;
    if (!closest || (rejection.passed - closest.passed || closest.misses - rejection.misses) > 0) closest = rejection;
  }
  return closest?.reason ?? 'no profile can buy a node';
}

/** Of the DaemonSets with these ids, those that would run on no node that Neap has or can buy, each with the reason. */
export function strandedDaemonSets(snapshot: Snapshot, ids: ReadonlySet<string | undefined>): Map<string, string> {
  // A node of Neap's may have labels that something added after it joined.
  const own = snapshot.nodes.filter((node) => !isForeign(node));
  const stranded = new Map<string, string>();
  for (const written of snapshot.daemonSets.filter((each) => ids.has(podId(each)))) {
    const daemonSet = admittedDaemonSet(written, snapshot.objects ?? {});
    const why = refusalBy(own, daemonSet) && refusalBy(nodesOnSale(snapshot), daemonSet);
    if (why) stranded.set(podId(daemonSet), why);
  }
  return stranded;
}
