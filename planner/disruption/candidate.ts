/** Each node that could be removed, with its pods, its policy and what forbids draining it. */
import type { Policy } from '../../model/config/disruption.ts';
import { policyOf } from '../../model/config/config.ts';
import type { PdbRecord } from '../../model/kubernetes/pdb.ts';
import { variantOfNode, modeOf } from '../../model/catalog/node-variant.ts';
import { markBlockers, pdbBlocker, type Blocker, podBlocker } from '../../model/disruption/blockers.ts';
import { defaultSurgeCheck } from '../../model/disruption/surge.ts';
import type { Labels } from '../../model/catalog/offering.ts';
import { wouldMove, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import { selects } from '../../model/kubernetes/selector.ts';
import { formatTime } from '../../model/text/wording.ts';
import { deviceShares } from '../devices/usage.ts';
import { idleGpuNodes } from '../gpus/gpu-nodes.ts';
import { policyForIdleGpus } from '../gpus/idle-policy.ts';
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import type { DisruptionInput, ManagedNode, UnfitPod } from './input.ts';
import { type Load, nextLoad, utilization } from './utilization.ts';

export interface Candidate extends ManagedNode {
  name: string;
  policy: Policy;
  /** Those that a drain would evict. */
  pods: PodRecord[];
  /** Those that come and go with the node. */
  daemonPods: PodRecord[];
  /** The DaemonSet pods that it has no room for. */
  unfit?: readonly UnfitPod[];
  /** Stopping pods do not count, unless the node is not Ready: on one that is cut off they may well run on. */
  empty: boolean;
  load: Load;
  blockers: Blocker[];
}

/** Exact, where `load.level` follows only large changes. */
export const utilizationOf = ({ pods, daemonPods, node }: Candidate): number =>
  utilization(pods.concat(daemonPods), node.allocatable);

export function nodeBlockers({ node }: Pick<ManagedNode, 'node'>, nowMs: number): (Blocker | undefined | false)[] {
  return [
    ...markBlockers(node),
    nowMs < node.noDrainBeforeMs && {
      kind: 'retry',
      detail: `its last drain was given up, and the next is not tried before ${formatTime(node.noDrainBeforeMs)}`,
      remedy: `Its Events say why. To try now, run: neap drain ${node.name}`,
    },
  ];
}

/** Pods with equal labels share one object, so each set is matched once. */
export function budgetIndex(budgets: readonly PdbRecord[]): (pod: PodRecord) => PdbRecord[] {
  const spaces = new Map(
    Map.groupBy(budgets, ({ namespace }) => namespace)
      .entries()
      .map(([namespace, all]) => [namespace, { all, known: new Map<Labels, PdbRecord[]>() }]),
  );
  return ({ namespace, labels }) => {
    const space = spaces.get(namespace);
    if (!space) return [];
    return getOrCreate(space.known, labels, () => space.all.filter(({ selector }) => selects(selector, labels)));
  };
}

/** The names of the nodes that are leaving, or that belong to one of `disruptions`. */
export const leavingNodes = (
  { leavingGroups }: DisruptionInput,
  disruptions: DisruptionInput['disruptions'],
): Set<string> =>
  new Set([...leavingGroups.flat(), ...disruptions.flatMap(({ members }) => members.map(({ nodeName }) => nodeName))]);

export function candidatesOf(input: DisruptionInput, unfitPods?: ReadonlyMap<string, UnfitPod[]>): Candidate[] {
  const { config, nowMs, snapshot, history } = input;
  const leaving = leavingNodes(input, input.disruptions);
  for (const { alsoTainted = [] } of input.disruptions) for (const { nodeName } of alsoTainted) leaving.add(nodeName);
  const podsOn = Map.groupBy(snapshot.bound, ({ nodeName }) => nodeName);
  const budgetsOf = budgetIndex(input.budgets);
  const surgesByDefault = defaultSurgeCheck(snapshot.objects);
  const claimed = deviceShares(snapshot.objects);
  const idleGpus = idleGpuNodes(snapshot);
  return input.nodes
    .filter(
      ({ node, resting }) =>
        node.phase === 'ready' && !resting && !node.hold && !node.deleting && !leaving.has(node.name),
    )
    .map((own) => {
      const { name, uid, allocatable } = own.node;
      const ofProfile = policyOf(config, own.profile);
      const { utilizationPercent = ofProfile.utilizationPercent } = modeOf(config, variantOfNode(own.node.labels));
      const hasIdleGpus = ofProfile.releaseGpuNodes && idleGpus.has(name);
      const policy = { ...(hasIdleGpus ? policyForIdleGpus(ofProfile) : ofProfile), utilizationPercent };
      const all = podsOn.get(name) ?? [];
      const pods = all.filter(wouldMove);
      const surges = (pod: PodRecord) => surgesByDefault(pod, own.node);
      const found = [
        ...nodeBlockers(own, nowMs),
        ...all.flatMap((pod) => [
          podBlocker(pod, config, policy, nowMs),
          pdbBlocker(pod, budgetsOf(pod), policy, surges),
        ]),
      ].filter((blocker) => blocker !== undefined && blocker !== false);
      // What a GPU node is paid for is its GPUs, so pods that come and go in its spare CPU do not restart its wait.
      const level = hasIdleGpus ? 0 : Math.max(utilization(all, allocatable), claimed.get(name) ?? 0);
      return {
        ...own,
        name,
        policy,
        pods,
        daemonPods: all.filter(({ nodeBound }) => nodeBound),
        unfit: unfitPods?.get(name),
        empty: own.node.ready ? pods.length === 0 : all.every(({ nodeBound }) => nodeBound),
        load: nextLoad(history?.loads.get(uid), level, policy.utilizationPercent, nowMs),
        blockers: [...new Map(found.map((blocker) => [blocker.detail, blocker])).values()],
      };
    });
}
