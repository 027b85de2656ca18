/**
 * What consolidation saves, against an autoscaler that removes only empty nodes. That one would have kept the nodes that
 * consolidation removed, and would have put later pods on them. So a removal earns a credit of the node's price, every
 * later purchase is taken off the credits, they shrink with the cluster, and each ends within a day.
 */
import type { PriceMicros } from '../catalog/money.ts';
import { sumOf } from '../collections/sums.ts';
import { addToDay, type Days, dollarsOver, type Span } from './days.ts';
import type { Checkpoint, Credit } from './format.ts';
import type { Runtime } from './runtime.ts';
import { savingSeries } from './series.ts';
import { DAY_MS, HOUR_MS } from '../text/duration.ts';

/**
 * The saving is worked out in both, and the smaller counts. In what is paid alone, a move to spot would count here and
 * as a saving by spot. On demand alone, the removal of a spot node would save more than the node cost.
 */
const MEASURES = ['paidMicros', 'onDemandMicros'] as const;
type Prices = Record<(typeof MEASURES)[number], PriceMicros>;

export type PaidRuntime = Runtime & Prices;
type State = Checkpoint['consolidation'];

const hourOf = (atMs: number) => atMs - (atMs % HOUR_MS);

class Credits {
  /** One for each hour, the oldest first. */
  #credits: Credit[];
  /** What replacements cost while the old nodes still ran. It is paid off before anything counts as saved. */
  #owedDollars: number;
  /** The price of the machines that have earned a credit, and still run. */
  readonly #draining: Prices = { paidMicros: 0, onDemandMicros: 0 };

  constructor({ credits, owedDollars }: State) {
    this.#credits = structuredClone(credits);
    this.#owedDollars = owedDollars;
  }

  get state(): State {
    const credits = this.#credits.filter((credit) => MEASURES.some((measure) => credit[measure] >= 1));
    return { credits, owedDollars: credits.length > 0 ? this.#owedDollars : 0 };
  }

  earn(prices: Prices, atMs: number): void {
    const untilMs = hourOf(atMs) + DAY_MS;
    if (untilMs > (this.#credits.at(-1)?.untilMs ?? 0))
      this.#credits.push({ untilMs, paidMicros: 0, onDemandMicros: 0 });
    for (const measure of MEASURES) this.#credits.at(-1)![measure] += prices[measure];
  }

  /** From the newest first, so that a replacement is taken off its own consolidation and prolongs no older one. */
  spend(prices: Prices): void {
    for (const measure of MEASURES) {
      let left = prices[measure];
      for (const credit of this.#credits.toReversed()) {
        const taken = Math.min(left, credit[measure]);
        credit[measure] -= taken;
        left -= taken;
      }
    }
  }

  shrink(factor: number): void {
    for (const credit of this.#credits) for (const measure of MEASURES) credit[measure] *= factor;
  }

  noteDraining(prices: Prices, sign: 1 | -1): void {
    for (const measure of MEASURES) this.#draining[measure] += sign * prices[measure];
  }

  accrue(days: Days, span: Span, unusedMicros: PriceMicros): void {
    for (let { fromMs } = span; fromMs < span.toMs && this.#credits.length > 0; fromMs = hourOf(fromMs) + HOUR_MS) {
      this.#credits = this.#credits.filter(({ untilMs }) => untilMs > fromMs);
      const net = MEASURES.map((measure) => sumOf(this.#credits, (each) => each[measure]) - this.#draining[measure]);
      const least = Math.min(...net);
      // A commitment that is left unused would have paid for that much of the removed nodes.
      const rate = least > 0 ? Math.max(0, least - unusedMicros) : least;
      const toMs = Math.min(span.toMs, hourOf(fromMs) + HOUR_MS);
      const dollars = dollarsOver({ fromMs, toMs }, rate) - this.#owedDollars;
      this.#owedDollars = Math.max(0, -dollars);
      addToDay(days, fromMs, savingSeries('consolidation'), dollars);
    }
  }
}

/** Adds the saving during `span` to `days`, and returns the state for the next checkpoint. */
export function accrueConsolidation(
  days: Days,
  before: State,
  runtimes: readonly PaidRuntime[],
  { unusedMicros, ...span }: Span & { unusedMicros: PriceMicros },
): State {
  const credits = new Credits(before);
  const staying = runtimes.filter(({ isNew, isConsolidated }) => !isNew && !isConsolidated);
  let stayingMicros = sumOf(staying, ({ paidMicros }) => paidMicros);
  const steps: { atMs: number; take: () => void }[] = [];
  const at = (atMs: number, take: () => void) => steps.push({ atMs: Math.max(atMs, span.fromMs), take });

  for (const machine of runtimes) {
    const { fromMs, toMs, isNew, hasEnded, wasConsolidated, isConsolidated, paidMicros } = machine;
    if (isNew)
      at(fromMs, () => {
        credits.spend(machine);
        if (!isConsolidated) stayingMicros += paidMicros;
      });
    // A node is tainted before its replacement is bought, so its credit is earned at the start of the span.
    if (isConsolidated)
      at(fromMs, () => {
        if (!wasConsolidated) credits.earn(machine, Math.max(fromMs, span.fromMs));
        credits.noteDraining(machine, 1);
      });
    else if (wasConsolidated) at(fromMs, () => credits.spend(machine));
    if (hasEnded)
      at(toMs, () => {
        if (isConsolidated) return credits.noteDraining(machine, -1);
        credits.shrink(stayingMicros > paidMicros ? 1 - paidMicros / stayingMicros : 0);
        stayingMicros -= paidMicros;
      });
  }

  let { fromMs } = span;
  for (const { atMs, take } of steps.sort((a, b) => a.atMs - b.atMs)) {
    credits.accrue(days, { fromMs, toMs: atMs }, unusedMicros);
    take();
    fromMs = atMs;
  }
  credits.accrue(days, { fromMs, toMs: span.toMs }, unusedMicros);
  return credits.state;
}
