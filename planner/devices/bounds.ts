/**
 * How many pods of each need one node's devices can serve, as linear bounds. The scheduler gives a pod the first devices
 * that suit it and never takes them back, so a request counts against every set of devices that it might draw from.
 * Within the bounds the pods can be allocated in any order.
 */
import { sum } from '../../model/collections/sums.ts';
import type { Device } from '../../model/kubernetes/devices.ts';
import { MAX_DEVICES, type Need, type DeviceRequestOption } from './needs.ts';

/** Of the combinations of a pod's `firstAvailable` options. */
const MAX_TRIED = 64;

/** One node's devices. Those that are not `free` are allocated, or of a kind that is not planned for. */
export type NodeDevices = readonly { device: Device; free: boolean }[];

/** The pods on the node, each weighed by its need, add up to no more than `most`. */
export interface Bound {
  weights: number[];
  most: number;
}

/** Devices by their index in `NodeDevices`. */
type Pool = ReadonlySet<number>;

/** An option on one node: `count` of the devices in `pool`. */
interface NodeRequest {
  pool: Pool;
  count: number;
  /** Its claim's place in the need. */
  claim: number;
  tie: DeviceRequestOption['tie'];
}

/** A limit on a pool: `most` devices or, if the requests in `tied` need their devices from one group, `most` pods. */
interface PoolLimit {
  pool: Pool;
  most: number;
  tied?: readonly NodeRequest[];
}

const countOf = (requests: readonly NodeRequest[]) => sum(requests.map(({ count }) => count));
const unionOf = (requests: readonly NodeRequest[]): Pool => new Set(requests.flatMap(({ pool }) => [...pool]));
const isSame = (a: Pool, b: Pool) => a.size === b.size && a.isSubsetOf(b);
const drawn = (requests: readonly NodeRequest[], from: Pool) =>
  sum(requests.map(({ pool, count }) => Math.min(count, pool.intersection(from).size)));

/** Undefined if a selector fails, at which the scheduler gives up on the pod. */
function requestOnNode(
  { filter, count, tie }: DeviceRequestOption,
  claim: number,
  nodeDevices: NodeDevices,
): NodeRequest | undefined {
  const results = nodeDevices.map(({ device }) => filter(device));
  if (results.some((result, at) => typeof result === 'string' && (count === 'all' || nodeDevices[at]!.free)))
    return undefined;
  const matching = [...nodeDevices.keys()].filter((at) => results[at] === true);
  const usable = (at: number) =>
    nodeDevices[at]!.free && (tie ?? []).every((name) => name in nodeDevices[at]!.device.attributes);
  return { pool: new Set(matching.filter(usable)), count: count === 'all' ? matching.length || 1 : count, claim, tie };
}

/** The sets of requests whose devices must match in some attributes, each with the groups of devices that do. */
function tiesIn(requests: readonly NodeRequest[], nodeDevices: NodeDevices): { tied: NodeRequest[]; groups: Pool[] }[] {
  return [...Map.groupBy(requests, ({ claim }) => claim).values()]
    .flatMap((own) => [...Map.groupBy(own, ({ tie }) => tie)])
    .flatMap(([tie, tied]) => {
      if (!tie) return [];
      const valuesAt = (at: number) => JSON.stringify(tie.map((name) => nodeDevices[at]!.device.attributes[name]));
      const groups = Map.groupBy(unionOf(tied), valuesAt);
      return { tied, groups: [...groups.values()].map((group) => new Set(group)) };
    });
}

/** A pod's devices come from one group, so each group serves some whole number of pods. */
function podsServed(tied: readonly NodeRequest[], group: Pool): number {
  const served = tied.map((request) => {
    const within = request.pool.intersection(group);
    return Math.floor(
      within.size / countOf(tied.filter((other) => other === request || !other.pool.isDisjointFrom(within))),
    );
  });
  return Math.min(...served);
}

function limitsOf(requests: readonly NodeRequest[], nodeDevices: NodeDevices): PoolLimit[] {
  const ties = tiesIn(requests, nodeDevices)
    .filter(({ tied, groups }) => groups.length > 1 && countOf(tied) > 1)
    .map(({ tied, groups }) => ({
      pool: unionOf(tied),
      most: sum(groups.map((group) => podsServed(tied, group))),
      tied,
    }));
  const loose = requests.filter((request) => !ties.some(({ tied }) => tied.includes(request)));
  return [...ties, ...loose.map(({ pool }) => ({ pool, most: pool.size }))];
}

