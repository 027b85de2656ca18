/**
 * Brings the stored totals up to the time of a listing. The totals and the checkpoint change in one write, so whoever
 * reads them next carries on with nothing counted twice and nothing left out.
 */
import type { PriceMicros } from '../catalog/money.ts';
import { UserError } from '../text/errors.ts';
import { addToCounters, addToMonth, CURRENT_MONTH, MONTHS_KEPT, monthTotalsOf, PAST_MONTH } from './bounds.ts';
import { accrueConsolidation, type PaidRuntime } from './consolidation.ts';
import { accrue, type Days } from './days.ts';
import {
  type Checkpoint,
  encode,
  monthOf,
  monthsIn,
  readCheckpoint,
  readMonth,
  SPENDING_NAME,
  type SpendingData,
  VERSION,
} from './format.ts';
import { LATE_LISTING_MS, type Listing, rememberMachines, type Runtime, runtimesSince } from './runtime.ts';
import { IDLE, namespaceSeries, OTHER, parseSeries, savingSeries, sumAmounts, UNUSED_COMMITMENTS } from './series.ts';
import { HOUR_MS } from '../text/duration.ts';

/** What the commitments do for Neap's machines at the time of the listing. */
export interface CommitmentEffect {
  /** The share of the on-demand machines' price that is not paid. */
  discount: number;
  unusedMicros: PriceMicros;
}

export interface Observation extends Listing {
  commitments: CommitmentEffect;
}

export interface SpendingUpdate {
  checkpoint: Checkpoint;
  /** The keys to write. `null` removes one. */
  changes: Record<string, string | null>;
}

/** Machines that were there before Neap first counted are not counted back to their launch. */
function firstCheckpoint(data: SpendingData, atMs: number): Checkpoint {
  // If only the checkpoint has been removed, the last minutes may have been counted already.
  const startMs = atMs - (monthsIn(data).length > 0 ? 1 : LATE_LISTING_MS);
  return {
    ...{ throughMs: atMs - 1, floorMs: startMs, running: new Map(), ended: new Map(), counters: new Map() },
    consolidation: { credits: [], owedDollars: 0 },
  };
}

function withPaidPrice(runtime: Runtime, { discount }: CommitmentEffect): PaidRuntime {
  const series = parseSeries(runtime.series);
  const isOnDemand = series.kind === 'profile' && series.capacityType === 'on-demand';
  return { ...runtime, paidMicros: runtime.priceMicros * (isOnDemand ? 1 - discount : 1) };
}

/** The pods that a node has at the end of the span stand for those that it had during it. */
function sharesOf({ node, hasEnded, fromMs, toMs }: Runtime): ReadonlyMap<string, number> {
  const wasUnobserved = hasEnded && toMs - fromMs > LATE_LISTING_MS;
  return wasUnobserved ? new Map([[OTHER, 1]]) : (node?.shares ?? new Map<string, number>());
}

function accrueMachine(days: Days, machine: PaidRuntime): void {
  const { series, fromMs, toMs, priceMicros, paidMicros, onDemandMicros } = machine;
  accrue(days, machine, series, paidMicros);
  accrue(days, machine, savingSeries('spot'), onDemandMicros - priceMicros);
  accrue(days, machine, savingSeries('commitments'), priceMicros - paidMicros);

  const joinedMs = Math.min(toMs, Math.max(fromMs, machine.node?.createdMs ?? 0));
  accrue(days, { fromMs, toMs: joinedMs }, IDLE, paidMicros);
  let idle = 1;
  for (const [namespace, share] of sharesOf(machine)) {
    accrue(days, { fromMs: joinedMs, toMs }, namespaceSeries(namespace), paidMicros * share);
    idle -= share;
  }
  accrue(days, { fromMs: joinedMs, toMs }, IDLE, paidMicros * idle);
}

/** Undefined if the totals are as new as the listing. Throws a `UserError` if what it must change cannot be read. */
export function updateSpending(data: SpendingData, observation: Observation): SpendingUpdate | undefined {
  const { atMs, commitments } = observation;
  const before = readCheckpoint(data) ?? firstCheckpoint(data, atMs);
  if (before.throughMs > atMs + HOUR_MS)
    throw new UserError(
      `the checkpoint in the ConfigMap ${SPENDING_NAME} is dated ${new Date(before.throughMs).toISOString()}; correct the clock, or remove the key checkpoint`,
    );
  if (before.throughMs >= atMs) return undefined;

  const days: Days = new Map();
  const span = { fromMs: before.throughMs, toMs: atMs };
  const { unusedMicros } = commitments;
  const runtimes = runtimesSince(before, observation).map((runtime) => withPaidPrice(runtime, commitments));
  for (const machine of runtimes) accrueMachine(days, machine);
  accrue(days, span, UNUSED_COMMITMENTS, unusedMicros);
  const consolidation = accrueConsolidation(days, before.consolidation, runtimes, { ...span, unusedMicros });

  const changes: SpendingUpdate['changes'] = { version: VERSION };
  const [added, current] = [sumAmounts(days.values()), monthOf(atMs)];
  const months = [...new Set([...monthsIn(data), ...days.keys().map(monthOf), current])].sort();
  for (const month of months.slice(0, -MONTHS_KEPT)) changes[month] = null;
  for (const month of months.slice(-MONTHS_KEPT).filter((each) => each >= monthOf(before.floorMs) && each < current))
    changes[month] = encode(addToMonth(month, readMonth(data, month), days, PAST_MONTH, new Map()));
  const rows = addToMonth(current, readMonth(data, current), days, CURRENT_MONTH, added);

  const checkpoint = {
    ...rememberMachines(before, runtimes, atMs),
    consolidation,
    counters: addToCounters(before.counters, added, monthTotalsOf(rows)),
  };
  return { checkpoint, changes: { ...changes, [current]: encode(rows), checkpoint: encode(checkpoint) } };
}
