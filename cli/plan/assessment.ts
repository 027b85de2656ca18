/** Turns objects and settings into a report. `neap plan`, `neap report` and `neap run --observe` all use it. */
import type { Config } from '../../model/config/config.ts';
import { annotationFaults } from '../../model/kubernetes/pods/annotation-faults.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { planAll } from '../../planner/round.ts';
import { budgetsOf } from '../input/budgets.ts';
import type { Input } from '../input/input.ts';
import { notesOnInput } from '../input/notes.ts';
import type { Settings } from '../input/settings.ts';
import { snapshotOf } from '../input/snapshot.ts';
import { adopt, type Adopted } from './adoption.ts';
import { type Comparison, compareWithToday } from './comparison.ts';
import { commitmentNotes, effectiveCostOf } from './effective-cost.ts';
import { type Report, reportOf } from './report.ts';
import { savingsOf, type SavingsReport } from './savings.ts';

function notesOn(input: Input, { objects, pending, bound }: Snapshot): string[] {
  const notes = annotationFaults([...pending, ...bound]).map(({ message }) => message);
  if (objects?.StorageClass?.length && input.all('StorageClass').length === 0) {
    notes.push('The input holds no StorageClass, so new volumes are taken to be possible in every zone.');
  }
  return [...notes, ...notesOnInput(input)];
}

export interface Planned {
  report: Report;
  nowMs: number;
  /** The snapshot before `adopt` treated other nodes as Neap's. */
  given: Snapshot;
  /** Only with `--consolidate`. */
  adopted: Adopted | undefined;
  /** The one that was planned. */
  snapshot: Snapshot;
  /** For the pending pods, without the replacements that `report` also lists. */
  made: Plan;
  /** The same search for savings, on a variant of `snapshot`. */
  savingsFor: (snapshot: Snapshot) => ReturnType<typeof savingsOf> | undefined;
}

export async function planFor(input: Input, settings: Settings, consolidate = false): Promise<Planned> {
  const { nowMs } = input;
  const startedMs = performance.now();
  const given = await snapshotOf(input, settings);
  const adopted = consolidate ? adopt(input, given, settings) : undefined;
  const snapshot = adopted?.snapshot ?? given;
  const made = planAll(snapshot, nowMs);
  const budgets = adopted ? budgetsOf(input, [...snapshot.bound, ...snapshot.pending]) : [];
  const savingsFor = (snapshot: Snapshot) =>
    adopted && savingsOf({ ...adopted, snapshot }, budgets, settings.config, { nowMs, bought: made.nodes });
  const savings = savingsFor(snapshot);
  const planMs = performance.now() - startedMs;

  const nodes = [...made.nodes, ...(savings?.replacements ?? [])];
  const notes = [...settings.notes, ...notesOn(input, snapshot), ...(adopted?.notes ?? [])];
  notes.push(...commitmentNotes(snapshot, settings.config, nowMs));
  const report: Report = {
    ...reportOf(snapshot, { ...made, nodes }, { planMs, notes }),
    ...effectiveCostOf(snapshot, nodes, savings?.report.remove),
    consolidation: savings?.report,
  };
  return { report, nowMs, given, adopted, snapshot, made, savingsFor };
}

export interface Assessment extends Planned {
  config: Config;
  adopted: Adopted;
  savings: SavingsReport;
  comparison: Comparison;
}

export async function assess(input: Input, settings: Settings): Promise<Assessment> {
  const { nowMs } = input;
  const { adopted, ...planned } = await planFor(input, settings, true);
  const [savings, comparison] = [planned.report.consolidation!, compareWithToday(adopted!, nowMs)];
  return { ...planned, config: settings.config, adopted: adopted!, savings, comparison };
}
