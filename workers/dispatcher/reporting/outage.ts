import pLimit from 'p-limit';
import type { Dependencies } from '../../../activities/dependencies.ts';
import { type EventText, recordPodEvent, recordStateEvent } from '../../../activities/kubernetes/events.ts';
import { readStatus, writeStatus } from '../../../activities/kubernetes/status.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';
import type { Metrics } from './metrics.ts';
import { EVENT_REPEAT_MS } from './pod-events.ts';

const PODS_PER_TRY = 100;

/** Reports in Events, a metric and the status ConfigMap that the Lease's holder cannot scale. */
export class Outage {
  readonly #dependencies: Dependencies & { cache: ClusterCache; metrics: Metrics };
  /** The uids of the pods that have been told. Undefined while all is well. */
  #told: { sinceMs: number; pods: Set<string> } | undefined;

  constructor(dependencies: Dependencies & { cache: ClusterCache; metrics: Metrics }) {
    this.#dependencies = dependencies;
  }

  /** After each failed try to lead. */
  note(why: string): void {
    const { cache, metrics, log } = this.#dependencies;
    log.error({ event: 'ScalingStopped' }, `Not scaling, and trying again: ${why}`);
    metrics.scalingStopped.set(1);
    const event: EventText = {
      type: 'Warning',
      reason: 'ScalingStopped',
      message: `Neap buys and removes no nodes, and is trying again: ${why}`,
    };
    if (!this.#told || Date.now() > this.#told.sinceMs + EVENT_REPEAT_MS) {
      this.#told = { sinceMs: Date.now(), pods: new Set() };
      this.#record(event);
      this.#markStatus(why).catch((error: unknown) => log.debug(`Could not write the status: ${messageOf(error)}`));
    }
    const { pods } = this.#told;
    const untold = cache.pending.values().filter(({ uid }) => !pods.has(uid));
    void pLimit(2).map([...untold.take(PODS_PER_TRY)], (pod) => {
      pods.add(pod.uid);
      return recordPodEvent(this.#dependencies, pod, event);
    });
  }

  /**
   * Call it once a term has completed a round, not when it begins: what stopped the last term may stop this one's first
   * round.
   */
  resume(canBuy: boolean): void {
    if (this.#told) {
      const message = canBuy
        ? 'Neap buys and removes nodes again.'
        : 'Neap removes nodes again. It buys none yet, since every profile is disabled.';
      this.#dependencies.log.info({ event: 'ScalingResumed' }, message);
      this.#record({ type: 'Normal', reason: 'ScalingResumed', message });
    }
    this.end();
  }

  /** Also called when another replica has taken the Lease. */
  end(): void {
    this.#dependencies.metrics.scalingStopped.set(0);
    this.#told = undefined;
  }

  /** The next term's first status overwrites this mark. */
  async #markStatus(stopped: string): Promise<void> {
    const { kube, config } = this.#dependencies;
    const status = await readStatus(kube, config().namespace);
    if (status) await writeStatus(kube, config().namespace, { ...status, stopped });
  }

  #record(event: EventText): void {
    const { namespace } = this.#dependencies.config();
    void recordStateEvent(this.#dependencies, namespace, event);
    void this.#dependencies.history.record({ kind: 'pause', what: event.message, cause: 'outage' });
  }
}
