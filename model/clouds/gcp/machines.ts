/** Compute Engine's machine types, and the GPUs and disks that each supports. Its API reports little of that. */
import type { GcpNode } from './config.ts';
import { CPU_PLATFORMS } from './cpu-platforms.ts';
import type { Arch } from '../../catalog/offering.ts';

export interface Gpus {
  /** As Compute Engine spells it: `nvidia-tesla-t4`. */
  accelerator: string;
  count: number;
}

export interface GceMachine {
  machineType: string;
  arch: Arch;
  vcpus: number;
  memoryMiB: number;
  sharedCore?: boolean;
  gpus?: Gpus;
  /** Local SSDs that are part of the type. */
  bundledSsds?: number;
}

export const LOCAL_SSD_GIB = 375;

export const gceFamilyOf = (machineType: string): string => machineType.replace(/-.*/, '');
export const regionOf = (location: string): string => location.replace(/-[a-z]$/, '');
export const generationOf = (machineType: string): number => Number(/^[a-z]+(\d)/.exec(machineType)?.[1]);

/** As on EKS: `t4`, `a100`. */
export const gpuModelOf = (accelerator: string): string =>
  accelerator.replace(/^nvidia-(tesla-)?|(-mega)?-\d+gb$/g, '');

/** An N1 with GPUs attached is a type of its own, such as `n1-standard-8-t4x2`. Stored, in the hash that names a pool. */
export const gceTypeName = ({ machineType, gpus }: Pick<GceMachine, 'machineType' | 'gpus'>): string =>
  gpus && gceFamilyOf(machineType) === 'n1'
    ? `${machineType}-${gpuModelOf(gpus.accelerator)}x${gpus.count}`
    : machineType;

/** By accelerator and count, the most vCPUs of an N1 that takes them. Each vCPU allows 6.5 GiB, which no type exceeds. */
const N1_PAIRINGS: Record<string, Record<number, number>> = {
  'nvidia-tesla-t4': { 1: 48, 2: 48, 4: 96 },
  'nvidia-tesla-p4': { 1: 24, 2: 48, 4: 96 },
  'nvidia-tesla-p100': { 1: 16, 2: 32, 4: 96 },
  'nvidia-tesla-v100': { 1: 12, 2: 24, 4: 48, 8: 96 },
};
const SMALL_P100_HOSTS = new Set(['us-east1-c', 'europe-west1-b', 'europe-west1-d']);

export function canAttach(machine: GceMachine, { accelerator, count }: Gpus, zone: string): boolean {
  if (!/^n1-(standard|highmem|highcpu)-/.test(machine.machineType)) return false;
  const small = accelerator === 'nvidia-tesla-p100' && SMALL_P100_HOSTS.has(zone);
  if (small && (machine.vcpus > 64 || machine.memoryMiB > 208 * 1024)) return false;
  return machine.vcpus <= (N1_PAIRINGS[accelerator]?.[count] ?? 0);
}

/** `offered` gives a zone's accelerators, each with the most that one machine may have. */
export function pairingsOf(machine: GceMachine, offered: readonly Gpus[], zone: string): GceMachine[] {
  return offered
    .flatMap(({ accelerator, count: most }) =>
      [1, 2, 4, 8].filter((count) => count <= most).map((count) => ({ accelerator, count })),
    )
    .filter((gpus) => canAttach(machine, gpus, zone))
    .map((gpus) => ({ ...machine, gpus }));
}

/** The first is the default. */
export function bootDisksOf(machineType: string): string[] {
  const generation = generationOf(machineType);
  if (generation >= 4) return ['hyperdisk-balanced'];
  if (gceFamilyOf(machineType) === 'h3') return ['pd-balanced', 'hyperdisk-balanced'];
  if (generation === 3) return ['pd-balanced', 'pd-ssd', 'hyperdisk-balanced'];
  return ['pd-balanced', 'pd-ssd', ...(gceFamilyOf(machineType) === 'g2' ? [] : ['pd-standard'])];
}

/** A machine with more vCPUs than the n-th bound cannot have the n-th count. */
const SSD_COUNTS = [1, 2, 4, 8, 16, 24];
const SSD_BOUNDS: Record<string, number[]> = {
  n2: [10, 20, 40, 80, 128, 128],
  n2d: [16, 48, 80, 224, 224, 224],
  c2: [8, 16, 30, 60],
  c2d: [16, 32, 56, 112],
  a2: [12, 24, 48, 96],
};

function takesSsds({ machineType, vcpus, gpus, bundledSsds }: GceMachine, count: number): boolean {
  const family = gceFamilyOf(machineType);
  if (bundledSsds) return count === bundledSsds;
  if (family === 'n1') return count <= 8 || count === 16 || count === 24;
  if (family === 'g2') return count === gpus?.count;
  return vcpus <= (SSD_BOUNDS[family]?.[SSD_COUNTS.indexOf(count)] ?? 0);
}

export const localSsdsOf = (machine: GceMachine, { localSsds }: GcpNode): number =>
  machine.bundledSsds ?? localSsds ?? 0;

const GIANT_PAGES = new Set(['a3', 'c2d', 'c3', 'c3d', 'c4', 'h3', 'm2', 'm3', 'm4']);

/** Whether GKE would make a pool of this machine with these settings. */
export function suits(machine: GceMachine, settings: GcpNode): boolean {
  const { diskType, localSsds, minCpuPlatform, hugePages2Mi = 0, hugePages1Gi = 0 } = settings;
  const family = gceFamilyOf(machine.machineType);
  const hugeShare = machine.memoryMiB > 30 * 1024 ? 0.8 : 0.6;
  return (
    (!diskType || bootDisksOf(machine.machineType).includes(diskType)) &&
    (!localSsds || takesSsds(machine, localSsds)) &&
    (!minCpuPlatform || CPU_PLATFORMS[minCpuPlatform]?.includes(family) === true) &&
    (hugePages1Gi === 0 || GIANT_PAGES.has(family)) &&
    2 * hugePages2Mi + 1024 * hugePages1Gi <= hugeShare * machine.memoryMiB
  );
}

/** The types that each technology of Confidential VMs runs on. */
const CONFIDENTIAL_TYPES = {
  SEV: /^(n2d|c2d|c3d|c4d)-|^g4-standard-48$/,
  SEV_SNP: /^n2d-/,
  TDX: /^c3-(standard-|highmem-(88|176)$)|^c4-(standard-(2|4|8|16|32|48|64|96|192)|highmem-(64|96|192))$|^a3-highgpu-1g/,
};

export type Confidentiality = keyof typeof CONFIDENTIAL_TYPES;

export const canBeConfidential = ({ machineType }: GceMachine, technology: Confidentiality): boolean =>
  CONFIDENTIAL_TYPES[technology].test(machineType);
