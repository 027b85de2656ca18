/** Finds the nodes that are not worth their price, and what to buy in their place. */
import { withoutLastResorts } from '../../model/catalog/backoff.ts';
import { typeNameOf } from '../../model/catalog/offering.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { isReplica } from '../../model/kubernetes/pods/replicas.ts';
import { counted } from '../../model/text/wording.ts';
import { describeSaving } from '../commitments/savings.ts';
import { withPodLimits } from '../reschedule.ts';
import { splitProposal, maxNodesPerSearch } from './split.ts';
import { WorkBudget } from './work-budget.ts';
import { evictionsOf, minSavingOf, pricedCandidatesOf, candidateNames, type PricedCandidate } from './candidates.ts';
import { capBlocker, withinRemovalLimits } from './removal-limits.ts';
import {
  FAILED_PREFILTER,
  NOT_ITS_TURN,
  ONLY_IF_STACKED,
  OTHERS_FIRST,
  savingBlocker,
  ROOM_IS_NEEDED,
  TAKES_PODS,
  WELL_USED,
} from './blockers.ts';
import { Ranking } from './ranking.ts';
import type { Consolidation, Proposal, ConsolidationInput } from './input.ts';
import { keepsSpreadSideBySide } from './side-by-side.ts';
import { initialSearchState, simulateRemoval, simulateInOrder, type Simulation, type SearchState } from './simulate.ts';
import { bestMultiNodeRemoval } from './multi-node.ts';

const SINGLES_STEPS = 1_000_000;
const FEWEST_SINGLES = 4;

interface Search {
  input: ConsolidationInput;
  first: SearchState;
  ranking: Ranking;
  workBudget: WorkBudget;
  stays: Map<string, Blocker>;
}

/** The same input always gives the same result. */
export function consolidate(given: ConsolidationInput): Consolidation {
  // If the cloud will probably refuse the replacement, consolidation would only taint nodes and roll back, repeatedly.
  const backoffs = withoutLastResorts(given.snapshot.backoffs);
  const input = { ...given, snapshot: withPodLimits({ ...given.snapshot, backoffs }) };
  const { snapshot, candidates, maxProposals } = input;
  const stays = new Map(candidates.map(({ name }) => [name, maxProposals < 1 ? OTHERS_FIRST : NOT_ITS_TURN]));
  if (candidates.length === 0 || maxProposals < 1) return { proposals: [], stays };

  const ranking = new Ranking(snapshot, pricedCandidatesOf(snapshot, candidates));
  ranking.ranked = ranking.ranked.filter((candidate) => {
    const blocker = churnBlocker(input, ranking, candidate);
    if (blocker) stays.set(candidate.name, blocker);
    return !blocker;
  });
  const search = { input, first: initialSearchState(input), ranking, workBudget: new WorkBudget(snapshot), stays };
  const multiNode = multiNodeRemovals(search);
  const singles = singleNodeRemovals(search, multiNode);
  const sets = [...multiNode, ...singles].map(({ candidates }) => candidates);
  // Tainting one more node can change the earlier plans: its zone has one node fewer, or is no longer a topology
  // domain.
  const removals =
    singles.length === 0 || sets.length === 1
      ? [...multiNode, ...singles]
      : ((keepsSpreadSideBySide(snapshot, sets) ? simulateInOrder(search.first, sets, search.workBudget) : undefined) ??
        (multiNode.length > 0 ? multiNode : singles.slice(0, 1)));

  for (const name of receiversOf(removals)) if (stays.has(name)) stays.set(name, TAKES_PODS);
  const proposals = removals.map(proposalOf);
  for (const { remove } of proposals) for (const name of remove) stays.delete(name);
  return { proposals, stays };
}

function churnBlocker(input: ConsolidationInput, ranking: Ranking, candidate: PricedCandidate): Blocker | undefined {
  const { isChurning = false, needsFreeCapacity = false } = input;
  if (!isChurning && !needsFreeCapacity) return undefined;
  if (!ranking.isWasteful(candidate)) return WELL_USED;
  return needsFreeCapacity && !ranking.isWasteful(candidate, true) ? ROOM_IS_NEEDED : undefined;
}

const receiversOf = (removals: readonly Simulation[]) =>
  removals.flatMap(({ plan }) => plan.placements.map(({ node }) => node));

/** Searches the most wasteful nodes or, if that finds nothing, the next batch of nodes in the rotation. */
function multiNodeRemovals({ input, first, ranking, workBudget }: Search): Simulation[] {
  const { maxProposals, rotation = 0 } = input;
  const size = maxNodesPerSearch(maxProposals, ranking.ranked);
  const later = Math.ceil(ranking.ranked.length / size) - 1;
  for (const start of later > 0 ? [0, size * (1 + (rotation % later))] : [0]) {
    const ranked = withinRemovalLimits(first.removalLimits, ranking.ranked.slice(start)).slice(0, size);
    const multiNode = bestMultiNodeRemoval(first, ranked, ranking, workBudget);
    if (multiNode) return splitProposal(first, multiNode, maxProposals, workBudget);
  }
  return [];
}

function plainBlocker(
  candidate: PricedCandidate,
  { removalLimits }: SearchState,
  ranking: Ranking,
): Blocker | undefined {
  const atListPrices = ranking.mostSavedAtListPrices([candidate]);
  const most = ranking.afterCommitments([candidate], atListPrices);
  if (most < minSavingOf([candidate])) return savingBlocker(most, atListPrices);
  return capBlocker(removalLimits, [candidate]);
}

