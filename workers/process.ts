/** Starts a long-running Neap process: checks all that it depends on, then runs its roles until it is told to stop. */
import { flushCompileCache } from 'node:module';
import type { AddressInfo } from 'node:net';
import { aborted } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { boundCloud } from '../activities/binding/bound-cloud.ts';
import { CatalogStore } from '../activities/catalog/store.ts';
import type { Dependencies } from '../activities/dependencies.ts';
import { HistoryRecorder } from '../activities/history/recorder.ts';
import { KubeClient } from '../activities/kubernetes/api/client.ts';
import { loadCloud } from '../activities/load-cloud.ts';
import { refusedFileEntry } from '../model/history/refused-file.ts';
import type { LiveConfig } from '../model/config/config.ts';
import type { Millis } from '../model/text/duration.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { guardBinding } from './binding-guard.ts';
import { ConfigFile } from './config-file.ts';
import { type ListenAddress, serveEndpoints } from './endpoints.ts';
import { startLocalTemporal } from './temporal/local-server.ts';
import { createLog } from './log.ts';
import { processMetrics } from './process-metrics.ts';
import { ProfileStore } from './profiles/store.ts';
import { temporalSecurity } from './temporal/security.ts';
import { startTemporal } from './temporal/start.ts';
import { untilUninstalled } from './uninstall-watch.ts';

/** Long, because a process that starts with little CPU is slow to handle Temporal's reply. */
const CONNECT_MS = 15_000;

export type RoleName = 'dispatcher' | 'worker';

export interface ProcessOptions {
  config: string;
  kubeconfig?: string;
  context?: string;
  temporalAddress?: string;
  temporalNamespace: string;
  /** Where a local Temporal server may keep its database, if no address is given. */
  temporalDb?: string;
  /** With it, a missing Temporal namespace is made, and keeps closed workflows for this long. */
  createTemporalNamespace?: Millis;
  temporalUi?: string;
  listen: ListenAddress;
  logLevel: string;
}

