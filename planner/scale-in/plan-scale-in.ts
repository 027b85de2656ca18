/** Lets the workloads' own churn empty the wasteful nodes. It evicts nothing, so it takes no disruption budget. */
import type { Blocker } from '../../model/disruption/blockers.ts';
import { isSparedJob } from '../../model/disruption/jobs.ts';
import { isDeletionCandidate, type ScaleInPlan } from '../../model/disruption/scale-in.ts';
import { spareNodes } from '../capacity/floor.ts';
import { groupKey } from '../capacity/node-groups.ts';
import { savingBound } from '../commitments/savings.ts';
import type { Candidate } from '../disruption/candidate.ts';
import type { DisruptionPlanBuilder } from '../disruption/plan-builder.ts';
import { spreadSettingsOf } from '../rules/topology/spread-settings.ts';
import { deletionCandidatesIn, rankingWaste } from './deletion-candidates.ts';
import { deletionCostsOf } from './deletion-costs.ts';
import { peerKeyOf, type RatedNode } from './waste.ts';

/** The pods of a node that wastes less than this get no deletion cost for its sake. */
const MIN_WASTE_FOR_COSTS = 0.1;
/** A Job that has run this long will probably run as long again, so new pods may as well join it. */
const LONG_JOB_MS = 30 * 60_000;
/** How long the candidates stay as they are while pods are being moved by a plan that counts on them. */
const FROZEN_FOR_MS = 600_000;

const LASTING: ReadonlySet<Blocker['kind']> = new Set(['protected', 'paused', 'essential-pod', 'bare-pod']);

const REASON = 'it is among the nodes whose price is least used, and would be removed if its pods left';

/** Tells which nodes would be removed, and would save money, if their workloads were scaled in. */
function removalCheck(builder: DisruptionPlanBuilder): (candidate: Candidate) => boolean {
  const { snapshot, nowMs } = builder.input;
  const [spare, savingOf] = [spareNodes(snapshot), savingBound(snapshot)];
  return ({ name, node, profile, policy, pods, blockers, usage: { priceMicros } }) =>
    spare.get(profile) !== 0 &&
    spare.get(groupKey(node.labels)) !== 0 &&
    !builder.holdingHeadroom.has(name) &&
    !blockers.some(({ kind }) => LASTING.has(kind)) &&
    !pods.some((pod) => isSparedJob(pod, policy) && nowMs > (pod.createdMs ?? 0) + LONG_JOB_MS) &&
    savingOf([{ name, labels: node.labels, priceMicros }], priceMicros) > 0;
}

function isFrozen(builder: DisruptionPlanBuilder): boolean {
  const { nowMs } = builder.input;
  // A new leader does not know when they were chosen.
  builder.candidatesChosenMs ??= nowMs;
  if (builder.isMovingPods() && nowMs < builder.candidatesChosenMs + FROZEN_FOR_MS) return true;
  builder.candidatesChosenMs = nowMs;
  return false;
}

/** `rated` are the nodes that stay, apart from those of profiles with a fixed number of `replicas`. */
export function planScaleIn(builder: DisruptionPlanBuilder, rated: readonly RatedNode[]): ScaleInPlan {
  const { snapshot } = builder.input;
  const steered = rated.filter(({ candidate: { policy, node } }) => policy.steerScaleIn && node.ready);
  const isRemovable = removalCheck(builder);
  const removable = steered
    .filter((node) => rankingWaste(node) >= MIN_WASTE_FOR_COSTS && isRemovable(node.candidate))
    .sort((a, b) => rankingWaste(b) - rankingWaste(a) || (a.candidate.name < b.candidate.name ? -1 : 1));

  const spreadOf = spreadSettingsOf(snapshot);
  const isSpread = ({ node }: Candidate) => Object.values(spreadOf(node.labels)).some(Boolean);
  const removableIn = Map.groupBy(removable, ({ candidate }) => peerKeyOf(candidate));
  const candidates = isFrozen(builder)
    ? steered.filter(({ candidate }) => isDeletionCandidate(candidate.node))
    : [...Map.groupBy(steered, ({ candidate }) => peerKeyOf(candidate))].flatMap(([key, peers]) =>
        deletionCandidatesIn(peers, removableIn.get(key) ?? [], isSpread(peers[0]!.candidate)),
      );
  return {
    deletionCandidates: new Map(candidates.map(({ candidate }) => [candidate.name, REASON])),
    deletionCosts: deletionCostsOf(snapshot, {
      ranks: new Map(removable.map(({ candidate }, rank) => [candidate.name, rank])),
      steered: new Set(steered.map(({ candidate }) => candidate.name)),
      hasShrunk: (workload, pods) => (builder.peaks.get(workload)?.pods ?? 0) > pods,
    }),
  };
}
