/** How many volumes of a CSI driver a node attaches, as one more resource in an instance type's `allocatable`. */
import type { Resources } from '../kubernetes/quantity.ts';

export const slotOf = (driver: string): string => `attachable-volumes-csi-${driver}`;

/** `volumes` is what the driver will report in the node's CSINode. */
export const attachLimit = (driver: string, volumes: number): Resources => ({ [slotOf(driver)]: volumes });
