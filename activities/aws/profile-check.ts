/** Finds what would make a profile's launches fail, from reads that are kept in memory. */
import { nodeSettingsOf, type Profile } from '../../model/config/config.ts';
import { UserError } from '../../model/text/errors.ts';
import { type InstanceType, launchLabels } from '../../model/catalog/offering.ts';
import { allowedTypes } from '../../model/catalog/profile-catalog.ts';
import { derived } from '../cached.ts';
import { bootDataFor } from './boot/boot-data.ts';
import { hasCode } from './errors.ts';
import { type Subnet, usableSubnets } from './network.ts';
import { templateContentFor } from './launch/prepare.ts';
import type { SoldSpec } from './catalog/specs.ts';
import { filtersSpot } from './catalog/spot-advisor.ts';
import type { Tools } from './tools.ts';

const NO_SUCH_IMAGE = ['InvalidAMIID.NotFound', 'InvalidAMIID.Malformed', 'InvalidAMIID.Unavailable'];

/**
 * Returns the profile's subnet with the most free addresses. Throws a `UserError` for a setting that the account cannot
 * satisfy.
 */
export async function checkSubnets(tools: Tools, { name, aws }: Profile): Promise<Subnet> {
  const [cluster, [subnet]] = await Promise.all([tools.discovery.cluster(), usableSubnets(tools, aws)]);
  const where = cluster.eks ? `the cluster's VPC, ${cluster.eks.vpc}` : 'this region';
  if (!subnet) throw new UserError(`profile ${name} has no subnet in ${where}; check aws.subnets and aws.subnetTags`);
  if (filtersSpot(aws) && tools.config().prices.spotRatio !== undefined)
    throw new UserError(`prices.spotRatio would offer the spot types that profile ${name} filters out; leave one out`);
  return subnet;
}

interface Sample {
  type: InstanceType;
  spec: SoldSpec;
}

function cheapestOf(profile: Profile, instanceTypes: readonly InstanceType[]): InstanceType | undefined {
  const priceOf = ({ offerings }: InstanceType) => Math.min(...offerings.map(({ priceMicros }) => priceMicros));
  return allowedTypes({ profile, instanceTypes }).sort((a, b) => priceOf(a) - priceOf(b))[0];
}

async function rehearse(tools: Tools, profile: Profile, subnet: Subnet, { type, spec }: Sample): Promise<void> {
  const cluster = await tools.discovery.cluster();
  await templateContentFor(tools, { cluster, aws: profile.aws, spec, subnet, fromMemory: true }).catch(
    (error: unknown) => {
      throw hasCode(error, ...NO_SUCH_IMAGE) ? new UserError(`${(error as Error).message}; check aws.images`) : error;
    },
  );
  // RKE2's boot data needs the join token, which only a worker may read.
  if (!cluster.eks) return;
  const { zone } = subnet;
  const labels = launchLabels(profile, type, { zone, capacityType: 'on-demand' });
  await bootDataFor(tools, cluster, { labels, taints: profile.taints, settings: nodeSettingsOf(profile), zone }, spec);
}

/**
 * Prepares a launch of the profile's cheapest type only, so that a problem with the GPU image, say, does not disable
 * its other types.
 */
export function createProfileCheck(
  tools: Tools,
  instanceTypes: (profile: Profile) => Promise<readonly InstanceType[]>,
): (profile: Profile) => Promise<void> {
  const cheapest = derived<InstanceType | undefined>();
  return async (profile) => {
    const subnet = await checkSubnets(tools, profile);
    const [types, specs] = await Promise.all([instanceTypes(profile), tools.discovery.specs()]);
    const type = cheapest(profile.name, [profile.requirements, types], () => cheapestOf(profile, types));
    const spec = type && specs.get(type.name);
    if (spec) await rehearse(tools, profile, subnet, { type, spec });
  };
}
