/** One disruption: taints all its nodes, drains them in turn, and untaints the rest if one cannot be removed. */
import { CancellationScope, condition, continueAsNew, isCancellation, patched, setHandler } from '@temporalio/workflow';
import {
  type DisruptionInstruction,
  instructSignal,
  type DisruptionNode,
  type NodeReport,
  type Disruption,
  type DisruptionResult,
  reportSignal,
} from '../model/messages/disruption.ts';
import { someOf } from '../model/text/wording.ts';
import { disruptionWorkflowId, nodeWorkflowId } from '../model/messages/names.ts';
import { evictsPods, isOfForeignNode, keepsNode } from '../model/disruption/reasons.ts';
import { nextRetryDelay } from '../model/retry-delay.ts';
import { foreignNodeStartOptions } from '../model/messages/migration.ts';
import { shouldContinueAsNew } from './calls.ts';
import { startDetached, trySignal } from './children.ts';
import { showDetails } from './details.ts';
import type { Untrusted } from './untrusted.ts';

const FIRST_REMINDER_MS = 15_000;
const LONGEST_REMINDER_MS = 3_600_000;
/** A drain that makes no progress keeps pods off the nodes of `alsoTainted` for no longer than this. */
const ALSO_TAINTED_MS = 15 * 60_000;

/** `open` before the first instruction; then the instruction that awaits a report, or the node's report. */
type Stage = 'open' | DisruptionInstruction['step'] | NodeReport['outcome'];

interface NodeProgress extends DisruptionNode {
  stage: Stage;
  detail?: string;
  /** It is one of `alsoTainted`. The disruption goes on whatever becomes of it. */
  taintOnly?: boolean;
}

/** False too if a worker of release 0.1.0 began the run: it taints no other node, and ignores the report `rebalanced`. */
const hasNodesThatStay = ({ reason, alsoTainted = [] }: Disruption) =>
  (keepsNode(reason) || alsoTainted.length > 0) && patched('nodes-that-stay');

export async function disruption(input: Disruption, carried?: NodeProgress[]): Promise<DisruptionResult> {
  const someStay = hasNodesThatStay(input);
  const others = (someStay && input.alsoTainted) || [];
  const nodes: NodeProgress[] = carried ?? [
    ...input.members.map((node): NodeProgress => ({ ...node, stage: 'open' })),
    ...others.map((other): NodeProgress => ({ ...other, stage: 'open', taintOnly: true })),
  ];
  const toDrain = nodes.filter(({ taintOnly }) => !taintOnly);
  const among =
    (group: NodeProgress[]) =>
    (...stages: Stage[]) =>
      group.filter(({ stage }) => stages.includes(stage));
  const [at, toDrainAt, othersAt] = [among(nodes), among(toDrain), among(nodes.filter(({ taintOnly }) => taintOnly))];
  const instruct = (step: DisruptionInstruction['step'], group: NodeProgress[]) =>
    Promise.all(group.map((node) => send(input, step, node)));
  let reports = 0;
  let reportedMs = Date.now();
  setHandler(
    reportSignal,
    (report: Untrusted<NodeReport>) => {
      const node = at('close', 'closed', 'drain', 'release').find(({ machineId }) => machineId === report?.machineId);
      const { outcome, detail } = report ?? {};
      const isLast = outcome === 'removed' || outcome === 'kept' || (someStay && outcome === 'rebalanced');
      if (!node || !(isLast || (outcome === 'closed' && node.stage === 'close'))) return;
      Object.assign(node, { stage: outcome, detail: typeof detail === 'string' ? detail : undefined });
      reports++;
      reportedMs = Date.now();
    },
    { description: 'For node workflows: the node has been tainted, removed or kept.' },
  );

  try {
    await startForeignNodes(at('open'));
    for (let reminderMs = FIRST_REMINDER_MS; at('removed', 'rebalanced', 'kept').length < nodes.length;) {
      if (shouldContinueAsNew()) await continueAsNew<typeof disruption>(input, nodes);
      const seen = reports + at('kept').length;
      // Empty nodes need no replacement, and do not depend on each other.
      if (!evictsPods(input.reason)) await instruct('drain', at('open'));
      else if (
        toDrainAt('kept', 'release').length > 0 ||
        (toDrainAt('close').length > 0 && Date.now() > input.notAfterMs)
      )
        await instruct('release', at('close', 'closed'));
      else if (toDrainAt('removed', 'rebalanced').length === toDrain.length)
        await instruct('release', othersAt('close', 'closed'));
      else if (at('open', 'close').length > 0) await instruct('close', at('open'));
      else await instruct('drain', toDrainAt('closed').slice(0, Math.max(input.atOnce - at('drain').length, 0)));

      show(input, toDrain);
      const waitMs = othersAt('closed').length > 0 ? Math.min(reminderMs, ALSO_TAINTED_MS / 5) : reminderMs;
      if (
        await condition(() => reports + at('kept').length > seen, waitMs, {
          summary: 'Wait for reports from the nodes',
        })
      )
        continue;
      const overdue = Date.now() > reportedMs + ALSO_TAINTED_MS ? othersAt('close', 'closed') : othersAt('close');
      for (const other of overdue) other.stage = 'release';
      // A node workflow that was lost and restarted knows nothing of this disruption, and reports that when asked
      // again.
      for (const step of ['close', 'drain', 'release'] as const) await instruct(step, at(step));
      reminderMs = nextRetryDelay(reminderMs, LONGEST_REMINDER_MS);
    }
  } catch (error) {
    if (isCancellation(error))
      await CancellationScope.nonCancellable(() => instruct('release', at('close', 'closed', 'drain')));
    throw error;
  }

  show(input, toDrain);
  return {
    removed: toDrainAt('removed').map(({ nodeName }) => nodeName),
    ...(keepsNode(input.reason) && { rebalanced: toDrainAt('rebalanced').map(({ nodeName }) => nodeName) }),
    kept: Object.fromEntries(toDrainAt('kept').map(({ nodeName, detail = '' }) => [nodeName, detail])),
  };
}

