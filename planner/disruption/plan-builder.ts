/**
 * One search for nodes to remove: the disruptions chosen so far, the cluster as they leave it, and why the rest stay.
 */
import { evictsPods, keepsNode, type Reason, traitsOf } from '../../model/disruption/reasons.ts';
import type { DisruptionNode } from '../../model/messages/disruption.ts';
import { type Blocker, causeBlocker } from '../../model/disruption/blockers.ts';
import { reasonNotToDrift } from '../../model/catalog/disabled-profiles.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot, Unschedulable } from '../../model/snapshot.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { atMinimum, groupIsBusy, groupKey, spareInGroups } from '../capacity/node-groups.ts';
import { type Forecast, forecastOf } from '../forecast/demand.ts';
import { keptForGangs } from '../gangs/reserved-nodes.ts';
import { type PlannedRound, wantedNodes } from '../round.ts';
import { type ClusterLoad, nextClusterLoad } from '../consolidation/steadiness.ts';
import { Rollouts } from './rollouts/canary.ts';
import type { Candidate } from './candidate.ts';
import type { DisruptionInput, NodeBlockers, DisruptionPlan } from './input.ts';
import { type History, nextPeaks } from './history.ts';
import { DisruptionBudgets } from './budgets.ts';
import { RepairBrake } from './repair-brake.ts';
import { type SlowDrains, slowDrainsOf } from './slow-drains.ts';

export const disruptionNodeOf = ({ machineId, name, profile, foreign }: Candidate): DisruptionNode => ({
  machineId,
  nodeName: name,
  profile,
  ...(foreign && { foreign }),
});

const AWAITS_PODS: Blocker = { kind: 'waiting', detail: 'pods are about to land on it', remedy: 'Wait for them.' };

function disabledBlocker(snapshot: Snapshot, profile: string): Blocker | undefined {
  const detail = reasonNotToDrift(snapshot, profile);
  const remedy = 'Fix the profile. "neap status" says what is wrong with it.';
  return detail === undefined ? undefined : { kind: 'no-room', detail, remedy };
}

export class DisruptionPlanBuilder {
  readonly input: DisruptionInput;
  readonly slowDrains: SlowDrains;
  readonly budgets: DisruptionBudgets;
  readonly brake: RepairBrake;
  readonly disruptions: DisruptionPlan['disruptions'] = [];
  readonly stays = new Map<string, NodeBlockers>();
  readonly headroom: readonly PodRecord[];
  /** By node name, the pods of the headroom that it holds. */
  readonly holdingHeadroom: ReadonlyMap<string, readonly string[]>;
  /** The nodes that pods have been planned onto. */
  readonly wanted: Set<string>;
  /** The pending pods for which no node can be found or bought. */
  readonly unschedulable: readonly Unschedulable[];
  readonly clusterLoad: ClusterLoad;
  readonly peaks: History['peaks'];
  readonly rollouts: Rollouts;
  snapshot: Snapshot;
  lookAgainMs = Infinity;
  deferral: History['deferral'];
  lastSimulation: History['lastSimulation'];
  jobsJudgedMs: number | undefined;
  candidatesChosenMs: number | undefined;
  readonly forecast: Forecast;
  readonly returnedMs: Map<string, number>;
  readonly #candidates: ReadonlyMap<string, Candidate>;
  readonly #chosen = new Set<string>();
  readonly #tainting: DisruptionPlan['disruptions'] = [];
  readonly #keptForGangs: ReadonlyMap<string, Blocker>;
  #spare: { snapshot: Snapshot; inGroups: ReadonlyMap<string, number> } | undefined;

  constructor(input: DisruptionInput, { round, after, headroom }: PlannedRound, candidates: readonly Candidate[]) {
    this.input = input;
    this.#candidates = new Map(candidates.map((candidate) => [candidate.name, candidate]));
    this.slowDrains = slowDrainsOf(input);
    this.budgets = new DisruptionBudgets(input, this.slowDrains);
    this.brake = new RepairBrake(input, this.slowDrains.slow);
    this.rollouts = new Rollouts(input, (timeMs) => this.reached(timeMs));
    this.headroom = headroom;
    this.holdingHeadroom = new Map(round.headroom.placements.map(({ node, pods }) => [node, pods]));
    this.wanted = wantedNodes(round, input.rejectedNodes);
    this.#keptForGangs = keptForGangs(input.gangs ?? [], round.gangs, input.swaps);
    this.unschedulable = round.pending.unschedulable;
    this.snapshot = after;
    this.returnedMs = new Map(input.history?.returnedMs);
    this.clusterLoad = nextClusterLoad(input.history?.clusterLoad, input.snapshot.bound, input.nowMs);
    this.lastSimulation = input.history?.lastSimulation;
    this.candidatesChosenMs = input.history?.candidatesChosenMs;
    this.jobsJudgedMs = input.history?.jobsJudgedMs;
    // No capacity is to be kept or bought for pods that cannot have any.
    const refused = new Set(this.unschedulable.map(({ pod }) => pod));
    const pending = input.snapshot.pending.filter((pod) => !refused.has(podId(pod)));
    const evictedMs = input.evictions.reduce((last, { lastMs }) => Math.max(last, lastMs), -Infinity);
    this.forecast = forecastOf(input.history?.demand ?? [], { ...input.snapshot, pending }, input.nowMs, evictedMs);
    this.peaks = nextPeaks(input.history?.peaks, input.snapshot.bound, input.nowMs);
  }

