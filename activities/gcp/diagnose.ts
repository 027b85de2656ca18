import * as z from 'zod';
import { GCP_PERMISSIONS } from '../../model/clouds/gcp/permissions.ts';
import { type NeededPermission, permissionsNeeded } from '../../model/clouds/permissions.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import { messageOf } from '../../model/text/errors.ts';
import { attempt } from '../findings.ts';
import { diagnoseReservations } from '../pools/reservations.ts';
import { type GkeCatalog, zonesOf } from './catalog.ts';
import { checkCluster } from './check.ts';
import { type GkeCluster, readGkeCluster } from './cluster.ts';
import type { Google } from './google.ts';
import { listGroups, listVms } from './groups.ts';
import { readPools } from './inventory.ts';
import { readMachines } from './machine-types.ts';
import { readRates } from './prices.ts';
import { readGceReservations, selectGceReservations } from './reservations.ts';
import { listInstanceTemplates } from './templates.ts';

const granted = z.object({ permissions: z.array(z.string()).default([]) });

async function askIam(
  google: Google,
  service: 'cloudresourcemanager' | 'iam',
  resource: string,
  needs: readonly Omit<NeededPermission, 'on'>[],
): Promise<Finding[]> {
  const body = { permissions: needs.map(({ name }) => name) };
  const answer = await google
    .rest('testIamPermissions', { service, method: 'POST', path: `${resource}:testIamPermissions`, body }, granted)
    .catch(messageOf);
  return needs.map(({ name: permission, purpose, optional }) => {
    const what = `${purpose} (${permission})`;
    if (typeof answer === 'string') return { what, outcome: 'unknown', detail: answer };
    if (answer.permissions.includes(permission)) return { what, outcome: 'ok' };
    return {
      what,
      outcome: optional ? 'warning' : 'failed',
      detail: `not granted on ${resource}; neap permissions grants it`,
    };
  });
}

async function askActAs(google: Google, account: string): Promise<Finding[]> {
  const [purpose, permission] = [`give nodes the service account ${account}`, 'iam.serviceAccounts.actAs'];
  if (account !== 'default')
    return askIam(google, 'iam', `projects/-/serviceAccounts/${account}`, [{ name: permission, purpose }]);
  const detail = "GKE does not give the default account's address; name it in gcp.serviceAccount to have it checked";
  return [{ what: `${purpose} (${permission})`, outcome: 'unknown', detail }];
}

function tryReads(google: Google, config: LiveConfig, cluster: GkeCluster): Promise<Finding>[] {
  const zones = [...new Set(config.profiles.flatMap((profile) => zonesOf(profile, cluster)))];
  const inZones = (read: (zone: string) => Promise<unknown>) => Promise.all(zones.map(read));
  const reads = {
    'list pools (container.clusters.get)': readPools(google),
    'list types (compute.machineTypes.list, compute.acceleratorTypes.list)': inZones((at) => readMachines(google, at)),
    'list instance groups (compute.instanceGroupManagers.list)': inZones((at) => listGroups(google, at)),
    'list instances (compute.instances.list)': inZones((at) => listVms(google, at, 'cluster', google.cluster)),
    'list templates (compute.instanceTemplates.list)': listInstanceTemplates(google),
    'read prices (the Cloud Billing API)': readRates(google),
  };
  return Object.entries(reads).map(([what, read]) => attempt(what, read));
}

function tryReservations(google: Google, config: LiveConfig, cluster: GkeCluster, catalog: GkeCatalog) {
  const sources = { machinesIn: catalog.machinesIn, listing: (source: string) => readGceReservations(google, source) };
  return diagnoseReservations(config.profiles, 'compute.reservations.list', {
    select: (profile) => selectGceReservations(google, { gcp: profile.gcp, zones: zonesOf(profile, cluster) }, sources),
    instanceTypes: (profile) => catalog.instanceTypes(profile),
  });
}

export async function diagnoseGcp(google: Google, config: LiveConfig, catalog: GkeCatalog): Promise<Finding[]> {
  const checked = checkCluster(() => readGkeCluster(google), config);
  const first = await attempt('read the cluster (container.clusters.get)', checked);
  if (first.outcome === 'failed') return [first];

  const cluster = await checked;
  const accounts = config.profiles.map(({ gcp }) => gcp.serviceAccount ?? cluster.identity.serviceAccount ?? 'default');
  const ofProject = permissionsNeeded(GCP_PERMISSIONS, config).filter(({ on }) => on === 'the project');
  const findings = await Promise.all([
    Promise.all(tryReads(google, config, cluster)),
    askIam(google, 'cloudresourcemanager', `projects/${google.project}`, ofProject),
    ...[...new Set(accounts)].map((account) => askActAs(google, account)),
    tryReservations(google, config, cluster, catalog),
  ]);
  const rival: Finding = cluster.autoProvisioning
    ? { what: 'node auto-provisioning', outcome: 'warning', detail: 'it buys for the same pods as Neap; turn it off' }
    : { what: 'node auto-provisioning is off', outcome: 'ok' };
  return [first, ...findings.flat(), rival];
}
