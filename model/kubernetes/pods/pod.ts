import type { V1Container, V1DaemonSet, V1ObjectMeta, V1Pod, V1PodSpec, V1PodStatus } from '@kubernetes/client-node';
import { admitted } from './defaults.ts';
import { deletionCostOf, type PodDeletionCost } from './deletion-cost.ts';
import { Interner } from '../../collections/interner.ts';
import { memoized } from '../../collections/memo.ts';
import { type OnDemandRequest, onDemandRequestOf } from '../../config/spot.ts';
import { ANNOTATION, isSafeToEvict, LABEL, switchOf } from '../keys.ts';
import { controllerRefOf } from '../owner.ts';
import type { Labels } from '../../catalog/offering.ts';
import { type LocalStorage, localStorageOf } from './local-storage.ts';
import { type PodProtection, protectionOf } from './protection.ts';
import { podShape, type PodShape } from './shape.ts';
import { consumedRequest } from '../provisioning-request.ts';
import type { SupportingObjects } from '../supporting-objects.ts';
import { isSteering, type Toleration } from '../taint.ts';
import { mayBeResized, type PodSizes, podSizesOf } from './template-record.ts';
import { type Membership, membershipOf } from '../yunikorn.ts';

export type { PodShape };

/** What recreates a pod. The ReplicaSets of a Deployment count as the Deployment. */
interface Workload {
  /** `namespace/kind/name`. */
  id: string;
  kind: string;
}

/** Spot pools, by `spotPoolKey`. Within one plan, equal names mean equal sets. */
export interface AllowedSpotPools {
  name: string;
  keys: ReadonlySet<string>;
}

/** The GPU nodes that a pod is not planned onto. */
export interface AvoidedGpuNodes {
  /** The same for all pods of one plan that avoid the same nodes. */
  name: string;
  /** The profiles whose GPU types are not bought for it. */
  profiles: ReadonlySet<string>;
  /** Names of nodes in the snapshot. */
  nodes: ReadonlySet<string>;
}

/** What is kept of a Pod that has not finished. Plain data: it is copied to the planner's thread. */
export interface PodRecord extends PodProtection, LocalStorage, PodDeletionCost {
  namespace: string;
  name: string;
  uid: string;
  labels: Labels;
  shape: PodShape;
  nodeName: string | undefined;
  /** A DaemonSet's pod or a mirror pod: it comes and goes with its node. */
  nodeBound: boolean;
  /** `namespace/name` of its DaemonSet. */
  daemonSet: string | undefined;
  terminating: boolean;
  /** The scheduler's message, while it finds the pod `Unschedulable`. */
  unschedulable?: string;
  /** The id of the machine whose hold it was last told to tolerate. */
  steeredTo: string | undefined;
  /** The node on which the scheduler is preempting other pods for it. */
  nominatedNode?: string;
  /** Its scheduling gates, while it has any. */
  gates?: readonly string[];
  workload?: Workload;
  createdMs?: number;
  /** Its phase is past `Pending`. */
  running?: boolean;
  ready?: boolean;
  safeToEvict?: boolean;
  /** Its containers' sizes, if it has a node and may have been resized there. */
  resizable?: PodSizes;
  /** Set by the planner on a pod that it moves: amd64 is the only architecture that its images are known to have. */
  runsOnAmd64?: boolean;
  /** Set by the planner on a pod that it moves: it is evicted only once the nodes that are bought for it are there. */
  awaitsNode?: boolean;
  /** Set by the planner on a pod that it moves: its generic ephemeral volumes will be made anew. */
  getsNewVolumes?: boolean;
  /** Its own `neap.sh/surge` setting: whether a surge pod starts before it is evicted. */
  surge?: boolean;
  /** Its own `neap.sh/spread` setting. */
  spread?: boolean;
  /** Its own `neap.sh/on-demand` setting. */
  onDemand?: OnDemandRequest;
  /** Those of Neap's switches that it sets to neither `true` nor `false`. */
  malformedSwitches?: readonly { key: string; value: string }[];
  /** Set by the planner: the only spot nodes that it may be planned onto. */
  spotPools?: AllowedSpotPools;
  /** Set by the planner on a pod that needs no GPU. */
  avoidedGpuNodes?: AvoidedGpuNodes;
  /** Its restart policy is `Never` or `OnFailure`, as in a Job, a workflow's step or a Spark executor. */
  runsToCompletion?: boolean;
  /** It has been detached from its ReplicaSet, and its surge pod exists already. */
  detached?: boolean;
  /** The name of the ProvisioningRequest whose capacity it consumes. */
  consumes?: string;
  yunikorn?: Membership;
  /** For a pod of YuniKorn's gangs: whether the configuration selects it. Its placeholders lack its labels. */
  optedIn?: boolean;
}

