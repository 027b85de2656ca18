/**
 * Finds the nodes that would be removed but for their Jobs. Such a wait is no disruption: it takes no budget, buys
 * nothing, and is decided again in every search.
 */
import { shareOf } from '../../../model/config/values.ts';
import { hasJobTimeout, jobTaintEffectOf } from '../../../model/disruption/jobs.ts';
import { coversReason, type Reason } from '../../../model/disruption/reasons.ts';
import type { JobWait } from '../../../model/stored/job-wait.ts';
import { spareNodes } from '../../capacity/floor.ts';
import { isNotItsTurn, NOT_ITS_TURN, OTHERS_FIRST } from '../../consolidation/blockers.ts';
import { consolidate } from '../../consolidation/consolidate.ts';
import { reschedule } from '../../reschedule.ts';
import { avoidingReclaimedPools } from '../../spot/interruption-prices.ts';
import { returnsAllowed } from '../../spot/return-pace.ts';
import type { Candidate } from '../candidate.ts';
import type { DisruptionPlan } from '../input.ts';
import { jobTaintEffects, type WaitingNode } from './taints.ts';
import type { DisruptionPlanBuilder } from '../plan-builder.ts';
import { planReplacement, podsToMakeRoomFor } from '../replacements.ts';

/** How many removals are simulated in one search, for each kind of reason. */
const MAX_SIMULATIONS = 10;

const WOULD_SAVE = 'its pods can run more cheaply elsewhere once its Jobs have ended';

/**
 * `goes`: only Jobs keep the node. `unknown`: this search cannot tell, so an earlier wait goes on. `delayed`: something
 * else keeps it too, so it takes pods again, and its wait keeps its start. `stays`: it is not to be removed.
 */
type Verdict = { kind: 'goes'; hasRoomElsewhere: boolean } | { kind: 'unknown' | 'delayed' | 'stays' };

function hasNoBudget({ input: { config } }: DisruptionPlanBuilder, { profile }: Candidate, reason: Reason): boolean {
  const own = config.profiles.find(({ name }) => name === profile)?.disruption.budgets ?? [];
  return [...config.disruption.budgets, ...own].some(
    ({ nodes, reasons }) => coversReason(reasons, reason) && shareOf(nodes, 1) === 0,
  );
}

/** Undefined if Jobs are the only blocker, so that the removal has to be simulated. */
function verdictByBlockers(builder: DisruptionPlanBuilder, candidate: Candidate, reason: Reason): Verdict | undefined {
  const blockers = builder.stays.get(candidate.name)?.blockers ?? [];
  const others = blockers.filter(({ kind }) => kind !== 'job');
  if (others.length === 0) return blockers.length > 0 ? undefined : { kind: 'stays' };
  const lasting = others.filter((each) => each.kind !== 'budget' && each.kind !== 'waiting' && !isNotItsTurn(each));
  if (lasting.length === 0) return { kind: hasNoBudget(builder, candidate, reason) ? 'delayed' : 'unknown' };
  const passes = lasting.every(({ kind, passing }) => passing ?? ['window', 'cooldown', 'retry'].includes(kind));
  return { kind: passes || hasJobTimeout(reason) ? 'delayed' : 'stays' };
}

/** For nodes that are expired, drifted or surplus. Each search begins with other nodes. */
function judgeReplacements(builder: DisruptionPlanBuilder, nodes: readonly Candidate[]): [Candidate, Verdict][] {
  const turn = (builder.input.history?.searches ?? 0) % Math.ceil(nodes.length / MAX_SIMULATIONS);
  return nodes.map((candidate, index) => {
    if (Math.floor(index / MAX_SIMULATIONS) !== turn) return [candidate, { kind: 'unknown' }];
    const stay = builder.stays.get(candidate.name);
    const roomFor = podsToMakeRoomFor(candidate, stay?.outdated, builder.input.nowMs);
    const { buy, blockers } = planReplacement(builder.snapshot, candidate, roomFor);
    stay?.blockers.push(...blockers);
    return [
      candidate,
      blockers.length > 0 ? { kind: 'delayed' } : { kind: 'goes', hasRoomElsewhere: buy.length === 0 },
    ];
  });
}

/** Those that wait already go first, or two nodes that could each take the other's pods would take turns. */
function judgeSavings(builder: DisruptionPlanBuilder, nodes: readonly Candidate[]): [Candidate, Verdict][] {
  const verdicts = new Map<Candidate, Verdict>(nodes.map((candidate) => [candidate, { kind: 'unknown' }]));
  // The snapshot does not show where the pods of this search's own consolidations will go.
  if (builder.disruptions.some(({ reason }) => reason === 'consolidation')) return [...verdicts];
  // Jobs come and go all the time, and the simulation is too much work to repeat for each.
  const pauseMs = nodes.reduce((least, { policy }) => Math.min(least, policy.consolidateAfter), Infinity);
  if (nodes.length === 0 || !builder.reached((builder.jobsJudgedMs ?? -Infinity) + pauseMs / 2)) return [...verdicts];
  builder.jobsJudgedMs = builder.input.nowMs;
  const { waiting = [], fresh = [] } = Object.groupBy(nodes, ({ node }) => (node.jobWait ? 'waiting' : 'fresh'));
  const { config, nodes: managed, history } = builder.input;
  let snapshot = avoidingReclaimedPools(builder.snapshot);
  for (const group of [waiting, fresh].filter(({ length }) => length > 0)) {
    const { proposals, stays } = consolidate({
      snapshot,
      candidates: group.map(({ name, profile, usage, policy }) => ({ name, profile, usage, policy })),
      headroom: builder.headroom,
      evictionsLeft: new Map(),
      spareNodes: spareNodes(snapshot),
      returnsLeft: returnsAllowed(config, managed, builder.returnedMs, (timeMs) => builder.reached(timeMs)),
      taintable: builder.taintable(),
      rotation: history?.searches,
      maxProposals: MAX_SIMULATIONS,
    });
    for (const candidate of group) {
      const proposal = proposals.find(({ remove }) => remove.includes(candidate.name));
      const isUntried = [NOT_ITS_TURN, OTHERS_FIRST].some((blocker) => blocker === stays.get(candidate.name));
      if (proposal) verdicts.set(candidate, { kind: 'goes', hasRoomElsewhere: proposal.buy.length === 0 });
      else if (!isUntried) verdicts.set(candidate, { kind: 'stays' });
    }
    const removed = proposals.flatMap(({ remove }) => remove);
    if (group === waiting && fresh.length > 0 && removed.length > 0) snapshot = reschedule(snapshot, removed).after();
  }
  return [...verdicts];
}

