/** The workflow's part in a node's hooks. Activities ask them and end them, and the Node is their record. */
import { log, patched } from '@temporalio/workflow';
import type { NodeView } from '../../activities/kubernetes/nodes/sync.ts';
import { EVERY_HOOK, type HookAnswer } from '../../model/messages/node.ts';
import type { Untrusted } from '../untrusted.ts';
import type { NodeContext } from './context.ts';
import type { Drain, NodeState } from './state.ts';
import type { ReplacementStatus } from '../../model/messages/disruption.ts';

/** A worker of release 0.1.0 ignores all that concerns hooks, so the replay of its history has to as well. */
const knowsHooks = () => patched('hooks');

const MAX_ANSWERS = 20;
const LONGEST_NAME = 63;

/** Only a signal with no argument at all answers every hook. */
export function noteAnswer(context: NodeContext, sent: Untrusted<HookAnswer>): void {
  const name: unknown = sent === undefined || sent === null ? EVERY_HOOK : sent.name;
  if (typeof name !== 'string' || name.length > LONGEST_NAME) return log.warn('Ignored a malformed hookDone signal');
  if (knowsHooks()) context.wake({ answers: [...new Set(context.state.answers).add(name)].slice(-MAX_ANSWERS) });
}

export const useHooksOf = ({ node }: NodeState): NodeView['useHooks'] =>
  node?.useHooks && knowsHooks() ? node.useHooks : undefined;

/** The wait for replacements grows by their hooks. It stays that long once they are usable, as more may be awaited. */
export function allowForHooks(drain: Drain, { longestHook }: ReplacementStatus): void {
  if (typeof longestHook === 'number' && longestHook > (drain.longestHook ?? 0) && knowsHooks())
    drain.longestHook = longestHook;
}
