/** What a claim asks of a CSI driver that publishes its capacity. The planner treats that room as one more resource. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { formatQuantity, STORAGE_PREFIX } from '../../model/kubernetes/quantity.ts';
import type { NodeTerm, Selector } from '../../model/kubernetes/selector.ts';
import type { StorageCapacityRecord } from '../../model/kubernetes/storage-capacity.ts';
import type { StorageClassRecord, VolumeAffinity } from '../../model/kubernetes/storage.ts';
import type { SupportingObjects } from '../../model/kubernetes/supporting-objects.ts';

export const storageResourceOf = (storageClass: string): string => STORAGE_PREFIX + storageClass;

/** Whether a new node would use this same storage, rather than bring its own. */
export const isSharedStorage = ({ nodes }: StorageCapacityRecord): boolean =>
  nodes.every(({ key }) => /[/-](zone|region)$/.test(key));

const OPPOSITES: Record<string, string> = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' };

const outside = (nodes: Selector): NodeTerm[] =>
  nodes.map((each) => ({ labels: [{ ...each, operator: OPPOSITES[each.operator] ?? each.operator }], fields: [] }));

export interface StorageNeed {
  resource: string;
  bytes: number;
}

type Verdict = { storage?: StorageNeed; reach: VolumeAffinity } | string;

export class StorageCapacities {
  readonly #drivers: ReadonlySet<string | undefined>;
  readonly #byClass: ReadonlyMap<string, StorageCapacityRecord[]>;
  readonly #verdicts = new Map<string, Verdict>();

  constructor({ CSIDriver = [], CSIStorageCapacity = [] }: SupportingObjects) {
    this.#drivers = new Set(CSIDriver.map(({ name }) => name));
    this.#byClass = Map.groupBy(CSIStorageCapacity, ({ storageClass }) => storageClass);
  }

  /** For a volume that is yet to be made, of which each of its `users` takes a share. A string says why no node will do. */
  needOf({ name, driver }: StorageClassRecord, bytes: number, users = 1): Verdict {
    if (!this.#drivers.has(driver) || bytes === 0) return { reach: [] };
    return getOrCreate(this.#verdicts, `${bytes} ${users} ${name}`, () =>
      this.#judge(name, bytes, Math.ceil(bytes / users)),
    );
  }

  /** The resource says what a node has in all. The reach rules out where that would mislead. */
  #judge(storageClass: string, bytes: number, share: number): Verdict {
    const places = Map.groupBy(this.#byClass.get(storageClass) ?? [], ({ nodes }) => JSON.stringify(nodes));
    const isMisleading = (pools: StorageCapacityRecord[]) =>
      pools.every(({ largestBytes }) => largestBytes < bytes) &&
      (isSharedStorage(pools[0]!) || sumOf(pools, ({ freeBytes }) => freeBytes) >= share);
    const reach = [...places.values()].filter(isMisleading).map(([pool]) => outside(pool!.nodes));
    if (reach.every((terms) => terms.length > 0))
      return { storage: { resource: storageResourceOf(storageClass), bytes: share }, reach };
    return `needs ${formatQuantity(storageResourceOf(storageClass), bytes)}, and the driver of its StorageClass ${storageClass} has no room for that`;
  }
}
