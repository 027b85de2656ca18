/** A node pool as it comes over the wire: what GKE refuses in one, and what its nodes look like. */
import { gkeNodeResources, LEAN_SINCE_MINOR, minorOf } from '../../model/clouds/gcp/allocatable.ts';
import { diskTypeLabels } from '../../model/clouds/gcp/disks.ts';
import { canAttach, gceFamilyOf, type GceMachine, gceTypeName } from '../../model/clouds/gcp/machines.ts';
import { GPU_RESOURCE, LABEL } from '../../model/kubernetes/keys.ts';
import type { Labels } from '../../model/catalog/offering.ts';
import type { Taint } from '../../model/kubernetes/taint.ts';
import { ApiError } from '../faults.ts';
import type { MachineOrder } from '../pools/machines.ts';
import { acceleratorsIn, billedPrice, machinesIn, PROJECT, REGION, ZONES } from './stock.ts';

/** The fields of a cluster that reach its nodes. */
export interface WireCluster {
  networkConfig?: { datapathProvider?: number };
  addonsConfig?: { dnsCacheConfig?: { enabled?: boolean } };
  nodePoolDefaults?: { nodeConfigDefaults?: { loggingConfig?: { variantConfig?: { variant?: number } } } };
  confidentialNodes?: { enabled?: boolean };
}

/** The client sends enums as numbers, and 64-bit numbers as text. */
export interface WirePool {
  /** The cluster as it was when the pool was made. It is not on the wire. */
  cluster?: WireCluster;
  name: string;
  version?: string;
  initialNodeCount?: number;
  locations: string[];
  maxPodsConstraint?: { maxPodsPerNode: string };
  placementPolicy?: { policyName?: string };
  config: {
    machineType: string;
    minCpuPlatform?: string;
    reservationAffinity?: { consumeReservationType?: number; key?: string; values?: string[] };
    spot?: boolean;
    diskSizeGb?: number;
    serviceAccount?: string;
    oauthScopes?: string[];
    labels?: Labels;
    resourceLabels?: Labels;
    taints?: { key: string; value?: string; effect: number }[];
    accelerators?: {
      acceleratorType: string;
      acceleratorCount: string;
      gpuDriverInstallationConfig?: { gpuDriverVersion: number };
    }[];
    gcfsConfig?: { enabled?: boolean };
    workloadMetadataConfig?: { mode: number };
    linuxNodeConfig?: { hugepages?: { hugepageSize2m?: number; hugepageSize1g?: number } };
    ephemeralStorageLocalSsdConfig?: { localSsdCount?: number };
    localNvmeSsdBlockConfig?: { localSsdCount?: number };
  };
}

const EFFECTS = ['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'];
const DRIVERS: Record<number, string> = { 2: 'default', 3: 'latest' };
export const ADVANCED_DATAPATH = 2;
const GKE_METADATA = 2;
const MAX_THROUGHPUT = 2;
const KUBE_PROXY = { name: 'kube-proxy', requests: { cpu: '100m' } };
const SPECIFIC_RESERVATION = 3;
const NAME_KEY = 'compute.googleapis.com/reservation-name';

export const invalid = (message: string): ApiError => new ApiError('badRequest', message);

function machineOf({ config: { machineType, accelerators } }: WirePool, zone: string): GceMachine {
  const machine = machinesIn(zone).find((each) => each.machineType === machineType);
  if (!machine) throw invalid(`Machine type ${machineType} does not exist in zone ${zone}.`);
  const [asked] = accelerators ?? [];
  if (!asked) return machine;
  const gpus = { accelerator: asked.acceleratorType, count: Number(asked.acceleratorCount) };
  const fits = machine.gpus
    ? machine.gpus.accelerator === gpus.accelerator && machine.gpus.count === gpus.count
    : canAttach(machine, gpus, zone) && acceleratorsIn(zone).some((each) => each.accelerator === gpus.accelerator);
  if (!fits) throw invalid(`${gpus.count} of ${gpus.accelerator} cannot be used with ${machineType} in ${zone}.`);
  return { ...machine, gpus };
}

/** The reservation that a pool's VMs must consume. */
export function targetOf({ config: { reservationAffinity } }: WirePool) {
  const { consumeReservationType, key, values: [value = ''] = [] } = reservationAffinity ?? {};
  if (consumeReservationType !== SPECIFIC_RESERVATION || key !== NAME_KEY) return undefined;
  const [, project = PROJECT, name = value] = /^projects\/([^/]+)\/reservations\/([^/]+)$/.exec(value) ?? [];
  return { project, name };
}

