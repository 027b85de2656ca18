import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  type Gang,
  type GangResult,
  subjectKey,
  type GangReadiness,
  gangReadinessSignal,
} from '../../../model/messages/gang.ts';
import { gangWorkflowId } from '../../../model/messages/names.ts';
import type { TermContext } from '../context.ts';
import { askTemporal, resultOf } from '../clients/temporal.ts';

const RESEND_MS = 250;

type Context = Pick<TermContext, 'config' | 'fleet' | 'now' | 'signal' | 'temporal'>;

export interface AdmittedGang {
  gang: Gang;
  /** Once its workflow has ended. */
  result?: GangResult;
  readiness?: GangReadiness;
  sending?: boolean;
}

/** Whether machines may still be bought for it. */
export const isGathering = ({ gang, result }: AdmittedGang, nowMs: number): boolean =>
  !result && nowMs < gang.deadlineMs;

/**
 * The gangs that the fleet has admitted. The fleet keeps a failed gang until its request or application may try again,
 * so a new leader waits too.
 */
export class AdmittedGangs {
  readonly #bySubject = new Map<string, AdmittedGang>();
  readonly #byId = new Map<string, AdmittedGang>();
  readonly #context: Context;
  readonly #onEnd: () => void;

  constructor(context: Context, onEnd: () => void) {
    this.#context = context;
    this.#onEnd = onEnd;
    for (const gang of context.fleet.takeover.gangs) this.track(gang);
  }

  /** By `subjectKey`. */
  get all(): ReadonlyMap<string, AdmittedGang> {
    return this.#bySubject;
  }

  isOpen(gangId: string | undefined): boolean {
    const attempt = this.#byId.get(gangId ?? '');
    return attempt !== undefined && !attempt.result;
  }

  /** Whether the gang has failed or was withdrawn, so that its machines are being removed or have been. */
  isGivenUp(gangId: string | undefined): boolean {
    const attempt = this.#byId.get(gangId ?? '');
    if (!attempt || attempt.result) return attempt?.result?.outcome === 'given-up';
    return !isGathering(attempt, this.#context.now()) || attempt.readiness?.kind === 'withdrawn';
  }

  track(gang: Gang): AdmittedGang {
    const known = this.#byId.get(gang.id);
    if (known) return known;
    const attempt: AdmittedGang = { gang };
    this.#bySubject.set(subjectKey(gang.subject), attempt);
    this.#byId.set(gang.id, attempt);
    const stopped = (): GangResult => ({
      outcome: 'given-up',
      detail: 'Its workflow was stopped.',
      restUntilMs: this.#context.now() + this.#context.config().gangs.retryAfter,
    });
    resultOf(this.#context, gangWorkflowId(gang.id), () => gang.deadlineMs, stopped).then(
      (result) => {
        attempt.result = result;
        this.#onEnd();
      },
      () => undefined,
    );
    return attempt;
  }

  /** The ids of those that the fleet may forget. */
  takeEnded(): string[] {
    const ended = [...this.#bySubject].filter(([, { result }]) => result && this.#context.now() >= result.restUntilMs);
    for (const [key, { gang }] of ended) {
      this.#bySubject.delete(key);
      this.#byId.delete(gang.id);
    }
    if (ended.length > 0) this.#onEnd();
    return ended.map(([, { gang }]) => gang.id);
  }

  /**
   * Sends the gang's readiness to its workflow. `whole` and `withdrawn` are sent even if unchanged, because the
   * workflow checks them against the cluster and may disagree.
   */
  tell(attempt: AdmittedGang, readiness: GangReadiness): void {
    if ((readiness.kind === 'coming' || readiness.kind === 'short') && isDeepStrictEqual(readiness, attempt.readiness))
      return;
    attempt.readiness = readiness;
    if (!attempt.sending) void this.#send(attempt);
  }

  async #send(attempt: AdmittedGang): Promise<void> {
    const { temporal, signal } = this.#context;
    const handle = temporal.workflow.getHandle(gangWorkflowId(attempt.gang.id));
    attempt.sending = true;
    for (
      let sent: GangReadiness | undefined;
      attempt.readiness !== sent && isGathering(attempt, this.#context.now()) && !signal.aborted;
    ) {
      const { readiness } = attempt;
      try {
        if (readiness) await askTemporal(temporal, signal, () => handle.signal(gangReadinessSignal, readiness));
        sent = readiness;
      } catch {
        // The fleet starts the workflow just after it has answered.
        await sleep(RESEND_MS);
      }
    }
    attempt.sending = false;
  }
}
