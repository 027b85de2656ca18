import pLimit from 'p-limit';
import { type EventText, recordNodeEvent, recordPodEvent } from '../../../activities/kubernetes/events.ts';
import { ANNOTATION } from '../../../model/kubernetes/keys.ts';
import { truncated } from '../../../model/text/message-length.ts';
import type { PodId, UnschedulableCause } from '../../../model/snapshot.ts';
import { counted } from '../../../model/text/wording.ts';
import type { TermContext } from '../context.ts';
import { RefusalLog } from '../history/refusal-log.ts';

const EVENTS_AT_ONCE = 2;
const LONGEST_QUEUE = 10_000;
const MAX_LOGGED_REASONS = 20;
/** The API server drops an Event after an hour, so one that still holds is written again. */
export const EVENT_REPEAT_MS = 30 * 60_000;

type Context = Pick<TermContext, 'cache' | 'history' | 'kube' | 'log' | 'now'>;

export interface NoNodeReason {
  pod: PodId;
  cause: UnschedulableCause | 'gang';
  reason: string;
}

/** A line for each reason. Pods of different sizes may each have their own, so only the most common are logged. */
export function refusalLines(refused: readonly NoNodeReason[]): string[] {
  const byReason = [...Map.groupBy(refused, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  const lines = byReason
    .slice(0, MAX_LOGGED_REASONS)
    .map(
      ([reason, pods]) => `No node for ${counted(pods.length, 'pod')} such as ${pods[0]?.pod}: ${truncated(reason)}`,
    );
  const others = byReason.slice(MAX_LOGGED_REASONS).flatMap(([, pods]) => pods);
  if (others.length > 0)
    lines.push(`No node for ${counted(others.length, 'other pod')} either; each has an Event that says why`);
  return lines;
}

/** Records Events on pods, so that their owners can see what Neap does for them without opening Temporal. */
export class PodEvents {
  readonly #context: Context;
  readonly #refusals: RefusalLog;
  readonly #limit = pLimit(EVENTS_AT_ONCE);
  /** By pod uid. */
  readonly #lastTold = new Map<string, { message: string; atMs: number }>();

  constructor(context: Context) {
    this.#context = context;
    this.#refusals = new RefusalLog(context);
  }

  /** Returns whether an Event was queued. One that the pod has had recently is not repeated. A Node may get it too. */
  tell(id: PodId, event: EventText, nodeName?: string): boolean {
    const pod = this.#context.cache.pods.items.get(id);
    if (!pod || this.#limit.pendingCount >= LONGEST_QUEUE) return false;
    const { namespace, name, uid } = pod;
    const last = this.#lastTold.get(uid);
    if (last?.message === event.message && this.#context.now() < last.atMs + EVENT_REPEAT_MS) return false;
    this.#lastTold.set(uid, { message: event.message, atMs: this.#context.now() });
    void this.#limit(() => recordPodEvent(this.#context, { namespace, name, uid }, event));
    const node = this.#context.cache.nodes.items.get(nodeName ?? '');
    if (node) void this.#limit(() => recordNodeEvent(this.#context, node, event));
    return true;
  }

  /** Says why pods get no node: to each pod, and once for each reason in the log and the history. */
  refuse(refused: readonly NoNodeReason[]): void {
    const news = refused.filter(({ pod, cause, reason }) =>
      this.tell(pod, {
        type: 'Warning',
        reason: 'NoNodeBought',
        message: `No node is bought for this pod: ${truncated(reason)}`,
        annotations: { [ANNOTATION.cause]: cause },
      }),
    );
    for (const line of refusalLines(news)) this.#context.log.warn({ event: 'NoNodeBought' }, line);
    this.#refusals.note(news);
  }

  /** Call it every few seconds. */
  forgetOld(): void {
    this.#refusals.flush();
    for (const [uid, { atMs }] of this.#lastTold)
      if (atMs + EVENT_REPEAT_MS < this.#context.now()) this.#lastTold.delete(uid);
  }
}
