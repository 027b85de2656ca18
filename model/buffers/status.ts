/** The status of a CapacityBuffer, with the conditions that Cluster Autoscaler and Karpenter write too. */
import type { SnapshotBuffer } from '../snapshot.ts';
import { truncated } from '../text/message-length.ts';
import { counted, formatTime } from '../text/wording.ts';
import {
  ACTIVE_STRATEGY,
  type BufferCondition,
  type BufferFault,
  type BufferRecord,
  type BufferStatus,
} from './buffer.ts';

/** What a buffer asks of the planner, and how that came about. */
export interface ResolvedBuffer {
  demand: SnapshotBuffer;
  template?: { name: string; generation: number | undefined };
  /** Set if a ResourceQuota allows fewer pods than it wants. */
  quota?: { name: string; wanted: number };
}

/** Where a plan has put a buffer's pods. */
export interface BufferOutcome {
  /** How many have room on nodes that take pods now. */
  ready: number;
  /** How many get no node, and why the first of them does not. */
  refused?: { count: number; reason: string };
}

type Verdict = [holds: boolean, reason: string, message: string];

function provisioningOf({ count }: SnapshotBuffer, outcome: BufferOutcome | undefined): Verdict | undefined {
  if (count === 0) return [false, 'BufferEmpty', 'It asks for no pods'];
  if (!outcome) return undefined;
  const { ready, refused } = outcome;
  if (refused)
    return [
      false,
      'CapacityUnavailable',
      `No node for ${refused.count} of ${counted(count, 'pod')}: ${refused.reason}`,
    ];
  return ready < count
    ? [
        false,
        'RequiresNewCapacity',
        `There is room for ${ready} of ${counted(count, 'pod')}, and the rest need new nodes`,
      ]
    : [true, 'FitsExistingCapacity', `There is room for ${counted(count, 'pod')}`];
}

function verdictsOf(resolved: ResolvedBuffer | BufferFault, outcome: BufferOutcome | undefined) {
  if ('reason' in resolved)
    return new Map<string, Verdict | undefined>([
      ['ReadyForProvisioning', [false, resolved.reason, resolved.message]],
      ['Provisioning', [false, 'NotReadyForProvisioning', 'It keeps no capacity']],
      ['LimitedByQuotas', [false, 'NotReadyForProvisioning', 'It keeps no capacity']],
    ]);
  const { demand, quota } = resolved;
  const limited =
    quota && `ResourceQuota ${quota.name} has room for ${demand.count} of ${counted(quota.wanted, 'pod')}`;
  return new Map<string, Verdict | undefined>([
    ['ReadyForProvisioning', [true, 'Resolved', 'Neap keeps its capacity']],
    ['Provisioning', provisioningOf(demand, outcome)],
    ['LimitedByQuotas', [quota !== undefined, 'ResourceQuotasAllocated', limited ?? 'No ResourceQuota limits it']],
  ]);
}

/** Conditions of other types are kept, and so is `Provisioning` until there is a plan for the buffer as it is now. */
export function bufferStatusOf(
  { status, generation }: BufferRecord,
  resolved: ResolvedBuffer | BufferFault,
  outcome: BufferOutcome | undefined,
  nowMs: number,
): BufferStatus {
  const conditions = new Map((status.conditions ?? []).map((condition) => [condition.type, condition]));
  for (const [type, verdict] of verdictsOf(resolved, outcome)) {
    if (!verdict) continue;
    const [before, [holds, reason, message]] = [conditions.get(type), verdict];
    const next: BufferCondition = {
      ...{ type, status: holds ? 'True' : 'False', reason, message: truncated(message) },
      observedGeneration: generation,
      lastTransitionTime: formatTime(nowMs),
    };
    conditions.set(
      type,
      before?.status === next.status ? { ...next, lastTransitionTime: before.lastTransitionTime } : next,
    );
  }
  const { demand, template } = 'reason' in resolved ? ({} as Partial<ResolvedBuffer>) : resolved;
  return {
    provisioningStrategy: ACTIVE_STRATEGY,
    podTemplateRef: template && { name: template.name },
    podTemplateGeneration: template?.generation,
    replicas: demand?.count ?? 0,
    conditions: [...conditions.values()],
  };
}
