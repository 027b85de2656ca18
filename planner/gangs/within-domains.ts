/** Plans a gang so that the pods of each of its topology requests share a domain. */
import { type Labels, nodeLabels } from '../../model/catalog/offering.ts';
import { zonesOnSale } from '../../model/catalog/profile-catalog.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { podId, type PodRecord, type PodShape } from '../../model/kubernetes/pods/pod.ts';
import { withNodeSelector, withRequests } from '../../model/kubernetes/pods/shape.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { snapshotNodeOf } from '../apply-plan.ts';
import { plan } from '../plan.ts';
import { compareRanks } from '../scheduling/place-replicas.ts';
import type { TopologyRequest } from './pod-set-topology.ts';

/** Each costs a plan. */
const MAX_DOMAINS = 8;

/** By place in the gang's list. A pod that stands for several on one node has the first place, and the others are empty. */
type Pods = readonly (PodRecord | undefined)[];

interface Attempt {
  pods: Pods;
  made: Plan;
}

const isWhole = ({ made }: Attempt) => made.unschedulable.length === 0;

function pinned(pods: Pods, { key, pods: places }: TopologyRequest, domain: string): Pods {
  const [next, shapes] = [[...pods], new Map<PodShape, PodShape>()];
  for (const n of places) {
    const pod = pods[n];
    if (pod)
      next[n] = { ...pod, shape: getOrCreate(shapes, pod.shape, () => withNodeSelector(pod, { [key]: domain })) };
  }
  return next;
}

/** Pods that share a node are planned as one, which asks for what they all do. */
function merged(pods: Pods, { pods: places }: TopologyRequest): Pods {
  const [first, ...others] = places.filter((n) => pods[n]);
  if (first === undefined) return pods;
  const [next, requests] = [[...pods], { ...pods[first]!.shape.requests }];
  for (const n of others) {
    for (const [name, amount] of Object.entries(pods[n]!.shape.requests))
      requests[name] = (requests[name] ?? 0) + amount;
    next[n] = undefined;
  }
  next[first] = { ...pods[first]!, shape: withRequests(pods[first]!, requests) };
  return next;
}

class DomainSearch {
  readonly #snapshot: Snapshot;
  readonly #held: readonly Labels[];

  constructor(snapshot: Snapshot, held: ReadonlySet<string>) {
    this.#snapshot = snapshot;
    this.#held = snapshot.nodes.filter(({ name }) => held.has(name)).map(({ labels }) => labels);
  }

