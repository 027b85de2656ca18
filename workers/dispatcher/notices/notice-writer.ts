import pLimit from 'p-limit';
import { announceOnNode } from '../../../activities/kubernetes/events.ts';
import { reviseNotice } from '../../../activities/kubernetes/nodes/notice.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { Notice } from '../../../model/clouds/notice.ts';
import type { TermContext } from '../context.ts';

const WRITES_AT_ONCE = 10;

export type NoticeContext = Pick<
  TermContext,
  'kube' | 'cloud' | 'config' | 'log' | 'cache' | 'metrics' | 'now' | 'signal'
>;

/** Writes the cloud's notices on Nodes, as an annotation and an Event. */
export class NoticeWriter {
  readonly #context: NoticeContext;
  readonly #limit = pLimit(WRITES_AT_ONCE);

  constructor(context: NoticeContext) {
    this.#context = context;
  }

  nodesByMachine(): Map<string | undefined, NodeRecord> {
    return new Map(this.#context.cache.nodes.items.values().map((node) => [machineIdOf(node.providerId), node]));
  }

  /** Runs a write to a Node when it is its turn, unless the term has ended by then. */
  inTurn<T>(write: () => Promise<T>): Promise<T> {
    return this.#limit(() => {
      this.#context.signal.throwIfAborted();
      return write();
    });
  }

  /** Returns whether the Node was there. */
  async post(
    machine: MachineRef,
    { name, uid }: NodeRecord,
    revise: (current: Notice | undefined) => Notice | undefined,
  ): Promise<boolean> {
    const { kube, metrics } = this.#context;
    const revision = await this.inTurn(() => reviseNotice(kube, { machine, nodeName: name }, revise));
    if (revision.kind !== 'changed') return revision.kind === 'unchanged';

    const { before, after } = revision;
    if (before?.kind === after?.kind) return true;
    if (after) metrics.notices.inc({ kind: after.kind });
    const reason = after ? 'CloudNotice' : 'CloudNoticeWithdrawn';
    const message = after
      ? `Notice (${after.kind}): ${after.detail}.`
      : `The cloud has withdrawn its notice: ${before?.detail}.`;
    const event = { type: after ? 'Warning' : 'Normal', reason, message } as const;
    void announceOnNode(this.#context, { name, uid }, event, { machine: machine.id });
    return true;
  }
}
