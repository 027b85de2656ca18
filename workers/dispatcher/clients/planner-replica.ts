/** A planner thread's copy of the large parts of the cluster, kept up by the changes that the watches see. */
import { isDeepStrictEqual } from 'node:util';
import { Interner } from '../../../model/collections/interner.ts';
import { withoutOwnCost } from '../../../model/kubernetes/pods/deletion-cost.ts';
import { type PodRecord, sharedName } from '../../../model/kubernetes/pods/pod.ts';
import type { Snapshot, SnapshotHeader, SnapshotNode } from '../../../model/snapshot.ts';
import type { SupportingKind } from '../../../model/kubernetes/supporting-objects.ts';

type MirroredKind = 'Pod' | 'Node' | SupportingKind;

/** A change without a record means that the object was deleted. A pod's key is its uid. */
export type Change = [kind: MirroredKind, key: string, record?: unknown];

export type WithHeader<Input> = Omit<Input, 'snapshot'> & { snapshot: SnapshotHeader };

type NodeBody = Pick<SnapshotNode, 'labels' | 'taints' | 'allocatable'>;
export const bodyOf = ({ labels, taints, allocatable }: NodeBody): NodeBody => ({ labels, taints, allocatable });

/**
 * A snapshot header that omits the labels, taints and allocatable of each node for which the replica has the same ones.
 */
export type CompactHeader = Omit<SnapshotHeader, 'nodes'> & { nodes: Omit<SnapshotNode, keyof NodeBody>[] };

export function compactHeader(header: SnapshotHeader, mirrored: ReadonlyMap<string, NodeBody>): CompactHeader {
  const nodes = header.nodes.map((node) => {
    const { name, labels, taints, allocatable, state, plannedPods, profile } = node;
    const known = mirrored.get(name);
    const same = known?.labels === labels && known.taints === taints && known.allocatable === allocatable;
    return same ? { name, state, plannedPods, profile } : node;
  });
  return { ...header, nodes };
}

/**
 * Sending pods to a thread duplicates the objects that they share, which costs memory and defeats the planner's caches.
 * This shares them again.
 */
function sharer<T extends object>(signatureOf: (value: T) => string): (value: T) => T {
  const known = new Interner<T>();
  return (value) => known.get(signatureOf(value), () => value);
}

const differOnlyInOwnCost = (a: PodRecord | undefined, b: PodRecord | undefined) =>
  isDeepStrictEqual(withoutOwnCost(a), withoutOwnCost(b));

export class PlannerReplica {
  #version = 0;
  readonly #pods = new Map<string, PodRecord>();
  readonly #nodes = new Map<string, NodeBody>();
  readonly #objects = new Map<SupportingKind, Map<string, unknown>>();
  readonly #shape = sharer<PodRecord['shape']>(({ key }) => key);
  readonly #labels = sharer<PodRecord['labels']>((labels) => JSON.stringify(labels));
  readonly #workload = sharer<NonNullable<PodRecord['workload']>>(({ id }) => id);

  /** Goes up with each change that makes a difference. A Node's heartbeat or Neap's own deletion cost makes none. */
  get version(): number {
    return this.#version;
  }

  apply(changes: readonly Change[]): void {
    for (const [kind, key, sent] of changes) {
      const store = this.#storeOf(kind);
      const before = store.get(key);
      const record = kind === 'Pod' && sent ? this.#shared(sent as PodRecord, key) : sent;
      if (isDeepStrictEqual(record, before)) continue;
      if (kind !== 'Pod' || !differOnlyInOwnCost(record as PodRecord, before as PodRecord)) this.#version++;
      if (record === undefined) store.delete(key);
      else store.set(key, record);
    }
  }

  complete(header: CompactHeader): Snapshot {
    const nodes = header.nodes.map((node) => ({ ...this.#nodes.get(node.name), ...node }) as SnapshotNode);
    const objects = this.#objects.entries().map(([kind, store]) => [kind, [...store.values()]] as const);
    return { ...header, nodes, bound: [...this.#pods.values()], objects: Object.fromEntries(objects) };
  }

  #storeOf(kind: MirroredKind): Map<string, unknown> {
    if (kind === 'Pod' || kind === 'Node') return kind === 'Pod' ? this.#pods : this.#nodes;
    if (!this.#objects.has(kind)) this.#objects.set(kind, new Map());
    return this.#objects.get(kind)!;
  }

  #shared(pod: PodRecord, uid: string): PodRecord {
    // The instance that is, or is about to be, the key in the store.
    pod.uid = this.#pods.get(uid)?.uid ?? uid;
    pod.namespace = sharedName(pod.namespace);
    pod.nodeName &&= sharedName(pod.nodeName);
    pod.daemonSet &&= sharedName(pod.daemonSet);
    pod.shape = this.#shape(pod.shape);
    pod.labels = this.#labels(pod.labels);
    pod.workload &&= this.#workload(pod.workload);
    return pod;
  }
}
