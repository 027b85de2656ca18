import { patched } from '@temporalio/workflow';
import type { NodePolicy } from '../../activities/kubernetes/nodes/sync.ts';
import { formatDuration } from '../../model/text/duration.ts';
import type { NodeContext } from './context.ts';
import { awaitPodsStopped } from './lost-node.ts';
import { beginDrain } from './pre-drain.ts';
import type { NodeState } from './state.ts';
import { timeUntil } from '../marks.ts';
import { useHooksOf } from './hooks.ts';

/** One step for a node that is not being removed. Once it is ready, the workflow waits for a signal, with no timer. */
export async function superviseNode(context: NodeContext): Promise<void> {
  const { state } = context;
  const wasStarting = state.started === false;
  // At the deadline all Nodes are searched, because the signal that the Node has registered may have been lost.
  const overdue =
    !state.started &&
    state.policy !== undefined &&
    Date.now() >= state.awaitedSinceMs + state.policy.registrationTimeout;
  const policy = await context.sync({
    search: overdue || state.started === undefined || state.request !== undefined,
  });
  if (!state.node) state.started = false;
  if (wasStarting && state.started) context.log('Ready', 'The node is usable.');
  const releaseAtMs = releaseTime(state, policy, wasStarting);
  state.releaseAtMs = releaseAtMs && Math.max(releaseAtMs, state.heldUntilMs ?? 0);
  if (state.machineInDoubt || state.woken) return;

  if (state.request) return beginDrain(context, state.request);
  const untilReleaseMs = state.releaseAtMs === undefined ? undefined : state.releaseAtMs - Date.now();
  const awaited = context.protectedBy ? 'the protection to be lifted' : 'a reason to remove the node';
  if (state.started) return void (await context.wait(awaited, untilReleaseMs));

  await awaitStart(context, { overdue, registrationTimeout: policy.registrationTimeout, untilReleaseMs });
}

async function awaitStart(
  context: NodeContext,
  timing: { overdue: boolean; registrationTimeout: number; untilReleaseMs?: number },
): Promise<void> {
  const { state } = context;
  const { overdue, registrationTimeout, untilReleaseMs } = timing;
  if (state.lost && !overdue && !context.protectedBy && patched('end-machine-of-lost-node'))
    return awaitPodsStopped(context, state.lost, registrationTimeout);
  const awaited = state.node?.awaited ?? 'the machine to register as a Node';
  // The node has become usable in every other way, so the registration timeout waits for its hooks.
  const hookEndMs = useHooksOf(state)?.untilMs;
  if (hookEndMs !== undefined)
    return void (await context.wait(`${awaited}, until ${new Date(hookEndMs).toISOString()}`, timeUntil(hookEndMs)));
  const deadlineMs = Math.max(state.awaitedSinceMs + registrationTimeout, state.node?.noDrainBeforeMs ?? 0);
  if (!overdue || Date.now() < deadlineMs) {
    await context.wait(
      `${awaited}, until ${new Date(deadlineMs).toISOString()}`,
      Math.min(deadlineMs - Date.now(), untilReleaseMs ?? Infinity),
    );
  } else if (context.protectedBy) {
    await context.wait(`${awaited}; the registration timeout has passed, but the node is protected`);
  } else {
    const reason = `it was still waiting for ${awaited} after ${formatDuration(registrationTimeout)}`;
    await beginDrain(context, { cause: 'never-usable', reason });
  }
}

/**
 * When the workflow removes the hold taint itself. Normally the dispatcher does; if it is down, the node must neither
 * stay unschedulable nor miss its registration deadline because of the hold.
 */
function releaseTime(state: NodeState, policy: NodePolicy, wasStarting: boolean): number | undefined {
  if (!state.node?.held) return undefined;
  if (!state.started) {
    const halfwayMs = state.awaitedSinceMs + policy.registrationTimeout / 2;
    // A node with hooks left keeps its hold, and the workflow only looks at it once more.
    const hooks = useHooksOf(state);
    return hooks && (hooks.untilMs !== undefined || Date.now() >= halfwayMs) ? undefined : halfwayMs;
  }
  return (wasStarting ? undefined : state.releaseAtMs) ?? Date.now() + 10 * policy.steeringTimeout;
}
