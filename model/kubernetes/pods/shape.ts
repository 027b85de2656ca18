import { hash } from 'node:crypto';
import type { V1PodSpec, V1PodStatus } from '@kubernetes/client-node';
import { sortedEntries } from '../../stored/canonical-json.ts';
import { type PodClaim, podClaimsOf } from '../device-claims.ts';
import { Interner } from '../../collections/interner.ts';
import { LABEL } from '../keys.ts';
import type { Labels } from '../../catalog/offering.ts';
import { podAffinityRulesOf, type PodIdentity, type PodAffinityRules } from './affinity.ts';
import { effectiveRequests } from './requests.ts';
import type { Resources } from '../quantity.ts';
import { nodeTerm, type NodeTerm } from '../selector.ts';
import { claimRecord, type ClaimRecord } from '../storage.ts';
import { isSteering, type Toleration } from '../taint.ts';
import { type InstanceConstraints, instanceConstraintsOf } from '../../catalog/instance-constraints.ts';

/** What a pod asks of a node, whatever else runs there. What the pod does not set is left out. */
export interface NodeConstraints {
  nodeSelector?: Labels;
  /** Required node affinity: one term must match. */
  nodeAffinity?: readonly NodeTerm[];
  tolerations?: readonly Toleration[];
}

export interface HostPort {
  /** `0.0.0.0` for every address. */
  ip: string;
  protocol: string;
  port: number;
}

interface Extras {
  /** Preferred node affinity, the heaviest term first. */
  preferredNodes?: readonly NodeTerm[];
  hostPorts?: readonly HostPort[];
  /** The templates of its generic ephemeral volumes, each named for the volume. */
  ephemeralClaims?: readonly ClaimRecord[];
  /** Its `resourceClaims`. */
  deviceClaims?: readonly PodClaim[];
  priority?: number;
  wishes?: InstanceConstraints;
}

/** All that decides where a pod may run. Pods that schedule alike share one object. */
export interface PodShape extends NodeConstraints, PodAffinityRules, Extras {
  /**
   * Pods with one key can take each other's place. It is a short hash, the same in every process, of the other fields
   * and of the namespace and labels, by which other pods' rules may select this one.
   */
  key: string;
  /** The same without the namespace, the labels and `claims`. The pods of a StatefulSet share it. */
  specKey: string;
  /** As kube-scheduler counts them. */
  requests: Resources;
  /** The names of its PersistentVolumeClaims. */
  claims?: readonly string[];
}

/** Kubernetes sets these for each pod, run or revision, or on binding. They would give every pod a key of its own. */
const PASSING_LABELS = new Set([
  'apps.kubernetes.io/pod-index',
  'batch.kubernetes.io/controller-uid',
  'batch.kubernetes.io/job-completion-index',
  'batch.kubernetes.io/job-name',
  'controller-revision-hash',
  'controller-uid',
  'job-name',
  'pod-template-generation',
  'pod-template-hash',
  'statefulset.kubernetes.io/pod-name',
  LABEL.region,
  LABEL.zone,
]);

const shapes = new Interner<PodShape>();

const digest = (text: string) => hash('sha256', text).slice(0, 16);

function constraintsOf({ nodeSelector, affinity, tolerations }: V1PodSpec): NodeConstraints {
  const constraints: NodeConstraints = {};
  const selected = nodeSelector && sortedEntries(nodeSelector);
  if (selected?.length) constraints.nodeSelector = Object.fromEntries(selected);
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (required) constraints.nodeAffinity = (required.nodeSelectorTerms ?? []).map(nodeTerm);
  const own = tolerations?.filter((toleration) => !isSteering(toleration));
  if (own?.length) {
    constraints.tolerations = own.map(({ key, operator, value, effect }) => ({ key, operator, value, effect }));
  }
  return constraints;
}

/** A plain init container has ended before the pod runs, so its ports do not count. */
function hostPortsOf({ containers, initContainers, hostNetwork }: V1PodSpec): HostPort[] {
  const sidecars = initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  const held: HostPort[] = [];
  for (const { ports } of [...sidecars, ...containers]) {
    for (const { hostIP, protocol, hostPort, containerPort } of ports ?? []) {
      const port = hostPort || (hostNetwork ? containerPort : 0);
      if (port > 0) held.push({ ip: hostIP || '0.0.0.0', protocol: protocol || 'TCP', port });
    }
  }
  return held;
}

function extrasOf(spec: V1PodSpec, annotations: Labels | undefined): Extras {
  const extras: Extras = {};
  const preferred = spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  if (preferred?.length) {
    extras.preferredNodes = preferred.toSorted((a, b) => b.weight - a.weight).map((term) => nodeTerm(term.preference));
  }
  const hostPorts = hostPortsOf(spec);
  if (hostPorts.length > 0) extras.hostPorts = hostPorts;
  const ephemeral = spec.volumes?.flatMap(({ name, ephemeral }) =>
    ephemeral ? claimRecord({ metadata: { name }, spec: ephemeral.volumeClaimTemplate?.spec }) : [],
  );
  if (ephemeral?.length) extras.ephemeralClaims = ephemeral;
  if (spec.resourceClaims?.length) extras.deviceClaims = podClaimsOf(spec);
  if (spec.priority) extras.priority = spec.priority;
  const wishes = instanceConstraintsOf(annotations);
  if (wishes) extras.wishes = wishes;
  return extras;
}

/** The part of a key that pods of one namespace share if they differ only in labels and claims, as a job runner's do. */
export const shapeFamilyOf = (key: string): string => key.replace(/-.*/, '');

/** Launch orders store the key. A field that a pod does not use stays out of the hash, so adding one keeps its key. */
export function podShape(spec: V1PodSpec, pod: PodIdentity & { annotations?: Labels }, status?: V1PodStatus): PodShape {
  const requests = effectiveRequests(spec, status);
  const fields = {
    requests,
    ...constraintsOf(spec),
    ...podAffinityRulesOf(spec, pod),
    ...extrasOf(spec, pod.annotations),
  };
  const claims = spec.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []) ?? [];
  return shapeFrom(fields, pod, claims);
}

/** The shape of a pod that differs from `pod` only in what it requests. */
export const withRequests = (pod: PodIdentity & { shape: PodShape }, requests: Resources): PodShape =>
  reshaped(pod, { requests });

/** The shape of a pod that differs from `pod` only in selecting these labels too. */
export const withNodeSelector = (pod: PodIdentity & { shape: PodShape }, labels: Labels): PodShape =>
  reshaped(pod, { nodeSelector: { ...pod.shape.nodeSelector, ...labels } });

function reshaped(pod: PodIdentity & { shape: PodShape }, changes: Partial<PodShape>): PodShape {
  const fields: Partial<PodShape> = { ...pod.shape };
  for (const added of ['key', 'specKey', 'claims'] as const) delete fields[added];
  return shapeFrom({ requests: pod.shape.requests, ...fields, ...changes }, pod, pod.shape.claims ?? []);
}

function shapeFrom(fields: Omit<PodShape, 'key' | 'specKey'>, pod: PodIdentity, claims: readonly string[]): PodShape {
  const labels = sortedEntries(pod.labels).filter(([key]) => !PASSING_LABELS.has(key));
  const ofSpec = JSON.stringify(fields);
  const signature = ofSpec + JSON.stringify([pod.namespace, labels, claims]);
  return shapes.get(signature, () => ({
    key: `${digest(ofSpec + pod.namespace).slice(0, 10)}-${digest(signature).slice(0, 8)}`,
    specKey: digest(ofSpec),
    ...fields,
    ...(claims.length > 0 && { claims: [...new Set(claims)] }),
  }));
}
