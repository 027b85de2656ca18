/** GKE, with the parts of Compute Engine and Billing behind it, on one address. */
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ApiError, FaultPlan } from '../faults.ts';
import { Machines } from '../pools/machines.ts';
import type { Reserving } from '../pools/reservations.ts';
import { type Route, startRestServer } from '../pools/rest-server.ts';
import type { PoolSimulator, SimulatorOptions } from '../simulator.ts';
import { computeRoutes } from './compute-routes.ts';
import { containerRoutes } from './container-routes.ts';
import { regionRoute } from './quotas.ts';
import { Project, STATUS } from './project.ts';
import type { GceReservation } from './reservations.ts';
import { PROJECT, REGION, ZONES } from './stock.ts';
import { refusal } from './wire.ts';

export const NODE_ACCOUNT = `nodes@${PROJECT}.iam.gserviceaccount.com`;
const SHUTTING_DOWN = { type: 'Ready', status: 'False', reason: 'KubeletNotReady', message: 'node is shutting down' };

const ACTIONS = {
  create: 'createNodePool',
  grow: 'instanceGroupManagers.createInstances',
  remove: 'instanceGroupManagers.deleteInstances',
  delete: 'deleteNodePool',
  list: 'listNodePools',
};
const MUTATIONS = [ACTIONS.create, ACTIONS.grow, ACTIONS.remove, ACTIONS.delete, 'instanceTemplates.delete'];

export interface GkeOptions extends SimulatorOptions {
  /** A zone makes the cluster zonal. */
  location?: string;
  /** How long a preempted machine has left, and how long its group then takes to make it again. */
  noticeMs?: number;
}

export interface GkeSimulator extends PoolSimulator, Reserving<GceReservation> {
  project: Project;
}

const guarded =
  (token: string) =>
  (route: Route): Route => ({
    ...route,
    run(call) {
      if (call.headers.authorization === `Bearer ${token}`) return route.run(call);
      throw new ApiError('authError', 'Request had invalid authentication credentials.', 401);
    },
  });

export async function startGkeSimulator(options: GkeOptions): Promise<GkeSimulator> {
  const { cluster, host, location = REGION, noticeMs = 5000 } = options;
  const faults = new FaultPlan();
  const machines = new Machines(options, faults);
  const project = new Project({ ...cluster, version: `${cluster.version}.1-gke.100`, location }, machines);
  const config = { machineType: 'e2-standard-2', serviceAccount: NODE_ACCOUNT };
  const addForeign = (name: string) => project.addPool({ name, locations: ZONES.slice(0, 1), config }, true);
  addForeign('default-pool');

  const [token, accessTokenFile] = [randomUUID(), join(options.directory, 'gcp-token')];
  await writeFile(accessTokenFile, token);
  const routes = [...containerRoutes(project), ...computeRoutes(project, faults), regionRoute(machines)].map(
    guarded(token),
  );
  const server = await startRestServer({ routes, faults, refusal });

  function find(id: string) {
    const machine = machines.live().find((each) => each.id === id);
    const group = machine && project.pool(machine.pool).group;
    const place = group?.places.find(({ name }) => name === id);
    if (!machine || !group || !place) throw new Error(`there is no live machine ${id}`);
    return { machine, group, place };
  }

  return {
    project,
    config: { cloud: 'gke', gcp: { project: PROJECT, location, endpoint: server.origin, accessTokenFile } },
    env: { METADATA_SERVER_DETECTION: 'none' },
    calls: server.calls,
    faults,
    actions: ACTIONS,
    mutations: () => server.calls.filter(({ action }) => MUTATIONS.includes(action)),
    instances: () => [...machines.all],
    live: () => machines.live(),
    pools: () =>
      [...project.pools.values()]
        .filter(({ foreign }) => !foreign)
        .map(({ wire, group }) => ({ name: wire.name, target: group.targetSize })),
    addForeignPool: (name) => addForeign(name).group.addBystander(),
    reservations: project.reservations.all,

    reserve(reservation) {
      project.reservations.all.push(reservation);
      const { project: owner, name } = reservation;
      return { gcp: { reservations: [owner ? `projects/${owner}/reservations/${name}` : name] } };
    },

    occupy(name) {
      const pool = project.pool(name);
      pool.status = STATUS.RECONCILING;
      return () => void (pool.status = STATUS.RUNNING);
    },

    resize(name, target) {
      const { group } = project.pool(name);
      while (group.targetSize < target) group.add();
    },

    // Through its group, which would otherwise make it again.
    terminate(id) {
      const { group, place } = find(id);
      group.delete(place);
    },

    preempt(id) {
      const { machine, group, place } = find(id);
      host.report?.(machine.providerId, SHUTTING_DOWN);
      machines.later(noticeMs, () => group.recreate(place, noticeMs));
    },

    stop() {
      faults.clear();
      machines.stop();
      return server.stop();
    },
  };
}
