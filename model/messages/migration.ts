/** What the `migration` and `foreignNode` workflows are told and what they answer. Fields may be added, never changed. */
import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { MachineRef } from '../clouds/machine-ref.ts';
import type { MigrationProgress, NodeChoice } from '../stored/migration.ts';
import { MIGRATION_ID, nodeWorkflowId, TASK_QUEUE } from './names.ts';
import type { NodeInput } from './node.ts';

export interface MigrationInput {
  id: string;
  /** Absent if the migration is in the state ConfigMap already, and its workflow was lost. */
  choice?: NodeChoice;
}

export interface MigrationStatus {
  /** Whether every request so far has been carried out. */
  caughtUp: boolean;
  progress?: MigrationProgress;
  /** Why it did not begin, or could not go on. */
  refusal?: string;
}

export const migrationStartOptions = (input: MigrationInput) => ({
  workflowId: MIGRATION_ID,
  taskQueue: TASK_QUEUE.workflows,
  args: [input] as [MigrationInput],
  staticSummary: 'Empties nodes that Neap did not buy',
});

/** Its id has the form of a `node` workflow's, and it takes the same signals. */
export function foreignNodeStartOptions(machine: MachineRef, nodeName: string) {
  const input: NodeInput = { machine, reason: 'Neap did not buy this node, and never terminates it.', adopted: false };
  return {
    workflowId: nodeWorkflowId(machine.id),
    taskQueue: TASK_QUEUE.workflows,
    args: [input, nodeName] as [NodeInput, string],
    staticSummary: `${nodeName}, which Neap did not buy`,
  };
}

export const migrationStatusQuery = defineQuery<MigrationStatus>('status');

/** To a `foreignNode` workflow: roll the migration's drain back, for this reason. */
export const rollBackSignal = defineSignal<[why: string]>('rollBack');
