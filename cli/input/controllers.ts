/** For each kind of workload, the pods that its controller would make. */
import type { V1JobSpec, V1JobStatus, V1ObjectMeta, V1StatefulSetSpec } from '@kubernetes/client-node';
import type { Labels } from '../../model/catalog/offering.ts';
import type { Controller } from './controller-schemas.ts';
import type { Input, InputObject } from './input.ts';

export interface WorkloadObject {
  metadata: V1ObjectMeta;
  spec: Pick<V1StatefulSetSpec, 'replicas' | 'template' | 'ordinals' | 'volumeClaimTemplates'> &
    Pick<V1JobSpec, 'parallelism' | 'completions' | 'suspend'>;
  status?: V1JobStatus;
}

/** Pods that are made from one template. */
export interface PodSet {
  /** That of the pods' controller. */
  kind: string;
  replicas: number;
  /** Follows the workload's name in the names of the pods, if the workload has several sets. */
  suffix?: string;
  /** Those that the controller adds to the template's. */
  labels?: Labels;
  spec: WorkloadObject['spec'];
}

/** The schemas have checked these, and differ from the client's types only in what they leave out. */
const asSpec = (spec: { template: unknown }) => spec as WorkloadObject['spec'];

function jobPods(spec: WorkloadObject['spec'], status?: V1JobStatus): PodSet {
  const ended = status?.conditions?.some(({ type, status }) => status === 'True' && /^(Complete|Failed)$/.test(type));
  const succeeded = status?.succeeded ?? 0;
  // With no count of completions, the first pod to succeed ends the work.
  const left = spec.completions === undefined ? (succeeded > 0 ? 0 : Infinity) : spec.completions - succeeded;
  const replicas = spec.suspend || ended ? 0 : Math.max(0, Math.min(spec.parallelism ?? 1, left));
  return { kind: 'Job', replicas, spec };
}

const replicated =
  (kind: string) =>
  ({ object: { spec } }: InputObject<WorkloadObject>): PodSet[] => [{ kind, replicas: spec.replicas ?? 1, spec }];

/** The workload whose template an Argo Rollout uses in place of one of its own. */
export function referencedBy({ namespace, object }: InputObject<Controller<'Rollout'>>, input: Input) {
  const { workloadRef } = object.spec;
  return workloadRef && input.get<WorkloadObject>(workloadRef.kind ?? 'Deployment', namespace, workloadRef.name);
}

function rolloutPods(rollout: InputObject<Controller<'Rollout'>>, input: Input): PodSet[] {
  const { replicas = 1, template = referencedBy(rollout, input)?.object.spec.template } = rollout.object.spec;
  return template ? [{ kind: 'Rollout', replicas, spec: asSpec({ template }) }] : [];
}

function jobSetPods({ name, object: { spec, status } }: InputObject<Controller<'JobSet'>>): PodSet[] {
  if (spec.suspend || status?.terminalState) return [];
  return spec.replicatedJobs.map(({ name: job, replicas = 1, template }) => {
    const one = jobPods(asSpec(template.spec));
    const labels = { 'jobset.sigs.k8s.io/jobset-name': name, 'jobset.sigs.k8s.io/replicatedjob-name': job };
    return { ...one, replicas: replicas * one.replicas, suffix: job, labels };
  });
}

function rayPods(cluster: string, spec: Controller<'RayCluster'>['spec'] | undefined): PodSet[] {
  if (!spec || spec.suspend) return [];
  const group = (type: string, name: string, replicas: number, template: unknown): PodSet => ({
    kind: 'RayCluster',
    replicas,
    suffix: type === 'head' ? type : `${name}-${type}`,
    labels: { 'ray.io/cluster': cluster, 'ray.io/node-type': type, 'ray.io/group': name },
    spec: asSpec({ template }),
  });
  const workers = (spec.workerGroupSpecs ?? []).map((each) => {
    const { replicas = 0, minReplicas = 0, maxReplicas = Infinity, numOfHosts = 1, suspend } = each;
    const wanted = suspend ? 0 : Math.min(Math.max(replicas, minReplicas), maxReplicas);
    return group('worker', each.groupName, wanted * numOfHosts, each.template);
  });
  return [group('head', 'headgroup', 1, spec.headGroupSpec.template), ...workers];
}

/** These own their pods, or the ReplicaSets of their pods. A StatefulSet's pods must have its names, so it is first. */
export const DIRECT_CONTROLLERS = {
  StatefulSet: replicated('StatefulSet'),
  Deployment: replicated('Deployment'),
  Rollout: rolloutPods,
  ReplicaSet: replicated('ReplicaSet'),
  ReplicationController: replicated('ReplicationController'),
  Job: ({ object }: InputObject<WorkloadObject>) => [jobPods(object.spec, object.status)],
  RayCluster: ({ name, object }: InputObject<Controller<'RayCluster'>>) => rayPods(name, object.spec),
};

/** These make Jobs or RayClusters, under names that cannot be known beforehand. */
export const INDIRECT_CONTROLLERS = {
  CronJob: ({ object: { spec } }: InputObject<Controller<'CronJob'>>) =>
    spec.suspend ? [] : [jobPods(asSpec(spec.jobTemplate.spec))],
  ScaledJob({ object: { spec } }: InputObject<Controller<'ScaledJob'>>): PodSet[] {
    const one = jobPods(asSpec(spec.jobTargetRef));
    return [{ ...one, replicas: (spec.minReplicaCount ?? 0) * one.replicas }];
  },
  JobSet: jobSetPods,
  RayService: ({ name, object }: InputObject<Controller<'RayService'>>) => rayPods(name, object.spec.rayClusterConfig),
  RayJob: ({ name, object: { spec, status } }: InputObject<Controller<'RayJob'>>) =>
    spec.suspend || /^(Complete|Failed)$/.test(status?.jobDeploymentStatus ?? '')
      ? []
      : rayPods(name, spec.rayClusterSpec),
};
