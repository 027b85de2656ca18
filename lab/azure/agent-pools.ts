/** The simulated cluster's agent pools, their VMs, and the one operation that each can have. */
import { randomInt, randomUUID } from 'node:crypto';
import { toMicros } from '../../model/catalog/money.ts';
import { ApiError, type FaultPlan } from '../faults.ts';
import type { Machines, PoolMachine } from '../pools/machines.ts';
import { dollarsOf, REGION, SUBSCRIPTION } from './market.ts';
import { countOf, NODE_GROUP, nodeOf, setCount, type Settings, sizeOf, zoneOf } from './pool-settings.ts';
import { quotaRefusal } from './quotas.ts';
import { ReservationGroups } from './reservations.ts';

const OPERATION_MS = 150;
const QUOTA = `Operation could not be completed as it results in exceeding approved Total Regional Cores quota in ${REGION}.`;
const SPOT_QUOTA = `Operation could not be completed as it results in exceeding approved LowPriorityCores quota in ${REGION}.`;
export const NO_CAPACITY = {
  code: 'ZonalAllocationFailed',
  message: 'There is no capacity for this size in the zone.',
};

export interface Vm {
  /** As its Node is named. */
  name: string;
  resourceId: string;
  createdMs: number;
  /** None if it was never allocated, or is in a pool that is not Neap's. */
  machine?: PoolMachine;
  unallocated?: boolean;
}

export interface Operation {
  id: string;
  status: 'InProgress' | 'Succeeded' | 'Failed' | 'Canceled';
  error?: object;
}

export interface AgentPool {
  name: string;
  settings: Settings;
  /** The start of the names of its scale set and its VMs. */
  prefix: string;
  made: number;
  vms: Vm[];
  eTag: string;
  state: string;
  operation?: Operation;
  foreign?: boolean;
}

export const vmsOf = (pool: AgentPool): Vm[] => pool.vms.filter(({ machine }) => machine?.state !== 'terminated');

export class AgentPools {
  readonly all = new Map<string, AgentPool>();
  readonly operations = new Map<string, Operation>();
  readonly reservations: ReservationGroups;
  /** Keeps a scale-up that has met a stock-out going until it is aborted, as AKS sometimes does. */
  lingers = false;
  readonly #machines: Machines;
  readonly #faults: FaultPlan;

  constructor(machines: Machines, faults: FaultPlan) {
    this.#machines = machines;
    this.#faults = faults;
    this.reservations = new ReservationGroups(machines);
  }

  get(name = ''): AgentPool {
    const pool = this.all.get(name);
    if (!pool) throw new ApiError('NotFound', `Could not find the agent pool ${name}.`, 404);
    return pool;
  }

  add(name: string, settings: Settings): AgentPool {
    const prefix = `aks-${name}-${randomInt(1e7, 1e8)}-vms`;
    const pool = { name, settings, prefix, made: 0, vms: [], eTag: randomUUID(), state: 'Succeeded' };
    this.all.set(name, pool);
    return pool;
  }

