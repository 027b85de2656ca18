/** One term of leadership: takes over from the last leader, then runs the reconcile loop and the loops beside it. */
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { aborted } from 'node:util';
import { formatDuration } from '../../model/text/duration.ts';
import { messageOf } from '../../model/text/errors.ts';
import { claimedMachine } from '../../model/clouds/claimed-machine.ts';
import { FLEET_ID } from '../../model/messages/names.ts';
import { ProfileKeeper } from '../profiles/keeper.ts';
import { scheduleSweep } from '../temporal/setup.ts';
import { keepCatalogSaved } from './state/catalog-saving.ts';
import { CloudNotices } from './notices/cloud-notices.ts';
import type { TermContext } from './context.ts';
import { reportCostEstimates } from './provisioning/cost-estimates.ts';
import { timeDrains } from './reporting/drain-times.ts';
import { GroupNodes } from './nodes/group-nodes.ts';
import { HotNodes } from './nodes/hot-nodes.ts';
import { WorkflowNotifier } from './nodes/workflow-notifier.ts';
import { Steering } from './steering/steering.ts';
import { askTemporal, wakeNode } from './clients/temporal.ts';
import { taintUsedNodes } from './nodes/single-use.ts';
import { reportIgnoredAnnotations } from './reporting/ignored-annotations.ts';
import { tendMigrationWorkflows } from './migration/workflows.ts';
import { SpendingRecorder } from './spending/recorder.ts';
import { keepConfigurationLogged } from './history/configuration-log.ts';
import { keepSweepsPruned } from './history/sweep-pruning.ts';
import { admitToCordonedZones } from './zones/last-resort.ts';
import { createParts } from './parts.ts';

const LAUNCHES_LOOK_MS = 1000;
const CHECK_MS = 3000;
const QUIET_LISTING_MS = 60_000;
/**
 * In a large cluster some machine is always starting or ending, and a listing takes seconds. The pause after a listing
 * is this multiple of the time that it took.
 */
const LISTING_REST_FACTOR = 5;

interface Callbacks {
  /** Called once the leader has read all that the last term left open. */
  onLeading: () => void;
  /** Called once the first round has planned and committed. */
  onScaling: (canBuy: boolean) => void;
}

export class Leader {
  readonly #context: TermContext;
  readonly #parts: ReturnType<typeof createParts>;

  constructor(context: TermContext) {
    this.#context = context;
    this.#parts = createParts(context);
  }

