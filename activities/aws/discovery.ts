/** The cached reads from AWS, each with the age at which it is refreshed. */
import type { Logger } from 'pino';
import * as z from 'zod';
import type { LiveConfig } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { cached, cachedEach } from '../cached.ts';
import { type CatalogStore, storedMap, storedSet } from '../catalog/store.ts';
import { cachedInterruptionRates } from '../catalog/interruption-rates.ts';
import type { AwsClients } from './clients.ts';
import { readAwsCluster } from './cluster.ts';
import { describeImage, readImageId } from './images.ts';
import { describePlacementGroup } from './launch/placement-group.ts';
import { describeSecurityGroups, describeSubnets } from './network.ts';
import { type Ec2Prices, readOnDemandPrices, readSpotPrices } from './catalog/prices.ts';
import { readPricesFile } from './catalog/prices-file.ts';
import { describeReservations, NO_RESERVATIONS } from './catalog/reservations.ts';
import { describePlaces, describeSpecs, soldSpecSchema } from './catalog/specs.ts';
import { type Advice, interruptionRatesIn, readSpotAdvice } from './catalog/spot-advisor.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/text/duration.ts';

/** Room that others have freed in a reservation stays unused for this long. */
const RESERVATIONS_AGE_MS = 15_000;

const pricesSchema = storedMap(z.number());
const adviceSchema = storedMap(z.object({ interruptionPercent: z.number(), savingPercent: z.number() }));

export type Discovery = ReturnType<typeof createDiscovery>;

export function createDiscovery(
  { ec2, eks, ssm, pricing }: AwsClients,
  config: LiveConfig,
  log: Logger,
  store?: CatalogStore,
) {
  const keep = <T extends object | string>(what: string, maxAge: number, load: () => Promise<T>) =>
    cached(log, { what, maxAge, load });
  const keepEach = <T extends object | string>(what: string, maxAge: number, load: (key: string) => Promise<T>) =>
    cachedEach(log, (key) => ({ what: `${what} ${key}`, maxAge, load: () => load(key) }));
  const region = () =>
    ec2.config.region().catch(() => {
      throw new UserError('no valid AWS region is given; set aws.region or AWS_REGION, such as us-east-1');
    });
  const cluster = keep('the cluster', 5 * MINUTE_MS, () => readAwsCluster(eks, config));
  const { pricesFile } = config.aws;

  return {
    region,
    cluster,
    subnets: keep('subnets', MINUTE_MS, async () => describeSubnets(ec2, (await cluster()).eks?.vpc)),
    securityGroups: keepEach('the security groups of', MINUTE_MS, (vpc) => describeSecurityGroups(ec2, vpc)),
    specs: cached(log, {
      what: 'instance types',
      maxAge: 6 * HOUR_MS,
      load: () => describeSpecs(ec2),
      stored: store?.entry('ec2-types', storedMap(soldSpecSchema), region),
    }),
    places: cached(log, {
      what: 'the zones of instance types',
      maxAge: HOUR_MS,
      load: () => describePlaces(ec2),
      stored: store?.entry('ec2-zones', storedSet, region),
    }),
    onDemandPrices: cached(log, {
      what: 'on-demand prices',
      maxAge: pricesFile === undefined ? 6 * HOUR_MS : MINUTE_MS,
      load: async () =>
        pricesFile === undefined
          ? readOnDemandPrices(pricing, await region())
          : (await readPricesFile(pricesFile, await region())).prices,
      stored: store?.entry('ec2-on-demand-prices', pricesSchema, region),
    }),
    spotPrices: cached<Ec2Prices>(log, {
      what: 'spot prices',
      maxAge: 10 * MINUTE_MS,
      load: () => readSpotPrices(ec2),
      stored: store?.entry('ec2-spot-prices', pricesSchema, region),
      // On-demand machines can be bought without them.
      fallback: new Map(),
    }),
    spotAdvice: cached<Advice>(log, {
      what: 'the Spot Advisor',
      maxAge: HOUR_MS,
      load: async () => readSpotAdvice(config.aws, await region()),
      stored: store?.entry('ec2-spot-advisor', adviceSchema, region),
      fallback: new Map(),
    }),
    // Apart from `spotAdvice`, because a cluster that cannot reach the file should raise no alert for want of these.
    interruptionRates: cachedInterruptionRates(log, async () =>
      interruptionRatesIn(await readSpotAdvice(config.aws, await region())),
    ),
    reservations: cached(log, {
      what: 'capacity reservations',
      maxAge: Math.min(RESERVATIONS_AGE_MS, config.sweep.interval),
      load: () => describeReservations(ec2),
      // Other machines can be bought without them.
      fallback: NO_RESERVATIONS,
    }),
    placementGroup: keepEach('the placement group', MINUTE_MS, (group) => describePlacementGroup(ec2, group)),
    imageId: keepEach('the image at', 30 * MINUTE_MS, (key) => readImageId({ ec2, ssm }, key)),
    image: keepEach('the image', 6 * HOUR_MS, (id) => describeImage(ec2, id)),
  };
}
