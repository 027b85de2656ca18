import type { DeviceGroup } from '../kubernetes/devices.ts';
import { gpusIn } from '../kubernetes/gpus.ts';
import { LABEL, LUNA_MODE_LABEL } from '../kubernetes/keys.ts';
import type { Usage } from './limits.ts';
import type { PriceMicros } from './money.ts';
import type { Resources } from '../kubernetes/quantity.ts';
import type { Taint } from '../kubernetes/taint.ts';

export type Arch = 'amd64' | 'arm64';
export const CAPACITY_TYPES = ['on-demand', 'spot', 'reserved'] as const;
export type CapacityType = (typeof CAPACITY_TYPES)[number];
export type Labels = Readonly<Record<string, string>>;

/** What the cloud has last said of a capacity reservation. */
export interface CapacityReservation {
  /** How many machines it holds in all. */
  count: number;
  /** How many more it could take, after those of everyone who uses it. */
  available: number;
  /** When the read of `available` began. Neap's later machines are taken off it. Default: all of Neap's are. */
  readAtMs?: number;
  endsAtMs?: number;
  /** For a Capacity Block: when the cloud begins to terminate its machines. Those of other reservations run on. */
  reclaimsAtMs?: number;
  /** What the cloud adds to the nodes in it. */
  labels?: Labels;
}

/** One way to buy an instance type. An offering with no known price is left out of the catalog. */
export interface Offering {
  zone: string;
  capacityType: CapacityType;
  priceMicros: PriceMicros;
  /** What is paid, where the planner has raised `priceMicros` to steer its choice. */
  listMicros?: PriceMicros;
  /** For spot, where it is known: the percentage of such machines that are interrupted in a month. */
  interruptionPercent?: number;
  /** These two are set if, and only if, the capacity type is `reserved`. */
  reservationId?: string;
  reservation?: CapacityReservation;
}

export const paidFor = ({ priceMicros, listMicros = priceMicros }: Offering): PriceMicros => listMicros;

export interface InstanceType {
  name: string;
  arch: Arch;
  /** Labels that its nodes carry beyond the well-known ones: family, class, GPU model, region. */
  labels: Labels;
  /** The machine as sold: `cpu`, `memory` and any GPUs. Limits count this. */
  capacity: Resources;
  /** What a kubelet on it offers to pods, before DaemonSets. Includes `pods`. */
  allocatable: Resources;
  /** What DRA drivers will publish for it, as its profile declares or its nodes have shown. */
  devices?: readonly DeviceGroup[];
  offerings: readonly Offering[];
  /** Taints that the cloud itself puts on its nodes, as for a GPU or an architecture. */
  taints?: readonly Taint[];
  /** What the cloud adds to those that are spot. */
  spot?: { labels?: Labels; taints?: readonly Taint[] };
}

export interface OfferingKey {
  instanceType: string;
  zone: string;
  capacityType: CapacityType;
  /** The capacity reservation, if the capacity type is `reserved`. */
  reservationId?: string;
}

/** To spread into a key that is put together field by field. */
export const reservationOf = ({ reservationId }: Pick<OfferingKey, 'reservationId'>) =>
  reservationId === undefined ? undefined : { reservationId };

export const describeOffering = ({ instanceType, zone, capacityType, reservationId }: OfferingKey): string =>
  `${instanceType} (${zone}, ${capacityType}${reservationId === undefined ? '' : ` in ${reservationId}`})`;

export function usageOf(type: InstanceType, priceMicros: PriceMicros): Usage {
  const { cpu = 0, memory = 0 } = type.capacity;
  return { nodes: 1, milliCpu: cpu, memoryBytes: memory, gpus: gpusIn(type.capacity), priceMicros };
}

/** The name of a node's type in the catalog. */
export const typeNameOf = (labels: Labels): string => labels[LABEL.typeName] ?? labels[LABEL.instanceType] ?? '';

/** A type in a user's catalog file may have no family label. Its family is then its name up to the first dot. */
export const instanceFamilyOf = ({ name, labels }: Pick<InstanceType, 'name' | 'labels'>): string =>
  labels[LABEL.family] ?? name.replace(/\..*/, '');

const reservationLabelsOf = ({ offerings }: InstanceType, id: string) =>
  offerings.find(({ reservationId }) => reservationId === id)?.reservation?.labels;

/** Every label that a node bought this way will carry, apart from its hostname. */
export function nodeLabels(
  profile: { name: string; labels: Labels },
  type: InstanceType,
  offering: Pick<Offering, 'zone' | 'capacityType' | 'reservationId'>,
): Labels {
  const mode = LABEL.destination in profile.labels ? 'bin-selection' : 'bin-packing';
  return {
    ...type.labels,
    ...(offering.capacityType === 'spot' && type.spot?.labels),
    ...(offering.reservationId !== undefined && reservationLabelsOf(type, offering.reservationId)),
    ...profile.labels,
    [LABEL.os]: 'linux',
    [LABEL.arch]: type.arch,
    [LABEL.betaOs]: 'linux',
    [LABEL.betaArch]: type.arch,
    [LABEL.instanceType]: (LABEL.typeName in type.labels && type.labels[LABEL.instanceType]) || type.name,
    [LABEL.typeName]: type.name,
    [LABEL.zone]: offering.zone,
    [LABEL.capacityType]: offering.capacityType,
    ...(offering.reservationId !== undefined && { [LABEL.reservation]: offering.reservationId }),
    [LABEL.profile]: profile.name,
    [LABEL.mode]: mode,
    [LUNA_MODE_LABEL]: mode,
  };
}

/** The taints that such a node keeps: the profile's, and the cloud's own. */
export function nodeTaints(
  profile: { taints: readonly Taint[] },
  { taints = [], spot }: InstanceType,
  { capacityType }: Pick<Offering, 'capacityType'>,
): readonly Taint[] {
  const added = [...taints, ...((capacityType === 'spot' && spot?.taints) || [])];
  const same = (a: Taint) => (b: Taint) => a.key === b.key && a.effect === b.effect;
  return added.length === 0 ? profile.taints : [...profile.taints.filter((own) => !added.some(same(own))), ...added];
}
