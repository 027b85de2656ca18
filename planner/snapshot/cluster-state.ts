/** Joins Nodes, cloud machines and unfinished launches, so that each machine is counted once. It changes nothing. */
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import { hasNodeGroups } from '../../model/clouds/names.ts';
import { predatesNeap } from '../../model/clouds/node-groups/adoption.ts';
import { type Commitments, commitmentsInForce } from '../../model/commitments/in-force.ts';
import type { Config } from '../../model/config/config.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { addUsage, NO_USAGE, noUsage, type Scoped, type Usage, USAGE_KEYS } from '../../model/catalog/limits.ts';
import { type PriceMicros, toMicros } from '../../model/catalog/money.ts';
import { keepsNode } from '../../model/disruption/reasons.ts';
import { hasStarted, isLeaving, type NodeRecord } from '../../model/kubernetes/node.ts';
import { type OfferingKey, usageOf } from '../../model/catalog/offering.ts';
import type { Pool } from '../../model/clouds/pool-provider.ts';
import type { GroupRoom, SnapshotNode, ProfileCatalog } from '../../model/snapshot.ts';
import { typeIn } from '../../model/catalog/profile-catalogs.ts';
import type { QuotaReading, QuotaRoom } from '../../model/quotas/quota.ts';
import { foreignIdOf, isForeignId } from '../../model/migration/foreign-machine.ts';
import { isForeign } from '../../model/migration/old-nodes.ts';
import { quotaRoomOf } from '../quotas/room.ts';
import { reservationRoomOf } from '../reservations/room.ts';
import { groupRoomsOf } from './group-room.ts';
import type { Buying, KnownMachine, Progress, ReservedLaunch, Unfilled } from './machines.ts';
import { snapshotNodesOf } from './snapshot-nodes.ts';

/**
 * Machines that a node pool is still trying to create and that no unfinished launch accounts for: `count` certainly,
 * and `atMost` possibly.
 */
export interface Unclaimed extends Unfilled {
  atMost: number;
}

interface ClusterStateInput {
  config: Config;
  catalogs: readonly ProfileCatalog[];
  nodes: Iterable<NodeRecord>;
  machines: ReadonlyMap<string, KnownMachine>;
  launches: Iterable<ReservedLaunch>;
  /** As they were last listed, on a cloud that has them. */
  pools?: readonly Pool[];
  unfilled?: readonly Unfilled[];
  /** What `unclaimed()` returned for the previous state. */
  unclaimedBefore?: readonly Unclaimed[];
  isGangOpen?: (gangId: string | undefined) => boolean;
  nowMs: number;
}

/**
 * Whether a pool's missing machines, which seem to belong to this launch, may belong to a lost launch instead. A new
 * leader has never seen the pool without the launches that it inherits, and a launch that has just ended with too few
 * machines may have left the pool's target size raised.
 */
const mayHideLostLaunch = ({ finished, inherited, machineIds, reservation }: ReservedLaunch): boolean =>
  (inherited || finished) && machineIds.length < reservation.count;

export class ClusterState {
  readonly #input: ClusterStateInput;
  readonly #nodes: NodeRecord[];
  readonly #launches: ReservedLaunch[];
  readonly #nodeByMachine: Map<string | undefined, NodeRecord>;
  #foreignById: Map<string, NodeRecord> | undefined;

  constructor(input: ClusterStateInput) {
    this.#input = input;
    this.#nodes = [...input.nodes];
    this.#launches = [...input.launches];
    this.#nodeByMachine = new Map(this.#nodes.map((node) => [machineIdOf(node.providerId), node]));
  }

  get config(): Config {
    return this.#input.config;
  }

  get catalogs(): readonly ProfileCatalog[] {
    return this.#input.catalogs;
  }

