/** Decides, for each group of leaving nodes, which replacements to buy and whether its nodes may start to evict. */
import { reasonNotToDrift } from '../../../model/catalog/disabled-profiles.ts';
import type { PriceMicros } from '../../../model/catalog/money.ts';
import type { Config } from '../../../model/config/config.ts';
import { keepsNode, stopsWithEvictions } from '../../../model/disruption/reasons.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { Allowances } from '../../../model/messages/fleet.ts';
import type { Plan, PlannedNode, SnapshotHeader } from '../../../model/snapshot.ts';
import { reasonNotToMigrate } from '../../../model/migration/phases.ts';
import { isForeignId } from '../../../model/migration/foreign-machine.ts';
import { foreignMachineOf } from '../../../model/migration/old-nodes.ts';
import { sumOf } from '../../../model/collections/sums.ts';
import { lackInGroups } from '../../../planner/capacity/node-groups.ts';
import { raisesBill } from '../../../planner/commitments/savings.ts';
import { windowBlocker } from '../../../planner/disruption/windows.ts';
import type { Round } from '../../../planner/round.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { EvictionLog } from './eviction-log.ts';
import { latePodAtRisk } from './late-pods.ts';
import { isGroupTainted, type LeavingGroup, type LeavingNode, leavingNodeNames } from './leaving-nodes.ts';
import {
  planPriceOf,
  type ReplacementInput,
  type ReplacementVerdict,
  replacementVerdictOf,
} from './replacement-verdict.ts';
import { EVICTIONS_PAUSED } from '../../../model/disruption/blockers.ts';
import type { Millis } from '../../../model/text/duration.ts';
import type { ClusterView } from '../state/cluster-view.ts';

interface Context {
  cache: Pick<ClusterView, 'nodes' | 'pods' | 'paused' | 'evictionPause' | 'migration'>;
  config: () => Config;
  now: () => number;
  /** Absent in a simulation, which has no foreign nodes. */
  strandedDaemonSet?: (group: LeavingGroup, plan: Plan, snapshot: SnapshotHeader) => string | undefined;
}

interface ReviewedGroup {
  group: LeavingGroup;
  verdict: ReplacementVerdict;
  buy: PlannedNode[];
}

export interface Situation {
  leavingGroups: readonly LeavingGroup[];
  round: Round;
  snapshot: SnapshotHeader;
  state: ClusterState;
}

function atNoHigherPrice(node: PlannedNode): PlannedNode {
  const alternatives = node.alternatives?.filter(({ priceMicros }) => priceMicros <= node.priceMicros);
  return { ...node, alternatives: alternatives?.length ? alternatives : undefined };
}

const isForSaving = ({ disruption }: LeavingGroup) => disruption?.reason === 'consolidation';

export class ReplacementReview {
  readonly #context: Context;
  readonly #evictions: Pick<EvictionLog, 'unsettledFrom'>;
  /** Starts as the fleet workflow's record, and goes back there with the commit that follows each review. */
  readonly #allowances: Map<string, PriceMicros>;

  constructor(context: Context, evictions: Pick<EvictionLog, 'unsettledFrom'>, allowances: Allowances = {}) {
    this.#context = context;
    this.#evictions = evictions;
    this.#allowances = new Map(Object.entries(allowances));
  }

