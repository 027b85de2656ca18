/** What can be bought: shapes by availability domain, at their prices, where there is an image for them. */
import type { Logger } from 'pino';
import * as z from 'zod';
import type { NodeSettings, Profile } from '../../model/config/config.ts';
import type { InstanceType, Offering } from '../../model/catalog/offering.ts';
import { okeKubeletSizing, MAX_PODS, podsByVnics } from '../../model/clouds/oci/allocatable.ts';
import { okeInstanceType, type ShapeSize, okeTypeName, zoneOf } from '../../model/clouds/oci/instance-type.ts';
import { type Cached, cached, cachedEach, derived } from '../cached.ts';
import { type CatalogStore, storedMap } from '../catalog/store.ts';
import { allPages, type OciClients } from './clients.ts';
import { type OkeCluster, listPools, readOptions } from './cluster.ts';
import { reading } from './errors.ts';
import { imageKindOf } from './images.ts';
import { examplesIn, placementsFor } from './network.ts';
import { preemptiblePrice, shapePriceOf, readPrices } from './prices.ts';
import { shapeSizesOf } from './sizes.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/text/duration.ts';

interface CatalogSources {
  clients: () => OciClients;
  cluster: Cached<OkeCluster>;
  pricesUrl: () => string | undefined;
  log: Logger;
  store?: CatalogStore;
}

/** Stored formats, in the catalog's ConfigMap. Only optional fields may be added. */
const sizeSchema: z.ZodType<ShapeSize> = z.object({
  shape: z.string(),
  ocpus: z.number(),
  vcpus: z.number(),
  memoryGiB: z.number(),
  vnics: z.number(),
  gpus: z.object({ count: z.number(), model: z.string() }).optional(),
});
const optionsSchema = z.object({
  version: z.string(),
  shapes: z.array(z.string()),
  images: z.partialRecord(z.enum(['amd64', 'arm64', 'nvidia']), z.string()),
});

export const readShapeSizes = ({ compute }: OciClients, { compartmentId }: OkeCluster, availabilityDomain: string) =>
  reading(`list the shapes in ${availabilityDomain}`, async () => {
    const shapes = await allPages((page) => compute.listShapes({ compartmentId, availabilityDomain, page }));
    if (shapes.length === 0) throw new Error('there are none');
    // A shape may be listed more than once.
    return new Map(shapes.flatMap(shapeSizesOf).map((size) => [okeTypeName(size), size]));
  });

export const okeSizingOf = (size: ShapeSize, { vcnNative }: OkeCluster, kubelet: NodeSettings['kubelet']) =>
  okeKubeletSizing(size, vcnNative ? podsByVnics(size.vnics) : MAX_PODS, kubelet);

export type OkeCatalog = ReturnType<typeof createOkeCatalog>;

export function createOkeCatalog({ clients, cluster, pricesUrl, log, store }: CatalogSources) {
  const region = () => clients().region;
  const prices = cached(log, {
    what: "Oracle's prices",
    maxAge: 12 * HOUR_MS,
    load: () => readPrices(pricesUrl()),
    stored: store?.entry('oci-prices', storedMap(z.number()), region),
  });
  const options = cached(log, {
    what: "OKE's shapes and images",
    maxAge: 10 * MINUTE_MS,
    load: async () => readOptions(clients(), await cluster()),
    stored: store?.entry('oci-pool-options', optionsSchema, region),
  });
  const examples = cached(log, {
    what: "the networks of the cluster's own pools",
    maxAge: 5 * MINUTE_MS,
    load: async () => examplesIn(await listPools(clients(), await cluster())),
  });
  const byDomain = cachedEach<ReadonlyMap<string, ShapeSize>>(log, (domain) => ({
    what: `the shapes in ${domain}`,
    maxAge: HOUR_MS,
    load: async () => readShapeSizes(clients(), await cluster(), domain),
    stored: store?.entry(`oci-shapes-${zoneOf(domain)}`, storedMap(sizeSchema), region),
  }));
  const sizesIn = (domain: string) => byDomain(domain)();
  const joined = derived<readonly InstanceType[]>();

  const placements = async (oci: NodeSettings['oci']) =>
    placementsFor(oci, await examples(), (await cluster()).vcnNative);

  async function instanceTypes({ name: profile, kubelet, oci }: Profile): Promise<readonly InstanceType[]> {
    const [known, list, allowed, places] = await Promise.all([cluster(), prices(), options(), placements(oci)]);
    const zones = places.map(({ availabilityDomain }) => zoneOf(availabilityDomain));
    const sold = await Promise.all(places.map(({ availabilityDomain }) => sizesIn(availabilityDomain)));
    const inputs = [JSON.stringify([kubelet, oci, zones]), known, list, allowed, ...sold];
    const images = { ...allowed.images, ...oci.images };
    return joined(profile, inputs, () =>
      [...new Map(sold.flatMap((sizes) => [...sizes]))].flatMap(([name, size]) => {
        const onDemand = shapePriceOf(list, size);
        if (!onDemand || !allowed.shapes.includes(size.shape) || !images[imageKindOf(size)]) return [];
        const spot = preemptiblePrice(size.shape, onDemand);
        const offerings = zones
          .filter((_zone, index) => sold[index]?.has(name))
          .flatMap((zone): Offering[] => [
            { zone, capacityType: 'on-demand', priceMicros: onDemand },
            ...(spot ? [{ zone, capacityType: 'spot', priceMicros: spot } as const] : []),
          ]);
        const node = { region: clients().region, sizing: okeSizingOf(size, known, kubelet), diskGiB: oci.diskGiB };
        const type = okeInstanceType(size, offerings, node);
        // A kubelet that is told to reserve more than it has does not start.
        return type.allocatable.cpu && type.allocatable.memory && type.allocatable.pods ? type : [];
      }),
    );
  }

  return { instanceTypes, placements, sizesIn, options };
}
