/** Turns Kubernetes objects into the input of `buildSnapshot`: those in files, or those that the observer has listed. */
import type { V1DaemonSet, V1Node, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { definitionOf } from '../../model/clouds/names.ts';
import { admitted, toleratingItsResources } from '../../model/kubernetes/pods/defaults.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { addUsage, noUsage } from '../../model/catalog/limits.ts';
import { type NodeRecord, nodeRecord } from '../../model/kubernetes/node.ts';
import { typeNameOf, usageOf } from '../../model/catalog/offering.ts';
import {
  wouldMove,
  admittedDaemonSet,
  type DaemonSetRecord,
  daemonSetRecord,
  podId,
  podRecord,
  type PodRecord,
} from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot, SnapshotHeader, SnapshotNode, ProfileCatalog } from '../../model/snapshot.ts';
import { disabledCatalog, profileCatalogsOf } from '../../model/catalog/profile-catalogs.ts';
import { SUPPORTING_KINDS, type SupportingObjects } from '../../model/kubernetes/supporting-objects.ts';
import { templateRecord } from '../../model/kubernetes/pods/template-record.ts';
import { reviewCordons } from '../../model/disruption/zone-failures.ts';
import { cordonsInForce } from '../../model/stored/zone-cordon.ts';
import { sampleNodes } from '../../model/catalog/nodes/node-samples.ts';
import { demandsOf, resolveBuffers } from '../../planner/capacity/resolve-buffers.ts';
import { samplesApplier } from '../../planner/learning/sampled-catalogs.ts';
import { daemonSetsOn } from '../../planner/rules/daemon-sets.ts';
import { buildSnapshot, withZonesCordoned } from '../../planner/snapshot/build-snapshot.ts';
import { ClusterState } from '../../planner/snapshot/cluster-state.ts';
import { storageOf } from './assumed-storage.ts';
import { budgetsOf } from './budgets.ts';
import { withDevicesOfNodes } from './devices.ts';
import { completedNode, completedPod } from './defaults.ts';
import { blaming, type Input } from './input.ts';
import { asLearned, type LearnedState } from './recording.ts';
import type { Settings } from './settings.ts';
import { podNames, podsOf } from './workload-pods.ts';
import { workloadsWithoutPods } from './workloads.ts';

const each = <T, R>(input: Input, kind: string, read: (object: T, namespace: string) => R): R[] =>
  input.all<T>(kind).map((entry) => blaming(entry, () => read(entry.object, entry.namespace)));

/** The kinds in `applied` stand in place of the input's. */
function supportingObjects(input: Input, applied: Record<string, object[]>): SupportingObjects {
  const lists = Object.entries({ ...SUPPORTING_KINDS, Deployment: { slim: templateRecord } }).map(
    ([kind, { slim }]) => {
      const read = slim as (object: object) => unknown;
      return [kind, (applied[kind]?.map(read) ?? each(input, kind, read)).filter(Boolean)];
    },
  );
  return Object.fromEntries(lists) as SupportingObjects;
}

/** A DaemonSet that has no pod in the input is about to be installed, and will take room on the existing nodes too. */
function daemonPods(daemonSets: DaemonSetRecord[], nodes: NodeRecord[], pods: PodRecord[]): PodRecord[] {
  const running = new Set(pods.map(({ daemonSet }) => daemonSet));
  const absent = daemonSets.filter((daemonSet) => !running.has(podId(daemonSet)));
  const blank = podRecord({})!;
  return nodes.flatMap((node) =>
    daemonSetsOn(node, absent).map((daemonSet) => ({
      ...blank,
      namespace: daemonSet.namespace,
      labels: daemonSet.labels,
      shape: daemonSet.shape,
      name: `${daemonSet.name}-${node.name}`,
      nodeName: node.name,
      nodeBound: true,
      daemonSet: podId(daemonSet),
    })),
  );
}

/** As in a live cluster, limits cover Neap's own nodes and no others. */
function usageBy(nodes: readonly SnapshotNode[], catalogs: readonly ProfileCatalog[]): Snapshot['used'] {
  const used = noUsage();
  for (const { labels } of nodes) {
    const own = catalogs.find(({ profile }) => profile.name === labels[LABEL.profile]);
    const type = own?.instanceTypes.find(({ name }) => name === typeNameOf(labels));
    if (!own || !type) continue;
    const offering = type.offerings.find(
      ({ zone, capacityType }) => zone === labels[LABEL.zone] && capacityType === labels[LABEL.capacityType],
    );
    addUsage(used, own.profile.name, usageOf(type, offering?.priceMicros ?? 0));
  }
  return used;
}

