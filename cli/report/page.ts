/** The report as one page. It runs no script and loads nothing. */
import type { VNode } from 'preact';
import { formatMonth, formatPrice, monthly, toDollars } from '../../model/catalog/money.ts';
import { describeOffering } from '../../model/catalog/offering.ts';
import { usedShareOf } from '../../model/commitments/summary.ts';
import { counted, formatPercent, someOf } from '../../model/text/wording.ts';
import type { Assessment } from '../plan/assessment.ts';
import { describeWorkloadsHit } from '../plan/availability.ts';
import { commitmentFigures } from './commitments.ts';
import { type Column, documentOf, formatMinute, section, tile } from './document.ts';
import { byGroup, byNamespace, type CostRow, idleCost, nodeFigures, type NodeFigures } from './figures.ts';
import { html } from './html.ts';
import { lossRows, spreadCostSentence } from './loss-figures.ts';
import { nodeCard, type Palette } from './node-card.ts';
import { COLOURS } from './style.ts';

function tiles({ comparison: { today, neap, pods }, savings }: Assessment, nodes: NodeFigures[]): VNode {
  const [cost, idle] = [toDollars(today.priceMicros), idleCost(nodes)];
  const moves = `${counted(savings.remove.length, 'node')} to remove, ${counted(savings.evictions, 'eviction')}`;
  return html`<div class="tiles">
    ${tile('Today', formatMonth(cost), `${counted(today.nodes, 'node')} at ${formatPrice(today.priceMicros)}, ${counted(pods, 'pod')}`)}
    ${tile('Of that, idle', formatMonth(idle), `${formatPercent(cost && idle / cost)} is requested by no pod`)}
    ${tile('Saving on offer', formatMonth(savings.deliverableHourlySaving), moves)}
    ${tile('Bought afresh by Neap', formatMonth(toDollars(neap.priceMicros)), `${counted(neap.nodes, 'node')} for the same pods`)}
  </div>`;
}

function costs(nodes: NodeFigures[], namespaces: CostRow[], palette: Palette): VNode {
  const idle = { name: 'idle', count: 0, cost: idleCost(nodes) };
  const key = (row: CostRow) => html`<i class="key ${row === idle ? 'idle' : palette(row.name)}" />${row.name}`;
  const aMonth: Column<CostRow> = ['A month', ({ cost }) => monthly(cost), 'number'];
  return html`<div class="halves">
    ${section('Cost by profile or node group', byGroup(nodes), [
      ['Name', ({ name }) => name],
      ['Nodes', ({ count }) => count, 'number'],
      ['Idle', (row) => formatPercent(row.idle ?? 0), 'number'],
      aMonth,
    ])}
    ${section('Cost by namespace', [...namespaces, idle], [['Name', key], ['Pods', ({ count }) => count || '', 'number'], aMonth])}
  </div>`;
}

function commitments(assessment: Assessment): VNode | undefined {
  const { costs, uses } = commitmentFigures(assessment);
  if (costs.length === 0) return undefined;
  return html`<div class="halves">
      ${section('List and effective cost', costs, [
        ['When', ({ when }) => when],
        ['List, a month', ({ list }) => monthly(list), 'number'],
        ['Effective, a month', ({ effective }) => monthly(effective), 'number'],
      ])}
      ${section('Commitments today', uses, [
        ['Name', ({ name }) => name],
        ['A month', ({ hourlyCost }) => monthly(hourlyCost), 'number'],
        ['Used', usedShareOf, 'number'],
        ['Unused a month', ({ unusedHourlyCost }) => monthly(unusedHourlyCost), 'number'],
      ])}
    </div>
    <p class="quiet">Savings on this page are in effective cost. The other figures are at list prices.</p>`;
}

