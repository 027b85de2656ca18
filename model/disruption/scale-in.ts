/** How Neap lets the workloads' own churn empty the nodes that should go, with no eviction. */
import { DELETION_CANDIDATE_TAINT } from '../kubernetes/keys.ts';
import type { NodeRecord } from '../kubernetes/node.ts';

export interface ScaleInPlan {
  /** By node name, with the reason: the nodes that new pods should avoid while other nodes have room. */
  deletionCandidates: ReadonlyMap<string, string>;
  /** By pod uid: a negative `controller.kubernetes.io/pod-deletion-cost`. A scale-in removes the lowest first. */
  deletionCosts: ReadonlyMap<string, number>;
}

export const isDeletionCandidate = ({ taints }: Pick<NodeRecord, 'taints'>): boolean =>
  taints.some(({ key }) => key === DELETION_CANDIDATE_TAINT.key);

/** Why the node is a deletion candidate, if it is one. */
export const candidateReasonOf = (node: NodeRecord): string | undefined =>
  isDeletionCandidate(node) ? node.candidateAnnotation : undefined;

/** Whether it has the taint with this reason or, without a reason, neither the taint nor the annotation. */
export const isCandidateAs = (node: NodeRecord, reason: string | undefined): boolean =>
  isDeletionCandidate(node) === (reason !== undefined) && node.candidateAnnotation === reason;
