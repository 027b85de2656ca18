/** For `neap doctor`: would a node with a profile's subnets, security groups and instance profile work, and go on working? */
import type { SecurityGroup } from '@aws-sdk/client-ec2';
import { usingAws } from '../../../model/clouds/aws/permissions.ts';
import type { Finding } from '../../../model/clouds/provider.ts';
import type { Profile } from '../../../model/config/config.ts';
import { firstFew } from '../../../model/text/message-length.ts';
import { attempt } from '../../findings.ts';
import type { EksCluster } from '../cluster.ts';
import { instanceProfileOf, riskOfInstanceProfile } from '../launch/instance-profile.ts';
import { readSecurityGroups, securityGroupsOf, usableSubnets } from '../network.ts';
import type { Tools } from '../tools.ts';
import { hasJoined, withCommonestGroups, worksIsolated } from './choice.ts';
import {
  type NodeInstance,
  readFargateSubnets,
  readNodeInstances,
  readNodeGroupSubnets,
  readRoutes,
  type RouteOf,
} from './survey.ts';

const DNS_PORT = 53;

type Verdict = Omit<Finding, 'what'>;

interface Survey {
  cluster: EksCluster;
  instances: NodeInstance[];
  /** Those of most other nodes, or else those of Fargate's pods. CoreDNS is taken to be behind them. */
  peerGroups: string[];
  rules: SecurityGroup[] | undefined;
  routeOf: RouteOf | undefined;
}

/** A rule for a range of addresses is taken to cover the nodes. */
function reachesDns(groups: readonly string[], { peerGroups, rules = [] }: Survey): boolean {
  return rules
    .flatMap(({ GroupId = '', IpPermissions = [] }) => (peerGroups.includes(GroupId) ? IpPermissions : []))
    .filter(
      ({ IpProtocol, FromPort = 0, ToPort = 0 }) =>
        IpProtocol === '-1' || (IpProtocol === 'udp' && FromPort <= DNS_PORT && DNS_PORT <= ToPort),
    )
    .some(
      ({ UserIdGroupPairs = [], IpRanges = [], Ipv6Ranges = [], PrefixListIds = [] }) =>
        UserIdGroupPairs.some(({ GroupId = '' }) => groups.includes(GroupId)) ||
        [IpRanges, Ipv6Ranges, PrefixListIds].some(({ length }) => length > 0),
    );
}

async function judgeGroups(tools: Tools, { name, aws }: Profile, survey: Survey): Promise<Verdict> {
  const groups = await securityGroupsOf(tools, aws, survey.cluster.vpc);
  const { instances, peerGroups, rules } = survey;
  const [detail, peers] = [groups.join(', '), peerGroups.join(', ')];
  if (!rules) return { outcome: 'unknown', detail: `the rules for ${detail} cannot be read` };
  // Nodes with the same groups as the others are no worse off than those.
  const works = (given: string[]) => peerGroups.every((id) => given.includes(id)) || reachesDns(given, survey);
  if (!works(groups))
    return {
      outcome: 'failed',
      detail: `the other nodes (${peers}) admit no DNS from ${detail}; set aws.securityGroups to theirs`,
    };
  const cutOff = instances.filter(({ profile, securityGroups }) => profile === name && !works(securityGroups));
  if (cutOff.length === 0) return { outcome: 'ok', detail };
  const ids = firstFew(cutOff, ({ id }) => id, ', ');
  return {
    outcome: 'warning',
    detail: `the other nodes (${peers}) admit no DNS from ${ids}; replace them with neap drain`,
  };
}

async function judgeSubnets(tools: Tools, { aws }: Profile, { instances, routeOf }: Survey): Promise<Verdict> {
  const subnets = (await usableSubnets(tools, aws)).sort((a, b) => a.id.localeCompare(b.id));
  const named = (some: typeof subnets) => some.map(({ id, zone }) => `${id} in ${zone}`).join(', ');
  if (!routeOf) return { outcome: 'unknown', detail: `the routes of ${named(subnets)} cannot be read` };
  const advice = 'set aws.subnets or aws.subnetTags to those of the other nodes';
  const unaddressed = subnets.filter(({ id, isPublic }) => routeOf(id) === 'internet' && !(aws.publicIp ?? isPublic));
  if (unaddressed.length > 0) {
    const problem = `nodes in ${named(unaddressed)} would have an internet gateway and no public address`;
    return { outcome: 'failed', detail: `${problem}; ${advice}, or set aws.publicIp` };
  }
  const proven = instances.filter((each) => each.profile === undefined || hasJoined(each, tools.config()));
  const working = new Set([...(await tools.nodeDefaults()).workingSubnets, ...proven.map(({ subnet }) => subnet)]);
  const isolated = worksIsolated({ working, routeOf }) ? [] : subnets.filter(({ id }) => routeOf(id) === 'none');
  if (isolated.length === 0) return { outcome: 'ok', detail: named(subnets) };
  const problem = `there is no default route in ${named(isolated)}, and no node works without one`;
  return { outcome: 'warning', detail: `${problem}; unless VPC endpoints serve them, ${advice}` };
}

async function judgeInstanceProfile(tools: Tools, { aws }: Profile): Promise<Verdict> {
  const risk = await riskOfInstanceProfile(tools, aws);
  return risk ? { outcome: 'warning', detail: risk } : { outcome: 'ok', detail: await instanceProfileOf(tools, aws) };
}

const JUDGES = {
  'reach the other nodes with its security groups': judgeGroups,
  'reach AWS from its subnets': judgeSubnets,
  'use an instance profile that no other autoscaler deletes': judgeInstanceProfile,
};

/** What cannot be read is reported by that read's own finding. */
export async function diagnoseNodeSettings(tools: Tools): Promise<Finding[]> {
  const { clients, discovery, config } = tools;
  const unread = () => undefined;
  const { eks: cluster } = (await discovery.cluster().catch(unread)) ?? {};
  const instances = cluster && (await readNodeInstances(clients.ec2, cluster).catch(unread));
  if (!instances) return [];
  const others = withCommonestGroups(instances.filter(({ profile }) => profile === undefined));
  const routes = readRoutes(clients.ec2, cluster.vpc);
  const rules = readSecurityGroups(clients.ec2, cluster.vpc);
  const fargate = readFargateSubnets(clients.eks, cluster.name);
  const findings = await Promise.all([
    attempt(usingAws('eks:DescribeNodegroup'), readNodeGroupSubnets(clients.eks, cluster.name, others), 'warning'),
    attempt(usingAws('eks:DescribeFargateProfile', 'eks:ListFargateProfiles'), fargate, 'warning'),
    attempt(usingAws('ec2:DescribeRouteTables'), routes, 'warning'),
    attempt(usingAws('ec2:DescribeSecurityGroups'), rules, 'warning'),
  ]);
  const ofFargate = (await fargate.catch(unread))?.length && cluster.securityGroup ? [cluster.securityGroup] : [];
  const peerGroups = others[0]?.securityGroups ?? ofFargate;
  const survey = {
    cluster,
    instances,
    peerGroups,
    rules: await rules.catch(unread),
    routeOf: await routes.catch(unread),
  };
  for (const profile of config().profiles)
    for (const [what, judge] of Object.entries(JUDGES)) {
      const verdict = await judge(tools, profile, survey).catch(unread);
      if (verdict) findings.push({ what: `profile ${profile.name}: ${what}`, ...verdict });
    }
  return findings;
}