const looksOf = ({ labels, podsToMove }: PricedCandidate) =>
  [typeNameOf(labels), ...podsToMove.map(({ shape }) => shape.specKey).sort()].join();

/**
 * Orders the candidates when only `turns` of them can be simulated: those that pass the prefilter go first. The
 * prefilter can miss a saving, so one that fails it is simulated too.
 */
function inTurn(
  { input: { rotation = 0 }, ranking, stays }: Search,
  eligible: PricedCandidate[],
  turns: number,
): PricedCandidate[] {
  const rotated = (candidates: PricedCandidate[], step: number) => {
    const start = candidates.length > step ? (rotation * step) % candidates.length : 0;
    return [...candidates.slice(start), ...candidates.slice(0, start)];
  };
  const prefilter = ranking.prefilter();
  const { likely = [], unlikely = [] } = Object.groupBy(eligible, (candidate) =>
    ranking.afterCommitments([candidate], prefilter.savingOf(candidate) ?? Infinity) >= minSavingOf([candidate])
      ? 'likely'
      : 'unlikely',
  );
  for (const { name } of unlikely) stays.set(name, FAILED_PREFILTER);
  const [first, others] = [rotated(likely, turns - 1), rotated(unlikely, Math.max(1, turns - likely.length))];
  // Of the unlikely nodes that look alike, one speaks for the rest.
  const samples = [...Map.groupBy(others, looksOf).values()].map(([sample]) => sample!);
  return [...first.splice(0, turns - 1), ...samples.splice(0, 1), ...first, ...samples];
}

/** Tries the other nodes one by one, which finds what the ranking missed, and each node's own reason to stay. */
function singleNodeRemovals(search: Search, multiNode: readonly Simulation[]): Simulation[] {
  const { input, first, ranking, workBudget, stays } = search;
  let state = multiNode.at(-1)?.next ?? first;
  const taken = new Set([
    ...multiNode.flatMap(({ candidates }) => candidateNames(candidates)),
    ...receiversOf(multiNode),
  ]);
  const eligible = ranking.ranked.filter((candidate) => {
    if (taken.has(candidate.name)) return false;
    const blocker = plainBlocker(candidate, state, ranking);
    if (blocker) stays.set(candidate.name, blocker);
    return !blocker;
  });

  const turns = Math.max(FEWEST_SINGLES, Math.floor(SINGLES_STEPS / (4 * workBudget.perPlan + 10_000)));
  const queue = eligible.length > turns ? inTurn(search, eligible, turns) : eligible;
  const hasTime = workBudget.allow(SINGLES_STEPS);
  // Each removal that is added has all of them planned once more.
  const most = Math.min(input.maxProposals, Math.max(1, Math.floor(SINGLES_STEPS / (4 * workBudget.perPlan))));
  const removals: Simulation[] = [];
  const refused: [PricedCandidate, SearchState][] = [];
  for (const [n, candidate] of queue.entries()) {
    if (!hasTime() && (n >= turns || multiNode.length > 0)) break;
    if (taken.has(candidate.name)) continue;
    const result = simulateRemoval(state, [candidate], workBudget);
    if (result.kind === 'refusal') refused.push([candidate, state]);
    stays.set(candidate.name, result.kind === 'removal' ? OTHERS_FIRST : result.blocker);
    const isAlone = (multiNode[0] ?? removals[0])?.alsoTainted.length;
    if (result.kind === 'refusal' || isAlone || multiNode.length + removals.length >= most) continue;
    removals.push(result);
    state = result.next;
    for (const name of receiversOf([result])) taken.add(name);
  }
  for (const [candidate, then] of refused)
    if (hasTime() && savesIfStacked(search, then, candidate)) stays.set(candidate.name, ONLY_IF_STACKED);
  return removals;
}

/** A plan buys what the spread needs, so a node that only the spread keeps first shows as one with no saving. */
function savesIfStacked({ stays, workBudget }: Search, state: SearchState, candidate: PricedCandidate): boolean {
  if (stays.get(candidate.name)?.kind !== 'no-saving' || !candidate.podsToMove.some(isReplica)) return false;
  const snapshot = { ...state.snapshot, spread: { zones: false, nodes: false } };
  return simulateRemoval({ ...state, snapshot }, [candidate], workBudget).kind === 'removal';
}

function proposalOf(removal: Simulation): Proposal {
  const { candidates, alsoTainted, plan, returning, savingMicros, allowanceMicros } = removal;
  const evictions = evictionsOf(candidates);
  const whose =
    candidates.length > 1 ? `its pods and those of ${counted(candidates.length - 1, 'other node')}` : 'its pods';
  const destinations = [
    ...(plan.placements.length > 0 || plan.nodes.length === 0 ? ['the remaining nodes'] : []),
    ...(plan.nodes.length > 0
      ? [counted(plan.nodes.length, `new ${plan.nodes.length > 1 ? 'node' : plan.nodes[0]!.instanceType}`)]
      : []),
  ];
  const why = `${whose} fit on ${destinations.join(' and ')}, which saves ${describeSaving(removal)} for ${counted(evictions, 'eviction')}`;
  const returnsFrom = [...new Set(returning.map(({ profile }) => profile))];
  return {
    remove: candidateNames(candidates),
    alsoTainted,
    returnsFrom,
    buy: plan.nodes,
    savingMicros,
    allowanceMicros,
    evictions,
    why,
  };
}
