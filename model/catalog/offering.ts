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

/** A label for each value that is known. */
export function prefixedLabels(prefix: string, values: Record<string, string | number | boolean | undefined>): Labels {
  const known = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(known.map(([name, value]) => [prefix + name, String(value)]));
}

/** By zone. */
export type ZoneLabels = Readonly<Record<string, Labels>>;

export const zoneLabelsOf = (zones: Iterable<string>, labelsIn: (zone: string) => Labels): ZoneLabels =>
  Object.fromEntries([...zones].map((zone) => [zone, labelsIn(zone)]));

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
  /** Empty for a node group whose nodes have no zone. */
  zone: string;
  capacityType: CapacityType;
  priceMicros: PriceMicros;
  /** What is paid, where the planner has raised `priceMicros` to steer its choice. */
  listMicros?: PriceMicros;
  /** Nobody has stated its price. See `estimated-prices.ts`. */
  estimated?: true;
  /** For spot, where it is known: the percentage of such machines that are interrupted in a month. */
  interruptionPercent?: number;
  /** These two are set if, and only if, the capacity type is `reserved`. */
  reservationId?: string;
  reservation?: CapacityReservation;
}

export const paidFor = ({ priceMicros, listMicros = priceMicros }: Offering): PriceMicros => listMicros;

export interface InstanceType {
  name: string;
  /** Set if it stands for the node group of the same name. `id` is what its provider calls that. */
  nodeGroup?: { id: string };
  arch: Arch;
  /** Labels that its nodes carry beyond the well-known ones: family, class, GPU model, region. */
  labels: Labels;
  /** Labels that others, such as the cloud controller or a CSI driver, give its nodes. No launch asks for them. */
  zoneLabels?: ZoneLabels;
  /** The machine as sold: `cpu`, `memory` and any GPUs. Limits count this. */
  capacity: Resources;
  /** What a kubelet on it offers to pods, after static pods and before DaemonSets. Includes `pods`. */
  allocatable: Resources;
  /**
   * What static pods request, and the DaemonSets that real nodes have shown to select a label which is not known here.
   * A Node reports this much more than `allocatable`.
   */
  staticPods?: Resources;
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
  `${instanceType} (${zone && `${zone}, `}${capacityType}${reservationId === undefined ? '' : ` in ${reservationId}`})`;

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

type Place = Pick<Offering, 'zone' | 'capacityType' | 'reservationId'>;
interface Labelled {
  name: string;
  labels: Labels;
}

/** A plan asks for the labels of thousands of offerings, so they are written into one object and not spread into several. */
function addLaunchLabels(labels: Record<string, string>, profile: Labelled, type: InstanceType, offering: Place): void {
  const { zone, capacityType, reservationId } = offering;
  labels[LABEL.karpenterCapacityType] = capacityType;
  Object.assign(
    labels,
    type.labels,
    capacityType === 'spot' && type.spot?.labels,
    reservationId !== undefined && reservationLabelsOf(type, reservationId),
    profile.labels,
  );
  labels[LABEL.os] = labels[LABEL.betaOs] = 'linux';
  labels[LABEL.arch] = labels[LABEL.betaArch] = type.arch;
  labels[LABEL.instanceType] = (LABEL.typeName in type.labels && type.labels[LABEL.instanceType]) || type.name;
  labels[LABEL.typeName] = type.name;
  if (zone !== '' || !type.nodeGroup) labels[LABEL.zone] = zone;
  labels[LABEL.capacityType] = capacityType;
  if (reservationId !== undefined) labels[LABEL.reservation] = reservationId;
  labels[LABEL.profile] = profile.name;
  labels[LABEL.mode] = labels[LUNA_MODE_LABEL] = LABEL.destination in profile.labels ? 'bin-selection' : 'bin-packing';
}

/** The labels that a launch asks for. A provider leaves out those that its cloud or the kubelet sets. */
export function launchLabels(profile: Labelled, type: InstanceType, offering: Place): Labels {
  const labels = {};
  addLaunchLabels(labels, profile, type, offering);
  return labels;
}

const BETA_LABELS = [
  [LABEL.betaInstanceType, LABEL.instanceType],
  [LABEL.betaZone, LABEL.zone],
  [LABEL.betaRegion, LABEL.region],
] as const;

/** Adds the deprecated labels in which a cloud controller repeats the type and the place. */
export function addBetaLabels(labels: Record<string, string>): Labels {
  for (const [beta, stable] of BETA_LABELS) if (labels[stable] !== undefined) labels[beta] = labels[stable];
  return labels;
}

/** Every label that a node bought this way will carry, apart from its hostname. */
export function nodeLabels(profile: Labelled, type: InstanceType, offering: Place): Labels {
  const labels = { ...type.zoneLabels?.[offering.zone] };
  addLaunchLabels(labels, profile, type, offering);
  return addBetaLabels(labels);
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
