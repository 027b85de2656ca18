/** AKS, Compute, Resource Graph and the Retail Prices API, on one port. */
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ApiError, FaultPlan, THROTTLED } from '../faults.ts';
import { Machines } from '../pools/machines.ts';
import type { Reserving } from '../pools/reservations.ts';
import { type Route, startRestServer } from '../pools/rest-server.ts';
import type { PoolSimulator, SimulatorOptions } from '../simulator.ts';
import { type AgentPool, AgentPools } from './agent-pools.ts';
import { ACTIONS, type AksLimits, aksRoutes, RESOURCE_GROUP } from './aks-routes.ts';
import { computeRoutes } from './compute-routes.ts';
import { usagesRoute } from './quotas.ts';
import { priceRows, SIZES, SUBSCRIPTION } from './market.ts';
import { admit, countOf, NODE_GROUP, setCount, taintsOf } from './pool-settings.ts';
import { type AzureReservation, groupIdOf } from './reservations.ts';
import { taintPolicy } from './taint-policy.ts';
import { pageOf, rateLimit, refusal } from './wire.ts';

const PRICES = '/api/retail/prices';
/** Azure gives 30 s. */
const NOTICE_MS = 5000;

export interface AksSimulator extends PoolSimulator, Reserving<AzureReservation> {
  agentPools: AgentPools;
  limits: AksLimits;
  /** Enforces AKS's limit on calls. Without it there is none, since the simulator does minutes' work in a moment. */
  limitCalls(): void;
  /** How many calls it has answered with a 429. */
  throttled: number;
  /** What it answers with. Tests may change them. */
  prices: object[];
  evictionRates: { size: string; range: string }[];
  grants: { actions: string[]; notActions: string[] }[];
}

const guarded =
  (token: string) =>
  (route: Route): Route => ({
    ...route,
    run(call) {
      if (call.headers.authorization !== `Bearer ${token}`)
        throw new ApiError('InvalidAuthenticationToken', 'The access token is invalid.', 401);
      if (!call.query.has('api-version')) throw new ApiError('MissingApiVersionParameter', 'No api-version was given.');
      return route.run(call);
    },
  });

export async function startAksSimulator(options: SimulatorOptions): Promise<AksSimulator> {
  const { cluster, directory, host } = options;
  const [token, accessTokenFile] = [randomUUID(), join(directory, 'azure-token')];
  await writeFile(accessTokenFile, `${token}\n`, { mode: 0o600 });

  const faults = new FaultPlan();
  const machines = new Machines(options, faults);
  const pools = new AgentPools(machines, faults);
  const limits: AksLimits = { refusedZones: [] };
  const addForeign = (name: string, mode: string) =>
    pools.addForeign(name, admit({ mode, count: 1, vmSize: 'Standard_D2s_v5' }));
  addForeign('system', 'System');

  let apply: Parameters<NonNullable<PoolSimulator['manage']>>[0] | undefined;
  // AKS keeps the labels of every pool. Only a reserved node gives Neap a reason to change one.
  const prepare = async ({ name, settings }: AgentPool) =>
    apply?.(...taintPolicy(name, taintsOf(settings), settings.capacityReservationGroupID ? settings.nodeLabels : {}));
  const permissions: Route = {
    method: 'GET',
    path: /\/providers\/Microsoft\.Authorization\/permissions$/,
    action: 'ListPermissions',
    run: () => ({ json: { value: simulator.grants } }),
  };
  const prices: Route = {
    method: 'GET',
    path: new RegExp(`^${PRICES}$`),
    action: 'ListPrices',
    run(call) {
      const { value, nextLink = null } = pageOf(call, PRICES, simulator.prices, 40);
      return { json: { Items: value, Count: value.length, NextPageLink: nextLink } };
    },
  };
  const evictionRates: Route = {
    method: 'POST',
    path: /^\/providers\/Microsoft\.ResourceGraph\/resources$/,
    action: 'ListEvictionRates',
    run({ body }) {
      const start = Number((JSON.parse(body) as { options?: { $skipToken?: string } }).options?.$skipToken ?? 0);
      const [rows, end] = [simulator.evictionRates, start + 10];
      return { json: { data: rows.slice(start, end), $skipToken: end < rows.length ? String(end) : undefined } };
    },
  };
  const managed = [
    ...aksRoutes({ cluster, pools, limits, prepare }),
    ...computeRoutes(pools, machines),
    ...pools.reservations.routes(),
    usagesRoute(machines),
    permissions,
    evictionRates,
  ];
  const server = await startRestServer({
    routes: [...managed.map(guarded(token)), prices],
    faults,
    refusal(error) {
      if (error.code === THROTTLED) simulator.throttled++;
      return refusal(error);
    },
  });

  function machine(id: string) {
    const found = machines.all.find((each) => each.id === id);
    if (!found) throw new Error(`there is no machine ${id}`);
    return found;
  }

  const { origin: endpoint, calls } = server;
  const simulator: AksSimulator = {
    config: {
      cloud: 'aks',
      azure: {
        subscription: SUBSCRIPTION,
        resourceGroup: RESOURCE_GROUP,
        endpoint,
        pricesEndpoint: endpoint,
        accessTokenFile,
        callsPerMinute: 60_000,
      },
    },
    env: { NO_PROXY: '127.0.0.1' },
    providerIdPrefix: `azure:///subscriptions/${SUBSCRIPTION}/resourceGroups/${NODE_GROUP}/providers/Microsoft.Compute/virtualMachines/`,
    calls,
    faults,
    actions: ACTIONS,
    agentPools: pools,
    limits,
    throttled: 0,
    limitCalls: () => void (limits.spendCall = rateLimit(60, 1000)),
    prices: priceRows(),
    evictionRates: SIZES.map(({ name }) => ({ size: name.toLowerCase(), range: '0-5' })),
    grants: [{ actions: ['*'], notActions: [] }],
    instances: () => [...machines.all],
    live: () => machines.live(),
    mutations: () => calls.filter(({ action }) => !/^(Get|List)/.test(action)),
    pools: () =>
      [...pools.all.values()]
        .filter(({ foreign }) => !foreign)
        .map(({ name, settings }) => ({ name, target: countOf(settings) })),
    manage: (given) => void (apply = given),
    addForeignPool: (name) => addForeign(name, 'User'),
    // The pool's count stays as it is, and nothing takes the machine's place.
    terminate: (id) => machines.end(machine(id)),
    reservations: pools.reservations.all,

    reserve(reservation) {
      pools.reservations.all.push(reservation);
      return { azure: { capacityReservationGroups: [groupIdOf(reservation)] } };
    },

    preempt(id) {
      const victim = machine(id);
      for (const type of ['VMEventScheduled', 'PreemptionScheduled'])
        host.report?.(victim.providerId, { type, status: 'True', reason: type, message: 'Preempt Scheduled' });
      machines.later(NOTICE_MS, () => machines.end(victim));
    },

    occupy(name) {
      const pool = pools.get(name);
      const operation = pools.begin(pool, 'UpgradingNodeImageVersion');
      return () => pools.finish(pool, operation);
    },

    resize(name, target) {
      const pool = pools.get(name);
      pools.reconcile(pool, 'Scaling');
      setCount(pool.settings, target);
    },

    stop() {
      faults.clear();
      machines.stop();
      return server.stop();
    },
  };
  return simulator;
}
