/** The actions that Neap needs on AKS. A call is named by the SDK's module and function, or by the file that makes it. */
import type { Config } from '../../config/config.ts';
import type { PermissionTable } from '../permissions.ts';

export type AzureScope =
  | 'the cluster'
  | "the nodes' resource group"
  | 'the subscription'
  | "the nodes' subnets"
  | 'the capacity reservation groups';

const CLUSTER = 'Microsoft.ContainerService/managedClusters';
const POOLS = `${CLUSTER}/agentPools`;
const SCALE_SETS = 'Microsoft.Compute/virtualMachineScaleSets';
const PLAIN_VMS = 'Microsoft.Compute/virtualMachines';
const GROUPS = 'Microsoft.Compute/capacityReservationGroups';

const ofCluster = { on: 'the cluster' } as const;
const ofNodes = { on: "the nodes' resource group" } as const;
const ofSubscription = { on: 'the subscription' } as const;
const ofPlainVms = {
  ...ofNodes,
  when: ({ profiles }: Config) => profiles.some(({ azure }) => azure.poolType === 'VirtualMachines'),
};
const ofGroups = {
  on: 'the capacity reservation groups',
  when: ({ profiles }: Config) => profiles.some(({ azure }) => azure.capacityReservationGroups?.length),
} as const;

export const AZURE_PERMISSIONS: PermissionTable<AzureScope> = {
  [`${CLUSTER}/read`]: { purpose: 'read the cluster', ...ofCluster, calls: ['managedClusters.get'] },
  [`${POOLS}/read`]: { purpose: 'read node pools', ...ofCluster, calls: ['agentPools.list', 'agentPools.get'] },
  [`${POOLS}/write`]: { purpose: 'make and resize pools', ...ofCluster, calls: ['agentPools.createOrUpdate'] },
  [`${POOLS}/delete`]: { purpose: 'delete pools', ...ofCluster, calls: ['agentPools.$delete'] },
  [`${POOLS}/deleteMachines/action`]: {
    purpose: 'remove machines',
    ...ofCluster,
    calls: ['agentPools.deleteMachines'],
  },
  [`${POOLS}/abort/action`]: { purpose: 'cancel a scale-up', ...ofCluster, calls: ['agentPools.abortLatestOperation'] },
  [`${POOLS}/machines/read`]: { purpose: "list a pool's machines", ...ofCluster, calls: ['machines.list'] },
  [`${SCALE_SETS}/read`]: { purpose: 'list scale sets', ...ofNodes, calls: ['virtualMachineScaleSets.list'] },
  [`${SCALE_SETS}/virtualMachines/read`]: {
    purpose: 'list their VMs',
    ...ofNodes,
    calls: ['virtualMachineScaleSetVMs.list'],
  },
  [`${SCALE_SETS}/virtualMachines/instanceView/read`]: { purpose: 'read the states of those VMs', ...ofNodes },
  [`${PLAIN_VMS}/read`]: { purpose: 'list plain VMs', ...ofPlainVms, calls: ['virtualMachines.list'] },
  [`${PLAIN_VMS}/instanceView/read`]: {
    purpose: 'read the states of plain VMs',
    ...ofPlainVms,
    calls: ['virtualMachines.instanceView'],
  },
  'Microsoft.Compute/skus/read': { purpose: 'list VM sizes', ...ofSubscription, calls: ['resourceSkus.list'] },
  'Microsoft.Compute/locations/usages/read': {
    purpose: 'read the quotas of vCPUs',
    ...ofSubscription,
    calls: ['usage.list'],
    optional: true,
  },
  'Microsoft.ContainerService/locations/operations/read': {
    purpose: 'follow operations on pools',
    ...ofSubscription,
    calls: ['operations.ts'],
  },
  'Microsoft.Network/virtualNetworks/subnets/join/action': {
    purpose: 'put pools into subnets of your own',
    on: "the nodes' subnets",
  },
  [`${GROUPS}/read`]: { purpose: 'read reservation groups', ...ofGroups, calls: ['capacityReservationGroups.get'] },
  [`${GROUPS}/capacityReservations/read`]: {
    purpose: 'list their reservations',
    ...ofGroups,
    calls: ['capacityReservations.listByCapacityReservationGroup'],
  },
  [`${GROUPS}/deploy/action`]: { purpose: 'put pools into them', ...ofGroups },
};
