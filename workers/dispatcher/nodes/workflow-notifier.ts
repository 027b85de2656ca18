import pLimit from 'p-limit';
import { keepsNode } from '../../../model/disruption/reasons.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { needsFinalizer } from '../../../model/kubernetes/finalizer.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { nodeStartOptions, observedSignal } from '../../../model/messages/node.ts';
import { hasStarted, type NodeRecord } from '../../../model/kubernetes/node.ts';
import type { TermContext } from '../context.ts';
import { askTemporal, wakeNode } from '../clients/temporal.ts';
import { hasNodeGroups } from '../../../model/clouds/names.ts';

const SIGNALS_AT_ONCE = 8;
const RETRY_MS = 5000;
const LAUNCH_WAIT_MS = 500;
const LONGEST_LAUNCH_WAIT_MS = 10_000;

type Context = Pick<TermContext, 'cache' | 'config' | 'log' | 'now' | 'signal' | 'temporal'>;

/** Wakes a node's workflow when something that it cares about has changed, so that no workflow has to poll. */
export class WorkflowNotifier {
  readonly #context: Context;
  readonly #limit = pLimit(SIGNALS_AT_ONCE);
  /** By machine id. Signals that pile up for one machine become one. */
  readonly #queued = new Map<string, { machine: MachineRef; nodeName: string }>();
  readonly #isAwaited: (machine: MachineRef) => boolean;

  constructor(context: Context, isAwaited: (machine: MachineRef) => boolean) {
    this.#context = context;
    this.#isAwaited = isAwaited;
  }

  /**
   * At the start of a term. A ready node's workflow needs no signal, because it reads the live Node before each
   * destructive step.
   */
  catchUp(): void {
    const { cache, config } = this.#context;
    for (const node of cache.nodes.items.values()) {
      const unsettled =
        !hasStarted(node) ||
        node.notice?.kind === 'interruption' ||
        node.deleting ||
        node.hooks?.point === 'before-drain';
      // A node that stays may have lost its taint while scaling was stopped.
      if (unsettled || keepsNode(node.leavingFor) || needsFinalizer(node, config().cloud)) this.#notify(node);
    }
  }

  onNode(after: NodeRecord | undefined, before: NodeRecord | undefined): void {
    if (after && before && this.#digest(after) === this.#digest(before)) return;
    if (before && before.uid !== after?.uid && before.phase !== 'terminating') this.#notify(before);
    if (after) this.#notify(after);
    // Its workflow puts the label back, unless the dispatcher may have removed it to let go of the Node.
    const lostLabel = after && before?.uid === after.uid && !(LABEL.profile in after.labels);
    if (lostLabel && !hasNodeGroups(this.#context.config().cloud)) this.#notify(before);
  }

  /** Heartbeats, and the phase that the workflow itself writes, leave this unchanged. */
  #digest(node: NodeRecord): string {
    const usable = this.#context.cache.awaitedOf(node) === undefined;
    return JSON.stringify([
      node.uid,
      node.providerId,
      node.labels[LABEL.profile],
      usable,
      hasStarted(node) && !node.ready,
      node.protectedBy,
      node.paused,
      node.markEndMs,
      node.hooks?.awaited.length,
      node.notice?.kind === 'interruption',
      node.deleting,
      hasStarted(node) && needsFinalizer(node, this.#context.config().cloud),
    ]);
  }

  #notify(node: NodeRecord): void {
    const machine = claimedMachine(node);
    if (machine) this.#enqueue(machine, node.name);
  }

  #enqueue(machine: MachineRef, nodeName: string): void {
    const { signal, log } = this.#context;
    if (signal.aborted) return;
    const waiting = this.#queued.has(machine.id);
    this.#queued.set(machine.id, { machine, nodeName });
    if (waiting) return;
    this.#limit(() => this.#send(machine.id)).catch((error: unknown) => {
      log.debug(`Could not tell the workflow of ${nodeName} to look again: ${messageOf(error)}`);
      setTimeout(() => this.#enqueue(machine, nodeName), RETRY_MS).unref();
    });
  }

  async #send(machineId: string): Promise<void> {
    const { temporal, cache, signal } = this.#context;
    const queued = this.#queued.get(machineId);
    this.#queued.delete(machineId);
    if (!queued) return;
    const { machine, nodeName } = queued;
    if (await wakeNode(this.#context, machineId, { nodeName })) return;

    // A workflow that has just ended is not brought back by a late signal. Were it needed, the sweep would start it.
    const node = cache.nodes.items.get(nodeName);
    if (node?.providerId !== machine.providerId || node.phase === 'terminating') return;
    if (this.#isAwaited(machine)) {
      // Its launch is about to start the workflow, with the reason why it was bought. The older the Node is, the busier
      // Temporal must be, so the wait grows with its age.
      const waitMs = Math.min(
        LAUNCH_WAIT_MS + Math.max(this.#context.now() - node.createdMs, 0) / 2,
        LONGEST_LAUNCH_WAIT_MS,
      );
      return void setTimeout(() => this.#enqueue(machine, nodeName), waitMs).unref();
    }
    const options = nodeStartOptions({
      machine,
      reason: 'Adopted: its Node was seen without a workflow.',
      adopted: true,
    });
    await askTemporal(temporal, signal, () =>
      temporal.workflow.signalWithStart('node', { ...options, signal: observedSignal, signalArgs: [{ nodeName }] }),
    );
  }
}
