/**
 * The spread that replicated workloads get without asking. kube-scheduler does not enforce it, so it is no `Check`: a
 * plan keeps to it where it can, and otherwise exceeds it by as little as it can.
 */
import { getOrCreate } from '../../../model/collections/get-or-create.ts';
import type { SpreadSettings } from '../../../model/config/spread.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { isReplica, PREFERRED_NODES, spreadRulesOf } from '../../../model/kubernetes/pods/replicas.ts';
import { holds } from '../../../model/kubernetes/selector.ts';
import { zonesOnSale } from '../../../model/catalog/profile-catalog.ts';
import type { Snapshot } from '../../../model/snapshot.ts';
import { spreadSettingsOf } from './spread-settings.ts';
import type { TopologyCounts, TopologyNode } from './counts.ts';
import type { Topology, TopologyGroup } from './groups.ts';

/** No domain holds more of the counted pods than if they were divided evenly into `parts`. */
export interface Cap {
  topologyGroup: TopologyGroup;
  replicas: number;
  parts: number;
}

/** Those of one pod. During a rollout it has two of each: its workload's, and its revision's, which will outlast the rest. */
export interface Caps {
  workload: string;
  nodes: readonly Cap[];
  zones: readonly Cap[];
  /** It prefers a node without another of its workload. */
  apart: boolean;
  /** Equal for pods with equal caps. */
  signature: string;
}

/** How many more pods the place's domain may take, of `wanted`. */
export function roomUnder(
  caps: readonly Cap[],
  counts: TopologyCounts,
  place: TopologyNode,
  wanted = Infinity,
): number {
  let room = wanted;
  for (const { topologyGroup, replicas, parts } of caps) {
    if (!counts.isCounted(topologyGroup, place)) continue;
    const share = Math.floor(replicas / parts);
    const below = share - counts.count(topologyGroup, place);
    if (below >= room) continue;
    const remainder = below >= 0 && replicas % parts > 0 && counts.above(topologyGroup, share) < replicas % parts;
    room = Math.min(room, Math.max(0, below) + Number(remainder));
  }
  return room;
}

/** Zero if the place's domain may take one more pod. Otherwise the more it holds, the higher. */
export function excessOver(caps: readonly Cap[], counts: TopologyCounts, place: TopologyNode): number {
  let excess = 0;
  for (const { topologyGroup, replicas, parts } of caps) {
    const share = Math.floor(replicas / parts);
    const over = counts.count(topologyGroup, place) + 1 - share;
    if (over <= 0 || !counts.isCounted(topologyGroup, place)) continue;
    if (over > 1 || counts.above(topologyGroup, share) >= replicas % parts) excess += over;
  }
  return excess;
}

/** A negative number takes pods off. */
export function countReplicas(caps: Caps | undefined, counts: TopologyCounts, place: TopologyNode, pods: number): void {
  if (!caps) return;
  for (const { topologyGroup } of caps.nodes) counts.change(topologyGroup, place, pods);
  for (const { topologyGroup } of caps.zones) counts.change(topologyGroup, place, pods);
}

function zoneCount({ nodes, catalogs }: Snapshot): number {
  const zones = new Set(nodes.map(({ labels }) => labels[LABEL.zone] ?? ''));
  for (const { profile, instanceTypes } of catalogs) {
    const required = profile.requirements.filter(({ key }) => key === LABEL.zone);
    for (const zone of zonesOnSale(instanceTypes))
      if (required.every((requirement) => holds(requirement, { [LABEL.zone]: zone }))) zones.add(zone);
  }
  return zones.size - Number(zones.has(''));
}

/** The pods of a workload, or of one revision of it. */
interface Replicas {
  count: number;
  onNodes: TopologyGroup;
  inZones: TopologyGroup;
}

const revisionOf = ({ labels }: PodRecord) => labels[LABEL.templateHash] ?? '';