  addForeign(name: string, settings: Settings): void {
    const pool = Object.assign(this.add(name, settings), { foreign: true });
    pool.vms.push(this.#record(pool));
  }

  refuseIfBusy({ name, state, operation }: AgentPool): void {
    if (operation?.status !== 'InProgress') return;
    const message = `Operation is not allowed because there's an in progress ${state} operation on agent pool ${name}.`;
    throw new ApiError('OperationNotAllowed', message, 409);
  }

  begin(pool: AgentPool, state: string): Operation {
    this.refuseIfBusy(pool);
    const operation: Operation = { id: randomUUID(), status: 'InProgress' };
    this.operations.set(operation.id, operation);
    Object.assign(pool, { operation, state, eTag: randomUUID() });
    return operation;
  }

  finish(pool: AgentPool, operation: Operation, error?: object): void {
    if (operation.status !== 'InProgress') return;
    Object.assign(operation, { status: error ? 'Failed' : 'Succeeded', error });
    Object.assign(pool, { state: operation.status, eTag: randomUUID() });
  }

  /** AKS refuses a whole request that would cross a quota. What fits in a reservation needs none. */
  checkQuota(settings: Settings, has: number): void {
    const reserved = this.reservations.free(this.reservations.of(settings));
    const more = (countOf(settings) - has - reserved) * sizeOf(settings).vcpus;
    const capacityType = settings.scaleSetPriority === 'Spot' ? 'spot' : 'on-demand';
    const told =
      more > 0 && quotaRefusal(this.#machines, { instanceType: sizeOf(settings).name, capacityType, vcpus: more });
    if (told) throw told;
    const quota = more > 0 && this.#faults.quotaCrossed({ capacityType, vcpus: more }, this.#machines.live());
    if (quota === 'spot-quota') throw new ApiError('OperationNotAllowed', SPOT_QUOTA);
    if (quota)
      throw new ApiError('ErrCode_InsufficientVCPUQuota', `Insufficient regional vcpu quota left for ${REGION}.`);
  }

  /** Brings the VMs to the count, once `ready`. A scale-in takes working VMs first: the worst that Azure may do. */
  reconcile(pool: AgentPool, state: string, ready: Promise<unknown> = Promise.resolve()): Operation {
    const operation = this.begin(pool, state);
    const work = () => {
      if (operation.status !== 'InProgress') return;
      const excess = vmsOf(pool).length - countOf(pool.settings);
      const byHealth = vmsOf(pool).toSorted((a, b) => Number(!a.machine) - Number(!b.machine));
      this.#end(pool, byHealth.slice(0, Math.max(0, excess)));
      const [error] = Array.from({ length: Math.max(0, -excess) }, () => this.#make(pool) ?? []).flat();
      if (error === NO_CAPACITY && this.lingers) return;
      const wrapped = error && { code: 'ReconcileVMSSAgentPoolFailed', message: 'See details.', details: [error] };
      this.#soon(() => this.finish(pool, operation, wrapped));
    };
    ready.then(
      () => this.#soon(work),
      (error: unknown) => this.finish(pool, operation, { code: 'InternalOperationError', message: String(error) }),
    );
    return operation;
  }

  deleteMachines(pool: AgentPool, names: string[]): Operation {
    this.refuseIfBusy(pool);
    const victims = vmsOf(pool).filter(({ name }) => names.includes(name));
    if (victims.length === 0 || victims.length !== names.length)
      throw new ApiError('InvalidParameter', `Cannot find all of these machines in the pool: ${names.join(', ')}.`);
    const operation = this.begin(pool, 'DeletingMachines');
    this.#end(pool, victims);
    this.#soon(() => {
      setCount(pool.settings, Math.max(0, countOf(pool.settings) - victims.length));
      this.finish(pool, operation);
    });
    return operation;
  }

  /** Undoes nothing. */
  abort(pool: AgentPool): Operation {
    const { operation: running } = pool;
    if (running?.status !== 'InProgress')
      throw new ApiError('OperationNotAllowed', 'No operation is in progress.', 409);
    Object.assign(running, { status: 'Canceled', error: { code: 'Canceled', message: 'The operation was aborted.' } });
    const operation = this.begin(pool, 'Canceling');
    this.#soon(() => {
      this.finish(pool, operation);
      pool.state = 'Canceled';
    });
    return operation;
  }

  delete(pool: AgentPool): Operation {
    const operation = this.begin(pool, 'Deleting');
    this.#end(pool, vmsOf(pool));
    this.#soon(() => {
      this.finish(pool, operation);
      this.all.delete(pool.name);
    });
    return operation;
  }

  #soon(action: () => unknown): void {
    this.#machines.later(OPERATION_MS, action);
  }

  #end(pool: AgentPool, victims: Vm[]): void {
    for (const { machine } of victims) if (machine) this.#machines.end(machine);
    pool.vms = pool.vms.filter((vm) => vm.machine ?? !victims.includes(vm));
  }

  #record(pool: AgentPool): Vm {
    const { prefix, settings } = pool;
    const number = pool.made++;
    const compute = `/subscriptions/${SUBSCRIPTION}/resourceGroups/${NODE_GROUP}/providers/Microsoft.Compute`;
    const [name, path] =
      settings.type === 'VirtualMachines'
        ? [`${prefix}${number}`, `virtualMachines/${prefix}${number}`]
        : [
            `${prefix}s${number.toString(36).padStart(6, '0')}`,
            `virtualMachineScaleSets/${prefix}s/virtualMachines/${number}`,
          ];
    return { name, resourceId: `${compute}/${path}`, createdMs: Date.now() };
  }

  /** Returns why it could not. A stock-out leaves a failed VM behind, and a quota leaves nothing. */
  #make(pool: AgentPool): object | undefined {
    const { name, settings } = pool;
    const [vm, size, spot] = [this.#record(pool), sizeOf(settings), settings.scaleSetPriority === 'Spot'];
    const providerId = `azure://${vm.resourceId.replace(NODE_GROUP, NODE_GROUP.toLowerCase())}`;
    const allocatedTo = this.reservations.of(settings);
    const regular = this.reservations.free(allocatedTo) > 0 ? 'reserved' : 'on-demand';
    const machine = this.#machines.make({
      allocatedTo,
      pool: name,
      instanceType: size.name,
      zone: zoneOf(settings),
      capacityType: spot ? 'spot' : regular,
      vcpus: size.vcpus,
      priceMicros: toMicros(dollarsOf(size, spot)),
      node: { ...nodeOf(name, settings), providerId, nodeName: vm.name },
    });
    if (machine === 'quota') return { code: 'OperationNotAllowed', message: QUOTA };
    if (machine === 'spot-quota') return { code: 'OperationNotAllowed', message: SPOT_QUOTA };
    pool.vms.push(machine === 'capacity' ? { ...vm, unallocated: true } : { ...vm, machine });
    return machine === 'capacity' ? NO_CAPACITY : undefined;
  }
}
