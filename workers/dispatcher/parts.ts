/** Builds the parts of one term of leadership, and connects them. */
import type { TermContext } from './context.ts';
import { EvictionLog } from './disruption/eviction-log.ts';
import { Gangs } from './gangs/gangs.ts';
import { LaunchTracker } from './state/launch-tracker.ts';
import { NodeLabeler } from './nodes/node-labels.ts';
import { InFlightDisruptions } from './disruption/in-flight.ts';
import { Provisioner } from './provisioning/provisioner.ts';
import { PodEvents } from './reporting/pod-events.ts';
import { ReconcileLoop } from './reconcile-loop.ts';
import { StatusPublisher } from './reporting/status.ts';
import { DisruptionController } from './disruption/controller.ts';
import type { ClusterState } from '../../planner/snapshot/cluster-state.ts';
import { OfferingBackoffs } from './backoff/offerings.ts';
import { ProfileBreaker } from './backoff/profile-breaker.ts';
import { orderTimes, RegistrationHealth } from './backoff/registration-health.ts';
import { SpotInterruptions } from './backoff/spot-interruptions.ts';
import { CapacityBuffers } from './buffers/follower.ts';
import { Committer } from './committer.ts';
import { Replacements } from './disruption/replacements.ts';
import { AdmittedGangs } from './gangs/admitted-gangs.ts';
import { CorrectedCatalogs } from './provisioning/corrected-catalogs.ts';
import { reportLaunch } from './reporting/launch-report.ts';
import { JobWaits } from './disruption/job-waits.ts';
import { BlockedNodes } from './reporting/blocked-nodes.ts';
import { WhyAnnotations } from './reporting/why-annotations.ts';
import { OldNodeMarks } from './migration/old-node-marks.ts';
import { prepareRound } from './round-input.ts';
import { ScaleInFollower } from './scale-in/follower.ts';
import type { PlanSummary } from './state/plan-summary.ts';
import { QuotaFollower } from './state/quotas.ts';
import { launchEntries } from './history/launch-entries.ts';

export function createParts(context: TermContext) {
  const { config, fleet, now, store } = context;
  const { stored } = fleet.takeover;
  const planAgain = () => loop.planAtOnce();
  const onChange = () => loop.somethingChanged();
  const lastPlan = (): PlanSummary => loop.lastPlan;

  const events = new PodEvents(context);
  const admittedGangs = new AdmittedGangs(context, planAgain);
  const tracker: LaunchTracker = new LaunchTracker(context, {
    isGangOpen: (gangId) => admittedGangs.isOpen(gangId),
    onFinished(launch, result) {
      backoffs.noteLaunch(launch, result);
      if (result.shortfall) planAgain();
      void context.history.record(...launchEntries(launch, result, context.cache));
      if (!launch.inherited)
        reportLaunch(launch, result, events, context, tracker.instanceType(launch.reservation.instanceType));
    },
    // The offering is backed off so that the machine is not replaced by one that the cloud will take as well.
    onSpotNotice({ machine, launch, kind, detail }) {
      if (kind === 'reclaim') registration.exempt(machine.id, launch);
      if (kind === 'reclaim') interruptions.note(machine);
      backoffs.avoid(machine, 'interruption', `${detail} (${machine.id})`);
      return store.flush();
    },
  });
  const underWay = (profile: string) => orderTimes(tracker.launches, profile);
  const breaker = new ProfileBreaker(stored.joins, { config, save: store.saver('joins'), underWay }, now);
  const backoffs = new OfferingBackoffs(stored, {
    config,
    save: store.saver('backoffs'),
    saveWidened: store.saver('widenedBackoffs'),
    typeOf: (name) => tracker.instanceType(name),
    derived: () => breaker.backoffs(),
    now,
  });
  const quotas = new QuotaFollower(context, {
    isReached: (quota) => lastPlan().limitsReached.has(quota),
    onRead(raised) {
      backoffs.liftFor(raised);
      onChange();
    },
  });
  const interruptions = new SpotInterruptions(stored.interruptions, {
    save: store.saver('interruptions'),
    machines: () => tracker.machines.values(),
    now,
  });
  const registration = new RegistrationHealth(context, { breaker, backoffs, admittedGangs });
  const gangs = new Gangs(context, { tracker, admittedGangs, events, onChange });
  const buffers = new CapacityBuffers(context, { onChange, lastPlan });
  const disruptions = new InFlightDisruptions(context, onChange);
  const evictions = new EvictionLog(context, stored.evictions, {
    save: store.saver('evictions'),
    onEviction: (reason) => context.metrics.evictions.inc({ reason }),
  });
  context.cache.listenUntil(context.signal, { stopping: (pod) => evictions.noteStopping(pod) });
  const provisioner = new Provisioner(context, events);
  const marks = {
    whyAnnotations: new WhyAnnotations(context),
    jobWaits: new JobWaits(context),
    scaleIn: new ScaleInFollower(context),
    oldNodeMarks: new OldNodeMarks(context),
  };
  const blockedNodes = new BlockedNodes(context);

  const parts = {
    events,
    admittedGangs,
    tracker,
    breaker,
    backoffs,
    quotas,
    interruptions,
    gangs,
    buffers,
    disruptions,
    provisioner,
    lastPlan,
  };
  const prepare = (state: ClusterState) => prepareRound(state, context, { ...parts, growth: () => controller.growth });
  const reporting = { ...parts, blockedNodes };
  const status = new StatusPublisher(context, reporting);
  const controller: DisruptionController = new DisruptionController(context, {
    ...reporting,
    ...marks,
    prepare,
    evictions,
  });
  const loop: ReconcileLoop = new ReconcileLoop(context, {
    ...parts,
    registration,
    prepare,
    status,
    catalogs: new CorrectedCatalogs(context, {
      tracker,
      backoffs,
      templatePods: () => [...gangs.templatePods(), ...buffers.demands.map(({ pod }) => pod)],
    }),
    replacements: new Replacements(context, evictions),
    controller,
    committer: new Committer(context, parts),
  });
  return { ...reporting, ...marks, prepare, status, loop, labeler: new NodeLabeler(context, () => loop.catalogs) };
}
