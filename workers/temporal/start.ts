/** How a long-running process reaches Temporal, and makes sure that the namespace is this cluster's. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { type BindingSources, checkBinding } from '../../activities/binding/check.ts';
import { readState } from '../../activities/kubernetes/state.ts';
import type { Binding } from '../../model/stored/binding.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { connectTemporal, lazyTemporal, TemporalUnreachable } from './client.ts';
import { registerSearchAttributes } from './setup.ts';

const RETRY_MS = 2000;
const REMINDER_MS = 60_000;

type Target = Parameters<typeof lazyTemporal>;

export interface TemporalStart {
  temporal: Client;
  binding: Binding;
  /**
   * Set if Temporal is down. Do not use the client before this resolves to true; false means that the process is
   * stopping.
   */
  waitUntilUp?: (stop: AbortSignal) => Promise<boolean>;
}

type Sources = BindingSources & { log: Logger };

interface Patience {
  /**
   * The process starts without Temporal if Neap has run in this cluster before. Temporal's own pods may be waiting for
   * a node whose hold taint only a dispatcher can remove.
   */
  worksWithout: boolean;
  /** In any other case it waits for Temporal, and does not fail. */
  waits: boolean;
}

async function connect(sources: BindingSources, target: Target): Promise<TemporalStart> {
  const temporal = await connectTemporal(...target);
  try {
    const binding = await checkBinding(sources, temporal);
    await registerSearchAttributes(temporal);
    return { temporal, binding };
  } catch (error) {
    await temporal.connection.close();
    throw error;
  }
}

/** Undefined if the process is stopped first. A refusal, such as of a wrong API key, ends the wait. */
async function connectWhenUp(sources: Sources, target: Target, stop: AbortSignal): Promise<TemporalStart | undefined> {
  let toldMs = Date.now();
  while (await sleep(RETRY_MS, true, { signal: stop }).catch(() => false)) {
    try {
      return await connect(sources, target);
    } catch (error) {
      if (error instanceof UserError && !(error instanceof TemporalUnreachable)) throw error;
      if (Date.now() < toldMs + REMINDER_MS) continue;
      toldMs = Date.now();
      sources.log.warn(`Still waiting for Temporal: ${messageOf(error)}`);
    }
  }
  return undefined;
}

/** Undefined if the process is stopped while it waits. */
export async function startTemporal(
  sources: Sources,
  target: Target,
  { worksWithout, waits }: Patience,
  stop: AbortSignal,
): Promise<TemporalStart | undefined> {
  const { kube, config, log } = sources;
  try {
    return await connect(sources, target);
  } catch (error) {
    if (!(error instanceof TemporalUnreachable)) throw error;
    if (worksWithout && (await readState(kube, config().namespace)).binding) {
      const binding = await checkBinding(sources);
      log.error({ event: 'WaitingForTemporal' }, `Starting without Temporal: ${error.message}`);
      return { temporal: lazyTemporal(...target), binding, waitUntilUp };
    }
    if (!waits) throw error;
    log.warn({ event: 'WaitingForTemporal' }, `Waiting for Temporal before starting: ${error.message}`);
    return connectWhenUp(sources, target, stop);
  }

  async function waitUntilUp(signal: AbortSignal): Promise<boolean> {
    const started = await connectWhenUp(sources, target, signal);
    await started?.temporal.connection.close();
    return started !== undefined;
  }
}
