/** `neap migrate start`, `pause`, `resume` and `cancel`: tell the workflow, and wait until it has acted. */
import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { migrationStartOptions, migrationStatusQuery } from '../../model/messages/migration.ts';
import { MIGRATION_ID } from '../../model/messages/names.ts';
import { progressParagraphs } from '../../model/migration/progress-text.ts';
import type { MigrationPhase } from '../../model/migration/phases.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { paragraphs } from '../../model/text/wording.ts';
import { newOperationId } from '../../workers/dispatcher/state/admission.ts';
import { print, printJson } from '../output.ts';
import { confirm, type Outcome, type TemporalOptions, withTemporal } from '../temporal.ts';
import { type ChoiceOptions, choiceOf } from './choice.ts';

export interface MigrateOptions extends TemporalOptions {
  output: 'text' | 'json';
}

export interface StartOptions extends MigrateOptions, ChoiceOptions {
  all?: boolean;
}

/** The phases in which things are as the operator asked. */
const WANTED = {
  start: ['running', 'done'],
  pause: ['paused'],
  resume: ['running', 'done'],
  cancel: ['cancelled'],
} satisfies Record<string, MigrationPhase[]>;

type Action = keyof typeof WANTED;

async function outcomeOf(temporal: Client, action: Action): Promise<Outcome | undefined> {
  const { caughtUp, progress, refusal } = await temporal.workflow.getHandle(MIGRATION_ID).query(migrationStatusQuery);
  if (!caughtUp) return undefined;
  if (refusal !== undefined || !progress) return { done: false, message: `No migration is running: ${refusal}.` };
  const done = WANTED[action].some((phase) => phase === progress.phase);
  const hint = progress.phase === 'running' ? ['To follow it, run: neap migrate status --watch'] : [];
  return { done, message: paragraphs([...progressParagraphs(progress), hint]), status: progress };
}

async function carryOut(action: Action, options: MigrateOptions, ask: (temporal: Client) => Promise<unknown>) {
  const outcome = await withTemporal(options, async (temporal) => {
    await ask(temporal).catch((error: unknown) => {
      if (error instanceof WorkflowExecutionAlreadyStartedError)
        throw new UserError(
          'a migration is under way; see "neap migrate status", or end it with "neap migrate cancel"',
        );
      if (error instanceof WorkflowNotFoundError)
        throw new UserError(`no migration is under way in Temporal namespace "${temporal.options.namespace}"`);
      throw new UserError(`cannot ${action} the migration: ${messageOf(error)}`);
    });
    return confirm(temporal, () => outcomeOf(temporal, action));
  });
  if (options.output === 'json') printJson({ workflowId: MIGRATION_ID, ...outcome });
  else print(outcome.message);
  process.exitCode = outcome.done ? 0 : 1;
}

export function startCommand(nodes: readonly string[], options: StartOptions): Promise<void> {
  const choice = choiceOf(nodes, options);
  if ((choice.names !== undefined || choice.selector !== undefined) === (options.all ?? false))
    throw new UserError('choose the nodes to empty in one way: by their names, with --selector, or with --all');
  const start = migrationStartOptions({ id: newOperationId(), choice });
  return carryOut('start', options, (temporal) => temporal.workflow.start('migration', start));
}

export function operateCommand(action: Exclude<Action, 'start'>, options: MigrateOptions): Promise<void> {
  return carryOut(action, options, async ({ workflow }) => {
    const handle = workflow.getHandle(MIGRATION_ID);
    // Temporal accepts the cancellation of a workflow that has ended.
    if ((await handle.describe()).status.name !== 'RUNNING')
      throw new WorkflowNotFoundError('ended', MIGRATION_ID, undefined);
    await (action === 'cancel' ? handle.cancel() : handle.signal(action));
  });
}
