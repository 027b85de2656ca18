/** `--consolidate`: the disruptions that Neap would start, ignoring its delays, disruption budgets and time windows. */
import type { Policy } from '../../model/config/disruption.ts';
import type { Config } from '../../model/config/config.ts';
import { toDollars } from '../../model/catalog/money.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { wouldMove } from '../../model/kubernetes/pods/pod.ts';
import type { PlannedNode } from '../../model/snapshot.ts';
import { totalPrice, sumOf } from '../../model/collections/sums.ts';
import { billOf, machinesToBuy } from '../../planner/commitments/cluster-bill.ts';
import { replacing } from '../../planner/commitments/savings.ts';
import { planDisruptions } from '../../planner/disruption/plan-disruptions.ts';
import type { Adopted } from './adoption.ts';
import { disruptionInputOf } from './lasting-blockers.ts';

interface Removal {
  remove: string[];
  /** Dollars: the price of the removed nodes, less that of their replacements. */
  hourlySaving: number;
  /** Only with commitments: what the bill falls by. `hourlySaving` may then be negative. */
  effectiveHourlySaving?: number;
  evictions: number;
}

export interface SavingsReport extends Removal {
  /** One entry for each disruption. */
  moves: (Removal & { reason: string; why: string; buy: string[] })[];
  /** The nodes that would not be removed, and why. */
  stays: { node: string; hourlyCost: number; blockers: Blocker[] }[];
}

export interface Moment {
  nowMs: number;
  /** The nodes for the pending pods, which have had their part of the commitments. */
  bought: readonly PlannedNode[];
}

const NO_DELAYS = { emptyFor: 0, consolidateAfter: 0, cooldown: 0 } satisfies Partial<Policy>;
/** These disrupt nodes for other reasons than their price. */
const NO_REPLACEMENTS = {
  expireAfter: undefined,
  forceExpireAfter: undefined,
  drift: false,
  repair: false,
  rebalance: false,
} satisfies Partial<Policy>;

/** In the cluster's policy, and in that of every profile. */
export const withPolicy = (config: Config, change: Partial<Config['disruption']>): Config => ({
  ...config,
  disruption: { ...config.disruption, ...change },
  profiles: config.profiles.map((profile) => ({ ...profile, disruption: { ...profile.disruption, ...change } })),
});

function withoutDelays(given: Config): Config {
  const config = withPolicy(given, { ...NO_DELAYS, ...NO_REPLACEMENTS, budgets: [], windows: [] });
  return {
    ...config,
    profiles: config.profiles.map((profile) => ({ ...profile, spot: { ...profile.spot, returnEvery: 0 } })),
  };
}

/** The nodes that are `barred` stay, for the reason given, and can take pods. */
export function savingsOf(
  adopted: Adopted,
  { nowMs, bought }: Moment,
  barred: ReadonlyMap<string, Blocker>,
): { savings: SavingsReport; replacements: PlannedNode[] } {
  const { snapshot, nodes, config } = adopted;
  const { disruptions: moves, stays } = planDisruptions({
    ...disruptionInputOf(adopted, nowMs),
    nodes: nodes.filter(({ node }) => !barred.has(node.name)),
    config: withoutDelays(config),
  });
  for (const [name, blocker] of barred) stays.set(name, { blockers: [blocker] });

  const prices = new Map(nodes.map(({ node, usage }) => [node.name, usage.priceMicros]));
  const evictable = snapshot.bound.filter(wouldMove);
  const podsOn = Map.groupBy(evictable, ({ nodeName }) => nodeName);
  const labelsOf = new Map(snapshot.nodes.map(({ name, labels }) => [name, labels]));
  let bill = billOf(snapshot)?.with(machinesToBuy(bought, snapshot.catalogs));
  // What a move saves depends on the commitments that those before it have freed or used.
  const effective = new Map(
    moves.map((move) => {
      const removed = move.members.map(({ nodeName }) => ({
        name: nodeName,
        labels: labelsOf.get(nodeName)!,
        priceMicros: prices.get(nodeName)!,
      }));
      const replacement = replacing(bill, snapshot, removed, move.buy);
      bill = replacement.bill;
      return [move, replacement.savingMicros];
    }),
  );
  const removal = (some: typeof moves): Removal => {
    const remove = some.flatMap(({ members }) => members.map(({ nodeName }) => nodeName));
    const saving = sumOf(remove, (name) => prices.get(name)!) - totalPrice(some.flatMap(({ buy }) => buy));
    return {
      remove,
      hourlySaving: toDollars(saving),
      ...(bill && { effectiveHourlySaving: toDollars(sumOf(some, (move) => effective.get(move)!)) }),
      evictions: sumOf(remove, (name) => podsOn.get(name)?.length ?? 0),
    };
  };
  const savings = {
    ...removal(moves),
    moves: moves.map((move) => ({
      reason: move.reason,
      why: move.reason === 'empty' ? 'it is empty' : move.why,
      ...removal([move]),
      buy: move.buy.map(({ instanceType }) => instanceType),
    })),
    stays: [...stays].map(([node, { blockers }]) => ({
      node,
      hourlyCost: toDollars(prices.get(node)!),
      blockers: blockers.map(({ kind, detail, remedy }) => ({ kind, detail, remedy })),
    })),
  };
  return { savings, replacements: moves.flatMap(({ buy }) => buy) };
}
