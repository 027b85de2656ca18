/**
 * Which pods may be planned more than `maxSkew` to a node. The simulator checks one order of binding, and kube-scheduler
 * picks its own, so these are the pods for which every order leads to the same end.
 */
import { LABEL } from '../../model/kubernetes/keys.ts';
import { type Check, isApartOnNode, isHostnameSpread } from '../rules/rule.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';

export const isOverZones = ({ kind, topologyGroup }: Check): boolean =>
  kind === 'spread' && topologyGroup.topology.keys[0] === LABEL.zone;

/** A class, and its one spread over hostnames. */
export type HostSpreads = ReadonlyMap<PodClass, Check>;

function isStackable({ checks, countedIn, preferences, shape, expendable, pods }: PodClass, own: Check): boolean {
  // A node that is being drained stays a domain while it empties, which holds all the others to `maxSkew`.
  if (expendable || pods.some(({ nodeName }) => nodeName) || !countedIn.includes(own.topologyGroup)) return false;
  if (preferences.some(({ weight }) => weight > 0)) return false;
  if (!checks.every((check) => check === own || isOverZones(check) || isApartOnNode(check))) return false;
  // A spread that honours taints does not count the nodes that are held for the other pods.
  const countsOtherNodes = checks.some(isOverZones) || (own.minDomains ?? 1) > 1;
  return !(countsOtherNodes && shape.spread?.some(({ honorsTaints }) => honorsTaints));
}

/** Every pending pod that a spread counts must be bound by it too, or one that is not could take another's turn. */
export function stackableClasses(classes: readonly PodClass[]): HostSpreads {
  const groups = new Set(
    classes.flatMap(({ checks }) => checks.filter(isHostnameSpread).map(({ topologyGroup }) => topologyGroup)),
  );
  const stackable = new Map<PodClass, Check>();
  if (groups.size === 0) return stackable;
  const countings = classes.flatMap((podClass) => {
    const counting = podClass.countedIn.filter((topologyGroup) => groups.has(topologyGroup));
    const own = podClass.checks.find(isHostnameSpread);
    const check = own && counting.length === 1 && isStackable(podClass, own) ? own : undefined;
    return counting.map((topologyGroup) => ({ topologyGroup, podClass, check }));
  });
  for (const counted of Map.groupBy(countings, ({ topologyGroup }) => topologyGroup).values()) {
    const first = counted[0]!.check;
    if (counted.every(({ check }) => check && check.most === first?.most && check.minDomains === first.minDomains))
      for (const { podClass, check } of counted) stackable.set(podClass, check!);
  }
  return stackable;
}
