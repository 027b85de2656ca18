/** How firmly new pods are kept off a node that waits for its Jobs. */
import { hasJobTimeout, isClosedForJobs, isSparedJob, type JobTaintEffect } from '../../../model/disruption/jobs.ts';
import { JOB_TAINT_KEY } from '../../../model/kubernetes/keys.ts';
import { podId } from '../../../model/kubernetes/pods/pod.ts';
import type { JobWait } from '../../../model/stored/job-wait.ts';
import { plan } from '../../plan.ts';
import type { Candidate } from '../candidate.ts';
import type { DisruptionPlanBuilder } from '../plan-builder.ts';
import { DAY_MS } from '../../../model/text/duration.ts';

/** The share of the nodes that may have the effect `NoSchedule` at once. Their free capacity is paid for and idle. */
const MAX_CLOSED_SHARE = 0.1;

export interface WaitingNode {
  candidate: Candidate;
  wait: JobWait;
  /** Its pods fit on the other nodes, so new pods lose nothing by preferring those. */
  hasRoomElsewhere: boolean;
  /** Far cheaper nodes would do for pods like its own. */
  isIllSuited?: boolean;
}

/**
 * `NoSchedule` can cause a purchase while the node has room, so it is only for a node on which new Jobs keep arriving.
 * It lasts while each Job has run for less time than the node had already waited when that Job came. Jobs of a similar
 * length soon meet that, and one that never ends closes the node for no longer than the wait has already lasted.
 */
function needsClosing({ candidate, wait, hasRoomElsewhere }: WaitingNode, nowMs: number): boolean {
  const { node, pods, policy } = candidate;
  const arrivals = pods.filter((pod) => isSparedJob(pod, policy)).map(({ createdMs = 0 }) => createdMs);
  const isClosed = isClosedForJobs(node);
  if (arrivals.length === 0) return isClosed;
  if (hasJobTimeout(wait.reason)) {
    const isLate = nowMs >= wait.sinceMs + policy.jobTimeout / 2;
    if (isLate && arrivals.some((atMs) => atMs > wait.sinceMs)) return true;
  } else if (hasRoomElsewhere && !isClosed) {
    // A closed node stays so: the room may be on a node that is still starting, whose pods would land here instead.
    return false;
  }
  return arrivals.every((atMs) => nowMs - atMs < Math.min(atMs - wait.sinceMs, DAY_MS));
}

/** The nodes that would take a pod for which nothing can be bought, if they did not have the taint. */
function neededNodes({ input: { snapshot }, snapshot: after, unschedulable }: DisruptionPlanBuilder): Set<string> {
  const stuck = new Set(unschedulable.map(({ pod }) => pod));
  if (stuck.size === 0) return stuck;
  const { placements } = plan({
    ...after,
    pending: snapshot.pending.filter((pod) => stuck.has(podId(pod))),
    nodes: after.nodes.map((node) => ({ ...node, taints: node.taints.filter(({ key }) => key !== JOB_TAINT_KEY) })),
  });
  return new Set(placements.map(({ node }) => node));
}

/** By node name. */
export function jobTaintEffects(
  builder: DisruptionPlanBuilder,
  waiting: readonly WaitingNode[],
): Map<string, JobTaintEffect | undefined> {
  const { nowMs, nodes } = builder.input;
  const isClosed = ({ candidate }: WaitingNode) => Number(isClosedForJobs(candidate.node));
  const closable = waiting.filter(
    (each) => (each.isIllSuited ?? needsClosing(each, nowMs)) && !builder.wanted.has(each.candidate.name),
  );
  const needed = closable.length > 0 ? neededNodes(builder) : undefined;
  const closed = new Set(
    closable
      .filter(({ candidate }) => !needed?.has(candidate.name))
      .sort((a, b) => isClosed(b) - isClosed(a) || a.wait.sinceMs - b.wait.sinceMs)
      .slice(0, Math.ceil(MAX_CLOSED_SHARE * nodes.length)),
  );
  const effectOf = (each: WaitingNode): JobTaintEffect | undefined => {
    if (closed.has(each)) return 'NoSchedule';
    return each.hasRoomElsewhere ? 'PreferNoSchedule' : undefined;
  };
  return new Map(waiting.map((each) => [each.candidate.name, effectOf(each)]));
}
