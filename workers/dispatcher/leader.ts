/** One term of leadership: catch up, then look, plan and commit, round after round. */
import { setTimeout as sleep } from 'node:timers/promises';
import { aborted } from 'node:util';
import { writeState } from '../../activities/kubernetes/state.ts';
import { type Config, limitsOf } from '../../model/config.ts';
import { formatDuration } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { reservationFor } from '../../model/fleet-messages.ts';
import { claimedMachine } from '../../model/machine-ref.ts';
import type { Move } from '../../model/move.ts';
import type { Supply } from '../../model/snapshot.ts';
import { suppliesOf } from '../../model/supplies.ts';
import { scheduleSweep } from '../temporal-setup.ts';
import { Allocatable } from './allocatable.ts';
import { BatchWindow } from './batch-window.ts';
import { CloudNotices } from './cloud-notices.ts';
import type { TermContext } from './context.ts';
import { tellCosts } from './cost-estimates.ts';
import { timeDrains } from './drain-times.ts';
import { EvictionLog } from './eviction-log.ts';
import type { GangOrder } from './gangs/gang-orders.ts';
import { Gangs } from './gangs/gangs.ts';
import { Holdings } from './holdings.ts';
import { HotNodes } from './hot-nodes.ts';
import { KnownDevices } from './known-devices.ts';
import type { Outline } from './mirror.ts';
import { NodeNotices } from './node-notices.ts';
import { TrackedLaunch } from './open-launch.ts';
import { OpenMoves } from './open-moves.ts';
import type { Purchase } from './orders.ts';
import { Planning } from './planning.ts';
import { PodEvents } from './pod-events.ts';
import { saver } from './saver.ts';
import { StatusBoard } from './status.ts';
import { Steering } from './steering.ts';
import { askTemporal } from './temporal-calls.ts';
import { Upkeep } from './upkeep.ts';
import { closeUsedNodes } from './used-nodes.ts';

const ROUND_MS = 1000;
const CHECK_MS = 3000;
const QUIET_LISTING_MS = 60_000;
/** A large cluster is always in flux, and takes seconds to list. */
const LISTING_REST_FACTOR = 5;
/** Keeps a commit well within Temporal's payload limit. */
const LAUNCHES_PER_COMMIT = 20;

export class Leader {
  readonly #context: TermContext;
  readonly #window = new BatchWindow();
  readonly #events: PodEvents;
  readonly #holdings: Holdings;
  readonly #allocatable: Allocatable;
  readonly #devices: KnownDevices;
  readonly #planning: Planning;
  readonly #moves: OpenMoves;
  readonly #gangs: Gangs;
  readonly #upkeep: Upkeep;
  readonly #status: StatusBoard;
  #settings: Config | undefined;
  #supply: Supply[] | undefined;
  #alarm = new AbortController();

  constructor(context: TermContext) {
    this.#context = context;
    this.#events = new PodEvents(context);
    const planAgain = () => {
      this.#window.planAtOnce();
      this.#alarm.abort();
    };
    this.#holdings = new Holdings(context, this.#events, planAgain);
    this.#allocatable = new Allocatable(context.fleet.takeover.stored.allocatable, saver(context, 'allocatable'));
    this.#devices = new KnownDevices(context.fleet.takeover.stored.devices, saver(context, 'devices'));
    this.#moves = new OpenMoves(context, () => this.#somethingChanged());
    this.#gangs = new Gangs(context, this.#holdings, this.#events, () => this.#somethingChanged());
    const parts = {
      holdings: this.#holdings,
      moves: this.#moves,
      evictions: new EvictionLog(context),
      events: this.#events,
    };
    this.#planning = new Planning(context, { ...parts, gangs: this.#gangs, planAgain });
    this.#upkeep = new Upkeep(context, { ...parts, planning: this.#planning });
    this.#status = new StatusBoard(context, { ...parts, planning: this.#planning });
  }

