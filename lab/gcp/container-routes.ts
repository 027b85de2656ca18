/** The GKE API, and the little of Billing and IAM that Neap calls. */
import { ApiError } from '../faults.ts';
import type { Call, Route } from '../pools/rest-server.ts';
import { validate, type WirePool } from './node-pool.ts';
import { notFound, type Project, type SimOperation, type SimPool, STATUS } from './project.ts';
import { PROJECT, REGION, SKUS, ZONES } from './stock.ts';
import { page } from './wire.ts';

const OPERATION_MS = 150;
const [OPERATION_RUNNING, OPERATION_DONE, RESOURCE_EXHAUSTED] = [2, 3, 8];

const poolJson = ({ wire, status, conditions, group }: SimPool) => ({
  ...wire,
  cluster: undefined,
  status,
  conditions,
  instanceGroupUrls:
    status === STATUS.PROVISIONING || status === STATUS.ERROR
      ? undefined
      : [
          `https://www.googleapis.com/compute/v1/projects/${PROJECT}/zones/${group.zone}/instanceGroupManagers/${group.name}`,
        ],
});

const operationJson = ({ name, done, error }: SimOperation) => ({
  name,
  status: done ? OPERATION_DONE : OPERATION_RUNNING,
  error,
});

const clusterJson = ({ cluster, pools, clusterSettings }: Project) => ({
  name: cluster.name,
  location: cluster.location,
  locations: cluster.location === REGION ? ZONES : [cluster.location],
  currentMasterVersion: cluster.version,
  masterAuth: { clusterCaCertificate: cluster.certificateAuthority },
  defaultMaxPodsConstraint: { maxPodsPerNode: '110' },
  workloadIdentityConfig: { workloadPool: `${PROJECT}.svc.id.goog` },
  nodePools: [...pools.values()].map(poolJson),
  ...clusterSettings,
});

function createPool(project: Project, { body }: Call): SimOperation {
  const { nodePool } = JSON.parse(body) as { nodePool: WirePool };
  validate(nodePool, project.clusterSettings);
  if (project.pools.has(nodePool.name)) throw new ApiError('alreadyExists', `Already exists: ${nodePool.name}.`, 409);
  const pool = project.addPool(nodePool, false);
  for (let made = 0; made < (nodePool.initialNodeCount ?? 0); made++) pool.group.add();
  return project.operate(OPERATION_MS, (operation) => {
    const message = project.creationFailure;
    pool.status = message ? STATUS.ERROR : STATUS.RUNNING;
    if (!message) return;
    pool.conditions = [{ code: 0, message }];
    operation.error = { code: RESOURCE_EXHAUSTED, message };
  });
}

function deletePool(project: Project, { params }: Call): SimOperation {
  const pool = project.pool(params.pool);
  if (pool.status !== STATUS.RUNNING && pool.status !== STATUS.ERROR)
    throw new ApiError('CLUSTER_ALREADY_HAS_OPERATION', 'Cluster is running incompatible operation operation-1.');
  pool.status = STATUS.STOPPING;
  for (const place of pool.group.places) pool.group.delete(place);
  return project.operate(OPERATION_MS, () => {
    project.pools.delete(pool.wire.name);
    if (!project.leaksTemplates)
      project.templates = project.templates.filter(({ name }) => name !== pool.group.baseName);
  });
}

export function containerRoutes(project: Project): Route[] {
  const { name, location } = project.cluster;
  const route = (method: string, path: string, action: string, json: (call: Call) => object): Route => ({
    method,
    path: new RegExp(`^/v1/projects/(?<project>[^/]+)/locations/(?<location>[^/]+)/${path}$`),
    action,
    run(call) {
      const { project: id, location: asked, cluster = name } = call.params;
      if (id !== PROJECT || asked !== location || cluster !== name) throw notFound(`cluster "${cluster}" in ${asked}`);
      return { json: json(call) };
    },
  });
  const cluster = 'clusters/(?<cluster>[^/]+)';
  const pool = `${cluster}/nodePools/(?<pool>[^/]+)`;

  return [
    route('GET', cluster, 'getCluster', () => clusterJson(project)),
    route('GET', `${cluster}/nodePools`, 'listNodePools', () => ({ nodePools: clusterJson(project).nodePools })),
    route('POST', `${cluster}/nodePools`, 'createNodePool', (call) => operationJson(createPool(project, call))),
    route('GET', pool, 'getNodePool', ({ params }) => poolJson(project.pool(params.pool))),
    route('DELETE', pool, 'deleteNodePool', (call) => operationJson(deletePool(project, call))),
    route('GET', 'operations/(?<id>[^/]+)', 'getOperation', ({ params }) =>
      operationJson(project.operation(params.id)),
    ),
    {
      method: 'GET',
      path: /^\/v1\/services\/6F81-5844-456A\/skus$/,
      action: 'listSkus',
      run: (call) => page(call, SKUS, 'skus', 20),
    },
    {
      method: 'POST',
      path: /^\/v1\/projects\/.+:testIamPermissions$/,
      action: 'testIamPermissions',
      run({ body }) {
        const { permissions } = JSON.parse(body) as { permissions: string[] };
        return { json: { permissions: permissions.filter((each) => !project.denied.includes(each)) } };
      },
    },
  ];
}
