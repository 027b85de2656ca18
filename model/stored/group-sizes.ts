/**
 * The node groups in which Neap asked for every machine, with the size that it last gave them. Until such a group has a
 * Node here, nothing else shows that it does not serve another cluster, and a workflow that knew may be lost.
 */
import * as z from 'zod';

export const groupSizesSchema = z.array(z.object({ group: z.string(), size: z.number(), atMs: z.number() }));

export type GroupSize = z.output<typeof groupSizesSchema>[number];

interface Group {
  name: string;
  target: number;
}

/** True of any empty group. */
export const isFilledByNeap = (stored: readonly GroupSize[], { name, target }: Group): boolean =>
  target <= (stored.find(({ group }) => group === name)?.size ?? 0);

/** A group that someone else has raised is forgotten, until it is empty again. */
export function withGroupSize(stored: readonly GroupSize[], seen: Group, size: number, atMs: number): GroupSize[] {
  const others = stored.filter(({ group }) => group !== seen.name);
  return size > 0 && isFilledByNeap(stored, seen) ? [...others, { group: seen.name, size, atMs }] : others;
}

/** Follows what others have done to the groups. An entry from after `settledMs` may be newer than the listing. */
export const asListed = (
  stored: readonly GroupSize[],
  listed: readonly (Group & { busy: boolean })[],
  settledMs: number,
): GroupSize[] =>
  stored.flatMap((entry) => {
    const { target = 0, busy = false } = listed.find(({ name }) => name === entry.group) ?? {};
    if (busy || entry.atMs > settledMs) return entry;
    return target > 0 && target <= entry.size ? { ...entry, size: target } : [];
  });
