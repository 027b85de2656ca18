/**
 * The last migration, under the key `migration` of the state ConfigMap. Its workflow writes it, and the dispatcher and
 * every eviction pass go by it. Stored, so fields are only added.
 */
import * as z from 'zod';
import { MIGRATION_PHASES } from '../migration/phases.ts';
import { storedMs } from './time.ts';

const choiceSchema = z.object({
  names: z.array(z.string()).optional(),
  selector: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).readonly() }))
    .readonly()
    .optional(),
  /** `namespace/name` of the DaemonSets that the new nodes may do without. */
  withoutDaemonSets: z.array(z.string()).optional(),
});

export const migrationSchema = choiceSchema.extend({
  id: z.string(),
  phase: z.enum(MIGRATION_PHASES),
  /** For `stopped`. */
  why: z.string().optional(),
  startedMs: storedMs,
  /** When it entered its phase. */
  changedMs: storedMs.optional(),
  /** When the newest foreign Node was made, by the API server's clock, as of the start or the last resume. */
  newestNodeMs: storedMs,
  /** How many nodes it has been given to empty. */
  nodes: z.number(),
  owners: z.array(z.object({ kind: z.string(), name: z.string() })),
});

export type NodeChoice = z.output<typeof choiceSchema>;
export type StoredMigration = z.output<typeof migrationSchema>;

/** For the status, and for `neap migrate status -o json`. Public. The lists are cut short, and the counts are not. */
export const migrationProgressSchema = z.object({
  phase: z.enum(MIGRATION_PHASES),
  why: z.string().optional(),
  startedAt: z.string(),
  nodes: z.number(),
  /** How many have yet to be emptied. */
  left: z.number(),
  draining: z.array(z.object({ name: z.string(), phase: z.string() })),
  /** Those that need attention come first. */
  waiting: z.array(z.object({ name: z.string(), blocker: z.string(), detail: z.string(), remedy: z.string() })),
  /** The nodes that are cordoned and empty, and that their owners have not removed yet. */
  emptied: z.array(z.object({ owner: z.string(), count: z.number(), names: z.array(z.string()), removal: z.string() })),
});

export type MigrationProgress = z.output<typeof migrationProgressSchema>;
