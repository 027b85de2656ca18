/** The scheduler's rules between pods once more, on API objects and by brute force. It shares no code with the planner. */
import type { V1LabelSelector, V1Pod, V1PodAffinityTerm, V1TopologySpreadConstraint } from '@kubernetes/client-node';

interface Spot {
  labels: Record<string, string>;
  tainted: boolean;
}

interface Seat {
  pod: V1Pod;
  spot: Spot;
}

const selected = (selector: V1LabelSelector | undefined, { metadata }: V1Pod) =>
  Object.entries(selector!.matchLabels!).every(([key, value]) => metadata!.labels![key] === value);

const matches = (term: V1PodAffinityTerm, owner: V1Pod, other: V1Pod) =>
  selected(term.labelSelector, other) &&
  (term.namespaceSelector !== undefined || owner.metadata!.namespace === other.metadata!.namespace);

const together = (key: string, a: Spot, b: Spot) => key in a.labels && a.labels[key] === b.labels[key];

const required = ({ spec }: V1Pod, kind: 'podAffinity' | 'podAntiAffinity') =>
  spec!.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

const selectorMet = ({ spec }: V1Pod, { labels }: Spot) =>
  Object.entries(spec!.nodeSelector ?? {}).every(([key, value]) => labels[key] === value);

const repels = (a: Seat, b: Seat) =>
  required(a.pod, 'podAntiAffinity').some(
    (term) => matches(term, a.pod, b.pod) && together(term.topologyKey, a.spot, b.spot),
  );

const portOf = ({ pod }: Seat) => pod.spec!.containers[0]!.ports?.[0]?.hostPort;

function affinityMet({ pod, spot }: Seat, others: Seat[]): boolean {
  const terms = required(pod, 'podAffinity');
  if (!terms.every(({ topologyKey }) => topologyKey in spot.labels)) return false;
  const wanted = others.filter((other) => terms.every((term) => matches(term, pod, other.pod)));
  if (terms.every(({ topologyKey }) => wanted.some((other) => together(topologyKey, spot, other.spot)))) return true;
  const counted = wanted.filter((other) => terms.some(({ topologyKey }) => topologyKey in other.spot.labels));
  return counted.length === 0 && terms.every((term) => matches(term, pod, pod));
}

function spreadMet(spread: V1TopologySpreadConstraint, { pod, spot }: Seat, others: Seat[], spots: Spot[]): boolean {
  const { topologyKey: key, labelSelector, maxSkew, minDomains = 1 } = spread;
  if (!(key in spot.labels)) return false;
  const eligible = spots.filter(
    (each) =>
      pod.spec!.topologySpreadConstraints!.every(({ topologyKey }) => topologyKey in each.labels) &&
      (spread.nodeAffinityPolicy === 'Ignore' || selectorMet(pod, each)) &&
      (spread.nodeTaintsPolicy !== 'Honor' || !each.tainted),
  );
  const counts = new Map(eligible.map(({ labels }) => [labels[key], 0]));
  for (const other of others) {
    const { namespace, deletionTimestamp } = other.pod.metadata!;
    if (deletionTimestamp || namespace !== pod.metadata!.namespace || !selected(labelSelector, other.pod)) continue;
    if (eligible.includes(other.spot)) counts.set(other.spot.labels[key], counts.get(other.spot.labels[key])! + 1);
  }
  const least = counts.size < minDomains ? 0 : Math.min(...counts.values());
  return (counts.get(spot.labels[key]) ?? 0) + Number(selected(labelSelector, pod)) - least <= maxSkew;
}

function passes(seat: Seat, others: Seat[], spots: Spot[]): boolean {
  const clashes = (other: Seat) =>
    other.spot === seat.spot && portOf(seat) !== undefined && portOf(other) === portOf(seat);
  return (
    !seat.spot.tainted &&
    selectorMet(seat.pod, seat.spot) &&
    !others.some((other) => clashes(other) || repels(seat, other) || repels(other, seat)) &&
    affinityMet(seat, others) &&
    (seat.pod.spec!.topologySpreadConstraints ?? []).every((spread) => spreadMet(spread, seat, others, spots))
  );
}

/** Whether the planned pods can be bound in some order in which each passes every rule. */
export function canBeBound(planned: Seat[], bound: Seat[], spots: Spot[]): boolean {
  const deadEnds = new Set<string>();
  const finish = (left: Seat[], done: Seat[]): boolean => {
    // Replicas share a spec, and two on one node are as good as each other.
    const state = left
      .map(({ pod, spot }) => `${pod.metadata!.generateName} ${spots.indexOf(spot)}`)
      .sort()
      .join();
    if (deadEnds.has(state)) return false;
    deadEnds.add(state);
    const works = (seat: Seat, n: number) => passes(seat, done, spots) && finish(left.toSpliced(n, 1), [...done, seat]);
    return left.length === 0 || left.some(works);
  };
  return finish(planned, bound);
}
