/** Searches for nodes to remove in a thread of its own, so that a long search never holds up a launch. */
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../../model/config/config.ts';
import type { Halt } from '../../../model/stored/halt.ts';
import { someOf } from '../../../model/text/wording.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { Disruption } from '../../../model/messages/disruption.ts';
import { evictsPods, stopsWithEvictions } from '../../../model/disruption/reasons.ts';
import {
  type DisruptionInput,
  type DisruptionPlan as Found,
  drainableNodes,
} from '../../../planner/disruption/input.ts';
import { type History, noHistory } from '../../../planner/disruption/history.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { TermContext } from '../context.ts';
import type { EvictionLog } from './eviction-log.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';
import type { WithHeader } from '../clients/planner-replica.ts';
import type { InFlightDisruptions } from './in-flight.ts';
import type { JobWaits } from './job-waits.ts';
import type { OldNodeMarks } from '../migration/old-node-marks.ts';
import { migrationInputOf } from '../migration/search-input.ts';
import type { ScaleInFollower } from '../scale-in/follower.ts';
import type { BlockedNodes } from '../reporting/blocked-nodes.ts';
import type { PodEvents } from '../reporting/pod-events.ts';
import { reportUnfitPods } from '../reporting/unfit-daemon-pods.ts';
import { ADMISSION_LIFE_MS, newOperationId } from '../state/admission.ts';
import type { WhyAnnotations } from '../reporting/why-annotations.ts';
import type { ProfileBreaker } from '../backoff/profile-breaker.ts';
import type { PlanSummary } from '../state/plan-summary.ts';
import type { RoundInput } from '../../../planner/round.ts';
import { currentImages, imageIdsOf, type Images, managedNodesOf } from './managed-nodes.ts';

/**
 * There is a search this often even if nothing was seen to change, because disruption windows and schedules depend on
 * the time.
 */
const LONGEST_GAP_MS = 10_000;
/** The pause after a search, as a multiple of the time that it took. */
const REST_FACTOR = 3;

type Context = Pick<
  TermContext,
  'cache' | 'cloud' | 'config' | 'fleet' | 'log' | 'metrics' | 'now' | 'searcher' | 'signal' | 'store'
>;

interface Parts {
  tracker: Pick<LaunchTracker, 'machines' | 'snapshot'>;
  breaker: Pick<ProfileBreaker, 'failuresOf'>;
  disruptions: Pick<InFlightDisruptions, 'all' | 'isResting'>;
  evictions: Pick<EvictionLog, 'records' | 'save'>;
  whyAnnotations: Pick<WhyAnnotations, 'note'>;
  blockedNodes: Pick<BlockedNodes, 'note'>;
  events: Pick<PodEvents, 'tell'>;
  jobWaits: Pick<JobWaits, 'note'>;
  scaleIn: Pick<ScaleInFollower, 'note'>;
  oldNodeMarks: Pick<OldNodeMarks, 'note'>;
  prepare: (state: ClusterState) => { input: WithHeader<RoundInput>; gangDemands: Pick<DisruptionInput, 'swaps'> };
  lastPlan: () => PlanSummary;
}

export class DisruptionController {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #saveHalts: (halts: Halt[]) => void;
  readonly #daemonSetDriftSinceMs: number;
  #history: History;
  #growth: Found['growth'];
  #found: { disruptions: Found['disruptions']; config: Config; plannedMs: number } | undefined;
  #changed = true;
  #earliestMs = 0;
  #latestMs = 0;

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    const { halts, daemonSetDriftSinceMs } = context.fleet.takeover.stored;
    this.#history = noHistory(halts);
    this.#saveHalts = context.store.saver('halts');
    this.#daemonSetDriftSinceMs = daemonSetDriftSinceMs ?? context.now();
    if (daemonSetDriftSinceMs === undefined) context.store.save('daemonSetDriftSinceMs', this.#daemonSetDriftSinceMs);
  }

  /** How much more the pods will soon request, as the last search expects. */
  get growth(): Found['growth'] {
    return this.#growth;
  }

  /** Searches are put off while a batch of pods is open. Once this is true, one is started all the same. */
  get overdue(): boolean {
    return this.#context.now() > this.#latestMs + LONGEST_GAP_MS;
  }

  somethingChanged(): void {
    this.#changed = true;
  }

