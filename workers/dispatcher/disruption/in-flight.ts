import type { Disruption, DisruptionResult } from '../../../model/messages/disruption.ts';
import { actionOf, keepsNode, outcomeOf } from '../../../model/disruption/reasons.ts';
import { counted, someOf } from '../../../model/text/wording.ts';
import { disruptionWorkflowId } from '../../../model/messages/names.ts';
import type { TermContext } from '../context.ts';
import { resultOf } from '../clients/temporal.ts';

/**
 * How long the nodes of a finished disruption are left alone. A rollback may leave no mark on a Node, and the same
 * disruption would be chosen again at once.
 */
const REST_MS = 15_000;

type Context = Pick<TermContext, 'fleet' | 'log' | 'metrics' | 'now' | 'signal' | 'temporal'>;

/** The disruptions that the fleet has admitted, until their workflows end. */
export class InFlightDisruptions {
  /** The ids of those that have ended, which the next commit reports to the fleet. */
  readonly #ended: string[] = [];
  readonly #disruptions = new Map<string, Disruption>();
  /** By machine id. */
  readonly #restingUntilMs = new Map<string, number>();
  readonly #context: Context;
  readonly #onEnd: () => void;

  constructor(context: Context, onEnd: () => void) {
    this.#context = context;
    this.#onEnd = onEnd;
    for (const disruption of context.fleet.takeover.moves) this.#track(disruption);
  }

  /** The oldest first. */
  get all(): Disruption[] {
    return [...this.#disruptions.values()];
  }

  /** The ids of those that have ended since the last call. */
  takeEnded(): string[] {
    return this.#ended.splice(0);
  }

  isResting(machineId: string): boolean {
    return this.#context.now() < (this.#restingUntilMs.get(machineId) ?? 0);
  }

  admitted(disruption: Disruption): void {
    const { id, reason, why, members } = disruption;
    this.#context.log.info(
      { event: 'MoveStarted', workflowId: disruptionWorkflowId(id), reason },
      `${actionOf(reason)} ${someOf(members.map(({ nodeName }) => nodeName))}: ${why}`,
    );
    this.#track(disruption);
  }

  #track(disruption: Disruption): void {
    this.#disruptions.set(disruption.id, disruption);
    const notAfterMs = () => disruption.notAfterMs;
    resultOf<DisruptionResult | undefined>(
      this.#context,
      disruptionWorkflowId(disruption.id),
      notAfterMs,
      () => undefined,
    ).then(
      (result) => this.#finish(disruption, result),
      () => undefined,
    );
  }

  #finish({ id, reason, members }: Disruption, result: DisruptionResult | undefined): void {
    const { log, metrics } = this.#context;
    const nowMs = this.#context.now();
    this.#disruptions.delete(id);
    this.#ended.push(id);
    for (const [machineId, untilMs] of this.#restingUntilMs)
      if (untilMs < nowMs) this.#restingUntilMs.delete(machineId);
    for (const { machineId } of members) this.#restingUntilMs.set(machineId, nowMs + REST_MS);

    const done = (keepsNode(reason) ? result?.rebalanced : result?.removed)?.length ?? 0;
    const outcome = outcomeOf(reason);
    metrics.removals.inc({ reason, outcome }, done);
    metrics.removals.inc({ reason, outcome: 'kept' }, members.length - done);
    const kept = result
      ? Object.entries(result.kept).map(([name, why]) => `${name} stays. ${why}`)
      : ['Its workflow was stopped.'];
    log[done < members.length ? 'warn' : 'info'](
      { event: 'MoveEnded', workflowId: disruptionWorkflowId(id), reason },
      [
        `${outcome[0]!.toUpperCase()}${outcome.slice(1)} ${done} of ${counted(members.length, 'node')}.`,
        ...kept.slice(0, 3),
      ].join(' '),
    );
    this.#onEnd();
  }
}
