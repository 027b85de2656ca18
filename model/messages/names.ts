/** How Neap's workflows are found in Temporal. These names are public. */
import { defineSearchAttributeKey } from '@temporalio/common';

/** Separate queues, so that blocked drains cannot take the slots that launches need. */
export const TASK_QUEUE = { workflows: 'neap-workflows', cloud: 'neap-cloud', kubernetes: 'neap-kubernetes' } as const;

export const FLEET_ID = 'fleet';
export const SWEEP_ID = 'sweep';
export const HISTORY_ID = 'history';
/** There is one migration at a time. */
export const MIGRATION_ID = 'migration';
export const launchWorkflowId = (launchId: string): string => `launch/${launchId}`;
export const poolWorkflowId = (poolName: string): string => `pool/${poolName}`;
export const disruptionWorkflowId = (disruptionId: string): string => `disruption/${disruptionId}`;
export const gangWorkflowId = (gangId: string): string => `gang/${gangId}`;
export const answerWorkflowId = (requestUid: string): string => `answer/${requestUid}`;

/** Keyed by machine, so that a launch and an adoption arrive at the same workflow. */
export const nodeWorkflowId = (machineId: string): string => `node/${machineId}`;

export const coolingWorkflowId = (machineId: string): string => `cooling/${machineId}`;

export const SEARCH_ATTRIBUTE = {
  node: defineSearchAttributeKey('NeapNode', 'KEYWORD'),
  phase: defineSearchAttributeKey('NeapPhase', 'KEYWORD'),
  profile: defineSearchAttributeKey('NeapProfile', 'KEYWORD'),
  instanceType: defineSearchAttributeKey('NeapInstanceType', 'KEYWORD'),
  zone: defineSearchAttributeKey('NeapZone', 'KEYWORD'),
  capacityType: defineSearchAttributeKey('NeapCapacityType', 'KEYWORD'),
  protected: defineSearchAttributeKey('NeapProtected', 'BOOL'),
} as const;

/** The binding's key in the fleet workflow's memo, which can be read while no worker runs. */
export const BINDING_MEMO = 'binding';
