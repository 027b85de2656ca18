/**
 * A GPU node's spare CPU is paid for, so pods that need no GPU may use it, as long as they cannot keep the node alive
 * after its GPU work. Two kinds could: a pod that consolidation would not evict, and any pod that is moved onto a node
 * whose GPU work has ended.
 */
import { getOrCreate } from '../../model/collections/get-or-create.ts';
import { configSchema, policyOf } from '../../model/config/config.ts';
import { optionalEvictionBlocker, pdbBlocker, podBlocker } from '../../model/disruption/blockers.ts';
import { defaultSurgeCheck } from '../../model/disruption/surge.ts';
import { nodeRecord } from '../../model/kubernetes/node.ts';
import { type AvoidedGpuNodes, podId, type PodRecord } from '../../model/kubernetes/pods/pod.ts';
import type { Plan, Snapshot } from '../../model/snapshot.ts';
import { gpuNodesOf, gpuTypesIn, gpuWishFinder, idleGpuNodes } from './gpu-nodes.ts';

const DEFAULT_RULES = { config: configSchema.parse({}), budgets: [] };

/** For a pod, those of `profiles` from whose nodes no saving would evict it once it runs. */
function stuckFinder({ evictionRules = DEFAULT_RULES, objects }: Snapshot, profiles: readonly string[]) {
  const { config, budgets } = evictionRules;
  const [surgesOn, anyNode] = [defaultSurgeCheck(objects), nodeRecord({})];
  const surges = (pod: PodRecord) => surgesOn(pod, anyNode);
  const policies = new Map(profiles.map((name) => [name, policyOf(config, name)]));
  const budgetsIn = Map.groupBy(budgets, ({ namespace }) => namespace);
  return (pod: PodRecord): string[] =>
    profiles.filter((name) => {
      const policy = policies.get(name)!;
      if (policy.consolidation === 'WhenEmpty') return true;
      const running = pod.terminating || budgetsIn.has(pod.namespace) ? asRunning(pod) : pod;
      // A protection that has an end begins anew with the next pod, so it is judged at the earliest time.
      if (podBlocker(running, config, policy, 0) ?? optionalEvictionBlocker(running, policy)) return true;
      const ofBudget = pdbBlocker(running, budgetsIn.get(pod.namespace) ?? [], policy, surges);
      return ofBudget !== undefined && !ofBudget.passing;
    });
}

const asRunning = (pod: PodRecord): PodRecord => ({ ...pod, running: true, ready: true, terminating: false });

/** Only the pods that have nodes to avoid. */
function avoidancesOf(snapshot: Snapshot): Map<PodRecord, AvoidedGpuNodes> {
  const avoidances = new Map<PodRecord, AvoidedGpuNodes>();
  const { config } = snapshot.evictionRules ?? DEFAULT_RULES;
  const catalogs = snapshot.catalogs.filter(({ profile }) => policyOf(config, profile.name).releaseGpuNodes);
  const gpuNodes = gpuNodesOf({ ...snapshot, catalogs }).filter(({ state }) => state !== 'closed');
  const selling = catalogs.filter((catalog) => gpuTypesIn(catalog).length > 0);
  const profiles = new Set([...selling.map(({ profile }) => profile.name), ...gpuNodes.map(({ profile }) => profile!)]);
  if (profiles.size === 0) return avoidances;

  const [stuckOn, wantsGpus] = [stuckFinder(snapshot, [...profiles]), gpuWishFinder(snapshot)];
  const idle = snapshot.pending.some(({ nodeName }) => nodeName) ? idleGpuNodes(snapshot, gpuNodes) : new Set<string>();
  const awaitedShapes = new Set(
    gpuNodes.flatMap(({ state, plannedPods = {} }) => (state === 'upcoming' ? Object.keys(plannedPods) : [])),
  );
  const known = new Map<string, AvoidedGpuNodes>();
  for (const pod of snapshot.pending) {
    const [stuck, moved] = [stuckOn(pod), pod.nodeName !== undefined];
    if (stuck.length === 0 && !(moved && idle.size > 0)) continue;
    // A node that was bought for the pod is paid for.
    if (awaitedShapes.has(pod.shape.key) || wantsGpus(pod)) continue;
    const name = `${moved ? 'moved' : 'pending'} ${stuck.join()}`;
    const avoided = getOrCreate(known, name, () => {
      // kube-scheduler binds a pending pod to free capacity at once, so a node that is bought for it would stay empty.
      const nodes = gpuNodes.filter(({ profile, state }) => stuck.includes(profile!) && (moved || state !== 'open'));
      return {
        name,
        profiles: new Set(stuck),
        nodes: new Set([...nodes.map(({ name }) => name), ...(moved ? idle : [])]),
      };
    });
    avoidances.set(pod, avoided);
  }
  return avoidances;
}

/** Pods that would have no node otherwise get a GPU node: first only they, and then all. */
export function avoidingGpuNodes(snapshot: Snapshot, plan: (snapshot: Snapshot) => Plan): Plan {
  const avoidances = avoidancesOf(snapshot);
  if (avoidances.size === 0) return plan(snapshot);
  const marked = (pod: PodRecord) => (avoidances.has(pod) ? { ...pod, avoidedGpuNodes: avoidances.get(pod) } : pod);
  const attempt = () => plan({ ...snapshot, pending: snapshot.pending.map(marked) });
  const first = attempt();
  if (first.unschedulable.length === 0) return first;
  const refused = new Set(first.unschedulable.map(({ pod }) => pod));
  // Pods of one shape can take each other's place, so they are released together.
  const shapes = new Set(avoidances.keys().flatMap((pod) => (refused.has(podId(pod)) ? [pod.shape.key] : [])));
  // Any pod may be waiting for a limit that these have used up on nodes without GPUs.
  if (shapes.size === 0 && !first.unschedulable.some(({ cause }) => cause === 'limit')) return first;

  const free = plan(snapshot);
  const asGood = asGoodAs(free, first);
  if (asGood) return asGood;
  for (const pod of avoidances.keys()) if (shapes.has(pod.shape.key)) avoidances.delete(pod);
  return (shapes.size > 0 && avoidances.size > 0 && asGoodAs(free, attempt())) || free;
}

/**
 * `made`, unless it refuses a pod that `free` does not. The rule is then not why a pod has no node, so the refusals get
 * the reasons that they have without it.
 */
function asGoodAs(free: Plan, made: Plan): Plan | undefined {
  const reasons = new Map(free.unschedulable.map((refusal) => [refusal.pod, refusal]));
  if (!made.unschedulable.every(({ pod }) => reasons.has(pod))) return undefined;
  return { ...made, unschedulable: made.unschedulable.map(({ pod }) => reasons.get(pod)!) };
}
