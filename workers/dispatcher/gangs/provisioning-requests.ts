/** Follows the ProvisioningRequests and their templates, and sends the answers that need no gang. */
import { aborted } from 'node:util';
import type { KubernetesObject, V1PodTemplate, V1PodTemplateSpec } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { REQUESTS_PATH } from '../../../activities/kubernetes/provisioning-requests.ts';
import { Watch, type WatchOptions } from '../../../activities/kubernetes/api/watch.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { RequestRef } from '../../../model/messages/gang.ts';
import { podId, type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import {
  type RequestAnswer,
  conditionFor,
  mayFollow,
  type ProvisioningRequest,
  type RequestRecord,
  requestRecord,
  stageOf,
} from '../../../model/kubernetes/provisioning-request.ts';
import { answerWorkflowId, TASK_QUEUE } from '../../../model/messages/names.ts';
import { isServed, refOf, type Review, reviewRequest } from '../../../planner/gangs/requests.ts';
import type { TermContext } from '../context.ts';
import { askTemporal } from '../clients/temporal.ts';
import { LostNodes } from './lost-nodes.ts';

const STARTS_AT_ONCE = 4;
/** A reason that changes with every plan is not worth a workflow each time. */
const ANSWER_GAP_MS = 5000;

type Context = Pick<TermContext, 'cache' | 'config' | 'kube' | 'log' | 'now' | 'signal' | 'temporal'>;

export const requestIdOf = ({ namespace, consumes }: PodRecord): string => `${namespace}/${consumes}`;

export class ProvisioningRequests {
  readonly #context: Context;
  /** Watched separately from `ClusterCache`, so that a missing permission or a broken CRD stops no other scaling. */
  readonly #requests: Watch<ProvisioningRequest, RequestRecord>;
  readonly #templates: Watch<V1PodTemplate, V1PodTemplateSpec>;
  readonly #failed = Promise.withResolvers<void>();
  readonly #starts = pLimit(STARTS_AT_ONCE);
  readonly #lostNodes = new LostNodes();
  /** By request uid. */
  readonly #answered = new Map<string, { stage: RequestAnswer['stage']; atMs: number }>();
  /** By request uid, then pod uid: the consumer pods that have been bound while the request's capacity was booked. */
  #consumed = new Map<string, Map<string, PodRecord>>();

  constructor(context: Context, onChange: () => void) {
    this.#context = context;
    this.#requests = this.#watch({
      path: REQUESTS_PATH,
      optional: true,
      slim: requestRecord,
      onChange: (after, before) => {
        if (before && before.uid !== after?.uid) this.#answered.delete(before.uid);
        onChange();
      },
    });
    this.#templates = this.#watch({ path: '/api/v1/podtemplates', slim: ({ template }) => template ?? {}, onChange });
  }

  get current(): boolean {
    return this.#requests.current && this.#templates.current;
  }

  /**
   * Resolves once the requests and templates have been listed, or a listing has failed. The watches end with the term.
   */
  async open(): Promise<void> {
    const { signal } = this.#context;
    const watches = [this.#requests, this.#templates];
    const listed = Promise.all(watches.map((watch) => watch.refresh()));
    for (const watch of watches) void watch.run(signal);
    await Promise.race([listed, this.#failed.promise, aborted(signal, this)]);
  }

  /** For the node settings that their annotations may ask for. */
  templatePods(): Iterable<PodRecord> {
    return this.#templates.items.values().flatMap(({ metadata, spec }) => {
      const pod = metadata?.annotations && podRecord({ metadata, spec });
      return pod ? [pod] : [];
    });
  }

  /** Remembers the consumers that have a node, since one that has finished no longer shows in the pod watch. */
  observe(consumers: readonly PodRecord[]): void {
    const { cache, now } = this.#context;
    this.#lostNodes.observe(consumers, cache.nodes.items.values(), now());
    const booked = this.#reviewAll(consumers).filter(({ review }) => review.claim?.kind === 'booked');
    this.#consumed = new Map(booked.map(({ request, consumed }) => [request.uid, consumed]));
  }

  /** Changes nothing. */
  review(consumers: readonly PodRecord[]): (Review & { request: RequestRef })[] {
    return this.#reviewAll(consumers).map(({ review, request }) => ({ ...review, request: refOf(request) }));
  }

  #reviewAll(consumers: readonly PodRecord[]) {
    const { cache, config } = this.#context;
    if (this.#requests.items.size === 0) return [];
    const byRequest = Map.groupBy(consumers, requestIdOf);
    const templates = this.#templates.items;
    const around = {
      settings: config().gangs,
      templates,
      objects: cache.supportingObjects,
      nowMs: this.#context.now(),
    };
    return [...this.#requests.items].map(([name, request]) => {
      const pods = byRequest.get(name) ?? [];
      const bound = new Map(pods.filter((pod) => pod.nodeName && !pod.terminating).map((pod) => [pod.uid, pod]));
      const consumed = new Map([...(this.#consumed.get(request.uid) ?? []), ...bound]);
      const former = [...consumed.values()].filter(({ uid }) => !bound.has(uid));
      const pending = pods.filter((pod) => cache.pending.has(podId(pod)));
      const review = reviewRequest(request, { bound: [...bound.values()], pending, former }, around);
      const revocable = isServed(request, around.settings) && mayFollow(stageOf(request.conditions), 'revoked');
      const revocation = revocable && this.#lostNodes.revocation(pods, around.settings.timeout, around.nowMs);
      return { review: revocation ? { ...review, answer: revocation } : review, request, consumed };
    });
  }

  /**
   * Starts a workflow that writes the condition. If that fails, the request still lacks the condition after the next
   * plan, and it is sent again.
   */
  answer(request: RequestRef, answer: RequestAnswer): void {
    const { temporal, signal, log } = this.#context;
    const { stage, reason, message } = answer;
    const said = conditionFor(this.#requests.items.get(podId(request))?.conditions ?? [], stage);
    const last = this.#answered.get(request.uid);
    if (said?.message === message || (last?.stage === stage && this.#context.now() < last.atMs + ANSWER_GAP_MS)) return;
    this.#answered.set(request.uid, { stage, atMs: this.#context.now() });
    const start = () =>
      temporal.workflow.start('answer', {
        workflowId: answerWorkflowId(request.uid),
        workflowIdConflictPolicy: 'USE_EXISTING',
        taskQueue: TASK_QUEUE.workflows,
        args: [request, answer],
        staticSummary: `${reason}: ProvisioningRequest ${podId(request)}`,
      });
    this.#starts(() => askTemporal(temporal, signal, start)).catch((error: unknown) =>
      log.debug(`Could not answer ProvisioningRequest ${podId(request)}: ${messageOf(error)}`),
    );
  }

  #watch<Raw extends KubernetesObject, Slim>(options: Omit<WatchOptions<Raw, Slim>, 'onError'>): Watch<Raw, Slim> {
    const { kube, log, config } = this.#context;
    let last: string | undefined;
    const onError = (error: unknown) => {
      const message = `ProvisioningRequests may go unanswered. Watching ${options.path}: ${messageOf(error)}`;
      if (message !== last && config().gangs.provisioningRequests) log.warn(message);
      last = message;
      this.#failed.resolve();
    };
    return new Watch(kube, { ...options, onError });
  }
}
