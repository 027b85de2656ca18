/** Puts a listing of the cloud together with today's prices, the pods on each node and the commitments. */
import type { PriceMicros } from '../../../model/catalog/money.ts';
import type { CapacityType } from '../../../model/catalog/offering.ts';
import { typeIn } from '../../../model/catalog/profile-catalogs.ts';
import type { Machine } from '../../../model/clouds/provider.ts';
import { sumOf, totalPrice } from '../../../model/collections/sums.ts';
import { Bill } from '../../../model/commitments/bill.ts';
import type { PodRecord } from '../../../model/kubernetes/pods/pod.ts';
import type { ProfileCatalog } from '../../../model/snapshot.ts';
import { namespaceShares } from '../../../model/spending/pod-share.ts';
import { hashOf, type ListedMachine, type MachinePrices, type NodeSigns } from '../../../model/spending/runtime.ts';
import { profileSeries } from '../../../model/spending/series.ts';
import type { CommitmentEffect, Observation } from '../../../model/spending/update.ts';
import { machinesOfNodes } from '../../../planner/commitments/cluster-bill.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import type { CloudListing } from '../state/machines.ts';
import { failedAtMs } from './node-endings.ts';

/** In the catalog of its own profile, or else in any. */
function catalogPrice(machine: Machine, capacityType: CapacityType, catalogs: readonly ProfileCatalog[]) {
  const own = catalogs.filter(({ profile }) => profile.name === machine.profile);
  for (const catalog of [...own, ...catalogs]) {
    const offering = typeIn(catalog, machine.instanceType)?.offerings.find(
      (each) => each.capacityType === capacityType && each.zone === machine.zone,
    );
    if (offering) return offering.priceMicros;
  }
  return undefined;
}

/**
 * A machine that the catalogs lack costs what it was bought for. One in a capacity reservation is free to the planner,
 * since the reservation is paid for anyway, but it is billed as on demand.
 */
function pricesOf(machine: Machine, catalogs: readonly ProfileCatalog[]): MachinePrices {
  const isSpot = machine.capacityType === 'spot';
  const onDemand = catalogPrice(machine, 'on-demand', catalogs);
  const priceMicros: PriceMicros = (isSpot ? catalogPrice(machine, 'spot', catalogs) : onDemand) ?? machine.priceMicros;
  const onDemandMicros = Math.max(priceMicros, onDemand ?? 0);
  return { series: profileSeries(machine.profile, machine.capacityType), priceMicros, onDemandMicros };
}

/** The cloud applies commitments to all nodes. Neap's machines have their part of the effect by what could be covered. */
function commitmentEffectOf(state: ClusterState): CommitmentEffect {
  const { commitments, catalogs } = state;
  if (!commitments) return { discount: 0, unusedMicros: 0 };
  const prices = { catalogs, lapsedNodes: state.lapsedNodes() };
  const own = machinesOfNodes([...state.owned().map(({ node }) => node)], prices);
  const others = machinesOfNodes(state.foreign(), prices);
  const empty = Bill.of(commitments, catalogs);
  const bill = empty.with(own).with(others);
  const unusedMicros = sumOf(bill.uses, (use) => use.unusedMicros);
  const savedMicros = bill.listMicros - (bill.effectiveMicros - unusedMicros);
  const [ownCovered, othersCovered] = [empty.with(own).coveredMicros, empty.with(others).coveredMicros];
  if (ownCovered === 0) return { discount: 0, unusedMicros };
  const onDemandMicros = totalPrice(own.filter(({ capacityType }) => capacityType === 'on-demand'));
  const discount = (savedMicros * ownCovered) / (ownCovered + othersCovered) / onDemandMicros;
  return { discount: Math.min(1, Math.max(0, discount)), unusedMicros };
}

interface Cluster {
  state: ClusterState;
  podsOn: (nodeName: string) => Iterable<PodRecord>;
  /** By machine id. */
  endings: ReadonlyMap<string, NodeSigns>;
}

export function observationOf(listing: CloudListing, { state, podsOn, endings }: Cluster): Observation {
  const signs = new Map(endings);
  for (const { machine, node } of state.owned()) {
    const ending = node.phase === 'terminating' ? endings.get(machine.id) : undefined;
    signs.set(machine.id, {
      createdMs: node.createdMs,
      leavingFor: node.leavingFor ?? ending?.leavingFor,
      endedAtMs: ending?.endedAtMs ?? failedAtMs(node),
      shares: namespaceShares(podsOn(node.name), node.allocatable),
    });
  }
  const machines = listing.machines.map((machine): [string, ListedMachine] => {
    const { id, pool, launchedAtMs, stoppedAtMs } = machine;
    // Where a node pool gives no launch time, it is when this process first saw the machine.
    const joinedMs = pool === undefined ? undefined : signs.get(id)?.createdMs;
    const times = { launchedAtMs: joinedMs && joinedMs + 1000 < launchedAtMs ? joinedMs : launchedAtMs, stoppedAtMs };
    const running = machine.state === 'running' && stoppedAtMs === undefined;
    return [hashOf(id), { ...pricesOf(machine, state.catalogs), ...times, running }];
  });
  return {
    atMs: listing.atMs,
    machines: new Map(machines),
    nodes: new Map(signs.entries().map(([id, each]) => [hashOf(id), each])),
    commitments: commitmentEffectOf(state),
  };
}
