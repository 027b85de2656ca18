/** `neap simulate`: what a trace of pods would cost. It needs no cluster, cloud or Temporal. */
import { formatDuration } from '../../model/text/duration.ts';
import { UserError } from '../../model/text/errors.ts';
import { counted } from '../../model/text/wording.ts';
import { strayNote } from '../input/documents.ts';
import { Input } from '../input/input.ts';
import { type Given, readGiven, settingsOf } from '../input/settings.ts';
import { WORKLOAD_KINDS } from '../input/workloads.ts';
import { print, printJson, warn } from '../output.ts';
import { effectiveCostOf, withTodaysCommitments } from './effective-cost.ts';
import { notesOf } from './figures.ts';
import { freshPlans } from './fresh.ts';
import { type Outcome, outcomeOf } from './outcome.ts';
import { pageOf } from './page.ts';
import { Progress } from './progress.ts';
import { LONGEST_RUN_MS, type SimulationInput, type TraceRow } from './simulation.ts';
import { tableOf } from './table.ts';
import { readTrace } from './trace.ts';
import { simulate } from './virtual/simulate.ts';

export interface SimulateOptions {
  trace: string;
  filename?: string[];
  catalog?: string;
  config?: string[];
  /** These three are milliseconds. */
  duration: number;
  boot: number;
  ready: number;
  output: 'table' | 'json' | 'html';
}

const KINDS_WITH_PODS = ['Node', 'Pod', ...WORKLOAD_KINDS];

function notesOn(rows: readonly TraceRow[], input: Input, durationMs: number): string[] {
  const notes: string[] = [];
  if (rows.length === 0) notes.push('The trace has no rows.');
  const lastMs = rows.reduce((last, { startMs, endMs }) => Math.max(last, endMs ?? startMs + 1), 0);
  if (lastMs > durationMs) {
    const late = rows.filter(({ startMs }) => startMs >= durationMs).length;
    const advice =
      lastMs > LONGEST_RUN_MS
        ? `A run lasts ${formatDuration(LONGEST_RUN_MS)} at most. Check that start and end are seconds from the start of the trace.`
        : `To play all of it, give --duration ${formatDuration(Math.ceil(lastMs / 1000) * 1000)}.`;
    notes.push(
      `The trace is longer than the run of ${formatDuration(durationMs)}` +
        `${late > 0 ? `, which leaves out ${counted(late, 'pod')}` : ''}. ${advice}`,
    );
  }
  if (input.strayFiles.length > 0) notes.push(strayNote(input.strayFiles));
  // A snapshot is given for its DaemonSets and prices, and always has these.
  const unused = input.recording ? [] : KINDS_WITH_PODS.filter((kind) => input.all(kind).length > 0);
  if (unused.length > 0) {
    notes.push(
      `The cluster starts empty and runs the trace's pods, so these kinds in -f are not played: ${unused.join(', ')}.`,
    );
  }
  return notes;
}

async function play(given: SimulationInput, config: string | undefined): Promise<Outcome> {
  const progress = new Progress(process.stderr);
  const showing = (step: string): SimulationInput => ({
    ...withTodaysCommitments(given),
    onProgress: (nowMs) => progress.show(config ? `${step} with ${config}` : step, nowMs / given.durationMs),
  });
  try {
    const simulation = await simulate(showing('Simulating'));
    const plans = await freshPlans(showing('Making fresh plans'));
    return { config, ...(await effectiveCostOf(given, simulation, plans)), ...outcomeOf(given, simulation, plans) };
  } finally {
    progress.clear();
  }
}

function printOutcomes(outcomes: Outcome[], rows: number, { output, trace }: SimulateOptions): void {
  if (output === 'table') return print(tableOf(outcomes, rows));
  notesOf(outcomes).forEach((note) => warn(note));
  if (output === 'html') print(pageOf(outcomes, rows, trace === '-' ? 'standard input' : trace));
  else printJson(outcomes.length === 1 ? outcomes[0] : { simulations: outcomes });
}

export async function simulateCommand(options: SimulateOptions): Promise<void> {
  const { trace, filename = [], catalog, config: paths = [undefined] } = options;
  if (options.output === 'html' && process.stdout.isTTY) {
    throw new UserError('-o html prints a page of HTML; add: > simulation.html');
  }
  if ([trace, ...new Set(filename), catalog, ...paths].filter((path) => path === '-').length > 1) {
    throw new UserError('only one of --trace, -f, --catalog and --config can read standard input');
  }
  // Every file is checked before the first simulation, which may take minutes.
  const rows = await readTrace(trace);
  const { types } = await readGiven({ catalog });
  const configs: Given[] = [];
  for (const config of paths) configs.push(await readGiven({ config }));
  const input = await Input.read(filename);

  const times = { durationMs: options.duration, bootMs: options.boot, readyMs: options.ready };
  const notes = notesOn(rows, input, times.durationMs);
  const outcomes: Outcome[] = [];
  for (const [index, given] of configs.entries()) {
    const settings = settingsOf({ ...given, types }, input.recording?.knowledge, input);
    const outcome = await play({ rows, input, settings, ...times }, paths[index]);
    outcomes.push({ ...outcome, notes: [...notes, ...outcome.notes] });
  }
  printOutcomes(outcomes, rows.length, options);
}