  attempt(pods: Pods): Attempt {
    return { pods, made: plan({ ...this.#snapshot, pending: pods.filter((pod) => pod !== undefined) }) };
  }

  /**
   * The domain that places the most pods. Among equals, one that has the gang's nodes already; then one that the plan
   * without this request uses, since that has weighed the profiles and back-offs; then the cheapest.
   */
  best(free: Attempt, request: TopologyRequest): Attempt | undefined {
    const { key, required } = request;
    const used = this.#domainsUsed(free.made, key);
    const heldIn = (domain: string) => this.#held.filter((labels) => labels[key] === domain).length;
    // A preference is not worth a second set of nodes.
    const domains = this.#domains(free, request, used)
      .filter((domain) => required || this.#held.length === 0 || heldIn(domain) > 0)
      .sort((a, b) => heldIn(b) - heldIn(a));
    let best: { attempt: Attempt; rank: number[] } | undefined;
    for (const domain of domains.slice(0, MAX_DOMAINS)) {
      const attempt = this.attempt(pinned(free.pods, request, domain));
      const { nodes, unschedulable } = attempt.made;
      if (isWhole(attempt) && (heldIn(domain) > 0 || nodes.length === 0)) return attempt;
      const price = sumOf(nodes, (node) => node.effectiveMicros ?? node.priceMicros);
      const rank = [unschedulable.length, Number(!used.has(domain)), price];
      if (!best || compareRanks(rank, best.rank) < 0) best = { attempt, rank };
    }
    return best?.attempt;
  }

  /**
   * Only the cloud knows the rack or block of a new node, but pods on one node share it. A node that has joined without
   * the label is in no domain.
   */
  onOneNewNode({ pods }: Attempt, request: TopologyRequest): Attempt | undefined {
    if (request.domain !== undefined || this.#domainsOnSale(request.key).length > 0) return undefined;
    const attempt = this.attempt(merged(pods, request));
    const own = new Set(request.pods.flatMap((n) => (pods[n] ? podId(pods[n]) : [])));
    const used = attempt.made.placements.find((placement) => placement.pods.some((id) => own.has(id)));
    const hasJoined = this.#snapshot.nodes.some(({ name, state }) => name === used?.node && state === 'open');
    return isWhole(attempt) && !hasJoined ? attempt : undefined;
  }

  #domainsOnSale(key: string): string[] {
    return this.#snapshot.catalogs.flatMap(({ profile, instanceTypes }) =>
      instanceTypes.flatMap((type) =>
        type.offerings
          .filter(({ zone }) => zonesOnSale(instanceTypes).has(zone))
          .flatMap((offering) => nodeLabels(profile, type, offering)[key] ?? []),
      ),
    );
  }

  #domainsUsed({ nodes, placements }: Plan, key: string): Set<string | undefined> {
    const names = new Set(placements.map(({ node }) => node));
    const existing = this.#snapshot.nodes.filter(({ name }) => names.has(name));
    const bought = nodes.map((planned) => snapshotNodeOf(planned, '', this.#snapshot).node);
    return new Set([...existing, ...bought].map(({ labels }) => labels[key]));
  }

  #domains({ pods }: Attempt, { key, domain, pods: places }: TopologyRequest, used: Set<string | undefined>): string[] {
    const given = domain ?? places.map((n) => pods[n]?.shape.nodeSelector?.[key]).find(Boolean);
    if (given) return [given];
    const existing = this.#snapshot.nodes.filter(({ state }) => state !== 'closed').map(({ labels }) => labels[key]);
    return [...new Set([...used, ...this.#domainsOnSale(key), ...existing])].filter((each) => each !== undefined);
  }
}

/** A node's hostname is not known before it exists. A preference that cannot be met falls back on one zone, and then on none. */
function meet(search: DomainSearch, before: Attempt, request: TopologyRequest): Attempt | undefined {
  const { key, required } = request;
  const within = key === LABEL.hostname ? search.attempt(merged(before.pods, request)) : search.best(before, request);
  if (within && isWhole(within)) return within;
  if (required) return (key !== LABEL.hostname && search.onOneNewNode(before, request)) || within;
  return key === LABEL.zone ? before : meet(search, before, { ...request, key: LABEL.zone, domain: undefined });
}

/**
 * Returns the plan, and the pods as it has them. `held` are the nodes that were bought for the gang. With `partly`, a
 * plan that leaves pods out is of use too.
 */
export function planWithinDomains(
  snapshot: Snapshot,
  requests: readonly TopologyRequest[],
  { held, partly }: { held: ReadonlySet<string>; partly: boolean },
): { made: Plan; pods: PodRecord[] } {
  const search = new DomainSearch(snapshot, held);
  const { byNode = [], others = [] } = Object.groupBy(requests, ({ key, required }) =>
    key === LABEL.hostname && required ? 'byNode' : 'others',
  );
  let current = search.attempt(byNode.reduce(merged, snapshot.pending));
  for (const request of others.toSorted((a, b) => Number(b.required) - Number(a.required))) {
    if (!isWhole(current) && !partly) break;
    const within = meet(search, current, request);
    current = within && (isWhole(within) || !request.required) ? within : unmet(current, request, within);
  }
  return { made: current.made, pods: current.pods.filter((pod) => pod !== undefined) };
}

function unmet({ pods }: Attempt, { key, pods: places }: TopologyRequest, best: Attempt | undefined): Attempt {
  if (!best) {
    const reason = `they must share a value of the label ${key}, which neither the nodes nor the profiles have`;
    const unschedulable = places.flatMap((n) =>
      pods[n] ? { pod: podId(pods[n]), cause: 'no-fit' as const, reason } : [],
    );
    return { pods, made: { nodes: [], placements: [], unschedulable } };
  }
  const domain = places.map((n) => best.pods[n]?.shape.nodeSelector?.[key]).find(Boolean);
  const said = `they must share a value of ${key}, and in the best one, ${domain}`;
  const unschedulable = best.made.unschedulable.map((each) => ({ ...each, reason: `${said}: ${each.reason}` }));
  return { ...best, made: { ...best.made, unschedulable } };
}
