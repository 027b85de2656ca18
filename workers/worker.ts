/** The Temporal worker: the only role that changes machines. */
import { fileURLToPath } from 'node:url';
import { aborted } from 'node:util';
import { heartbeat } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import {
  DefaultLogger,
  type LogEntry,
  makeTelemetryFilterString,
  NativeConnection,
  type NativeConnectionOptions,
  Runtime,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import type { Logger } from 'pino';
import { Counter, type Registry } from 'prom-client';
import { cloudActivities } from '../activities/cloud-activities.ts';
import type { Dependencies } from '../activities/dependencies.ts';
import { kubernetesActivities } from '../activities/kubernetes-activities.ts';
import { messageOf } from '../model/text/errors.ts';
import { TASK_QUEUE } from '../model/messages/names.ts';
import type { Role } from './endpoints.ts';
import { routing } from './temporal/client.ts';

const HEARTBEAT_MS = 2000;
/** `fault` is a thrown error. The others are the `kind` of a result from a call that changes the cloud. */
const ERROR_CLASSES = ['fault', 'retry', 'refused', 'unknown'];

/** A cloud may create some of the machines and refuse the rest. That `shortfall` counts as refused. */
function errorClassOf(result: unknown): string | undefined {
  const { kind, shortfall, message } = (result ?? {}) as Partial<Record<'kind' | 'shortfall' | 'message', unknown>>;
  if (shortfall) return 'refused';
  return message === undefined ? undefined : ERROR_CLASSES.find((each) => each === kind);
}

export async function createWorker(
  dependencies: Dependencies,
  server: NativeConnectionOptions,
  metrics: Registry,
): Promise<Role> {
  const { log, temporal } = dependencies;
  const errors = new Counter({
    name: 'neap_errors_total',
    help: 'Activities that did not succeed, by the API that they called and the class of the error.',
    labelNames: ['api', 'class'],
    registers: [metrics],
  });
  const counting = (api: string) => {
    for (const kind of ERROR_CLASSES) errors.inc({ api, class: kind }, 0);
    return (kind: string) => errors.inc({ api, class: kind });
  };
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('INFO', (entry) => forward(log, entry)),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
  const connection = await NativeConnection.connect({ ...server, metadata: routing(temporal.options.namespace) });
  const create = (options: WorkerOptions) =>
    Worker.create({
      connection,
      namespace: temporal.options.namespace,
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      shutdownGraceTime: '10s',
      ...options,
    });
  const workers = await Promise.all([
    create({
      taskQueue: TASK_QUEUE.workflows,
      workflowBundle: { codePath: fileURLToPath(new URL('../workflows/bundle.js', import.meta.url)) },
      // How long a workflow waits for a worker that has died before another takes it over.
      stickyQueueScheduleToStartTimeout: '2s',
    }),
    create({
      taskQueue: TASK_QUEUE.cloud,
      activities: supervised(cloudActivities(dependencies), log, counting('cloud')),
    }),
    create({
      taskQueue: TASK_QUEUE.kubernetes,
      activities: supervised(kubernetesActivities(dependencies), log, counting('kubernetes')),
    }),
  ]);

  return {
    ready: () => workers.every((worker) => worker.getState() === 'RUNNING'),
    async run(stop) {
      const stopped = aborted(stop, workers);
      await Promise.all(workers.map((worker) => worker.runUntil(stopped)));
      await connection.close();
    },
  };
}

/**
 * Gives every activity a heartbeat, so that a worker's death is noticed in seconds, and reduces its failure to one
 * line: a raw error can quote the request that caused it, and history is widely readable.
 */
function supervised(
  activities: Record<string, (...args: never[]) => Promise<unknown>>,
  log: Logger,
  count: (errorClass: string) => void,
): object {
  const supervise =
    (name: string, activity: (...args: never[]) => Promise<unknown>) =>
    async (...args: never[]) => {
      const pulse = setInterval(() => heartbeat(), HEARTBEAT_MS);
      try {
        const result = await activity(...args);
        const errorClass = errorClassOf(result);
        if (errorClass) count(errorClass);
        return result;
      } catch (error) {
        count('fault');
        log.warn({ event: 'ActivityFailed' }, `${name} failed: ${messageOf(error)}`);
        throw ApplicationFailure.create({ message: messageOf(error), category: 'BENIGN' });
      } finally {
        clearInterval(pulse);
      }
    };
  return Object.fromEntries(Object.entries(activities).map(([name, activity]) => [name, supervise(name, activity)]));
}

/** Our workflows' log lines are forwarded at their own level. The SDK's own info lines are lowered to debug. */
function forward(log: Logger, { level, message, meta = {} }: LogEntry): void {
  const { sdkComponent, workflowId, event, node, machine, cause, error } = meta as Record<string, unknown>;
  const fields = { event, node, machine, workflowId, cause: error === undefined ? cause : messageOf(error) };
  // Each of our task queues has workflows or activities, never both, and the SDK warns of that.
  if (level === 'INFO' || /^No \w+ registered/.test(message))
    log[sdkComponent === 'workflow' ? 'info' : 'debug'](fields, message);
  else log[level === 'WARN' ? 'warn' : 'error'](fields, message);
}
