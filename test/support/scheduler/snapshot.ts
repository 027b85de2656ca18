import { noUsage } from '../../../model/catalog/limits.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import { daemonSetRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { SUPPORTING_KINDS } from '../../../model/kubernetes/supporting-objects.ts';

function snapshotNode(object) {
  const { name, labels, taints, allocatable, ready, cordoned } = nodeRecord(object);
  return { name, labels, taints, allocatable, state: ready && !cordoned ? 'open' : 'closed' };
}

/** What the dispatcher would give the planner for these API objects, listed by kind. */
export function snapshotOf(held, catalogs = []) {
  const pods = held.Pod.map((pod) => podRecord(pod)).filter(Boolean);
  const supporting = Object.entries(SUPPORTING_KINDS).map(([kind, { slim }]) => [
    kind,
    held[kind].map((object) => slim(object)).filter(Boolean),
  ]);
  return {
    pending: pods.filter((pod) => pod.unschedulable !== undefined && !pod.terminating && !pod.nodeBound),
    bound: pods.filter(({ nodeName }) => nodeName),
    nodes: held.Node.map(snapshotNode),
    daemonSets: held.DaemonSet.map((daemonSet) => daemonSetRecord(daemonSet)),
    objects: Object.fromEntries(supporting),
    catalogs,
    backoffs: [],
    limits: { cluster: {}, profiles: {} },
    used: noUsage(),
  };
}
