/** The status of a Profile object, with the conditions that kubectl and kstatus read. */
import { toDollars } from '../../catalog/money.ts';
import type { Usage } from '../../catalog/limits.ts';
import type { Disablement } from '../../snapshot.ts';
import { truncated } from '../../text/message-length.ts';
import { formatTime } from '../../text/wording.ts';
import type { Refusal } from './acceptance.ts';

interface Condition {
  type: 'Ready' | 'Reconciling' | 'Stalled';
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  observedGeneration: number;
  lastTransitionTime: string;
}

export interface ProfileStatus {
  observedGeneration: number;
  acceptedGeneration?: number;
  nodes: number;
  driftedNodes: number;
  dollarsPerHour: number;
  /** `Ready` comes first. */
  conditions: Condition[];
}

interface Facts {
  generation: number;
  refusal?: Refusal;
  /** The generation that is in force, if any. */
  acceptedGeneration?: number;
  disabled?: Disablement;
  usage?: Usage;
  driftedNodes: number;
}

interface Verdict extends Pick<Condition, 'status' | 'reason' | 'message'> {
  /** `Reconciling` if waiting may help, and `Stalled` if somebody has to change something. */
  also?: Condition['type'];
}

function verdictOf({ refusal, acceptedGeneration, disabled }: Facts): Verdict {
  if (refusal) {
    const inForce = acceptedGeneration === undefined ? '' : ` (generation ${acceptedGeneration} stays in force)`;
    return { status: 'False', reason: refusal.reason, message: truncated(refusal.message) + inForce, also: 'Stalled' };
  }
  if (!disabled) return { status: 'True', reason: 'Ready', message: 'Neap can buy nodes of this profile' };
  const [cause, message] = [disabled.cause, truncated(disabled.message)];
  if (cause === 'loading') return { status: 'Unknown', reason: 'Loading', message, also: 'Reconciling' };
  if (cause === 'catalog') return { status: 'False', reason: 'NoCatalog', message, also: 'Reconciling' };
  return { status: 'False', reason: 'Disabled', message, also: 'Stalled' };
}

export function profileStatusOf(facts: Facts, before: readonly Condition[] | undefined, nowMs: number): ProfileStatus {
  const { generation: observedGeneration, acceptedGeneration, usage, driftedNodes } = facts;
  const { status: ready, reason, message, also } = verdictOf(facts);
  const condition = (type: Condition['type'], status: Condition['status']): Condition => ({
    type,
    status,
    reason,
    message,
    observedGeneration,
    lastTransitionTime:
      before?.find((old) => old.type === type && old.status === status)?.lastTransitionTime ?? formatTime(nowMs),
  });
  return {
    observedGeneration,
    acceptedGeneration,
    nodes: usage?.nodes ?? 0,
    driftedNodes,
    dollarsPerHour: toDollars(usage?.priceMicros ?? 0),
    conditions: [condition('Ready', ready), ...(also ? [condition(also, 'True')] : [])],
  };
}
