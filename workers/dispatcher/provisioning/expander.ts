/**
 * Lets an expander choose among the node groups. A plan that buys nodes is put to it and then dropped, since the
 * cluster moves on while it answers. The next plan, which follows at once, is made with its choice.
 */
import { isDeepStrictEqual } from 'node:util';
import type { ExpanderClient } from '../../../activities/expander/client.ts';
import type { ExpansionOption, PreferredGroups } from '../../../model/clouds/node-groups/expansion.ts';
import type { ExpanderSettings } from '../../../model/config/expander.ts';
import { podId, type PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { Plan, SnapshotHeader } from '../../../model/snapshot.ts';
import { formatDuration } from '../../../model/text/duration.ts';
import { messageOf } from '../../../model/text/errors.ts';
import type { TermContext } from '../context.ts';

/** It is asked again about the pods that the groups which it chose cannot take. */
const MAX_QUESTIONS = 5;
/** So that an expander that hangs does not delay every scale-up. */
const REST_AFTER_FAILURE_MS = 30_000;

type Context = Pick<TermContext, 'cache' | 'config' | 'log' | 'metrics' | 'now' | 'planner' | 'signal'>;

export interface ExpanderAnswer {
  preferredGroups: PreferredGroups;
  /** It did not choose, for some of the pods or for all. */
  failed?: boolean;
}

export class Expander {
  readonly #context: Context;
  #connection: { settings: ExpanderSettings; client: ExpanderClient } | undefined;
  #answer: ExpanderAnswer | undefined;
  #restsUntilMs = 0;

  constructor(context: Context) {
    this.#context = context;
    context.signal.addEventListener('abort', () => this.#connection?.client.close());
  }

  /** For the plan that is about to be made. Undefined if the expander has yet to be asked about that plan. */
  takeAnswer(): ExpanderAnswer | undefined {
    const answer = this.#answer;
    this.#answer = undefined;
    const { config, now } = this.#context;
    const rests = now() < this.#restsUntilMs && isDeepStrictEqual(config().expander, this.#connection?.settings);
    return answer ?? (rests ? { preferredGroups: [], failed: true } : undefined);
  }

  /** Returns whether it asked, in which case the plan must be made again. It does not ask where there is no choice. */
  async consult({ nodes }: Plan, snapshot: SnapshotHeader): Promise<boolean> {
    const { cache, config, log, metrics, now, signal } = this.#context;
    const settings = config().expander;
    if (!settings || nodes.length === 0 || cache.paused) return false;
    const planned = new Set(nodes.flatMap(({ pods }) => pods));
    const pods = new Map(snapshot.pending.flatMap((pod) => (planned.has(podId(pod)) ? [[podId(pod), pod]] : [])));
    let options = await this.#optionsFor(pods, snapshot, []);
    if (options.length < 2) return false;

    const client = await this.#clientFor(settings);
    const deadlineMs = now() + settings.timeout;
    const preferredGroups: string[][] = [];
    this.#answer = { preferredGroups };
    while (options.length > 1 && preferredGroups.length < MAX_QUESTIONS && now() < deadlineMs) {
      const chosen = await client.choose(options, pods, deadlineMs - now()).catch((error: unknown) => {
        signal.throwIfAborted();
        this.#restsUntilMs = now() + REST_AFTER_FAILURE_MS;
        return `gave no answer, and is not asked for ${formatDuration(REST_AFTER_FAILURE_MS)}: ${messageOf(error)}`;
      });
      if (typeof chosen === 'string' || chosen.length === 0) {
        const what = typeof chosen === 'string' ? chosen : 'chose none of the node groups that it was offered';
        log.warn({ event: 'ExpanderFailed' }, `Neap's own choice stands: the expander at ${settings.address} ${what}`);
        metrics.expanderFailures.inc({ cause: typeof chosen === 'string' ? 'no-answer' : 'no-choice' });
        this.#answer.failed = true;
        break;
      }
      preferredGroups.push(chosen.map(({ name }) => name));
      for (const id of chosen.flatMap((option) => option.pods)) pods.delete(id);
      options = await this.#optionsFor(pods, snapshot, preferredGroups.flat());
    }
    return true;
  }

  async #optionsFor(
    pods: Map<string, PodRecord>,
    snapshot: SnapshotHeader,
    taken: string[],
  ): Promise<ExpansionOption[]> {
    const { planner, signal } = this.#context;
    if (pods.size === 0) return [];
    const options = await planner.run('expansions', { snapshot: { ...snapshot, pending: [...pods.values()] } }, signal);
    return options.filter(({ name }) => !taken.includes(name));
  }

  /** gRPC and protobuf are loaded only for a cluster that has an expander. */
  async #clientFor(settings: ExpanderSettings): Promise<ExpanderClient> {
    if (this.#connection && isDeepStrictEqual(this.#connection.settings, settings)) return this.#connection.client;
    const { ExpanderClient } = await import('../../../activities/expander/client.ts');
    this.#connection?.client.close();
    this.#connection = { settings, client: new ExpanderClient(settings) };
    this.#restsUntilMs = 0;
    return this.#connection.client;
  }
}
