/** Keeps consolidation from undoing what purchases have spread over spot pools, or kept off spot. */
import { spotPoolKey } from '../../model/catalog/interruptions.ts';
import { spotSettingsOf } from '../../model/config/spot.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, PodId, Snapshot } from '../../model/snapshot.ts';
import { counted } from '../../model/text/wording.ts';
import type { PricedCandidate } from '../consolidation/candidates.ts';
import { spotPoolOf } from './pool-rule.ts';
import { type Exposure, exposuresOf, placedOn, siblingsOf, type Site, siteFinder } from './exposure.ts';
import { isStaying, POOL_SHARE, PoolCapacity, type SpotNode, spotNodesAmong } from './pool-capacity.ts';
import { RETURN_IS_PACED, type ReturnsLeft } from './return-pace.ts';
import { SPOT_REMEDIES } from './spread-groups.ts';

interface Removal {
  /** With the candidates tainted. */
  tainted: Snapshot;
  after: Snapshot;
  candidates: readonly PricedCandidate[];
  /** The pods that move, and the plan for them. */
  pods: readonly PodRecord[];
  plan: Plan;
  returnsLeft: ReturnsLeft;
}

interface Objection {
  blocker: Blocker;
  /** The others might be removable without these. */
  blocking: readonly PricedCandidate[];
}

type Destinations = ReadonlyMap<PodId, Site>;

function plannedSites({ tainted, after, plan }: Removal): Destinations {
  const siteOf = siteFinder(tainted);
  const labelsOf = new Map(tainted.nodes.map(({ name, labels }) => [name, labels]));
  const bought = after.nodes.slice(tainted.nodes.length);
  const sites = [
    ...plan.placements.map(({ node, pods }) => ({ site: siteOf(labelsOf.get(node)!), pods })),
    ...plan.nodes.map(({ pods }, index) => ({ site: siteOf(bought[index]!.labels), pods })),
  ];
  return new Map(sites.flatMap(({ site, pods }) => pods.map((id) => [id, site] as const)));
}

function exposureBlocker({ rule, workload, limit, pool }: Exposure): Blocker {
  const outcome =
    rule === 'pool'
      ? `put more than half of ${workload} in the spot pool ${pool}`
      : `leave ${workload} with fewer than ${counted(limit, 'replica')} on on-demand nodes`;
  return { kind: 'spread', detail: `moving its pods would ${outcome}`, remedy: SPOT_REMEDIES[rule] };
}

/**
 * Judges the plan, which may have given way. Where kube-scheduler will really put the pods is for `keepSpread` to say.
 * A workload that is beyond a limit already may stay so.
 */
function workloadObjection(removal: Removal, planned: Destinations): Objection | undefined {
  const { tainted, candidates, pods } = removal;
  const siteOf = siteFinder(tainted);
  const siblings = placedOn(tainted, siblingsOf(tainted, pods), siteOf);
  const before = exposuresOf([...siblings, ...placedOn(tainted, pods, siteOf)]);
  const excessBefore = new Map(before.map(({ key, excess }) => [key, excess]));
  const moved = pods.map((pod) => ({ pod, site: planned.get(podId(pod)) }));
  const worsened = exposuresOf([...siblings, ...moved]).filter(
    ({ key, excess }) => excess > (excessBefore.get(key) ?? 0),
  );
  if (!worsened[0]) return undefined;

  // Pods that leave the fullest pool, or leave spot, are not the ones that do the harm.
  const harmful = worsened.flatMap(({ rule, pool, pods: all }) =>
    all.map(({ pod }) => ({
      node: pod.nodeName,
      isHarmful: (from?: string) => (rule === 'pool' ? from !== pool : !from),
    })),
  );
  const byNode = Map.groupBy(harmful, ({ node }) => node);
  const blocking = candidates.filter(({ name, labels }) =>
    byNode.get(name)?.some(({ isHarmful }) => isHarmful(spotPoolOf(labels))),
  );
  return { blocker: exposureBlocker(worsened[0]), blocking };
}

