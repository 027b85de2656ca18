/** An EC2 instance type as the planner sees it. */
import { type Accelerator, ACCELERATOR_LABEL, DEVICES, NEURON_CORE_RESOURCE } from '../../catalog/accelerators.ts';
import {
  type Ec2Hardware,
  eksKubeletSizing,
  eksNodeResources,
  instanceStoreGiB,
  type NodeSizing,
} from './allocatable.ts';
import { attachableResources, type Attachments } from './attachments.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import type { InstanceType, Labels, Offering } from '../../catalog/offering.ts';
import { MIB, type Resources } from '../../kubernetes/quantity.ts';

export interface Ec2Spec extends Ec2Hardware, Attachments {
  name: string;
  /** Whole devices, NVIDIA's unless `kind` says otherwise. The model is as EC2 spells it. */
  gpus?: { count: number; model: string; kind?: Accelerator; coresEach?: number };
  /** The strategies of the placement groups that it may be in. */
  placementStrategies?: readonly string[];
}

/** The EKS images set it on machines with an NVIDIA GPU, and device plugins select by it. */
export const GPU_PRESENT_LABEL = 'nvidia.com/gpu.present';

/** The families from before Nitro. EC2's own "current generation" flag is no guide: it drops m5 and g5. */
const OBSOLETE = new Set('c1 c3 c4 d2 h1 i2 i3 m1 m2 m3 m4 p3 r3 r4 x1 x1e'.split(' '));

export const ec2FamilyOf = (instanceType: string): string => instanceType.replace(/\..*/, '');

function classOf(name: string): string {
  if (name.includes('.metal')) return 'metal';
  if (/^t\d/.test(name)) return 'burstable';
  return OBSOLETE.has(ec2FamilyOf(name)) ? 'obsolete' : 'standard';
}

const hyphenated = (text: string) => (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-');

function devicesOf({ gpus }: Ec2Spec): { resources: Resources; labels: Labels } {
  if (!gpus) return { resources: {}, labels: {} };
  const { count, model, kind = 'nvidia', coresEach } = gpus;
  return {
    resources: { [DEVICES[kind].resource]: count, ...(coresEach && { [NEURON_CORE_RESOURCE]: count * coresEach }) },
    labels: {
      [LABEL.gpuModel]: hyphenated(model),
      ...(kind === 'nvidia' ? { [GPU_PRESENT_LABEL]: 'true' } : { [ACCELERATOR_LABEL]: kind }),
    },
  };
}

export function ec2InstanceType(
  spec: Ec2Spec & { details?: { localNvmeGB?: number } },
  offerings: readonly Offering[],
  node: NodeSizing & { region: string },
): InstanceType {
  const { resources: gpus, labels: gpuLabels } = devicesOf(spec);
  const localNvmeGB = node.instanceStore ? spec.details?.localNvmeGB : undefined;
  const diskGiB = localNvmeGB ? instanceStoreGiB(localNvmeGB) : node.diskGiB;
  const [, category = '', generation = '', size = ''] = /^([a-z]+)(?:-\d+tb)?(\d*).*\.(.*)$/.exec(spec.name) ?? [];
  return {
    name: spec.name,
    arch: spec.arch,
    labels: {
      [LABEL.family]: ec2FamilyOf(spec.name),
      [LABEL.instanceClass]: classOf(spec.name),
      [LABEL.category]: category,
      [LABEL.generation]: generation,
      [LABEL.size]: size,
      [LABEL.cpu]: String(spec.vcpus),
      [LABEL.memory]: String(spec.memoryMiB),
      [LABEL.region]: node.region,
      ...gpuLabels,
    },
    capacity: { cpu: spec.vcpus * 1000, memory: spec.memoryMiB * MIB, ...gpus },
    allocatable: {
      ...eksNodeResources(spec, eksKubeletSizing(spec, node), diskGiB).allocatable,
      ...attachableResources(spec, node),
      ...gpus,
    },
    offerings,
  };
}
