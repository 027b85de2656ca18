/**
 * The calls that change a pool. Given a count below the number of VMs, AKS chooses which to delete, so no such count is
 * sent.
 */
import * as agentPools from '@azure/arm-containerservice/api/agentPools';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { messageOf } from '../../model/text/errors.ts';
import { counted } from '../../model/text/wording.ts';
import type { Growth, PoolCall, PoolSpec } from '../../model/clouds/pool-provider.ts';
import { DONE, refused, retry } from '../pools/outcomes.ts';
import type { Azure } from './clients.ts';
import type { AksCluster } from './cluster.ts';
import { AzureFault, hasStatus, oneLine } from './errors.ts';
import type { AksInventory, Reading } from './inventory.ts';
import { start } from './operations.ts';
import { hasPlainVms, newPool, withCount } from './pool-body.ts';
import { azureReservationId, groupIdsOf, readAzureReservations } from './reservations.ts';

/** `start` does not throw, so whatever is caught here came from a read, and nothing was changed. */
const unread = (error: unknown): PoolCall => ({
  kind: 'retry',
  message: oneLine(messageOf(error)),
  afterMs: error instanceof AzureFault ? error.afterMs : undefined,
});

export class Changes {
  readonly #azure: Azure;
  readonly #inventory: AksInventory;
  readonly #cluster: () => Promise<AksCluster>;

  constructor(azure: Azure, inventory: AksInventory, cluster: () => Promise<AksCluster>) {
    this.#azure = azure;
    this.#inventory = inventory;
    this.#cluster = cluster;
  }

