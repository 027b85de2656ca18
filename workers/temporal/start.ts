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

/**
 * With `mayWait`, the process starts without Temporal if Neap has run in this cluster before. Temporal's own pods may
 * be waiting for a node whose hold taint only a dispatcher can remove.
 */
export async function startTemporal(
  sources: BindingSources & { log: Logger },
  target: Target,
  mayWait: boolean,
): Promise<TemporalStart> {
  const { kube, config, log } = sources;
  try {
    return await connect(sources, target);
  } catch (error) {
    if (!(error instanceof TemporalUnreachable && mayWait && (await readState(kube, config().namespace)).binding))
      throw error;
    const binding = await checkBinding(sources);
    log.error({ event: 'WaitingForTemporal' }, `Starting without Temporal: ${error.message}`);
    return { temporal: lazyTemporal(...target), binding, waitUntilUp };
  }

  async function waitUntilUp(stop: AbortSignal): Promise<boolean> {
    while (await sleep(RETRY_MS, true, { signal: stop }).catch(() => false)) {
      try {
        await (await connect(sources, target)).temporal.connection.close();
        return true;
      } catch (error) {
        if (error instanceof UserError && !(error instanceof TemporalUnreachable)) throw error;
        log.debug(`Still waiting for Temporal: ${messageOf(error)}`);
      }
    }
    return false;
  }
}
