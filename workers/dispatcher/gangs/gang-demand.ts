/** Sorts out, for one plan, which pods belong to gangs and which gangs are planned for. */
import { describeSubject, type RequestRef, subjectKey } from '../../../model/messages/gang.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import { type Application, applicationsOf } from '../../../planner/gangs/applications.ts';
import type { GangRequest } from '../../../planner/gangs/gang-request.ts';
import { ordinaryFromMs, type Review } from '../../../planner/gangs/requests.ts';
import type { GangDemand } from '../../../planner/gangs/gang-plan.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { TermContext } from '../context.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';
import { type AdmittedGang, type AdmittedGangs, isGathering } from './admitted-gangs.ts';
import { type ProvisioningRequests, requestIdOf } from './provisioning-requests.ts';
import type { PlaceholderSwaps } from './placeholder-swaps.ts';
import { awaitsUseHooks } from '../../../model/kubernetes/readiness.ts';

/** Each new gang costs a plan for the whole cluster. Those beyond these limits are planned in later rounds. */
const NEW_GANGS_PER_ROUND = 20;
const NEW_PODS_PER_ROUND = 5000;

type Context = Pick<TermContext, 'cache' | 'config' | 'now'>;

/** What is remembered of a ProvisioningRequest or YuniKorn application for as long as it asks for nodes. */
interface Memo {
  plannedMs?: number;
  attempts?: number;
  /** Since when its pods have fitted on existing nodes without the scheduler binding them. */
  fittingSinceMs?: number;
  backedOffUntilMs?: number;
}

export interface GangEntry {
  key: string;
  claim?: GangRequest;
  attempt?: AdmittedGang;
  memo: Memo;
  /** The nodes of its open attempt, by their names in the snapshot, and whether each is usable. */
  held: Map<string, boolean>;
}

export interface GangDemands {
  entries: GangEntry[];
  demands: GangDemand[];
  reviews: (Review & { request: RequestRef })[];
  applications: Application[];
  swaps: Map<string, string>;
  /** The unschedulable consumer pods that exceed their request's count, or whose request has not been provisioned. */
  unserved: PodRecord[];
  /** When this result changes through the passing of time alone. */
  untilMs: number;
  /** Whether a pending pod is left out of ordinary planning. */
  withholds: (pod: PodRecord) => boolean;
}

export interface GangSources {
  tracker: Pick<LaunchTracker, 'launchesOf'>;
  admittedGangs: AdmittedGangs;
  requests: ProvisioningRequests;
  swaps: PlaceholderSwaps;
  memos: ReadonlyMap<string, Memo>;
}

function heldBy(
  { gang, result }: AdmittedGang,
  tracker: GangSources['tracker'],
  state: ClusterState,
  { cache, now }: Context,
) {
  const held = new Map<string, boolean>();
  for (const { reservation, machineIds, awaited } of result ? [] : tracker.launchesOf(gang.id)) {
    for (const id of machineIds) {
      const node = state.nodeOf(id);
      held.set(
        node?.name ?? id,
        node !== undefined && cache.awaitedOf(node) === undefined && !awaitsUseHooks(node, state.config, now()),
      );
    }
    for (let index = 0; index < awaited; index++) held.set(`${reservation.id}/${machineIds.length + index}`, false);
  }
  return held;
}

function demandOf({ key, claim, attempt, held }: GangEntry, nowMs: number): GangDemand | [] {
  const subject = claim?.subject ?? attempt?.gang.subject;
  if (!subject) return [];
  // A gang whose nodes have just all become usable keeps them, until the watches show its condition or its pods.
  const counts =
    !attempt || isGathering(attempt, nowMs) || attempt.result?.outcome === 'whole' || claim?.kind === 'booked';
  const pods = claim && counts && !claim.awaits ? claim.pods : [];
  const [name, topology] = [describeSubject(subject), pods.length > 0 ? claim?.topology : undefined];
  return { key, name, kind: claim?.kind ?? 'buy', pods, topology, held: attempt && [...held.keys()] };
}

