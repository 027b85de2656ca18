import pLimit from 'p-limit';
import { sharedReads } from '../../../activities/pools/shared-reads.ts';
import type { Machine } from '../../../model/clouds/provider.ts';
import { plannedPodsQuery, type LaunchResult, type OpenLaunch } from '../../../model/messages/fleet.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { describeOffering, type InstanceType } from '../../../model/catalog/offering.ts';
import { deliveredQuery } from '../../../model/messages/pool.ts';
import type { PlannedPods, Pools, ProfileCatalog } from '../../../model/snapshot.ts';
import { typeIn } from '../../../model/catalog/profile-catalogs.ts';
import { launchWorkflowId } from '../../../model/messages/names.ts';
import { ClusterState, type Unclaimed } from '../../../planner/snapshot/cluster-state.ts';
import type { TermContext } from '../context.ts';
import type { KnownMachine } from '../../../planner/snapshot/machines.ts';
import { type CloudListing, MachineInventory } from './machines.ts';
import { awaitLaunchResult } from './launch-outcome.ts';
import { poolsInUse } from '../../../planner/snapshot/pools-in-use.ts';
import { askTemporal } from '../clients/temporal.ts';
import { type Arrival, TrackedLaunch } from './tracked-launch.ts';

type Context = Pick<TermContext, 'cache' | 'cloud' | 'config' | 'fleet' | 'log' | 'now' | 'signal' | 'temporal'>;

interface SpotNotice {
  machine: KnownMachine;
  /** The launch that bought the machine, if that is still open. */
  launch: TrackedLaunch | undefined;
  kind: 'reclaim' | 'rebalance';
  detail: string;
}

interface Hooks {
  isGangOpen: (gangId: string | undefined) => boolean;
  onFinished: (launch: TrackedLaunch, result: LaunchResult) => void;
  /** Called once for each machine and kind of notice. Resolves when what follows from the notice has been stored. */
  onSpotNotice: (notice: SpotNotice) => Promise<void>;
}

/** Tracks the machines that Neap has, and the launches that still have a reservation in the fleet workflow. */
export class LaunchTracker {
  readonly #launches = new Map<string, TrackedLaunch>();
  readonly #inventory: MachineInventory;
  readonly #context: Context;
  readonly #hooks: Hooks;
  readonly #listings = sharedReads(() => this.#list());
  /** These two are as of the last call of `observe`. */
  #unclaimed: readonly Unclaimed[] = [];
  #catalogs: readonly ProfileCatalog[] = [];
  #asking = false;
  #onListed: (() => void) | undefined;

  constructor(context: Context, hooks: Hooks) {
    this.#context = context;
    this.#hooks = hooks;
    this.#inventory = new MachineInventory(context.cloud, context.now);
  }

  get machines(): ReadonlyMap<string, KnownMachine> {
    return this.#inventory.machines;
  }

  /** The latest. */
  get listing(): CloudListing | undefined {
    return this.#inventory.listing;
  }

  get pools(): Pools | undefined {
    const { pools } = this.#inventory;
    const { cache, config } = this.#context;
    const ordered = this.launches.map(({ reservation }) => reservation);
    const cluster = { nodes: cache.nodes.items.values(), pending: cache.pending.values() };
    return pools && poolsInUse(pools, ordered, cluster, config());
  }

