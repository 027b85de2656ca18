/** Tells whether the old autoscaler still buys. If it does, evicted pods only move from one of its nodes to the next. */
import { ownerOf } from '../clouds/node-owners.ts';
import type { NodeRecord } from '../kubernetes/node.ts';
import type { StoredMigration } from '../stored/migration.ts';
import { someOf } from '../text/wording.ts';
import { matchesChoice, reasonNotToEmpty } from './old-nodes.ts';

/**
 * The foreign nodes that have joined since the start or the last resume. `certain`: of the groups that are being
 * emptied. `possible`: of another group of the same tool, which may be buying for pods that are to stay with it.
 */
export function newNodesOf(migration: StoredMigration, nodes: readonly NodeRecord[]) {
  const joined = nodes.filter((node) => node.createdMs > migration.newestNodeMs && !reasonNotToEmpty(node));
  const shares = (node: NodeRecord, part: 'kind' | 'name') =>
    migration.owners.some((owner) => owner[part] === ownerOf(node)[part]);
  const isCertain = (node: NodeRecord) => shares(node, 'name') || matchesChoice(migration, node);
  return {
    certain: joined.filter(isCertain),
    possible: joined.filter((node) => !isCertain(node) && shares(node, 'kind')),
  };
}

/** Completes "The migration has stopped, because …". */
export function describeNewNodes(nodes: readonly NodeRecord[]): string {
  const owners = [...new Set(nodes.map((node) => ownerOf(node).name))];
  const names = someOf(nodes.map(({ name }) => name));
  return `the old autoscaler is still buying (${names} joined the cluster, in ${someOf(owners)})`;
}
