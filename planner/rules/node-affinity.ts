import { describeExpression, holds, type Expression, type NodeTerm } from '../../model/selector.ts';
import type { NodeRule, Target } from './rule.ts';

const isEmpty = ({ labels, fields }: NodeTerm) => labels.length + fields.length === 0;

const unmetBy = (node: Target, { labels, fields }: NodeTerm): Expression[] => [
  ...labels.filter((expression) => !holds(expression, node.labels)),
  ...fields.filter((expression) => !holds(expression, { 'metadata.name': node.name })),
];

export const termMatches = (term: NodeTerm, node: Target): boolean =>
  !isEmpty(term) && unmetBy(node, term).length === 0;

export const keysOf = (terms: readonly NodeTerm[]): string[] =>
  terms.flatMap(({ labels }) => labels.map(({ key }) => key));

export const describeTerms = (terms: readonly NodeTerm[]): string =>
  terms.map(({ labels, fields }) => [...labels, ...fields].map(describeExpression).join(' and ')).join(', or ');

export const nodeAffinity: NodeRule = {
  reject({ nodeAffinity }, node) {
    if (!nodeAffinity || nodeAffinity.some((term) => termMatches(term, node))) return undefined;
    const unmet = nodeAffinity.filter((term) => !isEmpty(term)).map((term) => unmetBy(node, term));
    if (unmet.length === 0) return { reason: 'its node affinity has no conditions, so it matches no node', misses: 1 };
    const wanted = unmet.map((term) => term.map(describeExpression).join(' and ')).join(', or ');
    return { reason: `its node affinity is not met: ${wanted}`, misses: Math.min(...unmet.map((term) => term.length)) };
  },
  labelsRead: ({ nodeAffinity = [] }) => keysOf(nodeAffinity),
};
