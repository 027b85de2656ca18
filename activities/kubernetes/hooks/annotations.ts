/**
 * Asks a node's hooks, and ends those whose time is up. The Node is the only record of them, so the dispatcher can do
 * this too while Temporal is away.
 */
import type { V1Node } from '@kubernetes/client-node';
import type { Hook } from '../../../model/config/profiles/hooks.ts';
import { ANNOTATION, HOOK_PREFIX } from '../../../model/kubernetes/keys.ts';
import { type NodeRecord, nodeRecord } from '../../../model/kubernetes/node.ts';
import { EVERY_HOOK } from '../../../model/messages/node.ts';
import { type AwaitedHook, describeHooks, hookKeysIn, type HookPoint } from '../../../model/stored/hooks.ts';
import { untilValue } from '../../../model/stored/mark.ts';
import type { KubeTools } from '../../dependencies.ts';
import { ignoring } from '../api/client.ts';
import { retryOnConflict } from '../api/conflicts.ts';
import { type EventText, recordNodeEvent } from '../events.ts';
import { nodePath } from '../nodes/nodes.ts';

export interface Change {
  annotations: Record<string, string>;
  event?: EventText;
}

const withValues = (hooks: readonly AwaitedHook[], valueOf: (hook: AwaitedHook) => string) =>
  Object.fromEntries(hooks.map((hook) => [HOOK_PREFIX + hook.name, valueOf(hook)]));

/** Asks the hooks once, and from then on ends those that are overdue. None is awaited past `latestMs`. */
export function nextChange(
  { hooks: asked }: NodeRecord,
  point: HookPoint,
  toAsk: readonly Hook[],
  latestMs = Infinity,
): Change | undefined {
  const nowMs = Date.now();
  if (asked?.point !== point) {
    if (toAsk.length === 0 || nowMs >= latestMs) return undefined;
    const hooks = toAsk.map(({ name, timeout }) => ({ name, untilMs: Math.min(nowMs + timeout, latestMs) }));
    return {
      annotations: { [ANNOTATION.hooks]: point, ...withValues(hooks, ({ untilMs }) => untilValue(untilMs)) },
      event: { type: 'Normal', reason: 'HookAwaited', message: `Waiting for ${describeHooks(point, hooks)}.` },
    };
  }
  const overdue = asked.awaited.filter(({ untilMs }) => Math.min(untilMs, latestMs) <= nowMs);
  const shortened = asked.awaited.filter(({ untilMs }) => untilMs > latestMs);
  if (overdue.length + shortened.length === 0) return undefined;
  const message = `Carrying on without an answer from ${describeHooks(point, overdue)}: there is no time left.`;
  return {
    annotations: { ...withValues(shortened, () => untilValue(latestMs)), ...withValues(overdue, () => 'timed-out') },
    event: overdue.length > 0 ? { type: 'Warning', reason: 'HookTimedOut', message } : undefined,
  };
}

/** Writes the answers that came as signals. One for a hook that is not awaited is dropped. */
export function answering({ hooks }: NodeRecord, names: readonly string[]): Change | undefined {
  const answered = (hooks?.awaited ?? []).filter(({ name }) => names.includes(name) || names.includes(EVERY_HOOK));
  return answered.length > 0 ? { annotations: withValues(answered, () => 'done') } : undefined;
}

/** Removes the record of a drain's hooks, so that the next drain asks them anew. */
export function withdrawal({ metadata }: V1Node): Record<string, null> {
  const { annotations = {} } = metadata ?? {};
  if (annotations[ANNOTATION.hooks] !== ('before-drain' satisfies HookPoint)) return {};
  return Object.fromEntries([ANNOTATION.hooks, ...hookKeysIn(annotations)].map((key) => [key, null]));
}

/** Returns the Node as it then is, or undefined if `known` needs no change. An answer is never overwritten. */
export async function updateHooks(
  tools: KubeTools,
  known: NodeRecord,
  changeOf: (node: NodeRecord) => Change | undefined,
): Promise<V1Node | undefined> {
  if (!changeOf(known)) return undefined;
  const path = nodePath(known.name);
  return retryOnConflict<V1Node | undefined>(`node ${known.name}`, async () => {
    const live = await tools.kube.get<V1Node>(path);
    if (live?.metadata?.uid !== known.uid) return undefined;
    const change = changeOf(nodeRecord(live));
    if (!change) return live;
    const metadata = { resourceVersion: live.metadata.resourceVersion, annotations: change.annotations };
    const written = await tools.kube.patch<V1Node>(path, { metadata }).catch(ignoring(404, 409));
    if (written && change.event) await recordNodeEvent(tools, known, change.event);
    return written ?? 'conflict';
  });
}
