/** A bill as `neap plan` and `neap status` print it. As JSON it is public, so fields are only added. */
import * as z from 'zod';
import { formatCost, formatHour, toDollars } from '../catalog/money.ts';
import { inColumns, type TableColumn } from '../text/columns.ts';
import { formatPercent } from '../text/wording.ts';
import type { Bill } from './bill.ts';

/** For all the cluster's nodes whose price is known, in dollars per hour. */
export const billSummarySchema = z.object({
  listHourlyCost: z.number(),
  /** The commitments, used or not, and the list price of what they do not cover. */
  effectiveHourlyCost: z.number(),
  /** The cluster's share of each commitment. */
  uses: z.array(
    z.object({
      name: z.string(),
      hourlyCost: z.number(),
      unusedHourlyCost: z.number(),
      /** The list price of what it covers. */
      coveredHourlyCost: z.number(),
    }),
  ),
});

export type BillSummary = z.output<typeof billSummarySchema>;
type Use = BillSummary['uses'][number];

export const summaryOf = (bill: Bill): BillSummary => ({
  listHourlyCost: toDollars(bill.listMicros),
  effectiveHourlyCost: toDollars(bill.effectiveMicros),
  uses: bill.uses.map(({ name, feeMicros, unusedMicros, coveredMicros }) => ({
    name,
    hourlyCost: toDollars(feeMicros),
    unusedHourlyCost: toDollars(unusedMicros),
    coveredHourlyCost: toDollars(coveredMicros),
  })),
});

export const usedShareOf = ({ hourlyCost, unusedHourlyCost }: Use): string =>
  hourlyCost > 0 ? formatPercent(1 - unusedHourlyCost / hourlyCost) : '';

const COLUMNS: TableColumn<Use>[] = [
  { title: 'COMMITMENT', align: 'left', cell: ({ name }) => name },
  { title: '$/H', align: 'right', cell: ({ hourlyCost }) => hourlyCost.toFixed(4) },
  { title: 'USED', align: 'right', cell: usedShareOf },
  { title: 'UNUSED $/H', align: 'right', cell: ({ unusedHourlyCost }) => unusedHourlyCost.toFixed(4) },
  { title: 'COVERS $/H', align: 'right', cell: ({ coveredHourlyCost }) => coveredHourlyCost.toFixed(4) },
];

/** `subject` starts the sentence: "All nodes cost". */
export const summaryLines = (subject: string, summary: BillSummary | undefined): string[] =>
  summary
    ? [
        `${subject} ${formatHour(summary.listHourlyCost)} at list prices. Effective cost, with the commitments: ${formatCost(summary.effectiveHourlyCost)}.`,
        ...inColumns(COLUMNS, summary.uses),
      ]
    : [];
