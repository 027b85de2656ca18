/** Takes one pod off an overloaded node. */
import pLimit from 'p-limit';
import { type Config, policyOf } from '../../../model/config/config.ts';
import type { CoolingTarget } from '../../../model/messages/cooling.ts';
import { pressureOf, hotNodeSettingsOf, hasHotTaint, isFresh } from '../../../model/disruption/hot-nodes.ts';
import {
  describeUse,
  podsOverRequest,
  type Overload,
  type PodUse,
  reasonToPauseEvictions,
  reasonToKeepPod,
} from '../../../model/disruption/hot-pods.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { podId, type PodRecord, podRecord } from '../../../model/kubernetes/pods/pod.ts';
import { coolingWorkflowId } from '../../../model/messages/names.ts';
import { someOf } from '../../../model/text/wording.ts';
import type { EvictionTools } from '../../dependencies.ts';
import { updateEvictionHistory } from './eviction-history.ts';
import { cachedReads } from '../api/cached-reads.ts';
import type { KubeClient } from '../api/client.ts';
import { recordNodeEvent } from '../events.ts';
import { nodeOf } from '../nodes/nodes.ts';
import { isKilled, podsOn } from '../pods.ts';
import { type EvictionMotive, type Evictor, withEvictor } from '../drain/evictor.ts';
import { evictPaced } from '../drain/pacing.ts';
import { SurgeChecks } from '../drain/surge-checks.ts';
import { readState } from '../state.ts';
import { nodeSample, podSample } from './usage.ts';
import { EVICTIONS_PAUSED } from '../../../model/disruption/blockers.ts';

const READS_AT_ONCE = 8;

/** How often it is recorded that a workload whose evictions are paused still overloads a node. */
const STILL_HOT_MS = 3_600_000;

type HotEvictionResult =
  | { kind: 'evicted'; message: string }
  /** Pods are on their way out, so the sample says nothing about what will be left. */
  | { kind: 'stopping'; pods: string }
  | { kind: 'waiting'; waitingFor: string }
  /** No pod may be evicted. */
  | { kind: 'stuck'; why: string };

/** Reads everything live. Only a sample whose window began after `quietSinceMs` counts. */
export async function evictHottest(
  tools: EvictionTools,
  config: Config,
  target: CoolingTarget,
  quietSinceMs: number,
): Promise<HotEvictionResult> {
  const { kube } = tools;
  const node = await readHotNode(kube, config, target);
  if ('kind' in node) return node;
  const profile = node.labels[LABEL.profile] ?? '';
  const settings = hotNodeSettingsOf(config, profile);

  const present = (await podsOn(kube, node.name)).filter((pod) => !isKilled(pod));
  const pods = present.flatMap((pod) => podRecord(pod) ?? []);
  const stopping = pods.filter(({ terminating }) => terminating);
  if (stopping.length > 0) return { kind: 'stopping', pods: someOf(stopping.map(podId)) };

  const sample = await nodeSample(kube, node.name);
  const recent = isFresh(sample, settings, Date.now()) && sample.atMs - sample.window >= quietSinceMs;
  const pressure = recent ? pressureOf(sample, node.allocatable, settings) : undefined;
  if (pressure?.level !== 'overloaded') return { kind: 'waiting', waitingFor: 'a newer sample' };
  const { resource } = pressure;
  const overload = { node, resource, allocatable: node.allocatable[resource] ?? 0, settings, nowMs: Date.now() };

  const policy = policyOf(config, profile);
  const surgeChecks = new SurgeChecks(cachedReads(kube), node, policy);
  const reasons: string[] = [];
  for (const use of podsOverRequest(await usesOf(kube, pods, overload), overload)) {
    const { pod } = use;
    const reasonToKeep =
      reasonToKeepPod(use, overload, config, policy) ??
      ((await surgeChecks.needOf(pod))?.byDefault === false &&
        `pod ${podId(pod)} needs a surge pod before it can be evicted`);
    if (reasonToKeep) {
      reasons.push(reasonToKeep);
      continue;
    }
    // The reads above may have taken seconds.
    const still = await readHotNode(kube, config, target);
    if ('kind' in still) return still;
    const motive = motiveFor(target, use, { ...overload, figures: pressure.figures });
    const refusal = await withEvictor(tools, motive, (evictor) =>
      evictUnlessPaused({ kube, config, evictor }, pod, overload),
    );
    if (refusal === undefined) {
      await recordNodeEvent(tools, node, motive.podEvent);
      return { kind: 'evicted', message: motive.podEvent.message };
    }
    reasons.push(refusal);
  }
  return {
    kind: 'stuck',
    why: reasons.slice(0, 3).join('; ') || 'no pod exceeds its request by hotNodes.minExcessPercent of the node',
  };
}