  /** Ends only by throwing: when the term is over, or after a failure that a new term must recover from. */
  async run({ onLeading, onScaling }: Callbacks): Promise<void> {
    const { cache, fleet, history, log, metrics, signal } = this.#context;
    const { loop, tracker, gangs, status, whyAnnotations, events, prepare } = this.#parts;
    // Begun first, so that the first plan is likely to know the quotas. It ends with the term, also if catching up fails.
    void this.#parts.quotas.run().catch(() => undefined);
    const profiles = new ProfileKeeper(this.#context, this.#parts);
    await this.#catchUp(profiles);
    log.info({ event: 'Leading', term: fleet.takeover.term }, 'Leading');
    signal.throwIfAborted();
    metrics.leader.set(1);
    onLeading();
    void history.record({
      kind: 'leader',
      what: `${hostname()} began to lead, in term ${fleet.takeover.term}`,
      workflowId: FLEET_ID,
    });
    timeDrains(this.#context);
    await Promise.all([
      loop.run(onScaling),
      keepCatalogSaved(this.#context),
      keepSweepsPruned(this.#context),
      keepConfigurationLogged(this.#context),
      this.#keepChecking(),
      profiles.run(),
      gangs.run(),
      status.run(),
      new SpendingRecorder(this.#context, tracker).run(() => loop.hasObserved),
      new HotNodes(this.#context, tracker).run(),
      new CloudNotices(this.#context, tracker, (id) => wakeNode(this.#context, id, { machineInDoubt: true })).run(),
      whyAnnotations.run(),
      this.#parts.jobWaits.run(),
      this.#parts.scaleIn.run(),
      this.#parts.oldNodeMarks.run(),
      tendMigrationWorkflows(this.#context),
      this.#parts.labeler.run(),
      new GroupNodes(this.#context, tracker).run(),
      new Steering(this.#context, this.#parts).run(),
      reportCostEstimates(this.#context, events, () =>
        loop.hasObserved ? prepare(tracker.snapshot()).input.snapshot : undefined,
      ),
      taintUsedNodes(this.#context),
      reportIgnoredAnnotations(this.#context, events),
      admitToCordonedZones(this.#context, (pod) => cache.paused || loop.lastPlan.unplacedPods.has(pod), signal),
    ]);
  }

  /** The order matters: whatever the last leader settled before it was fenced is visible to reads made after. */
  async #catchUp(profiles: ProfileKeeper): Promise<void> {
    const { binding, cache, fleet, store, config, log, signal } = this.#context;
    await this.#parts.tracker.inherit();
    await Promise.race([cache.nodes.refresh(), aborted(signal, this)]);
    await profiles.catchUp();
    this.#follow();
    await Promise.all([this.#parts.gangs.catchUp(), this.#parts.buffers.open()]);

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
    await this.#parts.tracker.listCloud();
    if (stored.fleetId !== fleetId) store.save('fleetId', fleetId);
    if (!stored.binding) store.save('binding', binding);
    await store.flush();
  }

  /**
   * Launch workflows outlive the fleet workflow that admitted them, and a new fleet has no reservation for what they
   * may still buy.
   */
  async #launchesEnded(): Promise<void> {
    const { temporal, signal } = this.#context;
    const running = () => temporal.workflow.count("WorkflowType = 'launch' AND ExecutionStatus = 'Running'");
    do await sleep(LAUNCHES_LOOK_MS, undefined, { signal });
    while ((await askTemporal(temporal, signal, running)).count > 0);
  }

  #follow(): void {
    const { cache, signal } = this.#context;
    signal.throwIfAborted();
    const { loop, tracker, interruptions } = this.#parts;
    const notifier = new WorkflowNotifier(this.#context, (machine) => tracker.mayDeliver(machine));
    cache.listenUntil(signal, {
      node: (after, before) => {
        notifier.onNode(after, before);
        if (before && !after) interruptions.noteDeleted(before);
        const machine = after?.notice?.cause === 'reclaim' && claimedMachine(after);
        if (machine && machine.pool) void tracker.noteSpotNotice(machine, 'reclaim', after.notice?.detail ?? '');
      },
      slices: (node) => notifier.onNode(node, undefined),
      change: () => loop.somethingChanged(),
      pending: (pod) => loop.podArrived(pod),
    });
    notifier.catchUp();
    // Spot notices may have been written on Nodes while there was no leader.
    for (const node of cache.nodes.items.values()) {
      const machine = node.notice?.cause === 'reclaim' && claimedMachine(node);
      if (machine) void tracker.noteSpotNotice(machine, 'reclaim', node.notice?.detail ?? '');
    }
  }

  /**
   * Checks the fleet workflow and lists the cloud's machines. These slow reads run beside the rounds so that they never
   * delay a launch.
   */
  async #keepChecking(): Promise<void> {
    const { fleet, temporal, config, log, now, signal } = this.#context;
    const { loop, tracker, events } = this.#parts;
    let sweepInterval: number | undefined;
    for (let listedMs = now(), restMs = 0; ; await sleep(CHECK_MS, undefined, { signal })) {
      await fleet.check();
      const { interval } = config().sweep;
      if (interval !== sweepInterval) await askTemporal(temporal, signal, () => scheduleSweep(temporal, interval));
      sweepInterval = interval;
      events.forgetOld();

      const startMs = now();
      if (startMs < listedMs + Math.min(QUIET_LISTING_MS, interval, tracker.inFlux ? restMs : Infinity)) continue;
      // Machines stay counted until the cloud says that they are gone, so a failed listing errs on the safe side.
      await tracker.listCloud().catch((error: unknown) => log.warn(`Could not list the machines: ${messageOf(error)}`));
      listedMs = now();
      restMs = LISTING_REST_FACTOR * (listedMs - startMs);
      loop.somethingChanged();
    }
  }
}
