/** A Node that could not register with the hold taint is cordoned in its place, as soon as it is known to be Neap's. */
import { hasNodeGroups, joinsUnheld } from '../../../model/clouds/names.ts';
import { claimedMachine } from '../../../model/clouds/claimed-machine.ts';
import { hasStarted, type NodeRecord } from '../../../model/kubernetes/node.ts';
import type { PlannedPods } from '../../../model/snapshot.ts';
import type { TermContext } from '../context.ts';
import { awaitsUseHooks } from '../../../model/kubernetes/readiness.ts';

/** `boughtFor` gives undefined until the machine's launch has answered. */
export function needsHoldOnArrival(
  context: Pick<TermContext, 'config' | 'now'>,
  { after: node, before }: { after: NodeRecord; before: NodeRecord | undefined },
  boughtFor: () => PlannedPods | undefined,
): boolean {
  const [config, nowMs] = [context.config(), context.now()];
  // A node group's Node gets Neap's labels late, and may have been at work for months.
  const isInGroup = hasNodeGroups(config.cloud);
  const hasArrived = !before || (isInGroup && !claimedMachine(before));
  if (!hasArrived || node.hold || hasStarted(node)) return false;
  if (awaitsUseHooks(node, config, nowMs)) return true;
  if (!joinsUnheld(config.cloud) || !config.steering.enabled) return false;
  if (!isInGroup) return true;
  const pods = boughtFor();
  return pods ? Object.keys(pods).length > 0 : nowMs < node.createdMs + config.steering.timeout;
}
