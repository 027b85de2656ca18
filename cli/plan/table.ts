/** The report as text, which `neap plan` prints by default. */
import { type TableColumn, inColumns } from '../../model/text/columns.ts';
import { GPU_RESOURCES } from '../../model/kubernetes/gpus.ts';
import { formatCost, formatHour } from '../../model/catalog/money.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { summaryLines } from '../../model/commitments/summary.ts';
import { counted, paragraphs, formatPercent, someOf } from '../../model/text/wording.ts';
import { type Availability, describeSpreadCost, describeWorkloadsHit, listLosses } from './availability.ts';
import { SPREAD_COST_UNKNOWN } from './availability.ts';
import type { BlockerCause } from './causes.ts';
import type { Consolidation, Report, ReportedNode } from './report.ts';

/** A row stands for several nodes of one kind. */
type NodeColumn = TableColumn<ReportedNode[]>;

const podsOn = (nodes: readonly { pods: unknown[] }[]) => sumOf(nodes, ({ pods }) => pods.length);
const priceOf = (nodes: ReportedNode[]) => sumOf(nodes, ({ price }) => price);

const fill = (title: string, ...resources: string[]): NodeColumn => ({
  title,
  align: 'right',
  cell: (nodes) => {
    const resource = resources.find((each) => each in nodes[0]!.fill);
    return resource ? formatPercent(sumOf(nodes, ({ fill }) => fill[resource]!) / nodes.length) : '';
  },
});

const COLUMNS: NodeColumn[] = [
  { title: 'NODES', align: 'right', cell: (nodes) => String(nodes.length) },
  { title: 'TYPE', align: 'left', cell: ([node]) => node!.instanceType },
  { title: 'CAPACITY', align: 'left', cell: ([node]) => node!.capacityType },
  { title: 'PROFILE', align: 'left', cell: ([node]) => (node!.profile === 'default' ? '' : node!.profile) },
  { title: '$/H EACH', align: 'right', cell: ([node]) => node!.price.toFixed(4) },
  { title: '$/H', align: 'right', cell: (nodes) => priceOf(nodes).toFixed(4) },
  { title: 'PODS', align: 'right', cell: (nodes) => String(podsOn(nodes)) },
  fill('CPU', 'cpu'),
  fill('MEMORY', 'memory'),
  fill('GPU', ...GPU_RESOURCES),
  { title: 'ZONES', align: 'left', cell: (nodes) => someOf([...new Set(nodes.map(({ zone }) => zone))].sort()) },
];

function nodeRows(nodes: ReportedNode[]): string[] {
  const kinds = Map.groupBy(nodes, (node) => `${node.profile} ${node.instanceType} ${node.capacityType} ${node.price}`);
  const rows = [...kinds.values()].sort((a, b) => priceOf(b) - priceOf(a));
  return inColumns(COLUMNS, rows);
}

function totals(report: Report): string[] {
  const { nodes, placements, unschedulable, hourlyCost, effectiveHourlyCost, lowerBound } = report;
  const lines: string[] = [];
  if (nodes.length > 0) {
    const bought = `${counted(nodes.length, 'new node')} for ${counted(podsOn(nodes), 'pod')}`;
    lines.push(`${bought}: ${formatCost(hourlyCost)}.`);
  } else {
    lines.push(
      `Nothing to buy${placements.length + unschedulable.length === 0 ? ': no pod is waiting for a node' : ''}.`,
    );
  }
  if (lowerBound > 0) {
    const distance = Math.max(0, 100 * (hourlyCost / lowerBound - 1)).toFixed(1);
    lines.push(`That is ${distance}% above the lower bound of ${formatHour(lowerBound)}.`);
  }
  if (nodes.length > 0 && effectiveHourlyCost !== undefined)
    lines.push(`After commitments, the new nodes add ${formatCost(effectiveHourlyCost)}.`);
  if (placements.length > 0) {
    lines.push(`Room for ${counted(podsOn(placements), 'pod')} on ${counted(placements.length, 'existing node')}.`);
  }
  return lines;
}

function unschedulablePods({ unschedulable }: Report): string[] {
  if (unschedulable.length === 0) return [];
  const groups = [...Map.groupBy(unschedulable, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  return [
    `${counted(unschedulable.length, 'unschedulable pod')}:`,
    ...groups.flatMap(([reason, pods]) => [`  ${someOf(pods.map(({ pod }) => pod))}`, `    ${reason}`]),
  ];
}

function removals(savings: Consolidation): string[] {
  const { remove, moves, hourlySaving, effectiveHourlySaving, deliverableHourlySaving, evictions } = savings;
  if (remove.length === 0) return ['No node to remove.'];
  const saving =
    formatCost(deliverableHourlySaving) + (effectiveHourlySaving === undefined ? '' : ' after commitments');
  const when = deliverableHourlySaving < (effectiveHourlySaving ?? hourlySaving) ? ' in the end' : '';
  return [
    `Removing ${counted(remove.length, 'node')} saves ${saving}${when}, for ${counted(evictions, 'eviction')}:`,
    ...moves.flatMap(({ remove, why }) => [`  ${someOf(remove, 6)}`, `    ${why}`]),
  ];
}

const DETAILS_SHOWN = 3;

function keptNodes({ stays, causes }: Consolidation): string[] {
  if (stays.length === 0) return [];
  const lines = ({ cause, nodes, details, hourlySaving }: BlockerCause) => [
    `  ${someOf(nodes)}`,
    ...details.slice(0, DETAILS_SHOWN).map((detail) => `    ${detail}`),
    ...(details.length > DETAILS_SHOWN ? [`    and ${details.length - DETAILS_SHOWN} more of the cause ${cause}`] : []),
    ...(hourlySaving ? [`    Lifting the cause ${cause} would save ${formatCost(hourlySaving)}.`] : []),
  ];
  return [`Keeping ${counted(stays.length, 'node')}:`, ...causes.flatMap(lines)];
}

function worstLosses({ worstLoss, spreadCost, nodes, consolidation }: Report & Availability): string[] {
  const lines = listLosses(worstLoss).flatMap(({ place, loss }) => [
    `Worst loss of one ${place}: ${loss.name}, with ${counted(loss.pods, 'pod')}.` +
      (loss.mostPods > loss.pods ? ` The fullest ${place} has ${loss.mostPods}.` : ''),
    `  ${describeWorkloadsHit(loss)}`,
  ]);
  const hasReplicas = (worstLoss.node?.workloads.length ?? 0) > 0;
  if (!hasReplicas || (nodes.length === 0 && !consolidation)) return lines;
  return [
    ...lines,
    spreadCost ? `Spreading the replicas adds ${describeSpreadCost(spreadCost)}.` : SPREAD_COST_UNKNOWN,
  ];
}

export function tableOf(report: Report & Availability): string {
  const savings = report.consolidation ? [removals(report.consolidation), keptNodes(report.consolidation)] : [];
  return paragraphs([
    nodeRows(report.nodes),
    totals(report),
    ...savings,
    summaryLines('After this plan, all nodes of the cluster cost', report.commitments),
    worstLosses(report),
    unschedulablePods(report),
    report.notes,
  ]);
}
