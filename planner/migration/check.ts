/** What would become of each workload and DaemonSet if some nodes were emptied. It plans all their pods at once. */
import { type Config, policyOf } from '../../model/config/config.ts';
import { type Blocker, causeBlocker, pdbBlocker, podBlocker } from '../../model/disruption/blockers.ts';
import { coversReason } from '../../model/disruption/reasons.ts';
import { defaultSurgeCheck } from '../../model/disruption/surge.ts';
import type { NodeRecord } from '../../model/kubernetes/node.ts';
import type { PdbRecord } from '../../model/kubernetes/pdb.ts';
import { admittedDaemonSet, podId, type PodRecord, wouldMove } from '../../model/kubernetes/pods/pod.ts';
import { foreignMachineOf } from '../../model/migration/old-nodes.ts';
import type { Plan, Snapshot, Unschedulable } from '../../model/snapshot.ts';
import { someOf } from '../../model/text/wording.ts';
import { snapshotNodeOf } from '../apply-plan.ts';
import { budgetIndex, nodeBlockers } from '../disruption/candidate.ts';
import { plan } from '../plan.ts';
import { reschedule } from '../reschedule.ts';
import { firstRejection } from '../rules/node-rules.ts';
import { UNNAMED } from '../rules/rule-node.ts';
import { daemonSetBlocker, forOldNode, NO_BUDGET } from './blockers.ts';
import { changesIn, type Move } from './changes.ts';
import { strandedDaemonSets } from './daemon-sets.ts';
import { byWorkload, type Finding, findingOf, OUTCOMES, subjectOf, type Verdict } from './findings.ts';

export interface CheckInput {
  snapshot: Snapshot;
  config: Config;
  /** The nodes to empty. With none, as in manifests, the pending pods and all DaemonSets are checked. */
  nodes: readonly NodeRecord[];
  budgets: readonly PdbRecord[];
  /** What blocks a pod for a reason that its record does not show. */
  otherBlocker?: (pod: PodRecord) => Blocker | undefined;
  withoutDaemonSets?: readonly string[];
  nowMs: number;
}

const REMEDIES: Record<Unschedulable['cause'], string> = {
  'no-fit': 'Give a profile the labels, types or zones that it asks for, or change what it asks for.',
  limit: 'Raise that limit.',
  backoff: 'Wait for the back-off to end, or allow more types and zones.',
  disabled: 'Fix the disabled profile.',
  ineligible: "Remove the pods' scheduling gates or raise their priority, or lower pods.minPriority.",
};

const blockedBy = (blocker: Blocker): Verdict => {
  const { kind: cause, detail, remedy } = forOldNode(blocker);
  return { outcome: 'blocked', cause, detail, remedy };
};

function blockedFindings(input: CheckInput, podsOn: ReadonlyMap<string | undefined, PodRecord[]>): Finding[] {
  const { snapshot, config, nodes, nowMs } = input;
  const budgetsOf = budgetIndex(input.budgets);
  const surgesByDefault = defaultSurgeCheck(snapshot.objects);
  const ofPods = nodes.flatMap((node) => {
    const policy = policyOf(config, foreignMachineOf(node, config.profiles).profile);
    return (podsOn.get(node.name) ?? []).flatMap((pod) =>
      [
        podBlocker(pod, config, policy, nowMs),
        causeBlocker(pod, { cause: 'migration', policy, jobWait: undefined, nowMs }),
        pdbBlocker(pod, budgetsOf(pod), policy, () => surgesByDefault(pod, node)),
        input.otherBlocker?.(pod),
      ].flatMap((blocker) => (blocker ? { pod, ...blockedBy(blocker) } : [])),
    );
  });
  const ofNodes = nodes.flatMap((node) =>
    nodeBlockers({ node }, nowMs).flatMap((blocker) =>
      blocker ? { ...findingOf(`Node ${node.name}`, [], blockedBy(blocker)), nodes: [node.name] } : [],
    ),
  );
  return [...byWorkload(ofPods), ...ofNodes];
}

/** Other budgets only slow a migration down. A NodePool often has one of 0 for drift, and the import carries it. */
function budgetFindings({ config, nodes }: CheckInput): Finding[] {
  const byProfile = Map.groupBy(nodes, (node) => foreignMachineOf(node, config.profiles).profile);
  const scopes = [
    { subject: 'Cluster', budgets: config.disruption.budgets, held: nodes },
    ...config.profiles.map(({ name, disruption: { budgets } }) => ({
      subject: `Profile ${name}`,
      budgets,
      held: byProfile.get(name) ?? [],
    })),
  ];
  return scopes.flatMap(({ subject, budgets, held }) =>
    held.length > 0 && budgets.some(({ nodes, reasons }) => nodes.amount === 0 && coversReason(reasons, 'migration'))
      ? { ...findingOf(subject, [], blockedBy(NO_BUDGET)), nodes: held.map(({ name }) => name) }
      : [],
  );
}