export function validate(pool: WirePool, cluster: WireCluster): void {
  const { labels = {}, resourceLabels = {}, taints = [] } = pool.config;
  if (!/^[a-z]([-a-z0-9]{0,37}[a-z0-9])?$/.test(pool.name)) throw invalid('The name must be under 40 characters.');
  const [zone = ''] = pool.locations;
  if (pool.locations.length !== 1 || !ZONES.includes(zone)) throw invalid('The simulator has pools of one zone only.');
  const { machineType } = machineOf(pool, zone);
  if (cluster.confidentialNodes?.enabled && gceFamilyOf(machineType) !== 'n2d')
    throw invalid(`Machine type ${machineType} is not supported for confidential nodes.`);
  const reserved = Object.keys(labels).find((key) => /(kubernetes\.io|k8s\.io|cloud\.google\.com|gke\.io)\//.test(key));
  if (reserved) throw invalid(`Node labels with key "${reserved}" are managed by GKE or Kubernetes.`);
  if (Object.entries(labels).flat().join('').length > 1024) throw invalid('Node labels exceed 1024 characters.');
  const misspelt = Object.entries(resourceLabels).find(
    (pair) => !/^[a-z][-a-z0-9_]{0,62} [-a-z0-9_]{0,63}$/.test(pair.join(' ')),
  );
  if (misspelt) throw invalid(`Invalid resource label "${misspelt[0]}".`);
  if (pool.config.spot && targetOf(pool)) throw invalid('Spot VMs cannot consume a reservation.');
  if (taints.some(({ effect }) => !EFFECTS[effect])) throw invalid('A taint has no effect.');
}

function googleLabels(pool: WirePool, { machineType, gpus }: GceMachine): Labels {
  const { name, config } = pool;
  const reservation = targetOf(pool);
  const labels = {
    'gke-nodepool': name,
    'machine-family': gceFamilyOf(machineType),
    'gke-os-distribution': 'cos',
    'gke-container-runtime': 'containerd',
    'gke-netd-ready': 'true',
    'gke-provisioning': config.spot ? 'spot' : 'standard',
    'gke-spot': config.spot && 'true',
    'gke-accelerator': gpus?.accelerator,
    'gke-gpu-driver-version': DRIVERS[config.accelerators?.[0]?.gpuDriverInstallationConfig?.gpuDriverVersion ?? 0],
    'gke-image-streaming': config.gcfsConfig?.enabled && 'true',
    'gke-ephemeral-storage-local-ssd': config.ephemeralStorageLocalSsdConfig && 'true',
    'gke-local-nvme-ssd': config.localNvmeSsdBlockConfig && 'true',
    'reservation-name': reservation?.name,
    'reservation-project': reservation?.project !== PROJECT && reservation?.project,
    'reservation-affinity': reservation && 'specific',
  };
  return Object.fromEntries(
    Object.entries(labels).flatMap(([key, value]) => (value ? [[`cloud.google.com/${key}`, value]] : [])),
  );
}

function addOnLabels({ cluster = {}, maxPodsConstraint }: WirePool): Labels {
  const logging = cluster.nodePoolDefaults?.nodeConfigDefaults?.loggingConfig?.variantConfig?.variant;
  return {
    'cloud.google.com/gke-logging-variant': logging === MAX_THROUGHPUT ? 'MAX_THROUGHPUT' : 'DEFAULT',
    'cloud.google.com/gke-max-pods-per-node': String(maxPodsConstraint?.maxPodsPerNode),
    ...(cluster.addonsConfig?.dnsCacheConfig?.enabled && { 'addon.gke.io/node-local-dns-ds-ready': 'true' }),
  };
}

const staticPodsOf = ({ cluster }: WirePool) =>
  cluster?.networkConfig?.datapathProvider === ADVANCED_DATAPATH ? [] : [KUBE_PROXY];

function taintsOf({ config }: WirePool, { arch, gpus }: GceMachine): Taint[] {
  const taints = (config.taints ?? []).map(({ key, value, effect }) => ({ key, value, effect: EFFECTS[effect]! }));
  if (arch === 'arm64') taints.push({ key: LABEL.arch, value: 'arm64', effect: 'NoSchedule' });
  if (gpus && !taints.some(({ key }) => key === GPU_RESOURCE))
    taints.push({ key: GPU_RESOURCE, value: 'present', effect: 'NoSchedule' });
  return taints;
}

export function orderOf(pool: WirePool, zone: string, nodeName: string): MachineOrder {
  const { config } = pool;
  const machine = machineOf(pool, zone);
  const ephemeralSsds = config.ephemeralStorageLocalSsdConfig?.localSsdCount ?? 0;
  const { hugepageSize2m, hugepageSize1g } = config.linuxNodeConfig?.hugepages ?? {};
  const resources = gkeNodeResources(machine, {
    maxPods: Number(pool.maxPodsConstraint?.maxPodsPerNode),
    diskGiB: config.diskSizeGb ?? 100,
    ephemeralSsds,
    imageStreaming: config.gcfsConfig?.enabled === true,
    leanReserves: minorOf(pool.version) >= LEAN_SINCE_MINOR,
    hugePages2Mi: hugepageSize2m,
    hugePages1Gi: hugepageSize1g,
  });
  const labels = {
    ...config.labels,
    ...googleLabels(pool, machine),
    ...(config.workloadMetadataConfig?.mode === GKE_METADATA && { 'iam.gke.io/gke-metadata-server-enabled': 'true' }),
    ...addOnLabels(pool),
    ...diskTypeLabels(machine.machineType),
    [LABEL.os]: 'linux',
    [LABEL.betaOs]: 'linux',
    [LABEL.arch]: machine.arch,
    [LABEL.betaArch]: machine.arch,
    [LABEL.hostname]: nodeName,
    [LABEL.instanceType]: machine.machineType,
    [LABEL.region]: REGION,
    [LABEL.zone]: zone,
    'topology.gke.io/zone': zone,
  };
  const ssds = ephemeralSsds + (config.localNvmeSsdBlockConfig?.localSsdCount ?? 0);
  const providerId = `gce://${PROJECT}/${zone}/${nodeName}`;
  return {
    pool: pool.name,
    instanceType: gceTypeName(machine),
    zone,
    capacityType: config.spot ? 'spot' : 'on-demand',
    vcpus: machine.vcpus,
    priceMicros: billedPrice(machine, ssds, config.spot === true),
    node: {
      providerId,
      nodeName,
      labels,
      taints: taintsOf(pool, machine),
      ...resources,
      gpus: machine.gpus?.count ?? 0,
      staticPods: staticPodsOf(pool),
    },
  };
}
