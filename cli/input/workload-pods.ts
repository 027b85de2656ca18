/** The pods and claims that a workload's controller would make. */
import { hash } from 'node:crypto';
import type { V1PersistentVolumeClaim, V1PodSpec } from '@kubernetes/client-node';
import { admitted } from '../../model/kubernetes/pods/defaults.ts';
import type { Labels } from '../../model/catalog/offering.ts';
import { podRecord, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { SupportingObjects } from '../../model/kubernetes/supporting-objects.ts';
import type { Workload } from './workloads.ts';

/** `<name>-0`, `<name>-1`, …, passing over the ids in `taken`, to which these are added. */
export function podNames({ namespace, name, replicas, object }: Workload, taken: Set<string>): string[] {
  const names: string[] = [];
  for (let ordinal = object.spec.ordinals?.start ?? 0; names.length < replicas; ordinal++) {
    const before = taken.size;
    if (taken.add(`${namespace}/${name}-${ordinal}`).size > before) names.push(`${name}-${ordinal}`);
  }
  return names;
}

/** What `matchLabelKeys` and selectors may ask for. The values need only differ from one workload to the next. */
function controllerLabels({ kind, namespace, name }: Workload): Labels {
  const digest = hash('sha256', `${kind}/${namespace}/${name}`).slice(0, 10);
  switch (kind) {
    case 'Deployment':
      return { 'pod-template-hash': digest };
    case 'Rollout':
      return { 'rollouts-pod-template-hash': digest };
    case 'StatefulSet':
      return { 'controller-revision-hash': `${name}-${digest}` };
    case 'Job':
      return {
        'job-name': name,
        'controller-uid': digest,
        'batch.kubernetes.io/job-name': name,
        'batch.kubernetes.io/controller-uid': digest,
      };
    default:
      return {};
  }
}

const claimTemplates = ({ object }: Workload) =>
  (object.spec.volumeClaimTemplates ?? []).map(({ metadata, spec }) => ({ volume: metadata?.name ?? '', spec }));

export function claimsOf(workload: Workload, names: readonly string[]): V1PersistentVolumeClaim[] {
  const { namespace } = workload;
  return claimTemplates(workload).flatMap(({ volume, spec }) =>
    names.map((pod) => ({ metadata: { namespace, name: `${volume}-${pod}` }, spec })),
  );
}

/** `mutate` is the admission that only some clusters have. */
export function podsOf(
  workload: Workload,
  names: readonly string[],
  objects: SupportingObjects,
  mutate = (spec: V1PodSpec) => spec,
): PodRecord[] {
  const { namespace, object } = workload;
  const { template } = object.spec;
  const labels = { ...controllerLabels(workload), ...workload.labels, ...template.metadata?.labels };
  const spec = admitted(mutate(template.spec!), namespace, objects);
  const ownerReferences = [{ apiVersion: '', uid: '', kind: workload.kind, name: workload.name, controller: true }];
  const metadata = { namespace, labels, annotations: template.metadata?.annotations, ownerReferences };
  const record = (name: string, spec: V1PodSpec) => podRecord({ metadata: { ...metadata, name }, spec })!;

  const claimed = claimTemplates(workload).map(({ volume }) => volume);
  if (claimed.length === 0) {
    const first = record('', spec);
    return names.map((name) => ({ ...first, name }));
  }
  const others = (spec.volumes ?? []).filter(({ name }) => !claimed.includes(name));
  return names.map((pod) => {
    const own = claimed.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${pod}` } }));
    return record(pod, { ...spec, volumes: [...own, ...others] });
  });
}
