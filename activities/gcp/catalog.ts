import type { Logger } from 'pino';
import * as z from 'zod';
import type { Profile } from '../../model/config/config.ts';
import {
  canBeConfidential,
  type GceMachine,
  localSsdsOf,
  regionOf,
  suits,
  gceTypeName,
} from '../../model/clouds/gcp/machines.ts';
import { gkeInstanceType } from '../../model/clouds/gcp/instance-type.ts';
import type { InstanceType, Offering } from '../../model/catalog/offering.ts';
import { type Cached, cached, cachedEach, derived } from '../cached.ts';
import { type CatalogStore, storedMap } from '../catalog/store.ts';
import { cachedListings, type Listing, reservedTypes } from '../pools/reservations.ts';
import { type GkeCluster, readGkeCluster } from './cluster.ts';
import type { Google } from './google.ts';
import { readMachines } from './machine-types.ts';
import { gcePriceOf, type Rates, readRates } from './prices.ts';
import { type GceReservation, readGceReservations, selectGceReservations } from './reservations.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/text/duration.ts';

const CAPACITY_TYPES = ['on-demand', 'spot'] as const;

/** A stored format, in the catalog's ConfigMap. Only optional fields may be added. */
const machineSchema: z.ZodType<GceMachine> = z.object({
  machineType: z.string(),
  arch: z.enum(['amd64', 'arm64']),
  vcpus: z.number(),
  memoryMiB: z.number(),
  sharedCore: z.boolean().optional(),
  gpus: z.object({ accelerator: z.string(), count: z.number() }).optional(),
  bundledSsds: z.number().optional(),
});

export interface GkeCatalog {
  cluster: Cached<GkeCluster>;
  machinesIn: (zone: string) => Promise<readonly GceMachine[]>;
  reservationsIn: (source: string) => Cached<Listing<GceReservation>>;
  instanceTypes(profile: Profile): Promise<readonly InstanceType[]>;
}

export const zonesOf = ({ gcp }: Profile, cluster: GkeCluster): string[] =>
  [...new Set(gcp.zones ?? cluster.zones)].filter((zone) => regionOf(zone) === cluster.defaults.region).sort();

function join(profile: Profile, cluster: GkeCluster, sold: [string, readonly GceMachine[]][], rates: Rates) {
  const found = new Map<string, { machine: GceMachine; offerings: Offering[] }>();
  const { confidential } = cluster.defaults;
  const isUsable = (machine: GceMachine) =>
    suits(machine, profile.gcp) && (!confidential || canBeConfidential(machine, confidential));
  for (const [zone, machines] of sold) {
    for (const machine of machines.filter(isUsable)) {
      const entry = found.get(gceTypeName(machine)) ?? { machine, offerings: [] };
      found.set(gceTypeName(machine), entry);
      for (const capacityType of CAPACITY_TYPES) {
        const priceMicros = gcePriceOf(machine, localSsdsOf(machine, profile.gcp), capacityType, rates);
        if (priceMicros !== undefined) entry.offerings.push({ zone, capacityType, priceMicros });
      }
    }
  }
  return [...found.values()]
    .map(({ machine, offerings }) => gkeInstanceType(machine, offerings, profile, cluster.defaults))
    .filter(({ offerings, allocatable }) => offerings.length > 0 && allocatable.memory !== 0)
    .sort((a, b) => a.name.localeCompare(b.name));
}

/** Joins machines, zones and prices for a profile, and does so again only when one of them has changed. */
export function createGkeCatalog(google: Google, log: Logger, store?: CatalogStore): GkeCatalog {
  const region = () => google.region;
  const cluster = cached(log, { what: 'the cluster', maxAge: 5 * MINUTE_MS, load: () => readGkeCluster(google) });
  const rates = cached<Rates>(log, {
    what: 'prices',
    maxAge: 6 * HOUR_MS,
    load: () => readRates(google),
    stored: store?.entry('gce-prices', storedMap(z.number()), region),
  });
  const byZone = cachedEach<readonly GceMachine[]>(log, (zone) => ({
    what: `the types of ${zone}`,
    maxAge: 6 * HOUR_MS,
    load: () => readMachines(google, zone),
    stored: store?.entry(`gce-types-${zone}`, z.array(machineSchema), region),
    fallback: [],
  }));
  const machinesIn = (zone: string) => byZone(zone)();
  const reservationsIn = cachedListings(log, (source) => readGceReservations(google, source));
  const sources = { machinesIn, listing: (source: string) => reservationsIn(source)() };
  const joined = derived<readonly InstanceType[]>();
  const withReserved = reservedTypes(log);

  async function instanceTypes(profile: Profile) {
    const facts = await cluster();
    const zones = zonesOf(profile, facts);
    const [prices, ...machines] = await Promise.all([rates(), ...zones.map(machinesIn)]);
    const key = JSON.stringify([zones, facts.defaults, profile.gcp, profile.kubelet.maxPods]);
    const sold = zones.map((zone, index): [string, readonly GceMachine[]] => [zone, machines[index] ?? []]);
    const types = joined(key, [prices, ...machines], () => join(profile, facts, sold, prices));
    return withReserved(key, profile, types, await selectGceReservations(google, { gcp: profile.gcp, zones }, sources));
  }

  return { cluster, machinesIn, reservationsIn, instanceTypes };
}
