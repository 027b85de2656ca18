/** What one search for nodes to remove hands to the next. Only the halts have to outlive a leader. */
import type { Halt } from '../../model/stored/halt.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { type ClusterLoad, nextPeak, type Peak } from '../consolidation/steadiness.ts';
import type { DemandSample } from '../forecast/demand.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import type { Load } from './utilization.ts';

/** The first node with pods to leave a profile that is no longer configured. */
export interface FirstRemoval {
  machineId: string;
  goneMs?: number;
}

/** A workload that has too many of its pods on one node or in one zone. */
export interface StackHistory {
  /** Since when it has been stacked as badly as `severe` says. */
  sinceMs: number;
  severe: boolean;
  /** How often no way was found to spread it, and when the next try is. */
  failures?: number;
  retryAtMs?: number;
}

/** The last simulation of consolidations. */
export interface LastSimulation {
  /** Stands for all but the nodes and pods that the results depend on. */
  conditions: string;
  /** Absent if it found a consolidation, so that the next one need not wait. */
  atMs?: number;
  /** When all nodes were last simulated, and how many such simulations in a row have found nothing. */
  ofAll: { atMs: number; fruitless: number };
  /** By node name: why it stayed, and what stands for its pods then. */
  results: ReadonlyMap<string, { blocker: Blocker; state: string }>;
}

export interface History {
  searches: number;
  /** By the Node's uid. */
  loads: ReadonlyMap<string, Load>;
  /** By workload. */
  peaks: ReadonlyMap<string, Peak>;
  clusterLoad?: ClusterLoad;
  /** The oldest first. */
  demand?: readonly DemandSample[];
  lastSimulation?: LastSimulation;
  /** When the nodes that Jobs keep were last simulated for a saving. */
  jobsJudgedMs?: number;
  /** When the deletion candidates were last chosen. */
  candidatesChosenMs?: number;
  halts: Halt[];
  /** By workload. */
  stacks?: ReadonlyMap<string, StackHistory>;
  /** A rebalance was under way or chosen in the last search, or consolidation has been waiting since one was. */
  wasRebalancing?: boolean;
  /** By profile. A new leader begins with one node again. */
  firstRemovals?: ReadonlyMap<string, FirstRemoval>;
  /** Since when consolidation has been waiting for other nodes, and since when no disruption has held it back. */
  deferral?: { sinceMs: number; undisruptedSinceMs?: number };
  /** By profile: when consolidation last chose to move pods from its on-demand nodes to spot. */
  returnedMs?: ReadonlyMap<string, number>;
  /** By uid: when each pod on a draining node was first seen to be stopping. */
  stoppingSinceMs?: ReadonlyMap<string, number>;
  /** By uid: since when each DaemonSet pod has lacked room on its node. */
  unfitSinceMs?: ReadonlyMap<string, number>;
  /** When a repair was last let through the brake. */
  brakeReleasedMs?: number;
}

export const noHistory = (halts: Halt[] = []): History => ({ searches: 0, loads: new Map(), peaks: new Map(), halts });

/** By `Workload.id`, without the pods that are stopping. */
export const podsByWorkload = (pods: readonly PodRecord[]): Map<string | undefined, PodRecord[]> =>
  Map.groupBy(pods, ({ workload, terminating }) => (terminating ? undefined : workload?.id));

export function nextPeaks(
  before: History['peaks'] | undefined,
  bound: readonly PodRecord[],
  nowMs: number,
): History['peaks'] {
  const peaks = new Map<string, Peak>();
  for (const [id, { length }] of podsByWorkload(bound)) if (id) peaks.set(id, nextPeak(before?.get(id), length, nowMs));
  return peaks;
}
