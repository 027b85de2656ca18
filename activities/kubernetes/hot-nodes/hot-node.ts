/** Reads a node's CPU and memory use, and adds or removes the taint `neap.sh/hot`. */
import type { HotNodeSettings } from '../../../model/config/hot-nodes.ts';
import type { Config } from '../../../model/config/config.ts';
import type { CoolingTarget } from '../../../model/messages/cooling.ts';
import {
  type NodePressure,
  pressureOf,
  hotNodeSettingsOf,
  hasHotTaint,
  isFresh,
} from '../../../model/disruption/hot-nodes.ts';
import { HOT_TAINT, LABEL } from '../../../model/kubernetes/keys.ts';
import { nodeRecord } from '../../../model/kubernetes/node.ts';
import type { KubeTools } from '../../dependencies.ts';
import type { KubeClient } from '../api/client.ts';
import { type EventText, recordNodeEvent } from '../events.ts';
import { nodeOf } from '../nodes/nodes.ts';
import { setTaint } from '../nodes/taints.ts';
import { nodeSample } from './usage.ts';

export interface PressureReading {
  kind: 'read';
  closed: boolean;
  /** The node's CPU and memory pressure. Absent without a fresh sample. */
  heat?: NodePressure & { atMs: number };
  /** They come with every reading, so that a change reaches the cooling workflows that are running. */
  settings: Pick<HotNodeSettings, 'evict' | 'hotFor' | 'coolFor' | 'interval' | 'metricsTimeout'>;
}

export async function readPressure(
  kube: KubeClient,
  config: Config,
  target: CoolingTarget,
): Promise<PressureReading | { kind: 'over'; why: string }> {
  const found = await nodeOf(kube, target);
  if (!found) return { kind: 'over', why: 'its Node is gone' };
  const node = nodeRecord(found);
  const settings = hotNodeSettingsOf(config, node.labels[LABEL.profile]);
  if (!settings.enabled) return { kind: 'over', why: 'hotNodes is switched off' };
  if (node.phase !== 'ready') return { kind: 'over', why: `it is ${node.phase ?? 'no longer managed'}` };

  // If the metrics API is missing, the dispatcher reports that, once.
  const sample = await nodeSample(kube, node.name).catch(() => undefined);
  const { evict, hotFor, coolFor, interval, metricsTimeout } = settings;
  return {
    kind: 'read',
    closed: hasHotTaint(node),
    heat: isFresh(sample, settings, Date.now())
      ? { ...pressureOf(sample, node.allocatable, settings), atMs: sample.atMs }
      : undefined,
    settings: { evict, hotFor, coolFor, interval, metricsTimeout },
  };
}

/** Puts the taint on or takes it off. The Event is recorded only if that changed anything. */
export async function setHotTaint(
  tools: KubeTools,
  target: CoolingTarget,
  closed: boolean,
  event: EventText,
): Promise<void> {
  const changed = await setTaint(tools.kube, target, HOT_TAINT, closed);
  if (changed) await recordNodeEvent(tools, nodeRecord(changed), event);
}

export async function recordHeatEvent(tools: KubeTools, target: CoolingTarget, event: EventText): Promise<void> {
  const node = await nodeOf(tools.kube, target);
  if (node) await recordNodeEvent(tools, nodeRecord(node), event);
}
