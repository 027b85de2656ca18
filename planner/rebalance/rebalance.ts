/**
 * Spreads stacked workloads again. Each disruption evicts a few pods from one node, which stays. Every eviction lowers
 * an excess, and consolidation never raises one, so the two cannot undo each other.
 */
import type { Policy } from '../../model/config/disruption.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { podId } from '../../model/kubernetes/pods/pod.ts';
import { counted } from '../../model/text/wording.ts';
import { WorkBudget } from '../consolidation/work-budget.ts';
import { type Candidate, leavingNodes } from '../disruption/candidate.ts';
import type { StackHistory } from '../disruption/history.ts';
import { type DisruptionPlanBuilder, disruptionNodeOf } from '../disruption/plan-builder.ts';
import { MovablePods, type Source } from './movable-pods.ts';
import { planPodMoves } from './move-pods.ts';
import { describeStack, isSevere, type Stack, stacksOf, unsettledWorkloads } from './stacks.ts';

/** Long enough for a rollout or a scale-up that is under way to show. */
const SEVERE_AFTER_MS = 120_000;
const RETRY_AFTER_MS = 300_000;
const MAX_AT_ONCE = 3;
const MAX_PODS = 50;
/** A large cluster can afford one try in each search. */
const TRIES = { most: 5, steps: 200_000 };

const NO_BETTER: Blocker = {
  kind: 'no-room',
  detail: 'its pods could not be made to land anywhere better',
  remedy: 'Check its own rules, the zones of its volumes, the limits, and which zones are on sale and in use.',
};

/** A lesser excess gives consolidation its turn first, since that may mend it at no extra cost. */
const waitOf = (stack: Stack, { consolidateAfter }: Policy) =>
  isSevere(stack) ? Math.min(SEVERE_AFTER_MS, consolidateAfter) : 2 * consolidateAfter;

export interface Rebalancing {
  stacks: Map<string, StackHistory>;
  /** By node name: the stacks on it that are due and have to stay. */
  blockers: Map<string, Blocker[]>;
}

const stackBlocker = (stack: Stack, { detail, remedy }: Blocker): Blocker => ({
  kind: 'spread',
  detail: `${describeStack(stack)}, and is not rebalanced: ${detail}`,
  remedy,
});

/** Returns the stacks that it evicts pods of. */
function tryToRebalance(builder: DisruptionPlanBuilder, candidate: Candidate, offered: Map<Stack, Source>): Stack[] {
  const pods = [...new Set([...offered.values()].flatMap((source) => source.pods))].slice(0, MAX_PODS);
  const outcome = planPodMoves(builder.snapshot, pods, builder.taintable());
  if (!outcome) return [];
  const { rescheduling, alsoTainted } = outcome;
  const moved = new Set(rescheduling.pods.map(podId));
  const mended = [...offered].flatMap(([stack, source]) =>
    source.pods.some((pod) => moved.has(podId(pod))) ? stack : [],
  );
  const others =
    mended.length > 1
      ? `, and ${counted(mended.length - 1, 'other workload')} with pods here ${mended.length > 2 ? 'are' : 'is'} stacked too`
      : '';
  const buy = rescheduling.plan.nodes;
  const to = buy.length > 0 ? `, with ${counted(buy.length, 'new node')}` : '';
  builder.choose(
    {
      reason: 'rebalance',
      why: `${describeStack(mended[0]!)}${others}; moving ${counted(moved.size, 'pod')} improves the spread${to}`,
      members: [{ ...disruptionNodeOf(candidate), pods: rescheduling.pods.map(({ uid }) => uid) }],
      atOnce: 1,
      buy,
    },
    alsoTainted,
  );
  builder.snapshot = { ...rescheduling.after(), backoffs: builder.snapshot.backoffs };
  for (const { node } of rescheduling.plan.placements) builder.wanted.add(node);
  return mended;
}

