import { NO_USAGE } from '../../../model/catalog/limits.ts';
import { foreignMachineOf, isLeftToEmpty } from '../../../model/migration/old-nodes.ts';
import { hasEnded } from '../../../model/migration/phases.ts';
import type { StoredMigration } from '../../../model/stored/migration.ts';
import type { DisruptionInput, ManagedNode } from '../../../planner/disruption/input.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';

/** The migration as the search for nodes to remove takes it. Its nodes count against no limit. */
export function migrationInputOf(
  migration: StoredMigration | undefined,
  state: ClusterState,
  isResting: (machineId: string) => boolean,
): DisruptionInput['migration'] {
  if (!migration || hasEnded(migration)) return undefined;
  const nodes = state
    .foreign()
    .filter((node) => isLeftToEmpty(migration, node))
    .map((node): ManagedNode => {
      const foreign = foreignMachineOf(node, state.config.profiles);
      return {
        node: { ...node, phase: node.phase ?? 'ready', whyAnnotation: undefined },
        machineId: foreign.id,
        profile: foreign.profile,
        foreign,
        usage: NO_USAGE,
        bornMs: node.createdMs,
        lastUsedMs: node.createdMs,
        resting: isResting(foreign.id),
      };
    });
  return { nodes, running: migration.phase === 'running', withoutDaemonSets: migration.withoutDaemonSets };
}
