/** What the nodes cost today, against what Neap would buy for the same pods if it began with none but those that it cannot empty. */
import { noUsage } from '../../model/catalog/limits.ts';
import { formatPrice, type PriceMicros } from '../../model/catalog/money.ts';
import { wouldMove, podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { totalPrice, sumOf } from '../../model/collections/sums.ts';
import { counted, formatPercent } from '../../model/text/wording.ts';
import { billOf, machinesToBuy } from '../../planner/commitments/cluster-bill.ts';
import { recreated } from '../../planner/reschedule.ts';
import { planAll } from '../../planner/round.ts';
import type { Adopted } from './adoption.ts';
import { lastingBlockers } from './lasting-blockers.ts';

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
  /** Nodes that a blocker keeps for good, or that have a pod which no profile can take. They count on both sides. */
  kept: { node: string; pod?: string; reason: string }[];
  /** All the pods that no profile can take. */
  refused: { node: string; pod: string; reason: string }[];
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
  const unbound = (pod: PodRecord) => ({ ...recreated(pod, snapshot), nodeName: undefined });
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

export function compareWithToday(adopted: Adopted, nowMs: number): Comparison {
  const { snapshot, nodes } = adopted;
  const prices = new Map(nodes.map(({ node, usage }) => [node.name, usage.priceMicros]));
  const running = snapshot.bound.filter((pod) => prices.has(pod.nodeName!) && wouldMove(pod));
  const nodeOfPod = new Map(running.map((pod) => [podId(pod), pod.nodeName!]));
  const kept = new Map<string, Comparison['kept'][number]>();
  for (const [node, { detail }] of lastingBlockers(adopted, nowMs)) kept.set(node, { node, reason: detail });
  const refused = new Map<string, Comparison['refused'][number]>();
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
      machinesToBuy(bought, snapshot.catalogs),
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

const paid = ({ priceMicros, effectiveMicros = priceMicros }: Side) => effectiveMicros;

/** After any commitments. Negative if Neap's nodes would cost more. */
export const savingAfresh = ({ today, neap }: Comparison): PriceMicros => paid(today) - paid(neap);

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
