/**
 * Keeps the Nodes of reserved machines in step with the cloud's listing: their labels once a reservation has ended, and
 * their notices as a Capacity Block nears its end. It keeps no state, so a new leader carries on from its own listing.
 */
import { announceOnNode } from '../../../activities/kubernetes/events.ts';
import { nodeOf, nodePath } from '../../../activities/kubernetes/nodes/nodes.ts';
import { definitionOf } from '../../../model/clouds/names.ts';
import type { Notice } from '../../../model/clouds/notice.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import type { NodeRecord } from '../../../model/kubernetes/node.ts';
import type { KnownMachine } from '../../../planner/snapshot/machines.ts';
import { beforeReclaim } from './notice-rules.ts';
import type { NoticeContext, NoticeWriter } from './notice-writer.ts';

/** Only the cloud's word counts, and a machine that is known by its Node's labels alone has no launch time. */
const isListed = ({ launchedAtMs, terminating }: KnownMachine) => launchedAtMs !== undefined && !terminating;

function isMislabelled({ capacityType }: KnownMachine, { labels }: NodeRecord): boolean {
  const labelled = labels[LABEL.capacityType];
  return labelled !== undefined && (labelled === 'reserved') !== (capacityType === 'reserved');
}

async function relabel(context: NoticeContext, machine: KnownMachine, node: NodeRecord): Promise<void> {
  const { kube } = context;
  const { id, capacityType, reservationId = null } = machine;
  const { metadata } = (await nodeOf(kube, { machineId: id, nodeName: node.name })) ?? {};
  if (!metadata || metadata.labels?.[LABEL.capacityType] === capacityType) return;
  const labels = { [LABEL.capacityType]: capacityType, [LABEL.reservation]: reservationId };
  await kube.patch(nodePath(node.name), { metadata: { uid: metadata.uid, labels } });
  if (capacityType === 'reserved') return;
  const message = `The machine is no longer in capacity reservation ${node.labels[LABEL.reservation]}, and runs on at the on-demand price.`;
  await announceOnNode(context, node, { type: 'Normal', reason: 'ReservationEnded', message }, { machine: id });
}

/** Returns the writes that it has started. */
export function followReservations(
  context: NoticeContext,
  writer: NoticeWriter,
  machines: ReadonlyMap<string, KnownMachine>,
): Promise<unknown>[] {
  const anyReserved =
    machines.values().some(({ capacityType }) => capacityType === 'reserved') ||
    context.cache.nodes.items.values().some(({ labels }) => LABEL.reservation in labels);
  if (!anyReserved) return [];
  const nodes = writer.nodesByMachine();
  const relabels = !definitionOf(context.config().cloud).locksPoolLabels;
  return [...machines.values().filter(isListed)].flatMap((machine) => {
    const node = nodes.get(machine.id);
    if (!node || node.phase === 'terminating') return [];
    const revise = (current: Notice | undefined) => beforeReclaim(current, machine, context.now());
    return [
      ...(relabels && isMislabelled(machine, node) ? [writer.inTurn(() => relabel(context, machine, node))] : []),
      ...(revise(node.notice) === node.notice ? [] : [writer.post(machine, node, revise)]),
    ];
  });
}
