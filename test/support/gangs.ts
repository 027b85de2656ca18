/** ProvisioningRequests, and pods as YuniKorn's shim shapes them. */
import { pod } from '../../lab/workloads.ts';

const ATOMIC = 'best-effort-atomic-scale-up.autoscaling.x-k8s.io';
export const CHECK = 'check-capacity.autoscaling.x-k8s.io';
export const REQUESTS = '/apis/autoscaling.x-k8s.io/v1/namespaces/default/provisioningrequests';

const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const text = { type: 'string', minLength: 1 };
const condition = {
  type: 'object',
  required: ['type', 'status', 'reason', 'message', 'lastTransitionTime'],
  properties: {
    type: text,
    status: { type: 'string', enum: ['True', 'False', 'Unknown'] },
    reason: { type: 'string', pattern: '^[A-Za-z]+$' },
    message: text,
    lastTransitionTime: { type: 'string', format: 'date-time' },
    observedGeneration: { type: 'integer' },
  },
};
const details = { type: 'object', maxProperties: 64, additionalProperties: { type: 'string', maxLength: 32_768 } };
const status = {
  type: 'object',
  properties: { conditions: { type: 'array', items: condition }, provisioningClassDetails: details },
};

/** Strict about what Neap writes, and loose about what it is given. */
export const REQUEST_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'provisioningrequests.autoscaling.x-k8s.io' },
  spec: {
    group: 'autoscaling.x-k8s.io',
    scope: 'Namespaced',
    names: { kind: 'ProvisioningRequest', plural: 'provisioningrequests' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: 'object', properties: { spec: anything, status } } },
      },
    ],
  },
};

export function podTemplate(name, options) {
  const { metadata, spec } = pod(name, options);
  const template = { metadata: { labels: metadata.labels, annotations: metadata.annotations }, spec };
  return { apiVersion: 'v1', kind: 'PodTemplate', metadata: { name, namespace: 'default' }, template };
}

export const request = (name, count, { className = ATOMIC, template = name, ...parameters } = {}) => ({
  apiVersion: 'autoscaling.x-k8s.io/v1',
  kind: 'ProvisioningRequest',
  metadata: { name, namespace: 'default' },
  spec: { provisioningClassName: className, parameters, podSets: [{ podTemplateRef: { name: template }, count }] },
});

export const consuming = (name) => ({ 'autoscaling.x-k8s.io/consume-provisioning-request': name });

/** Kueue copies a pod set's annotations into its PodTemplate. `kind` is `required`, `preferred` or `slice-required`. */
export const topology = (kind, key) => ({ [`kueue.x-k8s.io/podset-${kind}-topology`]: key });

/** The nodeSelector that Kueue adds to a workload's pods, when its config takes these labels from the details. */
export const selectorFromDetails = ({ status }, ...keys) =>
  Object.fromEntries(Object.entries(status.provisioningClassDetails ?? {}).filter(([key]) => keys.includes(key)));

/** Kueue's second pass: the domain in which it can place `count` pods that need a node each, or undefined. */
export const domainForKueue = (nodes, key, count) =>
  [...Map.groupBy(nodes, ({ metadata }) => metadata.labels[key])].find(([, own]) => own.length >= count)?.[0];

const spec = { schedulerName: 'yunikorn', restartPolicy: 'Never' };
const inGroup = (groups) => ({
  'yunikorn.apache.org/task-group-name': 'workers',
  'yunikorn.apache.org/task-groups': typeof groups === 'string' ? groups : JSON.stringify(groups),
});

/** A real pod of the application `app`, whose one task group has `size` members. */
export const member = (app, index, size, { cpu = '1500m', labels = {}, groups = undefined } = {}) =>
  pod(`${app}-${index}`, {
    cpu,
    spec,
    labels: { app, applicationId: app, ...labels },
    annotations: inGroup(groups ?? [{ name: 'workers', minMember: size, minResource: { cpu } }]),
  });

/** It has none of the real pod's labels. `old` is how YuniKorn marked it up to 1.5. */
export function placeholder(app, index, size, { cpu = '1500m', old = false } = {}) {
  const made = pod(`tg-${app}-workers-${index}`, { cpu, spec: { ...spec, terminationGracePeriodSeconds: 0 } });
  const marks = old
    ? {
        labels: { applicationId: app, placeholder: 'true' },
        annotations: { 'yunikorn.apache.org/task-group-name': 'workers', 'yunikorn.apache.org/placeholder': 'true' },
      }
    : {
        labels: { 'yunikorn.apache.org/app-id': app },
        annotations: {
          ...inGroup([{ Name: 'workers', MinMember: size, MinResource: { cpu } }]),
          'internal.yunikorn.apache.org/placeholder': 'true',
        },
      };
  return { ...made, metadata: { ...made.metadata, ...marks } };
}

/** What YuniKorn writes on a pod that has quota and lacks a node. */
export const LACKS_NODE = {
  conditions: [
    {
      type: 'PodScheduled',
      status: 'False',
      reason: 'Unschedulable',
      message: 'request is waiting for cluster resources become available',
    },
  ],
};
