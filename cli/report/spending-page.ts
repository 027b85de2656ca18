/** The past days' spending as one page. It runs no script and loads nothing. */
import type { VNode } from 'preact';
import { formatDollars } from '../../model/catalog/money.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { type Amounts, OTHER, type Saving, SAVINGS, type Totals } from '../../model/spending/series.ts';
import { counted, formatPercent } from '../../model/text/wording.ts';
import { DAY_CHART_STYLE, dayChart, hasWeeklyBars, type Layer } from './day-chart.ts';
import { type Column, documentOf, formatMinute, section, table, tile } from './document.ts';
import { html } from './html.ts';
import type { Period, SpendingReport } from './spending.ts';
import { COLOURS } from './style.ts';

const STYLE = `${DAY_CHART_STYLE}
.chart .idle { --colour: var(--line); }
.breakdown .key.idle { background: var(--line); }
.breakdown td:first-child { padding-left: 1.2rem; position: relative; }
.breakdown .key { position: absolute; left: 0; top: 0.55rem; }
.periods td { white-space: nowrap; }
.periods { overflow-x: auto; }
`;

/** With more days than this, the last table has a row for each month. */
const MOST_DAY_ROWS = 31;

const BASELINES: Record<Saving, string> = {
  consolidation:
    'Against removing only empty nodes. A removal counts for a day at most, less its replacements and every later purchase.',
  spot: 'Against the same instance types on demand, for the same time.',
  commitments: 'Against the same machines without them. Unused commitments are not taken off.',
};

const savedOf = ({ saved }: Totals) => sumOf(SAVINGS, (by) => saved[by]);

type Row = Layer & { total: number; note?: string };

function rowOf(name: string, colour: string, days: readonly Period[], amountOf: (totals: Totals) => number): Row {
  const dollars = days.map(({ totals }) => amountOf(totals));
  return { name, colour, dollars, total: sumOf(dollars, (each) => each) };
}

/** The costliest first. Those for which there is no colour left share one. */
function rowsOf({ days, totals }: SpendingReport, amountsOf: (totals: Totals) => Amounts): Row[] {
  return [...amountsOf(totals)]
    .sort(([a, x], [b, y]) => Number(a === OTHER) - Number(b === OTHER) || y - x)
    .map(([name], index) => {
      const colour = index < COLOURS.length && name !== OTHER ? `c${index}` : 'other';
      return rowOf(name, colour, days, (each) => amountsOf(each).get(name) ?? 0);
    });
}

function layersOf(rows: readonly Row[]): Layer[] {
  return [...Map.groupBy(rows, ({ colour }) => colour)].map(([colour, alike]) => ({
    name: alike.length === 1 ? alike[0]!.name : 'the others',
    colour,
    dollars: alike[0]!.dollars.map((_, day) => sumOf(alike, ({ dollars }) => dollars[day]!)),
  }));
}

function breakdown(title: string, { days }: SpendingReport, rows: readonly Row[]): VNode {
  const whole = sumOf(rows, ({ total }) => total);
  const dates = days.map(({ date }) => date);
  return html`<section class="breakdown">
    <h2>${title}</h2>
    ${dayChart(title, dates, layersOf(rows))}
    ${table(rows, [
      [
        'Name',
        ({ name, colour, note }) =>
          html`<i class="key ${colour}" />${name}${note && html`<div class="quiet">${note}</div>`}`,
      ],
      ['Total', ({ total }) => formatDollars(total), 'number'],
      ['Share', ({ total }) => formatPercent(whole && total / whole), 'number'],
    ])}
  </section>`;
}

function breakdowns(report: SpendingReport): VNode {
  const { days } = report;
  const spent = (by: string, amountsOf: (totals: Totals) => Amounts, ...more: Row[]) =>
    breakdown(`Spent by ${by}`, report, [...rowsOf(report, amountsOf), ...more]);
  const idle = rowOf('(idle)', 'idle', days, (each) => each.idle);
  const savings = SAVINGS.map((by, index) => ({
    ...rowOf(by, `c${index}`, days, ({ saved }) => saved[by]),
    note: BASELINES[by],
  }));
  return html`<div class="halves">
    ${spent('capacity type', (each) => each.byCapacityType)} ${breakdown('Saved', report, savings)}
    ${spent('profile', (each) => each.byProfile)} ${spent('namespace', (each) => each.byNamespace, idle)}
  </div>`;
}

function tiles({ days, totals }: SpendingReport): VNode {
  const { spent, idle, unusedCommitments: unused } = totals;
  const spending = counted(days.filter((day) => day.totals.spent > 0).length, 'day');
  return html`<div class="tiles">
    ${tile('Spent', formatDollars(spent), `on Neap's machines, on ${spending}`)}
    ${tile('Of that, idle', formatDollars(idle), `${formatPercent(spent && idle / spent)} was requested by no pod`)}
    ${tile('Saved', formatDollars(savedOf(totals)), 'by consolidation, spot and commitments')}
    ${unused > 0 && tile('Unused commitments', formatDollars(unused), 'paid on top of what was spent')}
  </div>`;
}

function periods({ days, months }: SpendingReport): VNode {
  const [unit, rows] = days.length > MOST_DAY_ROWS ? ['Month', months] : ['Day', days];
  const column = (title: string, amountOf: (totals: Totals) => number): Column<Period> => [
    title,
    ({ totals }) => formatDollars(amountOf(totals)),
    'number',
  ];
  const withAmounts = rows.filter(({ totals }) => totals.spent + savedOf(totals) > 0);
  return html`<div class="periods">
    ${section(`By ${unit.toLowerCase()}`, withAmounts.toReversed(), [
      [unit, ({ date }) => date],
      column('Spent', ({ spent }) => spent),
      column('Idle', ({ idle }) => idle),
      column('Saved', savedOf),
    ])}
  </div>`;
}

export function spendingPageOf(report: SpendingReport, subject: string): string {
  const { days, throughMs, warnings, priceNote } = report;
  const notes = [
    days.length === 1 ? `${days[0]!.date}, in UTC.` : `${days[0]!.date} to ${days.at(-1)!.date}, in UTC.`,
    hasWeeklyBars(days.length) ? 'Each bar is the mean day of a week.' : [],
    throughMs === undefined ? [] : `Counted until ${formatMinute(throughMs)}.`,
    "Each machine counts from its launch to its end, at the catalog's price less commitments. This is not the cloud's bill.",
    priceNote ?? [],
  ];
  const body = html`<p class="quiet">${notes.flat().join(' ')}</p>
    ${warnings.map((warning) => html`<p class="down">${warning}</p>`)} ${tiles(report)} ${breakdowns(report)}
    ${periods(report)}`;
  return documentOf(`Neap spending: ${subject}`, body, STYLE);
}
