/** OKE on loopback: a VCN-native cluster with one pool of its owner's, in three availability domains. */
import { generateKeyPair } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { models } from 'oci-containerengine';
import { ApiError, FaultPlan, THROTTLED } from '../faults.ts';
import { Machines } from '../pools/machines.ts';
import { type Call, startRestServer } from '../pools/rest-server.ts';
import type { PoolSimulator, SimulatorOptions } from '../simulator.ts';
import { DOMAINS, ocid } from './catalog.ts';
import { newId, NodePools, type SimPool } from './node-pools.ts';
import { orderFor } from './pool-settings.ts';
import { CLUSTER_ID, COMPARTMENT_ID, okeRoutes } from './routes.ts';

const KEY = { tenancy: 'ocid1.tenancy.oc1..aaaaaaaalab', user: 'ocid1.user.oc1..aaaaaaaalab', fingerprint: '00:11' };
const ACTIONS = {
  create: 'CreateNodePool',
  grow: 'UpdateNodePool',
  remove: 'DeleteNode',
  delete: 'DeleteNodePool',
  list: 'ListNodePools',
};

export interface OkeSimulator extends PoolSimulator {
  /** The live record of a pool, with its settings as they came over the wire. */
  record(name: string): SimPool;
  /** Starts one of OKE's own repairs, which tries the pool's failed places again. */
  repair(name: string): void;
}

let privateKey: Promise<string> | undefined;

/** The key is made once in a process, since that takes a while. */
async function writeCredentials(directory: string): Promise<string> {
  privateKey ??= promisify(generateKeyPair)('rsa', { modulusLength: 2048 }).then((pair) =>
    pair.privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
  );
  const [keyFile, configFile] = [join(directory, 'oci-key.pem'), join(directory, 'oci-config')];
  const lines = Object.entries({ ...KEY, region: 'us-phoenix-1', key_file: keyFile }).map((pair) => pair.join('='));
  await writeFile(keyFile, await privateKey, { mode: 0o600 });
  await writeFile(configFile, ['[DEFAULT]', ...lines, ''].join('\n'), { mode: 0o600 });
  return configFile;
}

function verify({ headers }: Call): void {
  if (!headers.authorization?.includes(`keyId="${KEY.tenancy}/${KEY.user}/${KEY.fingerprint}"`))
    throw new ApiError(
      'NotAuthenticated',
      'The required information to complete authentication was not provided.',
      401,
    );
}

const ownersPool = (name: string): models.CreateNodePoolDetails => ({
  name,
  compartmentId: COMPARTMENT_ID,
  clusterId: CLUSTER_ID,
  nodeShape: 'VM.Standard2.2',
  freeformTags: {},
  nodeConfigDetails: {
    size: 1,
    nsgIds: [ocid('networksecuritygroup', 'workers')],
    placementConfigs: DOMAINS.map((availabilityDomain) => ({
      availabilityDomain,
      subnetId: ocid('subnet', 'workers'),
    })),
    nodePoolPodNetworkOptionDetails: { cniType: 'OCI_VCN_IP_NATIVE', podSubnetIds: [ocid('subnet', 'pods')] },
  },
});

export async function startOkeSimulator(options: SimulatorOptions): Promise<OkeSimulator> {
  const faults = new FaultPlan();
  const machines = new Machines(options, faults);
  const pools = new NodePools(machines);
  const version = `v${/\d+\.\d+/.exec(options.cluster.version)?.[0]}.1`;
  const configFile = await writeCredentials(options.directory);
  const server = await startRestServer({
    routes: okeRoutes({ pools, machines }, options.cluster.name, version, verify),
    faults,
    refusal: ({ code, message, status }) =>
      code === THROTTLED
        ? { status: 429, json: { code: 'TooManyRequests', message: 'Too many requests for the tenancy.' } }
        : { status, json: { code, message } },
  });

  const existing = () => pools.all.filter(({ state }) => state !== 'DELETED');
  function record(name: string): SimPool {
    const pool = existing().find(({ details }) => details.name === name);
    if (!pool) throw new Error(`the simulator has no pool ${name}`);
    return pool;
  }
  function lose(id: string): void {
    const machine = machines.live().find((each) => each.id === id);
    if (machine) pools.lose(machine);
  }
  function addForeignPool(name: string): void {
    const pool = Object.assign(pools.add(ownersPool(name)), { foreign: true });
    const order = orderFor(pool.details, { pool: name, instance: newId('instance'), address: '10.0.0.2' });
    pool.places.push({ machine: { ...order, ...order.node, id: name, state: 'running', launchedAtMs: Date.now() } });
  }
  addForeignPool('system');

  const { origin, calls } = server;
  return {
    config: {
      cloud: 'oke',
      oci: { clusterId: CLUSTER_ID, configFile, endpoint: origin, pricesUrl: `${origin}/products/` },
    },
    env: {},
    calls,
    faults,
    actions: ACTIONS,
    mutations: () => calls.filter(({ action }) => !/^(Get|List)/.test(action)),
    instances: () => [...machines.all],
    live: () => machines.live(),
    pools: () =>
      existing().flatMap(({ details, size, foreign }) => (foreign ? [] : { name: details.name, target: size })),
    record,
    addForeignPool,
    terminate: lose,
    // OKE announces a preemption by no condition of the Node.
    preempt: lose,
    repair: (name) => void pools.reconcile(record(name), 'NODEPOOL_RECONCILE'),
    resize: (name, size) => void pools.reconcile(Object.assign(record(name), { size }), 'NODEPOOL_UPDATE'),
    occupy(name) {
      const work = pools.open(record(name), 'NODEPOOL_UPDATE');
      return () => pools.close(work);
    },
    async stop() {
      faults.clear();
      machines.stop();
      await server.stop();
    },
  };
}
