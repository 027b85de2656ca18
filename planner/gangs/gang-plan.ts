/** Gangs in a round of planning. Each is a plan of its own, and only one that places every pod buys anything. */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { applyPlan } from '../apply-plan.ts';
import type { TopologyRequest } from './pod-set-topology.ts';
import { planWithinDomains } from './within-domains.ts';

export interface GangDemand {
  key: string;
  /** For reasons: "ProvisioningRequest team/train". */
  name: string;
  /** `check` uses only schedulable nodes. `booked` has been promised capacity, and keeps as much of it as is left. */
  kind: 'buy' | 'check' | 'booked';
  pods: readonly PodRecord[];
  topology?: readonly TopologyRequest[];
  /** While an attempt is open: the nodes that were bought for it, which nothing else may count on. */
  held?: readonly string[];
}

/** Unlike a node that is leaving, it still counts towards its profile's number of nodes. */
const asClosed = (node: SnapshotNode): SnapshotNode => ({ ...node, state: 'closed' });

export class GangPlan {
  /** By key. */
  readonly plans = new Map<string, Plan>();
  readonly #gangs: readonly GangDemand[];
  /** As they are, by name. */
  readonly #held: ReadonlyMap<string, SnapshotNode>;

  constructor(gangs: readonly GangDemand[], { nodes }: Snapshot) {
    const names = new Set(gangs.flatMap(({ held = [] }) => held));
    this.#gangs = gangs;
    this.#held = new Map(nodes.filter(({ name }) => names.has(name)).map((node) => [node.name, node]));
  }

  withoutHeld(snapshot: Snapshot): Snapshot {
    if (this.#held.size === 0) return snapshot;
    return { ...snapshot, nodes: snapshot.nodes.map((node) => (this.#held.has(node.name) ? asClosed(node) : node)) };
  }

  placeBooked(snapshot: Snapshot): Snapshot {
    return this.#gangs.reduce((before, gang) => (gang.kind === 'booked' ? this.#plan(before, gang) : before), snapshot);
  }

  planUnbooked(snapshot: Snapshot): Snapshot {
    return this.#gangs.reduce((before, gang) => (gang.kind === 'booked' ? before : this.#plan(before, gang)), snapshot);
  }

  #plan(snapshot: Snapshot, { key, kind, pods, topology = [], held }: GangDemand): Snapshot {
    const own = new Set(held);
    // The webhook keeps a request's pods off dedicated nodes, which their template does not show.
    const usable = new Set([undefined, ...pods.map(({ shape }) => shape.nodeSelector?.[LABEL.destination])]);
    const nodes = snapshot.nodes.map((node) => {
      if (own.has(node.name)) return this.#held.get(node.name) ?? node;
      const barred = !usable.has(node.labels[LABEL.destination]) || (kind === 'check' && node.state === 'upcoming');
      return barred ? asClosed(node) : node;
    });
    const given = { ...snapshot, nodes, pending: pods, ...(kind !== 'buy' && { catalogs: [], pools: undefined }) };
    const { made: found, pods: planned } = planWithinDomains(given, topology, { held: own, partly: kind === 'booked' });
    const keepsCapacityBooked = kind === 'booked' || held !== undefined;
    const made =
      found.unschedulable.length === 0
        ? found
        : { ...found, nodes: [], placements: keepsCapacityBooked ? found.placements : [] };
    this.plans.set(key, made);

    const next = applyPlan({ ...snapshot, pending: planned }, made);
    // What it buys will be held for it, and may go back.
    return { ...next, nodes: next.nodes.map((node, index) => (index < nodes.length ? node : asClosed(node))) };
  }
}
