/** Drains that are held up by a pod's long grace period. The budgets must not be tied up for as long as that lasts. */
import type { PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { needsRescheduling } from '../reschedule.ts';
import { type DisruptionInput, drainableNodes } from './input.ts';

/** Four times the default grace period, so that an ordinary drain counts against the budgets to its end. */
const SLOW_AFTER_MS = 120_000;

export interface SlowDrains {
  /** The names of the draining nodes on which a pod has been stopping for long. */
  slow: ReadonlySet<string>;
  /** Those of them that have nothing left to evict, and whose stopping pods have Ready successors. */
  replaced: ReadonlySet<string>;
  /** By uid: when each pod on a draining node was first seen to be stopping. */
  stoppingSinceMs: ReadonlyMap<string, number>;
}

export function slowDrainsOf(input: DisruptionInput): SlowDrains {
  const { snapshot, history, nowMs } = input;
  const draining = new Set(drainableNodes(input).flatMap(({ node }) => (node.phase === 'draining' ? node.name : [])));
  const left = snapshot.bound.filter(({ nodeName = '', nodeBound }) => draining.has(nodeName) && !nodeBound);
  const stoppingSinceMs = new Map(
    left.filter(({ terminating }) => terminating).map(({ uid }) => [uid, history?.stoppingSinceMs?.get(uid) ?? nowMs]),
  );
  const isSlow = ({ uid }: PodRecord) => (stoppingSinceMs.get(uid) ?? nowMs) + SLOW_AFTER_MS <= nowMs;
  const slow = [...Map.groupBy(left, ({ nodeName = '' }) => nodeName)].filter(([, pods]) => pods.some(isSlow));

  const short = new Set(
    (slow.length > 0 ? [...snapshot.bound, ...snapshot.pending] : []).flatMap(({ workload, ready, terminating }) =>
      workload && !ready && !terminating ? workload.id : [],
    ),
  );
  const isReplaced = (pod: PodRecord) =>
    pod.terminating && !needsRescheduling(pod) && !short.has(pod.workload?.id ?? '');
  return {
    slow: new Set(slow.map(([name]) => name)),
    replaced: new Set(slow.filter(([, pods]) => pods.every(isReplaced)).map(([name]) => name)),
    stoppingSinceMs,
  };
}
