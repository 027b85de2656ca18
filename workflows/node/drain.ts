import { patched, workflowInfo } from '@temporalio/workflow';
import type { Waiting } from '../../activities/kubernetes/drain/eviction.ts';
import type { NodePolicy } from '../../activities/kubernetes/nodes/sync.ts';
import type { RemovalTarget } from '../../activities/kubernetes/drain/removal-check.ts';
import { formatDuration } from '../../model/text/duration.ts';
import { someOf } from '../../model/text/wording.ts';
import { isUnstoppable, isVoluntary, keepsNode } from '../../model/disruption/reasons.ts';
import { disruptionWorkflowId } from '../../model/messages/names.ts';
import { asUnknown, cloud, kubernetes, ONCE_AND_NOW } from '../calls.ts';
import { endRebalance, postponeNextDrain, rollBack } from './rollback.ts';
import type { NodeContext } from './context.ts';
import { awaitReplacements, awaitTurn } from './pre-drain.ts';
import type { Drain } from './state.ts';

/** A pool answers by a signal, so it is asked again only in case its workflow was lost. */
const POOL_REMINDER_MS = 60_000;

/** One step for a tainted node. Protection and pause are checked here, and again, live, inside each activity. */
export async function drain(context: NodeContext, current: Drain): Promise<void> {
  const { state } = context;
  if (state.woken || !state.policy) return void (await context.sync());
  if (state.node && state.node.uid !== current.emptiedUid) current.emptiedUid = undefined;
  const onlyMachineLeft = !state.node && current.emptiedUid !== undefined;
  if (!isUnstoppable(current.cause)) {
    if (context.protectedBy) return rollBack(context, current, `the node is protected by ${context.protectedBy}`);
    const why = onlyMachineLeft ? undefined : reasonToRollBack(context, current);
    if (why) return rollBack(context, current, why);
    if (context.paused) return void (await context.wait('the node to be resumed'));
  }
  // Pods may still run on a machine whose Node was deleted, and there is no way left to evict them.
  if (current.hadNode && !state.node && !onlyMachineLeft) return rollBack(context, current, 'its Node was deleted');

  if (current.step === 'retiring') return awaitTurn(context, current);
  if (current.step === 'replacing') return awaitReplacements(context, current, state.policy.registrationTimeout);
  return evictOrTerminate(context, current, state.policy);
}

/**
 * Why the drain must be rolled back, if it must. A pause before the first eviction rolls a voluntary drain back,
 * because it would otherwise hold up all the nodes of the disruption.
 */
function reasonToRollBack(
  { paused, state }: NodeContext,
  { cause, released, room, step, nodeDeleted, nodeLost }: Drain,
): string | undefined {
  const wasForOldNode = nodeDeleted || (nodeLost && cause === 'never-usable');
  if (wasForOldNode && state.node && !state.node.deleting) return 'its machine has registered a new Node';
  if (!isVoluntary(cause)) return undefined;
  if (released) return 'its disruption was cancelled';
  if (room?.kind === 'forbidden') return room.detail;
  return paused && step !== 'draining' ? 'the node is paused' : undefined;
}

/** A deleted Node cannot be kept for a volume that does not detach. The cloud detaches it when the machine ends. */
const hasWaitedOutVolumes = (
  { nodeDeleted, fewestPods, blockedFor }: Drain,
  { podsLeft }: Waiting,
  policy: NodePolicy,
) => nodeDeleted && podsLeft === 0 && fewestPods === 0 && blockedFor >= policy.drainTimeout;

const evictionActivity = (cause: Drain['cause']) => (keepsNode(cause) ? 'evictChosenPods' : 'evictPods');

const lastStep = async ({ isForeign }: NodeContext, target: RemovalTarget) =>
  isForeign
    ? kubernetes('Cordon the empty node', ONCE_AND_NOW).cordonEmptyNode(target)
    : cloud('Terminate the machine', ONCE_AND_NOW).terminateMachine(target);

/** Remembers a termination that has been asked for, and is not known to have begun. */
function noteTermination(current: Drain, { machine, nodeUid }: RemovalTarget, pass: string, outcome: string): void {
  const isPending = pass === 'clear' && ['unknown', 'waiting'].includes(outcome);
  if (pass === 'waiting') current.emptiedUid = undefined;
  else if (isPending && !machine.pool) current.emptiedUid ??= nodeUid;
  if (pass !== 'unknown') current.handedOver = isPending && !!machine.pool;
}

