/** Cordons a zone whose nodes fail together, and keeps the Nodes' taints in step with the cordons. It needs no Temporal. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Dependencies } from '../../../activities/dependencies.ts';
import { evictFromFailedNode, restartsElsewhere } from '../../../activities/kubernetes/drain/failed-node.ts';
import { type EventText, logEvent, recordStateEvent } from '../../../activities/kubernetes/events.ts';
import { setZoneTaint, updateCordons } from '../../../activities/kubernetes/zone-cordons.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { hasFailed, reviewCordons } from '../../../model/disruption/zone-failures.ts';
import { LABEL, ZONE_TAINT } from '../../../model/kubernetes/keys.ts';
import { hasStarted, type NodeRecord } from '../../../model/kubernetes/node.ts';
import { describeTaint, type Taint } from '../../../model/kubernetes/taint.ts';
import { cordonsInForce, describeCordon, type ZoneCordon } from '../../../model/stored/zone-cordon.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { Metrics } from '../reporting/metrics.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';

const TICK_MS = 1000;
/** A PodDisruptionBudget may refuse an eviction for as long as the zone is down. */
const EVICTION_GAP_MS = 10_000;
const NODES_AT_ONCE = 10;

type Parts = Pick<Dependencies, 'kube' | 'config' | 'history' | 'log'> & { cache: ClusterCache; metrics: Metrics };

/**
 * A node that is not Neap's may be the only place for Neap itself or for Temporal's database, so it is only avoided. A
 * starting node is left alone until its DaemonSets run.
 */
export function zoneTaintFor(node: NodeRecord, cordons: readonly ZoneCordon[]): Taint | undefined {
  const cordon = cordons.find(({ zone }) => zone === node.labels[LABEL.zone]);
  if (!cordon) return undefined;
  if (!claimedMachine(node)) return { key: ZONE_TAINT.key, value: cordon.by, effect: 'PreferNoSchedule' };
  return hasStarted(node) ? { ...ZONE_TAINT, value: cordon.by } : undefined;
}

function eventsFor(before: readonly ZoneCordon[], after: readonly ZoneCordon[]): EventText[] {
  const begun = after.filter((cordon) => !before.some((other) => isDeepStrictEqual(cordon, other)));
  const ended = before.filter(({ zone }) => !after.some((other) => other.zone === zone));
  return [
    ...begun.map((cordon): EventText => {
      const message = `Nothing is bought in or moved into a zone: ${describeCordon(cordon)}.`;
      return { type: 'Warning', reason: 'ZoneCordoned', message };
    }),
    ...ended.map(({ zone }): EventText => {
      return { type: 'Normal', reason: 'ZoneUncordoned', message: `Zone ${zone} is in use again.` };
    }),
  ];
}

export class ZoneCordons {
  readonly #parts: Parts;
  #announced: readonly ZoneCordon[] = [];
  #evictAtMs = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Returns when `held` is aborted. */
  async run(held: AbortSignal): Promise<void> {
    const { cache, log, metrics } = this.#parts;
    while (await sleep(TICK_MS, true, { signal: held }).catch(() => false)) {
      if (!cache.current) continue;
      await this.#review().catch((error: unknown) =>
        log.warn(`Could not save the cordoned zones: ${messageOf(error)}`),
      );
      const cordons = cordonsInForce(cache.cordonedZones, Date.now());
      this.#announce(cordons);
      await this.#taint(cordons);
      await this.#evict(held);
    }
    metrics.zoneCordoned.reset();
  }

  async #review(): Promise<void> {
    const { cache, kube, config } = this.#parts;
    const review = (stored: readonly ZoneCordon[]) =>
      reviewCordons(stored, cache.nodes.items.values(), config().zones, Date.now());
    if (!isDeepStrictEqual(review(cache.cordonedZones), cache.cordonedZones))
      await updateCordons(kube, config().namespace, review);
  }

  #announce(cordons: readonly ZoneCordon[]): void {
    const { config, history, metrics } = this.#parts;
    metrics.zoneCordoned.reset();
    for (const { zone, by } of cordons) metrics.zoneCordoned.set({ zone, by }, 1);
    for (const event of eventsFor(this.#announced, cordons)) {
      logEvent(this.#parts, event);
      void recordStateEvent(this.#parts, config().namespace, event);
      void history.record({ kind: 'pause', what: event.message, cause: 'zone-cordon' });
    }
    this.#announced = cordons;
  }

  async #taint(cordons: readonly ZoneCordon[]): Promise<void> {
    const { cache, kube, log } = this.#parts;
    const outdated = cache.nodes.items.values().filter((node) => {
      const [has, wanted] = [node.taints.find(({ key }) => key === ZONE_TAINT.key), zoneTaintFor(node, cordons)];
      return (has && describeTaint(has)) !== (wanted && describeTaint(wanted));
    });
    await pLimit(NODES_AT_ONCE).map([...outdated], (node) =>
      setZoneTaint(kube, node.name, zoneTaintFor(node, cordons)).catch((error: unknown) =>
        log.warn({ node: node.name }, `Could not change the taint ${ZONE_TAINT.key}: ${messageOf(error)}`),
      ),
    );
  }

  /** After the taints, so that no evicted pod lands on a node that is left in the zone. */
  async #evict(held: AbortSignal): Promise<void> {
    const { cache, config, log } = this.#parts;
    const automatic = cache.cordonedZones.filter(({ by }) => by === 'neap');
    const zones = new Set(cordonsInForce(automatic, Date.now()).map(({ zone }) => zone));
    if (zones.size === 0 || Date.now() < this.#evictAtMs) return;
    const failed = [...cache.nodes.items.values()].filter(
      (node) => hasFailed(node, Date.now()) && [...cache.podsOn(node.name)].some(restartsElsewhere),
    );
    await pLimit(NODES_AT_ONCE).map(failed, async (node) => {
      const machine = claimedMachine(node);
      if (!machine || !zones.has(machine.zone) || held.aborted) return;
      await evictFromFailedNode(this.#parts, config(), { machine, nodeName: node.name }).catch((error: unknown) =>
        log.warn({ node: node.name }, `Could not evict the pods of the failed node: ${messageOf(error)}`),
      );
    });
    this.#evictAtMs = Date.now() + EVICTION_GAP_MS;
  }
}
