import type { Dependencies } from '../../activities/dependencies.ts';
import type { ProfileStore } from '../profiles/store.ts';
import type { ClusterCache } from './state/cluster-cache.ts';
import type { FleetClient } from './clients/fleet.ts';
import type { Metrics } from './reporting/metrics.ts';
import type { PlannerThread } from './clients/planner-thread.ts';
import type { SpendingCounters } from './spending/counters.ts';
import type { NodeEndings } from './spending/node-endings.ts';
import type { StateStore } from './state/state-store.ts';

/** Everything that a leader has for one term. Only `leader.ts` and `parts.ts` take all of it; each part picks what it needs. */
export interface TermContext extends Dependencies {
  cache: ClusterCache;
  /** The thread that plans launches. */
  planner: PlannerThread;
  /** A second thread for work that can wait: the search for disruptions, and cost estimates. */
  searcher: PlannerThread;
  metrics: Metrics;
  spendingCounters: SpendingCounters;
  nodeEndings: NodeEndings;
  fleet: FleetClient;
  store: StateStore;
  profileStore: ProfileStore;
  /** The address of Temporal's web UI, for links in the status. */
  temporalUi?: string;
  /** The clock, in milliseconds since the epoch. */
  now: () => number;
  /** Aborted when the term ends. */
  signal: AbortSignal;
}
