/** What an EKS node gets if its profile names no subnets, security groups or instance profile. No drift hash has these. */
import type { Logger } from 'pino';
import * as z from 'zod';
import { ownInstanceProfile } from '../../../model/clouds/aws/permissions.ts';
import type { LiveConfig } from '../../../model/config/config.ts';
import { type Cached, cached } from '../../cached.ts';
import type { CatalogStore } from '../../catalog/store.ts';
import type { AwsClients } from '../clients.ts';
import type { Discovery } from '../discovery.ts';
import { AwsFault } from '../errors.ts';
import { usesDefaultSubnets } from '../network.ts';
import {
  borrowedProfile,
  chooseSubnets,
  hasJoined,
  ownInstances,
  usesDefaultGroups,
  withCommonestGroups,
} from './choice.ts';
import { readFargateSubnets, readNodeInstances, readNodeGroupSubnets, readRoutes } from './survey.ts';
import { MINUTE_MS } from '../../../model/text/duration.ts';

const defaultsSchema = z.object({
  subnets: z.array(z.string()),
  /** Empty if no node has been seen: then EKS's own group is right, which Fargate's pods have too. */
  securityGroups: z.array(z.string()),
  /** Set if Neap's machines have other nodes' instance profile. */
  borrowedProfile: z.string().optional(),
  /** Every subnet in which other nodes have been seen, so that no zone is lost when its last node goes. */
  workingSubnets: z.array(z.string()),
});

export type NodeDefaults = z.output<typeof defaultsSchema>;

const NONE: NodeDefaults = { subnets: [], securityGroups: [], workingSubnets: [] };

interface Reads {
  clients: AwsClients;
  discovery: Discovery;
  config: () => LiveConfig;
  log: Logger;
}

/** These reads only improve the choice, so a policy that lacks them does not stop Neap. `neap doctor` reports them. */
const unlessDenied = (error: unknown): undefined => {
  if (error instanceof AwsFault && error.kind === 'rejected') return undefined;
  throw error;
};

async function readDefaults({ clients, discovery, config }: Reads, earlier: NodeDefaults[]): Promise<NodeDefaults> {
  const { eks: cluster } = await discovery.cluster();
  if (!cluster) return NONE;
  const [instances, subnets, routeOf] = await Promise.all([
    readNodeInstances(clients.ec2, cluster),
    discovery.subnets(),
    readRoutes(clients.ec2, cluster.vpc).catch(unlessDenied),
  ]);
  const [last = NONE] = earlier;
  const others = withCommonestGroups(instances.filter(({ profile }) => profile === undefined));
  const configured = await (
    others.length > 0
      ? readNodeGroupSubnets(clients.eks, cluster.name, others)
      : readFargateSubnets(clients.eks, cluster.name)
  ).catch(unlessDenied);
  const seen = new Set([
    ...earlier.flatMap(({ workingSubnets }) => workingSubnets),
    ...others.map(({ subnet }) => subnet),
    ...(configured ?? []),
  ]);
  const joined = ownInstances(instances, config(), usesDefaultSubnets).filter((each) => hasJoined(each, config()));
  const working = seen.union(new Set(joined.map(({ subnet }) => subnet)));

  async function rememberedGroups(vpc: string): Promise<string[]> {
    if (last.securityGroups.length === 0) return [];
    const existing = await discovery.securityGroups(vpc).latest().catch(unlessDenied);
    return last.securityGroups.filter((id) => existing?.some((group) => group.id === id) ?? true);
  }
  const [model] =
    others.length > 0 ? others : withCommonestGroups(ownInstances(instances, config(), usesDefaultGroups));
  const ownProfile = ownInstanceProfile(config().cluster, await discovery.region());
  const borrowed = borrowedProfile(instances, config(), { earlier: last.borrowedProfile, ownProfile });
  return {
    subnets: chooseSubnets(subnets, cluster, { working, routeOf }),
    securityGroups: model?.securityGroups ?? (await rememberedGroups(cluster.vpc)),
    ...(borrowed && { borrowedProfile: borrowed }),
    workingSubnets: subnets.flatMap(({ id }) => (seen.has(id) ? id : [])).sort(),
  };
}

/** The leader saves them, so that they outlast the nodes that they were taken from. */
export function createNodeDefaults(reads: Reads, store?: CatalogStore): Cached<NodeDefaults> {
  const place = async () => `${await reads.discovery.region()}/${reads.config().cluster}`;
  const stored = store?.entry('ec2-node-defaults', defaultsSchema, place);
  let last: NodeDefaults | undefined;
  const load = async () => {
    const earlier = [last, await stored?.read()].filter((each) => each !== undefined);
    return (last = await readDefaults(reads, earlier));
  };
  return cached(reads.log, { what: "the nodes' subnets and security groups", maxAge: 5 * MINUTE_MS, load, stored });
}
