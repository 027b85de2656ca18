/** All that Neap reads from AWS and keeps, each with the age at which it is read again. */
import type { Logger } from 'pino';
import type { LiveConfig } from '../../model/config.ts';
import { UserError } from '../../model/errors.ts';
import { cached, cachedEach, HOUR, MINUTE } from '../cached.ts';
import type { Clients } from './clients.ts';
import { readCluster } from './cluster.ts';
import { describeImage, readImageId } from './images.ts';
import { discoverInstanceProfile } from './instance-profile.ts';
import { describeSecurityGroups, describeSubnets } from './network.ts';
import { type Prices, readOnDemandPrices, readSpotPrices } from './prices.ts';
import { describePlaces, describeSpecs } from './specs.ts';
import { type Advice, readSpotAdvice } from './spot-advisor.ts';

export type Discovery = ReturnType<typeof createDiscovery>;

export function createDiscovery({ ec2, eks, ssm, pricing }: Clients, config: LiveConfig, log: Logger) {
  const keep = <T extends object | string>(what: string, maxAge: number, load: () => Promise<T>, fallback?: T) =>
    cached(log, { what, maxAge, load, fallback });
  const keepEach = <T extends object | string>(what: string, maxAge: number, load: (key: string) => Promise<T>) =>
    cachedEach(log, (key) => ({ what: `${what} ${key}`, maxAge, load: () => load(key) }));
  const region = () =>
    ec2.config.region().catch(() => {
      throw new UserError('no valid AWS region is given; set aws.region or AWS_REGION, such as us-east-1');
    });
  const cluster = keep('the cluster', 5 * MINUTE, () => readCluster(eks, config));

  return {
    region,
    cluster,
    subnets: keep('subnets', MINUTE, async () => describeSubnets(ec2, (await cluster()).eks?.vpc)),
    securityGroups: keepEach('the security groups of', MINUTE, (vpc) => describeSecurityGroups(ec2, vpc)),
    instanceProfile: keep('the instance profile', 5 * MINUTE, () => discoverInstanceProfile(ec2, config.cluster)),
    specs: keep('instance types', 6 * HOUR, () => describeSpecs(ec2)),
    places: keep('the zones of instance types', HOUR, () => describePlaces(ec2)),
    onDemandPrices: keep('on-demand prices', 6 * HOUR, async () => readOnDemandPrices(pricing, await region())),
    // On-demand machines can be bought without them.
    spotPrices: keep<Prices>('spot prices', 10 * MINUTE, () => readSpotPrices(ec2), new Map()),
    spotAdvice: keep<Advice>(
      'the Spot Advisor',
      HOUR,
      async () => readSpotAdvice(config.aws, await region()),
      new Map(),
    ),
    parameter: keepEach('the parameter', 30 * MINUTE, (path) => readImageId(ssm, path)),
    image: keepEach('the image', 6 * HOUR, (id) => describeImage(ec2, id)),
  };
}
