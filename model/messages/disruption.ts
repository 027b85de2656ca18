/**
 * A disruption removes some nodes for one reason. These are the payloads between its workflow and theirs. Fields are
 * only added, and the older ones call a disruption a "move".
 */
import { defineSignal } from '@temporalio/workflow';
import type { Reason } from '../disruption/reasons.ts';
import type { PriceMicros } from '../catalog/money.ts';
import type { MachineRef } from '../clouds/machine-ref.ts';
import type { Millis } from '../text/duration.ts';

export interface DisruptionNode {
  machineId: string;
  nodeName: string;
  profile: string;
  /** For a reason that keeps the node: the uids of the pods to evict. */
  pods?: string[];
  /** Set if Neap did not buy the node. It has no workflow until the disruption starts one. */
  foreign?: MachineRef;
}

export interface PlannedDisruption {
  reason: Reason;
  /** As in "Removing the node: …". */
  why: string;
  /** The nodes, in the order in which they are drained. */
  members: DisruptionNode[];
  /**
   * Nodes on whose free capacity kube-scheduler would stack the evicted pods' successors. They are tainted meanwhile,
   * lose no pod, and stay.
   */
  alsoTainted?: DisruptionNode[];
  /** How many members may be drained at once. This is what counts against the disruption budgets. */
  atOnce: number;
  /** The most that replacements may cost. Without it, the first set may cost anything. */
  allowanceMicros?: PriceMicros;
  /** From then on, pods that cannot be evicted are deleted. */
  forceAtMs?: number;
}

export interface Disruption extends PlannedDisruption {
  id: string;
  /** It is too old to begin after this. */
  notAfterMs: number;
  /** When the cluster was as its plan assumes. */
  plannedMs?: number;
}

/**
 * To a node workflow. Repeating one does no harm. `close`: check and taint. `drain`: start draining. `release`: roll
 * back.
 */
export interface DisruptionInstruction extends Pick<Disruption, 'reason' | 'why' | 'notAfterMs' | 'forceAtMs'> {
  moveId: string;
  step: 'close' | 'drain' | 'release';
  pods?: DisruptionNode['pods'];
}

export interface NodeReport {
  machineId: string;
  /** `removed`: for a foreign node, emptied and cordoned. `rebalanced`: the pods that it was to lose have gone, and it stays. */
  outcome: 'closed' | 'removed' | 'rebalanced' | 'kept';
  detail?: string;
}

export interface DisruptionResult {
  removed: string[];
  rebalanced?: string[];
  /** By node name, why each of the others stays. */
  kept: Record<string, string>;
}

/** The dispatcher's report to a tainted node on whether its pods have capacity elsewhere. */
export interface ReplacementStatus {
  /** `forbidden`: the disruption must be rolled back, whether or not there is capacity. */
  kind: 'ready' | 'coming' | 'none' | 'forbidden';
  /** For `coming`, as in "waiting for …". Otherwise as in "Rolled the drain back: …". */
  detail: string;
  notAfterMs: number;
  /** For `coming`: the longest timeout of a `before-use` hook among the nodes that are awaited, if they have any. */
  longestHook?: Millis;
}

export const instructSignal = defineSignal<[DisruptionInstruction]>('instruct');
export const reportSignal = defineSignal<[NodeReport]>('report');
export const replacementStatusSignal = defineSignal<[ReplacementStatus]>('room');
