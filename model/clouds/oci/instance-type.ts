/** An OCI shape at one size, as the planner sees it. */
import { attachLimit } from '../../catalog/attach-limits.ts';
import type { NodeSettings } from '../../config/config.ts';
import { GPU_RESOURCE, LABEL } from '../../kubernetes/keys.ts';
import type { Arch, CapacityType, InstanceType, Labels, Offering } from '../../catalog/offering.ts';
import { type OkeHardware, type OkeKubeletSizing, okeNodeResources } from './allocatable.ts';
import { MIB, type Resources } from '../../kubernetes/quantity.ts';
import type { Taint } from '../../kubernetes/taint.ts';

export interface ShapeSize extends OkeHardware {
  shape: string;
  ocpus: number;
  vnics: number;
  /** NVIDIA GPUs. */
  gpus?: { count: number; model: string };
}

export const PREEMPTIBLE = 'oci.oraclecloud.com/oke-is-preemptible';
/** OKE gives it to every node, and its DaemonSet `proxymux-client` selects by it. */
export const PROXYMUX_LABEL = 'node.info.ds_proxymux_client';
const BLOCK_VOLUMES = attachLimit('blockvolume.csi.oraclecloud.com', 32);
const PREEMPTIBLE_TAINT: Taint = { key: PREEMPTIBLE, effect: 'NoSchedule' };
const GPU_TAINT: Taint = { key: GPU_RESOURCE, value: 'present', effect: 'NoSchedule' };
const SPOT = { labels: { [PREEMPTIBLE]: 'true' }, taints: [PREEMPTIBLE_TAINT] };

export const isFlexible = (shape: string): boolean => shape.endsWith('.Flex');
export const archOf = (shape: string): Arch => (/\.Standard\.A\d/.test(shape) ? 'arm64' : 'amd64');
export const vcpusPerOcpu = (shape: string): number => (shape.includes('.Standard.A1.') ? 1 : 2);

/** `VM.Standard.E4.Flex-2o-16g` has 2 OCPUs and 16 GB. Stored, in labels, tags and the names of pools. */
export const okeTypeName = ({ shape, ocpus, memoryGiB }: Pick<ShapeSize, 'shape' | 'ocpus' | 'memoryGiB'>): string =>
  isFlexible(shape) ? `${shape}-${ocpus}o-${memoryGiB}g` : shape;

export const shapeOf = (instanceType: string): string => instanceType.replace(/(?<=\.Flex)-.*/, '');

/** A Node's zone label lacks the tenancy's prefix: `Uocm:PHX-AD-1` is `PHX-AD-1`. */
export const zoneOf = (availabilityDomain: string): string => availabilityDomain.replace(/^.*:/, '');

export const cloudTaints = ({ gpus }: ShapeSize, capacityType: CapacityType): Taint[] => [
  ...(gpus ? [GPU_TAINT] : []),
  ...(capacityType === 'spot' ? SPOT.taints : []),
];

function classOf(shape: string): string {
  if (shape.startsWith('BM.')) return 'metal';
  return /^VM\.(Standard\.E3|Standard2|DenseIO2|GPU2)\./.test(shape) ? 'obsolete' : 'standard';
}

export function okeInstanceType(
  size: ShapeSize,
  offerings: readonly Offering[],
  node: { region: string; sizing: OkeKubeletSizing } & Pick<NodeSettings['oci'], 'diskGiB'>,
): InstanceType {
  const name = okeTypeName(size);
  const gpus: Resources = size.gpus ? { [GPU_RESOURCE]: size.gpus.count } : {};
  // OKE's device plugin selects by the label that is named like the resource.
  const gpuLabels: Labels = size.gpus ? { [LABEL.gpuModel]: size.gpus.model, [GPU_RESOURCE]: 'true' } : {};
  return {
    name,
    arch: archOf(size.shape),
    labels: {
      [LABEL.instanceType]: size.shape,
      [LABEL.typeName]: name,
      [LABEL.family]: size.shape.replace(/\.[^.]+$/, ''),
      [LABEL.instanceClass]: classOf(size.shape),
      [LABEL.region]: node.region,
      [PROXYMUX_LABEL]: 'true',
      ...gpuLabels,
    },
    capacity: { cpu: size.vcpus * 1000, memory: size.memoryGiB * 1024 * MIB, ...gpus },
    allocatable: { ...okeNodeResources(size, node.sizing, node.diskGiB).allocatable, ...gpus, ...BLOCK_VOLUMES },
    offerings,
    taints: cloudTaints(size, 'on-demand'),
    spot: SPOT,
  };
}
