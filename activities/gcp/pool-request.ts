/** The request that creates a GKE node pool. */
import type { protos } from '@google-cloud/container';
import type { GcpNode } from '../../model/clouds/gcp/config.ts';
import type { NodeSettings } from '../../model/config/config.ts';
import { GKE_DEFAULT_DISK_GIB } from '../../model/clouds/gcp/allocatable.ts';
import {
  isGkeLabel,
  labelCharacters,
  MAX_LABEL_CHARACTERS,
  THP_DEFRAG,
  THP_ENABLED,
} from '../../model/clouds/gcp/limits.ts';
import { bootDisksOf, type GceMachine, localSsdsOf } from '../../model/clouds/gcp/machines.ts';
import { ARM_TAINT, GPU_TAINT } from '../../model/clouds/gcp/instance-type.ts';
import type { PoolSpec } from '../../model/clouds/pool-provider.ts';
import type { Taint } from '../../model/kubernetes/taint.ts';
import type { GkeCluster } from './cluster.ts';
import { CLOUD_PLATFORM, type Google } from './google.ts';
import { MARK, type NodePool } from './labels.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';

type NodeConfig = protos.google.container.v1.INodeConfig;
type LinuxConfig = protos.google.container.v1.ILinuxNodeConfig;

const EFFECTS = { NoSchedule: 'NO_SCHEDULE', PreferNoSchedule: 'PREFER_NO_SCHEDULE', NoExecute: 'NO_EXECUTE' } as const;
const DRIVERS = { default: 'DEFAULT', latest: 'LATEST', none: 'INSTALLATION_DISABLED' } as const;
const CGROUP_MODES = { v1: 'CGROUP_MODE_V1', v2: 'CGROUP_MODE_V2' } as const;

/** The project's default account may be an editor, so its scopes are what keep a node from acting as one. */
const NARROW_SCOPES = ['devstorage.read_only', 'logging.write', 'monitoring'].map(
  (scope) => `https://www.googleapis.com/auth/${scope}`,
);

/** GKE taints arm64 by itself, and GPUs only while the cluster has a pool without them. */
function taintsOf({ taints }: PoolSpec, { arch, gpus }: GceMachine): NodeConfig['taints'] {
  const implied = [...(arch === 'arm64' ? [ARM_TAINT] : []), ...(gpus ? [GPU_TAINT] : [])];
  const isImplied = ({ key, effect }: Taint) => implied.some((each) => each.key === key && each.effect === effect);
  return [...taints.filter((taint) => !isImplied(taint)), ...(gpus ? [GPU_TAINT] : [])].map(
    ({ key, value, effect }) => ({ key, value, effect: EFFECTS[effect as keyof typeof EFFECTS] }),
  );
}

function linuxConfigOf({ gcp, sysctls, sysfs }: NodeSettings): LinuxConfig {
  const mode = (prefix: string, file: string) =>
    sysfs?.[file] && `TRANSPARENT_HUGEPAGE_${prefix}_${sysfs[file].replace('+', '_with_').toUpperCase()}`;
  const { hugePages2Mi: hugepageSize2m, hugePages1Gi: hugepageSize1g } = gcp;
  return {
    sysctls,
    cgroupMode: gcp.cgroupMode && CGROUP_MODES[gcp.cgroupMode],
    hugepages: (hugepageSize2m ?? hugepageSize1g) ? { hugepageSize2m, hugepageSize1g } : undefined,
    transparentHugepageEnabled: mode('ENABLED', THP_ENABLED) as LinuxConfig['transparentHugepageEnabled'],
    transparentHugepageDefrag: mode('DEFRAG', THP_DEFRAG) as LinuxConfig['transparentHugepageDefrag'],
  };
}

