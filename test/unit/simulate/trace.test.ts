import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import type { TraceRow } from '../../../cli/simulate/simulation.ts';
import { formatTraceRow, MAX_TRACE_ROWS, parseTrace, readTrace, TRACE_HEADER } from '../../../cli/simulate/trace.ts';
import { fileOf } from '../input/files.ts';

const HEADER = 'workload,revision,kind,cpu,memory,gpus,start,end';
const LINES = [
  'web,1,Deployment,250m,1Gi,0,0,100000',
  'web,1,Deployment,250m,1Gi,0,0,',
  'train,1,Job,0.5,12288Mi,1,1200.5,3600',
  'web,2,Deployment,2,1Gi,0,3600,',
];
const CLEAN = [HEADER, ...LINES, ''].join('\n');

const row = (more: Partial<TraceRow> = {}): TraceRow => ({
  ...{ workload: 'web', revision: '1', kind: 'Deployment', cpu: '250m', memory: '1Gi', gpus: 0 },
  ...{ startMs: 0, endMs: undefined, ...more },
});
const ROWS = [
  row({ endMs: 100_000_000 }),
  row(),
  row({ workload: 'train', kind: 'Job', cpu: '0.5', memory: '12288Mi', gpus: 1, startMs: 1_200_500, endMs: 3_600_000 }),
  row({ revision: '2', cpu: '2', startMs: 3_600_000 }),
];

const formatTrace = (rows: TraceRow[]) => TRACE_HEADER + rows.map(formatTraceRow).join('');
const parsed = (text: string) => parseTrace(text, 't.csv');
const eachLine = (change: (cells: string[]) => string[]) =>
  [HEADER, ...LINES].map((line) => change(line.split(',')).join(',')).join('\n');
const SEMICOLONS = CLEAN.replaceAll(',', ';');

