/** Models of the ReplicaSet and Job controllers, which make and delete pods as the trace says. */
import { getOrCreate } from '../../../model/collections/get-or-create.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { podSpecOf } from '../pod-spec.ts';
import type { TraceRow } from '../simulation.ts';
import type { VirtualClock } from './clock.ts';
import type { VirtualCluster, VirtualPod } from './cluster.ts';

interface ReplicaSet {
  template: VirtualPod;
  replicas: number;
  pods: Set<VirtualPod>;
}

export interface Deployment {
  replicas: number;
  /** Of all its revisions, without those that have been detached for a surge. */
  pods: VirtualPod[];
}

function templateOf({ workload, kind, ...size }: TraceRow, row: number): VirtualPod {
  const spec = { ...podSpecOf(size), restartPolicy: kind === 'Job' ? 'Never' : 'Always' };
  const hash = `r${row}`;
  const owner = kind === 'Job' ? { kind, name: workload } : { kind: 'ReplicaSet', name: `${workload}-${hash}` };
  const metadata = {
    name: workload,
    labels: kind === 'Job' ? undefined : { app: workload, [LABEL.templateHash]: hash },
    ownerReferences: [{ ...owner, apiVersion: '', uid: '', controller: true }],
  };
  return { ...podRecord({ metadata, spec })!, row };
}

/** Stands in for the random order of uids. */
const shuffled = ({ uid }: VirtualPod) => Math.imul(Number(uid), 0x9e3779b1) >>> 0;

/** The ReplicaSet controller's order, from the pod that it deletes first. `related` are all pods of the Deployment. */
function inDeletionOrder(pods: Iterable<VirtualPod>, related: readonly VirtualPod[], nowMs: number): VirtualPod[] {
  const onNode = Map.groupBy(related, ({ nodeName }) => nodeName);
  const keysOf = (pod: VirtualPod) => [
    Number(pod.nodeName !== undefined),
    Number(pod.ready),
    pod.deletionCost?.value ?? 0,
    -(onNode.get(pod.nodeName)?.length ?? 0),
    // Ages are compared by their power of two, in nanoseconds.
    Math.floor(Math.log2(1e6 * (nowMs - (pod.readyMs ?? pod.createdMs ?? 0)) + 1)),
    shuffled(pod),
  ];
  const keyed = [...pods].map((pod) => ({ pod, keys: keysOf(pod) }));
  keyed.sort((a, b) => a.keys.map((key, index) => key - b.keys[index]!).find(Boolean) ?? 0);
  return keyed.map(({ pod }) => pod);
}

export class Workloads {
  readonly #clock: VirtualClock;
  readonly #cluster: VirtualCluster;
  readonly #rows: readonly TraceRow[];
  /** By the row of their template. */
  readonly #replicaSets = new Map<number | undefined, ReplicaSet>();
  /** By `Workload.id`. */
  readonly #revisions = new Map<string | undefined, ReplicaSet[]>();

  constructor(clock: VirtualClock, cluster: VirtualCluster, rows: readonly TraceRow[]) {
    this.#clock = clock;
    this.#cluster = cluster;
    this.#rows = rows;
    cluster.on('bound', (pod) => this.#onBound(pod));
    cluster.on('deleted', (pod, evicted) => this.#onDeleted(pod, evicted));
    this.#play([...this.#steps()].sort(([a], [b]) => b - a));
  }

  /** The pods of its ReplicaSet. Undefined for a Job's pod. */
  peersOf({ row }: VirtualPod): VirtualPod[] | undefined {
    const replicaSet = this.#replicaSets.get(row);
    return replicaSet && [...replicaSet.pods];
  }

  deploymentOf({ workload }: VirtualPod): Deployment | undefined {
    const revisions = this.#revisions.get(workload?.id);
    const replicas = revisions?.reduce((sum, { replicas }) => sum + replicas, 0) ?? 0;
    return revisions && { replicas, pods: revisions.flatMap(({ pods }) => [...pods]) };
  }

  /** Takes the pod out of its ReplicaSet, which makes a surge pod in its place. */
  detach(pod: VirtualPod): void {
    const replicaSet = this.#replicaSets.get(pod.row);
    pod.detached = true;
    if (replicaSet?.pods.delete(pod)) this.#reconcile(replicaSet);
  }

  /** By time: the Jobs that start, and by how much each ReplicaSet is scaled. */
  #steps() {
    const steps = new Map<number, { jobs: number[]; scaling: Map<ReplicaSet, number> }>();
    const stepAt = (atMs: number) => getOrCreate(steps, atMs, () => ({ jobs: [], scaling: new Map() }));
    const known = new Map<string, ReplicaSet>();
    this.#rows.forEach(({ startMs, endMs, ...pod }, index) => {
      if (pod.kind === 'Job') return void stepAt(startMs).jobs.push(index);
      const key = JSON.stringify([pod.workload, pod.revision, pod.cpu, pod.memory, pod.gpus]);
      const replicaSet = getOrCreate(known, key, () => this.#addReplicaSet(index));
      const scale = ({ scaling }: ReturnType<typeof stepAt>, by: number) =>
        scaling.set(replicaSet, (scaling.get(replicaSet) ?? 0) + by);
      scale(stepAt(startMs), 1);
      if (endMs !== undefined) scale(stepAt(endMs), -1);
    });
    return steps;
  }

  #addReplicaSet(row: number): ReplicaSet {
    const replicaSet = { template: templateOf(this.#rows[row]!, row), replicas: 0, pods: new Set<VirtualPod>() };
    this.#replicaSets.set(row, replicaSet);
    getOrCreate(this.#revisions, replicaSet.template.workload?.id, () => []).push(replicaSet);
    return replicaSet;
  }

  /** `steps` has the next one last. */
  #play(steps: [atMs: number, { jobs: number[]; scaling: Map<ReplicaSet, number> }][]): void {
    const [atMs, step] = steps.pop() ?? [];
    if (atMs === undefined || !step) return;
    this.#clock.at(atMs, () => {
      for (const [replicaSet, by] of step.scaling) {
        replicaSet.replicas += by;
        this.#reconcile(replicaSet);
      }
      for (const row of step.jobs) this.#startJob(row);
      this.#play(steps);
    });
  }

  #startJob(row: number): void {
    this.#cluster.create(templateOf(this.#rows[row]!, row));
  }

  #reconcile({ template, replicas, pods }: ReplicaSet): void {
    while (pods.size < replicas) pods.add(this.#cluster.create(template));
    if (pods.size === replicas) return;
    const ordered = inDeletionOrder(pods, this.deploymentOf(template)?.pods ?? [], this.#clock.now());
    for (const pod of ordered.slice(0, pods.size - replicas)) this.#cluster.delete(pod);
  }

  #onBound(pod: VirtualPod): void {
    const row = this.#rows[pod.row ?? -1];
    if (row?.kind === 'Job' && row.endMs !== undefined)
      this.#clock.after(row.endMs - row.startMs, () => this.#cluster.delete(pod));
  }

  #onDeleted(pod: VirtualPod, evicted: boolean): void {
    const replicaSet = this.#replicaSets.get(pod.row);
    replicaSet?.pods.delete(pod);
    if (!evicted || pod.row === undefined) return;
    if (replicaSet) this.#reconcile(replicaSet);
    else this.#startJob(pod.row);
  }
}