  /** Without the condition, a repeat would set a pool that has grown since back to no machines. */
  create(spec: PoolSpec): Promise<PoolCall> {
    const send = async (cluster: AksCluster) => {
      const groupId = groupIdsOf(spec.settings.azure).find((id) => azureReservationId(id, spec) === spec.reservationId);
      const refusal = await this.#overAllocation(groupId, spec.reservationId, 1);
      if (refusal) return refusal;
      const body = { ...newPool(spec, this.#azure.cluster, cluster), capacityReservationGroupID: groupId };
      return start((options) =>
        agentPools.createOrUpdate(...this.#at(spec.name), body, { ...options, ifNoneMatch: '*' }),
      );
    };
    return this.#cluster().then(send).catch(unread);
  }

  grow(name: string, { from, to }: Growth): Promise<PoolCall> {
    return this.#onFresh(name, async (reading) => {
      if (reading.pool.busy) return retry(`pool ${name} is busy`);
      if (reading.pool.target !== from || to <= from) return retry(`pool ${name} has changed`);
      const { pool, raw } = reading;
      // By the label too, since AKS makes a pool without the group if that is empty by then.
      const reservationId = pool.reservationId ?? raw.nodeLabels?.[LABEL.reservation];
      const refusal = await this.#overAllocation(pool.reservationSource, reservationId, to - from);
      return refusal ?? this.#setCount(reading, to);
    });
  }

  remove(name: string, machineIds: readonly string[]): Promise<PoolCall & { machineIds?: string[] }> {
    return this.#onFresh(name, async ({ pool, vms }) => {
      const left = vms.filter(({ id, state }) => machineIds.includes(id) && state !== 'deleting').map(({ id }) => id);
      if (left.length === 0) return DONE;
      if (pool.busy) return retry(`pool ${name} is busy`);
      const { unnamed, ...call } = await this.#deleteMachines(name, left);
      return { ...call, machineIds: machineIds.filter((id) => !unnamed.includes(id)) };
    });
  }

  takeBack(name: string): Promise<PoolCall> {
    return this.#onFresh(name, async (reading) => {
      const { pool, raw, vms } = reading;
      if (pool.target <= vms.filter(({ state }) => state === 'real').length) return DONE;
      if (vms.some(({ changing }) => changing)) return retry(`VMs of pool ${name} are still being made or deleted`);
      // AKS may go on trying for an hour. Neap must not abort an upgrade, or any other operation that it did not start.
      if (raw.provisioningState === 'Scaling')
        return start((options) => agentPools.abortLatestOperation(...this.#at(name), options));
      if (pool.busy) return retry(`pool ${name} is busy`);

      // These count as VMs in a scale-in, which would be as likely to take a working one.
      const unallocated = vms.filter(({ state }) => state === 'unallocated').map(({ id }) => id);
      if (unallocated.length === 0) return this.#setCount(reading, vms.length);
      const { unnamed, ...call } = await this.#deleteMachines(name, unallocated);
      return unnamed.length < unallocated.length ? call : retry(`AKS does not list the failed VMs of pool ${name}`);
    });
  }

  delete(name: string): Promise<PoolCall> {
    const send = async (reading: Reading) => {
      const { pool, raw, vms } = reading;
      if (pool.busy) return retry(`pool ${name} is busy`);
      // A pool whose creation failed may have no list of machines to ask for.
      if (pool.target > 0 || vms.length > 0 || (!pool.broken && (await this.#inventory.mostVms(reading)) > 0))
        return retry(`pool ${name} is not empty`);
      return start((options) => agentPools.$delete(...this.#at(name), { ...options, ifMatch: raw.eTag }));
    };
    return this.#onFresh(name, send, DONE);
  }

  /** Refuses VMs that were planned as paid for, and that Azure would sell at the on-demand price. */
  async #overAllocation(groupId: string | undefined, id: string | undefined, count: number) {
    if (id === undefined) return undefined;
    if (!groupId) return refused('configuration', `the pool is not in the group of reservation ${id}`);
    try {
      const { reservations } = await readAzureReservations(this.#azure, groupId);
      const found = reservations.find((each) => each.id === id);
      if (!found) return refused('capacity', `reservation ${id} is gone`);
      if (found.available >= count) return undefined;
      return refused('capacity', `reservation ${id} has room for ${counted(found.available, 'VM')}, not for ${count}`);
    } catch (error) {
      if (hasStatus(error, 403)) return refused('configuration', error.message);
      throw error;
    }
  }

  async #setCount(reading: Reading, count: number): Promise<PoolCall> {
    const { pool, raw } = reading;
    const scale = raw.virtualMachinesProfile?.scale;
    if (raw.enableAutoScaling || scale?.autoscale?.length)
      return refused('configuration', `AKS's own autoscaler has been turned on for pool ${pool.name}; turn it off`);
    if (hasPlainVms(raw) && scale?.manual?.length !== 1)
      return refused('configuration', `pool ${pool.name} has been given more VM sizes than one; remove the others`);
    if (!raw.eTag)
      return refused('configuration', `AKS gave no ETag for pool ${pool.name}, so its count cannot be changed safely`);
    if (count < pool.target && (await this.#inventory.mostVms(reading)) > count)
      return retry(`Azure's counts of the VMs in pool ${pool.name} do not agree yet`);
    const body = withCount(raw, count);
    return start((options) =>
      agentPools.createOrUpdate(...this.#at(pool.name), body, { ...options, ifMatch: raw.eTag }),
    );
  }

  /** `unnamed`: those that AKS does not list, and so cannot be asked to delete. */
  async #deleteMachines(pool: string, ids: string[]): Promise<PoolCall & { unnamed: string[] }> {
    const listed = (await this.#inventory.names(pool)).filter(({ id = '', name }) => name && ids.includes(id));
    const unnamed = ids.filter((id) => !listed.some((machine) => machine.id === id));
    if (listed.length === 0) return { ...retry(`AKS does not list ${ids[0]} in pool ${pool} yet`), unnamed };
    const machineNames = listed.flatMap(({ name }) => name ?? []);
    const call = await start((options) => agentPools.deleteMachines(...this.#at(pool), { machineNames }, options));
    return { ...call, unnamed };
  }

  /** A PUT needs the whole pool and its ETag, and what the caller has read may be old. */
  async #onFresh(
    name: string,
    change: (reading: Reading) => Promise<PoolCall>,
    ifGone = retry(`pool ${name} is gone`),
  ): Promise<PoolCall> {
    try {
      const found = await this.#inventory.readAtOnce(name);
      if (found === 'foreign') return refused('configuration', `pool ${name} is not Neap's`);
      return found ? await change(found) : ifGone;
    } catch (error) {
      return unread(error);
    }
  }

  #at(pool: string) {
    const { aks, resourceGroup, cluster } = this.#azure;
    return [aks, resourceGroup, cluster, pool] as const;
  }
}
