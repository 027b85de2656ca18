/** The planner's input and output, both plain data. */
import type { Backoff } from './catalog/backoff.ts';
import type { PreferredGroups } from './clouds/node-groups/expansion.ts';
import type { GroupLimits } from './clouds/pool-provider.ts';
import type { AlternativeType } from './clouds/provider.ts';
import type { Commitments } from './commitments/in-force.ts';
import type { ModeSettings } from './config/placement.ts';
import type { SpreadSettings } from './config/spread.ts';
import type { Config, Profile } from './config/config.ts';
import type { NodeVariant } from './catalog/node-variant.ts';
import type { InterruptedPool } from './catalog/interruptions.ts';
import type { Limits, Scoped, Usage } from './catalog/limits.ts';
import type { PriceMicros } from './catalog/money.ts';
import type { InstanceType, Labels, OfferingKey } from './catalog/offering.ts';
import type { PdbRecord } from './kubernetes/pdb.ts';
import type { DaemonSetRecord, PodRecord } from './kubernetes/pods/pod.ts';
import type { Resources } from './kubernetes/quantity.ts';
import type { SupportingObjects } from './kubernetes/supporting-objects.ts';
import type { Taint } from './kubernetes/taint.ts';
import type { QuotaRoom } from './quotas/quota.ts';
import type { ZoneCordon } from './stored/zone-cordon.ts';

/** The pods that a node was bought for: how many of each `PodShape.key`. */
export type PlannedPods = Readonly<Record<string, number>>;

/** A node that exists or is on its way, ours or not. */
export interface SnapshotNode {
  /** Pods are bound to it by this name. A machine that has no Node yet has a made-up one. */
  name: string;
  /** For an upcoming node, these three are as they will be once it is usable. */
  labels: Labels;
  taints: readonly Taint[];
  allocatable: Resources;
  /**
   * `open`: schedulable. `upcoming`: still starting, and counted as capacity already. `closed`: takes no more pods,
   * because it is cordoned, draining or not Ready.
   */
  state: 'open' | 'upcoming' | 'closed';
  /**
   * The pods that the node was bought for. Pending pods of these shapes are placed here first, less those already
   * bound, so that a different packing does not lead to a second purchase for the same pods.
   */
  plannedPods?: PlannedPods;
  /** Set on a node that Neap manages and is not removing. The node counts towards that profile's number of nodes. */
  profile?: string;
  /** On a machine that has been ordered and not named yet: the other instance types that it may turn out to be. */
  alternatives?: readonly string[];
}

/** Why a profile buys nothing now. */
export interface Disablement {
  /**
   * `configuration`: the cloud cannot honour its settings. `requirements`: no type on sale meets them.
   * `catalog`: types or prices cannot be had. `loading`: their first read is under way.
   * `refused`: its launches keep being refused for their settings.
   */
  cause: 'configuration' | 'requirements' | 'catalog' | 'loading' | 'refused';
  message: string;
}

export interface ProfileCatalog {
  profile: Profile;
  /** Before the profile's requirements are applied. */
  instanceTypes: readonly InstanceType[];
  /** A disabled profile keeps its `instanceTypes`, so that the types of its existing machines can be looked up. */
  disabled?: Disablement;
  /** The settings of its nodes' placement mode: bin packing or bin selection. */
  mode?: ModeSettings;
  /** By `variantKey`: the catalog for each node variant of the profile, such as dedicated nodes. */
  variants?: ReadonlyMap<string, ProfileCatalog>;
}

export interface Pools {
  /** By `poolKey`: those that exist or are being made, with the settings that their profiles have now. */
  existing: ReadonlySet<string>;
  /** How many more pools may be created. */
  room: number;
  /** How much a new pool has to save to be chosen over one that exists. */
  minSavingPercent: number;
}

/** A node group's limits, and its size as far as Neap knows it. */
export interface GroupRoom extends Omit<GroupLimits, 'sendsDeltas'> {
  target: number;
  /** How many of its machines exist and are not being terminated, and the names of their Nodes. */
  machines: number;
  nodes: ReadonlySet<string>;
  /** How many more have been ordered or planned. */
  coming: number;
}

/** A CapacityBuffer: room is kept for `count` pods like `pod`, in whose namespace it is. */
export interface SnapshotBuffer {
  name: string;
  pod: PodRecord;
  count: number;
}

