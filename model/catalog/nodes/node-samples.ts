/** What the newest real nodes have that the catalog did not predict: labels and static pods. */
import * as z from 'zod';
import { CLOUD_DEFINITIONS } from '../../clouds/names.ts';
import type { Config } from '../../config/config.ts';
import { driftOf, settingsStamp } from '../../disruption/drift.ts';
import { LABEL } from '../../kubernetes/keys.ts';
import { hasStarted, isControlPlane, type NodeRecord, SETTLING_MS } from '../../kubernetes/node.ts';
import type { PodRecord } from '../../kubernetes/pods/pod.ts';
import type { ProfileCatalog } from '../../snapshot.ts';
import { profileIn, variantOfNode } from '../node-variant.ts';
import { type Labels, typeNameOf } from '../offering.ts';
import { expectedLabels } from './expected-labels.ts';
import { storedMs } from '../../stored/time.ts';

/** For each profile, type, zone and capacity type. */
const SAMPLES_EACH = 3;
/** How long the sample of a node outlives it. */
const REMEMBER_MS = 7 * 86_400_000;

/** Stored in the state ConfigMap and in snapshots, so fields are only added. */
export const nodeSamplesSchema = z.array(
  z.object({
    node: z.string(),
    /** Absent for a node that a launch would not make: another's, or one with settings that have changed since. */
    profile: z.string().optional(),
    /** The `settingsStamp` of the profile. */
    settings: z.string().optional(),
    instanceType: z.string(),
    zone: z.string(),
    capacityType: z.string(),
    createdMs: storedMs,
    /** It has had time to get all its labels and static pods, so what it lacks counts too. */
    settled: z.boolean(),
    labels: z.record(z.string(), z.string()),
    /** The keys of those `labels` that it has had since it was first seen usable. Absent until then. */
    fromStart: z.array(z.string()).optional(),
    /** Their requests, by their names without the node's. */
    staticPods: z.record(z.string(), z.record(z.string(), z.number())),
    /** Set once the node has gone. */
    untilMs: storedMs.optional(),
  }),
);

export type NodeSample = z.output<typeof nodeSamplesSchema>[number];

interface Cluster {
  nodes: Iterable<NodeRecord>;
  podsOn: (nodeName: string) => Iterable<PodRecord>;
  /** Without what has been learned. */
  catalogs: readonly ProfileCatalog[];
  config: Config;
  nowMs: number;
}

/** By convention, such a label depends on the zone alone. */
export const isZoneLabel = (key: string): boolean => key !== LABEL.zone && /^topology\.[^/]+\/zone(-id)?$/.test(key);

const CLOUD_DOMAINS = CLOUD_DEFINITIONS.flatMap(({ labelDomains }) => labelDomains);
const NODE_GROUP_LABELS = CLOUD_DEFINITIONS.flatMap(({ nodeGroupLabels }) => nodeGroupLabels);

/** The other labels of another's node may come from its node group, and say nothing about Neap's nodes. */
function isClusterWide(key: string): boolean {
  const domain = `.${key.split('/')[0]}`;
  const isClouds = CLOUD_DOMAINS.some((each) => domain.endsWith(`.${each}`)) && !key.startsWith('karpenter.');
  return isZoneLabel(key) || (isClouds && !NODE_GROUP_LABELS.includes(key));
}

function profileOf({ labels }: NodeRecord, config: Config) {
  const variant = variantOfNode(labels);
  const profile = config.profiles.find(({ name }) => name === labels[LABEL.profile]);
  if (!profile || variant?.minCpuPlatform || variant?.localSsds) return undefined;
  return driftOf(labels, profileIn(config, profile.name, variant))?.kind === 'settings' ? undefined : profile;
}

function staticPodsOn({ name: nodeName }: NodeRecord, { podsOn }: Cluster): NodeSample['staticPods'] {
  const mirrors = [...podsOn(nodeName)].filter(({ nodeBound, daemonSet }) => nodeBound && daemonSet === undefined);
  return Object.fromEntries(
    mirrors.map(({ name, shape }) => [name.replace(`-${nodeName}`, ''), { ...shape.requests, pods: 1 }]),
  );
}

