import { condition, log, patched } from '@temporalio/workflow';
import type { NodePolicy, NodeView } from '../../activities/kubernetes/nodes/sync.ts';
import type { NodeTarget } from '../../activities/kubernetes/nodes/nodes.ts';
import type { RemovalTarget } from '../../activities/kubernetes/drain/removal-check.ts';
import type { MachineRef } from '../../model/clouds/machine-ref.ts';
import type { Millis } from '../../model/text/duration.ts';
import { keepsNode } from '../../model/disruption/reasons.ts';
import type { HistoryEntry } from '../../model/history/entry.ts';
import type { NodeReport } from '../../model/messages/disruption.ts';
import type { NodeInput, NodeStatus } from '../../model/messages/node.ts';
import type { NodePhase } from '../../model/kubernetes/node.ts';
import { isForeignId } from '../../model/migration/foreign-machine.ts';
import { kubernetes, shouldContinueAsNew, pollDelay } from '../calls.ts';
import { showDetails, timerFor } from '../details.ts';
import { type Drain, type DrainRequest, knownUid, type NodeState } from './state.ts';
import { describeMark } from '../../model/stored/mark.ts';
import { timeUntil } from '../marks.ts';
import { dropEndedWishes, forgetWritten, keepMarksOf, markEndMs, marksInForce } from './marks.ts';
import type { EventText } from '../../activities/kubernetes/events.ts';
import { indexNode } from './search-attributes.ts';

const syncActivity = ({ drain }: NodeState) => (keepsNode(drain?.cause) ? 'syncStayingNode' : 'syncNode');

/** A node workflow's state, and the steps that all of its phases share. */
export class NodeContext {
  readonly input: NodeInput;
  readonly state: NodeState;
  /** Called within the read that finds a new Node in a node group, so that no step goes on with it. */
  onNewNode: () => void = () => undefined;
  #syncing = false;

  constructor(input: NodeInput, carried: NodeState | undefined) {
    this.input = input;
    this.state = carried ?? {
      machine: 'running',
      machineInDoubt: input.adopted,
      started: input.adopted ? undefined : false,
      awaitedSinceMs: Date.now(),
      wishes: {},
      events: [],
      reports: [],
      woken: true,
      turn: 0,
    };
  }

  get machine(): MachineRef {
    const { createdAtMs } = this.state;
    return createdAtMs ? { ...this.input.machine, createdAtMs } : this.input.machine;
  }

  get phase(): NodePhase {
    const { machine, node, drain, started } = this.state;
    if (machine === 'gone' || machine === 'terminating') return machine;
    if (!node) return 'registering';
    if (drain) return drain.step;
    return started ? 'ready' : 'initializing';
  }

  /** Neap did not buy the node, so its drain ends with a cordon. */
  get isForeign(): boolean {
    return isForeignId(this.input.machine.id);
  }

  get protectedBy(): string | undefined {
    return this.state.wishes.protect ? 'the protect signal' : this.state.node?.protectedBy;
  }

  get paused(): boolean {
    return this.state.wishes.pause ?? this.state.node?.paused ?? false;
  }

  get status(): NodeStatus {
    const { nodeName, waitingFor, lastRefusal, emptied, woken, request, drain } = this.state;
    const caughtUp = !woken && !this.#syncing && (!request || this.state.turn > 0);
    return {
      phase: this.phase,
      nodeName,
      waitingFor,
      removal: drain && { why: drain.reason, sinceMs: drain.sinceMs, ...(keepsNode(drain.cause) && { stays: true }) },
      protectedBy: this.protectedBy,
      paused: this.paused,
      ...marksInForce(this.state),
      caughtUp,
      lastRefusal,
      emptied,
      deletionBlocker: request?.blocker,
    };
  }

  target(): NodeTarget {
    const { machine } = this;
    const profile = this.state.node?.profile;
    return { machine: profile === undefined ? machine : { ...machine, profile }, nodeName: this.state.nodeName };
  }

  removalTarget({
    cause,
    forceAtMs,
    overrides,
    pods,
  }: Pick<DrainRequest, 'cause' | 'forceAtMs' | 'overrides' | 'pods'>): RemovalTarget {
    return { ...this.target(), nodeUid: this.state.node?.uid, cause, forceAtMs, overrides, pods };
  }

