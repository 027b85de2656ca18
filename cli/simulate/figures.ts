/** What the table and the page both say about the outcomes. */
import { formatDuration } from '../../model/text/duration.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import type { Outcome } from './outcome.ts';

const formatDollars = (dollars: number): string =>
  dollars.toLocaleString('en', { style: 'currency', currency: 'USD', maximumFractionDigits: dollars < 1 ? 4 : 2 });

const formatSeconds = (seconds: number): string => (seconds === 0 ? '0s' : formatDuration(seconds * 1000));

const formatCount = (count: number) => count.toLocaleString('en');

/** Rounded down, so that 100% means all of it. */
const formatServed = (share: number) => `${(Math.floor(share * 10_000 + 1e-9) / 100).toFixed(2)}%`;

export type Figure = [title: string, cell: (outcome: Outcome) => string];

const FIGURES: Figure[] = [
  ['Cost', ({ dollars }) => formatDollars(dollars)],
  ['Cost of fresh plans', ({ fresh }) => formatDollars(fresh)],
  ['Cost against fresh plans', ({ freshRatio }) => (freshRatio === null ? '-' : `${freshRatio.toFixed(3)} ×`)],
  ['Machines bought', ({ machines }) => formatCount(machines.length)],
  ['Most nodes at once', ({ peakNodes }) => formatCount(peakNodes)],
  ['Evictions', ({ evictions }) => formatCount(evictions)],
  ['Evictions of Jobs', ({ jobEvictions }) => formatCount(jobEvictions)],
  ['Consolidations rolled back', ({ rollbacks }) => formatCount(rollbacks)],
  ['Time Pending, all pods', ({ pending }) => formatSeconds(pending.total)],
  ['Time Pending, median', ({ pending }) => formatSeconds(pending.median)],
  ['Time Pending, p95', ({ pending }) => formatSeconds(pending.p95)],
  ['Pods that never got a node', ({ neverBound }) => formatCount(neverBound)],
  ['Requested CPU time served', ({ served }) => formatServed(served)],
];

const EFFECTIVE_FIGURES: Figure[] = [
  ['Effective cost', ({ dollars, effectiveDollars = dollars }) => formatDollars(effectiveDollars)],
  ['Of that, unused commitments', ({ unusedCommitmentDollars = 0 }) => formatDollars(unusedCommitmentDollars)],
  ['Effective cost of fresh plans', ({ fresh, effectiveFresh = fresh }) => formatDollars(effectiveFresh)],
];

/** The effective cost is shown for all configurations if any of them has commitments. */
export const figuresOf = (outcomes: readonly Outcome[]): Figure[] =>
  outcomes.some(({ effectiveDollars }) => effectiveDollars !== undefined)
    ? [...EFFECTIVE_FIGURES, ...FIGURES]
    : FIGURES;

export const describeRun = (rows: number, { duration }: Outcome): string =>
  `${counted(rows, 'pod')} in the trace, played for ${formatSeconds(duration)}.`;

/** The workloads that still have pods without a node at the end, by reason. */
export const unschedulableGroups = ({ unschedulable }: Outcome): { workloads: string; reason: string }[] =>
  [...Map.groupBy(unschedulable, ({ reason }) => reason)].map(([reason, group]) => ({
    workloads: someOf(group.map(({ workload }) => workload)),
    reason,
  }));

export const notesOf = (outcomes: readonly Outcome[]): string[] => [...new Set(outcomes.flatMap(({ notes }) => notes))];
