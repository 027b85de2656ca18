import type { DrainProgress } from '../../activities/kubernetes/drain/eviction.ts';
import type { NodePolicy, NodeSync, NodeView } from '../../activities/kubernetes/nodes/sync.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import type { MachineState } from '../../model/clouds/provider.ts';
import type { HistoryEntry } from '../../model/history/entry.ts';
import type { Millis } from '../../model/text/duration.ts';
import type { NodeReport, ReplacementStatus } from '../../model/messages/disruption.ts';
import type { DrainOverrides } from '../../model/messages/node.ts';
import type { DrainStep } from '../../model/kubernetes/node.ts';
import type { RemovalCause } from '../../model/disruption/reasons.ts';
import type { EventText } from '../../activities/kubernetes/events.ts';

export interface DrainRequest {
  cause: RemovalCause;
  /** As in "Removing the node: …". */
  reason: string;
  notAfterMs?: number;
  forceAtMs?: number;
  /** Those of the operator's last drain signal. */
  overrides?: DrainOverrides;
  /** For a cause that keeps the node: the uids of the pods to evict. Without any, the node is only tainted. */
  pods?: string[];
  /** The id of its disruption workflow, which sets `turn` when the node may drain and `released` if it is to stay. */
  moveId?: string;
  turn?: boolean;
  released?: boolean;
  /** The id of the gang workflow that no longer needs the machine, and waits for a report. */
  gangId?: string;
  /** The Node has been deleted, so the drain waits for blockers to clear, and is neither refused nor timed out. */
  nodeDeleted?: boolean;
  /** What such a request is waiting for. */
  blocker?: Blocker;
  /** The machine is being removed because its Node was deleted, so it stays if a new Node registers. */
  nodeLost?: boolean;
}

export interface Drain extends DrainRequest, DrainProgress {
  step: DrainStep;
  sinceMs: number;
  hadNode: boolean;
  /** The removal check has passed a second time, after the node was tainted. */
  closed?: boolean;
  /** When it began to wait for replacements. `room` is the dispatcher's last report on them. */
  askedMs?: number;
  room?: ReplacementStatus;
  /** The longest timeout of a `before-use` hook that those reports have named. */
  longestHook?: Millis;
  /** The uid of the Node, once it was found empty and Neap may have deleted it ahead of its machine, as on RKE2. */
  emptiedUid?: string;
  /** The node is empty, and its pool has been asked to remove the machine. */
  handedOver?: boolean;
  /** When the pods that a node which stays was to lose were first found to have gone. */
  evictedMs?: number;
  fewestPods?: number;
  warned?: boolean;
  /** The workloads whose pace an Event has reported. */
  pacedBy?: string[];
  /**
   * Time spent waiting on something that may never clear, such as a PodDisruptionBudget. Only this counts towards
   * `drain.timeout`.
   */
  blockedFor: Millis;
}

/** What is known of the pods of a usable Node that has gone. */
export interface LostNode {
  name: string;
  longestGraceMs?: number;
  /** By then they have all stopped. Set once Kubernetes has deleted them. */
  stoppedAtMs?: number;
}

/** Carried from run to run, so it is plain JSON, and fields may be added but never changed. */
export interface NodeState {
  machine: MachineState | 'foreign';
  machineInDoubt: boolean;
  /** As the cloud first gave it. The input lacks it if the machine was adopted by its Node. */
  createdAtMs?: number;
  /** Since when the cloud has not known the machine's id. */
  missingSinceMs?: number;
  /** The last name that the Node was seen or said to have. */
  nodeName?: string;
  /** Of the last Node that was read, even if it has gone since. */
  lastUid?: string;
  /** The Node when last read; absent if there was none. */
  node?: NodeView;
  /** Until the machine has a Node again. */
  lost?: LostNode;
  /** Whether the node has ever been usable. For an adopted machine, unknown until its Node is read. */
  started?: boolean;
  /** Since when a usable Node has been waited for. */
  awaitedSinceMs: number;
  /** When the workflow removes the hold taint itself, if the dispatcher has not. */
  releaseAtMs?: number;
  /** The hold taint stays until then, while its gang waits for other machines. */
  heldUntilMs?: number;
  /** Protect and pause signals that apply but are not yet written to the Node. After that, the Node is the record. */
  wishes: NodeSync['wishes'];
  marks?: NodeSync['marks'];
  /** The names of the hooks that signals have answered, until that is written to the Node. */
  answers?: string[];
  /** Events not yet written to the Node. */
  events: EventText[];
  /** Entries for the history, which the next read of the Node records. */
  entries?: HistoryEntry[];
  hasRemovalEntry?: boolean;
  /** Something has happened since the Node was last read. */
  woken: boolean;
  /** Reports not yet sent to their disruption or gang workflows. */
  reports: (Omit<NodeReport, 'machineId'> & ({ moveId: string } | { gangId: string }))[];
  lastMoveId?: string;
  /** How many times in a row it has polled for the same thing. The delay grows with it. */
  turn: number;
  waitingFor?: string;
  request?: DrainRequest;
  drain?: Drain;
  lastRefusal?: string;
  /** Set once a foreign node is cordoned and empty: how its owner removes it. */
  emptied?: string;
  /** A drain that was refused or rolled back, until that is written to the Node's annotations. */
  gaveUp?: NodeSync['gaveUp'];
  policy?: NodePolicy;
}

/** A machine that was seen to have no Node gets none once it has begun to shut down. */
export const knownUid = ({ node, lastUid, machine, policy }: NodeState): string | undefined =>
  node?.uid ?? lastUid ?? ((machine === 'terminating' || machine === 'gone') && policy ? '' : undefined);
