/** The dispatcher process. Every replica watches the cluster, and the one that holds the Lease plans. */
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Registry } from 'prom-client';
import type { Dependencies } from '../../activities/dependencies.ts';
import { Lease } from '../../activities/kubernetes/api/lease.ts';
import { writeStateInTerm } from '../../activities/kubernetes/state.ts';
import { messageOf } from '../../model/text/errors.ts';
import type { Role } from '../endpoints.ts';
import type { ProfileStore } from '../profiles/store.ts';
import { ClusterCache } from './state/cluster-cache.ts';
import { releaseFinalizers } from './nodes/finalizers.ts';
import { DegradedMode } from './nodes/degraded-mode.ts';
import { FleetClient } from './clients/fleet.ts';
import { drainInterruptedNodes } from './notices/interruption-drains.ts';
import { Leader } from './leader.ts';
import { createMetrics } from './reporting/metrics.ts';
import { Outage } from './reporting/outage.ts';
import { PlannerThread } from './clients/planner-thread.ts';
import { createSpendingCounters } from './spending/counters.ts';
import { NodeEndings } from './spending/node-endings.ts';
import { StateStore } from './state/state-store.ts';
import { ZoneCordons } from './zones/cordons.ts';

const RETRY_MS = 2000;
const FIRST_HAND_OVER_MS = 30_000;

interface DispatcherOptions {
  temporalUi?: string;
  hasReachedTemporal: () => boolean;
  profileStore: ProfileStore;
}

export function createDispatcher(
  dependencies: Dependencies,
  registry: Registry,
  { temporalUi, hasReachedTemporal, profileStore }: DispatcherOptions,
): Role {
  const { kube, cloud, config, log } = dependencies;
  const metrics = createMetrics(registry, () => config().profiles.map(({ name }) => name));
  const cache = new ClusterCache(dependencies);
  const spendingCounters = createSpendingCounters(registry);
  const nodeEndings = new NodeEndings();
  cache.on('node', (after, before) => nodeEndings.note(after, before, Date.now()));
  const outage = new Outage({ ...dependencies, cache, metrics });
  const degraded = new DegradedMode({ ...dependencies, cache, metrics });
  let handOverMs = FIRST_HAND_OVER_MS;
  const planner = new PlannerThread(cache);
  const searcher = new PlannerThread(cache);
  const lease = new Lease(kube, {
    namespace: config().namespace,
    identity: `${hostname()}_${process.pid}_${randomBytes(3).toString('hex')}`,
    duration: () => config().leaderElection.leaseDuration,
    onError: (error) => log.warn(`Cannot read or renew the Lease: ${messageOf(error)}`),
  });

  /**
   * After any failure, starts a new term. That fences any commit whose outcome is unknown, and everything is read
   * again, so no old plan is ever acted on.
   */
  async function lead(held: AbortSignal): Promise<void> {
    // A replica that has never reached Temporal may have the wrong address, so it gives up the Lease after a while.
    const handOverAtMs = Date.now() + handOverMs;
    if (!hasReachedTemporal()) handOverMs *= 2;
    while (!held.aborted && (hasReachedTemporal() || Date.now() < handOverAtMs)) {
      const over = new AbortController();
      const signal = AbortSignal.any([held, over.signal]);
      try {
        if (!hasReachedTemporal()) throw new Error('Temporal: not reached since this process started');
        const fleet = await FleetClient.takeOver(dependencies, lease, signal);
        const store = new StateStore({
          write: (change) => writeStateInTerm(kube, config().namespace, fleet.takeover.term, change),
          onFenced: () => over.abort(new Error(`a later term than ${fleet.takeover.term} has written the state`)),
          log,
          signal,
        });
        const context = { ...dependencies, cache, planner, searcher, metrics, fleet, store, temporalUi, signal };
        await new Leader({ ...context, nodeEndings, spendingCounters, profileStore, now: Date.now }).run({
          onLeading: () => degraded.stop(),
          onScaling: (canBuy) => outage.resume(canBuy),
        });
      } catch (error) {
        if (!held.aborted) outage.note(messageOf(over.signal.reason ?? error));
      }
      over.abort();
      degraded.start();
      metrics.standDown();
      spendingCounters.reset();
      await sleep(RETRY_MS, undefined, { signal: held }).catch(() => undefined);
    }
    degraded.stop();
    outage.end();
    log.info({ event: 'StoodDown' }, 'No longer leading');
  }

  /** Finalizers, interrupted nodes and cordoned zones need no Temporal, so they go on between terms too. */
  async function holdLease(held: AbortSignal): Promise<void> {
    const over = new AbortController();
    await Promise.all([
      lead(held).finally(() => over.abort()),
      releaseFinalizers(dependencies, cache, over.signal),
      drainInterruptedNodes({ ...dependencies, cache }, () => degraded.active, over.signal),
      new ZoneCordons({ ...dependencies, cache, metrics }).run(over.signal),
    ]);
  }

  return {
    ready: () => cache.current,
    async run(stop) {
      // A standby replica loads the catalog too. If that fails, the error is reported when it becomes the leader.
      for (const profile of config().profiles) cloud.instanceTypes(profile).catch(() => undefined);
      await Promise.all([cache.run(stop), lease.whileHeld(stop, holdLease)]);
      await Promise.all([planner.stop(), searcher.stop()]);
    },
  };
}
