/** The node groups that Cluster Autoscaler scales, each as a profile. They live in the cloud, so their Nodes stand for them. */
import type { Labels } from '../../../model/catalog/offering.ts';
import { capacityTypeOf } from '../../../model/clouds/capacity-type.ts';
import { CLOUD_DEFINITIONS, type CloudName, definitionOf } from '../../../model/clouds/names.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { Flags } from './flags.ts';
import { type Draft, NEXT } from '../draft.ts';
import { hardwareAllowedBy } from '../ec2-hardware.ts';
import { publishedImage } from '../ec2-images.ts';
import { carryHardware } from '../ec2-node-class.ts';
import { carryTaint, type Target } from '../profile.ts';
import { Setting } from '../setting.ts';

export interface NodeGroup extends Target {
  /** Its name in the cloud. */
  group: string;
}

const COMPUTE_TYPE = 'eks.amazonaws.com/compute-type';

const GROUP_LABELS = [
  ...CLOUD_DEFINITIONS.flatMap(({ nodeGroupLabels }) => nodeGroupLabels).filter((key) => key !== COMPUTE_TYPE),
  'kops.k8s.io/instancegroup',
];

const NAMES_THE_GROUP =
  "whatever drains the group by this label would drain Neap's nodes too; neap migrate check lists the pods that select it";

/** No group that Cluster Autoscaler scales has a node with one of these. */
const OF_OTHERS = [LABEL.profile, LABEL.karpenterNodePool, 'node-role.kubernetes.io/control-plane'];

