/** The pending pods as classes, so that planning costs grow with the kinds of pod and not with their number. */
import { firstFew } from '../../model/text/message-length.ts';
import {
  admittedDaemonSet,
  podId,
  type DaemonSetRecord,
  type PodRecord,
  type PodShape,
  without,
} from '../../model/kubernetes/pods/pod.ts';
import { isReplica } from '../../model/kubernetes/pods/replicas.ts';
import type { Snapshot, Unschedulable } from '../../model/snapshot.ts';
import { DEFAULT_MIN_PRIORITY } from '../../model/config/config.ts';
import { Devices } from '../devices/devices.ts';
import { Footprints, type Footprint, type PodRules } from './footprints.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { resourcesToPlan } from './resources-to-plan.ts';
import { constraintsKeyOf } from '../rules/instance-constraints.ts';
import { AttachLimits } from '../rules/attach-limits.ts';
import { type Caps, DefaultSpread } from '../rules/topology/default-spread.ts';
import { nominees } from '../rules/nomination.ts';
import type { Constraints } from '../rules/rule.ts';
import type { Topology } from '../rules/topology/groups.ts';
import { NodeStorage } from '../volumes/node-storage.ts';

/** Pods that no rule in this snapshot tells apart, whatever their names, labels and claims. */
export interface PodClass extends Footprint, PodRules {
  /** Its place in `Demand.classes`. */
  index: number;
  shape: PodShape;
  constraints: Constraints;
  /** Classes of one group get the same verdict from every node rule. */
  group: number;
  pods: PodRecord[];
  /** Its priority is too low to buy for. */
  expendable: boolean;
  /** Its default spread. */
  caps: Caps | undefined;
  /** Its pods are evicted only once the nodes for them are there. */
  awaitsNode: boolean;
}

export interface Demand {
  /** The meaning of every `Vector` in this plan. */
  resources: string[];
  classes: PodClass[];
  /** Pending pods that no node could help. */
  barred: Unschedulable[];
  /** Pending pods that hold capacity on a node already, by its name. */
  nominated: Map<string, PodRecord[]>;
  bound: readonly PodRecord[];
  /** As admission will shape their pods. */
  daemonSets: readonly DaemonSetRecord[];
  topologies: readonly Topology[];
  spread: DefaultSpread;
  attachLimits: AttachLimits;
  storage: NodeStorage;
  devices: Devices | undefined;
  footprintOf: (pod: PodRecord | DaemonSetRecord) => Footprint;
}

/** A pod that is to be moved still names its node, and must not be counted there too. */
const stayingPods = ({ pending, bound }: Snapshot) =>
  without(
    bound,
    pending.filter(({ nodeName }) => nodeName),
  );

/** The constraints that the planner itself has put on a pod, which its shape does not show. */
const plannersOwn = ({ runsOnAmd64, spotPools }: PodRecord) =>
  (runsOnAmd64 ? ' amd64' : '') + (spotPools ? ` spot ${spotPools.name}` : '');

/** Last in a class's signature, so that the classes have the same order whether or not a plan keeps them off GPU nodes. */
const gpuKeyOf = ({ avoidedGpuNodes }: PodRecord) => (avoidedGpuNodes ? ` gpus ${avoidedGpuNodes.name}` : '');

/** Runs of pods with the same key and labels. A pod with ephemeral volumes or devices has claims of its own, and stands alone. */
function replicaRuns(pods: readonly PodRecord[]): PodRecord[][] {
  const byKey = Map.groupBy(pods, (pod) => pod.shape.key + plannersOwn(pod) + gpuKeyOf(pod));
  return [...byKey.values()].flatMap((alike) => [
    ...Map.groupBy(alike, (pod) => ((pod.shape.ephemeralClaims ?? pod.shape.deviceClaims) ? pod : pod.labels)).values(),
  ]);
}

/** Two workloads may have pods of one shape. Those that are spread are told apart by `spreadKey`. */
function byCaps<Run extends { pods: PodRecord[] }>(runs: readonly Run[], spread: DefaultSpread) {
  return runs.flatMap((run) => {
    const first = run.pods[0]!;
    const isAlike = (pod: PodRecord) =>
      pod.workload === first.workload && pod.awaitsNode === first.awaitsNode && isReplica(pod) === isReplica(first);
    const keyOf = (pod: PodRecord) => {
      const caps = spread.capsOf(pod);
      return caps ? ` ${caps.signature} ${pod.awaitsNode ?? false}` : '';
    };
    if (run.pods.every(isAlike)) return { ...run, spreadKey: keyOf(first) };
    return [...Map.groupBy(run.pods, keyOf)].map(([spreadKey, pods]) => ({ ...run, pods, spreadKey }));
  });
}

