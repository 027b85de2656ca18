import type { Dependencies } from '../../../activities/dependencies.ts';
import type { Machine, MachineLookup, MachineState } from '../../../model/clouds/provider.ts';
import type { Millis } from '../../../model/text/duration.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { Pool } from '../../../model/clouds/pool-provider.ts';
import type { KnownMachine, Unfilled } from '../../../planner/snapshot/machines.ts';

/** Longer than any listing lags, so that a stale one cannot bring a machine back. */
const REMEMBER_GONE_MS = 3_600_000;
const LOOKS_PER_REFRESH = 50;

/** All that the cloud has listed, gone machines too, and when the listing began. */
export interface CloudListing {
  atMs: number;
  machines: readonly (Machine & { state: MachineState })[];
}

/**
 * The machines that Neap owns. One is added at the first sign of it, and removed only when the cloud confirms that it
 * has gone.
 */
export class MachineInventory {
  readonly machines = new Map<string, KnownMachine>();
  /** On a cloud with node pools: Neap's pools as last listed, and how many pools the cloud allows. */
  pools: { listed: readonly Pool[]; most: number } | undefined;
  listing: CloudListing | undefined;
  /** Machines that are gone or seem not to be ours, and when we learned it. Only `gone` is final. */
  readonly #dismissed = new Map<string, { gone: boolean; atMs: number; launchedAtMs?: number }>();
  readonly #cloud: Dependencies['cloud'];
  #poolNames = new Set<string | undefined>();
  /** By the last listing. */
  #runningInGroups = new Set<string>();
  #shortSinceMs = new Map<string, number>();
  readonly #now: () => number;

  constructor(cloud: Dependencies['cloud'], now = Date.now) {
    this.#now = now;
    this.#cloud = cloud;
  }

  /** What the cloud has said of the machine takes precedence over its Node's labels. */
  noteNode(claimed: MachineRef, terminating = false): void {
    if (this.#isOfLostGroup(claimed)) return;
    const known = this.machines.get(claimed.id);
    if (known && this.#listsGroups && claimed.zone) known.zone = claimed.zone;
    // A new machine may have taken the provider id between two listings. Then it is listed, and its Node is not ending.
    if (known) known.terminating = terminating || (known.terminating && !this.#runningInGroups.has(claimed.id));
    if (!known?.joined) this.add({ ...claimed, ...known, joined: true });
  }

  get unfilled(): Unfilled[] {
    const inPool = Map.groupBy(this.pools ? this.machines.values() : [], ({ pool }) => pool);
    return (this.pools?.listed ?? [])
      .map((pool) => ({
        pool,
        count: pool.target - (inPool.get(pool.name)?.length ?? 0),
        sinceMs: this.#shortSinceMs.get(pool.name) ?? 0,
      }))
      .filter(({ count }) => count > 0);
  }

  add(machine: KnownMachine): void {
    if (this.#dismissed.has(machine.id)) return;
    const merged = { ...this.machines.get(machine.id), ...machine };
    // A node group in several zones lists its machines in none.
    merged.zone ||= this.machines.get(machine.id)?.zone ?? '';
    // A machine outlives its capacity reservation.
    if (merged.capacityType !== 'reserved') delete merged.reservationId;
    this.machines.set(machine.id, merged);
  }

  /** Returns the machines that the cloud lists, gone ones too. `readyNodes` are by machine id. */
  async refresh(cloudLag: Millis, readyNodes?: ReadonlyMap<string | undefined, NodeRecord>): Promise<Machine[]> {
    const atMs = this.#now();
    const listed = await this.#list();
    this.listing = { atMs, machines: listed };
    const inGroups = this.#listsGroups ? listed : [];
    this.#runningInGroups = new Set(inGroups.filter(({ state }) => state === 'running').map(({ id }) => id));
    const unlisted = new Map(this.machines);
    for (const { state, ...machine } of listed) {
      unlisted.delete(machine.id);
      if (state === 'running' && this.#listsGroups) this.#forgetNamesake(machine);
      if (state === 'running' && !this.#dismissed.get(machine.id)?.gone) this.#dismissed.delete(machine.id);
      this.add(machine);
      this.#note(machine.id, state, cloudLag);
    }
    // With node pools, looking up a single machine would find nothing that the listing lacks.
    for (const machine of [...unlisted.values()].slice(0, this.pools ? undefined : LOOKS_PER_REFRESH)) {
      const absent = machine.terminating ? 'gone' : this.#isOfLostGroup(machine) ? 'foreign' : 'missing';
      const state = this.pools ? absent : (await this.#cloud.look(machine)).state;
      // The cloud has listed the machine before and its Node is Ready, so it is the listing that is incomplete. A new
      // leader knows of the earlier listing only by the phase, which a workflow writes once the cloud has shown the machine.
      const node = readyNodes?.get(machine.id);
      const overlooked = state === 'missing' && node && (machine.launchedAtMs ?? node.phase) !== undefined;
      this.#note(machine.id, overlooked ? 'running' : state, cloudLag);
    }
    for (const [id, { atMs }] of this.#dismissed) if (atMs + REMEMBER_GONE_MS < this.#now()) this.#dismissed.delete(id);
    return listed;
  }

  hasPool(name: string | undefined): boolean {
    return this.#poolNames.has(name);
  }

  get #listsGroups(): boolean {
    return this.#cloud.sells === 'pools' && this.#cloud.api.listsGroups === true;
  }

  #isOfLostGroup({ pool }: Pick<MachineRef, 'pool'>): boolean {
    return this.#listsGroups && !this.hasPool(pool);
  }

  /** Some clouds with node groups give a new machine the provider id of one that has ended. */
  #forgetNamesake({ id, launchedAtMs }: Machine): void {
    const known = this.machines.get(id);
    const ended = known?.terminating ? known : this.#dismissed.get(id);
    if (launchedAtMs <= (ended?.launchedAtMs ?? Infinity)) return;
    this.machines.delete(id);
    this.#dismissed.delete(id);
  }

  async #list() {
    const cloud = this.#cloud;
    if (cloud.sells === 'instances') return cloud.list();
    this.pools = { listed: await cloud.api.pools(), most: await cloud.api.maxPools() };
    this.#poolNames = new Set(this.pools.listed.map(({ name }) => name));
    const short = this.pools.listed.filter(({ target, machines }) => target > machines.length);
    this.#shortSinceMs = new Map(short.map(({ name }) => [name, this.#shortSinceMs.get(name) ?? this.#now()]));
    return this.pools.listed.flatMap(({ machines }) => machines);
  }

  #note(id: string, state: MachineLookup['state'], cloudLag: Millis): void {
    const machine = this.machines.get(id);
    if (!machine) return;
    machine.terminating ||= state === 'terminating';
    machine.missingSinceMs = state === 'missing' ? (machine.missingSinceMs ?? this.#now()) : undefined;
    if (state !== 'gone' && state !== 'foreign' && (machine.missingSinceMs ?? Infinity) + cloudLag > this.#now())
      return;
    this.machines.delete(id);
    this.#dismissed.set(id, { gone: state === 'gone', atMs: this.#now(), launchedAtMs: machine.launchedAtMs });
  }
}
