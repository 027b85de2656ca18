import { sellsPools } from '../../../model/clouds/names.ts';
import type { GangSettings } from '../../../model/config/gangs.ts';
import type { LiveConfig } from '../../../model/config/config.ts';
import { describeSubject, type Gang, type GangReadiness } from '../../../model/messages/gang.ts';
import { HOLD_TAINT } from '../../../model/kubernetes/keys.ts';
import type { PlannedNode, ProfileCatalog } from '../../../model/snapshot.ts';
import { counted } from '../../../model/text/wording.ts';
import { gangWorkflowId } from '../../../model/messages/names.ts';
import { retryDelay } from '../../../model/retry-delay.ts';
import type { GangRequest } from '../../../planner/gangs/gang-request.ts';
import { purchasesFor } from '../provisioning/launch-orders.ts';
import { newOperationId, type Purchase } from '../state/admission.ts';

const MAX_RETRY_MULTIPLE = 32;

/** The content of one commit: a new or open gang, with the launches for all the machines that it lacks. */
export interface GangOrder {
  gang: Gang;
  claim: GangRequest;
  purchases: Purchase[];
  readiness: GangReadiness;
}

export function gangFor(
  claim: GangRequest,
  machines: number,
  earlier: number,
  settings: GangSettings,
  nowMs: number,
): Gang {
  const { subject, pods, validUntilMs = Infinity, noRetry } = claim;
  const deadlineMs = Math.min(nowMs + settings.timeout, validUntilMs);
  const retryAfter = retryDelay(
    { firstMs: settings.retryAfter, maxMs: settings.retryAfter * MAX_RETRY_MULTIPLE },
    earlier,
  );
  return {
    id: newOperationId(subject.namespace, subject.name),
    subject,
    pods: pods.length,
    machines,
    deadlineMs,
    retryAfter: noRetry || deadlineMs + retryAfter >= validUntilMs ? undefined : retryAfter,
  };
}

export function gangPurchases(
  gang: Gang,
  nodes: PlannedNode[],
  catalogs: readonly ProfileCatalog[],
  { config, now }: { config: () => LiveConfig; now: () => number },
): Purchase[] {
  const whose = `the ${counted(gang.pods, 'pod')} of ${describeSubject(gang.subject)}`;
  const purchases = purchasesFor(nodes, catalogs, config(), {
    nowMs: now(),
    purpose: () => `For ${whose}, in ${gangWorkflowId(gang.id)}`,
  });
  for (const { order } of purchases) {
    order.gangId = gang.id;
    // All nodes of a node pool have the same taints, so there the hold cannot be added for a gang's nodes alone.
    if (!order.request.taints.includes(HOLD_TAINT) && !sellsPools(config().cloud))
      order.request = { ...order.request, taints: [...order.request.taints, HOLD_TAINT] };
  }
  return purchases;
}

/**
 * Applies `allowedNow` to all purchases. A gang that it would cut is not ordered. If it turns one of the gang's launches
 * into a probe, that is ordered without the gang, or the profile would never leave probe mode.
 */
export function withinBackoffs(
  ordinary: Purchase[],
  orders: GangOrder[],
  allowedNow: (purchases: Purchase[]) => Purchase[],
): { purchases: Purchase[]; gangs: GangOrder[] } {
  const ofGangs = new Set(orders.flatMap(({ purchases }) => purchases));
  const allowed = new Set(allowedNow([...ordinary, ...ofGangs]));
  return {
    purchases: [...allowed.difference(ofGangs)].map((each) => ({
      ...each,
      order: { ...each.order, gangId: undefined },
    })),
    gangs: orders.filter(({ purchases }) => purchases.every((purchase) => allowed.has(purchase))),
  };
}
