/** A migration's progress for people: in `neap migrate`, `neap status` and the Temporal UI. */
import type { MigrationPhase } from './phases.ts';
import type { MigrationProgress } from '../stored/migration.ts';
import { inColumns, type TableColumn } from '../text/columns.ts';
import { counted } from '../text/wording.ts';

export const STOPPED_REMEDY = 'Stop the old autoscaler from buying, then run: neap migrate resume';

const STATES: Record<MigrationPhase, string> = {
  running: 'is running',
  paused: 'is paused',
  stopped: 'has stopped',
  cancelling: 'is being cancelled',
  cancelled: 'was cancelled',
  done: 'is done',
};

export function describeProgress({ phase, why, nodes, left }: MigrationProgress): string {
  const count = `${Math.max(0, nodes - left)} of ${counted(nodes, 'node')} emptied or gone`;
  const next = phase === 'stopped' ? ` ${STOPPED_REMEDY}` : phase === 'paused' ? ' Run: neap migrate resume' : '';
  return `The migration ${STATES[phase]}${why ? `, because ${why}` : ''}: ${count}.${next}`;
}

type Row = MigrationProgress['waiting'][number];

const COLUMNS: TableColumn<Row>[] = [
  { title: 'OLD NODE', align: 'left', cell: ({ name }) => name },
  { title: 'STATE', align: 'left', cell: ({ blocker }) => blocker },
  { title: 'WHY', align: 'left', cell: ({ detail }) => detail },
  { title: 'REMEDY', align: 'left', cell: ({ remedy }) => remedy },
];

/** Paragraphs, each a list of lines. */
export function progressParagraphs(progress: MigrationProgress): string[][] {
  const { draining, waiting, emptied } = progress;
  const rows = [...draining.map(({ name, phase }) => ({ name, blocker: phase, detail: '', remedy: '' })), ...waiting];
  return [
    [describeProgress(progress), ...inColumns(COLUMNS, rows)],
    ...emptied.map(({ owner, count, names, removal }) => [
      `Cordoned and empty, in ${owner}: ${names.join(', ')}${count > names.length ? ` and ${count - names.length} more` : ''}.`,
      `Neap terminates no machine that it did not buy. ${removal}`,
    ]),
  ];
}
