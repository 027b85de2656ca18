/** New settings are tried on one node before more are given up for them. */
import { policyOf } from '../../model/config.ts';
import { settingsStamp } from '../../model/drift.ts';
import { formatDuration } from '../../model/duration.ts';
import { hasStarted } from '../../model/node.ts';
import type { Blocker } from '../../model/blockers.ts';
import { atTime } from './dossier.ts';
import type { Estate, OwnNode } from './estate.ts';
import { ailmentOf } from './health.ts';
import type { Halt } from './history.ts';

export type Rollout =
  | { kind: 'proven' }
  /** One node may go. */
  | { kind: 'untried' }
  | { kind: 'held'; blocker: Blocker; untilMs?: number; halt?: Halt };

const MEND = 'Mend the profile or its image, or take the change back. To try again, run neap drain on an old node.';

const held = (detail: string, remedy: string, more: { untilMs?: number; halt?: Halt } = {}): Rollout => ({
  kind: 'held',
  blocker: { kind: 'canary', detail, remedy },
  ...more,
});

export const UNDER_WAY = held('another node is trying the new settings first', 'Wait for it.');

const healthySinceMs = ({ node }: OwnNode) =>
  Math.max(node.createdMs, node.conditions.find(({ type }) => type === 'Ready')?.sinceMs ?? 0);

/** Differs once the profile, or the image that its old nodes are held against, has changed again. */
function versionOf(name: string, { config, nodes }: Estate): string {
  const profile = config.profiles.find((each) => each.name === name);
  const drifts = nodes.flatMap((own) => (own.profile === name && own.drift) || []).sort();
  return `${profile && settingsStamp(profile)} ${drifts[0]}`;
}

/** The nodes that have the new settings, by what they show of them. */
function trialsOf(profile: string, { config, nodes, snapshot }: Estate) {
  const policy = policyOf(config, profile);
  const podsOn = Map.groupBy(snapshot.bound, ({ nodeName, nodeBound }) => (nodeBound ? undefined : nodeName));
  const current = nodes.filter((own) => own.profile === profile && !own.drift && own.node.phase !== 'terminating');
  const {
    starting = [],
    sick = [],
    idle = [],
    working = [],
    barren = [],
  } = Object.groupBy(current, ({ node }) => {
    if (!hasStarted(node)) return 'starting';
    if (ailmentOf(node, policy)) return 'sick';
    const pods = podsOn.get(node.name);
    // A node can be Ready and still run nothing, for want of a driver or a route.
    return !pods ? 'idle' : pods.some(({ ready }) => ready) ? 'working' : 'barren';
  });
  return { starting, sick, idle, working, barren };
}

export function rolloutOf(profile: string, estate: Estate): Rollout {
  const { config, nowMs, history } = estate;
  const { canaryFor } = policyOf(config, profile);
  const failure = estate.joinFailures?.get(profile);
  const untilMs = failure ? failure.lastMs + config.drain.retryAfter : 0;
  if (nowMs < untilMs)
    return held(`the rollout is halted until ${atTime(untilMs)}: ${failure?.message}`, MEND, { untilMs });

  const { starting, sick, idle, working, barren } = trialsOf(profile, estate);
  const soakedMs = (nodes: OwnNode[]) => Math.min(...nodes.map(healthySinceMs)) + canaryFor;
  const ailing = sick.length > 0 && sick.length >= working.length;
  if (!ailing && soakedMs(working) <= nowMs) return { kind: 'proven' };

  // The sick node will be repaired, and may leave no successor to show what happened.
  const version = versionOf(profile, estate);
  const earlier = history?.halts.find((each) => each.profile === profile && each.version === version);
  const halt = earlier ?? (ailing ? { profile, version, node: sick[0]!.node.name } : undefined);
  if (halt) return held(`the rollout is halted: ${halt.node} fell ill with the new settings`, MEND, { halt });

  if (working.length === 0 && barren[0])
    return held(`no pod is Ready on ${barren[0].node.name}, which has the new settings`, MEND);
  const soaking = working.length > 0 ? working : idle;
  if (soaking.length > 0 && nowMs < soakedMs(soaking)) {
    const detail = `the first node with the new settings has to stay healthy for ${formatDuration(canaryFor)}`;
    return held(detail, 'Wait, or lower disruption.canaryFor.', { untilMs: soakedMs(soaking) });
  }
  const trying = estate.moves.some(({ reason, members }) => reason === 'drift' && members[0]?.profile === profile);
  return trying || starting.length > 0 ? UNDER_WAY : { kind: 'untried' };
}