function unpredictedLabels(node: NodeRecord, isOwn: boolean, before: NodeSample | undefined, cluster: Cluster): Labels {
  const expected = isOwn ? expectedLabels(node, cluster.catalogs) : {};
  const isTelling = (key: string) =>
    isOwn ? !(key in expected) && key !== LABEL.hostname && !key.startsWith('neap.sh/') : isClusterWide(key);
  // A controller that writes again, long after the node came, does not make its first labels an operator's.
  const cameWithNode = (key: string, value: string) =>
    before?.labels[key] === value || !node.editedLabels?.includes(key);
  return Object.fromEntries(
    Object.entries(node.labels).filter(([key, value]) => isTelling(key) && cameWithNode(key, value)),
  );
}

function sampleOf(node: NodeRecord, before: NodeSample | undefined, cluster: Cluster): NodeSample {
  const profile = profileOf(node, cluster.config);
  const labels = unpredictedLabels(node, profile !== undefined, before, cluster);
  const settled = before?.settled === true || (node.ready && cluster.nowMs > node.createdMs + SETTLING_MS);
  const fromStart = before?.fromStart?.filter((key) => labels[key] === before.labels[key]);
  return {
    node: node.name,
    ...(profile && { profile: profile.name, settings: settingsStamp(profile) }),
    ...placeOf(node),
    createdMs: node.createdMs,
    settled,
    labels,
    ...((settled || hasStarted(node)) && { fromStart: fromStart ?? Object.keys(labels) }),
    // A node that is going loses its mirror pods before its Node.
    staticPods: before && (node.deleting || !node.ready) ? before.staticPods : staticPodsOn(node, cluster),
  };
}

const placeOf = ({ labels }: NodeRecord) => ({
  instanceType: typeNameOf(labels),
  zone: labels[LABEL.zone] ?? '',
  capacityType: labels[LABEL.capacityType] ?? '',
});

type Placed = Pick<NodeSample, 'profile' | 'instanceType' | 'zone' | 'capacityType' | 'createdMs'>;

/** Starting nodes are counted apart, or a burst of them would push out the nodes whose labels it was bought for. */
function newestOfEach<T extends Placed>(all: readonly T[], isStarting: (each: T) => boolean): T[] {
  const sorted = all.toSorted((a, b) => b.createdMs - a.createdMs);
  const groups = Map.groupBy(sorted, (each) =>
    [each.profile, each.instanceType, each.zone, each.capacityType, isStarting(each)].join(),
  );
  const kept = new Set([...groups.values()].flatMap((group) => group.slice(0, SAMPLES_EACH)));
  return sorted.filter((each) => kept.has(each));
}

/** The samples of the nodes that exist, with those of Neap's nodes that have gone. The newest come first. */
export function sampleNodes(earlier: readonly NodeSample[], cluster: Cluster): NodeSample[] {
  const { config, nowMs } = cluster;
  const idOf = (name: string, createdMs: number) => `${name} ${createdMs}`;
  const before = new Map(earlier.map((sample) => [idOf(sample.node, sample.createdMs), sample]));
  const workers = [...cluster.nodes].filter(({ labels }) => !isControlPlane(labels));
  const live = newestOfEach(
    workers.map((node) => ({ node, profile: node.labels[LABEL.profile], ...placeOf(node), createdMs: node.createdMs })),
    ({ node }) => !hasStarted(node),
  ).map(({ node }) => sampleOf(node, before.get(idOf(node.name, node.createdMs)), cluster));
  for (const { name, createdMs } of workers) before.delete(idOf(name, createdMs));

  const stamps = new Map(config.profiles.map((profile) => [profile.name, settingsStamp(profile)]));
  const gone = [...before.values()]
    .filter(({ profile = '', settings, fromStart }) => fromStart && settings && stamps.get(profile) === settings)
    .map((sample) => ({ ...sample, untilMs: sample.untilMs ?? nowMs + REMEMBER_MS }))
    .filter(({ untilMs }) => untilMs > nowMs);
  return newestOfEach([...live, ...gone], ({ fromStart }) => !fromStart);
}
