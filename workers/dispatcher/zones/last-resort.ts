import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Dependencies } from '../../../activities/dependencies.ts';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { addToleration } from '../../../activities/kubernetes/nodes/hold.ts';
import { ZONE_TAINT } from '../../../model/kubernetes/keys.ts';
import { podId } from '../../../model/kubernetes/pods/pod.ts';
import { tolerates } from '../../../model/kubernetes/taint.ts';
import type { PodId } from '../../../model/snapshot.ts';
import { cordonsInForce } from '../../../model/stored/zone-cordon.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';

const LOOK_MS = 2000;
const PODS_AT_ONCE = 16;
const AUTOMATIC_TAINT = { ...ZONE_TAINT, value: 'neap' };

type Parts = Pick<Dependencies, 'kube' | 'log'> & { cache: ClusterCache };

/**
 * A cordon that Neap set by itself must not keep a pod Pending beside a working node. So a pod that gets no node in
 * another zone is let onto those that are left in the cordoned one. An operator's cordon makes no exception.
 */
export async function admitToCordonedZones(
  { cache, kube, log }: Parts,
  getsNoNode: (pod: PodId) => boolean,
  signal: AbortSignal,
): Promise<never> {
  // A policy engine that has refused one change would refuse the next.
  const refused = new Set<string>();
  for (; ; await sleep(LOOK_MS, undefined, { signal })) {
    if (!cordonsInForce(cache.cordonedZones, Date.now()).some(({ by }) => by === 'neap')) {
      refused.clear();
      continue;
    }
    const waiting = [...cache.pending.values()].filter(
      (pod) => getsNoNode(podId(pod)) && !refused.has(pod.uid) && !tolerates(pod.shape.tolerations, AUTOMATIC_TAINT),
    );
    await pLimit(PODS_AT_ONCE).map(waiting, (pod) =>
      addToleration(kube, pod, AUTOMATIC_TAINT).catch((error: unknown) => {
        if (error instanceof ApiError && [400, 403, 422].includes(error.code)) refused.add(pod.uid);
        log.warn({ pod: podId(pod) }, `Could not let the pod into the cordoned zone: ${messageOf(error)}`);
      }),
    );
  }
}
