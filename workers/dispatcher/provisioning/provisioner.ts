import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { Plan, PlannedNode, SnapshotHeader } from '../../../model/snapshot.ts';
import { bufferOutcomes } from '../../../planner/capacity/buffers.ts';
import { keepsCapacity, planRound, type Round, type RoundInput, wantedNodes } from '../../../planner/round.ts';
import type { WithHeader } from '../clients/planner-replica.ts';
import type { TermContext } from '../context.ts';
import type { PodEvents } from '../reporting/pod-events.ts';
import type { Purchase } from '../state/admission.ts';
import type { PlanSummary } from '../state/plan-summary.ts';
import type { Arrival } from '../state/tracked-launch.ts';
import { Expander, type ExpanderAnswer } from './expander.ts';
import { purchasesFor } from './launch-orders.ts';
import { PendingPods } from './pending-pods.ts';
import { plannedPodsOf } from './planned-pods.ts';
import { StaticCapacity } from './static-capacity.ts';

type Context = Pick<
  TermContext,
  'cache' | 'config' | 'fleet' | 'log' | 'metrics' | 'now' | 'planner' | 'signal' | 'store'
>;

export interface ProvisioningResult {
  round: Round;
  summary: Omit<PlanSummary, 'leavingMachines'>;
  /** Undefined if the plan buys nodes for pods that have just been backed off, or was put to the expander. It must then be made again. */
  purchases?: { forPendingPods: Purchase[]; forStaticCapacity: Purchase[] };
}

/** Runs the planner, and turns its plan into purchases for pending pods and for `replicas`, `minNodes` and headroom. */
export class Provisioner {
  readonly #context: Context;
  readonly #pending: PendingPods;
  readonly #staticCapacity: StaticCapacity;
  readonly #expander: Expander;

  constructor(context: Context, events: Pick<PodEvents, 'refuse'>) {
    this.#context = context;
    this.#pending = new PendingPods(context, events);
    this.#staticCapacity = new StaticCapacity(context);
    this.#expander = new Expander(context);
  }

  /** The pending pods whose shape is not backed off. */
  get eligiblePods(): PodRecord[] {
    return this.#pending.eligible;
  }

  /** Call it in every round, since a launch can be settled between two plans. */
  noteArrivals(arrivals: readonly Arrival[]): void {
    this.#pending.noteArrivals(arrivals);
  }

  async plan(input: WithHeader<RoundInput>): Promise<ProvisioningResult> {
    const { cache } = this.#context;
    const { snapshot, gangs = [] } = input;
    const answer = this.#expander.takeAnswer();
    const round = await this.#runPlanner(answer ? { ...input, preferredGroups: answer.preferredGroups } : input);

    const gangPlacements = [...round.gangs.values()].flatMap(({ placements }) => placements);
    const pending = [...snapshot.pending, ...gangs.flatMap(({ pods }) => pods)];
    const { accepted, rejectedNodes } = this.#pending.review(round.pending, snapshot);
    const summary = {
      wantedNodes: wantedNodes(round, rejectedNodes).union(new Set(gangPlacements.map(({ node }) => node))),
      rejectedNodes,
      plannedPods: plannedPodsOf(cache, { ...snapshot, pending }, [...round.pending.placements, ...gangPlacements]),
      unplacedPods: new Set(round.pending.unschedulable.map(({ pod }) => pod)),
      buffers: bufferOutcomes(snapshot, round.headroom),
      limitsReached: new Set(round.pending.unschedulable.flatMap(({ limit }) => limit ?? [])),
    };
    if (!accepted || (!answer && (await this.#expander.consult(round.pending, snapshot)))) return { round, summary };

    const forPendingPods = this.#purchasesFor(round.pending, snapshot, answer);
    const forStaticCapacity = this.#staticCapacity.purchases(round, snapshot.catalogs);
    return { round, summary, purchases: { forPendingPods, forStaticCapacity } };
  }

  #purchasesFor({ nodes }: Plan, { catalogs }: SnapshotHeader, answer: ExpanderAnswer | undefined): Purchase[] {
    const { config, now } = this.#context;
    const groups = new Set(answer?.preferredGroups.flat());
    const { chosen = [], own = [] } = Object.groupBy(nodes, (node) =>
      groups.has(node.instanceType) ? 'chosen' : 'own',
    );
    const buy = (some: PlannedNode[], why: string) =>
      purchasesFor(some, catalogs, config(), { purpose: (pods) => `${why}, for ${pods}`, nowMs: now() });
    return [
      ...buy(chosen, 'The expander chose this node group').map((purchase) => ({ ...purchase, byExpander: true })),
      ...buy(own, `Part of the cheapest plan found${answer?.failed ? ', since the expander made no choice' : ''}`),
    ];
  }

  async #runPlanner(input: WithHeader<RoundInput>): Promise<Round> {
    const { planner, metrics, log, now, signal } = this.#context;
    const { snapshot, leavingGroups, gangs = [], nowMs: startMs } = input;
    // With nothing to plan for, sending the input to the planner's thread would be the only work.
    if (!keepsCapacity(snapshot) && snapshot.pending.length + leavingGroups.length + gangs.length === 0)
      return planRound({ ...input, snapshot: { ...snapshot, bound: [] } }).round;
    const { round, reused } = await planner.run('round', input, signal);
    if (reused) return round;
    const [pods, ms] = [snapshot.pending.length, Math.max(0, now() - startMs)];
    metrics.planSeconds.observe(ms / 1000);
    log.debug({ event: 'Planned', pods, toBuy: round.pending.nodes.length, ms }, 'Made a plan');
    return round;
  }
}