  isChosen({ name }: Candidate): boolean {
    return this.#chosen.has(name);
  }

  /** Those that are under way, and those that have been chosen. */
  get allDisruptions(): DisruptionInput['disruptions'] {
    return [...this.input.disruptions, ...this.disruptions];
  }

  /** Whether a consolidation or a rebalance is under way or has been chosen. It is not known where its pods will land. */
  isMovingPods(): boolean {
    return this.allDisruptions.some(({ reason }) => reason === 'consolidation' || reason === 'rebalance');
  }

  /** Whether the time has come. If it has not, there will be another search when it does. */
  reached(timeMs: number): boolean {
    if (timeMs > this.input.nowMs) this.lookAgainMs = Math.min(this.lookAgainMs, timeMs);
    return timeMs <= this.input.nowMs;
  }

  /** What stands in the way of removing the node, of the things that every reason must heed. */
  blockers(candidate: Candidate, reason: Reason): Blocker[] {
    const { name, node, profile } = candidate;
    // A drain that failed on a node's pods is no reason to pay for the node once they have left.
    const excused = !evictsPods(reason) && node.gaveUp !== reason;
    const blockers = candidate.blockers.filter(({ kind }) => kind !== 'retry' || !excused);
    this.reached(node.noDrainBeforeMs);
    const removal = { cause: reason, policy: candidate.policy, jobWait: node.jobWait, nowMs: this.input.nowMs };
    const ofPods = candidate.pods.flatMap((pod) => causeBlocker(pod, removal) ?? []);
    return [
      blockers,
      ofPods,
      (reason === 'drift' && disabledBlocker(this.input.snapshot, profile)) || [],
      this.brake.blocker(candidate, reason) ?? [],
      this.#groupBlocker(candidate, reason) ?? [],
      this.wanted.has(name) ? AWAITS_PODS : [],
      (node.ready && this.#keptForGangs.get(name)) || [],
      this.budgets.blockers(reason, profile),
    ].flat();
  }

  atMinimum({ node }: Candidate): Blocker {
    const group = node.labels[LABEL.pool] ?? '';
    return atMinimum(group, this.snapshot.groups?.get(group));
  }

  /** A node that is due gets a successor in its group first, so the minimum does not keep it. */
  #groupBlocker(candidate: Candidate, reason: Reason): Blocker | undefined {
    const { snapshot } = this;
    const { labels } = candidate.node;
    if (!snapshot.groups || candidate.foreign) return undefined;
    const group = labels[LABEL.pool] ?? '';
    const busy = snapshot.groups.get(group)?.busy;
    if (busy !== undefined) return groupIsBusy(group, busy);
    if (keepsNode(reason) || traitsOf(reason).order !== undefined) return undefined;
    if (this.#spare?.snapshot !== snapshot) this.#spare = { snapshot, inGroups: new Map(spareInGroups(snapshot)) };
    return this.#spare.inGroups.get(groupKey(labels)) ? undefined : this.atMinimum(candidate);
  }

  /** Records the blockers, and says whether there are any. What was said first of a node stands. */
  keep({ name }: Candidate, blockers: Blocker[], due?: string): boolean {
    if (blockers.length > 0 && !this.stays.has(name)) this.stays.set(name, { due, blockers });
    return blockers.length > 0;
  }

  /** The nodes that may be tainted while the pods of others move. Neap could not untaint one that it has to start on. */
  taintable(): Set<string> {
    const { nowMs, config } = this.input;
    const names = this.#candidates
      .values()
      .filter(
        ({ name, node }) => !this.#chosen.has(name) && !this.wanted.has(name) && !node.protectedBy && !node.paused,
      )
      .filter(
        ({ name, blockers }) => !this.#keptForGangs.has(name) && blockers.every(({ kind }) => kind !== 'essential-pod'),
      )
      .filter(
        ({ bornMs, policy }) =>
          nowMs + 2 * config.launch.registrationTimeout < bornMs + (policy.forceExpireAfter ?? Infinity),
      )
      .map(({ name }) => name);
    return new Set(names);
  }

  choose(chosen: DisruptionPlan['disruptions'][number], alsoTainted: readonly string[] = []): void {
    const others = alsoTainted.map((name) => disruptionNodeOf(this.#candidates.get(name)!));
    const disruption = others.length > 0 ? { ...chosen, alsoTainted: others } : chosen;
    // A node follows one disruption at a time, and its own taints it as well.
    const isOther = ({ nodeName }: DisruptionNode) => chosen.members.every((member) => member.nodeName !== nodeName);
    for (const earlier of this.#tainting) earlier.alsoTainted = earlier.alsoTainted?.filter(isOther);
    if (others.length > 0) this.#tainting.push(disruption);
    this.budgets.take(disruption);
    this.brake.take(disruption);
    this.disruptions.push(disruption);
    for (const { nodeName } of disruption.members) {
      this.#chosen.add(nodeName);
      this.stays.delete(nodeName);
    }
  }
}
