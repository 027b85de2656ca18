/** The sets of pods that ought to be spread over a topology, and by how many pods each falls short of that. */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { sumOf } from '../../model/collections/sums.ts';
import type { Labels } from '../../model/catalog/offering.ts';
import { zonesOnSale } from '../../model/catalog/profile-catalog.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PodTerm } from '../../model/kubernetes/pods/affinity.ts';
import type { PodRecord, PodShape } from '../../model/kubernetes/pods/pod.ts';
import {
  halfOf,
  isReplica,
  PREFERRED_NODES,
  softTermsOf,
  spreadRulesOf,
} from '../../model/kubernetes/pods/replicas.ts';
import type { Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { spreadSettingsOf } from '../rules/topology/spread-settings.ts';
import { isSpotTopology, spotDomainOf, spotGroupsOf } from '../spot/spread-groups.ts';

export interface SpreadGroup {
  /** The id of the workload of its first pod. */
  workload: string;
  topologyKey: string;
  /** As in `SpreadRules`. */
  rule: 'half' | 'even' | 'apart';
  /** The most pods in one domain, in place of what `rule` says. */
  most?: number;
  /** The pods ask for it themselves, by a `ScheduleAnyway` constraint or a preferred anti-affinity. */
  soft: boolean;
  pods: PodRecord[];
  /** The number of pods in each domain that has any. */
  counts: Map<string, number>;
  /** How many domains there are to be had. */
  domains: number;
}

export function domainOf(topologyKey: string, node: Pick<SnapshotNode, 'name' | 'labels'> | undefined) {
  if (isSpotTopology(topologyKey)) return node && spotDomainOf(topologyKey, node.labels);
  return topologyKey === LABEL.hostname ? node?.name : node?.labels[topologyKey];
}

/** The most pods that one domain should hold. */
export function mostInDomain({ rule, most, pods: { length }, domains }: SpreadGroup): number {
  if (most !== undefined) return most;
  return rule === 'half' ? halfOf(length) : Math.ceil(length / (rule === 'apart' ? PREFERRED_NODES : domains));
}

/** The fewest pods that would have to move for the rule to hold. */
export function excessOf(group: SpreadGroup, counts: ReadonlyMap<string, number> = group.counts): number {
  const { rule, pods, domains } = group;
  const held = [...counts.values()].filter((count) => count > 0);
  if (rule === 'even') {
    const share = (rank: number) => Math.floor(pods.length / domains) + Number(rank < pods.length % domains);
    return sumOf(
      held.sort((a, b) => b - a).map((count, rank) => count - share(rank)),
      (over) => Math.max(0, over),
    );
  }
  const most = mostInDomain(group);
  const over = sumOf(held, (count) => Math.max(0, count - most));
  return rule === 'apart' ? Math.max(over, Math.min(pods.length, PREFERRED_NODES) - held.length) : over;
}

type Membership = Pick<SpreadGroup, 'topologyKey' | 'rule' | 'soft'>;

function defaultMemberships(pod: PodRecord): Membership[] {
  const { zones, nodes } = spreadRulesOf(pod);
  return [
    ...(nodes === 'own' ? [] : [{ topologyKey: LABEL.hostname, rule: 'half' as const, soft: false }]),
    ...(zones === 'own' ? [] : [{ topologyKey: LABEL.zone, rule: zones, soft: false }]),
  ];
}

/** The values of a label that the nodes have, or for zones also those that are on sale and in use. */
function domainsOf({ nodes, catalogs, cordonedZones = [] }: Snapshot, topologyKey: string): Set<string> {
  const found = new Set(nodes.flatMap(({ labels, state }) => (state === 'closed' ? [] : (labels[topologyKey] ?? []))));
  if (topologyKey !== LABEL.zone) return found;
  for (const { instanceTypes } of catalogs) for (const zone of zonesOnSale(instanceTypes)) found.add(zone);
  for (const { zone } of cordonedZones) found.delete(zone);
  return found;
}

/** The replicas by workload, and by soft term: one term may span workloads, which then all carry it. */
function peersOf(bound: readonly PodRecord[], of: readonly PodRecord[] | undefined) {
  const terms = new Map<PodShape, (readonly [string, PodTerm])[]>();
  const termsOf = (pod: PodRecord) =>
    getOrCreate(terms, pod.shape, () => [
      ...new Map(softTermsOf(pod).map((term) => [`${pod.namespace} ${JSON.stringify(term)}`, term])),
    ]);
  const wanted = of && new Set(of.flatMap((pod) => [pod.workload?.id, ...termsOf(pod).map(([key]) => key)]));
  const peers = new Map<string, { pods: PodRecord[]; term?: PodTerm }>();
  const add = (key: string, pod: PodRecord, term?: PodTerm) => {
    if ((wanted?.has(key) ?? true) && isReplica(pod))
      getOrCreate(peers, key, () => ({ pods: [], term })).pods.push(pod);
  };
  for (const pod of bound) {
    if (!pod.workload) continue;
    add(pod.workload.id, pod);
    if (pod.shape.preferredPods) for (const [key, term] of termsOf(pod)) add(key, pod, term);
  }
  return [...peers.values()].filter(({ pods }) => pods.length > 1);
}

/** The groups of the bound pods: all of them, or those that one of the pods `of` is in. */
export const spreadGroupsOf = (snapshot: Snapshot, of?: readonly PodRecord[]): SpreadGroup[] => [
  ...groupsByLabel(snapshot, of),
  ...spotGroupsOf(snapshot, of),
];

function groupsByLabel(snapshot: Snapshot, of?: readonly PodRecord[]): SpreadGroup[] {
  const peers = peersOf(snapshot.bound, of);
  if (peers.length === 0) return [];
  const nodes = new Map<string | undefined, SnapshotNode>(snapshot.nodes.map((node) => [node.name, node]));
  const settingsOf = spreadSettingsOf(snapshot);
  const isOn = (topologyKey: string, labels: Labels) =>
    settingsOf(labels)[topologyKey === LABEL.hostname ? 'nodes' : 'zones'];
  const known = new Map<string, Set<string>>();

  return peers.flatMap(({ pods: all, term }) => {
    const memberships: Membership[] = term
      ? [{ topologyKey: term.topologyKey, rule: term.topologyKey === LABEL.hostname ? 'apart' : 'even', soft: true }]
      : defaultMemberships(all[0]!);
    return memberships.flatMap((membership) => {
      const { topologyKey } = membership;
      const counts = new Map<string, number>();
      const pods = all.filter(({ nodeName }) => {
        const domain = domainOf(topologyKey, nodes.get(nodeName));
        if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + 1);
        return domain !== undefined;
      });
      if (pods.length < 2 || !pods.some(({ nodeName }) => isOn(topologyKey, nodes.get(nodeName)!.labels))) return [];
      const usable =
        topologyKey === LABEL.hostname
          ? undefined
          : getOrCreate(known, topologyKey, () => domainsOf(snapshot, topologyKey));
      const domains = usable ? usable.size + [...counts.keys()].filter((each) => !usable.has(each)).length : Infinity;
      return domains < 2 ? [] : { ...membership, workload: pods[0]!.workload!.id, pods, counts, domains };
    });
  });
}

/** "Deployment default/web". An id is `namespace/kind/name`. */
export const describeWorkload = (id: string): string => id.replace(/^([^/]*)\/([^/]*)\//, '$2 $1/');

/** "zones", as in "spread over …". */
export const describeTopology = (topologyKey: string): string =>
  topologyKey === LABEL.hostname ? 'nodes' : topologyKey === LABEL.zone ? 'zones' : topologyKey;
