import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { cloudHashFields } from '../../../model/clouds/blocks.ts';
import { DEVICES } from '../../../model/catalog/accelerators.ts';
import { canonicalJson } from '../../../model/stored/canonical-json.ts';
import type { Config, Profile } from '../../../model/config/config.ts';
import { profileIn } from '../../../model/catalog/node-variant.ts';
import type { InstanceType } from '../../../model/catalog/offering.ts';
import { withReported } from '../../../model/catalog/reported-allocatable.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import type { Arrival } from '../state/tracked-launch.ts';
import type { LearnedAllocatable } from '../../../model/stored/state.ts';

/**
 * Learned values expire: a new image may leave more allocatable, and a type that is thought too small would never be
 * bought to show it.
 */
const REMEMBER_MS = 7 * 86_400_000;
const MAX_ENTRIES = 1000;
/**
 * For these, the smallest reported amount counts. For devices the largest does, since a faulty machine reports too few.
 */
const BUILT_IN = ['cpu', 'memory', 'ephemeral-storage', 'pods'];

/** Names the profile and those of its settings that change what a kubelet reports. Stored, so fields are only added. */
export function settingsKey(profile: Profile): string {
  const { name, kubelet, resources, sysctls, sysfs } = profile;
  const ofClouds = cloudHashFields(profile);
  const fields = {
    maxPods: kubelet.maxPods,
    resources,
    kubeReserved: kubelet.kubeReserved,
    systemReserved: kubelet.systemReserved,
    // Either can set huge pages aside.
    sysctls,
    sysfs,
    ...ofClouds.allocatable,
    ...ofClouds.blocks,
    gpuSharing: profile.gpuSharing,
    // A driver can take the place of a device plugin.
    drivers: profile.devices.length > 0 ? profile.devices.map(({ driver }) => driver) : undefined,
  };
  return `${name}/${hash('sha256', canonicalJson(fields)).slice(0, 8)}`;
}

/** Replaces the cloud's formula, type by type, with what real nodes report. */
export class AllocatableLearner {
  readonly #learned: Map<string, LearnedAllocatable>;
  readonly #save: (list: LearnedAllocatable[]) => void;
  #corrected = new WeakMap<readonly InstanceType[], Map<string, readonly InstanceType[]>>();
  readonly #now: () => number;

  constructor(stored: LearnedAllocatable[], save: (list: LearnedAllocatable[]) => void, now = Date.now) {
    this.#now = now;
    this.#learned = new Map(stored.map((entry) => [entry.key, entry]));
    this.#save = save;
  }

  /** Machines of one type differ by a few megabytes, and a tight plan must fit the smallest. */
  learn(arrivals: readonly Arrival[], config: Config): void {
    let changed = false;
    for (const { key, untilMs } of this.#learned.values())
      if (untilMs < this.#now()) changed = this.#learned.delete(key);

    for (const { launch, node, instanceType } of arrivals) {
      const profile = profileIn(config, launch.reservation.profile, launch.reservation.lane);
      // A node tells nothing about settings that have changed since it was ordered.
      if (!profile || launch.settingsKey !== settingsKey(profile)) continue;
      const key = `${launch.settingsKey}/${instanceType}`;
      const known = this.#learned.get(key);
      const resources = { ...known?.resources };
      for (const [resource, amount] of Object.entries(node.allocatable)) {
        // Zero is also what a device plugin reports before it is up.
        if (amount === 0) continue;
        // Before GPU sharing is set up, the device plugin may report the number of whole GPUs.
        if (profile.gpuSharing && resource.startsWith(DEVICES.nvidia.prefix)) continue;
        resources[resource] = (BUILT_IN.includes(resource) ? Math.min : Math.max)(
          amount,
          resources[resource] ?? amount,
        );
      }
      if (isDeepStrictEqual(resources, known?.resources ?? {})) continue;
      this.#learned.set(key, { key, resources, untilMs: known?.untilMs ?? this.#now() + REMEMBER_MS });
      changed = true;
    }
    if (!changed) return;
    this.#corrected = new WeakMap();
    this.#save([...this.#learned.values()].slice(-MAX_ENTRIES));
  }

  correct(catalog: ProfileCatalog): ProfileCatalog {
    const { profile, instanceTypes } = catalog;
    const settings = settingsKey(profile);
    const bySettings = this.#corrected.get(instanceTypes) ?? new Map<string, readonly InstanceType[]>();
    const reported = ({ name }: InstanceType) => this.#learned.get(`${settings}/${name}`)?.resources;
    const corrected = bySettings.get(settings) ?? withReported(instanceTypes, reported);
    this.#corrected.set(instanceTypes, bySettings.set(settings, corrected));
    const variants = [...(catalog.variants ?? [])].map(([key, variant]) => [key, this.correct(variant)] as const);
    return { ...catalog, instanceTypes: corrected, variants: new Map(variants) };
  }
}
