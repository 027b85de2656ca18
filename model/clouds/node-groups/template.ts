/** What a group's next node will be like, from the cloud's template and the nodes that the group has. */
import type { V1Node } from '@kubernetes/client-node';
import type { Labels } from '../../catalog/offering.ts';
import { LABEL, LUNA_MODE_LABEL } from '../../kubernetes/keys.ts';
import { labelsOwnedBy, nodeRecord } from '../../kubernetes/node.ts';
import { parseQuantity, type Resources } from '../../kubernetes/quantity.ts';
import { describeTaint, isStartupTaint, type Taint, uniqueTaints } from '../../kubernetes/taint.ts';
import type { NodeTemplate } from './api.ts';

/** Enough to tell what a group gives its nodes from what one of them was given later. */
const SAMPLES = 10;

const OF_ONE_NODE: readonly string[] = [
  LABEL.hostname,
  LABEL.excludeFromLoadBalancers,
  LABEL.betaZone,
  LUNA_MODE_LABEL,
];
const PASSING_TAINT = /^(neap\.sh\/|node\.(cloudprovider\.)?kubernetes\.io\/)|(ClusterAutoscaler|\/outdated-revision)$/;

/** A group's kubelets may set these, as well as Neap. */
const SHARED_LABELS: readonly string[] = [LABEL.capacityType, LABEL.karpenterCapacityType];

/** Neap writes labels from the catalog, so those cannot tell the catalog anything. */
const isNeaps = (key: string, { metadata }: V1Node) =>
  SHARED_LABELS.includes(key)
    ? metadata?.managedFields?.some((entry) => entry.manager === 'neap' && labelsOwnedBy(entry).includes(key))
    : key.startsWith('neap.sh/');

const isLasting = (taint: Taint) => !PASSING_TAINT.test(taint.key) && !isStartupTaint(taint, []);

const labelsWhere = (labels: Labels, keeps: (key: string, value: string) => boolean): Labels =>
  Object.fromEntries(Object.entries(labels).filter(([key, value]) => !OF_ONE_NODE.includes(key) && keeps(key, value)));

const wasTaintedByHand = ({ metadata }: V1Node) =>
  metadata?.managedFields?.some(({ manager }) => manager === 'kubectl-taint') === true;

export interface NodeSample extends Required<Pick<NodeTemplate, 'labels' | 'capacity' | 'allocatable'>> {
  /** Undefined if someone has changed them. */
  taints: readonly Taint[] | undefined;
  createdMs: number;
}

/** Undefined for a Node that is not Ready, whose resources may be incomplete. */
export function sampleOf(node: V1Node): NodeSample | undefined {
  const { ready, labels, editedLabels, taints, allocatable, createdMs } = nodeRecord(node);
  if (!ready) return undefined;
  const capacity = Object.entries(node.status?.capacity ?? {});
  return {
    labels: labelsWhere(labels, (key) => !isNeaps(key, node) && !editedLabels?.includes(key)),
    taints: wasTaintedByHand(node) ? undefined : taints.filter(isLasting),
    capacity: Object.fromEntries(capacity.map(([name, amount]) => [name, parseQuantity(name, amount) ?? 0])),
    allocatable,
    createdMs,
  };
}

/** What the newest of a group's nodes have in common, and the zones of them all. */
export function templateOfNodes(nodes: readonly NodeSample[]): NodeTemplate | undefined {
  const samples = nodes.toSorted((a, b) => b.createdMs - a.createdMs).slice(0, SAMPLES);
  const [newest] = samples;
  if (!newest) return undefined;
  const alike = samples.filter(({ capacity }) => capacity.cpu === newest.capacity.cpu);
  const taints = alike.flatMap(({ taints }) => (taints ? [taints] : []));
  const isOn = (taint: Taint) => (others: readonly Taint[]) => others.map(describeTaint).includes(describeTaint(taint));
  // A node that has just joined lacks what its device plugins will advertise.
  const most = (of: (sample: NodeSample) => Resources) =>
    Object.fromEntries(alike.toReversed().flatMap((each) => Object.entries(of(each)).filter(([, amount]) => amount)));
  return {
    labels: labelsWhere(newest.labels, (key, value) => alike.every(({ labels }) => labels[key] === value)),
    taints: taints[0]?.filter((taint) => taints.every(isOn(taint))) ?? [],
    capacity: most(({ capacity }) => capacity),
    allocatable: most(({ allocatable }) => allocatable),
    zones: [...new Set(nodes.flatMap(({ labels }) => labels[LABEL.zone] ?? []))].sort(),
  };
}

export const hasSize = ({ capacity }: NodeTemplate): boolean => Boolean(capacity.cpu && capacity.memory);

/** A kernel keeps some of the memory that a machine is sold with. */
const isSameSize = ({ capacity: sold }: NodeTemplate, { capacity: seen }: NodeTemplate) =>
  sold.cpu === seen.cpu && Math.abs((seen.memory ?? 0) / (sold.memory ?? 1) - 1) < 0.2;

const zonesOf = ({ zones = [], labels }: NodeTemplate) => (zones.length > 0 ? zones : (labels[LABEL.zone] ?? []));

/**
 * The cloud's template, completed by the live nodes. Those are ignored if they are of another size: the template has
 * been changed since they were made. The result has all its zones in `zones`.
 */
export function mergedTemplate(given: NodeTemplate | undefined, ofNodes: NodeTemplate | undefined): NodeTemplate {
  const live = given && ofNodes && hasSize(given) && !isSameSize(given, ofNodes) ? undefined : ofNodes;
  const taints = [...(live?.taints ?? []), ...(given?.taints ?? [])].filter(isLasting);
  const allocatable = (given?.allocatable ?? live?.allocatable) && { ...given?.allocatable, ...live?.allocatable };
  return {
    ...given,
    labels: labelsWhere({ ...live?.labels, ...given?.labels }, (key) => key !== LABEL.zone),
    taints: uniqueTaints(taints),
    capacity: { ...live?.capacity, ...given?.capacity },
    allocatable,
    // A cloud may give the template of a group in several zones just one of them.
    zones: [...new Set([given, live].flatMap((each) => (each ? zonesOf(each) : [])))].sort(),
  };
}
