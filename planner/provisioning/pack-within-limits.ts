/** Has the search pack the items, and turns its answer into nodes within the limits and the quotas. */
import { allowanceFor, USAGE_KEYS, type Limits, type Usage } from '../../model/catalog/limits.ts';
import { sum } from '../../model/collections/sums.ts';
import type { Quota } from '../../model/quotas/quota.ts';
import type { BinType } from './packing-problem.ts';
import type { OfferingOption } from './offerings.ts';
import { TagCounts } from '../packing/conflicts.ts';
import { pack } from '../packing/pack.ts';
import type { Batch, Item } from '../packing/problem.ts';
import { deduct, fits, timesFitting } from '../rules/resources.ts';
import { quotaUserOf, usageOfOption, type AvailableOfferings } from './available-offerings.ts';

/** One node, with a count by the index of each item on it. */
export interface PackedNode {
  binType: BinType;
  /** The one among the bin type's options that it was charged as. */
  option: OfferingOption;
  counts: Map<number, number>;
}

/** One packing that stays within the limits. */
interface LimitedPacking {
  packedNodes: PackedNode[];
  /** Pods without a node, by item. */
  left: number[];
  available: AvailableOfferings;
  /** Nodes that were wanted and would have crossed a limit. */
  refused: BinType[];
}

interface PackingInput {
  items: readonly Item[];
  binTypes: readonly BinType[];
  available: AvailableOfferings;
  /** Some items are shares of one spread, and can run only if the others do. */
  evenly: boolean;
  /** Where not all can be had, the nodes that are worth the most go first. Default: the most pods for their price. */
  worthOf?: (batch: Batch, binType: BinType) => number;
}

/** The share of the search budget for each packing after the first, of which a limit can cause dozens. */
const REPEAT_EFFORT = 0.03;
/** The range in which a surcharge is sought by bisection, in multiples of the limited quantity's mean price. */
const SURCHARGE = { low: 0.002, high: 200, steps: 5 };
/** Each quota that runs out costs a packing, and no surcharge spares them all. With more than so many, only one is tried. */
const MANY_QUOTAS = { count: 8, surcharge: { low: 10, high: 10, steps: 1 } };

const usageOfBinType = ({ option }: BinType): Usage => usageOfOption(option);
/** With the surcharge for a new pool, which `usageOfBinType` leaves out. */
const priceOfBinType = ({ option }: BinType) => option.offering.priceMicros;
const priceOf = ({ packedNodes }: LimitedPacking) => sum(packedNodes.map(({ binType }) => priceOfBinType(binType)));

/** The same nodes one by one, with the domains taking turns, so that a limit cuts them all alike. */
function inTurns(batches: readonly Batch[], binTypes: readonly BinType[]): Batch[] {
  const served = new Map<Uint8Array, number>();
  const singles = batches.flatMap((batch) =>
    Array.from({ length: batch.copies }, () => {
      const { admits } = binTypes[batch.bin]!;
      const before = served.get(admits) ?? 0;
      served.set(admits, before + sum(batch.counts));
      return { before, batch: { ...batch, copies: 1 } };
    }),
  );
  return singles.sort((a, b) => a.before - b.before).map(({ batch }) => batch);
}

/** Packs, keeps what the limits allow, and packs the rest again on the types that the limits still allow. */
export function packAndTrim(input: PackingInput, price: (binType: BinType) => number, effort: number): LimitedPacking {
  const left = input.items.map(({ count }) => count);
  const available = input.available.fork();
  const packing: LimitedPacking = { packedNodes: [], left, available, refused: [] };
  // The options of a bin type differ only in their zone.
  const isZonal = available.quotas?.isZonal;
  const optionsOf = ({ option, options }: BinType) => (isZonal ? options : [option]);
  const isOpen = (binType: BinType) => optionsOf(binType).some((option) => available.countAllowed(option) > 0);
  for (let trimmed = true; trimmed; effort = REPEAT_EFFORT) {
    trimmed = false;
    const open = input.binTypes.filter(isOpen);
    const bins = open.map((binType) => ({
      price: price(binType),
      capacity: binType.option.capacityForPods,
      admits: binType.admits,
    }));
    const batches = pack({ items: input.items.map((item, i) => ({ ...item, count: left[i]! })), bins }, effort);
    const yieldOf = (batch: Batch) =>
      input.worthOf?.(batch, open[batch.bin]!) ?? sum(batch.counts) / (bins[batch.bin]!.price + 1);
    batches.sort((a, b) => yieldOf(b) - yieldOf(a));
    for (const { bin, items, counts, copies } of input.evenly ? inTurns(batches, open) : batches) {
      const binType = open[bin]!;
      let granted = 0;
      for (const option of optionsOf(binType)) {
        const count = Math.min(copies - granted, available.countAllowed(option));
        available.charge(option, count);
        granted += count;
        for (let n = 0; n < count; n++)
          packing.packedNodes.push({ binType, option, counts: new Map(items.map((i, k) => [i, counts[k]!])) });
      }
      items.forEach((i, k) => (left[i]! -= counts[k]! * granted));
      if (granted === copies) continue;
      packing.refused.push(binType);
      trimmed = true;
    }
    if (trimmed) topUp(packing, input.items);
  }
  return packing;
}