  /** The disruptions found by the last search that are still valid. Each is returned only once. */
  takeDisruptions(state: ClusterState): Disruption[] {
    const { cache, config } = this.#context;
    const found = this.#found;
    this.#found = undefined;
    if (cache.paused || found?.config !== config()) return [];
    const migrating = cache.migration?.phase === 'running';
    return found.disruptions.flatMap(({ reason, why, atOnce, allowanceMicros, forceAtMs, ...proposed }) => {
      if (cache.evictionPause && stopsWithEvictions(reason)) return [];
      const members = proposed.members.filter(({ machineId, nodeName }) => {
        const isWanted = forceAtMs === undefined && this.#parts.lastPlan().wantedNodes.has(nodeName);
        const node = state.nodeOf(machineId);
        const isAtRest = reason === 'migration' ? migrating && node && !node.phase : node?.phase === 'ready';
        return isAtRest && !isWanted;
      });
      if (members.length < (evictsPods(reason) ? proposed.members.length : 1)) return [];
      return {
        id: newOperationId(
          reason,
          someOf(
            members.map(({ nodeName }) => nodeName),
            1,
          ),
        ),
        reason,
        why,
        members,
        alsoTainted: proposed.alsoTainted,
        atOnce,
        allowanceMicros,
        forceAtMs,
        plannedMs: found.plannedMs,
        notAfterMs: this.#context.now() + ADMISSION_LIFE_MS,
      };
    });
  }

  /**
   * Call it only after the disruptions from `takeDisruptions` have been committed, or their nodes would be chosen
   * again.
   */
  searchIfDue(): void {
    const { log, signal } = this.#context;
    const startMs = this.#context.now();
    if (this.#found || startMs < (this.#changed ? this.#earliestMs : Math.max(this.#earliestMs, this.#latestMs)))
      return;
    this.#changed = false;
    this.#earliestMs = Infinity;
    this.#latestMs = startMs + LONGEST_GAP_MS;
    this.#search(startMs)
      .catch((error: unknown) => {
        if (!signal.aborted)
          log.error({ event: 'SearchFailed' }, `Could not look for nodes to remove: ${messageOf(error)}`);
      })
      .finally(() => (this.#earliestMs = this.#context.now() + REST_FACTOR * (this.#context.now() - startMs)));
  }

  async #search(startMs: number): Promise<void> {
    const { searcher, metrics, log, signal } = this.#context;
    // The machines of a halted rollout may have gone.
    const images = await currentImages(this.#context, [
      ...this.#parts.tracker.machines.values(),
      ...this.#history.halts,
    ]);
    this.#parts.evictions.save();
    const searchInput = this.#searchInput(this.#parts.tracker.snapshot(), images);
    const plan = await searcher.run('disruptions', searchInput, signal);
    const { disruptions, stays, jobWaits, scaleIn, oldNodesToTaint, growth, history, lookAgainMs } = plan;
    this.#found =
      disruptions.length > 0 ? { disruptions, config: searchInput.config, plannedMs: searchInput.nowMs } : undefined;
    if (!isDeepStrictEqual(history.halts, this.#history.halts)) this.#saveHalts(history.halts);
    this.#history = history;
    this.#growth = growth;
    this.#latestMs = Math.min(this.#latestMs, lookAgainMs);
    this.#parts.whyAnnotations.note(drainableNodes(searchInput), stays);
    this.#parts.oldNodeMarks.note({ oldNodesToTaint, stays });
    this.#parts.blockedNodes.note(stays, plan.drifts);
    this.#parts.jobWaits.note(jobWaits);
    this.#parts.scaleIn.note(scaleIn);
    reportUnfitPods(plan.unfitPods, this.#parts.events);

    const [ms, toRemove] = [this.#context.now() - startMs, disruptions.flatMap(({ members }) => members).length];
    metrics.searchSeconds.observe(ms / 1000);
    log.debug({ event: 'Searched', nodes: searchInput.nodes.length, toRemove, ms }, 'Looked for nodes to remove');
  }

  #searchInput(state: ClusterState, images: Images): WithHeader<DisruptionInput> {
    const { cache } = this.#context;
    const { breaker, disruptions, evictions, prepare, lastPlan } = this.#parts;
    const config = this.#context.config();
    const isResting = (machineId: string) => disruptions.isResting(machineId);
    const { input, gangDemands } = prepare(state);
    return {
      ...input,
      swaps: gangDemands.swaps,
      config,
      nodes: managedNodesOf(state, { config, cache, images, isResting }),
      migration: migrationInputOf(cache.migration, state, isResting),
      budgets: [...cache.budgets.items.values()],
      disruptions: disruptions.all,
      evictions: evictions.records(),
      evictionsPaused: cache.evictionPause !== undefined,
      history: this.#history,
      joinFailures: new Map(config.profiles.map(({ name }) => [name, breaker.failuresOf(name)])),
      images: imageIdsOf(images),
      rejectedNodes: lastPlan().rejectedNodes,
      daemonSetDriftSinceMs: this.#daemonSetDriftSinceMs,
      refusedDaemonPods: [...cache.refusedDaemonPods.values()].flatMap((pod) => {
        const daemonSet = cache.daemonSets.items.get(pod.daemonSet ?? '');
        return daemonSet ? { pod, changedMs: daemonSet.changed.atMs } : [];
      }),
    };
  }
}
