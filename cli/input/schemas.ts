/** Checks the parts of each kind that planning reads, and drops the bulky parts that it does not. */
import * as z from 'zod';
import { atLeast, count, integer, quantityText, text } from '../../model/config/values.ts';

const some = <Shape extends z.ZodRawShape>(shape: Shape) => z.looseObject(shape).partial();
export const only = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial();

const labels = z.record(z.string(), text);
const quantities = z.record(z.string(), quantityText);
/** Strict, because a pod whose `requests` is misspelt would be planned as free. */
const resources = z.strictObject({ requests: quantities, limits: quantities, claims: z.unknown() }).partial();
const condition = only({ type: text, status: text, reason: text });
const conditions = z.array(condition);
/** Their times tell whether the nodes of a zone have failed together. */
const nodeConditions = z.array(condition.extend({ lastTransitionTime: text.optional() }));

export const metadata = only({
  name: text,
  generateName: text,
  namespace: text,
  uid: text,
  labels,
  // This one holds a second copy of the object.
  annotations: labels.transform((all) => ({ ...all, 'kubectl.kubernetes.io/last-applied-configuration': '' })),
  ownerReferences: z.array(only({ kind: text, name: text, uid: text, controller: z.boolean() })),
  creationTimestamp: text,
  deletionTimestamp: text,
});

/** Of a Node's `managedFields`: who wrote which of its labels, and when. */
const labelWriter = only({
  manager: text,
  time: text,
  fieldsV1: only({ 'f:metadata': only({ 'f:labels': some({}) }) }),
});

const expressions = (...operators: [string, ...string[]]) =>
  z.array(z.object({ key: text, operator: z.enum(operators), values: z.array(text).optional() }));
const nodeExpressions = expressions('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt');
const nodeTerm = only({ matchExpressions: nodeExpressions, matchFields: nodeExpressions });
const nodeSelector = only({ nodeSelectorTerms: z.array(nodeTerm) });
const selector = only({ matchLabels: labels, matchExpressions: expressions('In', 'NotIn', 'Exists', 'DoesNotExist') });

const podTerm = some({
  labelSelector: selector,
  namespaceSelector: selector,
  namespaces: z.array(text),
  matchLabelKeys: z.array(text),
  mismatchLabelKeys: z.array(text),
}).extend({ topologyKey: text });

const podAffinity = only({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(podTerm),
  preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ weight: count, podAffinityTerm: podTerm })),
});

const spread = some({
  labelSelector: selector,
  matchLabelKeys: z.array(text),
  minDomains: count,
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
}).extend({ topologyKey: text, maxSkew: atLeast(1) });

const container = only({
  name: text,
  resources,
  restartPolicy: text,
  ports: z.array(only({ containerPort: count, hostPort: count, hostIP: text, protocol: text })),
  volumeMounts: z.array(only({ name: text, readOnly: z.boolean() })),
});

const tolerations = z.array(only({ key: text, operator: text, value: text, effect: text }));
const claimSpec = some({ storageClassName: text, volumeName: text, accessModes: z.array(text), resources, selector });

const podSpec = some({
  initContainers: z.array(container),
  resources,
  overhead: quantities,
  nodeName: text,
  nodeSelector: labels,
  tolerations,
  hostNetwork: z.boolean(),
  priority: integer,
  priorityClassName: text,
  runtimeClassName: text,
  resourceClaims: z.array(only({ resourceClaimName: text, resourceClaimTemplateName: text }).extend({ name: text })),
  schedulingGates: z.array(some({})),
  topologySpreadConstraints: z.array(spread),
  volumes: z.array(
    some({
      persistentVolumeClaim: z.looseObject({ claimName: text }),
      ephemeral: z.object({ volumeClaimTemplate: z.object({ metadata: metadata.optional(), spec: claimSpec }) }),
      projected: only({}),
      emptyDir: only({ medium: text }),
      hostPath: only({ path: text, type: text }),
    }),
  ),
  affinity: only({
    nodeAffinity: only({
      requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
      preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ weight: count, preference: nodeTerm })),
    }),
    podAffinity,
    podAntiAffinity: podAffinity,
  }),
}).extend({ containers: z.array(container).min(1) });

const containerStatuses = z.array(only({ name: text, resources, allocatedResources: quantities }));

const pod = z.object({
  metadata: metadata.extend({ generation: count, managedFields: z.array(only({ subresource: text })) }).partial(),
  spec: podSpec,
  status: only({
    phase: text,
    startTime: text,
    nominatedNodeName: text,
    conditions,
    containerStatuses,
    initContainerStatuses: containerStatuses,
  }).optional(),
});

export const podTemplate = z.object({ metadata: metadata.optional(), spec: podSpec });

