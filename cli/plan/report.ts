/** A plan with the figures that a reader wants beside it. This is what `-o json` prints. */
import { slotOf } from '../../model/catalog/attach-limits.ts';
import { isAwaitedResource } from '../../model/kubernetes/awaited-resources.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import { catalogForVariant } from '../../model/catalog/node-variant.ts';
import { HOURS_PER_MONTH, toDollars } from '../../model/catalog/money.ts';
import {
  type InstanceType,
  nodeLabels,
  nodeTaints,
  type Offering,
  type OfferingKey,
  reservationOf,
} from '../../model/catalog/offering.ts';
import type { BillSummary } from '../../model/commitments/summary.ts';
import { podId } from '../../model/kubernetes/pods/pod.ts';
import type { Resources } from '../../model/kubernetes/quantity.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import type { Plan, PodId, Snapshot, ProfileCatalog } from '../../model/snapshot.ts';
import { totalPrice } from '../../model/collections/sums.ts';
import { typeIn } from '../../model/catalog/profile-catalogs.ts';
import { totalRequests } from '../../model/catalog/nodes/static-pods.ts';
import { lowerBound } from '../../planner/packing/lp/lower-bound.ts';
import { daemonSetsOn } from '../../planner/rules/daemon-sets.ts';
import type { BlockerCause } from './causes.ts';
import type { SavingsReport } from './savings.ts';

/** Nearly every type has these, and few pods ask for them. */
const isIncidental = (resource: string) => resource.startsWith(slotOf('')) || isAwaitedResource(resource);

export interface ReportedNode extends OfferingKey {
  profile: string;
  price: number;
  /** By resource, the share of allocatable that its pods and DaemonSets ask for. */
  fill: Record<string, number>;
  pods: PodId[];
}

export interface Consolidation extends SavingsReport {
  /** What is left of the saving, after any commitments, once Neap has replaced the nodes of others that remain. */
  deliverableHourlySaving: number;
  causes: BlockerCause[];
}

/** Money is in dollars, per hour unless the name says otherwise. */
export interface Report {
  hourlyCost: number;
  monthlyCost: number;
  /** Only with commitments: what `nodes` add to the bill, and the bill of the whole cluster after the plan. */
  effectiveHourlyCost?: number;
  commitments?: BillSummary;
  lowerBound: number;
  planMs: number;
  nodes: ReportedNode[];
  placements: Plan['placements'];
  unschedulable: Plan['unschedulable'];
  notes: string[];
  consolidation?: Consolidation;
}

const rounded = (value: number, digits: number) => Number(value.toFixed(digits));

const totalOf = (requests: readonly Resources[]) => totalRequests([{ pods: requests.length }, ...requests]);

function daemonRequests({ daemonSets }: Snapshot, { profile }: ProfileCatalog, type: InstanceType, offering: Offering) {
  const name = '(new node)';
  const labels = { [LABEL.hostname]: name, ...nodeLabels(profile, type, offering) };
  return daemonSetsOn({ name, labels, taints: nodeTaints(profile, type, offering) }, daemonSets).map(
    ({ shape }) => shape.requests,
  );
}

/**
 * The lower bound on the price, over all offerings that the profiles allow. Architectures that the plan does not use
 * are left out, since its pods may not run on them.
 */
function boundFor(totals: Resources, architectures: Set<string>, snapshot: Snapshot): number {
  const resources = Object.keys(totals);
  const machines = snapshot.catalogs.flatMap((catalog) =>
    catalog.instanceTypes
      .filter(({ arch }) => architectures.has(arch))
      .flatMap((type) =>
        type.offerings.flatMap((offering) => {
          const labels = nodeLabels(catalog.profile, type, offering);
          if (!selects(catalog.profile.requirements, labels)) return [];
          const taken = totalOf(daemonRequests(snapshot, catalog, type, offering));
          const room = resources.map((name) => Math.max(0, (type.allocatable[name] ?? 0) - (taken[name] ?? 0)));
          return [{ price: offering.priceMicros, capacity: room }];
        }),
      ),
  );
  return lowerBound(Object.values(totals), machines);
}

export function reportOf(snapshot: Snapshot, plan: Plan, { planMs, notes }: Pick<Report, 'planMs' | 'notes'>): Report {
  const requestsOf = new Map([...snapshot.bound, ...snapshot.pending].map((pod) => [podId(pod), pod.shape.requests]));
  const requests = (pods: readonly PodId[]) => pods.map((pod) => requestsOf.get(pod) ?? {});
  const architectures = new Set<string>();

  const nodes = plan.nodes.map((planned): ReportedNode => {
    const { profile, instanceType, zone, capacityType, priceMicros, pods } = planned;
    const catalog = catalogForVariant(snapshot.catalogs, planned)!;
    const type = typeIn(catalog, instanceType)!;
    architectures.add(type.arch);
    const daemons = daemonRequests(snapshot, catalog, type, { zone, capacityType, priceMicros });
    const asked = totalOf([...daemons, ...requests(pods)]);
    const shares = Object.entries(type.allocatable)
      .filter(([resource, amount]) => amount > 0 && (asked[resource] || !isIncidental(resource)))
      .map(([resource, amount]) => [resource, rounded((asked[resource] ?? 0) / amount, 4)] as const);
    const fill = Object.fromEntries(shares);
    const reservation = reservationOf(planned);
    return { instanceType, zone, capacityType, ...reservation, price: toDollars(priceMicros), profile, fill, pods };
  });

  const cost = totalPrice(plan.nodes);
  const totals = totalOf(requests(nodes.flatMap(({ pods }) => pods)));
  return {
    hourlyCost: toDollars(cost),
    monthlyCost: rounded(toDollars(cost) * HOURS_PER_MONTH, 2),
    lowerBound: toDollars(Math.round(boundFor(totals, architectures, snapshot))),
    planMs: rounded(planMs, 1),
    nodes,
    placements: plan.placements,
    unschedulable: plan.unschedulable.map(({ pod, cause, reason }) => ({ pod, cause, reason })),
    notes,
  };
}
