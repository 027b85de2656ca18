/** Capacity reservations are paid for whether they are used or not, so they are filled before anything is bought. */
import { sumOf } from '../../model/collections/sums.ts';
import type { Batch, Item } from '../packing/problem.ts';
import type { AvailableOfferings } from '../provisioning/available-offerings.ts';
import { packAndTrim, type PackedNode, packWithinLimits, topUp } from '../provisioning/pack-within-limits.ts';
import type { BinType } from '../provisioning/packing-problem.ts';
import { fits } from '../rules/resources.ts';

/** The share of the search budget. There are few bin types, and only the fullest nodes of the packing are kept. */
const EFFORT = 0.1;

const isReserved = ({ option }: BinType) => option.room !== undefined;
const notReserved = (binTypes: readonly BinType[]) => binTypes.filter((binType) => !isReserved(binType));

/** The shares of the node's resources that its pods take, added up. */
const fillOf = (all: readonly Item[], { items, counts }: Batch, { option }: BinType) =>
  sumOf([...option.capacityForPods.entries()], ([d, capacity]) =>
    capacity > 0 ? sumOf([...items.entries()], ([k, i]) => (all[i]!.size[d]! * counts[k]!) / capacity) : 0,
  );

interface Packing {
  items: Item[];
  available: AvailableOfferings;
  packedNodes: PackedNode[];
}

/** Opens nodes for the items that are `due`. The other items may take the capacity that those leave free. */
function fill(packing: Packing, binTypes: readonly BinType[], due: (item: Item) => boolean, evenly: boolean): void {
  const { items: all } = packing;
  const items = all.map((item) => (due(item) ? item : { ...item, count: 0 }));
  if (items.every(({ count }) => count === 0)) return;
  const worthOf = (batch: Batch, binType: BinType) => fillOf(items, batch, binType);
  const input = { items, binTypes, available: packing.available, evenly, worthOf };
  const made = packAndTrim(input, ({ option }) => option.offering.priceMicros, EFFORT);
  const left = all.map(({ count }, i) => count - items[i]!.count + made.left[i]!);
  topUp({ ...made, left }, all);
  packing.items = all.map((item, i) => ({ ...item, count: left[i]! }));
  packing.available = made.available;
  packing.packedNodes.push(...made.packedNodes);
}

/** Within each tier the reservations go first, and first to the items that nothing else holds. */
function fillFirst(
  items: readonly Item[],
  tiers: readonly BinType[][],
  available: AvailableOfferings,
  evenly: boolean,
): PackedNode[] {
  const onSale = notReserved(tiers.flat());
  const hasNoOther = ({ group, size }: Item) =>
    !onSale.some(({ admits, option }) => admits[group] && fits(size, option.capacityForPods));
  const packing: Packing = { items: [...items], available: available.fork(), packedNodes: [] };
  for (const binTypes of tiers) {
    const reserved = binTypes.filter(isReserved);
    if (reserved.length > 0) for (const due of [hasNoOther, () => true]) fill(packing, reserved, due, evenly);
    const bought = packWithinLimits(packing.items, [notReserved(binTypes)], packing.available, evenly);
    packing.items = packing.items.map((item) => ({ ...item }));
    for (const { option, counts } of bought) {
      packing.available.charge(option);
      for (const [i, count] of counts) packing.items[i]!.count -= count;
    }
    packing.packedNodes.push(...bought);
  }
  return packing.packedNodes;
}

const podsOn = (nodes: readonly PackedNode[]) => sumOf(nodes, ({ counts }) => sumOf([...counts.values()], (n) => n));

/** As `packWithinLimits`. The reservations are passed over only if their machines would use up a limit too soon. */
export function packReservedFirst(
  items: readonly Item[],
  tiers: readonly BinType[][],
  available: AvailableOfferings,
  evenly: boolean,
): PackedNode[] {
  if (!tiers.some((binTypes) => binTypes.some(isReserved))) return packWithinLimits(items, tiers, available, evenly);
  const filled = fillFirst(items, tiers, available, evenly);
  if (podsOn(filled) === sumOf(items, ({ count }) => count)) return filled;
  const plain = packWithinLimits(items, tiers.map(notReserved), available, evenly);
  return podsOn(plain) > podsOn(filled) ? plain : filled;
}
