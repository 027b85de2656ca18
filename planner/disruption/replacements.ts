/**
 * Nodes that are due for replacement. Each gets its own disruption, once it is known that its pods can go somewhere.
 */
import { type Blocker, outranksDeadline } from '../../model/disruption/blockers.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { hasJobTimeout } from '../../model/disruption/jobs.ts';
import { drainsWithoutReplacement, type Reason, traitsOf } from '../../model/disruption/reasons.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { fillFloor } from '../capacity/floor.ts';
import { fillGroups } from '../capacity/group-floor.ts';
import { withNodesClosed, withNodesTainted, reschedule } from '../reschedule.ts';
import { keepSpread } from '../spread/keep-spread.ts';
import { withFloor } from '../round.ts';
import { type DisruptionPlanBuilder, disruptionNodeOf } from './plan-builder.ts';
import type { Candidate } from './candidate.ts';
import { daemonSetBlockers } from './daemon-sets/replacement-check.ts';
import { duePods } from './daemon-sets/unfit-pods.ts';
import { type ReplacementReason, replacementReasonsOf } from './replacement-reasons.ts';
import type { DisruptionInput, UnfitPod } from './input.ts';

/** Each is a plan for the whole cluster. The next search begins with other nodes. */
export const MAX_TRIES = 40;

export const NOT_TRIED: Blocker = { kind: 'waiting', detail: 'other nodes are looked at first', remedy: 'Wait.' };

const noRoom = (detail: string, pod?: string): Blocker => ({
  kind: 'no-room',
  pod,
  detail,
  remedy: 'Allow a node for it, in the profiles or the limits.',
});

/** The profiles whose present settings the plan's pods would run with. */
function targetsOf({ nodes, placements }: Plan, { input, snapshot }: DisruptionPlanBuilder): string[] {
  const used = new Set(placements.map(({ node }) => node));
  for (const { node, drift } of input.nodes) if (drift) used.delete(node.name);
  const existing = snapshot.nodes.filter(({ name }) => used.has(name));
  return [...new Set([...nodes, ...existing].flatMap(({ profile }) => profile ?? []))];
}

/** The DaemonSet pods for whose sake alone the node would be replaced. */
export const podsToMakeRoomFor = ({ drift, unfit = [] }: Candidate, reason: Reason | undefined, nowMs: number) =>
  reason === 'drift' && !drift ? duePods(unfit, nowMs) : [];

/** Where the node's pods would go, what would be bought in its place, and what stands in the way of either. */
export function planReplacement(snapshot: Snapshot, candidate: Candidate, roomFor: readonly UnfitPod[] = []) {
  const { name, profile, node } = candidate;
  const without = withNodesTainted(snapshot, new Set([name]));
  const groups = fillGroups(without);
  const tainted = groups.nodes.length > 0 ? withFloor(without, groups) : without;
  const replicas = fillFloor(tainted, 'replicas');
  const rescheduling = reschedule(withFloor(tainted, replicas), [name]);
  const [plan, after] = [rescheduling.plan, rescheduling.after()];
  const minNodes = fillFloor(after, 'minNodes');

  const [unplaced] = plan.unschedulable;
  const ofGroup = groups.short.get(node.labels[LABEL.pool] ?? '');
  const short = ofGroup ?? replicas.short.get(profile) ?? minNodes.short.get(profile);
  return {
    rescheduling,
    plan,
    isKeptByGroup: ofGroup !== undefined,
    buy: [...groups.nodes, ...replicas.nodes, ...plan.nodes, ...minNodes.nodes],
    after: () => withFloor(after, minNodes),
    blockers: [
      unplaced ? noRoom(`pod ${unplaced.pod} would have nowhere to go: ${unplaced.reason}`, unplaced.pod) : [],
      short ? noRoom(`no node can be bought in its place: ${short}`) : [],
      roomFor.length > 0 && !unplaced
        ? daemonSetBlockers(candidate, roomFor, snapshot, withFloor(after, minNodes))
        : [],
    ].flat(),
  };
}

/**
 * Keeping the spread may take a purchase, so it is given up where that could stand in the way: if the pods are down
 * already, if there is a deadline, if nothing can be bought, and once a drain of the node has been rolled back.
 */
function planWithSpread(builder: DisruptionPlanBuilder, candidate: Candidate, reason: Reason, forced: boolean) {
  const roomFor = podsToMakeRoomFor(candidate, reason, builder.input.nowMs);
  const plain = { ...planReplacement(builder.snapshot, candidate, roomFor), alsoTainted: [] };
  if (forced || !candidate.node.ready || candidate.node.gaveUp !== undefined || plain.blockers.length > 0) return plain;
  const { alsoTainted } = keepSpread(builder.snapshot, {
    first: plain.rescheduling,
    plan: (snapshot) => planReplacement(snapshot, candidate).rescheduling,
    taintable: builder.taintable(),
  });
  if (alsoTainted.length === 0) return plain;
  const spread = planReplacement(withNodesClosed(builder.snapshot, new Set(alsoTainted)), candidate, roomFor);
  return spread.blockers.length > 0 ? plain : { ...spread, alsoTainted };
}

