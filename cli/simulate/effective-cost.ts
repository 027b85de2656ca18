/** What a run costs after commitments. A trace has no date, so those in force today hold for all of it. */
import { toDollars } from '../../model/catalog/money.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { Bill } from '../../model/commitments/bill.ts';
import { withoutEnded } from '../../model/commitments/in-force.ts';
import { machinesToBuy } from '../../planner/commitments/cluster-bill.ts';
import { snapshotOf } from '../input/snapshot.ts';
import type { FreshPlan } from './fresh.ts';
import type { Simulation, SimulationInput } from './simulation.ts';
import { HOUR_MS } from '../../model/text/duration.ts';

/** Dollars for the run. Only a configuration with commitments has them. */
export interface EffectiveCost {
  effectiveDollars?: number;
  effectiveFresh?: number;
  /** The part of `effectiveDollars` that paid for nothing. */
  unusedCommitmentDollars?: number;
}

/** The virtual clock starts in 1970, when no commitment had ended yet. */
export function withTodaysCommitments(given: SimulationInput): SimulationInput {
  const { settings, input } = given;
  const commitments = withoutEnded(settings.config.commitments, input.nowMs);
  return { ...given, settings: { ...settings, config: { ...settings.config, commitments } } };
}

export async function effectiveCostOf(
  { input, settings, durationMs }: SimulationInput,
  { machines }: Simulation,
  plans: readonly FreshPlan[],
): Promise<EffectiveCost> {
  const { commitments, catalogs } = await snapshotOf(input, settings);
  if (!commitments) return {};
  const changes = machines
    .flatMap((machine) => [
      { atMs: machine.startMs, started: [machine], ended: [] },
      { atMs: machine.endMs, started: [], ended: [machine] },
    ])
    .sort((a, b) => a.atMs - b.atMs);

  const idle = Bill.of(commitments, catalogs);
  let [bill, sinceMs, paid, unused] = [idle, 0, 0, 0];
  for (const { atMs, started, ended } of [...changes, { atMs: durationMs, started: [], ended: [] }]) {
    const hours = (atMs - sinceMs) / HOUR_MS;
    paid += hours * bill.effectiveMicros;
    unused += hours * sumOf(bill.uses, ({ unusedMicros }) => unusedMicros);
    bill = bill.with(machinesToBuy(started, catalogs)).without(machinesToBuy(ended, catalogs));
    sinceMs = atMs;
  }
  const fresh = sumOf(
    plans,
    ({ startMs, endMs, addedMicros }) => (idle.effectiveMicros + addedMicros) * (endMs - startMs),
  );
  return {
    effectiveDollars: toDollars(paid),
    effectiveFresh: toDollars(fresh / HOUR_MS),
    unusedCommitmentDollars: toDollars(unused),
  };
}