/** The pool with the largest share, which is counted without its smallest node: nodes do not come in thirds. */
function fullestPool(nodes: readonly SpotNode[]): { pool: string; share: number } | undefined {
  const capacity = new PoolCapacity(nodes);
  return nodes
    .map((node) => ({ pool: node.pool, share: (capacity.inPoolOf(node) - node.cpus) / capacity.totalOf(node.profile) }))
    .sort((a, b) => b.share - a.share)[0];
}

function shareObjection({ tainted, after, candidates, plan }: Removal): Objection | undefined {
  const leaving = new Set(candidates.map(({ name }) => name));
  const before = spotNodesAmong(tainted.nodes.filter((node) => isStaying(node) || leaving.has(node.name)));
  const staying = spotNodesAmong(after.nodes.filter(isStaying));
  const bought = new Set(plan.nodes.filter(({ capacityType }) => capacityType === 'spot').map(spotPoolKey));
  for (const { name } of tainted.catalogs.map(({ profile }) => profile).filter((p) => spotSettingsOf(p).diversify)) {
    const [was, will] = [before, staying].map((nodes) => nodes.filter(({ profile }) => profile === name));
    const fullest = fullestPool(will!);
    const allowed = Math.max(POOL_SHARE, fullestPool(was!)?.share ?? 0, 1 / new PoolCapacity(was!).poolsOf(name));
    // A plan buys in a full pool only if it has no other choice.
    if (!fullest || fullest.share <= allowed || bought.has(fullest.pool)) continue;
    const others = candidates.filter(({ profile, labels }) => {
      const pool = spotPoolOf(labels);
      return profile === name && pool !== undefined && pool !== fullest.pool;
    });
    const blocker: Blocker = {
      kind: 'spread',
      detail: `without it, too much of the spot capacity of profile ${name} would be in the pool ${fullest.pool}`,
      remedy: 'None is needed if nodes of that pool can go first. Otherwise turn spot.diversify off.',
    };
    return { blocker, blocking: others.slice(others.length >> 1) };
  }
  return undefined;
}

function returnObjection(removal: Removal, planned: Destinations, returning: readonly PricedCandidate[]) {
  const reclaimed = new Set(removal.tainted.interruptions?.filter(({ recent }) => recent).map(spotPoolKey));
  const reclaimedPoolFor = ({ podsToMove }: PricedCandidate) =>
    podsToMove.map((pod) => planned.get(podId(pod))?.pool).find((pool) => reclaimed.has(pool ?? ''));
  const early = returning.filter(reclaimedPoolFor);
  if (early[0]) {
    const detail = `its pods would move to the spot pool ${reclaimedPoolFor(early[0])}, where a machine was reclaimed lately`;
    return { blocker: { ...RETURN_IS_PACED, detail, remedy: 'Wait for half an hour.' }, blocking: early };
  }
  const beyond = [...Map.groupBy(returning, ({ profile }) => profile)].flatMap(([profile, alike]) =>
    alike.slice(removal.returnsLeft.get(profile) ?? Infinity),
  );
  return beyond.length > 0 ? { blocker: RETURN_IS_PACED, blocking: beyond } : undefined;
}

/** `returning` are the on-demand candidates that have pods which would move to spot. */
export function checkSpotRemoval(removal: Removal): { objection?: Objection; returning: PricedCandidate[] } {
  if (!removal.after.nodes.some(({ labels }) => spotPoolOf(labels) !== undefined)) return { returning: [] };
  const planned = plannedSites(removal);
  const returning = removal.candidates.filter(
    ({ labels, podsToMove }) => !spotPoolOf(labels) && podsToMove.some((pod) => planned.get(podId(pod))?.pool),
  );
  const objection =
    returnObjection(removal, planned, returning) ?? shareObjection(removal) ?? workloadObjection(removal, planned);
  return { objection, returning };
}
