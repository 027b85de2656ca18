/** Apart from the stored format, so that the workflows' bundle does not take in the schema library. */

/** `stopped`: paused by Neap, because the old autoscaler has bought a node. */
export const MIGRATION_PHASES = ['running', 'paused', 'stopped', 'cancelling', 'cancelled', 'done'] as const;
export type MigrationPhase = (typeof MIGRATION_PHASES)[number];

export const hasEnded = ({ phase }: { phase: MigrationPhase }): boolean => phase === 'done' || phase === 'cancelled';

/** Why no pod may be evicted for a migration now. Completes "Rolled the drain back: …". */
export function reasonNotToMigrate(migration: { phase: MigrationPhase; why?: string } | undefined): string | undefined {
  switch (migration?.phase) {
    case 'running':
      return undefined;
    case 'paused':
      return 'the migration is paused';
    case 'stopped':
      return `the migration has stopped, because ${migration.why}`;
    case 'cancelling':
    case 'cancelled':
      return 'the migration was cancelled';
    default:
      return 'no migration is running';
  }
}
