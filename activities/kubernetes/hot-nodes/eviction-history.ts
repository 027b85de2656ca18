/**
 * Evictions from hot nodes, by workload. They are in the state ConfigMap, since a workload may overload many nodes in
 * turn.
 */
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod';
import { type HotEvictionHistory, isRemembered } from '../../../model/disruption/hot-pods.ts';
import { STATE_NAME } from '../../../model/kubernetes/keys.ts';
import type { KubeClient } from '../api/client.ts';
import { configMapsPath, writeKeysIfUnchanged } from '../api/config-maps.ts';
import { retryOnConflict } from '../api/conflicts.ts';
import { storedMs } from '../../../model/stored/time.ts';
import { readList } from '../../../model/stored/state.ts';

/** Keeps the ConfigMap far below its size limit. Those that were hot longest ago are forgotten first. */
const MAX_REMEMBERED = 1000;

const historiesSchema = z.array(
  z.object({ workload: z.string(), evictions: z.number(), evictedMs: storedMs, hotMs: storedMs }),
);

/**
 * Replaces a workload's record with what `change` makes of it; `undefined` removes it. The write is conditional, so
 * of two nodes that choose the same workload at once, the second sees what the first did. Returns the record as it was.
 */
export function updateEvictionHistory(
  kube: KubeClient,
  namespace: string,
  workload: string,
  change: (history: HotEvictionHistory | undefined) => HotEvictionHistory | undefined,
): Promise<HotEvictionHistory | undefined> {
  const path = `${configMapsPath(namespace)}/${STATE_NAME}`;
  return retryOnConflict<HotEvictionHistory | undefined>(STATE_NAME, async () => {
    const { metadata, data } = await kube.request<V1ConfigMap>('GET', path);
    const histories = readList(historiesSchema, data?.hotEvictions).filter((history) =>
      isRemembered(history, Date.now()),
    );
    const before = histories.find((history) => history.workload === workload);
    const after = change(before);
    if (after === before) return before;
    const kept = [...histories.filter((history) => history !== before), ...(after ? [after] : [])].slice(
      -MAX_REMEMBERED,
    );
    const keys = { hotEvictions: JSON.stringify(kept) };
    return (await writeKeysIfUnchanged(kube, { namespace, name: STATE_NAME }, { metadata }, keys))
      ? before
      : 'conflict';
  });
}
