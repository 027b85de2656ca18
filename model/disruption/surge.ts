/** Surge pods, which start on another node before a pod is evicted: which pods want one, and which cannot have one. */
import type { Policy } from '../config/disruption.ts';
import { isPinnedByLabel } from './pinned-pods.ts';
import type { PdbRecord } from '../kubernetes/pdb.ts';
import { DRAIN_TAINT, LABEL } from '../kubernetes/keys.ts';
import type { NodeRecord } from '../kubernetes/node.ts';
import { selectsItself } from '../kubernetes/pods/affinity.ts';
import { podId, type PodRecord } from '../kubernetes/pods/pod.ts';
import { workloadTemplateOf } from '../kubernetes/pods/workload-templates.ts';
import { type Selector, selects } from '../kubernetes/selector.ts';
import type { SupportingObjects } from '../kubernetes/supporting-objects.ts';
import { tolerates } from '../kubernetes/taint.ts';

/**
 * Whether a surge pod is to be started before the pod is evicted. Where nothing says so or forbids it, that depends on
 * `byDefault`: whether the pod is a single replica that can have one.
 */
export const wantsSurge = (pod: PodRecord, policy: Policy, byDefault: boolean): boolean =>
  pod.detached === true || ((pod.surge ?? policy.surge ?? byDefault) && pod.workload?.kind === 'Deployment');

/** A claim that also allows many readers is still attached for writing. */
export const isForOneNode = (accessModes: readonly string[]): boolean =>
  !accessModes.includes('ReadWriteMany') && accessModes.some((mode) => mode.startsWith('ReadWriteOnce'));

export const readsTemplateHash = (selector: Selector | undefined): boolean =>
  selector?.some(({ key }) => key === LABEL.templateHash) ?? false;

/** Why a PodDisruptionBudget of its namespace keeps the pod from being detached from its ReplicaSet. */
export function pdbSurgeBlocker(pod: PodRecord, budgets: readonly PdbRecord[]): string | undefined {
  const budget = budgets.find(({ selector }) => selects(selector, pod.labels) && readsTemplateHash(selector));
  return budget && `PodDisruptionBudget ${podId(budget)} selects by ${LABEL.templateHash}`;
}

/**
 * Why a surge pod could run only on the old pod's node, which is tainted, or might land there. Host ports and
 * anti-affinity by hostname are no obstacle: they only keep it off that node.
 */
export function placementSurgeBlocker(pod: PodRecord, node: NodeRecord): string | undefined {
  const { shape } = pod;
  if (isPinnedByLabel(shape, LABEL.hostname, node)) return 'it may run on no other node';
  if (tolerates(shape.tolerations, DRAIN_TAINT))
    return 'it tolerates the drain taint, so the surge pod could land on the same node';
  const repelling = shape.podAntiAffinity?.find(
    (term) =>
      selectsItself(pod, term) &&
      term.topologyKey in node.labels &&
      (term.topologyKey === LABEL.region || isPinnedByLabel(shape, term.topologyKey, node)),
  );
  return repelling && `its anti-affinity allows one pod in each ${repelling.topologyKey}, and it may run in only one`;
}

/** Tells which pods get a surge pod by default, as far as a snapshot shows. The check before a drain reads more. */
export function defaultSurgeCheck(objects: SupportingObjects = {}): (pod: PodRecord, node: NodeRecord) => boolean {
  let exclusive: Set<string> | undefined;
  return (pod, node) => {
    if (!workloadTemplateOf(pod, objects)?.singleWithSurge || placementSurgeBlocker(pod, node)) return false;
    exclusive ??= new Set(objects.PersistentVolumeClaim?.filter((claim) => isForOneNode(claim.accessModes)).map(podId));
    return !pod.shape.claims?.some((name) => exclusive?.has(podId({ namespace: pod.namespace, name })));
  };
}
