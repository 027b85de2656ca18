/** The check before a migration, from objects and settings to its report. The observer uses it too. */
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { formatHour, toDollars } from '../../model/catalog/money.ts';
import { totalPrice } from '../../model/collections/sums.ts';
import { unmanagedBlocker } from '../../model/disruption/blockers.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { faultInChoice, isEmptied, matchesChoice } from '../../model/migration/old-nodes.ts';
import type { NodeChoice } from '../../model/stored/migration.ts';
import { inColumns, type TableColumn } from '../../model/text/columns.ts';
import { UserError } from '../../model/text/errors.ts';
import { counted, paragraphs } from '../../model/text/wording.ts';
import { checkMigration } from '../../planner/migration/check.ts';
import { type Finding, OUTCOMES } from '../../planner/migration/findings.ts';
import { budgetsOf } from '../input/budgets.ts';
import { completedNode } from '../input/defaults.ts';
import type { Input } from '../input/input.ts';
import type { Settings } from '../input/settings.ts';
import { snapshotOf } from '../input/snapshot.ts';

/** As JSON it is public, so fields are only added. */
export interface CheckReport {
  /** Nothing is stranded or blocked. */
  ok: boolean;
  /** The nodes that would be emptied. */
  nodes: string[];
  /** How many pods need another node. */
  pods: number;
  /** What Neap would buy for them in one plan. It buys node by node, and consolidates afterwards. */
  newNodes: number;
  hourlyCost: number;
  findings: Finding[];
  notes: string[];
}

export async function checkReportOf(input: Input, settings: Settings, choice: NodeChoice = {}): Promise<CheckReport> {
  const { config } = settings;
  const all = input.all<V1Node>('Node').map(({ object }) => nodeRecord(completedNode(object)));
  const fault = faultInChoice(choice, all);
  if (fault) throw new UserError(fault);
  const chosen = all.filter((node) => matchesChoice(choice, node));
  if (choice.selector && chosen.length === 0) throw new UserError('the selector matches no node that Neap could empty');
  const nodes = chosen.filter((node) => !isEmptied(node) && !node.deleting);

  const snapshot = await snapshotOf(input, settings);
  // A listing of the cluster drops the annotations that `pods.annotations` would select by.
  const canTell = !input.recording || Object.keys(config.pods.annotations).length === 0;
  const written = new Map(canTell ? input.all<V1Pod>('Pod').map((entry) => [podId(entry), entry.object]) : []);
  const otherBlocker = (record: PodRecord) => {
    const pod = written.get(podId(record));
    return pod && unmanagedBlocker(pod, record, 'migration', config);
  };
  const { findings, plan, pods } = checkMigration({
    snapshot,
    config,
    nodes,
    budgets: budgetsOf(input, [...snapshot.bound, ...snapshot.pending]),
    otherBlocker,
    withoutDaemonSets: choice.withoutDaemonSets,
    nowMs: input.nowMs,
  });
  return {
    ok: findings.every(({ outcome }) => outcome === 'changed'),
    nodes: nodes.map(({ name }) => name),
    pods,
    newNodes: plan.nodes.length,
    hourlyCost: toDollars(totalPrice(plan.nodes)),
    findings,
    notes: settings.notes,
  };
}

const HEADINGS: Record<Finding['outcome'], string> = {
  stranded: 'Stranded: no new node would run these, so their nodes are not emptied.',
  blocked: 'Blocked: these keep their nodes from being emptied.',
  changed: 'Changed: these would run, but not as they do today.',
};

const COLUMNS: TableColumn<Finding>[] = [
  { title: 'WHAT', align: 'left', cell: ({ subject }) => subject },
  { title: 'PODS', align: 'right', cell: ({ pods }) => String(pods.length || '') },
  { title: 'CAUSE', align: 'left', cell: ({ cause }) => cause },
  { title: 'WHY', align: 'left', cell: ({ detail }) => detail },
];

export function checkTable({ ok, nodes, pods, newNodes, hourlyCost, findings, notes }: CheckReport): string {
  const sections = OUTCOMES.map((outcome) => {
    const rows = findings.filter((finding) => finding.outcome === outcome);
    const remedies = new Set(rows.map(({ cause, remedy }) => `Remedy for ${cause}: ${remedy}`));
    return rows.length > 0 ? [HEADINGS[outcome], ...inColumns(COLUMNS, rows), ...remedies] : [];
  });
  const purchase = `Neap would buy ${counted(newNodes, 'node')} at ${formatHour(hourlyCost)} for ${counted(pods, 'pod')}`;
  return paragraphs([
    [`Checked ${counted(nodes.length, 'node')} that Neap did not buy. ${purchase}.`],
    ...sections,
    ok ? ['Nothing is stranded or blocked.'] : [],
    notes,
  ]);
}
