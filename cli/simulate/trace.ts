/** Reads and writes a trace: a CSV file with one row for each pod. */
import { stringify } from 'csv-stringify/sync';
import { parseQuantity } from '../../model/kubernetes/quantity.ts';
import { UserError } from '../../model/text/errors.ts';
import { textAt } from '../input/sources.ts';
import { type DecimalMark, decimalMarkOf, fromTextCell, readingsOf, toTextCell } from './cells.ts';
import { readSheet, type SheetRow } from './sheet.ts';
import type { TraceRow } from './simulation.ts';

export const MAX_TRACE_ROWS = 1_000_000;
export const MAX_TRACE_MIB = 128;
const MAX_CELL_LENGTH = 1000;
/** Ten years. A Unix time is more. */
const MAX_SECONDS = 315_360_000;

const NUMBER_COLUMNS = ['cpu', 'memory', 'gpus', 'start', 'end'] as const;
const COLUMNS = ['workload', 'revision', 'kind', ...NUMBER_COLUMNS] as const;
const KINDS = ['Deployment', 'Job'] as const;
type Column = (typeof COLUMNS)[number];

function rowOf({ line, cells }: SheetRow<Column>, name: string, mark: DecimalMark | undefined): TraceRow {
  const refuse = (column: Column, cause: string): never => {
    const written = cells[column] === '' ? 'empty' : JSON.stringify(cells[column].slice(0, 60));
    throw new UserError(`${name}: line ${line}: ${column} is ${written}; ${cause}`);
  };
  const number = (column: Column) => {
    const [one, other] = readingsOf(cells[column], mark);
    return other === undefined ? one : refuse(column, `that may mean ${one} or ${other}, so write one of those`);
  };
  const text = (column: Column) => fromTextCell(cells[column]) || refuse(column, 'every row needs one');
  const quantity = (column: 'cpu' | 'memory', example: string) => {
    const written = String(number(column) ?? cells[column]);
    const isValid = Number.isSafeInteger(parseQuantity(column, written));
    return isValid ? written : refuse(column, `it must be a Kubernetes quantity, such as ${example}`);
  };
  const time = (column: Column) => {
    const seconds = number(column) ?? -1;
    if (seconds >= 0 && seconds <= MAX_SECONDS) return Math.abs(Math.round(seconds * 1000));
    return refuse(column, `it must be a number of seconds from the start of the trace, from 0 to ${MAX_SECONDS}`);
  };

  const long = COLUMNS.find((column) => cells[column].length > MAX_CELL_LENGTH);
  if (long) refuse(long, `a cell may have ${MAX_CELL_LENGTH} characters at most`);
  const row: TraceRow = {
    workload: text('workload'),
    revision: text('revision'),
    kind:
      KINDS.find((kind) => kind.toLowerCase() === cells.kind.toLowerCase()) ??
      refuse('kind', 'it must be Deployment or Job'),
    cpu: quantity('cpu', '250m or 2'),
    memory: quantity('memory', '512Mi or 2Gi'),
    gpus: cells.gpus === '' ? 0 : (number('gpus') ?? -1),
    startMs: time('start'),
    endMs: cells.end === '' ? undefined : time('end'),
  };
  if (!Number.isSafeInteger(row.gpus) || row.gpus < 0) refuse('gpus', 'it must be a whole number, 0 or more');
  if ((row.endMs ?? Infinity) < row.startMs) refuse('end', `that is before the start, ${row.startMs / 1000}`);
  return row;
}

const compare = <T>(a: T, b: T) => (a < b ? -1 : Number(a > b));

const inOrder = (a: TraceRow, b: TraceRow) =>
  a.startMs - b.startMs ||
  compare(a.workload, b.workload) ||
  compare(a.revision, b.revision) ||
  compare(a.kind, b.kind) ||
  compare(a.endMs ?? Infinity, b.endMs ?? Infinity) ||
  compare(a.cpu, b.cpu) ||
  compare(a.memory, b.memory) ||
  a.gpus - b.gpus;

/** Counts the lines that are not empty, which is much quicker than parsing them. */
function refuseTooManyRows(text: string, name: string): void {
  const filled = /\w.*/g;
  for (let rows = 0; filled.test(text); rows++) {
    if (rows <= MAX_TRACE_ROWS) continue;
    throw new UserError(`${name}: too large; a trace may have ${MAX_TRACE_ROWS.toLocaleString('en')} rows at most`);
  }
}

/** The rows by start, and in the same order however the file has them. `name` is for errors. */
export function parseTrace(text: string, name: string): TraceRow[] {
  refuseTooManyRows(text, name);
  const { rows, delimiter } = readSheet(text, name, COLUMNS);
  const numbers = rows.flatMap(({ cells }) => NUMBER_COLUMNS.map((column) => cells[column]));
  const mark = decimalMarkOf(numbers, delimiter);
  return rows.map((row) => rowOf(row, name, mark)).sort(inOrder);
}

export const readTrace = async (path: string): Promise<TraceRow[]> =>
  parseTrace(await textAt(path, 'a trace', MAX_TRACE_MIB), path === '-' ? 'standard input' : path);

/** The first line of a trace, with its line break. */
export const TRACE_HEADER = stringify([[...COLUMNS]]);

/** One line of a trace, with its line break. */
export function formatTraceRow({ workload, revision, kind, cpu, memory, gpus, startMs, endMs }: TraceRow): string {
  const times = [startMs, endMs].map((ms) => (ms === undefined ? '' : Math.round(ms) / 1000));
  const cells = [toTextCell(workload), toTextCell(revision), kind, cpu, memory, gpus, ...times];
  // A spreadsheet may be set to split at any of these.
  return stringify([cells], { quoted_match: /[;|\s]/ });
}
