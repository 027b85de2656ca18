/** The one place where a snapshot is put together: for the dispatcher, for `neap run --observe` and for `neap plan`. */
import { limitsOf } from '../../model/config/config.ts';
import { LABEL, ZONE_TAINT } from '../../model/kubernetes/keys.ts';
import { neverAllows, type PdbRecord } from '../../model/kubernetes/pdb.ts';
import type { Taint } from '../../model/kubernetes/taint.ts';
import type { QuotaReading } from '../../model/quotas/quota.ts';
import type { Snapshot, SnapshotHeader, SnapshotNode } from '../../model/snapshot.ts';
import type { ZoneCordon } from '../../model/stored/zone-cordon.ts';
import type { ClusterState } from './cluster-state.ts';
import { maximaOf } from './group-room.ts';

/** What a snapshot holds that does not follow from the Nodes, the machines and the configuration. */
interface SnapshotParts extends Pick<
  Snapshot,
  'pending' | 'daemonSets' | 'backoffs' | 'interruptions' | 'pools' | 'groups' | 'cordonedZones'
> {
  /** The names of nodes that are being removed. They take no pods, even if they are not tainted yet. */
  leaving?: ReadonlySet<string>;
  budgets?: Iterable<PdbRecord>;
  quotas?: QuotaReading;
}

/** Takes the zones out of use. Their nodes keep their pods, and still count towards their profiles' numbers of nodes. */
export function withZonesCordoned<T extends SnapshotHeader>(snapshot: T, cordonedZones: readonly ZoneCordon[] = []): T {
  if (cordonedZones.length === 0) return snapshot;
  const zones = new Set<string | undefined>(cordonedZones.map(({ zone }) => zone));
  const nodes = snapshot.nodes.map((node): SnapshotNode =>
    zones.has(node.labels[LABEL.zone]) ? { ...node, state: 'closed', plannedPods: undefined } : node,
  );
  return { ...snapshot, nodes, cordonedZones };
}

/**
 * For the dispatcher, which removes the taint within a second of a cordon's end. A plan made in that second would buy
 * nodes for the pods that have waited for the zone, although its nodes are about to take them.
 */
export function withoutZoneTaints(snapshot: SnapshotHeader): SnapshotHeader {
  const isZoneTaint = ({ key }: Taint) => key === ZONE_TAINT.key;
  const nodes = snapshot.nodes.map((node) =>
    node.state !== 'closed' && node.taints.some(isZoneTaint)
      ? { ...node, taints: node.taints.filter((taint) => !isZoneTaint(taint)) }
      : node,
  );
  return { ...snapshot, nodes };
}

/** The caller adds the bound pods and the supporting objects. In the dispatcher, only the planner's threads do so. */
export function buildSnapshot(state: ClusterState, parts: SnapshotParts): SnapshotHeader {
  const { config, catalogs } = state;
  const groups = parts.groups ?? state.groupRooms();
  const header = {
    pending: parts.pending,
    nodes: state.snapshotNodes(parts.leaving),
    daemonSets: parts.daemonSets,
    minPriority: config.pods.minPriority,
    spread: config.spread,
    evictionRules: { config, budgets: [...(parts.budgets ?? [])].filter(neverAllows) },
    catalogs,
    ...(config.expander && { hasExpander: true }),
    backoffs: parts.backoffs,
    interruptions: parts.interruptions,
    limits: limitsOf(config),
    used: state.usage().total,
    pools: parts.pools,
    groups,
    quotaRoom: groups ? maximaOf(groups) : parts.quotas && state.quotaRoom(parts.quotas),
    reservationRoom: state.reservationRoom(),
    lapsedNodes: state.lapsedNodes(),
    commitments: state.commitments,
  };
  return withZonesCordoned(header, parts.cordonedZones);
}
