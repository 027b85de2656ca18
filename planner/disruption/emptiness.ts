/** Nodes that have stood empty for long enough, and that no setting keeps. */
import { EMPTY_FOR } from '../../model/config/disruption.ts';
import { formatDuration } from '../../model/text/duration.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { isClosedForJobs } from '../../model/disruption/jobs.ts';
import { evictsPods } from '../../model/disruption/reasons.ts';
import { buffersOf } from '../capacity/buffers.ts';
import { spareNodes } from '../capacity/floor.ts';
import { groupKey } from '../capacity/node-groups.ts';
import { withNodesTainted } from '../reschedule.ts';
import { type DisruptionPlanBuilder, disruptionNodeOf } from './plan-builder.ts';
import type { Candidate } from './candidate.ts';

const NODES_PER_DISRUPTION = 200;

export const keptBy = (setting: string, profile: string): Blocker => ({
  kind: 'kept-on-purpose',
  detail: `profile ${profile} keeps it for its ${setting}`,
  remedy: `Lower the profile's ${setting}.`,
});

function keptForHeadroom(pods: readonly string[], profile: string): Blocker {
  const [buffer] = buffersOf(pods);
  const remedy = 'Make the CapacityBuffer smaller, or delete it.';
  return buffer
    ? { kind: 'kept-on-purpose', detail: `CapacityBuffer ${buffer} keeps it`, remedy }
    : keptBy('headroom', profile);
}

/** A node is no likely home for pods that would leave more of it unused than this allows. */
const LARGEST_BY_RISE = 4;

/** The cheapest empty nodes that would hold another rise in demand like the largest recent one. */
function likelyToBeUsed(
  { forecast: { recentRise } }: DisruptionPlanBuilder,
  empty: readonly Candidate[],
): Set<Candidate> {
  if (recentRise === undefined) return new Set(empty);
  let left = recentRise;
  return new Set(
    empty
      .toSorted((a, b) => a.usage.priceMicros - b.usage.priceMicros)
      .filter(({ node: { allocatable } }) => {
        const { cpu = 0 } = allocatable;
        if (left <= 0 || cpu > LARGEST_BY_RISE * recentRise) return false;
        left -= cpu;
        return true;
      }),
  );
}

/** The most expensive nodes go first, in case `minNodes` or a node group's minimum lets only some go. */
export function removeEmptyNodes(builder: DisruptionPlanBuilder, candidates: readonly Candidate[]): void {
  const spare = spareNodes(builder.snapshot);
  const likely = likelyToBeUsed(builder, candidates);
  const toRemove = new Set<string>();
  for (const candidate of candidates.toSorted((a, b) => b.usage.priceMicros - a.usage.priceMicros)) {
    const { name, profile, policy, lastUsedMs } = candidate;
    const blockers = builder.blockers(candidate, 'empty');
    const group = groupKey(candidate.node.labels);
    const [left, leftInGroup] = [spare.get(profile) ?? Infinity, spare.get(group) ?? Infinity];
    const held = builder.holdingHeadroom.get(name);
    if (held) blockers.push(keptForHeadroom(held, profile));
    else if (left === 0) blockers.push(keptBy('minNodes', profile));
    else if (blockers.length === 0 && leftInGroup === 0) blockers.push(builder.atMinimum(candidate));
    else if (blockers.length === 0) {
      toRemove.add(name);
      spare.set(group, leftInGroup - 1);
      spare.set(profile, left - 1);
    }
    const waitMs = policy.emptyFor ?? EMPTY_FOR[likely.has(candidate) ? 'likely' : 'unlikely'];
    const emptyFor = formatDuration(waitMs);
    // A node that takes no pods is not worth keeping in case some come.
    const isClosed = isClosedForJobs(candidate.node);
    if (!isClosed && !builder.reached(lastUsedMs + waitMs)) {
      const remedy = 'Wait, or lower disruption.emptyFor.';
      blockers.push({ kind: 'waiting', detail: `it has not been empty for ${emptyFor} yet`, remedy });
    }
    if (builder.keep(candidate, blockers, 'it is empty')) continue;
    builder.choose({
      reason: 'empty',
      why: isClosed ? 'its last Job has ended' : `it has been empty for ${emptyFor}`,
      members: [disruptionNodeOf(candidate)],
      atOnce: 1,
      buy: [],
    });
  }
  // Also those that are still waiting: moving pods there would only save one node by keeping another.
  builder.snapshot = withNodesTainted(builder.snapshot, toRemove);
}

/** Empty nodes do not depend on each other, and share a workflow only to spare Temporal. */
export function groupEmptyNodes(
  disruptions: DisruptionPlanBuilder['disruptions'],
): DisruptionPlanBuilder['disruptions'] {
  const { empty = [], busy = [] } = Object.groupBy(disruptions, ({ reason }) =>
    evictsPods(reason) ? 'busy' : 'empty',
  );
  const bundles = Map.groupBy(empty, ({ why }, index) => `${Math.floor(index / NODES_PER_DISRUPTION)} ${why}`);
  const bundled = [...bundles.values()].map((alike) => ({
    ...alike[0]!,
    members: alike.flatMap(({ members }) => members),
    atOnce: alike.length,
  }));
  return [...bundled, ...busy];
}
