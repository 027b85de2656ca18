/** A model of steering: a new node takes the pods that were planned for it, and is then opened to all. */
import type { Config } from '../../../model/config/config.ts';
import { isReplica } from '../../../model/kubernetes/pods/replicas.ts';
import type { PlannedPods } from '../../../model/snapshot.ts';
import type { VirtualClock } from './clock.ts';
import type { VirtualCluster, VirtualNode } from './cluster.ts';
import type { Machines } from './machines.ts';
import { fitsOn } from './scheduler.ts';

interface Parts {
  clock: VirtualClock;
  cluster: VirtualCluster;
  machines: Machines;
  config: Config;
  /** By node name, or by machine id before there is a Node: what the last plan puts on each node that is starting. */
  plannedPods: () => ReadonlyMap<string, PlannedPods>;
}

export class Steering {
  readonly #parts: Parts;
  /** When each held node is opened at the latest. */
  readonly #deadlinesMs = new WeakMap<VirtualNode, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  steer(): void {
    const { cluster, machines } = this.#parts;
    const held = [...machines.launching].flatMap(({ name }) => cluster.nodes.items.get(name) ?? []);
    for (const node of held) if (node.hold) this.#bindPlannedPods(node);
    for (const node of held) if (node.hold && !this.#staysHeld(node)) cluster.updateNode(node, { hold: undefined });
  }

  #bindPlannedPods(node: VirtualNode): void {
    const { cluster, machines, plannedPods } = this.#parts;
    if (cluster.pending.size === 0) return;
    const { id, launch } = machines.of(node);
    const vacant = { ...(plannedPods().get(node.name) ?? plannedPods().get(id) ?? launch.plannedPods[0]) };
    for (const { shape } of node.pods) if (vacant[shape.key]) vacant[shape.key]!--;
    for (const pod of cluster.pending) {
      if (!vacant[pod.shape.key] || !fitsOn(pod.shape, node)) continue;
      vacant[pod.shape.key]!--;
      cluster.bind(pod, node);
    }
  }

  #staysHeld(node: VirtualNode): boolean {
    const { clock, cluster, machines, config, plannedPods } = this.#parts;
    const { replaces = [] } = machines.of(node).launch.reservation;
    const isLeaving = (id: string) => cluster.nodes.items.get(machines.running.get(id)?.name ?? '')?.leavingFor;
    if (replaces.some(isLeaving)) return true;

    // Replicas whose own nodes are still starting would take this node's spare capacity, all in one place.
    const planned = new Set(plannedPods().values().flatMap(Object.keys));
    const replicasWait = cluster.pending.values().some((pod) => planned.has(pod.shape.key) && isReplica(pod));
    if (!replicasWait || !(config.spread.zones || config.spread.nodes)) return false;
    if (!this.#deadlinesMs.has(node)) {
      this.#deadlinesMs.set(node, clock.now() + config.steering.timeout);
      clock.after(config.steering.timeout, () => undefined);
    }
    return clock.now() < this.#deadlinesMs.get(node)!;
  }
}
