/** A ResourceClaim that is allocated holds its pods to the nodes that reach its devices. */
import { describeTerms, keysOf, termMatches } from './node-affinity.ts';
import type { NodeRule } from './rule.ts';

export const allocatedClaims: NodeRule = {
  reject({ pins }, node) {
    const unmet = pins?.filter(({ nodes }) => !nodes.some((term) => termMatches(term, node)));
    if (!unmet?.[0]) return undefined;
    const { title, nodes } = unmet[0];
    return { reason: `its ${title} is allocated on a node with ${describeTerms(nodes)}`, misses: unmet.length };
  },
  labelsRead: ({ pins = [] }) => pins.flatMap(({ nodes }) => keysOf(nodes)),
};
