/** What the search for nodes to remove is given, and what it answers. Plain data, both ways. */
import type { Config } from '../../model/config/config.ts';
import type { PdbRecord } from '../../model/kubernetes/pdb.ts';
import type { Drift } from '../../model/disruption/drift.ts';
import type { Usage } from '../../model/catalog/limits.ts';
import type { PlannedDisruption } from '../../model/messages/disruption.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import type { JobWaitMarks } from '../../model/disruption/jobs.ts';
import type { Reason } from '../../model/disruption/reasons.ts';
import type { ScaleInPlan } from '../../model/disruption/scale-in.ts';
import type { PlannedNode } from '../../model/snapshot.ts';
import type { MachineRef } from '../../model/clouds/machine-ref.ts';
import type { RoundInput } from '../round.ts';
import type { EvictionRecord } from './evictions.ts';
import type { History } from './history.ts';

/** A Node whose machine is ours, or that a migration is to empty. Only one whose phase is `ready` is ever chosen. */
export interface ManagedNode {
  node: NodeRecord;
  machineId: string;
  profile: string;
  usage: Usage;
  bornMs: number;
  /** When it last held a pod of a workload, or became ready. */
  lastUsedMs: number;
  /** How it differs from a node that would be bought now. */
  drift?: Drift;
  /** Its machine's image, on a cloud where Neap chooses images, and the type that it was chosen for. */
  image?: string;
  instanceType?: string;
  /** It is not a candidate in this search. */
  resting?: boolean;
  /** Set if Neap did not buy it. */
  foreign?: MachineRef;
}

/** A DaemonSet's pod that kube-scheduler has refused. */
export interface RefusedDaemonPod {
  pod: PodRecord;
  /** When the DaemonSet's spec last changed. */
  changedMs: number;
}

export interface UnfitPod {
  pod: PodRecord;
  /** What it needs and the node lacks, as in "500m CPUs". */
  needs: string;
  /** Since when every search has found it so. */
  sinceMs: number;
  /** From when its node is to be replaced for it. Absent if it never is. */
  dueMs?: number;
  /** What keeps the node until then. */
  blocker: Blocker;
}

export interface DisruptionInput extends RoundInput {
  config: Config;
  nodes: readonly ManagedNode[];
  /** One that has not ended. Its `nodes` are the foreign ones that it has yet to empty. */
  migration?: { nodes: readonly ManagedNode[]; running: boolean; withoutDaemonSets?: readonly string[] };
  budgets: readonly PdbRecord[];
  /** Those under way. Their nodes that still exist are among `leavingGroups`. */
  disruptions: readonly PlannedDisruption[];
  evictions: readonly EvictionRecord[];
  /** Then only empty nodes are removed. */
  evictionsPaused?: boolean;
  /** As the last search returned it. Without it, every wait starts now. */
  history?: History;
  /** By profile: the last failure to join, if no machine has joined since. */
  joinFailures?: ReadonlyMap<string, { lastMs: number; message: string } | undefined>;
  /** By profile and instance type: the image that a new machine would get, or undefined while that is not known. */
  images?: ReadonlyMap<string, ReadonlyMap<string, string | undefined>>;
  /** Nodes that pending pods seem to fit, and that the scheduler keeps them off. They are not kept for those pods. */
  rejectedNodes?: ReadonlySet<string>;
  /** By node name: the application whose placeholder is on it, or is making way for a real pod. */
  swaps?: ReadonlyMap<string, string>;
  refusedDaemonPods?: readonly RefusedDaemonPod[];
  /** An earlier change to a DaemonSet replaces no node, so that neither does installing or upgrading Neap. */
  daemonSetDriftSinceMs?: number;
}

/** The nodes that a disruption may drain, and that the budgets count. */
export const drainableNodes = ({
  nodes,
  migration,
}: Pick<DisruptionInput, 'nodes' | 'migration'>): readonly ManagedNode[] =>
  migration ? [...nodes, ...migration.nodes] : nodes;

export interface NodeBlockers {
  /** Why it ought to go, if it is due. */
  due?: string;
  /** `expiry` or `drift`, if it is due for either. */
  outdated?: Reason;
  blockers: Blocker[];
}

export interface DisruptionPlan {
  /** `buy` is what its replacements are expected to be. */
  disruptions: (PlannedDisruption & { buy: PlannedNode[] })[];
  /** By name, for each ready node that stays: ours, and those of a migration. */
  stays: Map<string, NodeBlockers>;
  /** By name, for each node that stays, and that waits for its Jobs or is still marked so. */
  jobWaits: Map<string, JobWaitMarks>;
  scaleIn: ScaleInPlan;
  /** By the name of their node. */
  unfitPods: ReadonlyMap<string, readonly UnfitPod[]>;
  /** By machine id, whether or not the node is replaced for it. */
  drifts: ReadonlyMap<string, Drift>;
  /** The names of the nodes that are to have the taint of a migration. */
  oldNodesToTaint: ReadonlySet<string>;
  /** For the rounds until the next search. */
  growth: RoundInput['growth'];
  history: History;
  /** When the next wait ends. */
  lookAgainMs: number;
}
