/** What can keep a node from being removed. The planner and the live check before each eviction pass share these. */
import type { V1Pod } from '@kubernetes/client-node';
import type { Policy } from '../config/disruption.ts';
import type { Config } from '../config/config.ts';
import { type PdbRecord, pdbEvictionCheck } from '../kubernetes/pdb.ts';
import { formatTime } from '../text/wording.ts';
import { isEssential } from './essential-pods.ts';
import { ANNOTATION } from '../kubernetes/keys.ts';
import { isManaged } from '../kubernetes/pods/pending-pod.ts';
import { isProtected } from '../kubernetes/pods/protection.ts';
import { podId, type PodRecord, wouldMove } from '../kubernetes/pods/pod.ts';
import type { JobWait } from '../stored/job-wait.ts';
import { hasJobTimeout, isOptional, isSparedJob, jobDeadlineMs } from './jobs.ts';
import { isDeferrable, isOfForeignNode, type RemovalCause } from './reasons.ts';
import { wantsSurge } from './surge.ts';
import type { NodeRecord } from '../kubernetes/node.ts';
import { describeMark } from '../stored/mark.ts';

/** The kinds are public: `neap why` prints them. */
type BlockerKind =
  | 'protected'
  | 'paused'
  | 'evictions-paused'
  | 'essential-pod'
  | 'bare-pod'
  | 'local-storage'
  | 'job'
  | 'no-surge'
  | 'gang'
  | 'daemon-set'
  | 'pod-disruption-budget'
  | 'budget'
  | 'window'
  | 'retry'
  | 'policy'
  | 'waiting'
  | 'cooldown'
  | 'eviction-cap'
  | 'no-room'
  | 'no-saving'
  | 'spread'
  | 'kept-on-purpose'
  | 'canary'
  | 'brake';

export interface Blocker {
  kind: BlockerKind;
  /** As in "The node stays because …". It does not change while the blocker lasts. */
  detail: string;
  remedy: string;
  /** The pod that causes it, as `namespace/name`. */
  pod?: string;
  /** The PodDisruptionBudgets that cause it, as `namespace/name`. It then holds for each of their pods. */
  budgets?: string[];
  /** It should clear by itself, so a drain that has begun waits for it. */
  passing?: boolean;
}

export const outranksDeadline = ({ kind }: Blocker): boolean => ['protected', 'paused', 'essential-pod'].includes(kind);

/** These end without anyone's help, or were asked for. The chart's alert leaves out the same kinds. */
export const isExpected = ({ kind }: { kind: string }): boolean =>
  ['budget', 'window', 'waiting', 'job'].includes(kind);

export const EVICTIONS_PAUSED: Blocker = {
  kind: 'evictions-paused',
  detail: 'evictions are paused',
  remedy: 'Run: neap resume --evictions',
  passing: true,
};

/** The node's own protection and pause, in that order. */
export function markBlockers({ name, protectedBy, protection, paused, pause }: NodeRecord): Blocker[] {
  const blockers: Blocker[] = [];
  if (protectedBy !== undefined)
    blockers.push({
      kind: 'protected',
      detail: `the node is protected by ${protectedBy}${describeMark(protection)}`,
      remedy: `Take that mark off, or run: neap unprotect ${name}`,
    });
  if (paused)
    blockers.push({
      kind: 'paused',
      detail: `the node is paused${describeMark(pause)}`,
      remedy: `Run: neap resume ${name}`,
    });
  return blockers;
}

function describeProtection({ protectedBy, protectedUntilMs }: PodRecord): string {
  const end = protectedUntilMs && formatTime(protectedUntilMs);
  return `is protected by ${protectedBy}${end ? ` until ${end}` : ''}`;
}

/** For a pod whose own annotation asks for a surge pod. `why` completes "…, and cannot have one: …". */
export const reasonForNoSurge = (pod: PodRecord, why: string): Blocker => ({
  kind: 'no-surge',
  pod: podId(pod),
  detail: `pod ${podId(pod)} asks for a surge pod, and cannot have one: ${why}`,
  remedy: `Change that, or take ${ANNOTATION.surge} off and accept the downtime.`,
});

const localStorageBlocker = (pod: PodRecord, volume: string): Blocker => ({
  kind: 'local-storage',
  pod: podId(pod),
  detail: `pod ${podId(pod)} keeps data on the node, in its volume ${volume}`,
  remedy: `If the data may be lost, mark it ${ANNOTATION.safeToEvict}, set disruption.evictLocalStorage to true, or run neap drain --delete-emptydir-data.`,
});

/** `force` is the flag of `neap drain`. */
type EvictionPolicy = Policy & { force?: boolean };

/** What forbids the pod's eviction whatever the cause, apart from disruption budgets. */
export function podBlocker(pod: PodRecord, config: Config, policy: EvictionPolicy, nowMs: number): Blocker | undefined {
  const blocker = (kind: BlockerKind, what: string, remedy: string) => ({
    kind,
    pod: podId(pod),
    detail: `pod ${podId(pod)} ${what}`,
    remedy,
  });
  if (pod.terminating) return undefined;
  if (isProtected(pod, nowMs))
    return blocker(
      'protected',
      describeProtection(pod),
      'Remove that annotation or label from the pod, or let it finish.',
    );
  if (pod.nodeBound) return undefined;
  if (isEssential(pod, config))
    return blocker(
      'essential-pod',
      'is one that Neap itself depends on',
      'Run it on a node that Neap does not manage.',
    );
  if (pod.surge && pod.ready && pod.workload && pod.workload.kind !== 'Deployment')
    return reasonForNoSurge(pod, `it belongs to a ${pod.workload.kind}, and only a Deployment can start one`);
  if (pod.safeToEvict) return undefined;
  if (!pod.workload && !pod.detached && !policy.force)
    return blocker(
      'bare-pod',
      'has no controller to recreate it',
      `Delete the pod, mark it ${ANNOTATION.safeToEvict}, or run neap drain --force.`,
    );
  return pod.localVolume !== undefined && policy.evictLocalStorage === false
    ? localStorageBlocker(pod, pod.localVolume)
    : undefined;
}

