/** The blockers by cause, each with what lifting it would save, which is found by searching again without it. */
import { formatMonth, toDollars, toMicros } from '../../model/catalog/money.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import type { Adopted } from './adoption.ts';
import { type Cause, LIFTS } from './lifting.ts';
import { deliverableSaving, type Offer, offerOf } from './offer.ts';
import type { Moment } from './savings.ts';

/** Each cause takes up to two more plans of the whole cluster. */
const MAX_PODS = 5000;

export interface BlockerCause {
  cause: Cause;
  /** A node with blockers of several causes is listed under each. */
  nodes: string[];
  /** Those of its blockers, without repeats. */
  details: string[];
  remedies: string[];
  /**
   * The dollars per hour by which lifting this cause alone would raise the deliverable saving. Absent if it passes by
   * itself or has no one remedy, or if the cluster is too large to search again.
   */
  hourlySaving?: number;
}

/** Those that would save most come first. */
export function causesOf(adopted: Adopted, offer: Offer, moment: Moment): BlockerCause[] {
  const stranded = new Set(offer.stranded.map(({ node }) => node));
  const all = offer.savings.stays.flatMap(({ node, blockers }) =>
    blockers.map((blocker) => {
      const cause: Cause = blocker.kind === 'no-room' && stranded.has(node) ? 'no-profile' : blocker.kind;
      return { ...blocker, node, cause };
    }),
  );
  function gainOf(cause: Cause): number | undefined {
    const lifted = adopted.snapshot.bound.length > MAX_PODS ? undefined : LIFTS[cause]?.(adopted, offer);
    if (!lifted) return undefined;
    const [after, before] = [deliverableSaving(lifted, offerOf(lifted, moment)), deliverableSaving(adopted, offer)];
    return toDollars(Math.max(0, toMicros(after) - toMicros(before)));
  }
  return [...Map.groupBy(all, ({ cause }) => cause)]
    .map(([cause, blockers]) => {
      const distinct = (field: 'node' | 'detail' | 'remedy') => [...new Set(blockers.map((each) => each[field]))];
      const [nodes, details, remedies] = [distinct('node'), distinct('detail'), distinct('remedy')];
      return { cause, nodes, details, remedies, hourlySaving: gainOf(cause) };
    })
    .sort((a, b) => (b.hourlySaving ?? 0) - (a.hourlySaving ?? 0) || b.nodes.length - a.nodes.length);
}

/** As in "protected keeps 2 nodes: a, b. Lifting it would save $70.08 a month." */
export const describeCause = ({ cause, nodes, hourlySaving }: BlockerCause): string =>
  `${cause} keeps ${counted(nodes.length, 'node')}: ${someOf(nodes)}.` +
  (hourlySaving ? ` Lifting it would save ${formatMonth(hourlySaving)}.` : '');
