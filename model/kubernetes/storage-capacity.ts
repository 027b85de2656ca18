/** What CSI drivers publish about the room that they have for new volumes. */
import type { V1CSIDriver, V1CSIStorageCapacity } from '@kubernetes/client-node';
import { parseQuantity } from './quantity.ts';
import { selectorOf } from './selector.ts';

/** Undefined for a driver whose capacity kube-scheduler does not check. */
export const csiDriverRecord = ({ metadata, spec }: Partial<V1CSIDriver>) =>
  spec?.storageCapacity ? { name: metadata?.name ?? '' } : undefined;

const bytesOf = (written: string | undefined) => (written === undefined ? written : parseQuantity('storage', written));

/** Undefined for storage that no node can reach. */
export function storageCapacityRecord(published: Partial<V1CSIStorageCapacity>) {
  const { storageClassName: storageClass = '', nodeTopology, capacity, maximumVolumeSize } = published;
  const nodes = selectorOf(nodeTopology ?? undefined);
  const largestBytes = bytesOf(maximumVolumeSize) ?? bytesOf(capacity) ?? 0;
  // A driver that provisions thinly can make a volume that is larger than what it has free.
  return nodes && { storageClass, nodes, largestBytes, freeBytes: Math.max(bytesOf(capacity) ?? 0, largestBytes) };
}

export type StorageCapacityRecord = NonNullable<ReturnType<typeof storageCapacityRecord>>;
