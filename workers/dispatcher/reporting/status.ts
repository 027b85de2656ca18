/** Publishes the dispatcher's state in the metrics and in the status ConfigMap. */
import { setTimeout as sleep } from 'node:timers/promises';
import { recordStateEvent } from '../../../activities/kubernetes/events.ts';
import { writeStatus } from '../../../activities/kubernetes/status.ts';
import { summaryOf } from '../../../model/commitments/summary.ts';
import { limitsOf } from '../../../model/config/config.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { OpenLaunch } from '../../../model/messages/fleet.ts';
import { describeSubject } from '../../../model/messages/gang.ts';
import { limitsInUse, type Scoped, type Usage } from '../../../model/catalog/limits.ts';
import { actionOf } from '../../../model/disruption/reasons.ts';
import { priceNoteOf } from '../../../model/catalog/estimated-prices.ts';
import { toDollars } from '../../../model/catalog/money.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { describeOffering } from '../../../model/catalog/offering.ts';
import { zonesOnSale } from '../../../model/catalog/profile-catalog.ts';
import { quotaRows } from '../../../model/quotas/summary.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import { type Status, STATUS_HEARTBEAT_MS } from '../../../model/stored/status.ts';
import { cordonsInForce } from '../../../model/stored/zone-cordon.ts';
import { counted, someOf } from '../../../model/text/wording.ts';
import { gangWorkflowId, launchWorkflowId, disruptionWorkflowId } from '../../../model/messages/names.ts';
import { hasEnded } from '../../../model/migration/phases.ts';
import { progressOf } from '../../../model/migration/progress.ts';
import { billOf } from '../../../planner/commitments/cluster-bill.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { TermContext } from '../context.ts';
import { DisabledProfiles } from '../state/disabled-profiles.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';
import type { InFlightDisruptions } from '../disruption/in-flight.ts';
import type { OfferingBackoffs } from '../backoff/offerings.ts';
import type { AdmittedGangs } from '../gangs/admitted-gangs.ts';
import type { BlockedNodes } from './blocked-nodes.ts';
import type { PlanSummary } from '../state/plan-summary.ts';
import type { QuotaFollower } from '../state/quotas.ts';
import type { Mark } from '../../../model/stored/mark.ts';
import { nodeRow, withAge } from './node-rows.ts';
import { setRoundMetrics } from './round-metrics.ts';

/** These keep the ConfigMap under its limit of 1 MiB, with names at their longest. */
const MAX_NODES = 500;
const MAX_OTHERS = 50;
const LONGEST_MESSAGE = 1024;
/** etcd keeps every version for minutes, so a larger status is written less often. */
const LEAST_GAP_MS = 1000;
const GAP_MS_PER_NODE = 30;

type Context = Pick<
  TermContext,
  'history' | 'cache' | 'config' | 'kube' | 'log' | 'metrics' | 'now' | 'signal' | 'temporal' | 'temporalUi'
>;

interface Parts {
  tracker: Pick<LaunchTracker, 'launches' | 'machines'>;
  backoffs: Pick<OfferingBackoffs, 'inForce'>;
  quotas?: Pick<QuotaFollower, 'current' | 'failure'>;
  admittedGangs: Pick<AdmittedGangs, 'all'>;
  disruptions: Pick<InFlightDisruptions, 'all'>;
  blockedNodes: Pick<BlockedNodes, 'count' | 'driftOf' | 'rows'>;
  lastPlan: () => PlanSummary;
}

const orOthers = ({ alternatives }: OpenLaunch) => (alternatives ? `, or ${alternatives.join(' or ')},` : '');

const pauseOf = (mark: Mark | undefined): Status['pause'] =>
  mark && { until: mark.untilMs === undefined ? undefined : new Date(mark.untilMs).toISOString(), reason: mark.reason };

const isAtRest = (node: NodeRecord | undefined) => node?.phase === 'ready' && node.ready;

