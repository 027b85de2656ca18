/** Whether a node has to be replaced, whatever it costs. */
import { hash } from 'node:crypto';
import type { Reason } from '../../model/disruption/reasons.ts';
import type { Config } from '../../model/config/config.ts';
import { describeDrift } from '../../model/disruption/drift.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { formatTime } from '../../model/text/wording.ts';
import { type Candidate } from './candidate.ts';
import { duePods } from './daemon-sets/unfit-pods.ts';
import { unhealthyConditionOf } from './health.ts';
import { driftWithDaemonSets } from './node-drift.ts';

/** Nodes that were bought together expire over this share of their life. */
const STAGGER = 0.1;

export interface ReplacementReason {
  reason: Reason;
  why: string;
  fromMs: number;
  forceAtMs?: number;
}

/** From 0 up to 1, and always the same for one machine. */
const drawOf = (machineId: string) => parseInt(hash('sha256', machineId).slice(0, 8), 16) / 2 ** 32;

/** Every reason to replace the node, now or later, the most urgent first. */
export function replacementReasonsOf(
  { node, policy, machineId, bornMs, profile, drift, unfit = [] }: Candidate,
  { launch }: Config,
  nowMs: number,
): ReplacementReason[] {
  const { expireAfter, forceExpireAfter, repairAfter } = policy;
  // Any younger, and a node could be due before its own replacement has had its time to start.
  const atAge = (age: number) => Math.round(bornMs + Math.max(age, launch.registrationTimeout));
  const unhealthyCondition = policy.repair ? unhealthyConditionOf(node, policy) : undefined;
  const reasons: ReplacementReason[] = [];

  if (forceExpireAfter !== undefined) {
    const deadlineMs = atAge(forceExpireAfter);
    // A disruption that starts late, after a pause or a change of the setting, still gets time to drain gracefully.
    const forceAtMs = Math.max(deadlineMs, nowMs + launch.registrationTimeout);
    const why = `its maximum age (forceExpireAfter), ${formatDuration(deadlineMs - bornMs)}, ends at ${formatTime(deadlineMs)}`;
    reasons.push({ reason: 'expiry', why, fromMs: atAge(forceExpireAfter - launch.registrationTimeout), forceAtMs });
  }
  if (node.notice?.kind === 'maintenance') reasons.push({ reason: 'maintenance', why: node.notice.detail, fromMs: 0 });
  if (unhealthyCondition) {
    const why = `it has been unhealthy for ${formatDuration(repairAfter)}: ${unhealthyCondition.what}`;
    reasons.push({ reason: 'repair', why, fromMs: unhealthyCondition.sinceMs + repairAfter });
  }
  if (expireAfter !== undefined) {
    const why = `it is to be replaced by the age of ${formatDuration(atAge(expireAfter) - bornMs)}`;
    reasons.push({ reason: 'expiry', why, fromMs: atAge(expireAfter * (1 - STAGGER * drawOf(machineId))) });
  }
  const drifted = driftWithDaemonSets({ drift }, duePods(unfit, nowMs));
  if (policy.drift && drifted) reasons.push({ reason: 'drift', why: describeDrift(drifted, profile), fromMs: 0 });
  return reasons;
}
