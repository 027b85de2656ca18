/** The optimum for a few items, by dynamic programming over every subset of them. */
import { cheapestSharedBin } from './cheapest-bin.ts';
import type { Part } from './part.ts';
import type { Batch } from './problem.ts';
import type { Work } from './work.ts';

/** About how much work `packExactly` takes: each subset is priced, then split in two in every way. */
export function exactWork({ items, bins }: Part): number {
  let subsets = 1;
  let splits = 1;
  for (const { count } of items) {
    subsets *= count + 1;
    splits *= ((count + 1) * (count + 2)) / 2;
  }
  return subsets * (bins.length + 30) + splits / 2;
}

/** A subset is a number whose digit for each item is that item's count. */
function contents(part: Part, subset: number): { items: number[]; counts: number[] } {
  const items: number[] = [];
  const counts: number[] = [];
  for (let item = 0, rest = subset; rest > 0; item++) {
    const base = part.items[item]!.count + 1;
    if (rest % base > 0) {
      items.push(item);
      counts.push(rest % base);
    }
    rest = Math.floor(rest / base);
  }
  return { items, counts };
}

export function packExactly(part: Part, work: Work): Batch[] {
  work.spent += exactWork(part);
  let subsets = 1;
  const strides = part.items.map(({ count }) => (subsets *= count + 1) / (count + 1));
  // Less than one unit of price for all the bins together, so it only breaks ties.
  const perBin = 1 / (2 * subsets);
  const cost = new Float64Array(subsets);
  const binFor = new Int32Array(subsets);
  const splitOff = new Int32Array(subsets);
  const taken = new Int32Array(part.items.length);

  for (let subset = 1; subset < subsets; subset++) {
    const { items, counts } = contents(part, subset);
    const bin = (binFor[subset] = cheapestSharedBin(part, items, counts));
    let least = bin < 0 ? Infinity : part.bins[bin]!.price + perBin;
    taken.fill(0);
    for (let half = 0; ;) {
      let k = 0;
      for (; taken[k] === counts[k]; taken[k++] = 0) half -= counts[k]! * strides[items[k]!]!;
      taken[k]!++;
      half += strides[items[k]!]!;
      if (2 * half > subset) break;
      if (cost[half]! + cost[subset - half]! >= least) continue;
      least = cost[half]! + cost[subset - half]!;
      splitOff[subset] = half;
    }
    cost[subset] = least;
  }

  const batches: Batch[] = [];
  const open = [subsets - 1];
  for (let subset = open.pop(); subset; subset = open.pop()) {
    const { items, counts } = contents(part, subset);
    if (splitOff[subset]) open.push(splitOff[subset]!, subset - splitOff[subset]!);
    else batches.push({ bin: binFor[subset]!, items, counts, copies: 1 });
  }
  return batches;
}
