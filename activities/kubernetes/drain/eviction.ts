import type { V1VolumeAttachment } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { type Config, policyOf } from '../../../model/config/config.ts';
import { isEssential } from '../../../model/disruption/essential-pods.ts';
import { isOptional } from '../../../model/disruption/jobs.ts';
import { DRAIN_TAINT } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { podId } from '../../../model/kubernetes/pods/pod.ts';
import { tolerates } from '../../../model/kubernetes/taint.ts';
import { someOf } from '../../../model/text/wording.ts';
import { isUnstoppable } from '../../../model/disruption/reasons.ts';
import { briefly } from '../../briefly.ts';
import type { EvictionTools, KubeTools } from '../../dependencies.ts';
import { cachedReads } from '../api/cached-reads.ts';
import type { KubeClient } from '../api/client.ts';
import { recordPodEvent } from '../events.ts';
import { type Evictor, withEvictor } from './evictor.ts';
import { type Delay, evictAtPace, type Pacing, REQUESTS_AT_ONCE } from './pacing.ts';
import { checkRemoval, type RemovalBlocker, type PodOnNode, type RemovalTarget } from './removal-check.ts';
import { SurgeChecks } from './surge-checks.ts';
import { lastMomentMs, surgeBeforeEviction } from './surge.ts';
import { awaitDrainHooks } from '../hooks/before-drain.ts';
import { readClaim } from '../pods.ts';

/** The priority of `system-cluster-critical`; `system-node-critical` is just above it. */
const CRITICAL_PRIORITY = 2_000_000_000;

export interface Waiting {
  kind: 'waiting';
  waitingFor: string;
  /** It waits on something that may never clear, such as a PodDisruptionBudget, and not just on a grace period. */
  stalled: boolean;
  podsLeft: number;
  /** The workloads whose pace it waits for, as in "Deployment default/web". That wait has its own limit. */
  pacedBy?: string[];
  /** Only surge pods stall it, and it can do without them. */
  canSkipSurge?: boolean;
  /** It waits for hooks, the first of which times out then. */
  hookEndMs?: number;
}

type EvictionPass = { kind: 'clear' } | Waiting | RemovalBlocker;

/** What the node's workflow knows of the drain so far. */
export interface DrainProgress {
  /** When the first pass was made. */
  evictingSinceMs?: number;
  /** It has waited `drain.timeout` for surge pods that it can do without. */
  skipSurge?: boolean;
}

/** Why a pod is not evicted in this pass. */
type Hold = Delay | { kind: 'held' | 'optional-surge'; waitingFor: string };

interface Pass {
  tools: KubeTools;
  evictor: Evictor;
  node: NodeRecord;
  surgeChecks: SurgeChecks;
  pacing: Pacing;
  target: RemovalTarget;
  drainStartMs: number;
  skipSurge: boolean;
}

