/**
 * When many nodes fail together, the fault is seldom theirs, and new ones would fail too. So repairs stop. If the nodes
 * are still unhealthy long after, they are repaired one at a time, for as long as new machines join.
 */
import type { Blocker } from '../../model/disruption/blockers.ts';
import { formatShare, shareOf } from '../../model/config/values.ts';
import { policyOf } from '../../model/config/config.ts';
import type { PlannedDisruption } from '../../model/messages/disruption.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { hasStarted } from '../../model/kubernetes/node.ts';
import type { Reason } from '../../model/disruption/reasons.ts';
import { formatTime } from '../../model/text/wording.ts';
import type { DisruptionInput, ManagedNode } from './input.ts';
import { unhealthyConditionOf } from './health.ts';

/** How long the brake holds a repair that is due: time for an outage to pass, or for someone to look into it. */
const HOLD_MS = 3_600_000;

const REMEDY = 'Look for a common cause, such as the network or the API server, or raise disruption.repairBrake.';

/** Where too many nodes are unhealthy. */
interface Braked {
  cluster: boolean;
  profiles: ReadonlySet<string>;
}

export class RepairBrake {
  /** When a repair was last let through the brake. */
  releasedMs: number | undefined;
  readonly #input: DisruptionInput;
  readonly #ofAllNodes: Braked;
  /** The failures in a cordoned zone have a known cause, and hold up no repair in the other zones. */
  readonly #ofZonesInUse: Braked;
  readonly #cordoned: ReadonlySet<string | undefined>;
  /** By profile: when the newest of its healthy nodes joined. */
  readonly #lastJoinedMs = new Map<string, number>();
  /** The profiles that have a repair under way. */
  readonly #repairing = new Set<string>();

  /** A repair on one of the `slow` nodes only waits for a pod to stop, and holds up no other. */
  constructor(input: DisruptionInput, slow: ReadonlySet<string>) {
    this.#input = input;
    this.releasedMs = input.history?.brakeReleasedMs;
    const started = input.nodes.filter(({ node }) => hasStarted(node) && node.phase !== 'terminating');
    const tooMany = (group: readonly ManagedNode[]) =>
      group.filter((own) => this.#unhealthyCondition(own)).length >
      shareOf(input.config.disruption.repairBrake, group.length);
    const among = (nodes: readonly ManagedNode[]): Braked => {
      const byProfile = [...Map.groupBy(nodes, ({ profile }) => profile)];
      const profiles = new Set(byProfile.flatMap(([profile, group]) => (tooMany(group) ? profile : [])));
      return { cluster: tooMany(nodes), profiles };
    };
    this.#cordoned = new Set(input.snapshot.cordonedZones?.map(({ zone }) => zone));
    this.#ofAllNodes = among(started);
    this.#ofZonesInUse = among(started.filter(({ node }) => !this.#cordoned.has(node.labels[LABEL.zone])));

    const inRepair = new Set(
      input.disruptions.flatMap(({ reason, members }) =>
        reason === 'repair' ? members.map((one) => one.nodeName) : [],
      ),
    );
    for (const own of started) {
      const { node, profile } = own;
      if (inRepair.has(node.name) && !slow.has(node.name)) this.#repairing.add(profile);
      if (!this.#unhealthyCondition(own))
        this.#lastJoinedMs.set(profile, Math.max(node.createdMs, this.#lastJoinedMs.get(profile) ?? 0));
    }
  }

  /** Not for repairs alone: the pods of a node that is cut off are deleted, and then it looks empty. */
  blocker(own: ManagedNode, reason: Reason): Blocker | undefined {
    const unhealthyCondition = this.#unhealthyCondition(own);
    if (!unhealthyCondition || !this.#holds(own)) return undefined;
    const { repairBrake } = this.#input.config.disruption;
    const whose = this.#brakedFor(own).cluster ? 'the cluster' : `profile ${own.profile}`;
    // A brake of zero is on whenever there is anything to repair, which is a way to ask for no repairs.
    const wait = reason === 'repair' && repairBrake.amount > 0 ? this.#wait(own, unhealthyCondition.sinceMs) : '';
    if (wait === undefined) return undefined;
    const detail = `more than ${formatShare(repairBrake)} of the nodes of ${whose} are unhealthy at once${wait}`;
    return { kind: 'brake', detail, remedy: REMEDY };
  }

  take({ reason, members }: PlannedDisruption): void {
    if (reason !== 'repair') return;
    for (const { profile, nodeName } of members) {
      this.#repairing.add(profile);
      const own = this.#input.nodes.find(({ node }) => node.name === nodeName);
      if (own && this.#holds(own)) this.releasedMs = this.#input.nowMs;
    }
  }

  /** The end of the sentence that says why the repair waits, or undefined if it may begin. */
  #wait(own: ManagedNode, unhealthySinceMs: number): string | undefined {
    const { profile } = own;
    const { config, nowMs, joinFailures } = this.#input;
    const dueMs = unhealthySinceMs + policyOf(config, profile).repairAfter + HOLD_MS;
    if (nowMs < dueMs) return `, so it is not repaired before ${formatTime(dueMs)}`;
    const failure = joinFailures?.get(profile);
    if (failure && nowMs < failure.lastMs + HOLD_MS) return `, and new machines fail to join: ${failure.message}`;
    // Unless a node has joined since this one failed, the last repair's replacement gets its time to join or fail.
    const newNodesWork = (this.#lastJoinedMs.get(profile) ?? 0) > unhealthySinceMs;
    const tooSoon = !newNodesWork && nowMs < (this.releasedMs ?? -Infinity) + config.launch.registrationTimeout;
    const busy = this.#brakedFor(own).cluster ? this.#repairing.size > 0 : this.#repairing.has(profile);
    return busy || tooSoon ? ', so they are repaired one at a time' : undefined;
  }

  #brakedFor({ node }: ManagedNode): Braked {
    return this.#cordoned.has(node.labels[LABEL.zone]) ? this.#ofAllNodes : this.#ofZonesInUse;
  }

  #holds(own: ManagedNode): boolean {
    const { cluster, profiles } = this.#brakedFor(own);
    return cluster || profiles.has(own.profile);
  }

  #unhealthyCondition({ node, profile }: ManagedNode) {
    return unhealthyConditionOf(node, policyOf(this.#input.config, profile));
  }
}
