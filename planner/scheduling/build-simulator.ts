/** Adds nodes to a `Simulator`: those of the snapshot with their pods, and those to launch with their DaemonSets. */
import { typeNameOf } from '../../model/catalog/offering.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { PlannedPods, SnapshotNode } from '../../model/snapshot.ts';
import { Simulator, type SimNode } from './simulator.ts';
import type { Demand } from './pod-classes.ts';
import type { Footprint } from './footprints.ts';
import { newNode } from '../provisioning/label-groups.ts';
import type { OfferingOption } from '../provisioning/offerings.ts';
import { daemonSetsOn } from '../rules/daemon-sets.ts';
import { vectorOf, type Vector } from '../rules/resources.ts';
import { UNNAMED, type RuleNode } from '../rules/rule-node.ts';

/** A spread that honours taints leaves out a tainted node, as it does a cordoned one. */
const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

const emptySimNode = (
  node: RuleNode,
  free: Vector,
  more: Pick<SimNode, 'plannedPods' | 'upcoming' | 'option'>,
): SimNode => ({
  node,
  free,
  domains: [],
  admits: [],
  attached: [],
  placed: new Map(),
  plannedPods: more.plannedPods,
  upcoming: more.upcoming,
  option: more.option,
});

function stillDue(plannedPods: PlannedPods, bound: readonly PodRecord[]): PlannedPods {
  const due = { ...plannedPods };
  for (const { shape } of bound) if (due[shape.key]) due[shape.key]!--;
  return due;
}

/** Schedulable nodes come first, because a pod can start there at once. */
export function buildSimulator(nodes: readonly SnapshotNode[], demand: Demand): Simulator {
  const { resources, daemonSets, attachLimits, storage, devices, nominated, footprintOf } = demand;
  const cluster = new Simulator(demand);
  const boundTo = Map.groupBy(demand.bound, (pod) => pod.nodeName);
  const { open = [], upcoming = [], closed = [] } = Object.groupBy(nodes, ({ state }) => state);
  for (const { name, labels, taints, allocatable, state, plannedPods } of [...open, ...upcoming, ...closed]) {
    const isUpcoming = state === 'upcoming';
    // A node that was just bought is open some seconds before its CSI drivers have labelled it.
    const fresh = isUpcoming || plannedPods !== undefined;
    const node = { name, labels, taints: state === 'closed' ? [...taints, CORDON] : taints, fresh };
    const bound = [...(boundTo.get(name) ?? []), ...(nominated.get(name) ?? [])];
    const due = isUpcoming ? daemonSetsOn(node, daemonSets) : [];
    const absent = due.filter((daemonSet) => !bound.some((pod) => pod.daemonSet === podId(daemonSet)));
    const slotted = isUpcoming
      ? attachLimits.ofUpcoming(typeNameOf(labels), allocatable)
      : attachLimits.ofRunning(name, allocatable);
    const offered = storage.ofNode(node, slotted);
    const simNode = emptySimNode(node, vectorOf(resources, devices?.ofNode(name, offered) ?? offered), {
      plannedPods: plannedPods && stillDue(plannedPods, bound),
      upcoming: isUpcoming,
    });
    cluster.addNode(simNode, [...bound, ...absent].map(footprintOf), state !== 'closed');
    for (const pod of bound) demand.spread.countBound(pod, cluster.replicaCounts, simNode);
  }
  return cluster;
}

/** What the nodes of one option have in common. An option belongs to one plan. */
const blueprints = new WeakMap<OfferingOption, Pick<SimNode, 'node' | 'admits'> & { daemons: Footprint[] }>();

/** It is judged by its full labels, not by the template that stood for it in the search. */
export function addNewNode(cluster: Simulator, option: OfferingOption): SimNode {
  const { resources, daemonSets, footprintOf } = cluster.demand;
  if (!blueprints.has(option)) {
    const { profile, type, offering, template } = option;
    const node = {
      ...newNode(profile, type, offering),
      archIsChoice: template.node.archIsChoice,
      constraintsKey: template.node.constraintsKey,
    };
    blueprints.set(option, { node, admits: [], daemons: daemonSetsOn(node, daemonSets).map(footprintOf) });
  }
  const { node, admits, daemons } = blueprints.get(option)!;
  const named = { ...node, name: `${UNNAMED} ${cluster.simNodes.length}` };
  const simNode = emptySimNode(named, vectorOf(resources, option.allocatable), { option });
  simNode.admits = admits;
  cluster.addNode(simNode, daemons);
  return simNode;
}
