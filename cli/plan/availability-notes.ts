/** Why a plan leaves replicas less safe than the settings ask for. */
import { isSpotOnly } from '../../model/catalog/disabled-profiles.ts';
import { spotSettingsOf } from '../../model/config/spot.ts';
import { ANNOTATION } from '../../model/kubernetes/keys.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { counted, someOf } from '../../model/text/wording.ts';
import { describeStack, stacksOf } from '../../planner/rebalance/stacks.ts';
import type { Planned } from './assessment.ts';

function stackedByPlan({ made: { stacked = [] } }: Planned): string[] {
  if (stacked.length === 0) return [];
  const workloads = someOf([...new Set(stacked.map(({ workload }) => workload))]);
  return [
    `The spread gives way for ${workloads}. ` +
      "Room on existing nodes, the pods' own rules, limits and what is on sale all come before it.",
  ];
}

/** Not those that the plan may mend, by moving or adding pods. */
function stackedToday({ snapshot, report }: Planned): string[] {
  const removed = new Set<string | undefined>(report.consolidation?.remove);
  const changing = [...snapshot.pending, ...snapshot.bound.filter(({ nodeName }) => removed.has(nodeName))];
  const unsettled = new Set(changing.map(({ workload }) => workload?.id));
  const [worst, ...others] = stacksOf(snapshot)
    .filter(({ workload }) => !unsettled.has(workload))
    .sort((a, b) => a.severity - b.severity);
  if (!worst) return [];
  const more = others.length > 0 ? ` It is one of ${counted(others.length + 1, 'stacked workload')}.` : '';
  return [`${describeStack(worst)}.${more} This plan does not show what disruption.rebalance would do about that.`];
}

function shareNotOnSale({ catalogs, pending }: Snapshot): string[] {
  const profiles = catalogs.map(({ profile }) => profile);
  if (pending.length === 0 || profiles.length === 0 || !profiles.every(isSpotOnly)) return [];
  const isAnnotated = pending.some(({ onDemand }) => onDemand && 'share' in onDemand && onDemand.share.amount > 0);
  const isSet = profiles.some((profile) => spotSettingsOf(profile).onDemand.amount > 0);
  const key = isSet ? 'spot.onDemand' : ANNOTATION.onDemand;
  return isSet || isAnnotated ? [`No profile allows on-demand nodes, so none is bought for ${key}.`] : [];
}

export const availabilityNotes = (planned: Planned): string[] => [
  ...stackedByPlan(planned),
  ...(planned.adopted ? stackedToday(planned) : []),
  ...shareNotOnSale(planned.snapshot),
];
