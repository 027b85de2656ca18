/** The labels `karpenter.k8s.aws/instance-*`, with the values that Karpenter gives them, since workloads select by them. */
import * as z from 'zod';
import { type Labels, prefixedLabels } from '../../catalog/offering.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import type { Ec2Spec } from './instance-type.ts';

export const EC2_PREFIX = 'karpenter.k8s.aws/instance-';

/** What EC2 says of a type that only these labels need. Stored in the catalog's ConfigMap, so every field is optional. */
export const ec2DetailsSchema = z
  .object({
    /** Empty for bare metal. */
    hypervisor: z.string(),
    cpuManufacturer: z.string(),
    clockMhz: z.number(),
    /** The baseline, over all network cards. */
    networkMbps: z.number(),
    /** The maximum, for a type that is EBS-optimized by default. */
    ebsMbps: z.number(),
    encryptsInTransit: z.boolean(),
    /** All its instance-store disks together, if they are NVMe. */
    localNvmeGB: z.number(),
    /** Of one GPU. */
    gpuMemoryMiB: z.number(),
  })
  .partial();

export type Ec2Details = z.infer<typeof ec2DetailsSchema>;

export interface DescribedSpec extends Ec2Spec {
  details?: Ec2Details;
}

/** Karpenter only replaces spaces. Any other character that a label cannot hold would stop the kubelet. */
const kebabCase = (text: string) => (text.toLowerCase().match(/[a-z0-9]+(?:[_.][a-z0-9]+)*/g) ?? []).join('-');

/** Every label has an entry, which is undefined if the type lacks it. */
function valuesOf({ gpus, details = {} }: Pick<DescribedSpec, 'gpus' | 'details'>, own: Labels) {
  const [neuron, gpu] = gpus?.kind === 'neuron' ? [gpus, undefined] : [undefined, gpus];
  return {
    category: own[LABEL.category],
    family: own[LABEL.family],
    generation: own[LABEL.generation],
    size: own[LABEL.size],
    cpu: own[LABEL.cpu],
    memory: own[LABEL.memory],
    'capability-flex': own[LABEL.family]?.includes('-flex'),
    tenancy: 'default',
    hypervisor: details.hypervisor,
    'cpu-manufacturer': details.cpuManufacturer && kebabCase(details.cpuManufacturer),
    'cpu-sustained-clock-speed-mhz': details.clockMhz,
    'network-bandwidth': details.networkMbps,
    'ebs-bandwidth': details.ebsMbps,
    'encryption-in-transit-supported': details.encryptsInTransit,
    'local-nvme': details.localNvmeGB,
    'gpu-name': gpu && kebabCase(gpu.model),
    'gpu-manufacturer': gpu && (gpu.kind ?? 'nvidia'),
    'gpu-count': gpu?.count,
    'gpu-memory': gpu && details.gpuMemoryMiB,
    'accelerator-name': neuron && kebabCase(neuron.model),
    'accelerator-manufacturer': neuron && 'aws',
    'accelerator-count': neuron?.count,
  };
}

export const EC2_LABELS: readonly string[] = Object.keys(valuesOf({}, {})).map((name) => EC2_PREFIX + name);

/** `own` are the type's labels under `neap.sh`. */
export function karpenterLabelsOf(spec: DescribedSpec, own: Labels): Labels {
  return prefixedLabels(EC2_PREFIX, valuesOf(spec, own));
}
