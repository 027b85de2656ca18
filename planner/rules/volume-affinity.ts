/** A volume can be attached only to some nodes. That narrows where its pod goes, but not what a spread counts. */
import { isNoZone } from '../../model/clouds/names.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { NodeTerm } from '../../model/kubernetes/selector.ts';
import { describeTerms, keysOf, termMatches } from './node-affinity.ts';
import type { NodeRule } from './rule.ts';
import type { RuleNode } from './rule-node.ts';

/** CSI drivers repeat the zone under keys of their own, and the region is the cluster's, known to the catalog or not. */
function asLabelledLater(node: RuleNode, terms: readonly NodeTerm[]): RuleNode {
  if (!node.fresh) return node;
  const later: Record<string, string> = {};
  const own = node.labels[LABEL.zone];
  const driversZone = own !== undefined && isNoZone(own) ? '' : own;
  for (const { key, values } of terms.flatMap(({ labels }) => labels)) {
    const zone = key.endsWith('/zone') ? driversZone : undefined;
    const value = key.endsWith('/region') ? (node.labels[LABEL.region] ?? values[0]) : zone;
    if (value !== undefined) later[key] = value;
  }
  return { ...node, labels: { ...later, ...node.labels } };
}

function describe(terms: readonly NodeTerm[]): string {
  const positive = terms.filter(({ labels }) => labels.every(({ operator }) => operator !== 'DoesNotExist'));
  return describeTerms(positive.length > 0 ? positive : terms);
}

export const volumeAffinity: NodeRule = {
  reject({ reach }, node) {
    const unmet = reach?.filter((terms) => {
      const labelled = asLabelledLater(node, terms);
      return !terms.some((term) => termMatches(term, labelled));
    });
    if (!unmet?.length) return undefined;
    return { reason: `its volume needs a node with ${describe(unmet[0]!)}`, misses: unmet.length };
  },
  labelsRead: ({ reach }) => (reach ? [LABEL.zone, LABEL.region, ...reach.flatMap(keysOf)] : []),
};
