/**
 * The packing search knows only what may share a node. Rules that reach across nodes are settled here, before it: the
 * pods of a class are assigned to topology domains one at a time, and each domain's share becomes a `DomainGroup`,
 * whose nodes are launched in that domain.
 */
import type { Simulator } from '../scheduling/simulator.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { cellOf, domainOf } from '../rules/topology/counts.ts';
import { heaviestThenCheapest, type OfferingOption, type NodeTemplate } from './offerings.ts';
import { FreeCapacityIndex } from '../scheduling/free-capacity-index.ts';
import { mostPreferred, preferenceScore, preferring } from '../rules/preferences.ts';
import type { AvailableOfferings } from './available-offerings.ts';
import type { TopologyGroup } from '../rules/topology/groups.ts';
import { untilStable } from '../scheduling/class-order.ts';
import { excessOver } from '../rules/topology/default-spread.ts';
import type { DomainGroup } from './domain-group.ts';
import { separateZones } from './separate-zones.ts';
import { zoneShares } from './zone-shares.ts';
import { spreadCountAt, SpreadSlots } from '../scheduling/spread-slots.ts';

type Options = Map<PodClass, readonly OfferingOption[]>;

/** The options of a class that lie in the same domains. */
interface Cell {
  domainGroup: DomainGroup;
  /** The cheapest option of the profile with the highest weight. */
  best: OfferingOption;
  /** How many waiting classes need these pods near, and can be bought there. */
  followers: number;
}

/** Where the pods of a class can go: new nodes, or free capacity on existing ones. */
interface Choices {
  cells: Cell[];
  slots: SpreadSlots;
}

function domainGroupOf(podClass: PodClass, count: number, options: readonly OfferingOption[]): DomainGroup {
  const templates = options.map(({ template }) => template);
  return { podClass, count, templates, allowed: new Set(templates) };
}

const isWide = ({ topology }: TopologyGroup) => !topology.local;

/** The topology groups wider than one node that some waiting pods are counted in and some are constrained by. */
function changingGroups(classes: readonly PodClass[], withPreferences: boolean): Set<TopologyGroup> {
  const counting = new Set(classes.flatMap(({ countedIn }) => countedIn));
  const read = classes.flatMap(({ checks, preferences }) => [...checks, ...(withPreferences ? preferences : [])]);
  return new Set(
    read
      .map(({ topologyGroup }) => topologyGroup)
      .filter((topologyGroup) => isWide(topologyGroup) && counting.has(topologyGroup)),
  );
}

/** A node there would open a domain that some spread cannot follow into, and so cap it at `maxSkew` in all the others. */
function templatesCappingSpread(
  { demand, topologyCounts }: Simulator,
  available: AvailableOfferings,
  optionsByClass: Options,
): Set<NodeTemplate> {
  const all = available.offerings.flatMap(({ templates }) => templates);
  const capping = new Set<NodeTemplate>();
  for (const podClass of demand.classes) {
    for (const { kind, topologyGroup } of podClass.checks) {
      if (kind !== 'spread' || !isWide(topologyGroup)) continue;
      const own = optionsByClass.get(podClass) ?? available.optionsFor(podClass);
      const served = new Set(own.map(({ template }) => domainOf(template, topologyGroup.topology)));
      for (const template of served.size > 0 ? all : []) {
        const domain = domainOf(template, topologyGroup.topology);
        if (domain !== null && !served.has(domain) && !topologyCounts.exists(topologyGroup.topology, domain))
          capping.add(template);
      }
    }
  }
  return capping;
}

function optionsOf(
  cluster: Simulator,
  available: AvailableOfferings,
  classes: readonly PodClass[],
  changing: Set<TopologyGroup>,
  withPreferences: boolean,
) {
  const optionsByClass: Options = new Map();
  for (const podClass of classes) {
    const settled = podClass.checks.filter(
      ({ kind, topologyGroup }) => kind === 'apart' || !changing.has(topologyGroup),
    );
    optionsByClass.set(
      podClass,
      available.optionsFor(podClass).filter(({ template }) => !cluster.failedCheck(podClass, template, settled)),
    );
  }
  if (!withPreferences) return optionsByClass;
  const capping = templatesCappingSpread(cluster, available, optionsByClass);
  for (const [podClass, all] of optionsByClass) {
    const uncapped = preferring(all, ({ template }) => !capping.has(template));
    const preferred = mostPreferred(podClass.shape, uncapped, ({ template }) => template.node);
    optionsByClass.set(podClass, preferred);
  }
  return optionsByClass;
}

/** For each topology group, the options of each class that has pod affinity to it. */
function followersOf(optionsByClass: Options) {
  const needs = [...optionsByClass].flatMap(([{ checks }, options]) =>
    checks.filter(({ kind }) => kind === 'near').map(({ topologyGroup }) => ({ topologyGroup, options })),
  );
  return Map.groupBy(needs, ({ topologyGroup }) => topologyGroup);
}

