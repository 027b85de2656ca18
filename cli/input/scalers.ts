/** What HorizontalPodAutoscalers, KEDA and Argo Rollouts make of the `replicas` that a workload is written with. */
import type { Labels } from '../../model/catalog/offering.ts';
import type { Controller } from './controller-schemas.ts';
import type { Input } from './input.ts';

type Scale = (written: number) => number;

const PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';

const within = (least: number, most: number) => (written: number) => Math.min(Math.max(written, least), most);

/** By `Kind/namespace/name` of the workload. */
export function scalersIn(input: Input): Map<string, Scale> {
  const scalers = new Map<string, Scale>();
  const set = (namespace: string, target: { kind?: string; name: string } | undefined, scale: Scale) =>
    target && scalers.set(`${target.kind ?? 'Deployment'}/${namespace}/${target.name}`, scale);

  for (const { namespace, object } of input.all<Controller<'HorizontalPodAutoscaler'>>('HorizontalPodAutoscaler')) {
    const { scaleTargetRef, minReplicas = 1, maxReplicas = Infinity } = object.spec;
    // It leaves alone a workload that was scaled to zero.
    set(namespace, scaleTargetRef, (written) => written && within(minReplicas, maxReplicas)(written));
  }
  // KEDA makes an HPA of its own, and decides about zero itself.
  for (const { namespace, object } of input.all<Controller<'ScaledObject'>>('ScaledObject')) {
    const { scaleTargetRef, minReplicaCount = 0, maxReplicaCount = 100 } = object.spec;
    const annotations: Labels = object.metadata.annotations ?? {};
    const paused = annotations[PAUSED_REPLICAS] ?? '';
    set(namespace, scaleTargetRef, /^\d+$/.test(paused) ? () => +paused : within(minReplicaCount, maxReplicaCount));
  }
  for (const { namespace, object } of input.all<Controller<'Rollout'>>('Rollout')) {
    const { workloadRef } = object.spec;
    if ((workloadRef?.scaleDown ?? 'never') !== 'never') set(namespace, workloadRef, () => 0);
  }
  return scalers;
}