/**
 * Chooses the disruption unless its pods have nowhere to go, or a canary has to go first. A node that is dead or at its
 * deadline goes even then, unless its node group could not give it up.
 */
export function tryToReplace(
  builder: DisruptionPlanBuilder,
  candidate: Candidate,
  { reason, why, forceAtMs }: Omit<ReplacementReason, 'fromMs'>,
): boolean {
  const {
    plan,
    buy,
    after,
    alsoTainted,
    isKeptByGroup,
    blockers: noRoomFor,
  } = planWithSpread(builder, candidate, reason, forceAtMs !== undefined);
  const targets = reason === 'drift' && candidate.drift ? targetsOf(plan, builder) : [];
  const blockers = [builder.rollouts.checkTargets(candidate, targets) ?? [], noRoomFor].flat();
  const insists = forceAtMs !== undefined || drainsWithoutReplacement(reason, candidate.node.ready);
  if ((!insists || isKeptByGroup) && builder.keep(candidate, blockers, why)) return false;

  builder.choose({ reason, why, members: [disruptionNodeOf(candidate)], atOnce: 1, forceAtMs, buy }, alsoTainted);
  if (reason === 'drift') builder.rollouts.take(candidate, targets);
  builder.snapshot = after();
  for (const placement of plan.placements) builder.wanted.add(placement.node);
  return true;
}

/** Rotates the list, or nodes whose pods have nowhere to go would keep the others from ever being tried. */
export function inTurn<T>(due: readonly T[], { history }: DisruptionInput): T[] {
  const start = ((history?.searches ?? 0) % Math.ceil(due.length / MAX_TRIES) || 0) * MAX_TRIES;
  return [...due.slice(start), ...due.slice(0, start)];
}

export function replaceDue(builder: DisruptionPlanBuilder, candidates: readonly Candidate[]): void {
  const { input } = builder;
  const rank = ({ reason, forceAtMs }: ReplacementReason) =>
    forceAtMs === undefined ? (traitsOf(reason).order ?? Infinity) : -1;
  const due = candidates
    .flatMap((candidate) =>
      replacementReasonsOf(candidate, input.config, input.nowMs)
        .filter(({ fromMs }) => builder.reached(fromMs))
        .map((replacement) => ({ candidate, replacement })),
    )
    .sort((a, b) => rank(a.replacement) - rank(b.replacement) || a.candidate.bornMs - b.candidate.bornMs);

  // Rotating them as one list would let an expiry take the budget that a repair needs.
  const { urgent = [], deferrable = [] } = Object.groupBy(due, ({ replacement: { reason, forceAtMs } }) =>
    forceAtMs === undefined && traitsOf(reason).urgency === 'deferrable' ? 'deferrable' : 'urgent',
  );
  let tries = 0;
  for (const { candidate, replacement } of [...inTurn(urgent, input), ...inTurn(deferrable, input)]) {
    if (builder.isChosen(candidate)) continue;
    const blockers = blockersTo(builder, candidate, replacement);
    if (blockers.length === 0 && tries++ >= MAX_TRIES) blockers.push(NOT_TRIED);
    if (!builder.keep(candidate, blockers, replacement.why)) tryToReplace(builder, candidate, replacement);
    const stay = builder.stays.get(candidate.name);
    if (stay && hasJobTimeout(replacement.reason)) stay.outdated ??= replacement.reason;
  }
}

function blockersTo(
  builder: DisruptionPlanBuilder,
  candidate: Candidate,
  { reason, forceAtMs }: ReplacementReason,
): Blocker[] {
  if (forceAtMs !== undefined)
    return [
      candidate.blockers.filter(outranksDeadline),
      builder.budgets.pauseBlocker(reason) ?? [],
      builder.budgets.concurrencyBlocker(reason) ?? [],
    ].flat();
  const { rollouts } = builder;
  return [
    builder.blockers(candidate, reason),
    // A node that only lacks room for a DaemonSet has the present settings, so there are none to try on a canary.
    (reason === 'drift' && (candidate.drift ? rollouts.blocker(candidate) : rollouts.haltBlocker(candidate.profile))) ||
      [],
    // Its replacement would get the very settings that the rollout was halted for.
    (reason === 'expiry' && candidate.drift && rollouts.haltBlocker(candidate.profile)) || [],
  ].flat();
}
