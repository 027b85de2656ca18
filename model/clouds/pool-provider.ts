/**
 * Clouds that sell machines through node pools. A pool of ours has one profile, one type, one zone, one capacity type
 * and at most one reservation.
 */
import { hash } from 'node:crypto';
import type { Cloud, LaunchRequest, Machine, MachineState, Shortfall } from './provider.ts';
import { hasNodeGroups } from './names.ts';
import type { LiveConfig, NodeSettings, Profile } from '../config/config.ts';
import { settingsStamp } from '../disruption/drift.ts';
import type { OfferingKey } from '../catalog/offering.ts';
import { describeTaint } from '../kubernetes/taint.ts';

/** All that a pool is made from. Workflows carry it with `RecordedSettings`. */
export interface PoolSpec<Settings = NodeSettings> extends Omit<LaunchRequest<Settings>, 'id' | 'count'> {
  name: string;
}

/** Of a pool that is a node group of the user's. Neap neither creates nor deletes it. */
export interface GroupLimits {
  min: number;
  max: number;
  /** Why it takes no change for now. */
  busy?: string;
  /** `min` is 1 only because nothing but a node tells what the group makes. */
  keepsLastNode: boolean;
  /** As in `NodeGroupApi`. */
  sendsDeltas: boolean;
}

export interface Pool extends OfferingKey {
  name: string;
  profile: string;
  /** How many machines the cloud is trying to have. */
  target: number;
  /** Only those that have a real VM. A machine that the cloud is still trying to create counts in `target` alone. */
  machines: (Machine & { state: MachineState })[];
  /** An operation is under way, ours or not, or the cloud takes none now. */
  busy: boolean;
  /** Why the cloud cannot reach the target, as soon as it says so. */
  failure?: Shortfall;
  /** Its creation failed, and it has to be deleted. */
  broken?: boolean;
  /** Changes whenever the pool does, like an ETag. Absent if the cloud has no such value. */
  version?: string;
  /** Where the cloud lists the pool's reservation. Only its provider reads this. */
  reservationSource?: string;
  group?: GroupLimits;
}

/** What counts towards the target size. A cloud may go on listing a machine that has ended. */
export const runningIn = ({ machines }: Pick<Pool, 'machines'>): Pool['machines'] =>
  machines.filter(({ state }) => state === 'running');

/** It has as many machines as its target size, and none is on its way out. */
export const isAtTarget = (pool: Pool): boolean =>
  runningIn(pool).length === pool.target && pool.machines.every(({ state }) => state !== 'terminating');

export type PoolCall =
  /** `operation` is a handle that any process can follow. There is none if the work is done, or was done before. */
  | { kind: 'started'; operation?: string }
  /** Nothing was changed, and the call may work later: the pool is busy or has changed, or we are throttled. */
  | { kind: 'retry'; message: string; afterMs?: number }
  /** Nothing was changed, and repeating it will not help. */
  | { kind: 'refused'; shortfall: Shortfall }
  /** With `shortfall`, the call has ended with that error, and may have done a part of its work. */
  | { kind: 'unknown'; message: string; shortfall?: Shortfall };

export interface Growth {
  /** The pool's target when it was read. If it is no longer that, the call is not made. */
  from: number;
  to: number;
  /** A UUID, the same in each repeat. Names of new machines are derived from it, where we choose them. */
  token: string;
}

/** An operation that the cloud has forgotten is over. */
export type Operation = { over: false } | { over: true; failure?: Shortfall };

/**
 * What a provider implements. Reads throw faults that are worth retrying, as an `Error` whose message is one line that
 * is safe to log. Calls that change something are made once, and do not throw. The SDK's own retries are off.
 */
export interface PoolApi extends Pick<
  Cloud,
  'check' | 'checkProfile' | 'describeCluster' | 'diagnose' | 'instanceTypes' | 'quotas' | 'removeLeftovers'
> {
  /** Set if its pools are node groups. One that it does not list has stopped being ours, and its machines run on. */
  listsGroups?: true;
  /**
   * Set if `takeBack` has only one list of machines to go by, which may be incomplete, and the cloud chooses what a lower
   * target ends. It is then not called while the pool has a Ready Node that the list lacks.
   */
  trustsOneList?: boolean;
  /** How many pools of ours the cluster can have, beside those of others. */
  maxPools(): Promise<number>;
  /**
   * The pools that carry this cluster's ownership tag. It throws rather than return a partial list. A machine that its
   * pool's reservation no longer covers is listed as on demand.
   */
  pools(): Promise<Pool[]>;
  /** Never from a cache. Undefined only if it surely does not exist. */
  pool(name: string): Promise<Pool | 'foreign' | undefined>;
  /** With no machines, and the cloud's own autoscaling off. Repeating it, with the same `token`, makes no second pool. */
  create(spec: PoolSpec, token: string): Promise<PoolCall>;
  /** Repeating it never buys more. */
  grow(pool: Pool, growth: Growth): Promise<PoolCall>;
  /** The most machines that `remove` takes in one call, so that no others are checked in vain. */
  removesAtOnce?: number;
  /** By name, lowering the target with them. A cloud that takes fewer in one call says which it took. */
  remove(pool: Pool, machineIds: readonly string[]): Promise<PoolCall & { machineIds?: string[] }>;
  /**
   * Takes one step to lower the target to the number of machines that exist, and is called until it is no higher. It
   * must never remove a machine that exists, and may abort the operation that is failing.
   */
  takeBack(pool: Pool): Promise<PoolCall>;
  /** The caller has seen that it is empty. */
  delete(pool: Pool): Promise<PoolCall>;
  operation(handle: string): Promise<Operation>;
}

export interface PoolCloud extends Cloud {
  sells: 'pools';
  api: PoolApi;
}

/**
 * Twelve lower-case letters and digits, which every cloud takes. Stored, so what is hashed never changes. It comes from
 * what we asked for alone, so whatever the cloud adds to a pool, we find it again.
 */
export function poolName(cluster: string, profile: Profile, offering: OfferingKey): string {
  const { instanceType, zone, capacityType, reservationId } = offering;
  const settings = [settingsStamp(profile), profile.startupTaints.map(describeTaint).sort()];
  const fields = [cluster, profile.name, instanceType, zone, capacityType, settings];
  const digest = hash('sha256', JSON.stringify(reservationId ? [...fields, reservationId] : fields));
  return `np${BigInt(`0x${digest}`).toString(36).slice(-10)}`;
}

/** The pool that sells an offering. A node group has the name of its instance type. */
export const poolOf = (
  config: Pick<LiveConfig, 'cloud' | 'cluster'>,
  profile: Profile,
  offering: OfferingKey,
): string => (hasNodeGroups(config.cloud) ? offering.instanceType : poolName(config.cluster, profile, offering));
