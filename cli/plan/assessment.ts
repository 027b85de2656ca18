/** Turns objects and settings into a report. `neap plan`, `neap report` and `neap run --observe` all use it. */
import { priceNoteOf } from '../../model/catalog/estimated-prices.ts';
import { formatHour, formatPrice, toDollars } from '../../model/catalog/money.ts';
import type { Config } from '../../model/config/config.ts';
import { annotationFaults } from '../../model/kubernetes/pods/annotation-faults.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { planAll } from '../../planner/round.ts';
import type { Input } from '../input/input.ts';
import { notesOnInput } from '../input/notes.ts';
import type { Settings } from '../input/settings.ts';
import { snapshotOf } from '../input/snapshot.ts';
import { adopt, type Adopted } from './adoption.ts';
import { causesOf } from './causes.ts';
import type { Comparison } from './comparison.ts';
import { commitmentNotes, effectiveCostOf } from './effective-cost.ts';
import { deliverableSaving, type Offer, offerNotes, offerOf } from './offer.ts';
import { type Consolidation, type Report, reportOf } from './report.ts';
import type { Moment, SavingsReport } from './savings.ts';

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
  /** Only with `--consolidate`. */
  offer: Offer | undefined;
  /** The same search for savings, on a variant of `snapshot`. */
  savingsFor: (snapshot: Snapshot) => SavingsReport | undefined;
}

function consolidationOf(adopted: Adopted, offer: Offer, moment: Moment) {
  const deliverableHourlySaving = deliverableSaving(adopted, offer);
  return {
    consolidation: { ...offer.savings, deliverableHourlySaving, causes: causesOf(adopted, offer, moment) },
    notes: [...adopted.notes, ...offerNotes(adopted, offer.savings, deliverableHourlySaving)],
  };
}

export async function planFor(input: Input, settings: Settings, consolidate = false): Promise<Planned> {
  const { nowMs } = input;
  const startedMs = performance.now();
  const given = await snapshotOf(input, settings);
  const adopted = consolidate ? adopt(input, given, settings) : undefined;
  const snapshot = adopted?.snapshot ?? given;
  const made = planAll(snapshot, nowMs);
  const moment = { nowMs, bought: made.nodes };
  const offer = adopted && offerOf(adopted, moment);
  const planMs = performance.now() - startedMs;

  const { consolidation, notes: ofSavings = [] } = adopted && offer ? consolidationOf(adopted, offer, moment) : {};
  const nodes = [...made.nodes, ...(offer?.replacements ?? [])];
  const notes = [...settings.notes, ...notesOn(input, snapshot), ...ofSavings];
  notes.push(...commitmentNotes(snapshot, settings.config, nowMs));
  const priceNote = priceNoteOf(snapshot.catalogs, settings.config.prices);
  if (priceNote) notes.push(priceNote);
  const report: Report = {
    ...reportOf(snapshot, { ...made, nodes }, { planMs, notes }),
    ...effectiveCostOf(snapshot, nodes, consolidation?.remove),
    consolidation,
  };
  const savingsFor = (snapshot: Snapshot) => adopted && offerOf({ ...adopted, snapshot }, moment).savings;
  return { report, nowMs, given, adopted, snapshot, made, offer, savingsFor };
}

export interface Assessment extends Planned {
  config: Config;
  adopted: Adopted;
  savings: Consolidation;
  comparison: Comparison;
}

function limitNotes({ limits: { dollarsPerHour = Infinity } }: Config, { neap }: Comparison): string[] {
  if (toDollars(neap.priceMicros) <= dollarsPerHour) return [];
  return [
    `Bought afresh, the nodes cost ${formatPrice(neap.priceMicros)}. Neap stops buying at ${formatHour(dollarsPerHour)} until limits.dollarsPerHour is raised.`,
  ];
}

export async function assess(input: Input, settings: Settings): Promise<Assessment> {
  const { config } = settings;
  const { adopted, ...planned } = await planFor(input, settings, true);
  const [savings, comparison] = [planned.report.consolidation!, planned.offer!.comparison()];
  planned.report.notes.push(...limitNotes(config, comparison));
  return { ...planned, config, adopted: adopted!, savings, comparison };
}
