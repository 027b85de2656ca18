/** What a pod takes from its node and adds to the topology groups, and what it asks of the pods around it. */
import { slotOf } from '../../model/catalog/attach-limits.ts';
import type { DaemonSetRecord, PodRecord, PodShape } from '../../model/kubernetes/pods/pod.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import type { SupportingObjects } from '../../model/kubernetes/supporting-objects.ts';
import { hasDeviceClaims } from '../devices/claims.ts';
import type { Devices } from '../devices/devices.ts';
import { withSlots } from '../rules/attach-limits.ts';
import { portChecks, portMarks } from '../rules/host-ports.ts';
import { affinityChecks } from '../rules/pod-affinity.ts';
import { antiAffinityChecks, AntiAffinityTerms } from '../rules/pod-anti-affinity.ts';
import { preferencesOf, type Preference } from '../rules/preferences.ts';
import { sizeOf, type Vector } from '../rules/resources.ts';
import type { Check } from '../rules/rule.ts';
import { spreadChecks } from '../rules/topology/spread-constraints.ts';
import { claimChecks, claimMarks, hasClaims, Volumes, type Mount, withStorage } from '../rules/volumes.ts';
import { TopologyGroups, type TopologyGroup } from '../rules/topology/groups.ts';

export interface Footprint {
  size: Vector;
  countedIn: readonly TopologyGroup[];
  /** Volumes that other pods use too, each with the dimension in which it takes a slot. */
  shared: readonly { claim: string; dimension: number }[];
}

export interface PodRules {
  checks: readonly Check[];
  preferences: readonly Preference[];
}

/**
 * Topology groups are made only for the rules of pending pods, so call `podRulesOf` for all of them before any `of`.
 */
export class Footprints {
  readonly topologyGroups: TopologyGroups;
  readonly #daemonSets: readonly DaemonSetRecord[];
  readonly #antiAffinityTerms: AntiAffinityTerms;
  readonly #volumes: Volumes | undefined;
  readonly #devices: Devices | undefined;
  readonly #ownRules = new Map<string, PodRules>();
  readonly #known = new Map<PodShape, Map<unknown, Footprint>>();

  constructor(
    pending: readonly PodRecord[],
    settled: readonly PodRecord[],
    daemonSets: readonly DaemonSetRecord[],
    objects: SupportingObjects,
    devices: Devices | undefined,
  ) {
    this.#devices = devices;
    this.topologyGroups = new TopologyGroups(objects);
    this.#daemonSets = daemonSets;
    this.#antiAffinityTerms = new AntiAffinityTerms(this.topologyGroups);
    for (const pods of [daemonSets, settled, pending]) for (const pod of pods) this.#antiAffinityTerms.note(pod);
    this.#volumes = pending.some(hasClaims) ? new Volumes(objects, [...pending, ...settled]) : undefined;
  }

  mountsOf(pod: PodRecord): readonly Mount[] {
    return this.#volumes?.mountsOf(pod) ?? [];
  }

  /** With its slots and storage for volumes, and its devices. */
  requestsOf(pod: PodRecord | DaemonSetRecord, mounts: readonly Mount[]): Resources {
    return withStorage(withSlots(this.#devices?.requestsOf(pod) ?? pod.shape.requests, mounts), mounts);
  }

  podRulesOf(pod: PodRecord, mounts: readonly Mount[]): PodRules {
    const { shape } = pod;
    const { topologyGroups } = this;
    if (!this.#ownRules.has(shape.specKey)) {
      const checks = [
        ...portChecks(shape, topologyGroups, this.#daemonSets),
        ...affinityChecks(shape, topologyGroups),
        ...antiAffinityChecks(shape, topologyGroups),
        ...spreadChecks(shape, topologyGroups),
      ];
      this.#ownRules.set(shape.specKey, { checks, preferences: preferencesOf(shape, topologyGroups) });
    }
    const { checks, preferences } = this.#ownRules.get(shape.specKey)!;
    const ofClaims = [...claimChecks(mounts, topologyGroups), ...(this.#devices?.checksOf(pod, topologyGroups) ?? [])];
    return { checks: [...checks, ...this.#antiAffinityTerms.checksFor(pod), ...ofClaims], preferences };
  }

  /** `resources` must be the same in every call. */
  of(pod: PodRecord | DaemonSetRecord, resources: readonly string[]): Footprint {
    const { shape } = pod;
    const claiming = this.#devices && hasDeviceClaims(pod);
    if ('uid' in pod && (pod.terminating || claiming || (this.#volumes && hasClaims(pod)))) {
      return this.#measure(pod, this.mountsOf(pod), resources);
    }
    if (!this.#known.has(shape)) this.#known.set(shape, new Map());
    const byLabels = this.#known.get(shape)!;
    const labels = this.topologyGroups.isEmpty ? undefined : pod.labels;
    if (!byLabels.has(labels)) byLabels.set(labels, this.#measure(pod, [], resources));
    return byLabels.get(labels)!;
  }

  #measure(pod: PodRecord | DaemonSetRecord, mounts: readonly Mount[], resources: readonly string[]): Footprint {
    const { shape } = pod;
    const bound = 'uid' in pod && pod.nodeName !== undefined;
    const marks = [...portMarks(shape), ...this.#antiAffinityTerms.marksOf(shape), ...claimMarks(mounts, bound)];
    marks.push(...(this.#devices?.marksOf(pod) ?? []));
    const shared = mounts.flatMap(({ claim, driver, shared }) => {
      const dimension = shared && driver ? resources.indexOf(slotOf(driver)) : -1;
      return dimension < 0 ? [] : { claim, dimension };
    });
    return {
      size: sizeOf(resources, this.requestsOf(pod, mounts)),
      countedIn: this.topologyGroups.groupsCounting(pod, marks),
      shared,
    };
  }
}