/** Evicts what can be evicted now, and says what is left to wait for. */
export async function evictPods(
  tools: EvictionTools,
  config: Config,
  target: RemovalTarget,
  drainStartMs: number,
  { evictingSinceMs = drainStartMs, skipSurge = false }: DrainProgress = {},
): Promise<EvictionPass> {
  const { kube } = tools;
  const check = await checkRemoval(kube, config, target);
  if (check.kind !== 'allowed') return check;
  const { node } = check;
  if (!node) return { kind: 'clear' };
  if (!check.tainted) return { kind: 'changed' };
  const { cause, forceAtMs = Infinity } = target;
  const podsLeft = check.leaving.length;
  const waiting = (waitingFor: string, stalled: boolean): Waiting => ({
    kind: 'waiting',
    waitingFor,
    stalled,
    podsLeft,
  });

  const pods = check.leaving.map(({ pod }) => pod);
  const hooks = await awaitDrainHooks(tools, config, { node, target, pods, startMs: drainStartMs });
  if (hooks) return { ...waiting(hooks.waitingFor, false), hookEndMs: hooks.untilMs };

  if (podsLeft === 0) {
    // Only a working kubelet can unmount a volume. Otherwise the cloud detaches it when the machine is terminated.
    const hopeless = !node.ready || Date.now() > forceAtMs + config.drain.timeout;
    const volumes = hopeless ? [] : await volumesToDetach(kube, node.name, check.staying);
    return volumes.length > 0 ? waiting(`volumes to detach: ${someOf(volumes)}`, true) : { kind: 'clear' };
  }

  // The others may need the critical pods, such as DNS, in order to stop cleanly. An interruption leaves no time.
  const ordinary = check.leaving.filter(({ pod }) => (pod.spec?.priority ?? 0) < CRITICAL_PRIORITY);
  const due = ordinary.length > 0 && !isUnstoppable(cause) ? ordinary : check.leaving;
  const { profile } = target.machine;
  const reads = cachedReads(kube);
  const surgeChecks = new SurgeChecks(reads, node, policyOf(config, profile));
  const pacing = { kube, reads, config, profile, drain: { sinceMs: evictingSinceMs, saving: isOptional(cause) } };
  const { why = 'the node is being drained', workflowId } = target;
  const motive = { machine: target.machine.id, node: node.name, cause, why, workflowId };
  const holds = await withEvictor(tools, motive, (evictor) =>
    evictDue({ tools, evictor, node, surgeChecks, pacing, target, drainStartMs, skipSurge }, due),
  );

  const stuck = holds.find((hold) => hold.kind === 'stuck');
  // A deletion cannot be rolled back, and a deadline ends the wait by itself.
  if (stuck && !node.deleting && target.forceAtMs === undefined) return { kind: 'blocked', reason: stuck.reason };
  if (holds.length === 0) return waiting(`pods to stop: ${someOf(due.map(({ record }) => podId(record)))}`, false);
  const stalling = holds.filter(({ kind }) => kind !== 'paced');
  const paced = holds.filter((hold) => hold.kind === 'paced');
  const awaited = new Set([...stalling, ...paced].map(({ waitingFor }) => waitingFor));
  return {
    ...waiting(someOf([...awaited]), stalling.length > 0),
    pacedBy: [...new Set(paced.map(({ workload }) => workload))],
    canSkipSurge: stalling.every(({ kind }) => kind === 'optional-surge'),
  };
}

/** Returns what holds the pods that are not on their way out, in the order of the pods. */
async function evictDue(pass: Pass, due: PodOnNode[]): Promise<Hold[]> {
  const { tools, evictor, pacing, target } = pass;
  const { config } = pacing;
  const forced = Date.now() >= (target.forceAtMs ?? Infinity);
  const hurried = forced || isUnstoppable(target.cause);
  const running = due.filter(({ record }) => !record.terminating);
  const holds = new Map<string, Hold>();
  const lackingSurge = new Map<PodOnNode, string>();
  await pLimit(REQUESTS_AT_ONCE).map(running, async (pod) => {
    const { record } = pod;
    const held = heldBack(pod, config, target) ?? cameBack(pod, pass.drainStartMs);
    const step = held === undefined ? await awaitSurge(pass, pod, forced) : { kind: 'held' as const, waitingFor: held };
    if (step?.kind === 'no-surge') lackingSurge.set(pod, step.why);
    else if (step) holds.set(record.uid, step);
    const refusal = hurried && !holds.has(record.uid) ? await evictor.evict(pod) : undefined;
    if (refusal !== undefined) holds.set(record.uid, { kind: 'refused', waitingFor: refusal });
    if (forced && !isEssential(record, config) && holds.delete(record.uid))
      await evictor.delete(pod, 'the hard deadline came before the pod could be evicted');
  });
  if (!hurried) {
    const free = running.filter(({ record }) => !holds.has(record.uid));
    for (const [uid, delay] of await evictAtPace(pacing, evictor, free)) holds.set(uid, delay);
  }
  const warnings = pLimit(REQUESTS_AT_ONCE).map(lackingSurge, async ([{ record }, why]) => {
    const message = `Evicted without a surge pod: ${why}.`;
    if (!holds.has(record.uid)) await recordPodEvent(tools, record, { type: 'Warning', reason: 'NoSurge', message });
  });
  await briefly(warnings);
  return running.flatMap(({ record }) => holds.get(record.uid) ?? []);
}

