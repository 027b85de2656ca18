/** Chooses the subnets, security groups and instance profile of a profile that sets none, from what works today. */
import type { LiveConfig, Profile } from '../../../model/config/config.ts';
import type { EksCluster } from '../cluster.ts';
import type { Subnet } from '../network.ts';
import type { NodeInstance, RouteOf } from './survey.ts';

type Aws = Profile['aws'];

export const usesDefaultGroups = ({ securityGroups, securityGroupTags }: Aws): boolean =>
  !securityGroups && !securityGroupTags;

/**
 * Neap's machines of the profiles that `uses` holds for. What one profile was given must not spread to the others, and
 * a held one may no longer say what it was given.
 */
export const ownInstances = (
  instances: readonly NodeInstance[],
  { profiles }: LiveConfig,
  uses: (aws: Aws) => boolean,
) => instances.filter(({ profile }) => profiles.some(({ name, held, aws }) => name === profile && !held && uses(aws)));

/** Neap ends a machine that does not join in time, so one that is much older has joined. */
export const hasJoined = ({ launchedAtMs }: NodeInstance, { launch }: LiveConfig): boolean =>
  Date.now() - launchedAtMs > 2 * launch.registrationTimeout;

/** The largest set of instances that agree on `key`. Of equal ones, that of a node group, and then the oldest. */
function majority(instances: readonly NodeInstance[], key: (instance: NodeInstance) => string): NodeInstance[] {
  const inOrder = instances.toSorted(
    (a, b) =>
      Number(!a.nodeGroup) - Number(!b.nodeGroup) || a.launchedAtMs - b.launchedAtMs || a.id.localeCompare(b.id),
  );
  return [...Map.groupBy(inOrder, key).values()].sort((a, b) => b.length - a.length)[0] ?? [];
}

/**
 * The instances with the commonest set of security groups. A whole set is known to work. A part of one may not, and the
 * load balancer controller refuses a node with two groups that carry the cluster's tag.
 */
export const withCommonestGroups = (instances: readonly NodeInstance[]): NodeInstance[] =>
  majority(instances, ({ securityGroups }) => securityGroups.join());

interface SubnetEvidence {
  /** The subnets in which nodes or Fargate pods are known to work. */
  working: ReadonlySet<string>;
  routeOf: RouteOf | undefined;
}

/** Whether nodes work with no default route, and so reach AWS through VPC endpoints or a proxy. */
export const worksIsolated = ({ working, routeOf }: SubnetEvidence): boolean =>
  [...working].some((id) => routeOf?.(id) === 'none');

/** 0 for a private subnet with a way out, 1 for a public one, and 2 if a node there would reach nothing. */
function rankOf({ id, isPublic }: Subnet, evidence: SubnetEvidence): number {
  const route = evidence.routeOf?.(id);
  if (route === 'none') return worksIsolated(evidence) ? 0 : 2;
  if (isPublic) return 1;
  return route === 'internet' ? 2 : 0;
}

/**
 * The subnets that EKS lists for a cluster are its control plane's. They are the nodes' too if any node works in one of
 * them. Of private and public ones only the private count, since the others are for load balancers.
 */
export function chooseSubnets(all: readonly Subnet[], cluster: EksCluster, evidence: SubnetEvidence): string[] {
  const working = all.filter(({ id }) => evidence.working.has(id));
  const isListed = ({ id }: Subnet) => cluster.subnets.includes(id);
  const listed = working.length === 0 || working.some(isListed) ? all.filter(isListed) : [];
  const candidates = [...new Set([...working, ...listed])].filter(({ isAtEdge }) => !isAtEdge);
  const best = Math.min(...candidates.map((subnet) => rankOf(subnet, evidence)));
  return candidates.flatMap((subnet) => (rankOf(subnet, evidence) === best ? subnet.id : [])).sort();
}

const nameOf = (instanceProfile: string) => instanceProfile.replace(/.*\//, '');

/** Who made the instance profile and will delete it, if its name or ARN shows that. */
export function generatorOf(instanceProfile: string, cluster: string): 'Karpenter' | 'EKS' | undefined {
  const name = nameOf(instanceProfile);
  if (instanceProfile.includes('/karpenter/') || name.replace(/_\d{10,}$/, '_') === `${cluster}_`) return 'Karpenter';
  return instanceProfile.includes('/eks/') || /^eks-.*[0-9a-f]{12}$/.test(name) ? 'EKS' : undefined;
}

/**
 * Machines that Neap has bought with other nodes' instance profile show an installation that has none of its own. New
 * ones get it too, since they would not start with one that nobody has made.
 */
export function borrowedProfile(
  instances: readonly NodeInstance[],
  config: LiveConfig,
  { earlier, ownProfile }: { earlier: string | undefined; ownProfile: string },
): string | undefined {
  const own = ownInstances(instances, config, ({ instanceProfile }) => instanceProfile === undefined);
  if (own.some(({ instanceProfile }) => nameOf(instanceProfile) === ownProfile)) return undefined;
  return majority(own, ({ instanceProfile }) => instanceProfile)[0]?.instanceProfile ?? earlier;
}
