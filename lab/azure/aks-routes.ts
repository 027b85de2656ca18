/** The Microsoft.ContainerService API. */
import * as z from 'zod';
import { ApiError } from '../faults.ts';
import type { Call, Reply, Route } from '../pools/rest-server.ts';
import { type AgentPool, type AgentPools, type Operation, vmsOf } from './agent-pools.ts';
import { REGION, SUBSCRIPTION } from './market.ts';
import { admit, countOf, NODE_GROUP } from './pool-settings.ts';
import { pageOf, rateLimit } from './wire.ts';

export const RESOURCE_GROUP = 'lab';
export const ACTIONS = {
  create: 'CreateAgentPool',
  grow: 'UpdateAgentPool',
  remove: 'DeleteMachines',
  delete: 'DeleteAgentPool',
  abort: 'AbortOperation',
  list: 'ListAgentPools',
};

const GROUP = `/subscriptions/${SUBSCRIPTION}/resourceGroups/${RESOURCE_GROUP}`;
const CLUSTERS = `${GROUP}/providers/Microsoft.ContainerService/managedClusters`;
const OPERATIONS = `/subscriptions/${SUBSCRIPTION}/providers/Microsoft.ContainerService/locations/${REGION}/operations`;

export interface AksLimits {
  /** Counts a call on node pools, other than a PUT, against the subscription's limit. */
  spendCall?: () => void;
  /** Zones that Compute lists, and in which AKS makes no pool. */
  refusedZones: string[];
}

interface Service {
  cluster: { name: string; version: string };
  pools: AgentPools;
  limits: AksLimits;
  /** A new pool is not ready before this has settled. */
  prepare: (pool: AgentPool) => Promise<unknown>;
}

function checkConditions({ headers }: Call, pool: AgentPool | undefined): void {
  const [match, noneMatch] = [headers['if-match'], headers['if-none-match']];
  if ((match !== undefined && match !== pool?.eTag) || (noneMatch === '*' && pool))
    throw new ApiError('PreconditionFailed', 'The ETag does not meet the condition.', 412);
}

const accepted = ({ origin }: Call, { id }: Operation, status = 202, json?: object): Reply => ({
  status,
  headers: { 'azure-asyncoperation': `${origin}${OPERATIONS}/${id}?api-version=2017-08-31` },
  json,
});

export function aksRoutes({ cluster, pools, limits, prepare }: Service): Route[] {
  const id = `${CLUSTERS}/${cluster.name}`;
  const spendPut = rateLimit(20, 60_000);

  const propertiesOf = ({ settings, eTag, state, operation }: AgentPool) => ({
    orchestratorVersion: cluster.version,
    ...settings,
    eTag,
    provisioningState: state,
    powerState: { code: 'Running' },
    nodeImageVersion: 'AKSUbuntu-2404gen2containerd-202606.01.0',
    status: state === 'Failed' ? { provisioningError: operation?.error } : undefined,
  });
  const shown = (pool: AgentPool) => ({
    id: `${id}/agentPools/${pool.name}`,
    name: pool.name,
    properties: propertiesOf(pool),
  });

  function put(call: Call): Reply {
    const { pool: name = '' } = call.params;
    const old = pools.all.get(name);
    spendPut(name);
    if (!/^[a-z][a-z0-9]{0,11}$/.test(name)) throw new ApiError('InvalidParameter', `${name} is not a pool's name.`);
    checkConditions(call, old);
    if (old) pools.refuseIfBusy(old);
    const settings = admit((JSON.parse(call.body) as { properties?: unknown }).properties, old?.settings);
    const zone = old ? undefined : settings.availabilityZones?.find((each) => limits.refusedZones.includes(each));
    if (zone) throw new ApiError('AvailabilityZoneNotSupported', `The zone(s) '${zone}' is not supported.`);
    if (!old || countOf(settings) > countOf(old.settings)) pools.reservations.check(settings);
    pools.checkQuota(settings, old ? vmsOf(old).length : 0);
    if (!old) {
      const pool = pools.add(name, settings);
      return accepted(call, pools.reconcile(pool, 'Creating', prepare(pool)), 201, shown(pool));
    }
    const state = countOf(settings) === countOf(old.settings) ? 'Updating' : 'Scaling';
    old.settings = settings;
    return accepted(call, pools.reconcile(old, state), 200, shown(old));
  }

  function remove(call: Call): Reply {
    const pool = pools.all.get(call.params.pool ?? '');
    if (!pool) return { status: 204 };
    checkConditions(call, pool);
    return accepted(call, pools.delete(pool));
  }

  function deleteMachines(call: Call): Reply {
    const { machineNames } = z.object({ machineNames: z.array(z.string()) }).parse(JSON.parse(call.body));
    return accepted(call, pools.deleteMachines(pools.get(call.params.pool), machineNames));
  }

  function listMachines(call: Call): Reply {
    const pool = pools.get(call.params.pool);
    const machines = vmsOf(pool).map(({ name, resourceId }) => ({ name, properties: { resourceId } }));
    return { json: pageOf(call, `${id}/agentPools/${pool.name}/machines`, machines, 10) };
  }

  const describe = (): Reply => ({
    json: {
      id,
      name: cluster.name,
      location: REGION,
      identity: { type: pools.reservations.clusterIdentity },
      properties: {
        kubernetesVersion: cluster.version,
        nodeResourceGroup: NODE_GROUP,
        networkProfile: { networkPlugin: 'azure', networkPluginMode: 'overlay', networkDataplane: 'cilium' },
        agentPoolProfiles: [...pools.all.values()].map((pool) => ({ name: pool.name, ...propertiesOf(pool) })),
      },
    },
  });

  const route = (method: string, rest: string, action: Route['action'], run: Route['run']): Route => ({
    method,
    path: new RegExp(`^${CLUSTERS}/(?<cluster>[^/]+)${rest}$`),
    action,
    run(call) {
      if (rest !== '' && method !== 'PUT') limits.spendCall?.();
      if (call.params.cluster === cluster.name) return run(call);
      throw new ApiError('ResourceNotFound', `The cluster ${call.params.cluster} was not found.`, 404);
    },
  });
  const ONE = '/agentPools/(?<pool>[^/]+)';
  return [
    route('GET', '', 'GetCluster', describe),
    route('GET', '/agentPools', ACTIONS.list, (call) => ({
      json: pageOf(call, `${id}/agentPools`, [...pools.all.values()].map(shown), 3),
    })),
    route('GET', ONE, 'GetAgentPool', ({ params }) => ({ json: shown(pools.get(params.pool)) })),
    route('PUT', ONE, ({ params }) => (pools.all.has(params.pool ?? '') ? ACTIONS.grow : ACTIONS.create), put),
    route('DELETE', ONE, ACTIONS.delete, remove),
    route('POST', `${ONE}/deleteMachines`, ACTIONS.remove, deleteMachines),
    route('POST', `${ONE}/abort`, ACTIONS.abort, (call) => accepted(call, pools.abort(pools.get(call.params.pool)))),
    route('GET', `${ONE}/machines`, 'ListMachines', listMachines),
    {
      method: 'GET',
      path: new RegExp(`^${OPERATIONS}/(?<id>[^/]+)$`),
      action: 'GetOperation',
      run({ params }) {
        const json = pools.operations.get(params.id ?? '');
        if (!json) throw new ApiError('NotFound', 'The operation was not found.', 404);
        return { json };
      },
    },
  ];
}
