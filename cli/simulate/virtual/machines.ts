/** The simulation's cloud and kubelets. Every launch succeeds, and every machine boots in the same time. */
import type { RemovalCause } from '../../../model/disruption/reasons.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { podId, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { PlannedNode, ProfileCatalog } from '../../../model/snapshot.ts';
import { snapshotNodeOf } from '../../../planner/apply-plan.ts';
import { daemonSetsOn } from '../../../planner/rules/daemon-sets.ts';
import type { KnownMachine, ReservedLaunch } from '../../../planner/snapshot/machines.ts';
import type { SimulatedMachine } from '../simulation.ts';
import type { VirtualClock } from './clock.ts';
import type { VirtualCluster, VirtualNode } from './cluster.ts';

export interface VirtualMachine extends KnownMachine {
  name: string;
  /** Its launch, which buys it alone. */
  launch: ReservedLaunch & { resolved: Set<string> };
  bill: SimulatedMachine;
}

interface Options {
  catalogs: readonly ProfileCatalog[];
  bootMs: number;
  durationMs: number;
  /** Whether a new node is held for its planned pods. */
  holds: boolean;
}

const BLANK_POD = podRecord({})!;
const BLANK_NODE = nodeRecord({});

export class Machines {
  /** By id: those that are paid for now. */
  readonly running = new Map<string, VirtualMachine>();
  /** Those of them whose launch is still open. */
  readonly launching = new Set<VirtualMachine>();
  readonly bills: SimulatedMachine[] = [];
  readonly #byName = new Map<string, VirtualMachine>();
  readonly #clock: VirtualClock;
  readonly #cluster: VirtualCluster;
  readonly #options: Options;

  constructor(clock: VirtualClock, cluster: VirtualCluster, options: Options) {
    this.#clock = clock;
    this.#cluster = cluster;
    this.#options = options;
  }

  of({ name }: VirtualNode): VirtualMachine {
    return this.#byName.get(name)!;
  }

  /** `replaces` are the ids of the machines whose pods it is for. */
  launch(planned: PlannedNode, replaces?: string[]): void {
    const { profile, instanceType, zone, capacityType, reservationId, priceMicros, plannedPods, lane } = planned;
    const offering = { profile, instanceType, zone, capacityType, reservationId, priceMicros };
    const { catalogs, bootMs, durationMs } = this.#options;
    const [serial, nowMs] = [this.bills.length + 1, this.#clock.now()];
    const [name, id] = [`m${serial}`, `i-${serial.toString(16)}`];
    const { node, usage } = snapshotNodeOf(planned, name, { catalogs });
    const reservation = { ...offering, id, lane, count: 1, each: usage, notAfterMs: nowMs, replaces };
    const progress = { resolved: new Set<string>(), inherited: false, finished: true, awaited: 0 };
    const machine: VirtualMachine = {
      ...offering,
      id,
      name,
      // Any form that Neap can read a machine's id from would do.
      providerId: `aws:///${planned.zone}/${id}`,
      launchedAtMs: nowMs,
      launch: { ...progress, reservation, machineIds: [id], plannedPods: [plannedPods] },
      bill: { ...offering, name, startMs: nowMs, endMs: durationMs },
    };
    this.running.set(id, machine);
    this.#byName.set(name, machine);
    this.launching.add(machine);
    this.bills.push(machine.bill);
    this.#clock.after(bootMs, () => this.#join(machine, node));
  }

  terminate(node: VirtualNode, cause: RemovalCause): void {
    const machine = this.of(node);
    Object.assign(machine.bill, { endMs: this.#clock.now(), removedFor: cause });
    this.#cluster.removeNode(node);
    this.running.delete(machine.id);
    this.launching.delete(machine);
    this.#byName.delete(node.name);
  }

  #join({ name, providerId }: VirtualMachine, body: Pick<VirtualNode, 'labels' | 'taints' | 'allocatable'>): void {
    const node = this.#cluster.addNode({
      ...BLANK_NODE,
      ...{ name, uid: name, providerId, labels: body.labels, taints: body.taints, allocatable: body.allocatable },
      ...{ ready: true, phase: 'ready', createdMs: this.#clock.now() },
      hold: this.#options.holds ? 'steering' : undefined,
    });
    for (const daemonSet of daemonSetsOn(node, [...this.#cluster.daemonSets.items.values()])) {
      const { namespace, name, labels, shape } = daemonSet;
      const template = { ...BLANK_POD, namespace, name, labels, shape, nodeBound: true, daemonSet: podId(daemonSet) };
      this.#cluster.bind(this.#cluster.create(template), node);
    }
  }
}
