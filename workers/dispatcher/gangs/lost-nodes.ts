/**
 * Kueue's topology-aware scheduling binds each pod to a hostname, which no new node will have. Such a pod of a lost
 * node would wait for ever, while the rest of its gang holds on to their nodes.
 */
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { RequestAnswer } from '../../../model/kubernetes/provisioning-request.ts';
import { formatDuration, type Millis } from '../../../model/text/duration.ts';

const hostnameOf = ({ shape }: PodRecord) => shape.nodeSelector?.[LABEL.hostname];

export class LostNodes {
  /** By pod uid: since when it has waited for a node that does not exist. */
  #sinceMs = new Map<string, number>();

  observe(consumers: readonly PodRecord[], nodes: Iterable<NodeRecord>, nowMs: number): void {
    const tied = consumers.filter((pod) => pod.unschedulable !== undefined && !pod.terminating && hostnameOf(pod));
    const hostnames = new Set(tied.length > 0 ? [...nodes].map(({ labels }) => labels[LABEL.hostname]) : []);
    const stuck = tied.filter((pod) => !hostnames.has(hostnameOf(pod)));
    this.#sinceMs = new Map(stuck.map(({ uid }) => [uid, this.#sinceMs.get(uid) ?? nowMs]));
  }

  /** Kueue deactivates the workload at this answer. It gets `patience` to move the pod or to requeue the workload first. */
  revocation(consumers: readonly PodRecord[], patience: Millis, nowMs: number): RequestAnswer | undefined {
    const pod = consumers.find(({ uid }) => nowMs >= (this.#sinceMs.get(uid) ?? Infinity) + patience);
    if (!pod) return undefined;
    const lostHostname = hostnameOf(pod);
    const message = `Pod ${podId(pod)} has waited ${formatDuration(patience)} for the node ${lostHostname}, which is gone. No other node can take its place.`;
    return { stage: 'revoked', reason: 'NodeIsGone', message, lostHostname };
  }
}
