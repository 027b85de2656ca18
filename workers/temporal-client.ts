import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { messageOf, UserError } from '../model/errors.ts';
import { type TemporalSecurity, temporalSecurity } from './temporal-security.ts';

export interface TemporalAddress {
  address: string;
  namespace: string;
}

const GRPC_NOT_FOUND = 5;
const GRPC_REFUSALS = [7, 16];

/** A gateway that checks API keys finds the namespace by this header. */
export const routing = (namespace: string) => ({ 'temporal-namespace': namespace });

const isRefusal = (error: unknown): boolean =>
  error instanceof Error && (isGrpcServiceError(error) ? GRPC_REFUSALS.includes(error.code) : isRefusal(error.cause));

export async function connectTemporal(
  { address, namespace }: TemporalAddress,
  options: TemporalSecurity & { connectTimeout?: number } = temporalSecurity(),
): Promise<Client> {
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({ address, connectTimeout: '5s', ...options, metadata: routing(namespace) });
    await connection.ensureConnected();
    const { workflowService } = connection;
    await connection.withDeadline(Date.now() + 10_000, () => workflowService.describeNamespace({ namespace }));
    return new Client({ connection, namespace });
  } catch (error) {
    await connection?.close().catch(() => undefined);
    if (isGrpcServiceError(error) && Number(error.code) === GRPC_NOT_FOUND) {
      throw new UserError(
        `Temporal at ${address} has no namespace "${namespace}"; create it, or set TEMPORAL_NAMESPACE`,
      );
    }
    if (isRefusal(error))
      throw new UserError(`Temporal at ${address} refused Neap; check TEMPORAL_API_KEY and the client certificate`);
    throw new UserError(`cannot reach Temporal at ${address}: ${messageOf(error)}`);
  }
}
