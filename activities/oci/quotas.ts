/** What the service limits and compartment quotas leave of each shape's cores, memory and GPUs, by availability domain. */
import type { Logger } from 'pino';
import { cpusOf } from '../../model/catalog/backoff.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { shapeOf, vcpusPerOcpu, zoneOf } from '../../model/clouds/oci/instance-type.ts';
import { gpusIn } from '../../model/kubernetes/gpus.ts';
import { GIB } from '../../model/kubernetes/quantity.ts';
import { type Quota, takenBy } from '../../model/quotas/quota.ts';
import { cachedEach } from '../cached.ts';
import { allPages, type OciClients } from './clients.ts';
import type { OkeCluster } from './cluster.ts';
import { reading } from './errors.ts';
import { HOUR_MS } from '../../model/text/duration.ts';

/** A shape names its limits, and a limit's name tells its unit. One that fits none of these is left to the cloud. */
const UNITS: [names: RegExp, unit: Quota['unit'], amountOf: (type: InstanceType) => number][] = [
  [/-core(-ad)?-count$/, 'OCPUs', (type) => cpusOf(type) / vcpusPerOcpu(shapeOf(type.name))],
  [/-memory-count$/, 'GB', ({ capacity }) => (capacity.memory ?? 0) / GIB],
  [/^gpu[-\w]*(?<!-reserved)-count$/, 'GPUs', ({ capacity }) => gpusIn(capacity)],
];

const capacityTypes = ['on-demand', 'spot'] as const;

interface Sources {
  clients: () => OciClients;
  cluster: () => Promise<OkeCluster>;
  /** The full names of the availability domains that the profiles use. */
  domains: () => Promise<readonly string[]>;
  log: Logger;
}

export function okeQuotaReader({ clients, cluster, domains, log }: Sources) {
  const shapesByLimit = cachedEach(log, (availabilityDomain) => ({
    what: `the limits of the shapes in ${availabilityDomain}`,
    maxAge: HOUR_MS,
    load: () =>
      reading(`list the shapes in ${availabilityDomain}`, async () => {
        const { compartmentId } = await cluster();
        const shapes = await allPages((page) =>
          clients().compute.listShapes({ compartmentId, availabilityDomain, page }),
        );
        const pairs = shapes.flatMap(({ shape, quotaNames }) => (quotaNames ?? []).map((name) => ({ name, shape })));
        return Map.groupBy(pairs, ({ name }) => name);
      }),
  }));

  /** One call at a time, since each limit in each domain takes one. */
  return async (types: readonly InstanceType[]): Promise<Quota[]> => {
    const { compartmentId } = await cluster();
    const quotas: Quota[] = [];
    let asked = 0;
    for (const availabilityDomain of await domains()) {
      const zone = zoneOf(availabilityDomain);
      for (const [name, shapes] of await shapesByLimit(availabilityDomain)()) {
        const [, unit, amountOf] = UNITS.find(([names]) => names.test(name)) ?? [];
        const counted = types.filter((type) => shapes.some(({ shape }) => shape === shapeOf(type.name)));
        const takes = amountOf && takenBy(counted, { zone, capacityTypes }, amountOf);
        if (!unit || !takes?.size) continue;
        asked++;
        const { used, available } = await reading(`read the limit ${name}`, () =>
          clients().limits.getResourceAvailability({ limitName: name, compartmentId, availabilityDomain }),
        );
        if (typeof used === 'number' && typeof available === 'number')
          quotas.push({ name, zone, unit, capacityTypes, limit: used + available, used, takes });
      }
      // OCI answers a caller without the permission as it answers for a limit that has no figures.
      if (asked > 0 && quotas.length === 0)
        throw new Error('OCI tells no limit; the policy may lack "read resource-availability"');
    }
    return quotas;
  };
}
