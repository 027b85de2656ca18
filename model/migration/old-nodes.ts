/** The foreign nodes that a migration empties. */
import { type Labels, typeNameOf } from '../catalog/offering.ts';
import { capacityTypeOf } from '../clouds/capacity-type.ts';
import type { MachineRef } from '../clouds/machine-ref.ts';
import { ownerOf } from '../clouds/node-owners.ts';
import type { Config } from '../config/config.ts';
import { LABEL, MIGRATION_TAINT } from '../kubernetes/keys.ts';
import { isControlPlane, type NodeRecord } from '../kubernetes/node.ts';
import { selects } from '../kubernetes/selector.ts';
import type { NodeChoice, StoredMigration } from '../stored/migration.ts';
import { someOf } from '../text/wording.ts';
import { foreignIdOf } from './foreign-machine.ts';

/** Any one is enough, since someone may remove another. */
const OWN_LABELS = [LABEL.profile, LABEL.settings, LABEL.pool];

/** Neap's own nodes may carry the labels of the autoscaler that they replace, so only its own marks tell. */
export const isForeign = ({ labels, hasFinalizer }: { labels: Labels; hasFinalizer?: boolean }): boolean =>
  !hasFinalizer && !OWN_LABELS.some((key) => key in labels);

/** Completes "Neap does not empty NODE: …". */
export function reasonNotToEmpty(node: NodeRecord): string | undefined {
  const { labels } = node;
  if (!isForeign(node)) return "it is one of Neap's own";
  if (isControlPlane(labels)) return 'it belongs to the control plane';
  if ((labels[LABEL.os] ?? 'linux') !== 'linux') return `it runs ${labels[LABEL.os]}, and Neap buys only Linux nodes`;
  return ownerOf(node).serverless ? 'it is made for one pod, whose successor would get another like it' : undefined;
}

/** With neither names nor a selector, every node that Neap could empty is chosen. */
export const matchesChoice = ({ names, selector = [] }: NodeChoice, node: NodeRecord): boolean =>
  (names?.includes(node.name) ?? true) && selects(selector, node.labels) && reasonNotToEmpty(node) === undefined;

/** Why one of the names cannot be chosen. */
export function faultInChoice({ names = [] }: NodeChoice, nodes: readonly NodeRecord[]): string | undefined {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const unknown = names.filter((name) => !byName.has(name));
  if (unknown.length > 0) return `there is no Node named ${someOf(unknown)}`;
  for (const name of names) {
    const why = reasonNotToEmpty(byName.get(name)!);
    if (why) return `Neap does not empty ${name}: ${why}`;
  }
  return undefined;
}

/** A node that someone has uncordoned since takes pods again, and counts as any other. */
export const isEmptied = ({ emptied, cordoned, phase }: NodeRecord): boolean =>
  emptied !== undefined && cordoned && phase === undefined;

/** Whether the migration has yet to empty the node. One that is being deleted is left to its owner. */
export const isLeftToEmpty = (migration: StoredMigration, node: NodeRecord): boolean =>
  node.createdMs <= migration.newestNodeMs && matchesChoice(migration, node) && !isEmptied(node) && !node.deleting;

export const hasMigrationTaint = ({ taints }: Pick<NodeRecord, 'taints'>): boolean =>
  taints.some(({ key }) => key === MIGRATION_TAINT.key);

/**
 * The profile whose budgets, windows and policy apply to a foreign node: the one that takes its place, as its labels
 * show. Failing that, it is the profile of its NodePool, which may have gained labels since the import. Empty if there
 * is none, and then only the cluster's apply.
 */
function profileLike({ labels }: NodeRecord, profiles: Config['profiles']): string {
  const shared = (profile: Config['profiles'][number]) => Object.entries(profile.labels);
  const pool = labels[LABEL.karpenterNodePool];
  const ofPool = profiles.filter((profile) => pool !== undefined && profile.labels[LABEL.karpenterNodePool] === pool);
  const alike = (ofPool.length > 0 ? ofPool : profiles)
    .filter((profile) => shared(profile).length > 0 && shared(profile).every(([key, value]) => labels[key] === value))
    .sort((a, b) => shared(b).length - shared(a).length);
  return (alike[0] ?? ofPool[0])?.name ?? '';
}

export const foreignMachineOf = (node: NodeRecord, profiles: Config['profiles']): MachineRef => ({
  id: foreignIdOf(node.uid),
  providerId: node.providerId ?? '',
  profile: profileLike(node, profiles),
  instanceType: typeNameOf(node.labels),
  zone: node.labels[LABEL.zone] ?? '',
  capacityType: capacityTypeOf(node.labels),
});
