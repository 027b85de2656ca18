/** How far a migration has come, worked out from the Nodes. */
import { ownerOf } from '../clouds/node-owners.ts';
import { isExpected } from '../disruption/blockers.ts';
import type { NodeRecord } from '../kubernetes/node.ts';
import type { MigrationProgress, StoredMigration } from '../stored/migration.ts';
import { readWhyAnnotation } from '../stored/why-annotation.ts';
import { truncated } from '../text/message-length.ts';
import { isEmptied, isLeftToEmpty, matchesChoice } from './old-nodes.ts';

/** Keeps the status ConfigMap and the workflow's history small. */
const MAX_LISTED = 20;

export function progressOf(migration: StoredMigration, nodes: readonly NodeRecord[]): MigrationProgress {
  const { phase, why, startedMs } = migration;
  const left = nodes.filter((node) => isLeftToEmpty(migration, node));
  const waiting = left.flatMap(({ name, phase: step, whyAnnotation }) => {
    const blockers = step || phase !== 'running' ? [] : (readWhyAnnotation(whyAnnotation)?.blockers ?? []);
    const blocker = blockers.find((each) => !isExpected(each)) ?? blockers[0];
    return blocker ? { name, ...blocker } : [];
  });
  const emptied = nodes.filter((node) => isEmptied(node) && matchesChoice(migration, node));
  return {
    phase,
    why,
    startedAt: new Date(startedMs).toISOString(),
    nodes: migration.nodes,
    left: left.length,
    draining: left.flatMap(({ name, phase: step }) => (step ? { name, phase: step } : [])).slice(0, MAX_LISTED),
    waiting: waiting
      .sort((a, b) => Number(isExpected(a)) - Number(isExpected(b)) || a.name.localeCompare(b.name))
      .slice(0, MAX_LISTED)
      .map(({ name, kind, detail, remedy }) => ({ name, blocker: kind, detail: truncated(detail), remedy })),
    emptied: [...Map.groupBy(emptied, (node) => ownerOf(node).name)].slice(0, MAX_LISTED).map(([owner, some]) => ({
      owner,
      count: some.length,
      names: some.slice(0, MAX_LISTED).map(({ name }) => name),
      removal: ownerOf(some[0]!).removal,
    })),
  };
}
