/** The tenancy's limits on cores, memory and GPUs. A test names one with its zone: `standard-e4-core-count PHX-AD-1`. */
import { shapeOf, zoneOf } from '../../model/clouds/oci/instance-type.ts';
import { ApiError } from '../faults.ts';
import type { MachineOrder, Machines } from '../pools/machines.ts';
import type { Route } from '../pools/rest-server.ts';
import type { Charges } from '../quotas.ts';
import { SHAPES } from './catalog.ts';

const coresAndMemory = (series: string) => [`${series}-core-count`, `${series}-memory-count`];

/** By shape. The service has no figures for the last. */
export const LIMIT_NAMES: Record<string, string[]> = {
  'VM.Standard.E4.Flex': coresAndMemory('standard-e4'),
  'VM.Standard.E5.Flex': coresAndMemory('standard-e5'),
  'VM.Standard3.Flex': coresAndMemory('standard3'),
  'VM.Standard.A1.Flex': coresAndMemory('standard-a1'),
  'VM.GPU.A10.1': ['gpu-a10-count'],
  'VM.GPU3.1': ['gpu3-count'],
};

function chargesOf({ instanceType, zone }: MachineOrder): Charges {
  const shape = shapeOf(instanceType);
  const [, ocpus, memoryGiB] = /-(\d+)o-(\d+)g$/.exec(instanceType) ?? [];
  const amounts = ocpus
    ? [ocpus, memoryGiB]
    : [SHAPES.find(({ described }) => described.shape === shape)?.described.gpus];
  return Object.fromEntries((LIMIT_NAMES[shape] ?? []).map((name, n) => [`${name} ${zone}`, Number(amounts[n])]));
}

export const exceedsLimit = (machines: Machines, order: MachineOrder): boolean =>
  machines.quotas.exceededBy(chargesOf(order), () => machines.live().map(chargesOf)) !== undefined;

export const availabilityRoute = (machines: Machines): Route => ({
  action: 'GetResourceAvailability',
  method: 'GET',
  path: /^\/20190729\/services\/compute\/limits\/(?<limit>[^/]+)\/resourceAvailability$/,
  run({ params, query }) {
    const domain = query.get('availabilityDomain');
    if (!domain || !query.get('compartmentId')) throw new ApiError('InvalidParameter', 'A parameter is missing.');
    if (params.limit === 'gpu3-count') throw new ApiError('NotAuthorizedOrNotFound', 'Not found.', 404);
    const name = `${params.limit} ${zoneOf(domain)}`;
    const used = machines.quotas.usedOf(name, machines.live().map(chargesOf));
    return { json: { used, available: Math.max(0, machines.quotas.limitOf(name) - used), effectiveQuotaValue: null } };
  },
});
