import { isDeepStrictEqual } from 'node:util';
import { disabledByRefusals } from '../../../model/catalog/disabled-profiles.ts';
import type { LiveConfig } from '../../../model/config/config.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import type { OfferingBackoffs } from '../backoff/offerings.ts';
import type { TermContext } from '../context.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';
import { CatalogLoader } from '../state/profile-catalogs.ts';
import { AllocatableLearner } from './learned-allocatable.ts';
import { DeviceLearner } from './learned-devices.ts';
import { NodeLearner } from './learned-nodes.ts';

type Context = Pick<TermContext, 'cache' | 'cloud' | 'fleet' | 'now' | 'store'>;

interface Parts {
  tracker: Pick<LaunchTracker, 'arrivals' | 'hasLaunches' | 'snapshot'>;
  backoffs: Pick<OfferingBackoffs, 'inForce' | 'lift'>;
  /** The pods of PodTemplates, whose annotations may ask for node settings as those of real pods do. */
  templatePods: () => Iterable<PodRecord>;
}

/** What each profile can buy: the cloud's catalog, corrected with what real nodes have shown. */
export class CorrectedCatalogs {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #loader: CatalogLoader;
  readonly #allocatable: AllocatableLearner;
  readonly #devices: DeviceLearner;
  readonly #nodes: NodeLearner;
  #config: LiveConfig | undefined;

  constructor(context: Context, parts: Parts) {
    const { cloud, fleet, now, store } = context;
    const { allocatable, devices, nodeSamples } = fleet.takeover.stored;
    this.#context = context;
    this.#parts = parts;
    this.#loader = new CatalogLoader(cloud, now);
    this.#allocatable = new AllocatableLearner(allocatable, store.saver('allocatable'), now);
    this.#devices = new DeviceLearner(devices, store.saver('devices'), now);
    this.#nodes = new NodeLearner(nodeSamples, store.saver('nodeSamples'), now);
  }

  /** Reads the catalogs, and learns from the nodes that have joined since the last call. */
  async refresh(config: LiveConfig): Promise<ProfileCatalog[]> {
    const { cache } = this.#context;
    const { tracker, backoffs, templatePods } = this.#parts;
    if (config !== this.#config) this.#followConfig(config);
    const pods = [cache.pods.items.values(), templatePods()].values().flatMap((some) => some);
    const estimated = await this.#loader.catalogs(config, pods);
    this.#allocatable.learn(tracker.hasLaunches ? tracker.arrivals(tracker.snapshot()) : [], config);
    this.#devices.learn(cache, config);
    this.#nodes.learn(cache, estimated, config);
    const inForce = backoffs.inForce();
    return estimated.map((each) =>
      disabledByRefusals(this.#nodes.complete(this.#allocatable.correct(this.#devices.complete(each))), inForce),
    );
  }

  /** That the cloud refused a profile's old settings says nothing about its new ones. */
  #followConfig(config: LiveConfig): void {
    for (const old of this.#config?.profiles ?? []) {
      const isUnchanged = config.profiles.some((profile) => isDeepStrictEqual(profile, old));
      if (!isUnchanged) this.#parts.backoffs.lift(old.name, 'configuration');
    }
    this.#config = config;
  }
}