export interface DaemonSetRecord {
  namespace: string;
  name: string;
  /** Those of its pods. */
  labels: Labels;
  /** Only what bears on scheduling: no images, commands or environment. */
  template: V1PodSpec;
  /** Before admission. */
  shape: PodShape;
}

export const podId = (pod: { namespace: string; name: string }): string => `${pod.namespace}/${pod.name}`;

/** The bound `pods` without `others`. Among 150,000 pods it takes a fraction of the time that making their ids would. */
export function without(pods: readonly PodRecord[], others: readonly PodRecord[]): readonly PodRecord[] {
  if (others.length === 0) return pods;
  const byNode = Map.groupBy(others, ({ nodeName }) => nodeName);
  return pods.filter(
    (pod) => !byNode.get(pod.nodeName)?.some((other) => other.name === pod.name && other.namespace === pod.namespace),
  );
}

const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
const NO_SPEC: V1PodSpec = { containers: [] };
const labelSets = new Interner<Labels>();

const workloads = new Interner<Workload>();

const MAX_NAMES = 20_000;

/** One instance of a name that many pods have. V8 also compares equal strings in constant time only if they are one. */
export const sharedName = memoized(MAX_NAMES, (name) => name);

const shared = (labels: Labels) => labelSets.get(JSON.stringify(labels), () => ({ ...labels }));

function schedulerRefusal(status: V1PodStatus | undefined): string | undefined {
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  return scheduled?.status === 'False' && scheduled.reason === 'Unschedulable' ? (scheduled.message ?? '') : undefined;
}

const steeredTo = ({ tolerations }: V1PodSpec) => tolerations?.findLast(isSteering)?.value;

const nominatedNode = ({ nodeName, preemptionPolicy }: V1PodSpec, status: V1PodStatus | undefined) =>
  nodeName || preemptionPolicy === 'Never' ? undefined : status?.nominatedNodeName || undefined;

const gatesOf = ({ schedulingGates }: V1PodSpec) =>
  schedulingGates?.length ? schedulingGates.map(({ name }) => name) : undefined;

function workloadOf(metadata: V1ObjectMeta): Workload | undefined {
  const { namespace = 'default', labels } = metadata;
  const owner = controllerRefOf(metadata);
  if (!owner) return undefined;
  const revision = `-${labels?.[LABEL.templateHash]}`;
  const deployed = owner.kind === 'ReplicaSet' && owner.name.endsWith(revision);
  const [kind, name] = deployed ? ['Deployment', owner.name.slice(0, -revision.length)] : [owner.kind, owner.name];
  const id = `${namespace}/${kind}/${name}`;
  return workloads.get(id, () => ({ id, kind }));
}

const SWITCHES = [ANNOTATION.spread, ANNOTATION.pacing, ANNOTATION.surge, ANNOTATION.safeToEvict];

function malformedSwitchesOf(metadata: V1ObjectMeta): PodRecord['malformedSwitches'] {
  const malformed = SWITCHES.flatMap((key) => {
    const value = metadata.annotations?.[key] ?? metadata.labels?.[key];
    return value === undefined || switchOf(metadata, key) !== undefined ? [] : { key, value: value.slice(0, 40) };
  });
  return malformed.length > 0 ? malformed : undefined;
}

const createdMsOf = ({ creationTimestamp }: V1ObjectMeta) =>
  creationTimestamp ? new Date(creationTimestamp).getTime() : undefined;

const isReady = (status: V1PodStatus | undefined) =>
  status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

const runsToCompletion = ({ restartPolicy }: V1PodSpec) =>
  (restartPolicy ?? 'Always') === 'Always' ? undefined : true;

/** The fields that most pods that have a node leave undefined. */
const rareFieldsOf = (metadata: V1ObjectMeta, spec: V1PodSpec, status: V1PodStatus | undefined) => ({
  unschedulable: spec.nodeName ? undefined : schedulerRefusal(status),
  nominatedNode: nominatedNode(spec, status),
  gates: gatesOf(spec),
  consumes: consumedRequest(metadata),
  yunikorn: membershipOf(metadata),
  resizable: spec.nodeName && mayBeResized(metadata) ? podSizesOf(spec) : undefined,
  surge: switchOf(metadata, ANNOTATION.surge),
  spread: switchOf(metadata, ANNOTATION.spread),
  onDemand: onDemandRequestOf(metadata.annotations?.[ANNOTATION.onDemand] ?? metadata.labels?.[ANNOTATION.onDemand]),
  malformedSwitches: malformedSwitchesOf(metadata),
  detached: metadata.labels?.[LABEL.detached] === undefined ? undefined : true,
  ...protectionOf(metadata, status),
});

