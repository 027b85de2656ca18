/** How much of each node's price its pods would not need, on the kinds of node that the cluster runs already. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Candidate } from '../disruption/candidate.ts';
import { lowerBound } from '../packing/lp/lower-bound.ts';
import { deduct, vectorOf, type Vector } from '../rules/resources.ts';

export interface RatedNode {
  candidate: Candidate;
  /** What its pods request, and what they could: its allocatable less its DaemonSets. */
  load: Vector;
  capacity: Vector;
  /** The share of its price, from 0 to 1. */
  waste: number;
}

/** Nodes with the same key are peers: they can stand in for each other. */
export const peerKeyOf = ({ profile, node: { labels } }: Candidate): string =>
  [profile, labels[LABEL.capacityType], labels[LABEL.arch], labels[LABEL.destination]].join();

export const rateNodes = (candidates: readonly Candidate[]): RatedNode[] =>
  [...Map.groupBy(candidates, peerKeyOf).values()].flatMap(ratePeers);

function ratePeers(candidates: readonly Candidate[]): RatedNode[] {
  const extended = candidates.flatMap(({ node }) => Object.keys(node.allocatable).filter((name) => name.includes('/')));
  const resources = ['cpu', 'memory', 'pods', ...new Set(extended)];
  const total = (pods: Candidate['pods']) => {
    const sum = resources.map(() => 0);
    for (const { shape } of pods)
      resources.forEach((name, d) => (sum[d]! += name === 'pods' ? 1 : (shape.requests[name] ?? 0)));
    return sum;
  };
  const sized = candidates.map((candidate) => {
    const capacity = vectorOf(resources, candidate.node.allocatable);
    deduct(capacity, total(candidate.daemonPods));
    return { candidate, capacity, load: total(candidate.pods), price: candidate.usage.priceMicros };
  });
  const kinds = [...new Map(sized.map((each) => [`${each.price} ${each.capacity.join()}`, each])).values()];
  const worths = new Map<string, number>();
  return sized.map(({ price, ...node }) => {
    const worth = getOrCreate(worths, node.load.join(), () => lowerBound(node.load, kinds));
    return { ...node, waste: price > 0 ? Math.max(0, 1 - worth / price) : 0 };
  });
}