  get launches(): TrackedLaunch[] {
    return [...this.#launches.values()];
  }

  get hasLaunches(): boolean {
    return this.#launches.size > 0;
  }

  /** Whether a launch may have made machines whose ids we do not know yet. */
  get awaitsAnswer(): boolean {
    return this.#launches.values().some(({ finished }) => !finished);
  }

  /** Whether a launch that has not ended may have bought the machine. */
  mayDeliver({ pool, ...offering }: MachineRef): boolean {
    const alike = (ordered: OpenLaunch) =>
      pool
        ? ordered.pool === pool
        : [ordered.instanceType, ...(ordered.alternatives ?? [])].some(
            (instanceType) => describeOffering({ ...ordered, instanceType }) === describeOffering(offering),
          );
    return this.#launches.values().some(({ finished, reservation }) => !finished && alike(reservation));
  }

  /** Resolves once the back-off that follows from the notice is stored, so that a new leader would have it too. */
  async noteSpotNotice(machine: KnownMachine, kind: 'reclaim' | 'rebalance', detail: string): Promise<void> {
    const { spotNotice } = this.machines.get(machine.id) ?? machine;
    if (spotNotice === kind || spotNotice === 'reclaim') return;
    this.#inventory.add({ ...machine, spotNotice: kind });
    await this.#hooks.onSpotNotice({ machine, launch: this.#launches.get(machine.launchId ?? ''), kind, detail });
  }

  /** Whether some machine is starting or ending, in which case the cloud's machines are listed more often. */
  get inFlux(): boolean {
    const { nodes } = this.#context.cache;
    const ready = [...nodes.items.values()].filter(
      (node) => node.phase === 'ready' && node.ready && claimedMachine(node),
    );
    return this.#launches.size + this.#inventory.unfilled.length > 0 || ready.length !== this.#inventory.machines.size;
  }

  /** Picks up the launches that an earlier term left open. */
  async inherit(): Promise<void> {
    const { fleet, temporal, signal } = this.#context;
    await pLimit(8).map(fleet.takeover.inherited, async (reservation) => {
      const handle = temporal.workflow.getHandle(launchWorkflowId(reservation.id));
      // Without its planned pods a launch still counts as capacity. Its nodes are only packed less tightly.
      const plannedPods = await askTemporal(temporal, signal, () => handle.query(plannedPodsQuery)).catch(() => []);
      this.track(new TrackedLaunch(reservation, plannedPods, undefined, this.#context.now()));
    });
  }

  track(launch: TrackedLaunch): void {
    this.#launches.set(launch.reservation.id, launch);
    awaitLaunchResult(launch.reservation, this.#context, this.listCloud).then(
      (result) => this.#finish(launch, result),
      () => undefined,
    );
  }

  /** Resolves after a listing that began after this call. No two overlap, so an older one never undoes a newer. */
  readonly listCloud = (): Promise<void> => this.#listings('');

  /** For one listener. */
  onListed(listener: () => void): void {
    this.#onListed = listener;
  }

  /** As of the last listing. */
  hasPool(name: string): boolean {
    return this.#inventory.hasPool(name);
  }

  async #list(): Promise<void> {
    const { cache, config } = this.#context;
    const ready = cache.nodes.items.values().filter(({ ready }) => ready);
    const alive = new Map(ready.map((node) => [machineIdOf(node.providerId), node]));
    for (const { id, launchId, instanceType } of await this.#inventory.refresh(config().launch.cloudLag, alive)) {
      this.#launches.get(launchId)?.claim(id, instanceType);
    }
    this.#onListed?.();
    if (!this.#asking) void this.#askForDeliveries();
  }

  /** Call it once, at the start of a round. Adds the machines that have a Node to the inventory, and takes a snapshot. */
  observe(catalogs: readonly ProfileCatalog[]): ClusterState {
    for (const node of this.#context.cache.nodes.items.values()) {
      const machine = claimedMachine(node);
      if (machine) this.#inventory.noteNode(machine, node.phase === 'terminating');
    }
    this.#catalogs = catalogs;
    const state = this.snapshot();
    this.#unclaimed = state.unclaimed();
    return state;
  }

  /** The Nodes, machines and launches as they are now, with the catalogs of the last round. It changes nothing. */
  snapshot(): ClusterState {
    const { cache, config, now } = this.#context;
    return new ClusterState({
      config: config(),
      catalogs: this.#catalogs,
      machines: this.#inventory.machines,
      nodes: cache.nodes.items.values(),
      launches: this.#launches.values(),
      pools: this.#inventory.pools?.listed,
      unfilled: this.#inventory.unfilled,
      unclaimedBefore: this.#unclaimed,
      isGangOpen: this.#hooks.isGangOpen,
      nowMs: now(),
    });
  }

  /** From the catalogs of the last round. */
  instanceType(name: string): InstanceType | undefined {
    return this.#catalogs.map((catalog) => typeIn(catalog, name)).find((type) => type !== undefined);
  }

  /** The machines of open launches that have a Node. */
  arrivals(state: ClusterState): Arrival[] {
    return this.launches.flatMap((launch) =>
      launch.machineIds.flatMap((id, index) => {
        const node = state.nodeOf(id);
        return node
          ? [
              {
                launch,
                node,
                instanceType: launch.offeringOf(id).instanceType,
                plannedPods: launch.plannedPods[index] ?? {},
              },
            ]
          : [];
      }),
    );
  }

  /**
   * The pods that the machine was bought for. Empty if no open launch made it, and undefined while an unfinished launch
   * may have.
   */
  podsBoughtFor(machineId: string): PlannedPods | undefined {
    const launch = this.#launchOf(machineId);
    if (launch) return launch.plannedPods[launch.machineIds.indexOf(machineId)] ?? {};
    // A node that the cloud has added by itself, for an upgrade or a repair, waits for no launch of another pool.
    const machine = this.machines.get(machineId);
    return (machine?.pool ? this.mayDeliver(machine) : this.awaitsAnswer) ? undefined : {};
  }

  /** The ids of the machines that it was bought to replace. */
  replacedBy(machineId: string): readonly string[] {
    return this.#launchOf(machineId)?.reservation.replaces ?? [];
  }

  awaitsGang(machineId: string): boolean {
    return this.#hooks.isGangOpen(this.#launchOf(machineId)?.reservation.gangId);
  }

  launchesOf(gangId: string): TrackedLaunch[] {
    return [...this.#launches.values().filter(({ reservation }) => reservation.gangId === gangId)];
  }

  /** The entries of `holding` that are lower than the reservation that the fleet has. */
  reductionsIn(holding: Record<string, number>): Record<string, number> {
    return Object.fromEntries(
      Object.entries(holding).filter(([id, count]) => count < (this.#launches.get(id)?.reservation.count ?? 0)),
    );
  }

  /** Call it once the fleet has accepted them. A launch whose reservation falls to zero is forgotten. */
  applyReductions(holding: Record<string, number>): void {
    for (const [id, count] of Object.entries(holding)) {
      const launch = this.#launches.get(id);
      if (launch) launch.reservation.count = count;
      if (count === 0) this.#launches.delete(id);
    }
  }

  #launchOf(machineId: string): TrackedLaunch | undefined {
    return this.#launches.values().find(({ machineIds }) => machineIds.includes(machineId));
  }

  /** A node pool's listing does not say which launch a machine belongs to, so the launch workflows are asked. */
  async #askForDeliveries(): Promise<void> {
    const { temporal, signal } = this.#context;
    const open = [...this.#launches.values().filter(({ finished, reservation }) => !finished && reservation.pool)];
    this.#asking = true;
    await pLimit(8).map(open, async (launch) => {
      const handle = temporal.workflow.getHandle(launchWorkflowId(launch.reservation.id));
      const machines = await askTemporal(temporal, signal, () => handle.query(deliveredQuery)).catch(() => []);
      if (!launch.finished) this.#receive(launch, machines);
    });
    this.#asking = false;
  }

  #receive(launch: TrackedLaunch, machines: readonly Machine[]): void {
    for (const machine of machines) {
      this.#inventory.add(machine);
      launch.claim(machine.id, machine.instanceType);
    }
  }

  #finish(launch: TrackedLaunch, result: LaunchResult): void {
    this.#receive(launch, result.machines);
    launch.finished = true;
    this.#hooks.onFinished(launch, result);
  }
}
