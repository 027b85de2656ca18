/** Implements `PoolApi` on top of any `NodeGroupApi`. */
import { priceNoteOf } from '../../model/catalog/estimated-prices.ts';
import type { InstanceType } from '../../model/catalog/offering.ts';
import { profileCatalogOf } from '../../model/catalog/profile-catalog.ts';
import { machineIdOf } from '../../model/clouds/machine-id.ts';
import type { NodeGroupApi } from '../../model/clouds/node-groups/api.ts';
import type { PoolCloud } from '../../model/clouds/pool-provider.ts';
import type { Finding } from '../../model/clouds/provider.ts';
import type { Profile } from '../../model/config/config.ts';
import { messageOf, UserError } from '../../model/text/errors.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import { warning } from '../findings.ts';
import { poolCloud } from '../pools/pool-cloud.ts';
import { type DescribedGroup, describeFault, GroupCatalog, type GroupTools } from './catalog.ts';
import { groupChanges } from './changes.ts';
import { GroupPools } from './pools.ts';

type Described = ReadonlyMap<string, DescribedGroup>;

const NO_GROUPS = 'no node group is enabled for autoscaling';

const typeLists = new WeakMap<Described, Map<string | undefined, InstanceType[]>>();
const NO_TYPES: readonly InstanceType[] = [];

function typesOf(described: Described, { name }: Profile): readonly InstanceType[] {
  const usable = () => [...described.values()].filter(({ fault }) => fault === undefined);
  const byProfile =
    typeLists.get(described) ??
    new Map(
      Map.groupBy(usable(), ({ profile }) => profile)
        .entries()
        .map(([profile, groups]) => [profile, groups.map(({ type }) => type)]),
    );
  typeLists.set(described, byProfile);
  return byProfile.get(name) ?? NO_TYPES;
}

function reasonForNoGroup(described: Described): string {
  if (described.size === 0) return NO_GROUPS;
  const faults = [...described.values()].filter(({ fault }) => fault !== undefined);
  const why = faults.map(({ type, fault }) => `${type.name} (${fault})`);
  return `no usable node group meets its requirements and is not another profile's${why.length > 0 ? `; not usable: ${someOf(why)}` : ''}`;
}

function findingsOf(described: Described, { config }: GroupTools): Finding[] {
  if (described.size === 0) return [warning('find the node groups', NO_GROUPS)];
  const catalogs = config().profiles.map((profile) => profileCatalogOf(profile, typesOf(described, profile), config()));
  const priceNote = priceNoteOf(catalogs, config().prices);
  const faulty = [...described.values()].filter(({ fault }) => fault !== undefined);
  return [
    { what: `find the node groups (${counted(described.size, 'group')})`, outcome: 'ok' },
    ...faulty.map((group) => warning(`use node group ${group.type.name}`, describeFault(group))),
    ...(priceNote ? [warning('price the node groups', `${priceNote} Give real prices in prices.overrides.`)] : []),
  ];
}

export function nodeGroupCloud(api: NodeGroupApi, tools: GroupTools): PoolCloud {
  const catalog = new GroupCatalog(api, tools);
  const pools = new GroupPools(api, catalog, tools.kube);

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
    pools: () => pools.all(),
    pool: (name) => pools.one(name),
    maxPools: () => Promise.resolve(0),
    operation: () => Promise.resolve({ over: true }),
    quotas: () => Promise.resolve([]),
    removeLeftovers: (minAge) => api.removeLeftovers?.(minAge) ?? Promise.resolve([]),
    check: () => api.check(),
    describeCluster: async () => ({ hasAnyNode, ...(await api.describeCluster()) }),
    instanceTypes: async (profile) => typesOf(await catalog.describe(), profile),

    async checkProfile(profile) {
      const described = await catalog.describe();
      if (typesOf(described, profile).length === 0) throw new UserError(reasonForNoGroup(described));
    },

    diagnose: async () => [
      ...(await api.diagnose()),
      ...(await catalog.describe().then(
        (described) => findingsOf(described, tools),
        (error: unknown): Finding[] => [{ what: 'find the node groups', outcome: 'failed', detail: messageOf(error) }],
      )),
    ],
  });
}
