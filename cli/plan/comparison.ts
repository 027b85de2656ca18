/** What the nodes cost today, against what Neap would buy for the same pods if it began with none. */
import { noUsage } from '../../model/catalog/limits.ts';
import { formatPrice, type PriceMicros } from '../../model/catalog/money.ts';
import { wouldMove, podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { totalPrice, sumOf } from '../../model/collections/sums.ts';
import { counted, formatPercent } from '../../model/text/wording.ts';
import { billOf, machinesToBuy } from '../../planner/commitments/cluster-bill.ts';
import { planAll } from '../../planner/round.ts';
import type { Adopted } from './adoption.ts';

/**
 * A plan is made again, with the nodes of its unschedulable pods kept. After this many plans, the other pods of a newly
 * kept node are paid for twice, which overstates Neap's cost.
 */
const MAX_PLANS = 3;

interface Side {
  nodes: number;
  priceMicros: PriceMicros;
  /** Only with commitments: the bill of the whole cluster. */
  effectiveMicros?: PriceMicros;
}

export interface Comparison {
  pods: number;
  today: Side;
  neap: Side;
  /** Nodes with a pod that no profile can take. They count on both sides. */
  kept: { node: string; pod: string; reason: string }[];
  /** All such pods. */
  refused: Comparison['kept'];
}

/**
 * Removes the priced nodes and makes their pods pending. Nodes with no price stay, since they matter to affinity and
 * topology spread, but take no more pods.
 */
function withoutPricedNodes(
  snapshot: Snapshot,
  priced: ReadonlyMap<string, unknown>,
  kept: ReadonlyMap<string, unknown>,
): Snapshot {
  const goes = (name = '') => priced.has(name) && !kept.has(name);
  const unbound = (pod: PodRecord) => ({ ...pod, nodeName: undefined });
  return {
    ...snapshot,
    nodes: snapshot.nodes
      .filter(({ name, state }) => !goes(name) && state !== 'upcoming')
      .map((node) => (kept.has(node.name) ? node : { ...node, state: 'closed' })),
    bound: snapshot.bound.filter(({ nodeName }) => !goes(nodeName)),
    pending: snapshot.bound.filter((pod) => goes(pod.nodeName) && wouldMove(pod)).map(unbound),
    minPriority: -Infinity,
    backoffs: [],
    limits: { cluster: {}, profiles: {} },
    used: noUsage(),
    pools: undefined,
  };
}

export function compareWithToday({ snapshot, nodes }: Adopted, nowMs: number): Comparison {
  const prices = new Map(nodes.map(({ node, usage }) => [node.name, usage.priceMicros]));
  const running = snapshot.bound.filter((pod) => prices.has(pod.nodeName!) && wouldMove(pod));
  const nodeOfPod = new Map(running.map((pod) => [podId(pod), pod.nodeName!]));
  const kept = new Map<string, Comparison['kept'][number]>();
  const refused = new Map<string, Comparison['kept'][number]>();
  let plan: Plan;
  let plans = 0;
  do {
    plan = planAll(withoutPricedNodes(snapshot, prices, kept), nowMs);
    for (const { pod, reason } of plan.unschedulable) {
      const refusal = { node: nodeOfPod.get(pod)!, pod, reason };
      kept.set(refusal.node, refusal);
      refused.set(pod, refusal);
    }
  } while (plan.unschedulable.length > 0 && ++plans < MAX_PLANS);

  const cost = (names: Iterable<string>) => sumOf([...names], (name) => prices.get(name)!);
  const effectiveCost = (cluster: Snapshot, bought: Plan['nodes']) =>
    billOf({ ...cluster, nodes: cluster.nodes.filter(({ state }) => state !== 'upcoming') })?.with(
      machinesToBuy(bought, snapshot.supply),
    ).effectiveMicros;
  return {
    pods: running.length,
    today: { nodes: prices.size, priceMicros: cost(prices.keys()), effectiveMicros: effectiveCost(snapshot, []) },
    neap: {
      nodes: plan.nodes.length + kept.size,
      priceMicros: totalPrice(plan.nodes) + cost(kept.keys()),
      effectiveMicros: effectiveCost(withoutPricedNodes(snapshot, prices, kept), plan.nodes),
    },
    kept: [...kept.values()],
    refused: [...refused.values()],
  };
}

export function describeComparison({ pods, today, neap }: Comparison): string {
  const side = ({ nodes, priceMicros }: Comparison['today']) =>
    `${counted(nodes, 'node')} at ${formatPrice(priceMicros)}`;
  const share = (today.priceMicros - neap.priceMicros) / (today.priceMicros || 1);
  const gap =
    share === 0 || today.priceMicros === 0 ? '' : `, ${formatPercent(Math.abs(share))} ${share > 0 ? 'less' : 'more'}`;
  const effective =
    today.effectiveMicros === undefined || neap.effectiveMicros === undefined
      ? ''
      : ` After commitments, that is ${formatPrice(today.effectiveMicros)} today and ${formatPrice(neap.effectiveMicros)} with Neap.`;
  return `Today: ${side(today)} for ${counted(pods, 'pod')}. Neap would run them on ${side(neap)}${gap}.${effective}`;
}
