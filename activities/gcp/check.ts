import type { LiveConfig, Profile } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { regionOf } from '../../model/clouds/gcp/machines.ts';
import type { GkeCluster } from './cluster.ts';
import { GcpFault, GcpUnreachable } from './errors.ts';

function explain(error: unknown, { cluster, gcp }: LiveConfig): unknown {
  if (!(error instanceof GcpFault) || error.kind === 'passing') return error;
  if (error.kind === 'missing')
    return new UserError(
      `project ${gcp.project} has no cluster ${cluster} in ${gcp.location}; gcp.location is the zone of a zonal cluster, and the region of a regional one`,
    );
  if (error.kind !== 'unknown') return new UserError(error.message);
  const where = gcp.endpoint ? ` at ${new URL(gcp.endpoint).origin}` : '';
  return error instanceof GcpUnreachable ? new UserError(`cannot reach GKE${where}: ${error.message}`) : error;
}

/** Throws a `UserError` if the cluster cannot be read, or is of a kind that Neap cannot scale. */
export async function checkCluster(read: () => Promise<GkeCluster>, config: LiveConfig): Promise<GkeCluster> {
  const cluster = await read().catch((error: unknown) => {
    throw explain(error, config);
  });
  if (cluster.autopilot) throw new UserError(`${config.cluster} is an Autopilot cluster; Neap needs a Standard one`);
  return cluster;
}

/** Throws a `UserError` for a setting that this cluster does not allow. */
export function checkProfile({ name, gcp }: Profile, { defaults: { region }, releaseChannel }: GkeCluster): void {
  const abroad = gcp.zones?.find((zone) => regionOf(zone) !== region);
  if (abroad) throw new UserError(`profile ${name} has ${abroad} in gcp.zones, and the cluster is in ${region}`);
  const off = (['autoUpgrade', 'autoRepair'] as const).find((key) => gcp[key] === false);
  if (off && releaseChannel)
    throw new UserError(`profile ${name} turns gcp.${off} off, which a cluster on a release channel does not allow`);
}
