/**
 * On a cloud with node groups: gives each Node of an enabled group Neap's labels, and lets go of the Nodes of a group
 * that is no longer enabled.
 */
import { aborted } from 'node:util';
import type { V1Node } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { ignoring } from '../../../activities/kubernetes/api/client.ts';
import { releaseNode } from '../../../activities/kubernetes/nodes/release.ts';
import { nodePath } from '../../../activities/kubernetes/nodes/nodes.ts';
import type { Labels } from '../../../model/catalog/offering.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import { hasNodeGroups } from '../../../model/clouds/names.ts';
import { groupNodeLabels, labelsToRelease } from '../../../model/clouds/node-groups/adoption.ts';
import { ANNOTATION, LABEL } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { wakeNode } from '../clients/temporal.ts';
import type { TermContext } from '../context.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';

const WRITES_AT_ONCE = 8;

type Tracker = Pick<LaunchTracker, 'hasPool' | 'instanceType' | 'listCloud' | 'machines' | 'onListed'>;

export class GroupNodes {
  readonly #context: TermContext;
  readonly #tracker: Tracker;
  /** Two queues, so that a new node does not wait behind a whole cluster that is being adopted. */
  readonly #arrivals = pLimit(WRITES_AT_ONCE);
  readonly #others = pLimit(WRITES_AT_ONCE);
  /** The uids of the Nodes for which a write is under way. */
  readonly #writing = new Set<string>();
  /** By uid: since when the cloud has not listed the Node's group. */
  #unlistedMs = new Map<string, number>();

  constructor(context: TermContext, tracker: Tracker) {
    this.#context = context;
    this.#tracker = tracker;
  }

  async run(): Promise<void> {
    const { cache, config, signal } = this.#context;
    if (!hasNodeGroups(config().cloud)) return;
    cache.listenUntil(signal, { node: (after, before) => after && this.#onNode(after, before) });
    this.#tracker.onListed(() => this.#review());
    this.#review();
    await aborted(signal, this);
    this.#arrivals.clearQueue();
    this.#others.clearQueue();
  }

  #onNode(node: NodeRecord, before: NodeRecord | undefined): void {
    const id = machineIdOf(node.providerId);
    this.#label(node);
    // A listing that fails is reported by the leader's own.
    if (id !== undefined && node.providerId !== before?.providerId && !this.#tracker.machines.has(id))
      this.#tracker.listCloud().catch(() => undefined);
  }

  #review(): void {
    const { cache, config, now } = this.#context;
    const before = this.#unlistedMs;
    this.#unlistedMs = new Map();
    for (const node of cache.nodes.items.values()) {
      const group = node.labels[LABEL.pool];
      if (this.#label(node) || group === undefined || this.#tracker.hasPool(group)) continue;
      const sinceMs = before.get(node.uid) ?? now();
      this.#unlistedMs.set(node.uid, sinceMs);
      // Its workflow ends first, and rolls a drain back. The labels outlast a server that briefly lists no groups.
      if (!before.has(node.uid)) this.#write(node, () => this.#endWorkflow(node));
      else if (now() >= sinceMs + config().launch.cloudLag) this.#write(node, () => this.#release(node, group));
    }
  }

  /** Says whether the Node is of one of Neap's machines. */
  #label(node: NodeRecord): boolean {
    const machine = this.#tracker.machines.get(machineIdOf(node.providerId) ?? '');
    const profile = this.#context.config().profiles.find(({ name }) => name === machine?.profile);
    if (!machine || !profile) return machine !== undefined;
    const labels = groupNodeLabels(machine, profile, this.#tracker.instanceType(machine.instanceType));
    if (Object.entries(labels).some(([key, value]) => node.labels[key] !== value))
      this.#write(node, () => this.#patch(node, { labels }));
    return true;
  }

  #endWorkflow({ providerId }: NodeRecord): Promise<unknown> {
    return wakeNode(this.#context, machineIdOf(providerId) ?? '', { machineInDoubt: true });
  }

  /** The labels go last, since they are what brings a later leader back to the Node. */
  async #release(node: NodeRecord, group: string): Promise<void> {
    const none = (keys: readonly string[]) => Object.fromEntries(keys.map((key) => [key, null]));
    await releaseNode(this.#context, node.name);
    const live = await this.#context.kube.get<V1Node>(nodePath(node.name));
    if (!live) return;
    await this.#patch(node, {
      labels: none(labelsToRelease(live)),
      annotations: none([ANNOTATION.phase, ANNOTATION.leaving, ANNOTATION.why]),
    });
    this.#context.log.info(
      { event: 'NodeReleased', node: node.name },
      `Leaving the node alone: its group, ${group}, is no longer one that Neap scales`,
    );
  }

  #patch({ name, uid }: NodeRecord, metadata: Record<string, Labels | Record<string, null>>): Promise<unknown> {
    return this.#context.kube.patch(nodePath(name), { metadata: { uid, ...metadata } }).catch(ignoring(404, 409));
  }

  /** A write that fails is made again after the next listing. */
  #write({ name, uid, createdMs }: NodeRecord, write: () => Promise<unknown>): void {
    const { config, log, now, signal } = this.#context;
    if (this.#writing.has(uid) || signal.aborted) return;
    this.#writing.add(uid);
    void (now() < createdMs + config().launch.cloudLag ? this.#arrivals : this.#others)(write)
      .catch((error: unknown) => log.warn({ node: name }, `Could not update the node's labels: ${messageOf(error)}`))
      .finally(() => this.#writing.delete(uid));
  }
}
