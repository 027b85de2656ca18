/** A control plane in which nothing happens by itself: no kubelets, few controllers, and a scheduler only on request. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isUnserved } from '../../../activities/kubernetes/api/client.ts';
import { startControlPlane } from '../../../lab/control-plane.ts';
import { killAll, Processes } from '../../../lab/processes/processes.ts';
import { untilUp } from '../../../lab/processes/startup.ts';
import { waitFor } from '../../../lab/wait.ts';
import { SUPPORTING_KINDS } from '../../../model/kubernetes/supporting-objects.ts';

const NAMESPACES = {
  default: {},
  shop: { team: 'red', stage: 'live' },
  bank: { team: 'blue', stage: 'live' },
  limited: {},
};

/** By kind: the API group, the resource, and whether it is namespaced. Removed in this order, so that no pod is replaced. */
const KINDS = {
  Node: ['/api/v1', 'nodes'],
  DaemonSet: ['/apis/apps/v1', 'daemonsets', true],
  Job: ['/apis/batch/v1', 'jobs', true],
  Pod: ['/api/v1', 'pods', true],
  LimitRange: ['/api/v1', 'limitranges', true],
  PersistentVolumeClaim: ['/api/v1', 'persistentvolumeclaims', true],
  PersistentVolume: ['/api/v1', 'persistentvolumes'],
  StorageClass: ['/apis/storage.k8s.io/v1', 'storageclasses'],
  CSINode: ['/apis/storage.k8s.io/v1', 'csinodes'],
  CSIDriver: ['/apis/storage.k8s.io/v1', 'csidrivers'],
  CSIStorageCapacity: ['/apis/storage.k8s.io/v1', 'csistoragecapacities', true],
};

/** An older Kubernetes lacks some of the kinds. */
const unserved = (error) => (isUnserved(error) ? [] : Promise.reject(error));

function collectionOf({ kind, metadata }) {
  const [group, resource, namespaced] = KINDS[kind];
  return `${group}${namespaced ? `/namespaces/${metadata.namespace ?? 'default'}` : ''}/${resource}`;
}

export const pathOf = (object) => `${collectionOf(object)}/${object.metadata.name}`;
export const conditionOf = (pod) => pod.status.conditions?.find(({ type }) => type === 'PodScheduled');
export const isJudged = (pod) => Boolean(pod.spec.nodeName || conditionOf(pod));

/** What every test may refer to. It is made once, because admission reads it from caches that lag. */
async function furnish(kube) {
  for (const [name, labels] of Object.entries(NAMESPACES)) {
    if (name !== 'default') await kube.create('/api/v1/namespaces', { metadata: { name, labels } });
  }
  await kube.create('/apis/node.k8s.io/v1/runtimeclasses', {
    metadata: { name: 'sandboxed' },
    handler: 'sandboxed',
    overhead: { podFixed: { cpu: '250m', memory: '512Mi' } },
  });
  const priorities = '/apis/scheduling.k8s.io/v1/priorityclasses';
  await kube.create(priorities, { metadata: { name: 'urgent' }, value: 1000 });
  await kube.create(priorities, { metadata: { name: 'patient' }, value: 1000, preemptionPolicy: 'Never' });

  const spec = { containers: [{ name: 'main', image: 'main' }], priorityClassName: 'patient' };
  const trial = { body: { metadata: { name: 'trial' }, spec }, query: { dryRun: 'All' } };
  await waitFor('pods to be admitted', () => kube.request('POST', '/api/v1/namespaces/default/pods', trial));
  for (const name of Object.keys(NAMESPACES)) {
    await waitFor(`the account of ${name}`, () => kube.get(`/api/v1/namespaces/${name}/serviceaccounts/default`));
  }
}

export async function startCluster(controllers = []) {
  const processes = new Processes({ keepDirectory: Boolean(process.env.LAB_KEEP) });
  try {
    const { kube, kubeconfig } = await startControlPlane(processes, {
      scheduler: false,
      controllerManager: { controllers: ['serviceaccount-controller', ...controllers].join() },
      apiServer: {
        // So that a scheduler's first listing is never behind.
        'watch-cache': false,
        // These add a taint and finalizers that only the absent controllers would take off.
        'disable-admission-plugins': 'TaintNodesByCondition,StorageObjectInUseProtection',
      },
    });
    await furnish(kube);
    return clusterOf(processes, kube, kubeconfig);
  } catch (error) {
    await processes.stop();
    throw error;
  }
}

function clusterOf(processes, kube, kubeconfig) {
  const used = new Map();
  const pods = () => kube.list('/api/v1/pods');

  /** A manifest's `status` and `deletionTimestamp` are brought about as a kubelet and a user would. */
  async function createOne(object) {
    const { deletionTimestamp, ...metadata } = object.metadata;
    used.set(collectionOf(object), object.kind);
    if (object.spec?.template) used.set(collectionOf({ kind: 'Pod', metadata }), 'Pod');
    await kube.create(collectionOf(object), { ...object, metadata });
    if (object.status && object.kind !== 'Node')
      await kube.patch(`${pathOf(object)}/status`, { status: object.status });
    if (deletionTimestamp) await kube.delete(pathOf(object), { gracePeriodSeconds: 3600 });
  }

  return {
    kube,
    pods,

    async create(...objects) {
      const outcomes = await Promise.allSettled(objects.flat().map(createOne));
      const failure = outcomes.find(({ status }) => status === 'rejected');
      if (failure) throw failure.reason;
    },

    /** All that a plan depends on, by kind, as the API server holds it. */
    async read() {
      const paths = {
        ...Object.fromEntries(Object.entries(SUPPORTING_KINDS).map(([kind, { path }]) => [kind, path])),
        Node: '/api/v1/nodes',
        Pod: '/api/v1/pods',
        DaemonSet: '/apis/apps/v1/daemonsets',
      };
      const lists = Object.entries(paths).map(async ([kind, path]) => [kind, await kube.list(path).catch(unserved)]);
      return Object.fromEntries(await Promise.all(lists));
    },

    /**
     * Runs a new kube-scheduler until `done` holds for the pods. It lists everything before its first decision, so it
     * cannot act on a stale cache, as one that kept running could.
     */
    async schedule(description, done, settings = {}) {
      const config = join(processes.directory, 'scheduler.json');
      const document = {
        apiVersion: 'kubescheduler.config.k8s.io/v1',
        kind: 'KubeSchedulerConfiguration',
        clientConnection: { kubeconfig, qps: 1000, burst: 2000 },
        leaderElection: { leaderElect: false },
        ...settings,
      };
      writeFileSync(config, JSON.stringify(document));
      const args = [`--config=${config}`, '--secure-port=0'];
      const scheduler = processes.spawn('kube-scheduler', 'kube-scheduler', args, { env: { GOGC: '400' } });
      await untilUp([scheduler], description, async () => done(await pods()));
      await killAll([scheduler]);
    },

    async clear() {
      for (const kind of Object.keys(KINDS)) {
        for (const [path] of [...used].filter(([, usedKind]) => usedKind === kind)) {
          await kube.request('DELETE', path, { body: { gracePeriodSeconds: 0, propagationPolicy: 'Background' } });
        }
      }
      used.clear();
      await waitFor('no pod', async () => (await pods()).length === 0);
    },

    async stop() {
      kube.close();
      await processes.stop();
    },
  };
}
