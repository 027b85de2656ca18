import { ownInstanceProfile } from '../../../model/clouds/aws/permissions.ts';
import type { NodeSettings } from '../../../model/config/config.ts';
import { generatorOf } from '../defaults/choice.ts';
import type { Tools } from '../tools.ts';

/**
 * By default it is Neap's own, and not that of other nodes: Karpenter and EKS delete the ones that they have made, and
 * with them the role of every instance that has one. An RKE2 agent needs none.
 */
export async function instanceProfileOf(tools: Tools, aws: NodeSettings['aws']): Promise<string | undefined> {
  const { cloud, cluster } = tools.config();
  if (aws.instanceProfile !== undefined || cloud !== 'eks') return aws.instanceProfile;
  return (await tools.nodeDefaults()).borrowedProfile ?? ownInstanceProfile(cluster, await tools.discovery.region());
}

/** Says what to do if the nodes would get an instance profile that someone else deletes. */
export async function riskOfInstanceProfile(tools: Tools, aws: NodeSettings['aws']): Promise<string | undefined> {
  const { cluster } = tools.config();
  const [used = '', region] = await Promise.all([instanceProfileOf(tools, aws), tools.discovery.region()]);
  const own = ownInstanceProfile(cluster, region);
  const generator = generatorOf(used, cluster);
  if (used === own || (aws.instanceProfile && !generator)) return undefined;
  const problem = `${used} belongs to ${generator ?? 'other nodes'}, and Neap's nodes lose their role when it is deleted`;
  return `${problem}; apply what neap permissions prints, and set aws.instanceProfile to ${own}`;
}
