/**
 * The steps before the first eviction: check, taint, check again, wait for this node's turn, and wait for replacements.
 */
import { patched, sleep } from '@temporalio/workflow';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { formatDuration } from '../../model/text/duration.ts';
import {
  actionOf,
  drainsWithoutReplacement,
  isUnstoppable,
  keepsNode,
  waitsForReplacement,
} from '../../model/disruption/reasons.ts';
import { disruptionWorkflowId } from '../../model/messages/names.ts';
import { kubernetes } from '../calls.ts';
import { awaitUnblocked } from './deletion.ts';
import { isTaintOnly, refuse, rollBack } from './rollback.ts';
import type { NodeContext } from './context.ts';
import type { Drain, DrainRequest } from './state.ts';

/** The scheduler may have chosen this node just before the taint, and bind the pod just after. */
const BINDINGS_SETTLE_MS = 1000;
/** How long a drain that needs no replacement waits for the dispatcher, which may be down. */
const FIRST_ANSWER_MS = 30_000;
/** A timer that fires this late shows that Temporal or the workers were down. */
const LATE_TIMER_MS = 5000;

const NO_ANSWER = { kind: 'coming', detail: 'the dispatcher to find capacity for the pods' } as const;

const check = (context: NodeContext, request: DrainRequest) =>
  kubernetes('Check that the node may be removed').checkRemoval(context.removalTarget(request));

/** Taints the node, unless something already stands in the way of removing it. */
export async function beginDrain(context: NodeContext, request: DrainRequest): Promise<void> {
  const { state } = context;
  if (!isUnstoppable(request.cause)) {
    if (request.released) return refuse(context, request, 'its disruption was cancelled');
    if (Date.now() > (request.notAfterMs ?? Infinity)) return refuse(context, request, 'the request waited too long');
    if (context.protectedBy)
      return refuseOrAwaitBlocker(context, request, `the node is protected by ${context.protectedBy}`);
    if (context.paused) return refuseOrAwaitResume(context, request, 'node');

    const verdict = await check(context, request);
    if (state.woken) return;
    if (verdict.kind === 'changed') return void (await context.sync({ search: true }));
    if (verdict.kind === 'blocked') return refuseOrAwaitBlocker(context, request, verdict.reason, verdict.blocker);
    if (verdict.kind === 'paused') return refuseOrAwaitResume(context, request, verdict.what);
  }

  const step = waitsForReplacement(request.cause) && state.node ? 'retiring' : 'draining';
  state.request = undefined;
  state.drain = { ...request, step, sinceMs: Date.now(), hadNode: state.node !== undefined, blockedFor: 0 };
  if (request.blocker) state.lastRefusal = state.drain.blocker = undefined;
  if (keepsNode(request.cause)) context.report('Rebalancing', `Tainting the node, which stays: ${request.reason}.`);
  else context.report('Draining', `${actionOf(request.cause)} the node: ${request.reason}.`);
  context.show('the drain taint to take effect');
  await context.sync();
  if (state.node) await sleep(BINDINGS_SETTLE_MS, { summary: 'Wait for pod bindings in flight' });
}

/**
 * Refuses the drain, or waits if the Node has been deleted. Without `ofPod`, the blocker is the node's own protection.
 */
async function refuseOrAwaitBlocker(
  context: NodeContext,
  request: DrainRequest,
  detail: string,
  ofPod?: Blocker,
): Promise<void> {
  if (!request.nodeDeleted) return refuse(context, request, detail);
  const remedy = `Take that mark off, or run: neap unprotect ${context.state.nodeName}`;
  await awaitUnblocked(context, request, ofPod ?? { kind: 'protected', detail, remedy });
}

/**
 * A disruption or gang does not wait out a pause, because by then the node may be needed. Nor does the drain of a foreign
 * node, whose workflow nothing would wake. Other requests do.
 */
async function refuseOrAwaitResume(context: NodeContext, request: DrainRequest, what: 'node' | 'fleet'): Promise<void> {
  request.blocker = undefined;
  if (context.isForeign || ((request.moveId ?? request.gangId) !== undefined && request.cause !== 'operator'))
    return refuse(context, request, `the ${what} is paused`);
  if (what === 'fleet') return void (await context.poll('the fleet to be resumed'));
  context.state.turn = 1;
  await context.wait('the node to be resumed, so that it can be drained');
}

export async function awaitTurn(context: NodeContext, current: Drain): Promise<void> {
  if (!current.closed) {
    const verdict = await check(context, current);
    if (context.state.woken) return;
    if (verdict.kind === 'changed') return void (await context.sync({ search: true }));
    if (verdict.kind === 'blocked') return rollBack(context, current, verdict.reason);
    if (verdict.kind === 'paused') return void (await context.poll(`the ${verdict.what} to be resumed`));
    current.closed = true;
    context.queueReport(current, 'closed');
  } else if (current.moveId === undefined || current.turn) {
    Object.assign(current, { step: 'replacing', room: undefined, askedMs: Date.now() });
    context.show(NO_ANSWER.detail);
    await context.sync();
  } else {
    await context.wait(
      `${isTaintOnly(current) ? 'the end of' : 'its turn in'} ${disruptionWorkflowId(current.moveId)}`,
    );
  }
}

/**
 * Waits until the pods have capacity elsewhere. An operator's drain and the repair of a NotReady node go ahead without
 * it, and so does a drain whose hard deadline has come.
 */
export async function awaitReplacements(
  context: NodeContext,
  current: Drain,
  registrationTimeout: number,
): Promise<void> {
  const { cause, room = NO_ANSWER, forceAtMs, askedMs = current.sinceMs, longestHook = 0 } = current;
  if (room.kind !== 'ready') {
    const drainsAnyway = drainsWithoutReplacement(cause, context.state.node?.ready ?? false);
    const unanswered = drainsAnyway && room === NO_ANSWER;
    const timeoutMs = unanswered ? FIRST_ANSWER_MS : 2 * registrationTimeout + longestHook;
    const leftMs = (forceAtMs ?? (room.kind !== 'coming' ? 0 : askedMs + timeoutMs)) - Date.now();
    // The dispatcher has had no chance to answer, so the wait starts again.
    if (unanswered && leftMs < -LATE_TIMER_MS && forceAtMs === undefined && patched('ask-for-room-after-outage'))
      return void (current.askedMs = Date.now());
    if (leftMs > 0)
      return void (await context.wait(
        room.kind === 'none' ? `the hard deadline, since ${room.detail}` : room.detail,
        leftMs,
      ));

    const why =
      room.kind !== 'coming' ? room.detail : `it waited ${formatDuration(Date.now() - askedMs)} for ${room.detail}`;
    if (!drainsAnyway && forceAtMs === undefined) return rollBack(context, current, why);
    context.report(
      'DrainingWithoutRoom',
      `Draining without replacement capacity, so the pods may stay Pending: ${why}.`,
      'Warning',
    );
  }
  current.step = 'draining';
  await context.sync();
}
