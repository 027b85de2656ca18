/** What the simulated region sells, at the list prices of us-central1 in mid-2026. */
import { gceFamilyOf, type GceMachine, type Gpus, LOCAL_SSD_GIB } from '../../model/clouds/gcp/machines.ts';
import { type PriceMicros, toMicros } from '../../model/catalog/money.ts';

export const PROJECT = 'neap-lab';
export const REGION = 'us-central1';
export const ZONES = ['a', 'b', 'c'].map((letter) => `${REGION}-${letter}`);

/** Dollars per hour: on demand, then spot. */
type Rate = [number, number];

const FAMILIES: Record<string, { sku: string; core: Rate; gib: Rate }> = {
  e2: { sku: 'E2 Instance', core: [0.02181159, 0.01309], gib: [0.00292353, 0.001754] },
  n1: { sku: 'N1 Predefined Instance', core: [0.031611, 0.01115], gib: [0.004237, 0.001494] },
  n2: { sku: 'N2 Instance', core: [0.031611, 0.01499], gib: [0.004237, 0.00201] },
  n2d: { sku: 'N2D AMD Instance', core: [0.027502, 0.01386], gib: [0.003686, 0.001857] },
  n4: { sku: 'N4 Instance', core: [0.03119, 0.01782], gib: [0.00354, 0.002024] },
  c2: { sku: 'Compute optimized', core: [0.033982, 0.01622], gib: [0.004555, 0.002175] },
  t2a: { sku: 'T2A Arm Instance', core: [0.0249, 0.0106], gib: [0.0034, 0.001448] },
  g2: { sku: 'G2 Instance', core: [0.024988212, 0.01405], gib: [0.002927448, 0.001646] },
};
const GPUS: Record<string, { sku: string; rate: Rate }> = {
  'nvidia-tesla-t4': { sku: 'Nvidia Tesla T4 GPU', rate: [0.35, 0.11] },
  'nvidia-l4': { sku: 'Nvidia L4 GPU', rate: [0.56004024, 0.3148] },
};
const SSD_GIB_MONTH: Rate = [0.08, 0.032];

function sizes(kind: string, gibPerCore: number, counts: number[], more: Partial<GceMachine> = {}): GceMachine[] {
  return counts.map((vcpus) => ({
    machineType: `${kind}-${vcpus}`,
    arch: 'amd64',
    vcpus,
    memoryMiB: vcpus * gibPerCore * 1024,
    ...more,
  }));
}

const MACHINES = [
  ...sizes('e2-standard', 4, [2, 4, 8, 16]),
  ...sizes('e2-highcpu', 1, [4, 8, 16]),
  ...sizes('e2-highmem', 8, [2, 4, 8]),
  ...sizes('n1-standard', 3.75, [4, 8]),
  ...sizes('n2-standard', 4, [2, 4, 8, 16]),
  ...sizes('n2d-standard', 4, [4]),
  ...sizes('n4-standard', 4, [4]),
  ...sizes('c2-standard', 4, [4, 8]),
  ...sizes('t2a-standard', 4, [2, 4, 8], { arch: 'arm64' }),
  ...sizes('g2-standard', 4, [4, 8], { gpus: { accelerator: 'nvidia-l4', count: 1 } }),
];

/** As in the real region, the zones differ: the first has no C2, and the last no T4. */
export const machinesIn = (zone: string): GceMachine[] =>
  MACHINES.filter(({ machineType }) => zone !== ZONES[0] || gceFamilyOf(machineType) !== 'c2');

export const acceleratorsIn = (zone: string): Gpus[] => [
  { accelerator: 'nvidia-l4', count: 8 },
  ...(zone === ZONES[2] ? [] : [{ accelerator: 'nvidia-tesla-t4', count: 4 }]),
];

export function billedPrice(
  { machineType, vcpus, memoryMiB, gpus }: GceMachine,
  ssds: number,
  spot: boolean,
): PriceMicros {
  const at = spot ? 1 : 0;
  const { core, gib } = FAMILIES[gceFamilyOf(machineType)]!;
  const ofGpus = gpus ? gpus.count * GPUS[gpus.accelerator]!.rate[at] : 0;
  const ofSsds = (ssds * LOCAL_SSD_GIB * SSD_GIB_MONTH[at]) / 730;
  return toMicros(vcpus * core[at] + (memoryMiB / 1024) * gib[at] + ofGpus + ofSsds);
}

function sku(description: string, usageType: string, usageUnit: string, dollars: number, region = REGION) {
  const unitPrice = { currencyCode: 'USD', units: String(Math.floor(dollars)), nanos: Math.round((dollars % 1) * 1e9) };
  const pricingExpression = { usageUnit, tieredRates: [{ startUsageAmount: 0, unitPrice }] };
  return {
    description,
    category: { serviceDisplayName: 'Compute Engine', usageType },
    serviceRegions: [region],
    pricingInfo: [{ effectiveTime: '2026-01-01T00:00:00Z', pricingExpression }],
  };
}

const prefixed = (name: string, unit: string, [onDemand, spot]: Rate) => [
  sku(`${name} running in Americas`, 'OnDemand', unit, onDemand),
  sku(`Spot Preemptible ${name} running in Americas`, 'Preemptible', unit, spot),
];

export const SKUS = [
  ...Object.values(FAMILIES).flatMap(({ sku: name, core, gib }) => [
    ...prefixed(`${name} Core`, 'h', core),
    ...prefixed(`${name} Ram`, 'GiBy.h', gib),
  ]),
  ...Object.values(GPUS).flatMap(({ sku: name, rate }) => [
    sku(`${name} running in Americas`, 'OnDemand', 'h', rate[0]),
    sku(`${name} attached to Spot Preemptible VMs running in Americas`, 'Preemptible', 'h', rate[1]),
  ]),
  sku('SSD backed Local Storage', 'OnDemand', 'GiBy.mo', SSD_GIB_MONTH[0]),
  sku('SSD backed Local Storage attached to Spot Preemptible VMs', 'Preemptible', 'GiBy.mo', SSD_GIB_MONTH[1]),
  // These look alike, and are not what a node costs.
  sku('N2 Custom Instance Core running in Americas', 'OnDemand', 'h', 0.033174),
  sku('N2 Sole Tenancy Instance Core running in Americas', 'OnDemand', 'h', 0.034772),
  sku('Commitment v1: E2 Cpu in Americas for 1 Year', 'Commit1Yr', 'h', 0.013741),
  sku('E2 Instance Core running in Frankfurt', 'OnDemand', 'h', 0.028103, 'europe-west3'),
];
