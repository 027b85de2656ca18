/** Handlers only change state; the main loop acts. */
import { log, patched, setHandler } from '@temporalio/workflow';
import { pauseSignal, resumeSignal } from '../../model/messages/fleet.ts';
import { type GangInstruction, gangSignal } from '../../model/messages/gang.ts';
import {
  type DisruptionInstruction,
  instructSignal,
  type ReplacementStatus,
  replacementStatusSignal,
} from '../../model/messages/disruption.ts';
import {
  type DrainOverrides,
  drainSignal,
  hookDoneSignal,
  nodeStatusQuery,
  type Observation,
  observedSignal,
  protectSignal,
  unprotectSignal,
} from '../../model/messages/node.ts';
import { terminatingSignal } from '../../model/messages/pool.ts';
import { evictsPods, isVoluntary, keepsNode } from '../../model/disruption/reasons.ts';
import type { Untrusted } from '../untrusted.ts';
import type { NodeContext } from './context.ts';
import { MARK_ARGUMENT } from '../marks.ts';
import { liftMark, setMark } from './marks.ts';
import type { MarkKind } from '../../model/stored/node-marks.ts';
import { allowForHooks, noteAnswer } from './hooks.ts';

export function handleNodeSignals(context: NodeContext): void {
  const { state } = context;
  const set = (kind: MarkKind) => (sent: unknown) => context.wake(setMark(state, kind, sent));
  const lift = (kind: MarkKind) => () => context.wake(liftMark(state, kind));

  setHandler(protectSignal, set('protect'), {
    description: `Never remove this node. Rolls back a drain under way. ${MARK_ARGUMENT}`,
  });
  setHandler(unprotectSignal, lift('protect'), { description: 'Let this node be removed again.' });
  setHandler(pauseSignal, set('pause'), {
    description: `Hold this node as it is: evict and terminate nothing until resumed. ${MARK_ARGUMENT}`,
  });
  setHandler(resumeSignal, lift('pause'), { description: 'Carry on after a pause.' });
  setHandler(
    drainSignal,
    (sent: Untrusted<DrainOverrides>) =>
      context.requestDrain(
        context.isForeign ? 'foreign-drain' : 'operator',
        'an operator asked for it',
        overridesIn(sent),
      ),
    {
      description: `Find capacity for the pods, evict them within their disruption budgets, and ${context.isForeign ? 'cordon the node' : 'terminate the machine'}.`,
    },
  );
  setHandler(hookDoneSignal, (sent) => noteAnswer(context, sent), {
    description: 'Answer the hook {"name": "…"}, or with no input, every hook that the node is waiting for.',
  });
  setHandler(
    instructSignal,
    (sent: Untrusted<DisruptionInstruction>) =>
      isInstruction(sent) && isUnderstood(sent)
        ? followDisruption(context, sent)
        : log.warn('Ignored a malformed instruct signal'),
    { description: 'For a disruption workflow: taint this node, drain it, or roll back.' },
  );
  setHandler(gangSignal, (sent: Untrusted<GangInstruction>) => followGang(context, sent), {
    description: 'For a gang workflow: keep the hold taint on this node, or terminate it if it is empty.',
  });
  setHandler(
    replacementStatusSignal,
    (status: Untrusted<ReplacementStatus>) => {
      if (
        !isReplacementStatus(status) ||
        Date.now() > status.notAfterMs ||
        !state.drain ||
        state.drain.step === 'draining'
      )
        return;
      state.drain.room = status;
      allowForHooks(state.drain, status);
      context.wake();
    },
    { description: 'For the dispatcher: whether the pods of this node have capacity elsewhere.' },
  );
  setHandler(
    observedSignal,
    (observation: Untrusted<Observation>) => {
      if (!state.node && typeof observation?.nodeName === 'string') state.nodeName = observation.nodeName.slice(0, 253);
      state.machineInDoubt ||= observation?.machineInDoubt === true;
      state.woken = true;
    },
    { description: 'For the dispatcher and the sweep: something has changed, so read the Node again.' },
  );
  setHandler(
    terminatingSignal,
    () => (state.drain?.step === 'draining' ? context.noteTerminating() : context.wake({ machineInDoubt: true })),
    { description: "For the pool's workflow: the cloud has been asked to terminate the machine." },
  );
  setHandler(nodeStatusQuery, () => context.status);
}