  get allowances(): Allowances {
    return Object.fromEntries(this.#allowances);
  }

  /** `round.leavingGroups` has one plan for each of `leavingGroups`, in the same order. */
  review(situation: Situation): ReviewedGroup[] {
    const { leavingGroups, round } = situation;
    const current = new Set(leavingGroups.map(({ id }) => id));
    for (const id of this.#allowances.keys()) if (!current.has(id)) this.#allowances.delete(id);
    let inOrder = true;
    return leavingGroups.map((group, index) => {
      const plan = round.leavingGroups[index]!;
      const input = this.#verdictInput(group, plan, situation);
      const verdict = replacementVerdictOf({ ...input, tainted: input.tainted && inOrder });
      // The plans of later groups assume that this group's new nodes exist. If their nodes were bought first, this
      // group's pods would take them.
      if (!input.tainted && plan.nodes.length > 0) inOrder = false;
      // A saving was worked out at the planned prices, and a dearer type could turn it into a loss.
      const nodes = group.disruption?.allowanceMicros === undefined ? plan.nodes : plan.nodes.map(atNoHigherPrice);
      return { group, verdict, buy: verdict.buy ? nodes : [] };
    });
  }

  #verdictInput(group: LeavingGroup, plan: Plan, situation: Situation): ReplacementInput {
    const { kind, disruption, leavingNodes } = group;
    const { spentMicros, failed } = situation.state.replacementsOf(leavingNodes.map(({ machineId }) => machineId));
    const profiles = [...new Set(leavingNodes.map(({ profile }) => profile))];
    const { replicas, minNodes, groups: ofGroups } = situation.round;
    const groups = leavingNodes.map(({ node }) => node.labels[LABEL.pool] ?? '');
    const lack = lackInGroups(situation.snapshot);
    const awaited = this.#awaited(plan, profiles, situation);
    const lacking = Math.max(...awaited.forProfiles, ...groups.map((name) => lack.get(name)?.lacking ?? 0));
    const urgent = kind === 'interruption';
    return {
      plan,
      cannotRollBack: urgent || kind === 'operator' || disruption?.forceAtMs !== undefined,
      tainted: urgent || isGroupTainted(group),
      forbidden: this.#reasonToStop(group, profiles, plan, situation),
      unsettled:
        urgent || !disruption
          ? undefined
          : this.#evictions.unsettledFrom(disruption.members.map(({ nodeName }) => nodeName)),
      paused: this.#context.cache.paused,
      spentMicros,
      // An interrupted node is gone in minutes, which bounds what is bought for it.
      failed: failed && !urgent,
      allowanceMicros: urgent ? Infinity : this.#allowance(group, spentMicros || planPriceOf(plan), situation.state),
      raisesBill: isForSaving(group) && raisesBill(situation.snapshot, leavingNodeNames(group), plan.nodes),
      starting: Math.max(awaited.forPods.length, lacking),
      longestHook: this.#longestHook([
        ...[...plan.nodes, ...awaited.forPods].map(({ profile }) => profile),
        ...(lacking > 0 ? profiles : []),
      ]),
      short: [
        ...profiles.map((name) => replicas.short.get(name) ?? minNodes.short.get(name)),
        ...groups.map((name) => ofGroups?.short.get(name)),
      ].find((why) => why),
    };
  }

  /** Why the drain may not go on, even if its pods have somewhere to go. */
  #reasonToStop(group: LeavingGroup, profiles: string[], plan: Plan, { snapshot }: Situation): string | undefined {
    if (group.kind === 'orphan') return 'its disruption has ended';
    const { cache, strandedDaemonSet } = this.#context;
    const reason = group.disruption?.reason;
    const drifted = reason === 'drift' ? profiles : [];
    return (
      this.#evictionPause(group) ??
      drifted.map((name) => reasonNotToDrift(snapshot, name)).find((why) => why) ??
      (reason === 'migration' ? reasonNotToMigrate(cache.migration) : undefined) ??
      this.#window(group, profiles) ??
      this.#latePod(group) ??
      strandedDaemonSet?.(group, plan, snapshot)
    );
  }

  /** The nodes of a disruption may not be tainted yet, and one that has begun to evict may outlast its disruption. */
  #evictionPause({ kind, disruption, leavingNodes }: LeavingGroup): string | undefined {
    if (!this.#context.cache.evictionPause || kind === 'interruption') return undefined;
    const causes = disruption ? [disruption.reason] : leavingNodes.map(({ node }) => node.leavingFor);
    return causes.every(stopsWithEvictions) ? EVICTIONS_PAUSED.detail : undefined;
  }

  #latePod(group: LeavingGroup): string | undefined {
    const { reason, plannedMs } = group.disruption ?? {};
    if (reason !== 'consolidation' || plannedMs === undefined) return undefined;
    const { pods, nodes } = this.#context.cache;
    const zoneOf = (name: string) => nodes.items.get(name)?.labels[LABEL.zone];
    return latePodAtRisk(pods.items, { leaving: new Set(leavingNodeNames(group)), plannedMs, zoneOf });
  }

  #window({ disruption }: LeavingGroup, profiles: string[]): string | undefined {
    if (!disruption || disruption.forceAtMs !== undefined) return undefined;
    const blockers = profiles.map((profile) =>
      windowBlocker(this.#context.config(), disruption.reason, profile, this.#context.now()),
    );
    return blockers.find((blocker) => blocker)?.detail;
  }

  /**
   * The most that the group's replacements may cost. Twice the first set plus the old nodes leaves a margin for pods
   * that turn out not to fit, and for a more expensive type when the first is out of capacity.
   */
  #allowance(group: LeavingGroup, firstSetMicros: PriceMicros, state: ClusterState): PriceMicros {
    const { id, disruption, leavingNodes } = group;
    if (disruption?.allowanceMicros !== undefined) return disruption.allowanceMicros;
    // Nothing is bought yet, and the plan still counts on the nodes that are tainted to keep the spread.
    if (!isGroupTainted(group)) return this.#allowances.get(id) ?? Infinity;
    if (firstSetMicros > 0 && !this.#allowances.has(id)) {
      const priceOf = ({ machineId, node }: LeavingNode) =>
        isForeignId(machineId) ? state.usageOf(foreignMachineOf(node, [])).priceMicros : state.priceOf(machineId);
      const old = sumOf(leavingNodes, priceOf);
      this.#allowances.set(id, 2 * firstSetMicros + old);
    }
    return this.#allowances.get(id) ?? 0;
  }

  /**
   * What the group still waits for: the nodes that its pods are planned onto, and for each of its profiles, how many
   * would bring it back to `replicas` or `minNodes`.
   */
  #awaited({ placements }: Plan, profiles: string[], { snapshot }: Situation) {
    const { cache, config } = this.#context;
    const byName = new Map(snapshot.nodes.map((node) => [node.name, node]));
    // A node that is being held for the pods is still upcoming in the snapshot, and one in a cordoned zone is closed.
    const usable = (name: string) => {
      const node = cache.nodes.items.get(name);
      return byName.get(name)?.state === 'open' || node?.phase === 'ready' || keepsNode(node?.leavingFor);
    };
    const forProfiles = config()
      .profiles.filter(({ name }) => profiles.includes(name))
      .map(({ name, replicas, minNodes = 0 }) => {
        const staying = snapshot.nodes.filter((node) => node.profile === name && usable(node.name));
        return (replicas ?? minNodes) - staying.length;
      });
    const forPods = placements
      .filter(({ node }) => !usable(node))
      .map(({ node }) => ({ profile: byName.get(node)?.profile }));
    return { forPods, forProfiles };
  }

  #longestHook(profiles: readonly (string | undefined)[]): Millis | undefined {
    const hooks = this.#context
      .config()
      .profiles.flatMap(({ name, hooks }) => (profiles.includes(name) && hooks?.beforeUse) || []);
    return hooks.length > 0 ? Math.max(...hooks.map(({ timeout }) => timeout)) : undefined;
  }
}
