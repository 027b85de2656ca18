/** Long operations: started through the SDK, and followed by their link, so that any process can. */
import type { AgentPoolsDeleteMachinesOptionalParams } from '@azure/arm-containerservice';
import * as z from 'zod';
import type { Operation, PoolCall } from '../../model/clouds/pool-provider.ts';
import type { Azure } from './clients.ts';
import { failedAzureCall, hasStatus, azureShortfallOf, wordsOf } from './errors.ts';

type Listener = Pick<AgentPoolsDeleteMachinesOptionalParams, 'onResponse'>;

/** Awaiting the SDK's poller itself would wait for the whole operation. */
export async function start(call: (options: Listener) => { submitted(): Promise<void> }): Promise<PoolCall> {
  let operation: string | undefined;
  try {
    await call({ onResponse: ({ headers }) => void (operation ??= headers.get('azure-asyncoperation')) }).submitted();
    return { kind: 'started', operation };
  } catch (error) {
    return failedAzureCall(error);
  }
}

const statusSchema = z.object({ status: z.string(), error: z.unknown().optional() });

export async function follow({ aks }: Azure, link: string): Promise<Operation> {
  let body: unknown;
  try {
    body = (await aks.pathUnchecked(link).get()).body;
  } catch (error) {
    if (hasStatus(error, 404)) return { over: true };
    throw error;
  }
  const { status = '', error } = statusSchema.safeParse(body).data ?? {};
  if (!status) throw new Error('AKS gave no status for an operation');
  if (/^succeeded$/i.test(status)) return { over: true };
  if (!/^(failed|cancell?ed)$/i.test(status)) return { over: false };
  return { over: true, failure: azureShortfallOf(wordsOf(error) || `the operation ended as ${status}`) };
}
