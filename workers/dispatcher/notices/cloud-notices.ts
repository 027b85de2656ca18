/** Follows the cloud's interruption queue, status checks and capacity reservations for Neap's machines. No failure here stops scaling. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Announcement, CloudMessage } from '../../../model/clouds/provider.ts';
import { messageOf } from '../../../model/text/errors.ts';
import { machineIdOf } from '../../../model/clouds/machine-id.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { Notice } from '../../../model/clouds/notice.ts';
import { isDisposable } from '../../../model/disruption/stopped-machine.ts';
import { nextRetryDelay } from '../../../model/retry-delay.ts';
import type { LaunchTracker } from '../state/launch-tracker.ts';
import type { KnownMachine } from '../../../planner/snapshot/machines.ts';
import { NoticeWriter, type NoticeContext } from './notice-writer.ts';
import { afterAnnouncement, afterHealth, doubtAbout } from './notice-rules.ts';
import { followReservations } from './reserved-nodes.ts';

const HEALTH_EVERY_MS = 60_000;
const RESERVATIONS_EVERY_MS = 2000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 15_000;
const MAX_REMEMBERED = 10_000;

const WORK = {
  queue: 'read the interruption queue',
  messages: "pass on or delete the queue's messages",
  health: "follow the machines' status checks",
  reservations: 'label or warn the nodes whose capacity reservations end',
};

type KnownMachines = Pick<LaunchTracker, 'machines' | 'awaitsAnswer' | 'noteSpotNotice'>;

export class CloudNotices {
  readonly #context: NoticeContext;
  readonly #tracker: KnownMachines;
  readonly #doubt: (machineId: string) => Promise<unknown>;
  readonly #writer: NoticeWriter;
  /** What has been logged since each kind of work last succeeded. */
  readonly #complaints = new Map<keyof typeof WORK, Set<string>>();
  /** Messages that were logged, and maintenance that is over, since both can come again. */
  readonly #remembered = new Set<string>();
  /** The machines whose status lists only maintenance that is over. */
  readonly #maintained = new Set<string>();

  /** `doubt` makes a machine's workflow ask the cloud for itself, so a false report does no harm. */
  constructor(context: NoticeContext, tracker: KnownMachines, doubt: (machineId: string) => Promise<unknown>) {
    this.#doubt = doubt;
    this.#context = context;
    this.#tracker = tracker;
    this.#writer = new NoticeWriter(context);
  }

  /** Ends only by throwing, once the signal is aborted. */
  async run(): Promise<void> {
    await Promise.all([this.#listen(), this.#watchHealth(), this.#watchReservations()]);
  }

  async #listen(): Promise<void> {
    const { cloud, signal } = this.#context;
    for (let retryMs = FIRST_RETRY_MS; ;) {
      let messages: CloudMessage[] | undefined;
      const worked = await this.#attempt('queue', async () => void (messages = await cloud.receive(signal)));
      if (worked) retryMs = FIRST_RETRY_MS;
      if (!messages) await sleep(retryMs, undefined, { signal });
      else if (messages.length > 0) await this.#takeAll(messages);
      if (!worked) retryMs = nextRetryDelay(retryMs, LONGEST_RETRY_MS);
    }
  }

  async #watchHealth(): Promise<void> {
    const { config, signal } = this.#context;
    let seen = new Set<string>();
    for (let checkedMs = 0; ; await sleep(1000, undefined, { signal })) {
      const dueMs = checkedMs + Math.min(HEALTH_EVERY_MS, config().sweep.interval);
      const released = this.#releasedStopped();
      if (this.#context.now() < dueMs && released.isSubsetOf(seen)) continue;
      seen = released;
      checkedMs = this.#context.now();
      for (const id of this.#maintained) if (!this.#tracker.machines.has(id)) this.#maintained.delete(id);
      await this.#attempt('health', () => this.#check([...this.#tracker.machines.keys()]));
    }
  }

  async #watchReservations(): Promise<void> {
    const follow = () => everyOne(followReservations(this.#context, this.#writer, this.#tracker.machines));
    for (let waitMs = RESERVATIONS_EVERY_MS; ;) {
      await sleep(waitMs, undefined, { signal: this.#context.signal });
      waitMs = (await this.#attempt('reservations', follow)) ? RESERVATIONS_EVERY_MS : LONGEST_RETRY_MS;
    }
  }

  async #takeAll(messages: CloudMessage[]): Promise<void> {
    const nodes = this.#writer.nodesByMachine();
    const take = async ({ id, announcements, unreadable, ...message }: CloudMessage) => {
      if (unreadable) this.#ignore(id, `Dropping message ${id} of the interruption queue: ${unreadable}`);
      const recorded = await everyOne(announcements.map((each) => this.#record(each, nodes.get(each.machineId), id)));
      if (recorded.every(Boolean)) await message.acknowledge();
    };
    await this.#attempt('messages', () => everyOne(messages.map(take)));
  }

  /** Returns whether the announcement is done with. If not, its message stays in the queue and comes again. */
  async #record(news: Announcement, node: NodeRecord | undefined, messageId: string): Promise<boolean> {
    const { machineId, kind } = news;
    if (kind === 'ending') {
      if (node || this.#tracker.machines.has(machineId)) await this.#doubt(machineId);
      return true;
    }
    const machine = this.#ours(machineId);
    if (!machine) {
      const mayBeOurs = this.#tracker.machines.has(machineId) || this.#tracker.awaitsAnswer;
      return !mayBeOurs || news.atMs + this.#context.config().launch.cloudLag < this.#context.now();
    }
    // The message is not trusted: the cloud is asked for the machine's state. If that answer lags, the next regular
    // check catches up.
    if (kind === 'stopping') return this.#check([machineId]).then(() => true);
    if (!this.#admit(news, machine, messageId)) return true;

    if (kind === 'reclaim' || kind === 'rebalance') await this.#tracker.noteSpotNotice(machine, kind, news.detail);
    if (machine.terminating) return true;
    return node !== undefined && this.#writer.post(machine, node, (current) => afterAnnouncement(current, news));
  }

  /** Whether the announcement is credible, and has not been overtaken. */
  #admit(news: Announcement, machine: KnownMachine, messageId: string): boolean {
    if (news.kind === 'maintenance-over') this.#remember(`${machine.id} ${news.eventId}`);
    if (news.kind === 'maintenance')
      return !this.#maintained.has(machine.id) && !this.#remembered.has(`${machine.id} ${news.eventId}`);
    const doubt = doubtAbout(news, machine, this.#context.now());
    if (doubt) this.#ignore(messageId, `Ignoring a spot notice for machine ${machine.id}: ${doubt}`);
    return doubt === undefined;
  }

  async #check(machineIds: string[]): Promise<void> {
    const joined = this.#writer.nodesByMachine();
    const healths = await this.#context.cloud.health(machineIds.filter((id) => joined.has(id) && this.#ours(id)));
    const nodes = this.#writer.nodesByMachine();
    const posts = healths.map(async (health) => {
      const { machineId, power, maintenance } = health;
      const [machine, node] = [this.#ours(machineId), nodes.get(machineId)];
      if (!machine || !node || node.phase === 'terminating') return;
      if (power === 'ending') return void (await this.#doubt(machineId));
      this.#maintained[maintenance.kind === 'over' ? 'add' : 'delete'](machineId);
      const disposable = power === 'stopped' && this.#isDisposable(machine, node);
      const revise = (current: Notice | undefined) => afterHealth(current, health, this.#context.now(), disposable);
      if (revise(node.notice) !== node.notice) await this.#writer.post(machine, node, revise);
    });
    await everyOne(posts);
  }

  /**
   * The stopped machines that were kept and may now be terminated, as after `neap unprotect`. They are checked at once.
   */
  #releasedStopped(): Set<string> {
    const spared = this.#context.cache.nodes.items.values().filter(({ notice }) => notice?.cause === 'stopped-in-use');
    return new Set(
      spared.flatMap((node) => {
        const machine = this.#ours(machineIdOf(node.providerId) ?? '');
        return machine && this.#isDisposable(machine, node) ? [machine.id] : [];
      }),
    );
  }

  #isDisposable({ profile }: KnownMachine, node: NodeRecord): boolean {
    const { cache, config } = this.#context;
    return isDisposable(
      { node, profile, pods: cache.podsOn(node.name), fleetPaused: cache.paused },
      config(),
      this.#context.now(),
    );
  }

  /** A machine that is known only by its Node's labels has no launch, and may be anyone's. */
  #ours(machineId: string): KnownMachine | undefined {
    const machine = this.#tracker.machines.get(machineId);
    return machine?.launchId === undefined ? undefined : machine;
  }

  /** Returns whether it worked. A failure that lasts is logged once. */
  async #attempt(work: keyof typeof WORK, step: () => Promise<unknown>): Promise<boolean> {
    const { log, metrics, signal } = this.#context;
    const failure = await step().then(() => undefined, messageOf);
    signal.throwIfAborted();
    metrics.noticesFailing.set({ work }, Number(failure !== undefined));
    if (failure === undefined) {
      if (this.#complaints.delete(work)) log.info({ event: 'NoticesRestored' }, `Able to ${WORK[work]} again`);
      return true;
    }
    const logged = this.#complaints.get(work) ?? new Set();
    if (!logged.has(failure))
      log.error({ event: 'NoticesFailing' }, `Cannot ${WORK[work]}; scaling goes on: ${failure}`);
    this.#complaints.set(work, logged.add(failure));
    return false;
  }

  #ignore(messageId: string, why: string): void {
    if (!this.#remembered.has(messageId)) this.#context.log.warn({ event: 'MessageIgnored' }, why);
    this.#remember(messageId);
  }

  #remember(key: string): void {
    this.#remembered.add(key);
    const [oldest = ''] = this.#remembered;
    if (this.#remembered.size > MAX_REMEMBERED) this.#remembered.delete(oldest);
  }
}

/** Like `Promise.all`, but a failure is thrown only once the others have ended too. */
async function everyOne<T>(steps: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}
