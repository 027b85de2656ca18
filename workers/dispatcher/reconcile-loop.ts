/** A leader's main loop. Each round observes the cluster once, plans, and commits. Nothing else commits to the fleet. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveConfig } from '../../model/config/config.ts';
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { DisruptionNode } from '../../model/messages/disruption.ts';
import type { ProfileCatalog } from '../../model/snapshot.ts';
import type { ClusterState } from '../../planner/snapshot/cluster-state.ts';
import type { OfferingBackoffs } from './backoff/offerings.ts';
import type { ProfileBreaker } from './backoff/profile-breaker.ts';
import type { RegistrationHealth } from './backoff/registration-health.ts';
import type { Committer, RoundDecisions } from './committer.ts';
import type { TermContext } from './context.ts';
import type { DisruptionController } from './disruption/controller.ts';
import type { Replacements } from './disruption/replacements.ts';
import { withinBackoffs } from './gangs/gang-orders.ts';
import type { Gangs } from './gangs/gangs.ts';
import { Batcher } from './provisioning/batcher.ts';
import type { CorrectedCatalogs } from './provisioning/corrected-catalogs.ts';
import { isLastOfOwner } from './provisioning/last-pod.ts';
import type { Provisioner } from './provisioning/provisioner.ts';
import type { StatusPublisher } from './reporting/status.ts';
import type { PreparedRound } from './round-input.ts';
import type { LaunchTracker } from './state/launch-tracker.ts';
import { NO_PLAN, type PlanSummary } from './state/plan-summary.ts';

const ROUND_MS = 1000;

type Context = Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'now' | 'signal'>;

interface Parts {
  catalogs: Pick<CorrectedCatalogs, 'refresh'>;
  tracker: Pick<LaunchTracker, 'observe' | 'arrivals' | 'launches'>;
  registration: Pick<RegistrationHealth, 'observe'>;
  backoffs: Pick<OfferingBackoffs, 'inForce' | 'allowedNow'>;
  breaker: Pick<ProfileBreaker, 'isProbing' | 'allowedNow'>;
  gangs: Pick<Gangs, 'observe' | 'review'>;
  prepare: (state: ClusterState) => PreparedRound;
  provisioner: Pick<Provisioner, 'noteArrivals' | 'plan'>;
  replacements: Pick<Replacements, 'review'>;
  controller: Pick<DisruptionController, 'overdue' | 'searchIfDue' | 'somethingChanged' | 'takeDisruptions'>;
  committer: Pick<Committer, 'commit'>;
  status: Pick<StatusPublisher, 'note'>;
}

interface RoundResult extends Pick<RoundDecisions, 'purchases' | 'gangOrders' | 'allowances'> {
  summary: PlanSummary;
}

const disabledIn = (catalogs: readonly ProfileCatalog[]) =>
  catalogs.flatMap(({ profile, disabled }) => (disabled ? profile.name : []));

export class ReconcileLoop {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #batcher = new Batcher();
  #config: LiveConfig | undefined;
  #catalogs: ProfileCatalog[] | undefined;
  #lastPlan = NO_PLAN;
  /** Aborted to cut the wait between two rounds short. */
  #wakeUp = new AbortController();

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
  }

  get lastPlan(): PlanSummary {
    return this.#lastPlan;
  }

  /** As of the last round. */
  get catalogs(): readonly ProfileCatalog[] | undefined {
    return this.#catalogs;
  }

  /** Whether a round has observed the cluster yet. Until then, a snapshot has no catalogs. */
  get hasObserved(): boolean {
    return this.#catalogs !== undefined;
  }

  podArrived(pod: PodRecord): void {
    const arrivedMs = this.#context.now();
    this.#batcher.podArrived(arrivedMs);
    if (!this.#wakeUp.signal.aborted) this.#wakeUp.abort();
    if (!this.#batcher.hasLonePod(this.#context.config().batch)) return;
    void isLastOfOwner(this.#context, pod).then((isLast) => {
      if (isLast) this.#batcher.ownerIsSatisfied(arrivedMs);
      this.#wakeUp.abort();
    });
  }

  planAtOnce(): void {
    this.#batcher.planAtOnce();
    this.#wakeUp.abort();
  }

  somethingChanged(): void {
    this.#batcher.somethingChanged();
    this.#parts.controller.somethingChanged();
  }

  /** `onScaling` is called once, after the first round that has planned and committed. */
  async run(onScaling: (canBuy: boolean) => void): Promise<void> {
    const { cache, config, now, signal } = this.#context;
    for (let nextRoundMs = 0, scaling = false; ;) {
      signal.throwIfAborted();
      const waitMs = Math.min(this.#batcher.dueAtMs(config().batch, cache.lastQueuedMs), nextRoundMs) - now();
      if (waitMs > 0) {
        this.#wakeUp = new AbortController();
        await sleep(waitMs, undefined, { signal: this.#wakeUp.signal }).catch(() => undefined);
        continue;
      }
      cache.followConfig();
      const planned = cache.current ? await this.round() : await sleep(ROUND_MS, false, { signal });
      signal.throwIfAborted();
      if (planned && !scaling) onScaling(this.#catalogs?.some(({ disabled }) => !disabled) ?? false);
      scaling ||= planned;
      nextRoundMs = now() + ROUND_MS;
    }
  }

  /** Returns whether it made a plan, which it does only when the batcher says that one is due. */
  async round(): Promise<boolean> {
    const { cache, now } = this.#context;
    const { catalogs: source, controller, committer, status } = this.#parts;
    const config = this.#context.config();
    const catalogs = await source.refresh(config);
    const disabled = disabledIn(catalogs);
    if (config !== this.#config || disabled.join() !== disabledIn(this.#catalogs ?? []).join()) this.somethingChanged();
    [this.#config, this.#catalogs] = [config, catalogs];

    const state = this.#observe(catalogs);
    // Read before planning: launches go on finishing meanwhile, and one must not be released before it is observed.
    const [holding, usage] = [state.holding(), state.usage()];
    status.note(state, catalogs, usage.total);

    const isDue = this.#batcher.dueAtMs(config.batch, cache.lastQueuedMs) <= now();
    const result = isDue ? await this.#planBatch(state) : undefined;
    this.#lastPlan = result?.summary ?? this.#lastPlan;

    // A search may have seen a changed configuration before any round had checked its profiles with the cloud.
    const isChecked = ({ profile }: DisruptionNode) => this.#context.config() === config && !disabled.includes(profile);
    const disruptions = controller
      .takeDisruptions(state)
      .filter(({ reason, members }) => reason !== 'drift' || members.every(isChecked));
    const { purchases = [], gangOrders = [], allowances } = result ?? {};
    await committer.commit({ holding, used: usage.outside, purchases, gangOrders, disruptions, allowances });
    if (!this.#batcher.hasPods || controller.overdue) controller.searchIfDue();
    return isDue;
  }

  /** The one step that draws conclusions from what the watches and the cloud have shown since the last round. */
  #observe(catalogs: readonly ProfileCatalog[]): ClusterState {
    const { tracker, registration, breaker, gangs, provisioner } = this.#parts;
    const state = tracker.observe(catalogs);
    if (registration.observe(tracker.launches, state)) this.planAtOnce();
    gangs.observe();
    // A probe that fails is its profile's fault. If its pods were backed off, no other profile would buy for them.
    provisioner.noteArrivals(
      tracker.arrivals(state).filter(({ launch }) => !breaker.isProbing(launch.reservation.profile)),
    );
    return state;
  }

  async #planBatch(state: ClusterState): Promise<RoundResult> {
    const { cache, now } = this.#context;
    if (this.#batcher.hasPods) cache.takeQueuedAsPending();
    this.#batcher.close(now(), this.#parts.backoffs.inForce());
    const result = await this.#plan(state);
    this.#batcher.planned(now());
    return result;
  }

  async #plan(state: ClusterState): Promise<RoundResult> {
    const { prepare, provisioner, replacements, gangs, backoffs, breaker, tracker } = this.#parts;
    const { input, leavingGroups, gangDemands } = prepare(state);
    const { snapshot } = input;
    const { round, purchases: planned, ...provisioned } = await provisioner.plan(input);
    const leavingMachines = new Set(
      leavingGroups.flatMap(({ leavingNodes }) => leavingNodes.map(({ machineId }) => machineId)),
    );
    const summary = { ...provisioned.summary, leavingMachines };
    if (!planned) {
      this.planAtOnce();
      return { summary, purchases: [], gangOrders: [] };
    }

    const replacing = replacements.review({ leavingGroups, round, snapshot, state });
    const orders = gangs.review({ gangDemands, plans: round.gangs, snapshot, catalogs: snapshot.catalogs });
    const { purchases, gangs: gangOrders } = withinBackoffs(
      [...planned.forPendingPods, ...replacing.purchases, ...planned.forStaticCapacity],
      orders,
      (all) => (this.#context.cache.paused ? [] : breaker.allowedNow(backoffs.allowedNow(all, tracker.launches))),
    );
    return { summary, purchases, gangOrders, allowances: replacing.allowances };
  }
}
