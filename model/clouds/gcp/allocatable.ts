/** What a kubelet on GKE's Container-Optimized OS keeps for itself, and what it leaves to pods. */
import { type GceMachine, LOCAL_SSD_GIB } from './machines.ts';
import { banded, type Bands } from '../kubelet-reserves.ts';
import { GIB, MIB, type Resources } from '../../kubernetes/quantity.ts';

export const GKE_DEFAULT_DISK_GIB = 100;
export const DEFAULT_MAX_PODS = 110;
/** Pools that are made on this minor version of Kubernetes, or a later one, reserve less. */
export const LEAN_SINCE_MINOR = 37;

/** Reserved in addition on a node that may run more than 110 pods. */
const MANY_PODS_MILLI_CPU = 400;
const EVICTION_MIB = 100;
/** The node in Google's own example has 75 MiB less for pods than its formulas give. */
const MARGIN_MIB = 100;

interface GkeSizing {
  maxPods: number;
  diskGiB: number;
  /** Local SSDs that hold ephemeral storage in place of the boot disk. */
  ephemeralSsds: number;
  imageStreaming: boolean;
  leanReserves: boolean;
  hugePages2Mi?: number;
  hugePages1Gi?: number;
}

/** 0 for what is no version. */
export const minorOf = (version: string | null | undefined): number =>
  Number(/^1\D(\d+)/.exec(version ?? '')?.[1] ?? 0);

// prettier-ignore
const MILLI_CPU_PER_CORE: Bands = [[1, 60], [2, 10], [4, 5], [Infinity, 2.5]];
// prettier-ignore
const SHARE_PER_GIB: Bands = [[4, 0.25], [8, 0.2], [16, 0.1], [128, 0.06], [Infinity, 0.02]];

function reservedMilliCpu({ vcpus, sharedCore }: GceMachine, { leanReserves, maxPods }: GkeSizing): number {
  const forPods = maxPods > DEFAULT_MAX_PODS ? MANY_PODS_MILLI_CPU : 0;
  if (sharedCore) return 1060 + forPods;
  return Math.min(Math.ceil(banded(vcpus, MILLI_CPU_PER_CORE)), leanReserves ? 1000 : Infinity) + forPods;
}

function reservedMiB({ memoryMiB }: GceMachine, { leanReserves, maxPods, imageStreaming }: GkeSizing): number {
  if (memoryMiB < 1024) return 255;
  const bySize = 1024 * banded(memoryMiB / 1024, SHARE_PER_GIB);
  // In every band, image streaming takes a twenty-fifth of that band's reserve.
  return Math.ceil(Math.min(bySize, leanReserves ? 15 * maxPods + 500 : Infinity) + (imageStreaming ? bySize / 25 : 0));
}

function kernelMiB(memoryMiB: number): number {
  const fixed = 16 + (memoryMiB > 3072 ? 64 : 0) + (memoryMiB <= 8192 ? 8 : 0);
  return Math.ceil(memoryMiB / 64 + fixed + Math.min(memoryMiB * 0.00175, 248));
}

/** The file system takes 2% of a disk, and the image's own partitions some more of the boot disk. */
function storageGiB({ diskGiB, ephemeralSsds }: GkeSizing): { size: number; reserved: number } {
  if (ephemeralSsds > 0)
    return { size: 0.98 * LOCAL_SSD_GIB * ephemeralSsds, reserved: 25 + 25 * Math.min(ephemeralSsds, 3) };
  return { size: 0.98 * diskGiB - 4.25, reserved: Math.min(diskGiB / 2, 6 + 0.35 * diskGiB, 100) };
}

/** A low estimate of a Node's `status.capacity` and `status.allocatable`, without GPUs. */
export function gkeNodeResources(
  machine: GceMachine,
  sizing: GkeSizing,
): { capacity: Resources; allocatable: Resources } {
  const { maxPods: pods, hugePages2Mi = 0, hugePages1Gi = 0 } = sizing;
  const cpu = machine.vcpus * 1000;
  const memoryMiB = machine.memoryMiB - kernelMiB(machine.memoryMiB);
  const keptMiB = reservedMiB(machine, sizing) + EVICTION_MIB + MARGIN_MIB + 2 * hugePages2Mi + 1024 * hugePages1Gi;
  const { size, reserved } = storageGiB(sizing);
  const huge = {
    ...(hugePages2Mi > 0 && { 'hugepages-2Mi': hugePages2Mi * 2 * MIB }),
    ...(hugePages1Gi > 0 && { 'hugepages-1Gi': hugePages1Gi * GIB }),
  };
  return {
    capacity: { cpu, memory: memoryMiB * MIB, pods, 'ephemeral-storage': Math.floor(size * GIB), ...huge },
    allocatable: {
      cpu: cpu - reservedMilliCpu(machine, sizing),
      memory: Math.max(0, memoryMiB - keptMiB) * MIB,
      pods,
      'ephemeral-storage': Math.max(0, Math.floor((0.9 * size - reserved) * GIB)),
      ...huge,
    },
  };
}
