/** The processors, bandwidths and local disks of the sample catalog's types, as EC2 describes them. */
import { ec2FamilyOf } from './instance-type.ts';
import type { Ec2Details } from './karpenter-labels.ts';

/** A figure by the number of vCPUs. */
type BySize = (vcpus: number) => number | undefined;

const listed =
  (figures: Record<number, number>, others?: BySize | number): BySize =>
  (vcpus) =>
    figures[vcpus] ?? (typeof others === 'function' ? others(vcpus) : others);

const perVcpu =
  (each: number, least = 0, most = Infinity): BySize =>
  (vcpus) =>
    Math.floor(Math.min(most, Math.max(least, each * vcpus)));

interface Platform {
  cpu: [manufacturer: string, clockMhz: number];
  unencrypted?: true;
  network: BySize;
  ebs: BySize;
  nvme?: BySize;
  gpuMiB?: number;
}

const GEN5 = {
  unencrypted: true,
  network: listed({ 36: 12_000, 48: 12_000, 72: 25_000 }, perVcpu(312.5, 750, 25_000)),
  ebs: listed({ 32: 6800, 36: 9500, 48: 9500, 64: 13_600, 72: 19_000, 96: 19_000 }, 4750),
} as const;

const LATER = { network: perVcpu(390.625, 0, 50_000), ebs: perVcpu(312.5, 10_000, 40_000) };
const GRAVITON = perVcpu(468.75, 520);

/** By family. The families c, m and r of one generation share an entry, under the rest of their name. */
const PLATFORMS: Record<string, Platform> = {
  c5: { ...GEN5, cpu: ['Intel', 3400] },
  '5': { ...GEN5, cpu: ['Intel', 3100] },
  '6a': { ...LATER, cpu: ['AMD', 3600] },
  '6i': { ...LATER, cpu: ['Intel', 3500] },
  '6id': { ...LATER, cpu: ['Intel', 3500], nvme: listed({ 8: 474 }, perVcpu(59.375)) },
  '7a': { ...LATER, cpu: ['AMD', 3700] },
  '7i': { ...LATER, cpu: ['Intel', 3200] },
  '7g': { ...LATER, cpu: ['AWS', 2600], network: listed({ 4: 1876 }, GRAVITON) },
  '8g': { ...LATER, cpu: ['AWS', 2800], network: GRAVITON },
  t3: { cpu: ['Intel', 2500], unencrypted: true, network: perVcpu(256), ebs: () => 2780 },
  g4dn: {
    cpu: ['Intel', 2500],
    network: listed({ 32: 50_000, 48: 50_000 }, perVcpu(1250)),
    ebs: listed({ 4: 3500, 8: 3500, 16: 4750 }, 9500),
    nvme: listed({ 4: 125, 8: 225, 16: 225 }, 900),
    gpuMiB: 16_384,
  },
  g5: {
    cpu: ['AMD', 3300],
    network: listed({ 32: 25_000, 48: 40_000, 192: 100_000 }, perVcpu(625)),
    ebs: listed({ 4: 3500, 8: 3500, 16: 4750, 192: 19_000 }, 16_000),
    nvme: listed({ 4: 250, 8: 450, 16: 600, 32: 900, 48: 3800, 192: 7600 }),
    gpuMiB: 22_888,
  },
  g6: {
    cpu: ['AMD', 3400],
    network: listed({ 32: 25_000, 48: 40_000 }, perVcpu(625)),
    ebs: listed({ 48: 20_000 }, perVcpu(500, 5000)),
    nvme: listed({ 4: 250, 8: 450, 16: 600, 32: 900, 48: 3760 }),
    gpuMiB: 22_888,
  },
  p4d: { cpu: ['Intel', 3000], network: () => 400_000, ebs: () => 19_000, nvme: () => 8000, gpuMiB: 40_960 },
  p5: { cpu: ['AMD', 3600], network: () => 3_200_000, ebs: () => 80_000, nvme: () => 30_400, gpuMiB: 81_920 },
};

/** The types that differ from what their family and their vCPUs give. */
const EXCEPTIONS: Record<string, Ec2Details> = {
  'c5.12xlarge': { clockMhz: 3600 },
  'c5.24xlarge': { clockMhz: 3600 },
  'm5.metal': { hypervisor: '' },
  't3.small': { networkMbps: 128, ebsMbps: 2085 },
  't3.medium': { networkMbps: 256, ebsMbps: 2085 },
};

export function sampleDetailsOf(name: string, vcpus: number): Ec2Details {
  const family = ec2FamilyOf(name);
  const platform = PLATFORMS[family] ?? PLATFORMS[family.slice(1)];
  if (!platform) throw new Error(`the sample catalog has no details of the family ${family}`);
  return {
    hypervisor: 'nitro',
    cpuManufacturer: platform.cpu[0],
    clockMhz: platform.cpu[1],
    networkMbps: platform.network(vcpus),
    ebsMbps: platform.ebs(vcpus),
    encryptsInTransit: !platform.unencrypted,
    localNvmeGB: platform.nvme?.(vcpus),
    gpuMemoryMiB: platform.gpuMiB,
    ...EXCEPTIONS[name],
  };
}
