/** What removing nodes takes off the bill, where that is not their list price. */
import { formatPrice, type PriceMicros } from '../../model/catalog/money.ts';
import { sumOf, totalPrice } from '../../model/collections/sums.ts';
import type { Bill } from '../../model/commitments/bill.ts';
import type { PlannedNode } from '../../model/snapshot.ts';
import {
  type Billable,
  machinesOfNodes,
  machinesToBuy,
  type NamedNode,
  type Prices,
  settledBillOf,
} from './cluster-bill.ts';

type Removed = NamedNode & { priceMicros: PriceMicros };

export interface Replacement {
  /** The fall in the effective cost. */
  savingMicros: PriceMicros;
  listSavingMicros: PriceMicros;
  bill: Bill | undefined;
}

/** `bill` has the `removed` nodes on it, and is undefined if there are no commitments. */
export function replacing(
  bill: Bill | undefined,
  prices: Prices,
  removed: readonly Removed[],
  bought: readonly PlannedNode[],
): Replacement {
  const listSavingMicros = totalPrice(removed) - totalPrice(bought);
  if (!bill) return { savingMicros: listSavingMicros, listSavingMicros, bill };
  const after = bill.without(machinesOfNodes(removed, prices)).with(machinesToBuy(bought, prices.catalogs));
  const savingMicros = listSavingMicros + after.coveredMicros - bill.coveredMicros;
  // Rounding is no saving.
  return { savingMicros: Math.abs(savingMicros) > 1 ? savingMicros : 0, listSavingMicros, bill: after };
}

/** As in "which saves …". */
export function describeSaving({ savingMicros, listSavingMicros }: Omit<Replacement, 'bill'>): string {
  if (savingMicros === listSavingMicros) return formatPrice(savingMicros);
  const change = `${formatPrice(Math.abs(listSavingMicros))} ${listSavingMicros < 0 ? 'more' : 'less'}`;
  return `${formatPrice(savingMicros)} after commitments (${change} at list prices)`;
}

/**
 * Gives the most that the bill can fall by, for nodes whose removal saves at most `listSavingMicros` at list prices.
 * Their replacements may take up what is unused, but nothing saves more than removing them with no replacement.
 */
export function savingBound(
  snapshot: Billable,
): (removed: readonly Removed[], listSavingMicros: PriceMicros) => PriceMicros {
  const bill = settledBillOf(snapshot);
  if (!bill) return (_removed, listSavingMicros) => listSavingMicros;
  const mostMicros = bill.isUsedUp ? 0 : sumOf([...bill.mostCovered().values()], (micros) => micros);
  const unusedMicros = Math.max(0, mostMicros - bill.coveredMicros);
  return (removed, listSavingMicros) =>
    Math.min(listSavingMicros + unusedMicros, replacing(bill, snapshot, removed, []).savingMicros);
}

/**
 * Whether these replacements would add more to the bill than the nodes named in `leaving` do. A consolidation's
 * allowance is in list prices, so it cannot tell that a covered type has sold out and an uncovered one took its place.
 */
export function raisesBill(snapshot: Billable, leaving: readonly string[], bought: readonly PlannedNode[]): boolean {
  const bill = bought.length > 0 ? settledBillOf(snapshot) : undefined;
  if (!bill) return false;
  const names = new Set(leaving);
  const old = machinesOfNodes(
    snapshot.nodes.filter(({ name }) => names.has(name)),
    snapshot,
  );
  return bill.with(machinesToBuy(bought, snapshot.catalogs)).effectiveMicros > bill.with(old).effectiveMicros + 1;
}
