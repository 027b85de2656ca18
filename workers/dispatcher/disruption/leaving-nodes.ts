/** Groups the nodes that are being removed. The pods of each group are planned for together. */
import type { Disruption } from '../../../model/messages/disruption.ts';
import { isLeaving, type NodeRecord } from '../../../model/kubernetes/node.ts';
import { isVoluntary, keepsNode } from '../../../model/disruption/reasons.ts';
import { foreignIdOf } from '../../../model/migration/foreign-machine.ts';
import { foreignMachineOf, isEmptied, isForeign } from '../../../model/migration/old-nodes.ts';
import type { ClusterState } from '../../../planner/snapshot/cluster-state.ts';
import { ADMISSION_LIFE_MS } from '../state/admission.ts';

export interface LeavingNode {
  machineId: string;
  profile: string;
  node: NodeRecord;
}

export interface LeavingGroup {
  /** The disruption's id, or an id that stays the same for as long as the group does. */
  id: string;
  /** `orphan`: nodes of a disruption that has ended, or that was lost with the fleet workflow. */
  kind: 'interruption' | 'operator' | 'foreign-drain' | 'disruption' | 'orphan';
  disruption?: Disruption;
  leavingNodes: LeavingNode[];
}

/** A disruption that has not checked and tainted its nodes after this long no longer delays later ones. */
const TAINT_WAIT_MS = 20_000;
/** Only this many nodes get a group each, and the rest share one, because every group costs a plan in every round. */
const MAX_ALONE = 5;

export const isGroupTainted = ({ leavingNodes, disruption }: LeavingGroup): boolean =>
  leavingNodes.length < (disruption?.members.length ?? 0) ||
  leavingNodes.some(({ node }) => node.phase === 'replacing' || node.phase === 'draining');

const isSlowToTaint = (group: LeavingGroup, nowMs: number) =>
  group.disruption !== undefined &&
  !isGroupTainted(group) &&
  nowMs > group.disruption.notAfterMs - ADMISSION_LIFE_MS + TAINT_WAIT_MS;

const isRemoval = (cause: NodeRecord['leavingFor']) => isVoluntary(cause) && !keepsNode(cause);

function grouped(kind: LeavingGroup['kind'], leavingNodes: LeavingNode[]): LeavingGroup[] {
  const groups = Map.groupBy(leavingNodes, (_node, index) => Math.min(index, MAX_ALONE));
  return [...groups.values()].map((group) => ({
    id: `${group[0]?.machineId}/${group.length}`,
    kind,
    leavingNodes: group,
  }));
}

/** The most urgent first. Interrupted nodes form one group, since the cloud often reclaims many at once. */
export function leavingGroupsOf(
  state: ClusterState,
  disruptions: readonly Disruption[],
  nowMs: number,
): LeavingGroup[] {
  const ungrouped = new Map(
    state
      .owned()
      .filter(({ machine, node }) => !machine.terminating && node.phase !== 'terminating')
      .map(({ machine, node }): [string, LeavingNode] => [
        machine.id,
        { machineId: machine.id, profile: machine.profile, node },
      ]),
  );
  const inDisruptions = new Set(disruptions.flatMap(({ members }) => members.map(({ machineId }) => machineId)));
  for (const node of state.foreign()) {
    const machineId = foreignIdOf(node.uid);
    if (node.phase !== undefined || (inDisruptions.has(machineId) && !isEmptied(node)))
      ungrouped.set(machineId, { machineId, profile: foreignMachineOf(node, state.config.profiles).profile, node });
  }
  const take = (leavingNodes: Iterable<LeavingNode>) =>
    [...leavingNodes].filter(({ machineId }) => ungrouped.delete(machineId));
  const leaving = (wanted: (node: NodeRecord) => boolean) =>
    take(ungrouped.values().filter(({ node }) => isLeaving(node) && wanted(node)));

  const alsoTainted = new Set(
    disruptions.flatMap(({ alsoTainted = [] }) => alsoTainted.map(({ nodeName }) => nodeName)),
  );
  const leavingGroups: LeavingGroup[] = [
    {
      id: 'interruption',
      kind: 'interruption',
      leavingNodes: leaving(
        (node) => !isForeign(node) && (node.notice?.kind === 'interruption' || node.leavingFor === 'interruption'),
      ),
    },
    ...grouped(
      'operator',
      leaving(({ leavingFor }) => leavingFor === 'operator'),
    ),
    ...grouped(
      'foreign-drain',
      leaving(({ leavingFor }) => leavingFor === 'foreign-drain'),
    ),
    ...disruptions.map((disruption) => ({
      id: disruption.id,
      kind: 'disruption' as const,
      disruption,
      leavingNodes: take(disruption.members.flatMap(({ machineId }) => ungrouped.get(machineId) ?? [])),
    })),
    ...grouped(
      'orphan',
      leaving(({ leavingFor, name }) => keepsNode(leavingFor) && !alsoTainted.has(name)),
    ),
    ...grouped(
      'orphan',
      leaving(({ leavingFor, phase }) => isRemoval(leavingFor) && phase !== 'draining'),
    ),
    // A drain that has begun to evict goes on after its disruption has ended, as an operator's drain would.
    ...grouped(
      'operator',
      leaving(({ leavingFor }) => isRemoval(leavingFor)),
    ),
  ];
  return leavingGroups
    .filter(({ leavingNodes }) => leavingNodes.length > 0)
    .sort((a, b) => Number(isSlowToTaint(a, nowMs)) - Number(isSlowToTaint(b, nowMs)));
}

/** The group's nodes that stay, each with the uids of the pods that it is to lose. */
export function onlyPodsOf({ kind, disruption, leavingNodes }: LeavingGroup): [string, string[]][] {
  // A Node still says `rebalance` until its workflow has heard of the cloud's notice.
  if (kind === 'interruption') return [];
  const podsOf = (name: string) => disruption?.members.find(({ nodeName }) => nodeName === name)?.pods ?? [];
  return leavingNodes
    .filter(({ node }) => keepsNode(disruption?.reason ?? node.leavingFor))
    .map(({ node }) => [node.name, podsOf(node.name)]);
}

export const leavingNodeNames = ({ leavingNodes }: LeavingGroup): string[] => leavingNodes.map(({ node }) => node.name);