export class StatusPublisher {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #disabledNews = new DisabledProfiles();
  #disabled: NonNullable<Status['disabledProfiles']> = [];
  #commitments: Status['commitments'];
  #catalogs: readonly ProfileCatalog[] = [];
  #latest: { state: ClusterState; used: Scoped<Usage> } | undefined;

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
  }

  /** In every round. */
  note(state: ClusterState, catalogs: readonly ProfileCatalog[], used: Scoped<Usage>): void {
    const { cache, metrics } = this.#context;
    this.#latest = { state, used };
    this.#catalogs = catalogs;
    this.#noteDisabled(catalogs);
    const { commitments } = state;
    const bill =
      commitments &&
      billOf({ commitments, catalogs: state.catalogs, nodes: state.snapshotNodes(), lapsedNodes: state.lapsedNodes() });
    this.#commitments = bill && summaryOf(bill);
    setRoundMetrics(metrics, {
      cache,
      catalogs,
      used,
      bill,
      limits: this.#limits(used),
      backoffs: this.#parts.backoffs.inForce().length,
    });
  }

  async run(): Promise<void> {
    const { kube, config, log, signal } = this.#context;
    let last = { text: '', atMs: 0 };
    for (let gapMs = LEAST_GAP_MS; ;) {
      await sleep(gapMs, undefined, { signal });
      if (!this.#latest) continue;
      const status = this.#status(this.#latest.state, this.#latest.used);
      const now = { text: JSON.stringify(status), atMs: this.#context.now() };
      gapMs = LEAST_GAP_MS + GAP_MS_PER_NODE * status.nodes.length;
      if (now.text === last.text && now.atMs + gapMs < last.atMs + STATUS_HEARTBEAT_MS) continue;
      last = now;
      // Ages are added only now, so that they do not count as a change.
      const nodes = status.nodes.map((row) => withAge(row, now.atMs));
      await writeStatus(kube, config().namespace, {
        ...status,
        nodes,
        updatedAt: new Date(now.atMs).toISOString(),
      }).catch((error: unknown) => log.warn(`Could not write the status: ${messageOf(error)}`));
    }
  }

  #noteDisabled(catalogs: readonly ProfileCatalog[]): void {
    const { config, history, log } = this.#context;
    this.#disabled = catalogs.flatMap(({ profile, disabled }) =>
      disabled
        ? { profile: profile.name, cause: disabled.cause, message: disabled.message.slice(0, LONGEST_MESSAGE) }
        : [],
    );
    for (const event of this.#disabledNews.news(catalogs, this.#context.now())) {
      log[event.type === 'Warning' ? 'error' : 'info']({ event: event.reason }, event.message);
      void recordStateEvent(this.#context, config().namespace, event);
      void history.record({ kind: 'refusal', what: event.message, cause: 'disabled' });
    }
  }

  #limits(used: Scoped<Usage>): Status['limits'] {
    return limitsInUse(limitsOf(this.#context.config()), used).map(({ name, ...limit }) => ({
      ...limit,
      reached: limit.share >= 1 || this.#parts.lastPlan().limitsReached.has(name),
    }));
  }

  #status(state: ClusterState, used: Scoped<Usage>): Omit<Status, 'updatedAt'> {
    const { cache, config, temporal, temporalUi } = this.#context;
    const { tracker, quotas, blockedNodes, lastPlan } = this.#parts;
    const reading = quotas?.current;
    const machines = [...tracker.machines.values()]
      .map((machine) => ({ machine, node: state.nodeOf(machine.id), price: state.priceOf(machine.id) }))
      .sort((a, b) => Number(isAtRest(a.node)) - Number(isAtRest(b.node)) || b.price - a.price);
    const [backoffs, operations] = [this.#parts.backoffs.inForce(), this.#operations()];
    const beyond = ({ length }: unknown[], most: number) => Math.max(0, length - most);
    return {
      cluster: config().cluster,
      paused: cache.paused,
      pause: pauseOf(cache.pause),
      evictionsPaused: cache.evictionPause !== undefined,
      evictionPause: pauseOf(cache.evictionPause),
      temporal: { namespace: temporal.options.namespace, ui: temporalUi },
      machines: used.cluster.nodes,
      hourlyCost: toDollars(used.cluster.priceMicros),
      priceNote: priceNoteOf(this.#catalogs, config().prices),
      commitments: this.#commitments,
      pendingPods: cache.pending.size,
      nodes: machines.slice(0, MAX_NODES).map(({ machine, node, price }) =>
        nodeRow({
          machine,
          node,
          priceMicros: price,
          pods: [...cache.podsOn(node?.name ?? '')],
          drift: blockedNodes.driftOf(machine.id),
        }),
      ),
      limits: this.#limits(used),
      quotas: reading && quotaRows(state.quotaRoom(reading), (quota) => lastPlan().limitsReached.has(quota)),
      quotasUnread: quotas?.failure?.slice(0, LONGEST_MESSAGE),
      disabledProfiles: this.#disabled.slice(0, MAX_OTHERS),
      zones: [...new Set(this.#catalogs.flatMap(({ instanceTypes }) => [...zonesOnSale(instanceTypes)]))]
        .filter(Boolean)
        .sort(),
      cordonedZones: cordonsInForce(cache.cordonedZones, this.#context.now()).map(({ zone, by, reason, untilMs }) => ({
        zone,
        by,
        reason,
        until: new Date(untilMs).toISOString(),
      })),
      blockedNodes: blockedNodes.rows(MAX_OTHERS),
      migration: this.#migration(state),
      backoffs: backoffs.slice(0, MAX_OTHERS).map(({ scope, cause, message, untilMs }) => ({
        ...scope,
        cause,
        message,
        until: new Date(untilMs).toISOString(),
      })),
      operations: operations.slice(0, MAX_OTHERS),
      unlisted: {
        nodes: beyond(machines, MAX_NODES),
        blockedNodes: Math.max(0, blockedNodes.count - MAX_OTHERS),
        backoffs: beyond(backoffs, MAX_OTHERS),
        operations: beyond(operations, MAX_OTHERS),
      },
    };
  }

  /** One that has ended is shown until the nodes that it emptied have gone. */
  #migration(state: ClusterState): Status['migration'] {
    const { migration } = this.#context.cache;
    const progress = migration && progressOf(migration, state.foreign());
    return progress && (!hasEnded(progress) || progress.emptied.length > 0) ? progress : undefined;
  }

  #operations(): Status['operations'] {
    const { tracker, admittedGangs, disruptions } = this.#parts;
    const gangs = [...admittedGangs.all.values()].filter(({ result }) => !result);
    return [
      ...tracker.launches.map(({ reservation }) => ({
        kind: 'launch' as const,
        summary: `${reservation.count} × ${describeOffering(reservation)}${orOthers(reservation)} of profile ${reservation.profile}`,
        workflowId: launchWorkflowId(reservation.id),
      })),
      ...disruptions.all.map(({ id, reason, members, why }) => ({
        kind: 'disruption' as const,
        summary: `${actionOf(reason)} ${someOf(members.map(({ nodeName }) => nodeName))}: ${why}`,
        workflowId: disruptionWorkflowId(id),
      })),
      ...gangs.map(({ gang: { id, pods, subject } }) => ({
        kind: 'gang' as const,
        summary: `Nodes for ${counted(pods, 'pod')} of ${describeSubject(subject)}`,
        workflowId: gangWorkflowId(id),
      })),
    ];
  }
}
