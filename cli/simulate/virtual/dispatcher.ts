/** Calls the dispatcher's decision code when the live reconcile loop would, and carries out what it decides. */
import type { Config } from '../../../model/config/config.ts';
import type { PlannedPods, Snapshot, Unschedulable } from '../../../model/snapshot.ts';
import { type History, noHistory } from '../../../planner/disruption/history.ts';
import type { DisruptionPlan, ManagedNode } from '../../../planner/disruption/input.ts';
import { planDisruptions } from '../../../planner/disruption/plan-disruptions.ts';
import { keepsCapacity, planRound } from '../../../planner/round.ts';
import { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import { EvictionLog } from '../../../workers/dispatcher/disruption/eviction-log.ts';
import { ReplacementReview } from '../../../workers/dispatcher/disruption/replacement-review.ts';
import type { GangDemands } from '../../../workers/dispatcher/gangs/gang-demand.ts';
import { Batcher } from '../../../workers/dispatcher/provisioning/batcher.ts';
import { plannedPodsOf } from '../../../workers/dispatcher/provisioning/planned-pods.ts';
import { prepareRound, type RoundSources } from '../../../workers/dispatcher/round-input.ts';
import type { VirtualClock } from './clock.ts';
import type { VirtualCluster } from './cluster.ts';
import type { Disruptions } from './disruptions.ts';
import type { Machines } from './machines.ts';
import { writeMarks } from './marks.ts';

/** While pods come and go, a live dispatcher searches every few seconds. Searches this far apart cost the same. */
const SEARCH_GAP_MS = 20_000;
/** In a cluster that does not change, only disruption windows and the schedules of headroom can alter a decision. */
const QUIET_GAP_MS = 300_000;

const NO_GANGS: GangDemands = {
  ...{ entries: [], demands: [], reviews: [], applications: [], unserved: [] },
  ...{ swaps: new Map(), untilMs: Infinity, withholds: () => false },
};

interface Parts {
  clock: VirtualClock;
  cluster: VirtualCluster;
  machines: Machines;
  disruptions: Disruptions;
  config: Config;
  base: Pick<Snapshot, 'catalogs' | 'objects'>;
}

export class VirtualDispatcher {
  plannedPods: ReadonlyMap<string, PlannedPods> = new Map();
  /** As of the last plan. */
  unschedulable: readonly Unschedulable[] = [];
  readonly #parts: Parts;
  readonly #batcher = new Batcher();
  readonly #evictions: EvictionLog;
  readonly #review: ReplacementReview;
  readonly #sources: RoundSources;
  #growth: DisruptionPlan['growth'];
  #history: History = noHistory();
  #changedSince = { plan: true, search: true };
  #plannedMs = 0;
  #searchedMs = 0;
  #lookAgainMs = Infinity;
  #disruptionsStarted = 0;

  constructor(parts: Parts) {
    const { clock, cluster, disruptions, config } = parts;
    const context = { cache: cluster, config: () => config, now: clock.now };
    this.#parts = parts;
    this.#evictions = new EvictionLog(context);
    this.#review = new ReplacementReview(context, this.#evictions);
    this.#sources = {
      tracker: { pools: undefined },
      backoffs: { inForce: () => [] },
      interruptions: { pools: [] },
      disruptions,
      growth: () => this.#growth,
      gangs: { demands: () => NO_GANGS },
      provisioner: {
        get eligiblePods() {
          return [...cluster.pending];
        },
      },
    };
    cluster.on('deleted', (pod) => this.#evictions.noteStopping(pod));
    cluster.on('ready', () => disruptions.awaitsRoom && this.#noteChange());
    for (const event of ['bound', 'deleted', 'node'] as const) cluster.on(event, () => this.#noteChange());
  }

  get dueAtMs(): number {
    return Math.min(this.#planDueAtMs, this.#searchDueAtMs);
  }

  podArrived(): void {
    this.#batcher.podArrived(this.#parts.clock.now());
    this.#batcher.ownerIsSatisfied(this.#parts.clock.now());
  }

  /** Does what is due. */
  round(): void {
    const nowMs = this.#parts.clock.now();
    if (this.#planDueAtMs <= nowMs) this.#plan();
    else if (this.#searchDueAtMs <= nowMs) this.#search();
  }

  /** A live dispatcher also plans when there is nothing to plan for, or when nothing has changed. */
  get #planDueAtMs(): number {
    const { cluster, disruptions, config, base } = this.#parts;
    const hasWork = cluster.pending.size > 0 || disruptions.awaitsRoom || keepsCapacity(base);
    if (this.#batcher.hasPods || (hasWork && this.#changedSince.plan)) return this.#batcher.dueAtMs(config.batch);
    return hasWork ? this.#plannedMs + QUIET_GAP_MS : Infinity;
  }

  get #searchDueAtMs(): number {
    if (this.#batcher.hasPods) return Infinity;
    const { emptyFor = Infinity, consolidateAfter } = this.#parts.config.disruption;
    const gapMs = Math.max(1000, Math.min(SEARCH_GAP_MS, emptyFor / 3, consolidateAfter / 3));
    const wantedMs = this.#changedSince.search ? 0 : Math.min(this.#lookAgainMs, this.#searchedMs + QUIET_GAP_MS);
    return Math.max(this.#searchedMs + gapMs, wantedMs);
  }

  #noteChange(): void {
    this.#changedSince = { plan: true, search: true };
    this.#batcher.somethingChanged();
  }

  #prepare() {
    const { clock, cluster, machines, config, base } = this.#parts;
    const state = new ClusterState({
      config,
      catalogs: base.catalogs,
      nodes: cluster.nodes.items.values(),
      machines: machines.running,
      launches: machines.launching.values().map(({ launch }) => launch),
      nowMs: clock.now(),
    });
    for (const { id, launch } of machines.launching) if (state.progress(id) !== 'starting') launch.resolved.add(id);
    const holding = state.holding();
    for (const machine of machines.launching) if (holding[machine.id] === 0) machines.launching.delete(machine);
    const { input, leavingGroups } = prepareRound(state, { cache: cluster, now: clock.now }, this.#sources);
    const snapshot = { ...input.snapshot, bound: cluster.bound, objects: base.objects };
    return { state, leavingGroups, input: { ...input, snapshot } };
  }

  #plan(): void {
    const { clock, cluster, machines, disruptions } = this.#parts;
    this.#batcher.close(clock.now(), []);
    this.#plannedMs = clock.now();
    this.#changedSince.plan = false;
    const { state, leavingGroups, input } = this.#prepare();
    const { snapshot } = input;
    const { round } = planRound(input);
    const podsOn = (name: string) => cluster.nodes.items.get(name)?.pods ?? [];
    this.plannedPods = plannedPodsOf({ podsOn }, snapshot, round.pending.placements);
    this.unschedulable = round.pending.unschedulable;

    const reviewed = this.#review.review({ leavingGroups, round, snapshot, state });
    const { replicas, pending, headroom, minNodes } = round;
    for (const node of [replicas, pending, headroom, minNodes].flatMap(({ nodes }) => nodes)) machines.launch(node);
    for (const { group, verdict, buy } of reviewed) {
      const replaces = group.leavingNodes.map(({ machineId }) => machineId);
      for (const node of buy) machines.launch(node, replaces);
      if (group.disruption) disruptions.answer(group.disruption, verdict.kind);
    }
  }

  #search(): void {
    const { clock, cluster, disruptions, config } = this.#parts;
    const nowMs = clock.now();
    this.#searchedMs = nowMs;
    this.#changedSince.search = false;
    this.#evictions.save();
    const { state, input } = this.#prepare();
    const nodes = [...state.owned()].map(({ machine, node }): ManagedNode => ({
      node,
      machineId: machine.id,
      profile: machine.profile,
      usage: state.usageOf(machine),
      bornMs: machine.launchedAtMs ?? nowMs,
      lastUsedMs: cluster.nodes.items.get(node.name)!.lastUsedMs,
    }));
    const history = this.#history;
    const evictions = this.#evictions.records();
    const found = planDisruptions({
      ...input,
      config,
      nodes,
      budgets: [],
      disruptions: disruptions.all,
      evictions,
      history,
    });
    this.#history = found.history;
    this.#growth = found.growth;
    this.#lookAgainMs = found.lookAgainMs;
    writeMarks(cluster, found);
    for (const planned of found.disruptions)
      disruptions.start({
        ...planned,
        id: String(this.#disruptionsStarted++),
        plannedMs: nowMs + 1000,
        notAfterMs: Infinity,
      });
  }
}
