/** A leader's calls to Temporal. None begins after its term, and none outlasts it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { messageOf } from '../../../model/text/errors.ts';
import { type Observation, observedSignal } from '../../../model/messages/node.ts';
import { nodeWorkflowId } from '../../../model/messages/names.ts';
import { nextRetryDelay } from '../../../model/retry-delay.ts';

const ANSWER_TIMEOUT_MS = 30_000;

interface TermClient {
  temporal: Client;
  /** Aborted when the term ends. */
  signal: AbortSignal;
}

/** The SDK overlooks a signal that is aborted already, and leaves a listener on it for every request that it makes. */
export async function abortable<T>(temporal: Client, signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const own = new AbortController();
  const abort = () => own.abort();
  signal.addEventListener('abort', abort);
  try {
    return await temporal.withAbortSignal(own.signal, call);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** For a call that must not hang when the server or all workers are away. */
export async function askTemporal<T>(temporal: Client, signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  const timeout = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  try {
    return await abortable(temporal, AbortSignal.any([signal, timeout]), call);
  } catch (error) {
    const why = timeout.aborted ? 'no answer in time; is the server up, and a worker running?' : messageOf(error);
    // eslint-disable-next-line preserve-caught-error -- with a cause, only the cause would be reported
    throw new Error(`Temporal: ${why}`);
  }
}

export const wakeNode = (client: TermClient, machineId: string, observation: Observation): Promise<boolean> =>
  wakeWorkflow(client, nodeWorkflowId(machineId), observation);

/** Returns whether the workflow was running. */
export function wakeWorkflow(
  { temporal, signal }: TermClient,
  workflowId: string,
  observation: Observation,
): Promise<boolean> {
  return askTemporal(temporal, signal, async () => {
    try {
      await temporal.workflow.getHandle(workflowId).signal(observedSignal, observation);
      return true;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  });
}

/**
 * Waits for the result of a workflow that the fleet has admitted. If it left none, returns `otherwise(why)`. Rejects
 * only when the term ends.
 */
export async function resultOf<T>(
  { temporal, signal, now }: TermClient & { now: () => number },
  workflowId: string,
  notAfterMs: () => number,
  otherwise: (why: string) => T | Promise<T>,
): Promise<T> {
  const handle = temporal.workflow.getHandle<() => Promise<T>>(workflowId);
  for (let waitMs = 100; ; waitMs = nextRetryDelay(waitMs, 5000)) {
    // The fleet starts the workflow just after it has answered.
    await sleep(waitMs, undefined, { signal });
    try {
      return await abortable(temporal, signal, () => handle.result());
    } catch (error) {
      const neverRan = error instanceof WorkflowNotFoundError && now() > notAfterMs();
      if (neverRan || error instanceof WorkflowFailedError) return otherwise(messageOf(error));
    }
  }
}