export interface Snapshot {
  /** The pods that need a node. */
  pending: readonly PodRecord[];
  /** Pods that have a node. Those whose node is not in `nodes` count for nothing. */
  bound: readonly PodRecord[];
  /**
   * Free capacity is used in this order. The newest come last, so that buying a node does not change where earlier pods
   * are placed.
   */
  nodes: readonly SnapshotNode[];
  daemonSets: readonly DaemonSetRecord[];
  objects?: SupportingObjects;
  /** Absent if there are none. */
  buffers?: readonly SnapshotBuffer[];
  /** Pods of a lower priority cause no purchase. Default: `DEFAULT_MIN_PRIORITY`. */
  minPriority?: number;
  /** The cluster's. Default: on. */
  spread?: SpreadSettings;
  /**
   * What tells whether a pod could be evicted later: the configuration, and the PodDisruptionBudgets that never allow
   * an eviction. Default: the default configuration, and none.
   */
  evictionRules?: { config: Config; budgets: readonly PdbRecord[] };
  /** One catalog for each profile. */
  catalogs: readonly ProfileCatalog[];
  /** The back-offs that have not expired. */
  backoffs: readonly Backoff[];
  /** The zones that are out of use. Nothing is bought there, and every one of `nodes` there is `closed`. */
  cordonedZones?: readonly ZoneCordon[];
  /** The spot pools in which Neap has lost machines. */
  interruptions?: readonly InterruptedPool[];
  limits: Scoped<Limits>;
  /** What Neap's machines, existing and ordered, use of the limits. */
  used: Scoped<Usage>;
  /** The cloud's quotas, if they were read lately. */
  quotaRoom?: QuotaRoom;
  /** By id: how many more machines each capacity reservation may be given. Default: what its offering has available. */
  reservationRoom?: ReadonlyMap<string, number>;
  /** The names of the nodes that are still labelled `reserved`, although they now run at the on-demand price. */
  lapsedNodes?: ReadonlySet<string>;
  /** The savings plans and the like that are in force. How much of them is used follows from `nodes`. */
  commitments?: Commitments;
  /** On a cloud that has node pools. */
  pools?: Pools;
  /** By name, on a cloud that has node groups. Their maximum sizes are among the quotas of `quotaRoom`. */
  groups?: ReadonlyMap<string, GroupRoom>;
  /** An expander chooses the groups that grow, so pods that have a node are not moved to a new node of another. */
  hasExpander?: boolean;
  /** For the pending pods of this snapshot only. */
  preferredGroups?: PreferredGroups;
}

/** A snapshot without its two largest parts, of which each planner thread keeps its own copy. */
export type SnapshotHeader = Omit<Snapshot, 'bound' | 'objects'>;

/** `namespace/name`. */
export type PodId = string;

export interface PlannedNode extends OfferingKey {
  profile: string;
  lane?: NodeVariant;
  priceMicros: PriceMicros;
  /** What it adds to the bill, if there are commitments. The plan's nodes of one offering share that evenly. */
  effectiveMicros?: PriceMicros;
  pods: PodId[];
  plannedPods: PlannedPods;
  /** Labels that say which extended resources it must wait for, because its pods request them. */
  awaiting?: Labels;
  /** The milli-CPUs that it has for pods that are expected but do not exist yet. */
  roomToGrow?: number;
  /** The cloud may deliver any of these instead. Each holds the same pods. */
  alternatives?: AlternativeType[];
}

export interface Unschedulable {
  pod: PodId;
  /**
   * `limit` and `backoff`: a node would do, and may not be bought now. `no-fit`: none would do.
   * `ineligible`: the pod is gated, or its priority is too low. `disabled`: only a disabled profile might have a node.
   */
  cause: 'limit' | 'backoff' | 'no-fit' | 'ineligible' | 'disabled';
  /** For the pod's owner: "needs 900 CPUs; the largest allowed type has 192". */
  reason: string;
  /** What a node for the pod would exceed: a setting by the `name` that `limitsInUse` gives it, or a `describeQuota`. */
  limit?: string;
}

/** On a live cluster, also: the scheduler disagrees with the plan, or the fleet is paused. */
export type UnschedulableCause = Unschedulable['cause'] | 'scheduler' | 'paused';

/** A node or zone to which a plan adds replicas of a workload beyond its share. */
export interface Stacking {
  /** `namespace/kind/name`. */
  workload: string;
  topologyKey: string;
  /** How many of the pods that the plan puts there are too many. */
  excess: number;
}

/** Every pending pod is in exactly one of the three lists. */
export interface Plan {
  /** To buy. */
  nodes: PlannedNode[];
  /** Pods that fit a node of the snapshot. */
  placements: { node: string; pods: PodId[] }[];
  unschedulable: Unschedulable[];
  /** Where the default spread had to give way. Absent if nowhere. */
  stacked?: Stacking[];
}
