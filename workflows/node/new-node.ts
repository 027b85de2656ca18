/** In a node group, a new machine may take the provider id, and so the workflow, of one that has just ended. */
import { patched } from '@temporalio/workflow';
import type { NodeContext } from './context.ts';
import { refuse, rollBack } from './rollback.ts';

const WHY = 'a new Node has registered with its provider id';

/**
 * What was decided for the old Node does not hold for the new one. The cloud is asked again, and if it tells the two
 * machines apart the workflow ends.
 */
export function startOverWithNewNode(context: NodeContext): void {
  const { state } = context;
  if (!patched('start-over-with-new-node')) return;
  if (state.machine === 'terminating') {
    Object.assign(state, { machine: 'running', drain: undefined, request: undefined, hasRemovalEntry: false });
    state.awaitedSinceMs = Date.now();
  } else if (state.drain) rollBack(context, state.drain, WHY);
  else if (state.request) refuse(context, state.request, WHY);
  // The new Node has had no drain that was given up.
  context.wake({ machineInDoubt: true, gaveUp: undefined });
}
