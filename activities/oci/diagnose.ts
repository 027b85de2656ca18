/** Tries every read that Neap needs, past all caches. */
import { OCI_PERMISSIONS, usingOci } from '../../model/clouds/oci/permissions.ts';
import { permissionsNeeded } from '../../model/clouds/permissions.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import { messageOf } from '../../model/text/errors.ts';
import { readShapeSizes } from './catalog.ts';
import type { OciClients } from './clients.ts';
import { listPools, readOkeCluster, readOptions } from './cluster.ts';
import { reading } from './errors.ts';
import { examplesIn, placementsFor } from './network.ts';
import { readPrices } from './prices.ts';
import { recentWork } from './work-requests.ts';

const TRIED = new Set(['read clusters', 'read cluster-work-requests']);

function untried(config: LiveConfig): Finding {
  const names = permissionsNeeded(OCI_PERMISSIONS, config).flatMap(({ name, optional }) =>
    TRIED.has(name) || optional ? [] : name,
  );
  return {
    what: `make, resize and delete pools (${names.join(', ')})`,
    outcome: 'unknown',
    detail: 'OCI has no dry run; compare the policy with what neap permissions prints',
  };
}

export async function diagnoseOci(config: LiveConfig, clients: () => OciClients): Promise<Finding[]> {
  const { oci, profiles } = config;
  const findings: Finding[] = [];
  async function attempt<T>(what: string, read: () => T | Promise<T>): Promise<T | undefined> {
    try {
      const value = await read();
      findings.push({ what, outcome: 'ok' });
      return value;
    } catch (error) {
      findings.push({ what, outcome: 'failed', detail: messageOf(error) });
      return undefined;
    }
  }

  await attempt("read Oracle's price list", () => readPrices(oci.pricesUrl));
  const cluster = await attempt(usingOci('read clusters'), () => readOkeCluster(clients()));
  if (!cluster) return findings;
  await attempt(usingOci('read cluster-work-requests'), () => recentWork(clients(), cluster));
  const options = await attempt('read the node pool options', () => readOptions(clients(), cluster));
  const pools = await attempt('list node pools (inspect cluster-node-pools)', () => listPools(clients(), cluster));
  const nodePoolId = pools?.[0]?.id;
  if (nodePoolId)
    await attempt('read a node pool (read cluster-node-pools)', () =>
      reading('read it', () => clients().engine.getNodePool({ nodePoolId })),
    );

  const domains = new Set<string>();
  for (const { name, oci: own } of pools ? profiles : []) {
    const places = await attempt(`find a network for profile ${name}`, () =>
      placementsFor(own, examplesIn(pools ?? []), cluster.vcnNative),
    );
    for (const { availabilityDomain } of places ?? []) domains.add(availabilityDomain);
    const lacking = (['amd64', 'arm64', 'nvidia'] as const).filter(
      (kind) => !own.images?.[kind] && !options?.images[kind],
    );
    if (options && lacking.length > 0)
      findings.push({
        what: `find images for profile ${name}`,
        outcome: lacking.length === 3 ? 'failed' : 'warning',
        detail: `OKE lists none for ${lacking.join(', ')} at ${cluster.version}; set oci.images to buy such nodes`,
      });
  }
  for (const domain of domains)
    await attempt(`list shapes in ${domain} (inspect instances)`, () => readShapeSizes(clients(), cluster, domain));
  return [...findings, untried(config)];
}
