/** What can be attached to a machine: EBS volumes, EFA interfaces, and the branch interfaces of pods. */
import { attachLimit } from '../../catalog/attach-limits.ts';
import type { Resources } from '../../kubernetes/quantity.ts';
import { EBS_DRIVER } from '../../kubernetes/storage.ts';
import type { Ec2Hardware, NodeSizing } from './allocatable.ts';

export interface Attachments {
  /** How many EBS volumes it takes, and whether further network interfaces count among them. */
  ebs?: { attachments: number; shared: boolean };
  networkCards?: number;
  efaInterfaces?: number;
}

type Machine = Ec2Hardware & Attachments & { name: string };

export const EFA_RESOURCE = 'vpc.amazonaws.com/efa';
export const POD_ENI_RESOURCE = 'vpc.amazonaws.com/pod-eni';

/** Marks a node that was bought for pods that request EFA, and so has those interfaces. */
export const EFA_LABEL = 'neap.sh/efa';

export const AWAITED_RESOURCES = { [EFA_RESOURCE]: EFA_LABEL, [POD_ENI_RESOURCE]: 'neap.sh/pod-eni' };

/** What the EBS driver reports: EC2's limit, less what is attached when the driver starts. */
function ebsVolumes({ xen, ebs, interfaces }: Machine, { ownVolumes = 1, overlay }: NodeSizing): number {
  const { attachments, shared } = xen ? { attachments: 39, shared: false } : (ebs ?? { attachments: 27, shared: true });
  // EC2's figure allows for the first interface. The VPC CNI attaches a second as soon as the node has a pod.
  const moreInterfaces = shared && !overlay && interfaces > 1 ? 1 : 0;
  return Math.max(1, attachments - ownVolumes - moreInterfaces);
}

/**
 * No API tells how many branch interfaces a type has. Most have a total that goes by their vCPUs, of which their
 * ordinary interfaces are a part.
 */
// prettier-ignore
const ALL_INTERFACES: [mostVcpus: number, total: number][] = [[1, 6], [2, 12], [4, 22], [12, 42], [48, 62], [Infinity, 122]];

/** The types that have fewer. The first match counts. */
const FEWER_BRANCHES: [types: RegExp, branches: number][] = [
  [/^(t\d|u-6tb1\.|i4i\.large)/, 0],
  [/-flex\.large/, 3],
  [/^g5\.xlarge/, 4],
  [/^i3en\.large/, 5],
  [/^(g4ad\.|u-3tb1\.|i4i\.xlarge)/, 6],
  [/-flex\.xlarge/, 8],
  [/^(i3en|x2iedn)\.xlarge/, 11],
  [/(^g5|^trn1|-flex)\.2xlarge/, 17],
  [/^(i3en|i4i|i7ie|i8ge|x2iedn)\.[23]xlarge/, 25],
  [/(^g5|-flex)\.4xlarge/, 34],
  [/^i4i\.2?4xlarge/, 52],
];

export function branchInterfaces({ name, vcpus, interfaces, networkCards = 1, xen }: Machine): number {
  if (xen) return 0;
  const [, total = 0] = ALL_INTERFACES.find(([mostVcpus]) => vcpus <= mostVcpus) ?? [];
  return FEWER_BRANCHES.find(([types]) => types.test(name))?.[1] ?? Math.max(0, total - interfaces * networkCards);
}

export function attachableResources(spec: Machine, node: NodeSizing): Resources {
  const branches = node.overlay ? 0 : branchInterfaces(spec);
  const efa = node.efa === false ? 0 : spec.efaInterfaces;
  return {
    ...attachLimit(EBS_DRIVER, ebsVolumes(spec, node)),
    ...(branches && { [POD_ENI_RESOURCE]: branches }),
    ...(efa && { [EFA_RESOURCE]: efa }),
  };
}
