/** Evicts the pods of workloads that have no PodDisruptionBudget no faster than their own rollouts would. */
import type { V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { getOrCreate } from '../../../model/collections/get-or-create.ts';
import { type Config, policyOf } from '../../../model/config/config.ts';
import { isRecent, type Pace, type PacedDrain, paceOf } from '../../../model/disruption/pace.ts';
import { ANNOTATION, switchOf } from '../../../model/kubernetes/keys.ts';
import { podId, type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { selects } from '../../../model/kubernetes/selector.ts';
import { cachedReads, type Reads } from '../api/cached-reads.ts';
import type { KubeClient } from '../api/client.ts';
import { pdbsIn, podPath } from '../pods.ts';
import type { Evictor, LeavingPod } from './evictor.ts';
import {
  readReservations,
  release,
  type Reservation,
  type Reservations,
  reserve,
  USABLE_RESERVATION_MS,
} from './reservations.ts';
import { type Controller, controllerOf, countReplicas, limitsOfRollout, tieToOneNode } from './workloads.ts';

export const REQUESTS_AT_ONCE = 8;

export interface Pacing {
  kube: KubeClient;
  /** For controllers and PodDisruptionBudgets. Pods are never counted from a cache. */
  reads: Reads;
  config: Config;
  profile: string;
  drain?: PacedDrain;
}

/** Why a pod was not evicted. `waitingFor` completes "waiting for …". */
export type Delay =
  /** By the Eviction API. */
  | { kind: 'refused'; waitingFor: string }
  | { kind: 'paced'; waitingFor: string; workload: string }
  | { kind: 'stuck'; waitingFor: string; reason: string };

interface Workload {
  uid: string;
  /** As in "Deployment default/web". */
  name: string;
  controller: Controller;
  pods: PodRecord[];
  /** Why no successor can start while one of its pods is left on the node. */
  tie?: string;
}

/** Evicts the pods that may go now, and returns why each of the others stays, by uid. */
export async function evictAtPace(
  pacing: Pacing,
  evictor: Evictor,
  leaving: readonly LeavingPod[],
): Promise<Map<string, Delay>> {
  const { kube, config } = pacing;
  const delays = new Map<string, Delay>();
  const byRecord = new Map(leaving.map((pod) => [pod.record, pod]));
  const evict = (pods: readonly PodRecord[], notAfterMs = Infinity) =>
    pLimit(REQUESTS_AT_ONCE).map(pods, async (pod) => {
      if (Date.now() > notAfterMs) return;
      const waitingFor = await evictor.evict(byRecord.get(pod)!);
      if (waitingFor === undefined) delays.delete(pod.uid);
      else delays.set(pod.uid, { kind: 'refused', waitingFor });
    });

  const workloads = await pacedWorkloads(pacing, leaving);
  const paced = new Set(workloads.flatMap(({ pods }) => pods));
  await evict(leaving.map(({ record }) => record).filter((pod) => !paced.has(pod)));
  if (workloads.length === 0) return delays;

  const notAfterMs = Date.now() + USABLE_RESERVATION_MS;
  const seen = await readReservations(kube, config.namespace);
  const chosen = new Map<Reservation, PodRecord[]>();
  await pLimit(REQUESTS_AT_ONCE).map(workloads, async (workload) => {
    const pace = await readPace(pacing, workload, seen);
    for (const { uid } of workload.pods) delays.set(uid, delayOf(workload, pace));
    if (pace.kind !== 'allowed') return;
    // An earlier pass over this node may have reserved some, and may yet evict them.
    const reserved = seen.get(workload.uid)?.pods ?? [];
    const isReserved = ({ uid }: PodRecord) => Number(reserved.includes(uid));
    const pods = workload.pods.toSorted((a, b) => isReserved(b) - isReserved(a)).slice(0, pace.count);
    const uids = new Set([...reserved.filter((uid) => pace.present.has(uid)), ...pods.map(({ uid }) => uid)]);
    chosen.set({ workload: workload.uid, ...pace.eviction, pods: [...uids] }, pods);
  });

  const held = await reserve(kube, config.namespace, seen, [...chosen.keys()]);
  const due = held.flatMap((reservation) => chosen.get(reservation) ?? []);
  await evict(due, notAfterMs);
  await release(kube, config.namespace, held, new Set(due.map(({ uid }) => uid).filter((uid) => delays.has(uid))));
  return delays;
}

/** A voluntary eviction outside a drain. It never goes beyond the pace, even for a broken workload. */
export async function evictPaced(
  { kube, config, profile }: Pick<Pacing, 'kube' | 'config' | 'profile'>,
  evictor: Evictor,
  { namespace, name, uid }: PodRecord,
): Promise<string | undefined> {
  const pod = await kube.get<V1Pod>(podPath({ namespace, name }));
  const record = pod && podRecord(pod);
  if (!pod || record?.uid !== uid || record.terminating) return undefined;
  const delays = await evictAtPace({ kube, reads: cachedReads(kube), config, profile }, evictor, [{ pod, record }]);
  return delays.get(uid)?.waitingFor;
}

/** Why a drain of these pods would get stuck. It changes nothing, and lists the pods only of workloads that are short. */
export async function reasonDrainWouldStick(
  pacing: Pacing,
  leaving: readonly LeavingPod[],
): Promise<string | undefined> {
  // A pod that fails on this node may well start on another.
  const failingHere = new Set(leaving.flatMap(({ record }) => (record.ready ? [] : [record.workload?.id])));
  const others = leaving.filter(({ record }) => !failingHere.has(record.workload?.id));
  const short = (await pacedWorkloads(pacing, others)).filter(
    ({ controller, tie }) => tie !== undefined || reportedShortfall(controller) > 0,
  );
  if (short.length === 0) return undefined;
  const seen = await readReservations(pacing.kube, pacing.config.namespace);
  const delays = await pLimit(REQUESTS_AT_ONCE).map(short, async (workload) =>
    delayOf(workload, await readPace(pacing, workload, seen)),
  );
  return delays.find((delay) => delay.kind === 'stuck')?.reason;
}

/** The pods that have to be paced, by workload. */
async function pacedWorkloads(pacing: Pacing, leaving: readonly LeavingPod[]): Promise<Workload[]> {
  const { reads, config, profile, drain } = pacing;
  const policy = policyOf(config, profile);
  const workloads = new Map<string, Workload>();
  await pLimit(REQUESTS_AT_ONCE).map(leaving, async ({ pod, record }) => {
    const controller = record.ready && !record.terminating ? await controllerOf(reads, pod, record) : undefined;
    // A single replica has no other pod to wait for.
    if (!controller || (controller.object.spec?.replicas ?? 1) <= 1) return;
    const { metadata } = controller.object;
    if (!(switchOf(pod.metadata, ANNOTATION.pacing) ?? switchOf(metadata, ANNOTATION.pacing) ?? policy.pacing)) return;
    const budgets = await pdbsIn(reads, record.namespace);
    if (budgets.some(({ selector }) => selects(selector, record.labels))) return;
    const { uid = '', name = '' } = metadata ?? {};
    const title = `${controller.kind} ${podId({ namespace: record.namespace, name })}`;
    getOrCreate(workloads, uid, () => ({ uid, name: title, controller, pods: [] })).pods.push(record);
  });
  const onNode = Map.groupBy(leaving, ({ record }) => record.workload?.id);
  for (const workload of workloads.values()) {
    const [pod] = workload.pods;
    const { length } = onNode.get(pod?.workload?.id) ?? [];
    if (pod && length >= (workload.controller.object.spec?.replicas ?? 1))
      workload.tie = await tieToOneNode(reads, workload.controller, pod);
  }
  // Pods that can only move together would never move at all.
  return [...workloads.values()].filter(({ tie }) => tie === undefined || !drain || drain.saving);
}

const reportedShortfall = ({ object }: Controller) =>
  (object.spec?.replicas ?? 1) - (object.status?.availableReplicas ?? 0);

async function readPace(
  { kube, config, drain }: Pacing,
  { uid, controller, pods, tie }: Workload,
  seen: Reservations,
): Promise<Pace & { present: ReadonlySet<string> }> {
  if (tie) return { kind: 'stuck', why: `can move only with all its pods down, since ${tie}`, present: new Set() };
  const last = seen.get(uid);
  const limits = limitsOfRollout(controller, config.drain.timeout);
  // Most passes only wait for successors. A status that lags is good enough for that, and spares listing the pods.
  const reported = reportedShortfall(controller);
  if (isRecent(last, limits, Date.now()) && reported >= Math.max(limits.maxUnavailable, last.shortfall + 1))
    return { kind: 'waiting', present: new Set() };

  const count = await countReplicas(kube, controller, config.drain.timeout);
  const taken = new Set(last?.pods).difference(new Set(pods.map((pod) => pod.uid)));
  const staying = count.pods.filter((pod) => !taken.has(pod.uid));
  const present = new Set(count.pods.map((pod) => pod.uid));
  return { ...paceOf({ ...count, pods: staying }, last, drain, Date.now()), present };
}

function delayOf({ name }: Workload, pace: Pace): Delay {
  const waitingFor = `${name} to have enough Ready pods for the next eviction`;
  return pace.kind === 'stuck'
    ? { kind: 'stuck', waitingFor: `${name}, which ${pace.why}`, reason: `${name} ${pace.why}` }
    : { kind: 'paced', waitingFor, workload: name };
}