export async function runProcess(
  names: readonly RoleName[],
  options: ProcessOptions,
  stop: AbortSignal,
): Promise<void> {
  // Where memory seems plentiful, V8 lets a heap grow to four times what is in use, and every thread has a heap: the
  // main one, the planner's two and that of the workflows.
  setFlagsFromString('--heap-growing-percent=40');
  await using cleanUp = new AsyncDisposableStack();
  const log = createLog(options.logLevel);
  const configFile = await ConfigFile.open(options.config);
  configFile.follow(log, stop);

  const kube = cleanUp.adopt(new KubeClient(options), (client) => client.close());
  await checkCluster(kube, configFile.current);
  const ended = cleanUp.adopt(new AbortController(), (controller) => controller.abort());
  const profileStore = await ProfileStore.open({ kube, log }, configFile, ended.signal);
  const catalogStore = new CatalogStore(kube, configFile.current.namespace, log);
  const cloud = await loadCloud({ config: () => configFile.current, log, kube, catalogStore });
  await cloud.check({ buys: names.includes('worker') });
  const security = temporalSecurity(options.temporalAddress ? process.env : {});
  const { address, uiUrl } = options.temporalAddress
    ? { address: options.temporalAddress, uiUrl: undefined }
    : await startLocally(options, cleanUp, log);
  const config = () => configFile.current;
  const metrics = processMetrics(configFile);
  // Served before Temporal is reached, so that Kubernetes does not restart a process that waits for it.
  let isReady = () => false;
  const server = await serveEndpoints(options.listen, () => isReady(), metrics);
  cleanUp.defer(() => void server.close());
  const started = await startTemporal(
    { kube, cloud, config, log },
    [
      { address, namespace: options.temporalNamespace, createWithRetention: options.createTemporalNamespace },
      { ...security, connectTimeout: CONNECT_MS },
    ],
    // `neap run` is started by hand, where a wrong address should show at once.
    { worksWithout: names.includes('dispatcher'), waits: names.length === 1 },
    stop,
  );
  if (!started) return log.info({ event: 'Stopped' }, 'Stopped');
  const { temporal, binding, waitUntilUp } = started;
  cleanUp.defer(() => temporal.connection.close());
  const history = cleanUp.adopt(new HistoryRecorder(temporal, log), (recorder) => recorder.flush());
  if (names.includes('dispatcher'))
    configFile.onRefusal = (why) => void history.record(refusedFileEntry(why, Date.now()));

  const dependencies: Dependencies = {
    kube,
    cloud: boundCloud(cloud, binding),
    catalogStore,
    temporal,
    history,
    binding,
    log,
    config,
  };
  const createWorker = async () =>
    names.includes('worker')
      ? (await import('./worker.ts')).createWorker(dependencies, { address, ...security }, metrics)
      : undefined;
  let temporalIsUp = !waitUntilUp;
  let worker = temporalIsUp ? await createWorker() : undefined;
  const dispatcher = names.includes('dispatcher')
    ? (await import('./dispatcher/dispatcher.ts')).createDispatcher(dependencies, metrics, {
        temporalUi: options.temporalUi ?? uiUrl,
        hasReachedTemporal: () => temporalIsUp,
        profileStore,
      })
    : undefined;
  const runWorker = async (signal: AbortSignal) => {
    if (waitUntilUp) {
      if (!(await waitUntilUp(signal))) return;
      worker = await createWorker();
      temporalIsUp = true;
    }
    await worker?.run(signal);
  };

  const acting = await untilUninstalled(dependencies, stop);
  isReady = () => temporalIsUp && !acting.aborted && [worker, dispatcher].every((role) => role?.ready() ?? true);
  // Node.js writes its compile cache only on a clean exit, and a start after a crash should be quick too.
  flushCompileCache();
  const { cluster, limits } = configFile.current;
  const cap =
    limits.dollarsPerHour === undefined
      ? "by its node groups' maximum sizes"
      : `at $${limits.dollarsPerHour} per hour (limits.dollarsPerHour)`;
  log.info(
    { event: 'Started', port: (server.address() as AddressInfo).port },
    `Running the ${names.join(' and ')} for cluster ${cluster}, capped ${cap}`,
  );
  await runTogether(acting, [
    runWorker,
    async (signal) => dispatcher?.run(signal),
    (signal) => guardBinding(dependencies, signal),
  ]);
  await aborted(stop, server);
  log.info({ event: 'Stopped' }, 'Stopped');
}

/** The first that fails stops the others, and its error is thrown once they have ended. */
async function runTogether(stop: AbortSignal, tasks: ((signal: AbortSignal) => Promise<void>)[]): Promise<void> {
  const failed = new AbortController();
  const signal = AbortSignal.any([stop, failed.signal]);
  await Promise.all(tasks.map((task) => task(signal).catch((error: unknown) => failed.abort(error))));
  failed.signal.throwIfAborted();
}

async function checkCluster(kube: KubeClient, { namespace }: LiveConfig): Promise<void> {
  const found = await kube.get(`/api/v1/namespaces/${namespace}`).catch((error: unknown) => {
    throw new UserError(`cannot use the Kubernetes API server at ${kube.server}: ${messageOf(error)}`);
  });
  if (!found)
    throw new UserError(
      `the cluster has no namespace "${namespace}"; create it, or change namespace in the configuration`,
    );
}

async function startLocally(
  { temporalDb, temporalNamespace }: ProcessOptions,
  cleanUp: AsyncDisposableStack,
  log: Logger,
): Promise<{ address: string; uiUrl: string }> {
  if (temporalDb === undefined)
    throw new UserError("give Temporal's address with --temporal-address or TEMPORAL_ADDRESS");
  const { address, uiUrl } = cleanUp.adopt(await startLocalTemporal(temporalDb, temporalNamespace), (local) =>
    local.stop(),
  );
  log.info(
    { event: 'LocalTemporal', address },
    `Started a local Temporal server on ${temporalDb}; its UI is at ${uiUrl}`,
  );
  return { address, uiUrl };
}
