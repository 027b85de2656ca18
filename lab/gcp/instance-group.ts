/** A managed instance group: it keeps trying to fill each of its places, and remakes a VM under the same name. */
import { randomBytes } from 'node:crypto';
import type { Machines, PoolMachine } from '../pools/machines.ts';
import { orderOf, type WirePool } from './node-pool.ts';
import { exceededMetric } from './quotas.ts';
import type { Reservations } from './reservations.ts';
import { REGION } from './stock.ts';

const STAGING_MS = 30;
const RETRY_MS = 1000;

export interface Place {
  name: string;
  action: 'CREATING' | 'RECREATING' | 'NONE' | 'DELETING';
  machine?: Pick<PoolMachine, 'state' | 'launchedAtMs'>;
  error?: { code: string; message: string };
}

export class InstanceGroup {
  readonly pool: WirePool;
  readonly zone: string;
  /** Its template has this name too. */
  readonly baseName: string;
  readonly name: string;
  readonly #machines: Machines;
  readonly #reservations: Reservations;
  #places: Place[] = [];

  constructor(cluster: string, pool: WirePool, machines: Machines, reservations: Reservations) {
    this.pool = pool;
    this.zone = pool.locations[0] ?? '';
    this.baseName = `gke-${cluster.slice(0, 16)}-${pool.name.slice(0, 16)}-${randomBytes(4).toString('hex')}`;
    this.name = `${this.baseName}-grp`;
    this.#machines = machines;
    this.#reservations = reservations;
  }

  get places(): Place[] {
    this.#places = this.#places.filter(
      ({ action, machine }) => action !== 'DELETING' || (machine && machine.state !== 'terminated'),
    );
    return this.#places;
  }

  get targetSize(): number {
    return this.places.filter(({ action }) => action !== 'DELETING').length;
  }

  add(name = `${this.baseName}-${randomBytes(2).toString('hex')}`): void {
    const place: Place = { name, action: 'CREATING' };
    this.#places.push(place);
    this.#machines.later(STAGING_MS, () => this.#fill(place));
  }

  /** A VM that only the API knows of. It has no kubelet, and counts against no quota. */
  addBystander(): void {
    const machine = { state: 'running', launchedAtMs: Date.now() } as const;
    this.#places.push({ name: `${this.baseName}-0000`, action: 'NONE', machine });
  }

  delete(place: Place): void {
    place.action = 'DELETING';
    this.#switchOff(place);
  }

  recreate(place: Place, afterMs: number): void {
    if (place.action === 'DELETING') return;
    place.action = 'RECREATING';
    this.#switchOff(place);
    this.#machines.later(afterMs, () => this.#fill(place));
  }

  #switchOff({ name }: Place): void {
    const machine = this.#machines.live(this.pool.name).find(({ id }) => id === name);
    if (machine) this.#machines.end(machine);
  }

  #fill(place: Place): void {
    if (place.action === 'DELETING') return;
    const allocatedTo = this.#reservations.admit(this.pool, this.zone);
    if (typeof allocatedTo === 'string') return this.#fail(place, 'CONDITION_NOT_MET', allocatedTo);
    const order = orderOf(this.pool, this.zone, place.name);
    const metric = !allocatedTo && exceededMetric(this.#machines, order);
    if (metric) return this.#fail(place, 'QUOTA_EXCEEDED', `Quota '${metric}' exceeded in region ${REGION}.`);
    const made = this.#machines.make(allocatedTo ? { ...order, capacityType: 'reserved', allocatedTo } : order);
    if (typeof made === 'object') return void Object.assign(place, { action: 'NONE', machine: made, error: undefined });
    const [code, why] =
      made !== 'capacity'
        ? ['QUOTA_EXCEEDED', `Quota '${made === 'quota' ? 'CPUS' : 'PREEMPTIBLE_CPUS'}' exceeded in region ${REGION}.`]
        : ['ZONE_RESOURCE_POOL_EXHAUSTED', `The zone '${this.zone}' does not have enough resources available.`];
    this.#fail(place, code, why);
  }

  #fail(place: Place, code: string, why: string): void {
    place.error = { code, message: `Instance '${place.name}' creation failed: ${why}` };
    this.#machines.later(RETRY_MS, () => this.#fill(place));
  }
}
