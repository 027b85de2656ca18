/** The part of the OKE, Compute and Limits APIs that Neap uses, and the public price list. */
import type { models } from 'oci-containerengine';
import { ApiError } from '../faults.ts';
import type { Machines } from '../pools/machines.ts';
import type { Call, Reply, Route } from '../pools/rest-server.ts';
import { DOMAINS, imagesFor, ocid, priceList, SHAPES } from './catalog.ts';
import type { NodePools, Place, SimPool, Work } from './node-pools.ts';
import { validate } from './pool-settings.ts';
import { availabilityRoute, LIMIT_NAMES } from './quotas.ts';

export const CLUSTER_ID = ocid('cluster', 'aaaaaaaalab');
export const COMPARTMENT_ID = 'ocid1.compartment.oc1..aaaaaaaalab';
const PAGE = 3;

const NODE_STATES: Record<string, string> = { pending: 'CREATING', 'shutting-down': 'DELETING', terminated: 'DELETED' };

function found<T>(thing: T | undefined | false): T {
  if (thing) return thing;
  throw new ApiError('NotAuthorizedOrNotFound', 'Authorization failed or requested resource not found.', 404);
}

function paged({ query }: Call, items: unknown[]): Reply {
  found(query.get('compartmentId') === COMPARTMENT_ID);
  const ordered = query.get('sortOrder') === 'DESC' ? items.toReversed() : items;
  const start = Number(query.get('page') ?? 0);
  const more = start + PAGE < items.length;
  return { json: ordered.slice(start, start + PAGE), headers: more ? { 'opc-next-page': `${start + PAGE}` } : {} };
}

// OCI writes what is not set as null.
const nodeOf = ({ machine, error }: Place, { foreign }: SimPool) => ({
  id: machine?.providerId ?? null,
  privateIp: machine?.nodeName ?? null,
  // OKE calls a node active once it has registered, and the machine of someone else's pool has no kubelet here.
  lifecycleState: machine && !foreign ? (NODE_STATES[machine.state] ?? 'ACTIVE') : 'CREATING',
  nodeError: error ?? null,
});

const summaryOf = ({ id, details, state, size }: SimPool) => ({
  ...details,
  id,
  lifecycleState: state,
  nodeShapeConfig: details.nodeShapeConfig ?? null,
  nodeConfigDetails: { ...details.nodeConfigDetails, size },
  definedTags: { ...details.definedTags, 'Oracle-Tags': { CreatedBy: 'lab' } },
});

const workOf = ({ id, pool, operationType, status, timeAccepted }: Work) => ({
  id,
  operationType,
  status,
  timeAccepted,
  compartmentId: COMPARTMENT_ID,
  resources: [{ entityType: 'nodepool', identifier: pool.id }],
});

const accepted = ({ id }: Work): Reply => ({ status: 202, headers: { 'opc-work-request-id': id } });

const route = (action: string, method: string, path: string, run: Route['run']): Route => ({
  action,
  method,
  path: new RegExp(`^/20180222/${path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`),
  run,
});