/** The gangs to plan for. Those that are admitted or have booked capacity go first, and within each kind the oldest. */
function chosen(entries: readonly GangEntry[], nowMs: number): GangEntry[] {
  const byAge = (a: GangEntry, b: GangEntry) => (a.claim?.sinceMs ?? 0) - (b.claim?.sinceMs ?? 0);
  const { begun = [], fresh = [] } = Object.groupBy(entries.toSorted(byAge), ({ attempt, claim }) =>
    attempt || claim?.kind === 'booked' ? 'begun' : 'fresh',
  );
  let pods = 0;
  const turn = fresh
    .filter(({ claim, memo }) => !claim?.awaits && nowMs >= (memo.backedOffUntilMs ?? 0))
    .sort((a, b) => (a.memo.plannedMs ?? 0) - (b.memo.plannedMs ?? 0))
    .slice(0, NEW_GANGS_PER_ROUND)
    .filter(({ claim }, index) => (pods += claim?.pods.length ?? 0) <= NEW_PODS_PER_ROUND || index === 0);
  return [...begun, ...turn.sort(byAge)];
}

export function gangDemandsOf(
  context: Context,
  { tracker, admittedGangs, requests, swaps, memos }: GangSources,
  state: ClusterState,
): GangDemands {
  const { cache, config } = context;
  const nowMs = context.now();
  const pods = [...cache.gangPods.values()];
  const consumers = pods.filter(({ consumes }) => consumes);
  const reviews = requests.review(consumers);
  const applications = applicationsOf(pods, (pod) => cache.pending.has(podId(pod)));
  const claims = new Map(
    [...reviews, ...applications].flatMap(({ claim }) => (claim ? [[subjectKey(claim.subject), claim] as const] : [])),
  );

  const attempts = admittedGangs.all;
  const keys = new Set([...claims.keys(), ...attempts.keys()]);
  const entries = [...keys].map((key): GangEntry => {
    const [attempt, memo] = [attempts.get(key), { ...memos.get(key) }];
    const held = attempt ? heldBy(attempt, tracker, state, context) : new Map<string, boolean>();
    return { key, claim: claims.get(key), attempt, memo, held };
  });

  // Until a request's gang has ended, ordinary planning cannot use its nodes and would buy them again, so its pods are
  // left out.
  const isOpen = ({ uid }: RequestRef) => admittedGangs.isOpen(attempts.get(uid)?.gang.id);
  const ordinary = new Set(
    reviews.flatMap(({ request, plannable = [] }) => (isOpen(request) ? [] : plannable)).map(podId),
  );
  const covered = new Set(applications.flatMap(({ covered }) => covered).map(podId));

  const waiting = consumers.filter((pod) => cache.pending.has(podId(pod)));
  const existing = new Set(reviews.map(({ request }) => podId(request)));
  const changesMs = reviews.map(({ untilMs = Infinity }) => untilMs);
  for (const pod of requests.current ? waiting.filter((each) => !existing.has(requestIdOf(each))) : []) {
    const fromMs = ordinaryFromMs(pod, config().gangs);
    if (nowMs >= fromMs) ordinary.add(podId(pod));
    else changesMs.push(fromMs);
  }
  const counted = new Set(reviews.flatMap(({ claim, plannable = [] }) => [...plannable, ...(claim?.pods ?? [])]));
  return {
    entries,
    demands: chosen(entries, nowMs).flatMap((entry) => demandOf(entry, nowMs)),
    reviews,
    applications,
    swaps: swaps.nodes(applications, config().gangs.swapFor, nowMs),
    unserved: waiting.filter((pod) => pod.unschedulable && !counted.has(pod) && !ordinary.has(podId(pod))),
    untilMs: changesMs.reduce((first, next) => Math.min(first, next), Infinity),
    withholds: (pod) =>
      pod.consumes
        ? !ordinary.has(podId(pod))
        : pod.yunikorn !== undefined && (pod.yunikorn.placeholder || covered.has(podId(pod))),
  };
}