/** The kubelet, the cloud or an agent sets these, on Neap's nodes too where they apply. */
const AUTOMATIC_LABEL = new RegExp(
  [
    /^(beta|failure-domain\.beta|feature\.node)\.kubernetes\.io\/|^kubernetes\.io\/(hostname|os|arch|role)$/,
    /^topology\.|^k8s\.io\/|\/instance-type$/,
    /^(eks|vpc)\.amazonaws\.com\/|^alpha\.eksctl\.io\/|^nvidia\.com\/(?!gpu\.present$)(gpu|cuda|mig|gfd|mps|vgpu)[-.]/,
    /(azure\.com|google\.com|gke\.io|oraclecloud\.com)\/|^node\.info[./]/,
    /^(agentpool|storageprofile|storagetier|displayName|hostname|internal_addr)$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/** These come and go with a node's state, or the cloud adds them to every node of that kind. */
const AUTOMATIC_TAINT =
  /^(node\.(cloudprovider\.)?kubernetes\.io\/|(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler$|neap\.sh\/|status-taint\.|kubernetes\.io\/arch$|kubernetes\.azure\.com\/)/;

const STARTUP_TAINT = /^(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io\/|\/agent-not-ready$/;

const PROVIDERS: Partial<Record<string, CloudName>> = {
  aws: 'eks',
  azure: 'aks',
  gce: 'gke',
  ocid1: 'oke',
  oci: 'oke',
};

export const cloudOfNodes = (nodes: readonly Setting[]): CloudName | undefined =>
  nodes
    .map((node) => PROVIDERS[/^(aws|azure|gce|ocid1|oci)\b/.exec(node.at('spec', 'providerID').text)?.[0] ?? ''])
    .find(Boolean);

function described(node: Setting, ignoredTaints: readonly string[]) {
  const labels: Labels = Object.fromEntries(
    node.at('metadata', 'labels').entries.map(([key, { text }]) => [key, text]),
  );
  const own = Object.entries(labels).filter(([key]) => GROUP_LABELS.includes(key) || !AUTOMATIC_LABEL.test(key));
  const taints = node
    .at('spec', 'taints')
    .items.map((each) => ({ key: each.at('key').text, value: each.at('value').text, effect: each.at('effect').text }))
    .filter(({ key }) => !AUTOMATIC_TAINT.test(key) && !ignoredTaints.includes(key));
  const group = GROUP_LABELS.map((key) => labels[key]).find(Boolean);
  return { labels, own, taints, group, osImage: node.at('status', 'nodeInfo', 'osImage').text };
}

type GroupNode = ReturnType<typeof described>;

/** The nodes of a self-managed group have no label that names it, so those with the same labels and taints are one. */
function grouped(nodes: readonly GroupNode[]): Iterable<GroupNode[]> {
  const byKey = Map.groupBy(
    nodes.flatMap(({ own }) => own),
    ([key]) => key,
  );
  const isPerNode = (pairs: [string, string][]) =>
    pairs.length > 2 && new Set(pairs.map(([, value]) => value)).size === pairs.length;
  const perNode = new Set(byKey.keys().filter((key) => isPerNode(byKey.get(key)!)));
  const shared = ({ own }: GroupNode) => own.filter(([key]) => !perNode.has(key)).sort();
  return Map.groupBy(nodes, (node) => node.group ?? JSON.stringify([shared(node), node.taints])).values();
}

function carryLabelsAndTaints(draft: Draft, source: Setting, nodes: GroupNode[], { path }: Target, startup: string[]) {
  const partial = 'only some of the nodes of the group have it';
  for (const [key, label] of source.at('labels').entries)
    if (GROUP_LABELS.includes(key)) label.drop(NAMES_THE_GROUP);
    else if (nodes.every(({ labels }) => labels[key] === label.text)) draft.carryEntry(label, [...path, 'labels', key]);
    else label.drop(partial);
  for (const [key, taint] of source.at('taints').entries) {
    const isStartup = startup.includes(taint.at('key').text) || STARTUP_TAINT.test(taint.at('key').text);
    if (isStartup || nodes.every(({ taints }) => taints.some((each) => `${each.key}:${each.effect}` === key)))
      carryTaint(draft, taint, [...path, isStartup ? 'startupTaints' : 'taints']);
    else taint.drop(partial);
  }
}

function carryMachines(draft: Draft, nodes: readonly GroupNode[], profile: Omit<Target, 'requirements'>): Target {
  const among = (key: string, read = (labels: Labels) => labels[key]) => {
    const values = [...new Set(nodes.flatMap(({ labels }) => read(labels) ?? []))].sort();
    return values.length > 0 ? [{ key, operator: 'In', values }] : [];
  };
  const requirements = [...among(LABEL.instanceType), ...among(LABEL.capacityType, capacityTypeOf)];
  for (const each of requirements) draft.set([...profile.path, 'requirements', NEXT], each);
  const target = { ...profile, requirements };
  if (draft.cloud === 'eks') {
    const family = nodes.every(({ osImage }) => osImage.startsWith('Bottlerocket')) ? 'bottlerocket' : 'al2023';
    draft.set([...profile.path, 'aws', 'imageFamily'], family);
    carryHardware(
      draft,
      target,
      hardwareAllowedBy(requirements).filter((each) => publishedImage(family, each)),
    );
  }
  return target;
}

/** `sources` has a setting for each group, with the labels and taints of its nodes. */
export function carryNodeGroups(draft: Draft, all: readonly Setting[], flags: Flags | undefined) {
  const valuesOf = (...names: string[]) => names.flatMap((name) => flags?.each(name) ?? []);
  const [startup, status] = [
    valuesOf('startup-taint', 'ignore-taint'),
    valuesOf('status-taint').map(({ text }) => text),
  ];
  const nodes = all
    .map((node) => described(node, status))
    .filter(({ labels }) => !OF_OTHERS.some((key) => key in labels) && (labels[COMPUTE_TYPE] ?? 'ec2') === 'ec2');

  const [groups, sources] = [[] as NodeGroup[], [] as Setting[]];
  for (const members of grouped(nodes)) {
    const taints = members.flatMap(({ taints }) => taints).map((each) => [`${each.key}:${each.effect}`, each] as const);
    const labels = Object.fromEntries(members.flatMap(({ own }) => own));
    const group = members[0]!.group ?? 'nodes';
    const source = new Setting({ name: group, labels, taints: Object.fromEntries(taints) }, `Node group ${group}`);
    source.at('name').settle();
    sources.push(source);
    if (members.some(({ labels }) => (labels[LABEL.os] ?? 'linux') !== 'linux')) {
      source.drop('Neap runs only Linux nodes');
      continue;
    }
    const target = carryMachines(draft, members, draft.addProfile(group));
    carryLabelsAndTaints(
      draft,
      source,
      members,
      target,
      startup.map(({ text }) => text),
    );
    groups.push({ ...target, group });
  }
  for (const flag of startup)
    if (nodes.some(({ taints }) => taints.some(({ key }) => key === flag.text))) flag.settle();
    else flag.drop('no Node of the input has that taint now; add it to the startupTaints of the profiles that need it');
  if (groups.length > 0)
    draft.notes.add(
      "Each node group's profile allows the instance types that its Nodes have now, in every zone. Remove that " +
        "requirement to let Neap choose cheaper ones. A group that has no Node now is missing, and so are each group's " +
        `image, disks, network and boot data: see the block ${definitionOf(draft.cloud).block}.`,
    );
  return { groups, sources };
}