/** Each pod takes free capacity if it may, and otherwise joins the domain group of the best cell that allows it. */
function distribute(
  cluster: Simulator,
  distributed: ReadonlyMap<PodClass, Choices>,
  changing: ReadonlySet<TopologyGroup>,
  scoreOf: (podClass: PodClass, option: OfferingOption) => number,
): void {
  const { topologyCounts, left } = cluster;
  const excessIn = (podClass: PodClass, { best }: Cell) =>
    excessOver(cluster.capsOf(podClass)?.zones ?? [], cluster.replicaCounts, best.template);
  const rank = (podClass: PodClass, a: Cell, b: Cell) =>
    spreadCountAt(podClass, topologyCounts, a.best.template) -
      spreadCountAt(podClass, topologyCounts, b.best.template) ||
    b.followers - a.followers ||
    scoreOf(podClass, b.best) - scoreOf(podClass, a.best) ||
    excessIn(podClass, a) - excessIn(podClass, b) ||
    heaviestThenCheapest(a.best, b.best);
  const choosiestFirst = [...distributed.keys()].sort(
    (a, b) => distributed.get(a)!.cells.length - distributed.get(b)!.cells.length,
  );
  untilStable(choosiestFirst, (podClass) => {
    const { cells, slots } = distributed.get(podClass)!;
    if (left[podClass.index] === 0) return false;
    if (slots.fill(false, (simNode) => !cluster.waitsForBetter(podClass, simNode))) return true;
    let chosen: Cell | undefined;
    for (const cell of cells) {
      if ((!chosen || rank(podClass, cell, chosen) < 0) && !cluster.failedCheck(podClass, cell.best.template))
        chosen = cell;
    }
    if (!chosen) return false;
    for (const topologyGroup of podClass.countedIn) {
      if (!changing.has(topologyGroup)) continue;
      topologyCounts.open(topologyGroup.topology, chosen.best.template);
      topologyCounts.add(topologyGroup, chosen.best.template);
    }
    for (const { topologyGroup } of podClass.caps?.zones ?? [])
      cluster.replicaCounts.change(topologyGroup, chosen.best.template, 1);
    chosen.domainGroup.count++;
    left[podClass.index]!--;
    return true;
  });
}

/** Changes `cluster`: its topology counts come to include the pods that are assigned to domains. */
export function domainGroupsOf(
  cluster: Simulator,
  available: AvailableOfferings,
  classes: readonly PodClass[],
  withPreferences: boolean,
): DomainGroup[] {
  const { topologyCounts, left } = cluster;
  const changing = changingGroups(classes, withPreferences);
  const optionsByClass = optionsOf(cluster, available, classes, changing, withPreferences);
  const followers = followersOf(optionsByClass);
  const scoreOf = ({ preferences }: PodClass, { template }: OfferingOption) =>
    withPreferences ? preferenceScore(preferences, topologyCounts, template) : 0;

  const freeIndex = new FreeCapacityIndex(cluster.simNodes);
  const domainGroups: DomainGroup[] = [];
  const distributed = new Map<PodClass, Choices>();
  const toShare: Options = new Map();
  for (const [podClass, options] of optionsByClass) {
    const { countedIn, checks, preferences } = podClass;
    const topologyGroups = [
      ...countedIn,
      ...[...checks, ...preferences].map(({ topologyGroup }) => topologyGroup),
    ].filter((topologyGroup) => changing.has(topologyGroup));
    const zoneCaps = cluster.capsOf(podClass)?.zones ?? [];
    if (topologyGroups.length === 0) {
      const most = options.reduce((most, option) => Math.max(most, scoreOf(podClass, option)), -Infinity);
      const preferred = options.filter((option) => scoreOf(podClass, option) === most);
      if (zoneCaps.length > 0) toShare.set(podClass, preferred);
      else domainGroups.push(domainGroupOf(podClass, left[podClass.index]!, preferred));
      continue;
    }
    topologyGroups.push(...zoneCaps.map(({ topologyGroup }) => topologyGroup));
    const topologies = [...new Set(topologyGroups.map(({ topology }) => topology))];
    const cells = [...Map.groupBy(options, ({ template }) => cellOf(template, topologies)).values()].map(
      (inCell): Cell => {
        const best = inCell.toSorted(heaviestThenCheapest)[0]!;
        const following = countedIn
          .flatMap((topologyGroup) => followers.get(topologyGroup) ?? [])
          .filter(({ topologyGroup: { topology }, options }) =>
            options.some(({ template }) => domainOf(template, topology) === domainOf(best.template, topology)),
          );
        const domainGroup = domainGroupOf(podClass, 0, inCell);
        domainGroups.push(domainGroup);
        return { domainGroup, best, followers: following.length };
      },
    );
    // Free capacity on existing nodes may become usable once the other domains have caught up.
    const local = checks.filter(({ topologyGroup }) => !isWide(topologyGroup));
    const roomy = freeIndex.find(
      podClass.size,
      (simNode) => cluster.suits(podClass, simNode) && !cluster.failedCheck(podClass, simNode, local),
    );
    distributed.set(podClass, { cells, slots: new SpreadSlots(cluster, podClass, roomy) });
  }

  distribute(cluster, distributed, changing, scoreOf);
  for (const [podClass, shares] of zoneShares(cluster, toShare)) {
    const whole = domainGroupOf(podClass, 0, toShare.get(podClass)!);
    for (const share of shares) domainGroups.push({ ...whole, ...share });
  }
  const needed = domainGroups.filter(({ count, templates }) => count > 0 && templates.length > 0);
  return toShare.size > 0 ? separateZones(needed, optionsByClass) : needed;
}
