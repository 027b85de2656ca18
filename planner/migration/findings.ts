/** What the check before a migration reports. As JSON it is public, so fields are only added. */
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';

/**
 * `stranded`: no new node would run it. `blocked`: it may not be evicted, so its node is not emptied. `changed`: it
 * would run, but not as it does today.
 */
export const OUTCOMES = ['stranded', 'blocked', 'changed'] as const;

export interface Finding {
  outcome: (typeof OUTCOMES)[number];
  /** A cause of `neap plan`, a blocker's kind, or what changes. */
  cause: string;
  /** `Deployment shop/web`, `DaemonSet kube-system/agent`, `Pod default/debug`, `Node old-1`, `Profile web` or `Cluster`. */
  subject: string;
  pods: string[];
  /** The old nodes that those pods are on. */
  nodes: string[];
  detail: string;
  remedy: string;
}

export type Verdict = Pick<Finding, 'outcome' | 'cause' | 'detail' | 'remedy'>;

export function subjectOf(pod: PodRecord): string {
  if (!pod.workload) return `Pod ${podId(pod)}`;
  const [namespace, kind, name] = pod.workload.id.split('/');
  return `${kind} ${namespace}/${name}`;
}

export const findingOf = (subject: string, pods: readonly PodRecord[], verdict: Verdict): Finding => ({
  outcome: verdict.outcome,
  cause: verdict.cause,
  subject,
  pods: pods.map(podId),
  nodes: [...new Set(pods.flatMap(({ nodeName }) => nodeName ?? []))],
  detail: verdict.detail,
  remedy: verdict.remedy,
});

/** One finding for each workload and cause, in the words of its first pod. */
export function byWorkload(verdicts: readonly (Verdict & { pod: PodRecord })[]): Finding[] {
  const groups = Map.groupBy(verdicts, ({ pod, cause }) => `${subjectOf(pod)} ${cause}`);
  return [...groups.values()].map((group) =>
    findingOf(
      subjectOf(group[0]!.pod),
      group.map(({ pod }) => pod),
      group[0]!,
    ),
  );
}
