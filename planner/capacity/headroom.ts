/**
 * Headroom is planned as pods that do not exist. Real pods are placed first and use it up, and then it is launched
 * again.
 */
import type { Headroom } from '../../model/config/capacity.ts';
import type { Profile } from '../../model/config/config.ts';
import { GPU_RESOURCES } from '../../model/kubernetes/gpus.ts';
import { LABEL, NOT_DEDICATED, USED_TAINT } from '../../model/kubernetes/keys.ts';
import { type Labels, typeNameOf } from '../../model/catalog/offering.ts';
import { variantKey, variantOfNode } from '../../model/catalog/node-variant.ts';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import { wouldMove, podId, type PodRecord, podRecord } from '../../model/kubernetes/pods/pod.ts';
import { asQuantities, type Resources } from '../../model/kubernetes/quantity.ts';
import type { Plan, PlannedNode, Snapshot } from '../../model/snapshot.ts';
import type { Toleration } from '../../model/kubernetes/taint.ts';
import { endOfStretchMs } from '../../model/config/schedule.ts';
import { applyPlan } from '../apply-plan.ts';
import { plan } from '../plan.ts';
import { bufferOf, bufferPods } from './buffers.ts';

/** No real namespace can be called this. */
const NAMESPACE = 'neap.sh';
/** When a limit is reached, this many buffers get a plan of their own. Each takes time. */
const LARGEST_APART = 8;
const MEBIBYTE = 2 ** 20;
/** Dedicated nodes hold no headroom, unless its selector names their destination. */
const SHARED = {
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{ matchExpressions: [NOT_DEDICATED] }],
    },
  },
};

export function sparePod(
  name: string,
  amounts: Resources,
  nodeSelector?: Labels,
  tolerations?: Toleration[],
): PodRecord {
  const containers = [{ name, resources: { requests: asQuantities(amounts) } }];
  const spec = { containers, nodeSelector, tolerations, affinity: nodeSelector?.[LABEL.destination] ? {} : SHARED };
  // It has no controller, but stands for pods that can be moved.
  return { ...podRecord({ metadata: { namespace: NAMESPACE, name }, spec })!, safeToEvict: true };
}

/** A percentage is kept as pods of the average size, and for GPUs as pods that take one each. */
function demandsOf({ pods = 0, requests = {}, percent }: Headroom, inUse: () => PodRecord[]): [number, Resources][] {
  if (percent === undefined) return [[pods, requests]];
  const running = inUse();
  const total = (resource: string) => running.reduce((sum, { shape }) => sum + (shape.requests[resource] ?? 0), 0);
  const mean = (resource: string, step: number) => Math.ceil(total(resource) / running.length / step) * step;
  if (running.length === 0) return [];
  return [
    [Math.ceil((running.length * percent) / 100), { cpu: mean('cpu', 10), memory: mean('memory', MEBIBYTE) }],
    ...GPU_RESOURCES.map((gpu): [number, Resources] => [Math.ceil((total(gpu) * percent) / 100), { [gpu]: 1 }]),
  ];
}

function podsOf({ name, taints, headroom }: Profile, { nodes, bound }: Snapshot, nowMs: number): PodRecord[] {
  const inUse = () => {
    const names = new Set(nodes.filter(({ labels }) => labels[LABEL.profile] === name).map((node) => node.name));
    return bound.filter((pod) => names.has(pod.nodeName ?? '') && wouldMove(pod));
  };
  const tolerations = taints.map(({ key, effect }) => ({ key, effect, operator: 'Exists' }));
  return headroom
    .filter(({ during }) => !during || endOfStretchMs(during, nowMs) !== undefined)
    .flatMap((entry) =>
      demandsOf(entry, inUse).flatMap(([count, requests]) => {
        const pod = sparePod(name, requests, { ...entry.nodeSelector, [LABEL.profile]: name }, tolerations);
        return Array.from({ length: count }, () => pod);
      }),
    )
    .map((pod, index) => ({ ...pod, name: `headroom-${name}-${index}` }));
}

export const headroomPods = (snapshot: Snapshot, nowMs: number): PodRecord[] => [
  ...snapshot.catalogs.flatMap(({ profile }) => podsOf(profile, snapshot, nowMs)),
  ...(snapshot.buffers ?? []).flatMap(bufferPods),
];

/** Spare pods have no priority, and are bought for whatever `minPriority` says. */
export const planSpare = (snapshot: Snapshot, pods: readonly PodRecord[]): Plan =>
  plan({ ...snapshot, pending: pods, minPriority: -Infinity });

/**
 * Where a limit leaves too little for all, a plan for all at once could give it to one outsized CapacityBuffer. So the
 * profiles' headroom then comes first, and the buffers follow from the smallest on.
 */
function planWithinLimits(snapshot: Snapshot, pods: readonly PodRecord[]): Plan {
  const together = planSpare(snapshot, pods);
  if (!snapshot.buffers || together.unschedulable.every(({ cause }) => cause !== 'limit')) return together;
  const sizeOf = (own: PodRecord[]) => (bufferOf(podId(own[0]!)) ? own.length * (own[0]!.shape.requests.cpu ?? 0) : -1);
  const owners = [...Map.groupBy(pods, (pod) => bufferOf(podId(pod))).values()].sort((a, b) => sizeOf(a) - sizeOf(b));
  const stages = [owners.slice(0, -LARGEST_APART).flat(), ...owners.slice(-LARGEST_APART)];
  const made: Plan = { nodes: [], placements: [], unschedulable: [] };
  let after = snapshot;
  for (const pending of stages) {
    const stage = planSpare(after, pending);
    after = applyPlan({ ...after, pending }, stage);
    made.nodes.push(...stage.nodes);
    made.placements.push(...stage.placements);
    made.unschedulable.push(...stage.unschedulable);
  }
  return made;
}

/**
 * kube-scheduler never sees these pods, so nothing else would notice that a type holds less than was estimated. An idle
 * node that none of them fits shows that, so it is kept, and no more of its kind are launched.
 */
export function planHeadroom(snapshot: Snapshot, pods: readonly PodRecord[]): Plan {
  const made = planWithinLimits(snapshot, pods);
  if (made.nodes.length === 0) return made;
  const busy = new Set([
    ...snapshot.bound.filter(({ nodeBound }) => !nodeBound).map(({ nodeName }) => nodeName),
    ...made.placements.map(({ node }) => node),
  ]);
  const useless = new Map(
    snapshot.nodes
      .filter(
        ({ name, state, taints }) =>
          state === 'open' && !busy.has(name) && taints.every(({ key }) => key !== USED_TAINT.key),
      )
      .map(({ name, profile, labels }) => {
        const kind = [profile, typeNameOf(labels), labels[LABEL.zone], capacityTypeOf(labels)];
        return [[...kind, variantKey(variantOfNode(labels))].join(), name];
      }),
  );
  const idleNodeLike = ({ profile, instanceType, zone, capacityType, lane }: PlannedNode) =>
    useless.get([profile, instanceType, zone, capacityType, variantKey(lane)].join());
  const { futile = [], nodes = [] } = Object.groupBy(made.nodes, (node) => (idleNodeLike(node) ? 'futile' : 'nodes'));
  const refused = futile.flatMap(({ pods, instanceType }) =>
    pods.map((pod) => ({
      pod,
      cause: 'no-fit' as const,
      reason: `an empty ${instanceType} turned out not to hold it`,
    })),
  );
  const proofs = futile.map((node) => ({ node: idleNodeLike(node)!, pods: [] }));
  return { nodes, placements: [...made.placements, ...proofs], unschedulable: [...made.unschedulable, ...refused] };
}