/**
 * Why the pod is not evicted yet. Only a drain for an interruption or with a hard deadline starts despite such a pod.
 */
function heldBack({ record, blocker }: PodOnNode, config: Config, target: RemovalTarget): string | undefined {
  if (isUnstoppable(target.cause))
    return isEssential(record, config)
      ? `the cloud to take the machine, since Neap depends on pod ${podId(record)}`
      : undefined;
  return blocker && Date.now() < (target.forceAtMs ?? Infinity)
    ? `the hard deadline, since ${blocker.detail}`
    : undefined;
}

/** Its controller would put it straight back, again and again. */
const cameBack = ({ pod, record }: PodOnNode, drainStartMs: number): string | undefined =>
  tolerates(pod.spec?.tolerations, DRAIN_TAINT) &&
  new Date(pod.metadata?.creationTimestamp ?? 0).getTime() > drainStartMs
    ? `pod ${podId(record)}, which tolerates the drain taint and came after it, to leave`
    : undefined;

/** Undefined if the pod needs no surge pod, or has one. With `no-surge` it is evicted without. */
async function awaitSurge(
  { tools, node, surgeChecks, target, skipSurge }: Pass,
  { pod, record }: PodOnNode,
  forced: boolean,
): Promise<Hold | { kind: 'no-surge'; why: string } | undefined> {
  const interrupted = isUnstoppable(target.cause);
  // The surge pod is started even with no time left to wait for it: a PodDisruptionBudget may refuse the eviction until
  // the end.
  const surge = await surgeBeforeEviction(tools, surgeChecks, pod, record).catch((error: unknown) => {
    if (!interrupted && !forced) throw error;
    return undefined;
  });
  if (!surge || surge.kind === 'clear') return undefined;
  if (surge.kind === 'hindered')
    return surge.asked && !interrupted && !forced && !node.deleting
      ? { kind: 'held', waitingFor: `a surge pod for pod ${podId(record)} to be possible (${surge.why})` }
      : { kind: 'no-surge', why: surge.why };

  if (forced || (interrupted && Date.now() >= lastMomentMs(node, pod)))
    return { kind: 'no-surge', why: 'there is no time left to wait for one' };
  // A saving is never worth the downtime.
  const optional = surge.byDefault && !isOptional(target.cause);
  if (optional && skipSurge && record.detached) return { kind: 'no-surge', why: 'none was Ready within drain.timeout' };
  return { kind: optional ? 'optional-surge' : 'held', waitingFor: surge.waitingFor };
}

/** Volumes of the pods that stay to the end never detach, and are not waited for. */
async function volumesToDetach(kube: KubeClient, nodeName: string, staying: PodOnNode[]): Promise<string[]> {
  const attachments = await kube.list<V1VolumeAttachment>('/apis/storage.k8s.io/v1/volumeattachments');
  const attached = attachments
    .filter(({ spec }) => spec.nodeName === nodeName)
    .flatMap(({ spec }) => spec.source.persistentVolumeName ?? []);
  if (attached.length === 0) return [];

  const reads = staying.flatMap(({ pod, record }) =>
    (pod.spec?.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) => {
      const claim = ephemeral ? `${record.name}-${name}` : persistentVolumeClaim?.claimName;
      return claim ? [readClaim(kube, record.namespace, claim)] : [];
    }),
  );
  const claims = await Promise.all(reads);
  return attached.filter((volume) => !claims.some((claim) => claim?.spec?.volumeName === volume));
}
