import { isDeepStrictEqual } from 'node:util';
import { type NodeSample, sampleNodes } from '../../../model/catalog/nodes/node-samples.ts';
import type { Config } from '../../../model/config/config.ts';
import type { DaemonSetRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import { samplesApplier } from '../../../planner/learning/sampled-catalogs.ts';
import type { ClusterCache } from '../state/cluster-cache.ts';

/** The state ConfigMap holds 1 MiB, and a node can have a hundred labels. */
const MAX_STORED_CHARACTERS = 100_000;

/** The newest samples of Neap's own nodes. Those of other nodes can always be taken again. */
function toStore(samples: readonly NodeSample[]): NodeSample[] {
  let characters = 0;
  return samples.filter(
    (sample) => sample.profile !== undefined && (characters += JSON.stringify(sample).length) <= MAX_STORED_CHARACTERS,
  );
}

/** Gives each type the labels and the static pods that real nodes have shown. */
export class NodeLearner {
  readonly #save: (list: NodeSample[]) => void;
  readonly #now: () => number;
  #samples: readonly NodeSample[];
  #daemonSets: readonly DaemonSetRecord[] = [];
  #complete: (catalog: ProfileCatalog) => ProfileCatalog;

  constructor(stored: NodeSample[], save: (list: NodeSample[]) => void, now = Date.now) {
    this.#save = save;
    this.#now = now;
    this.#samples = stored;
    this.#complete = samplesApplier(stored, []);
  }

  learn(cache: ClusterCache, catalogs: readonly ProfileCatalog[], config: Config): void {
    const [nodes, podsOn] = [cache.nodes.items.values(), (name: string) => cache.podsOn(name)];
    const samples = sampleNodes(this.#samples, { nodes, podsOn, catalogs, config, nowMs: this.#now() });
    const daemonSets = [...cache.daemonSets.items.values()];
    if (isDeepStrictEqual([samples, daemonSets], [this.#samples, this.#daemonSets])) return;
    const stored = toStore(samples);
    if (!isDeepStrictEqual(stored, toStore(this.#samples))) this.#save(stored);
    [this.#samples, this.#daemonSets] = [samples, daemonSets];
    this.#complete = samplesApplier(samples, daemonSets);
  }

  complete(catalog: ProfileCatalog): ProfileCatalog {
    return this.#complete(catalog);
  }
}
