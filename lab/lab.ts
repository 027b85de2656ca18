import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeClient } from '../activities/kubernetes/api/client.ts';
import type { Config } from '../model/config/config.ts';
import { messageOf } from '../model/text/errors.ts';
import type { InstanceType } from '../model/catalog/offering.ts';
import { startSimulator } from './clouds.ts';
import { startControlPlane } from './control-plane.ts';
import { DEVICE_PLUGIN, KUBE_PROXY, LOG_AGENT } from './daemon-sets.ts';
import { Kubelets } from './kubelet/kubelets.ts';
import { type MetricsApi, startMetricsApi } from './metrics-api.ts';
import { type Objects, objectsOf } from './objects.ts';
import { type LabProcess, Processes, type SpawnOptions } from './processes/processes.ts';
import { onBusybox } from './real-kubelets/image.ts';
import { prepareRealMachines, type RealMachines } from './real-kubelets/machines.ts';
import type { CloudSimulator, SimulatorOptions } from './simulator.ts';
import { Teardown } from './processes/teardown.ts';
import { setUpTemporal } from './temporal.ts';

export type { LabProcess };

const CLUSTER = 'lab';
/** How long an instance is `pending`, before `bootMs` begins. */
const PENDING_MS = 100;

export interface LabOptions {
  /** Default: `eks`. */
  cloud?: Config['cloud'];
  /** With `real`, each machine of the cloud is a real kubelet with containerd. That needs root. */
  kubelets?: 'simulated' | 'real';
  /** From a machine's start to its Node, if its kubelet is simulated. */
  bootMs?: number;
  /** From the start of a device plugin or DRA driver to its devices being known. */
  gpuDelayMs?: number;
  /** The most that a page of EC2's listings holds. By default it is a few, so that every test has to page. */
  pageSize?: number;
  /** With `false`, Temporal has its address but runs only after `startTemporal()`. */
  temporal?: boolean;
  /** The length of history at which Temporal tells a workflow to continue as new. */
  rollOverAt?: number;
  daemonSets?: boolean;
  /** What the cloud sells, in place of the sample catalog. */
  catalog?: readonly InstanceType[];
  /** On a cloud with node groups: those that it starts with, in place of `DEFAULT_GROUPS`. */
  groups?: SimulatorOptions['groups'];
  /** Abandons start-up. It has no effect afterwards. */
  signal?: AbortSignal;
}

export interface Lab extends Objects {
  /** Holds the logs. It is removed with the lab, unless `LAB_KEEP` is set. */
  directory: string;
  kubeconfig: string;
  kube: KubeClient;
  temporal: { address: string; uiUrl: string };
  cloud: CloudSimulator;
  /** The simulated ones. */
  kubelets: Kubelets;
  /** Set if the cloud's machines have real kubelets. */
  machines?: RealMachines;
  /** The configuration document that points Neap at this lab. */
  config: Record<string, unknown>;
  /** The whole environment for a Neap process. */
  env: Record<string, string>;
  /** Runs a program with `env`, for no longer than the lab. Its output goes to `<directory>/<name>.log`. */
  spawn: (name: string, command: string, args: readonly string[], options?: SpawnOptions) => LabProcess;
  /** Until this is called, the cluster has no `metrics.k8s.io` API. */
  serveMetrics: () => Promise<MetricsApi>;
  /** Kills it, and resolves when the next one is ready. */
  restartApiServer: () => Promise<void>;
  /** With `wipe`, its database is lost. */
  stopTemporal: (options?: { wipe?: boolean }) => Promise<void>;
  /** At the same address. */
  startTemporal: () => Promise<void>;
  stop: () => Promise<void>;
}

/** Starts a cluster with no nodes on this machine. */
export async function startLab(options: LabOptions = {}): Promise<Lab> {
  const { signal } = options;
  signal?.throwIfAborted();
  const teardown = new Teardown();
  const abandon = () => void teardown.run();
  signal?.addEventListener('abort', abandon);
  try {
    const lab = await assemble(options, teardown);
    teardown.signal.throwIfAborted();
    return lab;
  } catch (error) {
    const interrupted = [signal, teardown.signal].find((cause) => cause?.aborted);
    await teardown.run();
    throw interrupted ? interrupted.reason : error;
  } finally {
    signal?.removeEventListener('abort', abandon);
  }
}

async function assemble(options: LabOptions, teardown: Teardown): Promise<Lab> {
  const { bootMs = 500, gpuDelayMs = 500, daemonSets = true, catalog, pageSize, groups } = options;
  const processes = new Processes({ keepDirectory: Boolean(process.env.LAB_KEEP) });
  const { directory } = processes;
  teardown.add(() => processes.stop());
  const real = options.kubelets === 'real' ? await prepareRealMachines(processes) : undefined;
  teardown.add(() => real?.network.stop());

  const [{ kube, kubeconfig, credentials, description, restartApiServer }, temporal] = await Promise.all([
    startControlPlane(processes, { apiServer: real?.apiServer }),
    setUpTemporal(processes, options.temporal ?? true, options.rollOverAt),
  ]);
  teardown.add(() => kube.close());
  const objects = objectsOf(kube);
  if (daemonSets)
    await objects.apply(...[KUBE_PROXY, LOG_AGENT, DEVICE_PLUGIN].map((each) => (real ? onBusybox(each) : each)));
  const machines = await real?.join({ kube, kubeconfig });
  teardown.add(() => machines?.stop());

  const onError = (error: unknown) =>
    appendFileSync(join(directory, 'kubelets.log'), `${new Date().toISOString()} ${messageOf(error)}\n`);
  const kubelets = new Kubelets(kube, { bootMs, gpuDelayMs, onError });
  teardown.add(() => kubelets.stop());

  const cluster = { name: CLUSTER, ...description };
  const host = machines ?? kubelets;
  const given = { cluster, directory, host, bootMs: PENDING_MS, catalog, pageSize, groups };
  const cloud = await startSimulator(options.cloud ?? 'eks', given);
  teardown.add(() => cloud.stop());
  cloud.manage?.(objects.apply);
  kubelets.unmanagedPrefix = cloud.providerIdPrefix ?? kubelets.unmanagedPrefix;

  const env = {
    ...processes.env,
    KUBECONFIG: kubeconfig,
    TEMPORAL_ADDRESS: temporal.address,
    ...cloud.env,
    AWS_EC2_METADATA_DISABLED: 'true',
    METADATA_SERVER_DETECTION: 'none',
  };
  return {
    ...objects,
    directory,
    kubeconfig,
    kube,
    temporal: { address: temporal.address, uiUrl: temporal.uiUrl },
    cloud,
    kubelets,
    machines,
    config: { cluster: CLUSTER, ...cloud.config },
    env,
    spawn: (name, command, args, own) => processes.spawn(name, command, args, { ...own, env: { ...env, ...own?.env } }),
    async serveMetrics() {
      const metrics = await startMetricsApi(kube, credentials);
      teardown.add(metrics.stop);
      return metrics;
    },
    restartApiServer,
    stopTemporal: temporal.stop,
    startTemporal: temporal.start,
    stop: () => teardown.run(),
  };
}