function movesIn(made: Plan, pods: readonly PodRecord[], snapshot: Snapshot): Move[] {
  const nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const targets = [
    ...made.placements.map(({ node, pods }) => ({ to: nodes.get(node)!, pods })),
    ...made.nodes.map((planned) => ({ to: snapshotNodeOf(planned, UNNAMED, snapshot).node, pods: planned.pods })),
  ];
  const targetOf = new Map(targets.flatMap(({ to, pods }) => pods.map((id) => [id, to] as const)));
  return pods.flatMap((pod) => {
    const to = targetOf.get(podId(pod));
    return to ? { pod, from: nodes.get(pod.nodeName!)!, to } : [];
  });
}

function daemonSetFindings(input: CheckInput, daemonPods: readonly PodRecord[], moves: readonly Move[]): Finding[] {
  const { snapshot, nodes, withoutDaemonSets = [] } = input;
  const podsOf = Map.groupBy(daemonPods, ({ daemonSet }) => daemonSet);
  const concerned = snapshot.daemonSets.filter(
    (each) => (nodes.length === 0 || podsOf.has(podId(each))) && !withoutDaemonSets.includes(podId(each)),
  );
  const stranded = strandedDaemonSets(snapshot, new Set(concerned.map(podId)));
  return concerned.flatMap((daemonSet) => {
    const id = podId(daemonSet);
    const [subject, pods, why] = [`DaemonSet ${id}`, podsOf.get(id) ?? [], stranded.get(id)];
    if (why) return findingOf(subject, pods, { ...blockedBy(daemonSetBlocker(id, why)), outcome: 'stranded' });

    const { shape } = admittedDaemonSet(daemonSet, snapshot.objects ?? {});
    const served = new Set(pods.map(({ nodeName }) => nodeName));
    const lacking = new Set([...new Set(moves.map(({ to }) => to))].filter((to) => firstRejection(shape, to)));
    const deprived = moves.filter(({ from, to }) => served.has(from.name) && lacking.has(to));
    if (!deprived[0]) return [];
    const workloads = someOf([...new Set(deprived.map(({ pod }) => subjectOf(pod)))]);
    const detail = `it would no longer run beside ${workloads}: ${firstRejection(shape, deprived[0].to)?.reason}`;
    const remedy = 'If those pods need it, let the DaemonSet select and tolerate the nodes that they move to.';
    const left = new Set<string | undefined>(deprived.map(({ from }) => from.name));
    const leftPods = pods.filter(({ nodeName }) => left.has(nodeName));
    return findingOf(subject, leftPods, { outcome: 'changed', cause: 'daemon-set', detail, remedy });
  });
}

export function checkMigration(input: CheckInput): { findings: Finding[]; plan: Plan; pods: number } {
  const { snapshot } = input;
  const names = new Set<string | undefined>(input.nodes.map(({ name }) => name));
  const { old = [], others = [] } = Object.groupBy(snapshot.bound, (pod) =>
    names.has(pod.nodeName) ? 'old' : 'others',
  );
  const rescheduling = reschedule(
    snapshot,
    input.nodes.map(({ name }) => name),
  );
  const moves = movesIn(rescheduling.plan, rescheduling.pods, snapshot);
  const forPending = plan({ ...rescheduling.after(), pending: snapshot.pending });

  const refusals = new Map([...rescheduling.plan.unschedulable, ...forPending.unschedulable].map((it) => [it.pod, it]));
  const moved = new Set(moves.map(({ pod }) => pod));
  const unplaced = [...rescheduling.pods.filter((pod) => !moved.has(pod)), ...snapshot.pending].flatMap((pod) => {
    const { cause, reason } = refusals.get(podId(pod)) ?? { cause: 'ineligible' as const };
    // A pod of low priority is evicted whether or not it has somewhere to go.
    if (cause === 'ineligible' && !pod.nodeName) return [];
    const [outcome, detail] = [
      reason ? 'stranded' : 'changed',
      reason ?? 'no node is bought for its priority',
    ] as const;
    return { pod, outcome, cause, detail, remedy: REMEDIES[cause] };
  });

  const nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const staying = Map.groupBy(others.filter(wouldMove), subjectOf);
  const stayingOf = (subject: string) =>
    staying.get(subject)?.flatMap(({ nodeName }) => nodes.get(nodeName!) ?? []) ?? [];
  const findings = [
    ...byWorkload(unplaced),
    ...daemonSetFindings(input, old, moves),
    ...blockedFindings(
      input,
      Map.groupBy(old, ({ nodeName }) => nodeName),
    ),
    ...budgetFindings(input),
    ...changesIn(moves, stayingOf),
  ].sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome) || a.subject.localeCompare(b.subject));
  const made = { ...rescheduling.plan, nodes: [...rescheduling.plan.nodes, ...forPending.nodes] };
  return { findings, plan: made, pods: old.filter(wouldMove).length + snapshot.pending.length };
}
