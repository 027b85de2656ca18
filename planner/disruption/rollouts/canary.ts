/** New settings, a new image or another profile are tried on one node before more are given up for them. */
import type { Blocker } from '../../../model/disruption/blockers.ts';
import { policyOf } from '../../../model/config/config.ts';
import { formatDuration } from '../../../model/text/duration.ts';
import type { Halt } from '../../../model/stored/halt.ts';
import { formatTime } from '../../../model/text/wording.ts';
import { type Candidate } from '../candidate.ts';
import type { DisruptionInput, ManagedNode } from '../input.ts';
import { haltsOf } from './halts.ts';
import type { FirstRemoval } from '../history.ts';
import { hasPassed, healthySinceMs, type CanariesByProfile, canaryNodesOf } from './canary-nodes.ts';

const FIX_REMEDY = 'Fix the profile or its image, or revert the change. To try again, run neap drain on an old node.';
const WAIT = 'Wait, or lower disruption.canaryFor.';

const canary = (detail: string, remedy: string): Blocker => ({ kind: 'canary', detail, remedy });

const UNDER_WAY = canary('another node is trying the new settings first', 'Wait for it.');

/** The rollouts of one search. */
export class Rollouts {
  readonly halts: Halt[];
  /** By the name of a profile that is no longer configured. */
  readonly firstRemovals = new Map<string, FirstRemoval>();
  readonly #input: DisruptionInput;
  readonly #canariesOf: CanariesByProfile;
  readonly #reached: (timeMs: number) => boolean;
  /** The profiles that a drift disruption takes a node from or, if it was chosen in this search, sends pods to. */
  readonly #moving: Set<string>;
  /** By profile: what has stopped one of its nodes in the profile that the pods would go to. */
  readonly #heldElsewhere = new Map<string, Blocker>();
  /** By profile and image: `#verdict`, which is the same for each of their nodes. */
  readonly #verdicts = new Map<string, Blocker | 'passed' | 'untried'>();

  /** `reached` says whether a time has come, and asks for another search at that time if it has not. */
  constructor(input: DisruptionInput, reached: (timeMs: number) => boolean) {
    this.#input = input;
    this.#reached = reached;
    this.#canariesOf = canaryNodesOf(input);
    this.halts = haltsOf(input, this.#canariesOf);
    const members = input.disruptions.flatMap(({ reason, members }) => (reason === 'drift' ? members : []));
    this.#moving = new Set(members.map(({ profile }) => profile));

    const remaining = input.nodes.filter(({ node }) => node.phase !== 'terminating');
    for (const [profile, { machineId, goneMs }] of input.history?.firstRemovals ?? []) {
      if (!remaining.some((own) => own.profile === profile && own.drift?.kind === 'profile-removed')) continue;
      if (!remaining.some((own) => own.machineId === machineId))
        this.firstRemovals.set(profile, { machineId, goneMs: goneMs ?? input.nowMs });
      // Otherwise its disruption was rolled back, and another node has to be the first.
      else if (members.some((member) => member.machineId === machineId)) this.firstRemovals.set(profile, { machineId });
    }
  }

  /** What keeps a drifted node, as far as is known before its pods are planned for. */
  blocker({ profile, drift }: ManagedNode): Blocker | undefined {
    const own =
      drift?.kind === 'profile-removed'
        ? this.#afterFirstRemoval(profile)
        : (this.#gate(profile, profile) ??
          (drift?.kind === 'image' ? this.#gate(profile, profile, drift.target) : undefined));
    return own ?? this.#heldElsewhere.get(profile);
  }

  /** What keeps a drifted node whose pods would go to these profiles. It then keeps the rest of its profile too. */
  checkTargets({ profile }: ManagedNode, targets: readonly string[]): Blocker | undefined {
    const blocker = targets.map((target) => this.#gate(profile, target)).find((each) => each);
    if (blocker) this.#heldElsewhere.set(profile, blocker);
    return blocker;
  }

  haltBlocker(profile: string): Blocker | undefined {
    const halt = this.halts.find((each) => each.profile === profile);
    const what = halt?.image === undefined ? '' : ` and the image ${halt.image}`;
    const detail = `the rollout is halted: ${halt?.node} became unhealthy with the settings of profile ${profile}${what}`;
    return halt && canary(detail, FIX_REMEDY);
  }

  /** Notes that the node has been chosen for its drift. */
  take({ profile, drift, machineId, empty }: Candidate, targets: readonly string[]): void {
    for (const name of [profile, ...targets]) this.#moving.add(name);
    if (drift?.kind === 'profile-removed' && !empty && !this.firstRemovals.has(profile))
      this.firstRemovals.set(profile, { machineId });
  }

  /** A profile that has run other pods for long has not yet run these, so one node's pods go ahead in any case. */
  #afterFirstRemoval(profile: string): Blocker | undefined {
    const { canaryFor } = policyOf(this.#input.config, profile);
    const goneMs = this.firstRemovals.get(profile)?.goneMs;
    if (goneMs === undefined) return this.#moving.has(profile) ? UNDER_WAY : undefined;
    const detail = `the pods of the first node of profile ${profile} have to run elsewhere for ${formatDuration(canaryFor)}`;
    return this.#reached(goneMs + canaryFor) ? undefined : canary(detail, WAIT);
  }

  /** What keeps the pods of a node of `source` from going to `target`. While that is untried, one node may go. */
  #gate(source: string, target: string, image?: string): Blocker | undefined {
    const key = `${target} ${image}`;
    const verdict = this.#verdicts.get(key) ?? this.#verdict(target, image);
    this.#verdicts.set(key, verdict);
    if (verdict === 'untried') return this.#moving.has(source) || this.#moving.has(target) ? UNDER_WAY : undefined;
    return verdict === 'passed' ? undefined : verdict;
  }

  #verdict(profile: string, image?: string): Blocker | 'passed' | 'untried' {
    const { config, nowMs, joinFailures } = this.#input;
    const halted = this.haltBlocker(profile);
    if (halted) return halted;
    const failure = joinFailures?.get(profile);
    const retryMs = failure ? failure.lastMs + config.drain.retryAfter : 0;
    if (!this.#reached(retryMs))
      return canary(`the rollout is halted until ${formatTime(retryMs)}: ${failure?.message}`, FIX_REMEDY);

    const { canaryFor } = policyOf(config, profile);
    const canaries = this.#canariesOf(profile, image);
    if (hasPassed(canaries, canaryFor, nowMs)) return 'passed';
    const { starting, idle, working, unready } = canaries;
    if (working.length === 0 && unready[0])
      return canary(`no pod is Ready on ${unready[0].node.name}, which has the new settings`, FIX_REMEDY);
    const underTest = working.length > 0 ? working : idle;
    if (underTest.length > 0 && !this.#reached(healthySinceMs(underTest) + canaryFor))
      return canary(`the first node with the new settings has to stay healthy for ${formatDuration(canaryFor)}`, WAIT);
    return starting.length > 0 ? UNDER_WAY : 'untried';
  }
}
