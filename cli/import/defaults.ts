/** Where Neap behaves otherwise than the autoscaler that it replaces, although no setting of that one says so. */
import type { CloudName } from '../../model/clouds/names.ts';
import { DEFAULT_MIN_PRIORITY } from '../../model/config/config.ts';

const SPREAD =
  "Neap spreads each workload's replicas over nodes and zones, and pays for that where it must. See spread.";
const JOBS = 'Neap evicts no running Job to save money. See disruption.evictJobs.';
const QUEUE = 'Neap hears of spot interruptions only through an SQS queue of its own. See aws.interruptionQueue.';

export const KARPENTER_DEFAULTS = [
  'Karpenter consolidates at once, and for any saving. Unless a NodePool says otherwise, Neap waits until the load has ' +
    'been steady for 10m, and it always wants the saving to be worth the evictions. See disruption.consolidateAfter, ' +
    'emptyFor, minSavingPercent and evictionPrice.',
  "A profile's budgets hold beside those of the cluster, which let 10% of all nodes be drained at once. " +
    'See disruption.budgets.',
  JOBS,
  'Karpenter evicts pods that have no controller, or that keep their data on the node. Neap spares them unless they ' +
    'are marked neap.sh/safe-to-evict. See disruption.evictLocalStorage.',
  'Karpenter drains an expired node at once. Neap replaces it first, and within the budgets. ' +
    'See disruption.forceExpireAfter.',
  'Neap replaces a node that has been unhealthy for 10m, which Karpenter does only behind a feature gate. ' +
    'See disruption.repair.',
  `Neap buys nothing for pods with a priority under ${DEFAULT_MIN_PRIORITY}. See pods.minPriority.`,
  SPREAD,
];

export const KARPENTER_DEFAULTS_ON: Partial<Record<CloudName, string[]>> = {
  eks: [
    "Where a class gives no size, Karpenter's disk has 20 GiB and Neap's 80 GiB. See aws.diskGiB.",
    'Neap plans at most 110 pods for a node, even if its interfaces allow more. See kubelet.maxPods.',
    'Neap buys no a1, and no type with an FPGA, a video accelerator or a fraction of a GPU. It buys g4ad and g7 only ' +
      'with an image of yours that has their driver. See aws.images.',
    QUEUE,
  ],
  aks: [
    'Karpenter makes single VMs. Neap makes node pools, and AKS gives those of spot nodes the taint ' +
      'kubernetes.azure.com/scalesetpriority, which pods must tolerate.',
    'With an overlay network, Karpenter allows 250 pods on a node, and Neap 110. See kubelet.maxPods.',
    'Neap also buys the sizes with constrained vCPUs, and buys no GPUs but whole ones of NVIDIA.',
  ],
};

export const AUTO_MODE_DEFAULTS = [
  "Auto Mode's nodes have networking, DNS, the EBS driver and device plugins built in. Neap's nodes need the add-ons " +
    'for these, and cannot attach the volumes of ebs.csi.eks.amazonaws.com.',
  "Neap's nodes have the labels karpenter.k8s.aws/instance-*, and neither eks.amazonaws.com/instance-* nor " +
    'eks.amazonaws.com/compute-type. Change the pods that select those.',
  'Neap keeps pods on EBS, even on a type that has local NVMe disks. See aws.instanceStore.',
  QUEUE,
];

export const CLUSTER_AUTOSCALER_DEFAULTS = [
  'Cluster Autoscaler removes a node that is under half full. Unless a flag sets that threshold, Neap removes or ' +
    'replaces any node when the saving is worth the evictions. See disruption.consolidation.',
  'Cluster Autoscaler spares a node for any pod with an emptyDir or a hostPath. Unless a flag says so, Neap spares only ' +
    'those that may keep their only data there. See disruption.evictLocalStorage.',
  'Cluster Autoscaler spares a node for the pods of kube-system that have no PodDisruptionBudget. Neap evicts them. ' +
    'See drain.essentialPods.',
  'Cluster Autoscaler drains one node at a time, and Neap up to 10% of them. See disruption.budgets.',
  'Neap replaces a node when its profile or its image changes. See disruption.drift.',
  JOBS,
  SPREAD,
];