/** For a pod that may keep its only data on the node. With `evictLocalStorage: false`, `podBlocker` covers it. */
export function dataBlocker(pod: PodRecord, policy: Policy): Blocker | undefined {
  if (pod.terminating || pod.nodeBound || pod.safeToEvict || policy.evictLocalStorage !== undefined) return undefined;
  return pod.dataVolume === undefined ? undefined : localStorageBlocker(pod, pod.dataVolume);
}

function jobBlocker(pod: PodRecord, policy: Policy, deadlineMs = Infinity): Blocker | undefined {
  if (!isSparedJob(pod, policy)) return undefined;
  const end = deadlineMs === Infinity ? '' : ` It is evicted from ${formatTime(deadlineMs)} (disruption.jobTimeout).`;
  return {
    kind: 'job',
    pod: podId(pod),
    detail: `pod ${podId(pod)} runs to completion, and has not finished`,
    remedy: `Let it finish, or mark it ${ANNOTATION.safeToEvict}.${end}`,
  };
}

/** What spares the pod, beyond `podBlocker`, when its eviction is optional: for a saving, or to cool its node. */
export const optionalEvictionBlocker = (pod: PodRecord, policy: Policy): Blocker | undefined =>
  gangBlocker(pod) ?? dataBlocker(pod, policy) ?? jobBlocker(pod, policy);

interface Removal {
  cause: RemovalCause;
  policy: Policy;
  /** As it is written on the pod's Node. */
  jobWait: JobWait | undefined;
  nowMs: number;
}

/** What forbids the pod's eviction for this cause, beyond `podBlocker`. */
export function causeBlocker(pod: PodRecord, { cause, policy, jobWait, nowMs }: Removal): Blocker | undefined {
  if (isOptional(cause)) return optionalEvictionBlocker(pod, policy);
  if (isOfForeignNode(cause)) return gangBlocker(pod) ?? jobBlocker(pod, policy);
  const ofGang = isDeferrable(cause) ? gangBlocker(pod) : undefined;
  if (ofGang || !hasJobTimeout(cause) || !isSparedJob(pod, policy)) return ofGang;
  const deadlineMs = jobDeadlineMs(pod, jobWait, policy);
  return nowMs < deadlineMs ? jobBlocker(pod, policy, deadlineMs) : undefined;
}

/** A pod that Neap buys nothing for is not steered to a new node either, so it is left to the autoscaler that it has. */
export function unmanagedBlocker(
  pod: V1Pod,
  record: PodRecord,
  cause: RemovalCause,
  { pods }: Config,
): Blocker | undefined {
  if (!isOfForeignNode(cause) || !wouldMove(record) || isManaged(pod, pods)) return undefined;
  return {
    kind: 'no-room',
    pod: podId(record),
    detail: `pod ${podId(record)} is not one that Neap is configured to buy nodes for`,
    remedy: `Let the settings under pods select it, or take ${ANNOTATION.ignore} off it.`,
  };
}

/** Evicting one pod of a gang stops the work of all, which neither a saving nor a newer node justifies. */
function gangBlocker(pod: PodRecord): Blocker | undefined {
  const { namespace, consumes, yunikorn } = pod;
  if (pod.terminating || pod.nodeBound || pod.safeToEvict) return undefined;
  const gang = consumes
    ? `ProvisioningRequest ${namespace}/${consumes}`
    : yunikorn?.group && !yunikorn.placeholder && `YuniKorn application ${namespace}/${yunikorn.application}`;
  if (!gang) return undefined;
  return {
    kind: 'gang',
    pod: podId(pod),
    detail: `pod ${podId(pod)} runs in the gang of ${gang}`,
    remedy: `Let the gang finish, or mark its pods ${ANNOTATION.safeToEvict}.`,
  };
}

/**
 * `budgets` are those of the pod's namespace. `surgesByDefault` tells whether it is a single replica that can have a
 * surge pod.
 */
export function pdbBlocker(
  pod: PodRecord,
  budgets: readonly PdbRecord[],
  policy: Policy,
  surgesByDefault: (pod: PodRecord) => boolean,
): Blocker | undefined {
  const verdict = pod.nodeBound ? undefined : pdbEvictionCheck(pod, budgets);
  if (!verdict) return undefined;
  const kind = 'pod-disruption-budget';
  if (verdict.kind === 'several') {
    const detail = `pod ${podId(pod)} is under more than one PodDisruptionBudget (${verdict.names.join(', ')})`;
    const remedy = 'Kubernetes evicts no such pod. Change the selectors so that one matches.';
    return { kind, budgets: verdict.names, detail, remedy };
  }
  const budget = `PodDisruptionBudget ${verdict.name}`;
  const cause = { kind, budgets: [verdict.name] } satisfies Partial<Blocker>;
  if (verdict.kind === 'spent')
    return { ...cause, detail: `${budget} allows no eviction now`, remedy: 'Get its pods Ready.', passing: true };
  if (verdict.yieldsToSurge && wantsSurge(pod, policy, surgesByDefault(pod))) return undefined;
  const helps = verdict.yieldsToSurge && pod.workload?.kind === 'Deployment';
  const surge = helps ? `, add a replica, or put ${ANNOTATION.surge}: "true" in the Deployment's pod template` : '';
  return { ...cause, detail: `${budget} never allows an eviction`, remedy: `Loosen the budget${surge}.` };
}
