/** What the simulated Azure sells: a few well-known sizes, at their Linux list prices in East US in June 2026. */
import type { Arch } from '../../model/catalog/offering.ts';

export const SUBSCRIPTION = '00000000-0000-4000-8000-000000000001';
export const REGION = 'eastus';
export const ZONES = ['1', '2', '3'];
const SPOT_SHARE = 0.3;

export interface Size {
  name: string;
  arch: Arch;
  vcpus: number;
  memoryGiB: number;
  /** Of its local disk. */
  localGiB: number;
  gpus: number;
  dollars: number;
}

const series = (
  name: string,
  arch: Arch,
  perVcpu: { memoryGiB: number; localGiB?: number },
  prices: number[],
): Size[] =>
  prices.map((dollars, step) => {
    const vcpus = 2 << step;
    const [memoryGiB, localGiB] = [vcpus * perVcpu.memoryGiB, vcpus * (perVcpu.localGiB ?? 0)];
    return { name: `Standard_${name.replace('#', String(vcpus))}`, arch, vcpus, memoryGiB, localGiB, gpus: 0, dollars };
  });

export const SIZES: Size[] = [
  ...series('D#s_v5', 'amd64', { memoryGiB: 4 }, [0.096, 0.192, 0.384, 0.768]),
  ...series('D#_v5', 'amd64', { memoryGiB: 4 }, [0.096]),
  ...series('DC#as_v5', 'amd64', { memoryGiB: 4 }, [0.086]),
  ...series('E#s_v5', 'amd64', { memoryGiB: 8 }, [0.126, 0.252, 0.504, 1.008]),
  ...series('F#s_v2', 'amd64', { memoryGiB: 2, localGiB: 16 }, [0.0846, 0.169, 0.338, 0.677]),
  ...series('D#ps_v5', 'arm64', { memoryGiB: 4 }, [0.077, 0.154, 0.308, 0.616]),
  { name: 'Standard_NC4as_T4_v3', arch: 'amd64', vcpus: 4, memoryGiB: 28, localGiB: 176, gpus: 1, dollars: 0.526 },
  { name: 'Standard_NC8as_T4_v3', arch: 'amd64', vcpus: 8, memoryGiB: 56, localGiB: 352, gpus: 1, dollars: 0.752 },
];

export const dollarsOf = (size: Size, spot: boolean): number =>
  Number((size.dollars * (spot ? SPOT_SHARE : 1)).toFixed(6));

/** `Standard_D4s_v5` is of `standardDSv5Family`. */
export const familyOf = (size: string): string =>
  `standard${size.replace(/^Standard_([A-Z]+)\d+([a-z]*)_/, (_all, series: string, traits: string) => series + traits.toUpperCase())}Family`;

const named = (values: object) => Object.entries(values).map(([name, value]) => ({ name, value: String(value) }));

/** As `Microsoft.Compute/skus` lists them, among things that are not VMs. Ultra Disks are in two zones. */
export const skus = (): object[] => [
  { resourceType: 'disks', name: 'Premium_LRS', locations: [REGION] },
  ...SIZES.map(({ name, arch, vcpus, memoryGiB, localGiB, gpus }) => ({
    resourceType: 'virtualMachines',
    name,
    family: familyOf(name),
    locations: [REGION],
    locationInfo: [
      {
        location: REGION,
        zones: ZONES.toReversed(),
        zoneDetails: [{ Name: ['1', '3'], capabilities: named({ UltraSSDAvailable: 'True' }) }],
      },
    ],
    capabilities: named({
      vCPUs: vcpus,
      vCPUsAvailable: vcpus,
      MemoryGB: memoryGiB,
      CpuArchitectureType: arch === 'arm64' ? 'Arm64' : 'x64',
      MaxDataDiskCount: Math.min(2 * vcpus, 32),
      PremiumIO: /\d[a-z]*s_/.test(name) ? 'True' : 'False',
      AcceleratedNetworkingEnabled: 'True',
      LowPriorityCapable: 'True',
      EphemeralOSDiskSupported: localGiB > 0 ? 'True' : 'False',
      MaxResourceVolumeMB: localGiB * 1024,
      ...(gpus > 0 && { GPUs: gpus }),
    }),
    restrictions: [],
  })),
];

/** As the Retail Prices API lists them, with the rows that a reader has to pass over. */
export const priceRows = (): object[] =>
  SIZES.flatMap((size) => {
    const short = size.name.replace('Standard_', '').replaceAll('_', ' ');
    const row = (suffix: string, retailPrice: number, more = {}) => ({
      currencyCode: 'USD',
      retailPrice,
      armRegionName: REGION,
      effectiveStartDate: '2024-01-01T00:00:00Z',
      meterName: `${short}${suffix}`,
      productName: 'Virtual Machines Series',
      skuName: `${short}${suffix}`,
      serviceName: 'Virtual Machines',
      unitOfMeasure: '1 Hour',
      type: 'Consumption',
      armSkuName: size.name,
      ...more,
    });
    return [
      row('', size.dollars),
      row('', size.dollars * 2, { productName: 'Virtual Machines Series Windows' }),
      row(' Spot', dollarsOf(size, true)),
      row(' Spot', size.dollars, { effectiveEndDate: '2024-06-30T23:59:00Z' }),
      row(' Low Priority', size.dollars / 5),
    ];
  });
