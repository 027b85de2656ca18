/** Who owns a node that Neap did not buy, as its labels tell, and how that owner removes it once it is empty. */
import { LABEL } from '../kubernetes/keys.ts';
import type { NodeRecord } from '../kubernetes/node.ts';

export interface NodeOwner {
  /** The tool or service. */
  kind: string;
  /** As in "It belongs to …". Equal for the nodes of one group. */
  name: string;
  /** Sentences for the operator. */
  removal: string;
  /** Each of its nodes is made for one pod. */
  serverless?: boolean;
}

interface Sign extends Omit<NodeOwner, 'name'> {
  label: string;
  /** Without it, any value does, and names the group. */
  value?: string;
}

const CLUSTER_AUTOSCALER =
  "Cluster Autoscaler removes an empty node by itself if it still runs, down to the group's minimum size.";

const BY_AUTO_SCALING = `${CLUSTER_AUTOSCALER} Otherwise run "aws autoscaling terminate-instance-in-auto-scaling-group --instance-id ID --should-decrement-desired-capacity", or delete the group once all its nodes are empty.`;

const SERVERLESS = { removal: 'It goes with its pod.', serverless: true };

/** The first that matches counts: Karpenter's nodes on AKS have a pool's label too. */
const SIGNS: readonly Sign[] = [
  { label: 'eks.amazonaws.com/compute-type', value: 'fargate', kind: 'Fargate', ...SERVERLESS },
  { label: 'type', value: 'virtual-kubelet', kind: 'a virtual kubelet', ...SERVERLESS },
  {
    label: LABEL.karpenterNodePool,
    kind: "Karpenter's NodePool",
    removal:
      'Karpenter removes an empty node by itself, if the consolidation and budgets of its NodePool allow that. Otherwise run "kubectl delete node NAME" while Karpenter still runs.',
  },
  { label: 'eks.amazonaws.com/nodegroup', kind: 'the managed node group', removal: BY_AUTO_SCALING },
  { label: 'alpha.eksctl.io/nodegroup-name', kind: 'the node group', removal: BY_AUTO_SCALING },
  {
    label: 'cloud.google.com/gke-nodepool',
    kind: 'the GKE node pool',
    removal: `${CLUSTER_AUTOSCALER} Otherwise run "gcloud compute instance-groups managed delete-instances GROUP --instances NAME", or delete the pool once all its nodes are empty.`,
  },
  {
    label: 'kubernetes.azure.com/agentpool',
    kind: 'the AKS node pool',
    removal: `${CLUSTER_AUTOSCALER} Otherwise run "az aks nodepool delete-machines --machine-names NAME" for the pool, or delete the pool once all its nodes are empty.`,
  },
];

const UNKNOWN: NodeOwner = {
  kind: 'unknown',
  name: 'a group that its labels do not name',
  removal: `${CLUSTER_AUTOSCALER} Otherwise remove the machine through the group that made it, and lower that group's size in the same call so that it is not replaced.`,
};

export function ownerOf({ labels }: Pick<NodeRecord, 'labels'>): NodeOwner {
  const sign = SIGNS.find(({ label, value }) => label in labels && labels[label] === (value ?? labels[label]));
  if (!sign) return UNKNOWN;
  const { label, value, ...owner } = sign;
  return { ...owner, name: value === undefined ? `${owner.kind} ${labels[label]}` : owner.kind };
}

/** For a node that has been emptied, or is about to be. */
export function describeRemoval(node: Pick<NodeRecord, 'labels'>): string {
  const { name, removal } = ownerOf(node);
  return `Neap does not terminate it: it belongs to ${name}. ${removal}`;
}
