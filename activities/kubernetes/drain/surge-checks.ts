/** Live checks of whether the pods of one node need a surge pod before their eviction, and whether one can start. */
import type { V1Deployment, V1NetworkPolicy, V1Pod, V1ResourceQuota, V1Service } from '@kubernetes/client-node';
import type { Policy } from '../../../model/config/disruption.ts';
import { type PdbRecord, pdbEvictionCheck } from '../../../model/kubernetes/pdb.ts';
import { ANNOTATION, LABEL, switchOf } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { podId, type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { selectorOf, selects } from '../../../model/kubernetes/selector.ts';
import {
  isForOneNode,
  pdbSurgeBlocker,
  placementSurgeBlocker,
  readsTemplateHash,
  wantsSurge,
} from '../../../model/disruption/surge.ts';
import { reasonForNoSurge } from '../../../model/disruption/blockers.ts';
import type { Reads } from '../api/cached-reads.ts';
import { podsOfDeployment } from './detachment.ts';
import { isFullFor } from './quotas.ts';
import { allowsSurge, appsPath } from './workloads.ts';
import { pdbsIn, readClaim } from '../pods.ts';

interface SurgeNeed {
  deployment: V1Deployment;
  /** Requested by the pod's or its Deployment's annotation, and not just by `disruption.surge`. */
  asked: boolean;
  /** Neither an annotation nor `disruption.surge` requests it. */
  byDefault: boolean;
  /** The PodDisruptionBudget that allows no eviction without a surge pod. */
  tightBudget?: string;
  /** Why no surge pod can start. */
  obstacle?: string;
}

/** It repeats its reads for each pod, so give it `cachedReads`. */
export class SurgeChecks {
  readonly #kube: Reads;
  readonly #node: NodeRecord;
  readonly #policy: Policy;

  constructor(kube: Reads, node: NodeRecord, policy: Policy) {
    this.#kube = kube;
    this.#node = node;
    this.#policy = policy;
  }

  /** Undefined if the pod can be evicted without a surge pod. */
  async needOf(record: PodRecord): Promise<SurgeNeed | undefined> {
    if (record.terminating || !record.ready || record.surge === false || record.workload?.kind !== 'Deployment')
      return undefined;
    const deployment = await this.deployment(record.namespace, record.workload.id.replace(/.*\//, ''));
    const pod = { ...record, surge: record.surge ?? switchOf(deployment?.metadata, ANNOTATION.surge) };
    if (!deployment?.spec?.replicas || !wantsSurge(pod, this.#policy, deployment.spec.replicas === 1)) return undefined;

    const budgets = await pdbsIn(this.#kube, pod.namespace);
    const verdict = pdbEvictionCheck(pod, budgets);
    const stuck = verdict?.kind === 'never';
    if (!stuck && deployment.spec.replicas > 1 && (await this.#servesElsewhere(deployment))) return undefined;
    const byDefault = !this.isRequested(record, deployment);
    const obstacle =
      stuck && !verdict.yieldsToSurge
        ? `PodDisruptionBudget ${verdict.name} would still forbid its eviction`
        : await this.#obstacle(pod, deployment, budgets, byDefault);
    const tightBudget = stuck ? verdict.name : undefined;
    return { deployment, asked: pod.surge === true, byDefault, tightBudget, obstacle };
  }

  /** Whether an annotation or `disruption.surge` requests a surge pod. */
  isRequested({ surge }: PodRecord, { metadata }: V1Deployment): boolean {
    return surge ?? switchOf(metadata, ANNOTATION.surge) ?? this.#policy.surge ?? false;
  }

  /**
   * Why the drain should not start. An operator's drain may wait on a PodDisruptionBudget, which they can still loosen.
   */
  async reasonNotToDrain(
    pods: readonly PodRecord[],
    { voluntary }: { voluntary: boolean },
  ): Promise<string | undefined> {
    for (const pod of pods) {
      const { obstacle, asked, tightBudget } = (await this.needOf(pod)) ?? {};
      if (obstacle && asked) return reasonForNoSurge(pod, obstacle).detail;
      if (obstacle && tightBudget && voluntary)
        return `PodDisruptionBudget ${tightBudget} never allows an eviction, and pod ${podId(pod)} can have no surge pod: ${obstacle}`;
    }
    return undefined;
  }

  deployment(namespace: string, name: string): Promise<V1Deployment | undefined> {
    return this.#kube.get<V1Deployment>(appsPath(namespace, 'deployments', name));
  }

  podsOf(deployment: V1Deployment): Promise<V1Pod[]> {
    return podsOfDeployment(this.#kube, deployment);
  }

  async #obstacle(
    pod: PodRecord,
    deployment: V1Deployment,
    budgets: PdbRecord[],
    byDefault: boolean,
  ): Promise<string | undefined> {
    return (
      templateObstacle(deployment) ??
      placementSurgeBlocker(pod, this.#node) ??
      pdbSurgeBlocker(pod, budgets) ??
      (await this.#volumeObstacle(pod)) ??
      (await this.#trafficObstacle(pod)) ??
      (byDefault ? await this.#obstacleToDefault(pod, deployment) : undefined)
    );
  }

  /** What makes a surge pod unwelcome or unlikely to start. One that was requested is tried all the same. */
  async #obstacleToDefault({ namespace, uid }: PodRecord, deployment: V1Deployment): Promise<string | undefined> {
    if (!allowsSurge(deployment)) return "its Deployment's maxSurge is 0";
    const shared = deployment.spec?.template.spec?.resourceClaims?.find((claim) => claim.resourceClaimName);
    if (shared) return `it holds the devices of ResourceClaim ${shared.resourceClaimName}`;
    // A ReplicaSet whose pods are refused backs off for minutes, and would be that late after the eviction too.
    const quotas = await this.#kube.list<V1ResourceQuota>(`/api/v1/namespaces/${namespace}/resourcequotas`);
    if (quotas.length === 0) return undefined;
    const pod = (await this.podsOf(deployment)).find(({ metadata }) => metadata?.uid === uid);
    const full = pod && quotas.find((quota) => isFullFor(quota, pod));
    return full && `ResourceQuota ${podId({ namespace, name: full.metadata?.name ?? '' })} has no room for it`;
  }

  async #servesElsewhere(deployment: V1Deployment): Promise<boolean> {
    const pods = (await this.podsOf(deployment)).flatMap((pod) => podRecord(pod) ?? []);
    return pods.some(({ ready, detached, nodeName }) => ready && !detached && nodeName !== this.#node.name);
  }

  async #volumeObstacle({ namespace, shape }: PodRecord): Promise<string | undefined> {
    for (const name of shape.claims ?? []) {
      const claim = await readClaim(this.#kube, namespace, name);
      const modes = claim?.spec?.accessModes;
      if (!modes) return `its claim ${name} is missing`;
      if (isForOneNode(modes)) return `its claim ${name} is ${modes.join(' and ')}`;
    }
    return undefined;
  }

  /**
   * A Service or NetworkPolicy that selects by `pod-template-hash` would treat the pod differently once it is detached.
   */
  async #trafficObstacle({ namespace, labels }: PodRecord): Promise<string | undefined> {
    const [services, policies] = await Promise.all([
      this.#kube.list<V1Service>(`/api/v1/namespaces/${namespace}/services`),
      this.#kube.list<V1NetworkPolicy>(`/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies`),
    ]);
    const stripped = Object.fromEntries(Object.entries(labels).filter(([key]) => key !== LABEL.templateHash));
    const changed = [
      ...services.map(({ metadata, spec }) => ['Service', metadata, { matchLabels: spec?.selector }] as const),
      ...policies.map(({ metadata, spec }) => ['NetworkPolicy', metadata, spec?.podSelector] as const),
    ].find(([, , written]) => selects(selectorOf(written), labels) !== selects(selectorOf(written), stripped));
    if (!changed) return undefined;
    const [kind, metadata] = changed;
    return `${kind} ${podId({ namespace, name: metadata?.name ?? '' })} selects by ${LABEL.templateHash}`;
  }
}

function templateObstacle({ spec }: V1Deployment): string | undefined {
  if (spec?.strategy?.type === 'Recreate') return "its Deployment's Recreate strategy forbids two pods at once";
  if (spec?.template.spec?.nodeName) return 'it may run on no other node';
  return readsTemplateHash(selectorOf(spec?.selector)) ? `its Deployment selects by ${LABEL.templateHash}` : undefined;
}
