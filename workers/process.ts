/** Starts a long-running Neap process: checks all that it depends on, then runs its roles until it is told to stop. */
import { flushCompileCache } from 'node:module';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import type { Dependencies } from '../activities/dependencies.ts';
import { KubeClient } from '../activities/kubernetes/client.ts';
import { loadCloud } from '../activities/load-cloud.ts';
import type { LiveConfig } from '../model/config.ts';
import type { Millis } from '../model/duration.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { ConfigFile } from './config-file.ts';
import { type ListenAddress, type Role, serveEndpoints } from './endpoints.ts';
import { startLocalTemporal } from './local-temporal.ts';
import { createLog } from './log.ts';
import { processMetrics } from './process-metrics.ts';
import { connectTemporal } from './temporal-client.ts';
import { temporalSecurity } from './temporal-security.ts';
import { registerSearchAttributes } from './temporal-setup.ts';

/** A process that is starting on little CPU may take long to hear the answer. */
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
  await using cleanUp = new AsyncDisposableStack();
  const log = createLog(options.logLevel);
  const configFile = await ConfigFile.open(options.config);
  configFile.follow(log, stop);

  const kube = cleanUp.adopt(new KubeClient(options), (client) => client.close());
  await checkCluster(kube, configFile.current);
  const cloud = await loadCloud({ config: () => configFile.current, log, kube });
  await cloud.check({ buys: names.includes('worker') });
  const security = temporalSecurity(options.temporalAddress ? process.env : {});
  const { address, uiUrl } = options.temporalAddress
    ? { address: options.temporalAddress, uiUrl: undefined }
    : await startLocally(options, cleanUp, log);
  const temporal = await connectTemporal(
    { address, namespace: options.temporalNamespace, createWithRetention: options.createTemporalNamespace },
    { ...security, connectTimeout: CONNECT_MS },
  );
  cleanUp.defer(() => temporal.connection.close());
  await registerSearchAttributes(temporal);

  const metrics = processMetrics(configFile);
  const dependencies: Dependencies = { kube, cloud, temporal, log, config: () => configFile.current };
  const roles: Role[] = [];
  if (names.includes('worker'))
    roles.push(await (await import('./worker.ts')).createWorker(dependencies, { address, ...security }, metrics));
  if (names.includes('dispatcher'))
    roles.push(
      (await import('./dispatcher/dispatcher.ts')).createDispatcher(dependencies, metrics, options.temporalUi ?? uiUrl),
    );

  const server = await serveEndpoints(options.listen, () => roles.every((role) => role.ready()), metrics);
  cleanUp.defer(() => void server.close());
  // Node writes it on a clean exit only, and a start after a crash should be quick too.
  flushCompileCache();
  const { cluster, limits } = configFile.current;
  log.info(
    { event: 'Started', port: (server.address() as AddressInfo).port },
    `Running the ${names.join(' and ')} for cluster ${cluster}, capped at $${limits.dollarsPerHour} per hour (limits.dollarsPerHour)`,
  );
  await Promise.all(roles.map((role) => role.run(stop)));
  log.info({ event: 'Stopped' }, 'Stopped');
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
