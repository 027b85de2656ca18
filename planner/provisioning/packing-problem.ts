/** Translates domain groups and offering options into the items and bins of the packing search. */
import type { PodClass } from '../scheduling/pod-classes.ts';
import type { Simulator } from '../scheduling/simulator.ts';
import { roomUnder } from '../rules/topology/default-spread.ts';
import { timesFitting } from '../rules/resources.ts';
import { limitsSharing } from '../rules/rule.ts';
import type { DomainGroup } from './domain-group.ts';
import type { OfferingOption, NodeTemplate, ProfileOfferings } from './offerings.ts';
import type { Conflicts, Item } from '../packing/problem.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { TopologyGroup } from '../rules/topology/groups.ts';

/** Options of one instance type that accept the same domain groups, and cost the same. */
export interface BinType {
  options: OfferingOption[];
  /** The first of them, which represents all in price, size and capacity. */
  option: OfferingOption;
  /** 1 for each group of items that may be bought there. */
  admits: Uint8Array;
}

/** None where it cannot be reached, so that the packing may merge the item with others of its size. */
function defaultCapOf({ podClass, count, templates }: DomainGroup, cluster: Simulator): number[] {
  const caps = cluster.capsOf(podClass)?.nodes;
  if (!caps) return [];
  const most = Math.min(...templates.map((template) => roomUnder(caps, cluster.replicaCounts, template, count)));
  const holdsMore = ({ capacityForPods }: OfferingOption) => timesFitting(podClass.size, capacityForPods) > most;
  return most < count && templates.some(({ options }) => options.findLast(holdsMore)) ? [most] : [];
}

/**
 * On a new node, a rule about single nodes is a cap or a conflict. A spread over hostnames is held to `maxSkew` pods
 * on each, since nodes arrive one by one and an empty one sets the minimum to zero.
 */
function sharingRules(
  domainGroups: readonly DomainGroup[],
  cluster: Simulator,
): Pick<Item, 'maxPerBin' | 'conflicts'>[] {
  const classes = [...new Set(domainGroups.map(({ podClass }) => podClass))];
  const localChecks = ({ checks }: PodClass) => checks.filter(limitsSharing);
  const [counted, checking] = [new Map<TopologyGroup, Set<PodClass>>(), new Map<TopologyGroup, Set<PodClass>>()];
  for (const podClass of classes) {
    for (const topologyGroup of podClass.countedIn) getOrCreate(counted, topologyGroup, () => new Set()).add(podClass);
    for (const { topologyGroup } of localChecks(podClass))
      getOrCreate(checking, topologyGroup, () => new Set()).add(podClass);
  }
  // The domain groups of one class lie in different domains, and never share a node.
  const othersAmong = (among: ReadonlySet<PodClass> | undefined, own: PodClass) =>
    among !== undefined && among.size > Number(among.has(own));

  // Equal conflicts are one object, so that their items can be passed over together.
  const known = new Map<string, Conflicts>();
  return domainGroups.map((domainGroup) => {
    const { podClass } = domainGroup;
    const checks = localChecks(podClass);
    const caps = checks
      .filter(({ topologyGroup }) => counted.get(topologyGroup)?.has(podClass))
      .map(({ most }) => most)
      .concat(defaultCapOf(domainGroup, cluster));
    const tags = podClass.countedIn
      .filter((topologyGroup) => othersAmong(checking.get(topologyGroup), podClass))
      .map(({ id }) => id);
    const avoids = checks
      .filter(({ topologyGroup }) => othersAmong(counted.get(topologyGroup), podClass))
      .map(({ topologyGroup }) => topologyGroup.id);
    return {
      maxPerBin: caps.length > 0 ? caps.reduce((least, cap) => Math.min(least, cap)) : undefined,
      conflicts:
        tags.length + avoids.length > 0
          ? getOrCreate(known, `${tags.join()} ${avoids.join()}`, () => ({ tags, avoids }))
          : undefined,
    };
  });
}

/**
 * There is one item for each domain group. Bin types come in tiers by the weight of their profiles, the highest first.
 */
export function problemOf(
  domainGroups: readonly DomainGroup[],
  offerings: readonly ProfileOfferings[],
  cluster: Simulator,
): { items: Item[]; tiers: BinType[][] } {
  const numbers = new Map(offerings.flatMap(({ templates }) => templates).map((template, n) => [template, n]));
  const groups = new Map<string, { group: number; templates: Set<NodeTemplate> }>();
  const sharing = sharingRules(domainGroups, cluster);
  const items = domainGroups.map(({ podClass, count, templates }, domainGroup): Item => {
    const signature = templates
      .map((template) => numbers.get(template)!)
      .sort((a, b) => a - b)
      .join();
    const { group } = getOrCreate(groups, signature, () => ({ group: groups.size, templates: new Set(templates) }));
    return { size: podClass.size, count, group, ...sharing[domainGroup] };
  });

  const known = new Map<string, Uint8Array>();
  const tables = new Map<NodeTemplate, Uint8Array>();
  for (const template of numbers.keys()) {
    const table = Uint8Array.from(groups.values(), ({ templates }) => Number(templates.has(template)));
    // Equal tables are one object, because bin types and bins are compared by its identity.
    const shared = getOrCreate(known, table.join(''), () => table);
    if (shared.includes(1)) tables.set(template, shared);
  }

  const binTypesOf = ({ options }: ProfileOfferings) => {
    const binTypes: BinType[] = [];
    let ofType: BinType[] = [];
    for (const option of options) {
      const admits = tables.get(option.template);
      if (!admits || option.backoff) continue;
      const { type, capacityForPods, offering } = option;
      if (ofType[0]?.option.type !== type) ofType = [];
      const same = ofType.find(
        (binType) =>
          binType.admits === admits &&
          binType.option.offering.reservationId === offering.reservationId &&
          binType.option.capacityForPods === capacityForPods &&
          binType.option.offering.priceMicros === offering.priceMicros,
      );
      if (same) {
        same.options.push(option);
        continue;
      }
      const binType = { options: [option], option, admits };
      binTypes.push(binType);
      ofType.push(binType);
    }
    return binTypes;
  };
  const byWeight = Map.groupBy(
    offerings.toSorted((a, b) => b.profile.weight - a.profile.weight),
    ({ profile }) => profile.weight,
  );
  return { items, tiers: [...byWeight.values()].map((ofProfiles) => ofProfiles.flatMap(binTypesOf)) };
}