async function readHotNode(
  kube: KubeClient,
  config: Config,
  target: CoolingTarget,
): Promise<NodeRecord | HotEvictionResult> {
  const [found, fleet] = await Promise.all([nodeOf(kube, target), readState(kube, config.namespace)]);
  const node = found && nodeRecord(found);
  const { enabled, evict } = hotNodeSettingsOf(config, node?.labels[LABEL.profile]);
  if (node?.phase !== 'ready' || !hasHotTaint(node) || !enabled || !evict)
    return { kind: 'waiting', waitingFor: 'the next check of the node' };
  if (node.protectedBy) return { kind: 'stuck', why: `the node is protected by ${node.protectedBy}` };
  if (fleet.paused || node.paused) return { kind: 'stuck', why: `the ${fleet.paused ? 'fleet' : 'node'} is paused` };
  return fleet.evictionPause ? { kind: 'stuck', why: EVICTIONS_PAUSED.detail } : node;
}

async function usesOf(kube: KubeClient, pods: PodRecord[], { resource, settings }: Overload): Promise<PodUse[]> {
  const uses = await pLimit(READS_AT_ONCE).map(pods, async (pod) => {
    const sample = await podSample(kube, pod);
    return isFresh(sample, settings, Date.now()) ? [{ pod, used: sample.used[resource] }] : [];
  });
  return uses.flat();
}

/** The eviction is counted before it is made, so a crash in between can only lower the number of evictions. */
async function evictUnlessPaused(
  { kube, config, evictor }: { kube: KubeClient; config: Config; evictor: Evictor },
  pod: PodRecord,
  { node, settings }: Overload,
): Promise<string | undefined> {
  const { namespace } = config;
  const workload = pod.workload?.id ?? podId(pod);
  const nowMs = Date.now();
  const before = await updateEvictionHistory(kube, namespace, workload, (history) => {
    if (!reasonToPauseEvictions(history, settings, nowMs))
      return { workload, evictions: (history?.evictions ?? 0) + 1, evictedMs: nowMs, hotMs: nowMs };
    return history && history.hotMs + STILL_HOT_MS < nowMs ? { ...history, hotMs: nowMs } : history;
  });
  const pauseReason = reasonToPauseEvictions(before, settings, nowMs);
  if (pauseReason) return `${workload} ${pauseReason}`;

  const awaited = await evictPaced({ kube, config, profile: node.labels[LABEL.profile] ?? '' }, evictor, pod);
  if (awaited === undefined) return undefined;
  await updateEvictionHistory(kube, namespace, workload, (history) =>
    history?.evictedMs === nowMs ? before : history,
  );
  return `pod ${podId(pod)} is waiting for ${awaited}`;
}

function motiveFor(
  { machineId }: CoolingTarget,
  use: PodUse,
  { node, resource, figures }: Overload & { figures: string },
): Required<EvictionMotive> {
  const message = `Evicted pod ${podId(use.pod)}, which ${describeUse(use, resource)}, from node ${node.name}: its ${figures}.`;
  return {
    machine: machineId,
    node: node.name,
    cause: 'hot-node',
    why: `the pod ${describeUse(use, resource)}, and the node's ${figures}`,
    workflowId: coolingWorkflowId(machineId),
    podEvent: { type: 'Warning', reason: 'HotPodEvicted', message },
  };
}
