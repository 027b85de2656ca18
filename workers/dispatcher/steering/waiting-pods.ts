/** What the pods that wait for other new nodes mean for a held one. */
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { halfOf, isReplica, spreadRulesOf } from '../../../model/kubernetes/pods/replicas.ts';
import type { PlannedPods } from '../../../model/snapshot.ts';
import { accepts } from '../../../planner/rules/node-rules.ts';
import type { TermContext } from '../context.ts';
import type { TrackedLaunch } from '../state/tracked-launch.ts';
import { hasRoomFor } from './node-room.ts';

type Context = Pick<TermContext, 'cache' | 'config'>;

interface Plans {
  /** Of the last plan, which may be older than the launches. */
  plannedPods: Iterable<PlannedPods>;
  launches: readonly TrackedLaunch[];
  isUsable: (machineId: string) => boolean;
}

/** The planned pods of the launch's machines that are yet to become usable. */
function podsOfStartingMachines(
  { plannedPods, machineIds, awaited, resolved }: TrackedLaunch,
  isUsable: Plans['isUsable'],
) {
  return plannedPods.slice(0, machineIds.length + awaited).filter((_pods, index) => {
    const id = machineIds[index];
    return id === undefined || !(resolved.has(id) || isUsable(id));
  });
}

const shapesIn = (plannedPods: readonly PlannedPods[]) => new Set(plannedPods.flatMap(Object.keys));

/** Whether more than the rule of half decides where it should run. */
function hasOwnPlace(pod: PodRecord): boolean {
  const { spread, podAffinity, podAntiAffinity, preferredPods, claims } = pod.shape;
  return (
    Boolean(spread ?? podAffinity ?? podAntiAffinity ?? preferredPods ?? claims) || spreadRulesOf(pod).zones !== 'half'
  );
}

/** It describes one moment, so make a new one for each look at the held nodes. */
export class WaitingPods {
  readonly #context: Context;
  readonly #launchZones: Set<string>;
  /** By workload: the pending replicas that a new node is planned for, and one of each shape among them. */
  readonly #replicas: { pods: PodRecord[]; samples: PodRecord[] }[];
  /** One pending pod of each shape that has a hard spread over hostnames. */
  readonly #spreadOverHosts = new Map<string, { pod: PodRecord; spreadKey: string; maxSkew: number }>();
  /** The spreads among those for which a node is still starting. */
  readonly #startingSpreads = new Set<string>();
  #replicasByWorkload: Map<string | undefined, PodRecord[]> | undefined;

  constructor(context: Context, { plannedPods, launches, isUsable }: Plans) {
    this.#context = context;
    this.#launchZones = new Set(launches.map(({ reservation }) => reservation.zone));
    const starting = shapesIn(launches.flatMap((launch) => podsOfStartingMachines(launch, isUsable)));
    const planned = shapesIn([...plannedPods]).union(starting);
    const pending = [...context.cache.pending.values().filter(({ shape }) => planned.has(shape.key))];
    this.#replicas = [...Map.groupBy(pending.filter(isReplica), ({ workload }) => workload?.id).values()].map(
      (pods) => ({ pods, samples: [...new Map(pods.map((pod) => [pod.shape.key, pod])).values()] }),
    );
    for (const pod of pending) {
      const { key, spread: spreads } = pod.shape;
      const spread = spreads?.find(({ topologyKey }) => topologyKey === LABEL.hostname);
      if (!spread || this.#spreadOverHosts.has(key)) continue;
      const spreadKey = JSON.stringify(spread);
      this.#spreadOverHosts.set(key, { pod, spreadKey, maxSkew: spread.maxSkew });
      if (starting.has(key)) this.#startingSpreads.add(spreadKey);
    }
  }

  /**
   * One replica of each shape that would take the node's spare capacity if it were open, and leave too much of its
   * workload on the node or in its zone.
   */
  wouldStackOn(node: NodeRecord): PodRecord[] {
    const { cache, config } = this.#context;
    const { spread, profiles } = config();
    const { zones, nodes } = { ...spread, ...profiles.find(({ name }) => name === node.labels[LABEL.profile])?.spread };
    if (!zones && !nodes) return [];
    const zone = node.labels[LABEL.zone];
    const keepsZone = this.#launchZones.size === 1 && this.#launchZones.has(zone ?? '');
    const isNear = ({ nodeName = '' }: PodRecord) =>
      zones && !keepsZone ? cache.nodes.items.get(nodeName)?.labels[LABEL.zone] === zone : nodeName === node.name;
    const exceedsHalf = (all: readonly PodRecord[], waiting: readonly PodRecord[]) =>
      all.filter(isNear).length + waiting.length > halfOf(all.length);
    return this.#replicas.flatMap(({ pods, samples }) =>
      samples.filter((sample) => {
        if (!hasRoomFor(cache, node, [sample]) || !accepts(node, sample.shape)) return false;
        if (hasOwnPlace(sample)) return true;
        const all = this.#replicasOf(sample);
        const ofRevision = ({ labels }: PodRecord) => labels[LABEL.templateHash] === sample.labels[LABEL.templateHash];
        return exceedsHalf(all, pods) || exceedsHalf(all.filter(ofRevision), pods.filter(ofRevision));
      }),
    );
  }

  /**
   * The pods of `ofNode` that may be unable to bind until another new node is usable: their spread over hostnames lets
   * this node have more than `maxSkew` of them only if that node keeps up. One of each shape.
   */
  awaitingOtherNodes(ofNode: PlannedPods): PodRecord[] {
    const spreading = Object.entries(ofNode).flatMap(([shape, count]) => {
      const entry = this.#spreadOverHosts.get(shape);
      return entry && this.#startingSpreads.has(entry.spreadKey) ? { ...entry, count } : [];
    });
    return [...Map.groupBy(spreading, ({ spreadKey }) => spreadKey).values()].flatMap((alike) => {
      const count = alike.reduce((sum, each) => sum + each.count, 0);
      return alike.filter(({ maxSkew }) => count > maxSkew).map(({ pod }) => pod);
    });
  }

  /** Bound and pending. */
  #replicasOf({ workload }: PodRecord): PodRecord[] {
    if (!this.#replicasByWorkload) {
      const waiting = new Set(this.#replicas.map(({ pods }) => pods[0]?.workload?.id));
      const all = this.#context.cache.pods.items
        .values()
        .filter((pod) => waiting.has(pod.workload?.id) && isReplica(pod));
      this.#replicasByWorkload = Map.groupBy(all, (pod) => pod.workload?.id);
    }
    return this.#replicasByWorkload.get(workload?.id) ?? [];
  }
}