/** The caps of the workloads that have pending pods. Their topology groups are counted apart from those of the checks. */
export class DefaultSpread {
  readonly #workloads = new Map<string, Replicas & { revisions: Map<string, Replicas> }>();
  readonly #caps = new Map<string, Caps>();
  readonly #zoneCount: number;
  /** A node whose settings exempt it is in no domain. */
  readonly zones: Topology;

  /** `firstId` is the first that no other topology has. */
  constructor(snapshot: Snapshot, pending: readonly PodRecord[], settled: readonly PodRecord[], firstId: number) {
    const settingsOf = spreadSettingsOf(snapshot);
    const topology = (id: number, setting: keyof SpreadSettings): Topology => ({
      id,
      keys: [setting === 'nodes' ? LABEL.hostname : LABEL.zone],
      local: setting === 'nodes',
      domainOf: ({ name, labels }) =>
        settingsOf(labels)[setting] ? (setting === 'nodes' ? name : labels[LABEL.zone] || undefined) : undefined,
    });
    const nodes = topology(firstId, 'nodes');
    this.zones = topology(firstId + 1, 'zones');
    let groups = 0;
    const none = (): Replicas => ({
      count: 0,
      onNodes: { id: groups++, topology: nodes, countsTerminating: false },
      inZones: { id: groups++, topology: this.zones, countsTerminating: false },
    });
    const note = (pod: PodRecord) => {
      const whole = getOrCreate(this.#workloads, pod.workload!.id, () => ({ ...none(), revisions: new Map() }));
      whole.count++;
      getOrCreate(whole.revisions, revisionOf(pod), none).count++;
    };
    const everywhere = [{}, ...snapshot.catalogs.map(({ profile }) => ({ [LABEL.profile]: profile.name }))];
    if (everywhere.map(settingsOf).some(({ nodes, zones }) => nodes || zones))
      for (const pod of pending) if (isReplica(pod)) note(pod);
    if (this.#workloads.size > 0) for (const pod of settled) if (this.#isCounted(pod)) note(pod);
    for (const [id, { count }] of this.#workloads) if (count < 2) this.#workloads.delete(id);
    this.#zoneCount = this.#workloads.size > 0 ? zoneCount(snapshot) : 0;
  }

  #isCounted(pod: PodRecord): boolean {
    return pod.workload !== undefined && this.#workloads.has(pod.workload.id) && isReplica(pod);
  }

  #replicasOf(pod: PodRecord): Replicas[] {
    const whole = this.#workloads.get(pod.workload!.id)!;
    const revision = whole.revisions.get(revisionOf(pod))!;
    return revision.count > 1 && revision.count < whole.count ? [whole, revision] : [whole];
  }

  /** Counts a pod that has its node already. */
  countBound(pod: PodRecord, counts: TopologyCounts, place: TopologyNode): void {
    if (!this.#isCounted(pod)) return;
    for (const { onNodes, inZones } of this.#replicasOf(pod)) {
      counts.change(onNodes, place, 1);
      counts.change(inZones, place, 1);
    }
  }

  /** Of a pending pod. Undefined if it is not spread. */
  capsOf(pod: PodRecord): Caps | undefined {
    if (!this.#isCounted(pod)) return undefined;
    const { nodes, zones } = spreadRulesOf(pod);
    if (nodes === 'own') return undefined;
    const workload = pod.workload!.id;
    const all = this.#replicasOf(pod);
    const signature = [workload, all.length > 1 ? revisionOf(pod) : '', nodes, zones].join(' ');
    const capsIn = (domains: 'onNodes' | 'inZones', parts: number) =>
      all.map((each) => ({ topologyGroup: each[domains], replicas: each.count, parts }));
    return getOrCreate(this.#caps, signature, () => ({
      workload,
      nodes: capsIn('onNodes', nodes === 'apart' ? PREFERRED_NODES : 2),
      zones: zones === 'own' || this.#zoneCount < 2 ? [] : capsIn('inZones', zones === 'even' ? this.#zoneCount : 2),
      apart: nodes === 'apart',
      signature,
    }));
  }
}
