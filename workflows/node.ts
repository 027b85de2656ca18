/** One machine's lifecycle: wait for its Node, run, drain, terminate, and delete the Node. */
import { CancellationScope, continueAsNew, isCancellation } from '@temporalio/workflow';
import { adoptionOf, OUTSIDE_TERMINATION } from '../model/history/node-entries.ts';
import type { NodeInput } from '../model/messages/node.ts';
import { kubernetes, shouldContinueAsNew } from './calls.ts';
import { drain } from './node/drain.ts';
import { NodeContext } from './node/context.ts';
import { startOverWithNewNode } from './node/new-node.ts';
import { superviseNode } from './node/register.ts';
import { sendReports, stopManaging } from './node/reports.ts';
import { handleNodeSignals } from './node/signals.ts';
import { knownUid, type NodeState } from './node/state.ts';
import { checkMachine, confirmTermination, recordRemoval, removalMotive } from './node/terminate.ts';

export async function node(input: NodeInput, carried?: NodeState): Promise<string> {
  const context = new NodeContext(input, carried);
  const { state } = context;
  handleNodeSignals(context);
  context.onNewNode = () => startOverWithNewNode(context);
  if (input.adopted && !carried) context.record(adoptionOf(input.machine, input.reason));

  try {
    // Each iteration reads, acts once and waits. All that it learns is in `state`, so it can continue as new between
    // any two.
    while (state.machine !== 'gone' && state.machine !== 'foreign') {
      if (shouldContinueAsNew()) await continueAsNew<typeof node>(input, state);
      recordRemoval(context);
      if (state.reports.length > 0) await sendReports(context);
      else if (state.machineInDoubt) await checkMachine(context);
      else if (state.machine === 'terminating') await confirmTermination(context);
      else if (state.drain) await drain(context, state.drain);
      else await superviseNode(context);
    }
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => stopManaging(context));
    throw error;
  }

  if (state.machine === 'foreign') {
    await stopManaging(context);
    return context.end("Left alone: the cloud lists no such machine with this cluster's ownership tag.");
  }
  recordRemoval(context);
  context.queueReport(state.drain ?? state.request ?? {}, 'removed');
  await sendReports(context);
  context.show('the Node and its pods to be deleted');
  const motive = removalMotive(context);
  await kubernetes('Delete the Node and the pods left on it').removeNode(
    { ...context.target(), knownUid: knownUid(state) },
    state.events,
    { entries: state.entries ?? [] },
    motive,
  );
  return context.end(
    motive === OUTSIDE_TERMINATION ? 'The machine was terminated from outside.' : `Removed: ${motive.why}.`,
  );
}
