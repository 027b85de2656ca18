import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { connectTemporal } from '../workers/temporal/client.ts';

const CONFIRM_TIMEOUT_MS = 30_000;

export interface TemporalOptions {
  temporalAddress: string;
  temporalNamespace: string;
}

export async function withTemporal<T>(options: TemporalOptions, use: (temporal: Client) => Promise<T>): Promise<T> {
  const temporal = await connectTemporal({ address: options.temporalAddress, namespace: options.temporalNamespace });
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
