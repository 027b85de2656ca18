import type { Logger } from 'pino';
import * as z from 'zod';
import type { LiveConfig, Profile } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import type { PoolApi } from '../../model/clouds/pool-provider.ts';
import { cached } from '../cached.ts';
import { type CatalogStore, storedMap } from '../catalog/store.ts';
import { cachedInterruptionRates } from '../catalog/interruption-rates.ts';
import { cachedListings, reservedTypes, withReservationState } from '../pools/reservations.ts';
import { createAksCatalog } from './catalog.ts';
import { Changes } from './changes.ts';
import { connect } from './clients.ts';
import { describeCluster, readAksCluster } from './cluster.ts';
import { diagnoseAzure } from './diagnose.ts';
import { hasStatus } from './errors.ts';
import { readEvictionRates } from './eviction-rates.ts';
import { AksInventory } from './inventory.ts';
import { follow } from './operations.ts';
import { priceReader } from './prices.ts';
import { readAzureQuotas } from './quotas.ts';
import { readAzureReservations, selectAzureReservations } from './reservations.ts';
import { readVmSizes, soldSizeSchema } from './sizes.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/text/duration.ts';

const POOLS_PER_CLUSTER = 100;

function assemble(config: LiveConfig, log: Logger, store: CatalogStore | undefined) {
  const azure = connect(config);
  const cluster = cached(log, { what: 'the AKS cluster', maxAge: 5 * MINUTE_MS, load: () => readAksCluster(azure) });
  const region = async () => (await cluster()).region;
  const readPrices = priceReader(config.azure.pricesEndpoint);
  const inventory = new AksInventory(azure, cluster);
  const sizes = cached(log, {
    what: 'VM sizes',
    maxAge: 6 * HOUR_MS,
    load: async () => readVmSizes(azure, await region()),
    stored: store?.entry('azure-sizes', z.array(soldSizeSchema), region),
  });
  return {
    azure,
    sizes,
    cluster,
    inventory,
    reservationsIn: cachedListings(log, (groupId) => readAzureReservations(azure, groupId)),
    changes: new Changes(azure, inventory, cluster),
    catalog: createAksCatalog({
      cluster,
      evictionRates: cachedInterruptionRates(log, async () => readEvictionRates(azure, await region())),
      sizes,
      prices: cached(log, {
        what: 'prices',
        maxAge: HOUR_MS,
        load: async () => readPrices(await region()),
        stored: store?.entry('azure-prices', storedMap(z.number()), region),
      }),
    }),
    othersPools: cached(log, {
      what: "the cluster's other pools",
      maxAge: MINUTE_MS,
      load: async () => (await inventory.everyones()).filter((pool) => !inventory.isOurs(pool)).map(({ name }) => name),
    }),
  };
}

function explain(error: unknown, { cluster, azure }: LiveConfig): unknown {
  if (hasStatus(error, 'unsent', 'unanswered')) return new UserError(error.message);
  if (hasStatus(error, 400, 401, 403))
    return new UserError(`Azure refused to show cluster ${cluster}: ${error.message}`);
  if (!hasStatus(error, 404)) return error;
  return new UserError(
    `there is no AKS cluster ${cluster} in ${azure.resourceGroup}; check cluster, azure.resourceGroup and azure.subscription`,
  );
}

export function createAksApi(config: () => LiveConfig, log: Logger, store?: CatalogStore): PoolApi {
  // Made at first use, so that a missing key is something that `check` and `diagnose` can report.
  let made: ReturnType<typeof assemble> | undefined;
  const parts = () => (made ??= assemble(config(), log, store));
  const withReserved = reservedTypes(log);

  async function instanceTypes(profile: Profile) {
    const { azure, cluster, catalog, reservationsIn } = parts();
    const types = await catalog(profile);
    const settings = { azure: profile.azure, cluster: await cluster() };
    const selections = await selectAzureReservations(azure, settings, (groupId) => reservationsIn(groupId)());
    return withReserved(
      JSON.stringify([profile.azure, profile.kubelet.maxPods, profile.name]),
      profile,
      types,
      selections,
    );
  }

  return {
    async check() {
      await parts()
        .cluster()
        .catch((error: unknown) => {
          throw explain(error, config());
        });
    },
    async checkProfile({ name, azure }) {
      if (azure.podSubnet && !(await parts().cluster()).podSubnet)
        throw new UserError(`profile ${name} has azure.podSubnet, and the cluster uses no pod subnets`);
    },
    describeCluster: async () => describeCluster(await parts().cluster()),
    diagnose: () => diagnoseAzure(() => parts().azure, config(), instanceTypes),
    instanceTypes,
    async quotas(types) {
      const { azure, cluster, sizes } = parts();
      return readAzureQuotas(azure, { region: (await cluster()).region, sizes: await sizes() }, types);
    },
    // Deleting a pool deletes all of its resources, so there are no leftovers.
    removeLeftovers: () => Promise.resolve([]),
    maxPools: async () => POOLS_PER_CLUSTER - (await parts().othersPools()).length,
    pools: async () => withReservationState(await parts().inventory.ours(), parts().reservationsIn),
    async pool(name) {
      const found = await parts().inventory.read(name);
      return typeof found === 'object' ? found.pool : found;
    },
    create: (spec) => parts().changes.create(spec),
    grow: ({ name }, growth) => parts().changes.grow(name, growth),
    remove: ({ name }, machineIds) => parts().changes.remove(name, machineIds),
    takeBack: ({ name }) => parts().changes.takeBack(name),
    delete: ({ name }) => parts().changes.delete(name),
    operation: (handle) => follow(parts().azure, handle),
  };
}
