/** The objects of a live cluster that planning reads: once, or kept up by watches. It only ever lists and watches. */
import { isDeepStrictEqual } from 'node:util';
import type { KubernetesObject, V1Pod } from '@kubernetes/client-node';
import { ApiError, isUnserved, type KubeClient } from '../../activities/kubernetes/api/client.ts';
import { Watch } from '../../activities/kubernetes/api/watch.ts';
import type { Config } from '../../model/config/config.ts';
import { pendingStateOf } from '../../model/kubernetes/pods/pending-pod.ts';
import { podRecord } from '../../model/kubernetes/pods/pod.ts';
import { templateRecord } from '../../model/kubernetes/pods/template-record.ts';
import { planningFieldsOf, LISTINGS, type LiveKind } from './planning-fields.ts';

const KINDS = Object.keys(LISTINGS) as LiveKind[];
const WORKLOADS: readonly LiveKind[] = ['ReplicaSet', 'StatefulSet', 'Job'];

/**
 * A pod with no node is left out unless Neap would buy for it. That is decided here, because the annotations and the
 * scheduler's message that decide it are not kept.
 */
function slimmed(kind: LiveKind, object: KubernetesObject, filter: Config['pods']): KubernetesObject | undefined {
  if (WORKLOADS.includes(kind) && !templateRecord(object)) return undefined;
  const pod = kind === 'Pod' && !(object as V1Pod).spec?.nodeName ? podRecord(object) : undefined;
  const ignored = pod && (pendingStateOf(object, pod, filter) ?? 'estimate') === 'estimate';
  return ignored ? undefined : planningFieldsOf(kind, object);
}

export async function listObjects(kube: KubeClient, filter: Config['pods']): Promise<KubernetesObject[]> {
  const objects: KubernetesObject[] = [];
  for (const kind of KINDS) {
    const { path, query, optional, mayBeForbidden } = LISTINGS[kind];
    try {
      for await (const { items } of kube.pages<KubernetesObject>(path, query))
        objects.push(...items.flatMap((item) => slimmed(kind, item, filter) ?? []));
    } catch (error) {
      const isForbidden = error instanceof ApiError && error.code === 403;
      if (!(isForbidden ? mayBeForbidden : optional && isUnserved(error))) throw error;
    }
  }
  return objects;
}

export class WatchedObjects {
  /** Goes up with each change to what is kept. */
  version = 0;
  readonly #watches: Map<LiveKind, Watch<KubernetesObject, KubernetesObject>>;

  constructor(kube: KubeClient, filter: () => Config['pods'], onError: (error: unknown) => void) {
    const watchOf = (kind: LiveKind) =>
      new Watch<KubernetesObject, KubernetesObject>(kube, {
        ...LISTINGS[kind],
        slim: (object) => slimmed(kind, object, filter()),
        onChange: (after, before) => void (this.version += Number(!isDeepStrictEqual(after, before))),
        onError,
      });
    this.#watches = new Map(KINDS.map((kind) => [kind, watchOf(kind)]));
  }

  get current(): boolean {
    return this.#watches.values().every(({ current }) => current);
  }

  get all(): KubernetesObject[] {
    return [...this.#watches.values().flatMap(({ items }) => items.values())];
  }

  /** Lists the pods again, after the `pods` settings have changed. */
  refreshPods(): void {
    void this.#watches.get('Pod')!.refresh();
  }

  async run(stop: AbortSignal): Promise<void> {
    await Promise.all(this.#watches.values().map((watch) => watch.run(stop)));
  }
}
