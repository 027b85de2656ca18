import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type {
  KubernetesObject,
  V1ConfigMap,
  V1DaemonSet,
  V1Node,
  V1Pod,
  V1PodDisruptionBudget,
  V1ResourceSlice,
} from '@kubernetes/client-node';
import type { Dependencies } from '../../../activities/dependencies.ts';
import { configMapsPath } from '../../../activities/kubernetes/api/config-maps.ts';
import { Watch, type WatchOptions } from '../../../activities/kubernetes/api/watch.ts';
import { type PendingState, pendingStateOf, isManaged } from '../../../model/kubernetes/pods/pending-pod.ts';
import { type Publication, publications, type SliceRecord } from '../../../model/kubernetes/devices.ts';
import { type PdbRecord, pdbRecord, pdbsPath } from '../../../model/kubernetes/pdb.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { STATE_NAME } from '../../../model/kubernetes/keys.ts';
import { hasStarted, type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import {
  type DaemonSetRecord,
  daemonSetRecord,
  podId,
  type PodRecord,
  podRecord,
} from '../../../model/kubernetes/pods/pod.ts';
import { lastSpecChange, type SpecChange } from '../../../model/kubernetes/pods/daemon-set-change.ts';
import { withoutOwnCost } from '../../../model/kubernetes/pods/deletion-cost.ts';
import { stillAwaited } from '../../../model/kubernetes/readiness.ts';
import {
  SUPPORTING_KINDS,
  type SupportingKind,
  type SupportingObjects,
} from '../../../model/kubernetes/supporting-objects.ts';
import { bodyOf, type Change } from '../clients/planner-replica.ts';
import { type StoredState, storedState } from '../../../model/stored/state.ts';

type CachedPod = PodRecord & { demand?: PendingState };

/** Whether the pod is terminating or detached for a surge. In both cases its controller now creates a new pod. */
const isLeaving = ({ terminating, detached }: PodRecord) => terminating || detached === true;

interface CacheEvents {
  /** A pod has become one that Neap should find a node for. */
  pending: [pod: PodRecord];
  node: [after: NodeRecord | undefined, before: NodeRecord | undefined];
  /** A bound pod has begun to terminate, has been detached for a surge, or was deleted without either being seen. */
  stopping: [asItWas: PodRecord];
  /** The ResourceSlices of a starting node have changed. */
  slices: [node: NodeRecord];
  /** For the planner's threads: a Node, a bound pod or a supporting object has changed. */
  mirrored: [change: Change];
  /** Anything that a plan depends on. */
  change: [];
}

type Listeners = { [Event in keyof CacheEvents]?: (...args: CacheEvents[Event]) => void };

interface CacheWatchOptions<Raw, Slim> extends Omit<WatchOptions<Raw, Slim>, 'onError'> {
  /** What a plan depends on, if that is not the whole record. */
  plannedPart?: (record: Slim | undefined) => unknown;
}

/** The cluster as the watches last saw it, in slim records. It can be thrown away at any time. */
export class ClusterCache extends EventEmitter<CacheEvents> {
  /** The pods that Neap should find room for, by `namespace/name`. */
  readonly pending = new Map<string, PodRecord>();
  /** The pods that wait behind the scheduling gate for a cost estimate. */
  readonly toEstimate = new Map<string, PodRecord>();
  /** The pods that consume a ProvisioningRequest or belong to YuniKorn, bound or not. */
  readonly gangPods = new Map<string, PodRecord>();
  /** The DaemonSet pods that kube-scheduler has refused. */
  readonly refusedDaemonPods = new Map<string, PodRecord>();
  readonly nodes: Watch<V1Node, NodeRecord>;
  readonly pods: Watch<V1Pod, CachedPod>;
  readonly daemonSets: Watch<V1DaemonSet, DaemonSetRecord & { changed: SpecChange }>;
  readonly budgets: Watch<V1PodDisruptionBudget, PdbRecord>;
  readonly #state: Watch<V1ConfigMap, StoredState>;
  readonly #slices: Watch<V1ResourceSlice, SliceRecord>;
  readonly #supporting: [kind: SupportingKind, watch: { items: ReadonlyMap<string, unknown> }][] = [];
  readonly #watches: Pick<Watch<KubernetesObject, unknown>, 'run' | 'current'>[] = [];
  readonly #podsByNode = new Map<string, Set<PodRecord>>();
  readonly #lastUsedMs = new Map<string, number>();
  readonly #dependencies: Dependencies;
  readonly #queued = new Map<string, PodRecord>();
  #lastQueuedMs = 0;
  #demandFilter: unknown;
  #published: Map<string | undefined, Publication[]> | undefined;

  constructor(dependencies: Dependencies) {
    super();
    this.#dependencies = dependencies;
    const { config } = dependencies;
    this.#demandFilter = config().pods;
    this.nodes = this.#watch({
      path: '/api/v1/nodes',
      slim: nodeRecord,
      onChange: (after, before, key) => this.#onNode(after, before, key),
    });
    this.pods = this.#watch({
      path: '/api/v1/pods',
      query: { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' },
      slim: (pod: V1Pod): CachedPod | undefined => {
        const record = podRecord(pod);
        if (record?.yunikorn) record.optedIn = isManaged(pod, config().pods);
        // Annotations are not kept, so this is the moment to ask whether the pod is one for us.
        return record && !record.nodeName ? { ...record, demand: pendingStateOf(pod, record, config().pods) } : record;
      },
      onChange: (after, before, key) => this.#onPod(after, before, key),
      plannedPart: withoutOwnCost,
    });
    this.daemonSets = this.#watch({
      path: '/apis/apps/v1/daemonsets',
      slim: (daemonSet: V1DaemonSet) => {
        const record = daemonSetRecord(daemonSet);
        return { ...record, changed: lastSpecChange(daemonSet, this.daemonSets.items.get(podId(record))?.changed) };
      },
    });
    this.budgets = this.#watch({ path: pdbsPath(), slim: pdbRecord });
    const { ResourceSlice, ...others } = SUPPORTING_KINDS;
    this.#slices = this.#watchSupporting('ResourceSlice', {
      ...ResourceSlice,
      onChange: (after, before) => this.#onSlice(after ?? before),
    });
    for (const [kind, options] of Object.entries(others))
      this.#watchSupporting<never, unknown>(kind as SupportingKind, options);
    this.#state = this.#watch({
      path: configMapsPath(config().namespace),
      query: { fieldSelector: `metadata.name=${STATE_NAME}` },
      slim: storedState,
    });
  }

  get current(): boolean {
    return this.#watches.every((watch) => watch.current);
  }

  get paused(): boolean {
    return [...this.#state.items.values()].some(({ paused }) => paused);
  }

  get pause(): StoredState['pause'] {
    return this.#state.items.values().next().value?.pause;
  }

  get evictionPause(): StoredState['evictionPause'] {
    return this.#state.items.values().next().value?.evictionPause;
  }

  /** As stored, so some may have ended. */
  get cordonedZones(): StoredState['cordonedZones'] {
    return [...this.#state.items.values()].flatMap(({ cordonedZones }) => cordonedZones);
  }

  get migration(): StoredState['migration'] {
    return this.#state.items.values().next().value?.migration;
  }

  get supportingObjects(): SupportingObjects {
    return Object.fromEntries(this.#supporting.map(([kind, watch]) => [kind, [...watch.items.values()]]));
  }

  /** The current state of every object that `mirrored` events report, for a planner thread that has been restarted. */
  *mirrored(): Generator<Change> {
    for (const [key, node] of this.nodes.items) yield ['Node', key, bodyOf(node)];
    for (const pod of this.pods.items.values()) if (pod.nodeName) yield ['Pod', pod.uid, pod];
    for (const [kind, { items }] of this.#supporting) for (const [key, record] of items) yield [kind, key, record];
  }

  /** What DRA drivers have published, by node name. */
  get published(): ReadonlyMap<string | undefined, readonly Publication[]> {
    return (this.#published ??= publications(this.#slices.items.values()));
  }

  /** When the last pod was created that the scheduler has not tried yet. Zero if it has tried them all. */
  get lastQueuedMs(): number {
    return this.#queued.size > 0 ? this.#lastQueuedMs : 0;
  }

  /**
   * After a large deployment the scheduler takes a minute to refuse every pod, and a plan for each few seconds of that
   * packs badly. So the pods in its queue join the batch of those that it has refused.
   */
  takeQueuedAsPending(): void {
    for (const [id, pod] of this.#queued) this.pending.set(id, pod);
    this.#queued.clear();
  }

  async run(stop: AbortSignal): Promise<void> {
    await Promise.all(this.#watches.map((watch) => watch.run(stop)));
  }

  /** The cache outlives each term, and a term's listeners must not. */
  listenUntil(stop: AbortSignal, listeners: Listeners): void {
    if (stop.aborted) return;
    for (const [event, listener] of Object.entries(listeners) as [keyof CacheEvents, () => void][]) {
      this.on(event, listener);
      stop.addEventListener('abort', () => this.off(event, listener));
    }
  }

  podsOn(nodeName: string): Iterable<PodRecord> {
    return this.#podsByNode.get(nodeName) ?? [];
  }

  /** What a starting node still lacks. Undefined once it is usable. */
  awaitedOf(node: NodeRecord): string | undefined {
    const learned = [...this.#state.items.values()].flatMap(({ devices }) => devices);
    const published = this.published.get(node.name) ?? [];
    return stillAwaited(node, this.#dependencies.config(), { published, learned, nowMs: Date.now() });
  }

  /** When the node last started, changed phase or held a pod of a workload, as far as this process has seen. */
  lastUsedMs(nodeName: string): number {
    return this.#lastUsedMs.get(nodeName) ?? Date.now();
  }

  /** Looks at all pods again if the configuration now selects others. */
  followConfig(): void {
    const filter = this.#dependencies.config().pods;
    if (!isDeepStrictEqual(filter, this.#demandFilter)) void this.pods.refresh();
    this.#demandFilter = filter;
  }

  #watch<Raw extends KubernetesObject, Slim>({
    plannedPart = (record) => record,
    ...options
  }: CacheWatchOptions<Raw, Slim>): Watch<Raw, Slim> {
    const { kube, log } = this.#dependencies;
    const watch = new Watch<Raw, Slim>(kube, {
      ...options,
      onChange: (after, before, key) => {
        options.onChange?.(after, before, key);
        // Most events, such as a Node's heartbeat, leave the slim record as it was.
        if (!isDeepStrictEqual(plannedPart(after), plannedPart(before))) this.emit('change');
      },
      onError: (error) => log.warn(`Watching ${options.path}: ${messageOf(error)}`),
    });
    this.#watches.push(watch);
    return watch;
  }

  #watchSupporting<Raw extends KubernetesObject, Slim>(
    kind: SupportingKind,
    options: Omit<WatchOptions<Raw, Slim>, 'onError'>,
  ) {
    const watch = this.#watch<Raw, Slim>({
      ...options,
      onChange: (after, before, key) => {
        this.emit('mirrored', [kind, key, after]);
        options.onChange?.(after, before, key);
      },
    });
    this.#supporting.push([kind, watch]);
    return watch;
  }

  #onNode(after: NodeRecord | undefined, before: NodeRecord | undefined, key: string): void {
    this.emit('mirrored', ['Node', key, after && bodyOf(after)]);
    if (!after) this.#lastUsedMs.delete(key);
    else if (after.phase !== before?.phase || after.hold !== before?.hold || after.uid !== before?.uid)
      this.#lastUsedMs.set(after.name, Date.now());
    this.emit('node', after, before);
  }

  #onSlice(slice: SliceRecord | undefined): void {
    this.#published = undefined;
    const node = this.nodes.items.get(slice?.nodeName ?? '');
    if (node && !hasStarted(node)) this.emit('slices', node);
  }

  #onPod(after: CachedPod | undefined, before: CachedPod | undefined, key: string): void {
    if (before?.nodeName && (before.uid !== after?.uid || !after.nodeName)) this.emit('mirrored', ['Pod', before.uid]);
    // A listing reports every pod again, and their copies would pile up in front of a thread that is busy.
    if (after?.nodeName && !isDeepStrictEqual(after, before)) this.emit('mirrored', ['Pod', after.uid, after]);
    if (after?.consumes ?? after?.yunikorn) this.gangPods.set(key, after);
    else this.gangPods.delete(key);
    if (after?.daemonSet && after.unschedulable !== undefined) this.refusedDaemonPods.set(key, after);
    else this.refusedDaemonPods.delete(key);
    this.#noteBinding(after, before);
    this.#noteDemand(after, before);
  }

  #noteBinding(after: CachedPod | undefined, before: CachedPod | undefined): void {
    if (before?.nodeName) {
      const pods = this.#podsByNode.get(before.nodeName);
      pods?.delete(before);
      if (pods?.size === 0) this.#podsByNode.delete(before.nodeName);
      if (!before.nodeBound && this.#lastUsedMs.has(before.nodeName)) this.#lastUsedMs.set(before.nodeName, Date.now());
    }
    if (before?.nodeName && !isLeaving(before) && (after?.uid !== before.uid || isLeaving(after)))
      this.emit('stopping', before);
    if (after?.nodeName)
      this.#podsByNode.set(after.nodeName, (this.#podsByNode.get(after.nodeName) ?? new Set<PodRecord>()).add(after));
  }

  #noteDemand(after: CachedPod | undefined, before: CachedPod | undefined): void {
    if (before) for (const pods of [this.#queued, this.toEstimate]) pods.delete(podId(before));
    const wasPending = before !== undefined && this.pending.delete(podId(before)) && before.uid === after?.uid;
    if (!after?.demand) return;
    if (after.demand === 'estimate') return void this.toEstimate.set(podId(after), after);
    if (after.demand === 'queued' && !wasPending) {
      this.#queued.set(podId(after), after);
      this.#lastQueuedMs = Date.now();
      return;
    }
    this.pending.set(podId(after), after);
    if (!wasPending) this.emit('pending', after);
  }
}
