/**
 * Finds the nodes that were bought for pods that have ended, and that Jobs now keep although far cheaper nodes would do.
 * Such a node is closed at once, because the next Job to land on it may run for hours.
 */
import { totalPrice } from '../../../model/collections/sums.ts';
import { isClosedForJobs, isSparedJob } from '../../../model/disruption/jobs.ts';
import type { Blocker } from '../../../model/disruption/blockers.ts';
import { savingBound } from '../../commitments/savings.ts';
import { reschedule, withNodesClosed } from '../../reschedule.ts';
import type { RatedNode } from '../../scale-in/waste.ts';
import type { Candidate } from '../candidate.ts';
import type { DisruptionPlanBuilder } from '../plan-builder.ts';
import { utilization } from '../utilization.ts';

/**
 * As shares of its price: how much a node must waste, and the most that other nodes may cost if it were full of such
 * pods. The second tells it from a node that is only underfilled.
 */
const THRESHOLDS = {
  toClose: { minWaste: 0.5, mostWhenFull: 0.8 },
  toStayClosed: { minWaste: 0.4, mostWhenFull: 0.9 },
};
/** A Job that has run this long is not expected to end soon, so its node may as well be used. */
const LONG_JOB_MS = 6 * 3_600_000;
const MAX_SIMULATIONS = 3;

const PASSING: ReadonlySet<Blocker['kind']> = new Set(['job', 'waiting', 'cooldown']);

/** Whether new nodes for its pods would be much cheaper. This heeds the pods' own rules, which `waste` does not. */
function hasCheaperHome({ snapshot }: DisruptionPlanBuilder, { name, node, pods, usage }: Candidate): boolean {
  const { plan } = reschedule(withNodesClosed(snapshot, new Set(snapshot.nodes.map((other) => other.name))), [name]);
  const { priceMicros } = usage;
  const saving = savingBound(snapshot)(
    [{ name, labels: node.labels, priceMicros }],
    priceMicros - totalPrice(plan.nodes),
  );
  const { minWaste, mostWhenFull } = THRESHOLDS.toClose;
  const most = Math.min(1 - minWaste, mostWhenFull * utilization(pods, node.allocatable));
  return plan.unschedulable.length === 0 && priceMicros - saving <= most * priceMicros;
}

export function illSuitedNodes(builder: DisruptionPlanBuilder, rated: readonly RatedNode[]): Set<Candidate> {
  const { nowMs } = builder.input;
  const onlyJobsKeep = ({ name, pods, policy }: Candidate) => {
    const jobs = pods.filter((pod) => isSparedJob(pod, policy));
    return (
      policy.consolidation !== 'WhenEmpty' &&
      jobs.length > 0 &&
      jobs.every(({ createdMs = 0 }) => nowMs < createdMs + LONG_JOB_MS) &&
      builder.stays.get(name)?.blockers.every(({ kind }) => PASSING.has(kind))
    );
  };
  const looksIllSuited = ({ waste, candidate }: RatedNode) => {
    const { pods, node, policy } = candidate;
    const { minWaste, mostWhenFull } = THRESHOLDS[isClosedForJobs(node) ? 'toStayClosed' : 'toClose'];
    const savesEnough = waste >= Math.max(minWaste, (policy.minSavingPercent ?? 0) / 100);
    return savesEnough && 1 - waste <= mostWhenFull * utilization(pods, node.allocatable);
  };
  const { closed = [], open = [] } = Object.groupBy(
    rated.filter((node) => looksIllSuited(node) && onlyJobsKeep(node.candidate)),
    ({ candidate }) => (isClosedForJobs(candidate.node) ? 'closed' : 'open'),
  );
  const suspects = open
    .sort((a, b) => b.waste * b.candidate.usage.priceMicros - a.waste * a.candidate.usage.priceMicros)
    .slice(0, MAX_SIMULATIONS)
    .filter(({ candidate }) => hasCheaperHome(builder, candidate));
  return new Set([...closed, ...suspects].map(({ candidate }) => candidate));
}
