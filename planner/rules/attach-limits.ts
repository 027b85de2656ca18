/** A node attaches only so many volumes of each CSI driver. The planner treats these slots as one more resource. */
import { slotOf } from '../../model/catalog/attach-limits.ts';
import { typeNameOf } from '../../model/catalog/offering.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { EBS_DRIVER } from '../../model/kubernetes/storage.ts';
import type { Mount } from './volumes.ts';

/** For a catalog file that states no limit. Most EC2 types have 28, less the root disk and the network interfaces. */
const EBS_DEFAULT = 25;
const UNLIMITED = 1_000_000;

/** A shared volume takes one slot however many pods on the node use it, so it is left to be counted there. */
export function withSlots(requests: Resources, mounts: readonly Mount[]): Resources {
  if (mounts.length === 0) return requests;
  const all = { ...requests };
  for (const { driver, shared } of mounts)
    if (driver) all[slotOf(driver)] = (all[slotOf(driver)] ?? 0) + (shared ? 0 : 1);
  return all;
}

export class AttachLimits {
  readonly #slots: string[];
  readonly #ofNode = new Map<string, Resources>();
  readonly #ofType = new Map<string, Record<string, number>>();

  constructor({ nodes, objects }: Snapshot, resources: readonly string[]) {
    this.#slots = resources.filter((resource) => resource.startsWith(slotOf('')));
    if (this.#slots.length === 0) return;
    for (const { name, drivers } of objects?.CSINode ?? []) {
      this.#ofNode.set(name, Object.fromEntries(drivers.map(({ name, limit }) => [slotOf(name), limit ?? UNLIMITED])));
    }
    for (const { name, labels } of nodes) {
      const lowest = this.#ofType.get(typeNameOf(labels)) ?? {};
      for (const [slot, limit] of Object.entries(this.#ofNode.get(name) ?? {})) {
        lowest[slot] = Math.min(limit, lowest[slot] ?? limit);
      }
      this.#ofType.set(typeNameOf(labels), lowest);
    }
  }

  /** `allocatable` with the slots of a node that runs. To the scheduler, one that reports no limit has none. */
  ofRunning(name: string, allocatable: Resources): Resources {
    return this.#with(allocatable, (slot) => this.#ofNode.get(name)?.[slot] ?? allocatable[slot]);
  }

  /** The same for a node whose drivers have yet to start. `typeName` is as in the catalog. */
  ofUpcoming(typeName: string, allocatable: Resources): Resources {
    const seen = this.#ofType.get(typeName);
    const usual = (slot: string) => (slot === slotOf(EBS_DRIVER) ? EBS_DEFAULT : undefined);
    return this.#with(allocatable, (slot) => seen?.[slot] ?? allocatable[slot] ?? usual(slot));
  }

  #with(allocatable: Resources, limitOf: (slot: string) => number | undefined): Resources {
    if (this.#slots.length === 0) return allocatable;
    return { ...allocatable, ...Object.fromEntries(this.#slots.map((slot) => [slot, limitOf(slot) ?? UNLIMITED])) };
  }
}
