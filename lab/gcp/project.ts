/** The state of the simulated project: one cluster, its pools, their templates, and operations. */
import { randomUUID } from 'node:crypto';
import type { Labels } from '../../model/catalog/offering.ts';
import { ApiError } from '../faults.ts';
import type { Machines } from '../pools/machines.ts';
import { InstanceGroup } from './instance-group.ts';
import { ADVANCED_DATAPATH, type WireCluster, type WirePool } from './node-pool.ts';
import { Reservations } from './reservations.ts';
import { REGION } from './stock.ts';

export const STATUS = { PROVISIONING: 1, RUNNING: 2, RECONCILING: 4, STOPPING: 5, ERROR: 6 };

export interface SimPool {
  wire: WirePool;
  status: number;
  group: InstanceGroup;
  /** Not made through the API. */
  foreign: boolean;
  conditions?: { code: number; message: string }[];
}

export interface Template {
  name: string;
  scope: string;
  labels: Labels;
  bornMs: number;
}

export interface SimOperation {
  name: string;
  done: boolean;
  error?: { code: number; message: string };
}

export const notFound = (what: string): ApiError => new ApiError('notFound', `Not found: ${what}.`, 404);

export class Project {
  readonly pools = new Map<string, SimPool>();
  readonly operations = new Map<string, SimOperation>();
  readonly reservations: Reservations;
  templates: Template[] = [];
  /** Laid over the cluster as `getCluster` gives it. */
  clusterFields: object = {};
  /** While set, a pool that is being made ends in ERROR, with this message. */
  creationFailure: string | undefined;
  /** While set, a pool that is deleted leaves its template behind. */
  leaksTemplates = false;
  /** Permissions that `testIamPermissions` leaves out. */
  denied: string[] = [];
  readonly cluster: { name: string; version: string; location: string; certificateAuthority: string };
  readonly #machines: Machines;

  constructor(cluster: Project['cluster'], machines: Machines) {
    this.cluster = cluster;
    this.#machines = machines;
    this.reservations = new Reservations(machines);
  }

  /** It has Dataplane V2, unless `clusterFields` say otherwise. */
  get clusterSettings(): WireCluster {
    return { networkConfig: { datapathProvider: ADVANCED_DATAPATH }, ...this.clusterFields };
  }

  pool(name = ''): SimPool {
    const pool = this.pools.get(name);
    if (!pool) throw notFound(`node pool "${name}"`);
    return pool;
  }

  /** With the defaults and labels that GKE adds. */
  addPool(asked: WirePool, foreign: boolean): SimPool {
    const resourceLabels = {
      ...asked.config.resourceLabels,
      'goog-gke-node-pool-provisioning-model': asked.config.spot ? 'spot' : 'on-demand',
    };
    const wire = {
      version: this.cluster.version,
      maxPodsConstraint: { maxPodsPerNode: '110' },
      ...asked,
      cluster: this.clusterSettings,
      config: { serviceAccount: 'default', ...asked.config, resourceLabels },
    };
    const group = new InstanceGroup(this.cluster.name, wire, this.#machines, this.reservations);
    const pool = { wire, status: foreign ? STATUS.RUNNING : STATUS.PROVISIONING, group, foreign };
    this.pools.set(wire.name, pool);
    this.templates.push({
      name: group.baseName,
      scope: `regions/${REGION}`,
      labels: resourceLabels,
      bornMs: Date.now(),
    });
    return pool;
  }

  operate(lastsMs: number, finish?: (operation: SimOperation) => void): SimOperation {
    const operation = { name: `operation-${Date.now()}-${randomUUID()}`, done: false };
    this.operations.set(operation.name, operation);
    this.#machines.later(lastsMs, () => {
      finish?.(operation);
      operation.done = true;
    });
    return operation;
  }

  operation(name = ''): SimOperation {
    const operation = this.operations.get(name);
    if (!operation) throw notFound(`operation "${name}"`);
    return operation;
  }
}
