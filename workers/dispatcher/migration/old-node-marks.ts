/** Keeps the taint `neap.sh/migrating` on the nodes that the last search has named, and off all others. */
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { KubeTools } from '../../../activities/dependencies.ts';
import { recordNodeEvent } from '../../../activities/kubernetes/events.ts';
import {
  clearMigrationMarks,
  forgetEmptied,
  hasMigrationMarks,
  isUncordonedAgain,
  setMigrationTaint,
} from '../../../activities/kubernetes/nodes/foreign-nodes.ts';
import { isExpected } from '../../../model/disruption/blockers.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { hasMigrationTaint, isForeign, isLeftToEmpty } from '../../../model/migration/old-nodes.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { MIGRATION_TAINT } from '../../../model/kubernetes/keys.ts';
import type { DisruptionPlan } from '../../../planner/disruption/input.ts';
import type { TermContext } from '../context.ts';

const LOOK_MS = 500;
const WRITES_AT_ONCE = 8;
/** If the searches keep failing, nothing will empty the nodes, so they take pods again after this long. */
const TRUSTED_FOR_MS = 300_000;

type Context = KubeTools & Pick<TermContext, 'cache' | 'now' | 'signal'>;

const TAINTED = {
  reason: 'MigrationTainted',
  message: `Added the taint ${MIGRATION_TAINT.key}: the node is to be emptied, so new and evicted pods go elsewhere.`,
};
const UNTAINTED = {
  reason: 'MigrationUntainted',
  message: `Removed the taint ${MIGRATION_TAINT.key}: no node can be emptied now, or a pod needs this one.`,
};

export class OldNodeMarks {
  readonly #context: Context;
  /** Undefined until the first search, so that a new leader keeps the taints of the last one. */
  #toTaint: ReadonlySet<string> | undefined;
  #decidedMs: number;
  /** By node name: the blocker that an Event has reported. */
  #reported = new Map<string, string>();

  constructor(context: Context) {
    this.#context = context;
    this.#decidedMs = context.now();
  }

  note({ oldNodesToTaint, stays }: Pick<DisruptionPlan, 'oldNodesToTaint' | 'stays'>): void {
    this.#toTaint = oldNodesToTaint;
    this.#decidedMs = this.#context.now();
    const before = this.#reported;
    this.#reported = new Map();
    for (const [name, { blockers }] of stays) {
      const node = this.#context.cache.nodes.items.get(name);
      if (!node || !isForeign(node)) continue;
      const blocker = blockers.find((each) => !each.passing && (!isExpected(each) || each.kind === 'job'));
      const message = blocker ? `The migration waits: ${blocker.detail}. ${blocker.remedy}` : before.get(name);
      if (message === undefined) continue;
      this.#reported.set(name, message);
      if (message !== before.get(name))
        void recordNodeEvent(this.#context, node, { type: 'Warning', reason: 'MigrationBlocked', message });
    }
  }

  /** While scaling is stopped, no node can be bought for the pods that the taint keeps off. */
  keepAllOff(): Promise<never> {
    this.#toTaint = new Set();
    return this.run();
  }

  async run(): Promise<never> {
    const { cache, log, signal } = this.#context;
    for (; ; await sleep(LOOK_MS, undefined, { signal })) {
      const concerned = cache.nodes.items
        .values()
        .filter((node) => hasMigrationMarks(node) || isUncordonedAgain(node) || this.#toTaint?.has(node.name));
      await pLimit(WRITES_AT_ONCE).map([...concerned], (node) =>
        this.#mark(node).catch((error: unknown) =>
          log.warn({ node: node.name }, `Could not update ${MIGRATION_TAINT.key} on the node: ${messageOf(error)}`),
        ),
      );
    }
  }

  async #mark(node: NodeRecord): Promise<void> {
    const { cache, kube, now, signal } = this.#context;
    const { migration } = cache;
    if (signal.aborted) return;
    if (isUncordonedAgain(node)) await forgetEmptied(kube, node);
    if (migration?.phase !== 'running' || !isLeftToEmpty(migration, node))
      return hasMigrationMarks(node) ? clearMigrationMarks(kube, node) : undefined;
    const isHeld = cache.paused || cache.evictionPause !== undefined || now() > this.#decidedMs + TRUSTED_FOR_MS;
    const on = !isHeld && (this.#toTaint?.has(node.name) ?? hasMigrationTaint(node));
    if (on !== hasMigrationTaint(node) && (await setMigrationTaint(kube, node, on)))
      await recordNodeEvent(this.#context, node, { type: 'Normal', ...(on ? TAINTED : UNTAINTED) });
  }
}
