/** The machines of a simulated pool cloud, and their life from `pending` to `terminated`. */
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { OfferingKey } from '../../model/catalog/offering.ts';
import type { FaultPlan } from '../faults.ts';
import type { BootedMachine } from '../machine-host.ts';
import type { SimQuotas } from '../quotas.ts';
import type { SimMachine, SimulatorOptions } from '../simulator.ts';
import type { SimReservation } from './reservations.ts';

const SHUTDOWN_MS = 100;

export interface MachineOrder extends OfferingKey {
  pool: string;
  vcpus: number;
  priceMicros: PriceMicros;
  /** What its kubelet registers, worked out from the pool's settings as they came over the wire. */
  node: BootedMachine;
  /** The reservation that it counts against. On Azure it may be one too many, and is then on demand. */
  allocatedTo?: SimReservation;
}

export type PoolMachine = SimMachine & MachineOrder;

export class Machines {
  readonly all: PoolMachine[] = [];
  readonly #options: SimulatorOptions;
  readonly #faults: FaultPlan;
  readonly #timers = new Set<NodeJS.Timeout>();

  constructor(options: SimulatorOptions, faults: FaultPlan) {
    this.#options = options;
    this.#faults = faults;
  }

  get quotas(): SimQuotas {
    return this.#faults.quotas;
  }

  live(pool?: string): PoolMachine[] {
    return this.all.filter((machine) => machine.state !== 'terminated' && machine.pool === (pool ?? machine.pool));
  }

  /** Whether the cloud's list of machines shows it. A place that has no machine is always shown. */
  isListed(machine: PoolMachine | undefined): boolean {
    return !machine || !this.#faults.hides(machine.id);
  }

  allocatedTo(reservation: SimReservation): PoolMachine[] {
    return this.live().filter(({ allocatedTo }) => allocatedTo === reservation);
  }

  /** A machine, or why there is none. A reservation has taken its quota and its capacity in advance. */
  make(order: MachineOrder): PoolMachine | 'capacity' | 'quota' | 'spot-quota' {
    const { providerId, nodeName } = order.node;
    const id = machineIdOf(providerId);
    if (id === undefined) throw new Error(`${providerId} is the provider id of no cloud`);
    const reserved = order.capacityType === 'reserved';
    const quota = !reserved && this.#faults.quotaCrossed(order, this.live());
    if (quota) return quota;
    if (!reserved && !this.#faults.takeStock(order)) return 'capacity';

    const machine: PoolMachine = { ...order, id, providerId, nodeName, state: 'pending', launchedAtMs: Date.now() };
    const joins = !this.#faults.takeDud();
    this.all.push(machine);
    this.later(this.#options.bootMs ?? 0, () => {
      if (machine.state !== 'pending') return;
      machine.state = 'running';
      if (joins) this.#options.host.boot(order.node);
    });
    return machine;
  }

  end(machine: PoolMachine): void {
    if (machine.state === 'shutting-down' || machine.state === 'terminated') return;
    machine.state = 'shutting-down';
    machine.endedAtMs = Date.now();
    this.#options.host.halt(machine.providerId);
    this.later(SHUTDOWN_MS, () => (machine.state = 'terminated'));
  }

  /** A timer that ends with the simulator. */
  later(delayMs: number, action: () => unknown): void {
    const timer = setTimeout(() => this.#timers.delete(timer) && action(), delayMs);
    this.#timers.add(timer);
  }

  stop(): void {
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
