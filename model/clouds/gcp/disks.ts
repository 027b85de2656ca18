/** Which disks a machine type attaches, and how many. Compute Engine's API reports neither. */
import type { Labels } from '../../catalog/offering.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import { GCE_DISK_DRIVER } from '../../kubernetes/storage.ts';
import type { DiskRules } from '../definition.ts';
import { gceFamilyOf, type GceMachine, generationOf } from './machines.ts';

const LABEL_PREFIX = 'disk-type.gke.io/';

/** For each type of disk, the families that attach it, as GKE's own autoscaler lists them. */
const FAMILIES_BY_DISK = new Map(
  Object.entries({
    'pd-standard': 'a2 c2 c2d e2 g2 m1 m2 m3 n1 n2 n2d t2a t2d',
    'pd-balanced': 'a2 a3 c2 c2d c3 c3d e2 g2 h3 m1 m2 m3 n1 n2 n2d t2a t2d z3',
    'pd-ssd': 'a2 a3 c2 c2d c3 c3d e2 g2 m1 m2 m3 n1 n2 n2d t2a t2d z3',
    'pd-extreme': 'a2 c2 c2d c3 e2 m1 m2 m3 n1 n2 n2d t2a',
    'hyperdisk-balanced': 'a3 c3 c3d h3 m1 m2 m3 z3',
    'hyperdisk-balanced-high-availability': 'a3 c3 c3d c4 c4a c4d c4n e2 e4 g4 h4d m3 n4 n4a z3 z4d',
    'hyperdisk-extreme': 'a3 a4 a4x c3 c3d c4 c4a c4d c4n g4 m1 m2 m3 m4 z3 z4d',
    'hyperdisk-ml': 'a2 a3 a4 a4x c3 c3d c4 c4a c4d c4n e4 e4a g2 n4 n4a z4d',
    'hyperdisk-throughput': 'a3 c3 c3d c4 c4a c4n e2 e4 e4a g2 g4 h3 m3 n2 n2d n4 n4a t2d z3 z4d',
  }).map(([disk, families]) => [disk, new Set(families.split(' '))]),
);

/** From the fourth generation on, every family boots from Hyperdisk Balanced, so one that is not listed attaches it. */
const attaches = (machineType: string, disk: string): boolean =>
  FAMILIES_BY_DISK.get(disk)?.has(gceFamilyOf(machineType)) === true ||
  (disk === 'hyperdisk-balanced' && generationOf(machineType) >= 4);

/** A volume's node affinity may name these. */
export function diskTypeLabels(machineType: string): Labels {
  const disks = [...FAMILIES_BY_DISK.keys()].filter((disk) => attaches(machineType, disk));
  return Object.fromEntries(disks.map((disk) => [LABEL_PREFIX + disk, 'true']));
}

/** Up to so many vCPUs, so many disks beside the boot disk. */
// prettier-ignore
const DISKS_BY_VCPUS: Record<string, [vcpus: number, disks: number][]> = {
  c4: [[2, 7], [4, 15], [24, 31], [48, 63]],
  c4a: [[2, 7], [8, 15], [48, 31], [Infinity, 63]],
  c4d: [[2, 3], [4, 7], [8, 15], [96, 31], [192, 63]],
  n4: [[8, 15], [Infinity, 31]],
  n4a: [[8, 15], [Infinity, 31]],
  n4d: [[8, 15], [Infinity, 31]],
  x4: [[Infinity, 39]],
};

/** The limit that the CSI driver reports. */
export function mostDisksOf({ machineType, vcpus, sharedCore }: GceMachine): number {
  if (sharedCore) return 15;
  return DISKS_BY_VCPUS[gceFamilyOf(machineType)]?.find(([most]) => vcpus <= most)?.[1] ?? 127;
}

export const gceDisks: DiskRules = {
  driver: GCE_DISK_DRIVER,
  defaultType: 'pd-standard',
  labelsRead: [LABEL.instanceType],
  // The nodes of older GKE versions have no disk labels. With the type `dynamic`, the driver picks one that suits the node.
  attaches(disk, labels) {
    const machineType = labels[LABEL.instanceType] ?? '';
    if (!FAMILIES_BY_DISK.has(disk) || !/^[a-z]\d[a-z]?-/.test(machineType)) return true;
    return labels[LABEL_PREFIX + disk] === 'true' || attaches(machineType, disk);
  },
};
