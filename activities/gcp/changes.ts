/**
 * The calls that change a pool. Machines are added and removed by name, so no call depends on a size that may be stale.
 */
import { hash } from 'node:crypto';
import { messageOf } from '../../model/text/errors.ts';
import { labelCharacters, MAX_LABEL_CHARACTERS } from '../../model/clouds/gcp/limits.ts';
import { gceTypeName } from '../../model/clouds/gcp/machines.ts';
import type { PoolApi, PoolCall, PoolSpec } from '../../model/clouds/pool-provider.ts';
import { DONE, refused, retry } from '../pools/outcomes.ts';
import { usableIn } from '../pools/reservations.ts';
import type { GkeCatalog } from './catalog.ts';
import { type FaultKind, isKind, failedGcpCall } from './errors.ts';
import type { Google } from './google.ts';
import { groupPath, type GroupRef, listVms, type ManagedInstance } from './groups.ts';
import { homeZoneOf, isBusy, type GroupInstances, readGroupInstances, readNodePool, targetOf } from './inventory.ts';
import { isOurs } from './labels.ts';
import { computeOperation, started } from './operations.ts';
import { poolRequest, withinLabelLimit } from './pool-request.ts';
import { inReservation, readGceReservations, selectGceReservations } from './reservations.ts';

const MAX_IN_GROUP = 1000;
const MAX_IN_CALL = 1000;
const MAX_NAME_LENGTH = 63;

/** The same token gives the same names, which the group refuses to make twice. GKE expects the group's prefix. */
export function instanceNames(base: string, token: string, count: number): string[] {
  const length = Math.min(8, MAX_NAME_LENGTH - base.length - 1);
  const first = parseInt(hash('sha256', token).slice(0, 12), 16);
  return Array.from(
    { length: count },
    (_, index) => `${base}-${(first + index).toString(36).padStart(length, '0').slice(-length)}`,
  );
}

/** For a fault in the reads before a call, when nothing has been sent. */
const unsent = (error: unknown) => (isKind(error, 'rejected') ? failedGcpCall(error) : retry(messageOf(error)));
const failing = (done?: FaultKind) => (error: unknown) => failedGcpCall(error, done);

type Changes = Pick<PoolApi, 'create' | 'grow' | 'remove' | 'takeBack' | 'delete'>;

