/** Why a candidate stays. These become Events, so they hold no figure that changes from call to call. */
import type { PriceMicros } from '../../model/catalog/money.ts';
import type { Blocker } from '../../model/disruption/blockers.ts';
import { ANNOTATION, LABEL } from '../../model/kubernetes/keys.ts';
import type { Unschedulable } from '../../model/snapshot.ts';
import { spotRemedyFor } from '../spot/spread-groups.ts';
import { describeTopology, describeWorkload, type SpreadGroup } from '../spread/groups.ts';

const UNSCHEDULABLE_REMEDIES: Record<Unschedulable['cause'], string> = {
  limit: 'Raise that limit: a replacement runs beside the old node for a while.',
  backoff: 'Wait for the back-off to end, or fix the cause that the cloud names.',
  'no-fit': "Loosen the pod's rules, or allow a type that suits it.",
  disabled: 'Fix the disabled profile, or wait for its prices to return.',
  ineligible: "Raise the pod's priority.",
};

export const unschedulableBlocker = ({ pod, cause, reason }: Unschedulable): Blocker => ({
  kind: 'no-room',
  pod,
  detail: `pod ${pod} would have nowhere to go: ${reason}`,
  remedy: UNSCHEDULABLE_REMEDIES[cause],
});

export const TOO_TIGHT: Blocker = {
  kind: 'no-room',
  detail: 'its pods fit elsewhere only if packed more tightly than kube-scheduler would',
  remedy: 'None is needed: it is removed once other nodes have a little more free capacity.',
};

export const arm64Blocker = (pod: string): Blocker => ({
  kind: 'no-room',
  pod,
  detail: `pod ${pod} runs on amd64 and names no architecture, and kube-scheduler may move it to an arm64 node`,
  remedy: `Name the architectures of its images in a selector or affinity on ${LABEL.arch}, or taint the arm64 nodes.`,
});

export const diskBlocker = (pod: string, instanceType: string): Blocker => ({
  kind: 'no-room',
  pod,
  detail: `kube-scheduler may move pod ${pod} to a node of type ${instanceType}, which cannot attach its disk`,
  remedy: `Give the pod a node affinity that selects only the instance types that attach its type of disk.`,
});

export const lighterProfile = (from: string, to: string): Blocker => ({
  kind: 'no-room',
  detail: `its pods would have to leave profile ${from} for ${to}, which has a lower weight`,
  remedy: `Leave enough of the limits of ${from} unused for a replacement node, or wait for its back-off to end.`,
});

const spreadRemedy = `None is needed. To give the spread up, put ${ANNOTATION.spread}: "false" in the pod template.`;

export const spreadBlocker = ({ workload, topologyKey, soft }: SpreadGroup): Blocker => ({
  kind: 'spread',
  detail: `moving its pods would leave ${describeWorkload(workload)} less spread over ${describeTopology(topologyKey)}${soft ? ' than its pods prefer' : ''}`,
  remedy: spotRemedyFor(topologyKey) ?? spreadRemedy,
});

export const ONLY_IF_STACKED: Blocker = {
  kind: 'spread',
  detail: 'moving its pods would save enough only if replicas were stacked on one node or in one zone',
  remedy: spreadRemedy,
};

const NOTHING_CHEAPER: Blocker = {
  kind: 'no-saving',
  detail: 'its pods would cost no less anywhere else',
  remedy: 'Lower their requests, loosen their rules, or allow cheaper instance types.',
};

const NOT_WORTH_IT: Blocker = {
  kind: 'no-saving',
  detail: 'moving its pods would not save enough to repay the evictions',
  remedy: 'Lower disruption.evictionPrice or disruption.minSavingPercent.',
};

const COMMITTED: Blocker = {
  kind: 'no-saving',
  detail: 'a commitment pays for it, so moving its pods would lower the list price and not the bill',
  remedy: "None is needed. If other clusters could use the commitment, lower this one's sharePercent.",
};

/** For a saving that is too small. Without commitments, it is the same at list prices. */
export function savingBlocker(savingMicros: PriceMicros, listSavingMicros: PriceMicros): Blocker {
  if (savingMicros > 0) return NOT_WORTH_IT;
  return listSavingMicros > 0 ? COMMITTED : NOTHING_CHEAPER;
}

export const FAILED_PREFILTER: Blocker = {
  kind: 'no-saving',
  detail: 'by a quick estimate, moving its pods to free capacity and at most one new node would not save enough',
  remedy: NOTHING_CHEAPER.remedy,
};

export const NOT_ITS_TURN: Blocker = {
  kind: 'no-saving',
  detail: 'moving its pods may save money, but that has not been simulated yet',
  remedy: 'None is needed: a later search simulates it.',
};

/** A blocker that comes from the history is a copy, so it cannot be told by identity. */
export const isNotItsTurn = ({ detail }: Blocker): boolean => detail === NOT_ITS_TURN.detail;

export const WELL_USED: Blocker = {
  kind: 'no-saving',
  detail: 'it is well used, and while pods keep coming and going only wasteful nodes are consolidated',
  remedy: 'None is needed.',
};

export const ROOM_IS_NEEDED: Blocker = {
  kind: 'waiting',
  detail: 'pods keep arriving, and will soon need the free capacity',
  remedy: 'None is needed.',
};

export const OTHERS_FIRST: Blocker = {
  kind: 'budget',
  detail: 'other disruptions go first',
  remedy: 'Wait for them, or raise disruption.budgets.',
};

export const evictionCap = (workload: string): Blocker => ({
  kind: 'eviction-cap',
  detail: `moving its pods would take ${workload} past its evictions for the day`,
  remedy: 'Wait, or raise disruption.evictionsPerDay.',
});

export const atFloor = (profile: string): Blocker => ({
  kind: 'kept-on-purpose',
  detail: `profile ${profile} would fall below its minimum number of nodes`,
  remedy: "Lower the profile's minNodes.",
});

export const LEFT_TO_EXPANDER: Blocker = {
  kind: 'policy',
  detail: 'its pods would need a new node, and with an expander no node is bought for a saving',
  remedy: 'None is needed. To let Neap choose node groups by their price, remove expander.',
};

export const HOLDS_HEADROOM: Blocker = {
  kind: 'kept-on-purpose',
  detail: 'the headroom needs its capacity',
  remedy: 'Declare less headroom.',
};

export const TAKES_PODS: Blocker = {
  kind: 'kept-on-purpose',
  detail: 'it is to take the pods of nodes that are being removed',
  remedy: 'None is needed.',
};
