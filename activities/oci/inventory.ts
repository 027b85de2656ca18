/** Finds our pools by their tags, and reads them. */
import type { models } from 'oci-containerengine';
import pLimit from 'p-limit';
import { isAtTarget, type Pool } from '../../model/clouds/pool-provider.ts';
import type { OciClients } from './clients.ts';
import { type OkeCluster, listPools } from './cluster.ts';
import { reading, statusOf } from './errors.ts';
import { type PoolRecord, viewOf } from './pool-view.ts';
import { ourName } from './tags.ts';
import { isOpen, isWorking, recentWork, touches } from './work-requests.ts';

const READS_AT_ONCE = 4;
/** How long a listing may repeat what it last read of a pool on which nothing has happened. */
const QUIET_MS = 30_000;

interface Sources {
  owner: () => string;
  clients: () => OciClients;
  cluster: () => Promise<OkeCluster>;
}

const isQuiet = (pool: Pool) => !pool.busy && isAtTarget(pool);

export type OkeInventory = ReturnType<typeof createInventory>;

export function createInventory({ owner, clients, cluster }: Sources) {
  /** By our name for the pool. OKE does not say when a node was made, so its age counts from when we first saw it. */
  const seen = new Map<string, { id: string; sinceMs: Map<string, number> }>();
  /** By OCID. `newestWork` is the cluster's latest work request before the pool was read. */
  const quiet = new Map<string, { pool: Pool; newestWork?: string; untilMs: number }>();

  /** Undefined if it is deleted or no longer ours. */
  const get = (name: string, nodePoolId: string, working: boolean) =>
    reading(`read pool ${name}`, async () => {
      const reply = await clients().engine.getNodePool({ nodePoolId });
      if (String(reply.nodePool.lifecycleState) === 'DELETED') return undefined;
      if (ourName(owner(), reply.nodePool) !== name) return 'foreign';
      const [before, sinceMs] = [seen.get(name)?.sinceMs, new Map<string, number>()];
      const firstSeenMs = (id: string) => sinceMs.set(id, before?.get(id) ?? Date.now()).get(id)!;
      const record = viewOf(name, reply, { working, firstSeenMs });
      seen.set(name, { id: nodePoolId, sinceMs });
      return record;
    });

  /** A copy of a pool has its tags too. The oldest is the one that we use. */
  function oursIn(listed: models.NodePoolSummary[]): Map<string, models.NodePoolSummary & { id: string }> {
    const ours = new Map<string, models.NodePoolSummary & { id: string }>();
    for (const summary of listed) {
      const name = ourName(owner(), summary);
      if (name && summary.id && !ours.has(name)) ours.set(name, { ...summary, id: summary.id });
    }
    return ours;
  }

  /**
   * A list may lag, so a pool that has dropped out of it is read directly. A 404 counts only if the list omits the pool
   * too.
   */
  async function unlisted(name: string): Promise<PoolRecord | 'foreign' | undefined> {
    const id = seen.get(name)?.id;
    if (id === undefined) return undefined;
    const found = await get(name, id, true).catch((error: unknown) => {
      if (statusOf(error) !== 404) throw error;
      return undefined;
    });
    if (typeof found !== 'object') seen.delete(name);
    return found;
  }

  async function find(name: string): Promise<PoolRecord | 'foreign' | undefined> {
    const known = await cluster();
    const listed = await listPools(clients(), known);
    const id = oursIn(listed).get(name)?.id;
    // Work requests come first. The other way round, one could end in between, and a half-done pool look settled.
    if (id) return get(name, id, await isWorking(clients(), known, id));
    return (await unlisted(name)) ?? (listed.some((summary) => summary.name === name) ? 'foreign' : undefined);
  }

  /**
   * A list of pools has no nodes, so each pool takes a call of its own. That is skipped if no work request has touched
   * the pool.
   */
  async function pools(): Promise<Pool[]> {
    const known = await cluster();
    const ours = oursIn(await listPools(clients(), known));
    const work = ours.size > 0 ? await recentWork(clients(), known) : [];
    const ids = new Set([...ours.values()].map(({ id }) => id));
    for (const id of quiet.keys()) if (!ids.has(id)) quiet.delete(id);

    const found = await pLimit(READS_AT_ONCE).map(new Set([...ours.keys(), ...seen.keys()]), async (name) => {
      const summary = ours.get(name);
      if (!summary) return unlisted(name);
      const last = quiet.get(summary.id);
      const newer = work.findIndex(({ id }) => id === last?.newestWork);
      const untouched = newer >= 0 && !work.slice(0, newer).some(touches(summary.id));
      if (last && untouched && Date.now() < last.untilMs && last.pool.target === summary.nodeConfigDetails?.size)
        return last;
      quiet.delete(summary.id);
      const record = await get(name, summary.id, work.filter(isOpen).some(touches(summary.id)));
      if (typeof record === 'object' && isQuiet(record.pool))
        quiet.set(summary.id, { pool: record.pool, newestWork: work[0]?.id, untilMs: Date.now() + QUIET_MS });
      return record;
    });
    return found.flatMap((each) => (typeof each === 'object' ? each.pool : []));
  }

  return { find, pools };
}