async function evictOrTerminate(context: NodeContext, current: Drain, policy: NodePolicy): Promise<void> {
  const { state } = context;
  const target = context.removalTarget(current);
  current.evictingSinceMs ??= Date.now();
  const progress = { evictingSinceMs: current.evictingSinceMs, skipSurge: current.skipSurge };
  const evict = kubernetes('Evict the pods', ONCE_AND_NOW)[evictionActivity(target.cause)];
  const workflowId = current.moveId ? disruptionWorkflowId(current.moveId) : workflowInfo().workflowId;
  const found = await evict({ ...target, why: current.reason, workflowId }, current.sinceMs, progress).catch(asUnknown);
  const pass =
    found.kind === 'waiting' && hasWaitedOutVolumes(current, found, policy) ? { kind: 'clear' as const } : found;
  if (state.woken && pass.kind === 'clear') return;
  if (pass.kind === 'clear' && keepsNode(target.cause)) return endRebalance(context, current);
  const outcome = pass.kind === 'clear' ? await lastStep(context, target).catch(asUnknown) : pass;
  if (!context.isForeign) noteTermination(current, target, pass.kind, outcome.kind);

  if (state.machine !== 'running') return;
  switch (outcome.kind) {
    case 'terminating':
      return context.noteTerminating();
    case 'emptied':
      return context.noteEmptied(current, outcome.removal);
    case 'blocked':
      // The cause may have changed during the call, and what blocks the old cause need not block the new one.
      return current.cause === target.cause ? rollBack(context, current, outcome.reason) : undefined;
    case 'paused':
      return void (await context.poll(`the ${outcome.what} to be resumed`));
    case 'waiting':
      return awaitEvictions(context, current, outcome, policy);
    case 'changed':
      return void (await context.sync({ search: true }));
    case 'unknown':
      await context.poll(`another try, after: ${outcome.message}`);
      // The machine may be on its way out, whatever the call said.
      state.machineInDoubt ||= pass.kind === 'clear';
  }
}

async function awaitEvictions(
  context: NodeContext,
  current: Drain,
  pass: Waiting,
  { drainTimeout }: NodePolicy,
): Promise<void> {
  const { waitingFor, stalled, podsLeft } = pass;
  // A PodDisruptionBudget that allows one eviction at a time is slow but not stuck, so progress resets the timeout.
  if (podsLeft < (current.fewestPods ?? Infinity)) {
    Object.assign(current, { fewestPods: podsLeft, blockedFor: 0, skipSurge: undefined });
    context.state.turn = 0;
  }
  if (current.handedOver) return void (await context.wait(waitingFor, POOL_REMINDER_MS));
  reportPacing(context, current, pass);
  // The wait for hooks does not count against the time that a workload has to become Ready.
  if (pass.hookEndMs !== undefined) current.evictingSinceMs = undefined;
  if (!stalled) return void (await context.poll(waitingFor, pass.hookEndMs));
  if (current.blockedFor >= drainTimeout && pass.canSkipSurge && !current.skipSurge && patched('skip-default-surge'))
    return void (current.skipSurge = true);
  const mayGiveUp = !isUnstoppable(current.cause) && current.forceAtMs === undefined && !current.nodeDeleted;
  if (current.blockedFor >= drainTimeout && mayGiveUp) {
    postponeNextDrain(context, current);
    return rollBack(context, current, `it waited ${formatDuration(drainTimeout)} for ${waitingFor}`);
  }
  if (!current.warned) context.report('DrainWaiting', `The drain is waiting for ${waitingFor}.`);
  current.warned = true;
  current.blockedFor += Math.max(await context.poll(waitingFor), 1);
}

/** One Event for each workload, however often the drain waits for it. */
function reportPacing(context: NodeContext, current: Drain, { pacedBy = [] }: Waiting): void {
  const fresh = pacedBy.filter((workload) => !current.pacedBy?.includes(workload));
  if (fresh.length === 0 || !patched('report-pacing')) return;
  current.pacedBy = [...(current.pacedBy ?? []), ...fresh];
  context.report(
    'DrainPaced',
    `The drain is waiting for ${someOf(fresh, 10)}: more pods are evicted only as others become Ready.`,
  );
}