/** With a `matchAttribute` constraint, any other device that is taken may leave a group too small for one pod. */
function weightOf(requests: readonly NodeRequest[], { pool, tied = [] }: PoolLimit): number {
  const others = requests.filter((request) => !tied.includes(request));
  return drawn(others, pool) + Number(others.length < requests.length);
}

/** Whether no way of allocating them can succeed. */
function isImpossible(requests: readonly NodeRequest[], nodeDevices: NodeDevices): boolean {
  const overdraws = (some: readonly NodeRequest[]) =>
    some.some(({ pool }) => countOf(some.filter((other) => other.pool.isSubsetOf(pool))) > pool.size);
  const within = (group: Pool) => (request: NodeRequest) => ({ ...request, pool: request.pool.intersection(group) });
  return (
    overdraws(requests) ||
    [...Map.groupBy(requests, ({ claim }) => claim).values()].some((own) => countOf(own) > MAX_DEVICES) ||
    tiesIn(requests, nodeDevices).some(({ tied, groups }) =>
      groups.every((group) => overdraws(tied.map(within(group)))),
    )
  );
}

/** For one pod by itself the scheduler tries every way, so its choosier requests can be taken to go first. */
function isSure(requests: readonly NodeRequest[], nodeDevices: NodeDevices): boolean {
  const before = (request: NodeRequest) =>
    requests.filter((other) => other !== request && other.pool.size <= request.pool.size);
  return (
    requests.every((request) => request.count + drawn(before(request), request.pool) <= request.pool.size) &&
    limitsOf(requests, nodeDevices).every((limit) => !limit.tied || weightOf(requests, limit) <= limit.most)
  );
}

function* combinations<T>([first, ...rest]: readonly (readonly T[])[]): Generator<T[]> {
  if (!first) yield [];
  for (const one of first ?? []) for (const others of combinations(rest)) yield [one, ...others];
}

/** The scheduler takes the first options that it can meet, so one that is in doubt is not passed over for a later one. */
function choose(need: Need, nodeDevices: NodeDevices): { requests: NodeRequest[]; fits: boolean } {
  const optionsByRequest = need.flatMap((open, claim) =>
    open.map((options) => options.map((each) => requestOnNode(each, claim, nodeDevices))),
  );
  const sound = optionsByRequest.flatMap((requests) =>
    requests.includes(undefined) ? [] : [requests as NodeRequest[]],
  );
  const feasible = sound.map((requests) => requests.filter(({ count, pool }) => count <= pool.size));
  const chosen =
    sound.length === optionsByRequest.length && feasible.every(({ length }) => length > 0)
      ? combinations(feasible)
          .take(MAX_TRIED)
          .find((requests) => !isImpossible(requests, nodeDevices))
      : undefined;
  return {
    requests: chosen ?? sound.map((requests) => requests[0]!),
    fits: chosen !== undefined && isSure(chosen, nodeDevices),
  };
}

/** Empty if the node can serve none of the needs. */
export function boundsOf(needs: readonly Need[], nodeDevices: NodeDevices): Bound[] {
  const choices = needs.map((need) => choose(need, nodeDevices));
  const limits: PoolLimit[] = [];
  for (const limit of choices.flatMap(({ requests, fits }) => (fits ? limitsOf(requests, nodeDevices) : [])))
    if (limit.tied || !limits.some(({ pool, tied }) => !tied && isSame(pool, limit.pool))) limits.push(limit);

  const bounds = limits.map((limit): Bound => {
    // A need that is too large keeps its full weight, so that nodes with more and fewer devices share a dimension.
    const excess = (requests: NodeRequest[]) => countOf(requests.filter(({ pool }) => isSame(pool, limit.pool)));
    const weights = choices.map(({ requests, fits }) =>
      fits ? Math.min(limit.most, weightOf(requests, limit)) : excess(requests),
    );
    return { weights, most: limit.most };
  });
  if (bounds.length === 0) return bounds;
  // A need that the node cannot serve, and that no bound keeps off, gets a bound of its own.
  const bans = choices.flatMap(({ fits }, n) =>
    !fits && bounds.every(({ weights, most }) => weights[n]! <= most)
      ? { weights: needs.map((_, m) => Number(m === n)), most: 0 }
      : [],
  );
  return [...bounds, ...bans];
}
