/** Kueue's annotations on a pod set's template, which keep its pods within one zone, rack or node. */
import type { Labels } from '../../model/catalog/offering.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';

const KUEUE = 'kueue.x-k8s.io/podset';

/** Pods that have to, or would rather, run in one domain. */
export interface TopologyRequest {
  /** A node label. */
  key: string;
  required: boolean;
  /** Places in the gang's list of pods. */
  pods: readonly number[];
  /** The domain, once the request's status has named it. */
  domain?: string;
}

/**
 * A slice that needs one node is kept on one. For any other level the whole set is kept in one domain, which every
 * slice then is too.
 */
function requestsOf(annotations: Labels, pods: number[]): TopologyRequest[] {
  const [required, preferred, ofSlices] = ['required', 'preferred', 'slice-required'].map(
    (kind) => annotations[`${KUEUE}-${kind}-topology`],
  );
  const sliceSize = Number(annotations[`${KUEUE}-slice-size`]);
  const isByNode = ofSlices === LABEL.hostname;
  const slices = isByNode && sliceSize >= 1 ? Map.groupBy(pods, (_pod, n) => Math.floor(n / sliceSize)).values() : [];
  return [
    ...[required, !isByNode && ofSlices].flatMap((key) => (key ? { key, required: true, pods } : [])),
    ...(preferred ? [{ key: preferred, required: false, pods }] : []),
    ...[...slices].map((slice) => ({ key: LABEL.hostname, required: true, pods: slice })),
  ];
}

/** The gang's pods are those of `sets`, in order. Sets with the same group name, such as a leader and its workers, share a domain. */
export function topologyRequestsOf(sets: readonly { count: number; annotations?: Labels }[]): TopologyRequest[] {
  const groups = new Map<unknown, { annotations: Labels; pods: number[] }>();
  let first = 0;
  for (const set of sets) {
    const { count, annotations = {} } = set;
    const name = annotations[`${KUEUE}-group-name`] ?? set;
    const pods = [...(groups.get(name)?.pods ?? []), ...Array.from({ length: count }, (_, n) => first + n)];
    groups.set(name, { annotations, pods });
    first += count;
  }
  return [...groups.values()].flatMap(({ annotations, pods }) =>
    pods.length > 0 ? requestsOf(annotations, pods) : [],
  );
}