function hardwareOf(machine: GceMachine, gcp: GcpNode): NodeConfig {
  const { machineType, gpus } = machine;
  const localSsdCount = localSsdsOf(machine, gcp);
  const ssdField = gcp.localSsdUse === 'block' ? 'localNvmeSsdBlockConfig' : 'ephemeralStorageLocalSsdConfig';
  const gpuDriverInstallationConfig = { gpuDriverVersion: DRIVERS[gcp.gpuDriver ?? 'default'] };
  return {
    machineType,
    minCpuPlatform: gcp.minCpuPlatform,
    diskSizeGb: gcp.diskGiB ?? GKE_DEFAULT_DISK_GIB,
    diskType: gcp.diskType ?? bootDisksOf(machineType)[0],
    ...(localSsdCount > 0 && { [ssdField]: { localSsdCount } }),
    accelerators: gpus && [
      { acceleratorType: gpus.accelerator, acceleratorCount: gpus.count, gpuDriverInstallationConfig },
    ],
    shieldedInstanceConfig: {
      enableSecureBoot: gcp.secureBoot ?? false,
      enableIntegrityMonitoring: gcp.integrityMonitoring ?? true,
    },
  };
}

function identityOf({ serviceAccount }: GcpNode, { identity }: GkeCluster): NodeConfig {
  if (serviceAccount) return { serviceAccount, oauthScopes: [CLOUD_PLATFORM] };
  return { serviceAccount: identity.serviceAccount, oauthScopes: identity.scopes ?? NARROW_SCOPES };
}

export function poolRequest(google: Google, spec: PoolSpec, machine: GceMachine, cluster: GkeCluster): NodePool {
  const { gcp, kubelet } = spec.settings;
  return {
    name: spec.name,
    initialNodeCount: 0,
    // Without it a pool spans all the cluster's zones.
    locations: [spec.zone],
    autoscaling: { enabled: false },
    management: { autoRepair: gcp.autoRepair ?? true, autoUpgrade: gcp.autoUpgrade ?? true },
    maxPodsConstraint: kubelet.maxPods ? { maxPodsPerNode: kubelet.maxPods } : undefined,
    config: {
      ...hardwareOf(machine, gcp),
      ...identityOf(gcp, cluster),
      imageType: 'COS_CONTAINERD',
      spot: spec.capacityType === 'spot',
      labels: Object.fromEntries(Object.entries(spec.labels).filter(([key]) => !isGkeLabel(key))),
      taints: taintsOf(spec, machine),
      tags: gcp.networkTags,
      metadata: { 'disable-legacy-endpoints': 'true', ...gcp.metadata },
      linuxNodeConfig: linuxConfigOf(spec.settings),
      gcfsConfig: { enabled: gcp.imageStreaming ?? cluster.defaults.imageStreaming },
      workloadMetadataConfig: cluster.defaults.workloadIdentity ? { mode: 'GKE_METADATA' } : undefined,
      resourceLabels: {
        ...gcp.tags,
        [MARK.cluster]: google.cluster,
        [MARK.location]: google.location,
        [MARK.pool]: spec.name,
        [MARK.profile]: spec.profile,
        [MARK.zone]: spec.zone,
        [MARK.price]: String(spec.priceMicros),
        [MARK.minor]: String(cluster.minor),
      },
    },
  };
}

/**
 * A profile may use all the characters that Neap's own labels leave. Then Karpenter's label of the capacity type has no
 * room in the pool, and the dispatcher writes it on each Node instead, also on one that GKE has made again. GKE lets
 * the Kubernetes API edit a Node's labels:
 * https://cloud.google.com/kubernetes-engine/docs/how-to/creating-managing-labels
 */
export function withinLabelLimit(pool: NodePool): NodePool {
  const labels = pool.config?.labels ?? {};
  if (labelCharacters(labels) <= MAX_LABEL_CHARACTERS) return pool;
  const kept = Object.entries(labels).filter(([key]) => key !== LABEL.karpenterCapacityType);
  return { ...pool, config: { ...pool.config, labels: Object.fromEntries(kept) } };
}
