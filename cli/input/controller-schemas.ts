/** The kinds that make pods from something other than a plain `spec.template`, and those that scale a workload. */
import * as z from 'zod';
import { count, text } from '../../model/config/values.ts';
import { metadata, only, podTemplate, workload } from './schemas.ts';

/** The API group of each kind that is not Kubernetes' own. */
export const GROUPS: Readonly<Partial<Record<string, string>>> = {
  Rollout: 'argoproj.io',
  ScaledObject: 'keda.sh',
  ScaledJob: 'keda.sh',
  JobSet: 'jobset.x-k8s.io',
  RayCluster: 'ray.io',
  RayJob: 'ray.io',
  RayService: 'ray.io',
};

const object = <Spec extends z.ZodType>(spec: Spec) => z.object({ metadata, spec });
const jobSpec = workload.shape.spec;
const suspend = z.boolean();
const reference = only({ kind: text }).extend({ name: text });

/** What the controller may leave in a Rollout that has a `workloadRef`. */
const emptyTemplate = only({ spec: only({ containers: z.tuple([]) }) });

const rayCluster = only({
  suspend,
  workerGroupSpecs: z.array(
    only({ replicas: count, minReplicas: count, maxReplicas: count, numOfHosts: count, suspend }).extend({
      groupName: text,
      template: podTemplate,
    }),
  ),
}).extend({ headGroupSpec: z.object({ template: podTemplate }) });

export const CONTROLLER_SCHEMAS = {
  HorizontalPodAutoscaler: object(only({ minReplicas: count, maxReplicas: count, scaleTargetRef: reference })),
  ScaledObject: object(only({ minReplicaCount: count, maxReplicaCount: count, scaleTargetRef: reference })),
  ScaledJob: object(only({ minReplicaCount: count }).extend({ jobTargetRef: jobSpec })),
  CronJob: object(only({ suspend }).extend({ jobTemplate: z.object({ spec: jobSpec }) })),
  Rollout: object(
    only({
      replicas: count,
      template: z.preprocess(
        (written) => (emptyTemplate.safeParse(written).success ? undefined : written),
        podTemplate.optional(),
      ),
      workloadRef: reference.extend({ scaleDown: text.optional() }),
    }),
  ),
  JobSet: object(
    only({ suspend }).extend({
      replicatedJobs: z.array(only({ replicas: count }).extend({ name: text, template: z.object({ spec: jobSpec }) })),
    }),
  ).extend({ status: only({ terminalState: text }).optional() }),
  RayCluster: object(rayCluster),
  RayService: object(z.object({ rayClusterConfig: rayCluster })),
  RayJob: object(only({ suspend, rayClusterSpec: rayCluster })).extend({
    status: only({ jobDeploymentStatus: text }).optional(),
  }),
};

export type Controller<Kind extends keyof typeof CONTROLLER_SCHEMAS> = z.output<(typeof CONTROLLER_SCHEMAS)[Kind]>;
