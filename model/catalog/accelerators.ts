/** The kinds of accelerator that a node can be bought for, and how each shows on its Node. */
import { AMD_GPU_RESOURCE, NEURON_RESOURCE } from '../kubernetes/gpus.ts';
import { GPU_RESOURCE, LABEL } from '../kubernetes/keys.ts';
import type { Labels } from './offering.ts';

export const ACCELERATORS = ['nvidia', 'amd', 'neuron'] as const;
export type Accelerator = (typeof ACCELERATORS)[number];

/** On nodes whose accelerator is not NVIDIA's. Stored. */
export const ACCELERATOR_LABEL = 'neap.sh/accelerator';

export const NEURON_CORE_RESOURCE = 'aws.amazon.com/neuroncore';

/**
 * Sharing and partitioning change a resource's count and name. `prefix` is what all of its names begin with. `driver`
 * is the DRA driver that takes the place of the device plugin.
 */
export const DEVICES: Record<Accelerator, { resource: string; prefix: string; driver: string }> = {
  nvidia: { resource: GPU_RESOURCE, prefix: 'nvidia.com/', driver: 'gpu.nvidia.com' },
  amd: { resource: AMD_GPU_RESOURCE, prefix: 'amd.com/', driver: 'gpu.amd.com' },
  neuron: { resource: NEURON_RESOURCE, prefix: 'aws.amazon.com/neuron', driver: 'neuron.aws.com' },
};

export const acceleratorOf = (labels: Labels): Accelerator | undefined =>
  ACCELERATORS.find((kind) => kind === labels[ACCELERATOR_LABEL]) ?? (LABEL.gpuModel in labels ? 'nvidia' : undefined);

const ACCELERATOR_WORD = /(^|[./_-])(v?gpus?|tpu|npu|gaudi|neuron(core|device)?|accelerator)($|[./_-])/;

/** Whether an extended resource or a DRA driver is an accelerator's, including those that Neap does not know by vendor. */
export const namesAccelerator = (name: string): boolean =>
  Object.values(DEVICES).some(({ prefix }) => name.startsWith(prefix)) || ACCELERATOR_WORD.test(name);
