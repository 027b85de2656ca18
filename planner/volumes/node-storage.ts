/** The room for new volumes on each node, and on the nodes that could be bought. */
import { type Labels, typeNameOf } from '../../model/catalog/offering.ts';
import { LabelIndex } from '../../model/collections/label-index.ts';
import { sumOf } from '../../model/collections/sums.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type DaemonSetRecord, podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import { type Selector, selects } from '../../model/kubernetes/selector.ts';
import type { Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { daemonSetsOn } from '../rules/daemon-sets.ts';
import { isSharedStorage, storageResourceOf } from './storage-capacity.ts';

/** For a kind of node whose storage has not been seen yet. */
const UNLIMITED = 2 ** 52;

/** Gives the items that select a node. */
function selecting<T>(items: readonly T[], selectorOf: (item: T) => Selector): (labels: Labels) => T[] {
  const index = new LabelIndex<T>();
  for (const item of items) index.add(selectorOf(item), item);
  return (labels) => index.filter(labels, (item) => selects(selectorOf(item), labels));
}

const kindOf = (profile: string | undefined, typeName: string) => `${profile} ${typeName}`;

export class NodeStorage {
  /** By resource: what the nodes have free by name, and what they have when empty by kind. */
  readonly #amounts = new Map<string, { ofNode: Map<string, number>; ofKind: Map<string, number> }>();

  constructor(snapshot: Snapshot, resources: readonly string[], daemonSets: readonly DaemonSetRecord[]) {
    const {
      nodes,
      bound,
      objects: { StorageClass = [], CSIStorageCapacity = [], PersistentVolume = [], CSINode = [] } = {},
    } = snapshot;
    const asked = StorageClass.filter(({ name }) => resources.includes(storageResourceOf(name)));
    const daemonsOn = Map.groupBy(
      asked.length > 0 ? bound.filter(({ daemonSet }) => daemonSet) : [],
      ({ nodeName }) => nodeName,
    );

    for (const { name: storageClass, driver } of asked) {
      const isOwn = (each: { storageClass: string }) => each.storageClass === storageClass;
      const published = CSIStorageCapacity.filter(isOwn);
      const [poolsOf, isShared] = [selecting(published, (pool) => pool.nodes), published.some(isSharedStorage)];
      const pinned = PersistentVolume.filter((volume) => isOwn(volume) && volume.reach[0]?.[0]?.labels.length);
      const volumesOf = selecting(pinned, ({ reach }) => reach[0]![0]!.labels);
      const registered = new Set(
        CSINode.filter(({ drivers }) => drivers.some(({ name }) => name === driver)).map(({ name }) => name),
      );
      const [ofNode, ofKind] = [new Map<string, number>(), new Map<string, number>()];

      for (const node of nodes) {
        const { name, labels } = node;
        const [pools, profile] = [poolsOf(labels), labels[LABEL.profile]];
        const usedBytes = sumOf(volumesOf(labels), ({ bytes }) => bytes);
        // Taking a node for full before its driver has spoken would buy a second one for the same pods.
        const isAwaited = () =>
          usedBytes === 0 && (registered.has(name) || isStarting(node, daemonsOn.get(name), daemonSets));
        if (pools.length === 0 && (node.state === 'upcoming' || (profile !== undefined && isAwaited()))) continue;
        const freeBytes = sumOf(pools, (pool) => pool.freeBytes);
        ofNode.set(name, freeBytes);
        // A node that is not Neap's may have been set up in another way.
        if (profile === undefined || isShared) continue;
        const kind = kindOf(profile, typeNameOf(labels));
        ofKind.set(kind, Math.max(ofKind.get(kind) ?? 0, freeBytes + usedBytes));
      }
      this.#amounts.set(storageResourceOf(storageClass), { ofNode, ofKind });
    }
  }

  /** `allocatable` with the node's room. Until its driver has published that, it is as for a new node. */
  ofNode({ name, labels }: Pick<SnapshotNode, 'name' | 'labels'>, allocatable: Resources): Resources {
    return this.ofType(labels[LABEL.profile], typeNameOf(labels), allocatable, name);
  }

  /** `allocatable` with the room that the profile's nodes of the type have shown. */
  ofType(profile: string | undefined, typeName: string, allocatable: Resources, nodeName = ''): Resources {
    if (this.#amounts.size === 0) return allocatable;
    const room = [...this.#amounts].map(
      ([resource, { ofNode, ofKind }]) =>
        [resource, ofNode.get(nodeName) ?? ofKind.get(kindOf(profile, typeName)) ?? UNLIMITED] as const,
    );
    return { ...allocatable, ...Object.fromEntries(room) };
  }
}

/** Whether the node was just bought, or one of its DaemonSets, which may be the driver, has no Ready pod there. */
function isStarting(
  node: SnapshotNode,
  daemons: readonly PodRecord[] = [],
  daemonSets: readonly DaemonSetRecord[],
): boolean {
  const runs = (daemonSet: DaemonSetRecord) => daemons.some((pod) => pod.daemonSet === podId(daemonSet) && pod.ready);
  return node.plannedPods !== undefined || !daemonSetsOn(node, daemonSets).every(runs);
}
