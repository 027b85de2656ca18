/** The consolidation candidates with their pods, their prices and the savings that their policies require. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { toMicros, type PriceMicros } from '../../model/catalog/money.ts';
import { type Labels, type OfferingKey, typeNameOf } from '../../model/catalog/offering.ts';
import { typeIn } from '../../model/catalog/profile-catalogs.ts';
import { wouldMove, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { totalPrice, sumOf } from '../../model/collections/sums.ts';
import { billedLabelsOf } from '../commitments/cluster-bill.ts';
import { isUncapped } from '../gpus/idle-policy.ts';
import { asReplacement, keepingArchitecture, needsRescheduling } from '../reschedule.ts';
import type { ConsolidationCandidate } from './input.ts';

export interface PricedCandidate {
  name: string;
  profile: string;
  labels: Labels;
  priceMicros: PriceMicros;
  utilization: number;
  evictionMicros: PriceMicros;
  minSavingPercent: number;
  /** The daily cap on evictions does not keep it. */
  uncapped: boolean;
  evicted: readonly PodRecord[];
  /** The pods that will need another node. */
  podsToMove: readonly PodRecord[];
}

export const candidateNames = (candidates: readonly PricedCandidate[]): string[] => candidates.map(({ name }) => name);

export const evictionsOf = (candidates: readonly PricedCandidate[]): number =>
  sumOf(candidates, ({ evicted }) => evicted.length);

export const isOffering = (labels: Labels, { instanceType, zone, capacityType }: OfferingKey): boolean =>
  typeNameOf(labels) === instanceType && (labels[LABEL.zone] ?? '') === zone && capacityTypeOf(labels) === capacityType;

/** The least that removing these nodes must save, by the strictest of their policies. */
export function minSavingOf(candidates: readonly PricedCandidate[]): PriceMicros {
  const strictest = (key: 'evictionMicros' | 'minSavingPercent') =>
    candidates.reduce((most, candidate) => Math.max(most, candidate[key]), 0);
  const share = Math.ceil((totalPrice(candidates) * strictest('minSavingPercent')) / 100);
  return Math.max(1, share, strictest('evictionMicros') * evictionsOf(candidates));
}

/**
 * Sets of nodes are compared by their saving minus this penalty for each node, so that a well-packed node is not
 * removed just because wasteful ones are. It is lower than the minimum saving, because a node that is left out now
 * receives pods, and then cannot be consolidated until their cooldown ends.
 */
export const nodePenaltyOf = (candidates: readonly PricedCandidate[]): PriceMicros =>
  sumOf(candidates, (candidate) => minSavingOf([{ ...candidate, minSavingPercent: candidate.minSavingPercent / 4 }]));

const DEFAULT_THRESHOLDS = {
  changing: { evictionPrice: 0.002, minSavingPercent: 20 },
  steady: { evictionPrice: 0.0005, minSavingPercent: 5 },
};

function thresholdsOf({ policy, steady }: ConsolidationCandidate) {
  if (policy.consolidation === 'WhenUnderutilized') return { evictionMicros: 0, minSavingPercent: 0 };
  const defaults = DEFAULT_THRESHOLDS[steady ? 'steady' : 'changing'];
  const { evictionPrice = defaults.evictionPrice, minSavingPercent = defaults.minSavingPercent } = policy;
  return { evictionMicros: toMicros(evictionPrice), minSavingPercent };
}

export function pricedCandidatesOf(
  { nodes, bound, catalogs, lapsedNodes }: Snapshot,
  candidates: readonly ConsolidationCandidate[],
): PricedCandidate[] {
  const podsOn = Map.groupBy(bound, ({ nodeName }) => nodeName);
  const labelsOf = new Map(nodes.map((node) => [node.name, billedLabelsOf(node, { catalogs, lapsedNodes })]));
  const catalogOf = new Map(catalogs.map((catalog) => [catalog.profile.name, catalog]));
  return candidates.flatMap((candidate) => {
    const { name, profile, usage } = candidate;
    const labels = labelsOf.get(name);
    if (!labels) return [];
    const pods = podsOn.get(name) ?? [];
    const catalog = catalogOf.get(profile);
    const type = catalog && typeIn(catalog, typeNameOf(labels));
    const today = type?.offerings.find((offering) => isOffering(labels, { ...offering, instanceType: type.name }));
    return {
      name,
      profile,
      labels,
      // If the price has fallen since the launch, use today's: replacing the node with the same offering saves nothing.
      priceMicros: Math.min(usage.priceMicros, today?.priceMicros ?? Infinity),
      utilization: candidate.utilization ?? 1,
      ...thresholdsOf(candidate),
      uncapped: isUncapped(candidate.policy),
      evicted: pods.filter(wouldMove),
      podsToMove: pods.filter(needsRescheduling).map((pod) => keepingArchitecture(asReplacement(pod), labels)),
    };
  });
}