/** A node that Neap did not buy has a workflow only while it is drained. */
async function startForeignNodes(nodes: readonly DisruptionNode[]): Promise<void> {
  for (const { foreign, nodeName } of nodes)
    if (foreign) await startDetached('foreignNode', foreignNodeStartOptions(foreign, nodeName));
}

const describeTaintOnly = (id: string) =>
  `the pods that ${disruptionWorkflowId(id)} evicts would land here, and lose their spread`;

async function send(
  { id, reason, why, notAfterMs, forceAtMs }: Disruption,
  step: DisruptionInstruction['step'],
  node: NodeProgress,
): Promise<void> {
  node.stage = step;
  const instruction: DisruptionInstruction = node.taintOnly
    ? { moveId: id, step, reason: 'rebalance', why: describeTaintOnly(id), notAfterMs }
    : { moveId: id, step, reason, why, notAfterMs, forceAtMs, pods: node.pods };
  const heard = await trySignal(nodeWorkflowId(node.machineId), instructSignal, instruction);
  if (!heard && node.stage === step) Object.assign(node, { stage: 'kept', detail: 'Its workflow is not running.' });
}

function show({ reason, why, alsoTainted = [] }: Disruption, nodes: NodeProgress[]): void {
  const named = (stage: Stage) =>
    someOf(
      nodes.filter((node) => node.stage === stage).map(({ nodeName }) => nodeName),
      10,
    );
  const [phase, awaited] = (
    [
      ['rolling back', named('release') && `${named('release')} to be untainted`],
      ['tainting', named('close') && `${named('close')} to be checked and tainted`],
      ['draining', named('drain') && `${named('drain')} to get replacement capacity and be drained`],
    ] as const
  ).find(([, nodes]) => nodes) ?? ['done'];
  showDetails({
    Why: `${reason}: ${why}`,
    Phase: phase,
    'Waiting for': awaited,
    'Next in turn': named('closed'),
    'Also tainted, to keep the pods spread': someOf(
      alsoTainted.map(({ nodeName }) => nodeName),
      10,
    ),
    [isOfForeignNode(reason) ? 'Emptied' : 'Removed']: named('removed'),
    Rebalanced: named('rebalanced'),
    Kept: someOf(
      nodes.filter(({ stage }) => stage === 'kept').map(({ nodeName, detail }) => `${nodeName} (${detail})`),
    ),
    'To roll it back': awaited && 'cancel this workflow',
  });
}
