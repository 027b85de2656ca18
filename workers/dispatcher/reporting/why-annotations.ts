/**
 * Writes on each Node why it is not removed, in the annotation neap.sh/why. `neap why` and kubectl read it, and a new
 * leader takes from it since when each blocker has held.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../../activities/kubernetes/api/client.ts';
import { nodePath } from '../../../activities/kubernetes/nodes/nodes.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { ANNOTATION } from '../../../model/kubernetes/keys.ts';
import { toDollars } from '../../../model/catalog/money.ts';
import { readWhyAnnotation, type WhyAnnotation } from '../../../model/stored/why-annotation.ts';
import { isLeftToEmpty } from '../../../model/migration/old-nodes.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { ManagedNode, NodeBlockers } from '../../../planner/disruption/input.ts';
import type { TermContext } from '../context.ts';
import type { Blocker } from '../../../model/disruption/blockers.ts';

/** Every write goes out to all that watch Nodes, so they are few and spaced. */
const BETWEEN_WRITES_MS = 100;
const BETWEEN_PASSES_MS = 2000;
const MAX_BLOCKERS = 30;
const OF_ALL_NODES: ReadonlySet<Blocker['kind']> = new Set(['budget', 'evictions-paused']);

type Context = Pick<TermContext, 'cache' | 'kube' | 'log' | 'metrics' | 'now' | 'signal'>;

export class WhyAnnotations {
  readonly #context: Context;
  #latest = new Map<string, { own: ManagedNode; found: NodeBlockers }>();

  constructor(context: Context) {
    this.#context = context;
  }

  note(nodes: readonly ManagedNode[], blockersByNode: ReadonlyMap<string, NodeBlockers>): void {
    this.#latest = new Map(
      nodes.flatMap((own) => {
        const found = blockersByNode.get(own.node.name);
        return found ? [[own.node.name, { own, found }] as const] : [];
      }),
    );
    const { stayingNodes } = this.#context.metrics;
    stayingNodes.reset();
    for (const [blocker, { length }] of Map.groupBy(blockersByNode.values(), ({ blockers }) => blockers[0]?.kind))
      stayingNodes.set({ blocker }, length);
  }

  async run(): Promise<void> {
    const { kube, log, signal } = this.#context;
    for (;;) {
      await sleep(BETWEEN_PASSES_MS, undefined, { signal });
      for (const name of [...this.#latest.keys()]) {
        const text = this.#changedAnnotation(name);
        if (text === undefined) continue;
        await kube
          .patch(nodePath(name), { metadata: { annotations: { [ANNOTATION.why]: text } } })
          .catch(ignoring(404))
          .catch((error: unknown) => log.debug(`Could not write on ${name} why it stays: ${messageOf(error)}`));
        await sleep(BETWEEN_WRITES_MS, undefined, { signal });
      }
    }
  }

  /** A foreign node has the annotation only while a migration is waiting to empty it. */
  #isAtRest({ foreign }: ManagedNode, node: NodeRecord): boolean {
    const { migration } = this.#context.cache;
    if (!foreign) return node.phase === 'ready';
    return node.phase === undefined && migration?.phase === 'running' && isLeftToEmpty(migration, node);
  }

  #changedAnnotation(name: string): string | undefined {
    const node = this.#context.cache.nodes.items.get(name);
    const { own, found } = this.#latest.get(name) ?? {};
    if (!found || !own || node?.uid !== own.node.uid || !this.#isAtRest(own, node)) return undefined;
    const before = readWhyAnnotation(node.whyAnnotation)?.blockers ?? [];
    // Disruption budgets are used up and freed all the time, and evictions are paused, for every busy node at once. To
    // save writes, these are listed only for a node that is due for replacement or has no other blocker.
    const lasting = found.blockers.filter(({ kind }) => found.due !== undefined || !OF_ALL_NODES.has(kind));
    if (lasting.length === 0 && before[0]?.kind === 'no-saving') return undefined;
    const blockers = lasting.length > 0 ? lasting : found.blockers;
    const known = new Map(before.map(({ detail, since }) => [detail, since]));
    const written: WhyAnnotation = {
      hourlyCost: toDollars(own.usage.priceMicros),
      due: found.due,
      blockers: blockers.slice(0, MAX_BLOCKERS).map(({ kind, detail, remedy, pod, budgets }) => ({
        kind,
        detail,
        remedy,
        since: known.get(detail) ?? new Date(this.#context.now()).toISOString(),
        pod,
        budgets,
      })),
      more: Math.max(0, blockers.length - MAX_BLOCKERS) || undefined,
    };
    const text = JSON.stringify(written);
    return text === node.whyAnnotation ? undefined : text;
  }
}
