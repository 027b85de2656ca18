/** The IAM actions that Neap needs. Reads are granted even if no setting uses them yet, so that settings can change. */
import type { Config } from '../../config/config.ts';
import { describerOf, type PermissionTable } from '../permissions.ts';

export type AwsScope =
  | 'the region'
  | 'any resource'
  | 'the cluster'
  | "the cluster's node groups and Fargate profiles"
  | "the images' parameters"
  | "launches with Neap's tag"
  | "new templates with Neap's tag"
  | 'what a launch creates'
  | "resources with Neap's tag"
  | "the nodes' roles"
  | "EC2 Spot's service-linked role"
  | 'keys, through EC2'
  | 'the interruption queue';

const onEks = ({ cloud }: Config) => cloud === 'eks';
const passesRole = (config: Config) => onEks(config) || config.profiles.some(({ aws }) => aws.instanceProfile);

const GROUPS = "the cluster's node groups and Fargate profiles";
const ENCRYPTION = { purpose: 'encrypt disks with a customer-managed key', on: 'keys, through EC2' } as const;

export const AWS_PERMISSIONS = {
  'eks:DescribeCluster': { purpose: 'read the cluster', on: 'the cluster', when: onEks },
  'eks:DescribeNodegroup': { purpose: "read the node groups' subnets", on: GROUPS, when: onEks },
  'eks:ListFargateProfiles': { purpose: 'list Fargate profiles', on: 'the cluster', when: onEks },
  'eks:DescribeFargateProfile': { purpose: "read the Fargate profiles' subnets", on: GROUPS, when: onEks },
  'ec2:DescribeRouteTables': { purpose: 'see which subnets have a route out', on: 'the region', when: onEks },
  'ec2:DescribeSubnets': { purpose: "find each profile's subnets", on: 'the region' },
  'ec2:DescribeSecurityGroups': { purpose: 'list security groups', on: 'the region' },
  'ec2:DescribeInstanceTypes': { purpose: 'list instance types', on: 'the region' },
  'ec2:DescribeInstanceTypeOfferings': { purpose: 'list their zones', on: 'the region' },
  'ec2:DescribeSpotPriceHistory': { purpose: 'read spot prices', on: 'the region' },
  'ec2:DescribeInstances': { purpose: 'list instances', on: 'the region' },
  'ec2:DescribeInstanceStatus': { purpose: 'read their health', on: 'the region' },
  'ec2:DescribeLaunchTemplates': { purpose: 'list launch templates', on: 'the region' },
  'ec2:DescribeCapacityReservations': { purpose: 'list capacity reservations', on: 'the region' },
  'ec2:DescribeImages': { purpose: 'read images of your own', on: 'the region' },
  'ec2:DescribePlacementGroups': { purpose: 'find the placement group', on: 'the region' },
  'ssm:GetParameter': { purpose: "find the images' ids", on: "the images' parameters" },
  'pricing:GetProducts': { purpose: 'read on-demand prices', on: 'any resource' },
  'servicequotas:GetServiceQuota': { purpose: 'read the quotas of vCPUs', on: 'any resource', optional: true },
  'ec2:CreateLaunchTemplate': { purpose: 'make a launch template', on: "new templates with Neap's tag" },
  'ec2:CreateFleet': { purpose: 'buy machines', on: "launches with Neap's tag" },
  'ec2:RunInstances': { purpose: 'start a machine', on: "launches with Neap's tag" },
  'ec2:CreateTags': { purpose: 'tag what it makes', on: 'what a launch creates' },
  'iam:PassRole': { purpose: 'give nodes their role', on: "the nodes' roles", when: passesRole },
  'iam:CreateServiceLinkedRole': {
    purpose: 'start a spot machine',
    on: "EC2 Spot's service-linked role",
  },
  'kms:CreateGrant': ENCRYPTION,
  'kms:Decrypt': ENCRYPTION,
  'kms:DescribeKey': ENCRYPTION,
  'kms:GenerateDataKeyWithoutPlaintext': ENCRYPTION,
  'kms:ReEncrypt*': ENCRYPTION,
  'ec2:TerminateInstances': { purpose: 'end a machine', on: "resources with Neap's tag" },
  'ec2:DeleteLaunchTemplate': { purpose: 'delete a launch template', on: "resources with Neap's tag" },
  'sqs:GetQueueUrl': { purpose: 'find the interruption queue', on: 'the interruption queue' },
  'sqs:ReceiveMessage': { purpose: 'receive spot warnings', on: 'the interruption queue' },
  'sqs:DeleteMessage': { purpose: 'acknowledge them', on: 'the interruption queue' },
} satisfies PermissionTable<AwsScope>;

export const usingAws = describerOf(AWS_PERMISSIONS);

/** The instance profile that `neap permissions` makes for the nodes. IAM's names are shared by all regions. */
export const ownInstanceProfile = (cluster: string, region: string): string => `neap-${cluster}-${region}`;
