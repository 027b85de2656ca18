/**
 * Buys by marginal price: what a node adds to the bill. The search knows only fixed prices, so it is given each
 * offering's price as the next node. The nodes for which that price holds are kept, and the pods of the others are
 * packed again at the prices that are then left.
 */
import type { PriceMicros } from '../../model/catalog/money.ts';
import { paidFor } from '../../model/catalog/offering.ts';
import { sumOf } from '../../model/collections/sums.ts';
import type { Bill, BilledMachine } from '../../model/commitments/bill.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { podsStackedBy } from '../apply-plan.ts';
import type { OfferingOption, ProfileOfferings } from '../provisioning/offerings.ts';
import { placePods } from '../scheduling/place-pods.ts';
import type { NodeOrder, Simulator } from '../scheduling/simulator.ts';
import { podsStackedIn } from '../scheduling/stacking.ts';
import { atSurcharges } from '../spot/pool-shares.ts';
import { machinesToBuy, settledBillOf, withEffectivePrices } from './cluster-bill.ts';

/**
 * Covered usage still counts for this share of its list price, since the next pods could have used the commitment.
 * So of two covered nodes the smaller wins, and a small pod does not get a huge machine because that is paid for.
 */
const WORTH_OF_UNUSED = 0.05;
/** Each round uses up at least one node's worth of a commitment, and usually a whole commitment. */
const MAX_ROUNDS = 8;
/** Coverage is a difference of two rounded sums. */
const ROUNDING_MICROS = 2;

const discountFor = (coveredMicros: PriceMicros) => Math.round(coveredMicros * (1 - WORTH_OF_UNUSED));

export const machineOf = ({ type, offering }: OfferingOption): BilledMachine => ({
  type,
  zone: offering.zone,
  capacityType: offering.capacityType,
  priceMicros: paidFor(offering),
});

/** Gives what each option counts for as the next node on `bill`. Its surcharges stay as they are. */
export function marginalPrices(bill: Bill | undefined): (option: OfferingOption) => PriceMicros {
  if (!bill) return ({ offering }) => offering.priceMicros;
  const coverageOf = bill.coverageOfNext();
  return (option) => option.offering.priceMicros - discountFor(coverageOf(machineOf(option)));
}

/** The nodes that hold the most of the demand for their price come first, so that they get the commitment. */
function fullestFirst(orders: readonly NodeOrder[], { demand }: Simulator): NodeOrder[] {
  const loads = orders.map(({ counts }) =>
    demand.resources.map((_, d) => sumOf([...counts], ([{ size }, count]) => size[d]! * count)),
  );
  const totals = demand.resources.map((_, d) => sumOf(loads, (load) => load[d]!) || 1);
  const yields = loads.map(
    (load, n) => sumOf([...load.keys()], (d) => load[d]! / totals[d]!) / (paidFor(orders[n]!.option.offering) + 1),
  );
  return [...orders.keys()].sort((a, b) => yields[b]! - yields[a]!).map((n) => orders[n]!);
}

/** Of nodes that were each priced as the next on `bill`: those that are covered as promised, and whether all are. */
function coveredAsPriced(bill: Bill, orders: readonly NodeOrder[]): { covered: NodeOrder[]; all: boolean } {
  const promised = bill.coverageOfNext();
  const discounted = orders.filter(({ option }) => promised(machineOf(option)) > ROUNDING_MICROS);
  const refused = new Set<OfferingOption>();
  let running = bill;
  const covered = discounted.filter(({ option }) => {
    if (refused.has(option)) return false;
    const next = running.with([machineOf(option)]);
    const holds = next.coveredMicros - running.coveredMicros >= promised(machineOf(option)) - ROUNDING_MICROS;
    if (holds) running = next;
    else refused.add(option);
    return holds;
  });
  return { covered, all: refused.size === 0 };
}

interface Buying {
  bill: Bill;
  base: Simulator;
  offerings: readonly ProfileOfferings[];
  /** Provisions for the pods that wait in `from`. */
  buy: (from: Simulator) => Simulator;
}

/** `placed` has no new nodes yet. Each round ends with a whole plan, and the best of those is returned. */
export function buyAtMarginalPrices(placed: Simulator, { bill, base, offerings, buy }: Buying): Simulator {
  const billWith = (orders: readonly NodeOrder[]) => bill.with(orders.map(({ option }) => machineOf(option)));
  const rankOf = (cluster: Simulator) => ({
    cluster,
    waiting: sumOf(cluster.waiting, ({ index }) => cluster.left[index]!),
    stacked: podsStackedIn(cluster),
    micros:
      sumOf(cluster.orders, ({ option }) => option.offering.priceMicros) -
      discountFor(billWith(cluster.orders).coveredMicros),
  });

  const tried: ReturnType<typeof rankOf>[] = [];
  for (let round = 1, from = placed; ; round++) {
    const [start, before] = [from, billWith(from.orders)];
    const priceOf = marginalPrices(before);
    const factorOf = (option: OfferingOption) => priceOf(option) / (option.offering.priceMicros || 1);
    const atListPrices = round === MAX_ROUNDS || before.isUsedUp;
    const cluster = atListPrices ? buy(start) : atSurcharges(offerings, factorOf, () => buy(start));
    tried.push(rankOf(cluster));
    if (atListPrices) break;
    const kept = cluster.orders.slice(0, start.orders.length);
    const { covered, all } = coveredAsPriced(before, fullestFirst(cluster.orders.slice(kept.length), cluster));
    if (all) break;
    from = placePods(base, [...kept, ...covered]);
  }
  return tried.sort((a, b) => a.waiting - b.waiting || a.stacked - b.stacked || a.micros - b.micros)[0]!.cluster;
}

/** `plan` buys by marginal price if it is given a bill. */
export function spendingCommitments(snapshot: Snapshot, plan: (bill?: Bill) => Plan): Plan {
  const atListPrices = plan();
  const bill = atListPrices.nodes.length > 0 ? settledBillOf(snapshot) : undefined;
  if (!bill) return atListPrices;
  const made = cheaperOf(atListPrices, () => plan(bill), bill, snapshot);
  return { ...made, nodes: withEffectivePrices(made.nodes, bill, snapshot.catalogs) };
}

/** The plan at marginal prices is used only if it lowers the bill, and serves the pods as well as the other. */
function cheaperOf(atListPrices: Plan, atMarginalPrices: () => Plan, bill: Bill, snapshot: Snapshot): Plan {
  const billAfter = ({ nodes }: Plan) => bill.with(machinesToBuy(nodes, snapshot.catalogs));
  const usual = billAfter(atListPrices);
  if (usual.isUsedUp || usual.effectiveMicros <= bill.effectiveMicros + ROUNDING_MICROS) return atListPrices;

  const made = atMarginalPrices();
  const costOf = ({ listMicros, coveredMicros }: Bill) => listMicros - discountFor(coveredMicros);
  const after = billAfter(made);
  const isBetter =
    made.unschedulable.length <= atListPrices.unschedulable.length &&
    podsStackedBy(made) <= podsStackedBy(atListPrices) &&
    after.effectiveMicros < usual.effectiveMicros &&
    costOf(after) < costOf(usual);
  return isBetter ? made : atListPrices;
}