function overridesIn(sent: Untrusted<DrainOverrides>): DrainOverrides | undefined {
  const [force, deleteEmptyDirData] = [sent?.force === true, sent?.deleteEmptyDirData === true];
  return force || deleteEmptyDirData ? { force, deleteEmptyDirData } : undefined;
}

const isInstruction = (sent: Untrusted<DisruptionInstruction>): sent is DisruptionInstruction =>
  typeof sent?.moveId === 'string' &&
  typeof sent.why === 'string' &&
  typeof sent.notAfterMs === 'number' &&
  typeof (sent.forceAtMs ?? 0) === 'number' &&
  isVoluntary(sent.reason) &&
  Array.isArray(sent.pods ?? []) &&
  ['close', 'drain', 'release'].includes(sent.step ?? '');

/** A worker of release 0.1.0 ignores a reason that keeps the node, so the replay of its history has to as well. */
const isUnderstood = ({ reason }: DisruptionInstruction) => !keepsNode(reason) || patched('nodes-that-stay');

const isReplacementStatus = (sent: Untrusted<ReplacementStatus>): sent is ReplacementStatus =>
  typeof sent?.detail === 'string' &&
  typeof sent.notAfterMs === 'number' &&
  ['ready', 'coming', 'none', 'forbidden'].includes(sent.kind ?? '');

function followDisruption(
  context: NodeContext,
  { moveId, step, reason, why, notAfterMs, forceAtMs, pods }: DisruptionInstruction,
): void {
  const { state } = context;
  const current = state.drain ?? state.request;
  const begins = step === (evictsPods(reason) ? 'close' : 'drain') && state.lastMoveId !== moveId;
  if (state.machine !== 'running') {
    context.queueReport({ moveId }, 'removed');
  } else if (current?.moveId === moveId && isVoluntary(current.cause)) {
    if (step === 'drain') current.turn = true;
    if (step === 'release') current.released = true;
  } else if (current) {
    if (current.moveId !== moveId || step === 'release')
      context.queueReport({ moveId }, 'kept', 'It is being removed for another reason.');
    else if (step === 'close') context.queueReport(current, 'closed');
  } else if (begins) {
    const request = { cause: reason, reason: why, notAfterMs, forceAtMs: forceAtMs ?? undefined, moveId, pods };
    Object.assign(state, { request, lastMoveId: moveId, lastRefusal: undefined });
  } else {
    context.queueReport(
      { moveId },
      'kept',
      state.lastRefusal ?? 'Its workflow was restarted, and has no record of this disruption.',
    );
  }
  context.wake();
}

function followGang(context: NodeContext, sent: Untrusted<GangInstruction>): void {
  const { state } = context;
  if (sent?.step === 'hold' && typeof sent.untilMs === 'number')
    return context.wake({ heldUntilMs: sent.untilMs, releaseAtMs: undefined });
  const { gangId, why, notAfterMs } = sent?.step === 'return' ? sent : {};
  if (typeof gangId !== 'string' || typeof why !== 'string' || typeof notAfterMs !== 'number')
    return log.warn('Ignored a malformed gang signal');
  if (state.machine !== 'running') context.queueReport({ gangId }, 'removed');
  else if (state.drain ?? state.request)
    context.queueReport({ gangId }, 'kept', 'It is being removed for another reason.');
  else context.wake({ request: { cause: 'gang', reason: why, notAfterMs, gangId }, lastRefusal: undefined });
}