  wake(change: Partial<NodeState> = {}): void {
    Object.assign(this.state, { woken: true, turn: 0, ...change });
  }

  /** Requests a drain. It takes over from a voluntary one in progress, which would be rolled back more easily. */
  requestDrain(
    cause: 'operator' | 'foreign-drain' | 'interruption',
    reason: string,
    overrides?: DrainRequest['overrides'],
  ): void {
    const { state } = this;
    const current = state.drain ?? state.request;
    if (state.machine !== 'running' || current?.cause === 'interruption') return;
    // Only some of its pods, or none, have been checked and given capacity elsewhere.
    if (state.drain && keepsNode(state.drain.cause))
      Object.assign(state.drain, { step: 'retiring', closed: false, fewestPods: undefined });
    if (current)
      Object.assign(current, { cause, reason, overrides, notAfterMs: undefined, turn: true, released: false });
    if (state.drain && cause === 'interruption') state.drain.step = 'draining';
    this.wake({ request: current ? state.request : { cause, reason, overrides }, lastRefusal: undefined });
  }

  noteTerminating(): void {
    const { state, input } = this;
    if (state.machine !== 'running' || !state.drain) return;
    state.machine = 'terminating';
    this.queueReport(state.drain, 'removed');
    this.report('Terminating', `Terminating machine ${input.machine.id}: ${state.drain.reason}.`);
  }

  noteEmptied(drain: Drain, removal: string): void {
    Object.assign(this.state, { drain: undefined, emptied: removal });
    this.queueReport(drain, 'removed');
    this.record({ kind: 'removal', what: 'Emptied and cordoned the node', reason: drain.reason, cause: drain.cause });
    this.report('Emptied', `The node is cordoned and empty. ${removal}`);
  }

  /** Queues a report to the disruption or gang workflow that asked for the removal. The main loop sends it. */
  queueReport(
    { moveId, gangId }: Pick<DrainRequest, 'moveId' | 'gangId'>,
    outcome: NodeReport['outcome'],
    detail?: string,
  ): void {
    if (moveId !== undefined) this.state.reports.push({ moveId, outcome, detail });
    if (gangId !== undefined) this.state.reports.push({ gangId, outcome, detail });
  }

  /**
   * Reads the Node and updates it to match the state. With `search`, all Nodes are listed before it counts as missing.
   */
  async sync({ search = false } = {}): Promise<NodePolicy> {
    const { state } = this;
    const before = state.node;
    dropEndedWishes(state);
    const written = { wishes: { ...state.wishes }, marks: { ...state.marks } };
    const { answers } = state;
    state.answers = undefined;
    state.woken = false;
    this.#syncing = true;
    const { node, policy } = await kubernetes('Read the Node, and bring it up to date')[syncActivity(state)](
      {
        ...this.target(),
        search: search || before !== undefined,
        knownUid: knownUid(state),
        leaving: state.machine === 'terminating' ? 'terminating' : state.drain?.step,
        cause: state.drain?.cause,
        started: state.started,
        ...written,
        gaveUp: state.gaveUp,
        release: Date.now() >= (state.releaseAtMs ?? Infinity),
        answers,
        events: state.events.splice(0),
      },
      { entries: state.entries?.splice(0) ?? [], known: before },
    );
    this.#syncing = false;
    Object.assign(state, { node, policy });

    if (node) {
      Object.assign(state, { nodeName: node.name, started: node.started, gaveUp: undefined, lost: undefined });
      state.lastUid = node.uid;
      forgetWritten(state, written);
      if (node.isNew) this.onNewNode();
      if (node.interruption !== undefined) this.requestDrain('interruption', node.interruption);
    }
    if (before && before.uid !== node?.uid) this.#noteLoss(before);
    this.#noteDeletion(node);
    if (before && (!node || (before.ready && !node.ready))) state.machineInDoubt = true;
    this.show();
    return policy;
  }

  log(event: string, message: string, level: 'info' | 'warn' = 'info'): void {
    log[level](message, { event, node: this.state.nodeName, machine: this.input.machine.id });
  }

  /** Queues an entry for `neap history`. */
  record(entry: Omit<HistoryEntry, 'atMs'>): void {
    (this.state.entries ??= []).push({ atMs: Date.now(), node: this.state.nodeName, ...entry });
  }

