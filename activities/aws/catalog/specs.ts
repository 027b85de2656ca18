/** What EC2 sells, and where. */
import {
  type EC2Client,
  type InstanceTypeInfo,
  paginateDescribeInstanceTypeOfferings,
  paginateDescribeInstanceTypes,
} from '@aws-sdk/client-ec2';
import * as z from 'zod';
import { type Accelerator, ACCELERATORS } from '../../../model/catalog/accelerators.ts';
import { type Ec2Spec, ec2FamilyOf } from '../../../model/clouds/aws/instance-type.ts';
import { type DescribedSpec, type Ec2Details, ec2DetailsSchema } from '../../../model/clouds/aws/karpenter-labels.ts';
import type { Arch } from '../../../model/catalog/offering.ts';
import { sumOf } from '../../../model/collections/sums.ts';
import { callAwsPaged } from '../errors.ts';

export interface SoldSpec extends DescribedSpec {
  usageClasses: readonly string[];
}

/** A stored format, in the catalog's ConfigMap. Only optional fields may be added. */
export const soldSpecSchema: z.ZodType<SoldSpec> = z.object({
  name: z.string(),
  arch: z.enum(['amd64', 'arm64']),
  vcpus: z.number(),
  memoryMiB: z.number(),
  interfaces: z.number(),
  addressesPerInterface: z.number(),
  xen: z.boolean().optional(),
  gpus: z
    .object({
      kind: z.enum(ACCELERATORS).optional(),
      count: z.number(),
      model: z.string(),
      coresEach: z.number().optional(),
    })
    .optional(),
  ebs: z.object({ attachments: z.number(), shared: z.boolean() }).optional(),
  networkCards: z.number().optional(),
  efaInterfaces: z.number().optional(),
  placementStrategies: z.array(z.string()).optional(),
  details: ec2DetailsSchema.optional(),
  usageClasses: z.array(z.string()),
});

/**
 * Unusable families that EC2's description does not reveal: a CPU too old for AL2023, GPUs too old for its driver,
 * other accelerators.
 */
const UNSUPPORTED_FAMILIES = new Set(['a1', 'g2', 'g3', 'g3s', 'p2', 'dl1', 'dl2q']);

function archOf({ ProcessorInfo }: InstanceTypeInfo): Arch | undefined {
  if (ProcessorInfo?.SupportedArchitectures?.includes('x86_64')) return 'amd64';
  return ProcessorInfo?.SupportedArchitectures?.includes('arm64') ? 'arm64' : undefined;
}

const runsImage = (info: InstanceTypeInfo) =>
  !UNSUPPORTED_FAMILIES.has(ec2FamilyOf(info.InstanceType ?? '')) &&
  info.SupportedVirtualizationTypes?.includes('hvm') &&
  info.SupportedRootDeviceTypes?.includes('ebs');

const GPU_KINDS = new Map<string | undefined, Accelerator>([
  ['NVIDIA', 'nvidia'],
  ['AMD', 'amd'],
]);

/** `unusable`: it has an accelerator that no node could offer. EC2 gives a fraction of a GPU a count of 0. */
function acceleratorIn(info: InstanceTypeInfo): Ec2Spec['gpus'] | 'unusable' {
  if (info.FpgaInfo ?? info.MediaAcceleratorInfo) return 'unusable';
  if (info.NeuronInfo ?? info.InferenceAcceleratorInfo) {
    const [{ Count: count, Name: model = '', CoreInfo } = {}] = info.NeuronInfo?.NeuronDevices ?? [];
    return count ? { kind: 'neuron', count, model, coresEach: CoreInfo?.Count } : 'unusable';
  }
  const [gpu] = info.GpuInfo?.Gpus ?? [];
  if (!gpu) return undefined;
  const kind = GPU_KINDS.get(gpu.Manufacturer);
  return kind && gpu.Count ? { kind, count: gpu.Count, model: gpu.Name ?? '' } : 'unusable';
}

function networkOf({ NetworkInfo: network = {} }: InstanceTypeInfo) {
  const card = network.NetworkCards?.find((each) => each.NetworkCardIndex === network.DefaultNetworkCardIndex);
  return { interfaces: card?.MaximumNetworkInterfaces, addressesPerInterface: network.Ipv4AddressesPerInterface };
}