export function createChanges(google: Google, catalog: GkeCatalog): Changes {
  /** Reads the pool again, and calls `decide` only if the pool is Neap's and no operation is running on it. */
  function withPool<T extends PoolCall>(
    name: string,
    decide: (poolGroups: GroupInstances[], zone: string) => Promise<T> | T,
  ) {
    const read = async () => {
      const pool = await readNodePool(google, name);
      if (!pool || !isOurs(pool, google.cluster)) return refused('stale', `pool ${name} is gone, or is not Neap's`);
      if (isBusy(pool)) return retry(`pool ${name} is ${pool.status}`);
      return decide(await readGroupInstances(google, pool), homeZoneOf(pool));
    };
    return read().catch(unsent);
  }

  const callGroup = (group: GroupRef, verb: string, body: object, requestId?: string) =>
    google
      .rest(
        `instanceGroupManagers.${verb}`,
        { method: 'POST', path: `${groupPath(group)}/${verb}`, query: { requestId }, body },
        computeOperation,
      )
      .then((operation) => started(group.zone, operation));

  /**
   * Deletes from one instance group only, since a call goes to one group. Undefined if no managed instance is `chosen`.
   */
  async function deleteInstances(poolGroups: GroupInstances[], chosen: (instance: ManagedInstance) => boolean) {
    const { group, managedInstances } = poolGroups.find((each) => each.managedInstances.some(chosen)) ?? {};
    if (!group || !managedInstances) return undefined;
    const names = managedInstances.filter(chosen).map(({ name }) => name);
    const machineIds = names.slice(0, MAX_IN_CALL);
    const instances = machineIds.map((name) => `zones/${group.zone}/instances/${name}`);
    const body = { instances, skipInstancesOnValidationError: true };
    return { call: await callGroup(group, 'deleteInstances', body).catch(failing()), machineIds };
  }

  /** Read now, since a pool takes minutes to make, and GKE makes an empty one whatever has become of its reservation. */
  async function reservationFor({ settings: { gcp }, zone, reservationId }: PoolSpec) {
    const sources = {
      machinesIn: catalog.machinesIn,
      listing: (source: string) => readGceReservations(google, source),
    };
    const selections = await selectGceReservations(google, { gcp, zones: [zone] }, sources);
    return usableIn(selections).find(({ id, available }) => id === reservationId && available > 0);
  }

  const create: Changes['create'] = async (spec) => {
    const [cluster, machines] = await Promise.all([catalog.cluster(), catalog.machinesIn(spec.zone)]);
    if (machines.length === 0) return retry(`the types of ${spec.zone} could not be read`);
    const machine = machines.find((each) => gceTypeName(each) === spec.instanceType);
    if (!machine) return refused('capacity', `${spec.instanceType} is not sold in ${spec.zone}`);
    const reservation = spec.capacityType === 'reserved' && (await reservationFor(spec));
    if (reservation === undefined) return refused('capacity', `reservation ${spec.reservationId} is full, or is gone`);
    const plain = poolRequest(google, spec, machine, cluster);
    const nodePool = withinLabelLimit(reservation ? inReservation(google, plain, reservation) : plain);
    const characters = labelCharacters(nodePool.config?.labels ?? {});
    if (characters > MAX_LABEL_CHARACTERS)
      return refused('configuration', `the labels have ${characters} characters; GKE allows ${MAX_LABEL_CHARACTERS}`);
    // GKE takes no token. The pool's name is what keeps a repeat from making another.
    return google
      .container('createNodePool', (gke, once) => gke.createNodePool({ parent: google.clusterPath, nodePool }, once))
      .then((operation) => started('gke', operation), failing('exists'));
  };

  return {
    create: (spec, token) => create(spec, token).catch(unsent),

    grow: ({ name }, { from, to, token }) =>
      withPool(name, (poolGroups, zone) => {
        if (targetOf(poolGroups) !== from) return retry(`pool ${name} has changed`);
        const group = poolGroups.find((each) => each.group.zone === zone)?.group;
        if (!group) return refused('configuration', `pool ${name} has no instance group in ${zone}`);
        if (group.targetSize + to - from > MAX_IN_GROUP)
          return refused('capacity', `pool ${name} would have more than ${MAX_IN_GROUP} machines`);
        const instances = instanceNames(group.baseInstanceName, token, to - from).map((each) => ({ name: each }));
        return callGroup(group, 'createInstances', { instances }, token).catch(failing('exists'));
      }),

    remove: ({ name }, ids) =>
      withPool(name, async (poolGroups) => {
        const taken = await deleteInstances(
          poolGroups,
          (instance) => ids.includes(instance.name) && instance.state !== 'terminating',
        );
        return taken ? { ...taken.call, machineIds: taken.machineIds } : DONE;
      }),

    takeBack: ({ name }) =>
      withPool(name, async (poolGroups) => {
        const taken = await deleteInstances(poolGroups, ({ state }) => state === 'empty');
        return (
          taken?.call ?? retry(`pool ${name} has no failed instance to delete: its machines are still being created`)
        );
      }),

    // GKE would delete a pool's machines with it.
    delete: ({ name }) =>
      withPool(name, async (poolGroups, zone) => {
        // That a pool names no group does not prove that it has no VM.
        const count = poolGroups.length > 0 ? targetOf(poolGroups) : (await listVms(google, zone, 'pool', name)).length;
        if (count > 0) return retry(`pool ${name} is not empty`);
        const request = { name: `${google.clusterPath}/nodePools/${name}` };
        return google
          .container('deleteNodePool', (gke, once) => gke.deleteNodePool(request, once))
          .then((operation) => started('gke', operation), failing('missing'));
      }),
  };
}
