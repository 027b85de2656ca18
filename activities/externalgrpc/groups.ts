/**
 * Reads the node groups. A server answers from a cache that `Refresh` renews, and may call its cloud for any request.
 * It was written for Cluster Autoscaler's pace, so Neap refreshes it and lists all groups only once in each interval.
 */
import pLimit from 'p-limit';
import { DEFAULT_REFRESH_INTERVAL } from '../../model/clouds/externalgrpc/config.ts';
import { RPC, type WireGroup } from '../../model/clouds/externalgrpc/protocol.ts';
import type { NodeGroup } from '../../model/clouds/node-groups/api.ts';
import type { LiveConfig } from '../../model/config/config.ts';
import { MINUTE_MS } from '../../model/text/duration.ts';
import { messageOf } from '../../model/text/errors.ts';
import { GrpcError, isAnswer } from '../grpc/channel.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import { sharedReads } from '../pools/shared-reads.ts';
import { machinesOf } from './machines.ts';
import { type GroupOptions, readOptions } from './options.ts';
import type { ProviderServer } from './server.ts';
import { unreadGroup } from './unread-group.ts';

const READS_AT_ONCE = 4;
const ALL_OR_NOTHING = 'it has the option zeroOrMaxNodeScaling, and Neap adds and removes single machines';

export class GroupReader {
  readonly #server: ProviderServer;
  readonly #kube: KubeClient;
  readonly #config: () => LiveConfig;
  readonly #refreshed = sharedReads(() => this.#refresh());
  readonly #listed = sharedReads(() => this.#list());
  readonly #options = new Map<string, { options: GroupOptions | undefined; atMs: number }>();
  #last = new Map<string, NodeGroup>();
  #refreshedAtMs = -Infinity;
  #listedAtMs = -Infinity;
  #changedAtMs = -Infinity;

  constructor(server: ProviderServer, kube: KubeClient, config: () => LiveConfig) {
    this.#server = server;
    this.#kube = kube;
    this.#config = config;
  }

  /** After a call that changes something, so that the next read has the server refresh itself. */
  noteChange(): void {
    this.#changedAtMs = performance.now();
  }

  async all(): Promise<NodeGroup[]> {
    return this.#isRecent(this.#listedAtMs) ? [...this.#last.values()] : this.#listed('');
  }

  async one(id: string): Promise<NodeGroup | undefined> {
    // A server that has restarted lists no group until its first `Refresh`.
    const found = this.#isRecent(this.#refreshedAtMs) ? await this.#find(id, this.#limits()) : undefined;
    return found ?? this.afterRefresh(id);
  }

  afterRefresh(id: string): Promise<NodeGroup | undefined> {
    return this.#find(id, this.#refreshed(''));
  }

  /** Of a group that has been read. Undefined if the server has not told them. */
  optionsOf(id: string): GroupOptions | undefined {
    return this.#options.get(id)?.options;
  }

  #isRecent(atMs: number): boolean {
    const { refreshInterval = DEFAULT_REFRESH_INTERVAL } = this.#config().externalgrpc;
    return atMs > this.#changedAtMs && performance.now() < atMs + refreshInterval;
  }

  async #limits(): Promise<WireGroup[]> {
    return (await this.#server.call(RPC.groups, {})).groups.filter(({ id }) => id !== '');
  }

  async #refresh(): Promise<WireGroup[]> {
    const startedAtMs = performance.now();
    await this.#server.callOptional(RPC.refresh, {});
    this.#refreshedAtMs = startedAtMs;
    return this.#limits();
  }

  async #find(id: string, among: Promise<WireGroup[]>): Promise<NodeGroup | undefined> {
    const limits = (await among).find((group) => group.id === id);
    return limits && this.#read(limits);
  }

  async #list(): Promise<NodeGroup[]> {
    const startedAtMs = performance.now();
    const groups = await pLimit(READS_AT_ONCE).map(await this.#refreshed(''), (limits) =>
      this.#read(limits).catch((error: unknown) => this.#standIn(limits, error)),
    );
    this.#last = new Map(groups.map((group) => [group.id, group]));
    this.#listedAtMs = startedAtMs;
    for (const id of this.#options.keys()) if (!this.#last.has(id)) this.#options.delete(id);
    return [...this.#last.values()];
  }

  /** One group that the server cannot read, or never answers for, does not hold up the others. Its machines still count. */
  async #standIn(limits: WireGroup, error: unknown): Promise<NodeGroup> {
    if (!(error instanceof GrpcError)) throw error;
    const last = this.#last.get(limits.id) ?? (await unreadGroup(this.#server, this.#kube, limits));
    return { ...last, busy: `it cannot be read: ${messageOf(error)}` };
  }

  async #read({ id, minSize: min, maxSize: max }: WireGroup): Promise<NodeGroup> {
    const { size: target } = await this.#server.call(RPC.targetSize, { id });
    const { instances } = await this.#server.call(RPC.instances, { id });
    const refusal = (await this.#readOptions(id))?.zeroOrMax ? ALL_OR_NOTHING : undefined;
    return { id, min, max, target, machines: machinesOf(instances), refusal };
  }

  async #readOptions(id: string): Promise<GroupOptions | undefined> {
    const kept = this.#options.get(id);
    const { launch, sweep } = this.#config();
    if (kept && performance.now() < kept.atMs + Math.min(MINUTE_MS, sweep.interval)) return kept.options;
    const options = await readOptions(this.#server, id, launch.registrationTimeout).catch((error: unknown) => {
      // For a group with no options, the example server answers with an error that has no status of its own.
      if (!kept && !isAnswer(error)) throw error;
      return kept?.options;
    });
    this.#options.set(id, { options, atMs: performance.now() });
    return options;
  }
}
