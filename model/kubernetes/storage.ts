/** What is kept of volumes, claims, storage classes and CSINodes. */
import type { V1CSINode, V1PersistentVolume, V1PersistentVolumeClaim, V1StorageClass } from '@kubernetes/client-node';
import { LABEL } from './keys.ts';
import type { Labels } from '../catalog/offering.ts';
import { parseQuantity } from './quantity.ts';
import { nodeTerm, selectorOf, selects, type Expression, type NodeTerm, type Selector } from './selector.ts';

/** Node affinities, all of which must be met. Each is met by any one of its terms. */
export type VolumeAffinity = readonly (readonly NodeTerm[])[];

export interface VolumeRecord {
  name: string;
  /** The CSI driver that attaches it. */
  driver: string | undefined;
  /** Such as `pd-balanced`, if its driver has recorded it. */
  diskType?: string;
  reach: VolumeAffinity;
  storageClass: string;
  bytes: number;
  accessModes: readonly string[];
  isBlock?: true;
  /** `namespace/name` of the claim that has it or has reserved it. */
  claim: string | undefined;
  /** Kept only while it has no claim. */
  labels?: Labels;
  terminating?: true;
}

export interface ClaimRecord {
  namespace: string;
  name: string;
  volume: string | undefined;
  /** Undefined asks for the default class, and the empty string for none. */
  storageClass: string | undefined;
  bytes: number;
  accessModes: readonly string[];
  isBlock?: true;
  selector?: Selector;
  /** The node for which its volume is being made. */
  selectedNode: string | undefined;
  terminating: boolean;
}

export interface StorageClassRecord {
  name: string;
  /** Undefined if its volumes are made by hand. */
  driver: string | undefined;
  diskType?: string;
  waitsForPod: boolean;
  isDefault: boolean;
  /** Absent in a manifest that is yet to be applied. */
  createdMs?: number;
  reach: VolumeAffinity;
}

export const EBS_DRIVER = 'ebs.csi.aws.com';
export const GCE_DISK_DRIVER = 'pd.csi.storage.gke.io';
export const AZURE_DISK_DRIVER = 'disk.csi.azure.com';

/** The built-in volume plugins whose work has passed to a CSI driver. */
const MIGRATED = [
  { source: 'awsElasticBlockStore', provisioner: 'kubernetes.io/aws-ebs', driver: EBS_DRIVER },
  { source: 'gcePersistentDisk', provisioner: 'kubernetes.io/gce-pd', driver: GCE_DISK_DRIVER },
  { source: 'azureDisk', provisioner: 'kubernetes.io/azure-disk', driver: AZURE_DISK_DRIVER },
] as const;

const BETA_ZONE = 'failure-domain.beta.kubernetes.io/zone';
const BETA_REGION = 'failure-domain.beta.kubernetes.io/region';
/** Each topology label of a volume, and the equivalent label that a node may carry instead. */
const PLACING: Labels = {
  [BETA_ZONE]: LABEL.zone,
  [BETA_REGION]: LABEL.region,
  [LABEL.zone]: LABEL.zone,
  [LABEL.region]: LABEL.region,
};

const term = (...labels: Expression[]): NodeTerm => ({ labels, fields: [] });
const absent = (key: string): Expression => ({ key, operator: 'DoesNotExist', values: [] });
const bytesOf = (written: string | undefined) => parseQuantity('storage', written ?? 0) ?? 0;

/** Whether this parameter of a class, or attribute of a volume, is the type of disk. Drivers ignore a key's case. */
export const namesDiskType = (key: string): boolean => /^(type|skuName|storageAccountType)$/i.test(key);

function diskTypeIn(parameters: Record<string, unknown> | undefined): { diskType: string } | undefined {
  const diskType = Object.entries(parameters ?? {}).find(([key]) => namesDiskType(key))?.[1];
  return typeof diskType === 'string' && diskType ? { diskType } : undefined;
}

/** Older volumes give their zones in a label, joined by `__`. A node with no such label at all may use any of them. */
function affinityByLabels(labels: Labels): VolumeAffinity {
  return Object.entries(PLACING).flatMap(([key, successor]) => {
    const values = labels[key]?.split('__');
    if (!values) return [];
    const among = (key: string) => ({ key, operator: 'In', values });
    const renamed = key === successor ? [] : [term(absent(key), among(successor))];
    return [[term(among(key)), ...renamed, term(...Object.keys(PLACING).map(absent))]];
  });
}

