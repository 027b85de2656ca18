import { firstFew, MAX_LISTED } from '../../model/text/message-length.ts';
import { type Expression, holds, type NodeTerm, summarizeExpressions } from '../../model/kubernetes/selector.ts';
import { LabelIndex } from '../../model/collections/label-index.ts';
import type { Constraints, NodeRule } from './rule.ts';
import type { RuleNode } from './rule-node.ts';

/** Up to so many terms are quicker to try in turn than to look up. */
const MAX_UNINDEXED = 16;

const isEmpty = ({ labels, fields }: NodeTerm) => labels.length + fields.length === 0;

const fieldHolds = (expression: Expression, { name }: RuleNode) => holds(expression, { 'metadata.name': name });

const unmetBy = (node: RuleNode, { labels, fields }: NodeTerm): Expression[] => [
  ...labels.filter((expression) => !holds(expression, node.labels)),
  ...fields.filter((expression) => !fieldHolds(expression, node)),
];

export const termMatches = (term: NodeTerm, node: RuleNode): boolean =>
  !isEmpty(term) &&
  term.labels.every((expression) => holds(expression, node.labels)) &&
  term.fields.every((expression) => fieldHolds(expression, node));

const indexes = new WeakMap<readonly NodeTerm[], LabelIndex<NodeTerm>>();

function indexOf(terms: readonly NodeTerm[]): LabelIndex<NodeTerm> {
  let index = indexes.get(terms);
  if (!index) {
    indexes.set(terms, (index = new LabelIndex()));
    for (const term of terms) index.add(term.labels, term);
  }
  return index;
}

function accepts({ nodeAffinity: terms }: Constraints, node: RuleNode): boolean {
  if (!terms) return true;
  const matches = (term: NodeTerm) => termMatches(term, node);
  return terms.length <= MAX_UNINDEXED ? terms.some(matches) : indexOf(terms).some(node.labels, matches);
}

export const keysOf = (terms: readonly NodeTerm[]): string[] =>
  terms.flatMap(({ labels }) => labels.map(({ key }) => key));

export const describeTerms = (terms: readonly NodeTerm[]): string =>
  firstFew(terms, ({ labels, fields }) => summarizeExpressions([...labels, ...fields]), ', or ');

export const nodeAffinity: NodeRule = {
  accepts,
  reject(pod, node) {
    if (accepts(pod, node)) return undefined;
    const terms = pod.nodeAffinity ?? [];
    // The node that came closest is judged by the terms that the reason names.
    const named = terms.values().filter((term) => !isEmpty(term));
    const unmet = [...named.take(MAX_LISTED).map((term) => unmetBy(node, term))];
    if (unmet.length === 0) return { reason: 'its node affinity has no conditions, so it matches no node', misses: 1 };
    const others = unmet.length === MAX_LISTED && terms.length > MAX_LISTED;
    const wanted = unmet.map(summarizeExpressions).join(', or ');
    return {
      reason: `its node affinity is not met: ${wanted}${others ? `, or ${terms.length - MAX_LISTED} more` : ''}`,
      misses: Math.min(...unmet.map((term) => term.length)),
    };
  },
  labelsRead: ({ nodeAffinity = [] }) => keysOf(nodeAffinity),
};
