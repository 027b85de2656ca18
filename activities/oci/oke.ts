/** Oracle's Kubernetes Engine, through its node pools. */
import type { Logger } from 'pino';
import type { LiveConfig } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import type { PoolApi } from '../../model/clouds/pool-provider.ts';
import { cached } from '../cached.ts';
import type { CatalogStore } from '../catalog/store.ts';
import { createOkeCatalog } from './catalog.ts';
import { poolChanges } from './changes.ts';
import { adviceFor, createOciClients } from './clients.ts';
import { hasAnyNode, readOkeCluster } from './cluster.ts';
import { diagnoseOci } from './diagnose.ts';
import { ReadError } from './errors.ts';
import { createInventory } from './inventory.ts';
import { okeQuotaReader } from './quotas.ts';
import { followWork } from './work-requests.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';

export function createOkeApi(config: () => LiveConfig, log: Logger, store?: CatalogStore): PoolApi {
  const owner = () => config().cluster;
  const clients = createOciClients(config);
  const cluster = cached(log, { what: 'the cluster', maxAge: 5 * MINUTE_MS, load: () => readOkeCluster(clients()) });
  const catalog = createOkeCatalog({ clients, cluster, log, store, pricesUrl: () => config().oci.pricesUrl });
  const inventory = createInventory({ owner, clients, cluster });

  async function domains() {
    // A profile that has no place is disabled, and says why.
    const places = await Promise.all(config().profiles.map(({ oci }) => catalog.placements(oci).catch(() => [])));
    return [...new Set(places.flat().map(({ availabilityDomain }) => availabilityDomain))];
  }

  return {
    ...poolChanges({ owner, clients, cluster, catalog, inventory }),
    trustsOneList: true,

    async check() {
      try {
        await readOkeCluster(clients());
      } catch (error) {
        if (!(error instanceof ReadError)) throw error;
        const advice = adviceFor(config().oci, error.statusCode);
        throw new UserError(advice ? `${error.message} (${advice})` : error.message);
      }
    },

    describeCluster: () =>
      Promise.resolve({
        location: clients().clusterId,
        hasAnyNode: async (providerIds) => hasAnyNode(clients(), await cluster(), providerIds),
      }),
    checkProfile: async ({ oci }) => void (await catalog.placements(oci)),
    diagnose: () => diagnoseOci(config(), clients),
    instanceTypes: (profile) => catalog.instanceTypes(profile),
    quotas: okeQuotaReader({ clients, cluster, domains, log }),
    // A pool takes its instances and boot volumes with it.
    removeLeftovers: () => Promise.resolve([]),
    // OKE limits a cluster's nodes, and not its pools.
    maxPools: () => Promise.resolve(Number.MAX_SAFE_INTEGER),
    pools: inventory.pools,

    async pool(name) {
      const found = await inventory.find(name);
      return typeof found === 'object' ? found.pool : found;
    },

    operation: async (handle) => followWork(clients(), await cluster(), handle),
  };
}
