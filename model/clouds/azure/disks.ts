/** Which managed disks a VM attaches. */
import type { Labels } from '../../catalog/offering.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import { AZURE_DISK_DRIVER } from '../../kubernetes/storage.ts';
import type { DiskRules } from '../definition.ts';
import { isPremiumByName, PREMIUM_LABEL, ULTRA_SSD_LABEL } from './sku-labels.ts';

function hasPremiumIo(labels: Labels): boolean {
  const stated = labels[PREMIUM_LABEL];
  return stated === undefined ? isPremiumByName(labels[LABEL.instanceType] ?? '') : stated === 'true';
}

export const azureDisks: DiskRules = {
  driver: AZURE_DISK_DRIVER,
  defaultType: 'StandardSSD_LRS',
  labelsRead: [LABEL.instanceType, PREMIUM_LABEL, ULTRA_SSD_LABEL],
  attaches(disk, labels) {
    // Only a pool that was made for Ultra Disks takes them. A node without the label may be in such a pool.
    if (disk.startsWith('UltraSSD')) return hasPremiumIo(labels) && labels[ULTRA_SSD_LABEL] !== 'false';
    return !disk.startsWith('Premium') || hasPremiumIo(labels);
  },
};
