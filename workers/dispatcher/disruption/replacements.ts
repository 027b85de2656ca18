/** Buys what the pods of leaving nodes need, and tells each node when it may start to evict. */
import pLimit from 'p-limit';
import { keepsNode } from '../../../model/disruption/reasons.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { replacementStatusSignal } from '../../../model/messages/disruption.ts';
import type { Allowances } from '../../../model/messages/fleet.ts';
import { isLeaving } from '../../../model/kubernetes/node.ts';
import { someOf } from '../../../model/text/wording.ts';
import { disruptionWorkflowId, nodeWorkflowId } from '../../../model/messages/names.ts';
import { isForeign } from '../../../model/migration/old-nodes.ts';
import type { TermContext } from '../context.ts';
import { type LeavingGroup, type LeavingNode, leavingNodeNames } from './leaving-nodes.ts';
import type { EvictionLog } from './eviction-log.ts';
import { purchasesFor } from '../provisioning/launch-orders.ts';
import type { Purchase } from '../state/admission.ts';
import { ReplacementReview, type Situation } from './replacement-review.ts';
import type { ReplacementVerdict } from './replacement-verdict.ts';
import { askTemporal } from '../clients/temporal.ts';
import { strandedDaemonSet } from './stranded-daemon-sets.ts';

const SIGNALS_AT_ONCE = 8;
/**
 * A `room` signal that ends the node's wait is valid for this long, and is repeated until the Node's phase shows that
 * it arrived.
 */
const ANSWER_LIFE_MS = 15_000;
const REPEAT_MS = 5000;
/**
 * `coming` only makes a node wait, so it stays valid however late a worker reads it. It is repeated for a workflow that
 * has restarted its drain, and often enough that no workflow stops waiting for lack of an answer.
 */
const COMING_LIFE_MS = 86_400_000;
const REPEAT_COMING_MS = 15_000;
/**
 * Keeps a launch order small. The nodes that are drained last are the ones listed, so the launch stays open until all
 * have gone.
 */
const MAX_REPLACED = 50;

type Context = Pick<TermContext, 'cache' | 'config' | 'fleet' | 'log' | 'now' | 'signal' | 'temporal'>;

export class Replacements {
  readonly #context: Context;
  readonly #review: ReplacementReview;
  readonly #limit = pLimit(SIGNALS_AT_ONCE);
  /** By machine id. */
  readonly #told = new Map<string, { answer: string; atMs: number }>();

  constructor(context: Context, evictions: Pick<EvictionLog, 'unsettledFrom'>) {
    this.#context = context;
    this.#review = new ReplacementReview(
      { ...context, strandedDaemonSet: (...given) => strandedDaemonSet(context.cache, ...given) },
      evictions,
      context.fleet.takeover.allowances,
    );
  }

  review(situation: Situation): { purchases: Purchase[]; allowances: Allowances } {
    const { leavingGroups, snapshot } = situation;
    const { config } = this.#context;
    this.#forgetAllBut(leavingGroups);
    const purchases = this.#review.review(situation).flatMap(({ group, verdict, buy }) => {
      for (const leavingNode of group.leavingNodes) this.#answer(leavingNode, verdict, group);
      if (!verdict.buy) return [];

      const by = group.disruption
        ? disruptionWorkflowId(group.id)
        : group.kind === 'interruption'
          ? 'the cloud'
          : 'a drain';
      return purchasesFor(buy, snapshot.catalogs, config(), {
        purpose: (pods) =>
          keepsNode(group.disruption?.reason)
            ? `For ${pods}, which ${by} moves off ${someOf(leavingNodeNames(group))} to spread them`
            : `In place of ${someOf(leavingNodeNames(group))}, which ${by} ${group.leavingNodes.some(({ node }) => isForeign(node)) ? 'empties' : 'removes'}, for ${pods}`,
        replaces: group.leavingNodes.slice(-MAX_REPLACED).map(({ machineId }) => machineId),
        nowMs: this.#context.now(),
      });
    });
    return { purchases, allowances: this.#review.allowances };
  }

  #answer(
    { machineId, node }: LeavingNode,
    { kind, detail, longestHook }: ReplacementVerdict,
    group: LeavingGroup,
  ): void {
    const { temporal, log, signal } = this.#context;
    if (node.phase !== 'replacing' && !(group.kind === 'orphan' && isLeaving(node)))
      return void this.#told.delete(machineId);
    const told = this.#told.get(machineId);
    const [lifeMs, repeatMs] = kind === 'coming' ? [COMING_LIFE_MS, REPEAT_COMING_MS] : [ANSWER_LIFE_MS, REPEAT_MS];
    if (told?.answer === kind + detail && this.#context.now() < told.atMs + repeatMs) return;
    this.#told.set(machineId, { answer: kind + detail, atMs: this.#context.now() });
    const room = { kind, detail, longestHook, notAfterMs: this.#context.now() + lifeMs };
    const workflow = temporal.workflow.getHandle(nodeWorkflowId(machineId));
    this.#limit(() => askTemporal(temporal, signal, () => workflow.signal(replacementStatusSignal, room))).catch(
      (error: unknown) => {
        this.#told.delete(machineId);
        log.debug(`Could not tell ${node.name} whether there is room for its pods: ${messageOf(error)}`);
      },
    );
  }

  #forgetAllBut(leavingGroups: readonly LeavingGroup[]): void {
    const current = new Set(
      leavingGroups.flatMap(({ leavingNodes }) => leavingNodes.map(({ machineId }) => machineId)),
    );
    for (const id of this.#told.keys()) if (!current.has(id)) this.#told.delete(id);
  }
}