function attachmentsOf({ EbsInfo: ebs = {}, NetworkInfo: network = {} }: InstanceTypeInfo) {
  const { MaximumEbsAttachments: attachments, AttachmentLimitType } = ebs;
  return {
    ebs: attachments ? { attachments, shared: AttachmentLimitType !== 'dedicated' } : undefined,
    networkCards: network.MaximumNetworkCards,
    efaInterfaces: network.EfaInfo?.MaximumEfaInterfaces,
  };
}

function detailsOf(info: InstanceTypeInfo): Ec2Details {
  const { ProcessorInfo: cpu = {}, NetworkInfo: network = {}, EbsInfo: ebs = {}, InstanceStorageInfo: store } = info;
  const baselineGbps = sumOf(network.NetworkCards ?? [], (card) => card.BaselineBandwidthInGbps ?? 0);
  return {
    hypervisor: info.Hypervisor ?? '',
    cpuManufacturer: cpu.Manufacturer,
    clockMhz: Math.round((cpu.SustainedClockSpeedInGhz ?? 0) * 1000),
    networkMbps: Math.round(baselineGbps * 1000) || undefined,
    ebsMbps: ebs.EbsOptimizedSupport === 'default' ? ebs.EbsOptimizedInfo?.MaximumBandwidthInMbps : undefined,
    encryptsInTransit: network.EncryptionInTransitSupported ?? false,
    localNvmeGB: store?.NvmeSupport === 'unsupported' ? undefined : store?.TotalSizeInGB,
    gpuMemoryMiB: info.GpuInfo?.Gpus?.[0]?.MemoryInfo?.SizeInMiB,
  };
}

/** Undefined for a type that Neap cannot make a node of. */
export function specOf(info: InstanceTypeInfo): SoldSpec | undefined {
  const gpus = acceleratorIn(info);
  if (!runsImage(info) || gpus === 'unusable') return undefined;
  const { InstanceType: name, SupportedUsageClasses: usageClasses = [] } = info;
  const arch = archOf(info);
  const vcpus = info.VCpuInfo?.DefaultVCpus;
  const memoryMiB = info.MemoryInfo?.SizeInMiB;
  const { interfaces, addressesPerInterface } = networkOf(info);
  if (!name || !arch || !vcpus || !memoryMiB || !interfaces || !addressesPerInterface) return undefined;
  const xen = info.Hypervisor === 'xen';
  return {
    name,
    arch,
    vcpus,
    memoryMiB,
    interfaces,
    addressesPerInterface,
    xen,
    gpus,
    ...attachmentsOf(info),
    placementStrategies: info.PlacementGroupInfo?.SupportedStrategies,
    details: detailsOf(info),
    usageClasses,
  };
}

/** By name, in the order of their names. */
export async function describeSpecs(ec2: EC2Client): Promise<ReadonlyMap<string, SoldSpec>> {
  const pages = paginateDescribeInstanceTypes({ client: ec2, pageSize: 100 }, {});
  const specs = await callAwsPaged('DescribeInstanceTypes', pages, (page) =>
    page.InstanceTypes?.flatMap((info) => specOf(info) ?? []),
  );
  if (specs.length === 0) throw new Error('DescribeInstanceTypes listed no usable type');
  return new Map(specs.sort((a, b) => a.name.localeCompare(b.name)).map((spec) => [spec.name, spec]));
}

export const placeKey = (instanceType = '', zone = ''): string => `${instanceType} ${zone}`;

/** The `placeKey` of every type in every zone that offers it. */
export async function describePlaces(ec2: EC2Client): Promise<ReadonlySet<string>> {
  const pages = paginateDescribeInstanceTypeOfferings(
    { client: ec2, pageSize: 1000 },
    { LocationType: 'availability-zone' },
  );
  const places = await callAwsPaged('DescribeInstanceTypeOfferings', pages, (page) =>
    page.InstanceTypeOfferings?.map(({ InstanceType, Location }) => placeKey(InstanceType, Location)),
  );
  if (places.length === 0) throw new Error('DescribeInstanceTypeOfferings listed nothing');
  return new Set(places);
}
