import { readState } from '../../activities/kubernetes/state.ts';
import { describeRemoval } from '../../model/clouds/node-owners.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import { foreignIdOf } from '../../model/migration/foreign-machine.ts';
import { isEmptied, isLeftToEmpty } from '../../model/migration/old-nodes.ts';
import { STOPPED_REMEDY } from '../../model/migration/progress-text.ts';
import { hasEnded, reasonNotToMigrate } from '../../model/migration/phases.ts';
import { readWhyAnnotation } from '../../model/stored/why-annotation.ts';
import { isoTime, type WhyAnswer, type WhyBlocker, type WhySources } from './answer.ts';

const NOT_OURS = "is not one of Neap's nodes";

/** For a node that Neap did not buy. `paused` holds the fleet's pause, if there is one. */
export async function whyForeignNode(
  node: NodeRecord,
  paused: WhyBlocker[],
  { kube, neapNamespace, statusOf }: WhySources,
): Promise<Omit<WhyAnswer, 'subject'>> {
  if (isEmptied(node))
    return { summary: `has been emptied and cordoned. ${describeRemoval(node).replace(/\.$/, '')}`, blockers: [] };
  if (node.phase !== undefined) {
    const { removal, waitingFor } = await statusOf(foreignIdOf(node.uid));
    const remedy = `Wait, or keep its pods there: neap protect ${node.name}`;
    const waiting = {
      kind: 'waiting',
      detail: `it is waiting for ${waitingFor}`,
      remedy,
      since: isoTime(removal?.sinceMs),
    };
    return { summary: `is being emptied${removal ? `: ${removal.why}` : ''}`, blockers: [...paused, waiting] };
  }

  const namespace = await neapNamespace();
  const migration = namespace === undefined ? undefined : (await readState(kube, namespace)).migration;
  if (!migration || hasEnded(migration) || !isLeftToEmpty(migration, node))
    return { summary: `${NOT_OURS}, so Neap never removes it`, blockers: [] };
  const summary = `${NOT_OURS}, and waits to be emptied by the migration`;
  const detail = reasonNotToMigrate(migration);
  const { blockers = [], more } = readWhyAnnotation(node.whyAnnotation) ?? {};
  if (detail === undefined) return { summary, blockers: [...paused, ...blockers], more };
  const remedy = migration.phase === 'stopped' ? STOPPED_REMEDY : 'Run: neap migrate resume';
  return { summary, blockers: [...paused, { kind: 'paused', detail, remedy, since: isoTime(migration.changedMs) }] };
}