function losses(assessment: Assessment): VNode | undefined {
  const table = section('The worst loss of one node or zone', lossRows(assessment), [
    ['When', ({ when }) => when],
    ['Lost', ({ place, loss }) => html`<span class="quiet">One ${place}:</span> ${loss.name}`],
    ['Pods', ({ loss }) => loss.pods, 'number'],
    [
      'Effect',
      ({ loss }) => html`<span class=${loss.workloadsDown > 0 && 'down'}>${describeWorkloadsHit(loss)}</span>`,
    ],
  ]);
  return (
    table &&
    html`<div class="losses">
      ${table}
      <p class="quiet">${spreadCostSentence(assessment)}</p>
    </div>`
  );
}

/** The disruptions, and what is given back of their saving, so that the rows add up to the total. */
function offerRows({ moves, hourlySaving, effectiveHourlySaving, deliverableHourlySaving }: Assessment['savings']) {
  const rows = moves.map((move) => ({ ...move, saving: move.effectiveHourlySaving ?? move.hourlySaving }));
  const saving = deliverableHourlySaving - (effectiveHourlySaving ?? hourlySaving);
  const why = "Given back when the remaining nodes of others are replaced by Neap's";
  return saving < 0 ? [...rows, { remove: [], why, evictions: undefined, saving }] : rows;
}

const findings = ({ savings, comparison, report, made }: Assessment) => [
  section('The saving on offer', offerRows(savings), [
    ['Remove', ({ remove }) => someOf(remove, 6)],
    ['Why', ({ why }) => why],
    ['Evictions', ({ evictions }) => evictions, 'number'],
    ['Saves a month', ({ saving }) => (saving < 0 ? `−${monthly(-saving)}` : monthly(saving)), 'number'],
  ]),
  section('What blocks more', savings.causes, [
    ['Cause', ({ cause }) => cause],
    ['Nodes', ({ nodes }) => someOf(nodes)],
    [
      'Stay because',
      ({ details, remedies }) => html`${someOf(details, 2)}<br /><span class="quiet">Remedy: ${remedies[0]}</span>`,
    ],
    [
      'Lifting it saves a month',
      ({ hourlySaving }) => (hourlySaving === undefined ? '' : monthly(hourlySaving)),
      'number',
    ],
  ]),
  section("Nodes that Neap could not replace, counted at today's price", comparison.kept, [
    ['Node', ({ node }) => node],
    ['Pod', ({ pod }) => pod],
    ['Why', ({ reason }) => reason],
  ]),
  section('Pending pods that Neap would buy for', made.nodes, [
    ['Type', describeOffering],
    ['Pods', ({ pods }) => someOf(pods)],
    ['Price', ({ priceMicros }) => formatPrice(priceMicros), 'number'],
  ]),
  section(
    'Pending pods that would get no node',
    [...Map.groupBy(report.unschedulable, ({ reason }) => reason)],
    [
      ['Pods', ([, pods]) => someOf(pods.map(({ pod }) => pod))],
      ['Why', ([reason]) => reason],
    ],
  ),
];

export function pageOf(assessment: Assessment, subject: string): string {
  const nodes = nodeFigures(assessment);
  const namespaces = byNamespace(nodes);
  const classes = new Map(namespaces.slice(0, COLOURS.length).map(({ name }, index) => [name, `c${index}`]));
  const palette: Palette = (namespace) => classes.get(namespace) ?? 'other';
  const body = html`<p class="quiet">
      ${[`As of ${formatMinute(assessment.nowMs)}.`, ...assessment.report.notes].join(' ')}
    </p>
    ${tiles(assessment, nodes)} ${commitments(assessment)} ${costs(nodes, namespaces, palette)} ${losses(assessment)}
    ${findings(assessment)}
    <h2>Nodes</h2>
    <p class="quiet">
      Those that waste most come first. Each segment is what one pod requests, in the colour of its namespace.
    </p>
    <div class="nodes">${nodes.map((node) => nodeCard(node, palette))}</div>`;
  return documentOf(`Neap report: ${subject}`, body);
}
