/**
 * Checks that leave a margin when a removal is proposed. Replanning during the drain skips them, so it is never
 * stricter.
 */
import { typeNameOf } from '../../model/catalog/offering.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Snapshot, SnapshotNode } from '../../model/snapshot.ts';
import { type SimNode, sizeOn } from '../scheduling/simulator.ts';
import { demandOf } from '../scheduling/pod-classes.ts';
import { buildSimulator } from '../scheduling/build-simulator.ts';
import { architecture } from '../rules/architecture.ts';
import { diskTypes } from '../rules/disk-types.ts';
import { accepts } from '../rules/node-rules.ts';
import { fits } from '../rules/resources.ts';
import { hasClaims, Volumes } from '../rules/volumes.ts';
import { simulateDrain } from '../scheduling/simulate-drain.ts';
import { placePods } from '../scheduling/place-pods.ts';

/** Whether the pods still fit on the remaining nodes when they are placed as kube-scheduler would place them. */
export function hasEnoughSlack(tainted: Snapshot, pods: readonly PodRecord[]): boolean {
  const snapshot = { ...tainted, pending: pods };
  const cluster = buildSimulator(snapshot.nodes, demandOf(snapshot));
  simulateDrain(cluster, snapshot);
  return cluster.waiting.length === 0 || placePods(cluster, []).waiting.length === 0;
}

const onceOpen = ({ nodes }: Snapshot, bought: readonly SnapshotNode[]) =>
  nodes.concat(bought).map((node): SnapshotNode => (node.state === 'upcoming' ? { ...node, state: 'open' } : node));

/** kube-scheduler scores more than free capacity, so an arm64 node that is nearly as empty as the best may win too. */
const favouringArm64 = ({ node }: SimNode) => (node.labels[LABEL.arch] === 'arm64' ? 0.2 : 0);

/**
 * kube-scheduler knows nothing of images, and gives a pod the emptiest node whatever the plan says. These are the pods
 * that it may take from amd64 to arm64, though they do not ask for it. `bought` are open by then.
 */
export function podsMovingToArm64(
  tainted: Snapshot,
  bought: readonly SnapshotNode[],
  pods: readonly PodRecord[],
): PodRecord[] {
  const fromAmd64 = new Set(pods.filter(({ runsOnAmd64 }) => runsOnAmd64).map(podId));
  const hasArm64 = tainted.nodes
    .concat(bought)
    .some(({ state, labels }) => state !== 'closed' && labels[LABEL.arch] === 'arm64');
  if (fromAmd64.size === 0 || !hasArm64) return [];
  const nodes = onceOpen(tainted, bought);
  const snapshot = { ...tainted, nodes, pending: pods.map((pod) => ({ ...pod, runsOnAmd64: undefined })) };
  const cluster = buildSimulator(nodes, demandOf(snapshot));
  simulateDrain(cluster, snapshot, cluster.waiting, favouringArm64);
  const moved = cluster.simNodes.flatMap(({ node, placed }) =>
    [...placed.keys()].filter(({ constraints }) => architecture.reject({ ...constraints, runsOnAmd64: true }, node)),
  );
  return [...new Set(moved)].flatMap((podClass) => podClass.pods.filter((pod) => fromAmd64.has(podId(pod))));
}

/**
 * Nor does kube-scheduler know which disks a node attaches, and a pod that it binds to the wrong one stays there without
 * its volume. This is a pod for which such a node has room, whatever that node's score.
 */
export function podMovingFromItsDisk(
  tainted: Snapshot,
  bought: readonly SnapshotNode[],
  pods: readonly PodRecord[],
): { pod: PodRecord; instanceType: string } | undefined {
  const pending = pods.filter(hasClaims);
  if (pending.length === 0) return undefined;
  const volumes = new Volumes(tainted.objects ?? {}, []);
  const disks = pending.flatMap((pod) => volumes.mountsOf(pod)).flatMap(({ disk }) => disk ?? []);
  const nodes = onceOpen(tainted, bought);
  if (!nodes.some((node) => diskTypes.reject({ disks }, node))) return undefined;

  const cluster = buildSimulator(nodes, demandOf({ ...tainted, nodes, pending }));
  for (const podClass of cluster.demand.classes) {
    const { constraints } = podClass;
    const wrong = cluster.simNodes.find(
      (simNode) =>
        diskTypes.reject(constraints, simNode.node) &&
        accepts(simNode.node, { ...constraints, disks: undefined }) &&
        fits(sizeOn(simNode, podClass), simNode.free) &&
        !cluster.failedCheck(podClass, simNode),
    );
    if (wrong) return { pod: podClass.pods[0]!, instanceType: typeNameOf(wrong.node.labels) };
  }
  return undefined;
}
