import { firstFew, MAX_LISTED } from '../../model/text/message-length.ts';
import type { Labels } from '../../model/catalog/offering.ts';
import type { NodeRule } from './rule.ts';

const known = new WeakMap<Labels, [key: string, value: string][]>();

/** Listing a large selector takes much longer than finding the first label that a node lacks. */
function entriesOf(selector: Labels): [key: string, value: string][] {
  let entries = known.get(selector);
  if (!entries) known.set(selector, (entries = Object.entries(selector)));
  return entries;
}

export const nodeSelector: NodeRule = {
  accepts: ({ nodeSelector }, { labels }) =>
    !nodeSelector || entriesOf(nodeSelector).every(([key, value]) => labels[key] === value),
  reject({ nodeSelector }, { labels }) {
    if (!nodeSelector) return undefined;
    const entries = entriesOf(nodeSelector);
    const unmet = entries.values().filter(([key, value]) => labels[key] !== value);
    const named = [...unmet.take(MAX_LISTED)];
    if (named.length === 0) return undefined;
    // Counted from the node's labels, which are few however large the selector is.
    const misses = entries.length - Object.keys(labels).filter((key) => nodeSelector[key] === labels[key]).length;
    const wanted = firstFew(named, ([key, value]) => `${key}=${value}`, ', ', misses);
    return { reason: `its nodeSelector is not met: ${wanted}`, misses };
  },
  labelsRead: ({ nodeSelector = {} }) => Object.keys(nodeSelector),
};
