/**
 * Capacity reservation groups. A pool names a group, and Azure finds the reservation in it by size and zone. It
 * refuses no VM for a full reservation: it allocates one more, at the on-demand price.
 */
import { NO_ZONE } from '../../model/clouds/azure/instance-type.ts';
import * as groups from '@azure/arm-compute/api/capacityReservationGroups';
import * as members from '@azure/arm-compute/api/capacityReservations';
import type { OfferingKey } from '../../model/catalog/offering.ts';
import type { AzureNode } from '../../model/clouds/azure/config.ts';
import { type ListedReservation, type Listing, reservationIdOf, type Selection } from '../pools/reservations.ts';
import { type Azure, everyPage } from './clients.ts';
import { type AksCluster, zoneLabel } from './cluster.ts';
import { hasStatus } from './errors.ts';

export interface AzureReservation extends ListedReservation {
  name: string;
  groupId: string;
  region: string;
  groupType: string;
  provisioningState: string;
}

function partsOf(groupId: string) {
  const [, , subscription = '', , resourceGroup = '', , , , group = ''] = groupId.split('/');
  return { subscription, resourceGroup, group };
}

/** A group has at most one reservation for each size and zone, so a pool's own settings tell which one it uses. */
export const azureReservationId = (
  groupId: string,
  { instanceType, zone }: Omit<OfferingKey, 'capacityType'>,
): string => reservationIdOf(partsOf(groupId).group, [groupId, instanceType, zone]);

/** Azure spells one id in several cases. */
export const groupIdsOf = ({ capacityReservationGroups = [] }: AzureNode): string[] => [
  ...new Map(capacityReservationGroups.map((id) => [id.toLowerCase(), id])).values(),
];

/** A group that does not exist has none. Only the group's instance view says how many VMs each reservation has. */
export async function readAzureReservations({ compute }: Azure, groupId: string): Promise<Listing<AzureReservation>> {
  const { resourceGroup, group } = partsOf(groupId);
  const readAtMs = Date.now();
  const [found, listed = []] = await Promise.all([
    groups.get(compute, resourceGroup, group, { expand: 'instanceView' }),
    everyPage(members.listByCapacityReservationGroup(compute, resourceGroup, group)),
  ]).catch((error: unknown) => {
    if (hasStatus(error, 404)) return [];
    throw error;
  });
  const region = found?.location.toLowerCase().replaceAll(' ', '') ?? '';
  const reservations = listed.map(({ name = '', sku, zones, provisioningState = '' }): AzureReservation => {
    const view = found?.instanceView?.capacityReservations?.find(
      (each) => each.name?.toLowerCase() === name.toLowerCase(),
    );
    // After a resize that failed, the SKU has the quantity that was asked for, and the view the one that is billed.
    const count = view?.utilizationInfo?.currentCapacity ?? sku.capacity ?? 0;
    const inUse = view?.utilizationInfo?.virtualMachinesAllocated?.length ?? 0;
    const key = { instanceType: sku.name ?? '', zone: zoneLabel(region, zones?.[0]) };
    return {
      ...key,
      id: azureReservationId(groupId, key),
      name,
      groupId,
      region,
      groupType: found?.reservationType ?? 'Targeted',
      provisioningState,
      count,
      inUse,
      available: view ? Math.max(0, count - inUse) : 0,
      readAtMs,
    };
  });
  return { readAtMs, reservations };
}

function groupProblemOf({ aks }: Azure, groupId: string, cluster: AksCluster): string | undefined {
  if (partsOf(groupId).subscription.toLowerCase() !== aks.subscriptionId.toLowerCase())
    return "it is in another subscription than the cluster, where a zone's number may mean another zone";
  if (cluster.systemAssignedIdentity)
    return 'the cluster has a system-assigned identity, and AKS needs a user-assigned one to join a group';
  return undefined;
}

function problemOf(reservation: AzureReservation, azure: AzureNode, cluster: AksCluster): string | undefined {
  const { region, groupType, provisioningState, count, zone } = reservation;
  if (region !== cluster.region) return `it is in ${region}, and the cluster is in ${cluster.region}`;
  if (groupType !== 'Targeted') return `its group is of the type ${groupType}, and Neap uses only Targeted groups`;
  if (count === 0) return `it has no capacity, and its provisioning state is ${provisioningState}`;
  if (azure.ultraSsd) return 'Azure allows no Ultra Disks in a reservation, and azure.ultraSsd is on';
  if (azure.poolType === 'VirtualMachines' && zone !== NO_ZONE)
    return `it is in the zone ${zone}, and pools of plain VMs have no zone`;
  return undefined;
}

export async function selectAzureReservations(
  connection: Azure,
  { azure, cluster }: { azure: AzureNode; cluster: AksCluster },
  listing: (groupId: string) => Promise<Listing<AzureReservation>>,
): Promise<Selection<AzureReservation>[]> {
  const selections = groupIdsOf(azure).map(async (groupId) => {
    const name = `reservation group ${partsOf(groupId).group}`;
    const ofGroup = groupProblemOf(connection, groupId, cluster);
    if (ofGroup) return [{ name, problem: ofGroup }];
    const { readAtMs, reservations } = await listing(groupId);
    if (reservations.length === 0 && readAtMs > 0)
      return [{ name, problem: 'it does not exist, or has no reservation' }];
    return reservations.map((usable) => {
      const problem = problemOf(usable, azure, cluster);
      return { name: `${usable.name} of ${name}`, ...(problem ? { problem } : { usable }) };
    });
  });
  return (await Promise.all(selections)).flat();
}
