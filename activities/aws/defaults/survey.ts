/** Reads how the nodes that an EKS cluster has today are set up. */
import { type EC2Client, type Instance, paginateDescribeRouteTables, type RouteTable } from '@aws-sdk/client-ec2';
import {
  DescribeFargateProfileCommand,
  DescribeNodegroupCommand,
  type EKSClient,
  paginateListFargateProfiles,
} from '@aws-sdk/client-eks';
import { TAG } from '../../../model/kubernetes/keys.ts';
import type { EksCluster } from '../cluster.ts';
import { callAws, callAwsPaged, ignoringAwsCodes } from '../errors.ts';
import { describeInstances } from '../inventory.ts';
import { ec2TagOf, memberTag } from '../tags.ts';

export interface NodeInstance {
  id: string;
  subnet: string;
  /** Sorted. */
  securityGroups: string[];
  /** An ARN. */
  instanceProfile: string;
  launchedAtMs: number;
  /** The managed node group that it is in. */
  nodeGroup?: string;
  /** Neap's profile, if Neap bought it. */
  profile?: string;
}

/** Where a subnet's default route leads. `gateway` is a NAT or transit gateway, a firewall or the like. */
export type DefaultRoute = 'gateway' | 'internet' | 'none';
export type RouteOf = (subnet: string) => DefaultRoute;

/** An instance with no instance profile cannot be a node, whatever its tags say. */
function nodeInstanceOf(instance: Instance): NodeInstance[] {
  const { InstanceId: id, SubnetId: subnet, IamInstanceProfile, SecurityGroups = [], LaunchTime } = instance;
  const securityGroups = SecurityGroups.flatMap(({ GroupId }) => GroupId ?? []).sort();
  if (!id || !subnet || !IamInstanceProfile?.Arn || securityGroups.length === 0) return [];
  const isOurs = ec2TagOf(instance, TAG.cluster) !== undefined;
  return [
    {
      id,
      subnet,
      securityGroups,
      instanceProfile: IamInstanceProfile.Arn,
      launchedAtMs: Number(LaunchTime),
      nodeGroup: ec2TagOf(instance, 'eks:nodegroup-name'),
      profile: isOurs ? (ec2TagOf(instance, TAG.profile) ?? '') : undefined,
    },
  ];
}

export async function readNodeInstances(ec2: EC2Client, { name, vpc }: EksCluster): Promise<NodeInstance[]> {
  const tagged = await describeInstances(ec2, { 'tag-key': memberTag(name), 'instance-state-name': 'running' });
  return tagged.filter(({ VpcId }) => VpcId === vpc).flatMap(nodeInstanceOf);
}

const ignoringDeleted = ignoringAwsCodes('ResourceNotFoundException');

/** A group with two nodes shows only two of its zones by them. */
export async function readNodeGroupSubnets(eks: EKSClient, clusterName: string, instances: readonly NodeInstance[]) {
  const names = new Set(instances.flatMap(({ nodeGroup }) => nodeGroup ?? []));
  const subnets: string[] = [];
  for (const nodegroupName of names) {
    const command = new DescribeNodegroupCommand({ clusterName, nodegroupName });
    const reply = await callAws('DescribeNodegroup', eks.send(command)).catch(ignoringDeleted);
    subnets.push(...(reply?.nodegroup?.subnets ?? []));
  }
  return subnets;
}

export async function readFargateSubnets(eks: EKSClient, clusterName: string): Promise<string[]> {
  const pages = paginateListFargateProfiles({ client: eks }, { clusterName });
  const subnets: string[] = [];
  for (const fargateProfileName of await callAwsPaged(
    'ListFargateProfiles',
    pages,
    (page) => page.fargateProfileNames,
  )) {
    const command = new DescribeFargateProfileCommand({ clusterName, fargateProfileName });
    const reply = await callAws('DescribeFargateProfile', eks.send(command)).catch(ignoringDeleted);
    subnets.push(...(reply?.fargateProfile?.subnets ?? []));
  }
  return subnets;
}

function defaultRouteIn({ Routes = [] }: RouteTable = {}): DefaultRoute {
  const route = Routes.find(
    ({ DestinationCidrBlock, State }) => DestinationCidrBlock === '0.0.0.0/0' && State === 'active',
  );
  if (!route) return 'none';
  return route.GatewayId?.startsWith('igw-') ? 'internet' : 'gateway';
}

/** Undefined if the account is shown no route table, as in a VPC of which another shares only the subnets. */
export async function readRoutes(ec2: EC2Client, vpc: string): Promise<RouteOf | undefined> {
  const pages = paginateDescribeRouteTables(
    { client: ec2, pageSize: 100 },
    { Filters: [{ Name: 'vpc-id', Values: [vpc] }] },
  );
  const tables = await callAwsPaged('DescribeRouteTables', pages, (page) => page.RouteTables);
  if (tables.length === 0) return undefined;
  const main = tables.find(({ Associations }) => Associations?.some(({ Main }) => Main));
  return (subnet) =>
    defaultRouteIn(
      tables.find(({ Associations }) => Associations?.some(({ SubnetId }) => SubnetId === subnet)) ?? main,
    );
}
