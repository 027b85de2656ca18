/** Well-known EC2 families with their Linux list prices in us-east-1, for the lab and for planning offline. */
import { asNodeOf } from './distribution.ts';
import { ec2InstanceType } from './instance-type.ts';
import type { DescribedSpec } from './karpenter-labels.ts';
import { sampleAttachmentsOf } from './sample-attachments.ts';
import { sampleDetailsOf } from './sample-details.ts';
import type { NodeSizing } from './allocatable.ts';
import { type PriceMicros, toMicros } from '../../catalog/money.ts';
import type { Arch, InstanceType, Offering } from '../../catalog/offering.ts';

export const SAMPLE_REGION = 'us-east-1';
export const SAMPLE_ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'] as const;
export const SAMPLE_PRICES_DATE = 'July 2026';
/** Made up. Real spot prices differ by type, zone and hour. */
const SAMPLE_SPOT_RATIO = 0.4;

export interface SampleType extends DescribedSpec {
  onDemandMicros: PriceMicros;
  spotMicros: PriceMicros;
}

const UP_TO_48 = [2, 4, 8, 16, 32, 48];
const C5 = [2, 4, 8, 16, 36, 48, 72, 96];
const GEN5 = [...UP_TO_48, 64, 96];
const GEN6_INTEL = [...GEN5, 128];
const GEN7_INTEL = [...GEN5, 192];
const AMD = [...GEN5, 128, 192];
const GRAVITON = [1, ...UP_TO_48, 64];

/** Families in which memory and price grow in step with vCPUs. */
const FAMILIES: [family: string, arch: Arch, gibPerVcpu: number, dollarsPerVcpu: number, vcpus: number[]][] = [
  ['c5', 'amd64', 2, 0.0425, C5],
  ['c6a', 'amd64', 2, 0.03825, AMD],
  ['c6i', 'amd64', 2, 0.0425, GEN6_INTEL],
  ['c7g', 'arm64', 2, 0.03625, GRAVITON],
  ['m5', 'amd64', 4, 0.048, GEN5],
  ['m6a', 'amd64', 4, 0.0432, AMD],
  ['m6i', 'amd64', 4, 0.048, GEN6_INTEL],
  ['m7g', 'arm64', 4, 0.0408, GRAVITON],
  ['r5', 'amd64', 8, 0.063, GEN5],
  ['r6a', 'amd64', 8, 0.0567, AMD],
  ['r6i', 'amd64', 8, 0.063, GEN6_INTEL],
  ['r7g', 'arm64', 8, 0.05355, GRAVITON],
  ['c7a', 'amd64', 2, 0.05132, AMD],
  ['c7i', 'amd64', 2, 0.044625, GEN7_INTEL],
  ['c8g', 'arm64', 2, 0.03988, GRAVITON],
  ['m6id', 'amd64', 4, 0.059325, GEN6_INTEL],
  ['m7a', 'amd64', 4, 0.05796, AMD],
  ['m7i', 'amd64', 4, 0.0504, GEN7_INTEL],
  ['m8g', 'arm64', 4, 0.04488, GRAVITON],
  ['r7a', 'amd64', 8, 0.076075, AMD],
  ['r7i', 'amd64', 8, 0.06615, GEN7_INTEL],
  ['r8g', 'arm64', 8, 0.05891, GRAVITON],
];

type Network = [interfaces: number, addressesPerInterface: number];
type Row = [name: string, vcpus: number, gib: number, network: Network, dollars: number, gpus?: [number, string]];

