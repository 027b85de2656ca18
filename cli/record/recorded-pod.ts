/** What the recorder keeps of a Pod. Times are the cluster's own, in milliseconds since 1970. */
import type { V1ObjectMeta, V1Pod, V1PodStatus } from '@kubernetes/client-node';
import type { Config } from '../../model/config/config.ts';
import { GPU_RESOURCE, LABEL } from '../../model/kubernetes/keys.ts';
import { controllerRefOf } from '../../model/kubernetes/owner.ts';
import { isManaged } from '../../model/kubernetes/pods/pending-pod.ts';
import { effectiveRequests } from '../../model/kubernetes/pods/requests.ts';
import { MIB, type Resources } from '../../model/kubernetes/quantity.ts';
import type { TraceRow } from '../simulate/simulation.ts';

export interface RecordedPod {
  uid: string;
  /** Its controller, as `namespace/kind/name`. */
  owner: string | undefined;
  cells: Omit<TraceRow, 'startMs' | 'endMs'>;
  /** Neap would buy nothing for it now: it has a scheduling gate, is not selected, or has a surge pod in its place. */
  ignored: boolean;
  createdMs: number;
  boundMs: number | undefined;
  /** When it finished, or when its deletion was asked for. */
  endedMs: number | undefined;
  /** How long it may take to stop. */
  graceMs: number;
  /** It was evicted or preempted, or has lost its node. */
  disrupted: boolean;
}

/** Those of a Deployment, of an Argo Rollout, and of a StatefulSet and its like. */
const REVISION_LABELS = [LABEL.templateHash, 'rollouts-pod-template-hash', 'controller-revision-hash'];
const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';

const msOf = (time: Date | undefined) => (time ? new Date(time).getTime() : undefined);

function latest(times: (Date | undefined)[]): number | undefined {
  const known = times.flatMap((time) => msOf(time) ?? []);
  return known.length > 0 ? Math.max(...known) : undefined;
}

const conditionOf = ({ conditions }: V1PodStatus, wanted: string) =>
  conditions?.find(({ type, status }) => type === wanted && status === 'True');

function finishedMs(status: V1PodStatus, createdMs: number): number | undefined {
  if (status.phase !== 'Succeeded' && status.phase !== 'Failed') return undefined;
  const { containerStatuses = [], initContainerStatuses = [], conditions = [] } = status;
  return (
    latest([...initContainerStatuses, ...containerStatuses].map(({ state }) => state?.terminated?.finishedAt)) ??
    latest(conditions.map(({ lastTransitionTime }) => lastTransitionTime)) ??
    createdMs
  );
}

/** The deletion timestamp is the end of the grace period. */
function deletedMs({ deletionTimestamp, deletionGracePeriodSeconds = 0 }: V1ObjectMeta): number | undefined {
  const deadlineMs = msOf(deletionTimestamp);
  return deadlineMs && deadlineMs - deletionGracePeriodSeconds * 1000;
}

const sizeOf = ({ cpu = 0, memory = 0, [GPU_RESOURCE]: gpus = 0 }: Resources) => ({
  cpu: `${cpu}m`,
  memory: memory % MIB === 0 ? `${memory / MIB}Mi` : String(memory),
  gpus,
});

/** A pod that nothing would make again counts as a Job too, since Neap evicts neither. */
function identityOf(metadata: V1ObjectMeta, restartPolicy = 'Always') {
  const { namespace = 'default', labels = {} } = metadata;
  const owner = controllerRefOf(metadata);
  const name = owner?.name ?? metadata.name ?? '';
  if (!owner || restartPolicy !== 'Always')
    return { workload: `${namespace}/${name}`, revision: '1', kind: 'Job' } as const;
  const hash = REVISION_LABELS.map((key) => labels[key]).find(Boolean);
  const deployed = owner.kind === 'ReplicaSet' && hash && name.endsWith(`-${hash}`);
  const workload = `${namespace}/${deployed ? name.slice(0, -hash.length - 1) : name}`;
  return { workload, revision: hash ?? '1', kind: 'Deployment' } as const;
}

/** Undefined for a DaemonSet's pod or a mirror pod, which comes and goes with its node. */
export function recordedPod(pod: V1Pod, filter: Config['pods']): RecordedPod | undefined {
  const { metadata = {}, spec, status = {} } = pod;
  const owner = controllerRefOf(metadata);
  if (!spec || owner?.kind === 'DaemonSet' || metadata.annotations?.[MIRROR_ANNOTATION] !== undefined) return undefined;
  const createdMs = msOf(metadata.creationTimestamp) ?? 0;
  const detached = metadata.labels?.[LABEL.detached] !== undefined;
  return {
    uid: metadata.uid ?? '',
    owner: owner && `${metadata.namespace}/${owner.kind}/${owner.name}`,
    cells: { ...identityOf(metadata, spec.restartPolicy), ...sizeOf(effectiveRequests(spec, status)) },
    ignored: Boolean(spec.schedulingGates?.length) || detached || !isManaged(pod, filter),
    createdMs,
    boundMs: spec.nodeName ? (msOf(conditionOf(status, 'PodScheduled')?.lastTransitionTime) ?? createdMs) : undefined,
    endedMs: finishedMs(status, createdMs) ?? deletedMs(metadata),
    graceMs: (spec.terminationGracePeriodSeconds ?? 0) * 1000,
    disrupted: conditionOf(status, 'DisruptionTarget') !== undefined,
  };
}