  /** Writes a log line, and queues an Event on the Node. */
  report(reason: string, message: string, type: EventText['type'] = 'Normal'): void {
    this.log(reason, message, type === 'Normal' ? 'info' : 'warn');
    this.state.events.push({ type, reason, message });
    this.state.woken = true;
  }

  /** Waits for a signal, or for `timeout` if one is given. Returns how much of the timeout has passed. */
  async wait(waitingFor: string, timeout?: Millis): Promise<Millis> {
    const { state } = this;
    const startMs = Date.now();
    this.show(waitingFor);
    const interrupted = () => state.woken || state.machineInDoubt || state.reports.length > 0 || shouldContinueAsNew();
    const endMs = markEndMs(state);
    if (endMs !== undefined && timeUntil(endMs) <= (timeout ?? Infinity) && !interrupted()) {
      if (!(await condition(interrupted, timeUntil(endMs), timerFor('the pause or protection to end')))) this.wake();
    } else if (timeout === undefined) await condition(interrupted);
    else if (!interrupted()) await condition(interrupted, Math.max(timeout, 1), timerFor(waitingFor));
    return Math.min(Date.now() - startMs, timeout ?? 0);
  }

  /** Waits a little longer each time that it is called with nothing new in between. */
  poll(waitingFor: string, latestMs = Infinity): Promise<Millis> {
    if (waitingFor !== this.state.waitingFor) this.state.turn = 0;
    return this.wait(waitingFor, Math.min(pollDelay(this.state.turn++), timeUntil(latestMs)));
  }

  show(waitingFor?: string): void {
    const { state, input } = this;
    state.waitingFor = waitingFor ?? state.waitingFor;
    const { protection, pause } = marksInForce(state);
    showDetails({
      Why: input.reason,
      Node: state.nodeName,
      Phase: this.phase + (this.paused ? ` (paused${describeMark(pause)})` : ''),
      [keepsNode(state.drain?.cause) ? 'Tainted because' : `Being ${this.isForeign ? 'emptied' : 'removed'} because`]:
        state.drain?.reason,
      'Waiting for': state.waitingFor,
      'Protected by': this.protectedBy && this.protectedBy + describeMark(protection),
      'Last drain': state.lastRefusal,
      Signals: state.machine === 'running' ? 'protect, unprotect, pause, resume, drain, hookDone' : undefined,
    });
    indexNode(input.machine, {
      nodeName: state.nodeName,
      phase: this.phase,
      isProtected: this.protectedBy !== undefined,
    });
  }

  end(outcome: string): string {
    this.log('Ended', outcome);
    showDetails({ Why: this.input.reason, Node: this.state.nodeName, Phase: this.phase, Outcome: outcome });
    return outcome;
  }

  /** A deleted Node is drained as if an operator had asked, whoever's finalizer keeps it. */
  #noteDeletion(node: NodeView | undefined): void {
    if (!node?.deleting) return;
    const { state } = this;
    const current = state.drain ?? state.request;
    // Neap or the pool deletes an emptied Node as a step of its removal.
    const expected = state.drain?.emptiedUid === node.uid || state.drain?.handedOver;
    if (state.machine !== 'running' || current?.nodeDeleted || current?.cause === 'interruption' || expected) return;
    if (!patched('drain-deleted-node')) return;
    this.requestDrain('operator', 'its Node was deleted');
    Object.assign(state.drain ?? state.request ?? {}, { nodeDeleted: true });
    // A cloud's controller deletes the Node of a machine that has ended.
    state.machineInDoubt = true;
  }

  /**
   * The protect and pause annotations were deleted with the Node. They still apply to the machine, and are written to
   * the new Node if the kubelet registers again.
   */
  #noteLoss(lost: NodeView): void {
    const { state } = this;
    keepMarksOf(state, lost);
    // With the Node gone, nothing could see the pods that the request was waiting for.
    if (state.request?.nodeDeleted && state.request.cause === 'operator') state.request = undefined;
    Object.assign(state, {
      started: false,
      lost: lost.started && !state.node ? { name: lost.name } : undefined,
      awaitedSinceMs: Date.now(),
      woken: state.woken || state.node !== undefined,
    });
  }
}
