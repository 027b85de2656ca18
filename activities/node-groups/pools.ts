/** Node groups as the pool workflow and the dispatcher see them. */
import type { V1Node } from '@kubernetes/client-node';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { GroupMachine, NodeGroup, NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import { groupName } from '../../model/clouds/node-groups/name.ts';
import type { Pool } from '../../model/clouds/pool-provider.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { KubeClient } from '../kubernetes/api/client.ts';
import { sharedReads } from '../pools/shared-reads.ts';
import type { DescribedGroup, GroupCatalog } from './catalog.ts';

/** The ids of the machines of the Nodes that match. */
export async function joinedMachines(kube: KubeClient, labelSelector?: string): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const { items } of kube.pages<V1Node>('/api/v1/nodes', { labelSelector }))
    for (const id of items.flatMap(({ spec }) => machineIdOf(spec?.providerID) ?? [])) ids.add(id);
  return ids;
}

/** Whether only a Node can show that it is a working machine. */
export const isInDoubt = ({ state, failure }: GroupMachine): boolean =>
  state === 'creating' || (state === 'running' && failure !== undefined);

export const hasJoined = ({ providerId }: GroupMachine, joined: ReadonlySet<string>): boolean =>
  joined.has(machineIdOf(providerId) ?? '');

export class GroupPools {
  readonly #api: NodeGroupApi;
  readonly #catalog: GroupCatalog;
  readonly #joined: (labelSelector: string) => Promise<Set<string>>;
  readonly #readOne: (id: string) => Promise<NodeGroup | undefined>;
  readonly #sources = new WeakMap<Pool, NodeGroup>();
  /** By group id and machine name, for a cloud that gives no creation times. */
  readonly #firstSeenMs = new Map<string, Map<string, number>>();

  constructor(api: NodeGroupApi, catalog: GroupCatalog, kube: KubeClient) {
    this.#api = api;
    this.#catalog = catalog;
    this.#joined = sharedReads((labelSelector) => joinedMachines(kube, labelSelector));
    this.#readOne = sharedReads((id) => api.group(id));
  }

  async all(): Promise<Pool[]> {
    const groups = await this.#api.groups();
    const ids = new Set(groups.map(({ id }) => id));
    for (const id of this.#firstSeenMs.keys()) if (!ids.has(id)) this.#firstSeenMs.delete(id);
    return this.#poolsOf(groups, { isAll: true });
  }

  /** A group that is not enabled is someone else's, whether or not it still exists. */
  async one(name: string): Promise<Pool | 'foreign'> {
    const known = (await this.#catalog.describe()).values().find(({ type }) => type.name === name)?.type.nodeGroup;
    const group = known
      ? await this.#readOne(known.id)
      : (await this.#api.groups()).find((each) => groupName(each) === name);
    return (group && (await this.#poolsOf([group]))[0]) ?? 'foreign';
  }

  /** The group as it was read for this pool. */
  sourceOf(pool: Pool): NodeGroup {
    const group = this.#sources.get(pool);
    if (!group) throw new Error(`pool ${pool.name} was not read from a node group`);
    return group;
  }

  async #poolsOf(groups: readonly NodeGroup[], scope?: { isAll: boolean }): Promise<Pool[]> {
    const described = await this.#catalog.describe(groups, scope);
    const unsure = groups.filter(({ machines }) => machines.some((each) => each.providerId && isInDoubt(each)));
    // A Node may get its label between the two listings, and never loses it.
    const unlabelled = unsure.length > 0 ? await this.#joined(`!${LABEL.pool}`) : new Set<string>();
    const names = unsure.map(groupName).join();
    const joined = names ? unlabelled.union(await this.#joined(`${LABEL.pool} in (${names})`)) : unlabelled;
    return groups.flatMap((group) => {
      const description = described.get(group.id);
      if (!description) throw new Error(`node group ${groupName(group)} changed while it was being read`);
      const profile = group.lastProfile ?? description.profile;
      if (profile === undefined) return [];
      const pool = this.#poolOf(group, { ...description, profile }, joined);
      this.#sources.set(pool, group);
      return pool;
    });
  }

  #poolOf(group: NodeGroup, described: DescribedGroup & { profile: string }, joined: ReadonlySet<string>): Pool {
    const { type, profile, needsNode } = described;
    const { zone, capacityType, priceMicros } = type.offerings[0]!;
    const key = { profile, instanceType: type.name, zone: type.offerings.length > 1 ? '' : zone, capacityType };
    const before = this.#firstSeenMs.get(group.id);
    const seenMs = new Map(group.machines.map(({ name }) => [name, before?.get(name) ?? Date.now()]));
    this.#firstSeenMs.set(group.id, seenMs);

    const nodeless = new Set(group.machines.filter((machine) => isInDoubt(machine) && !hasJoined(machine, joined)));
    const machines = group.machines.flatMap((machine): Pool['machines'] => {
      const { name, providerId, state, createdAtMs } = machine;
      const id = machineIdOf(providerId);
      if (!providerId || !id || (state === 'creating' && nodeless.has(machine))) return [];
      // One that failed after a launch was given it is shown as ending, so that its pods are planned again at once.
      const isEnding = state === 'deleting' || nodeless.has(machine);
      const launchedAtMs = createdAtMs ?? seenMs.get(name)!;
      const own = { id, providerId, launchId: '', pool: type.name, priceMicros, launchedAtMs, createdAtMs };
      return [{ ...key, ...own, state: isEnding ? 'terminating' : 'running' }];
    });
    const { min, max, target, busy } = group;
    const keepsLastNode = needsNode && min === 0;
    return {
      ...key,
      name: type.name,
      target,
      machines,
      busy: busy !== undefined,
      failure: nodeless.values().find(({ failure }) => failure)?.failure ?? group.failure,
      group: { min: keepsLastNode ? 1 : min, max, busy, keepsLastNode, sendsDeltas: this.#api.sendsDeltas },
    };
  }
}
