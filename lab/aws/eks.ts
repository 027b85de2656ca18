/** The cluster as EKS describes it, with the node group and the Fargate profile that were there before Neap. */
import * as z from 'zod';
import { CLUSTER_SECURITY_GROUP, layoutOf, NODE_GROUP_PROFILE, type Settings, SUBNETS, VPC } from './account.ts';
import type { Ledger, SimInstance } from './ledger.ts';
import { type Action, action, ApiError, type Tags } from './wire.ts';

const NODE_GROUP = 'system';
const FARGATE_PROFILE = 'system';

/** What is left out is as in the node group. */
export interface OtherNode {
  subnet: string;
  securityGroups?: string[];
  instanceProfile?: string;
  /** Beside the cluster's tag. */
  tags?: Tags;
}

/** An instance that runs from the start, counts against no quota, and has no Node. */
export function addOtherNode(ledger: Ledger, settings: Settings, node: OtherNode): SimInstance {
  const [type] = settings.types;
  const zone = SUBNETS.find(({ id }) => id === node.subnet)?.zone;
  if (!type || !zone) throw new Error('the simulator needs an instance type, and a subnet that it knows');
  const entry = ledger.enter({
    type,
    zone,
    capacityType: 'on-demand',
    securityGroups: layoutOf(settings).nodeSecurityGroups,
    instanceProfile: NODE_GROUP_PROFILE,
    ...node,
    tags: {
      [`kubernetes.io/cluster/${settings.cluster.name}`]: 'owned',
      ...(node.tags ?? { 'eks:nodegroup-name': NODE_GROUP }),
    },
  });
  entry.instance.state = 'running';
  entry.visibleAtMs = 0;
  entry.preExisting = true;
  return entry.instance;
}

export const vpcConfigOf = (settings: Settings) => ({
  vpcId: VPC,
  subnetIds: layoutOf(settings).clusterSubnets,
  clusterSecurityGroupId: CLUSTER_SECURITY_GROUP,
});

export function eksActions(settings: Settings): Record<string, Action> {
  const subnets = SUBNETS.filter(({ kind }) => kind === 'private').map(({ id }) => id);
  const named = z.strictObject({ name: z.literal(settings.cluster.name), member: z.string().optional() });
  const fargateProfileNames = settings.hasFargate ? [FARGATE_PROFILE] : [];
  const missing = (name?: string) =>
    new ApiError('ResourceNotFoundException', `No resource found for name: ${name}.`, 404);
  return {
    DescribeNodegroup: action(named, ({ member }) => {
      if (member !== NODE_GROUP) throw missing(member);
      return { nodegroup: { nodegroupName: member, subnets } };
    }),
    ListFargateProfiles: action(named, () => ({ fargateProfileNames })),
    DescribeFargateProfile: action(named, ({ member = '' }) => {
      if (!fargateProfileNames.includes(member)) throw missing(member);
      return { fargateProfile: { fargateProfileName: member, subnets } };
    }),
  };
}
