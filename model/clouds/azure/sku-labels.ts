/** The labels that describe a VM size, with the names and values that Karpenter's Azure provider gives them. */
import { type Labels, prefixedLabels } from '../../catalog/offering.ts';

export const SKU_PREFIX = 'karpenter.azure.com/sku-';
export const PREMIUM_LABEL = `${SKU_PREFIX}storage-premium-capable`;
export const ULTRA_SSD_LABEL = `${SKU_PREFIX}storage-ultra-ssd`;

/** What Compute's list of sizes says beyond a size's name. A catalog that an earlier release stored has none of it. */
export interface SkuDetails {
  /** With those that a constrained size, such as `Standard_E8-2s_v5`, turns off. */
  allVcpus: number;
  maxDataDisks?: number;
  premiumIo: boolean;
  acceleratedNetworking: boolean;
  /** Of the first local disk that can hold an ephemeral OS disk, in units of 10^9 bytes. */
  ephemeralOsGB: number;
}

export interface Sku {
  name: string;
  vcpus: number;
  memoryMiB: number;
  /** Whole NVIDIA GPUs. */
  gpus?: { count: number; model: string };
  details?: SkuDetails;
}

/** `Standard_NC4as_T4_v3` has the letters `NC`, the features `as` and the version 3. */
function partsOf(name: string) {
  const [, letters = '', features = ''] = /^Standard_([A-Z]+)\d+(?:-\d+)?([a-zA-Z]*)/.exec(name) ?? [];
  return { letters, features, version: /_[vV](\d+)$/.exec(name)?.[1] };
}

/** Azure marks premium storage with an `s`, which the oldest series write as `DS` or `GS`. True for any other name. */
export function isPremiumByName(name: string): boolean {
  const { letters, features } = partsOf(name);
  return letters === '' || features.includes('s') || letters.endsWith('S');
}

/** Every label has an entry, which is undefined if the size lacks it. */
function valuesOf({ name, vcpus, memoryMiB, gpus, details }: Sku, ultraSsd: boolean) {
  const { letters, features, version } = partsOf(name);
  return {
    name,
    family: letters[0],
    series: `${letters}${features}${version ? `_v${version}` : ''}`,
    version: version ?? 1,
    cpu: details?.allVcpus ?? (name.includes('-') ? undefined : vcpus),
    memory: memoryMiB,
    'gpu-count': gpus?.count ?? 0,
    'gpu-name': gpus?.model.toUpperCase(),
    'gpu-manufacturer': gpus && 'nvidia',
    'networking-accelerated': details?.acceleratedNetworking,
    'storage-premium-capable': details?.premiumIo ?? isPremiumByName(name),
    'storage-ephemeralos-maxsize': details?.ephemeralOsGB || undefined,
    'storage-ultra-ssd': ultraSsd,
  };
}

const NO_SKU: Sku = { name: '', vcpus: 0, memoryMiB: 0 };
export const SKU_LABELS: readonly string[] = Object.keys(valuesOf(NO_SKU, false)).map((name) => SKU_PREFIX + name);

export function skuLabels(sku: Sku, ultraSsd: boolean): Labels {
  return prefixedLabels(SKU_PREFIX, valuesOf(sku, ultraSsd));
}
