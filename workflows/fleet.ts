/** The one permanent workflow: it admits every voluntary operation, and holds the reservations of open launches. */
import { condition, makeContinueAsNewFunc, setHandler, sleep, upsertMemo, workflowInfo } from '@temporalio/workflow';
import {
  bindUpdate,
  type Commit,
  commitUpdate,
  fleetStatusQuery,
  type LaunchOrder,
  pauseSignal,
  resumeSignal,
  takeOverUpdate,
} from '../model/messages/fleet.ts';
import { describeSubject, type Gang } from '../model/messages/gang.ts';
import { formatPrice } from '../model/catalog/money.ts';
import type { Disruption } from '../model/messages/disruption.ts';
import { actionOf } from '../model/disruption/reasons.ts';
import { describeOffering } from '../model/catalog/offering.ts';
import { counted, someOf } from '../model/text/wording.ts';
import { BINDING_MEMO, gangWorkflowId, launchWorkflowId, disruptionWorkflowId } from '../model/messages/names.ts';
import { admit, type AdmissionState, type Outbox } from './fleet/admission.ts';
import { asUnknown, kubernetes, shouldContinueAsNew, ONCE_AND_NOW } from './calls.ts';
import { startDetached } from './children.ts';
import { asText, showDetails } from './details.ts';

/** Short runs replay quickly, and soon stop depending on the version of the code that they started on. */
const EVENTS_PER_RUN = 500;

interface FleetState extends AdmissionState {
  /** Whether `paused` has been written to the state ConfigMap. */
  mirrored: boolean;
}

/** A new fleet workflow is told whether the state ConfigMap records a pause. */
export async function fleet(start: { paused: boolean } | FleetState): Promise<never> {
  const state: FleetState = { term: 0, sequence: 0, open: [], moves: [], gangs: [], mirrored: true, ...start };
  const outbox: Outbox = { launches: [], moves: [], gangs: [] };
  const hasWork = () => outbox.launches.length + outbox.moves.length + outbox.gangs.length > 0;
  const isLong = () => workflowInfo().historyLength > EVENTS_PER_RUN || shouldContinueAsNew();
  handleFleetMessages(state, outbox);

  while (hasWork() || !isLong()) {
    show(state);
    await condition(() => hasWork() || !state.mirrored || isLong());
    // A launch buys nothing unless its gang is running, so both lists are taken at once and the gangs go first.
    const launches = outbox.launches.splice(0);
    if (outbox.gangs.length > 0) await Promise.all(outbox.gangs.splice(0).map(startGang));
    await Promise.all([
      ...launches.map(startLaunch),
      ...outbox.moves.splice(0).map(startDisruption),
      state.mirrored || mirrorPause(state),
    ]);
  }
  return makeContinueAsNewFunc<typeof fleet>({ memo: workflowInfo().memo })(state);
}

function handleFleetMessages(state: FleetState, outbox: Outbox): void {
  const shown = <T>(answer: T): T => {
    show(state);
    return answer;
  };
  setHandler(
    takeOverUpdate,
    (term) => {
      if (term <= state.term) return { kind: 'fenced', term: state.term };
      Object.assign(state, { term, sequence: 0, lastAnswer: undefined });
      return shown({
        kind: 'leading',
        fleetId: workflowInfo().firstExecutionRunId,
        open: state.open,
        moves: state.moves,
        gangs: state.gangs,
        allowances: state.allowances,
      });
    },
    {
      description: 'For the dispatcher: become the leader. Commits of earlier terms are then rejected.',
      validator: requireCount,
    },
  );
  setHandler(bindUpdate, (_term, binding) => upsertMemo({ [BINDING_MEMO]: binding }), {
    description: 'For the dispatcher: record which cluster the fleet works for.',
    validator: (...[term]) => {
      if (term !== state.term) throw new Error(`the fleet follows term ${state.term}`);
    },
  });
  setHandler(commitUpdate, (commit) => shown(admit(state, outbox, commit)), {
    description:
      'For the dispatcher: release the reservations of finished launches, and admit new operations within the limits.',
    validator: (commit: Commit) => {
      requireCount(commit.sequence);
      // An error in the handler would block the workflow; here it only rejects the update.
      admit({ ...state }, { launches: [], moves: [], gangs: [] }, commit);
    },
  });
  const setPaused = (paused: boolean) => () => void Object.assign(state, { paused, mirrored: false });
  setHandler(pauseSignal, setPaused(true), { description: 'Buy, evict and terminate nothing until resumed.' });
  setHandler(resumeSignal, setPaused(false), { description: 'Carry on after a pause.' });
  setHandler(fleetStatusQuery, () => {
    const { paused, mirrored, term, open, moves, gangs } = state;
    return { paused, mirrored, term, open, moves, gangs };
  });
}

function requireCount(value: number): void {
  if (!Number.isSafeInteger(value) || value < 1) throw new Error('a term or sequence is a whole number from 1');
}

function startLaunch(order: LaunchOrder): Promise<void> {
  const { request, reason } = order;
  return startDetached('launch', {
    workflowId: launchWorkflowId(request.id),
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    args: [order],
    staticSummary: `${request.count} × ${describeOffering(request)} at ${formatPrice(request.priceMicros)} each`,
    staticDetails: asText(reason),
  });
}

const describeDisruption = ({ reason, members }: Disruption) =>
  `${someOf(members.map(({ nodeName }) => nodeName))} (${reason})`;

function startDisruption(disruption: Disruption): Promise<void> {
  return startDetached('disruption', {
    workflowId: disruptionWorkflowId(disruption.id),
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    args: [disruption],
    staticSummary: `${actionOf(disruption.reason)} ${counted(disruption.members.length, 'node')}: ${disruption.reason}`,
    staticDetails: asText(disruption.why),
  });
}

function startGang(gang: Gang): Promise<void> {
  return startDetached('gang', {
    workflowId: gangWorkflowId(gang.id),
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    args: [gang],
    staticSummary: asText(`Nodes for all ${counted(gang.pods, 'pod')} of ${describeSubject(gang.subject)}, or none`),
  });
}

async function mirrorPause(state: FleetState): Promise<void> {
  const { paused } = state;
  const record = kubernetes(`Record in Kubernetes that the fleet is ${paused ? 'paused' : 'running'}`, ONCE_AND_NOW);
  const failure = await record.recordFleetPause(paused).catch(asUnknown);
  if (failure) await sleep('2s', { summary: 'Wait before retrying the write' });
  else state.mirrored = state.paused === paused;
}

function show({ paused, term, open, moves, gangs }: FleetState): void {
  const launches = open.map((launch) => `${launch.count} × ${describeOffering(launch)}`);
  showDetails({
    Purpose: 'Admits every purchase and removal, one at a time and within the limits.',
    Phase: paused ? 'paused' : 'running',
    'Waiting for': paused ? 'the resume signal' : `the next commit of the dispatcher with term ${term}`,
    'Open launches': open.length > 0 ? `${counted(open.length, 'order')}: ${someOf(launches, 10)}` : 'none',
    'Being removed': moves.length > 0 ? someOf(moves.map(describeDisruption), 10) : 'none',
    Gangs: someOf(
      gangs.map(({ subject }) => describeSubject(subject)),
      10,
    ),
    Signals: 'pause, resume',
  });
}