/** Why each node would be removed. One that its profile needs for its `replicas` is left out. */
function reasonsFor(builder: DisruptionPlanBuilder, candidates: readonly Candidate[]): Map<Candidate, Reason> {
  const spare = spareNodes(builder.snapshot);
  const fixed = new Set(
    builder.input.config.profiles.flatMap(({ name, replicas }) => (replicas === undefined ? [] : name)),
  );
  const reasons = new Map<Candidate, Reason>();
  const isWaiting = ({ node }: Candidate) => Number(node.jobWait !== undefined);
  for (const candidate of candidates.toSorted((a, b) => isWaiting(b) - isWaiting(a) || a.pods.length - b.pods.length)) {
    const { name, profile } = candidate;
    const left = spare.get(profile) ?? 0;
    const outdated = builder.stays.get(name)?.outdated;
    if (outdated) reasons.set(candidate, outdated);
    else if (!fixed.has(profile)) reasons.set(candidate, 'consolidation');
    else if (left > 0) {
      reasons.set(candidate, 'surplus');
      spare.set(profile, left - 1);
    }
  }
  return reasons;
}

/** A saving's wait has no end, so it does not count towards `jobTimeout`. */
const continuing = (wait: JobWait | undefined, reason: Reason) =>
  wait && (wait.reason === reason || (hasJobTimeout(wait.reason) && hasJobTimeout(reason))) ? wait : undefined;

/** A new leader may not know the current image yet. That must not restart the wait of a node that has drifted. */
const mayHaveDrifted = ({ input }: DisruptionPlanBuilder, { node, image, profile, instanceType, policy }: Candidate) =>
  node.jobWait?.reason === 'drift' &&
  policy.drift &&
  image !== undefined &&
  input.images?.get(profile)?.get(instanceType ?? '') === undefined;

function verdictsOf(builder: DisruptionPlanBuilder, reasons: ReadonlyMap<Candidate, Reason>): Map<Candidate, Verdict> {
  const known = [...reasons].flatMap(([candidate, reason]) => {
    const verdict = verdictByBlockers(builder, candidate, reason);
    return verdict ? [[candidate, verdict] as const] : [];
  });
  const judged = new Set(known.map(([candidate]) => candidate));
  const { savings = [], replacements = [] } = Object.groupBy(
    reasons.keys().filter((candidate) => !judged.has(candidate)),
    (candidate) => (reasons.get(candidate) === 'consolidation' ? 'savings' : 'replacements'),
  );
  return new Map([...known, ...judgeReplacements(builder, replacements), ...judgeSavings(builder, savings)]);
}

/** Runs last in a search. `candidates` are those that it has not chosen. */
export function planJobWaits(
  builder: DisruptionPlanBuilder,
  candidates: readonly Candidate[],
  illSuited: ReadonlySet<Candidate>,
): DisruptionPlan['jobWaits'] {
  const isMarked = ({ node }: Candidate) => node.jobWait !== undefined || jobTaintEffectOf(node) !== undefined;
  const hasJob = ({ name }: Candidate) => builder.stays.get(name)?.blockers.some(({ kind }) => kind === 'job');
  const concerned = candidates.filter((candidate) => isMarked(candidate) || hasJob(candidate));
  if (concerned.length === 0) return new Map();

  const reasons = reasonsFor(builder, concerned);
  const verdicts = verdictsOf(builder, reasons);
  const waits: DisruptionPlan['jobWaits'] = new Map(concerned.filter(isMarked).map(({ name }) => [name, {}]));
  const waiting: WaitingNode[] = [];
  for (const [candidate, reason] of reasons) {
    const { name, node } = candidate;
    const verdict = verdicts.get(candidate)!;
    const earlier = continuing(node.jobWait, reason);
    const wait = earlier ?? { reason, sinceMs: builder.input.nowMs };
    if (reason === 'consolidation' && illSuited.has(candidate))
      waiting.push({ candidate, wait, hasRoomElsewhere: false, isIllSuited: true });
    else if (!earlier && mayHaveDrifted(builder, candidate)) waits.set(name, { wait: node.jobWait });
    else if (verdict.kind === 'goes') waiting.push({ candidate, wait, ...verdict });
    else if (earlier && verdict.kind === 'unknown')
      waiting.push({ candidate, wait: earlier, hasRoomElsewhere: jobTaintEffectOf(node) === 'PreferNoSchedule' });
    else if (earlier && verdict.kind === 'delayed') waits.set(name, { wait: earlier });
  }
  const effects = jobTaintEffects(builder, waiting);
  for (const { candidate, wait } of waiting) {
    waits.set(candidate.name, { wait, effect: effects.get(candidate.name) });
    builder.stays.get(candidate.name)!.due ??= WOULD_SAVE;
  }
  return waits;
}