function poolRoutes(pools: NodePools, machines: Machines, version: string): Route[] {
  const tokens = new Map<unknown, Work>();
  const poolIn = ({ params }: Call) => found(pools.all.find(({ id }) => id === params.id));

  function changeable(call: Call): SimPool {
    const pool = poolIn(call);
    found(pool.state !== 'DELETED');
    if ((call.headers['if-match'] ?? `${pool.etag}`) !== `${pool.etag}`)
      throw new ApiError('NoEtagMatch', 'The ETag does not match.', 412);
    if (pools.isBusy(pool)) throw new ApiError('IncorrectState', 'The node pool is being modified.', 409);
    return pool;
  }

  return [
    route('ListNodePools', 'GET', 'nodePools', (call) => paged(call, pools.all.map(summaryOf))),
    route('GetNodePool', 'GET', 'nodePools/:id', (call) => {
      const pool = poolIn(call);
      const listed = pool.places.filter(({ machine }) => machines.isListed(machine));
      return {
        json: { ...summaryOf(pool), nodes: listed.map((place) => nodeOf(place, pool)) },
        headers: { etag: `${pool.etag}` },
      };
    }),
    route('CreateNodePool', 'POST', 'nodePools', ({ body, headers }) => {
      const details = JSON.parse(body) as models.CreateNodePoolDetails;
      found(details.clusterId === CLUSTER_ID && details.compartmentId === COMPARTMENT_ID);
      validate(details, version);
      const token = headers['opc-retry-token'] ?? Symbol();
      const work = tokens.get(token) ?? pools.reconcile(pools.add(details), 'NODEPOOL_CREATE');
      tokens.set(token, work);
      return accepted(work);
    }),
    route('UpdateNodePool', 'PUT', 'nodePools/:id', (call) => {
      const pool = changeable(call);
      pool.size = (JSON.parse(call.body) as models.UpdateNodePoolDetails).nodeConfigDetails?.size ?? pool.size;
      return accepted(pools.reconcile(pool, 'NODEPOOL_UPDATE'));
    }),
    route('DeleteNode', 'DELETE', 'nodePools/:id/node/:node', (call) =>
      accepted(
        pools.deleteNode(changeable(call), call.params.node ?? '', call.query.get('isDecrementSize') === 'true'),
      ),
    ),
    route('DeleteNodePool', 'DELETE', 'nodePools/:id', (call) =>
      accepted(pools.reconcile(Object.assign(changeable(call), { size: 0 }), 'NODEPOOL_DELETE')),
    ),
  ];
}

function workRoutes(pools: NodePools): Route[] {
  const workIn = ({ params }: Call) => found(pools.work.find(({ id }) => id === params.id));
  return [
    route('ListWorkRequests', 'GET', 'workRequests', (call) => {
      const [poolId, states] = [call.query.get('resourceId'), call.query.getAll('status').join()];
      const wanted = ({ pool, status }: Work) =>
        pool.id === (poolId ?? pool.id) && (!states || states.includes(status));
      return paged(call, pools.work.filter(wanted).map(workOf));
    }),
    route('GetWorkRequest', 'GET', 'workRequests/:id', (call) => ({ json: workOf(workIn(call)) })),
    route('ListWorkRequestErrors', 'GET', 'workRequests/:id/errors', (call) => ({ json: workIn(call).errors })),
  ];
}

export function okeRoutes(
  { pools, machines }: { pools: NodePools; machines: Machines },
  name: string,
  version: string,
  verify: (call: Call) => void,
): Route[] {
  const cluster = {
    id: CLUSTER_ID,
    name,
    compartmentId: COMPARTMENT_ID,
    kubernetesVersion: version,
    lifecycleState: 'ACTIVE',
    type: 'ENHANCED_CLUSTER',
    clusterPodNetworkOptions: [{ cniType: 'OCI_VCN_IP_NATIVE' }],
  };
  const shapes = SHAPES.map(({ described }) => ({ ...described, quotaNames: LIMIT_NAMES[described.shape] ?? null }));
  const signed: Route[] = [
    ...poolRoutes(pools, machines, version),
    ...workRoutes(pools),
    availabilityRoute(machines),
    route('GetCluster', 'GET', 'clusters/:id', ({ params }) => ({ json: found(params.id === CLUSTER_ID && cluster) })),
    route('GetNodePoolOptions', 'GET', 'nodePoolOptions/:id', () => ({
      json: { kubernetesVersions: [version], shapes: shapes.map(({ shape }) => shape), sources: imagesFor(version) },
    })),
    {
      action: 'ListShapes',
      method: 'GET',
      path: /^\/20160918\/shapes$/,
      run: (call) => paged(call, found(DOMAINS.includes(call.query.get('availabilityDomain') ?? '') && shapes)),
    },
  ];
  return [
    ...signed.map((each) => ({
      ...each,
      run(call: Call) {
        verify(call);
        return each.run(call);
      },
    })),
    { action: 'ListPrices', method: 'GET', path: /^\/products\/$/, run: () => ({ json: priceList() }) },
  ];
}
