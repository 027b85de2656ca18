/** An Azure VM size as the planner sees it, with what an AKS kubelet keeps for itself. */
import { attachLimit } from '../../catalog/attach-limits.ts';
import { GPU_RESOURCE, LABEL } from '../../kubernetes/keys.ts';
import { banded, type Bands } from '../kubelet-reserves.ts';
import { type Arch, type InstanceType, type Labels, type Offering, zoneLabelsOf } from '../../catalog/offering.ts';
import { GIB, MIB, type Resources } from '../../kubernetes/quantity.ts';
import { AZURE_DISK_DRIVER } from '../../kubernetes/storage.ts';
import { type Sku, skuLabels } from './sku-labels.ts';

export const AKS_DOMAIN = 'kubernetes.azure.com';
/** What a node that is in no availability zone has in its zone label. */
export const NO_ZONE = '0';
export const SPOT_TAINT = { key: `${AKS_DOMAIN}/scalesetpriority`, value: 'spot', effect: 'NoSchedule' } as const;

export interface AksSize extends Sku {
  arch: Arch;
}

export interface AksNetwork {
  overlay: boolean;
  cilium: boolean;
}

interface AksNode {
  region: string;
  nodeResourceGroup: string;
  maxPods: number;
  diskGiB: number;
  osSku?: string;
  ultraSsd?: boolean;
  artifactStreaming?: boolean;
  network?: AksNetwork;
}

/** `Standard_D4s_v5` and `Standard_E8-2s_v5` are of `Ds_v5` and `Es_v5`. */
const aksFamilyOf = (size: string): string => size.replace(/^Standard_([A-Z]+)\d+(-\d+)?/, '$1');

/** The series that Azure has retired or lists as of a previous generation. */
const OBSOLETE = /^(Am?(_v2)?|DS?(_v2)?|Fs?|GS?|Ls|NCr?s?(_v[23])?|NVs?(_v[23])?)$/;

/** `name` is that of a size or of a family. */
export const isConfidential = (name: string): boolean => /^(Standard_)?[DE]C/.test(name);

function classOf(family: string): string {
  if (family.startsWith('B')) return 'burstable';
  if (isConfidential(family)) return 'confidential';
  return OBSOLETE.test(family) ? 'obsolete' : 'standard';
}

// prettier-ignore
const MILLI_CPU_PER_CORE: Bands = [[1, 60], [2, 40], [4, 20], [Infinity, 10]];

/**
 * A low estimate of a Node's `status.capacity` and `status.allocatable` from Kubernetes 1.29 on, without GPUs. Azure
 * publishes neither the memory that the hypervisor and the kernel take nor what the file system takes of the disk.
 */
export function aksNodeResources(
  { vcpus, memoryMiB }: Pick<AksSize, 'vcpus' | 'memoryMiB'>,
  { maxPods: pods, diskGiB }: Pick<AksNode, 'maxPods' | 'diskGiB'>,
): { capacity: Resources; allocatable: Resources } {
  const cpu = vcpus * 1000;
  const memory = (memoryMiB - Math.ceil((memoryMiB * 75) / 1000)) * MIB;
  const reservedMiB = Math.min(20 * pods + 50, Math.ceil(memoryMiB / 4));
  const disk = Math.floor(diskGiB * GIB * 0.95);
  const evictionMargin = { memory: 100 * MIB, disk: Math.ceil(disk / 10) };
  return {
    capacity: { cpu, memory, pods, 'ephemeral-storage': disk },
    allocatable: {
      cpu: cpu - banded(vcpus, MILLI_CPU_PER_CORE),
      memory: memory - reservedMiB * MIB - evictionMargin.memory,
      pods,
      'ephemeral-storage': disk - evictionMargin.disk,
    },
  };
}

/** As AKS writes it. A label's value has no brackets and at most 63 characters, and ends in a letter or digit. */
function groupAsLabel(resourceGroup: string): string {
  const cut = resourceGroup.replace(/[()]/g, '-').slice(0, 63);
  return /[-_.]$/.test(cut) ? `${cut.slice(0, 62)}z` : cut;
}

/** AKS's own DaemonSets select by some of these, so without them the planner would reserve no resources for those. */
function aksLabels({ gpus, vcpus }: AksSize, node: AksNode): Labels {
  const labels = {
    cluster: groupAsLabel(node.nodeResourceGroup),
    mode: 'user',
    role: 'agent',
    priority: 'regular',
    'os-sku': node.osSku ?? 'Ubuntu',
    'sku-cpu': String(vcpus),
    ...(gpus && { accelerator: 'nvidia' }),
    ...(node.network?.cilium && { 'ebpf-dataplane': 'cilium' }),
    ...(node.network?.overlay && { 'azure-cni-overlay': 'true', 'podnetwork-type': 'overlay' }),
    ...(node.artifactStreaming && { 'artifactstreaming-enabled': 'true' }),
  };
  return Object.fromEntries(Object.entries(labels).map(([key, value]) => [`${AKS_DOMAIN}/${key}`, value]));
}

const labelsIn = (zone: string): Labels => ({ 'topology.disk.csi.azure.com/zone': zone === NO_ZONE ? '' : zone });

export function aksInstanceType(size: AksSize, offerings: readonly Offering[], node: AksNode): InstanceType {
  const family = aksFamilyOf(size.name);
  const gpus: Resources = size.gpus ? { [GPU_RESOURCE]: size.gpus.count } : {};
  const maxDisks = size.details?.maxDataDisks;
  const disks = maxDisks === undefined ? {} : attachLimit(AZURE_DISK_DRIVER, maxDisks);
  const zones = offerings.map(({ zone }) => zone);
  return {
    name: size.name,
    arch: size.arch,
    labels: {
      [LABEL.family]: family,
      [LABEL.instanceClass]: classOf(family),
      [LABEL.region]: node.region,
      ...(size.gpus && { [LABEL.gpuModel]: size.gpus.model }),
      ...aksLabels(size, node),
      ...skuLabels(size, node.ultraSsd ?? false),
    },
    zoneLabels: zoneLabelsOf(zones, labelsIn),
    capacity: { cpu: size.vcpus * 1000, memory: size.memoryMiB * MIB, ...gpus },
    allocatable: { ...aksNodeResources(size, node).allocatable, ...gpus, ...disks },
    offerings,
    spot: { labels: { [SPOT_TAINT.key]: 'spot', [`${AKS_DOMAIN}/priority`]: 'spot' }, taints: [SPOT_TAINT] },
  };
}
