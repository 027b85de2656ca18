/**
 * Decides whether the pods of a group of leaving nodes have somewhere to go, and whether replacement nodes may be
 * bought.
 */
import { formatPrice, type PriceMicros } from '../../../model/catalog/money.ts';
import type { ReplacementStatus } from '../../../model/messages/disruption.ts';
import type { Plan } from '../../../model/snapshot.ts';
import { counted } from '../../../model/text/wording.ts';
import type { Millis } from '../../../model/text/duration.ts';

export interface ReplacementInput {
  plan: Plan;
  /** The drain cannot be rolled back, so replacements are bought even if they do not fit all its pods. */
  cannotRollBack: boolean;
  /**
   * All the group's nodes have been checked and tainted, and so have those of the groups that were planned before it.
   */
  tainted: boolean;
  /** Why the drain may not go on, even if its pods have somewhere to go. */
  forbidden?: string;
  paused?: boolean;
  /** The successor of a pod that was evicted from the group, if it is not Ready yet. */
  unsettled?: string;
  /** The price of the replacements bought so far, and whether one of those machines has failed. */
  spentMicros: PriceMicros;
  failed: boolean;
  allowanceMicros: PriceMicros;
  /** It is a consolidation, and after commitments its plan costs more than the nodes that it removes. */
  raisesBill?: boolean;
  /** How many of the nodes that it counts on are not usable yet. */
  starting: number;
  /** The longest timeout of a `before-use` hook among those nodes and the ones that the plan buys. */
  longestHook?: Millis;
  /** Why a node that the profile's `replicas` or `minNodes` calls for cannot be bought. */
  short?: string;
}

export interface ReplacementVerdict extends Omit<ReplacementStatus, 'notAfterMs'> {
  buy: boolean;
}

export const planPriceOf = ({ nodes }: Plan): PriceMicros =>
  nodes.reduce((sum, { priceMicros }) => sum + priceMicros, 0);

/** A group gets one set of replacements. If that fails or exceeds its allowance, no more are bought. */
function objectionToBuying(input: ReplacementInput): string | undefined {
  const { plan, failed, spentMicros, allowanceMicros } = input;
  if (plan.nodes.length === 0) return undefined;
  if (failed) return 'a machine that was bought for its pods did not become a usable node';
  if (input.raisesBill) return 'after commitments, nodes for its pods would cost more than the ones that they replace';
  if (spentMicros + planPriceOf(plan) <= allowanceMicros) return undefined;
  return `nodes for its pods would cost ${formatPrice(spentMicros + planPriceOf(plan))}, which is over the allowance of ${formatPrice(allowanceMicros)}`;
}

export function replacementVerdictOf(input: ReplacementInput): ReplacementVerdict {
  const { plan, cannotRollBack, tainted, forbidden, unsettled, starting, short } = input;
  if (forbidden) return { kind: 'forbidden', detail: forbidden, buy: false };
  // A `ready` sent now would be acted on when the pause ends, however much has changed by then.
  if (input.paused) return { kind: 'coming', detail: 'the fleet to be resumed', buy: false };
  // Until the pods that have moved are in place, the plan is a guess.
  if (unsettled) return { kind: 'coming', detail: `pod ${unsettled}, which has just moved, to be Ready`, buy: false };

  const objection = objectionToBuying(input);
  const [unschedulable] = plan.unschedulable;
  const lack = unschedulable
    ? `pod ${unschedulable.pod} has nowhere to go: ${unschedulable.reason}`
    : short && `no node can be bought in its place: ${short}`;
  if (objection ?? (lack && !cannotRollBack)) return { kind: 'none', detail: objection ?? lack ?? '', buy: false };

  const awaited = plan.nodes.length + starting;
  if (awaited > 0)
    return {
      kind: 'coming',
      detail: `${counted(awaited, 'new node')} to become usable`,
      longestHook: input.longestHook,
      buy: tainted && plan.nodes.length > 0,
    };
  return lack ? { kind: 'none', detail: lack, buy: false } : { kind: 'ready', detail: '', buy: false };
}
