/** What `neap history` prints. The JSON is public, so fields are only added. */
import { formatHour, toDollars, toMicros } from '../../model/catalog/money.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { type Status, workflowLink } from '../../model/stored/status.ts';
import { inColumns, type TableColumn } from '../../model/text/columns.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { counted, paragraphs, toTheSecond } from '../../model/text/wording.ts';
import type { History } from './read.ts';

const isoTime = (ms: number) => new Date(ms).toISOString();

/** Without `sinceMs`, it is all that Temporal has. */
export function answerOf(
  { entries, beginsMs, retention }: History,
  { temporal, priceNote, nodes = [] }: Pick<Status, 'temporal' | 'priceNote'> & Partial<Pick<Status, 'nodes'>>,
  sinceMs?: number,
) {
  // A machine has no Node when it is bought, and one that still runs may have no later entry that names it.
  const nodeOf = new Map(nodes.map(({ machine, name }) => [machine, name]));
  return {
    since: sinceMs === undefined ? undefined : isoTime(sinceMs),
    completeSince: isoTime(beginsMs ?? sinceMs ?? 0),
    retention: retention === undefined ? undefined : formatDuration(retention),
    priceNote,
    entries: entries.map(
      ({ atMs, kind, what, reason, cause, machine, node, pods, workloads, priceMicros, workflowId }) => ({
        time: isoTime(atMs),
        ...{ kind, what, reason, cause, machine, node: node ?? (machine && nodeOf.get(machine)), pods, workloads },
        hourlyCostChange: priceMicros === undefined ? undefined : toDollars(priceMicros),
        workflowId,
        link: workflowId && workflowLink(temporal, workflowId),
      }),
    ),
  };
}

type Answer = ReturnType<typeof answerOf>;
type Row = Answer['entries'][number];

const signed = (dollars: number) => `${dollars < 0 ? '-' : '+'}${formatHour(Math.abs(dollars))}`;

const COLUMNS: TableColumn<Row>[] = [
  { title: 'TIME', align: 'left', cell: ({ time }) => toTheSecond(time) },
  { title: 'KIND', align: 'left', cell: ({ kind }) => kind },
  { title: 'MACHINE', align: 'left', cell: ({ machine = '' }) => machine },
  { title: 'NODE', align: 'left', cell: ({ node = '' }) => node },
  {
    title: 'COST',
    align: 'right',
    cell: ({ hourlyCostChange: change }) => (change === undefined ? '' : signed(change)),
  },
  { title: 'WHAT, WHY AND THE WORKFLOW', align: 'left', cell: describe },
];

function describe({ what, reason, cause, link, workflowId }: Row): string {
  const text = reason ? `${what}${cause ? ` (${cause})` : ''}: ${reason}` : what;
  return `${text}  ${link ?? workflowId ?? ''}`;
}

function summary({ entries, priceNote }: Answer): string[] {
  if (entries.length === 0) return ['The history has no such entries.'];
  const kinds = Map.groupBy(entries, ({ kind }) => kind);
  const counts = ['purchase', 'removal', 'eviction', 'refusal'].map((kind) =>
    counted(kinds.get(kind as Row['kind'])?.length ?? 0, kind),
  );
  const change = toDollars(sumOf(entries, ({ hourlyCostChange = 0 }) => toMicros(hourlyCostChange)));
  return [`${counts.join(', ')}. The costs shown add up to ${signed(change)}.`, ...(priceNote ? [priceNote] : [])];
}

function reach({ since, completeSince, retention }: Answer): string[] {
  const from = toTheSecond(completeSince);
  return [
    since === completeSince
      ? `This is the history since ${from}.`
      : `The history reaches back to ${from}. Of the time before, it has only the purchases and removals that the machines' workflows still show.`,
    ...(retention ? [`Temporal keeps it for at least ${retention}, the retention period of its namespace.`] : []),
  ];
}

export const answerText = (answer: Answer): string =>
  paragraphs([inColumns(COLUMNS, answer.entries), [...summary(answer), ...reach(answer)]]);
