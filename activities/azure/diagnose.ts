/** For `neap doctor`: every read is tried, and Azure is asked which actions it would permit. */
import * as plainVms from '@azure/arm-compute/api/virtualMachines';
import * as scaleSets from '@azure/arm-compute/api/virtualMachineScaleSets';
import * as z from 'zod';
import { AZURE_PERMISSIONS, type AzureScope } from '../../model/clouds/azure/permissions.ts';
import { permissionsByScope } from '../../model/clouds/permissions.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import { messageOf } from '../../model/text/errors.ts';
import { attempt } from '../findings.ts';
import { diagnoseReservations, type ReservationProbe } from '../pools/reservations.ts';
import type { Azure } from './clients.ts';
import { type AksCluster, readAksCluster } from './cluster.ts';
import { oneLine } from './errors.ts';
import { AksInventory } from './inventory.ts';
import { priceReader } from './prices.ts';
import { groupIdsOf, readAzureReservations, selectAzureReservations } from './reservations.ts';
import { readVmSizes } from './sizes.ts';

type Catalog = ReservationProbe['instanceTypes'];

const patterns = z.array(z.string()).default([]);
const grantsSchema = z.object({
  value: z.array(z.object({ actions: patterns, notActions: patterns })),
  nextLink: z.string().nullish(),
});

const covers = (action: string) => (pattern: string) =>
  new RegExp(`^${pattern.split('*').map(RegExp.escape).join('.*')}$`, 'i').test(action);

async function permissions({ aks }: Azure, scope: string, wanted: string[]): Promise<Finding[]> {
  const what = (action: string) => `may ${action} on ${scope.split('/').at(-1)}`;
  const grants: z.output<typeof grantsSchema>['value'] = [];
  try {
    let link: string | null | undefined =
      `${scope}/providers/Microsoft.Authorization/permissions?api-version=2022-04-01`;
    while (link) {
      const page = grantsSchema.parse((await aks.pathUnchecked(link).get()).body);
      grants.push(...page.value);
      link = page.nextLink;
    }
  } catch (error) {
    return wanted.map((action) => ({ what: what(action), outcome: 'unknown', detail: messageOf(error) }));
  }
  return wanted.map((action) =>
    grants.some(({ actions, notActions }) => actions.some(covers(action)) && !notActions.some(covers(action)))
      ? { what: what(action), outcome: 'ok' }
      : {
          what: what(action),
          outcome: AZURE_PERMISSIONS[action]?.optional ? 'warning' : 'failed',
          detail: `not granted on ${scope}; neap permissions grants it`,
        },
  );
}

async function rivals(inventory: AksInventory, cluster: AksCluster): Promise<Finding> {
  const what = 'no other autoscaler buys for the same pods';
  const pools = await inventory.everyones().catch(() => undefined);
  if (!pools) return { what, outcome: 'unknown' };
  const found = pools.filter((pool) => pool.enableAutoScaling).map(({ name }) => `the autoscaler of pool ${name}`);
  if (cluster.provisionsNodes) found.push('node auto-provisioning');
  return found.length > 0
    ? { what, outcome: 'warning', detail: `turn off ${found.join(', ')}` }
    : { what, outcome: 'ok' };
}

function tryReservations(azure: Azure, { profiles }: LiveConfig, cluster: AksCluster, instanceTypes: Catalog) {
  const listing = (groupId: string) => readAzureReservations(azure, groupId);
  return diagnoseReservations(profiles, 'capacityReservationGroups/read, capacityReservations/read', {
    select: (profile) => selectAzureReservations(azure, { azure: profile.azure, cluster }, listing),
    instanceTypes,
  });
}

function askForAll(azure: Azure, config: LiveConfig, cluster: AksCluster): Promise<Finding[]>[] {
  const subscription = `/subscriptions/${azure.aks.subscriptionId}`;
  const settings = config.profiles.map((profile) => profile.azure);
  const subnets = settings.flatMap(({ subnet = cluster.subnet, podSubnet = cluster.podSubnet }) => [subnet, podSubnet]);
  const ids: Record<AzureScope, string[]> = {
    'the cluster': [cluster.id],
    "the nodes' resource group": [`${subscription}/resourceGroups/${cluster.nodeResourceGroup}`],
    'the subscription': [subscription],
    "the nodes' subnets": subnets.flatMap((id) => id ?? []),
    'the capacity reservation groups': settings.flatMap(groupIdsOf),
  };
  return permissionsByScope(AZURE_PERMISSIONS, config).flatMap(([scope, actions]) =>
    [...new Set(ids[scope])].map((id) => permissions(azure, id, actions)),
  );
}

async function tryAll(connection: () => Azure, config: LiveConfig, catalog: Catalog): Promise<Finding[]> {
  const reading = (async () => readAksCluster(connection()))();
  const first = await attempt('read the cluster (managedClusters/read)', reading);
  if (first.outcome !== 'ok') return [first];

  const [azure, cluster] = [connection(), await reading];
  const { region, nodeResourceGroup: group } = cluster;
  const inventory = new AksInventory(azure, () => reading);
  const plain = config.profiles.some((profile) => profile.azure.poolType === 'VirtualMachines');
  const findings = await Promise.all([
    attempt('list node pools and their VMs (agentPools/read)', inventory.ours()),
    attempt('list scale sets (virtualMachineScaleSets/read)', scaleSets.list(azure.compute, group).next()),
    plain ? attempt('list plain VMs (virtualMachines/read)', plainVms.list(azure.compute, group).next()) : [],
    attempt('list VM sizes (Microsoft.Compute/skus/read)', readVmSizes(azure, region)),
    attempt('read retail prices', priceReader(config.azure.pricesEndpoint)(region)),
    ...askForAll(azure, config, cluster),
    tryReservations(azure, config, cluster, catalog),
    rivals(inventory, cluster),
  ]);
  return [first, ...findings.flat()];
}

export async function diagnoseAzure(connection: () => Azure, config: LiveConfig, catalog: Catalog): Promise<Finding[]> {
  // The SDK's own errors may quote a reply, with signed links in it.
  const findings = await tryAll(connection, config, catalog);
  return findings.map((finding) => (finding.detail ? { ...finding, detail: oneLine(finding.detail) } : finding));
}