/** Types that follow no such rule. All are amd64. */
const OTHERS: Row[] = [
  ['t3.small', 2, 2, [3, 4], 0.0208],
  ['t3.medium', 2, 4, [3, 6], 0.0416],
  ['t3.large', 2, 8, [3, 12], 0.0832],
  ['t3.xlarge', 4, 16, [4, 15], 0.1664],
  ['t3.2xlarge', 8, 32, [4, 15], 0.3328],
  ['m5.metal', 96, 384, [15, 50], 4.608],
  ['g4dn.xlarge', 4, 16, [3, 10], 0.526, [1, 'T4']],
  ['g4dn.2xlarge', 8, 32, [3, 10], 0.752, [1, 'T4']],
  ['g4dn.4xlarge', 16, 64, [3, 10], 1.204, [1, 'T4']],
  ['g4dn.8xlarge', 32, 128, [4, 15], 2.176, [1, 'T4']],
  ['g4dn.12xlarge', 48, 192, [8, 30], 3.912, [4, 'T4']],
  ['g5.xlarge', 4, 16, [4, 15], 1.006, [1, 'A10G']],
  ['g5.2xlarge', 8, 32, [4, 15], 1.212, [1, 'A10G']],
  ['g5.4xlarge', 16, 64, [8, 30], 1.624, [1, 'A10G']],
  ['g5.8xlarge', 32, 128, [8, 30], 2.448, [1, 'A10G']],
  ['g5.12xlarge', 48, 192, [15, 50], 5.672, [4, 'A10G']],
  ['g5.48xlarge', 192, 768, [7, 50], 16.288, [8, 'A10G']],
  ['g6.xlarge', 4, 16, [4, 15], 0.8048, [1, 'L4']],
  ['g6.2xlarge', 8, 32, [4, 15], 0.9776, [1, 'L4']],
  ['g6.4xlarge', 16, 64, [8, 30], 1.3232, [1, 'L4']],
  ['g6.8xlarge', 32, 128, [8, 30], 2.0144, [1, 'L4']],
  ['g6.12xlarge', 48, 192, [8, 30], 4.6016, [4, 'L4']],
  ['p5.48xlarge', 192, 2048, [2, 50], 55.04, [8, 'H100']],
  ['p4d.24xlarge', 96, 1152, [15, 50], 21.957642, [8, 'A100']],
];

const sizeName = (vcpus: number) => ({ 1: 'medium', 2: 'large', 4: 'xlarge' })[vcpus] ?? `${vcpus / 4}xlarge`;

function networkOf(vcpus: number): Network {
  if (vcpus === 1) return [2, 4];
  if (vcpus === 2) return [3, 10];
  if (vcpus <= 8) return [4, 15];
  return vcpus <= 48 ? [8, 30] : [15, 50];
}

function sampleType(arch: Arch, [name, vcpus, gib, [interfaces, addresses], dollars, gpus]: Row): SampleType {
  return {
    name,
    arch,
    vcpus,
    memoryMiB: gib * 1024,
    interfaces,
    addressesPerInterface: addresses,
    gpus: gpus && { count: gpus[0], model: gpus[1] },
    ...sampleAttachmentsOf(name, vcpus),
    details: sampleDetailsOf(name, vcpus),
    onDemandMicros: toMicros(dollars),
    spotMicros: toMicros(dollars * SAMPLE_SPOT_RATIO),
  };
}

export const SAMPLE_TYPES: readonly SampleType[] = [
  ...FAMILIES.flatMap(([family, arch, gibPerVcpu, dollarsPerVcpu, sizes]) =>
    sizes.map((vcpus) => {
      // Rounded to a hundredth of a cent, as AWS lists most of them.
      const dollars = Math.round((toMicros(dollarsPerVcpu) * vcpus) / 100) / 10_000;
      return sampleType(arch, [`${family}.${sizeName(vcpus)}`, vcpus, vcpus * gibPerVcpu, networkOf(vcpus), dollars]);
    }),
  ),
  ...OTHERS.map((row) => sampleType('amd64', row)),
];

/** Every sample type in every sample zone, on demand and as spot. Zone ids differ by account, so it has none. */
export function sampleInstanceTypes(node: NodeSizing = {}, cloud = 'eks'): InstanceType[] {
  const asNode = asNodeOf(cloud, new Map(SAMPLE_ZONES.map((zone) => [zone, undefined])));
  return SAMPLE_TYPES.map((type) => {
    const offerings = SAMPLE_ZONES.flatMap((zone): Offering[] => [
      { zone, capacityType: 'on-demand', priceMicros: type.onDemandMicros },
      { zone, capacityType: 'spot', priceMicros: type.spotMicros },
    ]);
    return asNode(ec2InstanceType(type, offerings, { ...node, region: SAMPLE_REGION }), type);
  });
}