export function demandOf(snapshot: Snapshot): Demand {
  const { objects = {}, minPriority = DEFAULT_MIN_PRIORITY } = snapshot;
  const daemonSets = snapshot.daemonSets.map((daemonSet) => admittedDaemonSet(daemonSet, objects));
  const bound = stayingPods(snapshot);
  const nominated = nominees(snapshot);
  const holding = new Set([...nominated.values()].flat());
  const barred = snapshot.pending
    .filter(({ gates }) => gates)
    .map((pod): Unschedulable => {
      const reason = `it waits for its scheduling gates: ${firstFew(pod.gates ?? [], String, ', ')}`;
      return { pod: podId(pod), cause: 'ineligible', reason };
    });
  const pending = snapshot.pending.filter((pod) => !pod.gates && !holding.has(pod));
  const settled = holding.size > 0 ? bound.concat([...holding]) : bound;
  const devices = Devices.of(snapshot, pending, settled, daemonSets);
  const footprints = new Footprints(pending, settled, daemonSets, objects, devices);

  const runs = replicaRuns(pending).flatMap((pods) => {
    const mounts = footprints.mountsOf(pods[0]!);
    const reason =
      pods[0]!.shape.wishes?.faults?.join('; ') ??
      mounts.find(({ blocker }) => blocker)?.blocker ??
      devices?.blockerTo(pods[0]!);
    if (!reason) return { pods, mounts, podRules: footprints.podRulesOf(pods[0]!, mounts) };
    for (const pod of pods) barred.push({ pod: podId(pod), cause: 'no-fit', reason });
    return [];
  });
  const requests = runs.map(({ pods, mounts }) => footprints.requestsOf(pods[0]!, mounts));
  const resources = resourcesToPlan(requests, snapshot);
  const footprintOf = (pod: PodRecord | DaemonSetRecord) => footprints.of(pod, resources);

  const { topologies } = footprints.topologyGroups;
  const spread = new DefaultSpread(snapshot, pending, settled, topologies.length);
  const bySignature = Map.groupBy(byCaps(runs, spread), ({ pods, mounts, podRules, spreadKey }) => {
    const { size, countedIn, shared } = footprintOf(pods[0]!);
    const topologyGroups = `${countedIn.map(({ id }) => id).join()} ${podRules.checks.map(({ topologyGroup }) => topologyGroup.id).join()}`;
    const needs = mounts.flatMap(({ reach, disk }): readonly object[] => (disk ? [...reach, disk] : reach));
    const volumes = mounts.length > 0 ? JSON.stringify([size, shared, needs]) : '';
    const claims = pods[0]!.shape.deviceClaims ? JSON.stringify([size, devices?.pinsOf(pods[0]!)]) : '';
    // The classes that the planner has constrained sort first, and so get the first pick of the places planned for their shape.
    return `${plannersOwn(pods[0]!)}${pods[0]!.shape.specKey} ${topologyGroups} ${volumes}${claims}${spreadKey}${gpuKeyOf(pods[0]!)}`;
  });
  const groups = new Map<string, number>();
  const classes = [...bySignature.keys()].sort().map((signature, index): PodClass => {
    const alike = bySignature.get(signature)!;
    const { pods, mounts, podRules } = alike[0]!;
    const { shape } = pods[0]!;
    const { nodeSelector, nodeAffinity, tolerations, priority = 0 } = shape;
    const reach = mounts.flatMap((mount) => mount.reach);
    const disks = mounts.flatMap(({ disk }) => disk ?? []);
    const constraints = {
      nodeSelector,
      nodeAffinity,
      tolerations,
      reach: reach.length > 0 ? reach : undefined,
      disks: disks.length > 0 ? disks : undefined,
      pins: devices?.pinsOf(pods[0]!),
      constraintsKey: constraintsKeyOf(shape),
      runsOnAmd64: pods[0]!.runsOnAmd64,
      spotPools: pods[0]!.spotPools,
      avoidedGpuNodes: pods[0]!.avoidedGpuNodes,
    };
    return {
      ...footprintOf(pods[0]!),
      ...podRules,
      index,
      shape,
      constraints,
      group: getOrCreate(groups, JSON.stringify(constraints), () => groups.size),
      pods: alike.length > 1 ? alike.flatMap((run) => run.pods) : pods,
      expendable: priority < minPriority,
      caps: spread.capsOf(pods[0]!),
      awaitsNode: pods[0]!.awaitsNode ?? false,
    };
  });
  const attachLimits = new AttachLimits(snapshot, resources);
  return {
    resources,
    classes,
    barred,
    nominated,
    bound,
    daemonSets,
    topologies,
    spread,
    attachLimits,
    storage: new NodeStorage(snapshot, resources, daemonSets),
    devices,
    footprintOf,
  };
}