export const workload = z.object({
  metadata,
  spec: only({
    replicas: count,
    parallelism: count,
    completions: count,
    suspend: z.boolean(),
    podManagementPolicy: text,
    ordinals: only({ start: count }),
    volumeClaimTemplates: z.array(z.object({ metadata: metadata.extend({ name: text }), spec: claimSpec })),
  }).extend({ template: podTemplate }),
  status: only({ succeeded: count, updateRevision: text, conditions }).optional(),
});

const named = <Shape extends z.ZodRawShape>(shape: Shape) => some(shape).extend({ metadata });
const countOrPercent = text
  .refine((written) => /^\d+%?$/.test(written), { error: 'must be a whole number or a percentage' })
  .transform((written) => (written.endsWith('%') ? written : Number(written)));
const limit = some({ default: quantities, defaultRequest: quantities, min: quantities, max: quantities });

const deviceSelectors = z.array(z.object({ cel: z.object({ expression: text }) }));
const deviceRequest = some({
  selectors: deviceSelectors,
  count: atLeast(1),
  allocationMode: text,
  adminAccess: z.boolean(),
}).extend({ deviceClassName: text });

const deviceClaimSpec = only({
  devices: only({
    requests: z.array(
      only({ exactly: deviceRequest, firstAvailable: z.array(deviceRequest.extend({ name: text })) }).extend({
        name: text,
      }),
    ),
    constraints: z.array(only({ matchAttribute: text, requests: z.array(text) })),
  }),
});

const allocation = only({
  nodeSelector: nodeSelector.required(),
  devices: only({
    results: z.array(z.object({ driver: text, pool: text, device: text, adminAccess: z.boolean().optional() })),
  }),
});

const device = some({
  attributes: z.record(z.string(), only({ int: integer, bool: z.boolean(), string: text, version: text })),
  capacity: z.record(z.string(), z.object({ value: quantityText })),
}).extend({ name: text });

export const SCHEMAS: Readonly<Record<string, z.ZodType>> = {
  Pod: pod,
  Deployment: workload,
  ReplicaSet: workload,
  StatefulSet: workload,
  DaemonSet: workload,
  Job: workload,
  ReplicationController: workload,
  Node: named({
    spec: some({
      unschedulable: z.boolean(),
      taints: z.array(z.object({ key: text, value: text.optional(), effect: text })),
    }),
    status: only({ capacity: quantities, allocatable: quantities, conditions: nodeConditions }),
  }).extend({ metadata: metadata.extend({ managedFields: z.array(labelWriter) }).partial() }),
  LimitRange: named({ spec: only({ limits: z.array(limit) }) }),
  PriorityClass: named({ globalDefault: z.boolean() }).extend({ value: integer }),
  RuntimeClass: named({
    overhead: only({ podFixed: quantities }),
    scheduling: only({ nodeSelector: labels, tolerations }),
  }),
  PersistentVolumeClaim: named({ spec: claimSpec }),
  PersistentVolume: named({
    spec: some({ nodeAffinity: only({ required: nodeSelector }), capacity: quantities, accessModes: z.array(text) }),
  }),
  StorageClass: named({
    allowedTopologies: z.array(
      only({ matchLabelExpressions: z.array(z.object({ key: text, values: z.array(text) })) }),
    ),
  }),
  CSINode: named({ spec: only({ drivers: z.array(some({ name: text, allocatable: only({ count }) })) }) }),
  CSIDriver: named({ spec: only({ storageCapacity: z.boolean() }) }),
  CSIStorageCapacity: named({ nodeTopology: selector, capacity: quantityText, maximumVolumeSize: quantityText }).extend(
    { storageClassName: text },
  ),
  DeviceClass: named({ spec: only({ selectors: deviceSelectors }) }),
  ResourceClaim: named({ spec: deviceClaimSpec, status: only({ allocation }) }),
  ResourceClaimTemplate: named({ spec: only({ spec: deviceClaimSpec }) }),
  ResourceSlice: named({}).extend({
    spec: only({ nodeName: text, devices: z.array(device) }).extend({
      driver: text,
      pool: only({ generation: count, resourceSliceCount: count }).extend({ name: text }),
    }),
  }),
  PodDisruptionBudget: named({
    spec: some({
      selector,
      minAvailable: countOrPercent,
      maxUnavailable: countOrPercent,
      unhealthyPodEvictionPolicy: text,
    }),
    status: only({
      observedGeneration: count,
      disruptionsAllowed: count,
      currentHealthy: count,
      desiredHealthy: count,
      expectedPods: count,
    }),
  }),
};

/** For a supporting kind that has no schema of its own. */
export const ANY_OBJECT = named({});
