/** How much of each workload stands to be lost with its spot nodes, against what its settings allow. */
import type { Labels } from '../../model/catalog/offering.ts';
import { type SpotSettings, spotSettingsOf } from '../../model/config/spot.ts';
import { shareOf } from '../../model/config/values.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { podId, type PodRecord, without, wouldMove } from '../../model/kubernetes/pods/pod.ts';
import { halfOf, isReplica, spreadRulesOf } from '../../model/kubernetes/pods/replicas.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { spotPoolOf } from './pool-rule.ts';

/** What these rules read of a node. */
export interface Site {
  /** Undefined if it is not spot. */
  pool: string | undefined;
  settings: Pick<SpotSettings, 'diversify' | 'onDemand'>;
}

export interface PlacedPod {
  pod: PodRecord;
  /** Undefined if it has no node. */
  site: Site | undefined;
}

export type SiteFinder = (labels: Labels) => Site;

/** A node that is not Neap's has no on-demand share, and its pool counts unless no profile diversifies. */
export function siteFinder({ catalogs }: Pick<Snapshot, 'catalogs'>): SiteFinder {
  const byProfile = new Map(catalogs.map(({ profile }) => [profile.name, spotSettingsOf(profile)]));
  const foreign = { ...spotSettingsOf({}), diversify: byProfile.values().some(({ diversify }) => diversify) };
  return (labels) => ({ pool: spotPoolOf(labels), settings: byProfile.get(labels[LABEL.profile] ?? '') ?? foreign });
}

/** The bound pods, with their sites. */
export function placedOn({ nodes }: Snapshot, pods: readonly PodRecord[], siteOf: SiteFinder): PlacedPod[] {
  const names = new Set(pods.map(({ nodeName }) => nodeName));
  const sites = new Map(nodes.filter(({ name }) => names.has(name)).map(({ name, labels }) => [name, siteOf(labels)]));
  return pods.map((pod) => ({ pod, site: sites.get(pod.nodeName ?? '') }));
}

/** The bound pods that belong to the same workloads as `pods`, and are not among them. */
export function siblingsOf({ bound }: Snapshot, pods: readonly PodRecord[]): readonly PodRecord[] {
  const ids = new Set(pods.flatMap(({ workload }) => workload?.id ?? []));
  return without(
    bound.filter(({ workload }) => workload !== undefined && ids.has(workload.id)),
    pods.filter(({ nodeName }) => nodeName),
  );
}

export const isOnSpot = ({ site }: PlacedPod): boolean => site?.pool !== undefined;
export const isOffSpot = ({ site }: PlacedPod): boolean => site !== undefined && site.pool === undefined;

export interface Exposure {
  /** `on-demand`: too few of the pods are off spot. `pool`: too many are in one spot pool. */
  rule: 'on-demand' | 'pool';
  /** The same before and after pods have moved. */
  key: string;
  /** `namespace/kind/name`, or the id of a pod that has no controller. */
  workload: string;
  pods: readonly PlacedPod[];
  /** The fewest that should be off spot, or the most that one pool should hold. */
  limit: number;
  /** How many pods would have to move. */
  excess: number;
  /** For `pool`: the one that holds the most. */
  pool?: string;
}

const workloadIdOf = (pod: PodRecord) => pod.workload?.id ?? podId(pod);

/** Those of the workload's spot nodes or, if it has none, of its other nodes. */
const settingsFor = (pods: readonly PlacedPod[]) =>
  (pods.some(isOnSpot) ? pods.filter(isOnSpot) : pods).flatMap(({ site }) => site?.settings ?? []);

/** A profile's share is for services, spread or not. A pod's own annotation counts on any pod. */
function onDemandWanted(pods: readonly PlacedPod[]): number {
  const own = pods.flatMap(({ pod: { onDemand } }) => (onDemand && 'share' in onDemand ? onDemand.share : []));
  const isService = isReplica({ ...pods[0]!.pod, spread: undefined });
  const shares = own.length > 0 || !isService ? own : settingsFor(pods).map(({ onDemand }) => onDemand);
  const most = shares.reduce((count, share) => Math.max(count, shareOf(share, pods.length)), 0);
  return Math.min(most, pods.length);
}

/** Each ReplicaSet of a rollout has its own share, since the old one's on-demand pods are about to go. */
function onDemandExposures(placed: readonly PlacedPod[]): Exposure[] {
  if (!placed.some(({ pod, site }) => pod.onDemand ?? site?.settings.onDemand.amount)) return [];
  const revisions = Map.groupBy(
    placed.filter(({ pod }) => wouldMove(pod)),
    ({ pod }) => `on-demand ${workloadIdOf(pod)} ${pod.labels[LABEL.templateHash]}`,
  );
  return [...revisions].map(([key, pods]) => {
    const limit = onDemandWanted(pods);
    const excess = Math.max(0, Math.min(limit - pods.filter(isOffSpot).length, pods.filter(isOnSpot).length));
    return { rule: 'on-demand', key, workload: workloadIdOf(pods[0]!.pod), pods, limit, excess };
  });
}

function poolExposures(placed: readonly PlacedPod[]): Exposure[] {
  const workloads = Map.groupBy(
    placed.filter(({ pod }) => isReplica(pod)),
    ({ pod }) => workloadIdOf(pod),
  );
  return [...workloads].flatMap(([workload, pods]): Exposure[] => {
    if (pods.length < 2 || spreadRulesOf(pods[0]!.pod).nodes === 'own') return [];
    if (!settingsFor(pods).some(({ diversify }) => diversify)) return [];
    const counted = pods.filter((each) => isOnSpot(each) && each.site!.settings.diversify);
    const [fullest] = [...Map.groupBy(counted, ({ site }) => site!.pool)].sort(([, a], [, b]) => b.length - a.length);
    const limit = halfOf(pods.length);
    const excess = Math.max(0, (fullest?.[1].length ?? 0) - limit);
    return [{ rule: 'pool', key: `pool ${workload}`, workload, pods, limit, excess, pool: fullest?.[0] }];
  });
}

/** `placed` must have all the pods of each workload that it has any of. Those within their limits are listed too. */
export const exposuresOf = (placed: readonly PlacedPod[]): Exposure[] => [
  ...onDemandExposures(placed),
  ...poolExposures(placed),
];
