/** Which pod is evicted from an overloaded node, and when a workload has had too many such evictions. */
import type { HotNodeSettings } from '../config/hot-nodes.ts';
import type { Policy } from '../config/disruption.ts';
import type { Config } from '../config/config.ts';
import { isPinnedByLabel } from './pinned-pods.ts';
import { DAY_MS, formatDuration } from '../text/duration.ts';
import { type PressureResource, resourceName, thresholdsOf } from './hot-nodes.ts';
import { HOT_TAINT, LABEL, ZONE_TAINT } from '../kubernetes/keys.ts';
import type { NodeRecord } from '../kubernetes/node.ts';
import { optionalEvictionBlocker, podBlocker } from './blockers.ts';
import { podId, type PodRecord } from '../kubernetes/pods/pod.ts';
import { formatQuantity } from '../kubernetes/quantity.ts';
import { tolerates } from '../kubernetes/taint.ts';
import { counted } from '../text/wording.ts';

/** Its successor would stay Pending, since nothing is bought in the zone or moved into it. A volume may be zonal. */
const mayNeedCordonedZone = ({ shape }: PodRecord, node: Overload['node']) =>
  node.taints.some(({ key }) => key === ZONE_TAINT.key) &&
  (shape.claims !== undefined || isPinnedByLabel(shape, LABEL.zone, node));

export interface Overload {
  node: Pick<NodeRecord, 'name' | 'labels' | 'taints'>;
  resource: PressureResource;
  allocatable: number;
  settings: HotNodeSettings;
  nowMs: number;
}

export interface PodUse {
  pod: PodRecord;
  used: number;
}

/** One workload's evictions from hot nodes. */
export interface HotEvictionHistory {
  workload: string;
  evictions: number;
  evictedMs: number;
  /** When one of its pods was last found overloading a node. */
  hotMs: number;
}

/** The pods that exceed their request by at least `minExcessPercent` of the node, the largest excess first. */
export function podsOverRequest(uses: readonly PodUse[], { resource, allocatable, settings }: Overload): PodUse[] {
  const excess = ({ pod, used }: PodUse) => used - (pod.shape.requests[resource] ?? 0);
  const least = Math.max((allocatable * settings.minExcessPercent) / 100, 1);
  return uses.filter((use) => excess(use) >= least).sort((a, b) => excess(b) - excess(a));
}

/** "uses 2.5 CPU and requests 0.5". */
export function describeUse({ pod, used }: PodUse, resource: PressureResource): string {
  const requested = formatQuantity(resource, pod.shape.requests[resource] ?? 0);
  return `uses ${formatQuantity(resource, used)} ${resourceName(resource)} and requests ${requested}`;
}

/** Why the pod stays however hot its node is, as in "pod default/web-1 is …". */
export function reasonToKeepPod(
  { pod, used }: PodUse,
  { node, resource, allocatable, settings, nowMs }: Overload,
  config: Config,
  policy: Policy,
): string | undefined {
  const it = `pod ${podId(pod)}`;
  if (pod.nodeBound) return `${it} is a DaemonSet or mirror pod`;
  const blocker = podBlocker(pod, config, policy, nowMs) ?? optionalEvictionBlocker(pod, policy);
  if (blocker) return blocker.detail;
  if (!pod.workload) return `${it} has no controller to recreate it`;
  if (tolerates(pod.shape.tolerations, HOT_TAINT)) return `${it} tolerates the taint, and could come straight back`;
  if (isPinnedByLabel(pod.shape, LABEL.hostname, node)) return `${it} may run on no other node`;
  if (mayNeedCordonedZone(pod, node)) return `${it} may be tied to its zone, which is cordoned`;
  // Its next node would be chosen by its request, and so be no larger.
  if (100 * used >= allocatable * thresholdsOf(settings, resource).hot)
    return `${it} would make a node of this size hot by itself, and needs a higher request`;
  return undefined;
}

/** Why no pod of the workload may be evicted from a hot node now. */
export function reasonToPauseEvictions(
  history: HotEvictionHistory | undefined,
  settings: HotNodeSettings,
  nowMs: number,
): string | undefined {
  const evictions = history?.evictions ?? 0;
  if (evictions >= settings.evictionsPerWorkload)
    return `has had ${counted(evictions, 'eviction')} from hot nodes, and needs a higher request`;
  if (history && nowMs < history.evictedMs + settings.evictionGap)
    return `had a pod evicted from a hot node less than ${formatDuration(settings.evictionGap)} ago`;
  return undefined;
}

export const isRemembered = ({ hotMs }: HotEvictionHistory, nowMs: number): boolean => nowMs < hotMs + DAY_MS;
