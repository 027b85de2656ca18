/**
 * Keeps each workload's on-demand share, and no more than half of it in one spot pool. Most plans do so by themselves,
 * as pools lie within zones. Where one does not, some pods are kept off spot or off some pools, and it is made again.
 */
import { nodeLabels } from '../../model/catalog/offering.ts';
import { catalogForVariant } from '../../model/catalog/node-variant.ts';
import { typeIn } from '../../model/catalog/profile-catalogs.ts';
import { sumOf, totalPrice } from '../../model/collections/sums.ts';
import { type AllowedSpotPools, podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, PodId, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { podsStackedBy } from '../apply-plan.ts';
import { spotPoolOf } from './pool-rule.ts';
import {
  type Exposure,
  exposuresOf,
  isOffSpot,
  isOnSpot,
  type PlacedPod,
  placedOn,
  siblingsOf,
  siteFinder,
  type SiteFinder,
} from './exposure.ts';
import { type PoolHalves, poolHalvesFinder } from './pool-halves.ts';

const NO_SPOT: AllowedSpotPools = { name: 'none', keys: new Set() };

/** A new packing can take other workloads over their limits. In the last round, all are held to half of the pools. */
const ROUNDS = 3;
/** If this share of the workloads is over half in some pool, as in a single zone, the others soon would be. */
const MANY = 0.1;
/** Spot costs a tenth of on-demand at the least, so a second pool that is dearer than this is no alternative. */
const MAX_PRICE_FACTOR = 10;

interface Judged {
  made: Plan;
  exposures: Exposure[];
  /** The pending pods that the planner is free to put elsewhere. */
  movable: Set<PodRecord>;
}

/** kube-scheduler binds a pending pod to free capacity at once, and a node that was bought for a pod is paid for. */
const isSettled = (pod: PodRecord, { state, plannedPods }: SnapshotNode) =>
  plannedPods?.[pod.shape.key] !== undefined || (state === 'open' && pod.nodeName === undefined);

function judge(snapshot: Snapshot, made: Plan, siblings: readonly PlacedPod[], siteOf: SiteFinder): Judged {
  const nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const destinations = new Map<PodId, { site: PlacedPod['site']; node?: SnapshotNode }>();
  for (const planned of made.nodes) {
    const catalog = catalogForVariant(snapshot.catalogs, planned)!;
    const site = siteOf(nodeLabels(catalog.profile, typeIn(catalog, planned.instanceType)!, planned));
    for (const id of planned.pods) destinations.set(id, { site });
  }
  for (const { node: name, pods } of made.placements) {
    const node = nodes.get(name)!;
    const site = siteOf(node.labels);
    for (const id of pods) destinations.set(id, { site, node });
  }
  const movable = new Set<PodRecord>();
  const placed = snapshot.pending.map((pod): PlacedPod => {
    const { site, node } = destinations.get(podId(pod)) ?? {};
    if (site && !(node && isSettled(pod, node))) movable.add(pod);
    return { pod, site };
  });
  return { made, exposures: exposuresOf([...siblings, ...placed]), movable };
}

/** The pools that each pending pod may use. A pod with no entry may use any. */
type Restrictions = Map<PodRecord, AllowedSpotPools>;

/** The pods that are off spot already are held there, or the others might take their places. */
function keepOffSpot({ pods, excess }: Exposure, { movable }: Judged, restrictions: Restrictions): void {
  const leaving = pods.filter((each) => isOnSpot(each) && movable.has(each.pod)).slice(0, excess);
  for (const { pod } of [...pods.filter(isOffSpot), ...leaving]) restrictions.set(pod, NO_SPOT);
}

/** Each pod that can move goes to the set of pools whose fullest may then hold the fewest. */
function divide({ pods }: Exposure, { movable }: Judged, halves: PoolHalves, restrictions: Restrictions): void {
  const open = pods.filter(({ pod, site }) => site && restrictions.get(pod) !== NO_SPOT);
  const staying = open.filter(({ pod }) => !movable.has(pod));
  const inPool = [...Map.groupBy(staying.filter(isOnSpot), ({ site }) => site!.pool!)];
  const loads = halves.map(({ keys }) =>
    inPool.reduce((most, [pool, { length }]) => (keys.has(pool) ? Math.max(most, length) : most), 0),
  );
  for (const { pod, site } of staying)
    restrictions.set(pod, halves.find(({ keys }) => keys.has(site!.pool ?? '')) ?? NO_SPOT);
  for (const { pod } of open.filter((each) => movable.has(each.pod))) {
    const half = loads[1]! < loads[0]! ? 1 : 0;
    loads[half]!++;
    restrictions.set(pod, halves[half]);
  }
}

const excessOf = ({ exposures }: Judged, which: Exposure['rule']) =>
  sumOf(exposures, ({ rule, excess }) => (rule === which ? excess : 0));

function isBetter(next: Judged, best: Judged): boolean {
  const gain = excessOf(best, 'on-demand') - excessOf(next, 'on-demand');
  if (gain !== 0) return gain > 0;
  const affordable = totalPrice(next.made.nodes) <= MAX_PRICE_FACTOR * (totalPrice(best.made.nodes) || Infinity);
  return (
    affordable &&
    podsStackedBy(next.made) <= podsStackedBy(best.made) &&
    excessOf(next, 'pool') < excessOf(best, 'pool')
  );
}

/** Frees the pods that their restrictions leave without a node. Undefined if more than `unschedulable` still have none. */
function planRestricted(
  snapshot: Snapshot,
  restrictions: Restrictions,
  unschedulable: number,
  plan: (snapshot: Snapshot) => Plan,
): Plan | undefined {
  const restricted = (pod: PodRecord) => (restrictions.has(pod) ? { ...pod, spotPools: restrictions.get(pod) } : pod);
  for (let attempt = 0; attempt < ROUNDS; attempt++) {
    const made = plan({ ...snapshot, pending: snapshot.pending.map(restricted) });
    const refused = new Set(made.unschedulable.map(({ pod }) => pod));
    const freed = snapshot.pending.filter((pod) => refused.has(podId(pod)) && restrictions.delete(pod));
    if (freed.length === 0) return refused.size <= unschedulable ? made : undefined;
  }
  return undefined;
}

const usesSpot = ({ nodes }: Snapshot, made: Plan) =>
  made.nodes.some(({ capacityType }) => capacityType === 'spot') ||
  (made.placements.length > 0 && nodes.some(({ labels }) => spotPoolOf(labels) !== undefined));

/** Never has more pods unschedulable than `plan` alone would. */
export function withinWorkloadLimits(snapshot: Snapshot, plan: (snapshot: Snapshot) => Plan): Plan {
  const first = plan(snapshot);
  if (!usesSpot(snapshot, first)) return first;
  const siteOf = siteFinder(snapshot);
  const siblings = placedOn(snapshot, siblingsOf(snapshot, snapshot.pending), siteOf);
  const halvesOf = poolHalvesFinder(snapshot);
  const restrictions: Restrictions = new Map();
  const tried = new Set<string>();
  let best = judge(snapshot, first, siblings, siteOf);
  for (let round = 1, last = best; round <= ROUNDS; round++) {
    const { exposures, movable } = last;
    const open = exposures.filter(({ key, pods }) => !tried.has(key) && pods.some(({ pod }) => movable.has(pod)));
    const beyond = open.filter(({ excess }) => excess > 0);
    if (beyond.length === 0) break;
    const crowded = beyond.filter(({ rule }) => rule === 'pool').length > MANY * open.length;
    for (const exposure of crowded || round === ROUNDS ? open.filter(({ limit }) => limit > 0) : beyond) {
      tried.add(exposure.key);
      if (exposure.rule === 'on-demand') keepOffSpot(exposure, last, restrictions);
      else divide(exposure, last, halvesOf(exposure.pods.find(({ pod }) => movable.has(pod))!.pod), restrictions);
    }
    const made = planRestricted(snapshot, restrictions, first.unschedulable.length, plan);
    if (!made) break;
    last = judge(snapshot, made, siblings, siteOf);
    if (isBetter(last, best)) best = last;
  }
  return best.made;
}
