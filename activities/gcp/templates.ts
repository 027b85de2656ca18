/** GKE can leave a pool's instance template behind, and a project may have only so many. */
import * as z from 'zod';
import type { Millis } from '../../model/text/duration.ts';
import { isKind } from './errors.ts';
import type { Google } from './google.ts';
import { listGroups } from './groups.ts';
import { listNodePools } from './inventory.ts';
import { MARK } from './labels.ts';
import { computeOperation } from './operations.ts';

const template = z.object({
  name: z.string(),
  creationTimestamp: z.string(),
  properties: z.object({ labels: z.record(z.string(), z.string()).optional() }).optional(),
});

/** Those of our pools. GKE makes regional ones now, and made global ones before. */
export async function listInstanceTemplates(google: Google) {
  const lists = ['global', `regions/${google.region}`].map(async (scope) => {
    const path = `${scope}/instanceTemplates`;
    // The other properties hold the nodes' whole boot data.
    const request = { path, query: { filter: 'name eq gke-.*' }, fields: 'name,creationTimestamp,properties/labels' };
    const found = await google.list('instanceTemplates.list', request, template);
    return found.map(({ name, creationTimestamp, properties }) => ({
      name,
      path: `${path}/${name}`,
      bornMs: Date.parse(creationTimestamp),
      labels: properties?.labels ?? {},
    }));
  });
  return (await Promise.all(lists))
    .flat()
    .filter(({ labels }) => labels[MARK.cluster] === google.cluster && labels[MARK.location] === google.location);
}

/** A pool that exists keeps all its templates: an upgrade that is rolled back needs the old one. */
export async function removeOrphanedTemplates(google: Google, minAge: Millis): Promise<string[]> {
  const old = (await listInstanceTemplates(google)).filter(({ bornMs }) => bornMs <= Date.now() - minAge);
  if (old.length === 0) return [];
  const pools = new Set((await listNodePools(google)).map(({ name }) => name));
  const removed: string[] = [];
  for (const { name, path, labels } of old) {
    const { [MARK.pool]: pool, [MARK.zone]: zone } = labels;
    if (!pool || !zone || pools.has(pool)) continue;
    if ((await listGroups(google, zone)).some(({ instanceTemplate }) => instanceTemplate?.endsWith(`/${path}`)))
      continue;
    try {
      await google.rest('instanceTemplates.delete', { method: 'DELETE', path }, computeOperation);
      removed.push(name);
    } catch (error) {
      // Compute Engine itself refuses to delete one that a group elsewhere uses.
      if (!isKind(error, 'missing') && !String(error).includes('resourceInUseByAnotherResource')) throw error;
    }
  }
  return removed;
}
