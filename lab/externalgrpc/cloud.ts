/** The cloud behind the simulated provider service: groups that keep as many machines as their target says. */
import { ERROR_CLASS, INSTANCE_STATE, type WireInstance } from '../../model/clouds/externalgrpc/protocol.ts';
import type { Sparse } from '../../model/grpc/message.ts';
import { machineOrder } from '../node-groups/machine-order.ts';
import type { SimGroup } from '../node-groups/specs.ts';
import type { Machines, PoolMachine } from '../pools/machines.ts';

const REFUSALS = {
  capacity: { code: 'RESOURCE_POOL_EXHAUSTED', message: 'The zone has no such machine left.' },
  quota: { code: 'QUOTA_EXCEEDED', message: 'The project has no vCPUs left.' },
  'spot-quota': { code: 'QUOTA_EXCEEDED', message: 'The project has no spot vCPUs left.' },
};

type Refusal = (typeof REFUSALS)['capacity'];

export interface CloudGroup extends SimGroup {
  target: number;
  enabled: boolean;
  /** Machines that could not be made. They count in the target until they are deleted. */
  failed: { id: string; error: Refusal }[];
}

export class GroupCloud {
  readonly groups: CloudGroup[] = [];
  readonly #machines: Machines;
  #serial = 0;

  constructor(machines: Machines) {
    this.#machines = machines;
  }

  add(spec: SimGroup): void {
    const group = { ...spec, target: 0, enabled: true, failed: [] };
    this.groups.push(group);
    this.resize(group, spec.size);
  }

  named(name: string): CloudGroup {
    const group = this.groups.find((each) => each.name === name);
    if (!group) throw new Error(`NodeGroup "${name}", not found`);
    return group;
  }

  active({ name }: CloudGroup): PoolMachine[] {
    return this.#machines.live(name).filter(({ state }) => state !== 'shutting-down');
  }

  /** With a target below its machines, the cloud ends the oldest, whatever runs on them. */
  resize(group: CloudGroup, target: number): void {
    group.target = target;
    const active = this.active(group);
    group.failed = group.failed.slice(0, Math.max(0, target - active.length));
    for (const machine of active.slice(0, Math.max(0, active.length - target))) this.#machines.end(machine);
    for (let count = active.length + group.failed.length; count < target; count++) this.#make(group);
  }

  /** Ends the machine if it is still there. The target falls either way. */
  delete(group: CloudGroup, providerId: string): void {
    const machine = this.active(group).find((each) => each.providerId === providerId);
    if (machine) this.#machines.end(machine);
    group.failed = group.failed.filter(({ id }) => id !== providerId);
    this.resize(group, group.target - 1);
  }

  instances(group: CloudGroup): Sparse<WireInstance>[] {
    const { running, creating, deleting } = INSTANCE_STATE;
    const stateOf = ({ state }: PoolMachine) =>
      state === 'pending' ? creating : state === 'shutting-down' ? deleting : running;
    return [
      ...this.#machines
        .live(group.name)
        .filter((machine) => this.#machines.isListed(machine))
        .map((machine) => ({ id: machine.providerId, status: { state: stateOf(machine), error: {} } })),
      ...group.failed.map(({ id, error }) => ({
        id,
        status: { state: creating, error: { ...error, errorClass: ERROR_CLASS.outOfResources } },
      })),
    ];
  }

  #make(group: CloudGroup): void {
    const serial = ++this.#serial;
    const providerId = `simcloud://${4_700_000 + serial}`;
    const names = { pool: group.name, serial, providerId, nodeName: `${group.name}-${serial}` };
    const made = this.#machines.make(machineOrder(group, names));
    if (typeof made === 'string') group.failed.push({ id: `failed-${group.name}-${serial}`, error: REFUSALS[made] });
  }
}
