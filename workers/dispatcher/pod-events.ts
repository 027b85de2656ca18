import pLimit from 'p-limit';
import { type EventText, recordEvent } from '../../activities/kubernetes/events.ts';
import { ANNOTATION } from '../../model/keys.ts';
import type { PodId, RefusalCause } from '../../model/snapshot.ts';
import { counted } from '../../model/wording.ts';
import type { TermContext } from './context.ts';

const EVENTS_AT_ONCE = 2;
const LONGEST_QUEUE = 10_000;
/** The API server drops an Event after an hour, so one that still holds is written again. */
export const EVENT_REPEAT_MS = 30 * 60_000;

export interface Refusal {
  pod: PodId;
  cause: RefusalCause | 'gang';
  reason: string;
}

/** Tells pods' owners, who will not open Temporal, what is being done for them. */
export class PodEvents {
  readonly #context: TermContext;
  readonly #limit = pLimit(EVENTS_AT_ONCE);
  /** By pod uid. */
  readonly #lastTold = new Map<string, { message: string; atMs: number }>();

  constructor(context: TermContext) {
    this.#context = context;
  }

  /** Returns whether that was news. */
  tell(id: PodId, event: EventText): boolean {
    const pod = this.#context.cache.pods.items.get(id);
    if (!pod || this.#limit.pendingCount >= LONGEST_QUEUE) return false;
    const { namespace, name, uid } = pod;
    const last = this.#lastTold.get(uid);
    if (last?.message === event.message && Date.now() < last.atMs + EVENT_REPEAT_MS) return false;
    this.#lastTold.set(uid, { message: event.message, atMs: Date.now() });
    void this.#limit(() => recordEvent(this.#context, { kind: 'Pod', namespace, name, uid }, event));
    return true;
  }

  /** Says why pods get no node: to each pod, and once for each reason in the log. */
  refuse(refused: readonly Refusal[]): void {
    const news = refused.filter(({ pod, cause, reason }) =>
      this.tell(pod, {
        type: 'Warning',
        reason: 'NoNodeBought',
        message: `No node is bought for this pod: ${reason}`,
        annotations: { [ANNOTATION.cause]: cause },
      }),
    );
    for (const [reason, pods] of Map.groupBy(news, ({ reason }) => reason)) {
      this.#context.log.warn(
        { event: 'NoNodeBought' },
        `No node for ${counted(pods.length, 'pod')} such as ${pods[0]?.pod}: ${reason}`,
      );
    }
  }

  forgetOld(): void {
    for (const [uid, { atMs }] of this.#lastTold) if (atMs + EVENT_REPEAT_MS < Date.now()) this.#lastTold.delete(uid);
  }
}
