import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { UserError } from '../model/text/errors.ts';
import { connectTemporal, TemporalUnreachable } from '../workers/temporal/client.ts';
import { LOCAL_TEMPORAL } from './commands/options.ts';

const CONFIRM_TIMEOUT_MS = 30_000;

export interface TemporalOptions {
  temporalAddress: string;
  temporalNamespace: string;
}

/** Whoever has given no address most likely runs Neap in a cluster, and the command on a laptop. */
export function withAdvice(error: unknown, address: string): unknown {
  if (!(error instanceof TemporalUnreachable) || address !== LOCAL_TEMPORAL) return error;
  return new UserError(
    `${error.message}\nSet TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, or run the command in Neap's pod: ` +
      'kubectl -n neap exec deploy/neap-worker -- neap …',
  );
}

export async function withTemporal<T>(options: TemporalOptions, use: (temporal: Client) => Promise<T>): Promise<T> {
  const { temporalAddress: address, temporalNamespace: namespace } = options;
  const temporal = await connectTemporal({ address, namespace }).catch((error: unknown) => {
    throw withAdvice(error, address);
  });
  try {
    return await use(temporal);
  } finally {
    await temporal.connection.close();
  }
}

export interface Outcome {
  /** Whether things are now as the operator asked. */
  done: boolean;
  message: string;
  status?: object;
}

/** Asks until a workflow has acted on what it was sent. */
export async function confirm(temporal: Client, ask: () => Promise<Outcome | undefined>): Promise<Outcome> {
  const deadline = AbortSignal.timeout(CONFIRM_TIMEOUT_MS);
  while (!deadline.aborted) {
    const outcome = await temporal.withAbortSignal(deadline, ask).catch(() => undefined);
    if (outcome) return outcome;
    await sleep(100);
  }
  return { done: false, message: 'the signal is stored, and has not been acted on yet; is a worker running?' };
}
