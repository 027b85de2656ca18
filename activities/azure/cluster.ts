import { get } from '@azure/arm-containerservice/api/managedClusters';
import { type AksNetwork, NO_ZONE } from '../../model/clouds/azure/instance-type.ts';
import type { ClusterDescription } from '../../model/clouds/provider.ts';
import type { NodeSettings } from '../../model/config/config.ts';
import type { Azure } from './clients.ts';

export interface AksCluster {
  id: string;
  region: string;
  nodeResourceGroup: string;
  /** Azure CNI without an overlay: pods take their addresses from the virtual network. */
  flatNetwork: boolean;
  network: AksNetwork;
  /** Its system pool is in no zone. */
  zoneless: boolean;
  /** Node auto-provisioning is on, and buys for the same pods. */
  provisionsNodes: boolean;
  systemAssignedIdentity: boolean;
  /** Taken from the system pool. */
  subnet?: string;
  podSubnet?: string;
  podAllocation?: string;
}

export async function readAksCluster({ aks, resourceGroup, cluster }: Azure): Promise<AksCluster> {
  const found = await get(aks, resourceGroup, cluster);
  const { id, location, nodeResourceGroup, networkProfile } = found;
  if (!id || !nodeResourceGroup) throw new Error(`AKS names no resource group for the nodes of ${cluster}`);
  const system = found.agentPoolProfiles?.find(({ mode }) => mode === 'System');
  return {
    id,
    region: location.toLowerCase().replaceAll(' ', ''),
    nodeResourceGroup,
    flatNetwork: networkProfile?.networkPlugin === 'azure' && networkProfile.networkPluginMode !== 'overlay',
    network: {
      overlay: networkProfile?.networkPluginMode === 'overlay',
      cilium: networkProfile?.networkDataplane === 'cilium',
    },
    zoneless: !system?.availabilityZones?.length,
    provisionsNodes: found.nodeProvisioningProfile?.mode === 'Auto',
    systemAssignedIdentity: found.identity?.type === 'SystemAssigned',
    subnet: system?.vnetSubnetID,
    podSubnet: system?.podSubnetID,
    podAllocation: system?.podIPAllocationMode,
  };
}

/** Every Node's machine is in the cluster's node resource group. Azure spells one id in several cases. */
export function describeCluster({ id, nodeResourceGroup }: AksCluster): ClusterDescription {
  const isInGroup = (providerId: string) =>
    providerId.toLowerCase().includes(`/resourcegroups/${nodeResourceGroup.toLowerCase()}/`);
  return {
    location: id.toLowerCase().replace(/\/providers\/.*/, ''),
    hasAnyNode: (providerIds) => Promise.resolve(providerIds.length > 0 ? providerIds.some(isInGroup) : undefined),
  };
}

/**
 * Always sent, since AKS's own defaults vary with the size and the network, and the planner has to know them. A node
 * whose pods share its subnet takes an address for each pod that it could run, so it gets few.
 */
export function aksSizingOf({ kubelet, azure }: Pick<NodeSettings, 'kubelet' | 'azure'>, cluster: AksCluster) {
  const sharesSubnet = cluster.flatNetwork && !(azure.podSubnet ?? cluster.podSubnet);
  return { maxPods: kubelet.maxPods ?? (sharesSubnet ? 30 : 110), diskGiB: azure.diskGiB ?? 128 };
}

/** The API's zone "1" is `eastus-1` on a Node. */
export const zoneLabel = (region: string, zone: string | undefined): string => (zone ? `${region}-${zone}` : NO_ZONE);
