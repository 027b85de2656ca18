/** A node's protection and pause: the wishes that signals leave, until the Node is their record, and their ends. */
import { patched } from '@temporalio/workflow';
import type { NodeView } from '../../activities/kubernetes/nodes/sync.ts';
import { hasDetails, hasEnded, longerMark } from '../../model/stored/mark.ts';
import { MARK_KINDS, type MarkKind, type NodeMarks } from '../../model/stored/node-marks.ts';
import { markAfterSignal, TIMED_MARKS } from '../marks.ts';
import type { NodeState } from './state.ts';

type Wishes = Pick<NodeState, 'wishes' | 'marks'>;

export const setMark = ({ wishes, marks }: Wishes, kind: MarkKind, sent: unknown): Wishes => ({
  wishes: { ...wishes, [kind]: true },
  marks: { ...marks, [kind]: markAfterSignal(wishes[kind], marks?.[kind], sent) },
});

export const liftMark = ({ wishes, marks }: Wishes, kind: MarkKind): Wishes => ({
  wishes: { ...wishes, [kind]: false },
  marks: { ...marks, [kind]: undefined },
});

export const hasWishes = ({ wishes }: Wishes): boolean => MARK_KINDS.some((kind) => wishes[kind] !== undefined);

function forget(state: Wishes, kind: MarkKind): void {
  state.wishes[kind] = undefined;
  state.marks = { ...state.marks, [kind]: undefined };
}

/** A signal that came during the write stays a wish. */
export function forgetWritten(state: Wishes, { wishes, marks }: Wishes): void {
  for (const kind of MARK_KINDS)
    if (state.wishes[kind] === wishes[kind] && state.marks?.[kind] === marks?.[kind]) forget(state, kind);
}

/** A machine may have no Node for the whole time. */
export function dropEndedWishes(state: Wishes): void {
  for (const kind of MARK_KINDS)
    if (hasEnded(state.marks?.[kind], Date.now()) && patched(TIMED_MARKS)) forget(state, kind);
}

/** Turns the marks of a Node that has been deleted into wishes again. */
export function keepMarksOf(state: Wishes, lost: NodeView): void {
  const held = { protect: lost.protectedBy !== undefined, pause: lost.paused };
  const marks = { protect: lost.protection, pause: lost.pause };
  for (const kind of MARK_KINDS.filter((each) => held[each] && state.wishes[each] !== false)) {
    const wished = state.wishes[kind] ? (state.marks?.[kind] ?? {}) : undefined;
    const mark = longerMark(wished, marks[kind] ?? {});
    state.wishes[kind] = true;
    state.marks = { ...state.marks, [kind]: hasDetails(mark) ? mark : undefined };
  }
}

export const marksInForce = ({ wishes, marks, node }: NodeState): NodeMarks => ({
  protection: wishes.protect ? marks?.protect : node?.protection,
  pause: wishes.pause === undefined ? node?.pause : marks?.pause,
});

/** When the workflow has to look again, because a mark ends. */
export function markEndMs({ marks, node, machine }: NodeState): number | undefined {
  const ends = [node?.markEndMs, marks?.protect?.untilMs, marks?.pause?.untilMs].filter((end) => end !== undefined);
  return ends.length > 0 && machine === 'running' && patched(TIMED_MARKS) ? Math.min(...ends) : undefined;
}
