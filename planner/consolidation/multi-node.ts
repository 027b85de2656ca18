/**
 * Multi-node consolidation: chooses all the nodes to remove as one set. Evicted pods land on any schedulable node and
 * then block its consolidation for the cooldown, so a node that is left for later is in effect kept.
 */
import type { Plan } from '../../model/snapshot.ts';
import type { WorkBudget } from './work-budget.ts';
import { minSavingOf, isOffering, candidateNames, nodePenaltyOf, type PricedCandidate } from './candidates.ts';
import type { Ranking } from './ranking.ts';
import { simulateRemoval, type Simulation, type SearchState } from './simulate.ts';

const SEARCH_STEPS = 1_500_000;
/** Each retry without the blocking nodes can reveal other blocking nodes. */
const MAX_RETRIES = 3;
/** A set this small is also tried without each of its nodes in turn. */
const FEW = 12;

/** For each new node, drops a candidate with the same offering from the set: of several, the least wasteful. */
function withoutLikeForLike(candidates: readonly PricedCandidate[], { nodes }: Plan): PricedCandidate[] {
  const rest = [...candidates];
  for (const bought of nodes) {
    const twin = rest.findLastIndex(({ labels, profile }) => profile === bought.profile && isOffering(labels, bought));
    if (twin >= 0) rest.splice(twin, 1);
  }
  return rest;
}

/** The set sizes to try: the candidates with an expected gain, then all of them, then half as many each time. */
function sizesToTry(promising: number, all: number): number[] {
  const sizes = [promising, all];
  for (let size = promising || all; size > 1;) sizes.push((size = Math.ceil(size / 2)));
  return sizes;
}

/** `ranked` has the most wasteful first, and the sets that are tried begin as its prefixes. */
export function bestMultiNodeRemoval(
  state: SearchState,
  ranked: readonly PricedCandidate[],
  ranking: Ranking,
  workBudget: WorkBudget,
): Simulation | undefined {
  const hasTime = workBudget.allow(SEARCH_STEPS);
  const hasGrace = workBudget.allow(1.5 * SEARCH_STEPS);
  const tried = new Set<string>();
  let best: Simulation | undefined;
  const mayGoOn = () => (best ? hasTime() : hasGrace());

  const consider = (candidates: readonly PricedCandidate[], retries = MAX_RETRIES): void => {
    const signature = candidateNames(candidates).join();
    if (candidates.length === 0 || tried.has(signature)) return;
    tried.add(signature);
    // As much gain from fewer nodes is better.
    const toBeat = best ? best.gainMicros - Number(candidates.length < best.candidates.length) : -Infinity;
    const most = ranking.mostSaved(candidates);
    if (most < minSavingOf(candidates) || most - nodePenaltyOf(candidates) <= toBeat) return;
    const result = simulateRemoval(state, candidates, workBudget, toBeat);
    if (result.kind === 'removal') best = result;
    if (retries === 0 || !mayGoOn()) return;
    if (result.kind === 'refusal' && result.blocking) {
      const blocking = new Set(result.blocking);
      consider(
        candidates.filter((candidate) => !blocking.has(candidate)),
        retries - 1,
      );
    } else if (result.plan && (result === best || !best)) {
      consider(withoutLikeForLike(candidates, result.plan), retries - 1);
    }
  };

  const promising = ranked.filter((candidate) => ranking.expectedGain(candidate) > 0).length;
  for (const size of sizesToTry(promising, ranked.length)) if (mayGoOn()) consider(ranked.slice(0, size));

  for (let step = (best?.candidates.length ?? 0) >> 1; best && step >= 1 && hasTime(); step >>= 1) {
    const { candidates } = best;
    const inside = new Set(candidates);
    consider([...candidates, ...ranked.filter((candidate) => !inside.has(candidate)).slice(0, step)]);
    if (hasTime()) consider(candidates.slice(0, -step));
  }
  if (best && best.candidates.length <= FEW) {
    for (const candidate of best.candidates.toReversed())
      if (hasTime()) consider(best.candidates.filter((other) => other !== candidate));
  }
  return best;
}
