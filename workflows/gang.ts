/** One attempt to get nodes for a gang: keeps pods off its machines until all are usable, or terminates them all. */
import { condition, log } from '@temporalio/workflow';
import { formatDuration } from '../model/text/duration.ts';
import { describeSubject, type Gang, type GangReadiness, type GangResult, gangSignal } from '../model/messages/gang.ts';
import type { RequestAnswer, RequestStage } from '../model/kubernetes/provisioning-request.ts';
import { counted, someOf } from '../model/text/wording.ts';
import { nodeWorkflowId } from '../model/messages/names.ts';
import { setCondition } from './answer.ts';
import { asUnknown, kubernetes } from './calls.ts';
import { trySignal } from './children.ts';
import { showDetails } from './details.ts';
import { releaseGangNodes } from './gang/release.ts';
import { type GangMachine, GangMachines } from './gang/machines.ts';

/** The hold taint outlasts the deadline, so that no pod lands on a node that is about to be terminated. */
const HOLD_MARGIN_MS = 60_000;
/** Time for the dispatcher's watches to show the outcome, before it plans for the same pods again. */
const SETTLE_MS = 5000;

type Stage = RequestStage | 'gone';

/** The stages that end the attempt in failure. The others but `open` mean that the request has been met. */
const GONE: Partial<Record<Stage, string>> = { gone: 'the request was deleted', failed: 'the request has failed' };
const isMet = (stage: Stage) => stage === 'provisioned' || stage === 'expired' || stage === 'revoked';

export async function gang(order: Gang): Promise<GangResult> {
  const gangMachines = new GangMachines();
  const failure = await awaitAllNodes(order, gangMachines);
  if (failure === undefined) {
    await hold(gangMachines.at('held'), 0);
    return end(order, { outcome: 'whole', detail: 'Every pod has a node.', restUntilMs: Date.now() + SETTLE_MS });
  }
  const restMs = (Date.now() >= order.deadlineMs && order.retryAfter) || SETTLE_MS;
  const detail = await releaseGangNodes(order, gangMachines, failure);
  return end(order, { outcome: 'given-up', detail, restUntilMs: Date.now() + restMs });
}

/**
 * Waits until every pod has a usable node, or returns why not. A readiness signal that arrived before the deadline
 * counts, even if no worker was running then.
 */
async function awaitAllNodes(order: Gang, gangMachines: GangMachines): Promise<string | undefined> {
  const { subject, deadlineMs } = order;
  let awaited = 'its nodes to be usable';
  for (;;) {
    showDetails({
      Why: `The ${counted(order.pods, 'pod')} of ${describeSubject(subject)} can only run together.`,
      Phase: 'provisioning',
      'Waiting for': awaited,
      Machines: someOf(
        gangMachines.at('new', 'held').map(({ id }) => id),
        10,
      ),
      Deadline: new Date(deadlineMs).toISOString(),
    });
    const hasNews = () => gangMachines.readiness !== undefined || gangMachines.at('new').length > 0;
    if (!hasNews() && !(await condition(hasNews, Math.max(deadlineMs - Date.now(), 1), { summary: 'Deadline' })))
      return giveUp(order, awaited);
    await hold(gangMachines.at('new'), deadlineMs + HOLD_MARGIN_MS);

    const { readiness } = gangMachines;
    gangMachines.readiness = undefined;
    if (readiness?.kind === 'withdrawn') {
      const stage = await liveStage(order);
      // The dispatcher's watch may be stale, so machines are terminated only once the API server confirms it.
      if (stage !== 'open') return GONE[stage];
      if (subject.kind !== 'ProvisioningRequest' || order.machines === 0) return readiness.detail;
    } else if (readiness) {
      awaited = readiness.kind === 'whole' ? await awaitedOf(readiness.nodeNames) : readiness.detail;
      const given = awaited ? waiting(awaited, readiness.kind === 'short') : provisioned(order, readiness);
      const stage = await answer(order, given);
      if (stage !== 'open') return GONE[stage];
      awaited ||= 'the condition Provisioned to be written';
    }
    if (Date.now() >= deadlineMs && gangMachines.readiness === undefined) return giveUp(order, awaited);
  }
}

/** What is still awaited of the nodes. Empty if they are all usable, as the dispatcher reported. */
async function awaitedOf(nodeNames: string[]): Promise<string> {
  const unusable = await kubernetes('Check that the nodes are Ready').unusableNodes(nodeNames);
  return unusable.length > 0 ? `${someOf(unusable)} to be Ready` : '';
}

const waiting = (awaited: string, short: boolean): RequestAnswer => ({
  stage: 'open',
  reason: short ? 'CapacityIsNotFound' : 'CapacityIsBeingProvisioned',
  message: `Waiting for ${awaited}.`,
});

const provisioned = ({ pods, machines }: Gang, readiness: GangReadiness): RequestAnswer => ({
  stage: 'provisioned',
  reason: machines > 0 ? 'CapacityIsProvisioned' : 'CapacityIsFound',
  message: `Ready nodes have room for ${counted(pods, 'pod')}.`,
  details: readiness.kind === 'whole' ? readiness.details : undefined,
});

/** The condition is set first, so that nobody takes the request as provisioned while its machines are terminated. */
async function giveUp(order: Gang, awaited: string): Promise<string | undefined> {
  const { retryAfter } = order;
  const failure = `at its deadline the gang was still waiting for ${awaited}`;
  const next = retryAfter === undefined ? '' : `, and trying again in ${formatDuration(retryAfter)}`;
  const stage = await answer(order, {
    stage: retryAfter === undefined ? 'failed' : 'open',
    reason: 'CapacityIsNotFound',
    message: `Releasing its machines${next}: ${failure}.`,
  });
  return isMet(stage) ? undefined : failure;
}

/**
 * Sets the request's condition. If the write fails, it reads the stage instead, so that a refused write cannot keep the
 * machines for ever. That read is retried without end.
 */
async function answer(order: Gang, given: RequestAnswer): Promise<Stage> {
  const { subject } = order;
  if (subject.kind !== 'ProvisioningRequest') return given.stage;
  const stage = await setCondition(subject, given).catch(asUnknown);
  return typeof stage === 'string' ? stage : liveStage(order);
}

async function liveStage({ subject }: Gang): Promise<Stage> {
  return subject.kind === 'ProvisioningRequest' ? kubernetes('Read the request').requestStage(subject) : 'open';
}

/** The dispatcher keeps the hold taint on. This only stops the node workflows from removing it before `untilMs`. */
async function hold(machines: GangMachine[], untilMs: number): Promise<void> {
  for (const machine of machines) machine.stage = 'held';
  await Promise.all(machines.map(({ id }) => trySignal(nodeWorkflowId(id), gangSignal, { step: 'hold', untilMs })));
}

function end({ subject }: Gang, result: GangResult): GangResult {
  const whole = result.outcome === 'whole';
  const event = whole ? 'GangWhole' : 'GangGivenUp';
  log[whole ? 'info' : 'warn'](`${describeSubject(subject)}: ${result.detail}`, { event });
  showDetails({ For: describeSubject(subject), Phase: whole ? 'provisioned' : 'given up', Outcome: result.detail });
  return result;
}
