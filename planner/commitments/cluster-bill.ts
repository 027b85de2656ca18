/**
 * The bill follows from a snapshot's nodes alone. Those include the launches in flight and what the earlier stages of a
 * round have planned, of every profile, so no unit of a commitment is spent twice.
 */
import { describeOffering, type Labels, typeNameOf } from '../../model/catalog/offering.ts';
import { typeIn } from '../../model/catalog/profile-catalogs.ts';
import { catalogForVariant } from '../../model/catalog/node-variant.ts';
import { capacityTypeOf } from '../../model/clouds/capacity-type.ts';
import { Bill, type BilledMachine } from '../../model/commitments/bill.ts';
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { PlannedNode, Snapshot, SnapshotNode } from '../../model/snapshot.ts';

export type Prices = Pick<Snapshot, 'catalogs' | 'lapsedNodes'>;
export type Billable = Prices & Pick<Snapshot, 'commitments' | 'nodes'>;
export type NamedNode = Pick<SnapshotNode, 'name' | 'labels'>;

/** With the capacity type that the cloud bills. */
export const billedLabelsOf = ({ name, labels }: NamedNode, { lapsedNodes }: Prices): Labels =>
  lapsedNodes?.has(name) ? { ...labels, [LABEL.capacityType]: 'on-demand' } : labels;

/** At today's price in its own profile's catalog, or else in any. A node that no catalog has a price for is left out. */
export function machinesOfNodes(nodes: readonly NamedNode[], prices: Prices): BilledMachine[] {
  const { catalogs } = prices;
  return nodes.flatMap((node) => {
    const labels = billedLabelsOf(node, prices);
    const [name, zone, capacityType] = [typeNameOf(labels), labels[LABEL.zone] ?? '', capacityTypeOf(labels)];
    const own = catalogs.filter(({ profile }) => profile.name === labels[LABEL.profile]);
    for (const catalog of [...own, ...catalogs]) {
      const type = typeIn(catalog, name);
      const alike = type?.offerings.filter((offering) => offering.capacityType === capacityType) ?? [];
      const offering = alike.find((each) => each.zone === zone) ?? alike[0];
      if (type && offering) return { type, zone, capacityType, priceMicros: offering.priceMicros };
    }
    return [];
  });
}

export const machinesToBuy = (
  nodes: readonly Omit<PlannedNode, 'pods' | 'plannedPods'>[],
  catalogs: Snapshot['catalogs'],
): BilledMachine[] =>
  nodes.map((node) => {
    const { instanceType, zone, capacityType, priceMicros } = node;
    return { type: typeIn(catalogForVariant(catalogs, node)!, instanceType)!, zone, capacityType, priceMicros };
  });

/** The nodes with their `effectiveMicros`, as they are added to `bill`. */
export function withEffectivePrices(
  nodes: readonly PlannedNode[],
  bill: Bill,
  catalogs: Snapshot['catalogs'],
): PlannedNode[] {
  const prices = new Map<PlannedNode, number>();
  let before = bill;
  for (const alike of Map.groupBy(nodes, describeOffering).values()) {
    const after = before.with(machinesToBuy(alike, catalogs));
    const each = Math.round((after.effectiveMicros - before.effectiveMicros) / alike.length);
    for (const node of alike) prices.set(node, each);
    before = after;
  }
  return nodes.map((node) => ({ ...node, effectiveMicros: prices.get(node) }));
}

/** For all the nodes, whoever launched them: the cloud applies commitments to all. Undefined if there are none. */
export const billOf = (snapshot: Billable): Bill | undefined =>
  snapshot.commitments &&
  Bill.of(snapshot.commitments, snapshot.catalogs).with(machinesOfNodes(snapshot.nodes, snapshot));

const isBeingRemoved = ({ profile, labels }: SnapshotNode) => profile === undefined && LABEL.profile in labels;

/** Once the nodes that Neap is removing have gone, so that a replacement can take over what its predecessor used. */
export const settledBillOf = (snapshot: Billable): Bill | undefined =>
  snapshot.commitments && billOf({ ...snapshot, nodes: snapshot.nodes.filter((node) => !isBeingRemoved(node)) });