export function volumeRecord({ metadata = {}, spec = {} }: V1PersistentVolume): VolumeRecord {
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms;
  return {
    name: metadata.name ?? '',
    driver: spec.csi?.driver ?? MIGRATED.find(({ source }) => spec[source])?.driver,
    ...diskTypeIn(spec.csi?.volumeAttributes),
    reach: [...(terms ? [terms.map(nodeTerm)] : []), ...affinityByLabels(metadata.labels ?? {})],
    storageClass: spec.storageClassName ?? '',
    bytes: bytesOf(spec.capacity?.storage),
    accessModes: spec.accessModes ?? [],
    ...(spec.volumeMode === 'Block' && { isBlock: true }),
    claim: spec.claimRef && `${spec.claimRef.namespace}/${spec.claimRef.name}`,
    ...(!spec.claimRef && metadata.labels && { labels: metadata.labels }),
    ...(metadata.deletionTimestamp && { terminating: true }),
  };
}

export function claimRecord({ metadata = {}, spec = {} }: V1PersistentVolumeClaim): ClaimRecord {
  return {
    namespace: metadata.namespace ?? 'default',
    name: metadata.name ?? '',
    volume: spec.volumeName || undefined,
    storageClass: metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec.storageClassName,
    bytes: bytesOf(spec.resources?.requests?.storage),
    accessModes: spec.accessModes ?? [],
    ...(spec.volumeMode === 'Block' && { isBlock: true }),
    ...(spec.selector && { selector: selectorOf(spec.selector) }),
    selectedNode: metadata.annotations?.['volume.kubernetes.io/selected-node'],
    terminating: Boolean(metadata.deletionTimestamp),
  };
}

/** Whether a volume that is free, or reserved for the claim, can be bound to it. A reserved one need not be selected. */
export const suitsClaim = (
  volume: VolumeRecord,
  { bytes, accessModes, isBlock, selector = [] }: ClaimRecord,
): boolean =>
  !volume.terminating &&
  volume.bytes >= bytes &&
  volume.isBlock === isBlock &&
  accessModes.every((mode) => volume.accessModes.includes(mode)) &&
  (volume.claim !== undefined || selects(selector, volume.labels ?? {}));

export function storageClassRecord(storageClass: Partial<V1StorageClass>): StorageClassRecord {
  const { metadata, provisioner, volumeBindingMode, allowedTopologies } = storageClass;
  const terms = (allowedTopologies ?? []).map(({ matchLabelExpressions }) =>
    term(...(matchLabelExpressions ?? []).map(({ key, values }) => ({ key, operator: 'In', values }))),
  );
  const driver = MIGRATED.find((plugin) => plugin.provisioner === provisioner)?.driver ?? provisioner;
  return {
    name: metadata?.name ?? '',
    driver: driver === 'kubernetes.io/no-provisioner' ? undefined : driver,
    ...diskTypeIn(storageClass.parameters),
    waitsForPod: volumeBindingMode === 'WaitForFirstConsumer',
    isDefault: metadata?.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true',
    ...(metadata?.creationTimestamp && { createdMs: new Date(metadata.creationTimestamp).getTime() }),
    reach: terms.length > 0 ? [terms] : [],
  };
}

/** Of several default classes, Kubernetes takes the newest, and of equally new ones the first by name. */
export function storageClassOf<Class extends StorageClassRecord>(
  classes: readonly Class[],
  { storageClass: wanted }: ClaimRecord,
): Class | undefined {
  if (wanted !== undefined) return classes.findLast(({ name }) => name === wanted);
  const createdMsOf = ({ createdMs = Number.MAX_SAFE_INTEGER }: Class) => createdMs;
  const defaults = classes.filter(({ isDefault }) => isDefault);
  return defaults.sort((a, b) => createdMsOf(b) - createdMsOf(a) || (a.name < b.name ? -1 : 1))[0];
}

/** `drivers` lists those that run on the node, with the most volumes that each attaches if it has a limit. */
export function csiNodeRecord({ metadata, spec }: Partial<V1CSINode>) {
  const drivers = (spec?.drivers ?? []).map(({ name, allocatable }) => ({ name, limit: allocatable?.count }));
  return { name: metadata?.name ?? '', drivers };
}
