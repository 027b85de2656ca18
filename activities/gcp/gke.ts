import type { Logger } from 'pino';
import type { LiveConfig } from '../../model/config/config.ts';
import type { PoolApi } from '../../model/clouds/pool-provider.ts';
import type { CatalogStore } from '../catalog/store.ts';
import { withReservationState } from '../pools/reservations.ts';
import { sharedReads } from '../pools/shared-reads.ts';
import { createGkeCatalog } from './catalog.ts';
import { createChanges } from './changes.ts';
import { checkCluster, checkProfile } from './check.ts';
import { diagnoseGcp } from './diagnose.ts';
import { Google } from './google.ts';
import { readPool, readPools } from './inventory.ts';
import { followOperation } from './operations.ts';
import { readGceQuotas } from './quotas.ts';
import { removeOrphanedTemplates } from './templates.ts';

export function createGkeApi(config: () => LiveConfig, log: Logger, store?: CatalogStore): PoolApi {
  const google = new Google(config());
  const catalog = createGkeCatalog(google, log, store);
  return {
    ...createChanges(google, catalog),
    check: async () => void (await checkCluster(catalog.cluster, config())),
    describeCluster: async () => ({
      location: google.locationPath,
      certificateAuthority: (await catalog.cluster()).certificateAuthority,
    }),
    checkProfile: async (profile) => checkProfile(profile, await catalog.cluster()),
    diagnose: () => diagnoseGcp(google, config(), catalog),
    instanceTypes: (profile) => catalog.instanceTypes(profile),
    quotas: (types) => readGceQuotas(google, types),
    // GKE sets no limit of its own. An exhausted quota of instance groups or templates shows when a pool is created.
    maxPools: () => Promise.resolve(Number.MAX_SAFE_INTEGER),
    pools: async () => withReservationState(await readPools(google), catalog.reservationsIn),
    pool: sharedReads((name) => readPool(google, name)),
    operation: (handle) => followOperation(google, handle),
    removeLeftovers: (minAge) => removeOrphanedTemplates(google, minAge),
  };
}
