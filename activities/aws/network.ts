import { type EC2Client, paginateDescribeSecurityGroups, paginateDescribeSubnets, type Tag } from '@aws-sdk/client-ec2';
import type { NodeSettings } from '../../model/config/config.ts';
import { addressesAtStart, type Ec2Hardware } from '../../model/clouds/aws/allocatable.ts';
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
      return id && zone
        ? [{ id, vpc: VpcId, zone, zoneId: subnet.AvailabilityZoneId, freeAddresses, isPublic, Tags }]
        : [];
    }),
  );
}

export function describeSecurityGroups(ec2: EC2Client, vpc: string): Promise<Tagged[]> {
  const pages = paginateDescribeSecurityGroups({ client: ec2, pageSize: 1000 }, within(vpc));
  return callAwsPaged('DescribeSecurityGroups', pages, ({ SecurityGroups = [] }) =>
    SecurityGroups.flatMap(({ GroupId: id, Tags }) => (id ? [{ id, Tags }] : [])),
  );
}

export const hasTags = (resource: Pick<Tagged, 'Tags'>, wanted: Record<string, string> = {}) =>
  Object.entries(wanted).every(([key, value]) => {
    const found = ec2TagOf(resource, key);
    return value === '*' ? found !== undefined : found === value;
  });

/**
 * The subnets that a profile may use, those with the most free addresses first. A cluster often lists a public subnet
 * beside each private one. That is for its load balancers, not for nodes.
 */
export function usableSubnets(all: readonly Subnet[], { eks }: AwsCluster, { subnets, subnetTags }: Aws): Subnet[] {
  const ids = subnets ?? (subnetTags ? undefined : (eks?.subnets ?? []));
  const listed = all.filter((subnet) => (ids?.includes(subnet.id) ?? true) && hasTags(subnet, subnetTags));
  const privateOnly = !subnets && !subnetTags && listed.some(({ isPublic }) => !isPublic);
  return listed
    .filter(({ isPublic }) => !(privateOnly && isPublic))
    .sort((a, b) => b.freeAddresses - a.freeAddresses || a.id.localeCompare(b.id));
}

/** RKE2's pods take no addresses from the subnet. */
export const addressesNeeded = ({ eks }: AwsCluster, aws: Aws, hardware: Ec2Hardware): number =>
  aws.addressesPerNode ?? (eks ? addressesAtStart(hardware, aws.prefixDelegation) : 1);

export async function securityGroupsOf(
  { name, eks }: AwsCluster,
  { securityGroups, securityGroupTags }: Aws,
  readAll: () => Promise<Tagged[]>,
): Promise<string[]> {
  if (securityGroupTags) {
    const tagged = (await readAll()).filter((group) => hasTags(group, securityGroupTags)).map(({ id }) => id);
    if (tagged.length === 0) throw new UserError("no security group of the subnet's VPC matches aws.securityGroupTags");
    return [...new Set([...(securityGroups ?? []), ...tagged])];
  }
  if (securityGroups) return securityGroups;
  if (eks?.securityGroup) return [eks.securityGroup];
  throw new UserError(`cluster "${name}" has no security group; set aws.securityGroups`);
}