/** The stacks that have lasted long enough and are not about to change, the worst and then the oldest first. */
function dueStacks(builder: DisruptionPlanBuilder, candidates: readonly Candidate[], known: Rebalancing['stacks']) {
  const { input } = builder;
  const policies = new Map<string | undefined, Policy>(candidates.map(({ name, policy }) => [name, policy]));
  const lasting = stacksOf(input.snapshot).filter((stack) => {
    const before = input.history?.stacks?.get(stack.workload);
    const history = before?.severe === isSevere(stack) ? before : { sinceMs: input.nowMs, severe: isSevere(stack) };
    known.set(stack.workload, history);
    const policy = policies.get(stack.groups[0]!.pods.find(({ nodeName }) => policies.has(nodeName))?.nodeName);
    return policy && builder.reached(history.sinceMs + waitOf(stack, policy));
  });
  if (lasting.length === 0) return [];
  const unsettled = unsettledWorkloads(input.snapshot, leavingNodes(input, builder.allDisruptions));
  const sinceMs = ({ workload }: Stack) => known.get(workload)!.sinceMs;
  // Consolidation waits for rebalances, and gets a search after each batch, or the lesser ones would all go first.
  return lasting
    .filter((stack) => isSevere(stack) || !input.history?.wasRebalancing)
    .filter(({ groups }) => groups.every(({ pods }) => pods.every(({ workload }) => !unsettled.has(workload!.id))))
    .sort((a, b) => a.severity - b.severity || sinceMs(a) - sinceMs(b));
}

export function planRebalancing(builder: DisruptionPlanBuilder, all: readonly Candidate[]): Rebalancing {
  const { nowMs, disruptions } = builder.input;
  const result: Rebalancing = { stacks: new Map(), blockers: new Map() };
  const candidates = all.filter(({ policy, node }) => policy.rebalance && node.ready);
  const due = new Set(candidates.length > 0 ? dueStacks(builder, candidates, result.stacks) : []);
  if (due.size === 0) return result;

  const movable = new MovablePods(builder, candidates);
  const mayRetry = ({ workload }: Stack) => builder.reached(result.stacks.get(workload)!.retryAtMs ?? 0);
  const keep = (stack: Stack, { candidate: { name } }: Source, blocker: Blocker) =>
    result.blockers.set(name, [...(result.blockers.get(name) ?? []), stackBlocker(stack, blocker)]);
  let slots = MAX_AT_ONCE - disruptions.filter(({ reason }) => reason === 'rebalance').length;
  let tries = Math.min(TRIES.most, Math.ceil(TRIES.steps / new WorkBudget(builder.snapshot).perPlan));

  for (const stack of due) {
    const sources = movable.sourcesOf(stack);
    const usable = sources.filter(({ pods }) => pods.length > 0);
    // After a failure, another of its nodes is tried.
    const source = usable[(result.stacks.get(stack.workload)!.failures ?? 0) % usable.length];
    if (!source && sources[0]?.blocker) keep(stack, sources[0], sources[0].blocker);
    if (!source) continue;
    if (mayRetry(stack) && slots > 0 && tries-- > 0) {
      const { candidate } = source;
      const offered = new Map([...due].filter(mayRetry).map((each) => [each, movable.on(candidate, each)]));
      for (const [each, { pods }] of offered) if (pods.length === 0) offered.delete(each);
      const mended = tryToRebalance(builder, candidate, new Map([[stack, source], ...offered]));
      for (const each of mended) due.delete(each);
      slots -= Number(mended.length > 0);
      if (mended.includes(stack)) continue;
      const retryAtMs = nowMs + Math.max(1, Math.min(RETRY_AFTER_MS, candidate.policy.consolidateAfter));
      const { failures = 0, ...history } = result.stacks.get(stack.workload)!;
      result.stacks.set(stack.workload, { ...history, retryAtMs, failures: failures + 1 });
    }
    if (!mayRetry(stack)) keep(stack, sources[0]!, NO_BETTER);
  }
  return result;
}
