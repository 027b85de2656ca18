/** Steering's writes to Nodes and pods. None is waited for: its result is noted on the `HeldNode`. */
import pLimit from 'p-limit';
import { ApiError } from '../../../activities/kubernetes/api/client.ts';
import { holdOnArrival, moveHold, tolerateHold } from '../../../activities/kubernetes/nodes/hold.ts';
import { findNode } from '../../../activities/kubernetes/nodes/nodes.ts';
import type { MachineRef } from '../../../model/clouds/machine-ref.ts';
import { type Hold, type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';

const RETRY_MS = 2000;
const WRITES_AT_ONCE = 16;
const MAX_FAILURES = 5;

type Context = Pick<TermContext, 'kube' | 'log' | 'now'>;

export interface HeldNode {
  machine: MachineRef;
  node: NodeRecord;
  /** A write is under way, or its effect has not come through the watch yet. */
  busyUntilMs: number;
  /** The API server refuses to add tolerations, for example because a policy engine forbids it. */
  refused?: boolean;
  failures?: number;
}

interface Hooks {
  isHeld: (machineId: string) => boolean;
  /** A Node had changed, so its write may be tried again at once. */
  onConflict: () => void;
}

export class HoldWriter {
  readonly #context: Context;
  readonly #hooks: Hooks;
  /** Two queues, so that a slow admission webhook for pods cannot keep a node tainted. */
  readonly #podWrites = pLimit(WRITES_AT_ONCE);
  readonly #nodeWrites = pLimit(WRITES_AT_ONCE);
  /** Machine ids by pod uid: tolerations that we have added, which the watch may not show yet. */
  readonly #sent = new Map<string, string>();

  constructor(context: Context, hooks: Hooks) {
    this.#context = context;
    this.#hooks = hooks;
  }

  /** The id of the machine whose hold the pod tolerates, or is about to. */
  steeredTo(pod: PodRecord): string | undefined {
    return this.#sent.get(pod.uid) ?? pod.steeredTo;
  }

  /** Call it when a node's hold has ended. */
  forgetUnheld(): void {
    for (const [uid, machineId] of this.#sent) if (!this.#hooks.isHeld(machineId)) this.#sent.delete(uid);
  }

  clearQueues(): void {
    this.#podWrites.clearQueue();
    this.#nodeWrites.clearQueue();
  }

  holdOnArrival(machine: MachineRef, node: NodeRecord): void {
    const { kube, log } = this.#context;
    this.#nodeWrites(() => holdOnArrival(kube, { machine, nodeName: node.name })).catch((error: unknown) =>
      log.warn({ node: node.name }, `Could not cordon the new node for its planned pods: ${messageOf(error)}`),
    );
  }

  addToleration(held: HeldNode, pod: PodRecord): void {
    const { kube, log } = this.#context;
    const { id } = held.machine;
    this.#sent.set(pod.uid, id);
    const write = async () => this.#hooks.isHeld(id) && !held.refused && tolerateHold(kube, pod, id);
    this.#podWrites(write).catch((error: unknown) => {
      this.#sent.delete(pod.uid);
      const passing = !(error instanceof ApiError) || [409, 429].includes(error.code) || error.code >= 500;
      held.failures = (held.failures ?? 0) + 1;
      if (held.refused || (passing && held.failures < MAX_FAILURES)) return;
      held.refused = true;
      log.warn(
        { event: 'SteeringRefused', node: held.node.name },
        `Removing the taint neap.sh/hold, since pod ${podId(pod)} cannot be given its toleration: ${messageOf(error)}`,
      );
    });
  }

  moveHold(held: HeldNode, to: Exclude<Hold, 'new'> | undefined): void {
    const { kube, log } = this.#context;
    const { machine, node } = held;
    held.busyUntilMs = Infinity;
    void this.#nodeWrites(async () => {
      let conflict = false;
      try {
        const live = await findNode(kube, { machine, nodeName: node.name }, { search: false });
        // The workflow may have lifted the hold, and it is never put back.
        if (live && nodeRecord(live).hold === node.hold) conflict = !(await moveHold(kube, live, to));
      } catch (error) {
        log.warn(
          { node: node.name },
          `Could not change the hold (the taint neap.sh/hold or its cordon): ${messageOf(error)}`,
        );
      }
      if (held.busyUntilMs === Infinity) held.busyUntilMs = conflict ? 0 : this.#context.now() + RETRY_MS;
      if (conflict) this.#hooks.onConflict();
    });
  }
}
