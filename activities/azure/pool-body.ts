/** What is sent to make a pool, and to change its count. */
import type { AgentPool, LinuxOSConfig } from '@azure/arm-containerservice';
import { aksSysctl, aksSysfs } from '../../model/clouds/azure/kernel.ts';
import { AKS_DOMAIN, NO_ZONE } from '../../model/clouds/azure/instance-type.ts';
import type { NodeSettings } from '../../model/config/config.ts';
import { HOLD_TAINT, LABEL, TAG } from '../../model/kubernetes/keys.ts';
import { toDollars } from '../../model/catalog/money.ts';
import type { PoolSpec } from '../../model/clouds/pool-provider.ts';
import { type AksCluster, aksSizingOf } from './cluster.ts';
import { tagName } from './tags.ts';

const SET_BY_THE_NODE: string[] = [
  LABEL.os,
  LABEL.arch,
  LABEL.betaOs,
  LABEL.betaArch,
  LABEL.instanceType,
  LABEL.zone,
  LABEL.region,
];

const isAksKey = (key: string) => key.startsWith(`${AKS_DOMAIN}/`);

export const hasPlainVms = (pool: AgentPool): boolean => pool.typePropertiesType === 'VirtualMachines';

function kernelOf({ sysctls, sysfs }: NodeSettings): LinuxOSConfig | undefined {
  const fields = (settings: Record<string, string> | undefined, read: typeof aksSysctl) =>
    Object.fromEntries(
      Object.entries(settings ?? {})
        .map(([name, text]) => read(name, text))
        .flatMap((setting) => ('field' in setting ? [[setting.field, setting.value] as const] : [])),
    );
  return sysctls || sysfs ? { ...fields(sysfs, aksSysfs), sysctls: sysctls && fields(sysctls, aksSysctl) } : undefined;
}

export function newPool(spec: PoolSpec, clusterName: string, cluster: AksCluster): AgentPool {
  const { azure } = spec.settings;
  const { maxPods, diskGiB } = aksSizingOf(spec.settings, cluster);
  const podSubnetID = azure.podSubnet ?? cluster.podSubnet;
  return {
    typePropertiesType: azure.poolType ?? 'VirtualMachineScaleSets',
    ...(azure.poolType === 'VirtualMachines'
      ? { virtualMachinesProfile: { scale: { manual: [{ size: spec.instanceType, count: 0 }] } } }
      : { vmSize: spec.instanceType, count: 0, enableAutoScaling: false, scaleDownMode: 'Delete' }),
    mode: 'User',
    availabilityZones: spec.zone === NO_ZONE ? undefined : [spec.zone.slice(cluster.region.length + 1)],
    ...(spec.capacityType === 'spot' && {
      scaleSetPriority: 'Spot',
      scaleSetEvictionPolicy: 'Delete',
      spotMaxPrice: -1,
    }),
    osType: 'Linux',
    osSKU: azure.osSku,
    osDiskType: azure.osDiskType,
    osDiskSizeGB: diskGiB,
    enableUltraSSD: azure.ultraSsd,
    artifactStreamingProfile: azure.artifactStreaming ? { enabled: true } : undefined,
    vnetSubnetID: azure.subnet ?? cluster.subnet,
    podSubnetID,
    podIPAllocationMode: podSubnetID && cluster.podAllocation,
    maxPods,
    linuxOSConfig: kernelOf(spec.settings),
    nodeLabels: Object.fromEntries(
      Object.entries(spec.labels).filter(([key]) => !SET_BY_THE_NODE.includes(key) && !isAksKey(key)),
    ),
    // The hold taint could never be removed if set here, and AKS takes `nodeInitializationTaints` only in calls on the
    // whole cluster.
    nodeTaints: spec.taints
      .filter(({ key }) => key !== HOLD_TAINT.key && !isAksKey(key))
      .map(({ key, value = '', effect }) => `${key}=${value}:${effect}`),
    tags: {
      ...azure.tags,
      [tagName(TAG.cluster)]: clusterName,
      [tagName(TAG.profile)]: spec.profile,
      [tagName(TAG.price)]: String(toDollars(spec.priceMicros)),
    },
  };
}

/** A PUT replaces the pool, so all that was read goes back, apart from the image version: that would ask for a rollback. */
export function withCount(pool: AgentPool, count: number): AgentPool {
  const same = { ...pool, nodeImageVersion: undefined, status: undefined, virtualMachineNodesStatus: undefined };
  if (!hasPlainVms(pool)) return { ...same, count };
  const manual = [{ size: pool.virtualMachinesProfile?.scale?.manual?.[0]?.size, count }];
  return { ...same, count: undefined, vmSize: undefined, virtualMachinesProfile: { scale: { manual } } };
}
