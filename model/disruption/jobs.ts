/** Which pods are left to finish, and for how long. */
import type { Policy } from '../config/disruption.ts';
import { JOB_TAINT_KEY } from '../kubernetes/keys.ts';
import type { NodeRecord } from '../kubernetes/node.ts';
import { type PodRecord, wouldMove } from '../kubernetes/pods/pod.ts';
import { tolerates } from '../kubernetes/taint.ts';
import type { JobWait } from '../stored/job-wait.ts';
import { isDeferrable, isOfForeignNode, type RemovalCause } from './reasons.ts';

/** The node has to go sooner or later, so the wait for its Jobs has an end. */
export const hasJobTimeout = (cause: RemovalCause): boolean => cause === 'expiry' || cause === 'drift';

/** Nothing is wrong with the node, so its removal is never worth a pod's work or data. */
export const isOptional = (cause: RemovalCause): boolean =>
  isDeferrable(cause) && !hasJobTimeout(cause) && !isOfForeignNode(cause);

/**
 * Any pod that runs to completion counts as a Job, whatever made it. So does one that is still starting: its init
 * containers may be at work, and its eviction would count against the Job's `backoffLimit`.
 */
export const isSparedJob = (pod: PodRecord, { evictJobs }: Policy): boolean =>
  !evictJobs && !pod.safeToEvict && wouldMove(pod) && (pod.runsToCompletion === true || pod.workload?.kind === 'Job');

/** From when expiry and drift may evict the Job. The clock does not run until the wait is written on the Node. */
export function jobDeadlineMs(pod: PodRecord, wait: JobWait | undefined, { jobTimeout }: Policy): number {
  if (jobTimeout === 0) return 0;
  if (!wait || !hasJobTimeout(wait.reason)) return Infinity;
  // A Job that came late still gets half of the time, unless no taint can stop more like it from coming.
  const unstoppable = tolerates(pod.shape.tolerations, { key: JOB_TAINT_KEY, effect: 'NoSchedule' });
  return Math.max(wait.sinceMs + jobTimeout, unstoppable ? 0 : (pod.createdMs ?? 0) + jobTimeout / 2);
}

const EFFECTS = ['PreferNoSchedule', 'NoSchedule'] as const;
export type JobTaintEffect = (typeof EFFECTS)[number];

/** The annotation and the taint `neap.sh/awaiting-jobs`. A node may have the annotation alone. */
export interface JobWaitMarks {
  wait?: JobWait;
  effect?: JobTaintEffect;
}

export const jobTaintEffectOf = ({ taints }: Pick<NodeRecord, 'taints'>): JobTaintEffect | undefined =>
  EFFECTS.find((effect) => taints.some((taint) => taint.key === JOB_TAINT_KEY && taint.effect === effect));

/** It takes no new pods, so that its Jobs can end. */
export const isClosedForJobs = (node: Pick<NodeRecord, 'taints'>): boolean => jobTaintEffectOf(node) === 'NoSchedule';

export const isMarkedAs = (node: NodeRecord, { wait, effect }: JobWaitMarks): boolean =>
  node.jobWait?.reason === wait?.reason && node.jobWait?.sinceMs === wait?.sinceMs && jobTaintEffectOf(node) === effect;
