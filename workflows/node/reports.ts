/** What a node's workflow tells the disruption or gang that asked for its removal. */
import { patched } from '@temporalio/workflow';
import { reportSignal } from '../../model/messages/disruption.ts';
import { disruptionWorkflowId, gangWorkflowId } from '../../model/messages/names.ts';
import { trySignal } from '../children.ts';
import type { NodeContext } from './context.ts';
import { hasWishes } from './marks.ts';

/**
 * Stops managing the machine without removing it: a drain in progress is rolled back, and the last signals to protect
 * or pause it are written to the Node, where its next workflow finds them.
 */
export async function stopManaging(context: NodeContext): Promise<void> {
  const { state } = context;
  if (state.machine === 'terminating') return;
  if (state.drain) {
    context.queueReport(state.drain, 'kept', 'Its workflow has stopped managing it.');
    state.drain = undefined;
    await context.sync();
    await sendReports(context);
  }
  // Nothing is written to the Node of a machine that the cloud has only ever listed as somebody else's.
  if (state.machine === 'foreign' && !state.node && state.missingSinceMs === undefined) return;
  while (hasWishes(state) && patched('write-last-signals')) {
    await context.sync();
    if (!state.node) return;
  }
}

/** Each step is written to the Node before it is reported. A disruption or gang that has ended needs no report. */
export async function sendReports(context: NodeContext): Promise<void> {
  const { state, input } = context;
  if (state.woken && state.machine !== 'gone' && state.machine !== 'foreign') await context.sync();
  for (const { outcome, detail, ...to } of state.reports.splice(0)) {
    const workflowId = 'gangId' in to ? gangWorkflowId(to.gangId) : disruptionWorkflowId(to.moveId);
    await trySignal(workflowId, reportSignal, { outcome, detail, machineId: input.machine.id });
  }
}
