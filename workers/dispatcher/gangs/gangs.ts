/** Turns each gang's plan into purchases, a signal to its workflow, or an explanation of why it waits. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describeSubject, subjectKey, type GangReadiness } from '../../../model/messages/gang.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { Plan, ProfileCatalog, SnapshotHeader } from '../../../model/snapshot.ts';
import { counted } from '../../../model/text/wording.ts';
import { gangWorkflowId } from '../../../model/messages/names.ts';
import { TASK_GROUPS } from '../../../model/kubernetes/yunikorn.ts';
import type { GangRequest } from '../../../planner/gangs/gang-request.ts';
import { gangReadinessOf } from '../../../planner/gangs/readiness.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { TermContext } from '../context.ts';
import { PATIENCE_MS } from '../provisioning/pending-pods.ts';
import type { PodEvents } from '../reporting/pod-events.ts';
import { type AdmittedGang, isGathering } from './admitted-gangs.ts';
import { gangFor, type GangOrder, gangPurchases } from './gang-orders.ts';
import { ProvisioningRequests, requestIdOf } from './provisioning-requests.ts';
import { type GangEntry, type GangSources, type GangDemands, gangDemandsOf } from './gang-demand.ts';
import { PlaceholderSwaps } from './placeholder-swaps.ts';

const TICK_MS = 500;
const PAUSED = { kind: 'short', detail: 'the fleet to be resumed' } as const;

type Context = Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'now' | 'signal' | 'temporal'>;

export interface Planned {
  gangDemands: GangDemands;
  plans: ReadonlyMap<string, Plan>;
  snapshot: SnapshotHeader;
  catalogs: readonly ProfileCatalog[];
}

interface Parts extends Pick<GangSources, 'tracker' | 'admittedGangs'> {
  events: Pick<PodEvents, 'refuse' | 'tell'>;
  onChange: () => void;
}

export class Gangs {
  readonly #context: Context;
  readonly #sources: GangSources;
  readonly #events: Parts['events'];
  readonly #onChange: () => void;
  #warned = new Set<string>();
  #lookAgainMs = Infinity;

  constructor(context: Context, { tracker, admittedGangs, events, onChange }: Parts) {
    this.#context = context;
    this.#events = events;
    this.#onChange = onChange;
    this.#sources = {
      tracker,
      admittedGangs,
      requests: new ProvisioningRequests(context, onChange),
      swaps: new PlaceholderSwaps(),
      memos: new Map(),
    };
  }

  /**
   * Must finish before the first round, which would otherwise take the nodes booked for a ProvisioningRequest for
   * empty.
   */
  async catchUp(): Promise<void> {
    const { cache, signal } = this.#context;
    signal.throwIfAborted();
    cache.listenUntil(signal, { stopping: (pod) => this.#sources.swaps.onStopping(pod, this.#context.now()) });
    await this.#sources.requests.open();
  }

  /** Asks for a plan when a request or a booking runs out. */
  async run(): Promise<never> {
    const { signal } = this.#context;
    for (; ; await sleep(TICK_MS, undefined, { signal }))
      if (this.#context.now() >= this.#lookAgainMs) this.#onChange();
  }

  templatePods(): Iterable<PodRecord> {
    return this.#sources.requests.templatePods();
  }

  /** Call it once in each round, before `demands`. */
  observe(): void {
    const { cache, config, now } = this.#context;
    this.#sources.requests.observe([...cache.gangPods.values().filter(({ consumes }) => consumes)]);
    this.#sources.swaps.forgetOld(config().gangs.swapFor, now());
  }

  /** Changes nothing. */
  demands(state: ClusterState): GangDemands {
    return gangDemandsOf(this.#context, this.#sources, state);
  }

  review(planned: Planned): GangOrder[] {
    const { requests } = this.#sources;
    const { reviews, entries, untilMs } = planned.gangDemands;
    this.#lookAgainMs = untilMs;
    this.#sources.memos = new Map(entries.map(({ key, memo }) => [key, memo]));
    if (requests.current) for (const { request, answer } of reviews) if (answer) requests.answer(request, answer);
    this.#tellConsumers(planned);
    this.#tellOfMalformed(planned.gangDemands);
    return entries.flatMap((entry) => {
      const { claim, attempt } = entry;
      if ((claim ?? attempt?.gang)?.subject.kind !== 'YuniKorn application' && !requests.current) return [];
      return (attempt ? this.#carryOn(entry, attempt, planned) : claim && this.#begin(entry, claim, planned)) ?? [];
    });
  }

  /** After the order's commit. */
  noteCommit({ gang, claim, readiness }: GangOrder, refusedBy: string | undefined): void {
    const { admittedGangs, memos } = this.#sources;
    const isNew = !admittedGangs.all.has(subjectKey(gang.subject));
    if (refusedBy) return this.#explain(claim, `room for all its machines: they were held back by ${refusedBy}`);
    admittedGangs.tell(admittedGangs.track(gang), readiness);
    if (!isNew) return;
    const memo = memos.get(subjectKey(gang.subject));
    if (memo) memo.attempts = (memo.attempts ?? 0) + 1;
    this.#context.log.info(
      { event: 'GangStarted', workflowId: gangWorkflowId(gang.id) },
      `${describeSubject(gang.subject)} needs ${counted(gang.machines, 'machine')} for ${counted(gang.pods, 'pod')}`,
    );
  }

  #begin({ key, memo }: GangEntry, claim: GangRequest, { plans, snapshot, catalogs }: Planned): GangOrder | undefined {
    const { cache, config } = this.#context;
    const { subject, awaits, kind, noRetry } = claim;
    if (awaits) return void this.#explain(claim, awaits);
    const plan = plans.get(key);
    if (!plan || kind === 'booked') return undefined;
    memo.plannedMs = this.#context.now();

    const readiness = gangReadinessOf(claim, plan, snapshot.nodes);
    const fittingSinceMs = readiness.kind === 'whole' ? (memo.fittingSinceMs ?? this.#context.now()) : undefined;
    memo.fittingSinceMs = fittingSinceMs;
    if (readiness.kind === 'short') return void this.#explain(claim, readiness.detail, noRetry);
    if (plan.nodes.length > 0 && cache.paused) return void this.#explain(claim, PAUSED.detail);
    if (plan.nodes.length > 0 || (subject.kind === 'ProvisioningRequest' && readiness.kind === 'whole')) {
      const gang = gangFor(claim, plan.nodes.length, memo.attempts ?? 0, config().gangs, this.#context.now());
      return { gang, claim, readiness, purchases: gangPurchases(gang, plan.nodes, catalogs, this.#context) };
    }
    if (subject.kind === 'ProvisioningRequest') return void this.#explain(claim, 'nodes that are starting');
    // Nodes are not kept for ever for pods that their scheduler will not put there.
    if (fittingSinceMs === undefined || this.#context.now() < fittingSinceMs + PATIENCE_MS) return undefined;
    Object.assign(memo, {
      fittingSinceMs: undefined,
      backedOffUntilMs: this.#context.now() + config().backoff.fruitless,
    });
    const scheduler = subject.kind === 'YuniKorn application' ? 'YuniKorn' : 'the scheduler';
    return void this.#explain(
      claim,
      `backoff.fruitless to pass, since ${scheduler} does not use the nodes that seem to fit`,
    );
  }

  #carryOn(entry: GangEntry, attempt: AdmittedGang, planned: Planned): GangOrder | undefined {
    const { claim, key } = entry;
    const { gang, result } = attempt;
    // The gang workflow writes a ProvisioningRequest's conditions itself.
    const ofPods = claim && claim.subject.kind !== 'ProvisioningRequest';
    if (result?.outcome === 'given-up' && ofPods)
      this.#explain(claim, `its next attempt. ${result.detail.replace(/\.$/, '')}`);
    if (!isGathering(attempt, this.#context.now())) return undefined;

    const readiness = this.#readinessOf(entry, attempt, planned);
    const { nodes = [] } = planned.plans.get(key) ?? {};
    if (claim && readiness.kind === 'coming' && nodes.length > 0)
      return { gang, claim, readiness, purchases: gangPurchases(gang, nodes, planned.catalogs, this.#context) };
    if (readiness.kind === 'short' && ofPods) this.#explain(claim, readiness.detail);
    this.#sources.admittedGangs.tell(attempt, readiness);
    return undefined;
  }

  #readinessOf(
    { key, claim, held }: GangEntry,
    { gang }: AdmittedGang,
    { gangDemands, plans, snapshot }: Planned,
  ): GangReadiness {
    const plan = plans.get(key);
    if (!claim || claim.kind === 'booked' || !plan) {
      const landed =
        gangDemands.applications.some(({ subject, landed }) => landed && subjectKey(subject) === key) ||
        gangDemands.reviews.some(({ request, landed }) => landed && request.uid === key);
      return landed
        ? { kind: 'whole', nodeNames: [] }
        : { kind: 'withdrawn', detail: 'its pods need no nodes any more' };
    }
    if (claim.awaits) return { kind: 'short', detail: claim.awaits };
    const readiness = gangReadinessOf(claim, plan, snapshot.nodes, { held, machines: gang.machines });
    if (gang.machines === 0 && readiness.kind !== 'whole')
      return { kind: 'withdrawn', detail: 'other pods took the capacity that it was to use' };
    return readiness.kind === 'coming' && plan.nodes.length > 0 && this.#context.cache.paused ? PAUSED : readiness;
  }

  /**
   * Says why a gang waits. `awaited` completes "waiting for …". With `final`, a ProvisioningRequest is marked as
   * failed.
   */
  #explain({ subject, pods }: GangRequest, awaited: string, final = false): void {
    if (subject.kind === 'ProvisioningRequest') {
      const message = final ? `With noRetry, it does not wait for ${awaited}.` : `Waiting for ${awaited}.`;
      this.#sources.requests.answer(subject, {
        stage: final ? 'failed' : 'open',
        reason: 'CapacityIsNotFound',
        message,
      });
    } else {
      const reason = `the gang of ${describeSubject(subject)} is waiting for ${awaited}`;
      this.#events.refuse(pods.map((pod) => ({ pod: podId(pod), cause: 'gang', reason })));
    }
  }

  /** Whether nodes are on their way for a request that does not show as provisioned, or it has yet to be planned. */
  #isBeingMet({ key, claim, attempt }: GangEntry, plans: Planned['plans']): boolean {
    if (claim?.subject.kind !== 'ProvisioningRequest' || claim.kind !== 'buy' || claim.awaits) return false;
    if (attempt?.result) return attempt.result.outcome === 'whole';
    const { nodes = [], unschedulable = [] } = plans.get(key) ?? {};
    return unschedulable.length === 0 && !(nodes.length > 0 && this.#context.cache.paused);
  }

  /**
   * Tells consumer pods why they get no node, but only those that this plan saw. Kueue creates them as soon as it reads
   * `Provisioned`, which may be before Neap does.
   */
  #tellConsumers({ gangDemands, plans }: Planned): void {
    const { pending } = this.#context.cache;
    const beingMet = new Set(
      gangDemands.entries.flatMap((entry) =>
        entry.claim && this.#isBeingMet(entry, plans) ? podId(entry.claim.subject) : [],
      ),
    );
    const refused = gangDemands.unserved.filter((pod) => pending.has(podId(pod)) && !beingMet.has(requestIdOf(pod)));
    this.#events.refuse(
      refused.map((pod) => ({
        pod: podId(pod),
        cause: 'gang',
        reason: `it takes only room that is booked for ProvisioningRequest ${requestIdOf(pod)}`,
      })),
    );
  }

  #tellOfMalformed({ applications }: GangDemands): void {
    const malformed = applications.flatMap((application) => application.malformed);
    const message = `Neap ignores the annotation ${TASK_GROUPS}: it must be a JSON list, with a name and a positive minMember in each entry.`;
    for (const pod of malformed.filter(({ uid }) => !this.#warned.has(uid)))
      this.#events.tell(podId(pod), { type: 'Warning', reason: 'TaskGroupsMalformed', message });
    this.#warned = new Set(malformed.map(({ uid }) => uid));
  }
}
