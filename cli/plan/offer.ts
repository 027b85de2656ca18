/**
 * The saving that Neap can deliver. The search treats others' nodes as Neap's own, and so may move pods onto nodes that
 * Neap would not buy, or whose price is unknown. That part of a saving ends when those nodes are replaced in their turn.
 */
import { OTHERS_NODES } from '../../model/catalog/dedicated-nodes.ts';
import { formatMonth, toDollars } from '../../model/catalog/money.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import type { PlannedNode } from '../../model/snapshot.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import type { Adopted } from './adoption.ts';
import { compareWithToday, type Comparison, savingAfresh } from './comparison.ts';
import { type Moment, savingsOf, type SavingsReport } from './savings.ts';

export interface Offer {
  savings: SavingsReport;
  replacements: PlannedNode[];
  /** The nodes of others' groups that stay because no profile can run one of their pods, with those pods. */
  stranded: Comparison['refused'];
  /** Made on demand, since it plans all the pods again. */
  comparison: () => Comparison;
}

const strandedBlocker = ({ pod, reason }: Comparison['refused'][number]): Blocker => ({
  kind: 'no-room',
  detail: `it is not Neap's, and no profile can run its pod ${pod}: ${reason}`,
  remedy: 'Add a profile that suits the pod, as neap import does for each NodePool or node group.',
});

/** A node group that Neap cannot stand in for stays with its owner, however its pods could be packed. */
function strandedIn({ nodes, others }: Adopted, comparison: () => Comparison): Offer['stranded'] {
  const grouped = new Set(
    nodes.flatMap(({ node }) =>
      others.has(node.name) && OTHERS_NODES.some((key) => key in node.labels) ? node.name : [],
    ),
  );
  return grouped.size === 0 ? [] : comparison().refused.filter(({ node }) => grouped.has(node));
}

export function offerOf(adopted: Adopted, moment: Moment): Offer {
  let compared: Comparison | undefined;
  const comparison = () => (compared ??= compareWithToday(adopted, moment.nowMs));
  const stranded = strandedIn(adopted, comparison);
  const barred = new Map(stranded.map((refusal) => [refusal.node, strandedBlocker(refusal)]));
  return { ...savingsOf(adopted, moment, barred), stranded, comparison };
}

const firstSaving = ({ hourlySaving, effectiveHourlySaving = hourlySaving }: SavingsReport) => effectiveHourlySaving;

const othersLeft = ({ others }: Adopted, { remove }: SavingsReport) => [...others.difference(new Set(remove))];

/** Dollars per hour, after any commitments. While others' nodes remain, it is at most what buying afresh saves. */
export function deliverableSaving(adopted: Adopted, { savings, comparison }: Offer): number {
  const saving = firstSaving(savings);
  if (saving <= 0 || othersLeft(adopted, savings).length === 0) return saving;
  return Math.min(saving, Math.max(0, toDollars(savingAfresh(comparison()))));
}

export function offerNotes(adopted: Adopted, savings: SavingsReport, deliverable: number): string[] {
  const toMigrate = savings.remove.filter((name) => adopted.others.has(name));
  const left = othersLeft(adopted, savings);
  const notes = [];
  if (deliverable < firstSaving(savings)) {
    notes.push(
      `The removals save ${formatMonth(firstSaving(savings))} only while Neap does not replace ${counted(left.length, 'node')} of others (${someOf(left)}). With the pods on nodes that its profiles allow, at known prices, the saving is ${formatMonth(deliverable)}.`,
    );
  }
  if (toMigrate.length > 0)
    notes.push(`Neap empties others' nodes only when neap migrate tells it to: ${someOf(toMigrate)}.`);
  return notes;
}
