import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import type { Millis } from '../../model/text/duration.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { type TemporalSecurity, temporalSecurity } from './security.ts';

interface TemporalAddress {
  address: string;
  namespace: string;
  /** With it, the namespace is made if it is missing, and keeps closed workflows for this long. */
  createWithRetention?: Millis;
}

export const GRPC = { invalidArgument: 3, notFound: 5, alreadyExists: 6, permissionDenied: 7, unauthenticated: 16 };

/** A gateway that checks API keys finds the namespace by this header. */
export const routing = (namespace: string) => ({ 'temporal-namespace': namespace });

/** The client wraps some of gRPC's errors in its own. */
export const hasCode = (error: unknown, ...codes: number[]): boolean =>
  error instanceof Error && (isGrpcServiceError(error) ? codes.includes(error.code) : hasCode(error.cause, ...codes));

async function createNamespace({ workflowService }: Connection, namespace: string, retention: Millis): Promise<void> {
  const workflowExecutionRetentionPeriod = msToTs(retention);
  await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod }).catch((error: unknown) => {
    // Another replica may have got there first.
    if (!hasCode(error, GRPC.alreadyExists))
      throw new UserError(`cannot create the Temporal namespace "${namespace}": ${messageOf(error)}`);
  });
}

/** Temporal's services learn of a new namespace only when they next refresh their caches. */
async function untilKnown({ workflowService }: Connection, namespace: string): Promise<void> {
  for (;;) {
    try {
      return void (await workflowService.countWorkflowExecutions({ namespace }));
    } catch (error) {
      if (!hasCode(error, GRPC.notFound)) throw error;
      await sleep(500);
    }
  }
}

async function requireNamespace(connection: Connection, { namespace, createWithRetention }: TemporalAddress) {
  await connection.workflowService.describeNamespace({ namespace }).catch((error: unknown) => {
    if (createWithRetention === undefined || !hasCode(error, GRPC.notFound)) throw error;
    return createNamespace(connection, namespace, createWithRetention);
  });
  if (createWithRetention !== undefined) await untilKnown(connection, namespace);
}

type ConnectOptions = TemporalSecurity & { connectTimeout?: number };

export class TemporalUnreachable extends UserError {}

/** It connects at its first call. */
export function lazyTemporal({ address, namespace }: TemporalAddress, options: ConnectOptions): Client {
  const connection = Connection.lazy({
    address,
    connectTimeout: '5s',
    channelArgs: {
      // By default gRPC's reconnect back-off grows to two minutes, and scaling would stay stopped that long after an
      // outage.
      'grpc.max_reconnect_backoff_ms': 5000,
      // A proxy in the environment is for the cloud. The worker's own connection would not use it either.
      'grpc.enable_http_proxy': 0,
    },
    ...options,
    metadata: routing(namespace),
  });
  return new Client({ connection, namespace });
}

export async function connectTemporal(
  target: TemporalAddress,
  options: ConnectOptions = temporalSecurity(),
): Promise<Client> {
  const { address, namespace, createWithRetention } = target;
  let connection: Connection | undefined;
  try {
    const client = lazyTemporal(target, options);
    const opened = (connection = client.connection as Connection);
    await opened.ensureConnected();
    const deadlineMs = Date.now() + (createWithRetention === undefined ? 10_000 : 60_000);
    await opened.withDeadline(deadlineMs, () => requireNamespace(opened, target));
    return client;
  } catch (error) {
    await connection?.close().catch(() => undefined);
    if (error instanceof UserError) throw error;
    if (hasCode(error, GRPC.notFound)) {
      throw new UserError(
        `Temporal at ${address} has no namespace "${namespace}"; create it, or set TEMPORAL_NAMESPACE`,
      );
    }
    if (hasCode(error, GRPC.permissionDenied, GRPC.unauthenticated))
      throw new UserError(`Temporal at ${address} refused Neap; check TEMPORAL_API_KEY and the client certificate`);
    throw new TemporalUnreachable(`cannot reach Temporal at ${address}: ${messageOf(error)}`);
  }
}
