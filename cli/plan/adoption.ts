/** For `--consolidate`: every Linux node whose type is in the catalog is treated as if Neap managed it. */
import type { V1Node } from '@kubernetes/client-node';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import type { Config } from '../../model/config/config.ts';
import type { PdbRecord } from '../../model/kubernetes/pdb.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { addUsage, noUsage } from '../../model/catalog/limits.ts';
import { toMicros } from '../../model/catalog/money.ts';
import { isControlPlane, nodeRecord } from '../../model/kubernetes/node.ts';
import { type InstanceType, nodeLabels, typeNameOf, usageOf } from '../../model/catalog/offering.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import type { Snapshot, SnapshotNode, ProfileCatalog } from '../../model/snapshot.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import { preferring } from '../../planner/rules/preferences.ts';
import type { ManagedNode } from '../../planner/disruption/input.ts';
import { budgetsOf } from '../input/budgets.ts';
import { completedNode } from '../input/defaults.ts';
import type { Input } from '../input/input.ts';
import type { Settings } from '../input/settings.ts';

export interface Adopted {
  snapshot: Snapshot;
  nodes: ManagedNode[];
  /** The names of the workers that are not in fact Neap's, whether or not they are among `nodes`. */
  others: ReadonlySet<string>;
  budgets: readonly PdbRecord[];
  config: Config;
  notes: string[];
}

/** The profile that the node is labelled with; or else the first whose labels it has and whose requirements it meets. */
function sourceOf(
  { labels }: SnapshotNode,
  catalogs: readonly ProfileCatalog[],
  { config, instanceTypesFor }: Settings,
) {
  const named = (types: readonly InstanceType[]) => types.find(({ name }) => name === typeNameOf(labels));
  const place = { zone: labels[LABEL.zone] ?? '', capacityType: capacityTypeOf(labels) };
  let sources: readonly { profile: ProfileCatalog['profile']; type: InstanceType }[] = catalogs.flatMap(
    ({ profile, instanceTypes }) => {
      // A type that the profile may not buy has no price there.
      const type = [named(instanceTypes), named(instanceTypesFor(profile))].find((type) => type?.offerings.length);
      return type ? { profile, type } : [];
    },
  );
  sources = preferring(sources, ({ profile }) => profile.name === labels[LABEL.profile]);
  sources = preferring(sources, ({ profile }) =>
    Object.entries(profile.labels).every(([key, is]) => labels[key] === is),
  );
  sources = preferring(sources, ({ profile, type }) => selects(profile.requirements, nodeLabels(profile, type, place)));
  if (!sources[0]) return undefined;
  const { profile, type } = sources[0];
  // Its reservation is paid for whether it runs or not, even if the catalog does not list that.
  if (place.capacityType === 'reserved')
    return { profile: profile.name, usage: usageOf(type, toMicros(config.prices.nodeFee)), guessed: false };
  const alike = preferring(type.offerings, ({ capacityType }) => capacityType === place.capacityType);
  const price = Math.min(...preferring(alike, ({ zone }) => zone === place.zone).map(({ priceMicros }) => priceMicros));
  return { profile: profile.name, usage: usageOf(type, price), guessed: alike[0]!.capacityType !== place.capacityType };
}

export function adopt(input: Input, given: Snapshot, settings: Settings): Adopted {
  const objects = new Map(input.all<V1Node>('Node').map(({ name, object }) => [name, object]));
  const used = noUsage();
  const own: ManagedNode[] = [];
  const foreign: string[] = [];
  const notLinux: string[] = [];
  const others = new Set<string>();
  const mispriced: string[] = [];
  const nodes = given.nodes.map((node) => {
    const { name } = node;
    if (node.state === 'upcoming' || !objects.has(name) || isControlPlane(node.labels)) return node;
    if (!(LABEL.profile in node.labels)) others.add(name);
    if ((node.labels[LABEL.os] ?? 'linux') !== 'linux') {
      notLinux.push(name);
      return node;
    }
    const source = sourceOf(node, given.catalogs, settings);
    if (!source) {
      foreign.push(name);
      return node;
    }
    const { profile, usage, guessed } = source;
    if (guessed) mispriced.push(name);
    addUsage(used, profile, usage);
    const labels = { ...node.labels, [LABEL.profile]: profile };
    const record = nodeRecord(completedNode(objects.get(name)!));
    const settled = { phase: 'ready', hold: undefined, notice: undefined, noDrainBeforeMs: 0 } as const;
    const history = { machineId: name, bornMs: 0, lastUsedMs: 0 };
    own.push({ node: { ...record, ...settled, uid: name, labels }, profile, usage, ...history });
    return { ...node, labels, profile };
  });

  const note = (what: string, names: string[]) =>
    names.length > 0 ? [`${what} of ${counted(names.length, 'node')}: ${someOf(names)}.`] : [];
  const notes = [
    ...note('Left alone, because the catalog lacks the type', foreign),
    ...note('Left alone, because Neap does not run the operating system', notLinux),
    ...note('Priced as another capacity type, because the catalog lacks the capacity type', mispriced),
  ];
  const budgets = budgetsOf(input, [...given.bound, ...given.pending]);
  return { snapshot: { ...given, nodes, used }, nodes: own, others, budgets, config: settings.config, notes };
}
