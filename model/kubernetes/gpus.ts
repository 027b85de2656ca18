/** The extended resources that count as GPUs, in limits and wherever else GPUs are counted. */
import { GPU_RESOURCE } from './keys.ts';
import type { Resources } from './quantity.ts';

export const AMD_GPU_RESOURCE = 'amd.com/gpu';
export const NEURON_RESOURCE = 'aws.amazon.com/neuron';

/** Whole devices, and not their cores or partitions. The last three are sold only by a catalog file. */
export const GPU_RESOURCES: readonly string[] = [
  GPU_RESOURCE,
  AMD_GPU_RESOURCE,
  NEURON_RESOURCE,
  'google.com/tpu',
  'habana.ai/gaudi',
  'gpu.intel.com/i915',
];

const IS_GPU = new Set(GPU_RESOURCES);

/** It loops over the few resources that there are, since a plan asks about every instance type. */
export function gpusIn(resources: Resources): number {
  let gpus = 0;
  for (const resource in resources) if (IS_GPU.has(resource)) gpus += resources[resource] ?? 0;
  return gpus;
}

/** Those of `GPU_RESOURCES` that a node has, or that a table has figures for. */
export const gpuResourcesIn = (amounts: Resources): string[] => GPU_RESOURCES.filter((resource) => resource in amounts);
