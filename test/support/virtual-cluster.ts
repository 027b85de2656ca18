/** A cluster in memory, whose pods bind and whose moves run as they do live. It has no clock of its own. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { addUsage, noUsage, type Usage } from '../../model/catalog/limits.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, PlannedNode, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { snapshotNodeOf } from '../../planner/apply-plan.ts';
import { plan } from '../../planner/plan.ts';
import { reschedule } from '../../planner/reschedule.ts';
import { scheduled } from './virtual-scheduler.ts';

export interface Machine {
  node: SnapshotNode;
  profile: string;
  usage: Usage;
}

export interface RunningMove {
  remove: string[];
  alsoTainted?: string[];
  allowanceMicros: number;
  spentMicros?: number;
}

export class VirtualCluster {
  readonly machines = new Map<string, Machine>();
  pods: PodRecord[] = [];
  /** By `uid`, which a pod hands on to its successor here. */
  readonly evictions = new Map<string, number>();
  readonly #base: Snapshot;
  #serial = 0;

  /** The nodes and pods of `base` are left out. */
  constructor(base: Snapshot) {
    this.#base = base;
  }

  get priceMicros(): number {
    return this.snapshot().used.cluster.priceMicros;
  }

  get pending(): PodRecord[] {
    return this.pods.filter(({ nodeName }) => !nodeName);
  }

  snapshot(): Snapshot {
    const used = noUsage();
    for (const { profile, usage } of this.machines.values()) addUsage(used, profile, usage);
    const nodes = [...this.machines.values()].map(({ node }) => node);
    return { ...this.#base, nodes, used, pending: this.pending, bound: this.pods.filter(({ nodeName }) => nodeName) };
  }

  podsOn(name: string): PodRecord[] {
    return this.pods.filter(({ nodeName, nodeBound }) => nodeName === name && !nodeBound);
  }

  setState(name: string, state: SnapshotNode['state']): void {
    const machine = this.machines.get(name);
    machine.node = { ...machine.node, state };
  }

  /** The node is `upcoming`, which stands for booting and for held alike. */
  buy(planned: PlannedNode): string {
    const name = `node-${String(++this.#serial).padStart(5, '0')}`;
    const { node, usage } = snapshotNodeOf(planned, name, this.#base);
    this.machines.set(name, { node: { ...node, plannedPods: planned.plannedPods }, profile: planned.profile, usage });
    for (const daemonSet of this.#base.daemonSets) {
      const { namespace, labels, shape } = daemonSet;
      const identity = { namespace, name: `${daemonSet.name}-${name}`, daemonSet: podId(daemonSet) };
      this.pods.push({ ...identity, labels, shape, nodeName: name, nodeBound: true } as PodRecord);
    }
    return name;
  }

  /** Binds pending pods as steering does. */
  steer(placements: Plan['placements']): void {
    const homes = new Map(placements.flatMap(({ node, pods }) => pods.map((pod) => [pod, node])));
    this.pods = this.pods.map((pod) => (pod.nodeName ? pod : { ...pod, nodeName: homes.get(podId(pod)) }));
  }

  schedule(): void {
    this.steer(scheduled(this.snapshot()));
  }

  /** Buys for the pending pods and steers them at once. Returns the nodes that got pods. */
  provision(): string[] {
    const { nodes, placements } = plan(this.snapshot());
    const seats = [...placements, ...nodes.map((planned) => ({ node: this.buy(planned), pods: planned.pods }))];
    this.steer(seats);
    return seats.map(({ node }) => node);
  }

  openAll(): void {
    for (const [name, { node }] of this.machines) if (node.state === 'upcoming') this.setState(name, 'open');
  }

  /** As a ReplicaSet does: pending pods go first, then those on the nodes with the most replicas, then the newest. */
  scaleDown(workload: string, count: number): void {
    const own = this.pods.filter((pod) => pod.workload?.id === workload);
    const together = Map.groupBy(own, ({ nodeName }) => nodeName);
    const crowd = ({ nodeName }: PodRecord) => (nodeName ? together.get(nodeName).length : own.length + 1);
    const victims = new Set(
      own
        .toReversed()
        .sort((a, b) => crowd(b) - crowd(a))
        .slice(0, count),
    );
    this.pods = this.pods.filter((pod) => !victims.has(pod));
  }

  /** Evicts the node's pods, whose successors bind where they can, and deletes it. Returns those that were evicted. */
  drain(name: string, nowMs = 0): PodRecord[] {
    const evicted = this.podsOn(name);
    for (const { uid } of evicted) this.evictions.set(uid, (this.evictions.get(uid) ?? 0) + 1);
    const successors = evicted.map((pod) => ({ ...pod, nodeName: undefined, createdMs: nowMs }));
    this.pods = [...this.pods.filter(({ nodeName }) => nodeName !== name), ...successors];
    this.schedule();
    this.machines.delete(name);
    return evicted;
  }

  /** Plans each move again and buys for it, or rolls the rest of it back. Returns the moves that go on. */
  replan<Move extends RunningMove>(moves: readonly Move[]): Move[] {
    let snapshot: Snapshot = { ...this.snapshot(), pending: [] };
    return moves.filter((move) => {
      const { plan, after } = reschedule(snapshot, move.remove);
      move.spentMicros = plan.nodes.reduce((sum, { priceMicros }) => sum + priceMicros, move.spentMicros ?? 0);
      if (plan.unschedulable.length > 0 || move.spentMicros > move.allowanceMicros) {
        for (const name of move.remove) this.setState(name, 'open');
        return false;
      }
      for (const planned of plan.nodes) this.buy(planned);
      snapshot = after();
      return true;
    });
  }

  /** Each move drains one node a round. A new node is held until the end or, without `longHold`, its first pods. */
  carryOut(proposals: readonly RunningMove[], { longHold = true } = {}): void {
    let moves = proposals.map(({ remove, allowanceMicros }) => ({ remove: [...remove], allowanceMicros }));
    const alsoTainted = proposals.flatMap(({ alsoTainted = [] }) => alsoTainted);
    for (const name of [...moves.flatMap(({ remove }) => remove), ...alsoTainted]) this.setState(name, 'closed');
    while ((moves = this.replan(moves.filter(({ remove }) => remove.length > 0))).length > 0) {
      for (const { remove } of moves) this.drain(remove.shift());
      for (const name of this.provision()) if (!longHold) this.setState(name, 'open');
    }
    for (const name of alsoTainted) this.setState(name, 'open');
    this.openAll();
    this.removeEmpty();
  }

  removeEmpty(): void {
    for (const name of this.machines.keys()) if (this.podsOn(name).length === 0) this.drain(name);
  }

  /** The types that it runs, in order. */
  get types(): string[] {
    return [...this.machines.values()].map(({ node }) => node.labels[LABEL.instanceType]).sort();
  }
}
