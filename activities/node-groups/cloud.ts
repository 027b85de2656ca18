/** Implements `PoolApi` on top of any `NodeGroupApi`. */
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import type { PoolCloud } from '../../model/clouds/pool-provider.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { someOf } from '../../model/text/wording.ts';
import { poolCloud } from '../pools/pool-cloud.ts';
import { type Described, GroupCatalog, type GroupTools, NO_GROUPS, typesOf } from './catalog.ts';
import { groupChanges } from './changes.ts';
import { describeCap, groupFindings } from './diagnose.ts';
import { GroupPools } from './pools.ts';

function reasonForNoGroup(described: Described): string {
  if (described.size === 0) return NO_GROUPS;
  const faults = [...described.values()].filter(({ fault }) => fault !== undefined);
  const why = faults.map(({ type, fault }) => `${type.name} (${fault})`);
  return `no usable node group meets its requirements and is not another profile's${why.length > 0 ? `; not usable: ${someOf(why)}` : ''}`;
}

export function nodeGroupCloud(api: NodeGroupApi, tools: GroupTools): PoolCloud {
  const catalog = new GroupCatalog(api, tools);
  const pools = new GroupPools(api, catalog, tools.kube);

  async function readAll() {
    const groups = await api.groups();
    return [await catalog.describe(groups), groups, tools.config()] as const;
  }

  /** Undefined while no group has a machine that runs. */
  async function hasAnyNode(providerIds: readonly string[]): Promise<boolean | undefined> {
    const here = new Set(providerIds.map(machineIdOf));
    const machines = (await api.groups()).flatMap((group) => group.machines);
    const running = machines.filter(({ state, providerId, failure }) => state === 'running' && providerId && !failure);
    return running.length === 0 ? undefined : running.some(({ providerId }) => here.has(machineIdOf(providerId)));
  }

  return poolCloud({
    ...groupChanges(api, pools, tools),
    listsGroups: true,
    trustsOneList: api.sendsDeltas,
    pools: () => pools.all(),
    pool: (name) => pools.one(name),
    maxPools: () => Promise.resolve(0),
    operation: () => Promise.resolve({ over: true }),
    quotas: () => Promise.resolve([]),
    removeLeftovers: (minAge) => api.removeLeftovers?.(minAge) ?? Promise.resolve([]),
    describeCluster: async () => ({ hasAnyNode, ...(await api.describeCluster()) }),
    instanceTypes: async (profile) => typesOf(await catalog.describe(), profile),

    async check() {
      await api.check();
      if (tools.config().limits.dollarsPerHour !== undefined) return;
      // A listing that fails is reported by whatever needs it next.
      const all = await readAll().catch(() => undefined);
      if (all) tools.log.info({ event: 'NodeGroupCap' }, `No cap is set, so ${describeCap(...all)}`);
    },

    async checkProfile(profile) {
      const described = await catalog.describe();
      if (typesOf(described, profile).length === 0) throw new UserError(reasonForNoGroup(described));
    },

    diagnose: async () => [
      ...(await api.diagnose()),
      ...(await readAll().then(
        (all) => groupFindings(...all),
        (error: unknown): Finding[] => [{ what: 'find the node groups', outcome: 'failed', detail: messageOf(error) }],
      )),
    ],
  });
}
