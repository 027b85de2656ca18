/** OKE's node pools, and the work requests that bring each to its size. */
import { randomBytes } from 'node:crypto';
import type { models } from 'oci-containerengine';
import { ApiError } from '../faults.ts';
import type { Machines, PoolMachine } from '../pools/machines.ts';
import { ocid } from './catalog.ts';
import { orderFor } from './pool-settings.ts';
import { exceedsLimit } from './quotas.ts';

const STEP_MS = 50;
/** A launch that failed is tried once more, this much later, before its work request fails. */
const SECOND_TRY_MS = 400;

const LAUNCH = 'Error returned by LaunchInstance operation in Compute service.';
const NODE_ERRORS = {
  capacity: { code: 'InternalError', message: `${LAUNCH}(500, InternalError, false) Out of host capacity.` },
  quota: { code: 'LimitExceeded', message: `${LAUNCH} The following service limits were exceeded: core-count.` },
};

/** A place in a pool. It has no id until Compute has launched its machine. */
export interface Place {
  machine?: PoolMachine;
  error?: models.NodeError;
}

export interface SimPool {
  id: string;
  details: models.CreateNodePoolDetails;
  state: 'CREATING' | 'ACTIVE' | 'UPDATING' | 'NEEDS_ATTENTION' | 'DELETING' | 'DELETED';
  size: number;
  places: Place[];
  etag: number;
  /** Not made through the API. */
  foreign?: boolean;
}

export interface Work {
  id: string;
  pool: SimPool;
  operationType: `NODEPOOL_${'CREATE' | 'UPDATE' | 'DELETE' | 'RECONCILE'}`;
  status: 'ACCEPTED' | 'IN_PROGRESS' | 'SUCCEEDED' | 'FAILED';
  errors: models.NodeError[];
  timeAccepted: Date;
}

export const newId = (kind: string): string => ocid(kind, `an${randomBytes(29).toString('hex')}`);

const isOpen = ({ status }: Work) => status === 'ACCEPTED' || status === 'IN_PROGRESS';
const counts = ({ machine }: Place) => machine?.state !== 'shutting-down' && machine?.state !== 'terminated';

export class NodePools {
  readonly all: SimPool[] = [];
  readonly work: Work[] = [];
  readonly #machines: Machines;
  #addresses = 0;

  constructor(machines: Machines) {
    this.#machines = machines;
  }

  add(details: models.CreateNodePoolDetails): SimPool {
    const size = details.nodeConfigDetails?.size ?? 0;
    const pool: SimPool = { id: newId('nodepool'), details, state: 'ACTIVE', size, places: [], etag: 1 };
    this.all.push(pool);
    return pool;
  }

  isBusy(pool: SimPool): boolean {
    return this.work.some((work) => work.pool === pool && isOpen(work));
  }

  /** OKE's own repairs leave the pool's state and its ETag as they are. */
  open(pool: SimPool, operationType: Work['operationType']): Work {
    const id = newId('clustersworkrequest');
    const work: Work = { id, pool, operationType, status: 'ACCEPTED', errors: [], timeAccepted: new Date() };
    this.work.push(work);
    if (operationType === 'NODEPOOL_RECONCILE') return work;
    pool.state = ({ NODEPOOL_CREATE: 'CREATING', NODEPOOL_UPDATE: 'UPDATING', NODEPOOL_DELETE: 'DELETING' } as const)[
      operationType
    ];
    pool.etag++;
    return work;
  }

  close(work: Work): void {
    const { pool } = work;
    work.errors = pool.places.flatMap(({ error }) => error ?? []);
    work.status = work.errors.length > 0 ? 'FAILED' : 'SUCCEEDED';
    const settled = work.errors.length > 0 ? 'NEEDS_ATTENTION' : 'ACTIVE';
    pool.state = work.operationType === 'NODEPOOL_DELETE' ? 'DELETED' : settled;
  }

  /** Every change ends by bringing the pool to its size, so each tries the failed places again. */
  reconcile(pool: SimPool, operationType: Work['operationType']): Work {
    const work = this.open(pool, operationType);
    this.#machines.later(STEP_MS, () => {
      work.status = 'IN_PROGRESS';
      this.#fit(pool);
      this.#machines.later(STEP_MS, () => {
        if (this.#launch(pool)) return this.#closeWhenStill(work);
        this.#machines.later(SECOND_TRY_MS, () => {
          this.#launch(pool);
          this.#closeWhenStill(work);
        });
      });
    });
    return work;
  }

  deleteNode(pool: SimPool, nodeId: string, decrement: boolean): Work {
    const place = pool.places.find(({ machine }) => machine?.providerId === nodeId);
    if (!place?.machine) throw new ApiError('NotAuthorizedOrNotFound', 'Authorization failed or not found.', 404);
    if (!counts(place)) throw new ApiError('Conflict', 'The node is already being deleted.', 409);
    this.#machines.end(place.machine);
    if (decrement) pool.size--;
    return this.reconcile(pool, 'NODEPOOL_UPDATE');
  }

  /** The machine ends, the size stays, and OKE makes another as soon as the pool is free. */
  lose(machine: PoolMachine): void {
    const pool = this.all.find(({ places }) => places.some((place) => place.machine === machine));
    this.#machines.end(machine);
    const replace = (): unknown =>
      pool && (this.isBusy(pool) ? this.#machines.later(STEP_MS, replace) : this.reconcile(pool, 'NODEPOOL_RECONCILE'));
    replace();
  }

  /** Empty places go first. After them goes the oldest machine, as the one most likely to be at work. */
  #fit(pool: SimPool): void {
    const held = pool.places.filter(counts);
    const byRank = [...held.filter(({ machine }) => !machine), ...held.filter(({ machine }) => machine)];
    for (const place of byRank.slice(0, Math.max(0, held.length - pool.size))) {
      if (place.machine) this.#machines.end(place.machine);
      else pool.places.splice(pool.places.indexOf(place), 1);
    }
    for (let count = held.length; count < pool.size; count++) pool.places.push({});
  }

  /** Whether every place has its machine now. */
  #launch(pool: SimPool): boolean {
    for (const place of pool.places.filter(({ machine }) => !machine)) {
      const number = this.#addresses++;
      const address = `10.0.${10 + Math.floor(number / 250)}.${2 + (number % 250)}`;
      const ids = { pool: pool.details.name, instance: newId('instance'), address };
      const order = orderFor(pool.details, ids);
      const made = exceedsLimit(this.#machines, order) ? 'quota' : this.#machines.make(order);
      Object.assign(
        place,
        typeof made === 'string'
          ? { error: NODE_ERRORS[made === 'capacity' ? made : 'quota'] }
          : { machine: made, error: undefined },
      );
    }
    return pool.places.every(({ machine }) => machine);
  }

  #closeWhenStill(work: Work): void {
    const moving = work.pool.places.some(({ machine }) => ['pending', 'shutting-down'].includes(machine?.state ?? ''));
    if (moving) this.#machines.later(STEP_MS, () => this.#closeWhenStill(work));
    else this.close(work);
  }
}
