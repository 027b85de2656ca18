/** What nodes for some gated pods would cost, were they bought new for those pods alone. */
import { noUsage } from '../model/catalog/limits.ts';
import { toDollars } from '../model/catalog/money.ts';
import type { OfferingKey } from '../model/catalog/offering.ts';
import type { PodRecord } from '../model/kubernetes/pods/pod.ts';
import type { PodId, Snapshot } from '../model/snapshot.ts';
import { counted } from '../model/text/wording.ts';
import { plan } from './plan.ts';
import { withNodesTainted } from './reschedule.ts';

interface Estimate {
  pods: PodId[];
  found: boolean;
  /** Scripts written for Luna drop equal messages, and add up the price of the first part times the count of the second. */
  message: string;
}

const kindOf = ({ instanceType, capacityType }: OfferingKey) => `${instanceType} (${capacityType})`;

function estimateFor(pods: readonly PodRecord[], world: Snapshot): Estimate[] {
  const { nodes, unschedulable } = plan({ ...world, pending: pods.map((pod) => ({ ...pod, gates: undefined })) });
  const { workload, namespace, name } = pods[0]!;
  const whose = workload?.id ?? `${namespace}/${name}${pods.length > 1 ? ' and its like' : ''}`;
  const priced = [...Map.groupBy(nodes, (node) => `${kindOf(node)} ${node.priceMicros}`).values()].map((alike) => {
    const { priceMicros } = alike[0]!;
    const served = alike.flatMap((node) => node.pods);
    const parts = [
      `Estimated cost $${toDollars(priceMicros)} per hour for each ${kindOf(alike[0]!)}`,
      `estimated node count ${alike.length}`,
      `$${toDollars(priceMicros * alike.length)} per hour in all, for ${counted(served.length, 'pod')} of ${whose}`,
    ];
    return { pods: served, found: true, message: parts.join('; ') };
  });
  const refused = [...Map.groupBy(unschedulable, ({ reason }) => reason)].map(([reason, alike]) => ({
    pods: alike.map(({ pod }) => pod),
    found: false,
    message: `No node type found: ${reason}`,
  }));
  return [...priced, ...refused];
}

/**
 * Each workload among `snapshot.pending` is priced separately. Free capacity, limits, quotas, pools and unused
 * commitments change too fast to count.
 */
export function estimates(snapshot: Snapshot): Estimate[] {
  const world = {
    ...withNodesTainted(snapshot, new Set(snapshot.nodes.map(({ name }) => name))),
    limits: { cluster: {}, profiles: {} },
    used: noUsage(),
    quotaRoom: undefined,
    pools: undefined,
    commitments: undefined,
  };
  const groups = Map.groupBy(snapshot.pending, ({ workload, shape }) => workload?.id ?? shape.key);
  return [...groups.values()].flatMap((pods) => estimateFor(pods, world));
}
