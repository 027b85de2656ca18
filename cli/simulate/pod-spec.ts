import type { V1PodSpec } from '@kubernetes/client-node';
import { GPU_RESOURCE } from '../../model/kubernetes/keys.ts';
import type { TraceRow } from './simulation.ts';

export function podSpecOf({ cpu, memory, gpus }: Pick<TraceRow, 'cpu' | 'memory' | 'gpus'>): V1PodSpec {
  const requests = { cpu, memory, ...(gpus > 0 && { [GPU_RESOURCE]: String(gpus) }) };
  // As the admission plugin ExtendedResourceToleration adds it.
  const tolerations = gpus > 0 ? [{ key: GPU_RESOURCE, operator: 'Exists', effect: 'NoSchedule' }] : [];
  return { containers: [{ name: 'main', resources: { requests } }], tolerations };
}