  get commitments(): Commitments | undefined {
    return commitmentsInForce(this.#input.config, this.#input.nowMs);
  }

  /** Our machines that have a Node. */
  *owned(): Generator<{ machine: KnownMachine; node: NodeRecord }> {
    for (const machine of this.#input.machines.values()) {
      const node = this.#nodeByMachine.get(machine.id);
      if (node) yield { machine, node };
    }
  }

  /** The Nodes of machines that are not ours. */
  foreign(): NodeRecord[] {
    const { machines } = this.#input;
    return this.#nodes.filter((node) => isForeign(node) && !machines.has(machineIdOf(node.providerId) ?? ''));
  }

  machine(machineId: string): KnownMachine | undefined {
    return this.#input.machines.get(machineId);
  }

  nodeOf(machineId: string): NodeRecord | undefined {
    if (!isForeignId(machineId)) return this.#nodeByMachine.get(machineId);
    this.#foreignById ??= new Map(this.foreign().map((node) => [foreignIdOf(node.uid), node]));
    return this.#foreignById.get(machineId);
  }

  progress(machineId: string): Progress {
    const { machines, config, nowMs } = this.#input;
    const machine = machines.get(machineId);
    const node = this.#nodeByMachine.get(machineId);
    // A node that is tainted for a while and stays still counts towards its profile's `replicas` or `minNodes`.
    if (node && (node.phase === 'ready' || keepsNode(node.leavingFor))) return node.hold ? 'starting' : 'started';
    if (!machine || machine.terminating || (node ? hasStarted(node) : machine.joined)) return 'failed';
    // No workflow has looked at it yet. Its machine may be of any age, since Neap need not have bought it.
    if (node && !node.phase && hasNodeGroups(config.cloud))
      return predatesNeap(node, config, nowMs) ? 'started' : 'starting';
    // Its hooks were asked once it was usable in every other way, and they have deadlines of their own.
    if (node?.hooks?.point === 'before-use' && (node.ready || node.hooks.awaited.length > 0)) return 'starting';
    return (machine.launchedAtMs ?? nowMs) + config.launch.registrationTimeout > nowMs ? 'starting' : 'failed';
  }

  /**
   * For each launch, how many machines its reservation must still cover. It falls to zero once every machine is usable
   * or has failed: only then is a new leader sure to find them, and no longer needs to know which pods they were bought
   * for. Replacements stay reserved until the pods have moved to them, and a gang's launches until the gang ends, since
   * a new leader knows the gang by its launches.
   */
  holding(): Record<string, number> {
    const entries = this.#launches.map(
      ({ reservation: { id, count, replaces, gangId }, finished, machineIds, resolved }) => {
        if (!finished) return [id, count] as const;
        const needed = this.#anyLeaving(replaces) || this.#input.isGangOpen?.(gangId);
        const settled = machineIds.every((machineId) => resolved.has(machineId)) && !needed;
        return [id, settled ? 0 : Math.min(count, this.#stillKnown(machineIds).length)] as const;
      },
    );
    return Object.fromEntries(entries);
  }

  /** The price of the replacements that were bought for these machines, and whether any of them failed to start. */
  replacementsOf(machineIds: readonly string[]): { spentMicros: PriceMicros; failed: boolean } {
    const launches = this.#launches.filter(({ reservation }) =>
      reservation.replaces?.some((id) => machineIds.includes(id)),
    );
    return {
      spentMicros: launches.reduce((sum, launch) => sum + this.#spentBy(launch), 0),
      failed: launches.some((launch) => launch.machineIds.some((id) => this.progress(id) === 'failed')),
    };
  }

  priceOf(machineId: string): PriceMicros {
    const machine = this.#input.machines.get(machineId);
    return machine ? this.usageOf(machine).priceMicros : 0;
  }

  /** `total` is everything. `outside` leaves out what launches have reserved, which the fleet workflow adds itself. */
  usage(): { outside: Scoped<Usage>; total: Scoped<Usage> } {
    const holding = this.holding();
    const open = this.#launches.filter(({ reservation }) => holding[reservation.id]);
    // A reservation never grows again, so it does not cover a machine that was given up on and then appeared after all.
    const reserved = new Set(
      open.flatMap(({ reservation, machineIds }) => this.#stillKnown(machineIds).slice(0, holding[reservation.id])),
    );
    const outside = noUsage();
    for (const machine of this.#input.machines.values()) {
      if (!reserved.has(machine.id)) addUsage(outside, machine.profile, this.usageOf(machine));
    }
    for (const { pool, atMost } of this.unclaimed()) addUsage(outside, pool.profile, this.usageOf(pool), atMost);
    const total = structuredClone(outside);
    for (const { reservation } of open) addUsage(total, reservation.profile, reservation.each, holding[reservation.id]);
    return { outside, total };
  }

  reservationRoom(): ReadonlyMap<string, number> | undefined {
    return reservationRoomOf(this.#input.catalogs, () => this.#buying(), this.#input.nowMs);
  }

  groupRooms(): ReadonlyMap<string, GroupRoom> | undefined {
    const { pools, config } = this.#input;
    if (!pools || !hasNodeGroups(config.cloud)) return undefined;
    return groupRoomsOf(pools, this.#buying(), (id) => this.#nodeByMachine.get(id)?.name);
  }

  quotaRoom(reading: QuotaReading): QuotaRoom {
    return quotaRoomOf(reading, this.#buying());
  }

  /** On AKS a Node's label outlasts its reservation. Undefined if there are none. */
  lapsedNodes(): ReadonlySet<string> | undefined {
    const lapsed = this.owned()
      .filter(
        ({ machine, node }) => node.labels[LABEL.capacityType] === 'reserved' && machine.capacityType !== 'reserved',
      )
      .map(({ node }) => node.name);
    const names = new Set(lapsed);
    return names.size > 0 ? names : undefined;
  }

  /** Every Node, and every machine that is on its way to being one. Those named in `leaving` need not be tainted yet. */
  snapshotNodes(leaving: ReadonlySet<string> = new Set()): SnapshotNode[] {
    const { config, catalogs, nowMs } = this.#input;
    const hasNode = (machineId: string) => this.#nodeByMachine.has(machineId);
    const progress = (machineId: string) => this.progress(machineId);
    return snapshotNodesOf(
      { ...this.#buying(), config, catalogs, nodes: this.#nodes, hasNode, progress, nowMs },
      leaving,
    );
  }

  /** A machine whose type or price is unknown is not free: it counts as the largest and dearest in the catalog. */
  usageOf(machine: OfferingKey & { priceMicros?: PriceMicros }): Usage {
    const type = this.#input.catalogs
      .map((catalog) => typeIn(catalog, machine.instanceType))
      .find((found) => found !== undefined);
    if (type && machine.capacityType === 'reserved') return usageOf(type, toMicros(this.config.prices.nodeFee));
    const offering = type?.offerings.find(
      ({ zone, capacityType }) => (zone === machine.zone || type.nodeGroup) && capacityType === machine.capacityType,
    );
    const price = offering?.priceMicros || machine.priceMicros;
    if (type && price) return usageOf(type, price);

    const most = { ...NO_USAGE, nodes: 1, priceMicros: price ?? 0 };
    for (const candidate of type ? [type] : this.#input.catalogs.flatMap(({ instanceTypes }) => instanceTypes)) {
      const usage = usageOf(
        candidate,
        price || Math.max(0, ...candidate.offerings.map(({ priceMicros }) => priceMicros)),
      );
      for (const key of USAGE_KEYS) most[key] = Math.max(most[key], usage[key]);
    }
    return most;
  }

  /**
   * A node pool keeps trying to reach its target size after the launch that raised it has given up or been lost. The
   * cloud does not say which launch a missing machine is for. So limits count every missing machine that may have no
   * launch (`atMost`), and plans count only those that certainly have none (`count`).
   */
  unclaimed(): Unclaimed[] {
    const { unfilled = [], unclaimedBefore = [] } = this.#input;
    return unfilled.flatMap((missing) => {
      const { name } = missing.pool;
      const ordered = this.#launches.filter(({ reservation }) => reservation.pool === name);
      // A later launch cannot account for the earlier ones: the pool's target size may not include that launch yet.
      const before = unclaimedBefore.find(({ pool }) => pool.name === name) ?? { count: 0, atMost: 0 };
      const unexplained = ordered.reduce((left, { awaited }) => left - awaited, missing.count);
      const count = Math.max(Math.min(missing.count, before.count), unexplained);
      const atMost = ordered.some(mayHideLostLaunch)
        ? missing.count
        : Math.max(Math.min(missing.count, before.atMost), count);
      return atMost > 0 ? { ...missing, count, atMost } : [];
    });
  }

  /** A launch with alternatives has reserved the price of the dearest, and may have paid less. */
  #spentBy({ reservation: { each, alternatives }, machineIds, awaited }: ReservedLaunch): PriceMicros {
    const paid = (id: string) => (alternatives && this.#input.machines.get(id)?.priceMicros) || each.priceMicros;
    return machineIds.reduce((sum, id) => sum + paid(id), awaited * each.priceMicros);
  }

  #buying(): Buying {
    return { machines: this.#input.machines, launches: this.#launches, unclaimed: this.unclaimed() };
  }

  #stillKnown(machineIds: readonly string[]): string[] {
    return machineIds.filter((id) => this.#input.machines.has(id));
  }

  #anyLeaving(machineIds: readonly string[] = []): boolean {
    return [...this.#stillKnown(machineIds), ...machineIds.filter(isForeignId)]
      .flatMap((id) => this.nodeOf(id) ?? [])
      .some(isLeaving);
  }
}