  /** Ends only by throwing: when the term is over, or when something must be read afresh. */
  async run(onLeading: () => void): Promise<void> {
    const { fleet, log, metrics, signal } = this.#context;
    await this.#catchUp();
    log.info({ event: 'Leading', term: fleet.takeover.term }, 'Leading');
    signal.throwIfAborted();
    metrics.leader.set(1);
    onLeading();
    timeDrains(this.#context);
    await Promise.all([
      this.#planRounds(),
      this.#keepChecking(),
      this.#gangs.run(),
      this.#status.run(),
      new HotNodes(this.#context, this.#holdings).run(),
      new CloudNotices(this.#context, this.#holdings).run(),
      this.#upkeep.standings.run(),
      new Steering(this.#context, this.#holdings, this.#planning).run(),
      tellCosts(this.#context, this.#events, () => this.#snapshot()),
      closeUsedNodes(this.#context),
    ]);
  }

  #snapshot(): Outline | undefined {
    return this.#supply && this.#planning.roundInput(this.#holdings.census(this.#supply), this.#supply).input.snapshot;
  }

  /** The order matters: whatever the last leader settled before it was fenced is visible to reads made after. */
  async #catchUp(): Promise<void> {
    const { cache, fleet, kube, config, log, signal } = this.#context;
    await this.#holdings.inherit();
    await Promise.race([cache.nodes.refresh(), aborted(signal, this)]);
    this.#follow();
    await this.#gangs.catchUp();

    const { fleetId, stored } = fleet.takeover;
    if (stored.fleetId !== undefined && stored.fleetId !== fleetId) {
      const { cloudLag } = config().launch;
      log.warn(
        { event: 'Recovering' },
        `The fleet workflow was lost; waiting for its launches to end, and ${formatDuration(cloudLag)} for the cloud to list what they bought`,
      );
      await this.#launchesEnded();
      await sleep(cloudLag, undefined, { signal });
    }
    await this.#holdings.listCloud();
    if (stored.fleetId !== fleetId) await writeState(kube, config().namespace, { fleetId });
  }

  /** Launches outlive the fleet that admitted them, and the new one holds no room for what they may yet buy. */
  async #launchesEnded(): Promise<void> {
    const { temporal, signal } = this.#context;
    const running = () => temporal.workflow.count("WorkflowType = 'launch' AND ExecutionStatus = 'Running'");
    do await sleep(ROUND_MS, undefined, { signal });
    while ((await askTemporal(temporal, signal, running)).count > 0);
  }

  #follow(): void {
    const { cache, signal } = this.#context;
    signal.throwIfAborted();
    const notices = new NodeNotices(this.#context, (machine) => this.#holdings.mayDeliver(machine));
    cache.listenUntil(signal, {
      node: (after, before) => {
        notices.onNode(after, before);
        const machine = after?.notice?.cause === 'reclaim' && claimedMachine(after);
        if (machine && machine.pool) void this.#holdings.noteSpotNotice(machine, 'reclaim', after.notice?.detail ?? '');
      },
      slices: (node) => notices.onNode(node, undefined),
      change: () => this.#somethingChanged(),
      pending: () => {
        this.#window.podArrived(Date.now());
        if (!this.#alarm.signal.aborted) this.#alarm.abort();
      },
    });
    notices.catchUp();
  }

  #somethingChanged(): void {
    this.#window.somethingChanged();
    this.#upkeep.somethingChanged();
  }

  async #planRounds(): Promise<void> {
    const { cache, config, signal } = this.#context;
    for (let nextRoundMs = 0; ;) {
      signal.throwIfAborted();
      const waitMs = Math.min(this.#window.dueAtMs(config().batch, cache.lastQueuedMs), nextRoundMs) - Date.now();
      if (waitMs > 0) {
        this.#alarm = new AbortController();
        await sleep(waitMs, undefined, { signal: this.#alarm.signal }).catch(() => undefined);
        continue;
      }
      await this.#round();
      nextRoundMs = Date.now() + ROUND_MS;
    }
  }

  /** The slow reads, kept beside the rounds so that they never hold up a launch. */
  async #keepChecking(): Promise<void> {
    const { fleet, temporal, config, log, signal } = this.#context;
    let sweepInterval: number | undefined;
    for (let listedMs = Date.now(), restMs = 0; ; await sleep(CHECK_MS, undefined, { signal })) {
      await fleet.requireRunning();
      const { interval } = config().sweep;
      if (interval !== sweepInterval) await askTemporal(temporal, signal, () => scheduleSweep(temporal, interval));
      sweepInterval = interval;
      this.#events.forgetOld();

      const startMs = Date.now();
      if (startMs < listedMs + Math.min(QUIET_LISTING_MS, interval, this.#holdings.inFlux ? restMs : Infinity))
        continue;
      // Machines stay counted until the cloud says that they are gone, so a failed listing errs on the safe side.
      await this.#holdings
        .listCloud()
        .catch((error: unknown) => log.warn(`Could not list the machines: ${messageOf(error)}`));
      listedMs = Date.now();
      restMs = LISTING_REST_FACTOR * (listedMs - startMs);
      this.#somethingChanged();
    }
  }

  async #round(): Promise<void> {
    const { cache, cloud, config, signal } = this.#context;
    cache.followConfig();
    if (!cache.current) return sleep(ROUND_MS, undefined, { signal });
    const settings = config();
    if (settings !== this.#settings) this.#somethingChanged();
    this.#settings = settings;
    const pods = [cache.pods.items.values(), this.#gangs.templatePods()].values().flatMap((some) => some);
    const estimated = await suppliesOf(settings, (profile) => cloud.instanceTypes(profile), pods);
    this.#allocatable.learn(
      this.#holdings.hasLaunches ? this.#holdings.arrivals(this.#holdings.census(estimated)) : [],
      settings,
    );
    this.#devices.learn(cache, settings);
    const supply = estimated.map((each) => this.#allocatable.correct(this.#devices.complete(each)));
    this.#supply = supply;

    const census = this.#holdings.census(supply);
    this.#status.note(census);
    this.#planning.noteArrivals(census);
    const due = this.#window.dueAtMs(settings.batch, cache.lastQueuedMs) <= Date.now();
    if (due && this.#window.hasPods) cache.takeQueuedAsPending();
    if (due) this.#window.close(Date.now());
    const { purchases = [], gangs = [] } = due ? await this.#planning.purchases(census, supply) : {};
    await this.#commit(supply, purchases.splice(0, LAUNCHES_PER_COMMIT), this.#upkeep.takeMoves(census));
    while (purchases.length > 0) await this.#commit(supply, purchases.splice(0, LAUNCHES_PER_COMMIT), []);
    for (const order of gangs) await this.#commit(supply, order.purchases, [], order);
    if (!this.#window.hasPods || this.#upkeep.overdue) this.#upkeep.searchIfDue(supply);
  }

  async #commit(supply: Supply[], purchases: Purchase[], moves: Move[], forGang?: GangOrder): Promise<void> {
    const { fleet, config } = this.#context;
    const ended = [...this.#moves.ended.splice(0), ...this.#holdings.gangs.takeEnded()];
    const nothingNew = !forGang && purchases.length + moves.length + ended.length === 0;
    if (nothingNew && !this.#holdings.hasLaunches) return;
    // What is released and what is counted in its place must come from the same instant.
    const census = this.#holdings.census(supply);
    const holding = this.#holdings.untold(census.holding());
    if (nothingNew && Object.keys(holding).length === 0) return;

    const launches = purchases.map(({ order }) => order);
    const admitted = await fleet.commit({
      holding,
      limits: limitsOf(config()),
      used: census.usage().outside,
      launches,
      gang: forGang?.gang,
      ended,
      moves,
    });
    this.#holdings.told(holding);
    if (forGang) this.#gangs.settle(forGang, admitted.gangRefusedBy);
    for (const move of moves) if (admitted.moves.includes(move.id)) this.#moves.admitted(move);
    purchases.forEach(({ order, pods, settingsKey }, index) => {
      const { count = 0, trimmedBy } = admitted.launches[index] ?? {};
      if (count > 0)
        this.#holdings.track(
          new TrackedLaunch(reservationFor(order, count), order.bookings, { pods: pods.slice(0, count), settingsKey }),
        );
      this.#events.refuse(
        pods
          .slice(count)
          .flatMap((held) =>
            held.map((pod) => ({ pod, cause: 'limit' as const, reason: `the launch was held back by ${trimmedBy}` })),
          ),
      );
    });
  }
}