/**
 * `ClusterState` learns from the cloud which machines are Neap's, and here there is no cloud to ask. The Nodes' labels
 * take its place, along with what `neap snapshot` recorded, if anything.
 */
function ownNodes(
  { nodes }: SnapshotHeader,
  catalogs: readonly ProfileCatalog[],
  recorded: LearnedState | undefined,
): Pick<Snapshot, 'nodes' | 'used'> {
  const upcoming = recorded?.upcoming ?? [];
  const starting = new Set(upcoming.map(({ name }) => name));
  const existing = nodes
    .filter(({ name }) => !starting.has(name))
    .map((node) => ({ ...node, profile: node.labels[LABEL.profile] }));
  return { nodes: [...existing, ...upcoming], used: recorded?.used ?? usageBy(existing, catalogs) };
}

function buffersOf({ buffers, config }: Settings, all: readonly PodRecord[], objects: SupportingObjects) {
  if (!buffers?.all.length) return undefined;
  const pods = Map.groupBy(all, ({ namespace }) => namespace);
  return {
    buffers: demandsOf(resolveBuffers(buffers.all, { filter: config.pods, objects, pods, quotas: buffers.quotas })),
  };
}

export async function snapshotOf(input: Input, settings: Settings): Promise<Snapshot> {
  const { config, instanceTypesFor, faults } = settings;
  const taken = new Set(input.all('Pod').map(podId));
  const workloads = workloadsWithoutPods(input).map((workload) => ({ workload, names: podNames(workload, taken) }));
  const objects = supportingObjects(input, { ...storageOf(input, workloads) });

  const { lacksExtendedResourceToleration } = definitionOf(config.cloud);
  const tolerating = (spec: V1PodSpec) => (lacksExtendedResourceToleration ? spec : toleratingItsResources(spec));
  const given = each(input, 'Pod', (pod: V1Pod, namespace) =>
    // One that has a uid has been through the API server already.
    podRecord(
      completedPod(pod.metadata?.uid ? pod : { ...pod, spec: admitted(tolerating(pod.spec!), namespace, objects) }),
    ),
  ).filter((pod) => pod !== undefined);
  const made = workloads.flatMap(({ workload, names }) =>
    blaming(workload, () => podsOf(workload, names, objects, tolerating)),
  );
  const pods = given.concat(made);
  const daemonSets = each(input, 'DaemonSet', (set: V1DaemonSet) => admittedDaemonSet(daemonSetRecord(set), objects));
  const nodes = each(input, 'Node', (node: V1Node) => nodeRecord(completedNode(node)));
  const catalogs = (await profileCatalogsOf(config, instanceTypesFor, pods)).map((each) => {
    const message = faults?.get(each.profile.name);
    return message === undefined ? each : disabledCatalog(each, { cause: 'configuration', message }, undefined, config);
  });
  // In a live cluster, the dispatcher counts only the DaemonSet pods that exist, so none are added here.
  const toInstall = input.recording ? [] : daemonPods(daemonSets, nodes, given);
  const recorded = input.recording?.knowledge;
  const podsOn = Map.groupBy(given, ({ nodeName }) => nodeName);
  const samples =
    recorded?.nodeSamples ??
    sampleNodes([], { nodes, podsOn: (name) => podsOn.get(name) ?? [], catalogs, config, nowMs: input.nowMs });
  const reported = recorded ? asLearned(catalogs, recorded) : withDevicesOfNodes(nodes, objects, catalogs);

  const state = new ClusterState({
    config,
    catalogs: reported.map(samplesApplier(samples, daemonSets)),
    nodes,
    machines: new Map(),
    launches: [],
    nowMs: input.nowMs,
  });
  const header = buildSnapshot(state, {
    pending: pods.filter((pod) => !pod.nodeName && wouldMove(pod)),
    daemonSets,
    budgets: budgetsOf(input, pods),
    backoffs: recorded?.backoffs ?? [],
    interruptions: recorded?.interruptions,
    pools: recorded?.pools,
    groups: recorded?.groups,
  });
  const bound = pods.filter(({ nodeName }) => nodeName).concat(toInstall);
  const cordons = reviewCordons(input.recording?.cordonedZones ?? [], nodes, config.zones, input.nowMs);
  const snapshot = {
    ...header,
    ...ownNodes(header, catalogs, recorded),
    ...buffersOf(settings, given, objects),
    bound,
    objects,
  };
  return withZonesCordoned(snapshot, cordonsInForce(cordons, input.nowMs));
}
