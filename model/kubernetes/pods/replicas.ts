/** Which workloads are replicated, and how many of their pods one node or one zone may hold. */
import { LABEL } from '../keys.ts';
import { type PodTerm, selectsItself } from './affinity.ts';
import type { PodRecord } from './pod.ts';

/** A workload that prefers its pods on separate nodes gets this many, if it has the pods for them. */
export const PREFERRED_NODES = 3;

/** It is one of several copies that keep a service up, or would be if its workload had more. */
export const isReplica = (pod: PodRecord): boolean =>
  pod.workload !== undefined &&
  pod.workload.kind !== 'Job' &&
  pod.spread !== false &&
  !(pod.nodeBound || pod.terminating || pod.runsToCompletion) &&
  // A gang's capacity is booked as a whole, wherever its own rules put it.
  pod.consumes === undefined &&
  !pod.yunikorn?.group;

/** By `workload.id`, the replicas of each workload that has at least two. Give every pod once, bound or not. */
export function replicatedWorkloads(pods: Iterable<PodRecord>): Map<string, PodRecord[]> {
  const byWorkload = Map.groupBy(Iterator.from(pods).filter(isReplica), ({ workload }) => workload!.id);
  for (const [id, replicas] of byWorkload) if (replicas.length < 2) byWorkload.delete(id);
  return byWorkload;
}

/** The most pods of a workload that one node, zone or spot pool should hold. */
export const halfOf = (replicas: number): number => Math.ceil(replicas / 2);

/** What the default spread asks for a replica, where the configuration has it on. */
export interface SpreadRules {
  /** `even`: no zone holds two more than another that the pod could use. `own`: the pod's rules decide. */
  zones: 'half' | 'even' | 'own';
  /** `apart`: as `half`, on at least `PREFERRED_NODES` nodes, and evenly over those that there are. */
  nodes: 'half' | 'apart' | 'own';
}

/** The pod's preferences to stay away from pods like itself. */
export const softTermsOf = (pod: PodRecord): PodTerm[] =>
  (pod.shape.preferredPods ?? [])
    .filter(({ weight, term }) => weight < 0 && selectsItself(pod, term))
    .map(({ term }) => term);

export function spreadRulesOf(pod: PodRecord): SpreadRules {
  const { shape, workload } = pod;
  const { podAffinity = [], preferredPods = [] } = shape;
  const by = (key: string) => (term: PodTerm) => term.topologyKey === key;
  const near = [...podAffinity, ...preferredPods.filter(({ weight }) => weight > 0).map(({ term }) => term)];
  // Affinity to other pods can be met in each zone that has some, so it leaves the spread to be decided.
  const drawn = near.filter((term) => selectsItself(pod, term));
  const together = drawn.some(by(LABEL.hostname));
  // So does a spread of its own, which may be soft, allow a large skew, or count other workloads too.
  const ownZones = together || drawn.some(by(LABEL.zone));
  return {
    zones: ownZones ? 'own' : workload?.kind === 'StatefulSet' ? 'even' : 'half',
    nodes: together ? 'own' : softTermsOf(pod).some(by(LABEL.hostname)) ? 'apart' : 'half',
  };
}
