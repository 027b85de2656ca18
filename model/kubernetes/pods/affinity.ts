/** What a pod says about other pods: affinity, anti-affinity and topology spread. */
import type {
  V1LabelSelector,
  V1PodAffinityTerm,
  V1PodSpec,
  V1TopologySpreadConstraint,
} from '@kubernetes/client-node';
import type { Labels } from '../../catalog/offering.ts';
import { type Expression, holds, selectorOf, type Selector, selects } from '../selector.ts';

/** Some pods, and the node label that says which nodes are near them. */
export interface PodTerm {
  topologyKey: string;
  /** With `matchLabelKeys` and `mismatchLabelKeys` worked in. Undefined selects no pod. */
  selector: Selector | undefined;
  /** The pod's own if it names none and has no selector for them. */
  namespaces: readonly string[];
  namespaceSelector?: Selector;
}

export interface Spread extends PodTerm {
  maxSkew: number;
  minDomains: number;
  honorsAffinity: boolean;
  honorsTaints: boolean;
}

/** What the pod does not set is left out. */
export interface PodAffinityRules {
  podAffinity?: readonly PodTerm[];
  podAntiAffinity?: readonly PodTerm[];
  spread?: readonly Spread[];
  /** Preferred affinity. The weight is negative for anti-affinity and for a `ScheduleAnyway` spread. */
  preferredPods?: readonly { weight: number; term: PodTerm }[];
}

export interface PodIdentity {
  namespace: string;
  labels: Labels;
}

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

/** Whether the term selects its own pod. Only the name of its namespace is known, so any other label may match. */
export function selectsItself({ namespace, labels }: PodIdentity, term: PodTerm): boolean {
  const mayHold = (each: Expression) => each.key !== NAMESPACE_NAME || holds(each, { [NAMESPACE_NAME]: namespace });
  const isInScope = term.namespaces.includes(namespace) || term.namespaceSelector?.every(mayHold) === true;
  return isInScope && selects(term.selector, labels);
}

interface Selecting {
  labelSelector?: V1LabelSelector;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
}

/** A `ScheduleAnyway` spread has no weight of its own, and counts as the heaviest preference. */
const SOFT_SPREAD_WEIGHT = -100;

/** The API server writes these keys into a pod's selector, but not into a template's. */
function merged({ labelSelector, matchLabelKeys, mismatchLabelKeys }: Selecting, labels: Labels): Selector | undefined {
  const selector = selectorOf(labelSelector);
  if (!selector || !(matchLabelKeys ?? mismatchLabelKeys)) return selector;
  const own = (keys: string[] | undefined, operator: string) =>
    (keys ?? [])
      .filter((key) => Object.hasOwn(labels, key))
      .filter((key) => !selector.some((had) => had.key === key && had.operator === operator))
      .map((key) => ({ key, operator, values: [labels[key]!] }));
  return [...selector, ...own(matchLabelKeys, 'In'), ...own(mismatchLabelKeys, 'NotIn')];
}

function podTerm(written: V1PodAffinityTerm, { namespace, labels }: PodIdentity): PodTerm {
  const namespaceSelector = selectorOf(written.namespaceSelector);
  const namespaces = written.namespaces?.length ? written.namespaces : namespaceSelector ? [] : [namespace];
  return { topologyKey: written.topologyKey, selector: merged(written, labels), namespaces, namespaceSelector };
}

function spreadOf(written: V1TopologySpreadConstraint, { namespace, labels }: PodIdentity): Spread {
  const selector = merged(written, labels);
  return {
    topologyKey: written.topologyKey,
    // Unlike in affinity, the scheduler counts no pod for an empty selector.
    selector: selector?.length ? selector : undefined,
    namespaces: [namespace],
    maxSkew: written.maxSkew,
    minDomains: written.minDomains ?? 1,
    honorsAffinity: written.nodeAffinityPolicy !== 'Ignore',
    honorsTaints: written.nodeTaintsPolicy === 'Honor',
  };
}

export function podAffinityRulesOf(
  { affinity, topologySpreadConstraints }: V1PodSpec,
  pod: PodIdentity,
): PodAffinityRules {
  const relations: PodAffinityRules = {};
  const preferred: { weight: number; term: PodTerm }[] = [];
  for (const kind of ['podAffinity', 'podAntiAffinity'] as const) {
    const required = affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution;
    if (required?.length) relations[kind] = required.map((term) => podTerm(term, pod));
    for (const { weight, podAffinityTerm } of affinity?.[kind]?.preferredDuringSchedulingIgnoredDuringExecution ?? []) {
      preferred.push({ weight: kind === 'podAffinity' ? weight : -weight, term: podTerm(podAffinityTerm, pod) });
    }
  }
  for (const written of topologySpreadConstraints ?? []) {
    const term = spreadOf(written, pod);
    if (written.whenUnsatisfiable === 'ScheduleAnyway') preferred.push({ weight: SOFT_SPREAD_WEIGHT, term });
    else relations.spread = [...(relations.spread ?? []), term];
  }
  if (preferred.length > 0) relations.preferredPods = preferred;
  return relations;
}