/** The pods of nodes that a limit refused take any free capacity on the nodes that it allowed. */
export function topUp({ packedNodes, left }: LimitedPacking, items: readonly Item[]): void {
  const tags = new TagCounts(items);
  const waiting = Map.groupBy(
    items.keys().filter((i) => left[i]! > 0),
    (i) => items[i]!.conflicts,
  );
  for (const { binType, counts } of packedNodes) {
    const free = [...binType.option.capacityForPods];
    tags.clear();
    counts.forEach((count, i) => {
      deduct(free, items[i]!.size, count);
      tags.change(i, 1);
    });
    const add = (i: number) => {
      const { size, group, maxPerBin = Infinity } = items[i]!;
      if (!left[i] || !binType.admits[group] || !fits(size, free)) return;
      const had = counts.get(i) ?? 0;
      const more = Math.min(left[i], timesFitting(size, free), maxPerBin - had);
      if (more === 0 || (had === 0 && tags.bars(i))) return;
      if (had === 0) tags.change(i, 1);
      counts.set(i, had + more);
      left[i] -= more;
      deduct(free, size, more);
    };
    for (const [conflicts, alike] of waiting) {
      // An item that is there already does not bar its own copies.
      const open = tags.bars(alike[0]!) ? [...counts.keys()].filter((i) => items[i]!.conflicts === conflicts) : alike;
      open.forEach(add);
    }
  }
}

const COUNTED_IN: Record<Quota['unit'], keyof Usage> = {
  vCPUs: 'milliCpu',
  OCPUs: 'milliCpu',
  GPUs: 'gpus',
  GB: 'memoryBytes',
  nodes: 'nodes',
};

/** The quotas that had too little for a wanted node, if pods are left. */
function exhaustedQuotas({ refused, available, left }: LimitedPacking): Quota[] {
  if (sum(left) === 0) return [];
  return [...new Set(refused.flatMap(({ option }) => available.quotas?.exceededBy(quotaUserOf(option)) ?? []))];
}

/** What the limits, other than price, had too little of for a wanted node, and what `quotas` count. */
function exhausted({ refused, available }: LimitedPacking, quotas: readonly Quota[]): (keyof Usage)[] {
  const { cluster, profiles } = available.limits;
  return USAGE_KEYS.filter((key) => {
    const only = (limits: Limits): Limits => ({ [key]: limits[key] });
    const ofProfiles = Object.fromEntries(Object.entries(profiles).map(([name, limits]) => [name, only(limits)]));
    const limits = { cluster: only(cluster), profiles: ofProfiles };
    const barred = (binType: BinType) =>
      allowanceFor(limits, available.used, binType.option.profile.name, usageOfBinType(binType)).count === 0;
    return (key !== 'priceMicros' && refused.some(barred)) || quotas.some(({ unit }) => COUNTED_IN[unit] === key);
  });
}

/**
 * The cheapest plan may cross a limit that a more expensive one would keep: many small nodes against `limits.nodes`,
 * say. A surcharge on what ran out steers the search there. More pods running wins, then the lower price.
 */
function bestPacking(input: PackingInput): LimitedPacking {
  const first = packAndTrim(input, priceOfBinType, 1);
  const quotas = exhaustedQuotas(first);
  const scarce = exhausted(first, quotas);
  if (scarce.length === 0) return first;
  const wanted = [...first.packedNodes.map(({ binType }) => binType), ...first.refused].map(usageOfBinType);
  const total = (key: keyof Usage) => sum(wanted.map((usage) => usage[key]));
  const rates = scarce.map((key) => ({ key, micros: (total('priceMicros') + 1) / total(key) }));
  let best = first;
  const range = quotas.length > MANY_QUOTAS.count ? MANY_QUOTAS.surcharge : SURCHARGE;
  let { low, high } = range;
  for (let step = 0; step < range.steps; step++) {
    const surcharge = Math.sqrt(low * high);
    const fee = (usage: Usage) => surcharge * sum(rates.map(({ key, micros }) => micros * usage[key]));
    const packing = packAndTrim(
      input,
      (binType) => priceOfBinType(binType) + Math.round(fee(usageOfBinType(binType))),
      REPEAT_EFFORT,
    );
    if ((sum(packing.left) - sum(best.left) || priceOf(packing) - priceOf(best)) < 0) best = packing;
    if (packing.refused.length === 0) high = surcharge;
    else low = surcharge;
  }
  return best;
}

/** Each tier of bin types gets the items that the tiers before it could not take. */
export function packWithinLimits(
  items: readonly Item[],
  tiers: readonly BinType[][],
  available: AvailableOfferings,
  evenly: boolean,
): PackedNode[] {
  return tiers.flatMap((binTypes) => {
    if (binTypes.length === 0 || items.every(({ count }) => count === 0)) return [];
    const packing = bestPacking({ items, binTypes, available, evenly });
    items = items.map((item, i) => ({ ...item, count: packing.left[i]! }));
    available = packing.available;
    return packing.packedNodes;
  });
}
