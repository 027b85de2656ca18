/** What a simulation is given, and what it returns. Times are milliseconds from the start of the trace. */
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { OfferingKey } from '../../model/catalog/offering.ts';
import type { RemovalCause } from '../../model/disruption/reasons.ts';
import { DAY_MS } from '../../model/text/duration.ts';
import type { Input } from '../input/input.ts';
import type { Settings } from '../input/settings.ts';

export const LONGEST_RUN_MS = 90 * DAY_MS;

/** One pod of a trace. */
export interface TraceRow {
  workload: string;
  revision: string;
  /**
   * `Deployment`: the revision wants one more replica at `startMs`, and one fewer at `endMs`. `Job`: it is created at
   * `startMs`, needs `endMs - startMs` on a node, and begins again if it is evicted.
   */
  kind: 'Deployment' | 'Job';
  /** Kubernetes quantities. */
  cpu: string;
  memory: string;
  gpus: number;
  startMs: number;
  /** Undefined means never. */
  endMs: number | undefined;
}

export interface SimulationInput {
  rows: readonly TraceRow[];
  /** The objects given with `-f`. Their DaemonSets run on every simulated node. */
  input: Input;
  settings: Settings;
  durationMs: number;
  /** From a machine's purchase until its node is usable. */
  bootMs: number;
  /** From a pod's binding until it is Ready. */
  readyMs: number;
  /** Called often, with the virtual time. */
  onProgress?: (nowMs: number) => void;
}

export interface SimulatedMachine extends OfferingKey {
  name: string;
  profile: string;
  /** The list price of an hour. */
  priceMicros: PriceMicros;
  startMs: number;
  /** At most the end of the run. */
  endMs: number;
  /** Undefined if it still runs at the end. */
  removedFor?: RemovalCause;
}

/** A pod's time on a machine. */
export interface SimulatedRun {
  /** The index of a row with the pod's workload, revision and size. */
  row: number;
  machine: string;
  startMs: number;
  endMs: number;
  evicted: boolean;
}

/** A pod's time without a node. It ends when the pod is bound or deleted, or when the run ends. */
export interface SimulatedWait {
  row: number;
  startMs: number;
  endMs: number;
}

export interface Simulation {
  machines: SimulatedMachine[];
  runs: SimulatedRun[];
  /** One for every pod, even if it was bound at once. */
  waits: SimulatedWait[];
  /** Consolidations that were started and then given up. */
  rollbacks: number;
  /** By workload: why its pods got no node, if some still have none at the end. */
  unschedulable: Map<string, string>;
}
