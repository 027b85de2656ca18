/** What `ClusterState` is told about the machines that Neap has, and about those that it has ordered. */
import type { MachineRef } from '../../model/clouds/machine-ref.ts';
import type { Pool } from '../../model/clouds/pool-provider.ts';
import type { Machine } from '../../model/clouds/provider.ts';
import type { OpenLaunch } from '../../model/messages/fleet.ts';
import type { PlannedPods } from '../../model/snapshot.ts';

/** A machine that is known only from its Node has no launch id, price or launch time. */
export interface KnownMachine extends MachineRef, Partial<Omit<Machine, keyof MachineRef>> {
  /** Whether it has ever had a Node. If that Node is gone again, the machine is not one that is still booting. */
  joined?: boolean;
  terminating?: boolean;
  missingSinceMs?: number;
  /** The most serious spot notice that the current leader has received for it. */
  spotNotice?: 'reclaim' | 'rebalance';
}

/** `failed`: the machine will not become usable, or is being removed before it did. */
export type Progress = 'starting' | 'started' | 'failed';

/** By how many machines a node pool is short of its target size, and since when the cloud has listed it as short. */
export interface Unfilled {
  pool: Pool;
  count: number;
  sinceMs: number;
}

/** How far a launch has come that still has a reservation in the fleet workflow. */
export interface ReservedLaunch {
  readonly reservation: OpenLaunch;
  /** In the order in which they became known. The nth machine is for the nth entry of `plannedPods`. */
  readonly machineIds: readonly string[];
  readonly plannedPods: readonly PlannedPods[];
  /** Machines that have become usable, or have been given up on. */
  readonly resolved: ReadonlySet<string>;
  /** Whether an earlier leader ordered it. */
  readonly inherited: boolean;
  /** Whether `machineIds` is complete. */
  readonly finished: boolean;
  /** How many machines may still come. */
  readonly awaited: number;
}

/** All that Neap has, and all that it is still to get. */
export interface Buying {
  machines: ReadonlyMap<string, KnownMachine>;
  launches: readonly ReservedLaunch[];
  unclaimed: readonly Unfilled[];
}
