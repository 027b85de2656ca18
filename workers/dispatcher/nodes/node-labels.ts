/** Gives Neap's Nodes, in place, the descriptive labels that they did not register with. */
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { ignoring } from '../../../activities/kubernetes/api/client.ts';
import { nodePath } from '../../../activities/kubernetes/nodes/nodes.ts';
import { missingLabels } from '../../../model/catalog/nodes/expected-labels.ts';
import type { Labels } from '../../../model/catalog/offering.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';

/** A Node is looked at whenever it changes. All are looked at this often, for new catalogs and failed writes. */
const LOOK_MS = 30_000;
const FIRST_LOOK_MS = 250;
const WRITES_AT_ONCE = 4;

type Context = Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'signal'>;

export class NodeLabeler {
  readonly #context: Context;
  readonly #catalogs: () => readonly ProfileCatalog[] | undefined;
  /** Two queues, so that a new node does not wait behind a whole cluster of old ones. */
  readonly #heldWrites = pLimit(WRITES_AT_ONCE);
  readonly #writes = pLimit(WRITES_AT_ONCE);
  /** The uids of the Nodes for which a write is under way. */
  readonly #writing = new Set<string>();

  /** `catalogs` gives undefined until they have been read. */
  constructor(context: Context, catalogs: () => readonly ProfileCatalog[] | undefined) {
    this.#context = context;
    this.#catalogs = catalogs;
  }

  /** Whether no pod should be let onto it yet: one that avoids a label would be bound to a node that is about to get it. */
  isDue(node: NodeRecord): boolean {
    return Object.keys(this.#missing(node)).length > 0;
  }

  async run(): Promise<void> {
    const { cache, signal } = this.#context;
    cache.listenUntil(signal, { node: (after) => after && this.#label(after) });
    try {
      for (;;) {
        for (const node of cache.nodes.items.values()) this.#label(node);
        await sleep(this.#catalogs() ? LOOK_MS : FIRST_LOOK_MS, undefined, { signal });
      }
    } finally {
      this.#heldWrites.clearQueue();
      this.#writes.clearQueue();
    }
  }

  #missing(node: NodeRecord): Labels {
    return missingLabels(node, this.#catalogs() ?? [], this.#context.config().cloud);
  }

  #label(node: NodeRecord): void {
    const { kube, log } = this.#context;
    const { name, uid } = node;
    if (this.#writing.has(uid) || !this.isDue(node)) return;
    this.#writing.add(uid);
    const write = () => kube.patch(nodePath(name), { metadata: { uid, labels: this.#missing(node) } });
    void (node.hold ? this.#heldWrites : this.#writes)(write)
      .catch(ignoring(404, 409))
      .catch((error: unknown) => log.warn({ node: name }, `Could not label the node: ${messageOf(error)}`))
      .finally(() => this.#writing.delete(uid));
  }
}
