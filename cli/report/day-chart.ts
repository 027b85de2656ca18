/** Dollars by day as stacked bars. The labels are HTML, so they keep their size while the bars fit any width. */
import type { VNode } from 'preact';
import { formatDollars } from '../../model/catalog/money.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { amountTicks } from './axis.ts';
import { html } from './html.ts';

export interface Layer {
  name: string;
  /** A class of the page's style. */
  colour: string;
  /** By day. */
  dollars: readonly number[];
}

/** With fewer days than this, the bars stay as narrow as they would be with this many. */
const LEAST_SLOTS = 7;
/** With more days than this, a bar stands for a week, since bars of a pixel or two cannot be read. */
const MOST_BARS = 92;
const WEEK = 7;

export const DAY_CHART_STYLE = `
.chart { display: grid; grid-template-columns: auto 1fr; column-gap: 0.5rem; margin: 1rem 0 0.6rem;
  font-size: 0.8rem; color: var(--quiet); white-space: nowrap; }
.chart svg { display: block; width: 100%; height: 12rem; }
.chart line { stroke: var(--line); vector-effect: non-scaling-stroke; }
.chart rect { fill: var(--colour); shape-rendering: crispEdges; }
.chart g:hover { opacity: 0.7; }
.ticks { display: flex; flex-direction: column-reverse; justify-content: space-between; text-align: right; line-height: 0; }
.dates { grid-column: 2; display: flex; justify-content: space-between; margin-top: 0.2rem; }
.dates.one { justify-content: center; }
`;

function barOf(date: string, day: number, layers: readonly Layer[], top: number, width: number): VNode | undefined {
  const parts = layers.map((layer) => ({ ...layer, amount: layer.dollars[day]! })).filter(({ amount }) => amount > 0);
  if (parts.length === 0) return undefined;
  const heightOf = (some: typeof parts) => (100 * sumOf(some, ({ amount }) => amount)) / top;
  const lines = parts.map(({ name, amount }) => `${name}: ${formatDollars(amount)}`);
  return html`<g>
    <title>${[`${date}: ${formatDollars(sumOf(parts, ({ amount }) => amount))}`, ...lines].join('\n')}</title>
    ${parts.map(
      (part, index) =>
        html`<rect
          class=${part.colour}
          x=${day + (1 - width) / 2}
          width=${width}
          y=${(100 - heightOf(parts.slice(0, index + 1))).toFixed(2)}
          height=${heightOf([part]).toFixed(2)}
        />`,
    )}
  </g>`;
}

export const hasWeeklyBars = (days: number): boolean => days > MOST_BARS;

/** The last week ends with the last day, so only the first may be short. */
const weeksOf = <Day>(days: readonly Day[]) => [
  ...Map.groupBy(days, (_, index) => Math.floor((days.length - 1 - index) / WEEK)).values(),
];

/** The means, so that a short week is in scale. */
const weekly = (layer: Layer): Layer => ({
  ...layer,
  dollars: weeksOf(layer.dollars).map((week) => sumOf(week, (dollars) => dollars) / week.length),
});

export function dayChart(title: string, dates: readonly string[], daily: readonly Layer[]): VNode {
  const [bars, layers] = hasWeeklyBars(dates.length)
    ? [weeksOf(dates).map((week) => `${week[0]} to ${week.at(-1)}, a day`), daily.map(weekly)]
    : [dates, daily];
  const most = Math.max(...bars.map((_, day) => sumOf(layers, ({ dollars }) => dollars[day]!)));
  const ticks = amountTicks(most, 0.01);
  const isWhole = ticks.every(Number.isInteger);
  const width = 0.8 * Math.min(1, bars.length / LEAST_SLOTS);
  const labels = new Set([dates[0], dates.length > 2 && dates[Math.floor((dates.length - 1) / 2)], dates.at(-1)]);
  labels.delete(false);
  return html`<div class="chart">
    <div class="ticks">
      ${ticks.map((tick) => html`<span>${isWhole ? `$${tick.toLocaleString('en')}` : formatDollars(tick)}</span>`)}
    </div>
    <svg viewBox="0 0 ${bars.length} 100" preserveAspectRatio="none" role="img" aria-label=${title}>
      ${ticks.map((_, index) => {
        const y = (100 * index) / (ticks.length - 1);
        return html`<line x1="0" x2=${bars.length} y1=${y} y2=${y} />`;
      })}
      ${bars.map((date, day) => barOf(date, day, layers, ticks.at(-1)!, width))}
    </svg>
    <div class=${labels.size === 1 ? 'dates one' : 'dates'}>
      ${[...labels].map((date) => html`<span>${date}</span>`)}
    </div>
  </div>`;
}
