/**
 * One migration, from its start until every chosen node is empty. The dispatcher chooses which node goes next, within
 * the budgets and windows, and a `disruption` workflow empties it. This workflow says whether they may.
 */
import { CancellationScope, condition, continueAsNew, setHandler, sleep } from '@temporalio/workflow';
import type { MigrationSurvey } from '../activities/kubernetes/migration.ts';
import { pauseSignal, resumeSignal } from '../model/messages/fleet.ts';
import {
  type MigrationInput,
  type MigrationStatus,
  migrationStatusQuery,
  rollBackSignal,
} from '../model/messages/migration.ts';
import { nodeWorkflowId } from '../model/messages/names.ts';
import { observedSignal } from '../model/messages/node.ts';
import { describeProgress } from '../model/migration/progress-text.ts';
import { hasEnded, type MigrationPhase, reasonNotToMigrate } from '../model/migration/phases.ts';
import { someOf } from '../model/text/wording.ts';
import { kubernetes, pollDelay, shouldContinueAsNew } from './calls.ts';
import { trySignal } from './children.ts';
import { showDetails, timerFor } from './details.ts';

/** Each survey lists all Nodes. The dispatcher's signal brings one forward, but no closer to the last than this. */
const LEAST_GAP_MS = 2000;
const LONGEST_GAP_MS = 60_000;

/** Carried from run to run. */
interface MigrationState extends MigrationStatus {
  /** The operator's last request, until it is in the state ConfigMap. */
  wanted?: 'running' | 'paused' | 'cancelling';
  /** The nodes have been left as they were, since the migration last ran. */
  released?: boolean;
  woken?: boolean;
  /** How many times in a row it has waited for drains to be rolled back. */
  turn: number;
}

export function migration(input: MigrationInput, carried?: MigrationState): Promise<MigrationStatus> {
  const state: MigrationState = carried ?? { caughtUp: false, turn: 0 };
  const want = (phase: MigrationState['wanted']) => () => {
    if (state.wanted !== 'cancelling') Object.assign(state, { wanted: phase, caughtUp: false });
  };
  setHandler(pauseSignal, want('paused'), { description: 'Roll back the drains under way, and start no more.' });
  setHandler(resumeSignal, want('running'), { description: 'Carry on, and try the nodes whose drain failed again.' });
  setHandler(observedSignal, () => void (state.woken = true), {
    description: 'For the dispatcher: something has changed, so read the Nodes again.',
  });
  setHandler(migrationStatusQuery, () => statusOf(state));
  // A cancellation is one more request, which takes several steps to carry out.
  CancellationScope.current().cancelRequested.catch(want('cancelling'));
  return CancellationScope.nonCancellable(() => run(input, state));
}

const statusOf = ({ caughtUp, progress, refusal }: MigrationState): MigrationStatus => ({
  caughtUp,
  progress,
  refusal,
});

async function run({ id, choice }: MigrationInput, state: MigrationState): Promise<MigrationStatus> {
  if (choice) state.refusal = (await kubernetes('Find the nodes to empty').beginMigration(id, choice)) ?? undefined;
  while (state.refusal === undefined) {
    if (shouldContinueAsNew()) await continueAsNew<typeof migration>({ id }, state);
    state.woken = false;
    const survey = await kubernetes('Read the migration and its Nodes').surveyMigration(id);
    if (!survey) state.refusal = 'the migration is no longer in the state ConfigMap';
    else state.progress = survey.progress;
    show(state);
    if (!survey || hasEnded(survey.progress)) break;
    await step(id, state, survey);
  }
  state.caughtUp = true;
  show(state);
  return statusOf(state);
}

/** Acts once on what the survey found, or waits. */
async function step(id: string, state: MigrationState, { progress, draining, stopBecause }: MigrationSurvey) {
  const { phase, left } = progress;
  const enter = (next: MigrationPhase, why?: string) =>
    kubernetes(`Record that the migration is ${next}`).setMigrationPhase(id, { phase: next, why });
  const release = () => kubernetes("Take the migration's taint and annotations off the nodes").releaseOldNodes();

  const { wanted } = state;
  if (wanted && wanted !== 'running') {
    if (phase !== 'cancelling') await enter(wanted);
    if (state.wanted === wanted) state.wanted = undefined;
    return;
  }
  const why = reasonNotToMigrate(progress);
  if (why && draining.length > 0) {
    await Promise.all(draining.map((machineId) => trySignal(nodeWorkflowId(machineId), rollBackSignal, why)));
    return sleep(pollDelay(state.turn++), timerFor('the drains to be rolled back'));
  }
  state.turn = 0;
  if (phase === 'cancelling' || (left === 0 && !stopBecause && phase !== 'stopped')) {
    await release();
    return enter(phase === 'cancelling' ? 'cancelled' : 'done');
  }
  if (wanted) {
    await release();
    await enter(wanted);
    state.released = false;
    if (state.wanted === wanted) state.wanted = undefined;
    return;
  }
  if (stopBecause) return enter('stopped', stopBecause);
  if (why && !state.released) await release();
  state.released = why !== undefined;
  await awaitChange(state);
}

async function awaitChange(state: MigrationState): Promise<void> {
  state.caughtUp = state.wanted === undefined;
  const isAsked = () => state.wanted !== undefined || shouldContinueAsNew();
  if (await condition(isAsked, LEAST_GAP_MS, timerFor('changes to gather'))) return;
  await condition(() => isAsked() || state.woken === true, LONGEST_GAP_MS, timerFor('the nodes to change'));
}

function show({ progress, refusal }: MigrationState): void {
  if (refusal !== undefined || !progress) return showDetails({ Outcome: refusal });
  const { draining, waiting, emptied } = progress;
  const isOpen = !hasEnded(progress);
  showDetails({
    Progress: describeProgress(progress),
    'Being emptied': someOf(
      draining.map(({ name, phase }) => `${name} (${phase})`),
      10,
    ),
    ...Object.fromEntries(waiting.map(({ name, detail, remedy }) => [`${name} waits`, `${detail}. ${remedy}`])),
    'Cordoned and empty': emptied.map(({ owner, count, removal }) => `${count} in ${owner}. ${removal}`).join(' '),
    Signals: isOpen ? 'pause, resume' : undefined,
    'To end it': isOpen ? 'cancel this workflow' : undefined,
  });
}