test.each([
  ['as it was written', CLEAN],
  ['with a byte order mark and CRLF', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['with every cell quoted', eachLine((cells) => cells.map((cell) => `"${cell}"`))],
  ['with spaces around the cells', eachLine((cells) => cells.map((cell) => ` ${cell} `))],
  ['with tabs', CLEAN.replaceAll(',', '\t')],
  ['with semicolons and decimal commas', SEMICOLONS.replaceAll('.', ',')],
  ['with points between thousands', SEMICOLONS.replaceAll('.', ',').replaceAll('3600', '3.600')],
  ['with commas between thousands', CLEAN.replaceAll('3600', '"3,600"')],
  ['with an exponent', CLEAN.replace('100000', '1E+05').replace('web,2', 'web,2.00E+00')],
  ['with a fraction on whole numbers', eachLine((cells) => cells.map((cell) => cell.replace(/^\d+$/, '$&.0')))],
  ['in capitals', CLEAN.replace(HEADER, HEADER.toUpperCase()).replace('Job', 'JOB')],
  ['with its rows in another order', [HEADER, ...LINES.toReversed()].join('\n')],
  ['with its columns in another order', eachLine((cells) => cells.toReversed())],
  ['with a column of its own', eachLine((cells) => ['note', ...cells])],
  ['with empty rows and columns', `${eachLine((cells) => [...cells, '', ''])}\n,,,,,,,,,\n\n`],
  ['without its empty last cells', CLEAN.replaceAll(',\n', '\n')],
  ['under a title', `Pods of Monday,,\n\n${CLEAN}`],
])('a trace is read the same %s', (_, text) => {
  expect(parsed(text)).toEqual(ROWS);
});

test.each([
  [',1,Job,1,1Gi,0,0,9', 'workload is empty'],
  ['a,1,CronJob,1,1Gi,0,0,9', 'kind is "CronJob"; it must be Deployment or Job'],
  ['a,1,Job,two,1Gi,0,0,9', 'cpu is "two"; it must be a Kubernetes quantity'],
  ['a,1,Job,-1,1Gi,0,0,9', 'cpu is "-1"'],
  ['a,1,Job,1,1GB,0,0,9', 'memory is "1GB"'],
  ['a,1,Job,1,1Gi,0.5,0,9', 'gpus is "0.5"; it must be a whole number'],
  ['a,1,Job,1,1Gi,0,-5,9', 'start is "-5"'],
  ['a,1,Job,1,1Gi,0,1767225600,', 'start is "1767225600"; it must be a number of seconds from the start'],
  ['a,1,Job,1,1Gi,0,0,01:00', 'end is "01:00"'],
  ['a,1,Job,1,1Gi,0,10,9', 'end is "9"; that is before the start, 10'],
  ['a,1,Job,1,1Gi,0,9', 'the header has 8 cells, but this row has 7'],
  ['a,1,Job,1,1Gi,0,0,3,600', 'the header has 8 cells, but this row has 9'],
  ['"a,1,Job,1,1Gi,0,0,9', 'a quotation mark is not closed'],
  [`${'a'.repeat(1001)},1,Job,1,1Gi,0,0,9`, 'workload is "aaa'],
])('a malformed row is refused with its line and cause (%#)', (line, cause) => {
  expect(() => parsed([HEADER, LINES[0], '', line, ...LINES].join('\r\n'))).toThrow(`t.csv: line 4: ${cause}`);
});

test('a number that may mean two things is refused', () => {
  const text = `${HEADER}\na,1,Job,1,1Gi,0,0,3.600`.replaceAll(',', ';');
  expect(() => parsed(text)).toThrow('line 2: end is "3.600"; that may mean 3.6 or 3600');
});

test('a note with stray quotation marks may stand above the header', () => {
  expect(parsed(`a note ${'"'.repeat(50)}\n${CLEAN}`)).toHaveLength(parsed(CLEAN).length);
});

test('the header must have each column once', () => {
  expect(() => parsed('')).toThrow('line 1: no header');
  expect(() => parsed(LINES.join('\n'))).toThrow('line 1: no header');
  expect(() => parsed(CLEAN.replace('memory', 'ram'))).toThrow('line 1: the header lacks memory');
  expect(() => parsed(CLEAN.replace(',end', ',end,End'))).toThrow('the column end twice');
});

test('a trace with too many rows is refused before any row is looked at', () => {
  expect(() => parsed(`${HEADER}\n${'x\n'.repeat(MAX_TRACE_ROWS + 1)}`)).toThrow('may have 1,000,000 rows at most');
});

test('rows are written as they are read', () => {
  expect(formatTrace(ROWS)).toBe(CLEAN);
});

test.each(['=1+1', '+1', '-x', '@x', '007', '5e10', '1.0', '1-2', 'dec-1', 'true', '123456789012'])(
  'a spreadsheet would not take %s for text, so it gets an apostrophe',
  (revision) => {
    const text = formatTrace([row({ revision })]);
    expect(text).toContain(`web,'${revision},`);
    expect(parsed(text)).toEqual([row({ revision })]);
  },
);

test('a name cannot start a cell of its own in a spreadsheet that splits at semicolons', () => {
  expect(formatTraceRow(row({ workload: 'a;=1' }))).toMatch(/^"a;=1",/);
});

test('any time, and any name without space around it, is read back as it was written', () => {
  const name = fc
    .string({ minLength: 1, unit: fc.constantFrom(...'\'"=,;.+- \t\n01eaé') })
    .filter((text) => text === text.trim());
  fc.assert(
    fc.property(name, name, fc.nat(1e9), (workload, revision, startMs) => {
      const rows = [row({ workload, revision, startMs })];
      expect(parsed(formatTrace(rows))).toEqual(rows);
    }),
    { numRuns: 200 },
  );
});

test("a trace that was saved as a spreadsheet's Unicode text is read", async () => {
  const bytes = Buffer.from(`\uFEFF${CLEAN.replaceAll(',', '\t').replaceAll('\n', '\r\n')}`, 'utf16le');
  expect(await readTrace(fileOf(bytes))).toEqual(ROWS);
  expect(await readTrace(fileOf(bytes.swap16()))).toEqual(ROWS);
});
