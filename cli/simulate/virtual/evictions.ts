/** A model of one eviction pass, with the surge pods and the pacing of a real one. */
import { type Config, policyOf } from '../../../model/config/config.ts';
import { isOptional } from '../../../model/disruption/jobs.ts';
import { type LastEviction, paceOf } from '../../../model/disruption/pace.ts';
import type { RemovalCause } from '../../../model/disruption/reasons.ts';
import { wantsSurge } from '../../../model/disruption/surge.ts';
import type { VirtualClock } from './clock.ts';
import type { VirtualCluster, VirtualPod } from './cluster.ts';
import type { Deployment, Workloads } from './workloads.ts';

/** Every Deployment of a trace has Kubernetes' default strategy. */
const MAX_UNAVAILABLE = 0.25;

interface Parts {
  clock: VirtualClock;
  cluster: VirtualCluster;
  workloads: Workloads;
  config: Config;
}

interface Drain {
  cause: RemovalCause;
  profile: string;
  sinceMs: number;
}

export class EvictionPasses {
  readonly #parts: Parts;
  /** By `Workload.id`. */
  readonly #last = new Map<string | undefined, LastEviction>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Evicts those of the pods that may go now. False if a workload is stuck, so that the drain must be rolled back. */
  evict(pods: readonly VirtualPod[], drain: Drain): boolean {
    const { cluster, workloads, config } = this.#parts;
    const policy = policyOf(config, drain.profile);
    let stuck = false;
    for (const alike of Map.groupBy(pods, ({ workload }) => workload?.id).values()) {
      const deployment = workloads.deploymentOf(alike[0]!);
      const isSingle = deployment?.replicas === 1;
      for (const pod of alike)
        if (pod.ready && !pod.detached && wantsSurge(pod, policy, isSingle)) workloads.detach(pod);
      const {
        free = [],
        paced = [],
        surging = [],
      } = Object.groupBy(alike, (pod) =>
        pod.detached ? 'surging' : deployment && policy.pacing && pod.ready ? 'paced' : 'free',
      );
      const allowed = deployment && paced.length > 0 ? this.#allowed(deployment, paced[0]!, drain) : 0;
      stuck ||= allowed === undefined;
      for (const pod of [...free, ...paced.slice(0, allowed ?? 0), ...this.#replaced(surging)])
        cluster.delete(pod, true);
    }
    return !stuck;
  }

  /** The detached pods whose surge pods are Ready. */
  #replaced(detached: readonly VirtualPod[]): readonly VirtualPod[] {
    const deployment = detached[0] && this.#parts.workloads.deploymentOf(detached[0]);
    return deployment?.pods.every(({ ready }) => ready) ? detached : [];
  }

  #allowed({ replicas, pods }: Deployment, { workload }: VirtualPod, { cause, sinceMs }: Drain): number | undefined {
    const { clock, config } = this.#parts;
    const counted = {
      desired: replicas,
      maxUnavailable: Math.max(Math.floor(MAX_UNAVAILABLE * replicas), 1),
      pods: pods.map(({ uid, createdMs = 0, ready = false, readyMs = createdMs }) => ({
        uid,
        createdMs,
        available: ready,
        changedMs: readyMs,
      })),
      rollingOut: new Set(pods.map(({ row }) => row)).size > 1,
      startTime: config.drain.timeout,
      gracePeriod: 0,
    };
    const pace = paceOf(counted, this.#last.get(workload?.id), { sinceMs, saving: isOptional(cause) }, clock.now());
    if (pace.kind !== 'allowed') return pace.kind === 'waiting' ? 0 : undefined;
    this.#last.set(workload?.id, pace.eviction);
    return pace.count;
  }
}
