/** The project's quotas of vCPUs and GPUs in the region. */
import * as z from 'zod';
import { cpusOf } from '../../model/catalog/backoff.ts';
import { type InstanceType, instanceFamilyOf } from '../../model/catalog/offering.ts';
import { SHARED_QUOTA } from '../../model/clouds/gcp/cloud.ts';
import { gpusIn } from '../../model/kubernetes/gpus.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Quota, takenBy } from '../../model/quotas/quota.ts';
import type { Google } from './google.ts';

const regionSchema = z.object({
  quotas: z.array(z.object({ metric: z.string(), limit: z.number(), usage: z.number().default(0) })).default([]),
});

type Metrics = Partial<Record<Quota['unit'], { standard: string; preemptible: string }>>;

/**
 * A type that comes with GPUs needs only their quota. A shared core takes less than its vCPUs, so it is left to the
 * cloud, as are the newest families, whose quotas the region does not list.
 */
function metricsOf(type: InstanceType): Metrics {
  const family = instanceFamilyOf(type);
  const accelerator = type.labels['cloud.google.com/gke-accelerator'];
  const gpus = accelerator && `${accelerator.replace('tesla-', '').replaceAll('-', '_').toUpperCase()}_GPUS`;
  const isShared = SHARED_QUOTA.includes(family);
  const takesCpus = (isShared || !gpus) && type.labels[LABEL.instanceClass] !== 'burstable';
  const standard = isShared ? 'CPUS' : `${family.toUpperCase()}_CPUS`;
  return {
    ...(takesCpus && { vCPUs: { standard, preemptible: 'PREEMPTIBLE_CPUS' } }),
    ...(gpus && { GPUs: { standard: gpus, preemptible: `PREEMPTIBLE_${gpus}` } }),
  };
}

/** Spot VMs use the standard quota until the project is granted a preemptible one, and from then on only that. */
export async function readGceQuotas(google: Google, types: readonly InstanceType[]): Promise<Quota[]> {
  const request = { path: `regions/${google.region}`, query: { fields: 'quotas' } };
  const { quotas } = await google.rest('regions.get', request, regionSchema);
  const granted = new Set(quotas.filter(({ limit }) => limit !== 0).map(({ metric }) => metric));
  const metrics = new Map(types.map((type) => [type, metricsOf(type)]));

  return quotas.flatMap(({ metric: name, limit, usage: used }) => {
    const unit = name.endsWith('_GPUS') ? 'GPUs' : 'vCPUs';
    const isPreemptible = name.startsWith('PREEMPTIBLE_');
    const counted = types.filter(
      (type) => metrics.get(type)?.[unit]?.[isPreemptible ? 'preemptible' : 'standard'] === name,
    );
    const preemptible = counted[0] && metrics.get(counted[0])?.[unit]?.preemptible;
    if (!preemptible || limit < 0 || (isPreemptible && limit === 0)) return [];
    const regular: Quota['capacityTypes'] = granted.has(preemptible) ? ['on-demand'] : ['on-demand', 'spot'];
    const capacityTypes = isPreemptible ? (['spot'] as const) : regular;
    const takes = takenBy(counted, { capacityTypes }, (type) =>
      unit === 'GPUs' ? gpusIn(type.capacity) : cpusOf(type),
    );
    return { name, unit, capacityTypes, limit, used, takes };
  });
}