/** Undefined for a pod that has finished, since it holds nothing. */
export function podRecord({ metadata = {}, spec = NO_SPEC, status }: V1Pod): PodRecord | undefined {
  const phase = status?.phase ?? 'Pending';
  if (phase === 'Succeeded' || phase === 'Failed') return undefined;
  const namespace = sharedName(metadata.namespace ?? 'default');
  const nodeName = spec.nodeName ? sharedName(spec.nodeName) : undefined;
  const labels = shared(metadata.labels ?? {});
  const { annotations } = metadata;
  const controller = controllerRefOf(metadata);
  const owner = controller?.kind === 'DaemonSet' ? controller : undefined;
  const { localVolume, dataVolume } = localStorageOf(metadata, spec);
  const { deletionCost, hasStaleCostCopy } = deletionCostOf(metadata);
  // The dispatcher holds each record in three threads. A field takes memory even if it is undefined, and so does a spread.
  const record: PodRecord = {
    namespace,
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    labels,
    shape: podShape(owner && nodeName ? unpinned(spec) : spec, { namespace, labels, annotations }, status),
    nodeName,
    nodeBound: owner !== undefined || annotations?.[MIRROR_ANNOTATION] !== undefined,
    daemonSet: owner && sharedName(podId({ namespace, name: owner.name })),
    terminating: Boolean(metadata.deletionTimestamp),
    steeredTo: steeredTo(spec),
    workload: workloadOf(metadata),
    createdMs: createdMsOf(metadata),
    running: phase !== 'Pending',
    ready: isReady(status),
    safeToEvict: isSafeToEvict(metadata),
    runsToCompletion: runsToCompletion(spec),
    localVolume,
    deletionCost,
    hasStaleCostCopy,
  };
  // All or none, because V8 reads a field more slowly from objects of many layouts.
  const rare = { dataVolume, ...rareFieldsOf(metadata, spec, status) };
  return Object.values(rare).some((value) => value !== undefined) ? { ...record, ...rare } : record;
}

/** A DaemonSet pins each pod to its node by affinity. Kept after binding, that would make a shape for every node. */
const unpinned = (spec: V1PodSpec): V1PodSpec => ({ ...spec, affinity: { ...spec.affinity, nodeAffinity: undefined } });

const tolerating = (effect: string, ...conditions: string[]): Toleration[] =>
  conditions.map((condition) => ({ key: `node.kubernetes.io/${condition}`, operator: 'Exists', effect }));

const slimContainer = ({ name, resources, restartPolicy, ports }: V1Container): V1Container => ({
  name,
  resources,
  restartPolicy,
  ports,
});

export function daemonSetRecord({ metadata, spec }: V1DaemonSet): DaemonSetRecord {
  const written = spec?.template.spec ?? NO_SPEC;
  const { nodeSelector, affinity, hostNetwork, resources, overhead, runtimeClassName, resourceClaims } = written;
  const template: V1PodSpec = {
    ...{ nodeSelector, affinity, hostNetwork, resources, overhead, runtimeClassName, resourceClaims },
    containers: written.containers.map(slimContainer),
    initContainers: written.initContainers?.map(slimContainer),
    // The DaemonSet controller adds these to every pod that it makes.
    tolerations: [
      ...(written.tolerations ?? []),
      ...tolerating('NoExecute', 'not-ready', 'unreachable'),
      ...tolerating('NoSchedule', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'),
      ...(hostNetwork ? tolerating('NoSchedule', 'network-unavailable') : []),
    ],
  };
  const identity = { namespace: metadata?.namespace ?? 'default', labels: spec?.template.metadata?.labels ?? {} };
  return { ...identity, name: metadata?.name ?? '', template, shape: podShape(template, identity) };
}

/** With the shape that its pods will have once LimitRanges and its RuntimeClass have been applied. */
export function admittedDaemonSet(daemonSet: DaemonSetRecord, objects: SupportingObjects): DaemonSetRecord {
  if (!objects.LimitRange?.length && !daemonSet.template.runtimeClassName) return daemonSet;
  return { ...daemonSet, shape: podShape(admitted(daemonSet.template, daemonSet.namespace, objects), daemonSet) };
}

/** It needs another node if its own goes. A DaemonSet's pod does not, nor does one that is leaving anyway. */
export const wouldMove = ({ nodeBound, terminating }: PodRecord): boolean => !nodeBound && !terminating;
