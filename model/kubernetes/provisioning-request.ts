/** Cluster Autoscaler's ProvisioningRequest: what is kept of one, and the conditions that answer it. */
import type { KubernetesObject, V1ObjectMeta } from '@kubernetes/client-node';
import * as z from 'zod';

export const REQUEST_API = 'autoscaling.x-k8s.io/v1';
export const CHECK_CAPACITY = 'check-capacity.autoscaling.x-k8s.io';
export const ATOMIC_SCALE_UP = 'best-effort-atomic-scale-up.autoscaling.x-k8s.io';

export const CONSUME_KEYS = [
  'autoscaling.x-k8s.io/consume-provisioning-request',
  'cluster-autoscaler.kubernetes.io/consume-provisioning-request',
];

/** The name of the request, in the pod's namespace, whose capacity the pod consumes. */
export const consumedRequest = ({ annotations }: V1ObjectMeta): string | undefined =>
  CONSUME_KEYS.map((key) => annotations?.[key]).find(Boolean);

interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

export interface ProvisioningRequest extends KubernetesObject {
  spec?: { provisioningClassName?: string; parameters?: Record<string, string>; podSets?: unknown };
  status?: { conditions?: Condition[]; provisioningClassDetails?: Record<string, string> };
}

export interface RequestRecord {
  namespace: string;
  name: string;
  uid: string;
  createdMs: number;
  className: string | undefined;
  parameters: Readonly<Record<string, string>>;
  /** Undefined if they are malformed, which an older or looser CRD lets through. */
  podSets: { template: string; count: number }[] | undefined;
  conditions: readonly Condition[];
  /** Its `provisioningClassDetails`. */
  details?: Readonly<Record<string, string>>;
}

const podSetsSchema = z
  .array(z.object({ podTemplateRef: z.object({ name: z.string().min(1) }), count: z.int().positive() }))
  .min(1);

/** Undefined for one that is being deleted. */
export function requestRecord({ metadata = {}, spec, status }: ProvisioningRequest): RequestRecord | undefined {
  if (metadata.deletionTimestamp) return undefined;
  return {
    namespace: metadata.namespace ?? 'default',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    createdMs: new Date(metadata.creationTimestamp ?? 0).getTime(),
    className: spec?.provisioningClassName,
    parameters: spec?.parameters ?? {},
    podSets: podSetsSchema
      .safeParse(spec?.podSets)
      .data?.map(({ podTemplateRef, count }) => ({ template: podTemplateRef.name, count })),
    conditions: status?.conditions ?? [],
    details: status?.provisioningClassDetails,
  };
}

/** A request only moves forward: from `open` to `failed`, or to `provisioned` and on to `expired` or `revoked`. */
export type RequestStage = 'open' | 'provisioned' | 'expired' | 'revoked' | 'failed';

export interface RequestAnswer {
  stage: RequestStage;
  reason: string;
  message: string;
  /** For `provisioningClassDetails`. Kueue can turn each into a nodeSelector of the workload's pods. */
  details?: Record<string, string>;
  /** With `revoked`: the hostname of the lost node. The condition is set only if no Node has it. */
  lostHostname?: string;
}

const FOLLOWS: Partial<Record<RequestStage, readonly RequestStage[]>> = {
  expired: ['provisioned'],
  revoked: ['provisioned', 'expired'],
};

/** Whether a request can go from one stage to the other. */
export const mayFollow = (before: RequestStage, after: RequestStage): boolean =>
  (FOLLOWS[after] ?? ['open']).includes(before);

const CONDITION_OF: Record<RequestStage, Pick<Condition, 'type' | 'status'>> = {
  open: { type: 'Provisioned', status: 'False' },
  provisioned: { type: 'Provisioned', status: 'True' },
  expired: { type: 'BookingExpired', status: 'True' },
  revoked: { type: 'CapacityRevoked', status: 'True' },
  failed: { type: 'Failed', status: 'True' },
};

const ACCEPTED = { type: 'Accepted', status: 'True', reason: 'Accepted', message: 'Neap answers this request.' };

export const conditionFor = (conditions: readonly Condition[], stage: RequestStage): Condition | undefined =>
  conditions.find(({ type, status }) => type === CONDITION_OF[stage].type && status === CONDITION_OF[stage].status);

export const stageOf = (conditions: readonly Condition[]): RequestStage =>
  (['failed', 'revoked', 'expired', 'provisioned'] as const).find((stage) => conditionFor(conditions, stage)) ?? 'open';

/** Undefined if the answer says nothing new, or comes too late. Conditions of other types are kept. */
export function conditionsAfter(
  conditions: readonly Condition[],
  { stage, reason, message }: RequestAnswer,
  stamp: Pick<Condition, 'lastTransitionTime' | 'observedGeneration'>,
): Condition[] | undefined {
  if (!mayFollow(stageOf(conditions), stage)) return undefined;
  const said = conditionFor(conditions, stage);
  if (said?.reason === reason && said.message === message) return undefined;
  const byType = new Map(conditions.map((condition) => [condition.type, condition]));
  const stages = stage === 'failed' ? (['open', stage] as const) : [stage];
  for (const next of [ACCEPTED, ...stages.map((each) => ({ ...CONDITION_OF[each], reason, message }))]) {
    const before = byType.get(next.type);
    const since = before?.status === next.status && { lastTransitionTime: before.lastTransitionTime };
    byType.set(next.type, { ...next, ...stamp, ...since });
  }
  return [...byType.values()];
}
