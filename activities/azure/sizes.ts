/** The VM sizes that the subscription may use in a region. */
import type { ResourceSku } from '@azure/arm-compute';
import { list } from '@azure/arm-compute/api/resourceSkus';
import * as z from 'zod';
import type { AksSize } from '../../model/clouds/azure/instance-type.ts';
import { type Azure, everyPage } from './clients.ts';
import { zoneLabel } from './cluster.ts';

export interface SoldSize extends AksSize {
  zones: string[];
  ultraSsdZones: string[];
  spot: boolean;
  /** The largest ephemeral OS disk that fits on it. */
  ephemeralGiB: number;
  /** A size with constrained vCPUs takes as much quota as the full one. Release 0.1.0 did not store this. */
  quota?: { family: string; vcpus: number };
}

/** A stored format, in the catalog's ConfigMap. Only optional fields may be added. */
export const soldSizeSchema: z.ZodType<SoldSize> = z.object({
  name: z.string(),
  arch: z.enum(['amd64', 'arm64']),
  vcpus: z.number(),
  memoryMiB: z.number(),
  gpus: z.object({ count: z.number(), model: z.string() }).optional(),
  details: z
    .object({
      allVcpus: z.number(),
      maxDataDisks: z.number().optional(),
      premiumIo: z.boolean(),
      acceleratedNetworking: z.boolean(),
      ephemeralOsGB: z.number(),
    })
    .optional(),
  zones: z.array(z.string()),
  ultraSsdZones: z.array(z.string()),
  spot: z.boolean(),
  ephemeralGiB: z.number(),
  quota: z.object({ family: z.string(), vcpus: z.number() }).optional(),
});

/** Azure reports how many GPUs a size has, but not their vendor. Sizes with a fraction of a GPU match none of these. */
const NVIDIA_MODELS: [RegExp, string][] = [
  [/_(T4|A100|H100|H200|GB200)_/, '$1'],
  [/_NV(36|72)adm?s_A10_v5$/, 'a10'],
  [/_NC\d+r?s_v3$|_ND40rs_v2$/, 'v100'],
  [/_NV\d+s_v3$/, 'm60'],
  [/_ND96asr_v4$/, 'a100'],
];

function gpuModelOf(name: string): string | undefined {
  const [pattern, model] = NVIDIA_MODELS.find(([each]) => each.test(name)) ?? [];
  return pattern && model && pattern.exec(name)?.[0].replace(pattern, model).toLowerCase();
}

function zonesOf({ locationInfo, restrictions = [] }: ResourceSku, region: string) {
  const here = locationInfo?.find(({ location }) => location?.toLowerCase() === region);
  const closed = restrictions.flatMap(({ restrictionInfo }) => restrictionInfo?.zones ?? []);
  const all = here?.zones?.length ? here.zones.filter((zone) => !closed.includes(zone)).sort() : [undefined];
  const ultra = (here?.zoneDetails ?? []).filter(({ capabilities }) =>
    capabilities?.some(({ name, value }) => name === 'UltraSSDAvailable' && value === 'True'),
  );
  // If such an entry's zones are missing from the response, all zones are offered, and AKS refuses a wrong one.
  const hasUltra = (zone?: string) => ultra.some(({ name }) => name?.includes(zone ?? '') ?? true);
  const labels = (zones: (string | undefined)[]) => zones.map((zone) => zoneLabel(region, zone));
  return { zones: labels(all), ultraSsdZones: labels(all.filter(hasUltra)) };
}

function capabilitiesOf({ capabilities = [] }: ResourceSku) {
  const text = (key: string) => capabilities.find((capability) => capability.name === key)?.value;
  return { text, amount: (key: string) => Number(text(key)) || 0 };
}

function detailsOf(sku: ResourceSku): Pick<SoldSize, 'details' | 'ephemeralGiB'> {
  const { text, amount } = capabilitiesOf(sku);
  const localMiB =
    text('EphemeralOSDiskSupported') === 'True'
      ? [amount('NvmeDiskSizeInMiB'), amount('CachedDiskBytes') / 2 ** 20, amount('MaxResourceVolumeMB')]
      : [];
  const osDisksMiB = localMiB.slice(text('SupportedEphemeralOSDiskPlacements')?.includes('NvmeDisk') ? 0 : 1);
  return {
    ephemeralGiB: Math.floor(Math.max(0, ...localMiB) / 1024),
    details: {
      allVcpus: amount('vCPUs'),
      maxDataDisks: amount('MaxDataDiskCount') || undefined,
      premiumIo: text('PremiumIO') === 'True',
      acceleratedNetworking: text('AcceleratedNetworkingEnabled') === 'True',
      ephemeralOsGB: Math.floor(((osDisksMiB.find(Boolean) ?? 0) * 2 ** 20) / 1e9),
    },
  };
}

export function vmSizeOf(sku: ResourceSku, region: string): SoldSize | undefined {
  const { name = '', resourceType, restrictions = [] } = sku;
  if (resourceType !== 'virtualMachines' || !/^Standard_(?!.*Promo)/.test(name)) return undefined;
  if (restrictions.some(({ type }) => type === 'Location')) return undefined;
  const { text, amount } = capabilitiesOf(sku);

  const vcpus = amount('vCPUsAvailable') || amount('vCPUs');
  const memoryMiB = Math.floor(amount('MemoryGB') * 1024);
  // AKS takes nothing smaller.
  if (vcpus < 2 || memoryMiB <= 2048) return undefined;
  const [count, model] = [amount('GPUs'), gpuModelOf(name)];
  // Pods could not ask for any other accelerator, and plain pods are not to pay for one.
  if ((count > 0 || name.startsWith('Standard_N')) && !(model && count >= 1)) return undefined;

  return {
    name,
    arch: text('CpuArchitectureType') === 'Arm64' ? 'arm64' : 'amd64',
    vcpus,
    memoryMiB,
    ...(model && { gpus: { count, model } }),
    ...(sku.family && { quota: { family: sku.family, vcpus: amount('vCPUs') } }),
    ...zonesOf(sku, region),
    ...detailsOf(sku),
    spot: text('LowPriorityCapable') === 'True',
  };
}

export async function readVmSizes({ compute }: Azure, region: string): Promise<SoldSize[]> {
  const skus = await everyPage(list(compute, { filter: `location eq '${region}'` }));
  const sizes = skus.flatMap((sku) => vmSizeOf(sku, region) ?? []);
  if (sizes.length === 0) throw new Error(`Azure listed no VM sizes for ${region}`);
  return sizes.sort((a, b) => (a.name < b.name ? -1 : 1));
}
