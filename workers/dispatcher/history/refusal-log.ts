import type { NewEntry } from '../../../activities/history/recorder.ts';
import { getOrCreate } from '../../../model/collections/get-or-create.ts';
import type { PodId } from '../../../model/snapshot.ts';
import { counted, someOf } from '../../../model/text/wording.ts';
import type { TermContext } from '../context.ts';
import { namedPods } from './named-pods.ts';

/** At a limit, pods may be refused in every round. Those of one such period share their entries. */
const PERIOD_MS = 60_000;
const MOST_REASONS = 20;
const OTHER_REASONS = { cause: undefined, reason: "for other reasons, which the pods' Events give" };

type Context = Pick<TermContext, 'cache' | 'history' | 'now'>;

interface Refusal {
  pod: PodId;
  cause?: string;
  reason: string;
}

/** Records the pods for which Neap itself buys no node. */
export class RefusalLog {
  readonly #context: Context;
  /** By reason. */
  readonly #unrecorded = new Map<string, { atMs: number; cause?: string; pods: Set<PodId> }>();
  /** The reasons that have had an entry in this period. */
  readonly #recent = new Set<string>();
  #periodEndsMs = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  note(refused: readonly Refusal[]): void {
    const atMs = this.#context.now();
    for (const refusal of refused) {
      const hasRoom = this.#unrecorded.size < MOST_REASONS || this.#unrecorded.has(refusal.reason);
      const { cause, reason } = hasRoom ? refusal : OTHER_REASONS;
      getOrCreate(this.#unrecorded, reason, () => ({ atMs, cause, pods: new Set<PodId>() })).pods.add(refusal.pod);
    }
    this.flush();
  }

  /** Call it often. A new reason is recorded at once, and one that has an entry already when its period ends. */
  flush(): void {
    const { cache, history, now } = this.#context;
    if (now() >= this.#periodEndsMs) {
      this.#recent.clear();
      this.#periodEndsMs = now() + PERIOD_MS;
    }
    const entries: NewEntry[] = [];
    for (const [reason, { atMs, cause, pods }] of this.#unrecorded) {
      if (this.#recent.has(reason) || this.#recent.size > MOST_REASONS) continue;
      this.#recent.add(reason);
      this.#unrecorded.delete(reason);
      const what = `Bought no node for ${counted(pods.size, 'pod')}: ${someOf([...pods])}`;
      entries.push({ atMs, kind: 'refusal', what, reason, cause, ...namedPods(cache, [...pods]) });
    }
    void history.record(...entries);
  }
}
