import {
  type EC2Client,
  paginateDescribeSecurityGroups,
  paginateDescribeSubnets,
  type SecurityGroup,
  type Tag,
} from '@aws-sdk/client-ec2';
import type { NodeSettings } from '../../model/config/config.ts';
import { addressesAtStart, type Ec2Hardware } from '../../model/clouds/aws/allocatable.ts';
import { matchesFilter } from '../../model/clouds/aws/wildcards.ts';
import { UserError } from '../../model/text/errors.ts';
import type { AwsCluster } from './cluster.ts';
import { callAwsPaged } from './errors.ts';
import { ec2TagOf } from './tags.ts';

type Aws = NodeSettings['aws'];

interface Tagged {
  id: string;
  Tags?: Tag[];
}

export interface Subnet extends Tagged {
  vpc: string;
  zone: string;
  zoneId?: string;
  freeAddresses: number;
  isPublic: boolean;
  /** On an Outpost, or in a Local or Wavelength Zone, where the region's prices do not hold. */
  isAtEdge: boolean;
}

const within = (vpc: string | undefined) => (vpc ? { Filters: [{ Name: 'vpc-id', Values: [vpc] }] } : {});

/**
 * Lists a whole VPC or region, so that a change of configuration needs no new call, and a deleted subnet makes no call
 * fail.
 */
export function describeSubnets(ec2: EC2Client, vpc: string | undefined): Promise<Subnet[]> {
  const pages = paginateDescribeSubnets({ client: ec2, pageSize: 1000 }, within(vpc));
  return callAwsPaged('DescribeSubnets', pages, ({ Subnets = [] }) =>
    Subnets.flatMap(({ SubnetId: id, AvailabilityZone: zone, VpcId = '', Tags, ...subnet }) => {
      const { AvailableIpAddressCount: freeAddresses = 0, MapPublicIpOnLaunch: isPublic = false } = subnet;
      if (!id || !zone) return [];
      const isAtEdge = subnet.OutpostArn !== undefined || !/^[-a-z]+\d[a-z]$/.test(zone);
      return [{ id, vpc: VpcId, zone, zoneId: subnet.AvailabilityZoneId, freeAddresses, isPublic, isAtEdge, Tags }];
    }),
  );
}

export function readSecurityGroups(ec2: EC2Client, vpc: string): Promise<SecurityGroup[]> {
  const pages = paginateDescribeSecurityGroups({ client: ec2, pageSize: 1000 }, within(vpc));
  return callAwsPaged('DescribeSecurityGroups', pages, (page) => page.SecurityGroups);
}

/** Without their rules. */
export const describeSecurityGroups = async (ec2: EC2Client, vpc: string): Promise<Tagged[]> =>
  (await readSecurityGroups(ec2, vpc)).flatMap(({ GroupId: id, Tags }) => (id ? [{ id, Tags }] : []));

export const hasTags = (resource: Pick<Tagged, 'Tags'>, wanted: Record<string, string> = {}) =>
  Object.entries(wanted).every(([key, pattern]) => matchesFilter(pattern, ec2TagOf(resource, key)));

/** The part of `Tools` that a profile's subnets and security groups follow from. */
interface NetworkReads {
  discovery: {
    cluster: () => Promise<AwsCluster>;
    subnets: () => Promise<Subnet[]>;
    securityGroups: (vpc: string) => () => Promise<Tagged[]>;
  };
  nodeDefaults: () => Promise<{ subnets: string[]; securityGroups: string[] }>;
}

export const usesDefaultSubnets = ({ subnets, subnetTags }: Aws): boolean => !subnets && !subnetTags;

/** The subnets that a profile may use, those with the most free addresses first. */
export async function usableSubnets({ discovery, nodeDefaults }: NetworkReads, aws: Aws): Promise<Subnet[]> {
  const ids = usesDefaultSubnets(aws) ? (await nodeDefaults()).subnets : aws.subnets;
  return (await discovery.subnets())
    .filter((subnet) => (ids?.includes(subnet.id) ?? true) && hasTags(subnet, aws.subnetTags))
    .sort((a, b) => b.freeAddresses - a.freeAddresses || a.id.localeCompare(b.id));
}

/** RKE2's pods take no addresses from the subnet. */
export const addressesNeeded = ({ eks }: AwsCluster, aws: Aws, hardware: Ec2Hardware): number =>
  aws.addressesPerNode ?? (eks ? addressesAtStart(hardware, aws.prefixDelegation) : 1);

export async function securityGroupsOf(
  { discovery, nodeDefaults }: NetworkReads,
  aws: Aws,
  vpc: string,
): Promise<string[]> {
  const { securityGroups, securityGroupTags } = aws;
  if (securityGroupTags) {
    const tagged = (await discovery.securityGroups(vpc)())
      .filter((group) => hasTags(group, securityGroupTags))
      .map(({ id }) => id);
    if (tagged.length === 0) throw new UserError("no security group of the subnet's VPC matches aws.securityGroupTags");
    return [...new Set([...(securityGroups ?? []), ...tagged])];
  }
  if (securityGroups) return securityGroups;
  const [{ name, eks }, defaults] = await Promise.all([discovery.cluster(), nodeDefaults()]);
  if (defaults.securityGroups.length > 0) return defaults.securityGroups;
  if (eks?.securityGroup) return [eks.securityGroup];
  throw new UserError(`cluster "${name}" has no security group; set aws.securityGroups`);
}
