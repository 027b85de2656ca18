/** A CSV file with a header, as a spreadsheet may have saved it. */
import { CsvError, type Options, parse } from 'csv-parse/sync';
import { UserError } from '../../model/text/errors.ts';

export interface Sheet<Column extends string> {
  delimiter: string;
  rows: SheetRow<Column>[];
}

export interface SheetRow<Column extends string> {
  line: number;
  cells: Record<Column, string>;
}

interface Line {
  line: number;
  cells: string[];
}

const DELIMITERS = [',', ';', '\t', '|'];
/** A title or notes may stand above the header. */
const MAX_HEADER_LINE = 20;
const OPTIONS = {
  bom: true,
  trim: true,
  record_delimiter: '\n',
  relax_column_count: true,
  skip_empty_lines: true,
  skip_records_with_empty_values: true,
} satisfies Options;

const titleOf = (cell: string) => cell.trim().toLowerCase();

/** None if the line is malformed. Told to skip such a line, the parser would make an error for each stray quote. */
function cellsIn(line: string, delimiter: string): string[] {
  try {
    return parse(line, { ...OPTIONS, delimiter })[0] ?? [];
  } catch (error) {
    if (error instanceof CsvError) return [];
    throw error;
  }
}

function findHeader(text: string, name: string, columns: readonly string[]) {
  const [best] = text
    .split('\n', MAX_HEADER_LINE)
    .flatMap((written, index) =>
      DELIMITERS.map((delimiter) => {
        const titles = cellsIn(written.slice(0, 10_000), delimiter).map(titleOf);
        return { line: index + 1, delimiter, titles, missing: columns.filter((column) => !titles.includes(column)) };
      }),
    )
    .sort((a, b) => a.missing.length - b.missing.length);
  const { line, titles, missing } = best!;
  const wanted = columns.join(',');
  if (missing.length > columns.length - 2) {
    throw new UserError(`${name}: line 1: no header; the file must be CSV in UTF-8 that begins with ${wanted}`);
  }
  if (missing.length > 0) {
    throw new UserError(`${name}: line ${line}: the header lacks ${missing.join(', ')}; it needs ${wanted}`);
  }
  const twice = columns.find((column) => titles.indexOf(column) !== titles.lastIndexOf(column));
  if (twice) throw new UserError(`${name}: line ${line}: the header has the column ${twice} twice`);
  return best!;
}

/** `checked` sees each line as it is read, since the parser is slow on lines that have the wrong number of cells. */
function linesAfter(
  header: { line: number; delimiter: string },
  text: string,
  name: string,
  checked: (line: Line) => Line,
): Line[] {
  const body = text.slice(text.split('\n', header.line).join('\n').length + 1);
  const found: Line[] = [];
  try {
    parse(body, {
      ...OPTIONS,
      delimiter: header.delimiter,
      on_record: (cells, { lines }) => void found.push(checked({ line: header.line + lines, cells })),
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // The parser notices an open quote only at a later quote, or at the end of the file.
    const lastGood = found.at(-1)?.line ?? header.line;
    const line = text.split('\n').findIndex((written, index) => index >= lastGood && written.includes('"')) + 1;
    throw new UserError(`${name}: line ${line}: a quotation mark is not closed, or stands inside a cell`);
  }
  return found;
}

/** The cells under `columns`, which the file may have in any order and case. Other columns are passed over. */
export function readSheet<Column extends string>(
  written: string,
  name: string,
  columns: readonly Column[],
): Sheet<Column> {
  const text = written.replace(/\r\n?/g, '\n');
  const header = findHeader(text, name, columns);
  const places = columns.map((column) => [column, header.titles.indexOf(column)] as const);
  const least = Math.max(...places.map(([, index]) => index)) + 1;
  const most = header.titles.findLastIndex(Boolean) + 1;
  const refuse = ({ line, cells }: Line): never => {
    throw new UserError(`${name}: line ${line}: the header has ${most} cells, but this row has ${cells.length}`);
  };
  const isWhole = ({ cells }: Line) => cells.length >= least - 1 && !cells.slice(most).some(Boolean);
  const lines = linesAfter(header, text, name, (line) => (isWhole(line) ? line : refuse(line)));
  // Excel leaves out an empty last cell in whole blocks of rows. A single short row has more likely lost a cell.
  const [short, anotherShort] = lines.filter(({ cells }) => cells.length < least);
  if (short && !anotherShort) refuse(short);
  const rows = lines.map(({ line, cells }) => {
    const named = places.map(([column, index]) => [column, cells[index]?.trim() ?? '']);
    return { line, cells: Object.fromEntries(named) as Record<Column, string> };
  });
  return { delimiter: header.delimiter, rows };
}
